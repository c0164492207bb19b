//! Keeps the figures in policies' status current: namespaces, nodes and the last match.
//!
//! They change all the time in a busy cluster, so they are written seldom.

use std::sync::{Arc, Weak};
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::policies::{Policies, PolicyEntry};
use super::view::{CurrentView, View};
use crate::engine::{ClassDemand, Extent, missing_classes};
use crate::placement::change::Digest;
use crate::state::State;

const CHECK_EVERY: Duration = Duration::from_secs(5);
/// For each kind of policy, a replica writes counts no more often than this, and matches likewise.
const BETWEEN_WRITES: Duration = Duration::from_secs(2);
/// One policy's namespaces and nodes are counted again no sooner than this.
const BETWEEN_COUNTS: Duration = Duration::from_secs(10);
/// A later match is written only when it is this many seconds after the one in the status.
const BETWEEN_MATCHES: i64 = 60;

/// Counts away from the watches' thread. It gives `None` for a policy that is not in force.
pub(super) async fn extent(entry: &PolicyEntry, view: View) -> Option<Extent> {
    let policy = entry.policy.clone()?;
    let count = move || Extent::of(&policy, &view.set, &view.state, &view.installation);
    tokio::task::spawn_blocking(count).await.ok()
}

/// The message about the classes that a policy in force injects and the cluster lacks, if there are any.
pub(super) fn class_warning(entry: &PolicyEntry, state: &State) -> Option<String> {
    let missing = missing_classes(entry.policy.as_ref()?, state);
    let sentence = |ClassDemand { kind, name, .. }: &ClassDemand| {
        format!(
            "The {} {name} does not exist, so every pod that the policy would give it is refused.",
            kind.kind()
        )
    };
    (!missing.is_empty()).then(|| Vec::from_iter(missing.iter().map(sentence)).join(" "))
}

/// The time of a match that is due to be written.
pub(super) fn due_match(entry: &PolicyEntry) -> Option<i64> {
    let (time, now) =
        (entry.policy.as_ref()?.last_match.get()?, jiff::Timestamp::now().as_second());
    entry
        .reported_match
        .is_none_or(|reported| reported < time && now - reported >= BETWEEN_MATCHES)
        .then_some(time)
}

/// Queues the policies whose last match is due.
pub(super) async fn keep_matches_current(policies: Arc<Policies>) {
    loop {
        sleep(CHECK_EVERY).await;
        for id in policies.ids_where(|entry| due_match(entry).is_some()) {
            policies.statuses.push_backlog([id]);
            sleep(BETWEEN_WRITES).await;
        }
    }
}

/// Queues the policies whose counts or classes are wrong. Only a change in this replica's own view starts a
/// count, so two replicas that see different nodes do not take turns to overwrite each other.
pub(super) async fn keep_counts_current(policies: Arc<Policies>, current: CurrentView) {
    let mut counted = (Weak::new(), Weak::new());
    loop {
        sleep(BETWEEN_COUNTS).await;
        let Some(View { state, installation, .. }) = current() else { continue };
        // Holding the state would make the watches copy it at their next change.
        let seen = (Arc::downgrade(&{ state }), Arc::downgrade(&installation));
        if seen.0.ptr_eq(&counted.0) && seen.1.ptr_eq(&counted.1) {
            continue;
        }
        counted = seen;
        for id in policies.ids_where(|entry| entry.policy.is_some()) {
            let (Some(entry), Some(view)) = (policies.entry(&id), current()) else { continue };
            let started = Instant::now();
            let classes = class_warning(&entry, &view.state).as_deref().map(Digest::of);
            let is_wrong = classes != entry.reported_classes
                || extent(&entry, view).await != entry.reported_extent;
            // Counting takes at most a twentieth of a core.
            sleep(started.elapsed() * 20).await;
            if is_wrong {
                policies.statuses.push_backlog([id]);
                sleep(BETWEEN_WRITES).await;
            }
        }
    }
}
