//! What one placement has that another lacks, a line to each rule.

use std::fmt;

use super::{
    NodeSelector, Placement, PodAffinity, PodAffinityTerm, PreferredSchedulingTerm, Toleration,
    TopologySpreadConstraint,
};

/// Rules are compared as values, since their text cuts long lists short.
#[derive(PartialEq, Eq, Hash)]
enum Rule<'p> {
    Selector(&'p str, &'p str),
    Required(&'p NodeSelector),
    Toleration(&'p Toleration),
    Preferred(&'p PreferredSchedulingTerm),
    /// Its sort, and its weight if it is only preferred.
    Neighbours(&'static str, Option<i64>, &'p PodAffinityTerm),
    Spread(&'p TopologySpreadConstraint),
    Scheduler(&'p str),
}

pub fn only_in(placement: &Placement, other: &Placement) -> Vec<String> {
    let shared: foldhash::HashSet<Rule> = rules(other).collect();
    rules(placement).filter(|rule| !shared.contains(rule)).map(|rule| rule.to_string()).collect()
}

fn rules(placement: &Placement) -> impl Iterator<Item = Rule<'_>> {
    let scheduler = Rule::Scheduler(&placement.scheduler_name);
    (placement.node_selector.iter().map(|(key, value)| Rule::Selector(key, value)))
        .chain(placement.required().map(Rule::Required))
        .chain(placement.tolerations.iter().map(Rule::Toleration))
        .chain(placement.preferred().iter().map(Rule::Preferred))
        .chain(neighbours("pod affinity", placement.pod_affinity()))
        .chain(neighbours("pod anti-affinity", placement.pod_anti_affinity()))
        .chain(placement.topology_spread_constraints.iter().map(Rule::Spread))
        .chain((!placement.uses_default_scheduler()).then_some(scheduler))
}

fn neighbours<'p>(
    sort: &'static str,
    all: Option<&'p PodAffinity>,
) -> impl Iterator<Item = Rule<'p>> {
    all.into_iter().flat_map(move |all| {
        let required = all.required.iter().map(|term| (None, term));
        let preferred = all.preferred.iter().map(|one| (Some(one.weight), &one.pod_affinity_term));
        required.chain(preferred).map(move |(weight, term)| Rule::Neighbours(sort, weight, term))
    })
}

impl fmt::Display for Rule<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Selector(key, value) => write!(f, "nodeSelector {key}={value}"),
            Self::Required(terms) => write!(f, "node affinity {terms}"),
            Self::Toleration(toleration) => write!(f, "toleration {toleration}"),
            Self::Preferred(term) => {
                write!(f, "preferred node affinity {} (weight {})", term.preference, term.weight)
            }
            Self::Neighbours(sort, None, term) => write!(f, "{sort} by {}", term.topology_key),
            Self::Neighbours(sort, Some(weight), term) => {
                write!(f, "preferred {sort} by {} (weight {weight})", term.topology_key)
            }
            Self::Spread(TopologySpreadConstraint {
                topology_key,
                max_skew,
                when_unsatisfiable,
                ..
            }) => {
                write!(f, "spread over {topology_key} (maxSkew {max_skew}, {when_unsatisfiable})")
            }
            Self::Scheduler(name) => write!(f, "schedulerName {name}"),
        }
    }
}
