//! One pass over a review's bytes: parse, answer, count and log. A panic becomes a refusal.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::log;
use super::metrics::Metrics;
use super::rejection::RequestError;
use super::source::DecisionInputs;
use crate::admission::{
    self, Answer, Hook, Missing, NotAReview, PolicyEffect, RequestKind, Review,
};

const PANICKED: &str = "an internal error, which usher's log describes";

/// What to do when a review names a namespace or node that the state lacks.
#[derive(Clone, Copy, PartialEq)]
pub enum OnMiss {
    /// Say what is missing, so that it can be fetched.
    Report,
    /// Decide without it.
    Decide,
}

/// How much work a decision may take on this thread.
#[derive(Clone, Copy, PartialEq)]
pub enum DecisionEffort {
    /// Little, as other requests are waiting for the thread.
    Quick,
    Full,
}

/// How far one pass got.
pub enum Attempt {
    Answered(Vec<u8>),
    Lacks(Missing),
    /// It needs [`DecisionEffort::Full`].
    TooCostly,
}

/// Answers a review, or says what is needed to answer it.
pub fn decide(
    hook: Hook,
    body: &[u8],
    view: &DecisionInputs,
    on_miss: OnMiss,
    effort: DecisionEffort,
    metrics: &Metrics,
) -> Result<Attempt, RequestError> {
    let finish = |review: &Review, answer: Answer| {
        log::answer(hook, review, &answer);
        metrics.count(hook, review.subject, &answer, &view.set);
        note_matches(review, &answer);
        Attempt::Answered(answer.body)
    };
    let attempt = with_review(
        body,
        |body| admission::parse(hook, body),
        |review| {
            let missing =
                (on_miss == OnMiss::Report).then(|| review.missing(&view.set, &view.state));
            match missing.filter(|missing| !missing.is_empty()) {
                Some(missing) => Attempt::Lacks(missing),
                // No budget of work covers compiling a policy, and nobody writes them by the thousand.
                None if effort == DecisionEffort::Quick
                    && review.subject == RequestKind::Policy =>
                {
                    Attempt::TooCostly
                }
                None if effort == DecisionEffort::Quick => {
                    admission::answer_quickly(hook, review, &view.set, &view.state)
                        .map_or(Attempt::TooCostly, |answer| finish(review, answer))
                }
                None => finish(review, admission::answer(hook, review, &view.set, &view.state)),
            }
        },
        |review| finish(review, admission::failure(review, &view.set, &PANICKED)),
    );
    attempt.map_err(|cause| RequestError::Malformed(cause.to_string()))
}

/// Being kept off a policy's reserved nodes is no match, and a workload only gets a prediction.
fn note_matches(review: &Review, answer: &Answer) {
    if review.dry_run || review.subject == RequestKind::Workload || answer.effects.is_empty() {
        return;
    }
    let now = jiff::Timestamp::now().as_second();
    let matches = answer.effects.iter().filter(|(_, effect)| *effect != PolicyEffect::KeptOff);
    matches.for_each(|(policy, _)| policy.last_match.set(now));
}

/// Runs `answer` on the parsed review, or `fail` if that panics. Nothing that they share is left
/// half changed by a panic: the review and the view are only read.
fn with_review<T>(
    body: &[u8],
    parse: impl FnOnce(&[u8]) -> Result<Review, NotAReview>,
    answer: impl FnOnce(&Review) -> T,
    fail: impl FnOnce(&Review) -> T,
) -> Result<T, NotAReview> {
    let review = catch_unwind(AssertUnwindSafe(|| parse(body)))
        .unwrap_or_else(|_| Review::unreadable(body, PANICKED.into()))?;
    Ok(catch_unwind(AssertUnwindSafe(|| answer(&review))).unwrap_or_else(|_| fail(&review)))
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;
    use crate::policy::PolicySet;
    use crate::state::State;

    const REVIEW: &[u8] = include_bytes!("../../tests/fixtures/reviews/deployment-pod.json");

    #[test]
    fn a_panic_in_parsing_or_deciding_is_a_refusal_with_the_uid() {
        let set = PolicySet::default();
        let answer = |review: &_| admission::answer(Hook::Mutate, review, &set, &State::default());
        let fail = |review: &_| admission::failure(review, &set, &PANICKED);
        let request: Value = serde_json::from_slice(REVIEW).unwrap();
        for answer in [
            with_review(REVIEW, |_| panic!("in parsing"), |r| answer(r).body, |r| fail(r).body),
            with_review(
                REVIEW,
                |body| admission::parse(Hook::Mutate, body),
                |_| panic!("in deciding"),
                |r| fail(r).body,
            ),
        ] {
            let answer: Value = serde_json::from_slice(&answer.unwrap()).unwrap();
            assert_eq!(answer["response"]["allowed"], false);
            assert_eq!(answer["response"]["uid"], request["request"]["uid"]);
            assert!(answer["response"]["status"]["message"].to_string().contains(PANICKED));
        }
    }
}
