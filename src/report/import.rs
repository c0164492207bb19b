//! The policies that do what namespaces' annotations ask of the in-tree admission plugins.

use foldhash::HashMap;
use serde_json::{Value, json};

use crate::placement::{
    Effect, Labels, Placement, PodSpec, Taint, Text, Toleration, TolerationOperator,
};
use crate::policy::{API_VERSION, Scope, SystemNamespaces, compile, is_template};
use crate::state::{Installation, NamespaceRefusal, NamespaceRules, PluginAnnotations, State};

/// The most node labels, and the most tolerations, that are imported for one namespace.
pub const MAX_IMPORTED_ENTRIES: usize = 200;
/// With the limit above, this keeps a policy within the 256 KiB that `kubectl apply` can store.
const NAMESPACES_PER_POLICY: usize = 1000;

/// What `usher import` makes of some namespaces.
#[derive(Debug, Default)]
pub struct Import {
    /// The manifests of valid ClusterUsherPolicies, in the order of their first namespaces.
    pub policies: Vec<Value>,
    /// Where the policies do not do what the annotations do, in the order of the namespaces.
    pub differences: Vec<(Text, ImportDifference)>,
    /// Whether some namespace has an annotation for PodTolerationRestriction.
    pub restricts_tolerations: bool,
}

/// A way in which the imported policies treat a namespace's pods otherwise than the plugins do.
#[derive(Debug)]
pub enum ImportDifference {
    /// The annotation with this key cannot be parsed, so its plugin refuses every pod.
    InvalidAnnotation(&'static str),
    /// The selector has more than [`MAX_IMPORTED_ENTRIES`] labels, and is left out.
    TooManyLabels,
    /// There are more than [`MAX_IMPORTED_ENTRIES`] default tolerations, and they are left out.
    TooManyTolerations,
    /// No policy may hold this default toleration, for this reason, so it is left out.
    InvalidToleration(Toleration, String),
    /// This default toleration loses to the API server's own, so it is left out.
    ShorterThanServerDefault(Toleration),
    /// The namespace limits its pods' tolerations, which no policy can.
    Whitelist,
    /// The namespace has a policy, but its pods are admitted without it while usher is down.
    SystemNamespace,
    /// The namespace has a policy, but the API server never asks usher about its pods.
    NotCovered,
}

/// Imports the annotations of every namespace, or of the `only` one. Their names must be valid.
pub fn import(
    state: &State,
    only: Option<&str>,
    usher: &Installation,
    system: &SystemNamespaces,
) -> Import {
    let wanted = state.namespaces().filter(|it| only.is_none_or(|only| it.name == only));
    let mut annotated =
        Vec::from_iter(wanted.filter_map(|it| Some((&it.name, it.annotations.as_deref()?))));
    annotated.sort_unstable_by_key(|(name, _)| *name);

    let mut import = Import::default();
    let mut groups = HashMap::<(Labels, Vec<Toleration>), Vec<&Text>>::default();
    for (name, annotations) in annotated {
        let mut differences = Vec::new();
        let mut rules = parse(annotations, &mut differences);
        import.restricts_tolerations |=
            !(rules.default_tolerations.is_empty() && rules.tolerations_whitelist.is_empty());
        if !allows_everything(&rules) {
            differences.push(ImportDifference::Whitelist);
        }
        let mut selector =
            rules.node_selector.take().map_or_else(Labels::default, |it| it.selector);
        if selector.len() > MAX_IMPORTED_ENTRIES {
            differences.push(ImportDifference::TooManyLabels);
            selector = Labels::default();
        }
        let tolerations = tolerations(rules.default_tolerations, &mut differences);
        if !(selector.is_empty() && tolerations.is_empty()) {
            groups.entry((selector, tolerations)).or_default().push(name);
            if !usher.covers(name, state) {
                differences.push(ImportDifference::NotCovered);
            } else if system.contains(name) {
                differences.push(ImportDifference::SystemNamespace);
            }
        }
        import.differences.extend(differences.into_iter().map(|found| (name.clone(), found)));
    }

    let mut policies = Vec::new();
    for ((node_selector, tolerations), names) in groups {
        let inject = Placement { node_selector, tolerations, ..Placement::default() };
        for names in names.chunks(NAMESPACES_PER_POLICY) {
            if let [first, others @ ..] = names {
                policies.push((*first, manifest(first, others, &inject)));
            }
        }
    }
    policies.sort_unstable_by_key(|(first, _)| *first);
    import.policies = policies.into_iter().map(|(_, policy)| policy).collect();
    import
}

/// If an annotation is invalid, a valid selector is still kept, since it only holds pods back.
fn parse(annotations: &PluginAnnotations, found: &mut Vec<ImportDifference>) -> NamespaceRules {
    annotations.rules().unwrap_or_else(|refusal| {
        if let NamespaceRefusal::InvalidAnnotation(key) = refusal {
            found.push(ImportDifference::InvalidAnnotation(key));
        }
        let node_selector = annotations.node_selector().ok().flatten();
        NamespaceRules { node_selector, ..NamespaceRules::default() }
    })
}

fn allows_everything(rules: &NamespaceRules) -> bool {
    let mut pod = PodSpec::default();
    pod.placement.tolerations.push(Toleration::exists("", Effect::Unset, None));
    rules.validate(&pod).is_ok()
}

/// The tolerations with which a policy gives a pod the same nodes and eviction times as the plugin.
fn tolerations(defaults: Vec<Toleration>, found: &mut Vec<ImportDifference>) -> Vec<Toleration> {
    if defaults.len() > MAX_IMPORTED_ENTRIES {
        found.push(ImportDifference::TooManyTolerations);
        return Vec::new();
    }
    // The plugin merges its defaults into a pod that already has the API server's two.
    let servers = Toleration::DEFAULT_KEYS
        .map(|key| Toleration::exists(key, Effect::NoExecute, Some(Toleration::DEFAULT_SECONDS)));
    let mut rules = NamespaceRules::default();
    for toleration in defaults {
        let seconds = toleration.toleration_seconds;
        if let Some(cause) = why_invalid(&toleration) {
            found.push(ImportDifference::InvalidToleration(toleration, cause));
        } else if seconds.is_some_and(|seconds| seconds < Toleration::DEFAULT_SECONDS)
            && servers.iter().any(|server| server.covers(&toleration))
        {
            found.push(ImportDifference::ShorterThanServerDefault(toleration));
        } else {
            rules.default_tolerations.push(toleration);
        }
    }
    let mut pod = PodSpec::default();
    pod.placement.tolerations.extend(servers);
    rules.add_tolerations(&mut pod);

    // usher gives the API server's toleration the time of the first one in a policy that matches the
    // same taint. So where the plugin leaves it in front of such a one, the policy must repeat it.
    let (mut kept, added): (Vec<_>, Vec<_>) =
        pod.placement.tolerations.into_iter().partition(Toleration::is_server_default);
    kept.retain(|server| {
        let taint =
            Taint { key: server.key.clone(), effect: Effect::NoExecute, ..Taint::default() };
        added.iter().any(|toleration| toleration.tolerates(&taint))
    });
    kept.extend(added);

    // Namespaces agree even if they spell or order their tolerations differently.
    for toleration in kept.iter_mut().filter(|toleration| toleration.operator.is_unset()) {
        toleration.operator = TolerationOperator::Equal;
    }
    // The order decides only which eviction time counts.
    if kept.iter().all(|toleration| toleration.toleration_seconds.is_none()) {
        kept.sort_by_cached_key(ToString::to_string);
    }
    kept
}

fn why_invalid(toleration: &Toleration) -> Option<String> {
    // A policy would accept this as a substitution, which is not what it means to the plugin.
    if is_template(&toleration.value) {
        return Some("its value is not a valid label value".into());
    }
    let inject = Placement { tolerations: vec![toleration.clone()], ..Placement::default() };
    let error = compile(&manifest("default", &[], &inject)).err()?.into_iter().next()?;
    let field = error.path.0.last().filter(|field| field.to_index().is_err());
    Some(match field {
        Some(field) => format!("{}: {}", field.decoded(), error.message),
        None => format!("it {}", error.message),
    })
}

/// No namespace has a dot in its name, so no two of these policies have the same name.
fn manifest(first: &str, others: &[&Text], inject: &Placement) -> Value {
    let name = match others.len() {
        0 => format!("imported-{first}"),
        more => format!("imported-{first}.and-{more}-more"),
    };
    let namespaces = Vec::from_iter([first].into_iter().chain(others.iter().map(|it| it.as_str())));
    json!({
        "apiVersion": API_VERSION,
        "kind": Scope::Cluster.kind(),
        "metadata": {"name": name},
        "spec": {"match": {"namespaces": namespaces}, "inject": inject},
    })
}
