//! A pod's claims: whether they are usable at all, and from which nodes.

use super::cluster::View;
use super::unbound::{self, Waiting};
use super::{Blocker, Caveat, ClaimFault, Rejection};
use crate::placement::Volume;
use crate::state::snapshot::{PersistentVolume, Resource, SnapshotNode, SnapshotPod, VolumeClaim};

const ZONE: &str = "topology.kubernetes.io/zone";
const REGION: &str = "topology.kubernetes.io/region";
/// Each label that may place a volume, and the newer one that a node may have instead.
const ZONE_LABELS: [(&str, &str); 4] = [
    ("failure-domain.beta.kubernetes.io/zone", ZONE),
    ("failure-domain.beta.kubernetes.io/region", REGION),
    (ZONE, ZONE),
    (REGION, REGION),
];

#[derive(Default)]
pub(super) struct Volumes<'a> {
    /// The one that the scheduler reports is first.
    pub blockers: Vec<Blocker<'a>>,
    pub caveats: Vec<Caveat<'a>>,
    in_use: Vec<(&'a str, &'a SnapshotPod)>,
    bound: Vec<(&'a str, &'a PersistentVolume)>,
    waiting: Vec<Waiting<'a>>,
}

impl<'a> Volumes<'a> {
    pub fn new(view: View<'a>) -> Self {
        let mut volumes = Self::default();
        let mut seen = foldhash::HashSet::default();
        for volume in &view.pod.spec.volumes {
            let claim = match &volume.persistent_volume_claim {
                Some(source) if !seen.insert(&source.claim_name) => None,
                Some(source) => volumes.named_claim(view, &source.claim_name),
                None => volumes.ephemeral_claim(view, volume),
            };
            if let Some(claim) = claim {
                volumes.add(view, claim);
            }
        }
        if !view.pod.spec.volumes.is_empty() {
            volumes.caveats.push(Caveat::AttachLimits);
        }
        volumes.waiting.sort_by_key(|waiting| waiting.claim.storage);
        volumes.blockers.sort_by_key(|blocker| match blocker {
            Blocker::Claim { fault: ClaimFault::Missing, .. } => 0,
            Blocker::Claim { fault: ClaimFault::Unbound { .. }, .. } => 2,
            Blocker::Claim { fault: ClaimFault::VolumeMissing { .. }, .. } => 3,
            _ => 1,
        });
        volumes
    }

    /// Records that something of this resource is not there, which blocks the pod only if all were read.
    fn absent(&mut self, view: View<'a>, resource: Resource, claim: &'a str, blocker: Blocker<'a>) {
        match view.cluster.snapshot.gap(resource, Some(view.namespace())) {
            Some(gap) => self.caveats.push(Caveat::Unread { claim, resource, gap }),
            None => self.blockers.push(blocker),
        }
    }

    fn named_claim(&mut self, view: View<'a>, name: &'a str) -> Option<&'a VolumeClaim> {
        let Some(claim) = view.cluster.snapshot.claim(view.namespace(), name) else {
            self.absent(
                view,
                Resource::PersistentVolumeClaim,
                name,
                Blocker::Claim { name, fault: ClaimFault::Missing },
            );
            return None;
        };
        if claim.access_modes.iter().any(|mode| mode == "ReadWriteOncePod") {
            let mounts = |volume: &Volume| {
                volume
                    .persistent_volume_claim
                    .as_ref()
                    .is_some_and(|source| source.claim_name == name)
            };
            let holder = view
                .residents_in(view.namespace())
                .find(|other| other.pod.spec.volumes.iter().any(mounts));
            self.in_use.extend(holder.map(|holder| (name, holder.pod)));
        }
        Some(claim)
    }

    fn ephemeral_claim(&mut self, view: View<'a>, volume: &'a Volume) -> Option<&'a VolumeClaim> {
        let (snapshot, pod, volume) =
            (view.cluster.snapshot, &view.pod.metadata.name, volume.name.as_str());
        match snapshot.claim(view.namespace(), &format!("{pod}-{volume}")) {
            Some(claim) if claim.controller.as_ref().is_some_and(|owner| owner.name == *pod) => {
                return Some(claim);
            }
            Some(claim) => self
                .blockers
                .push(Blocker::Claim { name: &claim.name, fault: ClaimFault::NotOwned }),
            None if snapshot.pod(view.namespace(), pod).is_none() => {
                self.caveats.push(Caveat::FutureClaim { volume })
            }
            None => self.absent(
                view,
                Resource::PersistentVolumeClaim,
                volume,
                Blocker::ClaimAwaited { volume },
            ),
        }
        None
    }

    fn add(&mut self, view: View<'a>, claim: &'a VolumeClaim) {
        let (snapshot, name, volume) =
            (view.cluster.snapshot, claim.name.as_str(), claim.volume_name.as_str());
        let blocker = |fault| Blocker::Claim { name, fault };
        let class = snapshot.storage_class(&claim.storage_class);
        let unbound = blocker(ClaimFault::Unbound {
            class: &claim.storage_class,
            class_exists: class.is_some(),
        });
        if claim.phase == "Lost" {
            self.blockers.push(blocker(ClaimFault::Lost { volume }));
        } else if claim.terminating {
            self.blockers.push(blocker(ClaimFault::Terminating));
        } else if claim.bind_completed && !volume.is_empty() {
            match snapshot.volume(volume) {
                Some(volume) => self.bound.push((name, volume)),
                None => self.absent(
                    view,
                    Resource::PersistentVolume,
                    name,
                    blocker(ClaimFault::VolumeMissing { volume }),
                ),
            }
        } else if !volume.is_empty() || claim.storage_class.is_empty() {
            self.blockers.push(unbound);
        } else {
            match class {
                Some(class) if class.waits_for_consumer => {
                    self.wait(view, Waiting::new(snapshot, claim, class))
                }
                Some(_) => self.blockers.push(unbound),
                None => self.absent(view, Resource::StorageClass, name, unbound),
            }
        }
    }

    fn wait(&mut self, view: View<'a>, waiting: Waiting<'a>) {
        let (claim, resource) = (waiting.claim.name.as_str(), Resource::PersistentVolume);
        if waiting.has_provisioner() {
            self.caveats.push(Caveat::StorageCapacity { claim });
        } else if let Some(gap) = view.cluster.snapshot.gap(resource, None) {
            return self.caveats.push(Caveat::Unread { claim, resource, gap });
        }
        self.waiting.push(waiting);
    }

    pub fn rejections(&self, node: &SnapshotNode) -> impl Iterator<Item = Rejection<'a>> {
        let in_use =
            self.in_use.iter().map(|&(claim, holder)| Rejection::ClaimInUse { claim, holder });
        let out_of_reach = self.bound.iter().filter_map(|&(claim, volume)| {
            let terms =
                volume.node_affinity.as_ref().filter(|_| !unbound::reaches(volume, node))?;
            Some(Rejection::VolumeAffinity { claim, volume, terms })
        });
        let out_of_zone = self.bound.iter().filter_map(|&(claim, volume)| {
            let (key, zones) = other_zone(volume, node)?;
            Some(Rejection::VolumeZone { claim, volume, key, zones })
        });
        in_use
            .chain(out_of_reach)
            .chain(unbound::rejections(&self.waiting, node))
            .chain(out_of_zone)
    }
}

/// The volume's zone or region label that the node does not share. A node with none may use any volume.
fn other_zone<'a>(volume: &'a PersistentVolume, node: &SnapshotNode) -> Option<(&'a str, &'a str)> {
    let conflict = ZONE_LABELS.into_iter().find_map(|(key, newer)| {
        let zones =
            volume.labels.value(key).filter(|zones| !zones.split("__").any(str::is_empty))?;
        let own = node.labels.value(key).or_else(|| node.labels.value(newer));
        (!zones.split("__").any(|zone| Some(zone) == own)).then_some((key, zones))
    });
    conflict.filter(|_| ZONE_LABELS.iter().any(|(key, _)| node.labels.contains_key(key)))
}
