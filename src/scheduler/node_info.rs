//! One node as the filters see it: the labels that it may have, and what its pods hold.

use std::ops::Deref;

use super::ports::HostPort;
use super::resources::NodeResources;
use crate::placement::{Labels, Requirement, Text};
use crate::state::Node;
use crate::state::snapshot::SnapshotPod;

/// The label that makes each node a topology domain of its own.
pub const HOSTNAME: &str = "kubernetes.io/hostname";

/// Stands for every label value that nobody has named. It is not a valid value itself.
const UNNAMED: &str = "*";

/// A node, with the resources and ports that the pods on it hold.
pub struct NodeInfo<'s> {
    /// The node's name, its fixed labels and its taints.
    pub node: &'s Node,
    /// Labels whose values are not chosen yet. Each may get any value that meets its requirements.
    pub(super) open_labels: &'s [Requirement],
    /// The node's position in its cluster.
    pub(super) index: usize,
    pub(super) allocatable: NodeResources,
    pub(super) requested: NodeResources,
    pub(super) ports: Vec<(HostPort<'s>, &'s SnapshotPod)>,
}

impl Deref for NodeInfo<'_> {
    type Target = Node;

    fn deref(&self) -> &Node {
        self.node
    }
}

impl<'s> NodeInfo<'s> {
    pub(super) fn new(node: &'s Node, open_labels: &'s [Requirement], index: usize) -> Self {
        let allocatable = NodeResources::of(&node.allocatable);
        let requested = NodeResources::default();
        Self { node, open_labels, index, allocatable, requested, ports: Vec::new() }
    }

    /// Runs `objection` on the values that the label may have, where `None` is an absent label.
    /// Returns an objection only if every value meets one. Every filter reads labels through this.
    ///
    /// An open label may have endless values, so only those are tried that its own requirements or
    /// `asked` can tell apart.
    pub(super) fn check_label<R>(
        &self,
        key: &str,
        asked: &[Requirement],
        objection: impl Fn(Option<&str>) -> Option<R>,
    ) -> Option<R> {
        let own = self.open_labels.iter().filter(|own| own.key == key);
        if own.clone().next().is_none() {
            return objection(self.labels.value(key));
        }
        let all = own.clone().chain(asked);
        let bounds = all.clone().filter_map(Requirement::bound);
        let numbers = bounds.flat_map(|bound| [bound.saturating_sub(1), bound.saturating_add(1)]);
        let named = all.flat_map(|requirement| requirement.values.iter().cloned());
        let values = named.chain(numbers.map(|number| Text::from(number.to_string())));
        let mut first = None;
        for value in values.chain([UNNAMED.into()]).map(Some).chain([None]) {
            if own.clone().all(|own| own.matches(value.as_deref())) {
                first.get_or_insert(objection(value.as_deref())?);
            }
        }
        first.or_else(|| objection(None))
    }

    /// Whether the label may have this value.
    pub(super) fn may_have(&self, key: &str, value: &str) -> bool {
        let mut own = self.open_labels.iter().filter(|own| own.key == key).peekable();
        match own.peek() {
            None => self.labels.value(key) == Some(value),
            Some(_) => own.all(|own| own.matches(Some(value))),
        }
    }

    /// Whether the node's labels may meet all these requirements, without contradicting `selector`.
    pub(super) fn may_meet(&self, requirements: &[Requirement], selector: &Labels) -> bool {
        if self.open_labels.is_empty() {
            return requirements.iter().all(|one| one.matches(self.labels.value(&one.key)));
        }
        requirements.iter().all(|Requirement { key, .. }| {
            let on_key = requirements.iter().filter(|one| one.key == *key);
            let meets = |value: Option<&str>| on_key.clone().all(|one| one.matches(value));
            match selector.value(key).filter(|value| self.may_have(key, value)) {
                Some(selected) => meets(Some(selected)),
                None => {
                    self.check_label(key, requirements, |v| (!meets(v)).then_some(())).is_none()
                }
            }
        })
    }
}
