//! The policies and settings with which usher is installed in a cluster.

use std::sync::Arc;

use super::options::SettingsOptions;
use super::terminal;
use crate::policy::{PolicyId, PolicySet, Settings, stored};
use crate::state::Snapshot;

/// The stored policies that are invalid, each with a sentence that says so.
pub struct InvalidPolicies(Vec<(PolicyId, String)>);

/// The policies in force in the cluster, the settings of the usher installed there, and the stored
/// policies that are invalid. Flags override the settings.
pub fn installed(
    snapshot: &Snapshot,
    flags: &SettingsOptions,
) -> anyhow::Result<(PolicySet, Settings, InvalidPolicies)> {
    let settings = snapshot.installation.as_ref().map(|usher| usher.settings.clone());
    let settings = flags.flags().over(&settings.unwrap_or_default());
    let (mut policies, mut invalid) = (Vec::new(), Vec::new());
    for (id, stored::Judgement { in_force, error }, over_quota) in
        stored::judge_all(&snapshot.policies)
    {
        let in_force = in_force.filter(|_| over_quota.is_none());
        if let Some(cause) = over_quota {
            terminal::warn(terminal::safe(format!("installed policy {id} is left out: {cause}")));
        }
        if let Some(error) = error {
            let so = if in_force.is_some() {
                "usher uses its last valid spec"
            } else {
                "it is left out"
            };
            let message = format!("installed policy {id} is invalid, so {so}: {error}");
            invalid.push((id, message));
        }
        policies.extend(in_force.map(Arc::new));
    }
    Ok((PolicySet::new(policies, &settings)?, settings, InvalidPolicies(invalid)))
}

impl InvalidPolicies {
    /// The sentences for those that concern `namespace`, or any if that is `None`, and that
    /// `is_replaced` does not hold for.
    pub fn messages<'a>(
        self,
        namespace: Option<&'a str>,
        is_replaced: impl Fn(&PolicyId) -> bool + 'a,
    ) -> impl Iterator<Item = String> + 'a {
        let is_elsewhere = move |id: &PolicyId| {
            id.namespace.as_deref().zip(namespace).is_some_and(|(a, b)| a != b)
        };
        self.0
            .into_iter()
            .filter(move |(id, _)| !is_elsewhere(id) && !is_replaced(id))
            .map(|(_, message)| message)
    }
}
