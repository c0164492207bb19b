//! When a policy last matched, on its way from the webhook to the policy's status.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

/// The time of a match that the status does not show yet, in seconds since 1970. It is no part of
/// what a policy says, so a copy starts without it and comparisons ignore it.
#[derive(Debug, Default)]
pub struct LastMatch(AtomicI64);

impl LastMatch {
    /// Notes a match. It writes at most once a second, since every core shares the policy.
    pub fn set(&self, now: i64) {
        if self.0.load(Relaxed) != now {
            self.0.store(now, Relaxed);
        }
    }

    /// The time of the latest match, unless the status shows it.
    pub fn get(&self) -> Option<i64> {
        Some(self.0.load(Relaxed)).filter(|time| *time != 0)
    }

    /// Notes that the status shows this time.
    pub fn reported(&self, time: i64) {
        let _later_match = self.0.compare_exchange(time, 0, Relaxed, Relaxed);
    }
}

impl Clone for LastMatch {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl PartialEq for LastMatch {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}
