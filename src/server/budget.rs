//! One budget of memory for all the bodies in flight.
//!
//! A body is charged for the bytes that have arrived, not those it promised, so a sender cannot
//! hold memory with a header. No reader waits for memory, so none can deadlock: one that runs out
//! frees what it holds and is told to retry, which lets the others finish. A `Semaphore` could
//! count the bytes, but not each namespace's share of them.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use foldhash::HashMap;

use super::rejection::RequestError;
use crate::admission::MAX_KEPT_BYTES;
use crate::cluster::lock;
use crate::placement::Text;

/// Ordinary reviews are below this, and so are served whatever is left of the budget.
pub const UNCHARGED_BYTES: usize = 32 << 10;

/// Bodies above this share a pool of their own, with room for the largest. Only escapes can make a
/// review of a storable object this large.
pub const HUGE_BYTES: usize = 4 << 20;
const HUGE_POOL_BYTES: usize = MAX_KEPT_BYTES;

/// The pool for the other bodies, of which one namespace's may take half.
const POOL_BYTES: usize = 12 << 20;
const NAMESPACE_BYTES: usize = POOL_BYTES / 2;

/// The memory held by the bodies being read, decided or sent.
#[derive(Debug, Default)]
pub struct MemoryBudget {
    used: Mutex<Usage>,
    /// How many bodies have run out of it.
    shortages: AtomicU64,
}

#[derive(Debug, Default)]
struct Usage {
    huge_pool: usize,
    pool: usize,
    by_namespace: HashMap<Text, usize>,
}

/// A whole body. It counts against the budget until dropped.
pub struct Held {
    pub bytes: Bytes,
    pub _charge: Option<Charge>,
}

impl AsRef<[u8]> for Held {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

/// One body's part of the budget, which is given back when this is dropped.
pub struct Charge {
    budget: Arc<MemoryBudget>,
    namespace: Text,
    bytes: usize,
    is_huge: bool,
}

impl MemoryBudget {
    /// The bytes that are charged now.
    pub fn used(&self) -> usize {
        let used = lock(&self.used);
        used.pool + used.huge_pool
    }

    /// Charges a large reply until it has been sent, for the client may never read it.
    pub fn hold(
        self: &Arc<Self>,
        reply: Vec<u8>,
        namespace: impl FnOnce() -> Text,
    ) -> Result<Bytes, RequestError> {
        if reply.len() <= UNCHARGED_BYTES {
            return Ok(reply.into());
        }
        let mut charge = self.charge(namespace());
        charge.raise_to(reply.len(), reply.len() > HUGE_BYTES)?;
        Ok(Bytes::from_owner(Held { bytes: reply.into(), _charge: Some(charge) }))
    }

    /// How many bodies have been turned away so far.
    pub fn shortages(&self) -> u64 {
        self.shortages.load(Relaxed)
    }

    /// Starts a charge for one body, at zero bytes.
    pub fn charge(self: &Arc<Self>, namespace: Text) -> Charge {
        Charge { budget: self.clone(), namespace, bytes: 0, is_huge: false }
    }
}

impl Charge {
    /// Charges `bytes` in all, if there is room. If there is not, the body must be dropped.
    pub fn raise_to(&mut self, bytes: usize, is_huge: bool) -> Result<(), RequestError> {
        let mut used = lock(&self.budget.used);
        used.release(self);
        (self.bytes, self.is_huge) = (0, is_huge);
        let own = used.by_namespace.get(&self.namespace).map_or(bytes, |held| held + bytes);
        if is_huge && used.huge_pool + bytes <= HUGE_POOL_BYTES {
            used.huge_pool += bytes;
        } else if !is_huge && used.pool + bytes <= POOL_BYTES && own <= NAMESPACE_BYTES {
            used.pool += bytes;
            used.by_namespace.insert(self.namespace.clone(), own);
        } else {
            self.budget.shortages.fetch_add(1, Relaxed);
            return Err(RequestError::Busy);
        }
        self.bytes = bytes;
        Ok(())
    }
}

impl Usage {
    fn release(&mut self, charge: &Charge) {
        if charge.is_huge {
            self.huge_pool -= charge.bytes;
        } else if let Some(held) = self.by_namespace.get_mut(&charge.namespace) {
            self.pool -= charge.bytes;
            *held -= charge.bytes;
            if *held == 0 {
                self.by_namespace.remove(&charge.namespace);
            }
        }
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        lock(&self.budget.used).release(self);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_namespace_leaves_room_for_others() {
        let budget = Arc::<MemoryBudget>::default();
        let hold = |namespace: &str| budget.hold(vec![0; 1 << 20], || namespace.into());
        let flood: Vec<_> = (0..20).filter_map(|_| hold("tenant").ok()).collect();
        assert_eq!(flood.len(), 6);
        assert!(hold("other").is_ok());
        drop(flood);
        assert_eq!((budget.used(), lock(&budget.used).by_namespace.len()), (0, 0));
    }
}
