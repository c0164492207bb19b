//! A pod, its context and the policies in; a decision with its reasons, and its patch, out.
//!
//! The webhook and every command decide here, so they cannot disagree.

mod additions;
mod audit;
mod change;
mod constraints;
mod daemon;
mod decide;
mod decision;
mod exposure;
mod guard;
mod manifest;
mod patch;
mod refusal;
mod reservations;
mod restore;
mod selecting;

pub use audit::{Audit, Would, audits};
pub use change::{Change, NodeConstraints};
pub use daemon::{RECORD_ANNOTATION, reset};
pub use decide::{decide, why_not};
pub use decision::{
    Context, Decision, KeptOff, Outcome, POLICIES_ANNOTATION, Step, Undecidable, Verdict,
};
pub use exposure::{Route, reserved_against};
pub use guard::{guard, guard_update};
pub use manifest::{PlaceError, Placed, place};
pub use patch::Patch;
pub use refusal::{Demand, Refusal};
pub use restore::restore;
