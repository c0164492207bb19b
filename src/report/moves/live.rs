//! A workload as the API server has it at one moment of a move.

use serde::Deserialize;
use serde::de::DeserializeSeed;
use serde_json::{Value, json};

use crate::placement::{LabelSelector, Pod, Text};
use crate::state::snapshot::{Builder, Controller, Resource, SnapshotPod, UpdateStrategy};
use crate::workload::Kind;

/// A workload's own object and its pods. The pods were read last, so they are never the older part.
pub struct LiveWorkload {
    pub owner: LiveOwner,
    pub pods: Vec<LivePod>,
}

/// The object that a workload's pods belong to.
pub enum LiveOwner {
    /// It has been deleted, or is being deleted.
    Deleted,
    /// A built-in workload.
    BuiltIn(Box<LiveController>),
    /// Any other object, with the number of pods that it asks for if it says that and could be read.
    Custom(Option<usize>),
}

/// A built-in workload, with what its status says of its pods.
pub struct LiveController {
    /// The version that a restart must still find.
    pub resource_version: Value,
    /// Selects its pods.
    pub selector: LabelSelector,
    pub controller: Controller,
    /// How many pods it wants.
    pub(super) wanted: usize,
    /// How many of its pods have been Ready for `minReadySeconds`.
    pub(super) available: usize,
    pub(super) has_min_ready_seconds: bool,
    /// Whether its controller has yet to see its spec, or to replace pods of an older template.
    pub(super) is_rolling_out: bool,
}

/// A pod, with what a snapshot leaves out.
pub struct LivePod {
    pub pod: SnapshotPod,
    pub uid: Text,
    /// Whether it is Ready, and not being deleted.
    pub is_ready: bool,
    /// The reason that one of its containers gives for not running, such as `CrashLoopBackOff`.
    pub(super) waiting_reason: Option<Text>,
}

fn number_at(object: &Value, pointer: &str) -> Option<usize> {
    object.pointer(pointer)?.as_u64()?.try_into().ok()
}

fn entries<'v>(object: &'v Value, pointer: &str) -> impl Iterator<Item = &'v Value> + use<'v> {
    object.pointer(pointer).and_then(Value::as_array).into_iter().flatten()
}

fn is_deleted(object: &Value) -> bool {
    object.pointer("/metadata/deletionTimestamp").is_some_and(|time| !time.is_null())
}

impl LiveOwner {
    /// Reads a workload of a built-in kind.
    pub fn built_in(kind: Kind, object: &Value) -> serde_json::Result<Self> {
        let mut builder = Builder::default();
        builder.seed(Some(Resource::Controller(kind))).deserialize(object)?;
        let Some(controller) = builder.finish().controllers.pop().filter(|_| !is_deleted(object))
        else {
            return Ok(Self::Deleted);
        };
        // Kubernetes leaves a count of zero out.
        let number = |pointer| number_at(object, pointer).unwrap_or(0);
        let [wanted, updated, available] = match kind {
            Kind::DaemonSet => [
                "/status/desiredNumberScheduled",
                "/status/updatedNumberScheduled",
                "/status/numberAvailable",
            ],
            _ => ["/spec/replicas", "/status/updatedReplicas", "/status/availableReplicas"],
        }
        .map(number);
        let replaces_pods = matches!(
            controller.update_strategy,
            UpdateStrategy::RollingUpdate(_) | UpdateStrategy::Recreate
        );
        let selector = object.pointer("/spec/selector").unwrap_or(&Value::Null);
        Ok(Self::BuiltIn(Box::new(LiveController {
            resource_version: json!(object.pointer("/metadata/resourceVersion")),
            selector: match kind {
                Kind::ReplicationController => {
                    serde_json::from_value(json!({"matchLabels": selector}))
                }
                _ => LabelSelector::deserialize(selector),
            }?,
            is_rolling_out: number("/status/observedGeneration") < number("/metadata/generation")
                || replaces_pods && updated < wanted.max(number("/status/replicas")),
            has_min_ready_seconds: number("/spec/minReadySeconds") > 0,
            controller,
            wanted,
            available,
        })))
    }

    /// Reads an operator's resource.
    pub fn custom(object: &Value) -> Self {
        let replicas = ["/spec/replicas", "/spec/instances"].map(|at| number_at(object, at));
        match is_deleted(object) {
            true => Self::Deleted,
            false => Self::Custom(replicas.into_iter().flatten().next()),
        }
    }
}

impl LivePod {
    /// Reads a pod from the API server.
    pub fn read(object: &Value) -> serde_json::Result<Self> {
        let pod = SnapshotPod::new(Pod::deserialize(object)?, None);
        let is_ready = |it: &Value| it["type"] == "Ready" && it["status"] == "True";
        let containers = ["/status/initContainerStatuses", "/status/containerStatuses"];
        let mut containers = containers.into_iter().flat_map(|at| entries(object, at));
        Ok(Self {
            uid: Text::deserialize(object.pointer("/metadata/uid").unwrap_or(&Value::Null))?,
            is_ready: entries(object, "/status/conditions").any(is_ready)
                && !pod.is_terminating()
                && !pod.is_finished(),
            waiting_reason: containers
                .find_map(|it| Some(it.pointer("/state/waiting/reason")?.as_str()?.into())),
            pod,
        })
    }
}
