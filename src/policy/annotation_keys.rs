//! The namespace annotations that policies substitute. The server keeps only these, since a
//! namespace's annotations can be large.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;

use super::Policy;
use crate::placement::Text;
use crate::placement::change::Digest;

/// The keys of the namespace annotations that a set of policies reads.
#[derive(Debug, Default)]
pub struct AnnotationKeys {
    everywhere: DigestedKeys,
    /// An `UsherPolicy` makes usher keep nothing of other namespaces.
    by_namespace: HashMap<Text, DigestedKeys>,
}

#[derive(Debug, Default)]
struct DigestedKeys {
    keys: BTreeSet<Text>,
    digest: Option<Digest>,
}

/// Stands for the keys that policies read in one namespace. The default stands for none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct KeysVersion {
    /// Stands for those that cluster policies read.
    pub everywhere: Option<Digest>,
    own: Option<Digest>,
}

impl AnnotationKeys {
    pub(super) fn new(policies: &[Arc<Policy>]) -> Self {
        let mut all = Self::default();
        for policy in policies.iter().filter(|it| !it.substituted_annotations.is_empty()) {
            let read = match &policy.id.namespace {
                Some(namespace) => all.by_namespace.entry(namespace.clone()).or_default(),
                None => &mut all.everywhere,
            };
            read.keys.extend(policy.substituted_annotations.iter().cloned());
        }
        for read in all.by_namespace.values_mut().chain([&mut all.everywhere]) {
            read.digest = (!read.keys.is_empty()).then(|| Digest::of(&read.keys));
        }
        all
    }

    /// Whether a policy reads this annotation of this namespace.
    pub fn contains(&self, namespace: &str, key: &str) -> bool {
        let mut read = self.by_namespace.get(namespace).into_iter().chain([&self.everywhere]);
        read.any(|read| read.keys.contains(key))
    }

    /// A value that changes whenever the keys for this namespace do.
    pub fn version(&self, namespace: &str) -> KeysVersion {
        let own = self.by_namespace.get(namespace).and_then(|read| read.digest);
        KeysVersion { everywhere: self.everywhere.digest, own }
    }
}
