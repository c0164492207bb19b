//! A policy as a cluster stores it: which version is in force, and the status that says so.
//!
//! An invalid edit can be stored while usher's webhooks are off. Dropping the policy then would open
//! its reservation, and remembering the old version would not survive a restart. So the status
//! keeps the last valid spec, and everything here follows from the one object.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::quota::{QuotaExceeded, Quotas};
use super::{API_VERSION, Policy, PolicyId, Scope, compile};

/// The most errors that a status names.
const ERRORS_SHOWN: usize = 10;

/// The type of the condition that is present, and false, while a reservation has partly marked nodes.
const NODES_MARKED: &str = "NodesMarked";

/// The type of the condition that is present, and false, while a policy names a class that does not exist.
const CLASSES_EXIST: &str = "ClassesExist";

/// The type of the condition that says whether the API server sends usher the policy's pods.
const ACTIVE: &str = "Active";

/// The fields of a status that hold counts and times.
pub const FIGURES: [&str; 3] = ["namespaces", "nodes", "lastMatchTime"];

/// What usher makes of one stored policy.
#[derive(Debug)]
pub struct Judgement {
    /// The stored spec if it is valid, else the last one that was, if any.
    pub in_force: Option<Policy>,
    /// Why the stored spec is not in force.
    pub error: Option<String>,
}

/// Judges one policy by itself, without regard to its namespace's quota.
pub fn judge(object: &Value) -> Judgement {
    match compile(object) {
        Ok(policy) => Judgement { in_force: Some(policy), error: None },
        Err(errors) => {
            let shown: Vec<_> = errors.iter().take(ERRORS_SHOWN).map(ToString::to_string).collect();
            let error = format!("{:.2000}", shown.join("; "));
            Judgement { in_force: last_accepted(object), error: Some(error) }
        }
    }
}

/// Judges all of a cluster's policies as the server does: oldest first, then by name. Each comes
/// with the reason, if there is one, why its namespace has no room for it.
pub fn judge_all(
    objects: &[Value],
) -> impl Iterator<Item = (PolicyId, Judgement, Option<QuotaExceeded>)> {
    let mut oldest_first: Vec<_> = objects.iter().collect();
    oldest_first.sort_by_cached_key(|&object| {
        ["/metadata/creationTimestamp", "/metadata/name"].map(|at| text_at(object, at))
    });
    let mut quotas = Quotas::default();
    oldest_first.into_iter().map(move |object| {
        let judgement = judge(object);
        let over_quota = judgement.in_force.as_ref().and_then(|policy| quotas.admit(policy).err());
        (id_of(object), judgement, over_quota)
    })
}

/// The namespace and name of a stored policy.
pub fn id_of(object: &Value) -> PolicyId {
    let is_namespaced = text_at(object, "/kind") == Some(Scope::Namespaced.kind());
    PolicyId {
        namespace: text_at(object, "/metadata/namespace").filter(|_| is_namespaced).map(Into::into),
        name: text_at(object, "/metadata/name").unwrap_or_default().into(),
    }
}

fn text_at<'a>(object: &'a Value, pointer: &str) -> Option<&'a str> {
    object.pointer(pointer)?.as_str()
}

fn last_accepted(object: &Value) -> Option<Policy> {
    let manifest = json!({
        "apiVersion": API_VERSION,
        "kind": object.get("kind"),
        "metadata": object.get("metadata"),
        "spec": object.pointer("/status/acceptedSpec")?,
    });
    compile(&manifest).ok()
}

/// The reason of a policy's `Accepted` condition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum AcceptedReason {
    /// Its spec is in force.
    Valid,
    /// Its spec is invalid, and no earlier one is kept.
    Invalid,
    /// Its spec is invalid, and the last valid one is in force.
    InvalidEdit,
    /// It is left out, because its namespace has no room for it.
    QuotaExceeded,
}

impl AcceptedReason {
    /// `has_usable_spec` says that its spec is valid, or that its last valid one is kept.
    pub fn of(is_valid: bool, has_usable_spec: bool, over_quota: bool) -> Self {
        match (over_quota, is_valid, has_usable_spec) {
            (true, ..) => Self::QuotaExceeded,
            (_, true, _) => Self::Valid,
            (_, false, true) => Self::InvalidEdit,
            (_, false, false) => Self::Invalid,
        }
    }
}

/// What a policy's status says of its present generation.
pub fn reported_reason(object: &Value) -> Option<AcceptedReason> {
    AcceptedReason::deserialize(current_condition(object, "Accepted")?.get("reason")?).ok()
}

/// Whether a policy's status says that its present generation is active.
pub fn reported_active(object: &Value) -> Option<bool> {
    Some(text_at(current_condition(object, ACTIVE)?, "/status") == Some("True"))
}

fn current_condition<'a>(object: &'a Value, kind: &str) -> Option<&'a Value> {
    let generation = object.pointer("/metadata/generation");
    condition(object, kind).filter(|condition| condition.get("observedGeneration") == generation)
}

/// The message with which a policy's status names partly marked nodes.
pub fn reported_nodes(object: &Value) -> Option<&str> {
    text_at(condition(object, NODES_MARKED)?, "/message")
}

/// The message with which a policy's status names the classes that do not exist.
pub fn reported_classes(object: &Value) -> Option<&str> {
    text_at(condition(object, CLASSES_EXIST)?, "/message")
}

fn condition<'a>(object: &'a Value, kind: &str) -> Option<&'a Value> {
    let conditions = object.pointer("/status/conditions")?.as_array()?;
    conditions.iter().find(|condition| text_at(condition, "/type") == Some(kind))
}

/// All that a policy's status reports.
pub struct Findings<'a> {
    /// From [`judge`].
    pub judgement: &'a Judgement,
    /// Why its namespace has no room for it.
    pub over_quota: Option<QuotaExceeded>,
    /// Whether it is in force, and the API server has been told to send its pods.
    pub is_active: bool,
    /// A message that names the nodes with only its reserved label or only its reserved taint.
    pub partly_marked_nodes: Option<&'a str>,
    /// A message that names the classes which it injects and the cluster lacks.
    pub missing_classes: Option<&'a str>,
    /// False if the object would be too large to store with a copy of its spec.
    pub copy_spec: bool,
    /// The counts and times, by their names in [`FIGURES`].
    pub figures: &'a Map<String, Value>,
}

/// The status that `object` should have, or `None` if it has it. `now` is an RFC 3339 time.
pub fn new_status(object: &Value, findings: &Findings, now: &str) -> Option<Value> {
    let &Findings {
        judgement,
        over_quota,
        is_active,
        partly_marked_nodes,
        missing_classes,
        copy_spec,
        figures,
    } = findings;
    let Judgement { in_force, error } = judgement;
    let reason = AcceptedReason::of(error.is_none(), in_force.is_some(), over_quota.is_some());
    // Not the message, which two versions of usher would take turns to reword during an upgrade.
    if reported_reason(object) == Some(reason)
        && reported_active(object) == Some(is_active)
        && reported_nodes(object) == partly_marked_nodes
        && reported_classes(object) == missing_classes
        && FIGURES
            .iter()
            .all(|name| object.get("status").and_then(|it| it.get(name)) == figures.get(*name))
    {
        return None;
    }
    // Without the copy, the last valid spec of an invalid edit would be lost.
    let copy_spec = copy_spec || error.is_some();
    let message = match (over_quota, error, in_force) {
        (Some(cause), ..) => format!("The policy is not applied: {cause}"),
        (_, Some(error), Some(_)) => format!("The last valid spec stays in force: {error}"),
        (_, Some(error), None) => format!("The policy is not applied: {error}"),
        (_, None, _) if copy_spec => "The policy is valid.".into(),
        (_, None, _) => "The policy is valid. It is too large for its status to hold a copy of \
            its spec, so it would stop being applied if an invalid edit were stored."
            .into(),
    };
    let new_condition = |kind: &str, holds: bool, reason: Value, message: &str| {
        let status = if holds { "True" } else { "False" };
        let old = condition(object, kind).filter(|old| text_at(old, "/status") == Some(status));
        json!({
            "type": kind,
            "status": status,
            "reason": reason,
            "message": message,
            "observedGeneration": object.pointer("/metadata/generation"),
            "lastTransitionTime": old.and_then(|old| text_at(old, "/lastTransitionTime")).unwrap_or(now),
        })
    };
    let accepted =
        new_condition("Accepted", reason == AcceptedReason::Valid, json!(reason), &message);
    let (active_reason, active_message) =
        match (is_active, in_force.is_some() && over_quota.is_none()) {
            (true, _) => (
                "Registered",
                "When usher last ran, it had told the API server to send it this policy's pods.",
            ),
            (false, true) => (
                "NotRegistered",
                "The API server has not been told to send usher this policy's pods. \
            If that lasts, check that usher's webhook configurations exist, and read its log.",
            ),
            (false, false) => {
                ("NotAccepted", "The policy is not applied. The condition Accepted says why.")
            }
        };
    let active = new_condition(ACTIVE, is_active, active_reason.into(), active_message);
    let nodes = partly_marked_nodes
        .map(|message| new_condition(NODES_MARKED, false, "PartlyMarkedNodes".into(), message));
    let classes = missing_classes
        .map(|message| new_condition(CLASSES_EXIST, false, "MissingClass".into(), message));
    let conditions: Vec<_> = [accepted, active].into_iter().chain(nodes).chain(classes).collect();
    let spec = object.pointer(if error.is_none() { "/spec" } else { "/status/acceptedSpec" });
    let mut status = figures.clone();
    status.insert("conditions".into(), conditions.into());
    status.extend(spec.filter(|_| copy_spec).map(|spec| ("acceptedSpec".into(), spec.clone())));
    Some(status.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reservation() -> Value {
        json!({
            "apiVersion": API_VERSION,
            "kind": "ClusterUsherPolicy",
            "metadata": {"name": "gpu", "generation": 1},
            "spec": {"match": {"namespaces": ["ml"]}, "reserve": {"label": "gpu"}},
        })
    }

    /// Writes the status, checks that it then needs no write, and gives the policy in force.
    fn settle(object: &mut Value, now: &str) -> Option<Policy> {
        let judgement = &judge(object);
        let findings = Findings {
            judgement,
            over_quota: None,
            is_active: true,
            partly_marked_nodes: None,
            missing_classes: None,
            copy_spec: true,
            figures: &Map::new(),
        };
        let status = |object: &Value| new_status(object, &findings, now);
        object["status"] = status(object).unwrap();
        assert_eq!(status(object), None);
        assert_eq!(judge(object).in_force, judgement.in_force);
        judgement.in_force.clone()
    }

    #[test]
    fn an_invalid_edit_leaves_the_last_valid_spec_in_force() {
        let mut object = reservation();
        let first = settle(&mut object, "monday");
        assert!(first.is_some());

        for generation in [2, 3] {
            object["metadata"]["generation"] = generation.into();
            object["spec"]["mdoe"] = "Audit".into();
            assert_eq!(settle(&mut object, &format!("day {generation}")), first);
            let condition = &object["status"]["conditions"][0];
            assert_eq!(condition["reason"], "InvalidEdit");
            assert_eq!(condition["observedGeneration"], generation);
            assert_eq!(condition["lastTransitionTime"], "day 2");
            assert!(condition["message"].as_str().unwrap().contains("spec.mdoe"));
        }

        object["metadata"]["generation"] = 4.into();
        object["spec"] = json!({"match": {"allPods": true}, "reserve": {"label": "other"}});
        assert_ne!(settle(&mut object, "friday"), first);
        assert_eq!(object["status"]["acceptedSpec"], object["spec"]);
    }

    #[test]
    fn a_policy_that_never_was_valid_is_not_applied() {
        let mut object = reservation();
        object["mode"] = "Audit".into();
        assert_eq!(settle(&mut object, "monday"), None);
        assert_eq!(object["status"]["conditions"][0]["reason"], "Invalid");
        assert_eq!(object["status"].get("acceptedSpec"), None);
    }
}
