//! Requests and limits of zero for an extended resource, as in `nvidia.com/gpu: 0`.
//!
//! They ask for nothing, but the API server's ExtendedResourceToleration plugin still gives the pod
//! a toleration for the taint of that name.

use std::fmt;

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::Text;
use super::pod::{Container, PodSpec};
use super::quantity::Quantity;
use super::resources::{ResourceList, Resources};

/// One container's request or limit of zero for an extended resource.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
pub struct ZeroResource {
    /// The container's name, which stays when another webhook adds containers before it.
    pub container: Text,
    /// Whether it is a request or a limit.
    pub list: ResourceListName,
    /// The resource's name.
    pub resource: Text,
}

/// One of the two lists of a container's resources.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum ResourceListName {
    /// `resources.requests`.
    Requests,
    /// `resources.limits`.
    Limits,
}

impl ResourceListName {
    const ALL: [Self; 2] = [Self::Requests, Self::Limits];

    /// The list's field name.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Requests => "requests",
            Self::Limits => "limits",
        }
    }
}

impl Resources {
    pub(super) fn list(&self, name: ResourceListName) -> &ResourceList {
        match name {
            ResourceListName::Requests => &self.requests,
            ResourceListName::Limits => &self.limits,
        }
    }
}

fn is_zero_extended(resource: &str, amount: Quantity) -> bool {
    amount.millis() == 0 && resource.contains('/')
}

impl PodSpec {
    /// Every request and limit of zero for an extended resource.
    pub fn zero_resources(&self) -> Vec<ZeroResource> {
        let mut all = Vec::new();
        for container in self.all_containers() {
            for list in ResourceListName::ALL {
                let amounts = container.resources.list(list).iter();
                for (resource, _) in amounts.filter(|(name, it)| is_zero_extended(name, **it)) {
                    let (container, resource) = (container.name.clone(), resource.clone());
                    all.push(ZeroResource { container, list, resource });
                }
            }
        }
        all
    }

    /// Makes these the pod's only requests and limits of zero. An amount above zero stays.
    pub fn set_zero_resources(&mut self, zeros: &[ZeroResource]) {
        let mut wanted = HashMap::<(&Text, ResourceListName), HashSet<&Text>>::default();
        for ZeroResource { container, list, resource } in zeros {
            wanted.entry((container, *list)).or_default().insert(resource);
        }
        for Container { name, resources, .. } in
            self.containers.iter_mut().chain(&mut self.init_containers)
        {
            let lists = [&mut resources.requests, &mut resources.limits];
            for (list, amounts) in ResourceListName::ALL.into_iter().zip(lists) {
                let zeros = wanted.remove(&(&*name, list)).into_iter().flatten();
                let zeros =
                    zeros.filter(|name| name.contains('/')).map(|name| (name, &Quantity(0)));
                let others = amounts.iter().filter(|(name, it)| !is_zero_extended(name, **it));
                *amounts = zeros.chain(others).map(|(name, it)| (name.clone(), *it)).collect();
            }
        }
    }

    /// Each container, with the field that lists it and its position there.
    pub(super) fn containers_by_name(&self) -> HashMap<&Text, (&'static str, usize, &Container)> {
        let lists = [("initContainers", &self.init_containers), ("containers", &self.containers)];
        let mut places = HashMap::default();
        for (list, containers) in lists {
            let each = containers.iter().enumerate().rev();
            places.extend(each.map(|(at, container)| (&container.name, (list, at, container))));
        }
        places
    }
}

impl fmt::Display for ZeroResource {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { container, list, resource } = self;
        write!(f, "{resource}=0 in the {} of container {container}", list.as_str())
    }
}
