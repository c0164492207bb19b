//! The rows for a pod's two classes. A class's name changes together with the fields that the API
//! server fills in from it, since the API server does not look again after a webhook's second call.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::entries::UndoLimits;
use super::managed_fields::ManagedFields;
use super::parent::Parent;
use super::patch::Patch;
use super::row::{AnyRow, Heading};
use crate::placement::json::write_json;
use crate::placement::{ClassKind, Pod, PodSpec, ResourceList, Text};

pub(super) struct ClassRow(pub ClassKind);

/// What a record holds for a class.
#[derive(Deserialize, Serialize)]
struct ClassChange {
    /// The name that usher wrote.
    added: Text,
    /// What the pod had before.
    replaced: ClassFields,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
struct ClassFields {
    #[serde(skip_serializing_if = "Text::is_empty")]
    name: Text,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    defaulted: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    priority: Option<i64>,
    #[serde(skip_serializing_if = "Text::is_empty")]
    preemption_policy: Text,
    #[serde(skip_serializing_if = "ResourceList::is_empty")]
    overhead: ResourceList,
}

impl ClassRow {
    fn name<'p>(&self, pod: &'p Pod) -> &'p Text {
        self.0.name_in(&pod.spec)
    }

    fn read(&self, pod: &Pod) -> ClassFields {
        let mut spec = PodSpec::default();
        self.0.copy(&pod.spec, &mut spec);
        let PodSpec {
            is_class_defaulted: defaulted, priority, preemption_policy, overhead, ..
        } = spec;
        ClassFields {
            name: self.name(pod).clone(),
            defaulted,
            priority,
            preemption_policy,
            overhead,
        }
    }

    fn write(&self, pod: &mut Pod, fields: ClassFields) {
        let ClassFields { name, defaulted, priority, preemption_policy, overhead } = fields;
        let spec = PodSpec {
            priority_class_name: name.clone(),
            runtime_class_name: name,
            is_class_defaulted: defaulted,
            priority,
            preemption_policy,
            overhead,
            ..PodSpec::default()
        };
        self.0.copy(&spec, &mut pod.spec);
    }
}

impl AnyRow for ClassRow {
    fn heading(&self) -> Heading {
        let pointer = match self.0 {
            ClassKind::Priority => "/priorityClassName",
            ClassKind::Runtime => "/runtimeClassName",
        };
        Heading { name: self.0.field(), parent: Parent::Spec, pointer, is_frozen: true }
    }

    fn differs(&self, before: &Pod, after: &Pod) -> bool {
        !self.0.is_same(&before.spec, &after.spec)
    }

    fn patch(&self, before: &Pod, after: &Pod, patch: &mut Patch) {
        fn member<T: Serialize + Default + PartialEq>(
            patch: &mut Patch,
            name: &str,
            old: T,
            new: T,
        ) {
            if old != new {
                patch.at(name, |patch| patch.set(Some(&new).filter(|new| **new != T::default())));
            }
        }
        let (old, new) = (self.read(before), self.read(after));
        patch.move_to_parent();
        member(patch, self.0.field(), old.name, new.name);
        member(patch, "priority", old.priority, new.priority);
        member(patch, "preemptionPolicy", old.preemption_policy, new.preemption_policy);
        member(patch, "overhead", old.overhead, new.overhead);
    }

    fn record(&self, before: &Pod, after: &Pod, _: bool, json: &mut Vec<u8>) {
        write_json(
            json,
            &ClassChange { added: self.name(after).clone(), replaced: self.read(before) },
        );
    }

    fn undo(&self, pod: &mut Pod, change: &RawValue, limits: UndoLimits) {
        let Ok(ClassChange { added, replaced }) = ClassChange::deserialize(change) else { return };
        let heading = self.heading();
        if !added.is_empty()
            && *self.name(pod) == added
            && limits.owned.iter().all(|owned| *self.name(owned) != added)
            && limits.only_listed.is_none_or(|managed| managed.below(heading.path()).is_some())
        {
            self.write(
                pod,
                if limits.resent.covers(heading.path()) {
                    ClassFields::default()
                } else {
                    replaced
                },
            );
        }
    }

    fn restore(&self, stored: &Pod, authored: Option<&Pod>, update: &mut Pod) {
        let Some(authored) = authored.filter(|it| self.name(it) != self.name(stored)) else {
            return;
        };
        if ["", self.name(authored), self.name(stored)].contains(&self.name(update).as_str()) {
            self.0.copy(&stored.spec, &mut update.spec);
        }
    }

    fn copy_listed(&self, from: &Pod, managed: &ManagedFields, to: &mut Pod) {
        if managed.below(self.heading().path()).is_some() {
            self.0.copy(&from.spec, &mut to.spec);
        }
    }

    fn only_in(&self, pod: &Pod, other: &Pod) -> Vec<String> {
        let ClassFields { name, defaulted, .. } = self.read(pod);
        let is_new = !name.is_empty() && !defaulted && name != self.name(other);
        is_new.then(|| format!("{} {name}", self.0.field())).into_iter().collect()
    }

    fn in_both(&self, pod: &Pod, other: &Pod) -> Vec<String> {
        if self.name(pod) == self.name(other) {
            self.only_in(pod, &Pod::default())
        } else {
            Vec::new()
        }
    }
}
