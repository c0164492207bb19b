//! What the commands find, as values. The `render` module turns them into words.

mod authored;
pub mod drift;
pub mod explain;
pub mod gaps;
pub mod lint;
mod overlap;
pub mod plan;
mod pod;
mod workloads;

pub use pod::ReportPod;
pub use workloads::ClusterWorkload;
