//! Compares what happened to a workload with what its case expects.

use serde_json::{Map, Value, json};

use super::format::{CaseOutcome, Expected};
use crate::cli::diff;
use crate::cli::intake::dotted;
use crate::cli::placing::{PlacedSite, Placing};
use crate::files::Document;
use crate::placement::OWN_KEY_PREFIX;
use crate::scheduler::{NodePools, may_use};
use crate::state::State;
use crate::yaml;

/// One way in which a result differs from what its case expects.
pub struct Mismatch {
    pub summary: String,
    /// Hunks of a diff, or nothing.
    pub diff: String,
}

/// Compares an object that was `typed` and is now `placed` with what is expected. A pass gives no mismatches.
pub fn judge(
    expected: &Expected,
    typed: &Value,
    placed: &Document,
    placing: &Placing,
    state: &State,
) -> Vec<Mismatch> {
    let title = placed.title();
    let refusal = placing.refusals.first().map(|refusal| &refusal.message);
    let outcome = match refusal {
        Some(_) => CaseOutcome::Refused,
        None if *typed == placed.value => CaseOutcome::Unchanged,
        None => CaseOutcome::Changed,
    };
    if expected.outcome.map_or(outcome == CaseOutcome::Refused, |wanted| wanted != outcome) {
        let summary = match (refusal, expected.outcome) {
            (None, Some(wanted)) => format!("{title}: {outcome:?}, not {wanted:?}"),
            _ => refusal.cloned().unwrap_or_default(),
        };
        return vec![Mismatch::new(summary, typed, &placed.value)];
    }

    let mut mismatches = Vec::new();
    let said: Vec<_> =
        placing.refusals.iter().chain(&placing.warnings).map(|p| &p.message).collect();
    if let Some(text) =
        expected.message.as_ref().filter(|text| !said.iter().any(|s| s.contains(*text)))
    {
        let summary = format!(
            "{title}: no refusal or warning contains the expected message (- expected, + found)"
        );
        mismatches.push(Mismatch::new(summary, &json!([text]), &json!(said)));
    }
    for site in &placing.sites {
        let (wanted, found) = sides(expected, site, state);
        if wanted != found {
            let summary =
                format!("{title} at {} differs (- expected, + found)", dotted(&site.spec));
            mismatches.push(Mismatch::new(summary, &wanted, &found));
        }
    }
    mismatches
}

impl Mismatch {
    fn new(summary: String, before: &Value, after: &Value) -> Self {
        Self { summary, diff: diff::hunks(&yaml::document(before), &yaml::document(after), 1) }
    }
}

/// What is expected of one site and what is there, in one order so that a diff is small.
fn sides(expected: &Expected, site: &PlacedSite, state: &State) -> (Value, Value) {
    let (mut wanted, mut found) = (Map::new(), Map::new());
    for (name, value) in &expected.placement {
        let (mut value, mut written) = (Some(value.clone()), site.written.get(name).cloned());
        if let ("labels" | "annotations", Some(Value::Object(keys))) = (name.as_str(), &mut value) {
            let is_compared = |key: &String| {
                if keys.is_empty() {
                    !key.starts_with(OWN_KEY_PREFIX)
                } else {
                    keys.contains_key(key)
                }
            };
            written
                .iter_mut()
                .filter_map(Value::as_object_mut)
                .for_each(|own| own.retain(|key, _| is_compared(key)));
            keys.retain(|_, value| !value.is_null());
        }
        for (side, value) in [(&mut wanted, value), (&mut found, written)] {
            side.extend(value.filter(|value| !is_empty(value)).map(|value| (name.clone(), value)));
        }
    }
    if let Some(names) = &expected.node_pools {
        let launching = NodePools::new(state).launching_for_spec(&site.pod);
        let launching = launching.iter().filter(|_| !site.is_daemon_set);
        wanted.insert("nodePools".into(), sorted(names.iter().map(String::as_str)));
        found.insert("nodePools".into(), sorted(launching.map(|pool| pool.name.as_str())));
    }
    if let Some(names) = &expected.nodes {
        let fitting = state.nodes().filter(|node| may_use(&site.pod, node));
        wanted.insert("nodes".into(), sorted(names.iter().map(String::as_str)));
        found.insert("nodes".into(), sorted(fitting.map(|node| node.name.as_str())));
    }
    let [mut wanted, mut found] = [wanted, found].map(Value::Object);
    wanted.sort_all_objects();
    found.sort_all_objects();
    (wanted, found)
}

fn sorted<'a>(names: impl Iterator<Item = &'a str>) -> Value {
    names.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}

fn is_empty(value: &Value) -> bool {
    [Value::Null, json!([]), json!({}), json!("")].contains(value)
}
