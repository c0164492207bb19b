//! Carries out a plan of `usher move`: it looks at a workload, takes the step that follows, and looks again.

mod events;
mod requests;

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::time::{Duration, Instant};

pub use events::unfinished;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use kube::Client;
use kube::api::ListParams;
pub use requests::{FailedRequest, missing_rights};
use requests::{WorkloadReader, list, named};
use serde::Deserialize;
use serde_json::Value;

use crate::policy::{PolicyId, stored};
use crate::render::moves::{MoveUpdate, announcement};
use crate::report::moves::{
    Awaited, BudgetRoom, LiveOwner, LivePod, LiveWorkload, Move, MoveOutcome, MoveStep,
    MoveTracker, StopCause, UnfinishedMove, WorkloadHandle,
};
use crate::state::snapshot::{DisruptionBudget, Resource};
use crate::state::{Node, State};

const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// A shorter wait is not worth a line of progress.
const NOTABLE_WAIT: Duration = Duration::from_secs(1);
/// How far down the plan to look for a workload that can move beside those that are moving.
const LOOKAHEAD: usize = 64;

/// One run of `usher move`.
pub struct Mover<'a> {
    client: &'a Client,
    /// How long to wait for any one thing.
    timeout: Duration,
    tell: &'a dyn Fn(&WorkloadHandle, MoveUpdate),
    /// The state that the plan was made in, with the nodes that new pods have landed on since.
    state: RefCell<State>,
    /// The moves that have changed something, and have not ended.
    under_way: RefCell<Vec<&'a Move<'a>>>,
    is_stopping: Cell<bool>,
}

/// What one look at a workload came to.
enum LookResult {
    Ended(MoveOutcome),
    Acted,
    Waiting(Awaited),
}

/// One workload that is being followed.
struct Followed<'a> {
    tracker: MoveTracker<'a>,
    reader: WorkloadReader<'a>,
    /// False while usher only waits for what an earlier run began.
    may_act: bool,
    has_acted: bool,
    /// The message of its latest Event, which a second attempt does not repeat.
    announced: Option<String>,
}

impl<'a> Mover<'a> {
    /// `tell` hears of each step.
    pub fn new(
        client: &'a Client,
        state: &State,
        timeout: Duration,
        tell: &'a dyn Fn(&WorkloadHandle, MoveUpdate),
    ) -> Self {
        let (state, under_way) = (RefCell::new(state.clone()), RefCell::default());
        Self { client, timeout, tell, state, under_way, is_stopping: Cell::new(false) }
    }

    /// Waits for the replacements that an earlier run left behind, and changes no workload.
    pub async fn catch_up(
        &self,
        earlier: &'a UnfinishedMove,
        moves: &'a [Move<'a>],
    ) -> Result<(), StopCause> {
        let planned = moves.iter().find(|one| one.handle.key() == earlier.handle.key());
        let mut tracker = MoveTracker::new(&earlier.handle, planned);
        tracker.count = earlier.count;
        if let MoveOutcome::Stopped(cause) = self.follow(tracker, false).await {
            return Err(cause);
        }
        // With nothing to move, the user has not been asked, and so nothing is written.
        if !moves.is_empty() {
            events::end(self.client, &earlier.handle).await;
        }
        Ok(())
    }

    /// Moves up to `parallel` workloads at a time, until one fails. Gives each one's outcome.
    pub async fn carry_out(&self, moves: &'a [Move<'a>], parallel: usize) -> Vec<MoveOutcome> {
        let mut outcomes = vec![MoveOutcome::NotStarted; moves.len()];
        let mut waiting = VecDeque::from_iter(moves.iter().enumerate());
        let (mut running, mut started) = (FuturesUnordered::new(), Vec::<&Move>::new());
        loop {
            while started.len() < parallel && !self.is_stopping.get() {
                let ahead = |count| waiting.iter().take(count).map(|&(_, one)| one);
                let is_free = |(place, one): (usize, &Move)| {
                    !started.iter().copied().chain(ahead(place)).any(|it| one.must_follow(it))
                };
                let place = ahead(LOOKAHEAD).enumerate().position(is_free);
                let Some((at, one)) = place.and_then(|place| waiting.remove(place)) else { break };
                started.push(one);
                running.push(async move { (at, one, self.move_one(one).await) });
            }
            let Some((at, ended, outcome)) = running.next().await else { return outcomes };
            started.retain(|&one| !std::ptr::eq(one, ended));
            outcomes.get_mut(at).into_iter().for_each(|slot| *slot = outcome.clone());
        }
    }

    async fn move_one(&self, one: &'a Move<'a>) -> MoveOutcome {
        let outcome = self.follow(MoveTracker::new(&one.handle, Some(one)), true).await;
        if let MoveOutcome::Stopped(_) = outcome {
            self.is_stopping.set(true);
        }
        (self.tell)(&one.handle, MoveUpdate::Ended(&outcome));
        let had_acted =
            self.under_way.borrow_mut().extract_if(.., |it| std::ptr::eq(*it, one)).count() > 0;
        if had_acted && !matches!(outcome, MoveOutcome::Stopped(_)) {
            events::end(self.client, &one.handle).await;
        }
        outcome
    }

    /// The timeout starts again with each step, and with each replacement that becomes Ready.
    async fn follow(&self, tracker: MoveTracker<'a>, may_act: bool) -> MoveOutcome {
        let reader = WorkloadReader::new(self.client, tracker.handle);
        let mut one = Followed { tracker, reader, may_act, has_acted: false, announced: None };
        let (mut since, mut told) = (Instant::now(), None);
        loop {
            let replacements = one.tracker.replacements;
            let awaited = match self.look(&mut one).await {
                Ok(LookResult::Ended(outcome)) => return outcome,
                Ok(LookResult::Acted) => None,
                Ok(LookResult::Waiting(awaited)) => Some(awaited),
                Err(error) => Some(Awaited::ApiServer(error.to_string())),
            };
            match awaited.filter(|_| one.tracker.replacements == replacements) {
                None => since = Instant::now(),
                Some(_) if self.is_stopping.get() && !one.has_acted => {
                    return MoveOutcome::NotStarted;
                }
                Some(awaited) if since.elapsed() >= self.timeout => {
                    return MoveOutcome::Stopped(StopCause::TimedOut(awaited));
                }
                Some(awaited)
                    if since.elapsed() >= NOTABLE_WAIT && told.as_ref() != Some(&awaited) =>
                {
                    (self.tell)(one.tracker.handle, MoveUpdate::Waiting(told.insert(awaited)));
                }
                Some(_) => {}
            }
            pause(since).await;
        }
    }

    async fn look(&self, one: &mut Followed<'a>) -> Result<LookResult, FailedRequest> {
        let live = one.reader.read().await?;
        self.learn_nodes(&live).await?;
        let mut step = one.tracker.next(&live, &self.state.borrow());
        if let MoveStep::Restart { .. } | MoveStep::Evict(_) = step {
            let planned = one.tracker.planned.filter(|_| one.may_act);
            let Some(planned) = planned else {
                return Ok(LookResult::Ended(MoveOutcome::PartlyMoved));
            };
            let sample =
                if let MoveStep::Evict(pod) = step { Some(pod) } else { live.pods.first() };
            if let Some(pod) = sample.filter(|_| !self.is_stopping.get())
                && let Some(cause) = requests::unreachable_webhook(self.client, pod).await?
            {
                return Ok(LookResult::Waiting(Awaited::Webhook(cause)));
            }
            let budgets = self.budgets(planned, &live, &step).await?;
            step = step.within(&budgets);
            match (self.is_stopping.get(), one.has_acted, &step) {
                (true, true, _) => return Ok(LookResult::Ended(MoveOutcome::PartlyMoved)),
                (true, false, _) => return Ok(LookResult::Ended(MoveOutcome::NotStarted)),
                (false, false, MoveStep::Restart { .. } | MoveStep::Evict(_)) => {
                    one.has_acted = true;
                    self.under_way.borrow_mut().push(planned);
                }
                _ => {}
            }
        }
        match step {
            MoveStep::Done => Ok(LookResult::Ended(MoveOutcome::Moved)),
            MoveStep::Deleted => Ok(LookResult::Ended(MoveOutcome::Deleted)),
            MoveStep::Wait(awaited) => Ok(LookResult::Waiting(awaited)),
            MoveStep::Stop(cause) => Ok(LookResult::Ended(MoveOutcome::Stopped(cause))),
            MoveStep::Restart { .. } => self.act(one, &live, None).await.or_else(refused),
            MoveStep::Evict(pod) => match self.act(one, &live, Some(pod)).await {
                Err(FailedRequest::Answered(status)) if status.code == 429 => {
                    // A cause names the budget.
                    let causes = status.details.into_iter().flat_map(|details| details.causes);
                    let answer = causes.map(|cause| cause.message).next().unwrap_or(status.message);
                    Ok(LookResult::Waiting(Awaited::Eviction { pod: pod.pod.name.clone(), answer }))
                }
                result => result.or_else(refused),
            },
        }
    }

    /// Evicts the pod or, if none is given, restarts the workload.
    async fn act(
        &self,
        one: &mut Followed<'a>,
        live: &LiveWorkload,
        evicted: Option<&LivePod>,
    ) -> Result<LookResult, FailedRequest> {
        let handle = one.tracker.handle;
        evicted.into_iter().for_each(|pod| one.tracker.will_evict(pod, live));
        let message = announcement(evicted);
        if one.announced.as_ref() != Some(&message) {
            events::begin(self.client, handle, one.tracker.count, &message).await?;
            one.announced = Some(message);
        }
        match (evicted, &live.owner) {
            (Some(pod), _) => drop(requests::evict(self.client, pod).await?),
            (None, LiveOwner::BuiltIn(owner)) => {
                requests::restart(self.client, handle, owner).await?;
                one.tracker.is_restarted = true;
            }
            (None, _) => return Ok(LookResult::Ended(MoveOutcome::Deleted)),
        }
        (self.tell)(handle, evicted.map_or(MoveUpdate::Restarted, MoveUpdate::Evicted));
        Ok(LookResult::Acted)
    }

    /// The budgets that cover the workload now. For an eviction it is enough to read those that the plan
    /// knows, because the Eviction API enforces any newer one.
    async fn budgets(
        &self,
        planned: &Move<'a>,
        live: &LiveWorkload,
        step: &MoveStep<'_>,
    ) -> Result<Vec<BudgetRoom>, FailedRequest> {
        let lists = match step {
            MoveStep::Restart { stops: 0, .. } => Vec::new(),
            MoveStep::Restart { .. } => vec![ListParams::default()],
            _ => planned.budgets.iter().map(|budget| named(&budget.name)).collect(),
        };
        let (namespace, mut rooms) = (&*planned.handle.namespace, Vec::new());
        for params in lists {
            let read = |object: &Value| DisruptionBudget::deserialize(object);
            let found =
                list(self.client, Resource::PodDisruptionBudget, Some(namespace), params, read);
            for budget in found.await? {
                let covers = live.pods.iter().any(|it| budget.covers(&it.pod));
                let Some(selector) = budget.selector.as_ref().filter(|_| covers) else { continue };
                // A budget's status lags, and may still count the extra pod of the last rollout.
                let pods = requests::pods(self.client, namespace, selector).await?;
                let ready = pods.iter().filter(|it| it.is_ready).count();
                let spare = ready.saturating_sub(budget.desired_healthy);
                rooms.push(BudgetRoom { allowed: budget.disruptions_allowed.min(spare), budget });
            }
        }
        // The plan keeps workloads under one budget apart, but a budget may be newer than the plan.
        for other in self.under_way.borrow().iter().filter(|&&it| !std::ptr::eq(it, planned)) {
            let shared = rooms.iter_mut().filter(|room| other.is_covered_by(&room.budget));
            shared.for_each(|room| room.allowed = 0);
        }
        Ok(rooms)
    }

    /// Reads the nodes of these pods that are newer than the plan, such as those that a NodePool launched.
    async fn learn_nodes(&self, live: &LiveWorkload) -> Result<(), FailedRequest> {
        for name in live.pods.iter().map(|it| &it.pod.node_name).filter(|name| !name.is_empty()) {
            if self.state.borrow().node(name).is_none() {
                let read = |object: &Value| Node::deserialize(object);
                let found = list(self.client, Resource::Node, None, named(name), read).await?;
                found.into_iter().for_each(|node| self.state.borrow_mut().insert_node(node));
            }
        }
        Ok(())
    }
}

/// Waits until this policy's condition `Active` is true, or the policy is gone. Returns false on timeout.
pub async fn wait_until_active(client: &Client, policy: &PolicyId, timeout: Duration) -> bool {
    let (namespace, since) = (policy.namespace.as_deref(), Instant::now());
    let resource = namespace.map_or(Resource::ClusterUsherPolicy, |_| Resource::UsherPolicy);
    let is_active = |object: &Value| Ok(stored::reported_active(object) == Some(true));
    while since.elapsed() < timeout {
        let found = list(client, resource, namespace, named(&policy.name), is_active).await;
        if found.is_ok_and(|found| !found.contains(&false)) {
            return true;
        }
        pause(since).await;
    }
    false
}

/// Ends the move if the API server will go on refusing a change. Other errors are tried again.
fn refused(error: FailedRequest) -> Result<LookResult, FailedRequest> {
    let FailedRequest::Answered(status) = &error else { return Err(error) };
    let mut causes = status.details.iter().flat_map(|details| &details.causes);
    // The workload is about to be deleted with its namespace.
    let is_ending = causes.any(|cause| cause.reason == "NamespaceTerminating");
    match status.code {
        400 | 403 | 422 if !is_ending => {
            Ok(LookResult::Ended(MoveOutcome::Stopped(StopCause::Refused(error.to_string()))))
        }
        _ => Err(error),
    }
}

/// Short at first, and longer as the wait goes on.
async fn pause(since: Instant) {
    tokio::time::sleep((since.elapsed() / 4).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)).await;
}
