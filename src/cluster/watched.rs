//! What admission reads of a cluster, kept current by six watches.

use std::sync::Arc;
use std::time::Duration;

use arc_swap::{ArcSwap, ArcSwapOption};
use kube::Client;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep};

use super::lookup::{Fetched, Lookup};
use super::namespaces::NamespaceStore;
use super::objects::{Cached, Objects};
use super::policies::Policies;
use super::registrar::{Registered, Registrar};
use super::status::{StatusWriter, collection};
use super::view::{CurrentView, View};
use super::watch::{LastSync, Store, Watch};
use super::{ConfigurationWatch, SideThread, node_warnings, status_figures};
use crate::admission::Missing;
use crate::placement::Text;
use crate::policy::{PolicySet, Scope, Settings, SettingsFlags, crd};
use crate::state::{Installation, Namespace, Node, PriorityClass, RuntimeClass, State};
use crate::tls::Resolver;

/// The cluster's policies, namespaces and nodes. While the API server is out of reach, they stay as
/// they last were.
pub struct Watched {
    policies: Arc<ArcSwapOption<PolicySet>>,
    installation: watch::Receiver<Option<Arc<Installation>>>,
    state: Arc<ArcSwap<State>>,
    last_syncs: Vec<(&'static str, LastSync)>,
    lookup: Lookup,
}

/// How one watch is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Health {
    /// `namespaces`, `nodes`, `priorityclasses`, `runtimeclasses`, `clusterusherpolicies` or `usherpolicies`.
    pub resource: &'static str,
    /// The time since it heard from the API server: at most about 30 s while all is well. `None`
    /// until its first list is whole.
    pub age: Option<Duration>,
}

impl Watched {
    /// Starts the watches and the writing of status, as tasks that last as long as the runtime.
    /// With `register`, it also registers the webhooks once that resolver has a certificate.
    pub fn start(
        client: &Client,
        flags: SettingsFlags,
        configurations: &ConfigurationWatch,
        register: Option<Resolver>,
    ) -> std::io::Result<Arc<Self>> {
        let builder = SideThread::start("policy-builds")?;
        let (policies, state) = Default::default();
        let (lookup, installation) =
            (Lookup::new(client.clone()), configurations.installation.subscribe());
        let mut this = Self { policies, installation, state, last_syncs: Vec::new(), lookup };
        let namespaces = NamespaceStore {
            objects: Objects::new(this.state.clone()),
            policies: this.policies.clone(),
            lookup: Lookup::new(client.clone()),
        };
        this.watch(client, Namespace::RESOURCE, Namespace::path(), namespaces);
        this.watch_objects::<Node>(client);
        this.watch_objects::<PriorityClass>(client);
        this.watch_objects::<RuntimeClass>(client);
        let (changed, rebuilt) = (Arc::new(Notify::new()), Arc::new(Notify::new()));
        let kinds = Scope::ALL.map(|_| Arc::new(Policies::new(changed.clone())));
        for (scope, kind) in Scope::ALL.into_iter().zip(&kinds) {
            this.watch(client, crd::plural(scope), collection(scope, None), kind.clone());
        }

        let this = Arc::new(this);
        let watched = this.clone();
        let current: CurrentView = Arc::new(move || {
            let installation = watched.installation.borrow().clone()?;
            Some(View { set: watched.policies()?, state: watched.state(), installation })
        });
        let at_first =
            if register.is_some() { Registered::Starting } else { Registered::Everything };
        let registered = watch::Sender::new(at_first);
        for (scope, kind) in Scope::ALL.into_iter().zip(&kinds) {
            let writer = Arc::new(StatusWriter::new(
                client.clone(),
                kind.clone(),
                registered.clone(),
                current.clone(),
            ));
            tokio::spawn(writer.clone().run());
            tokio::spawn(status_figures::keep_matches_current(kind.clone()));
            tokio::spawn(status_figures::keep_counts_current(kind.clone(), current.clone()));
            if scope == Scope::Cluster {
                tokio::spawn(node_warnings::keep_current(writer, current.clone()));
            }
        }
        tokio::spawn(this.clone().rebuild(kinds, changed, rebuilt.clone(), flags, builder.clone()));
        if let Some(resolver) = register {
            let when_ready = move || current().filter(|_| resolver.current().is_some());
            let edits = configurations.edits.subscribe();
            tokio::spawn(
                Registrar::new(client.clone(), registered, builder).run(rebuilt, edits, when_ready),
            );
        }
        Ok(this)
    }

    /// Whether the settings have been read, where they come from the cluster.
    pub fn has_settings(&self) -> bool {
        self.installation.borrow().is_some()
    }

    /// `None` until every watch has listed: before that, no decision can be trusted.
    pub fn policies(&self) -> Option<Arc<PolicySet>> {
        let listed = self.last_syncs.iter().all(|(_, last_sync)| last_sync.has_synced());
        self.policies.load_full().filter(|_| listed)
    }

    /// The namespaces, nodes and classes that the watches have brought so far.
    pub fn state(&self) -> Arc<State> {
        self.state.load_full()
    }

    /// How many stored policies are not accepted: they are invalid, or over their namespace's quota.
    pub fn invalid_policies(&self) -> usize {
        self.policies.load().as_ref().map_or(0, |set| set.unaccepted)
    }

    /// How each watch is doing.
    pub fn health(&self) -> impl Iterator<Item = Health> {
        self.last_syncs
            .iter()
            .map(|(resource, last_sync)| Health { resource, age: last_sync.age() })
    }

    /// Fetches whichever of these objects the API server has and hands over within a few seconds.
    pub async fn look_up(&self, missing: &Missing) -> Fetched {
        self.lookup.fetch(missing).await
    }

    fn watch_objects<T: Cached>(&mut self, client: &Client) {
        self.watch(client, T::RESOURCE, T::path(), Objects::<T>::new(self.state.clone()));
    }

    fn watch(&mut self, client: &Client, resource: &'static str, path: String, store: impl Store) {
        let last_sync = LastSync::default();
        self.last_syncs.push((resource, last_sync.clone()));
        tokio::spawn(Watch { client: client.clone(), path, only: None, store, last_sync }.run());
    }

    /// Builds a new set after each change. Changes that come meanwhile share the next build.
    async fn rebuild(
        self: Arc<Self>,
        kinds: [Arc<Policies>; 2],
        changed: Arc<Notify>,
        rebuilt: Arc<Notify>,
        flags: SettingsFlags,
        builder: SideThread,
    ) {
        let mut installation = self.installation.clone();
        loop {
            tokio::select! {
                () = changed.notified() => {}
                Ok(()) = installation.changed() => {}
            }
            let Some(settings) = installation.borrow().as_ref().map(|it| flags.over(&it.settings))
            else {
                continue;
            };
            let (started, this, kinds) = (Instant::now(), self.clone(), kinds.clone());
            // Ten thousand policies take milliseconds, for which the watches should not wait.
            let build =
                move || build(&kinds, &settings).map(|set| this.policies.store(Some(set.into())));
            builder.run(Text::default(), build).await;
            rebuilt.notify_one();
            // However fast policies change, this takes at most a quarter of a core.
            sleep(Duration::from_millis(250).min(started.elapsed() * 3)).await;
        }
    }
}

fn build([cluster, namespaced]: &[Arc<Policies>; 2], settings: &Settings) -> Option<PolicySet> {
    let ((mut all, invalid), (more, more_invalid)) = (cluster.in_force()?, namespaced.in_force()?);
    all.extend(more);
    // They were kept by their ids, so none is there twice.
    let mut set = PolicySet::new(all, settings).ok()?;
    set.unaccepted = invalid + more_invalid;
    Some(set)
}
