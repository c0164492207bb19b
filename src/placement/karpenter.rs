//! The node labels that Karpenter and its cloud providers treat specially.

use std::collections::BTreeSet;

use super::{HOSTNAME_LABEL, Operator, Placement, Requirement, Text};

/// The API group of a NodePool.
pub const GROUP: &str = "karpenter.sh";
/// The label that names a node's NodePool.
pub const NODE_POOL_LABEL: &str = "karpenter.sh/nodepool";
/// The label that tells spot nodes from the others.
pub const CAPACITY_TYPE_LABEL: &str = "karpenter.sh/capacity-type";
/// The label of a node's CPU architecture.
pub const ARCH_LABEL: &str = "kubernetes.io/arch";
/// The label of a node's operating system.
pub const OS_LABEL: &str = "kubernetes.io/os";
/// The label of a node's zone.
pub const ZONE_LABEL: &str = "topology.kubernetes.io/zone";
/// The label of a node's instance type.
pub const INSTANCE_TYPE_LABEL: &str = "node.kubernetes.io/instance-type";
const REGION_LABEL: &str = "topology.kubernetes.io/region";

/// Older and CSI drivers' names for a label, and the name that Karpenter reads them as.
pub const ALIASES: [(&str, &str); 8] = [
    ("beta.kubernetes.io/arch", ARCH_LABEL),
    ("beta.kubernetes.io/os", OS_LABEL),
    ("beta.kubernetes.io/instance-type", INSTANCE_TYPE_LABEL),
    ("failure-domain.beta.kubernetes.io/region", REGION_LABEL),
    ("failure-domain.beta.kubernetes.io/zone", ZONE_LABEL),
    ("topology.disk.csi.azure.com/zone", ZONE_LABEL),
    ("topology.ebs.csi.aws.com/zone", ZONE_LABEL),
    ("topology.gke.io/zone", ZONE_LABEL),
];

/// The labels that every provider's instance types decide.
pub const WELL_KNOWN_LABELS: [&str; 8] = [
    NODE_POOL_LABEL,
    CAPACITY_TYPE_LABEL,
    ARCH_LABEL,
    OS_LABEL,
    ZONE_LABEL,
    REGION_LABEL,
    INSTANCE_TYPE_LABEL,
    "node.kubernetes.io/windows-build",
];

const AWS: &str = "karpenter.k8s.aws";
const AZURE: &str = "karpenter.azure.com";
const EKS_AUTO_MODE: &str = "eks.amazonaws.com";
const KWOK: &str = "karpenter.kwok.sh";

const EC2_LABELS: &str = "capacity-reservation-id capacity-reservation-interruptible \
    capacity-reservation-type instance-accelerator-count instance-accelerator-manufacturer \
    instance-accelerator-name instance-capability-flex instance-category instance-cpu \
    instance-cpu-manufacturer instance-cpu-sustained-clock-speed-mhz instance-ebs-bandwidth \
    instance-encryption-in-transit-supported instance-family instance-generation \
    instance-gpu-count instance-gpu-manufacturer instance-gpu-memory instance-gpu-name \
    instance-hypervisor instance-local-nvme instance-memory instance-network-bandwidth \
    instance-size instance-tenancy nitro-sandbox placement-group-id placement-group-partition";

/// Each provider's own well-known labels: its API group, the labels' domain, and their names.
const PROVIDER_LABELS: [(&str, &str, &str); 8] = [
    (AWS, AWS, EC2_LABELS),
    (AWS, "topology.k8s.aws", "zone-id"),
    (EKS_AUTO_MODE, EKS_AUTO_MODE, EC2_LABELS),
    (EKS_AUTO_MODE, EKS_AUTO_MODE, "compute-type"),
    (EKS_AUTO_MODE, "topology.k8s.aws", "zone-id"),
    (
        AZURE,
        AZURE,
        "placement-scope sku-cpu sku-family sku-gpu-count sku-gpu-manufacturer sku-gpu-name \
        sku-memory sku-name sku-networking-accelerated sku-series sku-storage-ephemeralos-maxsize \
        sku-storage-premium-capable sku-storage-ultra-ssd sku-version",
    ),
    (
        AZURE,
        "kubernetes.azure.com",
        "cluster fips_enabled mode os-sku priority scalesetpriority sku-cpu sku-memory",
    ),
    (KWOK, KWOK, "instance-cpu instance-family instance-memory instance-size"),
];

/// The name under which Karpenter reads a label.
pub fn normalized(key: &str) -> &str {
    ALIASES.iter().find(|(alias, _)| *alias == key).map_or(key, |(_, name)| name)
}

/// A cloud provider of Karpenter, named by the API group of its NodeClass. An empty name stands for
/// any provider.
#[derive(Clone, Copy, Debug, Default)]
pub struct Provider<'a>(pub &'a str);

impl Provider<'_> {
    /// Whether the instance types decide this label, so that a NodePool need not mention it.
    pub fn is_well_known(self, key: &str) -> bool {
        let Some((domain, name)) = key.split_once('/') else { return false };
        let own = PROVIDER_LABELS.iter().filter(|(group, ..)| self.may_be(group));
        WELL_KNOWN_LABELS.contains(&normalized(key))
            || match own.clone().next() {
                None => domain == self.0,
                Some(_) => own
                    .filter(|(_, own_domain, _)| *own_domain == domain)
                    .any(|(.., names)| names.split(' ').any(|known| known == name)),
            }
    }

    /// Whether Karpenter ignores a pod that requires anything of this label, even its absence.
    pub fn is_restricted(self, key: &str) -> bool {
        let domain = key.split_once('/').map_or("", |(domain, _)| domain);
        let is_under = |group: &str| {
            domain.strip_suffix(group).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
        };
        let mut providers = [AWS, AZURE, KWOK].into_iter().filter(|group| self.may_be(group));
        key == HOSTNAME_LABEL
            || (is_under(GROUP) || providers.any(is_under)) && !self.is_well_known(key)
    }

    /// The values that its instance types have for a label, where those are a fixed few.
    pub fn values(self, key: &str) -> Option<&'static [&'static str]> {
        Some(match (key, self.0) {
            (ARCH_LABEL, _) => &["amd64", "arm64"],
            (OS_LABEL, EKS_AUTO_MODE) => &["linux"],
            (OS_LABEL, _) => &["linux", "windows"],
            (CAPACITY_TYPE_LABEL, AZURE | KWOK) => &["on-demand", "spot"],
            (CAPACITY_TYPE_LABEL, _) => &["on-demand", "reserved", "spot"],
            _ => return None,
        })
    }

    fn may_be(self, group: &str) -> bool {
        self.0.is_empty() || self.0 == group
    }
}

/// A part of a pod's node selector or required node affinity that makes Karpenter ignore the pod.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Unsupported {
    /// A term has `matchFields`.
    MatchFields,
    /// The pod names a restricted label.
    RestrictedLabel(Text),
    /// The requirement has an unknown capacity type, or a bound that is not a whole number from 0 up.
    Value(Requirement),
}

impl Provider<'_> {
    /// Everything in a placement that makes Karpenter ignore the pod, in whichever term it is.
    pub fn unsupported(self, placement: &Placement) -> Vec<Unsupported> {
        let terms = placement.terms().unwrap_or_default();
        let has_fields = terms.iter().any(|term| !term.match_fields.is_empty());
        let restricted: BTreeSet<&Text> =
            placement.constrained_keys().filter(|key| self.is_restricted(key)).collect();
        let selected = placement.node_selector.get(CAPACITY_TYPE_LABEL);
        let selected = selected
            .map(|value| Requirement::new(CAPACITY_TYPE_LABEL, Operator::In, [value.clone()]));
        let expressions = terms.iter().flat_map(|term| &term.match_expressions).chain(&selected);
        let invalid = expressions.filter(|one| match one.operator {
            Operator::Gt | Operator::Lt => one.bound().is_none_or(|bound| bound < 0),
            Operator::In if one.key == CAPACITY_TYPE_LABEL => {
                let is_known = |value: &Text| match value.as_str() {
                    "reserved" => self.0 != AZURE,
                    other => matches!(other, "on-demand" | "spot"),
                };
                !one.values.iter().any(is_known)
            }
            _ => false,
        });
        (has_fields.then_some(Unsupported::MatchFields).into_iter())
            .chain(restricted.into_iter().cloned().map(Unsupported::RestrictedLabel))
            .chain(invalid.take(1).cloned().map(Unsupported::Value))
            .collect()
    }
}
