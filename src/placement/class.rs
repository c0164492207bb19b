//! The two kinds of class that a pod can name.

use super::{PodSpec, Text};

/// A kind of object that a pod names, and from which the API server fills in some of its fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ClassKind {
    /// It brings `priority` and `preemptionPolicy`.
    Priority,
    /// It brings `overhead`, a node selector and tolerations.
    Runtime,
}

impl ClassKind {
    /// Both kinds.
    pub const ALL: [Self; 2] = [Self::Priority, Self::Runtime];

    /// The `kind` of its objects.
    pub fn kind(self) -> &'static str {
        match self {
            Self::Priority => "PriorityClass",
            Self::Runtime => "RuntimeClass",
        }
    }

    /// The member of a pod spec that names one.
    pub fn field(self) -> &'static str {
        match self {
            Self::Priority => "priorityClassName",
            Self::Runtime => "runtimeClassName",
        }
    }

    /// The name of the pod's class, which is empty if it has none.
    pub fn name_in(self, spec: &PodSpec) -> &Text {
        match self {
            Self::Priority => &spec.priority_class_name,
            Self::Runtime => &spec.runtime_class_name,
        }
    }

    /// Whether two pods agree in the class's name, and in the fields that only such a class sets.
    pub fn is_same(self, one: &PodSpec, other: &PodSpec) -> bool {
        self.name_in(one) == self.name_in(other)
            && match self {
                Self::Priority => {
                    one.priority == other.priority
                        && one.preemption_policy == other.preemption_policy
                }
                Self::Runtime => one.overhead == other.overhead,
            }
    }

    /// Copies the class's name, with the fields that only such a class sets.
    pub fn copy(self, from: &PodSpec, to: &mut PodSpec) {
        match self {
            Self::Priority => {
                to.priority_class_name.clone_from(&from.priority_class_name);
                to.preemption_policy.clone_from(&from.preemption_policy);
                (to.priority, to.is_class_defaulted) = (from.priority, from.is_class_defaulted);
            }
            Self::Runtime => {
                to.runtime_class_name.clone_from(&from.runtime_class_name);
                to.overhead.clone_from(&from.overhead);
            }
        }
    }
}
