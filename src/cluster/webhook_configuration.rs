//! One of usher's webhook configurations as it is stored, and the apply that gives it usher's entries.

use anyhow::Result;
use kube::Client;
use kube::api::{GetParams, Patch, PatchParams};
use kube::core::Request;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use twox_hash::XxHash3_64;

use crate::placement::Labels;
use crate::registration::{
    Configuration, ENTRY_SUFFIX, Registration, SWITCHED_OFF_ENTRIES, WebhookEntry,
};
use crate::state::Installation;

/// The annotation with the hash of what usher last applied.
const HASH_ANNOTATION: &str = "placement.usher/entries-hash";
/// Not the certificate's manager, whose `caBundle` an apply without it would remove.
const FIELD_MANAGER: &str = "usher-registration";
const API_VERSION: &str = "admissionregistration.k8s.io/v1";
/// Replicas that keep interrupting each other must not pile up entries without end.
const MAX_EARLIER_ENTRIES: usize = 100;
const SWITCH_LABEL: &str = "placement.usher/switched-off";

#[derive(Deserialize)]
pub(super) struct StoredConfiguration {
    metadata: ConfigurationMetadata,
    #[serde(default)]
    webhooks: Vec<StoredEntry>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ConfigurationMetadata {
    uid: String,
    resource_version: String,
    #[serde(default)]
    annotations: Labels,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct StoredEntry {
    name: String,
    client_config: Value,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

/// What usher wants one configuration to hold.
pub(super) struct WantedEntries<'a> {
    pub configuration: Configuration,
    pub stored: &'a StoredConfiguration,
    pub hash: String,
    webhooks: Vec<AppliedEntry<'a>>,
    owners: Vec<Value>,
}

#[derive(Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum AppliedEntry<'a> {
    Derived {
        #[serde(flatten)]
        entry: &'a WebhookEntry,
        client_config: Value,
    },
    SwitchedOff {
        name: &'a str,
        object_selector: Value,
    },
    Earlier {
        name: String,
        client_config: &'a Value,
        #[serde(flatten)]
        rest: &'a Map<String, Value>,
    },
}

impl StoredConfiguration {
    pub async fn get(client: &Client, configuration: Configuration) -> Result<Option<Self>> {
        let collection = Request::new(configuration.collection());
        match client.request(collection.get(configuration.name(), &GetParams::default())?).await {
            Err(kube::Error::Api(status)) if status.code == 404 => Ok(None),
            stored => Ok(Some(stored?)),
        }
    }

    pub fn installation(&self) -> serde_json::Result<Option<Installation>> {
        Installation::from_annotations(&self.metadata.annotations)
    }

    pub fn hash(&self) -> Option<&str> {
        self.metadata.annotations.value(HASH_ANNOTATION)
    }

    fn charts_entries(&self) -> impl Iterator<Item = &StoredEntry> {
        self.webhooks.iter().filter(|entry| SWITCHED_OFF_ENTRIES.contains(&entry.name.as_str()))
    }

    /// How the chart's entries reach usher, once they have their `caBundle`.
    pub fn client_config(&self) -> Option<&Value> {
        let config = &self.charts_entries().next()?.client_config;
        config
            .get("caBundle")
            .and_then(Value::as_str)
            .is_some_and(|it| !it.is_empty())
            .then_some(config)
    }
}

impl<'a> WantedEntries<'a> {
    /// `source` is the configuration whose own entries show how to reach usher. `None` until they do.
    pub fn new(
        registration: &'a Registration,
        configuration: Configuration,
        stored: &'a StoredConfiguration,
        source: &'a StoredConfiguration,
    ) -> Option<Self> {
        let client_config = source.client_config()?;
        let derived = (registration.of(configuration))
            .map(|entry| AppliedEntry::Derived { entry, client_config: client_config.clone() });
        // No object both has a label and lacks it.
        let never =
            ["Exists", "DoesNotExist"].map(|it| json!({"key": SWITCH_LABEL, "operator": it}));
        let replaced = stored.charts_entries().filter(|_| !registration.entries.is_empty());
        let switched_off = replaced.map(|entry| AppliedEntry::SwitchedOff {
            name: &entry.name,
            object_selector: json!({"matchExpressions": never}),
        });
        let webhooks: Vec<_> = switched_off.chain(derived).collect();
        // Deleting the configuration `usher` must take usher out of the way altogether.
        let owners = Vec::from_iter((configuration == Configuration::Late).then(|| {
            let owner = Configuration::Mutating;
            json!({"apiVersion": API_VERSION, "kind": owner.kind(), "name": owner.name(), "uid": source.metadata.uid})
        }));
        let hash = XxHash3_64::oneshot(&serde_json::to_vec(&(&webhooks, &owners)).ok()?);
        Some(Self { configuration, stored, hash: format!("{hash:016x}"), webhooks, owners })
    }

    /// Adds usher's stored entries, under other names, so that nothing that they send is lost yet.
    pub fn keep_earlier(&mut self) {
        let own = self.stored.webhooks.iter().filter(|it| it.name.ends_with(ENTRY_SUFFIX));
        self.webhooks.extend(own.take(MAX_EARLIER_ENTRIES).enumerate().map(|(at, it)| {
            AppliedEntry::Earlier {
                name: format!("earlier-{at}{ENTRY_SUFFIX}"),
                client_config: &it.client_config,
                rest: &it.rest,
            }
        }));
        self.hash.push_str("-and-earlier");
    }

    /// Whether usher last applied the same entries. What others have edited in them since is theirs.
    pub fn is_stored(&self) -> bool {
        let has_none = !self.stored.webhooks.iter().any(|it| it.name.ends_with(ENTRY_SUFFIX));
        (self.webhooks.is_empty() && has_none) || (self.has_same_hash() && !self.has_lost_entries())
    }

    fn has_same_hash(&self) -> bool {
        self.stored.hash() == Some(&self.hash)
    }

    fn has_lost_entries(&self) -> bool {
        self.webhooks.iter().any(|wanted| match wanted {
            AppliedEntry::Derived { entry, .. } => {
                self.stored.webhooks.iter().all(|it| it.name != entry.name)
            }
            AppliedEntry::SwitchedOff { .. } | AppliedEntry::Earlier { .. } => false,
        })
    }

    /// Whether the configuration holds what another replica wants.
    pub fn is_disputed(&self, agreed_hash: &str) -> bool {
        self.stored.hash().is_some_and(|hash| hash != agreed_hash) && !self.has_same_hash()
    }

    /// Applies the entries, unless the configuration has changed since it was read.
    pub async fn apply(&self, client: &Client) -> Result<()> {
        let (configuration, stored) = (self.configuration, &self.stored.metadata);
        let object = json!({
            "apiVersion": API_VERSION,
            "kind": configuration.kind(),
            "metadata": {
                "name": configuration.name(),
                "resourceVersion": stored.resource_version,
                "annotations": {HASH_ANNOTATION: self.hash},
                "ownerReferences": self.owners,
            },
            "webhooks": self.webhooks,
        });
        let params = PatchParams::apply(FIELD_MANAGER).force();
        let collection = Request::new(configuration.collection());
        client
            .request_text(collection.patch(configuration.name(), &params, &Patch::Apply(object))?)
            .await?;
        Ok(())
    }
}
