//! Which policies apply to one pod, which nodes it fits, and what would let it in.

mod answer;
mod change;
mod nodes;
mod origins;
mod policies;
mod remedy;
mod target;
pub(crate) mod wording;

pub use nodes::{Group, NodeVerdict, Stage};
pub use origins::Origin;
use origins::Origins;
pub(super) use policies::annotated;
pub use policies::{Bearing, PolicyVerdict};
pub use remedy::Remedy;
use remedy::Search;
use serde::Serialize;
pub use target::{Target, kind_named};
pub use wording::listed;

use crate::engine::{self, Context, Decision, Undecidable};
use crate::placement::Pod;
use crate::policy::PolicySet;
use crate::scheduler::{Cluster, NodeInfo};
use crate::state::Snapshot;
use crate::state::snapshot::Resource;

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Explanation {
    pub kind: String,
    pub namespace: String,
    pub name: String,
    /// Which of its pod specs is meant, if it has several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub site: Option<String>,
    pub outcome: Outcome,
    /// In one sentence.
    pub answer: String,
    /// The node that a live pod has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refusal: Option<String>,
    /// What kube-scheduler says, or would say, of a pod that fits nowhere.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scheduler_message: Option<String>,
    pub policies: Vec<PolicyVerdict>,
    /// What stops the pod whatever the node.
    pub blockers: Vec<String>,
    pub groups: Vec<Group>,
    pub remedies: Vec<Remedy>,
    pub not_modelled: Vec<String>,
    pub notes: Vec<String>,
    /// The oldest first.
    pub events: Vec<Event>,
    pub nodes: Vec<NodeVerdict>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub enum Outcome {
    /// A live pod that has its node.
    Bound,
    Fits,
    FitsNowhere,
    Gated,
    Refused,
    /// The nodes could not be read.
    #[default]
    Unknown,
}

#[derive(Debug, Serialize)]
pub struct Event {
    pub time: String,
    pub source: String,
    pub reason: String,
    pub message: String,
}

/// A pod that exists is judged as it is, and one that does not as the policies would admit it.
pub fn explain(
    cluster: &Cluster,
    set: &PolicySet,
    target: &Target,
) -> Result<Explanation, Undecidable> {
    let snapshot = cluster.snapshot;
    let mut report = Explanation {
        kind: target.kind.clone(),
        namespace: target.namespace().to_owned(),
        name: target.name.clone(),
        site: target.site.clone(),
        node: target.live.map(|pod| pod.node_name.to_string()).filter(|name| !name.is_empty()),
        notes: target.notes.clone(),
        events: target.live.map(|pod| latest_events(snapshot, pod.key())).unwrap_or_default(),
        ..Explanation::default()
    };
    let no_policies = PolicySet::default();
    let exempt =
        snapshot.installation.as_ref().is_some_and(|usher| usher.namespace == target.namespace());
    let set = if exempt { &no_policies } else { set };
    report.notes.extend(exempt.then(|| "no policy applies in usher's own namespace".to_owned()));

    let cx = Context {
        daemon_template: target.daemon_template,
        ..Context::new(target.namespace(), &snapshot.state)
    };
    let decision = match engine::decide(set, &target.pod, &cx) {
        Ok(decision) => Some(decision),
        Err(cause) if target.admitted => {
            report.notes.push(format!("no policy is shown, because {cause}"));
            None
        }
        Err(cause) => return Err(cause),
    };
    let mut pod = target.pod.clone();
    if let Some(decision) = &decision {
        report.admit(set, target, &cx, decision, &mut pod);
    }
    let has_no_usher = snapshot.installation.is_none()
        && snapshot.policies.is_empty()
        && snapshot.gap(Resource::ClusterUsherPolicy, None).is_none();
    if has_no_usher && pod != target.pod {
        report
            .notes
            .push("the cluster shows no sign of usher, without which no policy is applied".into());
    }
    if let Some(refusal) = &report.refusal {
        let refused = |node: &NodeInfo| NodeVerdict {
            name: node.name.to_string(),
            reasons: vec![format!("the pod is refused: {refusal}")],
            ..NodeVerdict::default()
        };
        (report.outcome, report.nodes) =
            (Outcome::Refused, cluster.nodes().iter().map(refused).collect());
    } else {
        report.try_nodes(cluster, target, &pod, &Origins::new(set, target, cx, decision.as_ref()));
    }
    report.policies.sort_by_key(|policy| policy.bearing);
    report.answer = answer::sentence(&report, target.live);
    Ok(report)
}

impl Explanation {
    fn admit(
        &mut self,
        set: &PolicySet,
        target: &Target,
        cx: &Context,
        decision: &Decision,
        pod: &mut Pod,
    ) {
        self.policies = policies::verdicts(set, target, cx, decision);
        match (&decision.outcome, target.admitted) {
            (engine::Outcome::Refused(refusal), true) => {
                self.notes.push(format!("a new pod like this one would be refused: {refusal}"))
            }
            (engine::Outcome::Refused(refusal), false) => self.refusal = Some(refusal.to_string()),
            (engine::Outcome::Placed(placement), false) => pod.spec.placement = placement.clone(),
            _ => {}
        }
    }

    fn try_nodes(&mut self, cluster: &Cluster, target: &Target, pod: &Pod, origins: &Origins) {
        let (snapshot, without) = (cluster.snapshot, target.without());
        let candidate = cluster.candidate(pod, without);
        self.blockers = candidate.blockers().map(|blocker| wording::blocker(blocker).0).collect();
        (self.nodes, self.groups) =
            nodes::survey(&candidate, cluster.nodes(), &self.blockers, origins);
        self.outcome = match () {
            () if self.node.is_some() => Outcome::Bound,
            () if !pod.spec.scheduling_gates.is_empty() => Outcome::Gated,
            () if self.nodes.iter().any(|node| node.fits) => Outcome::Fits,
            () if self.blockers.is_empty() && snapshot.gap(Resource::Node, None).is_some() => {
                Outcome::Unknown
            }
            () => Outcome::FitsNowhere,
        };

        let occupied = self.groups.iter().filter(|group| group.stage == Stage::Occupied);
        let stuck: usize = occupied.map(|group| group.nodes.len()).sum();
        if target.daemon_template && stuck > 0 {
            self.notes.push(format!(
                "its pods would stay Pending on the nodes that are ruled out ({stuck})"
            ));
        }

        self.not_modelled = candidate.caveats().map(|caveat| caveat.to_string()).collect();
        let future =
            |claim| format!("claim {claim} is yet to be made, and may rule out more nodes");
        self.not_modelled.extend(target.future_claims.iter().map(future));
        if matches!(self.outcome, Outcome::FitsNowhere | Outcome::Gated) {
            self.not_modelled.extend(candidate.preemption().map(|caveat| caveat.to_string()));
            self.scheduler_message = candidate
                .fit_error()
                .map(|error| error.to_string())
                .filter(|_| !self.nodes.is_empty());
            self.remedies = Search { cluster, pod, without, origins }.remedies(&candidate);
        }

        // Whoever is kept off a reservation will want to know why its policy does not match.
        let closed = self
            .groups
            .iter()
            .filter(|group| group.stage == Stage::Closed && self.outcome == Outcome::FitsNowhere);
        let reserving: foldhash::HashSet<&String> =
            closed.flat_map(|group| &group.origin.reserved_by).collect();
        for policy in self.policies.iter_mut().filter(|policy| reserving.contains(&policy.name)) {
            policy.bearing = policy.bearing.min(Bearing::Close);
        }
    }
}

/// The last that each source has said, for each reason.
fn latest_events(snapshot: &Snapshot, (namespace, pod): (&str, &str)) -> Vec<Event> {
    let mut seen = foldhash::HashSet::default();
    let newest_first = snapshot.events_of(namespace, pod).iter().rev();
    let mut events: Vec<Event> = newest_first
        .filter(|event| seen.insert((&event.source, &event.reason)))
        .map(|event| Event {
            time: event.time.to_string(),
            source: event.source.to_string(),
            reason: event.reason.to_string(),
            message: event.message.clone(),
        })
        .collect();
    events.reverse();
    events
}
