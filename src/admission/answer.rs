//! Which request gets which treatment, and what becomes of a failure.

use std::fmt;

use super::response::Reply;
use super::review::{Content, Review, Subject};
use super::{daemon_sets, pods, policies, workloads};
use crate::engine::{Audit, Context, PlaceError, Undecidable};
use crate::policy::{Policy, PolicySet};
use crate::state::State;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Hook {
    Mutate,
    Validate,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Outcome {
    /// Allowed as it is.
    #[default]
    Allowed,
    Patched,
    Refused,
    /// usher could not decide, and refused.
    FailedClosed,
    /// usher could not decide, and allowed with a warning.
    FailedOpen,
}

/// What one policy did to one request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Effect {
    Changed,
    Overrode,
    Satisfied,
    Skipped,
    Outranked,
    KeptOff,
    Refused,
    WouldChange,
    WouldRefuse,
}

impl Hook {
    pub const ALL: [Self; 2] = [Self::Mutate, Self::Validate];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Mutate => "mutate",
            Self::Validate => "validate",
        }
    }
}

impl Outcome {
    pub const ALL: [Self; 5] =
        [Self::Allowed, Self::Patched, Self::Refused, Self::FailedClosed, Self::FailedOpen];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Allowed => "allowed",
            Self::Patched => "patched",
            Self::Refused => "refused",
            Self::FailedClosed => "failed_closed",
            Self::FailedOpen => "failed_open",
        }
    }
}

impl Effect {
    pub const ALL: [Self; 9] = [
        Self::Changed,
        Self::Overrode,
        Self::Satisfied,
        Self::Skipped,
        Self::Outranked,
        Self::KeptOff,
        Self::Refused,
        Self::WouldChange,
        Self::WouldRefuse,
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Changed => "changed",
            Self::Overrode => "overrode",
            Self::Satisfied => "satisfied",
            Self::Skipped => "skipped",
            Self::Outranked => "outranked",
            Self::KeptOff => "kept_off",
            Self::Refused => "refused",
            Self::WouldChange => "would_change",
            Self::WouldRefuse => "would_refuse",
        }
    }
}

#[derive(Debug)]
pub struct Answer<'p> {
    /// The whole `AdmissionReview`.
    pub body: Vec<u8>,
    pub outcome: Outcome,
    /// Why it was refused, or why it failed.
    pub message: Option<String>,
    pub effects: Vec<(&'p Policy, Effect)>,
    pub audits: Vec<Audit<'p>>,
}

/// Why usher could not decide.
pub(super) struct Fault(String);

impl From<Undecidable> for Fault {
    fn from(cause: Undecidable) -> Self {
        Self(format!(
            "{cause}. In a cluster, try again; with -p, add its Namespace object to the files."
        ))
    }
}

impl From<PlaceError> for Fault {
    fn from(cause: PlaceError) -> Self {
        match cause {
            PlaceError::Undecidable(cause) => cause.into(),
            PlaceError::InvalidField(cause) => Self(format!("cannot read the request: {cause}")),
        }
    }
}

impl From<serde_json::Error> for Fault {
    fn from(cause: serde_json::Error) -> Self {
        Self(cause.to_string())
    }
}

pub fn answer<'p>(hook: Hook, review: &Review, set: &'p PolicySet, state: &State) -> Answer<'p> {
    let cx = Context::new(&review.namespace, state);
    let reply = match (hook, &review.content) {
        (Hook::Mutate, Content::PodCreate(pod)) => pods::place(set, pod, &cx),
        (Hook::Mutate, Content::PodUpdate { pod, old }) => Ok(pods::restore(pod, old)),
        (Hook::Mutate, Content::DaemonSet(manifest)) => daemon_sets::place(set, manifest, &cx),
        (Hook::Validate, Content::PodCreate(pod)) => pods::guard(set, pod, &cx),
        (Hook::Validate, Content::PodUpdate { pod, old }) => pods::guard_update(set, pod, old, &cx),
        (Hook::Validate, Content::Workload(predicted)) => workloads::warn(set, predicted, &cx),
        (Hook::Validate, Content::Policy { manifest, is_new }) => {
            Ok(policies::check(set, manifest, *is_new))
        }
        (_, Content::Unreadable(cause)) => Err(Fault(format!("cannot read the request: {cause}"))),
        _ => Ok(Reply::default()),
    };
    match reply {
        Ok(reply) => reply.into_answer(&review.uid),
        Err(Fault(cause)) => failure(review, set, &cause),
    }
}

/// The answer when usher could not decide: a refusal, except where the webhook would also be passed
/// over if usher were down.
pub fn failure(review: &Review, set: &PolicySet, cause: &dyn fmt::Display) -> Answer<'static> {
    let open = match review.subject {
        Subject::Workload => true,
        Subject::PodCreate | Subject::PodUpdate | Subject::DaemonSet => {
            set.system_namespaces().contains(&review.namespace)
        }
        Subject::Policy | Subject::Other => false,
    };
    let message = format!("usher could not apply its policies: {cause}");
    let (outcome, warnings) = if open {
        (Outcome::FailedOpen, vec![message.clone()])
    } else {
        (Outcome::FailedClosed, vec![])
    };
    Reply { outcome, message: Some(message), warnings, ..Reply::default() }.into_answer(&review.uid)
}
