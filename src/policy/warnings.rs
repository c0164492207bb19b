//! What is valid in one policy, but probably not what was meant. `usher check` and `/validate`
//! give these as warnings.

use super::error::{At, FieldErrors};
use super::{Condition, Field, FieldError, Glob, LabelOrTaint, Matcher, Policy, ReservedValue};
use crate::placement::{Taint, Text};

const KINDS: [&str; 8] = [
    "Deployment",
    "StatefulSet",
    "DaemonSet",
    "Job",
    "ReplicaSet",
    "ReplicationController",
    "Rollout",
    "None",
];

impl Policy {
    /// The parts of this policy that are valid, but probably mistakes.
    pub fn warnings(&self) -> Vec<FieldError> {
        let (at, mut warnings) = (At::Top.key("spec"), FieldErrors::default());
        self.matcher.find_dead_entries(&at.key("match"), &mut warnings);
        if !self.rollout.is_empty() && self.rollout.iter().all(|stage| stage.mode == self.mode) {
            let mode = self.mode;
            warnings.add(
                &at.key("rollout"),
                format_args!(
                    "has stages that change nothing, since `mode` is {mode} everywhere else too"
                ),
            );
        }
        let Some(reserve) = &self.reserve else { return warnings.0 };
        let (at, inject) = (at.key("reserve"), self.inject.written());
        at.key("alsoAllow")
            .each(&reserve.also_allow)
            .for_each(|(at, guest)| guest.find_dead_entries(&at, &mut warnings));
        if self.inject.substitutes() {
            return warnings.0;
        }
        if let Some((key, reserved)) = reserve.nodes.label.as_ref().and_then(exact)
            && let Some(selected) =
                inject.node_selector.get(key).filter(|selected| *selected != reserved)
        {
            warnings.add(
                &at.key("label"),
                format_args!("reserves {key}={reserved}, but selects {key}={selected}"),
            );
        }
        if let Some((mark, effect)) = &reserve.nodes.taint
            && let Some((key, value)) = exact(mark)
            && let Some(near_miss) =
                inject.tolerations.iter().find(|toleration| toleration.key == key)
        {
            let taint = Taint { key: key.clone(), value: value.clone(), effect: effect.clone() };
            if !inject.tolerations.iter().any(|toleration| toleration.tolerates(&taint)) {
                warnings.add(
                    &at.key("taint"),
                    format_args!("reserves {taint}, but tolerates only {near_miss}"),
                );
            }
        }
        warnings.0
    }
}

fn exact(mark: &LabelOrTaint) -> Option<(&Text, &Text)> {
    if let ReservedValue::Exactly(value) = &mark.value { Some((&mark.key, value)) } else { None }
}

impl Matcher {
    /// Entries that can match no pod. Where a matcher holds a policy back they would widen it, so
    /// there they are errors.
    pub(super) fn find_dead_entries(&self, at: &At, found: &mut FieldErrors) {
        for condition in &self.0 {
            let Condition::Globs(field, globs) = condition else { continue };
            for (at, glob) in at.key(field.name()).each(globs.iter()) {
                if let Some(cause) = why_dead(*field, glob) {
                    found.add(&at, format_args!("never matches {:?}: {cause}", glob.as_str()));
                }
            }
        }
    }
}

fn why_dead(field: Field, glob: &Glob) -> Option<String> {
    let is_typo_for = |kind: &&str| {
        let singular = glob.as_str().strip_suffix('s').unwrap_or(glob.as_str());
        singular.eq_ignore_ascii_case(kind) && glob.as_str() != *kind
    };
    match field {
        Field::Namespaces if !glob.could_name_a_namespace() => {
            Some("no namespace has such a name; use a-z, 0-9, `-`, `*` and `?`".into())
        }
        Field::WorkloadKinds if glob.as_str() == "CronJob" || is_typo_for(&"CronJob") => {
            Some("a CronJob's pods are of the kind `Job`".into())
        }
        Field::WorkloadKinds => {
            KINDS.into_iter().find(is_typo_for).map(|kind| format!("did you mean `{kind}`?"))
        }
        _ => None,
    }
}
