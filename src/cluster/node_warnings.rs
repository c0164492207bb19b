//! Reports, in each reservation's status, the nodes that have only its label or only its taint.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;

use super::status::{NodeWarnings, StatusWriter};
use super::view::{CurrentView, View};
use crate::engine::{PartlyMarkedPool, partly_marked_nodes};
use crate::render::wording::{listed, plural};

/// However fast nodes come and go, a replica changes a policy's warning no more often than this.
const CHECK_EVERY: Duration = Duration::from_secs(10);
const NODES_SHOWN: usize = 5;

pub(super) async fn keep_current(writer: Arc<StatusWriter>, current: CurrentView) {
    loop {
        sleep(CHECK_EVERY).await;
        let Some(View { set, state, .. }) = current() else { continue };
        let mut warnings = NodeWarnings::default();
        for found in partly_marked_nodes(&set, &state) {
            let message = message(&found);
            warnings.extend(found.pool.members.iter().map(|it| (it.id.clone(), message.clone())));
        }
        writer.set_node_warnings(warnings);
    }
}

fn message(found: &PartlyMarkedPool) -> String {
    let groups = [(&found.label_alone, "label", "taint"), (&found.taint_alone, "taint", "label")];
    let mut message = String::new();
    for (nodes, has, lacks) in groups.into_iter().filter(|(nodes, ..)| !nodes.is_empty()) {
        let (count, names) = (nodes.len(), listed(nodes, NODES_SHOWN));
        let nodes_have = plural(count, "node has", "nodes have");
        message += &format!(
            "{count} {nodes_have} the reserved {has} but not the matching {lacks}: {names}. "
        );
    }
    message + "Such a node is still reserved. Give it both, or remove the one that it has."
}
