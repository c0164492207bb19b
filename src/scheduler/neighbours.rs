//! Required pod affinity and anti-affinity: the pod's own, and the anti-affinity of the pods already there.

use foldhash::HashMap;

use super::Rejection;
use super::cluster::{Resident, View};
use crate::placement::{
    LabelSelector, Labels, Operator, PodAffinity, PodAffinityTerm, Requirement, Text,
};
use crate::state::Namespace;
use crate::state::snapshot::{SnapshotNode, SnapshotPod};

/// The selector with `matchLabelKeys` and `mismatchLabelKeys` merged in, as the API server stores it.
pub(super) fn narrowed(
    selector: &LabelSelector,
    own: &Labels,
    same: &[Text],
    different: &[Text],
) -> LabelSelector {
    let mut selector = selector.clone();
    for (keys, operator) in [(same, Operator::In), (different, Operator::NotIn)] {
        let demand =
            |key: &Text| Some(Requirement::new(key.clone(), operator.clone(), [own.value(key)?]));
        selector.match_expressions.extend(keys.iter().filter_map(demand));
    }
    selector
}

/// Whether a term of a pod in namespace `home` is about the pods of `namespace`.
fn reaches(view: View, term: &PodAffinityTerm, home: &str, namespace: &str) -> bool {
    term.namespaces.iter().any(|listed| listed == namespace)
        || match (&term.namespace_selector, view.cluster.snapshot.state.namespace(namespace)) {
            (None, _) => term.namespaces.is_empty() && namespace == home,
            (Some(selector), Some(known)) => selector.matches(&known.labels),
            (Some(selector), None) => {
                selector.matches(&Namespace::new(namespace, Labels::new()).labels)
            }
        }
}

/// One of the pod's own terms.
struct Sought<'a> {
    view: View<'a>,
    term: &'a PodAffinityTerm,
    /// Without one, the term is about no pod.
    selector: Option<LabelSelector>,
}

impl<'a> Sought<'a> {
    fn all(view: View<'a>, rules: Option<&'a PodAffinity>) -> Vec<Self> {
        let own = &view.pod.metadata.labels;
        let sought = |term: &'a PodAffinityTerm| {
            let narrow = |selector| {
                narrowed(selector, own, &term.match_label_keys, &term.mismatch_label_keys)
            };
            Self { view, term, selector: term.label_selector.as_ref().map(narrow) }
        };
        rules.into_iter().flat_map(|rules| &rules.required).map(sought).collect()
    }

    fn reaches(&self, namespace: &str) -> bool {
        reaches(self.view, self.term, self.view.namespace(), namespace)
    }

    fn matches(&self, namespace: &str, labels: &Labels) -> bool {
        self.selector.as_ref().is_some_and(|selector| selector.matches(labels))
            && self.reaches(namespace)
    }

    fn residents(&self) -> Vec<Resident<'a>> {
        let Some(selector) = &self.selector else { return Vec::new() };
        if self.term.namespaces.is_empty() && self.term.namespace_selector.is_none() {
            return self.view.selected(self.view.namespace(), selector);
        }
        let namespaces = self.view.namespaces().filter(|namespace| self.reaches(namespace));
        namespaces.flat_map(|namespace| self.view.selected(namespace, selector)).collect()
    }
}

/// The values of a term's topology key that have one of some pods, each with the first of them by name.
struct Occupied<'a> {
    term: &'a PodAffinityTerm,
    domains: HashMap<&'a str, &'a SnapshotPod>,
}

impl<'a> Occupied<'a> {
    fn new(term: &'a PodAffinityTerm, residents: impl IntoIterator<Item = Resident<'a>>) -> Self {
        let mut domains = HashMap::<&str, &SnapshotPod>::default();
        for Resident { pod, node, .. } in residents {
            if let Some(domain) = node.labels.value(&term.topology_key) {
                let first = domains.entry(domain).or_insert(pod);
                if pod.key() < first.key() {
                    *first = pod;
                }
            }
        }
        Self { term, domains }
    }

    fn near(&self, node: &SnapshotNode) -> Option<(&'a PodAffinityTerm, &'a SnapshotPod)> {
        Some((self.term, self.domains.get(node.labels.value(&self.term.topology_key)?)?))
    }
}

#[derive(Default)]
pub(super) struct Neighbours<'a> {
    wanted: Vec<Occupied<'a>>,
    /// The first of a group that wants its own kind may go anywhere that has the topology keys.
    founds_group: bool,
    shunned: Vec<Occupied<'a>>,
    repelling: Vec<Occupied<'a>>,
}

impl<'a> Neighbours<'a> {
    pub fn new(view: View<'a>) -> Self {
        let (placement, labels) = (&view.pod.spec.placement, &view.pod.metadata.labels);

        // One pod must match every affinity term: a pod for each will not do.
        let sought = Sought::all(view, placement.pod_affinity());
        let matches_all = |namespace: &str, labels: &Labels| {
            sought.iter().all(|one| one.matches(namespace, labels))
        };
        let mut partners = sought.first().map(Sought::residents).unwrap_or_default();
        partners.retain(|other| matches_all(&other.pod.namespace, &other.pod.labels));
        let wanted: Vec<_> =
            sought.iter().map(|one| Occupied::new(one.term, partners.iter().copied())).collect();
        let founds_group = wanted.iter().all(|term| term.domains.is_empty())
            && matches_all(view.namespace(), labels);

        let shunned = Sought::all(view, placement.pod_anti_affinity());
        let shunned = shunned.iter().map(|one| Occupied::new(one.term, one.residents())).collect();

        let mut repelling: Vec<_> = view
            .repellers()
            .filter(|(term, home, _)| {
                term.label_selector.as_ref().is_some_and(|selector| selector.matches(labels))
                    && reaches(view, term, home, view.namespace())
            })
            .map(|(term, _, holders)| Occupied::new(term, holders))
            .collect();
        repelling.sort_by_cached_key(|one| {
            (one.domains.values().map(|pod| pod.key()).min(), &one.term.topology_key)
        });
        Self { wanted, founds_group, shunned, repelling }
    }

    pub fn rejections(&self, node: &SnapshotNode) -> impl Iterator<Item = Rejection<'a>> {
        let unmet = self.wanted.iter().filter(|wanted| match self.founds_group {
            true => !node.labels.contains_key(&wanted.term.topology_key),
            false => wanted.near(node).is_none(),
        });
        let shunned = self.shunned.iter().filter_map(|one| one.near(node));
        let repelling = self.repelling.iter().filter_map(|one| one.near(node));
        unmet
            .map(|one| Rejection::PodAffinity {
                term: one.term,
                anywhere: self.founds_group || !one.domains.is_empty(),
            })
            .chain(shunned.map(|(term, other)| Rejection::PodAntiAffinity { term, other }))
            .chain(repelling.map(|(term, by)| Rejection::Repelled { term, by }))
    }
}
