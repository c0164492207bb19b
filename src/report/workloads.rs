//! Finds the workload that each pod belongs to. Every report goes through this one resolver.
//!
//! The webhook sees only a pod, so [`Workload::of`] has to infer the workload from its owner's name.
//! A snapshot also holds the owners. They are followed where they are present, and the webhook's
//! inference is used where they are not.

use std::collections::BTreeMap;
use std::fmt;

use super::authored;
use crate::engine::{Context, tells_replicas_apart};
use crate::policy::{PolicySet, Truth};
use crate::state::Snapshot;
use crate::state::snapshot::{Controller, SnapshotPod};
use crate::workload::{Kind, Workload, group_of};

/// A workload in a cluster, with its pods.
#[derive(Debug)]
pub struct ClusterWorkload<'s> {
    pub namespace: &'s str,
    /// The kind as kubectl knows it, so a CronJob's is `CronJob` and a bare pod's is `Pod`.
    pub kind: &'s str,
    pub name: &'s str,
    /// The object that holds its pod template. An operator's pods and bare pods have none.
    pub controller: Option<&'s Controller>,
    /// Its pods that have not finished and are not being deleted.
    pub pods: Vec<&'s SnapshotPod>,
}

impl<'s> ClusterWorkload<'s> {
    /// Every workload that policies can act on, in the namespace `only` if that is given, sorted by
    /// namespace and name. Pods with no template get an entry for each way that `sets` treat them.
    pub fn all(snapshot: &'s Snapshot, only: Option<&str>, sets: &[&PolicySet]) -> Vec<Self> {
        let covered =
            |namespace| only.is_none_or(|only| only == namespace) && snapshot.is_covered(namespace);
        let mut found = BTreeMap::<Key, (Option<&Controller>, Vec<&SnapshotPod>)>::new();
        for controller in
            snapshot.controllers.iter().filter(|c| covered(&c.metadata.namespace) && !c.finished)
        {
            let (held, _) = found.entry(key_of_controller(controller, snapshot)).or_default();
            if held.is_none_or(|held| precedence(held) < precedence(controller)) {
                *held = Some(controller);
            }
        }
        let counts =
            |pod: &&'s SnapshotPod| covered(&pod.namespace) && is_active(pod) && !pod.is_mirror();
        let pods: Vec<_> = snapshot.pods.iter().filter(counts).collect();
        let are_replicas = |a: &&SnapshotPod, b: &&SnapshotPod| {
            (&a.namespace, a.workload(), a.controller())
                == (&b.namespace, b.workload(), b.controller())
        };
        for replicas in pods.chunk_by(are_replicas) {
            if let Some(first) = replicas.first() {
                found.entry(key_of_pod(first, snapshot)).or_default().1.extend(replicas);
            }
        }
        let mut all = Vec::new();
        for ((namespace, name, kind), (controller, pods)) in found {
            let groups =
                if controller.is_some() { vec![pods] } else { alike(pods, snapshot, sets) };
            let workload = |pods| Self { namespace, kind, name, controller, pods };
            all.extend(groups.into_iter().map(workload));
        }
        all
    }

    /// The same as [`Self::all`], but with an entry for each way that `sets` treat
    /// a StatefulSet's replicas too.
    pub fn all_by_replica(
        snapshot: &'s Snapshot,
        only: Option<&str>,
        sets: &[&PolicySet],
    ) -> Vec<Self> {
        let splits = sets.iter().any(|set| tells_replicas_apart(set));
        let split = |whole: Self| match splits && whole.kind == "StatefulSet" {
            true => Vec::from_iter(
                alike(whole.pods, snapshot, sets).into_iter().map(|pods| Self { pods, ..whole }),
            ),
            false => vec![whole],
        };
        Self::all(snapshot, only, sets).into_iter().flat_map(split).collect()
    }

    /// The workload that a user names, with `kind` in any case. Part of a workload can be named too,
    /// such as one ReplicaSet of a Deployment or one Job of a CronJob.
    pub fn find(snapshot: &'s Snapshot, namespace: &str, kind: &str, name: &str) -> Option<Self> {
        let is_named = |(home, own_name, own_kind): &Key| {
            (*home, *own_name) == (namespace, name) && own_kind.eq_ignore_ascii_case(kind)
        };
        let controller_key = |c: &'s Controller| {
            let own = (c.metadata.namespace.as_str(), c.metadata.name.as_str(), c.kind.name());
            [own, key_of_controller(c, snapshot)].into_iter().find(is_named)
        };
        let pod_key = |pod: &'s SnapshotPod| {
            let owner = pod.controller().map(|owner| (&*pod.namespace, &*owner.name, &*owner.kind));
            owner.into_iter().chain([key_of_pod(pod, snapshot)]).find(is_named)
        };
        let controllers = snapshot.controllers.iter().filter(|c| controller_key(c).is_some());
        let controller = controllers.rev().max_by_key(|c| precedence(c));
        let pods = snapshot.pods_in(namespace).iter();
        let pods: Vec<_> = pods.filter(|pod| is_active(pod) && pod_key(pod).is_some()).collect();
        let (namespace, name, kind) =
            controller.and_then(controller_key).or_else(|| pod_key(pods.first()?))?;
        Some(Self { namespace, kind, name, controller, pods })
    }

    /// Whether it runs a pod on each node that it selects, in place of a number of replicas.
    pub fn is_daemon_set(&self) -> bool {
        Workload { kind: self.kind, name: self.name }.is_daemon_set()
    }

    /// Whether it is of a kind that `kubectl rollout restart` works on.
    pub fn has_rollouts(&self) -> bool {
        // Other API groups have kinds with the same names.
        let is_built_in = |pod: &&SnapshotPod| {
            pod.controller().is_some_and(|owner| owner.api_version.starts_with("apps/"))
        };
        matches!(self.kind, "Deployment" | "StatefulSet" | "DaemonSet")
            && (self.controller.is_some() || self.pods.iter().all(is_built_in))
    }

    /// Whether it is a pod that has no controller.
    pub fn is_bare_pod(&self) -> bool {
        self.kind == BARE_POD
    }
}

/// As kubectl names it: `Deployment/web`.
impl fmt::Display for ClusterWorkload<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.kind, self.name)
    }
}

const BARE_POD: &str = "Pod";

/// A workload's namespace, name and kind.
type Key<'s> = (&'s str, &'s str, &'s str);

fn is_active(pod: &SnapshotPod) -> bool {
    !pod.is_finished() && !pod.is_terminating()
}

/// Decides whose template stands for a workload: a CronJob's before its Jobs', and otherwise that of
/// the largest ReplicaSet.
fn precedence(controller: &Controller) -> (bool, Option<i64>) {
    (controller.kind == Kind::CronJob, controller.replicas)
}

fn key_of_controller<'s>(controller: &'s Controller, snapshot: &Snapshot) -> Key<'s> {
    let (namespace, name) = controller.key();
    let is_part_of = |kind: &str, name| match (controller.kind, kind) {
        (Kind::Job, "CronJob") => snapshot.controller(namespace, Kind::CronJob, name).is_some(),
        (Kind::ReplicaSet, "Rollout") | (Kind::ReplicationController, "DeploymentConfig") => true,
        _ => false,
    };
    match controller.metadata.controller() {
        Some(owner) if is_part_of(&owner.kind, &owner.name) => {
            (namespace, &owner.name, &owner.kind)
        }
        _ => (namespace, name, controller.kind.name()),
    }
}

fn key_of_pod<'s>(pod: &'s SnapshotPod, snapshot: &'s Snapshot) -> Key<'s> {
    let Workload { kind, name } = pod.workload();
    let Some(owner) = pod.controller() else { return (&pod.namespace, name, BARE_POD) };
    let built_in = Kind::named(group_of(&owner.api_version), &owner.kind);
    match built_in.and_then(|kind| snapshot.controller(&pod.namespace, kind, &owner.name)) {
        Some(controller) => key_of_controller(controller, snapshot),
        // The Job's name ends in the number that a CronJob gives each run.
        None if kind == "Job" && owner.name != name => (&pod.namespace, name, "CronJob"),
        None => (&pod.namespace, name, kind),
    }
}

/// Groups the pods that policies treat alike, since an operator's pods may have several roles.
fn alike<'s>(
    pods: Vec<&'s SnapshotPod>,
    snapshot: &Snapshot,
    sets: &[&PolicySet],
) -> Vec<Vec<&'s SnapshotPod>> {
    if pods.len() < 2 {
        return vec![pods];
    }
    let mut places = foldhash::HashMap::default();
    let mut groups: Vec<Vec<_>> = Vec::new();
    for pod in pods {
        let whole = authored::unbound(pod);
        let cx = Context::new(&pod.namespace, &snapshot.state);
        let mut matching = Vec::new();
        for (at, set) in sets.iter().enumerate() {
            let subject = cx.subject(set, &whole);
            let found =
                set.candidates(&subject).filter(|policy| policy.matches(&subject) != Truth::No);
            matching.extend(found.map(|policy| (at, &policy.id)));
        }
        let place = *places.entry((matching, whole.spec.placement)).or_insert(groups.len());
        match groups.get_mut(place) {
            Some(group) => group.push(pod),
            None => groups.push(vec![pod]),
        }
    }
    groups
}
