//! The one strict parser of policies, for files, `/validate` and the watch.

use serde::Deserialize;
use serde_json::Value;

use super::error::{At, FieldErrorKind, FieldErrors, Quoted};
use super::spec::{InjectSpec, MatcherSpec, PolicySpec, SCHEMA};
use super::substitute::SubstitutedKeys;
use super::{
    API_VERSION, Attributes, Condition, Field, FieldError, GROUP, Glob, Inject, Matcher,
    OnConflict, Policy, PolicyId, Reserve, Scope, Stage, quota, shape, validate,
};
use crate::placement::{Placement, Text, syntax};
use crate::workload::group_and_kind;

/// Whether a document is meant as a policy, even with its `apiVersion` or its `kind` mistyped.
pub fn is_policy(manifest: &Value) -> bool {
    let kind = manifest.get("kind").and_then(Value::as_str).unwrap_or_default();
    let near = |scope: &Scope| {
        strsim::damerau_levenshtein(&kind.to_lowercase(), &scope.kind().to_lowercase()) <= 2
    };
    let in_group = group_and_kind(manifest).is_some_and(|(group, _)| group == GROUP);
    kind.len() < 30
        && (Scope::ALL.iter().any(near)
            || (in_group && kind.contains("Policy") && !kind.ends_with("List")))
}

/// Checks a whole policy, and reports every error at once.
pub fn compile(manifest: &Value) -> Result<Policy, Vec<FieldError>> {
    let mut errors = FieldErrors::default();
    let id = identify(manifest, &mut errors);
    let at = At::Top.key("spec");
    let Some(spec) = manifest.get("spec") else {
        errors.add_required(&at, "");
        return Err(errors.0);
    };
    let spec_bytes = match id.namespace.as_ref().map_or(Ok(0), |_| quota::measure(spec)) {
        Ok(bytes) => bytes,
        Err(too_large) => {
            errors.add(&at, too_large);
            return Err(errors.0);
        }
    };
    let mut spec = spec.clone();
    let mut misshapen = FieldErrors::default();
    shape::check_at(&mut spec, &SCHEMA, &at, &mut misshapen);

    let matcher = at.key("match").pointer();
    for error in misshapen.0.iter_mut().filter(|error| error.path.0 == matcher) {
        let cause = match error.kind {
            FieldErrorKind::Null => "has no value",
            FieldErrorKind::Empty => "is empty",
            _ => &error.message,
        };
        error.message =
            format!("{cause}; say which pods, or write {{allPods: true}} for all of them");
    }

    let mut invalid = FieldErrors::default();
    let policy = match PolicySpec::deserialize(&spec) {
        Ok(spec) => Some(build(id, spec, spec_bytes, &at, &mut invalid)),
        Err(cause) => {
            invalid.add(&at, cause);
            None
        }
    };
    // What the check of shape took out would be missed again, or make its neighbours look wrong.
    let follows = |error: &FieldError| misshapen.0.iter().any(|cause| follows_from(error, cause));
    let invalid: Vec<FieldError> = invalid.0.into_iter().filter(|error| !follows(error)).collect();
    let errors = [errors.0, misshapen.0, invalid].concat();
    policy.filter(|_| errors.is_empty()).ok_or(errors)
}

fn follows_from(error: &FieldError, cause: &FieldError) -> bool {
    let (error_path, cause_path) = (&error.path.0, &cause.path.0);
    let Some((parent, last)) = cause_path.split_back() else { return true };
    // The fields of one toleration or requirement are judged together; those of `spec` and `inject` are not.
    let neighbour =
        parent.count() > 3 && error_path.starts_with(parent) && last.to_index().is_err();
    let missed = error.kind == FieldErrorKind::Required && error_path.starts_with(parent);
    neighbour || missed || error_path.starts_with(cause_path) || cause_path.starts_with(error_path)
}

fn identify(manifest: &Value, errors: &mut FieldErrors) -> PolicyId {
    const FIELDS: [&str; 5] = ["apiVersion", "kind", "metadata", "spec", "status"];
    let top = At::Top;
    let metadata = top.key("metadata");
    let keys = |at: &str| {
        manifest.pointer(at).and_then(Value::as_object).into_iter().flat_map(|fields| fields.keys())
    };
    let text = |at: &str| manifest.pointer(at).and_then(Value::as_str).unwrap_or_default();

    for name in keys("").filter(|name| !FIELDS.contains(&name.as_str())).take(20) {
        let misplaced = SCHEMA.get("properties").is_some_and(|fields| fields.get(name).is_some());
        let hint = if misplaced {
            "indent it under `spec`".into()
        } else {
            shape::hint(name, FIELDS.into_iter())
        };
        errors.add(&top.key(name), format_args!("unknown field; {hint}"));
    }
    if text("/apiVersion") != API_VERSION {
        errors.add(&top.key("apiVersion"), format_args!("must be {API_VERSION}"));
    }
    let (kind, kinds) = (text("/kind"), Scope::ALL.map(Scope::kind));
    if Scope::of_kind(kind).is_none() {
        errors.add(
            &top.key("kind"),
            format_args!("unknown kind {}; {}", Quoted(kind), shape::hint(kind, kinds.into_iter())),
        );
    }
    let mut name = |field: &str, valid: fn(&str) -> bool, why_needed: &str| {
        let at = metadata.key(field);
        match manifest.get("metadata").and_then(|metadata| metadata.get(field)) {
            Some(Value::String(name)) if valid(name) => return Text::from(name),
            Some(Value::String(name)) => {
                errors.add(&at, format_args!("{} is not a lower-case DNS name", Quoted(name)))
            }
            None | Some(Value::Null) => errors.add_required(&at, why_needed),
            Some(_) => errors.add(&at, "must be a string; put it in quotes"),
        }
        Text::default()
    };
    // The API server drops the namespace of a cluster-scoped object, and Kustomize may add one.
    let namespaced = Scope::of_kind(kind) == Some(Scope::Namespaced);
    PolicyId {
        name: name("name", syntax::is_subdomain, ""),
        namespace: namespaced.then(|| {
            name("namespace", syntax::is_dns_label, ": an UsherPolicy covers one namespace")
        }),
    }
}

fn build(
    id: PolicyId,
    mut spec: PolicySpec,
    spec_bytes: usize,
    at: &At,
    errors: &mut FieldErrors,
) -> Policy {
    if id.namespace.is_some() {
        check_namespaced(&spec, at, errors);
    }
    if spec.inject.is_none() && spec.reserve.is_none() && spec.remove.is_none() {
        errors.add_required(&at.key("inject"), ", unless the policy has `reserve` or `remove`");
    }
    if spec.reserve.is_some() && !spec.rollout.is_empty() {
        errors.add(
            &at.key("rollout"),
            "cannot go with `reserve`: the nodes would stay open to the other namespaces",
        );
    }
    let selects_node_labels =
        selects_node_labels(&spec, &at.key("match").key("selectsNodeLabels"), errors);

    if spec.reserve.is_some() {
        check_reserving(&spec, at, errors);
    }
    let removed = spec.remove.take().unwrap_or_default().node_labels;
    for (at, key) in at.key("remove").key("nodeLabels").each(&removed) {
        validate::key(key, &at, errors);
    }

    let mut keys = SubstitutedKeys::default();
    let inject = Inject::compile(
        spec.inject.take().unwrap_or_default(),
        &mut keys,
        &at.key("inject"),
        errors,
    );
    let reserve = spec
        .reserve
        .map(|spec| Box::new(Reserve::compile(spec, &mut keys, &at.key("reserve"), errors)));
    let mut matcher = Matcher::compile(spec.matcher, &at.key("match"), errors);
    if let Some(namespace) = &id.namespace {
        let own = Condition::Globs(Field::Namespaces, [Glob::new(namespace)].into_iter().collect());
        matcher = Matcher([own].into_iter().chain(matcher.0).collect());
    }
    let exclude = Matcher::compile_list(spec.exclude, &at.key("exclude"), errors);
    at.key("exclude")
        .each(&exclude)
        .for_each(|(at, matcher)| matcher.find_dead_entries(&at, errors));
    let reads_constraints = exclude.iter().chain([&matcher]).any(Matcher::reads_constraints);
    Policy {
        rollout: at
            .key("rollout")
            .each(spec.rollout)
            .map(|(at, stage)| Stage::compile(stage, &at, errors))
            .collect(),
        id,
        priority: spec.priority,
        on_conflict: spec.on_conflict,
        mode: spec.mode,
        reads_constraints,
        matcher,
        selects_node_labels,
        exclude,
        inject,
        reserve,
        removed_node_labels: removed.iter().map(Text::from).collect(),
        substituted_labels: keys.labels.into_iter().collect(),
        substituted_annotations: keys.annotations.into_iter().collect(),
        builtin: false,
        replaced_by: None,
        spec_bytes,
        last_match: super::LastMatch::default(),
    }
}

/// `/validate` must be able to tell who may use reserved nodes from the placed pod.
fn check_reserving(spec: &PolicySpec, at: &At, errors: &mut FieldErrors) {
    let mut check = |matcher: &MatcherSpec, at: &At| {
        if !matcher.constrains_node_labels.is_empty() {
            errors.add(&at.key("constrainsNodeLabels"), "cannot go with `reserve`, since placing the pod changes the answer; move it to a policy of its own");
        }
    };
    check(&spec.matcher, &at.key("match"));
    at.key("exclude").each(&spec.exclude).for_each(|(at, matcher)| check(matcher, &at));
    let guests = spec.reserve.iter().flat_map(|reserve| &reserve.also_allow);
    at.key("reserve").key("alsoAllow").each(guests).for_each(|(at, matcher)| check(matcher, &at));
}

/// An `UsherPolicy` can do nothing that a pod's author could not do by hand.
fn check_namespaced(spec: &PolicySpec, at: &At, errors: &mut FieldErrors) {
    const CLUSTER_ONLY: &str = "is allowed only in a ClusterUsherPolicy";
    let mut check_matcher = |matcher: &MatcherSpec, at: &At| {
        let fields = [
            ("namespaces", !matcher.namespaces.is_empty()),
            ("namespaceSelector", matcher.namespace_selector.is_some()),
        ];
        for (field, _) in fields.into_iter().filter(|(_, given)| *given) {
            errors.add(
                &at.key(field),
                format_args!("{CLUSTER_ONLY}; an UsherPolicy covers its own namespace"),
            );
        }
    };
    check_matcher(&spec.matcher, &at.key("match"));
    at.key("exclude").each(&spec.exclude).for_each(|(at, matcher)| check_matcher(matcher, &at));
    if spec.on_conflict == OnConflict::Override {
        errors.add(&at.key("onConflict"), format_args!("Override {CLUSTER_ONLY}"));
    }
    for (field, given) in [
        ("remove", spec.remove.is_some()),
        ("reserve", spec.reserve.is_some()),
        ("rollout", !spec.rollout.is_empty()),
    ] {
        if given {
            errors.add(&at.key(field), CLUSTER_ONLY);
        }
    }
}

/// Such a policy reads the node constraints that others add, so it may add none itself.
fn selects_node_labels(
    spec: &PolicySpec,
    at: &At,
    errors: &mut FieldErrors,
) -> Box<[(Text, Glob)]> {
    let labels = &spec.matcher.selects_node_labels;
    let only_tolerates = |InjectSpec { placement: inject, attributes }: &InjectSpec| {
        *attributes == Attributes::default()
            && *inject
                == Placement { tolerations: inject.tolerations.clone(), ..Placement::default() }
            && inject.tolerations.iter().all(|toleration| toleration.toleration_seconds.is_none())
    };
    if !labels.is_empty()
        && (spec.reserve.is_some()
            || spec.remove.is_some()
            || !spec.inject.as_ref().is_none_or(only_tolerates))
    {
        errors.add(at, "is allowed only in a policy that adds nothing but tolerations, with no seconds, and removes and reserves nothing");
    }
    labels.keys().for_each(|key| validate::key(key, &at.key(key), errors));
    labels.iter().map(|(key, value)| (key.clone(), Glob::new(value))).collect()
}
