//! The reasons that `fit` gives, in words.

use crate::placement::{NodeSelector, NodeSelectorTerm, PodAffinityTerm, Quantity, Requirement};
use crate::scheduler::{Amount, Blocker, ClaimError, Floor, Rejection, Unprovided};
use crate::state::Node;
use crate::state::snapshot::SnapshotPod;

/// One rejection, at three distances.
pub(crate) struct Words {
    /// For this node.
    pub exact: String,
    /// The same for every node that is rejected alike.
    pub general: String,
    /// Ends the sentence "It is ruled out by".
    pub cause: String,
}

pub(crate) fn words(rejection: Rejection, node: &Node) -> Words {
    let words = |general: String, detail: String, cause: &str| Words {
        exact: format!("{general}{detail}"),
        general,
        cause: cause.to_owned(),
    };
    let same = |general: String, cause: &str| words(general, String::new(), cause);
    match rejection {
        Rejection::Cordoned => same("cordoned".into(), "a cordon"),
        Rejection::NodeName(name) => {
            same(format!("the pod's nodeName is {name}"), &format!("the nodeName {name}"))
        }
        Rejection::Taint(taint) => Words {
            exact: format!("untolerated taint {taint}"),
            general: format!("untolerated taint {}=*:{}", taint.key, taint.effect),
            cause: format!("the taint {}", taint.key),
        },
        Rejection::Selector { key, value } => words(
            format!("needs label {key}={value}"),
            has(node, [key]),
            &format!("the nodeSelector {key}={value}"),
        ),
        Rejection::NodeAffinity(terms) => {
            let unmet = unmet(terms, node);
            let needs = match terms.node_selector_terms.len() {
                1 => NodeSelectorTerm::of(unmet.iter().copied().cloned()).to_string(),
                _ => terms.to_string(),
            };
            let keys = unmet.iter().map(|requirement| requirement.key.as_str());
            words(
                format!("node affinity needs {needs}"),
                has(node, keys),
                &format!("the node affinity {needs}"),
            )
        }
        Rejection::Port { port, holder } => words(
            format!("host port {port} is taken"),
            format!(" by {}", name(holder)),
            &format!("host port {port} being taken"),
        ),
        Rejection::PodCount { limit } => words(
            "at its limit of pods".into(),
            format!(" ({limit})"),
            "the limit of pods on a node",
        ),
        Rejection::Resource { name, needs, allocatable: Quantity(0), .. } => same(
            format!("needs {}, node has none", amount(name, needs)),
            &format!("having no {}", resource(name)),
        ),
        Rejection::Resource { name, needs, left, allocatable } => words(
            format!("needs {}", amount(name, needs)),
            format!(", {} left of {}", Amount(name, left), Amount(name, allocatable)),
            &match needs > allocatable {
                true => format!("being too small for {}", amount(name, needs)),
                false => format!("too little free {}", resource(name)),
            },
        ),
        Rejection::ClaimInUse { claim, holder } => same(
            format!("claim {claim} is ReadWriteOncePod, and {} has it", name(holder)),
            &format!("claim {claim} being in use"),
        ),
        Rejection::VolumeAffinity { claim, volume, terms } => words(
            format!("claim {claim} has volume {}, which needs {terms}", volume.name),
            has(node, unmet(terms, node).iter().map(|requirement| requirement.key.as_str())),
            &format!("where the volume of claim {claim} is"),
        ),
        Rejection::VolumeZone { claim, volume, key, zones } => words(
            format!("claim {claim} has volume {}, which is in {key}={zones}", volume.name),
            has(node, [key]),
            &format!("where the volume of claim {claim} is"),
        ),
        Rejection::NoVolume { claim, class, why } => {
            let why = match why {
                Unprovided::Elsewhere(other) => {
                    format!("its volume is being made for node {other}")
                }
                Unprovided::NoProvisioner => {
                    format!("no spare volume of class {} suits it here", class.name)
                }
                Unprovided::OutsideTopologies(terms) => {
                    format!("class {} makes volumes only for {terms}", class.name)
                }
            };
            same(
                format!("claim {claim} is unbound, and {why}"),
                &format!("having no volume for claim {claim}"),
            )
        }
        Rejection::SpreadLabel(constraint) => {
            let key = &constraint.topology_key;
            same(
                format!("spread needs the label {key}"),
                &format!("having no label {key} to spread over"),
            )
        }
        Rejection::Skew { constraint, count, floor } => {
            let key = &constraint.topology_key;
            let floor = match floor {
                Floor::Emptiest { domain, count } => format!("{domain} has {count}"),
                Floor::TooFewDomains(domains) => format!(
                    "minDomains is {} with only {domains}",
                    constraint.min_domains.unwrap_or(1)
                ),
            };
            let (skew, domain) = (constraint.max_skew, node.labels.value(key).unwrap_or_default());
            let rule = format!("spread over {key} would pass maxSkew {skew}");
            Words {
                exact: format!("{rule}: {domain} has {count}, {floor}"),
                general: format!("{rule}, as {floor}"),
                cause: format!("topology spread over {key}"),
            }
        }
        Rejection::PodAffinity { term, anywhere } => {
            let none = if anywhere { "" } else { ", and there is none anywhere" };
            same(
                format!(
                    "pod affinity needs {} in the same {}{none}",
                    pods(term),
                    term.topology_key
                ),
                "pod affinity",
            )
        }
        Rejection::PodAntiAffinity { term, other } => words(
            format!("anti-affinity to {} in the same {}", pods(term), term.topology_key),
            format!(": {}", name(other)),
            "pod anti-affinity",
        ),
        Rejection::ExistingPodAntiAffinity { term, by } => words(
            format!("anti-affinity of {} in the same {}", by.workload(), term.topology_key),
            format!(": {}", name(by)),
            "other pods' anti-affinity",
        ),
    }
}

/// What stops the pod, and what would end that.
pub(super) fn blocker(blocker: Blocker) -> (String, String) {
    match blocker {
        Blocker::Gate(gate) => (
            format!("it has the scheduling gate {gate}"),
            format!("have the scheduling gate {gate} lifted"),
        ),
        Blocker::ConflictingNames => (
            "its node affinity asks for a node with two names".into(),
            "name one node in each term's matchFields".into(),
        ),
        Blocker::ClaimAwaited { volume } => (
            format!("the claim of ephemeral volume {volume} has not been made"),
            format!("see in the pod's events why the claim of volume {volume} was not made"),
        ),
        Blocker::Claim { name, error } => {
            let replace = format!("replace claim {name}");
            let (state, cure) = match error {
                ClaimError::Missing => ("does not exist".into(), format!("create claim {name}")),
                ClaimError::Terminating => ("is being deleted".into(), replace),
                ClaimError::NotOwned => (
                    "was not made for this pod".into(),
                    format!("delete claim {name}, or rename the volume"),
                ),
                ClaimError::Lost { volume } | ClaimError::VolumeMissing { volume } => (
                    format!("is bound to volume {volume}, which does not exist"),
                    format!("restore volume {volume}"),
                ),
                ClaimError::Unbound { class: "", .. } => (
                    "is unbound, and has no storage class".into(),
                    format!("give claim {name} a storage class or a volume"),
                ),
                ClaimError::Unbound { class, class_exists: false } => (
                    format!("is unbound, and its storage class {class} does not exist"),
                    format!("create storage class {class}"),
                ),
                ClaimError::Unbound { class, .. } => (
                    format!("of class {class} is unbound"),
                    format!("get claim {name} bound (its events say why it is not)"),
                ),
            };
            (format!("claim {name} {state}"), cure)
        }
    }
}

/// What the node lacks of the term that it comes closest to.
pub(super) fn unmet<'a>(terms: &'a NodeSelector, node: &Node) -> Vec<&'a Requirement> {
    let lacking = |term: &'a NodeSelectorTerm| -> Vec<_> {
        let labels =
            term.match_expressions.iter().filter(|r| !r.matches(node.labels.value(&r.key)));
        labels.chain(term.match_fields.iter().filter(|r| !r.matches(Some(&node.name)))).collect()
    };
    let usable = terms.node_selector_terms.iter().filter(|term| !term.is_empty());
    usable.map(lacking).min_by_key(Vec::len).unwrap_or_default()
}

/// The node's own value of the first of these labels that it has.
fn has<'k>(node: &Node, keys: impl IntoIterator<Item = &'k str>) -> String {
    let found = keys
        .into_iter()
        .find_map(|key| Some(format!(", node has {key}={}", node.labels.value(key)?)));
    found.unwrap_or_default()
}

pub(super) fn pods(term: &PodAffinityTerm) -> String {
    match &term.label_selector {
        None => "a pod that no selector names".into(),
        Some(selector) if selector.is_empty() => "any pod".into(),
        Some(selector) => format!("a pod with {selector}"),
    }
}

pub(super) fn name(pod: &SnapshotPod) -> String {
    let leaving = if pod.is_terminating() { " (terminating)" } else { "" };
    format!("{}/{}{leaving}", pod.namespace, pod.name)
}

pub(crate) fn resource(name: &str) -> &str {
    if name == "cpu" { "CPU" } else { name }
}

pub(super) fn amount(name: &str, quantity: Quantity) -> String {
    format!("{} {}", Amount(name, quantity), resource(name))
}

/// As "a, b and c", or with more than `most` as "a, b and 7 more".
pub fn listed(items: &[impl AsRef<str>], most: usize) -> String {
    let mut shown: Vec<&str> = items.iter().take(most).map(AsRef::as_ref).collect();
    let more = format!("{} more", items.len() - shown.len());
    if items.len() > most {
        shown.push(&more);
    }
    match shown.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => shown.concat(),
    }
}
