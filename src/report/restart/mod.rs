//! Where a changed workload's pods would be after a restart.
//!
//! First every pod that cannot stay gives up its place, so that two workloads can swap pools. Then
//! those pods are seated one by one, on the emptiest nodes first.

mod ledger;
mod reach;
mod seat;

use std::collections::BTreeSet;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

pub use ledger::{Ledger, Load};
use reach::NodeSet;
pub use reach::{Nodes, Reach};
use seat::Seat;

use crate::placement::{Pod, Text};
use crate::report::ClusterWorkload;
use crate::scheduler::Cluster;
use crate::state::snapshot::SnapshotPod;

/// A workload whose pods would differ from today's.
pub struct Restart<'s> {
    subject: &'s ClusterWorkload<'s>,
    /// Its next pod, as the new policies place it.
    pod: Pod,
    today: Rc<NodeSet>,
    planned: Rc<NodeSet>,
    spread_limits: Vec<(Text, i64)>,
    /// The pods that need another node, each with the one that it has.
    movers: Vec<(&'s SnapshotPod, Option<usize>)>,
    stayers: Vec<usize>,
}

#[derive(Default)]
pub struct Fate {
    /// Each pod's node today and afterwards, if they differ.
    pub moves: Vec<(Option<usize>, Option<usize>)>,
    /// Why a pod would fit on no node, even with no other to compete with.
    pub nowhere: Option<String>,
    /// The nodes that would lose a DaemonSet's pod.
    pub leaves: Vec<Text>,
}

/// For each set of nodes: the set from emptiest to fullest, and where the last pod was seated.
type Queues = HashMap<Rc<NodeSet>, (Vec<usize>, usize)>;

/// Restarts them all at once. Gives the fate of each, and the room that is left.
pub fn rehearse<'c>(cluster: &'c Cluster<'c>, restarts: &mut [Restart]) -> (Vec<Fate>, Ledger<'c>) {
    let (mut ledger, mut queues) = (Ledger::new(cluster), Queues::default());
    restarts.iter_mut().for_each(|restart| restart.vacate(cluster, &mut ledger));
    let fates = restarts.iter().map(|restart| restart.settle(cluster, &mut ledger, &mut queues));
    (fates.collect(), ledger)
}

impl<'s> Restart<'s> {
    /// `today` is its next pod as today's policies place it, unless that is refused or beside the point.
    pub fn new(
        subject: &'s ClusterWorkload<'s>,
        pod: Pod,
        today: Option<&Pod>,
        reach: &mut Reach,
    ) -> Self {
        let today = today.map(|today| reach.of(&today.spec)).unwrap_or_default();
        let planned = reach.of(&pod.spec);
        let spread_limits = reach.spread_limits(&pod, &planned);
        Self { subject, pod, today, planned, spread_limits, movers: vec![], stayers: vec![] }
    }

    pub fn nodes(&self) -> Nodes {
        self.planned.against(&self.today)
    }

    fn nodes_left(&self, cluster: &Cluster) -> Vec<Text> {
        let held = self.movers.iter().filter_map(|&(_, node)| node);
        let lost = self.today.iter().filter(|&node| !self.planned.contains(node));
        let nodes: BTreeSet<usize> = held.chain(lost).collect();
        nodes
            .into_iter()
            .filter_map(|at| Some(cluster.snapshot.nodes.get(at)?.name.clone()))
            .collect()
    }

    fn vacate(&mut self, cluster: &Cluster, ledger: &mut Ledger) {
        let mut seat = Seat::new(cluster, &self.pod, &self.spread_limits);
        let same_nodes = Rc::ptr_eq(&self.today, &self.planned);
        for &pod in &self.subject.pods {
            let node = cluster.snapshot.node_index(&pod.node_name);
            let stays = node.is_some_and(|node| match self.planned.contains(node) {
                true => self.subject.is_daemon_set() || seat.admits(node),
                // A cordon, or a taint that came after the pod, is not the plan's doing.
                false => same_nodes && seat.selects(node),
            });
            match node {
                Some(node) if stays => {
                    seat.take(node);
                    self.stayers.push(node);
                }
                Some(node) => {
                    let demand = ledger.demand(&pod.requests);
                    ledger.leave(node, &demand);
                    self.movers.push((pod, Some(node)));
                }
                None if pod.node_name.is_empty() && !same_nodes => self.movers.push((pod, None)),
                None => {}
            }
        }
    }

    fn settle(&self, cluster: &Cluster, ledger: &mut Ledger, queues: &mut Queues) -> Fate {
        if self.subject.is_daemon_set() {
            return self.settle_daemons(cluster, ledger);
        }
        let (queue, cursor) = queues.entry(self.planned.clone()).or_insert_with(|| {
            let mut nodes: Vec<usize> = self.planned.iter().collect();
            nodes.sort_by_cached_key(|&node| ledger.fullness(node));
            (nodes, 0)
        });
        let mut fate = Fate::default();
        let mut taken = self.stayers.clone();
        if self.movers.is_empty() && self.stayers.is_empty() {
            let demand = ledger.demand(&self.pod.spec.effective_requests());
            fate.nowhere =
                Seat::new(cluster, &self.pod, &self.spread_limits).nowhere(queue, ledger, &demand);
        }
        // Pods that differ in their claims differ in where they can go.
        for alike in self
            .movers
            .chunk_by(|(a, _), (b, _)| a.spec.volumes == b.spec.volumes && a.requests == b.requests)
        {
            let Some(&(first, _)) = alike.first() else { continue };
            let mut pod = self.pod.clone();
            // An ephemeral volume is made anew, wherever the pod goes.
            pod.spec.volumes =
                first.spec.volumes.iter().filter(|v| v.ephemeral.is_none()).cloned().collect();
            let mut seat = Seat::new(cluster, &pod, &self.spread_limits);
            taken.iter().for_each(|&node| seat.take(node));
            let demand = ledger.demand(&first.requests);
            let mut exhausted = false;
            for &(_, from) in alike {
                let to = (!exhausted)
                    .then(|| {
                        next_fit(queue, cursor, |node| {
                            ledger.has_room_left(node, &demand) && seat.admits(node)
                        })
                    })
                    .flatten();
                if let Some(node) = to {
                    ledger.arrive(node, &demand);
                    seat.take(node);
                    taken.push(node);
                } else {
                    if !exhausted
                        && fate.nowhere.is_none()
                        && (taken.is_empty() || !pod.spec.volumes.is_empty())
                    {
                        fate.nowhere = seat.nowhere(queue, ledger, &demand);
                    }
                    exhausted = true;
                    queue.first().into_iter().for_each(|&node| ledger.turn_away(node, &demand));
                }
                fate.moves.push((from, to));
            }
        }
        fate
    }

    /// A DaemonSet's pods do not move: it loses some, and gains others.
    fn settle_daemons(&self, cluster: &Cluster, ledger: &mut Ledger) -> Fate {
        let requests = match self.subject.pods.first() {
            Some(pod) => (*pod.requests).clone(),
            None => self.pod.spec.effective_requests(),
        };
        let demand = ledger.demand(&requests);
        let seat = Seat::new(cluster, &self.pod, &self.spread_limits);
        let held: HashSet<usize> = self.stayers.iter().copied().collect();
        let mut fate = Fate { leaves: self.nodes_left(cluster), ..Fate::default() };
        for node in
            self.planned.iter().filter(|node| !self.today.contains(*node) && !held.contains(node))
        {
            let fits = ledger.has_room_left(node, &demand) && seat.admits(node);
            if fits {
                ledger.arrive(node, &demand)
            } else {
                ledger.turn_away(node, &demand)
            }
            fate.moves.push((None, fits.then_some(node)));
        }
        if self.planned.count() == 0 && self.today.count() > 0 {
            fate.nowhere = seat.nowhere(&[], ledger, &demand);
        }
        fate
    }
}

/// The first node that suits, going round from the one after the last that did.
fn next_fit(queue: &[usize], cursor: &mut usize, suits: impl Fn(usize) -> bool) -> Option<usize> {
    let places = (*cursor..queue.len()).chain(0..*cursor);
    let (at, node) =
        places.filter_map(|at| Some((at, *queue.get(at)?))).find(|&(_, node)| suits(node))?;
    *cursor = at + 1;
    Some(node)
}
