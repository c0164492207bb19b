//! usher places Kubernetes pods by policy. `docs/architecture.md` maps the modules.

pub mod admission;
pub mod cli;
pub mod cluster;
pub mod engine;
pub mod files;
pub mod manifest;
pub mod placement;
pub mod policy;
pub mod redact;
pub mod registration;
#[cfg(feature = "images")]
pub mod registry;
pub mod render;
pub mod report;
pub mod scheduler;
pub mod server;
pub mod state;
pub mod tls;
pub mod workload;
pub mod yaml;
