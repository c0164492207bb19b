//! Which entries of a DaemonSet's template are its owner's, and which are usher's.
//!
//! An owner claims an entry by applying it. Any other claim in `managedFields` proves nothing. Most
//! placement fields are atomic, so an owner who edits one entry claims the whole field, with what
//! usher added to it.

use serde::Deserialize;

use super::limits;
use super::objects::{Managers, WorkloadObject};
use crate::engine::{self, RECORD_ANNOTATION, REMAINING_ANNOTATION};
use crate::placement::change::{self, ManagedFields, Record, Resent, UndoLimits, sent_fields};
use crate::placement::{Metadata, Pod};
use crate::workload::Kind;

/// The annotation in which `kubectl apply` keeps the manifest.
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// These commands save whatever they send in that annotation, if the object has it already.
const RESAVING_COMMANDS: [&str; 2] = ["kubectl-create", "kubectl-replace"];

const TEMPLATE: [&str; 2] = ["spec", "template"];

/// A DaemonSet as it is before or after a write.
#[derive(Clone, Copy)]
pub(super) struct Revision<'a> {
    pub metadata: &'a Metadata,
    pub template: &'a Pod,
    pub managers: &'a Managers<'a>,
}

/// A write that brings the owner's manifest.
pub(super) enum Apply<'a> {
    ClientSide,
    ServerSide {
        /// The template's fields that the manifest has.
        sent: ManagedFields<'a>,
        /// Those, and the ones that it had the time before.
        sent_or_dropped: ManagedFields<'a>,
    },
}

impl<'a> Apply<'a> {
    /// The apply that a write is, if it is one. `manager` is the client's name.
    pub fn find(
        manager: Option<&str>,
        now: Revision<'a>,
        before: Option<Revision<'a>>,
    ) -> Option<Self> {
        let server_side = manager.and_then(|name| {
            // A client may use one name for its applies and its patches. A patch dates its `Update`
            // entry anew or adds to it, while an apply can only take from that entry.
            let updated = now.managers.updates_by(name);
            let was_updated = before.map(|it| it.managers.updates_by(name)).unwrap_or_default();
            if updated.0 > was_updated.0 || updated.1 > was_updated.1 {
                return None;
            }
            let applied = |earlier: Option<Revision<'a>>| {
                let revisions = [now].into_iter().chain(earlier);
                let sets = revisions.flat_map(|it| it.managers.fields_of(name, "Apply"));
                ManagedFields::new(sets).below(TEMPLATE)
            };
            Some(Self::ServerSide { sent: applied(None)?, sent_or_dropped: applied(before)? })
        });
        let is_client_side = || {
            now.last_applied().is_some()
                && now.last_applied() != before.and_then(Revision::last_applied)
                && !now.last_applied_is_an_export()
        };
        server_side.or_else(|| is_client_side().then_some(Self::ClientSide))
    }
}

impl<'a> Revision<'a> {
    fn last_applied(self) -> Option<&'a str> {
        self.metadata.annotations.value(LAST_APPLIED)
    }

    /// Whether the saved manifest is only a copy of a placed DaemonSet, which nobody has applied.
    fn last_applied_is_an_export(self) -> bool {
        let sets = RESAVING_COMMANDS.iter().flat_map(|it| self.managers.fields_of(it, "Update"));
        self.last_applied().is_some_and(|text| text.contains(RECORD_ANNOTATION))
            && ManagedFields::new(sets).below(["metadata", "annotations", LAST_APPLIED]).is_some()
    }

    /// The owner's entries in the saved manifest.
    fn applied_template(self) -> Option<Pod> {
        let text = self.last_applied()?;
        limits::TREE.check(text.as_bytes()).ok()?;
        let manifest: WorkloadObject = serde_json::from_str(text).ok()?;
        let template = Pod::deserialize(manifest.template(Kind::DaemonSet)?).ok()?;
        if self.last_applied_is_an_export() {
            return Some(engine::undo_template(
                &manifest.read_metadata().ok()?.annotations,
                &template,
            ));
        }
        Some(template)
    }

    fn record(self) -> Option<Record> {
        engine::record_in_force(&self.metadata.annotations, self.template)
    }

    fn record_annotations(self) -> [Option<&'a str>; 2] {
        [
            self.template.metadata.annotations.value(RECORD_ANNOTATION),
            self.metadata.annotations.value(REMAINING_ANNOTATION),
        ]
    }
}

/// The template that a write brings, without what is usher's in it.
pub(super) fn authored(apply: Option<&Apply>, now: Revision, before: Option<Revision>) -> Pod {
    let mut owned: Vec<Pod> = now.applied_template().into_iter().collect();
    let resent = match apply {
        Some(Apply::ServerSide { sent, sent_or_dropped }) => {
            owned.push(sent_fields(now.template, sent));
            Resent::Listed(sent_or_dropped)
        }
        Some(Apply::ClientSide) => Resent::Everything,
        None => Resent::Nothing,
    };
    let sent = now.managers.all();
    let [record, remaining] = now.record_annotations();
    let [old_record, old_remaining] = before.map(Revision::record_annotations).unwrap_or_default();
    let is_sent = |path: &[&str], key| {
        sent.below(path.iter().copied().chain(["metadata", "annotations", key])).is_some()
    };
    let brings_record = (record != old_record && is_sent(&TEMPLATE, RECORD_ANNOTATION))
        || (remaining != old_remaining && is_sent(&[], REMAINING_ANNOTATION));
    if !brings_record {
        // A patch that replaces the template's annotations loses the record, and claims nothing.
        let lost_it = |before: &Revision| {
            record.is_none()
                && apply.is_none()
                && now.managers.is_of_stored_object()
                && is_same_but_for_annotations(before.template, now.template)
        };
        let record = before.filter(lost_it).unwrap_or(now).record();
        return engine::undone(
            now.template,
            record,
            UndoLimits { owned: &owned, resent, only_listed: None },
        );
    }

    // The client's record, as from `kubectl rollout undo`, may be forged or out of date. It holds only
    // in the fields that a client has sent, and not for what the stored record gives to the owner.
    let listed = sent.below(TEMPLATE).unwrap_or_default();
    owned.extend(before.map(|it| engine::undo_template(&it.metadata.annotations, it.template)));
    let limits = UndoLimits { owned: &owned, resent, only_listed: Some(&listed) };
    let partly_undone = engine::undone(now.template, now.record(), limits);
    // No client has touched the other fields, so the stored record still holds for them.
    owned.push(sent_fields(&partly_undone, &listed));
    let limits = UndoLimits { owned: &owned, resent: Resent::Listed(&listed), only_listed: None };
    engine::undone(&partly_undone, before.and_then(Revision::record), limits)
}

fn is_same_but_for_annotations(one: &Pod, other: &Pod) -> bool {
    let mut one = one.clone();
    one.metadata.annotations.clone_from(&other.metadata.annotations);
    change::same_fields(&one, other)
}
