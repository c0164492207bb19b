//! Places every pod template of one object from a file, for `mutate` and `test` alike.

use json_patch::jsonptr::{Pointer, PointerBuf};
use serde_json::{Map, Value};

use crate::engine::{self, Context, Outcome, PlaceError, RECORD_ANNOTATION};
use crate::files::{Document, Loaded, Origin, Problem};
use crate::manifest::{Found, InvalidField, find_sites, is_misnamed};
use crate::placement::Placement;

#[derive(Default)]
pub struct Placing {
    pub sites: Vec<PlacedSite>,
    pub refusals: Vec<Problem>,
    pub warnings: Vec<Problem>,
}

pub struct PlacedSite {
    pub spec: PointerBuf,
    /// What its pods get, with the tolerations that Kubernetes adds.
    pub placement: Placement,
}

/// `hint` says how to supply a namespace's labels, should a policy need them.
pub fn place(
    object: &mut Document,
    loaded: &Loaded,
    namespace: &str,
    hint: &str,
) -> Result<Placing, Problem> {
    object.check_is_object()?;
    if is_misnamed(&object.value) {
        let (version, kind) = (object.text_at("/apiVersion"), object.text_at("/kind"));
        return Err(object
            .origin
            .within(["kind"])
            .problem(format_args!("{version} has no kind `{kind}`")));
    }
    let Found { spots, strays, misses, misfits } = find_sites(&object.value, &loaded.layouts);
    let cx = Context::new(namespace, &loaded.state);
    if let Some(misfit) = misfits.first() {
        return Err(about(object, misfit));
    }
    let warnings = misses.iter().map(|miss| about(object, miss)).collect();
    let mut placing = Placing { warnings, ..Placing::default() };
    if let Some(stray) = strays.first() {
        let (title, path) = (object.title(), dotted(stray));
        let message =
            format!("{title}: usher knows no layout for {path}, so those pods are not placed");
        placing.warnings.push(origin_of(object, stray).problem(message));
    }
    let was_recorded =
        annotations(&mut object.value).is_some_and(|all| all.contains_key(RECORD_ANNOTATION));
    for spot in &spots {
        let site = &spot.site;
        let placed =
            spot.edit(&mut object.value, |value| engine::place(&loaded.set, value, site, &cx));
        let say = |message: &dyn std::fmt::Display| {
            let part =
                if spots.len() > 1 { format!(" at {}", dotted(&site.spec)) } else { String::new() };
            object.origin.problem(format_args!("{}{part}: {message}", object.title()))
        };
        let placed = placed.map_err(|error| match error {
            PlaceError::Undecidable(cause) => say(&format_args!("{cause}; {hint}")),
            PlaceError::InvalidField(cause) => unreadable(object, &cause),
        })?;
        if let Outcome::Refused(refusal) = &placed.decision.outcome {
            placing.refusals.push(say(&format_args!("refused: {refusal}")));
        }
        placing.warnings.extend(placed.decision.warnings().iter().map(|warning| say(warning)));
        placing.warnings.extend(placed.audits.iter().map(|audit| say(audit)));
        if let Some(placement) = placed.decision.placement(&placed.predicted.pod) {
            placing
                .sites
                .push(PlacedSite { spec: site.spec.clone(), placement: placement.clone() });
        }
    }
    // The record tells a later pass, or a webhook with other policies, to undo the change. What is
    // placed offline is the manifest's own, for a DaemonSet as for any other kind.
    if !was_recorded && let Some(annotations) = annotations(&mut object.value) {
        annotations.shift_remove(RECORD_ANNOTATION);
    }
    Ok(placing)
}

/// A problem of the object as a whole, under its kind and name.
pub fn about(object: &Document, message: &str) -> Problem {
    object.origin.problem(format_args!("{}: {message}", object.title()))
}

fn annotations(workload: &mut Value) -> Option<&mut Map<String, Value>> {
    workload.pointer_mut("/spec/template/metadata/annotations")?.as_object_mut()
}

/// The object's own namespace, if it names one.
pub fn namespace_of(object: &Document) -> Option<String> {
    Some(object.text_at("/metadata/namespace")).filter(|name| !name.is_empty()).map(str::to_owned)
}

pub fn unreadable(object: &Document, cause: &InvalidField) -> Problem {
    origin_of(object, Pointer::parse(&cause.pointer).unwrap_or(Pointer::root())).problem(cause)
}

pub fn origin_of(object: &Document, at: &Pointer) -> Origin {
    object.origin.within(at.tokens().map(|token| token.decoded().into_owned()))
}

pub fn dotted(at: &Pointer) -> String {
    at.tokens().map(|token| token.decoded().into_owned()).collect::<Vec<_>>().join(".")
}
