//! Refuses a policy that is invalid or over its namespace's limits, so that its author learns at once.

use serde_json::Value;

use super::namespaces::tenant_message;
use super::response::Reply;
use crate::engine::tenants_in_system_namespaces;
use crate::policy::quota::Quotas;
use crate::policy::{FieldError, PolicySet, compile};
use crate::scheduler::karpenter_warnings;
use crate::state::State;

/// `set` comes from a watch, so a burst of writes can slip past the limits here. The watch then
/// leaves out the newest policies.
pub(super) fn check(
    set: &PolicySet,
    state: &State,
    manifest: &Value,
    is_new: bool,
) -> Reply<'static> {
    let policy = match compile(manifest) {
        Ok(policy) => policy,
        Err(errors) => {
            let errors: Vec<String> = errors.iter().map(FieldError::to_string).collect();
            return Reply::refused(format!("the policy is invalid: {}", errors.join("; ")));
        }
    };
    let others = set.policies().iter().map(AsRef::as_ref).filter(|other| {
        other.id.namespace == policy.id.namespace && other.id.name != policy.id.name
    });
    let mut quotas = Quotas::default();
    if let Err(cause) = others.chain([&policy]).try_for_each(|policy| quotas.admit(policy)) {
        let verb = if is_new { "created" } else { "changed" };
        return Reply::refused(format!("UsherPolicy {} cannot be {verb}: {cause}", policy.id));
    }
    let mut warnings: Vec<String> = policy.warnings().iter().map(FieldError::to_string).collect();
    warnings.extend(super::unknown_names::warnings(&policy, state));
    warnings.extend(karpenter_warnings(&policy, state).iter().map(FieldError::to_string));
    if policy.reserve.is_some() {
        let alone = set.with_only_reservation_of(policy);
        warnings.extend(tenants_in_system_namespaces(&alone, state).iter().map(tenant_message));
    }
    Reply { warnings, ..Reply::default() }
}

/// Deleting a CRD deletes its objects, which `kubectl delete -f install.yaml` would do in passing.
pub(super) fn keep_definition(set: &PolicySet) -> Reply<'static> {
    if set.unaccepted == 0 && set.policies().iter().all(|policy| policy.builtin) {
        return Reply::default();
    }
    Reply::refused(
        "usher's CRDs are kept, because deleting them would delete every policy. If you are uninstalling usher, stop here to \
         keep the policies. To delete them too, run `kubectl delete usher --all --all-namespaces` and try again".into(),
    )
}
