//! The policies whose status is to be checked. It holds only their names, however large they are.

use std::sync::Mutex;

use foldhash::HashSet;
use tokio::sync::Notify;

use super::fair_queue::FairQueue;
use super::lock;
use crate::placement::Text;
use crate::policy::PolicyId;

#[derive(Default)]
pub(super) struct StatusQueue {
    pending: Mutex<Pending>,
    filled: Notify,
}

#[derive(Default)]
struct Pending {
    queue: FairQueue<Lane, (Lane, PolicyId)>,
    members: HashSet<(Lane, PolicyId)>,
}

/// Each namespace's fresh changes take turns with each other and with the backlog, so that neither
/// a long list nor a tenant who keeps editing makes anyone else wait.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Lane {
    Changed(Option<Text>),
    Backlog,
}

impl StatusQueue {
    /// Adds a policy that has just changed, for whose status somebody may be waiting.
    pub fn push_changed(&self, id: PolicyId) {
        self.push(Lane::Changed(id.namespace.clone()), id);
    }

    pub fn push_backlog(&self, ids: impl IntoIterator<Item = PolicyId>) {
        ids.into_iter().for_each(|id| self.push(Lane::Backlog, id));
    }

    fn push(&self, lane: Lane, id: PolicyId) {
        let mut pending = lock(&self.pending);
        if pending.members.insert((lane.clone(), id.clone())) {
            pending.queue.push(lane.clone(), (lane, id));
            self.filled.notify_one();
        }
    }

    /// Waits for the next policy. It is safe to cancel.
    pub async fn next(&self) -> PolicyId {
        loop {
            if let Some(id) = self.pop() {
                return id;
            }
            self.filled.notified().await;
        }
    }

    fn pop(&self) -> Option<PolicyId> {
        let mut pending = lock(&self.pending);
        let member = pending.queue.pop()?;
        pending.members.remove(&member);
        Some(member.1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_busy_namespace_and_a_backlog_take_turns_with_other_changes() {
        let id = |namespace: &str, name: &str| PolicyId {
            namespace: Some(namespace.into()),
            name: name.into(),
        };
        let queue = StatusQueue::default();
        queue.push_backlog([id("old", "a"), id("old", "b")]);
        ["a", "b", "a", "c"].into_iter().for_each(|name| queue.push_changed(id("busy", name)));
        queue.push_changed(id("quiet", "a"));
        let order: Vec<_> = std::iter::from_fn(|| queue.pop()).map(|id| id.to_string()).collect();
        assert_eq!(order, ["old/a", "busy/a", "quiet/a", "old/b", "busy/b", "busy/c"]);
    }
}
