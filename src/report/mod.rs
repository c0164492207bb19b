//! What the commands find, as values. The `render` module turns them into words.

mod all_images;
mod authored;
mod creation;
pub mod drift;
pub mod explain;
pub mod gaps;
pub mod images;
pub mod import;
pub mod installation;
pub mod lint;
pub mod moves;
mod next_pod;
mod overlap;
pub mod plan;
mod pod;
mod workloads;

pub use pod::{PodRefusal, ReportPod};
pub use workloads::ClusterWorkload;
