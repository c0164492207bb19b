//! Which request gets which treatment, and what becomes of a failure.

use std::fmt;

use super::kinds::{Hook, RequestKind, ReviewOutcome};
use super::response::{Answer, Reply};
use super::review::{Content, Review};
use super::{namespaces, pods, policies, workloads};
use crate::engine::{self, Context, Undecidable};
use crate::placement::logic::Budget;
use crate::policy::PolicySet;
use crate::state::State;

/// The work that [`answer_quickly`] does at most, which takes well under a millisecond.
const QUICK_BUDGET: usize = 100_000;

/// Answers a review that was parsed for this hook.
pub fn answer<'p>(hook: Hook, review: &Review, set: &'p PolicySet, state: &State) -> Answer<'p> {
    finish(review, set, reply(hook, review, set, &Context::new(&review.namespace, state)))
}

/// The same as [`answer`], or `None` if the decision is too costly for a thread that other requests
/// are waiting for.
pub fn answer_quickly<'p>(
    hook: Hook,
    review: &Review,
    set: &'p PolicySet,
    state: &State,
) -> Option<Answer<'p>> {
    let budget = Budget::new(QUICK_BUDGET);
    let cx = Context { quick_budget: Some(&budget), ..Context::new(&review.namespace, state) };
    let reply = reply(hook, review, set, &cx);
    (!budget.is_spent()).then(|| finish(review, set, reply))
}

fn reply<'p>(
    hook: Hook,
    review: &Review,
    set: &'p PolicySet,
    cx: &Context,
) -> Result<Reply<'p>, String> {
    let reply = match (hook, &review.content) {
        (Hook::Mutate, Content::PodCreate(pod)) => pod.place(set, cx),
        (Hook::Validate, Content::PodCreate(pod)) => pod.guard(set, cx),
        (Hook::Mutate, Content::PodUpdate { stored, update }) => {
            pods::update(set, stored, update, cx)
        }
        (Hook::Validate, Content::PodUpdate { stored, update }) => {
            engine::guard_update(set, stored, update, cx).map(Reply::of_guard)
        }
        (_, Content::DaemonSet(write)) => write.place(set, cx),
        (_, Content::Workload(predicted)) => workloads::warn(set, predicted, cx),
        (_, Content::Policy { manifest, is_new }) => {
            Ok(policies::check(set, cx.state, manifest, *is_new))
        }
        (_, Content::DefinitionDelete) => Ok(policies::keep_definition(set)),
        (_, Content::Namespace { new, stored }) => Ok(namespaces::check(set, new, stored.as_ref())),
        (_, Content::Unreadable(cause)) => return Err(format!("cannot read the request: {cause}")),
        (_, Content::Nothing) => Ok(Reply::default()),
    };
    reply.map_err(|cause: Undecidable| {
        format!("{cause}. In a cluster, try again; with -p, add its Namespace object to the files.")
    })
}

fn finish<'p>(review: &Review, set: &PolicySet, reply: Result<Reply<'p>, String>) -> Answer<'p> {
    match reply {
        Ok(reply) => reply.into_answer(&review.uid),
        Err(cause) => failure(review, set, &cause),
    }
}

/// The answer when usher could not decide. It is a refusal, except where the webhook would also be
/// passed over if usher were down.
pub fn failure(review: &Review, set: &PolicySet, cause: &dyn fmt::Display) -> Answer<'static> {
    let fails_open = match review.subject {
        RequestKind::Workload | RequestKind::Namespace => true,
        RequestKind::PodCreate | RequestKind::PodUpdate | RequestKind::DaemonSet => {
            set.system_namespaces().contains(&review.namespace)
        }
        RequestKind::Policy | RequestKind::Other => false,
    };
    let message = format!("usher could not apply its policies: {cause}");
    let (outcome, warnings) = match fails_open {
        true => (ReviewOutcome::FailedOpen, vec![message.clone()]),
        false => (ReviewOutcome::FailedClosed, vec![]),
    };
    Reply { outcome, message: Some(message), warnings, ..Reply::default() }.into_answer(&review.uid)
}
