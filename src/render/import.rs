//! The output and the wording of `usher import`.

use crate::report::import::{Import, ImportDifference, MAX_IMPORTED_ENTRIES};
use crate::state::TOLERATIONS_WHITELIST;
use crate::yaml;

/// The policies as YAML documents. They have no comments, where an annotation's text could escape.
pub fn documents(import: &Import) -> String {
    Vec::from_iter(import.policies.iter().map(yaml::document)).join("---\n")
}

/// What could not be carried over for a namespace, and what to do about it.
pub fn warning(namespace: &str, difference: &ImportDifference) -> String {
    let rest = match difference {
        ImportDifference::InvalidAnnotation(key) => format!(
            "has an invalid annotation {key}, so its plugin refuses every pod there. usher will \
             admit them. Neither that annotation nor any toleration was imported. Correct it, and \
             import again"
        ),
        ImportDifference::TooManyLabels => format!(
            "has a node selector of more than {MAX_IMPORTED_ENTRIES} labels, which was not imported"
        ),
        ImportDifference::TooManyTolerations => format!(
            "has more than {MAX_IMPORTED_ENTRIES} default tolerations, which were not imported"
        ),
        ImportDifference::InvalidToleration(toleration, cause) => format!(
            "has the default toleration `{:.200}`, which was not imported because no policy may \
             hold it ({cause})",
            toleration.to_string()
        ),
        ImportDifference::ShorterThanServerDefault(toleration) => format!(
            "has the default toleration `{toleration}`, which was not imported. Under the plugin it \
             loses to the API server's own 300 seconds, but in a policy it would take effect. Add \
             it to a policy if you want pods to be evicted that soon"
        ),
        ImportDifference::Whitelist => format!(
            "limits its pods' tolerations with {TOLERATIONS_WHITELIST}, which was not imported \
             because usher has no such list. Without the plugin, its pods can tolerate any taint. \
             To keep them off some nodes, write a policy with `reserve` for those nodes"
        ),
        ImportDifference::SystemNamespace => "is a system namespace. Its policy applies, but \
             while usher is down its pods are admitted without it"
            .into(),
        ImportDifference::NotCovered => "is usher's own namespace or is outside the chart's \
             namespaceSelector, so its policy will have no effect. Keep its annotations, or put \
             the placement in its workloads"
            .into(),
    };
    format!("namespace {namespace} {rest}")
}

/// What the plugins do that no annotation shows, and how to go on.
pub fn notes(import: &Import) -> impl Iterator<Item = &'static str> {
    let is_empty = import.policies.is_empty();
    let notes = [
        (is_empty, "no namespace has a node selector or default tolerations to import"),
        (
            true,
            "the plugins' cluster-wide defaults and whitelists are in the API server's \
             configuration, which usher cannot read, so they were not imported",
        ),
        (
            import.restricts_tolerations,
            "PodTolerationRestriction also lets every pod that requests CPU or memory tolerate \
             node.kubernetes.io/memory-pressure. That ends when you turn the plugin off",
        ),
        (
            !is_empty,
            "preview these policies with `usher plan`, since they also change DaemonSets' \
             templates. Apply them and wait until they are Active before you turn off the plugins \
             or empty the annotations",
        ),
    ];
    notes.into_iter().filter_map(|(applies, note)| applies.then_some(note))
}
