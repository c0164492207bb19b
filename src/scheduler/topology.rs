//! Pods counted by topology domain. The counts are kept up to date as pods join and leave, so the
//! next replica, or the next workload with the same rule, does not count again.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;

use foldhash::HashMap;

use super::node_index::NodeSet;
use super::pod_index::{BoundPod, PodId, QueryIndex};
use super::pod_query::PodQuery;
use crate::placement::{Labels, PodAffinityTerm, Text};
use crate::state::{Node, State};

/// Some pods, by the value that their nodes have for one label.
#[derive(Clone, Default)]
pub(super) struct DomainCounts {
    /// A domain with no pod has no entry.
    domains: RefCell<HashMap<Text, BTreeSet<PodId>>>,
    total: Cell<usize>,
    /// Where in its list of domains a spread constraint last found the fewest pods, and how many.
    /// No domain has fewer until a pod leaves.
    pub emptiest: Cell<(usize, usize)>,
}

impl DomainCounts {
    pub fn set(&self, domain: &Text, id: PodId, present: bool) {
        let mut domains = self.domains.borrow_mut();
        let pods = domains.entry(domain.clone()).or_default();
        if present && pods.insert(id) {
            self.total.update(|total| total + 1);
        } else if !present && pods.remove(&id) {
            self.total.update(|total| total - 1);
            self.emptiest.take();
        }
        if pods.is_empty() {
            domains.remove(domain);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.total.get() == 0
    }

    pub fn count(&self, domain: &str) -> usize {
        self.domains.borrow().get(domain).map_or(0, BTreeSet::len)
    }

    /// The domains that have a pod.
    pub fn domains(&self) -> Vec<Text> {
        self.domains.borrow().keys().cloned().collect()
    }

    /// How many domains have a pod.
    pub fn occupied(&self) -> usize {
        self.domains.borrow().len()
    }

    /// The pods in a domain.
    pub fn pods(&self, domain: &str) -> Vec<PodId> {
        self.domains.borrow().get(domain).into_iter().flatten().copied().collect()
    }

    /// The domain's first pod. A snapshot's pods are in order of namespace and name.
    pub fn first(&self, domain: &str) -> Option<PodId> {
        self.domains.borrow().get(domain)?.first().copied()
    }
}

/// Which pods to count, and by which node label.
#[derive(PartialEq)]
pub(super) struct CountRule {
    /// A pod must match them all.
    pub queries: Vec<PodQuery>,
    pub topology_key: Text,
    /// Set for topology spread, which counts only on these nodes, and no terminating pod.
    pub spread_over: Option<Rc<NodeSet>>,
}

impl CountRule {
    /// The domain in which a pod on this node counts, if it does.
    pub fn domain<'n>(&self, state: &State, bound: &BoundPod, node: &'n Node) -> Option<&'n Text> {
        let counts =
            self.queries.iter().all(|q| q.matches(state, &bound.pod.namespace, bound.labels))
                && (self.spread_over.as_ref())
                    .is_none_or(|nodes| nodes.contains(bound.node) && !bound.pod.is_terminating());
        counts.then(|| node.labels.get(&self.topology_key))?
    }
}

/// The counts that filters are using, and the last few that would be slow to make again.
#[derive(Default)]
pub(super) struct CountCache(Vec<(CountRule, Rc<DomainCounts>)>);

impl CountCache {
    /// Every pod that joins is compared with each count that is kept, so few are.
    const MOST_KEPT: usize = 64;
    const FEWEST_PODS_KEPT: usize = 100;

    pub fn get(
        &mut self,
        rule: CountRule,
        fill: impl Fn(&CountRule, &DomainCounts),
    ) -> Rc<DomainCounts> {
        if let Some((_, counts)) = self.0.iter().find(|(known, _)| *known == rule) {
            return counts.clone();
        }
        let is_full = self.0.len() >= Self::MOST_KEPT;
        self.0.retain(|(_, counts)| {
            Rc::strong_count(counts) > 1 || !is_full && counts.total.get() >= Self::FEWEST_PODS_KEPT
        });
        let counts = Rc::<DomainCounts>::default();
        fill(&rule, &counts);
        self.0.push((rule, counts.clone()));
        counts
    }

    pub fn update(&self, state: &State, id: PodId, bound: &BoundPod, node: &Node, present: bool) {
        for (rule, counts) in &self.0 {
            if let Some(domain) = rule.domain(state, bound, node) {
                counts.set(domain, id, present);
            }
        }
    }
}

/// The required anti-affinity terms of the bound pods, each with the domains of the pods that have it.
#[derive(Default)]
pub(super) struct ExistingPodAntiAffinity<'s> {
    terms: Vec<(&'s PodAffinityTerm, Rc<PodQuery>, Rc<DomainCounts>)>,
    /// Positions in `terms`, by query and topology key.
    positions: HashMap<(Rc<PodQuery>, &'s str), usize>,
    index: QueryIndex,
}

impl<'s> ExistingPodAntiAffinity<'s> {
    pub fn update(&mut self, id: PodId, bound: &BoundPod<'s>, node: &Node, present: bool) {
        for term in bound.spec.placement.pod_anti_affinity().iter().flat_map(|all| &all.required) {
            let query = PodQuery::of_term(term, &bound.pod.namespace, bound.labels).map(Rc::new);
            let Some((query, domain)) = query.zip(node.labels.get(&term.topology_key)) else {
                continue;
            };
            let at =
                *self.positions.entry((query.clone(), &term.topology_key)).or_insert_with(|| {
                    self.index.insert(&query, self.terms.len());
                    self.terms.push((term, query, Rc::default()));
                    self.terms.len() - 1
                });
            self.terms.get(at).into_iter().for_each(|(_, _, pods)| pods.set(domain, id, present));
        }
    }

    /// The terms that are about such a pod, in the order in which they were first seen.
    pub fn against(
        &self,
        state: &State,
        namespace: &str,
        labels: &Labels,
    ) -> impl Iterator<Item = (&'s PodAffinityTerm, &Rc<DomainCounts>)> {
        let positions: BTreeSet<usize> = self.index.candidates(namespace, labels).collect();
        let terms = positions.into_iter().filter_map(|at| self.terms.get(at));
        terms
            .filter(move |(_, query, _)| query.matches(state, namespace, labels))
            .map(|(term, _, pods)| (*term, pods))
    }
}
