//! Finds the bound pods that match a query, and the queries that match a pod, by their labels.

use std::cell::OnceCell;
use std::hash::{BuildHasher, Hash};

use foldhash::HashMap;
use foldhash::fast::FixedState;

use super::pod_query::PodQuery;
use crate::placement::{Labels, PodSpec, Text};
use crate::state::snapshot::SnapshotPod;
use crate::workload::Workload;

/// A pod that holds a place on a node.
#[derive(Clone, Copy)]
pub(super) struct BoundPod<'s> {
    /// Gives its name, requests and volumes. For a simulated pod, this is the one that it replaces.
    pub pod: &'s SnapshotPod,
    pub labels: &'s Labels,
    /// Gives its host ports and its anti-affinity.
    pub spec: &'s PodSpec,
    /// The node's position in the cluster.
    pub node: usize,
}

/// A pod's position in a [`PodIndex`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct PodId(pub usize);

/// Lists of values, filed under hashes. Whoever reads a list checks each value, so collisions do no harm.
struct Buckets<T>(HashMap<u64, Vec<T>>);

impl<T> Default for Buckets<T> {
    fn default() -> Self {
        Self(HashMap::default())
    }
}

impl<T> Buckets<T> {
    fn get(&self, key: impl Hash) -> &[T] {
        self.0.get(&FixedState::default().hash_one(key)).map_or(&[], Vec::as_slice)
    }

    fn push(&mut self, key: impl Hash, value: T) {
        self.0.entry(FixedState::default().hash_one(key)).or_default().push(value);
    }
}

/// Finds the queries that may match a pod. Each is filed under one label that it requires.
#[derive(Default)]
pub(super) struct QueryIndex(Buckets<usize>);

impl QueryIndex {
    pub fn insert(&mut self, query: &PodQuery, number: usize) {
        let namespace = query.only_namespace();
        let crowding = |&(key, values): &(&Text, &[Text])| -> usize {
            values.iter().map(|value| self.0.get((namespace, key, value)).len()).sum()
        };
        match query.required_labels().min_by_key(crowding) {
            Some((key, values)) => {
                values.iter().for_each(|v| self.0.push((namespace, key, v), number))
            }
            None => self.0.push(namespace, number),
        }
    }

    /// The numbers of all the queries that match such a pod, among some that do not.
    pub fn candidates(&self, namespace: &str, labels: &Labels) -> impl Iterator<Item = usize> {
        let scopes = [Some(namespace), None].into_iter().filter(|_| !self.0.0.is_empty());
        scopes.flat_map(move |scope| {
            let by_label =
                labels.iter().flat_map(move |(key, value)| self.0.get((scope, key, value)));
            by_label.chain(self.0.get(scope)).copied()
        })
    }
}

#[derive(Hash)]
enum Tag<'a> {
    Label(&'a str, &'a str),
    Claim(&'a str),
    Workload(Workload<'a>),
}

/// The pods of one namespace or of all. Pods that have left stay listed.
#[derive(Default)]
struct PodList {
    ids: Vec<PodId>,
    /// Built on first use, because most commands ask about few namespaces.
    by_tag: OnceCell<Buckets<PodId>>,
}

fn claims(pod: &SnapshotPod) -> impl Iterator<Item = &str> {
    let sources = pod.spec.volumes.iter().flat_map(|volume| &volume.persistent_volume_claim);
    sources.map(|source| source.claim_name.as_str())
}

fn file(by_tag: &mut Buckets<PodId>, id: PodId, bound: &BoundPod) {
    bound.labels.iter().for_each(|(key, value)| by_tag.push(Tag::Label(key, value), id));
    claims(bound.pod).for_each(|claim| by_tag.push(Tag::Claim(claim), id));
    by_tag.push(Tag::Workload(bound.pod.workload()), id);
}

/// Every bound pod of a cluster.
#[derive(Default)]
pub(super) struct PodIndex<'s> {
    /// By [`PodId`]. A pod that is on no node has `None`.
    pods: Vec<Option<BoundPod<'s>>>,
    by_namespace: HashMap<&'s str, PodList>,
    all: PodList,
}

impl<'s> PodIndex<'s> {
    /// Gives out the next ID. `None` uses one up, for a pod that is on no node.
    pub fn push(&mut self, bound: Option<BoundPod<'s>>) -> PodId {
        let id = PodId(self.pods.len());
        self.pods.push(bound);
        if let Some(bound) = bound {
            for list in [self.by_namespace.entry(&bound.pod.namespace).or_default(), &mut self.all]
            {
                list.ids.push(id);
                list.by_tag.get_mut().into_iter().for_each(|by_tag| file(by_tag, id, &bound));
            }
        }
        id
    }

    pub fn take(&mut self, id: PodId) -> Option<BoundPod<'s>> {
        self.pods.get_mut(id.0)?.take()
    }

    pub fn get(&self, id: PodId) -> Option<BoundPod<'s>> {
        *self.pods.get(id.0)?
    }

    fn bound(&self, ids: &[PodId]) -> impl Iterator<Item = (PodId, BoundPod<'s>)> {
        ids.iter().filter_map(|&id| Some((id, self.get(id)?)))
    }

    fn list(&self, namespace: Option<&str>) -> Option<&PodList> {
        namespace.map_or(Some(&self.all), |namespace| self.by_namespace.get(namespace))
    }

    fn tagged(&self, namespace: Option<&str>, tag: Tag) -> &[PodId] {
        let Some(list) = self.list(namespace) else { return &[] };
        let by_tag = list.by_tag.get_or_init(|| {
            let mut by_tag = Buckets::default();
            self.bound(&list.ids).for_each(|(id, bound)| file(&mut by_tag, id, &bound));
            by_tag
        });
        by_tag.get(tag)
    }

    /// Every pod that the query matches, among some that it does not. A pod may come twice.
    pub fn candidates(&self, query: &PodQuery) -> impl Iterator<Item = (PodId, BoundPod<'s>)> {
        let namespace = query.only_namespace();
        let lists = |(key, values): (&Text, &[Text])| -> Vec<&[PodId]> {
            values.iter().map(|value| self.tagged(namespace, Tag::Label(key, value))).collect()
        };
        let size = |lists: &Vec<&[PodId]>| lists.iter().map(|ids| ids.len()).sum::<usize>();
        let fewest = query.required_labels().map(lists).min_by_key(size);
        let every = || self.list(namespace).map(|list| list.ids.as_slice()).into_iter().collect();
        fewest.unwrap_or_else(every).into_iter().flat_map(|ids| self.bound(ids))
    }

    pub fn using_claim(
        &self,
        namespace: &str,
        claim: &str,
    ) -> impl Iterator<Item = (PodId, BoundPod<'s>)> {
        let found = self.bound(self.tagged(Some(namespace), Tag::Claim(claim)));
        found.filter(move |(_, bound)| claims(bound.pod).any(|used| used == claim))
    }

    pub fn of_workload(&self, namespace: &str, workload: Workload) -> Vec<PodId> {
        let found = self.bound(self.tagged(Some(namespace), Tag::Workload(workload)));
        found.filter(|(_, bound)| bound.pod.workload() == workload).map(|(id, _)| id).collect()
    }
}
