//! The reasons to call usher: for each policy and for the reservations, which namespaces and pods.

use std::collections::BTreeSet;

use super::facts::ClusterFacts;
use super::pod_conditions::PodPath;
use crate::placement::{
    LabelSelector, NAMESPACE_NAME_LABEL, Operator, Placement, Requirement, Text,
};
use crate::policy::{Condition, Field, Glob, LabelOrTaint, Matcher, Mode, Policy, PolicySet, Pool};

/// Some namespaces.
#[derive(Clone, Debug, Default)]
pub(super) struct NamespaceScope {
    /// Requirements on their labels, which must all hold.
    pub labels: Vec<Requirement>,
    /// Names of which theirs must fit one. They are all literal, or all have wildcards.
    pub names: Option<Vec<Glob>>,
}

/// One reason to call usher.
#[derive(Clone, Debug, Default)]
pub(super) struct Need {
    pub namespaces: NamespaceScope,
    /// A CEL condition on the pod, unless the reason holds for any pod.
    pub pod: Option<String>,
    /// Whether it holds in a system namespace that usher has not seen yet, as the built-in policy does.
    pub in_unseen_system_namespaces: bool,
}

/// The reasons to call one hook for one kind of request, by what an outage must do to the request.
#[derive(Debug, Default)]
pub(super) struct Needs {
    /// These follow the chart's `failurePolicy`.
    pub enforced: Vec<Need>,
    /// These are for `Audit` and `Warn` policies, and fail open.
    pub observed: Vec<Need>,
    /// These name system namespaces, and fail open.
    pub system: Vec<Need>,
}

/// Gathers [`Needs`].
pub(super) struct NeedFinder<'a> {
    pub set: &'a PolicySet,
    pub facts: &'a ClusterFacts,
    /// `None` for kinds whose pods no condition reads.
    pub path: Option<PodPath>,
}

impl NeedFinder<'_> {
    /// The needs of the policies that pass `test`, and of the reservations.
    pub fn find(&self, test: impl Fn(&Policy) -> bool) -> Needs {
        let mut needs = Needs::default();
        for policy in
            self.set.policies().iter().filter(|policy| acts_on_matches(policy) && test(policy))
        {
            self.add_policy(policy, &mut needs);
        }
        let pools = self.set.pools().all().iter();
        let (enforced, observed): (Vec<&Pool>, Vec<&Pool>) =
            pools.partition(|pool| pool.is_enforced());
        needs.enforced.extend(self.of_pools(&enforced));
        // A policy that is not enforced would also let its own pods into a pool that is.
        let has_observer = |pool: &&Pool| pool.members.iter().any(|it| !it.is_enforced_anywhere());
        let observed: Vec<&Pool> =
            observed.into_iter().chain(enforced.into_iter().filter(has_observer)).collect();
        needs.observed.extend(self.of_pools(&observed));
        needs
    }

    fn add_policy(&self, policy: &Policy, needs: &mut Needs) {
        // A tenant's policy gives only its namespace's name, so none of its text reaches the API server.
        let is_tenants = policy.id.namespace.is_some();
        let path = self.path.filter(|_| !is_tenants);
        if path.is_some_and(|path| !path.could_match(policy)) {
            return;
        }
        let pod = path.and_then(|path| path.matches(policy, self.set));
        let mut scope = NamespaceScope::default().and(&policy.matcher);
        if !is_tenants {
            let labelled = |key: &Text| Requirement::new(key.clone(), Operator::Exists, [""; 0]);
            scope.labels.extend(policy.substituted_labels.iter().map(labelled));
            policy.exclude.iter().for_each(|matcher| scope.exclude(matcher));
        }
        let need = |namespaces| Need {
            namespaces,
            pod: pod.clone(),
            in_unseen_system_namespaces: policy.builtin,
        };
        let system = self.set.system_namespaces();
        let is_system = |name: &Glob| name.literal().is_some_and(|name| system.contains(name));
        let named: Vec<Glob> = match policy.builtin {
            true => self.facts.system_names.iter().map(|name| Glob::new(name)).collect(),
            false => scope.names.iter().flatten().filter(|name| is_system(name)).cloned().collect(),
        };
        needs
            .system
            .extend(NamespaceScope { names: Some(named), ..scope.clone() }.split().map(need));
        let ordinary = |mut scope: NamespaceScope| {
            scope.names.iter_mut().for_each(|names| names.retain(|name| !is_system(name)));
            scope.split().map(need)
        };

        let stages = || policy.rollout.iter();
        if policy.mode != Mode::Enforce || stages().any(|stage| stage.mode != Mode::Enforce) {
            needs.observed.extend(ordinary(scope.clone()));
        }
        // The first stage that holds wins, so each leaves the later ones what it does not take whole.
        for stage in stages() {
            if stage.mode == Mode::Enforce && stage.workload_percent != Some(0) {
                needs.enforced.extend(ordinary(scope.clone().and(&stage.namespaces)));
            } else if stage.workload_percent.is_none() {
                scope.exclude(&stage.namespaces);
            }
        }
        if policy.mode == Mode::Enforce {
            needs.enforced.extend(ordinary(scope));
        }
    }

    fn of_pools(&self, pools: &[&Pool]) -> Option<Need> {
        let has_untainted_node = |pool: &&Pool| {
            pool.nodes.taint.is_none() || self.facts.partly_tainted_pools.contains(&pool.position)
        };
        let path = self.path.filter(|_| !pools.iter().any(has_untainted_node));
        let mut namespaces = NamespaceScope::default();
        let guests = pools.iter().map(|pool| guests(pool)).reduce(|a, b| &a & &b)?;
        namespaces.exclude_names(guests.into_iter());
        Some(Need {
            namespaces,
            pod: path.and_then(|path| path.approaches(pools)),
            ..Need::default()
        })
    }
}

/// Whether matching a pod can change or refuse it. A policy that only reserves nodes does neither,
/// unless a substitution gives it an invalid value.
fn acts_on_matches(policy: &Policy) -> bool {
    let pools = policy.reserve.iter().map(|reserve| &reserve.nodes);
    let mut marks =
        pools.flat_map(|it| it.label.iter().chain(it.taint.iter().map(|(taint, _)| taint)));
    *policy.inject.written() != Placement::default()
        || policy.acts_first()
        || marks.any(LabelOrTaint::is_per_namespace)
}

/// The namespaces that `alsoAllow` lets use all of a pool, by name.
fn guests(pool: &Pool) -> BTreeSet<&str> {
    let enforced = pool.members.iter().filter(|policy| policy.is_enforced_anywhere());
    let matchers =
        enforced.flat_map(|policy| &policy.reserve).flat_map(|reserve| &reserve.also_allow);
    matchers.filter_map(only_names).flatten().collect()
}

/// The literal names of a matcher that asks for nothing but a namespace's name.
fn only_names(matcher: &Matcher) -> Option<impl Iterator<Item = &str>> {
    let [Condition::Globs(Field::Namespaces, names)] = &*matcher.0 else { return None };
    Some(names.iter().filter_map(Glob::literal))
}

/// A label selector as a list of requirements.
pub(super) fn requirements(selector: &LabelSelector) -> impl Iterator<Item = Requirement> {
    let exact = selector.match_labels.iter();
    let exact =
        exact.map(|(key, value)| Requirement::new(key.clone(), Operator::In, [value.clone()]));
    exact.chain(selector.match_expressions.iter().cloned())
}

/// The requirement that holds exactly where this one does not.
pub(super) fn negated(requirement: &Requirement) -> Option<Requirement> {
    let operator = match requirement.operator {
        Operator::In => Operator::NotIn,
        Operator::NotIn => Operator::In,
        Operator::Exists => Operator::DoesNotExist,
        Operator::DoesNotExist => Operator::Exists,
        _ => return None,
    };
    Some(Requirement { operator, ..requirement.clone() })
}

impl NamespaceScope {
    /// At least those of these namespaces that a matcher's conditions on the namespace allow.
    fn and(mut self, matcher: &Matcher) -> Self {
        for condition in &matcher.0 {
            match (condition, &mut self.names) {
                (Condition::NamespaceSelector(selector), _) => {
                    self.labels.extend(requirements(selector))
                }
                (Condition::Globs(Field::Namespaces, more), Some(names)) => {
                    let fits = |name: &Glob, globs: &[Glob]| {
                        name.literal()
                            .is_none_or(|name| globs.iter().any(|glob| glob.matches(name)))
                    };
                    let (kept, others) = if more.iter().all(|name| name.literal().is_some()) {
                        (&**more, names.as_slice())
                    } else {
                        (names.as_slice(), &**more)
                    };
                    *names = kept.iter().filter(|name| fits(name, others)).cloned().collect();
                }
                (Condition::Globs(Field::Namespaces, more), names) => *names = Some(more.to_vec()),
                _ => {}
            }
        }
        self
    }

    /// Leaves out the namespaces in which a matcher holds for every pod, as far as a selector can say so.
    fn exclude(&mut self, matcher: &Matcher) {
        if let Some(names) = only_names(matcher) {
            self.exclude_names(names);
        } else if let [Condition::NamespaceSelector(selector)] = &*matcher.0
            && let [only] = requirements(selector).collect::<Vec<_>>().as_slice()
        {
            self.labels.extend(negated(only));
        }
    }

    fn exclude_names<'a>(&mut self, names: impl Iterator<Item = &'a str>) {
        let excluded: BTreeSet<&str> = names.filter(|name| is_namespace_name(name)).collect();
        let own = self.names.iter_mut();
        own.for_each(|own| {
            own.retain(|name| name.literal().is_none_or(|it| !excluded.contains(it)))
        });
        if !excluded.is_empty() && !self.has_only_literal_names() {
            self.labels.push(Requirement::new(NAMESPACE_NAME_LABEL, Operator::NotIn, excluded));
        }
    }

    pub fn has_only_literal_names(&self) -> bool {
        self.names.as_ref().is_some_and(|names| names.iter().all(|name| name.literal().is_some()))
    }

    /// The same namespaces as one scope of literal names and one of globs, less any that is empty.
    fn split(self) -> impl Iterator<Item = Self> {
        let Self { labels, names } = self;
        let parts = match names {
            None => vec![None],
            Some(names) => {
                let possible =
                    names.into_iter().filter(|name| name.literal().is_none_or(is_namespace_name));
                let (literal, wild): (Vec<_>, Vec<_>) =
                    possible.partition(|it| it.literal().is_some());
                [literal, wild].into_iter().filter(|part| !part.is_empty()).map(Some).collect()
            }
        };
        parts.into_iter().map(move |names| Self { labels: labels.clone(), names })
    }
}

/// The API server refuses a selector that lists anything else.
fn is_namespace_name(name: &str) -> bool {
    crate::placement::syntax::is_dns_label(name)
}
