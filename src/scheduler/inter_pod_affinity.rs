//! Required pod affinity and anti-affinity: the pod's own, and the anti-affinity of the pods already there.

use std::rc::Rc;

use super::cluster::{Cluster, PodView};
use super::node_info::NodeInfo;
use super::pod_index::PodId;
use super::pod_query::PodQuery;
use super::rejection::Rejection;
use super::topology::{CountRule, DomainCounts};
use crate::placement::{Operator, Pod, PodAffinity, PodAffinityTerm, Requirement};
use crate::state::State;

/// A term, with the domains that hold the pods that it is about.
type Counted<'a> = (&'a PodAffinityTerm, Rc<DomainCounts>);

/// The scheduler's InterPodAffinity filter, prepared for one pod.
#[derive(Default)]
pub(super) struct InterPodAffinity<'a> {
    affinity: Vec<Counted<'a>>,
    matches_own_affinity: bool,
    anti_affinity: Vec<Counted<'a>>,
    /// Other pods' anti-affinity terms that are about this pod.
    existing: Vec<Counted<'a>>,
}

fn required(rules: Option<&PodAffinity>) -> &[PodAffinityTerm] {
    rules.map_or(&[], |rules| &rules.required)
}

fn query(pod: &Pod, term: &PodAffinityTerm) -> Option<PodQuery> {
    PodQuery::of_term(term, &pod.metadata.namespace, &pod.metadata.labels)
}

/// What one other pod must match to meet the pod's affinity: all of its terms at once. `None` if no
/// pod can.
pub(super) fn affinity_queries(pod: &Pod) -> Option<Vec<PodQuery>> {
    required(pod.spec.placement.pod_affinity()).iter().map(|term| query(pod, term)).collect()
}

/// Whether the pod has a required affinity that its own replicas cannot meet.
pub(super) fn needs_other_pods(pod: &Pod, state: &State) -> bool {
    let is_met = |q: &PodQuery| q.matches(state, &pod.metadata.namespace, &pod.metadata.labels);
    !affinity_queries(pod).is_some_and(|queries| queries.iter().all(is_met))
}

/// The terms of the pod's anti-affinity that are about its own replicas.
pub(super) fn keeps_replicas_apart<'p>(
    pod: &'p Pod,
    state: &State,
) -> impl Iterator<Item = &'p PodAffinityTerm> {
    let is_own = |q: PodQuery| q.matches(state, &pod.metadata.namespace, &pod.metadata.labels);
    let terms = required(pod.spec.placement.pod_anti_affinity()).iter();
    terms.filter(move |term| query(pod, term).is_some_and(is_own))
}

impl<'a> InterPodAffinity<'a> {
    pub fn new(view: PodView<'_, 'a>) -> Self {
        let (pod, state) = (view.pod, &view.cluster.snapshot.state);
        let count = |term: &'a PodAffinityTerm, queries: Option<Vec<PodQuery>>| {
            let topology_key = term.topology_key.clone();
            let rule =
                queries.map(|queries| CountRule { queries, topology_key, spread_over: None });
            (term, rule.map_or_else(Rc::default, |rule| view.count(rule)))
        };
        let placement = &pod.spec.placement;
        let existing =
            view.cluster.anti_affinity.against(state, view.namespace(), &pod.metadata.labels);
        Self {
            affinity: (required(placement.pod_affinity()).iter())
                .map(|term| count(term, affinity_queries(pod)))
                .collect(),
            matches_own_affinity: !needs_other_pods(pod, state),
            anti_affinity: (required(placement.pod_anti_affinity()).iter())
                .map(|term| count(term, query(pod, term).map(|query| vec![query])))
                .collect(),
            existing: existing
                .map(|(term, pods)| (term, view.without_replaced(pods, &term.topology_key)))
                .collect(),
        }
    }

    /// Whether the pod needs another pod that is on no node, so that no node need be tried.
    pub fn is_unmeetable(&self) -> bool {
        !self.matches_own_affinity && self.affinity.iter().any(|(_, pods)| pods.is_empty())
    }

    /// Takes the pod's affinity as met, by pods that have no node yet.
    pub fn forget_affinity(&mut self) {
        self.affinity.clear();
    }

    /// The topology keys of every term.
    pub fn topology_keys(&self) -> impl Iterator<Item = &'a str> {
        let terms = self.affinity.iter().chain(&self.anti_affinity).chain(&self.existing);
        terms.map(|(term, _)| term.topology_key.as_str())
    }

    /// The terms of the pod's affinity that the node does not meet.
    pub fn affinity_rejections(&self, node: &NodeInfo) -> impl Iterator<Item = Rejection<'a>> {
        // The first pod of a group that wants its own kind may go anywhere that has the topology keys.
        let is_first =
            self.matches_own_affinity && self.affinity.iter().all(|(_, pods)| pods.is_empty());
        self.affinity.iter().filter_map(move |(term, pods)| {
            // A node that does not exist yet can be launched into a domain that has such a pod.
            let wanted = (!node.open_labels.is_empty())
                .then(|| Requirement::new(term.topology_key.clone(), Operator::In, pods.domains()));
            node.check_label(&term.topology_key, wanted.as_slice(), |domain| {
                let is_met = domain.is_some_and(|domain| is_first || pods.count(domain) > 0);
                let anywhere = is_first || !pods.is_empty();
                (!is_met).then_some(Rejection::PodAffinity { term, anywhere })
            })
        })
    }

    /// The pods whose anti-affinity keeps this one off the node.
    pub fn repelling(&self, node: &NodeInfo) -> impl Iterator<Item = PodId> {
        let near = |(term, pods): &Counted| Some(pods.pods(node.labels.get(&term.topology_key)?));
        self.existing.iter().filter_map(near).flatten()
    }

    /// The anti-affinity terms, the pod's own and then other pods', that keep it off the node.
    pub fn anti_affinity_rejections<'r>(
        &'r self,
        cluster: &'r Cluster,
        node: &'r NodeInfo,
    ) -> impl Iterator<Item = Rejection<'r>> {
        let near = |&(term, ref pods): &Counted<'r>| {
            let first = node.check_label(&term.topology_key, &[], |domain| pods.first(domain?))?;
            Some((term, cluster.pods.get(first)?.pod))
        };
        let own = self.anti_affinity.iter().filter_map(near);
        let existing = self.existing.iter().filter_map(near);
        own.map(|(term, other)| Rejection::PodAntiAffinity { term, other })
            .chain(existing.map(|(term, by)| Rejection::ExistingPodAntiAffinity { term, by }))
    }
}
