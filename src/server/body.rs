//! Reads request bodies within a size limit, a deadline, and the budget of memory.
//!
//! `Limited` and a timeout would bound one body, but could not charge it as it arrives, nor take
//! memory back from a stalled sender: see `stalled_senders_cannot_starve_the_budget`.

use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use bytes::Bytes;
use futures_util::poll;
use http_body_util::BodyExt;
use tokio::time::{Instant, MissedTickBehavior, interval_at, timeout_at};

use super::budget::{Charge, HUGE_BYTES, Held, MemoryBudget, UNCHARGED_BYTES};
use super::rejection::{MAX_BYTES, RequestError};
use super::unescape::Unescaper;
use crate::admission::{MAX_KEPT_BYTES, namespace_of};

/// A sender has stalled when it delivers less than `PACE_BYTES` between two checks. They come at
/// half of `Retry-After`, so a request that was turned away finds the stalled ones gone.
const PACE_BYTES: usize = 64 << 10;
const CHECK_EVERY: Duration = Duration::from_millis(500);
const STALL_TIMEOUT: Duration = Duration::from_secs(10);

/// The longest that the API server can be told to wait for a webhook.
const TOTAL_TIMEOUT: Duration = Duration::from_secs(30);

/// A body above this gets a block of memory of its own from the system.
const MAPPED_BYTES: usize = 512 << 10;

impl MemoryBudget {
    /// Reads a whole body, and keeps up to [`MAX_KEPT_BYTES`] of it. That counts against the budget
    /// until it is dropped.
    pub async fn read(self: &Arc<Self>, mut body: Body) -> Result<Held, RequestError> {
        let declared = body.size_hint().exact();
        if declared.is_some_and(|length| length > MAX_BYTES as u64) {
            return Err(RequestError::TooLarge);
        }
        let declared = declared.map(|length| length as usize);
        // Most bodies come in one piece with their headers, and need no copy and no timer.
        let first = match poll!(std::pin::pin!(next_piece(&mut body))) {
            Poll::Ready(piece) => piece?.unwrap_or_default(),
            Poll::Pending => Bytes::new(),
        };
        if declared == Some(first.len()) {
            return Ok(Held { bytes: first, _charge: None });
        }
        Box::pin(self.read_rest(&first, body, declared)).await
    }

    async fn read_rest(
        self: &Arc<Self>,
        first: &[u8],
        mut body: Body,
        declared: Option<usize>,
    ) -> Result<Held, RequestError> {
        let mut buffer = Buffer {
            bytes: Vec::with_capacity(declared.unwrap_or(0).min(UNCHARGED_BYTES)),
            declared: declared.unwrap_or(0),
            received: 0,
            unescaper: declared.is_none_or(|length| length > HUGE_BYTES).then(Unescaper::default),
            charge: None,
        };
        let started = Instant::now();
        let filled = buffer.fill(self, first, &mut body, started).await;
        if let Err(rejection) = filled {
            let unread = MAX_BYTES.saturating_sub(buffer.received);
            drop(buffer);
            if matches!(rejection, RequestError::Busy) {
                // A client that is cut off while it writes sees a reset, and never `Retry-After`.
                let _ = timeout_at(started + STALL_TIMEOUT, discard(body, unread)).await;
            }
            return Err(rejection);
        }
        Ok(Held { bytes: buffer.bytes.into(), _charge: buffer.charge })
    }
}

struct Buffer {
    bytes: Vec<u8>,
    /// The length that the sender promised, or 0.
    declared: usize,
    /// The bytes that have arrived, of which `bytes` may hold fewer.
    received: usize,
    unescaper: Option<Unescaper>,
    charge: Option<Charge>,
}

impl Buffer {
    async fn fill(
        &mut self,
        budget: &Arc<MemoryBudget>,
        first: &[u8],
        body: &mut Body,
        started: Instant,
    ) -> Result<(), RequestError> {
        self.push(budget, first)?;
        let mut checks = interval_at(started + CHECK_EVERY, CHECK_EVERY);
        checks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let (mut length_then, mut kept_pace_at) = (0, started);
        let mut shortages_then = budget.shortages();
        while !body.is_end_stream() {
            tokio::select! {
                biased;
                piece = next_piece(body) => match piece? {
                    Some(piece) if piece.is_empty() => {}
                    Some(piece) => self.push(budget, &piece)?,
                    None => break,
                },
                _ = checks.tick() => {
                    let shortages = budget.shortages();
                    if self.received - length_then >= PACE_BYTES {
                        kept_pace_at = Instant::now();
                    } else if shortages != shortages_then && self.bytes.len() > UNCHARGED_BYTES {
                        return Err(RequestError::Busy);
                    }
                    if kept_pace_at.elapsed() >= STALL_TIMEOUT || started.elapsed() >= TOTAL_TIMEOUT {
                        return Err(RequestError::Timeout);
                    }
                    (length_then, shortages_then) = (self.received, shortages);
                }
            }
        }
        self.push(budget, &[])
    }

    fn push(&mut self, budget: &Arc<MemoryBudget>, piece: &[u8]) -> Result<(), RequestError> {
        self.received += piece.len();
        if self.received > MAX_BYTES {
            return Err(RequestError::TooLarge);
        }
        let unescaped = self.unescaper.as_mut().map(|unescaper| unescaper.next(piece));
        let piece = unescaped.as_deref().unwrap_or(piece);
        // A longer review is refused, for which its start is enough.
        let piece = piece.get(..MAX_KEPT_BYTES - self.bytes.len()).unwrap_or(piece);
        let length = self.bytes.len() + piece.len();
        if length > UNCHARGED_BYTES {
            let expected = length.max(self.declared);
            let head = if self.bytes.is_empty() { piece } else { &self.bytes };
            let charge = self.charge.get_or_insert_with(|| budget.charge(namespace_of(head)));
            charge.raise_to(length, expected > HUGE_BYTES)?;
            // glibc maps a block of the largest size afresh and unmaps it when freed, so only the
            // pages that were charged are ever resident. Smaller blocks it keeps, for each thread,
            // which spares a body of a common size from faulting in fresh pages.
            let room = if expected > MAPPED_BYTES { MAX_BYTES } else { self.declared };
            let more = room.saturating_sub(self.bytes.len());
            self.bytes.try_reserve_exact(more).or(Err(RequestError::Busy))?;
        }
        self.bytes.extend_from_slice(piece);
        Ok(())
    }
}

/// The next bytes, or `None` at the end. Safe to cancel.
async fn next_piece(body: &mut Body) -> Result<Option<Bytes>, RequestError> {
    let frame = body.frame().await.transpose();
    let frame = frame.map_err(|cause| RequestError::Malformed(cause.to_string()))?;
    Ok(frame.map(|frame| frame.into_data().unwrap_or_default()))
}

async fn discard(body: Body, at_most: usize) {
    let mut body = http_body_util::Limited::new(body, at_most);
    while let Some(Ok(_)) = body.frame().await {}
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use futures_util::{StreamExt, stream};
    use tokio::time::sleep;

    use super::*;

    /// Sends `pieces` of 64 KiB with a pause before each. Then it ends, or stalls for ever.
    fn sender(pieces: usize, pause: Duration, ends: bool) -> Body {
        let sent = stream::repeat(Bytes::from(vec![b' '; 64 << 10])).take(pieces);
        let sent = sent.then(move |piece| async move {
            sleep(pause).await;
            Ok::<_, Infallible>(piece)
        });
        Body::from_stream(sent.chain(stream::pending().take(usize::from(!ends))))
    }

    fn mebibytes(count: usize) -> Body {
        sender(count * 16, Duration::ZERO, true)
    }

    async fn length(budget: &Arc<MemoryBudget>, body: Body) -> Result<usize, RequestError> {
        budget.read(body).await.map(|received| received.bytes.len())
    }

    #[tokio::test(start_paused = true)]
    async fn a_body_of_unknown_length_has_the_same_limit() {
        let budget = Arc::default();
        assert_eq!(length(&budget, mebibytes(40)).await, Ok(MAX_KEPT_BYTES));
        assert_eq!(length(&budget, mebibytes(41)).await, Err(RequestError::TooLarge));
        assert_eq!(budget.used(), 0);
    }

    #[tokio::test(start_paused = true)]
    async fn stalled_and_endlessly_slow_senders_time_out() {
        let steady = CHECK_EVERY / 2;
        for (body, limit) in
            [(sender(0, steady, false), STALL_TIMEOUT), (sender(125, steady, true), TOTAL_TIMEOUT)]
        {
            let started = Instant::now();
            assert_eq!(length(&Arc::default(), body).await, Err(RequestError::Timeout));
            assert!((limit..limit + CHECK_EVERY).contains(&started.elapsed()));
        }
    }

    #[tokio::test(start_paused = true)]
    async fn huge_bodies_leave_room_for_smaller_ones() {
        let budget = Arc::<MemoryBudget>::default();
        let _held = budget.read(mebibytes(8)).await;
        assert_eq!(budget.used(), 8 << 20);
        assert_eq!(length(&budget, mebibytes(5)).await, Err(RequestError::Busy));
        assert_eq!(length(&budget, mebibytes(1)).await, Ok(1 << 20));
    }

    #[tokio::test(start_paused = true)]
    async fn stalled_senders_give_up_their_memory_before_the_first_retry() {
        let budget = Arc::<MemoryBudget>::default();
        let (shared, stalled) = (budget.clone(), sender(6 * 16, Duration::ZERO, false));
        tokio::spawn(async move { length(&shared, stalled).await });
        sleep(Duration::from_secs(2)).await;
        assert_eq!(budget.used(), 6 << 20, "a pause is allowed while memory is not short");
        assert_eq!(length(&budget, mebibytes(7)).await, Err(RequestError::Busy));
        sleep(Duration::from_secs(1)).await;
        assert_eq!(length(&budget, mebibytes(7)).await, Ok(7 << 20));
    }
}
