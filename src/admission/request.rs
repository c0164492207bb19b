//! Reading a request. The API server writes its kind before its objects, so one pass is enough.

use std::borrow::Cow;
use std::fmt;

use serde::de::{DeserializeSeed, Error, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::kinds::RequestKind;
use super::objects::WorkloadObject;
use crate::placement::wire::{list, or_default};
use crate::placement::{Pod, Text};
use crate::policy::{self, Scope};
use crate::workload::Kind;

pub(super) const API_VERSION: &str = "admission.k8s.io/v1";

/// The `request` of an `AdmissionReview`.
#[derive(Default)]
pub(super) struct AdmissionRequest<'a> {
    pub uid: Text,
    pub kind: Option<GroupKind>,
    pub operation: Option<Text>,
    sub_resource: Text,
    pub namespace: Text,
    pub dry_run: bool,
    user_info: UserInfo<'a>,
    options: Option<&'a RawValue>,
    pub object: Option<RequestObject<'a>>,
    pub old_object: Option<RequestObject<'a>>,
}

#[derive(Deserialize)]
pub(super) struct GroupKind {
    #[serde(default, deserialize_with = "or_default")]
    pub group: Text,
    pub kind: Text,
}

/// A request's `object` or `oldObject`, read as far as its kind was known at that point.
pub(super) enum RequestObject<'a> {
    Pod(Box<Pod>),
    Workload(WorkloadObject<'a>),
    Unread(&'a RawValue),
}

/// Who sent a request.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct UserInfo<'a> {
    #[serde(borrow)]
    username: Cow<'a, str>,
    #[serde(deserialize_with = "list")]
    groups: Vec<UserGroup>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(field_identifier)]
enum UserGroup {
    #[serde(rename = "system:nodes")]
    Nodes,
    #[default]
    #[serde(other)]
    Other,
}

/// How much of a request's objects to read on the way.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Depth {
    /// Pods and workloads are read into their types.
    Typed,
    /// Every object is left as text, so that the request can be answered whatever they hold.
    Unread,
}

/// Reads a review's request into whatever `seed` makes.
pub(super) fn open<'a, S: DeserializeSeed<'a>>(text: &'a str, seed: S) -> Result<S::Value, String> {
    let mut json = serde_json::Deserializer::from_str(text);
    let request = json.deserialize_map(Envelope(seed)).and_then(|it| json.end().map(|()| it));
    request.map_err(|cause| cause.to_string())
}

struct Envelope<S>(S);

#[derive(Deserialize)]
#[serde(field_identifier, rename_all = "camelCase")]
enum Member {
    ApiVersion,
    Kind,
    Request,
    Uid,
    Operation,
    SubResource,
    Namespace,
    DryRun,
    UserInfo,
    Options,
    Object,
    OldObject,
    #[serde(other)]
    Other,
}

impl<'a, S: DeserializeSeed<'a>> Visitor<'a> for Envelope<S> {
    type Value = S::Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a JSON object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<S::Value, A::Error> {
        let (mut api_version, mut kind) = (Text::default(), Text::default());
        let (mut seed, mut request) = (Some(self.0), None);
        while let Some(member) = map.next_key()? {
            match member {
                Member::ApiVersion => api_version = map.next_value()?,
                Member::Kind => kind = map.next_value()?,
                Member::Request => {
                    let seed = seed.take().ok_or_else(|| A::Error::duplicate_field("request"))?;
                    request = Some(map.next_value_seed(seed)?);
                }
                _ => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        if api_version != API_VERSION || kind != "AdmissionReview" {
            return Err(A::Error::custom("its apiVersion or kind differs"));
        }
        request.ok_or_else(|| A::Error::missing_field("request"))
    }
}

impl<'a> DeserializeSeed<'a> for Depth {
    type Value = AdmissionRequest<'a>;

    fn deserialize<D: Deserializer<'a>>(self, from: D) -> Result<Self::Value, D::Error> {
        from.deserialize_map(self)
    }
}

impl<'a> Visitor<'a> for Depth {
    type Value = AdmissionRequest<'a>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an admission request")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut request = AdmissionRequest::default();
        let text = |map: &mut A| Ok(map.next_value::<Option<Text>>()?.unwrap_or_default());
        let object = |map: &mut A, kind: Option<Kind>| {
            Ok(match kind.filter(|_| self == Depth::Typed) {
                Some(Kind::Pod) => map.next_value::<Option<_>>()?.map(RequestObject::Pod),
                Some(_) => map.next_value::<Option<_>>()?.map(RequestObject::Workload),
                None => map.next_value::<Option<_>>()?.map(RequestObject::Unread),
            })
        };
        while let Some(member) = map.next_key()? {
            match member {
                Member::Uid => request.uid = map.next_value()?,
                Member::Kind => request.kind = Some(map.next_value()?),
                Member::Operation => request.operation = Some(map.next_value()?),
                Member::SubResource => request.sub_resource = text(&mut map)?,
                Member::Namespace => request.namespace = text(&mut map)?,
                Member::DryRun => request.dry_run = map.next_value::<Option<bool>>()? == Some(true),
                Member::UserInfo if self == Depth::Typed => request.user_info = map.next_value()?,
                Member::UserInfo => {
                    let raw: &RawValue = map.next_value()?;
                    request.user_info = UserInfo::deserialize(raw).unwrap_or_default();
                }
                // Keeping a value as text reads it twice, and no pod's options matter.
                Member::Options if request.built_in() != Some(Kind::Pod) => {
                    request.options = map.next_value()?;
                }
                Member::Object => request.object = object(&mut map, request.built_in())?,
                Member::OldObject => request.old_object = object(&mut map, request.built_in())?,
                _ => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        match (&request.kind, &request.operation) {
            (None, _) => Err(A::Error::missing_field("kind")),
            (_, None) => Err(A::Error::missing_field("operation")),
            _ => Ok(request),
        }
    }
}

impl AdmissionRequest<'_> {
    /// Its object's kind, if that is a pod or a built-in workload.
    pub fn built_in(&self) -> Option<Kind> {
        self.kind.as_ref().and_then(|it| Kind::named(&it.group, &it.kind))
    }

    pub fn request_kind(&self) -> RequestKind {
        let (Some(GroupKind { group, kind }), Some(operation)) = (&self.kind, &self.operation)
        else {
            return RequestKind::Other;
        };
        if !self.sub_resource.is_empty() || !matches!(operation.as_str(), "CREATE" | "UPDATE") {
            return RequestKind::Other;
        }
        match self.built_in() {
            Some(Kind::Pod) if operation == "CREATE" => RequestKind::PodCreate,
            Some(Kind::Pod) => RequestKind::PodUpdate,
            Some(Kind::DaemonSet) => RequestKind::DaemonSet,
            Some(_) => RequestKind::Workload,
            None if group.is_empty() && kind == "Namespace" => RequestKind::Namespace,
            None if group == policy::GROUP && Scope::of_kind(kind).is_some() => RequestKind::Policy,
            None => RequestKind::Other,
        }
    }

    pub fn deletes_a_definition(&self) -> bool {
        self.operation.as_deref() == Some("DELETE")
            && self.kind.as_ref().is_some_and(|it| it.kind == "CustomResourceDefinition")
    }

    /// A user who cannot be read is nobody in particular.
    pub fn user(&self) -> &UserInfo<'_> {
        &self.user_info
    }

    /// The name that the client gave itself for `managedFields`. A server-side apply must give one.
    pub fn field_manager(&self) -> Option<Text> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct WriteOptions {
            field_manager: Text,
        }
        Some(WriteOptions::deserialize(self.options?).ok()?.field_manager)
    }
}

impl UserInfo<'_> {
    /// Anyone can write the mirror annotation, but only a kubelet can be a node.
    pub fn is_kubelet(&self) -> bool {
        self.username.starts_with("system:node:") && self.groups.contains(&UserGroup::Nodes)
    }

    /// The second name is that of every controller where they have no service accounts.
    pub fn is_daemon_set_controller(&self) -> bool {
        self.username == "system:serviceaccount:kube-system:daemon-set-controller"
            || self.username == "system:kube-controller-manager"
    }
}
