//! Gaps in reservations and classes that usher cannot close by itself, and that an administrator should hear of.

use super::refusal::ClassDemand;
use crate::placement::{ClassKind, Operator, Pod, Text};
use crate::policy::{Policy, PolicySet, Pool, is_template};
use crate::state::{Namespace, State};
use crate::workload::Workload;

/// A pool with nodes that have only one of its two marks. They are reserved all the same.
#[derive(Clone, Debug)]
pub struct PartlyMarkedPool<'p> {
    /// The pool, with the policies that reserve it.
    pub pool: &'p Pool,
    /// The names of the nodes that have its label and lack its taint, in order.
    pub label_alone: Vec<Text>,
    /// The names of the nodes that have its taint and lack its label, in order.
    pub taint_alone: Vec<Text>,
}

/// The enforced pools that have partly marked nodes.
pub fn partly_marked_nodes<'p>(set: &'p PolicySet, state: &State) -> Vec<PartlyMarkedPool<'p>> {
    let found = state.partly_marked(set.pools());
    let names = |names: Option<&Vec<Text>>| names.into_iter().flatten().cloned().collect();
    let of_pool = |pool: &'p Pool| PartlyMarkedPool {
        pool,
        label_alone: names(found.label_alone.get(&pool.position)),
        taint_alone: names(found.taint_alone.get(&pool.position)),
    };
    let pools = set.pools().all().iter().filter(|pool| pool.is_enforced()).map(of_pool);
    pools.filter(|it| !(it.label_alone.is_empty() && it.taint_alone.is_empty())).collect()
}

/// A namespace that is labelled as a tenant's, and has a name from the default list of system
/// namespaces. Its pods are not placed, and may use every tenant's nodes.
#[derive(Clone, Debug, PartialEq)]
pub struct TenantInSystemNamespace<'p> {
    /// The namespace's name.
    pub namespace: Text,
    /// The key of the label, or of the annotation, that makes it a tenant's.
    pub label: &'p Text,
    /// The enforced policy whose reservation substitutes that label.
    pub policy: &'p Policy,
}

/// What makes this namespace both a tenant's and a system namespace, if it is.
pub fn tenant_in_system_namespace<'p>(
    set: &'p PolicySet,
    namespace: &Namespace,
) -> Option<TenantInSystemNamespace<'p>> {
    if !set.system_namespaces().contains_only_by_default(&namespace.name) {
        return None;
    }
    let mut reserving = set.pools().all().iter().flat_map(|pool| pool.members.iter());
    reserving.find_map(|policy| {
        let reserve = policy.reserve.as_ref()?;
        let label =
            reserve.substituted_labels.iter().find(|key| namespace.labels.contains_key(key));
        let mut annotations = reserve.substituted_annotations.iter();
        let label =
            label.or(annotations.find(|key| namespace.kept_annotations.contains_key(key)))?;
        let namespace = namespace.name.clone();
        policy.is_enforced_anywhere().then_some(TenantInSystemNamespace {
            namespace,
            label,
            policy,
        })
    })
}

/// Every known namespace that is both a tenant's and a system namespace, by name.
pub fn tenants_in_system_namespaces<'p>(
    set: &'p PolicySet,
    state: &State,
) -> Vec<TenantInSystemNamespace<'p>> {
    let mut found: Vec<_> =
        state.namespaces().filter_map(|known| tenant_in_system_namespace(set, known)).collect();
    found.sort_by(|a, b| a.namespace.cmp(&b.namespace));
    found
}

/// The reserved node that a DaemonSet's pod was made for, if usher has kept the pod off it. Such a
/// pod stays Pending until its DaemonSet is restarted.
pub fn held_off_node(pod: &Pod) -> Option<&Text> {
    let [term] = pod.spec.placement.terms()? else { return None };
    let node = term.pin().filter(|_| Workload::of(&pod.metadata).is_daemon_set())?;
    let mut exclusions = term.match_fields.iter().filter(|it| it.operator == Operator::NotIn);
    exclusions.any(|exclusion| exclusion.values.contains(node)).then_some(node)
}

/// The classes that a policy injects and the cluster lacks. Every pod that would get one is refused.
pub fn missing_classes<'p>(policy: &'p Policy, state: &State) -> Vec<ClassDemand<'p>> {
    classes_where(policy, |kind, name| state.lacks_class(kind, name))
}

/// The classes that a policy injects, where `state` shows neither that they exist nor that they do not.
pub fn unseen_classes<'p>(policy: &'p Policy, state: &State) -> Vec<ClassDemand<'p>> {
    classes_where(policy, |kind, name| {
        !state.lacks_class(kind, name) && !state.class_names(kind).contains(&name)
    })
}

fn classes_where(policy: &Policy, test: impl Fn(ClassKind, &str) -> bool) -> Vec<ClassDemand<'_>> {
    let named = policy.inject.attributes().into_iter().flat_map(|given| given.classes());
    let found = named.filter(|(kind, name)| !is_template(name) && test(*kind, name));
    found.map(|(kind, name)| ClassDemand { policy, kind, name: name.clone() }).collect()
}
