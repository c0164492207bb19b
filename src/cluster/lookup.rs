//! Asks the API server for an object that is so new that its watch has not reported it yet, and for
//! the NodePools when a policy is applied.

use std::sync::Arc;
use std::time::Duration;

use kube::Client;
use kube::api::{GetParams, ListParams};
use kube::core::Request;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::objects::Cached;
use super::read::path;
use crate::admission::Missing;
use crate::state::snapshot::Resource;
use crate::state::{Namespace, Node, NodePool, RuntimeClass, State};

/// Within the webhooks' timeout, so that usher's own answer reaches the client.
const DEADLINE: Duration = Duration::from_secs(3);
/// Each request in flight holds a connection.
const AT_ONCE: usize = 16;

/// The objects that one look-up found.
#[derive(Default)]
pub struct Fetched {
    pub(super) namespace: Option<Arc<Namespace>>,
    runtime_class: Option<Arc<RuntimeClass>>,
    nodes: Vec<Arc<Node>>,
    node_pools: Vec<NodePool>,
}

impl Fetched {
    /// Adds them to `state`, which is copied only if there is something to add.
    pub fn add_to(&self, state: &mut Arc<State>) {
        fn add<'a, T: Cached>(state: &mut Arc<State>, all: impl IntoIterator<Item = &'a Arc<T>>) {
            all.into_iter().for_each(|object| T::INSERT(Arc::make_mut(state), object.clone()));
        }
        add(state, &self.namespace);
        add(state, &self.runtime_class);
        add(state, &self.nodes);
        self.node_pools.iter().for_each(|pool| Arc::make_mut(state).insert_node_pool(pool.clone()));
    }
}

pub(super) struct Lookup {
    client: Client,
    /// Each kind has its own turns, so that pods which name made-up nodes cannot hold up the first
    /// pod of a new namespace.
    namespace_turns: Semaphore,
    runtime_class_turns: Semaphore,
    node_turns: Semaphore,
}

impl Lookup {
    pub fn new(client: Client) -> Self {
        let [namespace_turns, runtime_class_turns, node_turns] = [AT_ONCE; 3].map(Semaphore::new);
        Self { client, namespace_turns, runtime_class_turns, node_turns }
    }

    /// Fetches these objects. One that is not found stays unknown, which is not the same as having no labels.
    pub async fn fetch(&self, missing: &Missing) -> Fetched {
        let Missing { namespace, runtime_class, nodes, node_pools } = missing;
        let mut fetched = Fetched::default();
        let all = async {
            if let Some(name) = namespace {
                fetched.namespace = self.get(name, &self.namespace_turns).await;
            }
            if let Some(name) = runtime_class {
                fetched.runtime_class = self.get(name, &self.runtime_class_turns).await;
            }
            for name in nodes {
                fetched.nodes.extend(self.get(name, &self.node_turns).await);
            }
            if *node_pools {
                fetched.node_pools = self.node_pools().await.into_iter().flatten().collect();
            }
        };
        if timeout(DEADLINE, all).await.is_err() {
            let namespace = namespace.as_deref();
            tracing::warn!(namespace, nodes = nodes.len(), "a look-up timed out");
        }
        fetched
    }

    /// They only add a warning, so a cluster with no Karpenter, or no right to list them, is no error.
    async fn node_pools(&self) -> Option<Vec<NodePool>> {
        #[derive(serde::Deserialize)]
        struct NodePoolList {
            items: Vec<NodePool>,
        }
        let request = Request::new(path(Resource::NodePool, None)).list(&ListParams::default());
        Some(self.client.request::<NodePoolList>(request.ok()?).await.ok()?.items)
    }

    async fn get<T: Cached>(&self, name: &str, turns: &Semaphore) -> Option<Arc<T>> {
        let _turn = turns.acquire().await;
        let request = Request::new(T::path()).get(name, &GetParams::default()).ok()?;
        match self.client.request(request).await {
            Ok(found) => Some(Arc::new(found)),
            Err(kube::Error::Api(status)) if status.is_not_found() => None,
            Err(error) => {
                let cause = super::cause(&error.into());
                tracing::warn!(resource = T::RESOURCE, name, cause, "a look-up failed");
                None
            }
        }
    }
}
