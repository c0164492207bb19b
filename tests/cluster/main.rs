//! The real-cluster suite. Run it with `tests/cluster/run`, which provides the programs.
#![allow(
    clippy::expect_used,
    clippy::indexing_slicing,
    clippy::panic,
    clippy::string_slice,
    clippy::unwrap_used
)]

mod harness;

mod admission;
mod certificates;
mod chart;
mod classes;
mod connecting;
mod control_plane;
mod crowded;
mod daemon_set_owners;
mod daemon_sets;
mod dice;
mod drift;
mod environment;
mod eviction;
mod faults;
mod files_mode;
mod hardware;
mod images;
mod import;
mod install;
mod jobs;
mod monitoring;
mod moving;
mod namespace_annotations;
mod node_pools;
mod offline;
mod operators;
mod outage;
mod pipelines;
mod plan;
mod plan_page;
mod previews;
mod random;
mod ready_policies;
mod registration;
mod rollout;
mod scheduler;
mod shared;
mod specs;
mod status;
mod tenant_limits;
mod tenants;
mod validation;
mod watching;
