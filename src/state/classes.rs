//! The known PriorityClasses and RuntimeClasses.

use std::sync::Arc;

use foldhash::HashMap;

use super::{PriorityClass, RuntimeClass, State};
use crate::placement::{ClassKind, PodSpec, Text};

/// The PriorityClasses that every cluster has.
const SYSTEM_CLASSES: [&str; 2] = ["system-cluster-critical", "system-node-critical"];

/// The classes of one kind, by name.
#[derive(Clone, Debug)]
pub(super) struct Classes<T> {
    by_name: Arc<HashMap<Text, Arc<T>>>,
    /// Whether they come from a cluster's whole list, so that no other exists.
    pub is_complete: bool,
}

impl<T> Default for Classes<T> {
    fn default() -> Self {
        Self { by_name: Arc::default(), is_complete: false }
    }
}

impl<T> Classes<T> {
    fn complete(all: impl IntoIterator<Item = Arc<T>>, name: fn(&T) -> &Text) -> Self {
        let by_name = all.into_iter().map(|class| (name(&class).clone(), class)).collect();
        Self { by_name: Arc::new(by_name), is_complete: true }
    }
}

impl State {
    /// The RuntimeClass with this name, if it is known.
    pub fn runtime_class(&self, name: &str) -> Option<&Arc<RuntimeClass>> {
        self.runtime_classes.by_name.get(name)
    }

    /// The PriorityClass with this name, if it is known.
    pub fn priority_class(&self, name: &str) -> Option<&Arc<PriorityClass>> {
        self.priority_classes.by_name.get(name)
    }

    /// Every RuntimeClass, in no fixed order.
    pub fn runtime_classes(&self) -> impl ExactSizeIterator<Item = &Arc<RuntimeClass>> {
        self.runtime_classes.by_name.values()
    }

    /// Every PriorityClass, in no fixed order.
    pub fn priority_classes(&self) -> impl ExactSizeIterator<Item = &Arc<PriorityClass>> {
        self.priority_classes.by_name.values()
    }

    /// Adds a RuntimeClass, in place of any with its name.
    pub fn insert_runtime_class(&mut self, class: impl Into<Arc<RuntimeClass>>) {
        let class = class.into();
        Arc::make_mut(&mut self.runtime_classes.by_name).insert(class.name.clone(), class);
    }

    /// Adds a PriorityClass, in place of any with its name.
    pub fn insert_priority_class(&mut self, class: impl Into<Arc<PriorityClass>>) {
        let class = class.into();
        Arc::make_mut(&mut self.priority_classes.by_name).insert(class.name().clone(), class);
    }

    /// Forgets a RuntimeClass.
    pub fn remove_runtime_class(&mut self, name: &str) {
        Arc::make_mut(&mut self.runtime_classes.by_name).remove(name);
    }

    /// Forgets a PriorityClass.
    pub fn remove_priority_class(&mut self, name: &str) {
        Arc::make_mut(&mut self.priority_classes.by_name).remove(name);
    }

    /// Replaces the RuntimeClasses with all that a cluster has.
    pub fn replace_runtime_classes(&mut self, all: impl IntoIterator<Item = Arc<RuntimeClass>>) {
        self.runtime_classes = Classes::complete(all, |class| &class.name);
    }

    /// Replaces the PriorityClasses with all that a cluster has.
    pub fn replace_priority_classes(&mut self, all: impl IntoIterator<Item = Arc<PriorityClass>>) {
        self.priority_classes = Classes::complete(all, PriorityClass::name);
    }

    /// The names of the known classes of one kind, in no fixed order.
    pub fn class_names(&self, kind: ClassKind) -> Vec<&str> {
        match kind {
            ClassKind::Priority => self
                .priority_classes
                .by_name
                .keys()
                .map(Text::as_str)
                .chain(SYSTEM_CLASSES)
                .collect(),
            ClassKind::Runtime => self.runtime_classes.by_name.keys().map(Text::as_str).collect(),
        }
    }

    /// Whether the cluster is known to have no such class. Files never show that.
    pub fn lacks_class(&self, kind: ClassKind, name: &str) -> bool {
        match kind {
            _ if name.is_empty() => false,
            ClassKind::Priority if SYSTEM_CLASSES.contains(&name) => false,
            ClassKind::Priority => {
                self.priority_classes.is_complete && self.priority_class(name).is_none()
            }
            ClassKind::Runtime => {
                self.runtime_classes.is_complete && self.runtime_class(name).is_none()
            }
        }
    }

    /// Gives a pod the priority of the class that it names, or else that of the default class.
    pub fn apply_priority(&self, spec: &mut PodSpec) {
        let class = match spec.priority_class_name.as_str() {
            "" => {
                let defaults = self.priority_classes().filter(|class| class.global_default);
                let default = defaults.min_by_key(|class| (class.value, class.name()));
                spec.is_class_defaulted = default.is_some();
                default
            }
            name => self.priority_class(name),
        };
        class.into_iter().for_each(|class| class.apply(spec));
    }

    /// For a stored pod, which no longer shows who wrote its class: takes the default class for one
    /// that the API server filled in.
    pub fn note_default_class(&self, spec: &mut PodSpec) {
        spec.is_class_defaulted |=
            self.priority_class(&spec.priority_class_name).is_some_and(|it| it.global_default);
    }
}
