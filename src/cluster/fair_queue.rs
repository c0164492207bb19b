//! A queue in which no one source of work can hold up the others.

use std::collections::VecDeque;
use std::hash::Hash;

use foldhash::HashMap;

/// Items wait in lanes, such as one for each namespace, and the lanes take turns.
pub struct FairQueue<Lane, Item> {
    lanes: HashMap<Lane, VecDeque<Item>>,
    /// Each lane that has items, next first.
    turns: VecDeque<Lane>,
}

impl<Lane, Item> Default for FairQueue<Lane, Item> {
    fn default() -> Self {
        Self { lanes: HashMap::default(), turns: VecDeque::new() }
    }
}

impl<Lane: Clone + Eq + Hash, Item> FairQueue<Lane, Item> {
    /// Adds an item at the end of its lane.
    pub fn push(&mut self, lane: Lane, item: Item) {
        let items = self.lanes.entry(lane.clone()).or_default();
        if items.is_empty() {
            self.turns.push_back(lane);
        }
        items.push_back(item);
    }

    /// Takes the first item of the lane whose turn it is.
    pub fn pop(&mut self) -> Option<Item> {
        let lane = self.turns.pop_front()?;
        let items = self.lanes.get_mut(&lane)?;
        let item = items.pop_front();
        if items.is_empty() {
            self.lanes.remove(&lane);
        } else {
            self.turns.push_back(lane);
        }
        item
    }

    /// How many items wait in one lane.
    pub fn waiting_in(&self, lane: &Lane) -> usize {
        self.lanes.get(lane).map_or(0, VecDeque::len)
    }

    /// How many items wait in all lanes.
    pub fn waiting(&self) -> usize {
        self.lanes.values().map(VecDeque::len).sum()
    }
}
