//! The requests of `usher move`. It reads only by listing, as the other commands do, so that their role
//! serves for it too.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use k8s_openapi::apimachinery::pkg::apis::meta::v1 as meta;
use kube::Client;
use kube::api::{GetParams, ListParams, Patch, PostParams};
use kube::core::{Request, Selector, Status};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::cluster::read::path;
use crate::cluster::{cause, patch_params};
use crate::placement::{LabelSelector, Text, syntax};
use crate::report::moves::{
    LiveController, LiveOwner, LivePod, LiveWorkload, Right, WorkloadHandle,
};
use crate::state::snapshot::Resource;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
const REVIEWS_AT_ONCE: usize = 8;

/// Why a request failed.
#[derive(Debug, thiserror::Error)]
pub enum FailedRequest {
    /// The API server answered with an error.
    #[error("the API server answered {}: {:.1000}", .0.code, .0.message)]
    Answered(Box<Status>),
    /// It gave no answer that usher could read.
    #[error("{0}")]
    Unanswered(String),
}

impl FailedRequest {
    pub(super) fn code(&self) -> Option<u16> {
        if let Self::Answered(status) = self { Some(status.code) } else { None }
    }

    fn other(error: impl Into<anyhow::Error>) -> Self {
        Self::Unanswered(cause(&error.into()))
    }
}

impl From<serde_json::Error> for FailedRequest {
    fn from(error: serde_json::Error) -> Self {
        Self::other(error)
    }
}

type Requested<T> = Result<T, FailedRequest>;

async fn send<T: DeserializeOwned>(
    client: &Client,
    request: Result<hyper::Request<Vec<u8>>, kube::core::request::Error>,
) -> Requested<T> {
    let reply = client.request_text(request.map_err(FailedRequest::other)?);
    match tokio::time::timeout(REQUEST_TIMEOUT, reply).await {
        Ok(Ok(text)) => Ok(serde_json::from_str(&text)?),
        Ok(Err(kube::Error::Api(status))) => Err(FailedRequest::Answered(status)),
        Ok(Err(error)) => Err(FailedRequest::other(error)),
        Err(_) => Err(FailedRequest::Unanswered(format!(
            "the API server did not answer in {} seconds",
            REQUEST_TIMEOUT.as_secs()
        ))),
    }
}

pub(super) async fn create(client: &Client, path: String, object: &Value) -> Requested<Value> {
    send(client, Request::new(path).create(&PostParams::default(), object.to_string().into())).await
}

/// Lists the objects that `params` select, and has `read` cut each one down.
pub(super) async fn list<T>(
    client: &Client,
    resource: Resource,
    namespace: Option<&str>,
    params: ListParams,
    read: impl Fn(&Value) -> serde_json::Result<T>,
) -> Requested<Vec<T>> {
    #[derive(Deserialize)]
    struct ListPage {
        metadata: meta::ListMeta,
        items: Vec<Box<RawValue>>,
    }
    let request = Request::new(path(resource, namespace));
    let (mut params, mut all) = (params.limit(500), Vec::new());
    loop {
        let page: ListPage = send(client, request.list(&params)).await?;
        for item in page.items {
            all.push(read(&serde_json::from_str(item.get())?)?);
        }
        match page.metadata.continue_.filter(|token| !token.is_empty()) {
            Some(token) => params = params.continue_token(&token),
            None => return Ok(all),
        }
    }
}

/// Selects the one object that has this name.
pub(super) fn named(name: &str) -> ListParams {
    ListParams::default().fields(&format!("metadata.name={name}"))
}

pub(super) async fn pods(
    client: &Client,
    namespace: &str,
    selector: &LabelSelector,
) -> Requested<Vec<LivePod>> {
    let selector: meta::LabelSelector = serde_json::from_value(json!(selector))?;
    let selector = Selector::try_from(selector).map_err(FailedRequest::other)?;
    let params = ListParams::default().labels_from(&selector);
    list(client, Resource::Pod, Some(namespace), params, LivePod::read).await
}

/// Reads one workload again and again.
pub(super) struct WorkloadReader<'a> {
    client: &'a Client,
    handle: &'a WorkloadHandle,
    /// The URL path of the collection that holds an operator's resource, unless that cannot be read.
    collection: Option<Option<String>>,
}

impl<'a> WorkloadReader<'a> {
    pub fn new(client: &'a Client, handle: &'a WorkloadHandle) -> Self {
        Self { client, handle, collection: None }
    }

    pub async fn read(&mut self) -> Requested<LiveWorkload> {
        let WorkloadHandle { namespace, name, operator, .. } = self.handle;
        let mut selector = LabelSelector::default();
        let owner = match (self.handle.built_in(), operator) {
            (Some(kind), _) => {
                let (resource, read) =
                    (Resource::Controller(kind), |it: &_| LiveOwner::built_in(kind, it));
                let found = list(self.client, resource, Some(namespace), named(name), read).await?;
                found.into_iter().next().unwrap_or(LiveOwner::Deleted)
            }
            (None, Some(pods)) => {
                selector.match_labels = pods.labels.clone();
                self.custom_owner(&pods.owner).await?
            }
            (None, None) => LiveOwner::Deleted,
        };
        let mut pods = match &owner {
            LiveOwner::Deleted if operator.is_none() => Vec::new(),
            LiveOwner::BuiltIn(owner) => pods(self.client, namespace, &owner.selector).await?,
            _ => pods(self.client, namespace, &selector).await?,
        };
        pods.retain(|live| self.handle.owns(&live.pod));
        Ok(LiveWorkload { owner, pods })
    }

    /// No role can name every operator's resources, so this does without the right to read them.
    async fn custom_owner(
        &mut self,
        [api_version, kind, name]: &[Text; 3],
    ) -> Requested<LiveOwner> {
        if self.collection.is_none() {
            self.collection = Some(self.discover(api_version, kind).await?);
        }
        let Some(Some(collection)) = &self.collection else { return Ok(LiveOwner::Custom(None)) };
        match send(self.client, Request::new(collection).get(name, &GetParams::default())).await {
            Ok(object) => Ok(LiveOwner::custom(&object)),
            Err(error) if error.code() == Some(404) => Ok(LiveOwner::Deleted),
            Err(error) if error.code() == Some(403) => Ok(LiveOwner::Custom(None)),
            Err(error) => Err(error),
        }
    }

    async fn discover(&self, api_version: &str, kind: &str) -> Requested<Option<String>> {
        // A pod's author wrote it, and it becomes part of a URL.
        if !api_version.split(['/', '.']).all(syntax::is_dns_label) {
            return Ok(None);
        }
        let root =
            format!("/{}/{api_version}", if api_version.contains('/') { "apis" } else { "api" });
        let request = Request::new(&root).list(&ListParams::default());
        let served: meta::APIResourceList = match send(self.client, request).await {
            Err(error) if matches!(error.code(), Some(403 | 404)) => return Ok(None),
            answer => answer?,
        };
        let mut resources = served.resources.into_iter();
        Ok(resources.find(|it| it.kind == kind && !it.name.contains('/')).map(|it| {
            match it.namespaced {
                true => format!("{root}/namespaces/{}/{}", self.handle.namespace, it.name),
                false => format!("{root}/{}", it.name),
            }
        }))
    }
}

/// Does what `kubectl rollout restart` does, unless the workload has changed since this version.
pub(super) async fn restart(
    client: &Client,
    handle: &WorkloadHandle,
    owner: &LiveController,
) -> Requested<Value> {
    let annotations =
        json!({"kubectl.kubernetes.io/restartedAt": jiff::Timestamp::now().to_string()});
    let patch = Patch::Merge(json!({
        "metadata": {"resourceVersion": owner.resource_version},
        "spec": {"template": {"metadata": {"annotations": annotations}}},
    }));
    let request =
        Request::new(path(Resource::Controller(owner.controller.kind), Some(&handle.namespace)));
    send(client, request.patch(&handle.name, &patch_params(), &patch)).await
}

/// Creates a copy of a pod as a dry run, and gives the error if a webhook could not be called for it.
/// Other refusals prove nothing, since the pod itself still holds its name and its share of a quota.
pub(super) async fn unreachable_webhook(
    client: &Client,
    LivePod { pod, .. }: &LivePod,
) -> Requested<Option<String>> {
    let (namespace, whole) = (Some(&*pod.namespace), |object: &Value| Ok(object.clone()));
    let found = list(client, Resource::Pod, namespace, named(&pod.name), whole).await?;
    let Some(mut copy) = found.into_iter().next() else { return Ok(None) };
    let stored = json!({
        "metadata": {"uid": null, "resourceVersion": null, "managedFields": null},
        "spec": {"nodeName": null, "ephemeralContainers": null},
        "status": null,
    });
    json_patch::merge(&mut copy, &stored);
    let dry_run = PostParams { dry_run: true, ..PostParams::default() };
    let request = Request::new(path(Resource::Pod, namespace));
    match send::<Value>(client, request.create(&dry_run, copy.to_string().into())).await {
        Err(FailedRequest::Answered(status)) if status.code == 500 => {
            let start = status.message.find("failed calling webhook");
            Ok(start.and_then(|at| status.message.get(at..)).map(|cause| format!("{cause:.1000}")))
        }
        Ok(_) | Err(FailedRequest::Answered(_)) => Ok(None),
        Err(unanswered) => Err(unanswered),
    }
}

/// Evicts this very pod, and never a namesake that has replaced it.
pub(super) async fn evict(client: &Client, LivePod { pod, uid, .. }: &LivePod) -> Requested<Value> {
    let eviction = json!({
        "apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod.name},
        "deleteOptions": {"preconditions": {"uid": uid}},
    });
    let path = format!("{}/{}/eviction", path(Resource::Pod, Some(&pod.namespace)), pod.name);
    create(client, path, &eviction).await
}

/// Those of these rights that the user lacks.
pub async fn missing_rights<'a>(
    client: &Client,
    rights: BTreeSet<Right<'a>>,
) -> Requested<Vec<Right<'a>>> {
    // Most users have a right in the whole cluster, which saves a question for each namespace.
    let mut by_scope = BTreeMap::<_, Vec<_>>::new();
    for right in rights {
        by_scope.entry(Right { namespace: None, ..right }).or_default().push(right);
    }
    let everywhere = denied(client, by_scope.keys().copied().collect()).await?;
    by_scope.retain(|right, _| everywhere.contains(right));
    denied(client, by_scope.into_values().flatten().collect()).await
}

async fn denied<'a>(client: &Client, rights: Vec<Right<'a>>) -> Requested<Vec<Right<'a>>> {
    let reviews = stream::iter(rights).map(async |right| {
        let Right { verb, resource, subresource, namespace } = right;
        let review = json!({"spec": {"resourceAttributes": {
            "verb": verb, "group": resource.group(), "resource": resource.plural(),
            "subresource": subresource, "namespace": namespace,
        }}});
        let path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";
        let answer = create(client, path.into(), &review).await?;
        Ok((answer.pointer("/status/allowed") != Some(&Value::Bool(true))).then_some(right))
    });
    reviews.buffered(REVIEWS_AT_ONCE).try_filter_map(async |right| Ok(right)).try_collect().await
}
