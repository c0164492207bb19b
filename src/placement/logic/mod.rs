//! Reasoning about node constraints with no nodes at hand: could any node meet them, does one
//! follow from another, and how are two made into one.
//!
//! A requirement that the API server would not accept is taken to say nothing, since a newer server
//! may give it a meaning.

mod conjunction;
mod demand;
mod narrow;

mod budget;

pub use budget::{Budget, TooComplex};
pub use conjunction::Conjunction;
pub use narrow::{MAX_TERMS, Narrowing, Rule, Stuck, satisfiable};
