//! The chart's values that shape the entries.

use serde::{Deserialize, Serialize};

use crate::placement::{LabelSelector, Text};

/// The annotation on the MutatingWebhookConfiguration `usher` that holds the settings, as JSON.
pub const SETTINGS_ANNOTATION: &str = "placement.usher/settings";

/// The chart's values that shape the entries.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RegistrationSettings {
    /// Whose entries are in use.
    pub registration: RegistrationMode,
    /// usher's own namespace, from which nothing is sent.
    pub(super) namespace: Text,
    pub(super) namespace_selector: LabelSelector,
    pub(super) failure_policy: FailurePolicy,
    pub(super) timeout_seconds: u8,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub(super) enum FailurePolicy {
    Fail,
    Ignore,
}
