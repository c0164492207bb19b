//! The smallest sets of changes that would let a pod onto some node. Each is tried before it is offered.

use std::cmp::Reverse;
use std::mem::{Discriminant, discriminant};

use foldhash::HashMap;

use super::steps::Steps;
use super::{Fix, NodeStage, NodeTrial, RemedyStep};
use crate::placement::logic::{Budget, Rule, satisfiable};
use crate::placement::{Labels, NodeSelectorTerm, Operator, Pod, Requirement, Text};
use crate::scheduler::{Blocker, ClaimError, HOSTNAME, NodeInfo, NodePools, Rejection};
use crate::state::snapshot::SnapshotPod;
use crate::workload::Workload;

/// How many remedies for existing nodes are offered at most.
const OFFERED: usize = 3;
/// How often a change to the pod may bring up the need for another.
const ROUNDS: usize = 6;

/// Changes that together would let the pod onto any one of some nodes.
#[derive(Debug, Default)]
pub struct Remedy {
    pub steps: Vec<RemedyStep>,
    /// Empty if the remedy is about no existing node.
    pub nodes: Vec<Text>,
    /// The NodePool that may then launch a node, if the remedy is about one.
    pub node_pool: Option<Text>,
}

impl Remedy {
    fn of(fix: Fix, nodes: Vec<Text>) -> Self {
        Self { steps: vec![fix.into()], nodes, node_pool: None }
    }
}

impl<'a> NodeTrial<'a> {
    /// The remedies for a pod that fits nowhere, the smallest first.
    pub(super) fn remedies(&self, node_pools: &NodePools) -> Vec<Remedy> {
        let pod = self.candidate.pod;
        if self.admitted.held_off_node().is_some() {
            let (namespace, name) =
                (pod.metadata.namespace.clone(), Workload::of(&pod.metadata).name.into());
            return vec![Remedy::of(Fix::RestartDaemonSet { namespace, name }, Vec::new())];
        }
        let needs_scheduler =
            |blocker| matches!(blocker, Blocker::Claim { error: ClaimError::NotScheduled, .. });
        if self.candidate.blockers().any(needs_scheduler) {
            // Clearing that blocker means removing `nodeName`, and then every filter applies.
            let mut unnamed = pod.clone();
            Fix::RemoveNodeName.apply(&mut unnamed);
            let candidate = &self.candidate.changed(&unnamed, &[]);
            return NodeTrial { candidate, ..*self }.for_existing_nodes();
        }
        // Giving up a label, such as the architecture, is no smaller for a NodePool than for a node.
        let (small, large) = self.for_node_pools(node_pools);
        if self.candidate.blockers().next().is_some() {
            let mut all: Vec<_> =
                small.into_iter().chain(self.for_existing_nodes()).chain(large).collect();
            if all.iter().any(|remedy| remedy.steps.is_empty()) {
                all.retain(|remedy| remedy.steps.is_empty());
            }
            return all;
        }
        let is_outdated =
            |new: &&Pod| self.admitted.target.admitted && new.spec.placement != pod.spec.placement;
        let recreated = self.admitted.new_pod().filter(is_outdated);
        let recreated = recreated.and_then(|new| self.if_it_fits(Fix::RecreatePod, new, &[]));
        // By default, topology spread waits for domains that the pod's tolerations never let it fill.
        let honoring = pod.spec.placement.topology_spread_constraints.first().and_then(|_| {
            let mut pod = pod.clone();
            Fix::HonorTaints.apply(&mut pod);
            self.if_it_fits(Fix::HonorTaints, &pod, &[])
        });
        let new_node = self.new_node().map(|fix| Remedy::of(fix, Vec::new()));
        let for_the_pod = recreated.into_iter().chain(self.for_rollout()).chain(honoring);
        let others = small.into_iter().chain(self.for_existing_nodes()).chain(large);
        for_the_pod.chain(others).chain(new_node).collect()
    }

    /// The fix as a remedy, if the `fixed` pod fits some node once the pods in `gone` have stopped.
    pub(super) fn if_it_fits(
        &self,
        fix: Fix,
        fixed: &Pod,
        gone: &[&SnapshotPod],
    ) -> Option<Remedy> {
        let candidate = self.candidate.changed(fixed, gone);
        let fitting = self.candidate.cluster.nodes().iter().filter(|node| candidate.fits(node));
        let nodes: Vec<_> = fitting.map(|node| node.name.clone()).collect();
        (!nodes.is_empty()).then(|| Remedy::of(fix, nodes))
    }

    fn for_existing_nodes(&self) -> Vec<Remedy> {
        let pod = self.candidate.pod;
        // A DaemonSet's pod is for its own node or none.
        let own = pod.spec.pins().next().filter(|_| Workload::of(&pod.metadata).is_daemon_set());
        let nodes = self.candidate.cluster.nodes().iter();
        let mut options = HashMap::<_, (_, Vec<_>)>::default();
        for node in nodes.filter(|node| own.is_none_or(|own| *own == node.name)) {
            if let Some(steps) = self.steps(Steps::default(), self.candidate.rejections(node), node)
            {
                options.entry(steps.list).or_insert((steps.effort, Vec::new())).1.push(node);
            }
        }
        let mut options: Vec<_> = options.into_values().collect();
        options.sort_by_key(|(effort, nodes)| {
            (*effort, Reverse(nodes.len()), nodes.first().map(|node| &node.node.name))
        });

        let least = options.first().map_or(0, |((effort, _), _)| *effort);
        let mut offered = Vec::<Vec<_>>::new();
        let likely = options.iter().take_while(|((effort, _), _)| *effort <= 2 * least);
        let remedies = likely.filter_map(|(_, nodes)| {
            // The same kind of change, only larger or with more besides, is no alternative.
            let kinds: Vec<_> = self.candidate.rejections(nodes.first()?).map(kind).collect();
            if offered.iter().any(|smaller| smaller.iter().all(|one| kinds.contains(one))) {
                return None;
            }
            offered.push(kinds);
            self.confirmed(nodes)
        });
        remedies.take(OFFERED).collect()
    }

    /// Some changes alter which nodes and pods the other filters count. So those are made first,
    /// until no more are needed, and then the nodes, which all needed the same, are tried again.
    fn confirmed(&self, nodes: &[&NodeInfo]) -> Option<Remedy> {
        let (first, snapshot) = (nodes.first()?, self.admitted.snapshot);
        let (mut pod, mut gone, mut made) =
            (self.candidate.pod.clone(), Vec::new(), Steps::default());
        for _ in 0..ROUNDS {
            let candidate = &self.candidate.changed(&pod, &gone);
            let trial = NodeTrial { candidate, ..*self };
            let far_reaching = |node| candidate.rejections(node).filter(|&one| affects_others(one));
            let fixes = far_reaching(first).map(|one| Some(Fix::ending(one, first, candidate)?.0));
            let fixes: Vec<_> = fixes.collect::<Option<_>>()?;
            if fixes.is_empty() {
                let ready = nodes.iter().filter(|node| far_reaching(node).next().is_none());
                let all: Vec<_> = ready
                    .filter_map(|node| {
                        Some((trial.steps(made.clone(), candidate.rejections(node), node)?, node))
                    })
                    .collect();
                let (least, _) = all.iter().min_by_key(|(steps, _)| steps.effort)?;
                let opened = all.iter().filter(|(steps, _)| steps.list == least.list);
                let nodes = opened.map(|(_, node)| node.name.clone()).collect();
                return Some(Remedy { steps: least.list.clone(), nodes, node_pool: None });
            }
            made = trial.steps(made, far_reaching(first), first)?;
            let mut changed = pod.clone();
            for fix in fixes {
                if let Fix::StopPod { namespace, name } = &fix {
                    gone.extend(snapshot.pod(namespace, name));
                }
                fix.apply(&mut changed);
            }
            pod = changed;
        }
        None
    }

    /// A new node like one that is only crowded, or else one with the labels that no node has.
    fn new_node(&self) -> Option<Fix> {
        let (candidate, spec) = (self.candidate, &self.candidate.pod.spec);
        let placement = &spec.placement;
        if spec.pins().next().is_some() || placement.constrained_keys().any(|key| key == HOSTNAME) {
            return None;
        }
        let nodes = candidate.cluster.nodes();
        let is_model = |node: &&NodeInfo| {
            candidate.rejections(node).all(|one| NodeStage::of(one) == NodeStage::Occupied)
                && candidate.fits_copy_of(node)
        };
        if let Some(node) = nodes.iter().find(is_model) {
            return Some(Fix::AddNodeLike(node.name.clone()));
        }
        // The node also needs a label for each topology spread, which the pod's own rules may forbid.
        let spread =
            placement.topology_spread_constraints.iter().map(|one| one.topology_key.clone());
        let keys = spread
            .chain([HOSTNAME.into()])
            .map(|key| Requirement::new(key, Operator::Exists, [""; 0]));
        let labelled = Rule { selector: &Labels::new(), terms: &[NodeSelectorTerm::of(keys)] };
        let helps = !nodes.iter().any(|node| placement.selects(&node.name, &node.labels))
            && satisfiable(Rule::of(placement), &[labelled], &Budget::default()) == Ok(true)
            && candidate.fits_any_new_node();
        helps.then(|| Fix::AddNode(Box::new(placement.clone())))
    }
}

/// Whether ending this rejection can change what the other filters say.
fn affects_others(rejection: Rejection) -> bool {
    use Rejection as R;
    matches!(
        rejection,
        R::NodeName(_)
            | R::Taint(_)
            | R::Selector { .. }
            | R::NodeAffinity(_)
            | R::ClaimInUse { .. }
            | R::SpreadLabel(_)
            | R::PodAffinity { .. }
    )
}

fn kind(rejection: Rejection<'_>) -> (Discriminant<Rejection<'_>>, &str) {
    let subject = match rejection {
        Rejection::Resource { name, .. } => name,
        Rejection::Taint(taint) => &taint.key,
        Rejection::Selector { key, .. } => key,
        _ => "",
    };
    (discriminant(&rejection), subject)
}
