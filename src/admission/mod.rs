//! An `AdmissionReview` goes in, and another comes out. This module knows nothing of HTTP, and has
//! no side effects.

mod answer;
mod daemon_sets;
mod head;
mod kinds;
mod limits;
mod namespaces;
mod objects;
mod ownership;
mod parse;
mod pods;
mod policies;
mod request;
mod response;
mod review;
mod unknown_names;
mod workloads;

pub use answer::{answer, answer_quickly, failure};
pub use head::{MAX_KEPT_BYTES, namespace_of};
pub use kinds::{Hook, PolicyEffect, RequestKind, ReviewOutcome};
pub use ownership::LAST_APPLIED;
pub use parse::{NotAReview, parse};
pub use response::Answer;
pub use review::{Missing, Review};
