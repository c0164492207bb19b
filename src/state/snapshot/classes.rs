//! LimitRanges and DeviceClasses, as far as they change where a pod fits.

use serde::Deserialize;

use super::lenient::{lenient, or_default_namespace};
use crate::placement::{Metadata, Named, PodSpec, Quantity, ResourceList, Text};

/// The annotation that the API server gives a pod to which it has added a LimitRange's defaults.
pub const LIMIT_RANGER_ANNOTATION: &str = "kubernetes.io/limit-ranger";

/// A LimitRange's rules for containers.
#[derive(Debug, Deserialize)]
#[serde(from = "LimitRangeObject")]
pub struct LimitRange {
    pub namespace: Text,
    pub name: Text,
    items: Vec<LimitRangeItem>,
}

/// A container whose resources a LimitRange does not allow.
#[derive(Clone, Debug, PartialEq)]
pub struct LimitViolation {
    /// The LimitRange's name.
    pub range: Text,
    pub container: Text,
    pub resource: Text,
    /// The container's request or limit.
    pub amount: Quantity,
    /// The LimitRange's minimum, maximum or default limit, which that amount is on the wrong side of.
    pub bound: Quantity,
}

impl LimitRange {
    /// Its namespace and name.
    pub fn key(&self) -> (&str, &str) {
        (&self.namespace, &self.name)
    }

    /// Gives each container the default requests and limits that it lacks.
    pub fn apply(&self, spec: &mut PodSpec) {
        let fill = |own: &mut ResourceList, defaults: &[&ResourceList]| {
            for (name, amount) in defaults.iter().flat_map(|list| list.iter()) {
                if !own.contains_key(name) {
                    own.insert(name.clone(), *amount);
                }
            }
        };
        for container in spec.containers.iter_mut().chain(&mut spec.init_containers) {
            for LimitRangeItem { default, default_request, min, max, .. } in &self.items {
                // The API server fills in a missing default from the lists that follow it here.
                let own = &mut container.resources;
                fill(&mut own.requests, &[&own.limits, default_request, default, max, min]);
                fill(&mut own.limits, &[default, max]);
            }
        }
    }

    /// The first request or limit that the API server would refuse, once the defaults are applied.
    pub fn violation(&self, spec: &PodSpec) -> Option<LimitViolation> {
        let pairs =
            spec.all_containers().flat_map(|c| self.items.iter().map(move |item| (c, item)));
        pairs.into_iter().find_map(|(container, item)| {
            let (requests, limits) = (&container.resources.requests, &container.resources.limits);
            requests.iter().chain(limits.iter()).find_map(|(resource, &amount)| {
                let default =
                    item.default.get(resource).filter(|&d| limits.get(resource) == Some(d));
                let above =
                    item.max.get(resource).into_iter().chain(default).find(|&&b| amount > b);
                let bound = *above.or(item.min.get(resource).filter(|&&min| amount < min))?;
                let (range, container) = (self.name.clone(), container.name.clone());
                Some(LimitViolation { range, container, resource: resource.clone(), amount, bound })
            })
        })
    }
}

impl From<LimitRangeObject> for LimitRange {
    fn from(
        LimitRangeObject { metadata, spec: LimitRangeSpec { mut limits } }: LimitRangeObject,
    ) -> Self {
        limits.retain(|item| item.r#type == "Container");
        Self {
            namespace: or_default_namespace(metadata.namespace),
            name: metadata.name,
            items: limits,
        }
    }
}

lenient! {
    struct LimitRangeObject {
        metadata: Metadata,
        spec: LimitRangeSpec,
    }

    struct LimitRangeSpec {
        limits: Vec<LimitRangeItem>,
    }

    #[derive(Debug)]
    struct LimitRangeItem {
        r#type: Text,
        default: ResourceList,
        default_request: ResourceList,
        min: ResourceList,
        max: ResourceList,
    }

    /// A DeviceClass of dynamic resource allocation.
    #[derive(Debug)]
    pub struct DeviceClass {
        metadata: Named,
        spec: DeviceClassSpec,
    }

    #[derive(Debug)]
    struct DeviceClassSpec {
        extended_resource_name: Option<Text>,
    }
}

impl DeviceClass {
    /// Its name.
    pub fn name(&self) -> &str {
        &self.metadata.name
    }

    /// The extended resources by which a pod can ask for its devices.
    pub fn resources(&self) -> impl Iterator<Item = Text> {
        let implicit = format!("deviceclass.resource.kubernetes.io/{}", self.name());
        self.spec.extended_resource_name.clone().into_iter().chain([implicit.into()])
    }
}
