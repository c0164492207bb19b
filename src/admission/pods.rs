//! Pods: placed when they are created, kept as they were when they are updated, and guarded in both.

use std::borrow::Cow;

use super::objects::Managers;
use super::response::Reply;
use crate::engine::{self, Annotations, Context, Decision, RECORD_ANNOTATION, Undecidable};
use crate::placement::change::{self, Patch, Record, RecordOf, UndoLimits};
use crate::placement::{ClassKind, Pod, PodSpec};
use crate::policy::PolicySet;
use crate::state::State;

/// A pod that is being created.
#[derive(Debug)]
pub(super) struct NewPod {
    pub received: Box<Pod>,
    /// The pod with its record undone, if it came with one.
    pub authored: Option<Box<Pod>>,
    pub from_daemon_set_controller: bool,
}

impl NewPod {
    /// An author could forge a record, to strip what an earlier webhook forced. So a record that the
    /// client sent is undone only in the fields that the client sent too.
    pub fn undo(&mut self, record: Option<Record>, managers: &Managers) {
        let sent = managers.all();
        let only_listed = sent.below(["metadata", "annotations", RECORD_ANNOTATION]).map(|_| &sent);
        let limits = UndoLimits { only_listed, ..UndoLimits::default() };
        self.authored = Some(Box::new(engine::undone(&self.received, record, limits)));
    }

    /// The pod that policies are matched against.
    pub fn authored(&self) -> &Pod {
        self.authored.as_deref().unwrap_or(&self.received)
    }

    fn context<'a>(&self, cx: &Context<'a>) -> Context<'a> {
        Context { from_daemon_set_controller: self.from_daemon_set_controller, ..*cx }
    }

    pub fn place<'p>(&self, set: &'p PolicySet, cx: &Context) -> Result<Reply<'p>, Undecidable> {
        let (authored, cx) = (&*self.with_true_priority(cx.state), self.context(cx));
        let decision = engine::decide(set, authored, &cx)?;
        let reply = Reply::of_decision(&decision, engine::audits(set, authored, &cx, &decision));
        Ok(match decision.pod(authored).filter(|placed| !std::ptr::eq(*placed, &*self.received)) {
            Some(placed) => {
                let placed = &self.with_filled_in_fields(placed);
                let annotations =
                    Annotations::for_decision(&decision, RecordOf::Pod, authored, placed);
                with_patch(reply, &self.received, placed, &annotations)
            }
            None => reply,
        })
    }

    /// The pod to decide on. The API server does not check a pod's priority after a webhook's second
    /// call, so no record is trusted for it.
    fn with_true_priority(&self, state: &State) -> Cow<'_, Pod> {
        let mut pod = Cow::Borrowed(self.authored());
        let Some(PodSpec { priority_class_name: name, .. }) =
            self.authored.as_ref().map(|it| &it.spec)
        else {
            return pod;
        };
        let received = &self.received.spec;
        if ClassKind::Priority.is_same(&pod.spec, received) {
            return pod;
        }
        let spec = &mut pod.to_mut().spec;
        match state.priority_class(name) {
            _ if *name == received.priority_class_name => ClassKind::Priority.copy(received, spec),
            Some(class) => class.apply(spec),
            None if name.is_empty() || state.lacks_class(ClassKind::Priority, name) => {
                spec.priority = spec.priority.map(|_| 0)
            }
            None => {}
        }
        pod
    }

    /// What the API server has filled in for a class stays, even if usher does not know that class.
    fn with_filled_in_fields<'a>(&self, placed: &'a Pod) -> Cow<'a, Pod> {
        let (mut placed, received) = (Cow::Borrowed(placed), &self.received.spec);
        for kind in ClassKind::ALL.into_iter().filter(|_| self.authored.is_some()) {
            if kind.name_in(&placed.spec) == kind.name_in(received)
                && !kind.is_same(&placed.spec, received)
            {
                kind.copy(received, &mut placed.to_mut().spec);
            }
        }
        placed
    }

    pub fn guard<'p>(&self, set: &'p PolicySet, cx: &Context) -> Result<Reply<'p>, Undecidable> {
        Ok(Reply::of_guard(engine::guard(set, &self.received, &self.context(cx))?))
    }
}

/// Puts back what usher added and the update leaves out. No policy has a say in that: one that has
/// changed since would make every update of the pod fail. Only a gated pod is then decided on.
pub(super) fn update<'p>(
    set: &'p PolicySet,
    stored: &Pod,
    update: &Pod,
    cx: &Context,
) -> Result<Reply<'p>, Undecidable> {
    let (mut restored, held) = (Cow::Borrowed(update), Annotations::of(stored));
    // A manifest that was exported from another pod brings that pod's record, and what it was given.
    let is_export = Annotations::of(update).record.is_some_and(|it| held.record != Some(it));
    if is_export {
        restored = engine::undo(update);
    }
    if held != Annotations::default() {
        let authored = engine::record_to_undo(stored).flatten();
        let authored = authored.map(|it| engine::undone(stored, Some(it), UndoLimits::default()));
        change::restore(stored, authored.as_ref(), restored.to_mut());
    }
    let decision = engine::decide_update(set, stored, &restored, cx)?;
    let reply = Reply::of_decision(&decision, Vec::new());
    Ok(match decision.pod(&restored) {
        Some(placed) if !change::same_fields(placed, &restored) => {
            with_patch(reply, update, placed, &extended(&decision, stored, &restored, placed))
        }
        Some(placed) if !change::same_fields(placed, update) => {
            with_patch(reply, update, placed, &held)
        }
        _ => reply,
    })
}

/// The annotations for a stored pod that usher has changed once more.
fn extended(
    decision: &Decision,
    stored: &Pod,
    restored: &Pod,
    placed: &Pod,
) -> Annotations<'static> {
    let record = engine::record_to_undo(stored).flatten();
    let authored = engine::undone(restored, record, UndoLimits::default());
    let mut annotations = Annotations::for_decision(decision, RecordOf::Pod, &authored, placed);
    if let Some(earlier) = Annotations::of(stored).policies {
        let later = annotations.policies.iter().flat_map(|names| names.split(','));
        let later = later.filter(|name| earlier.split(',').all(|known| known != *name));
        let all: Vec<&str> = [&*earlier].into_iter().chain(later).collect();
        annotations.policies = Some(all.join(",").into());
    }
    annotations
}

fn with_patch<'p>(reply: Reply<'p>, from: &Pod, to: &Pod, annotations: &Annotations) -> Reply<'p> {
    let mut patch = Patch::default();
    change::patch_fields(&mut patch, "/metadata", "/spec", from, to);
    match annotations.write(&mut patch, "/metadata", from, to) {
        Ok(()) => reply.with_patch(patch),
        Err(refusal) => Reply::of_refusal(&refusal),
    }
}
