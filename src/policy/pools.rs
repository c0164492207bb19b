//! The reservations of a policy set, indexed so that a pod pays only for those it could reach.

use std::sync::Arc;

use arc_swap::ArcSwapOption;
use foldhash::HashMap;

use super::{LabelOrTaint, Marks, Policy, Reserved, ReservedValue};
use crate::placement::{Labels, Operator, Placement, Taint, Text, Toleration};

/// Reserved nodes, and the policies whose pods may use them.
#[derive(Debug)]
pub struct Pool {
    /// The label and the taint of the nodes.
    pub nodes: Reserved,
    /// By rank, the policies that reserve this label or, where there is no label, this taint.
    pub members: Arc<[Arc<Policy>]>,
    /// Its position in [`Pools::all`].
    pub position: usize,
}

/// Every pool of a policy set.
#[derive(Debug, Default)]
pub struct Pools {
    all: Vec<Pool>,
    untainted: Vec<usize>,
    by_label: PoolIndex,
    by_taint: PoolIndex,
    /// Kept between decisions, since finding them reads every node.
    partly_marked: ArcSwapOption<PartlyMarked>,
}

/// The nodes that have only one of a pool's two marks, by the pool's position and sorted by name.
#[derive(Debug, Default)]
pub struct PartlyMarked {
    nodes_version: u64,
    /// Those with the label and not the taint.
    pub label_alone: HashMap<usize, Vec<Text>>,
    /// Those with the taint and not the label.
    pub taint_alone: HashMap<usize, Vec<Text>>,
}

/// Pools by the key and the value of their label, or of their taint.
#[derive(Debug, Default)]
struct PoolIndex(HashMap<Text, PoolsOfKey>);

#[derive(Debug, Default)]
struct PoolsOfKey {
    any: Vec<usize>,
    exact: HashMap<Text, Vec<usize>>,
}

impl PoolIndex {
    fn insert(&mut self, mark: &LabelOrTaint, pool: usize) {
        let pools = self.0.entry(mark.key.clone()).or_default();
        match &mark.value {
            ReservedValue::Exactly(value) => {
                pools.exact.entry(value.clone()).or_default().push(pool)
            }
            ReservedValue::Any | ReservedValue::PerNamespace(_) => pools.any.push(pool),
        }
    }

    /// Adds the pools that reserve every value of this key, or one of these values.
    fn find<'a>(&self, key: &str, values: impl IntoIterator<Item = &'a str>, to: &mut Vec<usize>) {
        let Some(pools) = self.0.get(key) else { return };
        to.extend(&pools.any);
        to.extend(values.into_iter().filter_map(|value| pools.exact.get(value)).flatten());
    }

    /// Adds the pools that reserve any value of this key.
    fn find_all(&self, key: &str, to: &mut Vec<usize>) {
        let Some(pools) = self.0.get(key) else { return };
        to.extend(pools.any.iter().chain(pools.exact.values().flatten()));
    }
}

impl Pool {
    /// Whether some policy that is enforced reserves exactly these nodes.
    pub fn is_enforced(&self) -> bool {
        self.members.iter().any(|policy| policy.is_enforced_anywhere() && self.is_named_by(policy))
    }

    /// Whether a member names this pool's taint as well as its label.
    pub fn is_named_by(&self, member: &Policy) -> bool {
        self.members.len() == 1 || member.reserve.as_ref().is_some_and(|it| it.nodes == self.nodes)
    }
}

impl Pools {
    pub(super) fn new(ranked: &[Arc<Policy>]) -> Self {
        fn shared_by(nodes: &Reserved) -> Reserved {
            let taint = nodes.taint.clone().filter(|_| nodes.label.is_none());
            Reserved { label: nodes.label.clone(), taint }
        }
        let reserving = || ranked.iter().filter_map(|it| Some((it, &it.reserve.as_ref()?.nodes)));
        let mut groups = HashMap::<Reserved, Vec<Arc<Policy>>>::default();
        for (policy, nodes) in reserving() {
            groups.entry(shared_by(nodes)).or_default().push(policy.clone());
        }
        let groups: HashMap<Reserved, Arc<[_]>> =
            groups.into_iter().map(|(marks, members)| (marks, members.into())).collect();

        // A policy that names only the label joins an enforced one that names the taint too.
        let tainting = reserving().filter(|(policy, nodes)| {
            policy.is_enforced_anywhere() && nodes.label.is_some() && nodes.taint.is_some()
        });
        let mut seen: foldhash::HashSet<Reserved> = tainting.map(|(_, it)| shared_by(it)).collect();
        let mut pools = Self::default();
        // The pools' order shows in pods, so a policy that is only tried out must not change it.
        let [enforced, tried] = [true, false]
            .map(|wanted| reserving().filter(move |(it, _)| it.is_enforced_anywhere() == wanted));
        for (_, nodes) in enforced.chain(tried).filter(|(_, nodes)| seen.insert((*nodes).clone())) {
            if let Some(members) = groups.get(&shared_by(nodes)) {
                pools.add(nodes, members.clone());
            }
        }
        pools
    }

    fn add(&mut self, nodes: &Reserved, members: Arc<[Arc<Policy>]>) {
        let position = self.all.len();
        if let Some(label) = &nodes.label {
            self.by_label.insert(label, position);
        }
        match &nodes.taint {
            Some((taint, _)) => self.by_taint.insert(taint, position),
            None => self.untainted.push(position),
        }
        self.all.push(Pool { nodes: nodes.clone(), members, position });
    }

    /// Every pool, in the order of its first policy's rank.
    pub fn all(&self) -> &[Pool] {
        &self.all
    }

    /// At least the pools that no taint keeps a pod with these tolerations out of. `open` are the
    /// positions of pools that have a node without their taint.
    pub fn near(
        &self,
        tolerations: &[Toleration],
        open: impl Iterator<Item = usize>,
    ) -> Vec<&Pool> {
        let mut found: Vec<usize> = self.untainted.iter().copied().chain(open).collect();
        for toleration in tolerations {
            // Past that many, looking at every pool is the cheaper way.
            if toleration.key.is_empty() || found.len() > 2 * self.all.len() {
                return self.all.iter().collect();
            }
            match toleration.only_value() {
                Some(value) => self.by_taint.find(&toleration.key, [value], &mut found),
                None => self.by_taint.find_all(&toleration.key, &mut found),
            }
        }
        self.at(found)
    }

    /// The pools whose label a pod's node selector or required node affinity asks for.
    pub fn asked_for(&self, placement: &Placement) -> Vec<&Pool> {
        let mut found = Vec::new();
        for (key, value) in placement.node_selector.iter() {
            self.by_label.find(key, [value.as_str()], &mut found);
        }
        for asked in placement.terms().unwrap_or(&[]).iter().flat_map(|it| &it.match_expressions) {
            if found.len() > 2 * self.all.len() {
                return self.all.iter().filter(|pool| pool.nodes.label.is_some()).collect();
            }
            if !matches!(asked.operator, Operator::NotIn | Operator::DoesNotExist) {
                self.by_label.find(&asked.key, asked.values.iter().map(Text::as_str), &mut found);
            }
        }
        self.at(found)
    }

    /// The pools that a node with these labels and taints belongs to.
    pub fn of_node(&self, labels: &Labels, taints: &[Taint]) -> Vec<(&Pool, Marks)> {
        let mut found = Vec::new();
        labels
            .iter()
            .for_each(|(key, value)| self.by_label.find(key, [value.as_str()], &mut found));
        taints.iter().for_each(|it| self.by_taint.find(&it.key, [it.value.as_str()], &mut found));
        let with_marks = |pool: &'_ Pool| pool.nodes.marks_on(labels, taints);
        let pools: Vec<_> =
            self.at(found).into_iter().filter_map(|pool| Some((pool, with_marks(pool)?))).collect();

        // Pools may share a taint and differ in label, or the reverse. A node that is wholly in one
        // of them is not half in the others.
        let whole = || {
            let pools =
                pools.iter().filter(|(pool, marks)| *marks == Marks::All && pool.is_enforced());
            pools.filter_map(|(pool, _)| pool.nodes.label.as_ref().zip(pool.nodes.taint.as_ref()))
        };
        let is_its_own = |(pool, marks): &(&Pool, Marks)| {
            let Reserved { label, taint } = &pool.nodes;
            let same_taint = |(mark, effect): &(LabelOrTaint, _)| {
                taint.as_ref().is_some_and(|(own, its)| own.key == mark.key && its == effect)
            };
            match marks {
                Marks::TaintAlone => !whole().any(|(_, taint)| same_taint(taint)),
                Marks::LabelAlone => !whole().any(|(it, _)| Some(it) == label.as_ref()),
                Marks::All => true,
            }
        };
        pools.iter().copied().filter(is_its_own).collect()
    }

    /// The partly marked ones among these nodes. `nodes_version` must differ whenever they do.
    pub fn partly_marked<'a>(
        &self,
        nodes_version: u64,
        nodes: impl Iterator<Item = (&'a Text, &'a Labels, &'a [Taint])>,
    ) -> Arc<PartlyMarked> {
        if let Some(known) = &*self.partly_marked.load()
            && known.nodes_version == nodes_version
        {
            return known.clone();
        }
        let mut found = PartlyMarked { nodes_version, ..PartlyMarked::default() };
        for (name, labels, taints) in nodes {
            for (pool, marks) in self.of_node(labels, taints) {
                // A disputed node has one namespace's label alone, and another's taint alone.
                let is_disputed = pool.nodes.is_disputed(labels, taints);
                let lists = [
                    (Marks::LabelAlone, &mut found.label_alone),
                    (Marks::TaintAlone, &mut found.taint_alone),
                ];
                for (_, by_pool) in lists.into_iter().filter(|(of, _)| is_disputed || *of == marks)
                {
                    by_pool.entry(pool.position).or_default().push(name.clone());
                }
            }
        }
        let lists = found.label_alone.values_mut().chain(found.taint_alone.values_mut());
        lists.for_each(|names| names.sort_unstable());
        let found = Arc::new(found);
        self.partly_marked.store(Some(found.clone()));
        found
    }

    fn at(&self, mut positions: Vec<usize>) -> Vec<&Pool> {
        positions.sort_unstable();
        positions.dedup();
        positions.into_iter().filter_map(|at| self.all.get(at)).collect()
    }
}
