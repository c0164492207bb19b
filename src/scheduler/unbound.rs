//! Claims that wait for their pod's node: each needs a spare volume there, or a provisioner.

use foldhash::HashMap;

use super::node_info::{HOSTNAME, NodeInfo};
use super::node_rules::meets_term;
use super::rejection::{Rejection, Unprovided};
use crate::placement::{Labels, NodeSelector, NodeSelectorTerm, Operator, Text};
use crate::state::Snapshot;
use crate::state::snapshot::{PersistentVolume, StorageClass, VolumeClaim};

/// An unbound claim whose storage class binds it only once its pod has a node.
pub(super) struct WaitingClaim<'a> {
    pub claim: &'a VolumeClaim,
    pub class: &'a StorageClass,
    /// The volumes that would do, under the host that they are local to or else `None`.
    spares: HashMap<Option<&'a str>, Vec<&'a PersistentVolume>>,
}

impl<'a> WaitingClaim<'a> {
    pub fn new(snapshot: &'a Snapshot, claim: &'a VolumeClaim, class: &'a StorageClass) -> Self {
        let mode = |written: &'a Option<Text>| written.as_deref().unwrap_or("Filesystem");
        let possible = snapshot.volumes.iter().filter(|volume| {
            claim.selected_node.is_none()
                && volume.storage_class == claim.storage_class
                && volume.storage >= claim.storage
                && mode(&volume.volume_mode) == mode(&claim.volume_mode)
                && !volume.terminating
        });
        let kept_for_it = |volume: &&PersistentVolume| {
            let kept_for = volume.claim.as_ref().map(|(namespace, name)| (&**namespace, &**name));
            kept_for == Some(claim.key())
        };
        let free = |volume: &&PersistentVolume| {
            volume.claim.is_none()
                && volume.phase == "Available"
                && claim.selector.as_ref().is_none_or(|selector| selector.matches(&volume.labels))
                && claim.access_modes.iter().all(|mode| volume.access_modes.contains(mode))
        };
        let kept = possible.clone().find(kept_for_it);
        let mut spares = HashMap::<_, Vec<_>>::default();
        for volume in
            kept.into_iter().chain(possible.filter(|volume| kept.is_none() && free(volume)))
        {
            spares.entry(only_host(volume)).or_default().push(volume);
        }
        Self { claim, class, spares }
    }

    pub fn has_provisioner(&self) -> bool {
        !matches!(self.class.provisioner.as_str(), "" | "kubernetes.io/no-provisioner")
    }

    fn smallest_spare(&self, node: &NodeInfo, taken: &[&Text]) -> Option<&'a PersistentVolume> {
        let local = node.labels.value(HOSTNAME).and_then(|host| self.spares.get(&Some(host)));
        let all = local.into_iter().chain(self.spares.get(&None)).flatten().copied();
        all.filter(|volume| reaches(volume, node) && !taken.contains(&&volume.name))
            .min_by_key(|volume| volume.storage)
    }

    fn unprovided(&self, node: &NodeInfo) -> Option<Unprovided<'a>> {
        let meets = |terms: &NodeSelector| {
            terms.node_selector_terms.iter().any(|term| meets_term(node, term, &Labels::new()))
        };
        match (&self.claim.selected_node, &self.class.allowed_topologies) {
            (Some(selected), _) if *selected != node.name => Some(Unprovided::Elsewhere(selected)),
            _ if !self.has_provisioner() => Some(Unprovided::NoProvisioner),
            (_, Some(terms)) if !meets(terms) => Some(Unprovided::OutsideTopologies(terms)),
            _ => None,
        }
    }
}

/// The claims must be sorted by size: the scheduler serves the smallest first.
pub(super) fn rejections<'a>(
    claims: &[WaitingClaim<'a>],
    node: &NodeInfo,
) -> impl Iterator<Item = Rejection<'a>> {
    let mut taken = Vec::new();
    claims.iter().filter_map(move |waiting| {
        if let Some(volume) = waiting.smallest_spare(node, &taken) {
            taken.push(&volume.name);
            return None;
        }
        let why = waiting.unprovided(node)?;
        Some(Rejection::NoVolume { claim: &waiting.claim.name, class: waiting.class, why })
    })
}

/// The scheduler shows a volume's terms only the node's labels, so `matchFields` rules nothing out.
pub(super) fn reaches(volume: &PersistentVolume, node: &NodeInfo) -> bool {
    let holds = |term: &NodeSelectorTerm| {
        !term.is_empty() && node.may_meet(&term.match_expressions, &Labels::new())
    };
    volume.node_affinity.as_ref().is_none_or(|terms| terms.node_selector_terms.iter().any(holds))
}

fn only_host(volume: &PersistentVolume) -> Option<&str> {
    let [term] = volume.node_affinity.as_ref()?.node_selector_terms.as_slice() else { return None };
    term.match_expressions.iter().find_map(|r| match r.values.as_slice() {
        [host] if r.key == HOSTNAME && r.operator == Operator::In => Some(host.as_str()),
        _ => None,
    })
}
