//! The wording of `usher check`.

use super::wording::{count, plural};
use crate::engine::NodeConstraints;
use crate::report::lint::{Lint, LintWarning};

/// A warning as whole sentences: what the policy does, why that matters, and what to change.
pub fn warning(LintWarning { policy, lint, .. }: &LintWarning) -> String {
    let rest = match lint {
        Lint::ConflictsWith(rival) => format!(
            "needs nodes with {}, and policy {} needs nodes with {}. They have the same priority, \
             so a pod that matches both is refused. Raise the priority of one, or exclude its pods \
             from the other",
            NodeConstraints::of(policy.inject.written()),
            rival.id,
            NodeConstraints::of(rival.inject.written()),
        ),
        Lint::TolerationWithoutSelector(toleration) => format!(
            "lets pods tolerate the taint {}, but no policy sends them to those nodes, so they can \
             still run on any other node. To prevent that, add a nodeSelector or node affinity",
            toleration.key
        ),
        Lint::OpenReservation(nodes) => format!(
            "reserves the nodes {nodes}, but any pod's author can make a pod match it and use \
             them. Add `namespaces` or `namespaceSelector`, which a pod's author does not control"
        ),
        Lint::TaintOnlyReservation(nodes) => format!(
            "reserves the nodes {nodes}, but names no label. Without one, usher refuses other pods \
             that tolerate the taint, and has to keep DaemonSets off each node by name, which \
             misses nodes that join later. Label the nodes, and add `reserve.label`"
        ),
        Lint::UntoleratedPoolTaint { nodes, named_by } => format!(
            "shares the nodes {nodes} with policy {}, which says that they have the taint {}. This \
             policy sends pods there without a toleration for it, so they would stay Pending. Add \
             one to `inject.tolerations`",
            named_by.id,
            String::from_iter(nodes.taint_text()),
        ),
        Lint::SystemNamespaceGlob(glob) => format!(
            "never matches {glob}, because a policy applies in a system namespace only if it gives \
             that namespace's full name"
        ),
        Lint::PinnedSystemNamespace(name) => format!(
            "restricts the nodes of {name}, which is a system namespace. Its DaemonSets may no \
             longer reach every node, and while usher is down its pods are admitted without this \
             policy"
        ),
        Lint::Own(warning) => warning.message.clone(),
    };
    format!("policy {} {rest}", policy.id)
}

/// The last line, as "2 valid policies, 1 warning".
pub fn summary(policies: usize, layouts: usize, warnings: usize) -> String {
    let noun = plural(policies, "policy", "policies");
    let layouts =
        if layouts == 0 { String::new() } else { format!("{}, ", count(layouts, "valid layout")) };
    format!("{policies} valid {noun}, {layouts}{}", count(warnings, "warning"))
}
