//! Which entries of a DaemonSet's template its owner has made their own, by applying them.
//!
//! Any other claim in `managedFields` proves nothing. Most placement fields are atomic, so an owner
//! who edits one entry claims the whole field, with what usher added to it.

use serde::Deserialize;

use super::limits;
use super::objects::{Managers, WorkloadObject};
use crate::placement::Pod;
use crate::placement::change::{ManagedFields, Resent, sent_fields};
use crate::workload::Kind;

/// The annotation in which `kubectl apply` keeps the manifest.
pub(super) const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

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
    /// `manager` is the client's name, with the object's managers after and before the write.
    pub fn find(
        manager: Option<(&str, &Managers<'a>, &Managers<'a>)>,
        changes_last_applied: bool,
    ) -> Option<Self> {
        let server_side = manager.and_then(|(name, now, before)| {
            // A client may use one name for its applies and its patches. A patch dates its `Update`
            // entry anew or adds to it, while an apply can only take from that entry.
            let [updated, was_updated] = [now, before].map(|all| all.updates_by(name));
            if updated.0 > was_updated.0 || updated.1 > was_updated.1 {
                return None;
            }
            let applied = |all: &[&Managers<'a>]| {
                let sets = all.iter().flat_map(|managers| managers.applied_by(name));
                ManagedFields::new(sets).below(["spec", "template"])
            };
            Some(Self::ServerSide {
                sent: applied(&[now])?,
                sent_or_dropped: applied(&[now, before])?,
            })
        });
        server_side.or(changes_last_applied.then_some(Self::ClientSide))
    }

    /// Pods that hold the entries which are the owner's.
    pub fn owned(apply: Option<&Self>, last_applied: Option<&str>, template: &Pod) -> Vec<Pod> {
        let in_manifest = |text: &str| {
            limits::TREE.check(text.as_bytes()).ok()?;
            let manifest: WorkloadObject = serde_json::from_str(text).ok()?;
            Pod::deserialize(manifest.template(Kind::DaemonSet)?).ok()
        };
        let arrived = match apply {
            Some(Self::ServerSide { sent, .. }) => Some(sent_fields(template, sent)),
            Some(Self::ClientSide) | None => None,
        };
        last_applied.and_then(in_manifest).into_iter().chain(arrived).collect()
    }

    /// The fields that the write sets to all that the owner wants.
    pub fn resent<'s>(apply: Option<&'s Self>) -> Resent<'s> {
        match apply {
            Some(Self::ServerSide { sent_or_dropped, .. }) => Resent::Listed(sent_or_dropped),
            Some(Self::ClientSide) => Resent::Everything,
            None => Resent::Nothing,
        }
    }
}
