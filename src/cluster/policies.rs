//! Keeps the compiled form of every stored policy, and queues the status that each should have.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use foldhash::HashMap;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::sync::Notify;

use super::status::{Queue, Write};
use super::watch::{Store, lock};
use crate::placement::Text;
use crate::policy::{Policy, PolicyId, stored};

/// The policies of one kind.
pub(super) struct Policies {
    /// `None` until the first list is whole.
    entries: Mutex<Option<HashMap<PolicyId, Entry>>>,
    pub statuses: Queue,
    changed: Arc<Notify>,
}

#[derive(Clone)]
struct Entry {
    /// The object's uid and generation, which change whenever more than metadata or status does.
    version: (Text, i64),
    in_force: Option<Arc<Policy>>,
    fault: Option<Arc<str>>,
}

pub(super) struct Read {
    id: PolicyId,
    entry: Entry,
    status: Option<Write>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    name: Text,
    namespace: Option<Text>,
    uid: Text,
    generation: i64,
    resource_version: Text,
}

impl Policies {
    /// `changed` is told when the policies in force may have changed.
    pub fn new(changed: Arc<Notify>) -> Self {
        Self { entries: Mutex::default(), statuses: Queue::default(), changed }
    }

    /// Those in force, and how many stored ones are invalid. `None` until they have been listed.
    pub fn in_force(&self) -> Option<(Vec<Arc<Policy>>, usize)> {
        let entries = lock(&self.entries);
        let entries = entries.as_ref()?.values();
        let invalid = entries.clone().filter(|entry| entry.fault.is_some()).count();
        Some((entries.filter_map(|entry| entry.in_force.clone()).collect(), invalid))
    }

    fn known(&self, id: &PolicyId, version: &(Text, i64)) -> Option<Entry> {
        lock(&self.entries).as_ref()?.get(id).filter(|entry| entry.version == *version).cloned()
    }
}

impl Store for Arc<Policies> {
    type Item = Read;

    fn read(&self, json: &str) -> serde_json::Result<Read> {
        let Parsed { metadata, object, too_deep } = parse(json)?;
        let id = PolicyId { namespace: metadata.namespace, name: metadata.name };
        let version = (metadata.uid, metadata.generation);
        let entry = self.known(&id, &version).unwrap_or_else(|| {
            let judgement = stored::judge(&object);
            let fault =
                if too_deep { Some("it is nested too deeply".into()) } else { judgement.fault };
            if let Some(fault) = &fault {
                let last_valid_kept = judgement.in_force.is_some();
                tracing::warn!(policy = %id, fault, last_valid_kept, "a stored policy is invalid");
            }
            Entry {
                version,
                in_force: judgement.in_force.map(Arc::new),
                fault: fault.map(Arc::from),
            }
        });
        let now = format!("{:.0}", Timestamp::now());
        let status =
            stored::new_status(&object, entry.in_force.is_some(), entry.fault.as_deref(), &now);
        let status = status.map(|status| Write::new(&metadata.resource_version, &status));
        Ok(Read { id, entry, status })
    }

    fn replace(&self, all: Vec<Read>) {
        let entries = all.into_iter().map(|Read { id, entry, status }| {
            self.statuses.set(&id, status, false);
            (id, entry)
        });
        let entries = entries.collect();
        *lock(&self.entries) = Some(entries);
        self.changed.notify_one();
    }

    fn put(&self, Read { id, entry, status }: Read) {
        self.statuses.set(&id, status, true);
        if self.known(&id, &entry.version).is_none() {
            lock(&self.entries).get_or_insert_default().insert(id, entry);
            self.changed.notify_one();
        }
    }

    fn remove(&self, Read { id, .. }: Read) {
        self.statuses.set(&id, None, true);
        lock(&self.entries).get_or_insert_default().remove(&id);
        self.changed.notify_one();
    }
}

struct Parsed {
    metadata: Metadata,
    /// With only the metadata that is read, and a null for any field that is `too_deep`.
    object: Value,
    too_deep: bool,
}

/// Reads field by field. The API server stores deeper nesting than serde_json will build, and such
/// a policy must still be reported, and seen to be deleted.
fn parse(json: &str) -> serde_json::Result<Parsed> {
    let mut fields: BTreeMap<Cow<'_, str>, &RawValue> = serde_json::from_str(json)?;
    let metadata: Metadata =
        serde_json::from_str(fields.remove("metadata").map_or("{}", RawValue::get))?;
    let Metadata { name, namespace, generation, .. } = &metadata;
    let kept = json!({"name": name, "namespace": namespace, "generation": generation});
    let mut too_deep = false;
    let others = fields.into_iter().map(|(name, text)| {
        let value = serde_json::from_str(text.get());
        too_deep |= value.is_err() && name != "status";
        (name, value.unwrap_or_default())
    });
    let object = others.chain([("metadata".into(), kept)]).collect::<Value>();
    Ok(Parsed { metadata, object, too_deep })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stored(name: &str, uid: &str, spec: &str) -> String {
        format!(
            r#"{{"apiVersion": "placement.usher/v1alpha1", "kind": "ClusterUsherPolicy", "spec": {spec},
                "metadata": {{"name": "{name}", "uid": "{uid}", "generation": 1}}}}"#
        )
    }

    fn valid(uid: &str) -> String {
        stored("a", uid, r#"{"match": {"allPods": true}, "inject": {"schedulerName": "s"}}"#)
    }

    fn listed(all: &[&str]) -> Arc<Policies> {
        let policies = Arc::new(Policies::new(Arc::default()));
        assert_eq!(policies.in_force(), None);
        policies.replace(all.iter().map(|json| policies.read(json).unwrap()).collect());
        policies
    }

    #[test]
    fn a_policy_is_compiled_again_only_when_it_is_another_version() {
        let policies = listed(&[&valid("1")]);
        let current = || policies.in_force().unwrap().0.remove(0);
        let first = current();
        policies.replace(vec![policies.read(&valid("1")).unwrap()]);
        assert!(Arc::ptr_eq(&first, &current()));
        policies.put(policies.read(&valid("2")).unwrap());
        assert!(!Arc::ptr_eq(&first, &current()));
    }

    #[test]
    fn a_policy_nested_too_deeply_is_reported_and_can_be_deleted() {
        let deep = stored("b", "2", &("[".repeat(5000) + &"]".repeat(5000)));
        let policies = listed(&[&deep, &valid("1")]);
        let counts = || policies.in_force().map(|(all, invalid)| (all.len(), invalid));
        assert_eq!(counts(), Some((1, 1)));
        policies.remove(policies.read(&deep).unwrap());
        assert_eq!(counts(), Some((1, 0)));
    }
}
