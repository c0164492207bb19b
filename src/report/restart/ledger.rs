//! The room on each node, as pods leave it and arrive.

use std::iter;

use serde::{Serialize, Serializer};

use crate::placement::{Quantity, ResourceList, Text};
use crate::scheduler::Cluster;
use crate::state::snapshot::SnapshotNode;

const PODS: &str = "pods";
const USUAL: [&str; 3] = [PODS, "cpu", "memory"];

/// One resource of some nodes, in cores, bytes or pieces.
#[derive(Debug, Default, Serialize)]
pub struct Load {
    pub name: Text,
    #[serde(serialize_with = "units")]
    pub allocatable: Quantity,
    #[serde(serialize_with = "units")]
    pub staying: Quantity,
    #[serde(serialize_with = "units")]
    pub leaving: Quantity,
    /// Whether or not they would find a node.
    #[serde(serialize_with = "units")]
    pub arriving: Quantity,
    /// What the staying pods leave free, on the nodes that are not cordoned.
    #[serde(serialize_with = "units")]
    pub room: Quantity,
}

fn units<S: Serializer>(amount: &Quantity, to: S) -> Result<S::Ok, S::Error> {
    match amount.millis() % 1000 {
        0 => to.serialize_i64(amount.units()),
        _ => to.serialize_f64(amount.millis() as f64 / 1000.0),
    }
}

/// One resource on one node, in thousandths.
#[derive(Clone, Copy, Default)]
struct Account {
    allocatable: i64,
    staying: i64,
    leaving: i64,
    arriving: i64,
    /// Requested by pods that were sent to this node's pool, and found no node.
    turned_away: i64,
}

impl Account {
    fn room(&self) -> i64 {
        self.allocatable.saturating_sub(self.staying).max(0)
    }
}

/// What a pod takes: amounts, by the places of their resources in the ledger.
#[derive(Clone, PartialEq)]
pub struct Demand(Vec<(usize, i64)>);

pub struct Ledger<'c> {
    cluster: &'c Cluster<'c>,
    /// Each resource that has been asked about, with an account for every node.
    resources: Vec<(Text, Vec<Account>)>,
}

impl<'c> Ledger<'c> {
    pub fn new(cluster: &'c Cluster<'c>) -> Self {
        let mut ledger = Self { cluster, resources: Vec::new() };
        for name in USUAL {
            ledger.place_of(name);
        }
        ledger
    }

    pub fn demand(&mut self, requests: &ResourceList) -> Demand {
        let amounts = requests.iter().map(|(name, amount)| (name.as_str(), amount.millis()));
        let amounts = iter::once((PODS, 1000)).chain(amounts).filter(|&(_, amount)| amount > 0);
        Demand(amounts.map(|(name, amount)| (self.place_of(name), amount)).collect())
    }

    fn place_of(&mut self, name: &str) -> usize {
        self.resources.iter().position(|(known, _)| known == name).unwrap_or_else(|| {
            let nodes = self.cluster.snapshot.nodes.iter().enumerate();
            let accounts = nodes.map(|(at, node)| Account {
                allocatable: node.allocatable.get(name).map_or(0, |amount| amount.millis()),
                staying: self.cluster.requested(at, name).millis(),
                ..Account::default()
            });
            self.resources.push((name.into(), accounts.collect()));
            self.resources.len() - 1
        })
    }

    /// Whether the pod would fit if no other arrived.
    pub fn has_room(&self, node: usize, demand: &Demand) -> bool {
        self.all(node, demand, |account, amount| amount <= account.room())
    }

    pub fn has_room_left(&self, node: usize, demand: &Demand) -> bool {
        self.all(node, demand, |account, amount| {
            amount <= account.room() - account.arriving.min(account.room())
        })
    }

    /// In thousandths of its CPU.
    pub fn fullness(&self, node: usize) -> i64 {
        let cpu = self.resources.get(1).and_then(|(_, accounts)| accounts.get(node));
        cpu.and_then(|cpu| cpu.staying.saturating_mul(1000).checked_div(cpu.allocatable))
            .unwrap_or(0)
    }

    pub fn leave(&mut self, node: usize, demand: &Demand) {
        self.each(node, demand, |account, amount| {
            account.staying = account.staying.saturating_sub(amount);
            account.leaving = account.leaving.saturating_add(amount);
        });
    }

    pub fn arrive(&mut self, node: usize, demand: &Demand) {
        self.each(node, demand, |a, amount| a.arriving = a.arriving.saturating_add(amount));
    }

    pub fn turn_away(&mut self, node: usize, demand: &Demand) {
        self.each(node, demand, |a, amount| a.turned_away = a.turned_away.saturating_add(amount));
    }

    fn all(&self, node: usize, demand: &Demand, holds: impl Fn(&Account, i64) -> bool) -> bool {
        demand.0.iter().all(|&(place, amount)| {
            let account = self.resources.get(place).and_then(|(_, accounts)| accounts.get(node));
            account.is_some_and(|account| holds(account, amount))
        })
    }

    fn each(&mut self, node: usize, demand: &Demand, change: impl Fn(&mut Account, i64)) {
        for &(place, amount) in &demand.0 {
            let account = self.resources.get_mut(place).and_then(|(_, all)| all.get_mut(node));
            account.into_iter().for_each(|account| change(account, amount));
        }
    }

    /// Pods, CPU, memory and any other resource that arrives, summed over these nodes.
    pub fn loads(&self, nodes: &[usize]) -> Vec<Load> {
        let load = |(name, accounts): &(Text, Vec<Account>)| {
            let sum = |amount: &dyn Fn(usize, &Account) -> i64| {
                let each = nodes.iter().filter_map(|&at| Some(amount(at, accounts.get(at)?)));
                Quantity(each.fold(0, i64::saturating_add))
            };
            let is_open = |at| {
                self.cluster
                    .snapshot
                    .nodes
                    .get(at)
                    .is_some_and(|node: &SnapshotNode| !node.cordoned)
            };
            Load {
                name: name.clone(),
                allocatable: sum(&|_, account| account.allocatable),
                staying: sum(&|_, account| account.staying),
                leaving: sum(&|_, account| account.leaving),
                arriving: sum(&|_, account| account.arriving.saturating_add(account.turned_away)),
                room: sum(&|at, account| if is_open(at) { account.room() } else { 0 }),
            }
        };
        let shown = |load: &Load| USUAL.contains(&load.name.as_str()) || load.arriving.millis() > 0;
        self.resources.iter().map(load).filter(shown).collect()
    }

    /// How many pods were sent to these nodes, and found none.
    pub fn turned_away(&self, nodes: &[usize]) -> usize {
        let pods = nodes.iter().filter_map(|&at| self.resources.first()?.1.get(at));
        pods.map(|account| (account.turned_away / 1000) as usize).sum()
    }
}
