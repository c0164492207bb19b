//! The entries of the three webhook configurations.

use serde::Serialize;
use serde_json::{Value, json};

use super::facts::{ClusterFacts, system_globs};
use super::filters::{Filter, FilterBuilder, SystemExclusion};
use super::needs::{NeedFinder, Needs, requirements};
use super::pod_conditions::PodPath;
use super::requests::{self, RequestClass};
use crate::admission::Hook;
use crate::placement::{LabelSelector, NAMESPACE_NAME_LABEL, Operator, Requirement};
use crate::policy::{Mode, Policy, PolicySet};
use crate::state::{FailurePolicy, INSTALLED_NAME, Installation, RegistrationMode};

/// What the names of usher's own entries end in, which tells them from the chart's.
pub const ENTRY_SUFFIX: &str = ".derived.placement.usher";

/// The chart's entries that usher's own replace.
pub const SWITCHED_OFF_ENTRIES: [&str; 9] = [
    "pods.placement.usher",
    "system-pods.placement.usher",
    "daemonsets.placement.usher",
    "system-daemonsets.placement.usher",
    "check-pods.placement.usher",
    "check-system-pods.placement.usher",
    "workloads.placement.usher",
    "new-policies.placement.usher",
    "changed-policies.placement.usher",
];

/// An entry that fails open waits no longer than this.
const OPEN_TIMEOUT_SECONDS: u8 = 2;

/// One of the three webhook configurations that the chart makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Configuration {
    /// The MutatingWebhookConfiguration `usher`.
    Mutating,
    /// The MutatingWebhookConfiguration whose name sorts last. The API server does not come back to
    /// a webhook that it has skipped, so entries with a condition on the pod must see it last.
    Late,
    /// The ValidatingWebhookConfiguration `usher`.
    Validating,
}

impl Configuration {
    /// All three.
    pub const ALL: [Self; 3] = [Self::Mutating, Self::Late, Self::Validating];

    /// The object's name.
    pub fn name(self) -> &'static str {
        if self == Self::Late { "zzzz-usher" } else { INSTALLED_NAME }
    }

    /// The URL path of the objects of its kind.
    pub fn collection(self) -> String {
        format!("/apis/admissionregistration.k8s.io/v1/{}s", self.kind().to_lowercase())
    }

    /// The object's kind.
    pub fn kind(self) -> &'static str {
        match self {
            Self::Mutating | Self::Late => "MutatingWebhookConfiguration",
            Self::Validating => "ValidatingWebhookConfiguration",
        }
    }
}

/// An entry of a configuration's `webhooks`, without its `clientConfig`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct WebhookEntry {
    /// The configuration that it belongs in.
    #[serde(skip)]
    pub configuration: Configuration,
    /// Its name, which ends in [`ENTRY_SUFFIX`].
    pub name: String,
    admission_review_versions: [&'static str; 1],
    side_effects: &'static str,
    failure_policy: FailurePolicy,
    timeout_seconds: u8,
    #[serde(skip_serializing_if = "Option::is_none")]
    reinvocation_policy: Option<&'static str>,
    rules: Value,
    namespace_selector: LabelSelector,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    match_conditions: Vec<Value>,
}

/// Every entry that usher wants.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Registration {
    /// The entries, in the order in which they are called.
    pub entries: Vec<WebhookEntry>,
}

impl Registration {
    /// The entries for these policies. Without the late configuration, no entry reads the pod before
    /// `/mutate`.
    pub fn derive(
        set: &PolicySet,
        facts: &ClusterFacts,
        settings: &Installation,
        has_late: bool,
    ) -> Self {
        if settings.registration == RegistrationMode::Static {
            return Self::default();
        }
        let system = SystemExclusion { names: &facts.system_names, globs: &system_globs(set) };
        let find = |path, test: fn(&Policy) -> bool| NeedFinder { set, facts, path }.find(test);
        let enforced_only = |needs| Needs { observed: Vec::new(), ..needs };
        let (pods, templates) = (Some(PodPath::Pod), Some(PodPath::DaemonSetTemplate));
        let has_pools = !set.pools().all().is_empty();
        let mut writer = EntryWriter { settings, system: &system, has_late, entries: Vec::new() };

        writer.add(&RequestClass::new_pods("pods", Hook::Mutate), find(pods, |_| true));
        let updates = RequestClass::pod_updates(
            "pod-updates",
            Hook::Mutate,
            requests::is_restored_or_gated(has_pools),
        );
        writer.add(&updates, enforced_only(find(pods, |_| true)));
        writer.add(
            &RequestClass::daemon_sets("daemonsets", requests::writes_template()),
            find(templates, |_| true),
        );
        // What usher has changed stays its business, even once no policy covers it.
        writer.add_open(&RequestClass::pod_updates(
            "placed-pods",
            Hook::Mutate,
            requests::is_restored(),
        ));
        writer.add_open(&RequestClass::daemon_sets(
            "placed-daemonsets",
            requests::writes_placed_template(),
        ));

        let required = find(pods, |policy| {
            policy.requires_anything() && policy.is_enforced_anywhere() && !policy.reads_constraints
        });
        writer.add(&RequestClass::new_pods("check-pods", Hook::Validate), enforced_only(required));
        let updates = RequestClass::pod_updates(
            "check-pod-updates",
            Hook::Validate,
            requests::could_newly_reach(),
        );
        writer.add(&updates, enforced_only(find(pods, |_| false)));
        let warns = |policy: &Policy| {
            let mut modes = policy.rollout.iter().map(|stage| stage.mode).chain([policy.mode]);
            policy.requires_anything()
                || policy.inject.substitutes()
                || modes.any(|mode| mode == Mode::Warn)
        };
        let Needs { enforced, observed, system } = find(None, warns);
        let observed = enforced.into_iter().chain(observed).collect();
        writer.add(&RequestClass::workloads(), Needs { enforced: Vec::new(), observed, system });
        writer.push(&RequestClass::policies(), "policies".into(), Filter::default(), false);
        Self { entries: writer.entries }
    }

    /// The entries of one configuration.
    pub fn of(&self, configuration: Configuration) -> impl Iterator<Item = &WebhookEntry> {
        self.entries.iter().filter(move |entry| entry.configuration == configuration)
    }
}

struct EntryWriter<'a> {
    settings: &'a Installation,
    system: &'a SystemExclusion<'a>,
    has_late: bool,
    entries: Vec<WebhookEntry>,
}

impl EntryWriter<'_> {
    fn add(&mut self, class: &RequestClass, Needs { enforced, observed, system }: Needs) {
        let reads_pods = self.has_late || class.hook == Hook::Validate;
        let builder = || FilterBuilder::new(self.system, reads_pods, class.gate.is_none());
        let mut ordinary = builder();
        let lists = [
            ("", ordinary.build(enforced), false),
            ("open-", ordinary.build(observed), true),
            ("system-", builder().build(system), true),
        ];
        for (prefix, filters, is_open) in lists {
            for (at, filter) in filters.into_iter().enumerate() {
                self.push(class, format!("{prefix}{}-{}", class.name, at + 1), filter, is_open);
            }
        }
    }

    fn add_open(&mut self, class: &RequestClass) {
        self.push(class, class.name.into(), Filter::default(), true);
    }

    fn push(&mut self, class: &RequestClass, name: String, filter: Filter, is_open: bool) {
        let Installation { namespace, namespace_selector, timeout_seconds, failure_policy, .. } =
            self.settings;
        let mut namespaces = filter.namespaces;
        namespaces.push(Requirement::new(
            NAMESPACE_NAME_LABEL,
            Operator::NotIn,
            [namespace.clone()],
        ));
        // A policy is checked wherever it is stored, since it takes effect once its namespace is covered.
        if class.name != "policies" {
            namespaces.extend(requirements(namespace_selector));
        }
        let condition = super::cel::all(class.gate.clone().into_iter().chain(filter.condition));
        self.entries.push(WebhookEntry {
            configuration: match class.hook {
                Hook::Mutate if filter.reads_pod => Configuration::Late,
                Hook::Mutate => Configuration::Mutating,
                Hook::Validate => Configuration::Validating,
            },
            name: name + ENTRY_SUFFIX,
            admission_review_versions: ["v1"],
            side_effects: "None",
            failure_policy: if is_open { FailurePolicy::Ignore } else { *failure_policy },
            timeout_seconds: if is_open {
                OPEN_TIMEOUT_SECONDS.min(*timeout_seconds)
            } else {
                *timeout_seconds
            },
            reinvocation_policy: (class.hook == Hook::Mutate).then_some("IfNeeded"),
            rules: class.rules.clone(),
            namespace_selector: LabelSelector {
                match_expressions: namespaces,
                ..LabelSelector::default()
            },
            match_conditions: condition
                .map(|it| json!({"name": "concerns-usher", "expression": it}))
                .into_iter()
                .collect(),
        });
    }
}
