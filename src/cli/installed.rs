//! The policies and settings with which usher is installed in a cluster.

use std::sync::Arc;

use super::options::SettingsOptions;
use super::terminal;
use crate::policy::{PolicySet, Settings, SystemNamespaces, stored};
use crate::state::Snapshot;

/// The policies in force in the cluster, and the settings of the usher installed there. Flags override those.
pub fn installed(
    snapshot: &Snapshot,
    flags: &SettingsOptions,
) -> anyhow::Result<(PolicySet, Settings)> {
    let mut settings = flags.settings();
    if let Some(usher) = &snapshot.installation {
        settings.builtin &= usher.builtin;
        if let (None, Some(globs)) = (&flags.system_namespaces, &usher.system_namespaces) {
            settings.system_namespaces = SystemNamespaces::new(globs.split(','));
        }
        let extra = usher.extra_system_namespaces.iter().flat_map(|globs| globs.split(','));
        let extra = extra.chain(flags.extra_system_namespaces.iter().map(String::as_str));
        settings.system_namespaces = settings.system_namespaces.with_extra(extra);
    }
    let mut policies = Vec::new();
    for (object, stored::Judgement { in_force, error }) in stored::judge_all(&snapshot.policies) {
        if let Some(error) = error {
            let name = object.pointer("/metadata/name").and_then(|name| name.as_str());
            let so = if in_force.is_some() {
                "usher uses its last valid spec"
            } else {
                "it is left out"
            };
            let name = name.unwrap_or_default();
            terminal::warn(terminal::safe(format!(
                "installed policy {name} is invalid, so {so}: {error}"
            )));
        }
        policies.extend(in_force.map(Arc::new));
    }
    Ok((PolicySet::new(policies, &settings)?, settings))
}
