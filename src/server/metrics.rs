//! What is counted as requests pass. Each series with fixed labels is looked up once, at the start.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{PoisonError, RwLock};
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use prometheus_client::metrics::{
    counter::Counter, family::Family, gauge::Gauge, histogram::Histogram,
};

use super::Listener;
use super::rejection::RequestError;
use crate::admission::{Answer, Hook, PolicyEffect, RequestKind, ReviewOutcome};
use crate::placement::Text;
use crate::policy::{Policy, PolicySet};

/// Tenants choose their policies' names, so all of theirs are counted under this label, which no policy can have as its name.
const NAMESPACED: &str = "(namespaced)";

/// The latency histogram's upper bounds in seconds, from an ordinary review to a timeout.
const BOUNDS: [f64; 11] = [25e-6, 50e-6, 100e-6, 250e-6, 1e-3, 2.5e-3, 0.01, 0.05, 0.25, 1.0, 5.0];

type MetricLabels<const COUNT: usize> = [(&'static str, &'static str); COUNT];
type ByEffect = [AtomicU64; PolicyEffect::ALL.len()];

/// The server's counters. Every series with fixed labels is there from the start, so that
/// `increase` sees its first event.
pub struct Metrics {
    pub reviews: Family<MetricLabels<3>, Counter>,
    pub durations: Family<MetricLabels<1>, Histogram>,
    pub rejections: Family<MetricLabels<1>, Counter>,
    pub costly_reviews: Counter,
    pub look_ups: Counter,
    pub open_connections: Gauge,
    pub failed_handshakes: Counter,
    review_series: HashMap<(Hook, RequestKind, ReviewOutcome), Counter>,
    duration_series: HashMap<Hook, Histogram>,
    /// Not a `Family`, which cannot list its series, and so could not drop a deleted policy's. A
    /// review takes the read lock once; only a policy's first effect and a scrape take the write lock.
    by_policy: RwLock<HashMap<Text, ByEffect>>,
}

impl Metrics {
    /// Counters at zero, beside those that the admission listener keeps.
    pub fn new(listener: &Listener) -> Self {
        let mut this = Self {
            reviews: Family::default(),
            durations: Family::new_with_constructor(|| Histogram::new(BOUNDS)),
            rejections: Family::default(),
            costly_reviews: Counter::default(),
            look_ups: Counter::default(),
            open_connections: listener.open_connections.clone(),
            failed_handshakes: listener.failed_handshakes.clone(),
            review_series: HashMap::default(),
            duration_series: HashMap::default(),
            by_policy: RwLock::default(),
        };
        for hook in Hook::ALL {
            let of_hook = ("hook", hook.as_str());
            this.duration_series.insert(hook, this.durations.get_or_create_owned(&[of_hook]));
            for (subject, outcome) in RequestKind::ALL
                .into_iter()
                .flat_map(|it| ReviewOutcome::ALL.map(|outcome| (it, outcome)))
            {
                let labels =
                    [of_hook, ("subject", subject.as_str()), ("outcome", outcome.as_str())];
                let series = this.reviews.get_or_create_owned(&labels);
                this.review_series.insert((hook, subject, outcome), series);
            }
        }
        for reason in RequestError::REASONS {
            this.rejections.get_or_create_owned(&[("reason", reason)]);
        }
        this
    }

    /// Counts one answer, and what each policy did to it.
    pub fn count(&self, hook: Hook, subject: RequestKind, answer: &Answer, set: &PolicySet) {
        self.review_series.get(&(hook, subject, answer.outcome)).map(Counter::inc);
        if answer.effects.is_empty() {
            return;
        }
        let known = self.by_policy.read().unwrap_or_else(PoisonError::into_inner);
        let mut unknown = Vec::new();
        for &(policy, effect) in &answer.effects {
            match known.get(label(policy)) {
                Some(counts) => increment(counts, effect),
                None => unknown.push((label(policy), effect)),
            }
        }
        drop(known);
        if !unknown.is_empty() {
            self.count_first_effects(&unknown, set);
        }
    }

    fn count_first_effects(&self, effects: &[(&str, PolicyEffect)], set: &PolicySet) {
        let mut known = self.by_policy.write().unwrap_or_else(PoisonError::into_inner);
        // Policies may come and go while nobody scrapes.
        if known.len() > 2 * set.policies().len() {
            forget_deleted(&mut known, set);
        }
        for &(label, effect) in effects {
            increment(known.entry(label.into()).or_default(), effect);
        }
    }

    /// Records how long one review took.
    pub fn time(&self, hook: Hook, took: Duration) {
        if let Some(series) = self.duration_series.get(&hook) {
            series.observe(took.as_secs_f64());
        }
    }

    /// Counts one rejection, and gives the total so far for its reason.
    pub fn count_rejection(&self, rejection: &RequestError) -> u64 {
        self.rejections.get_or_create(&[("reason", rejection.reason())]).inc() + 1
    }

    /// Each effect that a policy still in `set` has had, by name.
    pub fn effects(&self, set: &PolicySet) -> Vec<(Text, PolicyEffect, u64)> {
        let mut known = self.by_policy.write().unwrap_or_else(PoisonError::into_inner);
        forget_deleted(&mut known, set);
        let known = std::sync::RwLockWriteGuard::downgrade(known);
        let of_policy = |(label, counts): (&Text, &ByEffect)| {
            PolicyEffect::ALL.map(|effect| {
                (
                    label.clone(),
                    effect,
                    counts.get(effect as usize).map_or(0, |it| it.load(Relaxed)),
                )
            })
        };
        let mut all: Vec<_> = known.iter().flat_map(of_policy).filter(|(.., n)| *n > 0).collect();
        drop(known);
        all.sort_by(|(a, ..), (b, ..)| a.cmp(b));
        all
    }
}

fn increment(counts: &ByEffect, effect: PolicyEffect) {
    counts.get(effect as usize).map(|count| count.fetch_add(1, Relaxed));
}

fn label(policy: &Policy) -> &str {
    if policy.id.namespace.is_some() { NAMESPACED } else { policy.name() }
}

fn forget_deleted(known: &mut HashMap<Text, ByEffect>, set: &PolicySet) {
    let present: HashSet<_> = set.policies().iter().map(|policy| label(policy)).collect();
    known.retain(|label, _| present.contains(label.as_str()));
}
