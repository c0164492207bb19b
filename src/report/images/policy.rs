//! The policy that sends the pods of verified images to an architecture's nodes.

use serde_json::{Value, json};

use super::{ImageReport, LINUX};
use crate::placement::karpenter::{ARCH_LABEL, OS_LABEL};
use crate::policy::API_VERSION;

/// What the policy is to do.
#[derive(Clone, Copy, Debug)]
pub struct ImagePolicy<'a> {
    /// Whether it selects the nodes, where it would otherwise only prefer them.
    pub require: bool,
    /// The only namespace that it matches, if not all.
    pub namespace: Option<&'a str>,
}

/// The ClusterUsherPolicy, or `None` if no image was verified.
pub fn image_policy(report: &ImageReport, wanted: ImagePolicy) -> Option<Value> {
    let arch = report.arch;
    // No valid reference holds a wildcard, so each entry matches one image.
    let images = Vec::from_iter(report.verified().map(|(image, _)| image));
    images.first()?;

    let toleration =
        json!({"key": ARCH_LABEL, "operator": "Equal", "value": arch, "effect": "NoSchedule"});
    let mut spec = json!({"onConflict": "Skip", "inject": {"tolerations": [toleration]}});
    let mut add = |more: Value| json_patch::merge(&mut spec, &more);
    if wanted.require {
        add(json!({"inject": {"nodeSelector": {ARCH_LABEL: arch}}}));
        // A Windows pod can use such an image too. It conflicts with this, and so is left alone.
        if report.uses.by_workload.values().flatten().any(|(_, os)| *os != LINUX)
            || report.verified().any(|(_, it)| it.platforms.iter().any(|it| it.os != LINUX))
        {
            add(json!({"inject": {"nodeSelector": {OS_LABEL: LINUX}}}));
        }
        // A pod's choice by a label's old name would not count as a conflict.
        let exclude = report.uses.old_labels.iter();
        let exclude =
            Vec::from_iter(exclude.map(|it| json!({"constrainsNodeLabels": {it.0: it.1}})));
        if !exclude.is_empty() {
            add(json!({"exclude": exclude}));
        }
    } else {
        let is_arch = json!({"key": ARCH_LABEL, "operator": "In", "values": [arch]});
        let term = json!({"weight": 100, "preference": {"matchExpressions": [is_arch]}});
        let affinity = json!({"preferredDuringSchedulingIgnoredDuringExecution": [term]});
        add(json!({"inject": {"affinity": {"nodeAffinity": affinity}}}));
    }
    let mut name = format!("{arch}-images");
    if let Some(namespace) = wanted.namespace {
        add(json!({"match": {"namespaces": [namespace]}}));
        name = format!("{name}-{namespace}");
    }
    add(json!({"match": {"allImages": images}}));
    let metadata = json!({"name": name});
    Some(
        json!({"apiVersion": API_VERSION, "kind": "ClusterUsherPolicy", "metadata": metadata, "spec": spec}),
    )
}
