//! Placing the pods of a manifest, by changing its template.

use json_patch::jsonptr::Pointer;
use serde_json::{Map, Value};

use super::{
    Audit, Context, Decision, Outcome, POLICIES_ANNOTATION, Patch, Refusal, Undecidable, audits,
    daemon, decide,
};
use crate::manifest::{InvalidField, PodSpecPath, predict};
use crate::placement::logic::{Budget, Narrowing, Rule};
use crate::placement::{NodeSelectorTerm, Operator, Placement, Requirement};
use crate::policy::PolicySet;
use crate::workload::{Kind, Predicted};

#[derive(Debug)]
pub struct Placed<'p> {
    /// The pod that was decided on.
    pub predicted: Predicted,
    pub decision: Decision<'p>,
    pub audits: Vec<Audit<'p>>,
}

#[derive(Debug, thiserror::Error)]
pub enum PlaceError {
    #[error(transparent)]
    InvalidField(#[from] InvalidField),
    #[error(transparent)]
    Undecidable(#[from] Undecidable),
}

/// Changes one site of a manifest so that its pods come out as the webhook would place them.
/// A DaemonSet's template is first freed of what usher added before, even if it is then refused.
pub fn place<'p>(
    set: &'p PolicySet,
    manifest: &mut Value,
    site: &PodSpecPath,
    cx: &Context,
) -> Result<Placed<'p>, PlaceError> {
    let daemon_template = Kind::of(manifest) == Some(Kind::DaemonSet);
    let mut spellings = Vec::new();
    if daemon_template {
        spellings = daemon::spellings(manifest);
        daemon::reset(manifest);
    }
    let predicted = predict(manifest, site)?;
    let cx = Context { daemon_template, ..*cx };
    let mut decision = decide(set, &predicted.pod, &cx)?;
    let audits = audits(set, &predicted.pod, &cx, &decision);
    if let Outcome::Placed(placement) = &decision.outcome {
        let before = predicted.written();
        match within_means(site, &before, predicted.to_write(placement)) {
            Some(after) if after == before => {}
            Some(after) => {
                let unplaced = daemon_template.then(|| daemon::fields(manifest));
                write(manifest, site, &before, &after, &decision.annotation(&predicted.pod))?;
                unplaced.into_iter().for_each(|unplaced| daemon::record(manifest, &unplaced));
            }
            None => decision.outcome = Outcome::Refused(Refusal::TooComplex),
        }
    }
    daemon::respell(manifest, spellings);
    Ok(Placed { predicted, decision, audits })
}

/// The placement in the fields that the site has.
fn within_means(site: &PodSpecPath, before: &Placement, mut after: Placement) -> Option<Placement> {
    let lacks = |field: &str| site.lacks.iter().any(|lacking| lacking == field);
    if lacks("nodeSelector") {
        let selector = std::mem::replace(&mut after.node_selector, before.node_selector.clone());
        let added =
            selector.iter().filter(|(key, value)| before.node_selector.get(key) != Some(value));
        let term = [NodeSelectorTerm::of(
            added.map(|(key, value)| Requirement::new(key.clone(), Operator::In, [value.clone()])),
        )];
        // A selector that is written there all the same says nothing about the pods.
        let written = std::mem::take(&mut after.node_selector);
        let (rules, budget) = ([Rule::any_of(&term)], Budget::default());
        Narrowing { lenient: true, ..Narrowing::new(&rules, &budget) }.apply(&mut after).ok()?;
        after.node_selector = written;
    }
    if lacks("tolerations") {
        after.tolerations.clone_from(&before.tolerations);
    }
    if lacks("affinity") {
        after.affinity.clone_from(&before.affinity);
    }
    if lacks("topologySpreadConstraints") {
        after.topology_spread_constraints.clone_from(&before.topology_spread_constraints);
    }
    if lacks("schedulerName") {
        after.scheduler_name.clone_from(&before.scheduler_name);
    }
    Some(after)
}

fn write(
    manifest: &mut Value,
    site: &PodSpecPath,
    before: &Placement,
    after: &Placement,
    policies: &str,
) -> Result<(), InvalidField> {
    let mut patch = Patch::default();
    patch.placement(site.spec.as_str(), before, after);
    object_at(manifest, &site.spec)?;
    let unwritable = |cause: serde_json::Error| InvalidField {
        pointer: site.spec.to_string(),
        message: cause.to_string(),
    };
    // serde reads an empty list as an empty struct, so only the patch finds that it is no map.
    json_patch::patch(manifest, &patch.into_operations().map_err(unwritable)?)
        .map_err(|failed| not_a_map(failed.path.parent().unwrap_or(&site.spec)))?;
    if let Some(metadata) = &site.metadata {
        object_at(manifest, &metadata.with_trailing_token("annotations"))?
            .insert(POLICIES_ANNOTATION.into(), policies.into());
    }
    Ok(())
}

/// The object at a pointer, made along with its parents where they are absent or null.
pub(super) fn object_at<'v>(
    mut value: &'v mut Value,
    at: &Pointer,
) -> Result<&'v mut Map<String, Value>, InvalidField> {
    for token in at {
        value = match value {
            Value::Array(items) => {
                token.decoded().parse().ok().and_then(|at: usize| items.get_mut(at))
            }
            other => {
                as_object(other).map(|fields| fields.entry(token.decoded()).or_insert(Value::Null))
            }
        }
        .ok_or_else(|| not_a_map(at))?;
    }
    as_object(value).ok_or_else(|| not_a_map(at))
}

fn not_a_map(at: &Pointer) -> InvalidField {
    InvalidField { pointer: at.to_string(), message: "expected a map".into() }
}

fn as_object(value: &mut Value) -> Option<&mut Map<String, Value>> {
    if value.is_null() {
        *value = Map::new().into();
    }
    value.as_object_mut()
}
