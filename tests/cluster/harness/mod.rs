//! A real Kubernetes control plane on loopback, for tests and benchmarks.
//!
//! Everything is synchronous, and panics with the cause when it fails. A benchmark takes it in with
//! `#[path = "../tests/cluster/harness/mod.rs"] mod harness;`.
// Each program that includes the harness uses only part of it.
#![allow(dead_code, unused_imports)]

mod api;
mod availability;
mod http_server;
mod kubelet;
mod network;
mod objects;
mod operator;
mod plane;
mod pods;
mod process;
mod registry;
mod replica;
mod service;
mod users;
mod usher;
mod wait;
mod webhook;

pub use api::{Api, Reply, collection_of, path_of};
pub use availability::History;
pub use http_server::{HttpServer, Received, sha256};
pub use kubelet::{Kubelet, START_MILLIS};
pub use network::Network;
pub use objects::{
    cluster_policy, items, merged, node, pod, pod_spec, ready_policy, repository, text, workload,
    yaml, yamls,
};
pub use operator::Operator;
pub use plane::{Builder, ControlPlane, KUBELET_NODE};
pub use process::{Process, Run, Scratch};
pub use registry::{DOCKER, OCI, Registry, index};
pub use replica::Replica;
pub use service::{Endpoint, Service};
pub use usher::{IMAGE, STATIC, USHER, Usher};
pub use wait::{Progress, eventually};
pub use webhook::{Mutator, pod_webhook};
