//! Keeps the webhook configurations' entries in step with the policies.
//!
//! Replicas need no leader. Each writes at once when its own view changes, but waits before it
//! replaces what another replica wrote, since it is usually the one that lags.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use kube::Client;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep, timeout};

use super::SideThread;
use super::view::View;
use super::webhook_configuration::{StoredConfiguration, WantedEntries};
use crate::placement::Text;
use crate::policy::{Policy, PolicySet};
use crate::registration::{ClusterFacts, Configuration, Registration};
use crate::state::Installation;

const STEP_DEADLINE: Duration = Duration::from_secs(30);
/// How often the namespaces and nodes are looked at.
const CHECK_EVERY: Duration = Duration::from_millis(200);
/// Every write makes each API server compile the conditions again, so writes are spaced.
const PAUSE: Duration = Duration::from_millis(100);
const PAUSE_AFTER_ERROR: Duration = Duration::from_secs(2);
/// The wait before replacing another replica's entries. It doubles while the dispute lasts.
const FIRST_PATIENCE: Duration = Duration::from_secs(2);
const LONGEST_PATIENCE: Duration = Duration::from_secs(300);

/// Which policies' requests the API server has been told to send.
#[derive(Clone)]
pub(super) enum Registered {
    /// Every request is sent.
    Everything,
    /// Those of this set.
    Policies(Arc<PolicySet>),
    /// None, as a configuration has been deleted.
    Nothing,
    /// The first attempt has not ended.
    Starting,
    /// The last attempt failed.
    Failing,
}

impl Registered {
    /// `None` if it may be so, or is about to be.
    pub fn covers(&self, policy: &Arc<Policy>) -> Option<bool> {
        match self {
            Self::Everything => Some(true),
            Self::Policies(set) => set.contains(policy).then_some(true),
            Self::Nothing => Some(false),
            Self::Starting | Self::Failing => None,
        }
    }
}

pub(super) struct Registrar {
    client: Client,
    registered: watch::Sender<Registered>,
    builder: SideThread,
    derived: Option<Derivation>,
    /// For each configuration, the hash at which this replica last agreed with it.
    agreed: [Option<String>; 3],
    /// When to replace another replica's entries.
    overrule_at: Option<Instant>,
    patience: Duration,
}

/// Entries, with what they were derived from.
struct Derivation {
    set: Arc<PolicySet>,
    inputs: (ClusterFacts, Installation, bool),
    registration: Arc<Registration>,
}

impl Registrar {
    pub fn new(client: Client, registered: watch::Sender<Registered>, builder: SideThread) -> Self {
        let (derived, agreed, overrule_at) = Default::default();
        Self { client, registered, builder, derived, agreed, overrule_at, patience: FIRST_PATIENCE }
    }

    /// `current` gives `None` until usher can answer. `rebuilt` is told of each new set of policies.
    pub async fn run(
        mut self,
        rebuilt: Arc<Notify>,
        mut edits: watch::Receiver<()>,
        current: impl Fn() -> Option<View>,
    ) {
        let (mut is_due, mut seen) = (true, None::<(Arc<PolicySet>, ClusterFacts)>);
        let mut seen_state = std::sync::Weak::new();
        loop {
            tokio::select! {
                Ok(()) = edits.changed() => is_due = true,
                () = rebuilt.notified() => {}
                () = sleep(CHECK_EVERY) => {}
            }
            let Some(View { set, state, .. }) = current() else { continue };
            let same_set = seen.as_ref().filter(|(old, _)| Arc::ptr_eq(old, &set));
            let facts = match same_set {
                Some((_, facts)) if seen_state.as_ptr() == Arc::as_ptr(&state) => facts.clone(),
                _ => ClusterFacts::of(&set, &state),
            };
            is_due |= same_set.is_none_or(|(_, old)| *old != facts);
            is_due |= self.overrule_at.is_some_and(|at| at <= Instant::now());
            // Holding the state would make the watches copy it at their next change.
            seen_state = Arc::downgrade(&{ state });
            seen = Some((set.clone(), facts.clone()));
            if !is_due {
                continue;
            }
            let started = Instant::now();
            let step = async { timeout(STEP_DEADLINE, self.step(set, facts)).await? }.await;
            is_due = step.is_err();
            match step.as_ref().map_err(|error| (error.downcast_ref(), error)) {
                // However fast policies change, this takes at most half of the watches' thread.
                Ok(()) => sleep(started.elapsed().clamp(PAUSE, 5 * PAUSE)).await,
                Err((Some(kube::Error::Api(status)), _)) if status.code == 409 => {
                    rebuilt.notify_one()
                }
                Err((_, error)) => {
                    tracing::warn!(cause = super::cause(error), "cannot register the webhooks");
                    self.registered.send_replace(Registered::Failing);
                    sleep(PAUSE_AFTER_ERROR).await;
                }
            }
        }
    }

    async fn step(&mut self, set: Arc<PolicySet>, facts: ClusterFacts) -> Result<()> {
        let get = |configuration| StoredConfiguration::get(&self.client, configuration);
        let [mutating, late, validating] = Configuration::ALL.map(get);
        let (mutating, late, validating) = tokio::try_join!(mutating, late, validating)?;
        let (Some(mutating), Some(validating)) = (mutating, validating) else {
            self.registered.send_replace(Registered::Nothing);
            return Ok(());
        };
        // During a rollback, the chart that has no settings sends every request.
        let Some(settings) = mutating.installation()? else {
            self.registered.send_replace(Registered::Everything);
            return Ok(());
        };
        let registration = self.derive(&set, (facts, settings, late.is_some())).await?;

        let is_static = registration.entries.is_empty();
        // The chart's entries, which send everything, are about to be switched off.
        if !is_static && matches!(*self.registered.borrow(), Registered::Everything) {
            self.registered.send_replace(Registered::Starting);
        }

        // A pod must be placed before it is checked, so the validating entries come last.
        let order = [
            (Configuration::Late, late.as_ref(), &mutating),
            (Configuration::Mutating, Some(&mutating), &mutating),
            (Configuration::Validating, Some(&validating), &validating),
        ];
        let wanted = order.into_iter().filter_map(|(configuration, stored, source)| {
            Some(WantedEntries::new(&registration, configuration, stored?, source))
        });
        let Some(mut wanted) = wanted.collect::<Option<Vec<_>>>() else { return Ok(()) };
        if self.must_wait(&wanted) {
            return Ok(());
        }
        // A change can move pods between the two mutating configurations, in both directions at once.
        // So the late one holds its old entries beside its new ones until the other has been written.
        let mut has_earlier = false;
        if let [late, mutating, _] = wanted.as_mut_slice()
            && !late.is_stored()
            && !mutating.is_stored()
        {
            late.keep_earlier();
            has_earlier = true;
        }
        for entries in &wanted {
            if !entries.is_stored() {
                entries.apply(&self.client).await?;
                let (kind, name) = (entries.configuration.kind(), entries.configuration.name());
                tracing::info!(kind, name, hash = entries.hash, "registered the webhooks");
            }
            let agreed = self.agreed.get_mut(entries.configuration as usize);
            agreed.into_iter().for_each(|agreed| *agreed = Some(entries.hash.clone()));
        }
        // The watch reports these writes, and the next step then drops the old entries.
        if has_earlier {
            return Ok(());
        }
        self.registered.send_replace(if is_static {
            Registered::Everything
        } else {
            Registered::Policies(set)
        });
        Ok(())
    }

    async fn derive(
        &mut self,
        set: &Arc<PolicySet>,
        inputs: (ClusterFacts, Installation, bool),
    ) -> Result<Arc<Registration>> {
        let known =
            self.derived.as_ref().filter(|it| Arc::ptr_eq(&it.set, set) && it.inputs == inputs);
        if let Some(known) = known {
            return Ok(known.registration.clone());
        }
        let set = set.clone();
        let derive = move || {
            let registration = Arc::new(Registration::derive(&set, &inputs.0, &inputs.1, inputs.2));
            Derivation { set, inputs, registration }
        };
        let derived = self
            .builder
            .run(Text::default(), derive)
            .await
            .context("deriving the entries failed")?;
        if self.derived.as_ref().is_none_or(|old| old.registration != derived.registration) {
            self.patience = FIRST_PATIENCE;
        }
        Ok(self.derived.insert(derived).registration.clone())
    }

    /// Whether another replica has written other entries, and this one may still catch up with it.
    fn must_wait(&mut self, wanted: &[WantedEntries]) -> bool {
        let is_disputed = wanted.iter().any(|entries| {
            let agreed = self.agreed.get(entries.configuration as usize).and_then(Option::as_deref);
            !entries.is_stored() && agreed.is_some_and(|agreed| entries.is_disputed(agreed))
        });
        let now = Instant::now();
        if !is_disputed {
            self.overrule_at = None;
        } else if *self.overrule_at.get_or_insert(now + self.patience) <= now {
            (self.overrule_at, self.patience) = (None, LONGEST_PATIENCE.min(2 * self.patience));
        } else {
            self.overrule_at = self.overrule_at.min(Some(now + self.patience));
        }
        self.overrule_at.is_some()
    }
}
