//! Writing the response, within what the API server passes on.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Serialize;
use serde_json::json;
use serde_json::value::RawValue;

use super::kinds::{PolicyEffect, ReviewOutcome};
use crate::engine::{self, Audit, Decision, Refusal, Verdict, Would};
use crate::placement::change::Patch;
use crate::policy::{Mode, Policy};

/// The API server cuts every warning short once they total more characters than this.
const MAX_WARNINGS_LENGTH: usize = 4096;
const MAX_WARNING_LENGTH: usize = 1000;
const MAX_MESSAGE_LENGTH: usize = 8192;
/// Past this, an audit record names the policy and leaves out the detail.
const MAX_AUDIT_BYTES: usize = 16 * 1024;

/// The answer to one review.
#[derive(Debug)]
pub struct Answer<'p> {
    /// The whole `AdmissionReview`.
    pub body: Vec<u8>,
    /// How the review was answered.
    pub outcome: ReviewOutcome,
    /// Why it was refused, or why usher could not decide.
    pub message: Option<String>,
    /// What each policy did to it.
    pub effects: Vec<(&'p Policy, PolicyEffect)>,
    /// What the policies that are not enforced would do.
    pub audits: Vec<Audit<'p>>,
}

/// An answer before it is written.
pub(super) struct Reply<'p> {
    pub outcome: ReviewOutcome,
    pub patch: Option<Vec<u8>>,
    pub message: Option<String>,
    pub warnings: Vec<String>,
    pub effects: Vec<(&'p Policy, PolicyEffect)>,
    pub audits: Vec<Audit<'p>>,
}

impl Default for Reply<'_> {
    /// Allows the request as it is.
    fn default() -> Self {
        let (outcome, patch, message) = (ReviewOutcome::Allowed, None, None);
        Self { outcome, patch, message, warnings: vec![], effects: vec![], audits: vec![] }
    }
}

impl<'p> Reply<'p> {
    pub fn of_guard(refusal: Option<Refusal<'p>>) -> Self {
        refusal.as_ref().map_or_else(Self::default, Self::of_refusal)
    }

    pub fn refused(message: String) -> Self {
        Self { outcome: ReviewOutcome::Refused, message: Some(message), ..Self::default() }
    }

    pub fn of_refusal(refusal: &Refusal<'p>) -> Self {
        let effects =
            refusal.policies().into_iter().map(|policy| (policy, PolicyEffect::Refused)).collect();
        Self { effects, ..Self::refused(refusal.to_string()) }
    }

    /// All that a decision says, but for its patch.
    pub fn of_decision(decision: &Decision<'p>, audits: Vec<Audit<'p>>) -> Self {
        let mut reply = match &decision.outcome {
            engine::Outcome::Refused(refusal) => Self::of_refusal(refusal),
            _ => {
                let steps = decision.steps.iter().map(|step| (step.policy, effect(&step.verdict)));
                let kept_off =
                    decision.kept_off.iter().map(|kept| (kept.policy, PolicyEffect::KeptOff));
                Self {
                    effects: steps.chain(kept_off).collect(),
                    warnings: decision.warnings(),
                    ..Self::default()
                }
            }
        };
        for audit in &audits {
            match audit.would {
                Would::Change(_) => reply.effects.push((audit.policy, PolicyEffect::WouldChange)),
                Would::Refuse(_) => reply.effects.push((audit.policy, PolicyEffect::WouldRefuse)),
                Would::Unknown(_) => {}
            }
        }
        reply.warnings.extend(audit_warnings(&audits));
        Self { audits, ..reply }
    }

    pub fn with_patch(self, patch: Patch) -> Self {
        if patch.is_empty() {
            return self;
        }
        Self { outcome: ReviewOutcome::Patched, patch: Some(patch.into_json()), ..self }
    }

    pub fn into_answer(self, uid: &str) -> Answer<'p> {
        let Self { outcome, patch, message, warnings, effects, audits } = self;
        let message = message.map(|message| one_line(&message, MAX_MESSAGE_LENGTH));
        let mut body =
            String::with_capacity(192 + patch.as_ref().map_or(0, |patch| patch.len() * 4 / 3));
        body.push_str(r#"{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":{"allowed":"#);
        body.push_str(if matches!(outcome, ReviewOutcome::Refused | ReviewOutcome::FailedClosed) {
            "false"
        } else {
            "true"
        });
        if let Some(patch) = patch {
            body.push_str(r#","patchType":"JSONPatch","patch":""#);
            STANDARD.encode_string(patch, &mut body);
            body.push('"');
        }
        let mut body = body.into_bytes();
        member(&mut body, "uid", uid);
        match outcome {
            ReviewOutcome::Refused => member(
                &mut body,
                "status",
                &json!({"code": 403, "reason": "Forbidden", "message": message}),
            ),
            ReviewOutcome::FailedClosed => {
                member(&mut body, "status", &json!({"code": 500, "message": message}))
            }
            _ => {}
        }
        if !warnings.is_empty() {
            member(&mut body, "warnings", &within_limits(&warnings));
        }
        if !audits.is_empty() {
            member(&mut body, "auditAnnotations", &json!({"audit": audit_annotation(&audits)}));
        }
        body.extend_from_slice(b"}}");
        Answer { body, outcome, message, effects, audits }
    }
}

pub(super) fn audit_warnings(audits: &[Audit]) -> impl Iterator<Item = String> {
    audits.iter().filter(|audit| audit.mode == Mode::Warn).map(Audit::to_string)
}

fn effect(verdict: &Verdict) -> PolicyEffect {
    match verdict {
        Verdict::Satisfied => PolicyEffect::Satisfied,
        Verdict::Changed => PolicyEffect::Changed,
        Verdict::Overrode(_) => PolicyEffect::Overrode,
        Verdict::Skipped => PolicyEffect::Skipped,
        Verdict::Outranked(_) => PolicyEffect::Outranked,
    }
}

fn member<T: Serialize + ?Sized>(body: &mut Vec<u8>, name: &str, value: &T) {
    for part in [",\"", name, "\":"] {
        body.extend_from_slice(part.as_bytes());
    }
    // Writing to memory cannot fail.
    let _ = serde_json::to_writer(body, value);
}

/// Messages quote the pod, reach terminals, and as warnings vanish if they hold a control character.
fn one_line(text: &str, most: usize) -> String {
    let mut chars = text.chars().map(|c| if c.is_control() { ' ' } else { c });
    let mut line: String = chars.by_ref().take(most).collect();
    if chars.next().is_some() {
        line.push_str("...");
    }
    line
}

fn within_limits(warnings: &[String]) -> Vec<String> {
    let mut total = 0;
    let lines = warnings.iter().map(|warning| one_line(warning, MAX_WARNING_LENGTH));
    let fits = |line: &String| {
        total += line.chars().count();
        total <= MAX_WARNINGS_LENGTH
    };
    lines.take_while(fits).collect()
}

/// One annotation for all policies, since a key is too short to hold a policy's name.
fn audit_annotation(audits: &[Audit]) -> String {
    #[derive(Serialize)]
    struct AuditRecord<'a> {
        policy: String,
        mode: Mode,
        would: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        patch: Option<Box<RawValue>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        message: Option<String>,
    }
    let mut room = MAX_AUDIT_BYTES;
    let mut fits = |text: &String| room.checked_sub(text.len()).map(|left| room = left).is_some();
    let record = |audit: &Audit| {
        let (patch, message) = match &audit.would {
            Would::Change(change) => (String::from_utf8(change.patch.clone()).ok(), None),
            Would::Refuse(refusal) => (None, Some(refusal.to_string())),
            Would::Unknown(cause) => (None, Some(cause.to_string())),
        };
        let patch = patch.filter(&mut fits).and_then(|patch| RawValue::from_string(patch).ok());
        let (policy, would) = (audit.policy.id.to_string(), audit.would.as_str());
        AuditRecord { policy, mode: audit.mode, would, patch, message: message.filter(&mut fits) }
    };
    serde_json::to_string(&audits.iter().map(record).collect::<Vec<_>>()).unwrap_or_default()
}
