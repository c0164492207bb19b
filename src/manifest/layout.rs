//! The table of custom resources that have a layout of their own.

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::Deserialize;
use wildmatch::WildMatch;

use crate::workload::Kind;

pub(super) static SHIPPED: LazyLock<Vec<Layout>> =
    LazyLock::new(|| crate::yaml::embedded(include_str!("layouts.yaml")));

/// Where one kind of custom resource holds placement.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct Layout {
    /// The API group, with no version. A glob.
    pub group: String,
    /// The kind. A glob.
    pub kind: String,
    /// Placement fields that the kind has nowhere.
    #[serde(default)]
    pub lacks: Vec<Field>,
    /// Fields of its sites that are not what a pod spec means by that name, and so are not read.
    #[serde(default)]
    pub ignore: Vec<String>,
    /// The objects that hold placement fields. With none, the kind is left alone.
    #[serde(default)]
    pub sites: Vec<SitePath>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SitePath {
    /// Keys joined by dots. `[*]` after a key stands for each entry of its list or map.
    pub path: String,
    /// Further keys below `path`, which are made if they are absent.
    #[serde(default)]
    pub make: String,
    /// The pod spec that this one is laid over. It is then placed only if it sets placement itself.
    #[serde(default)]
    pub extends: String,
    /// Whether a `metadata` beside it holds the pods' labels and annotations.
    #[serde(default)]
    pub has_metadata: bool,
    /// Placement fields that this site does not have.
    #[serde(default)]
    pub lacks: Vec<Field>,
}

/// A pod spec's placement fields.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Field {
    Tolerations,
    NodeSelector,
    Affinity,
    TopologySpreadConstraints,
    SchedulerName,
}

impl Field {
    pub const NAMES: [&str; 5] =
        ["tolerations", "nodeSelector", "affinity", "topologySpreadConstraints", "schedulerName"];

    pub(super) fn name(&self) -> String {
        Self::NAMES.get(*self as usize).copied().unwrap_or_default().to_owned()
    }
}

impl Layout {
    pub(super) fn is_for(&self, group: &str, kind: &str) -> bool {
        WildMatch::new(&self.group).matches(group) && WildMatch::new(&self.kind).matches(kind)
    }

    /// Each field that could never mean what was intended, as its dotted path, and why.
    pub fn flaws(&self) -> Vec<(String, &'static str)> {
        let mut flaws = Vec::new();
        if self.group.contains('/') {
            flaws.push((
                "group".into(),
                "a group has no version: leave out the `/` and what follows",
            ));
        }
        if self.kind.is_empty() || self.kind.contains(['/', '.', ' ']) {
            flaws.push(("kind".into(), "a kind is one word, such as SparkApplication"));
        } else if Kind::named(&self.group, &self.kind).is_some() {
            flaws.push(("kind".into(), "a built-in kind cannot be given a layout"));
        }
        for (at, site) in self.sites.iter().enumerate() {
            let cause = "a path is keys joined by dots, as in `spec.driver`, with no `$`, `/` or \
                leading dot, and only `path` may have `[*]` after a key";
            flaws.extend(site.malformed().map(|field| (format!("sites.{at}.{field}"), cause)));
        }
        flaws
    }
}

impl SitePath {
    /// Those of its fields that hold anything but keys, and `[*]` where that may stand.
    fn malformed(&self) -> impl Iterator<Item = &'static str> {
        let is_key = |key: &str| !key.is_empty() && !key.contains(|c| "[]*$/{} ".contains(c));
        let is_plain = |path: &str| path.is_empty() || path.split('.').all(is_key);
        let is_step = |step: &str| is_key(step.strip_suffix("[*]").unwrap_or(step));
        let fields = [
            ("path", self.path.split('.').all(is_step)),
            ("make", is_plain(&self.make)),
            ("extends", is_plain(&self.extends)),
        ];
        fields.into_iter().filter(|(_, is_good)| !is_good).map(|(name, _)| name)
    }
}
