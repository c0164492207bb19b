//! A pod's claims: whether they are usable at all, and from which nodes.

use super::cluster::PodView;
use super::node_info::NodeInfo;
use super::rejection::{Blocker, Caveat, ClaimError, Rejection};
use super::unbound::{self, WaitingClaim};
use crate::placement::Volume;
use crate::state::snapshot::{PersistentVolume, Resource, SnapshotPod, VolumeClaim};

const ZONE: &str = "topology.kubernetes.io/zone";
const REGION: &str = "topology.kubernetes.io/region";
/// Each label that may place a volume, and the newer one that a node may have instead.
const ZONE_LABELS: [(&str, &str); 4] = [
    ("failure-domain.beta.kubernetes.io/zone", ZONE),
    ("failure-domain.beta.kubernetes.io/region", REGION),
    (ZONE, ZONE),
    (REGION, REGION),
];

/// The scheduler's volume filters, prepared for one pod.
#[derive(Default)]
pub(super) struct Volumes<'a> {
    /// The one that the scheduler reports is first.
    pub blockers: Vec<Blocker<'a>>,
    pub caveats: Vec<Caveat<'a>>,
    in_use: Vec<(&'a str, &'a SnapshotPod)>,
    bound: Vec<(&'a str, &'a PersistentVolume)>,
    waiting: Vec<WaitingClaim<'a>>,
}

impl<'a> Volumes<'a> {
    pub fn new(view: PodView<'_, 'a>, mounted: impl Iterator<Item = &'a Volume>) -> Self {
        let mut lookup = ClaimLookup { view, found: Self::default() };
        let mut seen = foldhash::HashSet::default();
        for volume in mounted {
            let claim = match &volume.persistent_volume_claim {
                Some(source) if !seen.insert(&source.claim_name) => None,
                Some(source) => lookup.named_claim(&source.claim_name),
                None => lookup.ephemeral_claim(volume),
            };
            if let Some(claim) = claim {
                lookup.add(claim);
            }
        }
        let mut volumes = lookup.found;
        if !view.pod.spec.volumes.is_empty() {
            volumes.caveats.push(Caveat::AttachLimits);
        }
        volumes.waiting.sort_by_key(|waiting| waiting.claim.storage);
        volumes.blockers.sort_by_key(|blocker| match blocker {
            Blocker::Claim { error: ClaimError::Missing, .. } => 0,
            Blocker::Claim { error: ClaimError::Unbound { .. }, .. } => 2,
            Blocker::Claim { error: ClaimError::VolumeMissing { .. }, .. } => 3,
            _ => 1,
        });
        volumes
    }

    /// The labels that [`Self::rejections`] may read.
    pub fn label_keys(&self) -> impl Iterator<Item = &'a str> {
        let bound = self.bound.iter().filter_map(|(_, volume)| volume.node_affinity.as_ref());
        let waiting = self.waiting.iter().filter_map(|one| one.class.allowed_topologies.as_ref());
        let terms = bound.chain(waiting).flat_map(|terms| &terms.node_selector_terms);
        let has_any = self.in_use.len() + self.bound.len() + self.waiting.len() > 0;
        (terms.flat_map(|term| &term.match_expressions).map(|one| one.key.as_str()))
            .chain([ZONE, REGION].into_iter().filter(move |_| has_any))
    }

    pub fn rejections(&self, node: &NodeInfo) -> impl Iterator<Item = Rejection<'a>> {
        let in_use =
            self.in_use.iter().map(|&(claim, holder)| Rejection::ClaimInUse { claim, holder });
        let out_of_reach = self.bound.iter().filter_map(|&(claim, volume)| {
            let terms =
                volume.node_affinity.as_ref().filter(|_| !unbound::reaches(volume, node))?;
            Some(Rejection::VolumeAffinity { claim, terms })
        });
        let out_of_zone = self.bound.iter().filter_map(|&(claim, volume)| {
            let (key, zones) = other_zone(volume, node)?;
            Some(Rejection::VolumeZone { claim, key, zones })
        });
        in_use
            .chain(out_of_reach)
            .chain(unbound::rejections(&self.waiting, node))
            .chain(out_of_zone)
    }
}

/// Looks up a pod's claims one by one, and sorts each into [`Volumes`].
struct ClaimLookup<'v, 'a> {
    view: PodView<'v, 'a>,
    found: Volumes<'a>,
}

impl<'a> ClaimLookup<'_, 'a> {
    /// Blocks the pod for lack of an object, unless objects of that resource could not be read.
    fn absent(&mut self, resource: Resource, claim: &'a str, blocker: Blocker<'a>) {
        match self.view.cluster.snapshot.gap(resource, Some(self.view.namespace())) {
            Some(gap) => self.found.caveats.push(Caveat::Unread { claim, resource, gap }),
            None => self.found.blockers.push(blocker),
        }
    }

    fn named_claim(&mut self, name: &'a str) -> Option<&'a VolumeClaim> {
        let Some(claim) = self.view.cluster.snapshot.claim(self.view.namespace(), name) else {
            let missing = Blocker::Claim { name, error: ClaimError::Missing };
            self.absent(Resource::PersistentVolumeClaim, name, missing);
            return None;
        };
        if claim.access_modes.iter().any(|mode| mode == "ReadWriteOncePod") {
            let view = self.view;
            let users = view.cluster.pods.using_claim(view.namespace(), name);
            let holder = users.filter(|(id, _)| !view.is_replaced(*id)).map(|(_, bound)| bound.pod);
            self.found.in_use.extend(holder.take(1).map(|holder| (name, holder)));
        }
        Some(claim)
    }

    fn ephemeral_claim(&mut self, volume: &'a Volume) -> Option<&'a VolumeClaim> {
        let (snapshot, namespace) = (self.view.cluster.snapshot, self.view.namespace());
        let (pod, volume) = (&self.view.pod.metadata.name, volume.name.as_str());
        let awaited = Blocker::ClaimAwaited { volume };
        match snapshot.claim(namespace, &format!("{pod}-{volume}")) {
            Some(claim) if claim.controller.as_ref().is_some_and(|owner| owner.name == *pod) => {
                return Some(claim);
            }
            Some(VolumeClaim { name, .. }) => {
                self.found.blockers.push(Blocker::Claim { name, error: ClaimError::NotOwned })
            }
            None if snapshot.pod(namespace, pod).is_none() => {
                self.found.caveats.push(Caveat::FutureClaim { volume })
            }
            None => self.absent(Resource::PersistentVolumeClaim, volume, awaited),
        }
        None
    }

    fn add(&mut self, claim: &'a VolumeClaim) {
        let (snapshot, name, volume) =
            (self.view.cluster.snapshot, claim.name.as_str(), claim.volume_name.as_str());
        let blocker = |error| Blocker::Claim { name, error };
        let class = snapshot.storage_class(&claim.storage_class);
        let unbound = blocker(ClaimError::Unbound {
            class: &claim.storage_class,
            class_exists: class.is_some(),
        });
        if claim.phase == "Lost" {
            self.found.blockers.push(blocker(ClaimError::Lost { volume }));
        } else if claim.terminating {
            self.found.blockers.push(blocker(ClaimError::Terminating));
        } else if claim.bind_completed && !volume.is_empty() {
            let missing = blocker(ClaimError::VolumeMissing { volume });
            match snapshot.volume(volume) {
                Some(volume) => self.found.bound.push((name, volume)),
                None => self.absent(Resource::PersistentVolume, name, missing),
            }
        } else if !volume.is_empty() || claim.storage_class.is_empty() {
            self.found.blockers.push(unbound);
        } else {
            let is_named =
                !self.view.pod.spec.node_name.is_empty() && claim.selected_node.is_none();
            match class {
                Some(class) if class.waits_for_consumer && is_named => {
                    self.found.blockers.push(blocker(ClaimError::NotScheduled))
                }
                Some(class) if class.waits_for_consumer => {
                    self.wait(WaitingClaim::new(snapshot, claim, class))
                }
                Some(_) => self.found.blockers.push(unbound),
                None => self.absent(Resource::StorageClass, name, unbound),
            }
        }
    }

    fn wait(&mut self, waiting: WaitingClaim<'a>) {
        let (claim, resource) = (waiting.claim.name.as_str(), Resource::PersistentVolume);
        if waiting.has_provisioner() {
            self.found.caveats.push(Caveat::StorageCapacity { claim });
        } else if let Some(gap) = self.view.cluster.snapshot.gap(resource, None) {
            return self.found.caveats.push(Caveat::Unread { claim, resource, gap });
        }
        self.found.waiting.push(waiting);
    }
}

/// The volume's zone or region label that the node does not share. A node with none may use any volume.
fn other_zone<'a>(volume: &'a PersistentVolume, node: &NodeInfo) -> Option<(&'a str, &'a str)> {
    let conflict = ZONE_LABELS.into_iter().find_map(|(key, newer)| {
        let zones =
            volume.labels.value(key).filter(|zones| !zones.split("__").any(str::is_empty))?;
        let own = if node.labels.contains_key(key) { key } else { newer };
        (!zones.split("__").any(|zone| node.may_have(own, zone))).then_some((key, zones))
    });
    let has = |key| node.check_label(key, &[], |value| value.map(drop)).is_some();
    conflict.filter(|_| ZONE_LABELS.iter().any(|(key, _)| has(key)))
}
