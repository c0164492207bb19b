//! Turning the body of a request into a [`Review`].

use std::marker::PhantomData;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::daemon_sets::DaemonSetWrite;
use super::head::{self, MAX_KEPT_BYTES};
use super::kinds::{Hook, RequestKind};
use super::limits;
use super::objects::{Managers, WorkloadObject, members, read, read_bounded};
use super::pods::NewPod;
use super::request::{API_VERSION, AdmissionRequest, Depth, RequestObject, open};
use super::review::{Content, Review};
use crate::engine::record_to_undo;
use crate::placement::{Pod, Text};
use crate::policy::GROUP;
use crate::workload::{Kind, Predicted, Workload};

/// The error for a body that has no uid to answer to.
#[derive(Debug, thiserror::Error)]
#[error("not an {API_VERSION} AdmissionReview: {0}")]
pub struct NotAReview(String);

impl Review {
    /// Reads only the uid, so that a request can be refused for `cause`.
    pub fn unreadable(body: &[u8], cause: String) -> Result<Self, NotAReview> {
        #[derive(Deserialize)]
        struct OnlyUid {
            uid: Text,
        }
        let OnlyUid { uid } =
            open(&String::from_utf8_lossy(body), PhantomData).map_err(NotAReview)?;
        let (namespace, content) = (Text::default(), Content::Unreadable(cause));
        Ok(Self { uid, namespace, subject: RequestKind::Other, dry_run: false, content })
    }

    /// A review of which only the start may have been kept.
    fn too_long(start: &[u8]) -> Result<Self, NotAReview> {
        let (uid, namespace) = (head::member(start, "uid"), head::namespace_of(start));
        if uid.is_empty() {
            return Err(NotAReview("it is too long, and has no uid near its start".into()));
        }
        let content = Content::Unreadable(limits::REVIEW.too_long());
        Ok(Self { uid, namespace, subject: RequestKind::Other, dry_run: false, content })
    }
}

/// Reads as much of a review as this hook needs. One whose object cannot be read is still a review,
/// and is answered with the cause.
pub fn parse(hook: Hook, body: &[u8]) -> Result<Review, NotAReview> {
    if body.len() >= MAX_KEPT_BYTES {
        return Review::too_long(body);
    }
    let text = std::str::from_utf8(body).map_err(|cause| NotAReview(cause.to_string()))?;
    let within_limit = limits::REVIEW.check(body);
    let typed = within_limit.clone().and_then(|()| open(text, Depth::Typed));
    let review = match typed.or_else(|_| open(text, Depth::Unread)) {
        Ok(mut request) => {
            let subject = request.request_kind();
            let content = match subject {
                RequestKind::PodCreate | RequestKind::PodUpdate => {
                    within_limit.and_then(|()| pod_content(hook, &mut request, text))
                }
                _ => other_content(hook, subject, &mut request),
            };
            let AdmissionRequest { uid, namespace, dry_run, .. } = request;
            let content = content.unwrap_or_else(Content::Unreadable);
            Review { uid, namespace, subject, dry_run, content }
        }
        Err(cause) => Review::unreadable(body, cause)?,
    };
    if review.uid.is_empty() || review.uid.len().max(review.namespace.len()) > MAX_NAME_BYTES {
        return Err(NotAReview(
            "its request has no uid, or its uid or namespace is too long".into(),
        ));
    }
    Ok(review)
}

/// The API server sends a uid of 36 bytes and a namespace of at most 63, and the reply repeats them.
const MAX_NAME_BYTES: usize = 1024;

const NO_OBJECT: &str = "the request lacks its object or oldObject";

fn pod_content(hook: Hook, request: &mut AdmissionRequest, text: &str) -> Result<Content, String> {
    let typed = |object: Option<RequestObject>| -> Result<Box<Pod>, String> {
        let pod = match object {
            Some(RequestObject::Pod(pod)) => pod,
            Some(RequestObject::Unread(raw)) => read(raw)?,
            _ => return Err(NO_OBJECT.into()),
        };
        limits::check_placement(&pod, text.len()).map(|()| pod)
    };
    let pod = typed(request.object.take())?;
    if request.namespace.is_empty() {
        request.namespace.clone_from(&pod.metadata.namespace);
    }
    // A mirror pod is only the kubelet's copy of a pod that runs already.
    if pod.metadata.annotations.contains_key("kubernetes.io/config.mirror")
        && request.user().is_kubelet()
    {
        return Ok(Content::Nothing);
    }
    if request.request_kind() == RequestKind::PodUpdate {
        return Ok(Content::PodUpdate { stored: typed(request.old_object.take())?, update: pod });
    }
    let from_daemon_set_controller =
        Workload::of(&pod.metadata).is_daemon_set() && request.user().is_daemon_set_controller();
    let mut pod = NewPod { received: pod, authored: None, from_daemon_set_controller };
    // This searches the text, since reading `managedFields` would cost every pod that has a class.
    pod.received.spec.is_class_defaulted = hook == Hook::Mutate
        && !pod.received.spec.priority_class_name.is_empty()
        && !text.contains(r#""f:priorityClassName""#)
        && text.contains(r#""fieldsV1""#);
    if hook == Hook::Mutate
        && let Some(record) = record_to_undo(&pod.received)
    {
        pod.undo(record, &managers_of_pod(text)?);
    }
    Ok(Content::PodCreate(pod))
}

/// This is a second pass, since reading `managedFields` in the first would cost every pod.
fn managers_of_pod(text: &str) -> Result<Managers<'_>, String> {
    #[derive(Deserialize)]
    struct WithObject<'a> {
        #[serde(borrow)]
        object: WithMetadata<'a>,
    }
    #[derive(Deserialize)]
    struct WithMetadata<'a> {
        #[serde(borrow)]
        metadata: Managers<'a>,
    }
    open(text, PhantomData::<WithObject>).map(|request| request.object.metadata)
}

fn other_content(
    hook: Hook,
    subject: RequestKind,
    request: &mut AdmissionRequest,
) -> Result<Content, String> {
    let (new, old) = (request.object.take(), request.old_object.take());
    let unread = |object| match object {
        Some(RequestObject::Unread(raw)) => Some(raw),
        _ => None,
    };
    match (hook, subject, request.built_in()) {
        (Hook::Validate, RequestKind::Policy, _) => {
            policy(unread(new).ok_or(NO_OBJECT)?, unread(old))
        }
        (Hook::Validate, RequestKind::Namespace, _) => Ok(Content::Namespace {
            new: read_bounded(unread(new).ok_or(NO_OBJECT)?)?,
            stored: unread(old).map(read_bounded).transpose()?,
        }),
        (Hook::Mutate, RequestKind::DaemonSet, _) => {
            let (new, stored) = (workload(new)?.ok_or(NO_OBJECT)?, workload(old)?);
            let write = DaemonSetWrite::read(new, stored, request.field_manager().as_deref())?;
            Ok(write.map_or(Content::Nothing, |write| Content::DaemonSet(Box::new(write))))
        }
        (Hook::Validate, RequestKind::Workload, Some(kind)) => {
            let (new, stored) = (workload(new)?.ok_or(NO_OBJECT)?, workload(old)?);
            predict(request, kind, new, stored)
        }
        (Hook::Validate, RequestKind::Other, _) if request.deletes_a_definition() => {
            let old: Definition = read(unread(old).ok_or(NO_OBJECT)?)?;
            Ok(if old.spec.group == GROUP { Content::DefinitionDelete } else { Content::Nothing })
        }
        _ => Ok(Content::Nothing),
    }
}

#[derive(Deserialize)]
struct Definition {
    spec: DefinitionSpec,
}

#[derive(Deserialize)]
struct DefinitionSpec {
    group: Text,
}

fn workload(object: Option<RequestObject>) -> Result<Option<WorkloadObject>, String> {
    match object {
        Some(RequestObject::Workload(workload)) => Ok(Some(workload)),
        Some(RequestObject::Unread(raw)) => read(raw).map(Some),
        Some(RequestObject::Pod(_)) | None => Ok(None),
    }
}

/// Scaling, labelling or deleting a workload leaves its template alone, and is not held up.
fn predict(
    request: &AdmissionRequest,
    kind: Kind,
    new: WorkloadObject,
    stored: Option<WorkloadObject>,
) -> Result<Content, String> {
    let stored = stored.and_then(|stored| stored.template(kind)).map(RawValue::get);
    let template = new.template(kind).filter(|template| Some(template.get()) != stored);
    let (Some(template), Some(named)) = (template, &request.kind) else {
        return Ok(Content::Nothing);
    };
    let (owner, template) = (new.read_metadata()?, read_bounded(template)?);
    Ok(Content::Workload(Box::new(Predicted::new(&named.group, &named.kind, &owner, template))))
}

/// An update of a policy's metadata or status is not held up, even if its spec is invalid.
fn policy(new: &RawValue, stored: Option<&RawValue>) -> Result<Content, String> {
    let judged = |object| members(object, |name| name == "metadata" || name == "status");
    if stored.map(judged).transpose()? == Some(judged(new)?) {
        return Ok(Content::Nothing);
    }
    Ok(Content::Policy { manifest: read_bounded(new)?, is_new: stored.is_none() })
}
