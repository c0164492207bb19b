//! DaemonSets. Theirs is the only template that usher changes, because their controller picks nodes
//! from it before any pod reaches admission.

use serde_json::json;
use serde_json::value::RawValue;

use super::objects::{Managers, WorkloadObject, members, read, read_bounded};
use super::ownership::{self, Apply, Revision};
use super::response::Reply;
use crate::engine::{
    self, Annotations, Context, Outcome, POLICIES_ANNOTATION, RECORD_ANNOTATION,
    REMAINING_ANNOTATION, Undecidable,
};
use crate::placement::change::{self, Patch, RecordOf, is_changeable};
use crate::placement::{Metadata, Pod, SortedMap};
use crate::policy::PolicySet;
use crate::workload::{Kind, Predicted};

/// A second call for the same request would take what the first added for part of the owner's apply.
/// So the first leaves this condition in the status, which the API server discards before storing.
const ALREADY_PLACED: &str = "placement.usher/AlreadyPlaced";

const TEMPLATE_METADATA: &str = "/spec/template/metadata";

/// A write to a DaemonSet that concerns usher.
#[derive(Debug)]
pub(super) struct DaemonSetWrite {
    pub metadata: Metadata,
    received: Pod,
    /// The template without what is usher's in it.
    pub authored: Pod,
    /// The stored template, if the write changes nothing in it but what usher can change too.
    stored: Option<Pod>,
    /// Whether the write changes the template at all. If not, it can only claim entries.
    changes_template: bool,
    is_apply: bool,
    is_server_side: bool,
    has_status: bool,
}

impl DaemonSetWrite {
    /// `None` for a write that neither changes the template nor can claim any of it. Such a write
    /// must not start a rollout, whatever the policies now say.
    pub fn read(
        new: WorkloadObject,
        old: Option<WorkloadObject>,
        field_manager: Option<&str>,
    ) -> Result<Option<Self>, String> {
        let Some(template) = new.template(Kind::DaemonSet) else { return Ok(None) };
        let old_template = old.and_then(|old| old.template(Kind::DaemonSet));
        let changes_template = old_template.map(RawValue::get) != Some(template.get());
        let mentions =
            |part: Option<&RawValue>, text| part.is_some_and(|it| it.get().contains(text));
        let has_record = mentions(Some(template), RECORD_ANNOTATION)
            || mentions(new.metadata, REMAINING_ANNOTATION);
        if !changes_template && !has_record {
            return Ok(None);
        }
        let (metadata, received) = (new.read_metadata()?, read_bounded::<Pod>(template)?);
        let old_metadata = old.map_or(Ok(Metadata::default()), |old| old.read_metadata())?;
        let stored: Option<Pod> = old_template.map(read_bounded).transpose()?;
        let concerns_record = has_record || mentions(old_template, RECORD_ANNOTATION);
        let (managers, old_managers) = match concerns_record || field_manager.is_some() {
            true => (read_managers(Some(new))?, read_managers(old)?),
            false => Default::default(),
        };
        let now = Revision { metadata: &metadata, template: &received, managers: &managers };
        let before = stored.as_ref().map(|template| Revision {
            metadata: &old_metadata,
            template,
            managers: &old_managers,
        });
        let is_reinvoked = mentions(new.status, ALREADY_PLACED);
        let apply = Apply::find(field_manager, now, before).filter(|_| !is_reinvoked);
        if !changes_template && apply.is_none() {
            return Ok(None);
        }
        let authored = match concerns_record {
            true => ownership::authored(apply.as_ref(), now, before),
            false => received.clone(),
        };

        let (is_apply, has_status) = (apply.is_some(), new.status.is_some());
        let is_server_side = matches!(apply, Some(Apply::ServerSide { .. }));
        let stored = match stored.zip(old_template) {
            Some((stored, text)) if is_same_otherwise((&stored, text), (&received, template))? => {
                Some(stored)
            }
            _ => None,
        };
        Ok(Some(Self {
            metadata,
            received,
            authored,
            stored,
            changes_template,
            is_apply,
            is_server_side,
            has_status,
        }))
    }

    pub fn place<'p>(&self, set: &'p PolicySet, cx: &Context) -> Result<Reply<'p>, Undecidable> {
        let Self { metadata, received, authored, .. } = self;
        if !self.changes_template {
            return Ok(self.patch(Reply::default(), received, Annotations::of(received)));
        }
        let predicted = Predicted::new("apps", "DaemonSet", metadata, authored.clone());
        let placed = engine::place_template(set, predicted, cx)?;
        let template = placed.template(authored);
        let template = template.as_ref().unwrap_or(authored);
        let reply = Reply::of_decision(&placed.decision, placed.audits);
        if matches!(placed.decision.outcome, Outcome::Refused(_)) {
            return Ok(reply);
        }
        let annotations =
            Annotations::for_decision(&placed.decision, RecordOf::Template, authored, template);
        Ok(self.patch(reply, template, annotations))
    }

    fn patch<'p>(&self, reply: Reply<'p>, template: &Pod, annotations: Annotations) -> Reply<'p> {
        // New annotations alone would start a rollout, so an unchanged template keeps its own.
        let unchanged = self.stored.as_ref().filter(|stored| change::same_fields(stored, template));
        let remaining = unchanged
            .filter(|stored| {
                let recorded = engine::undo_template(&SortedMap::new(), stored);
                !change::same_fields(&recorded, &self.authored)
            })
            .and_then(|stored| engine::remaining_annotation(&self.authored, stored));
        let annotations = unchanged.map_or(annotations, Annotations::of);

        let mut patch = Patch::default();

        if !change::same_fields(&self.received, template)
            || annotations != Annotations::of(&self.received)
        {
            let spec = "/spec/template/spec";
            change::patch_fields(&mut patch, TEMPLATE_METADATA, spec, &self.received, template);
            if let Err(refusal) =
                annotations.write(&mut patch, TEMPLATE_METADATA, &self.received, template)
            {
                return Reply::of_refusal(&refusal);
            }
            // A client-side apply says what it holds, so there only a removal could be misread.
            let removes = || !change::rules_only_in(&self.authored, template).is_empty();
            if self.is_server_side || (self.is_apply && removes()) {
                let conditions = json!([{"type": ALREADY_PLACED, "status": "True"}]);
                match self.has_status {
                    true => patch.put("/status/conditions", &conditions),
                    false => patch.put("/status", &json!({"conditions": conditions})),
                }
            }
        }
        let note = [(REMAINING_ANNOTATION, remaining.as_deref())];
        patch.annotate("/metadata", &self.metadata.annotations, &note);
        reply.with_patch(patch)
    }
}

fn read_managers(object: Option<WorkloadObject>) -> Result<Managers, String> {
    object.and_then(|it| it.metadata).map_or(Ok(Managers::default()), read)
}

/// Whether two templates, each with its text, differ only in what usher can change.
fn is_same_otherwise(one: (&Pod, &RawValue), other: (&Pod, &RawValue)) -> Result<bool, String> {
    let annotations = |pod: &Pod| {
        let mut others = pod.metadata.annotations.clone();
        others.retain(|key, _| key != RECORD_ANNOTATION && key != POLICIES_ANNOTATION);
        others
    };
    let section = |template, name: &str| {
        let sections: SortedMap<Option<&RawValue>> = read(template)?;
        let is_ushers = |member: &str| member == "annotations" || is_changeable(name, member);
        sections.get(name).copied().flatten().map(|it| members(it, is_ushers)).transpose()
    };
    Ok(annotations(one.0) == annotations(other.0)
        && section(one.1, "metadata")? == section(other.1, "metadata")?
        && section(one.1, "spec")? == section(other.1, "spec")?)
}
