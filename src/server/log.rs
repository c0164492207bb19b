//! What the log says of requests. Their text goes only into string fields, which both formats quote.

use tracing::{debug, error, info, warn};

use super::rejection::RequestError;
use crate::admission::{Answer, Hook, Review, ReviewOutcome};

/// The longest name that Kubernetes allows, with its kind.
const MAX_NAME_BYTES: usize = 320;
const MAX_DETAIL_BYTES: usize = 4 << 10;

/// An event about one review.
macro_rules! about {
    ($level:ident, $hook:expr, $review:expr, $($rest:tt)+) => {
        $level!(
            hook = $hook.as_str(),
            uid = clip(&$review.uid, MAX_NAME_BYTES),
            namespace = clip(&$review.namespace, MAX_NAME_BYTES),
            object = clip(&$review.object(), MAX_NAME_BYTES),
            dry_run = $review.dry_run,
            $($rest)+
        )
    };
}

/// Logs the answer to a review, and what each policy that is not enforced would have done.
pub fn answer(hook: Hook, review: &Review, answer: &Answer) {
    let outcome = answer.outcome.as_str();
    let reason = answer.message.as_ref().map(crate::redact::without_value);
    let reason = reason.as_deref().map(|reason| clip(reason, MAX_DETAIL_BYTES));
    match answer.outcome {
        ReviewOutcome::Allowed | ReviewOutcome::Patched => {
            about!(debug, hook, review, outcome, "admitted")
        }
        ReviewOutcome::Refused => about!(info, hook, review, reason, "refused"),
        ReviewOutcome::FailedClosed | ReviewOutcome::FailedOpen => {
            about!(error, hook, review, outcome, reason, "cannot decide");
        }
    }
    for audit in &answer.audits {
        about!(
            info,
            hook,
            review,
            policy = audit.policy.id.to_string(),
            mode = %audit.mode,
            would = audit.would.as_str(),
            detail = clip(&audit.to_string(), MAX_DETAIL_BYTES),
            "audit"
        );
    }
}

/// Logs a request that got no decision. `total` counts those with the same reason.
pub fn rejection(rejection: &RequestError, total: u64) {
    thinned(
        "request rejected",
        clip(&crate::redact::without_value(rejection), MAX_DETAIL_BYTES),
        total,
    );
}

/// Logs an error that anyone can cause at will, so only the 1st, 2nd, 4th, 8th and so on are warnings.
pub fn thinned(message: &str, cause: &str, total: u64) {
    if total.is_power_of_two() {
        warn!(cause, total, "{message}");
    } else {
        debug!(cause, total, "{message}");
    }
}

fn clip(text: &str, bytes: usize) -> &str {
    text.get(..text.floor_char_boundary(bytes)).unwrap_or(text)
}
