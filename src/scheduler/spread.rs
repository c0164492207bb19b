//! Topology spread constraints.

use std::cell::OnceCell;
use std::rc::Rc;

use super::cluster::{Cluster, PodView};
use super::node_index::NodeSet;
use super::node_info::NodeInfo;
use super::node_rules::barring_taints;
use super::pod_query::PodQuery;
use super::rejection::{Floor, Rejection};
use super::topology::{CountRule, DomainCounts};
use crate::placement::{
    InclusionPolicy, Operator, Pod, Requirement, TopologySpreadConstraint, WhenUnsatisfiable,
};

/// The scheduler's PodTopologySpread filter for one `DoNotSchedule` constraint of one pod.
pub(super) struct PodTopologySpread<'a> {
    pub constraint: &'a TopologySpreadConstraint,
    /// The nodes that take part in the counting.
    nodes: Rc<NodeSet>,
    /// One of those nodes for each domain. A pod that stays within `maxSkew` never needs them.
    domains: OnceCell<Rc<[usize]>>,
    counts: Rc<DomainCounts>,
    counts_itself: bool,
}

pub(super) fn enforced(pod: &Pod) -> impl Iterator<Item = &TopologySpreadConstraint> {
    let all = pod.spec.placement.topology_spread_constraints.iter();
    all.filter(|constraint| constraint.when_unsatisfiable == WhenUnsatisfiable::DoNotSchedule)
}

/// The pods that one of this pod's constraints counts.
pub(super) fn query(pod: &Pod, constraint: &TopologySpreadConstraint) -> Option<PodQuery> {
    let query = PodQuery::new(constraint.label_selector.as_ref()?, &pod.metadata.namespace);
    Some(query.with_keys(&constraint.match_label_keys, Operator::In, &pod.metadata.labels))
}

fn counted_nodes(view: PodView, constraint: &TopologySpreadConstraint) -> Rc<NodeSet> {
    let (spec, nodes, mut index) =
        (&view.pod.spec, view.cluster.nodes(), view.cluster.node_index());
    let mut set = match constraint.node_affinity_policy {
        InclusionPolicy::Ignore => index.all(),
        _ => index.selected(nodes, spec),
    };
    if constraint.node_taints_policy == InclusionPolicy::Honor {
        set.intersect(&index.by_taints(nodes, |node| barring_taints(spec, node).next().is_none()));
    }
    for any in enforced(view.pod) {
        let has_key = Requirement::new(any.topology_key.clone(), Operator::Exists, [""; 0]);
        set.intersect(index.meeting(nodes, &has_key));
    }
    index.share(set)
}

impl<'a> PodTopologySpread<'a> {
    pub fn all(view: PodView<'_, 'a>) -> Vec<Self> {
        enforced(view.pod).map(|constraint| Self::new(view, constraint)).collect()
    }

    fn new(view: PodView<'_, 'a>, constraint: &'a TopologySpreadConstraint) -> Self {
        let (nodes, query) = (counted_nodes(view, constraint), query(view.pod, constraint));
        let counts_itself = query.as_ref().is_some_and(|query| {
            query.matches(&view.cluster.snapshot.state, view.namespace(), &view.pod.metadata.labels)
        });
        // Unlike everywhere else, an empty selector counts no other pod.
        let rule = query.filter(|query| !query.has_empty_selector()).map(|query| CountRule {
            queries: vec![query],
            topology_key: constraint.topology_key.clone(),
            spread_over: Some(nodes.clone()),
        });
        let counts = rule.map_or_else(Rc::default, |rule| view.count(rule));
        Self { constraint, nodes, domains: OnceCell::new(), counts, counts_itself }
    }

    fn floor<'c>(&self, cluster: &Cluster<'c>) -> Floor<'c> {
        let (key, nodes) = (&self.constraint.topology_key, cluster.nodes());
        let domains =
            self.domains.get_or_init(|| cluster.node_index().domains(nodes, &self.nodes, key));
        // The search goes on from the last answer, and ends at a domain that is as empty as that was.
        let (start, lowest_possible) = self.counts.emptiest.get();
        let counted = (start..domains.len()).chain(0..start).filter_map(|at| {
            let domain = nodes.get(*domains.get(at)?)?.node.labels.value(key)?;
            Some((self.counts.count(domain), domain, at))
        });
        let emptiest =
            counted.clone().find(|found| found.0 <= lowest_possible).or_else(|| counted.min());
        let enough = self.counts.occupied() as i64 >= self.constraint.min_domains.unwrap_or(1);
        match emptiest.inspect(|&(count, _, at)| self.counts.emptiest.set((at, count))) {
            Some((count, domain, _)) if count == 0 || enough => {
                Floor::Emptiest { domain, count: count as i64 }
            }
            _ => Floor::TooFewDomains(domains.len()),
        }
    }

    pub fn rejection<'r>(&'r self, cluster: &'r Cluster, node: &NodeInfo) -> Option<Rejection<'r>> {
        let constraint = self.constraint;
        node.check_label(&constraint.topology_key, &[], |domain| {
            let Some(domain) = domain else { return Some(Rejection::SpreadLabel(constraint)) };
            let count = self.counts.count(domain) as i64;
            let with_pod = count + i64::from(self.counts_itself);
            let floor = (with_pod > constraint.max_skew).then(|| self.floor(cluster))?;
            let skew = match floor {
                Floor::Emptiest { count: fewest, .. } => with_pod - fewest,
                Floor::TooFewDomains(_) => with_pod,
            };
            (skew > constraint.max_skew).then_some(Rejection::Skew {
                constraint,
                count,
                skew,
                floor,
            })
        })
    }
}
