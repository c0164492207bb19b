//! A cap on the work done for one pod, since deciding whether alternatives can all hold takes
//! exponential time at worst.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// The work that is left, counted in comparisons of two short strings.
///
/// One thread spends it. It is atomic only so that a value which refers to it can be shared.
#[derive(Debug)]
pub struct Budget(AtomicUsize);

/// The error when a [`Budget`] is spent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TooComplex;

impl Default for Budget {
    /// Enough for some tens of milliseconds.
    fn default() -> Self {
        Self::new(10_000_000)
    }
}

impl Budget {
    /// A budget of this many comparisons.
    pub fn new(comparisons: usize) -> Self {
        Self(AtomicUsize::new(comparisons))
    }

    /// Takes some comparisons from it, and fails if it had too few.
    pub fn spend(&self, comparisons: usize) -> Result<(), TooComplex> {
        let left = self.0.load(Relaxed).checked_sub(comparisons);
        self.0.store(left.unwrap_or(0), Relaxed);
        left.map(drop).ok_or(TooComplex)
    }

    /// Lowers what is left to at most this.
    pub fn lower_to(&self, comparisons: usize) {
        self.0.store(self.0.load(Relaxed).min(comparisons), Relaxed);
    }

    /// Whether nothing is left.
    pub fn is_spent(&self) -> bool {
        self.0.load(Relaxed) == 0
    }
}
