//! Lists one kind of object and follows its changes, through any failure.
//!
//! kube's watcher would hide bookmarks and reconnections, which are all that tells a quiet watch
//! from a dead one, and it lists with no deadline. Objects are handed on as JSON text, so one that
//! cannot be read fails alone.

use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::StreamExt;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ListMeta;
use kube::Client;
use kube::api::{ListParams, WatchEvent, WatchParams};
use kube::core::Request;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::{Instant, sleep, sleep_until, timeout};

/// The API server ends each watch after this long, so silence for longer is a dead connection.
const WATCH_SECONDS: u32 = 30;
const SILENCE: Duration = Duration::from_secs(WATCH_SECONDS as u64 + 10);
/// The API server's own limit on a request.
const PAGE_DEADLINE: Duration = Duration::from_secs(60);
/// A page is held in memory a few times over, and a node can be tens of kilobytes.
const PAGE_SIZE: u32 = 100;
const FIRST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

/// Where a watch puts what it learns.
pub(super) trait Store: Send + Sync + 'static {
    /// What is kept of an object.
    type Item: Send;

    fn read(&self, json: &str) -> serde_json::Result<Self::Item>;
    /// A whole list, which is all that exists.
    fn replace(&self, all: Vec<Self::Item>);
    fn put(&self, item: Self::Item);
    fn remove(&self, item: Self::Item);
}

/// When a watch last heard from the API server. Unset until its first list is whole.
#[derive(Clone, Default)]
pub(super) struct LastSync(Arc<OnceLock<Mutex<Instant>>>);

impl LastSync {
    /// Takes no lock, as every review asks.
    pub fn has_synced(&self) -> bool {
        self.0.get().is_some()
    }

    pub fn age(&self) -> Option<Duration> {
        self.0.get().map(|heard| lock(heard).elapsed())
    }

    fn record(&self) {
        let now = Instant::now();
        *lock(self.0.get_or_init(|| Mutex::new(now))) = now;
    }
}

/// Every holder leaves its data whole at each step, so a poisoned lock is still good.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) struct Watch<S> {
    pub client: Client,
    /// The URL path of the collection.
    pub path: String,
    /// Follow just the object of this name, as a role with `resourceNames` requires.
    pub only: Option<&'static str>,
    pub store: S,
    pub last_sync: LastSync,
}

#[derive(Deserialize)]
struct Page<'a> {
    metadata: ListMeta,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

#[derive(Deserialize)]
struct Versioned {
    metadata: ListMeta,
}

impl<S: Store> Watch<S> {
    pub async fn run(self) {
        let mut version = None;
        let mut pause = FIRST_PAUSE;
        loop {
            let started = Instant::now();
            let Err(error) = self.follow(&mut version).await else {
                pause = FIRST_PAUSE;
                // No wait after a watch that ran its course, as changes would wait too.
                sleep_until(started + pause).await;
                continue;
            };
            let code = match error.downcast_ref() {
                Some(kube::Error::Api(status)) => Some(status.code),
                _ => None,
            };
            // A refusal may mean that changes were missed. A lost connection can be resumed.
            if code.is_some_and(|code| code != 429) {
                version = None;
            }
            let (path, cause) = (&self.path, super::cause(&error));
            match code {
                Some(410) => tracing::debug!(path, "the watch expired: listing again"),
                Some(404) => tracing::warn!(path, "cannot watch: are usher's CRDs installed?"),
                _ => tracing::warn!(path, cause, "cannot watch: keeping the last state"),
            }
            sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    /// Follows one connection to its end, keeping `version` at the last change seen.
    async fn follow(&self, version: &mut Option<String>) -> Result<()> {
        let version = match version {
            Some(version) => version,
            None => version.insert(self.list().await?),
        };
        let params = WatchParams {
            field_selector: self.field_selector(),
            timeout: Some(WATCH_SECONDS),
            ..WatchParams::default()
        };
        let request = Request::new(&self.path).watch(&params, version)?;
        let events = timeout(SILENCE, self.client.request_events::<Box<RawValue>>(request));
        let mut events = pin!(events.await??);
        self.last_sync.record();
        while let Some(event) = timeout(SILENCE, events.next()).await? {
            *version = match event? {
                WatchEvent::Added(object) | WatchEvent::Modified(object) => {
                    self.hand_over(&object, S::put)?
                }
                WatchEvent::Deleted(object) => self.hand_over(&object, S::remove)?,
                WatchEvent::Bookmark(bookmark) => bookmark.metadata.resource_version,
                WatchEvent::Error(status) => return Err(kube::Error::Api(status).into()),
            };
            self.last_sync.record();
        }
        Ok(())
    }

    /// Returns the version that the list is of.
    async fn list(&self) -> Result<String> {
        let mut params = ListParams::default().limit(PAGE_SIZE);
        params.field_selector = self.field_selector();
        let mut all = Vec::new();
        loop {
            let request = Request::new(&self.path).list(&params)?;
            let text = timeout(PAGE_DEADLINE, self.client.request_text(request)).await??;
            let Page { metadata, items } = serde_json::from_str(&text)?;
            for object in items.into_iter().flatten() {
                all.extend(self.read(object));
                // Reviews share this thread.
                tokio::task::consume_budget().await;
            }
            params.continue_token = metadata.continue_.filter(|token| !token.is_empty());
            if params.continue_token.is_none() {
                tracing::debug!(path = self.path, objects = all.len(), "listed");
                self.store.replace(all);
                self.last_sync.record();
                return metadata.resource_version.context("the list has no resourceVersion");
            }
        }
    }

    /// Returns the version of the change.
    fn hand_over(&self, object: &RawValue, to: fn(&S, S::Item)) -> Result<String> {
        if let Some(item) = self.read(object) {
            to(&self.store, item);
        }
        let Versioned { metadata } = serde_json::from_str(object.get())?;
        metadata.resource_version.context("an object has no resourceVersion")
    }

    fn read(&self, object: &RawValue) -> Option<S::Item> {
        let item = self.store.read(object.get());
        item.inspect_err(
            |cause| tracing::warn!(path = self.path, %cause, "skipping an unreadable object"),
        )
        .ok()
    }

    fn field_selector(&self) -> Option<String> {
        self.only.map(|name| format!("metadata.name={name}"))
    }
}
