//! One workload to restart in a simulation, and what becomes of its pods.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use serde::Serialize;

use super::cause::Cause;
use super::cluster::Cluster;
use super::inter_pod_affinity::needs_other_pods;
use super::node_index::NodeSet;
use super::node_pools::NodePoolReason;
use super::unschedulable::Unschedulable;
use crate::placement::{Pod, ResourceList, Text};
use crate::state::Node;
use crate::state::snapshot::{Controller, SnapshotPod, UpdateStrategy};

/// A workload whose pods are all replaced.
pub struct Restart<'s> {
    /// Its pods today. Each replacement keeps the requests and the claims of the pod that it replaces.
    pub(super) pods: &'s [&'s SnapshotPod],
    /// The same pods with the requests of their replacements. Empty if those are no larger.
    pub(super) grown: Vec<SnapshotPod>,
    /// Its next pod.
    pub(super) pod: Pod,
    pub(super) is_daemon_set: bool,
    /// False if its next pod is like today's, and moves only to follow other pods.
    pub(super) is_changed: bool,
    /// How many old pods its rolling update may stop before a new one is ready, if it has such updates.
    pub(super) max_unavailable: Option<usize>,
    /// Stands for the pod that is replaced, where there is none.
    stand_in: Option<Box<SnapshotPod>>,
    /// The nodes that its pods may use today, and afterwards.
    pub(super) today: Rc<NodeSet>,
    pub(super) planned: Rc<NodeSet>,
}

/// How many nodes a workload may use, going by their labels and taints.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct NodeCounts {
    /// Under today's policies.
    pub today: usize,
    /// After the restart.
    pub planned: usize,
    /// Those that it may use only after the restart.
    pub gained: usize,
    /// Those that it may use only today.
    pub lost: usize,
}

/// What a simulation does to one workload.
#[derive(Debug, Default)]
pub struct RestartResult<'s> {
    /// Each pod's node today and afterwards, unless it stays where it is. `None` is no node.
    pub moves: Vec<(Option<&'s Node>, Option<&'s Node>)>,
    /// The same for each pod that goes to a new node, with the name of that node's NodePool.
    pub launched: Vec<(Option<&'s Node>, Text)>,
    /// What the NodePools would do for it.
    pub launches: Launches,
    /// Set if a pod would fit on no node, even with no other pod to compete with.
    pub unschedulable: Option<Unschedulable>,
    /// The nodes that would lose a DaemonSet's pod.
    pub leaves: Vec<Text>,
    /// The pods that find no node, if there are any.
    pub pending: Option<PendingPods<'s>>,
    /// Set if every pod finds a node in the end, but a rolling update could not get there.
    pub stuck: Option<StuckRollout>,
}

/// The pods of one workload that find no node in a simulation.
#[derive(Debug)]
pub struct PendingPods<'s> {
    /// What each of them requests.
    pub requests: Vec<Arc<ResourceList>>,
    /// One node from each pool that they may use.
    pub pools: Vec<&'s Node>,
    /// Why those pools' nodes reject them.
    pub causes: Vec<Cause>,
}

/// A NodePool's name, and why it launches no node.
pub(super) type ClosestPool = (Text, Vec<NodePoolReason>);

/// What NodePools would do for one workload.
#[derive(Debug, Default)]
pub struct Launches {
    /// The pools that may launch nodes for its pods, the likeliest first.
    pub node_pools: Vec<Text>,
    /// The pools that suit some of its pods, but whose limits leave no room for them.
    pub full: BTreeSet<Text>,
    /// The resources whose limits those are.
    pub exhausted: BTreeSet<Text>,
    /// What keeps some of its pods off the new nodes, apart from limits.
    pub cause: Option<Cause>,
    /// For a workload that fits nowhere: the pool that comes closest, and why it launches no node.
    pub closest: Option<ClosestPool>,
}

/// A rolling update that waits for a new pod, which no node takes while the old pods run.
#[derive(Clone, Debug)]
pub struct StuckRollout {
    /// Which rollout it is.
    pub when: StuckWhen,
    /// Whether it may stop no old pod before a new one is ready. If it may, the new pod's affinity
    /// ties it to the old pods that are left.
    pub needs_surge: bool,
    /// Why the nodes that the new pod may use reject it.
    pub causes: Vec<Cause>,
}

/// When a rolling update sticks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StuckWhen {
    /// At its first new pod.
    AtOnce,
    /// Part of the way, if the controller stops the old pods in an unlucky order.
    Perhaps,
    /// This one finishes, and leaves no node for the first new pod of the next.
    NextTime,
}

/// Why a workload's restart would never finish.
pub enum StuckRestart {
    /// One of its new pods would fit on no node.
    FitsNowhere(Unschedulable),
    /// This many of its new pods would find no node with room for them.
    NoRoom(usize),
    /// Its new pods would fit in the end, but not while the old ones still run.
    Rollout(StuckRollout),
}

impl<'s> Restart<'s> {
    /// Replaces `pods`, which belong to the cluster's snapshot, with pods like `pod`.
    ///
    /// `today` is the workload's next pod under today's policies. Leave it out if they refuse it, or
    /// to move every pod off a node that `pod` may not use, such as a cordoned one.
    pub fn new(
        cluster: &Cluster,
        pods: &'s [&'s SnapshotPod],
        is_daemon_set: bool,
        pod: Pod,
        today: Option<&Pod>,
    ) -> Self {
        Self {
            today: today.map_or_else(Rc::default, |today| cluster.usable_nodes(&today.spec)),
            planned: cluster.usable_nodes(&pod.spec),
            stand_in: pods.is_empty().then(|| Box::new(SnapshotPod::new(pod.clone(), None))),
            is_changed: true,
            max_unavailable: None,
            grown: Vec::new(),
            pods,
            pod,
            is_daemon_set,
        }
    }

    /// Replaces the pods as this controller would. It may start new ones before it stops old ones, and
    /// they may request more, as they do with a new sidecar or a new LimitRange default.
    pub fn made_by(self, controller: Option<&Controller>) -> Self {
        let Some(controller) = controller else { return self };
        // Where the pods differ in size, something has sized each of them, and will do so again.
        let mut raised = self.pod.spec.effective_requests();
        raised.retain(|name, next| self.pods.iter().all(|old| old.requests.get(name) < Some(next)));
        let grow = |&old: &&SnapshotPod| {
            let mut requests = ResourceList::clone(&old.requests);
            raised.iter().for_each(|(name, amount)| requests.insert(name.clone(), *amount));
            let mut new = old.clone();
            new.requests = requests.into();
            new
        };
        let grown = self.pods.iter().filter(|_| !raised.is_empty()).map(grow).collect();
        let max_unavailable = match controller.update_strategy {
            UpdateStrategy::RollingUpdate(rolling) => {
                let wanted = controller.replicas.and_then(|replicas| replicas.try_into().ok());
                Some(rolling.max_unavailable(wanted.unwrap_or(self.pods.len())))
            }
            _ => None,
        };
        Self { max_unavailable, grown, ..self }
    }

    /// Each of the pods is evicted, so its replacement starts only after it has stopped.
    pub fn by_eviction(self) -> Self {
        Self { max_unavailable: None, ..self }
    }

    /// For a workload, other than a DaemonSet, whose next pod is the same as today. Its pods have to
    /// follow when those that their affinity requires move. `None` if they require no others.
    pub fn unchanged(cluster: &Cluster, pods: &'s [&'s SnapshotPod], pod: &Pod) -> Option<Self> {
        (!pods.is_empty() && needs_other_pods(pod, &cluster.snapshot.state)).then(|| Self {
            is_changed: false,
            ..Self::new(cluster, pods, false, pod.clone(), Some(pod))
        })
    }

    /// How many nodes the workload may use before and after.
    pub fn nodes(&self) -> NodeCounts {
        let (today, planned) = (self.today.len(), self.planned.len());
        let kept = self.planned.shared_with(&self.today);
        NodeCounts { today, planned, gained: planned - kept, lost: today - kept }
    }

    pub(super) fn keeps_its_nodes(&self) -> bool {
        Rc::ptr_eq(&self.today, &self.planned)
    }

    /// The pod whose requests and claims a new one gets, if it replaces none.
    pub(super) fn typical_pod(&self) -> Option<&SnapshotPod> {
        self.grown.first().or(self.pods.first().copied()).or(self.stand_in.as_deref())
    }
}
