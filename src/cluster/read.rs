//! Lists a cluster into a snapshot, page by page, and records what the user has no right to list.

use std::cell::RefCell;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use futures_util::{StreamExt, TryStreamExt, stream};
use kube::Client;
use kube::api::{GetParams, ListParams};
use kube::core::Request;

use crate::files::snapshot::read_page;
use crate::state::Snapshot;
use crate::state::snapshot::{AUTOSCALER_STATUS, Builder, Gap, Resource};
use crate::workload::Kind;

/// The same as kubectl's.
const PAGE_SIZE: u32 = 500;
const LISTS_AT_ONCE: usize = 4;
/// The API server itself gives up on a request after 60 seconds.
const TIMEOUT: Duration = Duration::from_secs(75);
/// A busy API server answers 429 and asks for a pause. This waits about as long as kubectl does.
const ATTEMPTS_WHILE_THROTTLED: u32 = 5;

/// What to read. For scheduling, pods are never narrowed to a namespace, since any of them can change where a pod fits.
#[derive(Clone, Copy, Debug)]
pub struct Wanted<'a> {
    /// The namespace to fall back on, where the user may not list all.
    pub namespace: &'a str,
    /// Whether the workloads, claims and policies of other namespaces are of no interest.
    pub only_namespace: bool,
    /// Whether to read events.
    pub events: bool,
    /// The kinds of object to read.
    pub coverage: ReadCoverage,
}

/// The kinds of object that a command reads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ReadCoverage {
    /// The namespaces and usher's settings.
    Namespaces,
    /// Those, with the workloads and their pods.
    Workloads,
    /// Everything that decides where a pod fits.
    #[default]
    Scheduling,
}

impl Wanted<'_> {
    fn includes(&self, resource: Resource) -> bool {
        match resource {
            Resource::Namespace | Resource::MutatingWebhookConfiguration => true,
            Resource::Pod | Resource::Controller(_) => self.coverage != ReadCoverage::Namespaces,
            Resource::Event => self.events,
            _ => self.coverage == ReadCoverage::Scheduling,
        }
    }
}

/// Reads a cluster. After each page, `progress` is told the resource and how many objects have come.
pub async fn snapshot(
    client: &Client,
    wanted: Wanted<'_>,
    progress: &dyn Fn(Resource, usize),
) -> anyhow::Result<Snapshot> {
    let reader = ClusterReader { client, wanted, progress, builder: RefCell::default() };
    let resources = Resource::all().filter(|&resource| wanted.includes(resource));
    let lists = stream::iter(resources).map(|resource| reader.resource(resource));
    lists.buffer_unordered(LISTS_AT_ONCE).try_collect::<()>().await?;
    if wanted.includes(Resource::ConfigMap) {
        let status = ListParams::default().fields(&format!("metadata.name={AUTOSCALER_STATUS}"));
        // It only adds a hint, which is no reason to fail.
        let _ = reader.list(Resource::ConfigMap, Some("kube-system"), status).await;
    }
    Ok(reader.builder.into_inner().finish())
}

struct ClusterReader<'a> {
    client: &'a Client,
    wanted: Wanted<'a>,
    progress: &'a dyn Fn(Resource, usize),
    builder: RefCell<Builder>,
}

enum ListReply {
    Body(String),
    Forbidden,
    NotFound,
    /// A list took longer than the server keeps history. The token goes on from a later state.
    Expired(String),
}

impl ClusterReader<'_> {
    async fn resource(&self, resource: Resource) -> anyhow::Result<()> {
        let Wanted { namespace, only_namespace, coverage, .. } = self.wanted;
        let params = ListParams::default();
        let takes_room = resource == Resource::Pod && coverage == ReadCoverage::Scheduling;
        let narrowed = only_namespace && resource.is_namespaced() && !takes_room;
        if narrowed && resource == Resource::Controller(Kind::Deployment) {
            // usher's own Deployment may override its settings, and is in another namespace.
            self.list(resource, None, params.clone().labels("app.kubernetes.io/name=usher"))
                .await?;
        }
        if !narrowed && self.list(resource, None, params.clone()).await? {
            return Ok(());
        }
        let allowed_here = match resource {
            Resource::Namespace => self.own_namespace().await?,
            _ => resource.is_namespaced() && self.list(resource, Some(namespace), params).await?,
        };
        let mut builder = self.builder.borrow_mut();
        match (allowed_here, narrowed) {
            (true, true) => {}
            (true, false) => builder.lacks(resource, Gap::OnlyIn(namespace.into())),
            (false, _) => builder.lacks(resource, Gap::Forbidden),
        }
        Ok(())
    }

    /// Reads one list into the snapshot. Returns false if the user may not list it.
    async fn list(
        &self,
        resource: Resource,
        namespace: Option<&str>,
        params: ListParams,
    ) -> anyhow::Result<bool> {
        let request = Request::new(path(resource, namespace));
        let mut params = params.limit(PAGE_SIZE);
        for pages in 1.. {
            let next = match self.send(resource, request.list(&params)?).await? {
                ListReply::Body(page) => {
                    let name = format_args!("the API server's list of {resource}");
                    read_page(name, page.as_bytes(), &mut self.builder.borrow_mut())?
                }
                ListReply::Expired(token) if params.continue_token.as_ref() != Some(&token) => {
                    token
                }
                ListReply::Expired(_) => bail!("the list of {resource} expired before it was read"),
                ListReply::Forbidden => return Ok(false),
                // usher, or Karpenter, is not installed.
                ListReply::NotFound if resource.is_policy() || resource == Resource::NodePool => {
                    break;
                }
                // Kubernetes has them from 1.34.
                ListReply::NotFound if resource == Resource::DeviceClass => break,
                ListReply::NotFound => {
                    bail!("the server has no {resource}: is it a Kubernetes cluster?")
                }
            };
            if next.is_empty() {
                break;
            }
            (self.progress)(resource, pages * PAGE_SIZE as usize);
            params = params.continue_token(&next);
        }
        Ok(true)
    }

    /// Reads the wanted namespace alone, which a Role can allow where listing namespaces is forbidden.
    async fn own_namespace(&self) -> anyhow::Result<bool> {
        let request = Request::new(path(Resource::Namespace, None));
        let request = request.get(self.wanted.namespace, &GetParams::default())?;
        let ListReply::Body(object) = self.send(Resource::Namespace, request).await? else {
            return Ok(false);
        };
        read_page("the API server's namespace", object.as_bytes(), &mut self.builder.borrow_mut())?;
        Ok(true)
    }

    async fn send(
        &self,
        what: Resource,
        request: hyper::Request<Vec<u8>>,
    ) -> anyhow::Result<ListReply> {
        let mut attempts = 1..=ATTEMPTS_WHILE_THROTTLED;
        let reply = loop {
            let reply =
                tokio::time::timeout(TIMEOUT, self.client.request_text(request.clone())).await;
            let is_throttled =
                matches!(&reply, Ok(Err(kube::Error::Api(status))) if status.code == 429);
            if !is_throttled || attempts.next() == Some(ATTEMPTS_WHILE_THROTTLED) {
                break reply;
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        };
        let failure = match reply {
            Ok(Ok(body)) => return Ok(ListReply::Body(body)),
            Ok(Err(kube::Error::Api(status))) => {
                match (status.code, status.metadata.and_then(|list| list.continue_)) {
                    (403, _) => return Ok(ListReply::Forbidden),
                    (404, _) => return Ok(ListReply::NotFound),
                    (410, Some(token)) => return Ok(ListReply::Expired(token)),
                    (401, _) => anyhow!("the API server does not accept your credentials"),
                    (code, _) => {
                        anyhow!("the API server answered {code}: {:.1000}", status.message)
                    }
                }
            }
            // kube's own layers each repeat the next.
            Ok(Err(error)) => anyhow!("{}", anyhow::Error::new(error).root_cause()),
            Err(_) => anyhow!("the API server did not answer in {} seconds", TIMEOUT.as_secs()),
        };
        Err(failure).with_context(|| format!("cannot list the cluster's {what}"))
    }
}

pub(super) fn path(resource: Resource, namespace: Option<&str>) -> String {
    let root = if resource.group().is_empty() { "api" } else { "apis" };
    let within = namespace.map(|name| format!("namespaces/{name}/")).unwrap_or_default();
    format!("/{root}/{}/{within}{resource}", resource.api_version())
}
