//! Reads a stored policy from the API server's JSON, building only the parts that usher judges.
//!
//! A tenant controls the rest too: labels, annotations, managed fields and unknown fields can each
//! weigh megabytes, and can be nested more deeply than serde_json will build.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::engine::Extent;
use crate::placement::Text;
use crate::policy::PolicyId;
use crate::policy::quota::{MAX_SPEC_BYTES, SpecTooLarge};
use crate::policy::stored::{self, Judgement};

/// Longer text cannot be within the limit of an `UsherPolicy`'s spec, even though the API server
/// writes some characters as six bytes. No conditions that usher writes are this long either.
const MAX_TEXT_BYTES: usize = 7 * MAX_SPEC_BYTES;
/// One unknown field makes a policy invalid, so a few are enough for the message.
const MAX_UNKNOWN_FIELDS: usize = 10;

pub(super) struct StoredPolicy {
    pub metadata: StoredMetadata,
    /// The object, cut down to what [`stored`] reads.
    pub object: Value,
    /// Why `object` lacks the spec.
    spec_error: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct StoredMetadata {
    pub name: Text,
    pub namespace: Option<Text>,
    pub creation_timestamp: Option<Text>,
    pub resource_version: Text,
    generation: i64,
}

type RawFields<'a> = BTreeMap<Text, &'a RawValue>;

impl StoredPolicy {
    pub fn parse(json: &str) -> serde_json::Result<Self> {
        let mut fields: RawFields = serde_json::from_str(json)?;
        let mut take = |name| fields.remove(name).map(RawValue::get);
        let metadata: StoredMetadata = serde_json::from_str(take("metadata").unwrap_or("{}"))?;
        let StoredMetadata { name, namespace, generation, .. } = &metadata;
        let build = |text: &str| {
            if namespace.is_some() && text.len() > MAX_TEXT_BYTES {
                return Err(format!("spec: {SpecTooLarge}"));
            }
            serde_json::from_str::<Value>(text).or(Err("spec: is nested too deeply".to_owned()))
        };

        let status = take("status").and_then(|text| serde_json::from_str::<RawFields>(text).ok());
        let status = ["conditions", "acceptedSpec"]
            .into_iter()
            .chain(stored::FIGURES)
            .filter_map(|name| Some((name, build(status.as_ref()?.get(name)?.get()).ok()?)));
        let kept = json!({"name": name, "namespace": namespace, "generation": generation});
        let mut object = serde_json::Map::new();
        object.extend([("metadata".into(), kept), ("status".into(), status.collect())]);
        let mut spec_error = None;
        for name in ["apiVersion", "kind", "spec"] {
            match take(name).map(build) {
                Some(Ok(value)) => _ = object.insert(name.into(), value),
                Some(Err(error)) => spec_error = Some(error),
                None => {}
            }
        }
        let unknown = fields.keys().take(MAX_UNKNOWN_FIELDS);
        object.extend(unknown.map(|name| (format!("{name:.100}"), Value::Null)));
        Ok(Self { metadata, object: object.into(), spec_error })
    }

    pub fn id(&self) -> PolicyId {
        PolicyId { namespace: self.metadata.namespace.clone(), name: self.metadata.name.clone() }
    }

    pub fn reported_extent(&self) -> Option<Extent> {
        Extent::deserialize(self.object.get("status")?).ok()
    }

    /// In seconds since 1970.
    pub fn reported_match(&self) -> Option<i64> {
        let time = self.object.pointer("/status/lastMatchTime")?.as_str()?;
        time.parse().map(jiff::Timestamp::as_second).ok()
    }

    pub fn judge(&self) -> Judgement {
        let judgement = stored::judge(&self.object);
        Judgement { error: self.spec_error.clone().or(judgement.error), ..judgement }
    }
}
