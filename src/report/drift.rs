//! Running pods that are not where today's policies put them, and what would move them.

use serde::Serialize;

use super::explain::annotated;
use super::survey::{deciders, omissions};
use super::wording::count;
use super::{ClusterWorkload, ReportPod};
use crate::engine::{
    Context, Decision, Demand, NodeConstraints, Outcome, Refusal, Route, Undecidable, decide,
};
use crate::placement::{Effect, Placement, Pod, Taint, Text, only_in};
use crate::policy::PolicySet;
use crate::scheduler::{Cluster, Restart, RestartResult, may_use, simulate};
use crate::state::snapshot::SnapshotPod;
use crate::state::{Node, Snapshot};

/// Kinds whose pods stand in for each other, and must not all go at once.
const REPLICATED: [&str; 6] = [
    "Deployment",
    "StatefulSet",
    "ReplicaSet",
    "ReplicationController",
    "Rollout",
    "DeploymentConfig",
];

#[derive(Debug, Default)]
pub struct Drift {
    /// By namespace and name.
    pub workloads: Vec<Drifted>,
    pub pods_checked: usize,
    /// Why it is incomplete.
    pub errors: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Drifted {
    pub namespace: Text,
    pub kind: Text,
    pub name: Text,
    /// How a DaemonSet's template differs from what today's policies would make it.
    pub stale: Option<String>,
    #[serde(skip)]
    pub pods: Vec<Misplaced>,
    /// Whether `kubectl rollout restart` would replace its pods.
    #[serde(skip)]
    pub rolls: bool,
    /// Whether `kubectl rollout restart` is called for.
    #[serde(skip)]
    pub restarts: bool,
    /// Why moving its pods would lose them, or achieve nothing.
    pub danger: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Misplaced {
    pub namespace: Text,
    pub name: Text,
    pub node: Text,
    pub problem: Problem,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Problem {
    /// It is an outsider on a reserved node.
    Reserved,
    OffPool,
    /// A policy let it onto a tainted node, and no longer does.
    NoLongerTolerated,
}

pub fn drift(snapshot: &Snapshot, set: &PolicySet, namespace: Option<&str>) -> Drift {
    let subjects = ClusterWorkload::all(snapshot, namespace, &[set]);
    let mut drift = Drift::default();
    let cluster = Cluster::new(snapshot);
    let (mut places, mut restarts, mut undecided) = (Vec::new(), Vec::new(), Vec::new());
    for subject in subjects.iter().filter(|one| one.is_daemon_set() || !one.pods.is_empty()) {
        let next = ReportPod::next_of(subject, snapshot, set);
        let found = next.decide(set).and_then(|decision| {
            let placed = next.admitted(&decision).map_err(ToString::to_string);
            Inspection { snapshot, set, subject, next: &next, decision, placed }.findings()
        });
        match found {
            Ok(Some((drifted, placed))) => {
                if let Some(pod) = placed {
                    places.push(drift.workloads.len());
                    restarts.push(Restart::new(
                        &cluster,
                        &subject.pods,
                        subject.is_daemon_set(),
                        pod,
                        None,
                    ));
                }
                drift.workloads.push(drifted);
            }
            Ok(None) => {}
            Err(undecidable) => {
                undecided.push(undecidable);
                continue;
            }
        }
        drift.pods_checked +=
            subject.pods.iter().filter(|pod| snapshot.state.node(&pod.node_name).is_some()).count();
    }
    if !restarts.is_empty() {
        let fates = simulate(cluster, &restarts, &[]).workloads;
        for (place, fate) in places.into_iter().zip(fates) {
            drift
                .workloads
                .get_mut(place)
                .into_iter()
                .for_each(|one| one.danger = danger_in(&fate));
        }
    }
    guard_replicas(&mut drift.workloads);
    drift.errors = omissions(snapshot, namespace, &undecided);
    drift
}

/// Looks at each owner as a whole, since one that is known by its pods may have several entries.
fn guard_replicas(workloads: &mut [Drifted]) {
    let same_owner = |a: &Drifted, b: &Drifted| {
        (&a.namespace, &a.kind, &a.name) == (&b.namespace, &b.kind, &b.name)
    };
    for entries in workloads.chunk_by_mut(same_owner) {
        let pods: usize = entries.iter().map(|entry| entry.pods.len()).sum();
        let shared = entries.iter().find_map(|entry| entry.danger.clone());
        for entry in entries.iter_mut().filter(|entry| entry.danger.is_none()) {
            if entry.restarts {
                entry.danger.clone_from(&shared);
            } else if pods > 1 && REPLICATED.contains(&entry.kind.as_str()) {
                entry.danger = Some("delete these one at a time, or risk an outage".to_owned());
            }
        }
    }
}

fn danger_in(fate: &RestartResult) -> Option<String> {
    let stranded = fate.moves.iter().filter(|(from, to)| from.is_some() && to.is_none()).count();
    match &fate.unschedulable {
        Some(reason) => Some(format!("its new pods would fit nowhere: {reason}")),
        None => (stranded > 0).then(|| format!("{} would find no node", count(stranded, "pod"))),
    }
}

struct Inspection<'a> {
    snapshot: &'a Snapshot,
    set: &'a PolicySet,
    subject: &'a ClusterWorkload<'a>,
    next: &'a ReportPod<'a>,
    /// On the next pod.
    decision: Decision<'a>,
    placed: Result<Pod, String>,
}

impl Inspection<'_> {
    /// With the next pod's placement, if it remains to be seen whether such pods would find a node.
    fn findings(self) -> Result<Option<(Drifted, Option<Pod>)>, Undecidable> {
        let subject = self.subject;
        let (mut pods, mut nodes) = (Vec::new(), Vec::new());
        let (mut whole, mut before) = (Pod::default(), None);
        for &pod in &subject.pods {
            let Some(node) = self.snapshot.state.node(&pod.node_name) else { continue };
            pod.rewrite(&mut whole, before.replace(pod));
            if let Some((problem, reason)) =
                self.as_it_is(&whole, node)?.or_else(|| self.if_made_anew(pod, node))
            {
                let (namespace, name) = (pod.namespace.clone(), pod.name.clone());
                pods.push(Misplaced { namespace, name, node: node.name.clone(), problem, reason });
                nodes.push(node);
            }
        }
        let stale = self.stale();
        if pods.is_empty() && stale.is_none() {
            return Ok(None);
        }
        let danger = match &self.placed {
            _ if subject.kind == "Pod" => Some("nothing would make a bare pod again".to_owned()),
            Err(refusal) => Some(format!("its new pods would be refused: {refusal}")),
            Ok(placed) => {
                let spec = placed.spec.clone();
                nodes.iter().find(|node| may_use(&spec, node)).map(|node| {
                    format!("a new pod could start on {} again, as it lacks the reservation's label or taint", node.name)
                })
            }
        };
        let drifted = Drifted {
            namespace: subject.namespace.into(),
            kind: subject.kind.into(),
            name: subject.name.into(),
            rolls: subject
                .controller
                .map_or(matches!(subject.kind, "Deployment" | "StatefulSet" | "DaemonSet"), |c| {
                    c.update_strategy.rolls()
                }),
            // Any change to a DaemonSet's template has usher place it afresh.
            restarts: match subject.controller {
                Some(_) if subject.is_daemon_set() => stale.is_some(),
                _ => subject.controller.map_or(
                    matches!(subject.kind, "Deployment" | "StatefulSet" | "DaemonSet"),
                    |c| c.update_strategy.rolls(),
                ),
            },
            stale,
            pods,
            danger,
        };
        let placed = self.placed.ok().filter(|_| drifted.danger.is_none());
        Ok(Some((drifted, placed)))
    }

    /// What the webhook would say to this very pod, were it pinned to its node.
    fn as_it_is(&self, pod: &Pod, node: &Node) -> Result<Option<(Problem, String)>, Undecidable> {
        let cx = Context::new(&pod.metadata.namespace, &self.snapshot.state);
        let Outcome::Refused(refusal) = decide(self.set, pod, &cx)?.outcome else {
            return Ok(None);
        };
        let unmet = |Demand { needs, .. }: &&Demand| {
            !needs.selector.all_in(&node.labels)
                || needs
                    .required
                    .as_ref()
                    .is_some_and(|terms| !terms.matches(&node.name, &node.labels))
        };
        Ok(match &refusal {
            Refusal::Reserved { policy, nodes, route: Route::NodeName(_), .. } => Some((
                Problem::Reserved,
                format!("policy {} reserves the nodes {nodes} for other pods", policy.id),
            )),
            Refusal::WrongNode { demand, .. } => Some((Problem::OffPool, demand.to_string())),
            Refusal::Conflict { demands, .. } => {
                demands.iter().find(unmet).map(|demand| (Problem::OffPool, demand.to_string()))
            }
            _ => None,
        })
    }

    /// What only the next pod shows: a default that it would get, or a toleration that it would not.
    fn if_made_anew(&self, pod: &SnapshotPod, node: &Node) -> Option<(Problem, String)> {
        let (own, placed) =
            (&self.next.predicted.pod.spec.placement, &self.placed.as_ref().ok()?.spec.placement);
        let mut applied = self.decision.steps.iter().filter(|step| step.applies());
        if !placed.selects(&node.name, &node.labels)
            && own.selects(&node.name, &node.labels)
            && let Some(step) =
                applied.clone().find(|step| !step.inject.selects(&node.name, &node.labels))
        {
            let demand = Demand { policy: step.policy, needs: NodeConstraints::of(&step.inject) };
            return Some((Problem::OffPool, demand.to_string()));
        }
        let tolerated =
            |by: &Placement, taint: &Taint| by.tolerations.iter().any(|t| t.tolerates(taint));
        // The API server may tolerate a taint that is named after a requested resource.
        let withdrawn = |taint: &&Taint| {
            taint.effect != Effect::PreferNoSchedule
                && tolerated(&pod.spec.placement, taint)
                && !tolerated(placed, taint)
                && !pod.requests.contains_key(&taint.key)
        };
        let taint = node.taints.iter().find(withdrawn)?;
        let names: Vec<&str> = applied.by_ref().map(|step| step.policy.name()).collect();
        let gone = annotated(&pod.annotations).find(|name| !names.contains(name))?;
        let reason =
            format!("policy {gone} no longer applies, and a new pod would not tolerate {taint}");
        Some((Problem::NoLongerTolerated, reason))
    }

    fn stale(&self) -> Option<String> {
        let stored = &self
            .subject
            .controller
            .filter(|_| self.subject.is_daemon_set())?
            .template
            .spec
            .placement;
        let Ok(placed) = &self.placed else {
            return Some(format!(
                "policy {} would refuse its template",
                deciders(&self.decision).join(", ")
            ));
        };
        let wanted = self.next.predicted.to_write(&placed.spec.placement);
        let parts = [("lacks", only_in(&wanted, stored)), ("still has", only_in(stored, &wanted))];
        let parts = parts.iter().filter(|(_, rules)| !rules.is_empty());
        let parts: Vec<String> =
            parts.map(|(verb, rules)| format!("{verb} {}", rules.join(", "))).collect();
        (!parts.is_empty()).then(|| format!("its template {}", parts.join(", and ")))
    }
}
