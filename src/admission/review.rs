//! A review, once it is read: what it is about, and what must be looked up to answer it.

use serde_json::Value;

use crate::placement::{Pod, Text, syntax};
use crate::state::State;
use crate::workload::{Predicted, Workload};

#[derive(Debug)]
pub struct Review {
    pub uid: Text,
    pub namespace: Text,
    pub subject: Subject,
    pub dry_run: bool,
    pub(super) content: Content,
}

/// What a review is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    PodCreate,
    PodUpdate,
    DaemonSet,
    Workload,
    Policy,
    Other,
}

impl Subject {
    pub const ALL: [Self; 6] = [
        Self::PodCreate,
        Self::PodUpdate,
        Self::DaemonSet,
        Self::Workload,
        Self::Policy,
        Self::Other,
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::PodCreate => "pod_create",
            Self::PodUpdate => "pod_update",
            Self::DaemonSet => "daemonset",
            Self::Workload => "workload",
            Self::Policy => "policy",
            Self::Other => "other",
        }
    }
}

#[derive(Debug)]
pub(super) enum Content {
    PodCreate(Box<Pod>),
    PodUpdate {
        pod: Box<Pod>,
        old: Box<Pod>,
    },
    /// Only its name and template.
    DaemonSet(Value),
    Workload(Box<Predicted>),
    Policy {
        manifest: Value,
        is_new: bool,
    },
    /// Nothing that usher has a say in.
    Nothing,
    Unreadable(String),
}

/// What a review refers to and the state lacks. A watch may lag behind the request.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Missing {
    pub namespace: Option<Text>,
    pub runtime_class: Option<Text>,
    pub nodes: Vec<Text>,
}

impl Missing {
    pub fn is_empty(&self) -> bool {
        self.namespace.is_none() && self.runtime_class.is_none() && self.nodes.is_empty()
    }
}

impl Review {
    pub fn missing(&self, state: &State) -> Missing {
        /// A pod may name any number of nodes; those beyond this count as unknown, which is safe.
        const MAX_NODES: usize = 4;
        let pod = match &self.content {
            Content::PodCreate(pod) => Some(&**pod),
            Content::PodUpdate { pod, .. } if pod.spec.node_name.is_empty() => Some(&**pod),
            Content::Workload(predicted) => Some(&predicted.pod),
            Content::DaemonSet(_) => None,
            _ => return Missing::default(),
        };
        let is_name = syntax::is_subdomain;
        let nodes = pod
            .into_iter()
            .flat_map(|pod| pod.spec.pins())
            .filter(|name| state.node(name).is_none());
        Missing {
            namespace: (state.namespace(&self.namespace).is_none() && is_name(&self.namespace))
                .then(|| self.namespace.clone()),
            runtime_class: None,
            nodes: nodes.filter(|name| is_name(name)).take(MAX_NODES).cloned().collect(),
        }
    }

    /// What it is about, as `Deployment/web`, for a log line.
    pub fn object(&self) -> String {
        match &self.content {
            Content::PodCreate(pod) | Content::PodUpdate { pod, .. } => {
                Workload::of(&pod.metadata).to_string()
            }
            Content::Workload(predicted) => Workload::of(&predicted.pod.metadata).to_string(),
            Content::DaemonSet(manifest) | Content::Policy { manifest, .. } => {
                let text = |at| manifest.pointer(at).and_then(Value::as_str).unwrap_or_default();
                format!("{}/{}", text("/kind"), text("/metadata/name"))
            }
            Content::Nothing | Content::Unreadable(_) => String::new(),
        }
    }
}
