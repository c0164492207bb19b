//! The namespaces whose pods a cluster needs in order to start, and to run its nodes.

use std::fmt;

use super::Glob;

/// The system namespaces, as names and globs.
#[derive(Clone, Debug, PartialEq)]
pub struct SystemNamespaces {
    listed: Vec<Glob>,
    extra: Vec<Glob>,
}

fn globs(texts: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<Glob> {
    let globs = texts.into_iter().map(|text| Glob::new(text.as_ref().trim()));
    globs.filter(|glob| !glob.as_str().is_empty()).collect()
}

impl SystemNamespaces {
    /// usher's own, and the usual homes of network, mesh, storage and GPU agents and of node
    /// autoscalers.
    pub const DEFAULT: &[&str] = &[
        "kube-system",
        "usher-system",
        "calico-apiserver",
        "calico-system",
        "cilium",
        "kube-flannel",
        "metallb-system",
        "tigera-operator",
        "aks-istio-system",
        "istio-cni",
        "istio-system",
        "kmesh-system",
        "kuma-system",
        "linkerd-cni",
        "local-path-storage",
        "longhorn-system",
        "mount-s3",
        "openebs",
        "piraeus-datastore",
        "portworx",
        "rook-ceph",
        "topolvm-system",
        "trident",
        "vmware-system-csi",
        "gpu-operator",
        "kube-amd-gpu",
        "node-feature-discovery",
        "nvidia-device-plugin",
        "nvidia-gpu-operator",
        "nvidia-network-operator",
        "cluster-autoscaler",
        "karpenter",
        "gke-managed-*",
        "openshift-*",
    ];

    /// These, in place of the default list.
    pub fn new(listed: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self { listed: globs(listed), extra: Vec::new() }
    }

    /// The same extra ones, beside another list.
    pub fn with_listed(self, listed: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self { listed: globs(listed), ..self }
    }

    /// The same with more, which an administrator has said are system namespaces.
    pub fn with_extra(mut self, extra: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.extra.extend(globs(extra));
        self
    }

    /// Every name and glob.
    pub fn globs(&self) -> impl Iterator<Item = &Glob> {
        self.listed.iter().chain(&self.extra)
    }

    /// Whether this is a system namespace.
    pub fn contains(&self, namespace: &str) -> bool {
        self.globs().any(|glob| glob.matches(namespace))
    }

    /// Whether this is a system namespace only because its name is on usher's default list, which
    /// no administrator chose, and so a tenant might have taken.
    pub fn contains_only_by_default(&self, namespace: &str) -> bool {
        let mut matching = self.listed.iter().filter(|glob| glob.matches(namespace)).peekable();
        matching.peek().is_some()
            && matching.all(|glob| Self::DEFAULT.contains(&glob.as_str()))
            && !self.extra.iter().any(|glob| glob.matches(namespace))
    }
}

impl Default for SystemNamespaces {
    fn default() -> Self {
        Self::new(Self::DEFAULT)
    }
}

impl fmt::Display for SystemNamespaces {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let all: Vec<&str> = self.globs().map(Glob::as_str).collect();
        f.write_str(&all.join(","))
    }
}
