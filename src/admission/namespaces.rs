//! Namespaces: none may become both a tenant's and a system namespace.

use super::response::Reply;
use crate::engine::{TenantInSystemNamespace, tenant_in_system_namespace};
use crate::policy::PolicySet;
use crate::state::Namespace;

/// A namespace that is both already can still be edited, and is only warned about.
pub(super) fn check<'p>(
    set: &'p PolicySet,
    new: &Namespace,
    stored: Option<&Namespace>,
) -> Reply<'p> {
    let Some(found) = tenant_in_system_namespace(set, new) else { return Reply::default() };
    let message = tenant_message(&found);
    match stored.and_then(|stored| tenant_in_system_namespace(set, stored)) {
        Some(_) => Reply { warnings: vec![message], ..Reply::default() },
        None => Reply::refused(message),
    }
}

pub(super) fn tenant_message(found: &TenantInSystemNamespace) -> String {
    let TenantInSystemNamespace { namespace, label, policy } = found;
    format!(
        "the name {namespace} is on usher's default list of system namespaces, whose pods may use every reserved \
         node, but the label {label} makes it a tenant's under policy {}. Give the tenant another name. If this \
         really is a system namespace, remove the label or list it in the chart's extraSystemNamespaces.",
        policy.id
    )
}
