//! `metadata.managedFields`, which the API server works out before admission. It shows which
//! fields a client sent, as opposed to those that a webhook added.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::placement::SortedMap;

/// The fields that some managers own, below one point of an object.
#[derive(Clone, Debug, Default)]
pub struct ManagedFields<'a>(Vec<SortedMap<Option<&'a RawValue>>>);

impl<'a> ManagedFields<'a> {
    /// From the `fieldsV1` of each manager. One that is no map lists nothing.
    pub fn new(sets: impl IntoIterator<Item = &'a RawValue>) -> Self {
        Self(sets.into_iter().filter_map(|set| SortedMap::deserialize(set).ok()).collect())
    }

    /// The fields below this path of field names, if any manager lists the path.
    pub fn below<'p>(&self, path: impl IntoIterator<Item = &'p str>) -> Option<Self> {
        let mut reached: Option<Self> = None;
        for name in path {
            let key = format!("f:{name}");
            let sets = &reached.as_ref().unwrap_or(self).0;
            let next = Self::new(sets.iter().filter_map(|set| *set.get(&key)?));
            reached = Some(Some(next).filter(|next| !next.0.is_empty())?);
        }
        reached
    }

    /// Whether an entry of this field is listed: by its key, or because the field is owned whole.
    pub(super) fn lists(&self, key: Option<String>) -> bool {
        key.is_none_or(|key| self.0.iter().any(|set| set.is_empty() || set.contains_key(&key)))
    }
}
