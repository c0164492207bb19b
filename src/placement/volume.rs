//! A pod's volumes: their types, and the claims that they use.

use std::fmt;

use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::Text;
use super::wire::or_default;

/// A set of the types of volume that Kubernetes has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct VolumeTypes(u32);

impl VolumeTypes {
    /// Every type, as a volume spells it, in order.
    pub const NAMES: [&str; 30] = [
        "awsElasticBlockStore",
        "azureDisk",
        "azureFile",
        "cephfs",
        "cinder",
        "configMap",
        "csi",
        "downwardAPI",
        "emptyDir",
        "ephemeral",
        "fc",
        "flexVolume",
        "flocker",
        "gcePersistentDisk",
        "gitRepo",
        "glusterfs",
        "hostPath",
        "image",
        "iscsi",
        "nfs",
        "persistentVolumeClaim",
        "photonPersistentDisk",
        "portworxVolume",
        "projected",
        "quobyte",
        "rbd",
        "scaleIO",
        "secret",
        "storageos",
        "vsphereVolume",
    ];

    /// Adds the type with this name, if there is one.
    pub fn insert(&mut self, name: &str) {
        self.0 |= Self::NAMES.iter().position(|known| *known == name).map_or(0, |at| 1 << at);
    }

    /// The types in either set.
    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// The names of its types.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        let all = Self::NAMES.iter().enumerate();
        all.filter(move |(at, _)| self.0 >> at & 1 == 1).map(|(_, name)| *name)
    }
}

/// An entry of `spec.volumes`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Volume {
    pub name: Text,
    pub persistent_volume_claim: Option<Claim>,
    pub ephemeral: Option<IgnoredAny>,
}

/// A volume's reference to a PersistentVolumeClaim.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Claim {
    #[serde(deserialize_with = "or_default")]
    pub claim_name: Text,
}

/// A volume with its type, which is the name of the member that describes it.
#[derive(Default)]
pub(super) struct TypedVolume(pub Volume, pub VolumeTypes);

impl<'de> Deserialize<'de> for TypedVolume {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for TypedVolume {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a volume")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self, A::Error> {
        let (Self(mut volume, mut types), mut has_type) = (self, false);
        while let Some(member) = map.next_key::<Text>()? {
            let is_type = match member.as_str() {
                "name" => {
                    volume.name = map.next_value::<Option<Text>>()?.unwrap_or_default();
                    false
                }
                "persistentVolumeClaim" => {
                    volume.persistent_volume_claim = map.next_value()?;
                    volume.persistent_volume_claim.is_some()
                }
                _ => map.next_value::<Option<IgnoredAny>>()?.is_some(),
            };
            if is_type {
                has_type = true;
                types.insert(&member);
                volume.ephemeral =
                    volume.ephemeral.or((member == "ephemeral").then_some(IgnoredAny));
            }
        }
        // The API server's default.
        if !has_type {
            types.insert("emptyDir");
        }
        Ok(Self(volume, types))
    }
}
