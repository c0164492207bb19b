//! Policies: refused when invalid, so that their author learns at once.

use serde_json::Value;

use super::response::Reply;
use crate::policy::{FieldError, PolicySet, compile};

/// Counted from a watch, so a burst can slip past it. A ResourceQuota is the hard limit.
const MAX_PER_NAMESPACE: usize = 100;

pub(super) fn check(set: &PolicySet, manifest: &Value, is_new: bool) -> Reply<'static> {
    let (warnings, id) = match compile(manifest) {
        Ok(policy) => (policy.warnings().iter().map(FieldError::to_string).collect(), policy.id),
        Err(errors) => {
            let errors: Vec<String> = errors.iter().map(FieldError::to_string).collect();
            return Reply::refused(format!("the policy is invalid: {}", errors.join("; ")));
        }
    };
    let others = || {
        set.policies()
            .iter()
            .filter(|other| other.id.namespace == id.namespace && other.id != id)
            .count()
    };
    match &id.namespace {
        Some(namespace) if is_new && others() >= MAX_PER_NAMESPACE => Reply::refused(format!(
            "namespace {namespace} has {MAX_PER_NAMESPACE} UsherPolicies, which is the most allowed. Delete or combine some."
        )),
        _ => Reply { warnings, ..Reply::default() },
    }
}
