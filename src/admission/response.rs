//! Writing the response, within what the API server passes on.

use std::string::FromUtf8Error;
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose;
use serde::Serialize;
use serde_json::json;

use super::kinds::{PolicyEffect, ReviewOutcome};
use crate::engine::{self, Audit, Decision, Refusal, Verdict, Would};
use crate::placement::change::Patch;
use crate::placement::json::{write_json, write_member_name};
use crate::policy::{Mode, Policy};

/// The API server cuts every warning short once they total more characters than this.
const MAX_WARNINGS_LENGTH: usize = 4096;
const MAX_WARNING_LENGTH: usize = 1000;
const MAX_MESSAGE_LENGTH: usize = 8192;
/// Past this, an audit record names the policy and leaves out the detail.
const MAX_AUDIT_BYTES: usize = 16 * 1024;

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
static BASE64: LazyLock<base64::engine::Simd> =
    LazyLock::new(|| base64::engine::Simd::standard(general_purpose::PAD));
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
static BASE64: LazyLock<base64::engine::GeneralPurpose> =
    LazyLock::new(|| general_purpose::STANDARD);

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
        let encoded_length = patch.as_ref().map_or(0, |patch| patch.len().div_ceil(3) * 4);
        let mut body = Vec::with_capacity(192 + encoded_length);
        body.extend_from_slice(
            br#"{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":{"#,
        );
        let is_refused = matches!(outcome, ReviewOutcome::Refused | ReviewOutcome::FailedClosed);
        member(&mut body, "allowed", &!is_refused);
        if let Some(patch) = patch {
            body.extend_from_slice(br#","patchType":"JSONPatch","patch":""#);
            let start = body.len();
            body.resize(start + encoded_length, 0);
            // It fails only for lack of room.
            let _ = BASE64.encode_slice(patch, body.split_at_mut(start).1);
            body.push(b'"');
        }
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
            member(&mut body, "auditAnnotations", &AuditAnnotations::of(&audits));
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
    write_member_name(body, name);
    write_json(body, value);
}

/// Messages quote the pod, reach terminals, and as warnings vanish if they hold a control character.
fn one_line(text: &str, most: usize) -> String {
    if text.len() <= most && text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        return text.into();
    }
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
#[derive(Serialize)]
struct AuditAnnotations {
    audit: String,
}

impl AuditAnnotations {
    /// A JSON list with an object for each audit.
    fn of(audits: &[Audit]) -> Self {
        let mut room = MAX_AUDIT_BYTES;
        let mut fits = |length| room.checked_sub(length).map(|left| room = left).is_some();
        let mut json = Vec::with_capacity(512);
        json.push(b'[');
        for (at, audit) in audits.iter().enumerate() {
            json.extend_from_slice(if at == 0 { b"{" } else { b",{" });
            member(&mut json, "policy", &audit.policy.id.to_string());
            member(&mut json, "mode", &audit.mode);
            member(&mut json, "would", audit.would.as_str());
            let message = match &audit.would {
                Would::Change(change) => {
                    if fits(change.patch.len()) {
                        write_member_name(&mut json, "patch");
                        json.extend_from_slice(&change.patch);
                    }
                    None
                }
                Would::Refuse(refusal) => Some(refusal.to_string()),
                Would::Unknown(cause) => Some(cause.to_string()),
            };
            if let Some(message) = message.filter(|message| fits(message.len())) {
                member(&mut json, "message", &message);
            }
            json.push(b'}');
        }
        json.push(b']');
        let lossy = |error: FromUtf8Error| String::from_utf8_lossy(error.as_bytes()).into_owned();
        Self { audit: String::from_utf8(json).unwrap_or_else(lossy) }
    }
}
