//! The reservations of a policy set, indexed so that a pod pays only for those it could reach.

use std::sync::Arc;

use foldhash::HashMap;

use super::{LabelOrTaint, Policy, Reserved, ReservedValue};
use crate::placement::{Labels, Taint, Text, Toleration};

/// Reserved nodes, and the policies that reserve them, by rank.
#[derive(Debug)]
pub struct Pool {
    pub nodes: Reserved,
    pub members: Vec<Arc<Policy>>,
}

#[derive(Debug, Default)]
pub struct Pools {
    all: Vec<Pool>,
    untainted: Vec<usize>,
    by_label: Marks,
    by_taint: Marks,
}

#[derive(Debug, Default)]
struct Marks(HashMap<Text, Values>);

#[derive(Debug, Default)]
struct Values {
    any: Vec<usize>,
    exact: HashMap<Text, Vec<usize>>,
}

impl Marks {
    fn insert(&mut self, mark: &LabelOrTaint, pool: usize) {
        let values = self.0.entry(mark.key.clone()).or_default();
        match &mark.value {
            ReservedValue::Exactly(value) => {
                values.exact.entry(value.clone()).or_default().push(pool)
            }
            ReservedValue::Any | ReservedValue::PerNamespace(_) => values.any.push(pool),
        }
    }

    /// Adds the pools marked with this key and this value, or with `None` any value.
    fn find(&self, key: &str, value: Option<&str>, found: &mut Vec<usize>) {
        let Some(values) = self.0.get(key) else { return };
        found.extend(&values.any);
        match value {
            Some(value) => found.extend(values.exact.get(value).into_iter().flatten()),
            None => found.extend(values.exact.values().flatten()),
        }
    }
}

impl Pools {
    pub(super) fn new(ranked: &[Arc<Policy>]) -> Self {
        let mut pools = Self::default();
        let mut positions = HashMap::<&Reserved, usize>::default();
        for policy in ranked {
            let Some(nodes) = policy.reserve.as_ref().map(|reserve| &reserve.nodes) else {
                continue;
            };
            let at = *positions.entry(nodes).or_insert_with(|| pools.add(nodes));
            pools.all.get_mut(at).into_iter().for_each(|pool| pool.members.push(policy.clone()));
        }
        pools
    }

    fn add(&mut self, nodes: &Reserved) -> usize {
        let at = self.all.len();
        if let Some(label) = &nodes.label {
            self.by_label.insert(label, at);
        }
        match &nodes.taint {
            Some((taint, _)) => self.by_taint.insert(taint, at),
            None => self.untainted.push(at),
        }
        self.all.push(Pool { nodes: nodes.clone(), members: Vec::new() });
        at
    }

    pub fn all(&self) -> &[Pool] {
        &self.all
    }

    /// At least those whose taint these tolerations get past, and those with no taint.
    pub fn near(&self, tolerations: &[Toleration]) -> Vec<&Pool> {
        let mut found = self.untainted.clone();
        for toleration in tolerations {
            // Past that many, looking at every pool is the cheaper way.
            if toleration.key.is_empty() || found.len() > 2 * self.all.len() {
                return self.all.iter().collect();
            }
            self.by_taint.find(&toleration.key, toleration.only_value(), &mut found);
        }
        self.at(found)
    }

    /// At least those whose label or taint a node has.
    pub fn marking(&self, labels: &Labels, taints: &[Taint]) -> Vec<&Pool> {
        let mut found = Vec::new();
        labels.iter().for_each(|(key, value)| self.by_label.find(key, Some(value), &mut found));
        taints
            .iter()
            .for_each(|taint| self.by_taint.find(&taint.key, Some(&taint.value), &mut found));
        self.at(found)
    }

    fn at(&self, mut positions: Vec<usize>) -> Vec<&Pool> {
        positions.sort_unstable();
        positions.dedup();
        positions.into_iter().filter_map(|at| self.all.get(at)).collect()
    }
}
