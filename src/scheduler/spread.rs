//! Topology spread constraints.

use std::cell::OnceCell;

use foldhash::HashMap;

use super::cluster::View;
use super::neighbours::narrowed;
use super::{Floor, Rejection, node};
use crate::placement::{InclusionPolicy, Pod, TopologySpreadConstraint, WhenUnsatisfiable};
use crate::state::snapshot::SnapshotNode;

/// One `DoNotSchedule` constraint, with the pods that it counts.
pub(super) struct Spread<'a> {
    view: View<'a>,
    constraint: &'a TopologySpreadConstraint,
    /// By domain. Empty domains are absent.
    counts: HashMap<&'a str, i64>,
    counts_itself: bool,
    /// Finding it takes a pass over the nodes, which a domain with room to spare does not need.
    floor: OnceCell<Floor<'a>>,
}

fn enforced(pod: &Pod) -> impl Iterator<Item = &TopologySpreadConstraint> {
    let all = pod.spec.placement.topology_spread_constraints.iter();
    all.filter(|constraint| constraint.when_unsatisfiable == WhenUnsatisfiable::DoNotSchedule)
}

impl<'a> Spread<'a> {
    pub fn all(view: View<'a>) -> Vec<Self> {
        enforced(view.pod).map(|constraint| Self::new(view, constraint)).collect()
    }

    fn new(view: View<'a>, constraint: &'a TopologySpreadConstraint) -> Self {
        let own = &view.pod.metadata.labels;
        let selector = constraint
            .label_selector
            .as_ref()
            .map(|selector| narrowed(selector, own, &constraint.match_label_keys, &[]));
        let counts_itself = selector.as_ref().is_some_and(|selector| selector.matches(own));
        let mut spread = Self {
            view,
            constraint,
            counts: HashMap::default(),
            counts_itself,
            floor: OnceCell::new(),
        };
        // Unlike everywhere else, an empty selector counts no other pod.
        if let Some(selector) = selector.filter(|selector| !selector.is_empty()) {
            for other in view.selected(view.namespace(), &selector) {
                if let Some(domain) =
                    spread.domain(other.node).filter(|_| !other.pod.is_terminating())
                {
                    *spread.counts.entry(domain).or_default() += 1;
                }
            }
        }
        spread
    }

    /// The node's domain, if the node takes part in the counting.
    fn domain(&self, node: &'a SnapshotNode) -> Option<&'a str> {
        let (pod, constraint) = (self.view.pod, self.constraint);
        let included = enforced(pod).all(|any| node.labels.contains_key(&any.topology_key))
            && (constraint.node_affinity_policy == InclusionPolicy::Ignore
                || pod.spec.placement.selects(&node.name, &node.labels))
            && (constraint.node_taints_policy != InclusionPolicy::Honor
                || node::barring_taints(&pod.spec, node).next().is_none());
        node.labels.value(&constraint.topology_key).filter(|_| included)
    }

    fn find_floor(&self) -> Floor<'a> {
        let mut domains =
            self.view.cluster.snapshot.nodes.iter().filter_map(|node| self.domain(node));
        if let Some(domain) = domains.find(|domain| !self.counts.contains_key(domain)) {
            return Floor::Emptiest { domain, count: 0 };
        }
        let enough = self.counts.len() as i64 >= self.constraint.min_domains.unwrap_or(1);
        match self.counts.iter().map(|(&domain, &count)| (count, domain)).min() {
            Some((count, domain)) if enough => Floor::Emptiest { domain, count },
            _ => Floor::TooFewDomains(self.counts.len()),
        }
    }

    pub fn rejection(&self, node: &SnapshotNode) -> Option<Rejection<'a>> {
        let constraint = self.constraint;
        let Some(domain) = node.labels.value(&constraint.topology_key) else {
            return Some(Rejection::SpreadLabel(constraint));
        };
        let count = self.counts.get(domain).copied().unwrap_or_default();
        let excess = (count + i64::from(self.counts_itself)).saturating_sub(constraint.max_skew);
        if excess <= 0 {
            return None;
        }
        match *self.floor.get_or_init(|| self.find_floor()) {
            Floor::Emptiest { count: least, .. } if excess <= least => None,
            floor => Some(Rejection::Skew { constraint, count, floor }),
        }
    }
}
