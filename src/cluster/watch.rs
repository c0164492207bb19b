//! Lists one kind of object and follows its changes, through any failure.
//!
//! kube's watcher would hide bookmarks and reconnections, which are all that tells a quiet watch
//! from a dead one, and it lists with no deadline. Objects are handed on as JSON text, so one that
//! cannot be read fails alone.

use std::pin::pin;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::StreamExt;
use kube::Client;
use kube::api::{ListParams, WatchEvent, WatchParams};
use kube::core::Request;
use serde_json::value::RawValue;
use tokio::time::{Instant, sleep, timeout};

use super::lock;
use super::page::{self, Versioned};

/// The API server ends each watch after this long, so silence for longer is a dead connection.
const WATCH_SECONDS: u32 = 30;
const SILENCE: Duration = Duration::from_secs(WATCH_SECONDS as u64 + 10);
/// A watch that ends sooner than this was cut short, as when the API server shuts down.
const FULL_WATCH: Duration = Duration::from_secs(WATCH_SECONDS as u64 - 5);
/// The API server's own limit on a request.
const PAGE_DEADLINE: Duration = Duration::from_secs(60);
/// The API server holds a page in memory, and an object can weigh megabytes.
const PAGE_SIZE: u32 = 100;
/// Used when a page of large objects did not arrive in time.
const SMALL_PAGE_SIZE: u32 = 5;
const FIRST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

/// Where a watch puts what it learns. Each object comes as JSON text.
pub(super) trait Store: Send + Sync + 'static {
    /// What is kept of a list while it arrives.
    type List: Default + Send;

    fn add_to_list(&self, list: &mut Self::List, json: &str) -> serde_json::Result<()>;
    /// Takes a whole list, which is all that exists.
    fn replace(&self, list: Self::List);
    fn put(&self, json: &str) -> serde_json::Result<()>;
    fn remove(&self, json: &str) -> serde_json::Result<()>;

    /// Whether it has ignored objects that it now has room for.
    fn needs_list(&self) -> bool {
        false
    }

    /// Runs while the watch follows changes, and ends when every object must be read again.
    fn until_outdated(&self) -> impl Future<Output = ()> + Send {
        std::future::pending()
    }
}

/// Tells `changed` of every change to one object, from a task of its own.
pub(super) fn wake_on_change(
    client: &Client,
    path: String,
    name: &'static str,
    changed: &tokio::sync::watch::Sender<()>,
) {
    let (client, store, last_sync) = (client.clone(), changed.clone(), LastSync::default());
    tokio::spawn(Watch { client, path, only: Some(name), store, last_sync }.run());
}

/// Keeps nothing, and only wakes a task that reads for itself.
impl Store for tokio::sync::watch::Sender<()> {
    type List = ();

    fn add_to_list(&self, (): &mut (), _: &str) -> serde_json::Result<()> {
        Ok(())
    }

    fn replace(&self, (): ()) {
        self.send_replace(());
    }

    fn put(&self, _: &str) -> serde_json::Result<()> {
        self.send_replace(());
        Ok(())
    }

    fn remove(&self, json: &str) -> serde_json::Result<()> {
        self.put(json)
    }
}

/// When a watch last heard from the API server. It is unset until the first list is complete.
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

pub(super) struct Watch<S> {
    pub client: Client,
    /// The URL path of the collection.
    pub path: String,
    /// Follow just the object of this name, as a role with `resourceNames` requires.
    pub only: Option<&'static str>,
    pub store: S,
    pub last_sync: LastSync,
}

impl<S: Store> Watch<S> {
    /// Lists and follows for ever. A watch is resumed only if it lasted its full time. After any other end the server may have been
    /// restored from a backup, and it would accept the old version and then report nothing.
    pub async fn run(self) {
        let mut pause = FIRST_PAUSE;
        loop {
            let started = Instant::now();
            if let Err(error) = self.list_and_follow().await {
                let (path, cause) = (&self.path, super::cause(&error));
                match error.downcast_ref() {
                    Some(kube::Error::Api(status)) if status.code == 410 => {
                        tracing::debug!(path, "the watch or the list expired: listing again");
                    }
                    Some(kube::Error::Api(status)) if status.code == 404 => {
                        tracing::warn!(path, "cannot watch: are usher's CRDs installed?");
                    }
                    _ => tracing::warn!(path, cause, "cannot watch: keeping the last state"),
                }
            }
            if started.elapsed() >= FULL_WATCH {
                pause = FIRST_PAUSE;
            }
            sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    async fn list_and_follow(&self) -> Result<()> {
        let started = Instant::now();
        let mut version = match self.list(PAGE_SIZE).await {
            Err(_) if started.elapsed() > PAGE_DEADLINE / 2 => self.list(SMALL_PAGE_SIZE).await?,
            listed => listed?,
        };
        loop {
            let started = Instant::now();
            tokio::select! {
                followed = self.follow(&mut version) => followed?,
                () = self.store.until_outdated() => return Ok(()),
            }
            if self.store.needs_list() || !(FULL_WATCH..SILENCE).contains(&started.elapsed()) {
                return Ok(());
            }
        }
    }

    /// Follows one connection to its end, keeping `version` at the last change seen.
    async fn follow(&self, version: &mut String) -> Result<()> {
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
            if self.store.needs_list() {
                break;
            }
        }
        Ok(())
    }

    /// Lists every object into the store, and returns the list's resourceVersion.
    async fn list(&self, page_size: u32) -> Result<String> {
        let mut params = ListParams::default().limit(page_size);
        params.field_selector = self.field_selector();
        let mut list = S::List::default();
        loop {
            let request = Request::new(&self.path).list(&params)?;
            let add = |json: &str| self.log_unreadable(self.store.add_to_list(&mut list, json));
            let page = async { page::read(self.client.request_stream(request).await?, add).await };
            let metadata = timeout(PAGE_DEADLINE, page).await??;
            params.continue_token = metadata.continue_.filter(|token| !token.is_empty());
            if params.continue_token.is_none() {
                tracing::debug!(path = self.path, "listed");
                self.store.replace(list);
                self.last_sync.record();
                return metadata.resource_version.context("the list has no resourceVersion");
            }
        }
    }

    /// Gives one changed object to the store, and returns its resourceVersion.
    fn hand_over(
        &self,
        object: &RawValue,
        to: fn(&S, &str) -> serde_json::Result<()>,
    ) -> Result<String> {
        self.log_unreadable(to(&self.store, object.get()));
        let Versioned { metadata } = serde_json::from_str(object.get())?;
        metadata.resource_version.context("an object has no resourceVersion")
    }

    fn log_unreadable(&self, result: serde_json::Result<()>) {
        if let Err(cause) = result {
            let cause = crate::redact::without_value(cause);
            tracing::warn!(path = self.path, cause, "skipping an unreadable object");
        }
    }

    fn field_selector(&self) -> Option<String> {
        self.only.map(|name| format!("metadata.name={name}"))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    use arc_swap::ArcSwap;
    use axum::Router;
    use axum::http::{StatusCode, Uri};
    use serde_json::json;

    use super::*;
    use crate::cluster::objects::Objects;
    use crate::state::{Node, State};

    /// A real API server expires a token only if etcd is compacted between two pages.
    #[tokio::test(start_paused = true)]
    async fn a_list_whose_continue_token_expires_starts_again_and_keeps_nothing_of_the_first_try() {
        static LISTS: AtomicUsize = AtomicUsize::new(0);
        let server = Router::new().fallback(async move |uri: Uri| match uri.query().unwrap() {
            query if query.contains("watch=true") => std::future::pending().await,
            query if query.contains("continue=old") => {
                let status = json!({"status": "Failure", "reason": "Expired", "code": 410});
                (StatusCode::GONE, status.to_string())
            }
            query if query.contains("continue=new") => page("second", ""),
            _ if LISTS.fetch_add(1, Relaxed) == 0 => page("deleted-meanwhile", "old"),
            _ => page("first", "new"),
        });
        assert_eq!(nodes_listed_from(server).await, ["first", "second"]);
    }

    #[tokio::test(start_paused = true)]
    async fn a_page_that_never_arrives_in_time_is_asked_for_in_smaller_ones() {
        let server = Router::new().fallback(async |uri: Uri| {
            if !uri.query().unwrap().ends_with("limit=5") {
                std::future::pending::<()>().await;
            }
            page("heavy", "")
        });
        assert_eq!(nodes_listed_from(server).await, ["heavy"]);
    }

    fn page(name: &str, token: &str) -> (StatusCode, String) {
        let metadata = json!({"resourceVersion": "1", "continue": token});
        let page = json!({"metadata": metadata, "items": [{"metadata": {"name": name}}]});
        (StatusCode::OK, page.to_string())
    }

    /// What a watch holds once its first list is whole.
    async fn nodes_listed_from(server: Router) -> Vec<String> {
        let (state, last_sync) = (Arc::new(ArcSwap::<State>::default()), LastSync::default());
        let watch = Watch {
            client: Client::new(server, "default"),
            path: "/api/v1/nodes".into(),
            only: None,
            store: Objects::<Node>::new(state.clone()),
            last_sync: last_sync.clone(),
        };
        tokio::spawn(watch.run());
        for _ in 0..100 {
            if !last_sync.has_synced() {
                sleep(Duration::from_secs(1)).await;
            }
        }
        let mut names: Vec<_> = state.load().nodes().map(|node| node.name.to_string()).collect();
        names.sort();
        names
    }
}
