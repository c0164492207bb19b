//! Workloads: their kinds, the pod that each will make, and which workload a pod belongs to.

mod identity;
mod kind;
mod predict;

pub use identity::{
    DEPLOYMENT_HASH, POD_INDEX_LABEL, POD_NAME_LABEL, WORKLOAD_LABEL, Workload,
    is_controller_label, sibling_labels,
};
pub use kind::{Kind, group_and_kind, group_of};
pub use predict::Predicted;
