//! Ports that a pod opens on its node.

use std::fmt;

use crate::placement::{PodSpec, Text};

const ANY_ADDRESS: &str = "0.0.0.0";

/// A port that a pod opens on its node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HostPort<'a> {
    pub number: i64,
    protocol: &'a str,
    address: &'a str,
}

impl<'a> HostPort<'a> {
    /// The host ports of a pod. Of its init containers only sidecars count, as the others have ended.
    pub fn all_of(spec: &'a PodSpec) -> impl Iterator<Item = Self> {
        let sidecars = spec.init_containers.iter().filter(|container| container.is_sidecar());
        let or = |written: &'a Text, default| {
            if written.is_empty() { default } else { written.as_str() }
        };
        let ports = spec.containers.iter().chain(sidecars).flat_map(|container| &container.ports);
        let ports = ports.map(move |port| {
            // On the host's network, the API server takes the container's port for the host's.
            let is_defaulted = spec.host_network && port.host_port == 0;
            let number = if is_defaulted { port.container_port } else { port.host_port };
            Self {
                number,
                protocol: or(&port.protocol, "TCP"),
                address: or(&port.host_ip, ANY_ADDRESS),
            }
        });
        ports.filter(|port| port.number > 0)
    }

    pub(super) fn clashes_with(self, other: HostPort) -> bool {
        self.number == other.number
            && self.protocol == other.protocol
            && (self.address == other.address
                || [self.address, other.address].contains(&ANY_ADDRESS))
    }
}

impl fmt::Display for HostPort<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.address != ANY_ADDRESS {
            write!(f, "{}:", self.address)?;
        }
        write!(f, "{}/{}", self.number, self.protocol)
    }
}
