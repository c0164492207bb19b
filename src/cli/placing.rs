//! Places every pod template of one object from a file, for `mutate` and `test` alike.

use std::fmt::Display;

use json_patch::jsonptr::PointerBuf;
use serde_json::{Value, json};

use super::intake::{self, dotted};
use crate::engine::{Context, Outcome, replica_placed_differently};
use crate::files::{Diagnostic, Document, Loaded};
use crate::manifest::{self, Contents, Edited, PlaceError, PodSpecPath, PodTemplate};
use crate::placement::{Pod, PodSpec};
use crate::policy::Attributes;

/// The result of placing the pods of one object.
#[derive(Default)]
pub struct Placing {
    /// The pod templates that were admitted.
    pub sites: Vec<PlacedSite>,
    /// The pods that were refused, or that a policy covers but usher could not place.
    pub refusals: Vec<Diagnostic>,
    /// Why no one template can hold the placement, where a StatefulSet's replicas differ in it.
    pub differing_replicas: Option<Diagnostic>,
    /// The warnings of the policies, and about pods that usher could not see.
    pub warnings: Vec<Diagnostic>,
}

/// One pod template that was admitted.
pub struct PlacedSite {
    /// Where the manifest has its placement fields.
    pub spec: PointerBuf,
    /// The pod spec as it is written now, with the labels and annotations. For a custom resource, it is the one that its operator would write.
    pub written: Value,
    /// The spec that its pods get, with the tolerations that Kubernetes adds.
    pub pod: PodSpec,
    /// Whether its pods are a DaemonSet's.
    pub is_daemon_set: bool,
}

/// Places the `contents` of an object. `hint` says how to supply a namespace's labels, should a policy need them.
pub fn place(
    object: &mut Document,
    contents: &Contents,
    loaded: &Loaded,
    namespace: &str,
    hint: &str,
) -> Result<Placing, Diagnostic> {
    let cx = Context::new(namespace, &loaded.state);
    let mut placing = Placing::default();
    for template in &contents.templates {
        let edit = template.edit(&mut object.value, |workload, path| {
            let placed = manifest::place(&loaded.set, workload, path, &cx);
            placed.map(|placed| (placed, written_fields(workload, path)))
        });
        let Edited { result, inexpressible } =
            edit.map_err(|field| object.origin.invalid_field(&field))?;
        let say = |message: &dyn Display| match contents.templates.len() {
            1 => intake::about(object, message),
            _ => {
                let (title, site) = (object.title(), dotted(template.pointer()));
                object.origin.diagnostic(format_args!("{title} at {site}: {message}"))
            }
        };
        let (placed, written) = result.map_err(|error| match error {
            PlaceError::Undecidable(cause) => say(&format_args!("{cause}; {}", cause.remedy(hint))),
            PlaceError::InvalidField(field) => {
                object.origin.invalid_field(&template.locate(&object.value, field))
            }
        })?;
        if let Outcome::Refused(refusal) = &placed.decision.outcome {
            placing.refusals.push(say(&format_args!("refused: {refusal}")));
        }
        if let Some(number) = replica_placed_differently(&loaded.set, &placed.predicted.pod, &cx) {
            placing.differing_replicas = Some(say(&format_args!(
                "the policies place replica {number} differently from replica 0, which one template cannot \
                 express; leave those policies to the webhook"
            )));
        }
        placing.warnings.extend(placed.decision.warnings().iter().map(|warning| say(warning)));
        placing.warnings.extend(placed.audits.iter().map(|audit| say(audit)));
        let Some((after, written)) = placed.decision.pod(&placed.predicted.pod).zip(written) else {
            continue;
        };
        placing.refusals.extend(inexpressible.iter().map(|field| {
            say(&format_args!(
                "these pods inherit a `{field}` that the policies do not allow them, and the resource \
                 has no way to undo it here; set `{field}` at this place in the manifest yourself"
            ))
        }));
        let (_, path) = template.workload(&object.value);
        for field in left_out(path, &placed.predicted.pod, after) {
            let cause = "this resource has no such field";
            placing
                .warnings
                .push(say(&format_args!("the policies' `{field}` is left out: {cause}")));
        }
        let (pod, is_daemon_set) = (after.spec.clone(), placed.predicted.daemon_template);
        let spec = template.pointer().to_buf();
        placing.sites.push(PlacedSite { spec, written, pod, is_daemon_set });
    }

    let is_covered = |pods: &PodTemplate| {
        let (workload, path) = pods.workload(&object.value);
        let mut placed = workload.clone();
        // When in doubt, as when a namespace's labels are unknown, a policy may cover them.
        let is_admitted = manifest::place(&loaded.set, &mut placed, path, &cx)
            .is_ok_and(|placed| !matches!(placed.decision.outcome, Outcome::Refused(_)));
        !is_admitted || placed != *workload
    };
    let covered =
        contents.unmapped.iter().find(|field| field.pods.as_ref().is_some_and(is_covered));
    if let Some(field) = covered {
        let consequence = "cannot be placed, although a policy covers them";
        placing.refusals.push(intake::unmapped(object, field, consequence));
    } else if let Some(field) = contents.unmapped.first() {
        placing.warnings.push(intake::unmapped(object, field, "are not placed"));
    }
    Ok(placing)
}

fn written_fields(workload: &Value, path: &PodSpecPath) -> Option<Value> {
    let mut fields = workload.pointer(path.spec.as_str())?.as_object()?.clone();
    let metadata = workload.pointer(path.metadata.as_str());
    fields.extend(
        ["labels", "annotations"]
            .into_iter()
            .filter_map(|map| Some((map.to_owned(), metadata?.get(map)?.clone()))),
    );
    Some(fields.into())
}

/// The fields that the policies changed and that the site lacks. A node selector becomes affinity instead.
fn left_out(path: &PodSpecPath, before: &Pod, after: &Pod) -> Vec<&'static str> {
    if path.lacks.is_empty() {
        return Vec::new();
    }
    let [before, after] = [before, after].map(|pod| {
        let mut fields = json!(pod.spec.placement);
        json_patch::merge(&mut fields, &json!(Attributes::of(pod)));
        fields
    });
    let lacks_affinity = path.lacks.contains(&"affinity");
    let lost =
        path.lacks.iter().copied().filter(|&field| field != "nodeSelector" || lacks_affinity);
    lost.filter(|field| before.get(field) != after.get(field)).collect()
}
