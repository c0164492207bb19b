//! A model of kube-scheduler's filters, which `explain`, `plan`, `drift` and `test` share.
//!
//! A [`Cluster`] holds a [`NodeInfo`] for each node, which pods join and leave. A [`Candidate`] tries
//! one pod on those nodes. [`simulate`] restarts whole workloads at once, and [`restart_in_turn`] one
//! after another. [`may_use`] runs only the filters that do not depend on other pods. Every answer is
//! a value, which `render::reasons` words.

mod candidate;
mod cause;
mod cluster;
mod filters;
mod inter_pod_affinity;
mod launch;
mod node_index;
mod node_info;
mod node_order;
mod node_pools;
mod node_rules;
mod outcome;
mod pod_index;
mod pod_query;
mod ports;
mod rejection;
mod replicas;
mod resources;
mod restart;
mod simulation;
mod spread;
mod surge;
mod topology;
mod turns;
mod unbound;
mod unschedulable;
mod usage;
mod volumes;
mod what_if;

pub use candidate::{Candidate, Without};
pub use cause::{Cause, Shortage};
pub use cluster::Cluster;
pub use node_info::{HOSTNAME, NodeInfo};
pub use node_pools::{
    NODES, NodePoolChange, NodePoolReason, NodePoolVerdict, NodePools, karpenter_warnings,
};
pub use node_rules::{may_use, unmet_requirements};
pub use rejection::{Blocker, Caveat, ClaimError, Floor, Rejection, Unprovided};
pub use restart::{
    Launches, NodeCounts, PendingPods, Restart, RestartResult, StuckRestart, StuckRollout,
    StuckWhen,
};
pub use simulation::{SimulationResult, simulate};
pub use turns::restart_in_turn;
pub use unschedulable::Unschedulable;
pub use usage::{ResourceUsage, Units};

#[cfg(test)]
mod tests;
