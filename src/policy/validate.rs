//! Checks placement fields as strictly as Kubernetes checks a pod's, since the API server's
//! refusal of a patched pod does not name the webhook that broke it.

use super::error::{At, FieldErrorKind, FieldErrors, Quoted};
use crate::placement::{
    Effect, LabelSelector, Labels, NODE_NAME_FIELD, NodeSelectorTerm, Operator, PREFERRED,
    Placement, PodAffinity, PodAffinityTerm, REQUIRED, Requirement, Text, Toleration,
    TolerationOperator, TopologySpreadConstraint, WhenUnsatisfiable, syntax,
};

pub(super) fn placement(placement: &Placement, at: &At, errors: &mut FieldErrors) {
    for (at, each) in at.key("tolerations").each(&placement.tolerations) {
        toleration(each, &at, errors);
    }
    labels(&placement.node_selector, &at.key("nodeSelector"), errors);

    let affinity = at.key("affinity");
    let node_affinity = affinity.key("nodeAffinity");
    let terms = placement.terms().unwrap_or_default();
    for (at, term) in node_affinity.key(REQUIRED).key("nodeSelectorTerms").each(terms) {
        node_term(term, &at, errors);
    }
    for (at, term) in node_affinity.key(PREFERRED).each(placement.preferred()) {
        in_range(term.weight, 100, &at.key("weight"), errors);
        if term.preference.is_empty() {
            errors.add_required(&at.key("preference"), "");
        }
        node_term(&term.preference, &at.key("preference"), errors);
    }
    for (name, sort) in [
        ("podAffinity", placement.pod_affinity()),
        ("podAntiAffinity", placement.pod_anti_affinity()),
    ] {
        sort.into_iter().for_each(|sort| pod_affinity(sort, &affinity.key(name), errors));
    }

    let mut seen = foldhash::HashSet::default();
    for (at, each) in
        at.key("topologySpreadConstraints").each(&placement.topology_spread_constraints)
    {
        spread(each, &at, errors);
        if !seen.insert((&each.topology_key, &each.when_unsatisfiable)) {
            errors.add(&at, "repeats the topologyKey and whenUnsatisfiable of an earlier entry");
        }
    }
    if !placement.scheduler_name.is_empty() && !syntax::is_subdomain(&placement.scheduler_name) {
        errors.add(&at.key("schedulerName"), "must be a lower-case DNS name");
    }
}

pub(super) fn key(key: &str, at: &At, errors: &mut FieldErrors) {
    match syntax::key_error(key) {
        Some(_) if key.is_empty() => errors.add_required(at, ""),
        Some(cause) => errors.add(at, format_args!("{} is not a valid key: {cause}", Quoted(key))),
        None => {}
    }
}

pub(super) fn value(value: &str, at: &At, errors: &mut FieldErrors) {
    if let Some(cause) = syntax::value_error(value) {
        let cause = if value.contains("${") {
            "a substitution has round brackets, as in $(namespace.name)"
        } else {
            cause
        };
        errors.add_kind(
            at,
            FieldErrorKind::InvalidLabelValue(value.into()),
            format_args!("{} is not a valid value: {cause}", Quoted(value)),
        );
    }
}

pub(super) fn label_selector(selector: &LabelSelector, at: &At, errors: &mut FieldErrors) {
    labels(&selector.match_labels, &at.key("matchLabels"), errors);
    for (at, each) in at.key("matchExpressions").each(&selector.match_expressions) {
        match each.operator {
            Operator::Gt | Operator::Lt => {
                errors.add(&at.key("operator"), "Gt and Lt are only for node affinity")
            }
            _ => expression(each, &at, errors),
        }
    }
}

fn labels(labels: &Labels, at: &At, errors: &mut FieldErrors) {
    for (name, text) in labels.iter() {
        key(name, &at.key(name), errors);
        value(text, &at.key(name), errors);
    }
}

fn in_range(number: i64, most: i64, at: &At, errors: &mut FieldErrors) {
    if !(1..=most).contains(&number) {
        errors.add(at, format_args!("must be from 1 to {most}"));
    }
}

fn toleration(toleration: &Toleration, at: &At, errors: &mut FieldErrors) {
    let exists = toleration.operator == TolerationOperator::Exists;
    if !toleration.key.is_empty() {
        key(&toleration.key, &at.key("key"), errors);
    } else if !exists {
        errors.add_required(&at.key("key"), ", unless the operator is Exists");
    }
    if !exists {
        value(&toleration.value, &at.key("value"), errors);
    } else if !toleration.value.is_empty() {
        errors.add(&at.key("value"), "must be left out when the operator is Exists");
    }
    if toleration.toleration_seconds.is_some() && toleration.effect != Effect::NoExecute {
        errors.add(&at.key("tolerationSeconds"), "needs `effect: NoExecute`");
    }
}

fn expression(requirement: &Requirement, at: &At, errors: &mut FieldErrors) {
    key(&requirement.key, &at.key("key"), errors);
    if requirement.operator.is_unset() {
        errors.add_required(&at.key("operator"), "");
    }
    if let Some(cause) = requirement.count_error() {
        errors.add(&at.key("values"), format_args!("{} {cause}", requirement.operator));
    }
    for (at, text) in at.key("values").each(&requirement.values) {
        value(text, &at, errors);
        // The API server takes any bound, but the scheduler then fails on it.
        if matches!(requirement.operator, Operator::Gt | Operator::Lt)
            && text.parse::<i64>().is_err()
        {
            errors.add(
                &at,
                format_args!("{} needs a whole number, not {}", requirement.operator, Quoted(text)),
            );
        }
    }
}

fn node_term(term: &NodeSelectorTerm, at: &At, errors: &mut FieldErrors) {
    for (at, each) in at.key("matchExpressions").each(&term.match_expressions) {
        expression(each, &at, errors);
    }
    for (at, each) in at.key("matchFields").each(&term.match_fields) {
        if !each.is_valid_field() {
            errors.add(
                &at,
                format_args!(
                    "needs key {NODE_NAME_FIELD}, operator In or NotIn, and one node's name"
                ),
            );
        }
    }
}

fn pod_affinity(affinity: &PodAffinity, at: &At, errors: &mut FieldErrors) {
    for (at, term) in at.key(REQUIRED).each(&affinity.required) {
        pod_term(term, &at, errors);
    }
    for (at, weighted) in at.key(PREFERRED).each(&affinity.preferred) {
        in_range(weighted.weight, 100, &at.key("weight"), errors);
        pod_term(&weighted.pod_affinity_term, &at.key("podAffinityTerm"), errors);
    }
}

fn pod_term(term: &PodAffinityTerm, at: &At, errors: &mut FieldErrors) {
    key(&term.topology_key, &at.key("topologyKey"), errors);
    for (name, selector) in
        [("labelSelector", &term.label_selector), ("namespaceSelector", &term.namespace_selector)]
    {
        selector.iter().for_each(|selector| label_selector(selector, &at.key(name), errors));
    }
    for (at, name) in at.key("namespaces").each(&term.namespaces) {
        if !syntax::is_dns_label(name) {
            errors.add(&at, format_args!("{} is not a namespace's name", Quoted(name)));
        }
    }
    let mut used = term.label_selector.iter().flat_map(LabelSelector::keys).collect();
    label_keys(&term.match_label_keys, &mut used, &at.key("matchLabelKeys"), errors);
    label_keys(&term.mismatch_label_keys, &mut used, &at.key("mismatchLabelKeys"), errors);
}

/// The API server merges these into the selector, and refuses a key that is then there twice.
fn label_keys<'a>(
    keys: &'a [Text],
    used: &mut foldhash::HashSet<&'a Text>,
    at: &At,
    errors: &mut FieldErrors,
) {
    for (at, name) in at.each(keys) {
        key(name, &at, errors);
        if !used.insert(name) {
            errors.add(
                &at,
                format_args!("{} is already in the labelSelector or a list of keys", Quoted(name)),
            );
        }
    }
}

fn spread(constraint: &TopologySpreadConstraint, at: &At, errors: &mut FieldErrors) {
    in_range(constraint.max_skew, i32::MAX.into(), &at.key("maxSkew"), errors);
    key(&constraint.topology_key, &at.key("topologyKey"), errors);
    if constraint.when_unsatisfiable.is_unset() {
        errors.add_required(&at.key("whenUnsatisfiable"), ": DoNotSchedule or ScheduleAnyway");
    }
    if let Some(domains) = constraint.min_domains {
        in_range(domains, i32::MAX.into(), &at.key("minDomains"), errors);
        if constraint.when_unsatisfiable == WhenUnsatisfiable::ScheduleAnyway {
            errors.add(&at.key("minDomains"), "needs `whenUnsatisfiable: DoNotSchedule`");
        }
    }
    constraint
        .label_selector
        .iter()
        .for_each(|selector| label_selector(selector, &at.key("labelSelector"), errors));
    let mut used = constraint.label_selector.iter().flat_map(LabelSelector::keys).collect();
    label_keys(&constraint.match_label_keys, &mut used, &at.key("matchLabelKeys"), errors);
}
