//! Follows usher's webhook configurations: for the settings on one, and to notice edits of any.

use std::sync::Arc;

use kube::Client;
use serde::Deserialize;
use tokio::sync::watch;

use super::watch::{LastSync, Store, Watch};
use crate::placement::Metadata;
use crate::registration::Configuration;
use crate::state::Installation;

/// The watches of usher's webhook configurations.
#[derive(Clone)]
pub struct ConfigurationWatch {
    pub(super) configurations: Vec<Configuration>,
    /// Told of every change to any of them.
    pub(super) edits: watch::Sender<()>,
    /// `None` until it is known. It stays as it was while the configuration or its settings are gone.
    pub(super) installation: watch::Sender<Option<Arc<Installation>>>,
}

struct ConfigurationStore {
    watch: ConfigurationWatch,
    has_settings: bool,
}

impl ConfigurationWatch {
    /// Starts the watches that registering and keeping the certificate need. Without `registers`, the
    /// settings are the defaults.
    pub fn start(client: &Client, registers: bool, keeps_certificate: bool) -> Self {
        let mut configurations = Configuration::ALL.to_vec();
        configurations.retain(|it| registers || (keeps_certificate && *it != Configuration::Late));
        let installation = watch::Sender::new((!registers).then(Arc::default));
        let this = Self { configurations, edits: watch::Sender::default(), installation };
        for &configuration in &this.configurations {
            let has_settings = registers && configuration == Configuration::Mutating;
            let (path, only) = (configuration.collection(), Some(configuration.name()));
            let store = ConfigurationStore { watch: this.clone(), has_settings };
            let (client, last_sync) = (client.clone(), LastSync::default());
            tokio::spawn(Watch { client, path, only, store, last_sync }.run());
        }
        this
    }
}

impl ConfigurationStore {
    fn read_settings(&self, json: &str) -> serde_json::Result<()> {
        #[derive(Deserialize)]
        struct Configured {
            metadata: Metadata,
        }
        let Configured { metadata } = serde_json::from_str(json)?;
        match Installation::from_annotations(&metadata.annotations) {
            Ok(Some(new)) => {
                self.watch.installation.send_if_modified(|known| {
                    // A new `Arc` would make every policy's namespaces and nodes be counted again.
                    let is_new = known.as_deref() != Some(&new);
                    if is_new {
                        *known = Some(new.into());
                    }
                    is_new
                });
            }
            Ok(None) => tracing::warn!(
                "the webhook configuration has no settings: is the chart as new as usher?"
            ),
            Err(cause) => tracing::warn!(%cause, "cannot read the settings"),
        }
        Ok(())
    }
}

impl Store for ConfigurationStore {
    /// Whether the configuration exists.
    type List = bool;

    fn add_to_list(&self, exists: &mut bool, json: &str) -> serde_json::Result<()> {
        *exists = true;
        self.put(json)
    }

    /// With no configuration, nothing is sent to usher, and it can be ready on the defaults.
    fn replace(&self, exists: bool) {
        if self.has_settings && !exists && self.watch.installation.borrow().is_none() {
            self.watch.installation.send_replace(Some(Arc::default()));
        }
        self.watch.edits.send_replace(());
    }

    fn put(&self, json: &str) -> serde_json::Result<()> {
        self.watch.edits.send_replace(());
        if self.has_settings { self.read_settings(json) } else { Ok(()) }
    }

    fn remove(&self, _: &str) -> serde_json::Result<()> {
        self.replace(false);
        Ok(())
    }
}
