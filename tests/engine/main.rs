//! Policies and reviews in, responses out, with no server between.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::indexing_slicing, clippy::panic)]

mod attributes;
mod conflicts;
mod daemon_sets;
mod invariants;
mod matchers;
mod merging;
mod modes;
mod namespace_annotations;
mod neighbours;
mod oracle;
mod parser;
mod pod_shape;
mod random;
mod removal;
mod requests;
mod reservations;
mod second_pass;
mod support;
mod undo;
mod updates;
