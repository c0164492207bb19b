//! The kinds of request that usher registers for, and the updates among them that concern it.
//!
//! Labels and finalizers must stay editable while usher is down, or Jobs could not finish. So every
//! entry for updates has a condition on what changed.

use serde_json::{Value, json};

use super::cel::any;
use crate::admission::{Hook, LAST_APPLIED};
use crate::engine::{POLICIES_ANNOTATION, RECORD_ANNOTATION, REMAINING_ANNOTATION};
use crate::placement::change::frozen_spec_fields;
use crate::policy::{self, Scope, crd};

const WRITES: [&str; 2] = ["CREATE", "UPDATE"];
const LIFTS_LAST_GATE: &str =
    "has(oldObject.spec.schedulingGates) && !has(object.spec.schedulingGates)";

/// One kind of request, on one hook.
pub(super) struct RequestClass {
    pub name: &'static str,
    pub hook: Hook,
    pub rules: Value,
    /// A condition that every request must meet, whatever the policies say.
    pub gate: Option<String>,
}

fn rule(group: &str, resources: &[&str], operations: &[&str]) -> Value {
    json!({"apiGroups": [group], "apiVersions": ["v1"], "resources": resources, "operations": operations, "scope": "Namespaced"})
}

impl RequestClass {
    pub fn new_pods(name: &'static str, hook: Hook) -> Self {
        Self { name, hook, rules: json!([rule("", &["pods"], &["CREATE"])]), gate: None }
    }

    pub fn pod_updates(name: &'static str, hook: Hook, gate: String) -> Self {
        Self { name, hook, rules: json!([rule("", &["pods"], &["UPDATE"])]), gate: Some(gate) }
    }

    pub fn daemon_sets(name: &'static str, gate: String) -> Self {
        let rules = json!([rule("apps", &["daemonsets"], &WRITES)]);
        Self { name, hook: Hook::Mutate, rules, gate: Some(gate) }
    }

    pub fn workloads() -> Self {
        let rules = json!([
            rule("", &["podtemplates", "replicationcontrollers"], &WRITES),
            rule("apps", &["deployments", "replicasets", "statefulsets"], &WRITES),
            rule("batch", &["cronjobs", "jobs"], &WRITES),
        ]);
        // Nobody reads the warnings of a Deployment's ReplicaSets or a CronJob's Jobs.
        let from_a_person = "!request.userInfo.username.matches(\
            '^system:(kube-controller-manager|serviceaccount:kube-system:(deployment|cronjob)-controller)$')";
        let changes = ["?template", "?spec.?template", "?spec.?jobTemplate"].map(changes);
        let gate = format!("{from_a_person} && {}", is_new_or(any(changes)));
        Self { name: "workloads", hook: Hook::Validate, rules, gate: Some(gate) }
    }

    pub fn policies() -> Self {
        let rules = json!([{
            "apiGroups": [policy::GROUP], "apiVersions": [policy::VERSION], "resources": Scope::ALL.map(crd::plural),
            "operations": WRITES, "scope": "*",
        }]);
        let gate = Some(is_new_or(changes("metadata.generation")));
        Self { name: "policies", hook: Hook::Validate, rules, gate }
    }
}

fn changes(path: &str) -> String {
    format!("object.{path} != oldObject.{path}")
}

fn is_new_or(condition: String) -> String {
    any(["request.operation != 'UPDATE'".into(), condition])
}

fn had_annotation(metadata: &str, key: &str) -> String {
    format!("oldObject.{metadata}.?annotations[?'{key}'].hasValue()")
}

fn changes_placement() -> String {
    any(frozen_spec_fields().into_iter().map(|field| changes(&format!("spec.?{field}"))))
}

/// An update of the placement of a pod that usher has changed.
pub(super) fn is_restored() -> String {
    let was_placed =
        [POLICIES_ANNOTATION, RECORD_ANNOTATION].map(|key| had_annotation("metadata", key));
    format!("{} && {}", any(was_placed), changes_placement())
}

/// The same, or an update of a gated pod that usher would decide on.
pub(super) fn is_restored_or_gated(has_reservations: bool) -> String {
    let narrows = any(["spec.?nodeSelector", "spec.?affinity"].map(changes));
    let narrows = format!("has(oldObject.spec.schedulingGates) && {narrows}");
    any([is_restored(), narrows]
        .into_iter()
        .chain(has_reservations.then(|| LIFTS_LAST_GATE.into())))
}

/// An update that could let a pod which has no node yet onto a reserved one.
pub(super) fn could_newly_reach() -> String {
    any([format!("!has(object.spec.nodeName) && {}", changes_placement()), LIFTS_LAST_GATE.into()])
}

/// A new DaemonSet, or an update of its template.
pub(super) fn writes_template() -> String {
    is_new_or(changes("spec.template"))
}

/// An update of a template that usher has changed. An apply counts even if it changes nothing, since
/// it can make usher's entries the owner's.
pub(super) fn writes_placed_template() -> String {
    let was_placed = any([
        had_annotation("spec.template.metadata", RECORD_ANNOTATION),
        had_annotation("metadata", REMAINING_ANNOTATION),
    ]);
    let is_applied = "has(request.options) && has(request.options.fieldManager) \
        && object.metadata.?managedFields.orValue([]).exists(m, m.operation == 'Apply' \
        && m.manager == request.options.fieldManager)";
    let last_applied = changes(&format!("metadata.?annotations[?'{LAST_APPLIED}']"));
    let writes = any([changes("spec.template"), last_applied, is_applied.into()]);
    format!("request.operation == 'UPDATE' && {was_placed} && {writes}")
}
