//! Rollout stages: a policy's mode by namespace and by share of workloads.

use aws_lc_rs::digest::{SHA256, digest};

use super::error::{At, FieldErrors};
use super::spec::{MatcherSpec, StageSpec};
use super::{Matcher, Mode, Subject, Truth};
use crate::workload::Workload;

/// One checked entry of a policy's `spec.rollout`.
#[derive(Clone, Debug, PartialEq)]
pub struct Stage {
    pub namespaces: Matcher,
    pub workload_percent: Option<u8>,
    pub mode: Mode,
}

impl Stage {
    pub(super) fn holds(&self, policy: &str, subject: &Subject) -> Truth {
        let picked = |percent| bucket(policy, subject.namespace, subject.workload) < percent;
        match self.namespaces.holds(subject) {
            Truth::No => Truth::No,
            holds => holds.min(self.workload_percent.is_none_or(picked).into()),
        }
    }

    pub(super) fn compile(spec: StageSpec, at: &At, errors: &mut FieldErrors) -> Self {
        let StageSpec { namespaces, namespace_selector, workload_percent, mode } = spec;
        let namespaces = MatcherSpec { namespaces, namespace_selector, ..MatcherSpec::default() };
        let namespaces = Matcher::compile(namespaces, at, errors);
        namespaces.find_dead_entries(at, errors);
        if namespaces.0.is_empty() && workload_percent.is_none() {
            errors.add(at, "needs namespaces, namespaceSelector or workloadPercent");
        }
        Self { namespaces, workload_percent, mode }
    }
}

/// A workload's place from 0 to 99: the first four bytes of the SHA-256 of
/// `policy/namespace/kind/name`, modulo 100. Changing this would reshuffle every rollout under way.
fn bucket(policy: &str, namespace: &str, workload: Workload) -> u8 {
    let hash =
        digest(&SHA256, [policy, namespace, workload.kind, workload.name].join("/").as_bytes());
    let first = hash.as_ref().first_chunk().copied().unwrap_or_default();
    (u32::from_be_bytes(first) % 100) as u8
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Worked out with `printf %s spot/shop/Deployment/web | sha256sum`.
    #[test]
    fn the_hash_never_changes() {
        for (kind, name, expected) in [
            ("Deployment", "web", 63),
            ("Deployment", "api", 41),
            ("Job", "report", 10),
            ("StatefulSet", "db", 9),
        ] {
            assert_eq!(bucket("spot", "shop", Workload { kind, name }), expected, "{name}");
        }
    }
}
