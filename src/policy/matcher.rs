//! Matchers: which pods a policy is about.

use std::fmt;

use serde_json::Value;

use super::error::{At, FieldErrors, Quoted};
use super::spec::MatcherSpec;
use super::{Glob, GlobList, image, shape, validate};
use crate::placement::{
    LabelSelector, Labels, NAMESPACE_NAME_LABEL, OWN_KEY_PREFIX, Pod, Quantity, Text, VolumeTypes,
    syntax,
};

use crate::workload::Workload;

/// A pod, and what is known of its namespace.
#[derive(Clone, Copy, Debug)]
pub struct Subject<'a> {
    pub pod: &'a Pod,
    pub workload: Workload<'a>,
    pub namespace: &'a str,
    /// `None` when they are not known, which is not the same as having none.
    pub namespace_labels: Option<&'a Labels>,
    /// At least those that policies read. `None` when they are not known.
    pub namespace_annotations: Option<&'a Labels>,
    pub in_system_namespace: bool,
}

/// An answer that may depend on a namespace's labels, which are never guessed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Truth {
    No,
    Unknown,
    Yes,
}

impl Truth {
    /// `Yes` if every answer is, `No` if any is, and otherwise `Unknown`.
    pub fn all(answers: impl IntoIterator<Item = Self>) -> Self {
        !Self::any(answers.into_iter().map(|answer| !answer))
    }

    /// `Yes` if any answer is, `No` if every one is, and otherwise `Unknown`.
    pub fn any(answers: impl IntoIterator<Item = Self>) -> Self {
        let mut best = Self::No;
        for answer in answers {
            best = best.max(answer);
            if best == Self::Yes {
                break;
            }
        }
        best
    }
}

impl From<bool> for Truth {
    fn from(holds: bool) -> Self {
        if holds { Self::Yes } else { Self::No }
    }
}

impl std::ops::Not for Truth {
    type Output = Self;

    fn not(self) -> Self {
        if self == Self::Unknown { self } else { (self == Self::No).into() }
    }
}

/// A matcher field that is a list of globs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Field {
    Namespaces,
    WorkloadKinds,
    WorkloadNames,
    ServiceAccounts,
    PriorityClasses,
    RuntimeClasses,
    Images,
    AllImages,
    Requests,
    VolumeTypes,
    /// Its one pattern is `true` or `false`.
    Privileged,
}

impl Field {
    /// The field's name in a policy.
    pub fn name(self) -> &'static str {
        match self {
            Self::Namespaces => "namespaces",
            Self::WorkloadKinds => "workloadKinds",
            Self::WorkloadNames => "workloadNames",
            Self::ServiceAccounts => "serviceAccounts",
            Self::PriorityClasses => "priorityClasses",
            Self::RuntimeClasses => "runtimeClasses",
            Self::Images => "images",
            Self::AllImages => "allImages",
            Self::Requests => "requests",
            Self::VolumeTypes => "volumeTypes",
            Self::Privileged => "privileged",
        }
    }

    /// Visits the texts of a pod of which one must fit.
    pub(super) fn for_each(self, subject: &Subject, mut visit: impl FnMut(&str)) {
        self.test(subject, |text| {
            visit(text);
            false
        });
    }

    /// Whether `test` holds for any of the pod's texts that this field reads; for `allImages`, for every one.
    pub(super) fn test(self, subject: &Subject, mut test: impl FnMut(&str) -> bool) -> bool {
        let spec = &subject.pod.spec;
        let mut images = spec.all_containers().map(|container| &container.image).peekable();
        let text = match self {
            Self::Images => return images.any(|name| image::any_spelling(name, &mut test)),
            Self::AllImages => {
                return images.peek().is_some()
                    && images.all(|name| image::any_spelling(name, &mut test));
            }
            Self::Requests => return spec.requested_resources().any(|name| test(name)),
            Self::VolumeTypes => return spec.volume_types.names().any(test),
            Self::Privileged if spec.all_containers().any(|it| it.security_context.privileged) => {
                "true"
            }
            Self::Privileged => "false",
            Self::Namespaces => subject.namespace,
            Self::WorkloadKinds => subject.workload.kind,
            Self::WorkloadNames => {
                // A Job's own name may end in digits, which its workload's name leaves out.
                let job = subject.pod.metadata.controller().filter(|owner| owner.kind == "Job");
                if job.is_some_and(|job| job.name != subject.workload.name && test(&job.name)) {
                    return true;
                }
                subject.workload.name
            }
            Self::ServiceAccounts => &spec.service_account_name,
            Self::PriorityClasses => &spec.priority_class_name,
            Self::RuntimeClasses => &spec.runtime_class_name,
        };
        !text.is_empty() && test(text)
    }
}

/// One field of a matcher.
#[derive(Clone, Debug, PartialEq)]
pub enum Condition {
    Globs(Field, GlobList),
    NamespaceSelector(LabelSelector),
    PodSelector(LabelSelector),
    PodAnnotation(Text, Glob),
    /// A resource, and the least amount of it.
    MinRequest(Text, Quantity),
    /// The patterns of a node label's key and value.
    ConstrainsNodeLabel(Box<[Glob; 2]>),
}

impl Condition {
    /// Whether the pod meets this condition.
    pub fn holds(&self, subject: &Subject) -> Truth {
        let metadata = &subject.pod.metadata;
        Truth::from(match self {
            Self::Globs(field, globs) => field.test(subject, |text| globs.matches(text)),
            Self::PodSelector(selector) => selector.matches(&metadata.labels),
            Self::PodAnnotation(key, glob) => {
                metadata.annotations.get(key).is_some_and(|value| glob.matches(value))
            }
            Self::MinRequest(resource, least) => {
                subject.pod.spec.effective_requests().get(resource).is_some_and(|it| it >= least)
            }
            Self::ConstrainsNodeLabel(globs) => {
                let [key, value] = &**globs;
                subject.pod.spec.placement.constraints().any(|(own, named)| {
                    key.matches(own)
                        && (value.as_str() == "*" || named.iter().any(|it| value.matches(it)))
                })
            }
            Self::NamespaceSelector(selector) => match subject.namespace_labels {
                Some(labels) => selector.matches(labels),
                None if selector.keys().all(|key| key == NAMESPACE_NAME_LABEL) => selector
                    .matches(&Labels::from_iter([(NAMESPACE_NAME_LABEL, subject.namespace)])),
                None => return Truth::Unknown,
            },
        })
    }

    /// At worst, the comparisons that [`Self::holds`] takes.
    pub(super) fn cost(&self, subject: &Subject) -> usize {
        match self {
            Self::Globs(field, globs) => {
                let globs = globs.compared();
                let per_byte: usize = globs.iter().map(Glob::cost_per_byte).sum();
                let mut cost = 0_usize;
                let field = if *field == Field::AllImages { Field::Images } else { *field };
                field.for_each(subject, |text| {
                    cost = cost.saturating_add(8 + globs.len() + per_byte * text.len())
                });
                cost
            }
            Self::PodAnnotation(key, glob) => {
                8 + glob.cost_per_byte()
                    * subject.pod.metadata.annotations.value(key).map_or(0, str::len)
            }
            Self::MinRequest(..) => {
                let spec = &subject.pod.spec;
                let all =
                    spec.all_containers().map(|it| &it.resources).chain(spec.resources.as_deref());
                64 * (spec.overhead.len()
                    + all.map(|it| 1 + it.requests.len() + it.limits.len()).sum::<usize>())
            }
            Self::ConstrainsNodeLabel(globs) => {
                let per_byte: usize = globs.iter().map(Glob::cost_per_byte).sum();
                let placement = &subject.pod.spec.placement;
                let texts =
                    placement.constraints().flat_map(|(key, named)| named.iter().chain([key]));
                let terms = placement.terms().map_or(0, <[_]>::len);
                texts.map(|text| 8 + per_byte * text.len()).fold(terms, usize::saturating_add)
            }
            Self::NamespaceSelector(selector) | Self::PodSelector(selector) => {
                8 * selector.match_labels.len()
                    + selector.match_expressions.iter().map(|r| 8 + r.values.len()).sum::<usize>()
            }
        }
    }

    /// Whether only those who may create or label namespaces can make it hold.
    pub fn is_on_namespace(&self) -> bool {
        matches!(self, Self::Globs(Field::Namespaces, _) | Self::NamespaceSelector(_))
    }
}

/// As `namespaces: a, b` or `podSelector: app=web`.
impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Globs(field, globs) => {
                let shown: Vec<&str> = globs.iter().take(8).map(Glob::as_str).collect();
                write!(
                    f,
                    "{}: {}{}",
                    field.name(),
                    shown.join(", "),
                    if globs.len() > 8 { ", ..." } else { "" }
                )
            }
            Self::NamespaceSelector(selector) => write!(f, "namespaceSelector: {selector}"),
            Self::PodSelector(selector) => write!(f, "podSelector: {selector}"),
            Self::PodAnnotation(key, glob) => write!(f, "podAnnotations: {key}={glob}"),
            Self::MinRequest(resource, least) => write!(f, "minRequests: {resource}={least}"),
            Self::ConstrainsNodeLabel(globs) => {
                let [key, value] = &**globs;
                write!(f, "constrainsNodeLabels: {key}={value}")
            }
        }
    }
}

/// Conditions that must all hold. With none it matches every pod.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Matcher(pub Box<[Condition]>);

impl Matcher {
    /// Whether the pod meets every condition.
    pub fn holds(&self, subject: &Subject) -> Truth {
        Truth::all(self.0.iter().map(|condition| condition.holds(subject)))
    }

    /// Whether it has `constrainsNodeLabels`.
    pub(super) fn reads_constraints(&self) -> bool {
        self.0.iter().any(|condition| matches!(condition, Condition::ConstrainsNodeLabel(_)))
    }

    /// The namespaces that it lists, if it lists any.
    pub fn namespaces(&self) -> Option<&[Glob]> {
        self.0.iter().find_map(|condition| match condition {
            Condition::Globs(Field::Namespaces, globs) => Some(&**globs),
            _ => None,
        })
    }

    /// All but `selectsNodeLabels`, which is about the pod as other policies leave it.
    pub(super) fn compile(spec: MatcherSpec, at: &At, errors: &mut FieldErrors) -> Self {
        if spec.all_pods == Some(false) {
            errors.add(
                &at.key("allPods"),
                "can only be true; to match fewer pods, use the other fields instead",
            );
        }
        for (at, pattern) in at.key("volumeTypes").each(&spec.volume_types) {
            let glob = Glob::new(pattern);
            if !VolumeTypes::NAMES.iter().any(|name| glob.matches(name)) {
                let hint = shape::hint(pattern, VolumeTypes::NAMES.into_iter());
                errors.add(&at, format_args!("unknown type of volume {}; {hint}", Quoted(pattern)));
            }
        }
        let mut conditions = Vec::new();
        for (field, patterns) in [
            (Field::Namespaces, spec.namespaces),
            (Field::WorkloadKinds, spec.workload_kinds),
            (Field::WorkloadNames, spec.workload_names),
            (Field::ServiceAccounts, spec.service_accounts),
            (Field::PriorityClasses, spec.priority_classes),
            (Field::RuntimeClasses, spec.runtime_classes),
            (Field::Requests, spec.requests),
            (Field::VolumeTypes, spec.volume_types),
            (Field::Privileged, spec.privileged.iter().map(bool::to_string).collect()),
            (Field::Images, spec.images),
            (Field::AllImages, spec.all_images),
        ] {
            for (at, pattern) in at.key(field.name()).each(&patterns) {
                if pattern.is_empty() || pattern.contains(|c: char| c.is_whitespace() || c == ',') {
                    errors.add(
                        &at,
                        format_args!(
                            "{} can match nothing; write one name in each entry",
                            Quoted(pattern)
                        ),
                    );
                }
            }
            if !patterns.is_empty() {
                conditions.push(Condition::Globs(
                    field,
                    patterns.iter().map(|pattern| Glob::new(pattern)).collect(),
                ));
            }
        }
        if let Some(selector) = spec.namespace_selector {
            validate::label_selector(&selector, &at.key("namespaceSelector"), errors);
            conditions.push(Condition::NamespaceSelector(selector));
        }
        if let Some(selector) = spec.pod_selector {
            validate::label_selector(&selector, &at.key("podSelector"), errors);
            conditions.push(Condition::PodSelector(selector));
        }
        for (key, pattern) in spec.pod_annotations.iter() {
            let at = at.key("podAnnotations");
            // The API server checks an annotation's key in lower case.
            validate::key(&key.to_lowercase(), &at.key(key), errors);
            if key.starts_with(OWN_KEY_PREFIX) {
                errors.add(
                    &at.key(key),
                    "is one of usher's own annotations, which no policy may match on",
                );
            }
            conditions.push(Condition::PodAnnotation(key.clone(), Glob::new(pattern)));
        }
        for (resource, amount) in &spec.min_requests {
            conditions.extend(min_request(
                resource,
                amount,
                &at.key("minRequests").key(resource),
                errors,
            ));
        }
        for (key, value) in spec.constrains_node_labels.iter() {
            let globs = [key, value].map(|pattern| Glob::new(pattern));
            let [key_sample, value_sample] = globs.each_ref().map(Glob::sample);
            if let Some(cause) =
                syntax::key_error(&key_sample).or(syntax::value_error(&value_sample))
            {
                errors.add(
                    &at.key("constrainsNodeLabels").key(key),
                    format_args!("can match no node label: {cause}"),
                );
            }
            conditions.push(Condition::ConstrainsNodeLabel(globs.into()));
        }
        Self(conditions.into())
    }

    /// For `exclude` and `alsoAllow`.
    pub(super) fn compile_list(
        specs: Vec<MatcherSpec>,
        at: &At,
        errors: &mut FieldErrors,
    ) -> Box<[Self]> {
        let compile = |(at, spec): (At, MatcherSpec)| {
            if !spec.selects_node_labels.is_empty() {
                errors.add(&at.key("selectsNodeLabels"), "is allowed only in `match`");
            }
            Self::compile(spec, &at, errors)
        };
        at.each(specs).map(compile).collect()
    }
}

fn min_request(
    resource: &str,
    amount: &Value,
    at: &At,
    errors: &mut FieldErrors,
) -> Option<Condition> {
    const STANDARD: [&str; 3] = ["cpu", "memory", "ephemeral-storage"];
    if resource.contains('/') || resource.starts_with("hugepages-") {
        validate::key(resource, at, errors);
    } else if !STANDARD.contains(&resource) {
        let hint = shape::hint(resource, STANDARD.into_iter());
        errors.add(
            at,
            format_args!(
                "unknown resource {}, since an extended one has a `/`; {hint}",
                Quoted(resource)
            ),
        );
    }
    let text = amount.as_str().map_or_else(|| amount.to_string(), str::to_owned);
    match text.parse::<Quantity>() {
        Ok(least) if least.millis() > 0 => {
            return Some(Condition::MinRequest(resource.into(), least));
        }
        Ok(_) => errors.add(at, "must be more than zero, or every pod would match"),
        Err(cause) => errors.add(at, format_args!("{} is {cause}", Quoted(&text))),
    }
    None
}
