//! Slows down for a registry that asks for it, and gives up on one that has stopped answering.

use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Result, bail};
use jiff::Timestamp;
use tokio::time::{Instant, sleep_until};

use crate::cluster::lock;

/// Docker Hub's limit lasts for hours, and nobody waits that long for a command.
pub(super) const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// A limit may be on one repository alone, so it takes this many images to give up on them all.
const REFUSED_IMAGES_TO_STOP: usize = 3;

/// What all the requests to one registry share.
#[derive(Default)]
pub(super) struct Pace(Mutex<PaceState>);

#[derive(Default)]
struct PaceState {
    resume_at: Option<Instant>,
    answers: u64,
    refused_images: usize,
    /// Why no more requests are made.
    stopped: Option<String>,
}

impl Pace {
    /// Waits until a request may be made, and fails if none may be any more.
    pub async fn turn(&self) -> Result<()> {
        loop {
            let resume_at = match &*lock(&self.0) {
                PaceState { stopped: Some(cause), .. } => bail!("{cause}"),
                state => state.resume_at.filter(|at| *at > Instant::now()),
            };
            match resume_at {
                Some(at) => sleep_until(at).await,
                None => return Ok(()),
            }
        }
    }

    /// Holds back every request for this long.
    pub fn pause(&self, pause: Duration) {
        let resume_at = &mut lock(&self.0).resume_at;
        *resume_at = Some(Instant::now() + pause).max(*resume_at);
    }

    /// How many requests have been answered in full.
    pub fn answers(&self) -> u64 {
        lock(&self.0).answers
    }

    pub fn count_answer(&self) {
        lock(&self.0).answers += 1;
    }

    /// Counts an image that was given up because of a rate limit.
    pub fn count_refusal(&self, cause: &str) {
        let mut state = lock(&self.0);
        state.refused_images += 1;
        if state.refused_images >= REFUSED_IMAGES_TO_STOP {
            state.stopped = Some(cause.into());
        }
    }

    /// Fails every later request at once.
    pub fn stop(&self, cause: &str) {
        lock(&self.0).stopped = Some(cause.into());
    }
}

/// Reads `Retry-After`, which holds a number of seconds or a date.
pub(super) fn parse_retry_after(text: &str, now: Timestamp) -> Option<Duration> {
    text.trim().parse().map(Duration::from_secs).ok().or_else(|| {
        let until = jiff::fmt::rfc2822::parse(text).ok()?.timestamp();
        Some(now.duration_until(until.max(now)).unsigned_abs())
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let now = "2027-01-04T12:00:00Z".parse().unwrap();
        for (text, seconds) in [
            ("7", Some(7)),
            ("Mon, 04 Jan 2027 12:00:30 GMT", Some(30)),
            ("Mon, 04 Jan 2027 11:00:00 GMT", Some(0)),
            ("-1", None),
            ("soon", None),
        ] {
            assert_eq!(super::parse_retry_after(text, now).map(|it| it.as_secs()), seconds);
        }
    }
}
