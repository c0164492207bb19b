//! The known nodes, by name and by host name.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use foldhash::HashMap;

use super::objects::Node;
use crate::placement::{HOSTNAME_LABEL, Text};

#[derive(Clone, Debug, Default)]
pub(super) struct Nodes {
    pub by_name: HashMap<Text, Arc<Node>>,
    /// The names of the nodes whose host name is not their name, which on most clouds is none.
    by_other_hostname: HashMap<Text, Vec<Text>>,
    /// Two sets of nodes with the same version are the same.
    pub version: u64,
}

impl Nodes {
    pub fn insert(&mut self, node: Arc<Node>) {
        self.remove(&node.name);
        if let Some(hostname) = other_hostname(&node) {
            self.by_other_hostname.entry(hostname.clone()).or_default().push(node.name.clone());
        }
        self.by_name.insert(node.name.clone(), node);
    }

    pub fn remove(&mut self, name: &str) {
        static VERSIONS: AtomicU64 = AtomicU64::new(1);
        self.version = VERSIONS.fetch_add(1, Ordering::Relaxed);
        if let Some(node) = self.by_name.remove(name)
            && let Some(hostname) = other_hostname(&node)
            && let Some(mut names) = self.by_other_hostname.remove(hostname)
        {
            names.retain(|other| other != name);
            self.by_other_hostname.extend((!names.is_empty()).then(|| (hostname.clone(), names)));
        }
    }

    pub fn with_hostname<'a>(&'a self, hostname: &str) -> impl Iterator<Item = &'a Node> {
        let others = self.by_other_hostname.get(hostname).into_iter().flatten();
        let nodes =
            others.filter_map(|name| self.by_name.get(name)).chain(self.by_name.get(hostname));
        nodes
            .map(Arc::as_ref)
            .filter(move |node| node.labels.value(HOSTNAME_LABEL) == Some(hostname))
    }
}

fn other_hostname(node: &Node) -> Option<&Text> {
    node.labels.get(HOSTNAME_LABEL).filter(|hostname| **hostname != node.name)
}
