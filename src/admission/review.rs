//! A review once it is read: what it is about, and what must be looked up to answer it.

use serde_json::Value;

use super::daemon_sets::DaemonSetWrite;
use super::kinds::RequestKind;
use super::pods::NewPod;
use crate::placement::{Pod, Text, syntax};
use crate::policy::PolicySet;
use crate::state::{Namespace, State};
use crate::workload::{Predicted, Workload};

/// An `AdmissionReview` that has been read.
#[derive(Debug)]
pub struct Review {
    /// The uid, which the answer must repeat.
    pub uid: Text,
    /// The namespace of its object.
    pub namespace: Text,
    /// What it is about.
    pub subject: RequestKind,
    /// Whether the request is a dry run.
    pub dry_run: bool,
    pub(super) content: Content,
}

#[derive(Debug)]
pub(super) enum Content {
    PodCreate(NewPod),
    PodUpdate {
        stored: Box<Pod>,
        update: Box<Pod>,
    },
    DaemonSet(Box<DaemonSetWrite>),
    Workload(Box<Predicted>),
    Policy {
        manifest: Value,
        is_new: bool,
    },
    Namespace {
        new: Namespace,
        stored: Option<Namespace>,
    },
    /// The deletion of one of usher's CRDs.
    DefinitionDelete,
    /// Nothing that this hook has a say in.
    Nothing,
    Unreadable(String),
}

/// What a review refers to and the state lacks, since a watch may lag behind the request.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Missing {
    /// The pod's namespace.
    pub namespace: Option<Text>,
    /// The pod's RuntimeClass.
    pub runtime_class: Option<Text>,
    /// The first few nodes that the pod names.
    pub nodes: Vec<Text>,
    /// Whether the NodePools are wanted, for the warnings about a policy. No watch brings those.
    pub node_pools: bool,
}

impl Missing {
    /// Whether the state has everything.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl Review {
    /// What must be looked up before the review is answered.
    pub fn missing(&self, set: &PolicySet, state: &State) -> Missing {
        /// A pod may name any number of nodes. Those beyond this count as unknown, which is safe.
        const MAX_NODES: usize = 4;
        let spec = match &self.content {
            Content::PodCreate(pod) => &pod.authored().spec,
            Content::PodUpdate { update, .. } if update.spec.node_name.is_empty() => &update.spec,
            Content::Workload(predicted) => &predicted.pod.spec,
            Content::DaemonSet(write) => &write.authored.spec,
            Content::Policy { manifest, .. } if self.namespace.is_empty() => {
                let has = |pointer| manifest.pointer(pointer).is_some();
                let node_pools =
                    has("/spec/reserve/label") || has("/spec/inject/affinity/nodeAffinity");
                return Missing { node_pools, ..Missing::default() };
            }
            _ => return Missing::default(),
        };
        let unknown = |name: &Text, is_known: bool| {
            (!is_known && syntax::is_subdomain(name)).then(|| name.clone())
        };
        // A namespace is kept without the annotations that no policy read at the time.
        let namespace = state
            .namespace(&self.namespace)
            .and_then(|it| it.annotations_for(set.annotation_keys()));
        let class = &spec.runtime_class_name;
        let nodes = spec.pins().filter_map(|name| unknown(name, state.node(name).is_some()));
        Missing {
            namespace: unknown(&self.namespace, namespace.is_some()),
            runtime_class: unknown(class, class.is_empty() || state.runtime_class(class).is_some()),
            nodes: nodes.take(MAX_NODES).collect(),
            node_pools: false,
        }
    }

    /// Its object, as in `Deployment/web`, for a log line.
    pub fn object(&self) -> String {
        match &self.content {
            Content::PodCreate(NewPod { received: pod, .. })
            | Content::PodUpdate { update: pod, .. } => Workload::of(&pod.metadata).to_string(),
            Content::Workload(predicted) => Workload::of(&predicted.pod.metadata).to_string(),
            Content::DaemonSet(write) => format!("DaemonSet/{}", write.metadata.name),
            Content::Namespace { new, .. } => format!("Namespace/{}", new.name),
            Content::Policy { manifest, .. } => {
                let text = |at| manifest.pointer(at).and_then(Value::as_str).unwrap_or("");
                format!("{}/{}", text("/kind"), text("/metadata/name"))
            }
            Content::DefinitionDelete => "CustomResourceDefinition".into(),
            Content::Nothing | Content::Unreadable(_) => String::new(),
        }
    }
}
