//! Whether an autoscaler would launch a node for a pod, by Karpenter's rules.
//!
//! The instance types come from the cloud and are unknown here. So a "no" is certain, and the best
//! other answer is "may launch".

mod attempts;
mod reason;
mod template;
mod values;
mod warnings;

use std::cell::RefCell;
use std::cmp::Reverse;
use std::rc::Rc;

use foldhash::HashMap;
pub use reason::{NodePoolChange, NodePoolReason, NodePoolVerdict};
pub use warnings::karpenter_warnings;

use self::attempts::Attempts;
use self::template::NodeTemplate;
use super::candidate::Candidate;
use super::node_info::NodeInfo;
use super::resources::NodeResources;
use crate::placement::karpenter::NODE_POOL_LABEL;
use crate::placement::{Placement, PodSpec, Quantity, ResourceList, Text};
use crate::state::{Node, NodePool, State};
use crate::workload::Workload;

/// The resource by which a NodePool limits its number of nodes.
pub const NODES: &str = "nodes";

/// A cluster's NodePools, ready to be asked about pods. Make one for all pods, since it keeps its answers.
pub struct NodePools<'s> {
    /// In the order in which Karpenter tries them.
    templates: Vec<NodeTemplate<'s>>,
    usage: HashMap<&'s str, ResourceList>,
    /// What one node offers, for the groups of other autoscalers that have a node to go by.
    sizes: HashMap<&'s str, &'s ResourceList>,
    /// The pools whose taints and labels suit a placement.
    suitable: RefCell<HashMap<Placement, Rc<Suitable>>>,
}

/// The pools that suit one placement, by their position.
struct Suitable {
    attempts: Attempts,
    pools: Vec<usize>,
}

impl<'s> NodePools<'s> {
    /// Prepares the NodePools of a cluster, of which there may be none.
    pub fn new(state: &'s State) -> Self {
        let mut templates: Vec<_> = state.node_pools().map(NodeTemplate::new).collect();
        templates.sort_by_key(|template| Reverse((template.pool.weight, &template.pool.name)));
        let groups = state
            .node_pools()
            .filter(|pool| !pool.is_karpenters && pool.limits.contains_key(NODES));
        let sizes = groups.filter_map(|pool| {
            let nodes = state.nodes().filter(|node| belongs(node, pool));
            let largest = nodes.max_by_key(|node| (node.allocatable.get("cpu"), &node.name))?;
            Some((pool.name.as_str(), &largest.allocatable))
        });
        Self {
            sizes: sizes.collect(),
            usage: usage(state),
            templates,
            suitable: RefCell::default(),
        }
    }

    /// Whether no NodePool is known.
    pub fn is_empty(&self) -> bool {
        self.templates.is_empty()
    }

    /// Every pool, in the order in which Karpenter tries them.
    pub fn pools(&self) -> impl Iterator<Item = &'s NodePool> {
        self.templates.iter().map(|template| template.pool)
    }

    /// How much of a resource the pool's nodes add up to today, which counts against [`NodePool::limits`].
    pub fn used(&self, pool: &NodePool, resource: &str) -> Quantity {
        let used = self.usage.get(pool.name.as_str()).and_then(|used| used.get(resource));
        used.copied().unwrap_or(Quantity(0))
    }

    /// The fewest nodes of the pool that offer this much, or 0 if their size is not known.
    pub(super) fn nodes_for(&self, pool: &NodePool, requests: &ResourceList) -> i64 {
        let size = self.sizes.get(pool.name.as_str()).into_iter().flat_map(|size| size.iter());
        let needed = size.filter_map(|(name, each)| {
            let total = requests.get(name)?.millis();
            total.saturating_add(each.millis()).saturating_sub(1).checked_div(each.millis())
        });
        needed.max().unwrap_or(0)
    }

    /// Each pool's answer for the pod with every reason, in the order in which Karpenter tries the pools.
    pub fn verdicts(&self, candidate: &Candidate) -> Vec<NodePoolVerdict<'s>> {
        let (spec, placement) = (&candidate.pod.spec, &candidate.pod.spec.placement);
        let (attempts, requests) = (Attempts::new(placement), spec.effective_requests());
        let verdict = |template: &NodeTemplate<'s>| {
            let mut reasons: Vec<_> = (template.own_reasons())
                .chain(candidate_reasons(candidate))
                .chain(spec_reasons(template.pool, spec))
                .chain(template.ignoring_reasons(placement, &attempts))
                .chain(template.barring_taints(&attempts).cloned().map(NodePoolReason::Taint))
                .chain(template.selection_reasons(&attempts))
                .chain(self.limit_reasons(template.pool, &requests))
                .collect();
            reasons.extend(filter_reasons(template, &attempts, candidate));
            NodePoolVerdict { pool: template.pool, reasons }
        };
        self.templates.iter().map(verdict).collect()
    }

    /// The pools that may launch a node that the pod can use, the likeliest first. This is much
    /// cheaper than [`Self::verdicts`], and agrees with [`NodePoolVerdict::may_run`].
    pub fn launching(&self, candidate: &Candidate) -> Vec<&'s NodePool> {
        self.within_limits(self.launching_without_limits(candidate), &candidate.pod.spec)
    }

    /// The same, with the pools that only their limits stop.
    pub(super) fn launching_without_limits(&self, candidate: &Candidate) -> Vec<&'s NodePool> {
        if candidate_reasons(candidate).next().is_some() {
            return Vec::new();
        }
        let reads_no_label = candidate.filters.label_keys().is_empty();
        self.launching_where(&candidate.pod.spec, |template, attempts| {
            reads_no_label || filter_reasons(template, attempts, candidate).is_empty()
        })
    }

    /// The same as [`Self::launching`] by the pod's spec alone: without its volumes, its owner and other pods.
    pub fn launching_for_spec(&self, spec: &PodSpec) -> Vec<&'s NodePool> {
        self.within_limits(self.launching_where(spec, |_, _| true), spec)
    }

    fn within_limits(&self, mut pools: Vec<&'s NodePool>, spec: &PodSpec) -> Vec<&'s NodePool> {
        let requests = spec.effective_requests();
        pools.retain(|pool| self.limit_reasons(pool, &requests).next().is_none());
        pools
    }

    fn launching_where(
        &self,
        spec: &PodSpec,
        passes: impl Fn(&NodeTemplate, &Attempts) -> bool,
    ) -> Vec<&'s NodePool> {
        if self.is_empty() {
            return Vec::new();
        }
        let suitable = self.suitable(&spec.placement);
        let templates = suitable.pools.iter().filter_map(|&at| self.templates.get(at));
        let launching = templates.filter(|template| {
            spec_reasons(template.pool, spec).next().is_none()
                && passes(template, &suitable.attempts)
        });
        launching.map(|template| template.pool).collect()
    }

    fn suitable(&self, whole: &Placement) -> Rc<Suitable> {
        // The other fields name a workload's own pods, and would keep workloads from sharing an answer.
        let (tolerations, node_selector) = (whole.tolerations.clone(), whole.node_selector.clone());
        let mut placement = Placement { tolerations, node_selector, ..Placement::default() };
        if let Some(affinity) = whole.node_affinity() {
            placement.node_affinity_mut().clone_from(affinity);
        }
        let mut known = self.suitable.borrow_mut();
        let found = known.entry(placement).or_insert_with_key(|placement| {
            let attempts = Attempts::new(placement);
            let suits = |(_, template): &(usize, &NodeTemplate)| {
                template.barring_taints(&attempts).next().is_none()
                    && template.passing(&attempts).next().is_some()
                    && template.own_reasons().next().is_none()
                    && template.ignoring_reasons(placement, &attempts).is_empty()
            };
            let pools = self.templates.iter().enumerate().filter(suits).map(|(at, _)| at).collect();
            Rc::new(Suitable { attempts, pools })
        });
        found.clone()
    }

    /// A new node has at least what the pod requests, and always some CPU and memory.
    pub(super) fn limit_reasons(
        &self,
        pool: &NodePool,
        requests: &ResourceList,
    ) -> impl Iterator<Item = NodePoolReason> {
        pool.limits.iter().filter_map(move |(resource, &limit)| {
            let least = match resource.as_str() {
                NODES | "cpu" => Quantity(1000),
                "memory" => Quantity(1000 << 20),
                _ => Quantity(0),
            };
            let needs = requests.get(resource).map_or(least, |&requested| requested.max(least));
            let used = self.used(pool, resource);
            (used.plus(needs) > limit).then(|| NodePoolReason::Limit {
                resource: resource.clone(),
                limit,
                used,
                needs,
            })
        })
    }
}

/// What each pool's status says that it uses, or else the sum of the nodes that belong to it.
fn usage(state: &State) -> HashMap<&str, ResourceList> {
    let (mut usage, mut unreported) = (HashMap::default(), Vec::new());
    for pool in state.node_pools() {
        usage.insert(pool.name.as_str(), pool.resources.clone());
        unreported.extend((pool.resources.is_empty() && !pool.limits.is_empty()).then_some(pool));
    }
    for pool in unreported {
        let mut sum = NodeResources::default();
        for node in state.nodes().filter(|node| belongs(node, pool)) {
            sum.add(NODES, 1000);
            node.allocatable.iter().for_each(|(name, amount)| sum.add(name, amount.millis()));
        }
        let sum = sum.iter().map(|(name, millis)| (Text::from(name), Quantity(millis)));
        usage.insert(&pool.name, sum.collect());
    }
    usage
}

fn belongs(node: &Node, pool: &NodePool) -> bool {
    match pool.is_karpenters {
        true => node.labels.get(NODE_POOL_LABEL) == Some(&pool.name),
        false => !pool.labels.is_empty() && pool.labels.all_in(&node.labels),
    }
}

fn spec_reasons(pool: &NodePool, spec: &PodSpec) -> impl Iterator<Item = NodePoolReason> {
    let named = Some(&spec.node_name).filter(|name| !name.is_empty()).cloned();
    let has_claims = pool.is_karpenters && !spec.resource_claims.is_empty();
    (named.map(NodePoolReason::NamedNode).into_iter())
        .chain(has_claims.then_some(NodePoolReason::ResourceClaims))
}

fn candidate_reasons(candidate: &Candidate) -> impl Iterator<Item = NodePoolReason> {
    let is_daemon = Workload::of(&candidate.pod.metadata).is_daemon_set();
    let is_blocked = !candidate.filters.volumes.blockers.is_empty();
    (is_daemon.then_some(NodePoolReason::DaemonSet).into_iter())
        .chain(is_blocked.then_some(NodePoolReason::Claim))
}

/// Runs the scheduler's filters on volumes and other pods against an empty node of the pool.
fn filter_reasons(
    template: &NodeTemplate,
    attempts: &Attempts,
    candidate: &Candidate,
) -> Vec<NodePoolReason> {
    let asked = candidate.filters.label_keys();
    let node = Node { name: template::NEW_HOST.into(), ..Node::default() };
    let mut first = None;
    for attempt in template.passing(attempts).filter(|_| !asked.is_empty()) {
        let open_labels = template.open_labels(attempt, &asked);
        let info = NodeInfo::new(&node, &open_labels, usize::MAX);
        let rejections = candidate.filters.label_rejections(candidate.cluster, &info);
        let found: Vec<_> =
            rejections.map(|one| NodePoolReason::Rejected(one.cause(&node))).collect();
        if found.is_empty() {
            return found;
        }
        first.get_or_insert(found);
    }
    first.into_iter().flatten().collect()
}

#[cfg(test)]
mod tests;
