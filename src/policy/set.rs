//! The immutable, ranked set of policies that decisions read.

use std::sync::{Arc, LazyLock};

use super::guarded::InjectedKeys;
use super::index::Index;
use super::{
    AnnotationKeys, Condition, Policy, PolicyId, Pools, Settings, Subject, SystemNamespaces,
    compile,
};
use crate::placement::Placement;

#[expect(clippy::expect_used, reason = "the policy is part of the program, not input")]
static BUILTIN: LazyLock<Arc<Policy>> = LazyLock::new(|| {
    let manifest = crate::yaml::embedded(include_str!("../../manifests/policies/arm64.yaml"));
    Arc::new(Policy { builtin: true, ..compile(&manifest).expect("the built-in policy is valid") })
});

/// The error for two policies with the same kind, namespace and name.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{} {} is defined twice", .0.scope().kind(), .0)]
pub struct Duplicate(pub PolicyId);

/// The policies that decisions read, ranked and indexed.
#[derive(Debug, Default)]
pub struct PolicySet {
    ranked: Vec<Arc<Policy>>,
    ordinary: Index,
    selecting: Index,
    pools: Pools,
    /// The required policies that `/validate` may be unable to match.
    unguarded: Vec<Arc<Policy>>,
    injected_keys: InjectedKeys,
    annotation_keys: AnnotationKeys,
    system_namespaces: SystemNamespaces,
    /// How many of a cluster's stored policies are invalid, or over their namespace's quota.
    pub unaccepted: usize,
}

impl PolicySet {
    /// Ranks and indexes these policies, and adds the built-in one if the settings ask for it.
    pub fn new(mut policies: Vec<Arc<Policy>>, settings: &Settings) -> Result<Self, Duplicate> {
        let mut ids = foldhash::HashSet::default();
        if let Some(again) = policies.iter().find(|policy| !ids.insert(&policy.id)) {
            return Err(Duplicate(again.id.clone()));
        }
        let namesake = policies.iter().find(|policy| policy.id == BUILTIN.id);
        if settings.builtin && !namesake.is_some_and(|policy| policy.is_enforced_everywhere()) {
            policies
                .push(Arc::new(Policy { replaced_by: namesake.cloned(), ..(**BUILTIN).clone() }));
        }
        policies.sort_by(|a, b| a.rank().cmp(&b.rank()));
        let index = |selecting: bool| {
            let ranked = (0..).zip(policies.iter().map(Arc::as_ref));
            Index::new(
                ranked.filter(|(_, policy)| policy.selects_node_labels.is_empty() != selecting),
            )
        };
        Ok(Self {
            ordinary: index(false),
            selecting: index(true),
            pools: Pools::new(&policies),
            unguarded: policies
                .iter()
                .filter(|it| {
                    it.requires_anything()
                        && (it.reads_constraints || it.inject.attributes().is_some())
                })
                .cloned()
                .collect(),
            injected_keys: InjectedKeys::new(&policies),
            annotation_keys: AnnotationKeys::new(&policies),
            system_namespaces: settings.system_namespaces.clone(),
            ranked: policies,
            unaccepted: 0,
        })
    }

    /// A set of these policies and `others`, each of which replaces any policy with its name.
    pub fn with(
        &self,
        mut others: Vec<Arc<Policy>>,
        settings: &Settings,
    ) -> Result<Self, Duplicate> {
        let replaced: foldhash::HashSet<PolicyId> =
            others.iter().map(|policy| policy.id.clone()).collect();
        others.extend(
            self.ranked.iter().filter(|own| !own.builtin && !replaced.contains(&own.id)).cloned(),
        );
        Self::new(others, settings)
    }

    /// A set with the same system namespaces, and this policy's reservation and nothing else.
    pub fn with_only_reservation_of(&self, policy: Policy) -> Self {
        let (pools, system_namespaces) =
            (Pools::new(&[policy.into()]), self.system_namespaces.clone());
        Self { pools, system_namespaces, ..Self::default() }
    }

    /// Every policy by rank, including the built-in one.
    pub fn policies(&self) -> &[Arc<Policy>] {
        &self.ranked
    }

    /// Whether the set has this very version of a policy.
    pub fn contains(&self, policy: &Arc<Policy>) -> bool {
        let at = self.ranked.partition_point(|own| own.rank() < policy.rank());
        self.ranked.iter().skip(at).take(2).any(|own| Arc::ptr_eq(own, policy))
    }

    /// The reservations of all the policies.
    pub fn pools(&self) -> &Pools {
        &self.pools
    }

    /// Whether a pod that has been placed in this namespace still shows if the policy matched it.
    pub fn is_guarded(&self, policy: &Policy, namespace: &str) -> bool {
        // A policy with no attributes is matched after all of those have been injected.
        !policy.reads_constraints
            && (policy.inject.attributes().is_none()
                || !self.injected_keys.could_change(policy, namespace))
    }

    /// Whether what cluster policies do to a pod could change a condition's answer.
    pub fn could_change(&self, condition: &Condition) -> bool {
        self.injected_keys.could_change_everywhere(condition)
    }

    /// At least the policies that require something of a pod, and that are not guarded.
    pub fn unguarded(&self) -> &[Arc<Policy>] {
        &self.unguarded
    }

    /// The namespace annotations that the policies read.
    pub fn annotation_keys(&self) -> &AnnotationKeys {
        &self.annotation_keys
    }

    /// The system namespaces that the set was built with.
    pub fn system_namespaces(&self) -> &SystemNamespaces {
        &self.system_namespaces
    }

    /// The policies without `selectsNodeLabels` that might match the pod, by rank.
    pub fn candidates(&self, subject: &Subject) -> impl Iterator<Item = &Policy> + use<'_> {
        self.at(self.ordinary.candidates(subject, &subject.pod.spec.placement))
    }

    /// The policies with `selectsNodeLabels` that might match the pod once it is `placed`, by rank.
    pub fn selecting_candidates(
        &self,
        subject: &Subject,
        placed: &Placement,
    ) -> impl Iterator<Item = &Policy> + use<'_> {
        self.at(if placed.constrains_nodes() {
            self.selecting.candidates(subject, placed)
        } else {
            Vec::new()
        })
    }

    fn at(&self, ranks: Vec<u32>) -> impl Iterator<Item = &Policy> {
        ranks.into_iter().filter_map(|rank| self.ranked.get(rank as usize).map(Arc::as_ref))
    }
}
