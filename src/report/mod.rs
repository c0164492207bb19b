//! What the commands find, as values that the command line shows.

mod authored;
pub mod drift;
pub mod explain;
pub mod lint;
mod overlap;
pub mod plan;
mod pod;
mod survey;
pub mod wording;
mod workloads;

pub use pod::ReportPod;
pub use workloads::ClusterWorkload;
