//! Keeps the compiled form of each stored policy that is in force, and a short entry for the others.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use foldhash::{HashMap, HashSet};
use tokio::sync::Notify;

use super::lock;
use super::status_queue::StatusQueue;
use super::stored_policy::StoredPolicy;
use super::watch::Store;
use crate::engine::Extent;
use crate::placement::Text;
use crate::placement::change::Digest;
use crate::policy::quota::{Quota, QuotaExceeded};
use crate::policy::stored::{self, AcceptedReason};
use crate::policy::{Policy, PolicyId};

/// Of one namespace's objects, valid or not, only this many of the oldest have an entry. The rest
/// are ignored, so that no number of them can use up memory.
const MAX_ENTRIES: usize = 1_000;

/// The stored policies of one kind.
pub(super) struct Policies {
    /// `None` until the first list is whole.
    groups: Mutex<Option<Groups>>,
    pub statuses: StatusQueue,
    changed: Arc<Notify>,
    needs_list: AtomicBool,
}

/// By namespace. Every `ClusterUsherPolicy` is in the group `None`, which has no limits.
type Groups = HashMap<Option<Text>, Group>;

#[derive(Default)]
pub(super) struct Group {
    entries: BTreeMap<Text, PolicyEntry>,
    /// Whether objects were ignored for [`MAX_ENTRIES`].
    overflowed: bool,
}

#[derive(Clone)]
pub(super) struct PolicyEntry {
    created: Option<Text>,
    pub resource_version: Text,
    /// The size of its valid spec, or of its last valid one. `None` if it has neither.
    spec_bytes: Option<usize>,
    is_valid: bool,
    pub over_quota: Option<QuotaExceeded>,
    /// Dropped while it is over the quota. When room is made, it is fetched again with its status.
    pub policy: Option<Arc<Policy>>,
    /// What its status says of its present generation.
    reported: Option<AcceptedReason>,
    /// Whether its status says that its present generation is active.
    pub reported_active: Option<bool>,
    /// What its status says of partly marked nodes.
    pub reported_nodes: Option<Box<str>>,
    /// Stands for what its status says of classes that do not exist.
    pub reported_classes: Option<Digest>,
    pub reported_extent: Option<Extent>,
    /// Its status's last match, in seconds since 1970.
    pub reported_match: Option<i64>,
}

impl PolicyEntry {
    fn reason(&self) -> AcceptedReason {
        AcceptedReason::of(self.is_valid, self.spec_bytes.is_some(), self.over_quota.is_some())
    }

    /// Whether the object must be fetched: to write its status, or to put it back in force.
    pub fn needs_sync(&self) -> bool {
        self.reported != Some(self.reason())
            || self.reported_active != Some(self.policy.is_some())
            || self.lacks_policy()
    }

    fn lacks_policy(&self) -> bool {
        self.spec_bytes.is_some() && self.over_quota.is_none() && self.policy.is_none()
    }
}

impl Group {
    /// Applies a namespace's limits, oldest first, and gives the entries whose verdict changed.
    fn apply_limits(&mut self) -> Vec<Text> {
        let mut oldest_first: Vec<_> = self.entries.iter_mut().collect();
        oldest_first.sort_by(|(_, a), (_, b)| a.created.cmp(&b.created));
        let ignored = oldest_first.get(MAX_ENTRIES).map(|(name, _)| Text::clone(name));
        let (mut quota, mut changed) = (Quota::default(), Vec::new());
        for (name, entry) in oldest_first {
            let over_quota = entry.spec_bytes.and_then(|bytes| quota.admit(bytes).err());
            if over_quota != std::mem::replace(&mut entry.over_quota, over_quota) {
                changed.push(name.clone());
            }
            entry.policy.take_if(|_| over_quota.is_some());
        }
        if let Some(name) = ignored {
            self.entries.remove(&name);
            self.overflowed = true;
        }
        changed
    }
}

impl Policies {
    /// `changed` is told when the policies in force may have changed.
    pub fn new(changed: Arc<Notify>) -> Self {
        let (groups, statuses, needs_list) = Default::default();
        Self { groups, statuses, changed, needs_list }
    }

    /// Those in force, and how many stored ones are not accepted. `None` until they are listed.
    pub fn in_force(&self) -> Option<(Vec<Arc<Policy>>, usize)> {
        let groups = lock(&self.groups);
        let entries = groups.as_ref()?.values().flat_map(|group| group.entries.values());
        let unaccepted = entries.clone().filter(|entry| entry.reason() != AcceptedReason::Valid);
        Some((entries.filter_map(|entry| entry.policy.clone()).collect(), unaccepted.count()))
    }

    pub fn entry(&self, id: &PolicyId) -> Option<PolicyEntry> {
        lock(&self.groups).as_ref()?.get(&id.namespace)?.entries.get(&id.name).cloned()
    }

    /// The policies whose entries pass `test`, in an order that differs between replicas, so that
    /// they share a backlog of status writes instead of racing for each.
    pub fn ids_where(&self, test: impl Fn(&PolicyEntry) -> bool) -> HashSet<PolicyId> {
        let mut ids = HashSet::default();
        for (namespace, group) in lock(&self.groups).iter().flatten() {
            let names = group.entries.iter().filter(|(_, entry)| test(entry));
            let id = |name: &Text| PolicyId { namespace: namespace.clone(), name: name.clone() };
            ids.extend(names.map(|(name, _)| id(name)));
        }
        ids
    }

    /// Puts back in force a policy that was over the quota, if the watch is still at that version.
    pub fn restore(&self, policy: &Policy, resource_version: &str) {
        let mut groups = lock(&self.groups);
        let group = groups.as_mut().and_then(|groups| groups.get_mut(&policy.id.namespace));
        if let Some(entry) = group.and_then(|group| group.entries.get_mut(&policy.id.name))
            && entry.resource_version == resource_version
            && entry.lacks_policy()
        {
            entry.policy = Some(Arc::new(policy.clone()));
            self.changed.notify_one();
        }
    }

    /// Compiles every version, since after an etcd restore one generation can have two specs. What
    /// has not changed is shared, so that a second list does not double the memory.
    fn read(&self, json: &str) -> serde_json::Result<(PolicyId, PolicyEntry)> {
        let object = StoredPolicy::parse(json)?;
        let (id, judgement) = (object.id(), object.judge());
        let known = self.entry(&id);
        if let Some(error) = &judgement.error
            && known.as_ref().is_none_or(|known| known.is_valid)
        {
            let last_valid_kept = judgement.in_force.is_some();
            tracing::warn!(policy = %id, cause = error, last_valid_kept, "a stored policy is invalid");
        }
        let share = |policy: Policy| {
            let known = known.and_then(|known| known.policy).filter(|known| **known == policy);
            known.unwrap_or_else(|| Arc::new(policy))
        };
        let entry = PolicyEntry {
            reported_classes: stored::reported_classes(&object.object).map(Digest::of),
            reported_extent: object.reported_extent(),
            reported_match: object.reported_match(),
            created: object.metadata.creation_timestamp,
            resource_version: object.metadata.resource_version,
            spec_bytes: judgement.in_force.as_ref().map(|policy| policy.spec_bytes),
            is_valid: judgement.error.is_none(),
            over_quota: None,
            policy: judgement.in_force.map(share),
            reported: stored::reported_reason(&object.object),
            reported_active: stored::reported_active(&object.object),
            reported_nodes: stored::reported_nodes(&object.object)
                .filter(|_| id.namespace.is_none())
                .map(Box::from),
        };
        Ok((id, entry))
    }

    /// Sets or deletes one entry, and queues the status of each policy that this affects.
    fn update(&self, id: PolicyId, entry: Option<PolicyEntry>) {
        let mut groups = lock(&self.groups);
        let groups = groups.get_or_insert_default();
        let group = groups.entry(id.namespace.clone()).or_default();
        let old = match entry {
            Some(entry) => group.entries.insert(id.name.clone(), entry),
            None => group.entries.remove(&id.name),
        };
        let mut affected = if id.namespace.is_some() { group.apply_limits() } else { Vec::new() };
        affected.retain(|name| *name != id.name);
        let effect = |entry: &PolicyEntry| (entry.reason(), entry.policy.as_ref().map(Arc::as_ptr));
        if !affected.is_empty()
            || old.as_ref().map(effect) != group.entries.get(&id.name).map(effect)
        {
            self.changed.notify_one();
        }
        for name in affected.into_iter().chain([id.name]) {
            if group.entries.get(&name).is_some_and(PolicyEntry::needs_sync) {
                self.statuses.push_changed(PolicyId { namespace: id.namespace.clone(), name });
            }
        }
        if group.overflowed && group.entries.len() <= MAX_ENTRIES / 2 {
            self.needs_list.store(true, Relaxed);
        }
        if group.entries.is_empty() {
            groups.remove(&id.namespace);
        }
    }
}

impl Store for Arc<Policies> {
    type List = Groups;

    fn add_to_list(&self, list: &mut Groups, json: &str) -> serde_json::Result<()> {
        let (PolicyId { namespace, name }, entry) = self.read(json)?;
        let has_limits = namespace.is_some();
        let group = list.entry(namespace).or_default();
        group.entries.insert(name, entry);
        if has_limits {
            group.apply_limits();
        }
        Ok(())
    }

    fn replace(&self, list: Groups) {
        for (namespace, _) in list.iter().filter(|(_, group)| group.overflowed) {
            let namespace = namespace.as_deref();
            tracing::warn!(namespace, "ignoring all but the oldest {MAX_ENTRIES} UsherPolicies");
        }
        *lock(&self.groups) = Some(list);
        self.needs_list.store(false, Relaxed);
        self.ids_where(PolicyEntry::lacks_policy)
            .into_iter()
            .for_each(|id| self.statuses.push_changed(id));
        self.statuses.push_backlog(self.ids_where(PolicyEntry::needs_sync));
        self.changed.notify_one();
    }

    fn put(&self, json: &str) -> serde_json::Result<()> {
        self.read(json).map(|(id, entry)| self.update(id, Some(entry)))
    }

    fn remove(&self, json: &str) -> serde_json::Result<()> {
        StoredPolicy::parse(json).map(|object| self.update(object.id(), None))
    }

    fn needs_list(&self) -> bool {
        self.needs_list.load(Relaxed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// An `UsherPolicy` that is the older the lower its number is, and whose name sorts the other way.
    fn stored(number: usize, spec: &str) -> String {
        format!(
            r#"{{"apiVersion": "placement.usher/v1alpha1", "kind": "UsherPolicy", "spec": {spec},
                "metadata": {{"name": "p{}", "namespace": "shop", "generation": 1,
                              "creationTimestamp": "{number:04}"}}}}"#,
            9999 - number
        )
    }

    fn valid(number: usize, scheduler: &str) -> String {
        let inject = format!(r#"{{"schedulerName": "{scheduler}"}}"#);
        stored(number, &format!(r#"{{"match": {{"allPods": true}}, "inject": {inject}}}"#))
    }

    fn list(policies: &Arc<Policies>, all: impl IntoIterator<Item = String>) {
        let mut list = Groups::default();
        all.into_iter().for_each(|json| policies.add_to_list(&mut list, &json).unwrap());
        policies.replace(list);
    }

    fn listed(all: impl IntoIterator<Item = String>) -> Arc<Policies> {
        let policies = Arc::new(Policies::new(Arc::default()));
        assert_eq!(policies.in_force(), None);
        list(&policies, all);
        policies
    }

    #[test]
    fn a_policy_is_shared_until_its_spec_changes_even_within_one_generation() {
        let policies = listed([valid(1, "a")]);
        let current = || policies.in_force().unwrap().0.remove(0);
        let first = current();
        list(&policies, [valid(1, "a")]);
        assert!(Arc::ptr_eq(&first, &current()));
        list(&policies, [valid(1, "b")]);
        assert_ne!(first, current());
    }

    #[test]
    fn a_policy_nested_too_deeply_is_reported_and_can_be_deleted() {
        let deep = stored(2, &("[".repeat(5000) + &"]".repeat(5000)));
        let policies = listed([deep.clone(), valid(1, "a")]);
        let counts = || policies.in_force().map(|(all, invalid)| (all.len(), invalid));
        assert_eq!(counts(), Some((1, 1)));
        policies.remove(&deep).unwrap();
        assert_eq!(counts(), Some((1, 0)));
    }

    #[test]
    fn only_the_oldest_objects_are_kept_and_the_rest_are_listed_again_when_there_is_room() {
        let policies = listed((0..MAX_ENTRIES + 50).rev().map(|number| valid(number, "a")));
        let (in_force, left_out) = policies.in_force().unwrap();
        assert_eq!((in_force.len(), left_out), (100, MAX_ENTRIES - 100));
        assert!(in_force.iter().all(|policy| policy.name() >= "p9900"));
        for number in (MAX_ENTRIES / 2..MAX_ENTRIES).rev() {
            assert!(!policies.needs_list());
            policies.remove(&valid(number, "a")).unwrap();
        }
        assert!(policies.needs_list());
    }
}
