//! A pod, its context and the policies go in. A decision with its reasons comes out.
//!
//! The webhook and every command decide here, so they cannot disagree.

mod audit;
mod context;
mod decide;
mod decision;
mod draft;
mod extent;
mod gaps;
mod guard;
mod node_constraints;
mod record;
mod refusal;
mod replicas;
mod stages;
mod step;
mod template;
mod update;

pub use audit::{Audit, AuditedChange, Would, audits};
pub use context::{Context, Undecidable};
pub use decide::{decide, why_not};
pub use decision::{Decision, Outcome, POLICIES_ANNOTATION};
pub use extent::Extent;
pub use gaps::{
    PartlyMarkedPool, TenantInSystemNamespace, held_off_node, missing_classes, partly_marked_nodes,
    tenant_in_system_namespace, tenants_in_system_namespaces, unseen_classes,
};
pub use guard::{guard, guard_update, reserved_against};
pub use node_constraints::NodeConstraints;
pub use record::{
    Annotations, REMAINING_ANNOTATION, record_in_force, record_to_undo, remaining_annotation, undo,
    undo_template, undone,
};
pub use refusal::{ClassDemand, Demand, Refusal, Route, SelectorSource};
pub use replicas::{replica_placed_differently, tells_replicas_apart};
pub use step::{KeptOff, Step, Verdict};
pub use template::{PlacedTemplate, place_template};
pub use update::decide_update;

pub use crate::placement::change::RECORD_ANNOTATION;
