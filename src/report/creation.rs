//! What a controller has reported about pods that it could not create.

use super::ClusterWorkload;
use crate::state::Snapshot;
use crate::state::snapshot::{Event, FAILED_CREATE};
use crate::workload::Kind;

impl<'s> ClusterWorkload<'s> {
    /// The error with which the API server refuses the workload's pods now, such as a full quota or
    /// a webhook's denial. It is from the `ReplicaFailure` condition, or from a `FailedCreate` event.
    pub fn creation_failure(&self, snapshot: &'s Snapshot) -> Option<&'s str> {
        let controller = self.controller?;
        if let Some(message) = &controller.replica_failure {
            return Some(message);
        }
        let (namespace, name) = controller.key();
        // A Deployment and a CronJob create their pods through objects that are named after them.
        let is_part = |event: &Event| {
            let suffix = event.name.strip_prefix(name).and_then(|rest| rest.strip_prefix('-'));
            suffix.is_some_and(|suffix| !suffix.contains('-'))
        };
        let is_own = |event: &&Event| match (controller.kind, event.kind.as_str()) {
            (Kind::Deployment, "ReplicaSet") => is_part(event),
            (Kind::CronJob, "Job") => {
                let job = snapshot.controller(namespace, Kind::Job, &event.name);
                is_part(event) && job.is_some_and(|job| !job.finished)
            }
            (kind, about) => kind.name() == about && event.name == name,
        };
        let events = snapshot.events_in(namespace).iter().filter(is_own);
        let latest = events.max_by_key(|event| (&event.time, event.reason == FAILED_CREATE))?;
        // An event stays for an hour after its cause has gone.
        let wanted = controller.replicas.or(controller.desired_nodes);
        let is_short = wanted.is_none_or(|wanted| (self.pods.len() as i64) < wanted);
        (latest.reason == FAILED_CREATE && is_short && !controller.finished)
            .then_some(latest.message.as_str())
    }
}
