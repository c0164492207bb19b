//! The webhook entries that have the API server call usher only for the requests that a policy or a
//! reservation could act on. They are a pure function of the policies, settings, namespaces and nodes.
//!
//! Every step errs towards calling: an entry may be broader than the policies, but never narrower.

mod cel;
mod entries;
mod facts;
mod filters;
mod needs;
mod pod_conditions;
mod requests;

pub use entries::{Configuration, ENTRY_SUFFIX, Registration, SWITCHED_OFF_ENTRIES, WebhookEntry};
pub use facts::ClusterFacts;
