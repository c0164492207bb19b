//! How usher is installed in a cluster: the chart's values that the server and the commands share.

use serde::{Deserialize, Serialize};

use super::State;
use crate::placement::{LabelSelector, Labels, Text};
use crate::policy::{Settings, SystemNamespaces};

/// The name of usher's Deployment, and of its two main webhook configurations.
pub const INSTALLED_NAME: &str = "usher";

/// The annotation on the MutatingWebhookConfiguration `usher` that holds the settings, as JSON.
const SETTINGS_ANNOTATION: &str = "placement.usher/settings";

/// The settings with which usher is installed.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Installation {
    /// usher's own namespace, from which the API server sends it nothing.
    pub namespace: Text,
    /// The namespaces that usher is limited to.
    pub namespace_selector: LabelSelector,
    /// Whose webhook entries are in use.
    pub registration: RegistrationMode,
    /// What becomes of a request that usher must judge, while usher is down.
    pub failure_policy: FailurePolicy,
    /// How long the API server waits for such a request's answer.
    pub timeout_seconds: u8,
    /// How policies are applied.
    #[serde(flatten, deserialize_with = "policy_settings")]
    pub settings: Settings,
}

/// Whose webhook entries are in use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum RegistrationMode {
    /// usher's own, which it derives from the policies.
    Derived,
    /// The chart's, which send every pod.
    Static,
}

/// What the API server does with a request when it cannot call the webhook.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum FailurePolicy {
    /// It refuses the request.
    Fail,
    /// It admits the request.
    Ignore,
}

impl Default for Installation {
    /// The chart's defaults.
    fn default() -> Self {
        Self {
            namespace: "usher-system".into(),
            namespace_selector: LabelSelector::default(),
            registration: RegistrationMode::Derived,
            failure_policy: FailurePolicy::Fail,
            timeout_seconds: 5,
            settings: Settings::default(),
        }
    }
}

impl Installation {
    /// The settings in these annotations, if they hold any.
    pub fn from_annotations(annotations: &Labels) -> serde_json::Result<Option<Self>> {
        let invalid = |cause| {
            serde::de::Error::custom(format!("{SETTINGS_ANNOTATION} is not valid: {cause}"))
        };
        annotations
            .value(SETTINGS_ANNOTATION)
            .map(serde_json::from_str)
            .transpose()
            .map_err(invalid)
    }

    /// Whether the API server asks usher about this namespace. One whose labels are not known counts.
    pub fn covers(&self, namespace: &str, state: &State) -> bool {
        self.namespace != namespace
            && state
                .namespace(namespace)
                .is_none_or(|it| self.namespace_selector.matches(&it.labels))
    }
}

fn policy_settings<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Settings, D::Error> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Written {
        builtin: Option<bool>,
        system_namespaces: Option<Vec<Text>>,
        extra_system_namespaces: Option<Vec<Text>>,
    }
    let written = Written::deserialize(from)?;
    let listed = written.system_namespaces.map(SystemNamespaces::new).unwrap_or_default();
    Ok(Settings {
        builtin: written.builtin != Some(false),
        system_namespaces: listed.with_extra(written.extra_system_namespaces.into_iter().flatten()),
    })
}
