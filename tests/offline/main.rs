//! The command line, run as users run it, with no cluster.
#![allow(clippy::expect_used, clippy::indexing_slicing, clippy::panic, clippy::unwrap_used)]

mod agreement;
mod attributes;
mod cases;
mod check;
mod connecting;
mod custom;
mod docs;
mod drift;
mod explain;
mod images;
mod import;
mod installation;
mod intake;
mod interactions;
mod layers;
mod lists;
mod moving;
mod mutate;
mod next_pod;
mod node_pools;
mod operators;
mod plan;
mod plan_findings;
mod plan_node_pools;
mod program;
mod secrets;
mod snapshots;
mod support;
mod world;
