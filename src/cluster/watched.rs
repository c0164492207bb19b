//! What admission reads of a cluster, kept current by five watches.

use std::sync::Arc;
use std::time::Duration;

use arc_swap::{ArcSwap, ArcSwapOption};
use kube::Client;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep};

use super::lookup::{Fetched, Lookup};
use super::node_warnings;
use super::objects::{Cached, Objects};
use super::policies::Policies;
use super::registrar::{Registered, Registrar};
use super::status::{StatusWriter, collection};
use super::watch::{LastSync, Store, Watch};
use crate::admission::Missing;
use crate::policy::{PolicySet, Scope, Settings, crd};
use crate::state::{Namespace, Node, RuntimeClass, State};
use crate::tls::Resolver;

/// The cluster's policies, namespaces and nodes. While the API server is out of reach, they stay as
/// they last were.
pub struct Watched {
    policies: Arc<ArcSwapOption<Built>>,
    state: Arc<ArcSwap<State>>,
    last_syncs: Vec<(&'static str, LastSync)>,
    lookup: Lookup,
}

struct Built {
    set: Arc<PolicySet>,
    invalid: usize,
}

/// How one watch is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Health {
    /// `namespaces`, `nodes`, `runtimeclasses`, `clusterusherpolicies` or `usherpolicies`.
    pub resource: &'static str,
    /// The time since it heard from the API server: at most about 30 s while all is well. `None`
    /// until its first list is whole.
    pub age: Option<Duration>,
}

impl Watched {
    /// Starts the watches and the writing of status, as tasks that last as long as the runtime.
    /// With `register`, it also registers the webhooks once that resolver has a certificate.
    pub fn start(client: &Client, settings: Settings, register: Option<Resolver>) -> Arc<Self> {
        let (policies, state) = Default::default();
        let lookup = Lookup::new(client.clone());
        let mut this = Self { policies, state, last_syncs: Vec::new(), lookup };
        this.watch_objects::<Namespace>(client);
        this.watch_objects::<Node>(client);
        this.watch_objects::<RuntimeClass>(client);

        let (changed, rebuilt) = (Arc::new(Notify::new()), Arc::new(Notify::new()));
        let at_first =
            if register.is_some() { Registered::Starting } else { Registered::Everything };
        let registered = watch::Sender::new(at_first);
        let kinds = Scope::ALL.map(|_| Arc::new(Policies::new(changed.clone())));
        let mut start = |scope, kind: &Arc<Policies>| {
            this.watch(client, crd::plural(scope), collection(scope, None), kind.clone());
            let writer =
                Arc::new(StatusWriter::new(client.clone(), kind.clone(), registered.clone()));
            tokio::spawn(writer.clone().run());
            writer
        };
        let [cluster_wide, namespaced] = &kinds;
        let writer = start(Scope::Cluster, cluster_wide);
        start(Scope::Namespaced, namespaced);
        tokio::spawn(rebuild(
            kinds,
            changed,
            rebuilt.clone(),
            Arc::new(settings),
            this.policies.clone(),
        ));

        let this = Arc::new(this);
        let watched = this.clone();
        let current = move || Some((watched.policies()?, watched.state()));
        tokio::spawn(node_warnings::keep_current(writer, current.clone()));
        if let Some(resolver) = register {
            let when_ready = move || current().filter(|_| resolver.current().is_some());
            tokio::spawn(Registrar::new(client.clone(), registered).run(rebuilt, when_ready));
        }
        this
    }

    /// `None` until every watch has listed: before that, no decision can be trusted.
    pub fn policies(&self) -> Option<Arc<PolicySet>> {
        let listed = self.last_syncs.iter().all(|(_, last_sync)| last_sync.has_synced());
        self.policies.load().as_ref().filter(|_| listed).map(|built| built.set.clone())
    }

    /// The namespaces, nodes and RuntimeClasses that the watches have brought so far.
    pub fn state(&self) -> Arc<State> {
        self.state.load_full()
    }

    /// How many stored policies are not accepted: they are invalid, or over their namespace's quota.
    pub fn invalid_policies(&self) -> usize {
        self.policies.load().as_ref().map_or(0, |built| built.invalid)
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
}

/// Builds a new set after each change. Changes that come meanwhile share the next build.
async fn rebuild(
    kinds: [Arc<Policies>; 2],
    changed: Arc<Notify>,
    rebuilt: Arc<Notify>,
    settings: Arc<Settings>,
    current: Arc<ArcSwapOption<Built>>,
) {
    loop {
        changed.notified().await;
        let started = Instant::now();
        let (kinds, settings, current) = (kinds.clone(), settings.clone(), current.clone());
        // Ten thousand policies take milliseconds, for which the watches should not wait.
        let build = move || {
            if let Some(built) = build(&kinds, &settings) {
                current.store(Some(Arc::new(built)));
            }
        };
        let _ = tokio::task::spawn_blocking(build).await;
        rebuilt.notify_one();
        // However fast policies change, this takes at most a quarter of a core.
        sleep(Duration::from_millis(250).min(started.elapsed() * 3)).await;
    }
}

fn build([cluster, namespaced]: &[Arc<Policies>; 2], settings: &Settings) -> Option<Built> {
    let ((mut all, invalid), (more, more_invalid)) = (cluster.in_force()?, namespaced.in_force()?);
    all.extend(more);
    // They were kept by their ids, so none is there twice.
    let set = Arc::new(PolicySet::new(all, settings).ok()?);
    Some(Built { set, invalid: invalid + more_invalid })
}
