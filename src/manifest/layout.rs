//! Layouts: where each kind of custom resource holds the placement of its pods.
//!
//! Fields marked `schemars(skip)` describe the habits of single operators. Only `layouts.yaml` can
//! use them, because a user's layout is checked against the schema.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use json_patch::jsonptr::PointerBuf;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};
use wildmatch::WildMatch;

use crate::placement::syntax;
use crate::workload::Kind;

pub(super) static BUILT_IN_LAYOUTS: LazyLock<Vec<Layout>> =
    LazyLock::new(|| crate::yaml::embedded(include_str!("layouts.yaml")));

/// Where one kind of custom resource holds the placement of its pods.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Layout {
    /// The API group, without a version. It may be a glob.
    pub group: String,
    /// The kind. It may be a glob.
    pub kind: String,
    /// Placement fields that the kind does not have at any site.
    #[serde(default)]
    pub lacks: Vec<PlacementField>,
    /// Fields of its sites that mean something else than in a pod spec. usher does not read them.
    #[serde(default)]
    pub ignore: Vec<String>,
    /// The workload that the operator makes for the pods. By default the resource itself owns them.
    pub workload: Option<OperatorWorkload>,
    /// Labels that the operator gives the pods. `$(name)` stands for the resource's name.
    #[serde(default)]
    pub labels: BTreeMap<String, String>,
    /// The maps that hold placement fields. A kind with no sites is left alone.
    #[serde(default)]
    pub sites: Vec<LayoutSite>,
    /// The one API version that the layout is for.
    #[schemars(skip)]
    pub(super) version: Option<String>,
    /// Where the sites' paths start.
    #[serde(default)]
    #[schemars(skip)]
    pub(super) root: String,
}

/// One place in a custom resource that holds placement fields.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct LayoutSite {
    /// Keys joined by dots. `[*]` after a key stands for each entry of its list or map.
    pub path: String,
    /// Further keys below `path`, which usher adds if they are absent.
    #[serde(default)]
    pub make: String,
    /// The pod spec that this site overrides. The site is then placed only if it sets placement itself.
    #[serde(default)]
    pub extends: String,
    /// Whether a `metadata` beside the site holds the pods' labels and annotations.
    #[serde(default)]
    pub has_metadata: bool,
    /// Placement fields that this site does not have.
    #[serde(default)]
    pub lacks: Vec<PlacementField>,
    /// The workload of this site's pods, in place of the layout's.
    pub workload: Option<OperatorWorkload>,
    /// Labels of this site's pods, in addition to the layout's.
    #[serde(default)]
    pub labels: BTreeMap<String, String>,
    /// The site makes pods only if one of these paths is set, or as `PATH=TEXT` holds that text.
    #[serde(default)]
    #[schemars(skip)]
    pub(super) when: Vec<String>,
    /// The site makes no pods if one of these holds.
    #[serde(default)]
    #[schemars(skip)]
    pub(super) unless: Vec<String>,
    /// The maps that hold the pods' `labels` and `annotations`. Later ones win.
    #[serde(default)]
    #[schemars(skip)]
    pub(super) metadata: Vec<String>,
    /// The maps that the site inherits pod spec fields from. Later ones win.
    #[serde(default)]
    #[schemars(skip)]
    pub(super) inherits: Vec<String>,
    /// How the operator combines those with the site's own fields.
    #[serde(default)]
    #[schemars(skip)]
    pub(super) merge: MergeRule,
    /// Fields of a pod spec that the resource keeps elsewhere, each with its path there.
    #[serde(default)]
    #[schemars(skip)]
    pub(super) fields: BTreeMap<String, String>,
    /// What the operator uses for a field of the pod spec that is not set.
    #[serde(default)]
    #[schemars(skip)]
    pub(super) defaults: Map<String, Value>,
    /// The main container, which the operator adds.
    #[schemars(skip)]
    pub(super) container: Option<MainContainer>,
    /// What the site must start as when usher adds it, because the CRD requires those fields.
    #[schemars(skip)]
    pub(super) required: Option<Value>,
    /// The pod template of another resource, which the operator uses while this site is absent.
    #[schemars(skip)]
    pub(super) replaces: Option<ParentTemplate>,
}

/// The workload that an operator's pods belong to.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OperatorWorkload {
    /// Its kind, such as StatefulSet.
    pub kind: String,
    /// Its name. `$(name)` stands for the resource's name, which is also the default.
    pub name: Option<String>,
}

/// The name of the container that an operator adds, and the paths that may hold its settings.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct MainContainer {
    pub name: String,
    pub image: Vec<String>,
    pub resources: Vec<String>,
}

/// A pod template in another resource of the same API group and namespace.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ParentTemplate {
    pub kind: String,
    pub name: String,
    pub path: String,
}

/// How an operator combines a field that a site sets with the one that it inherits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
pub(super) enum MergeRule {
    /// The site's field replaces the inherited one whole.
    #[default]
    Replace,
    /// Maps are merged, and a list replaces a list. This is the rule of `extends`.
    MergePatch,
    /// Maps are merged, and so are the items of two lists that have the same index.
    ByIndex,
    /// Node selectors are merged, tolerations are appended, and any other field is replaced.
    Append,
}

impl MergeRule {
    /// Combines the site's `own` value of a pod spec's field into the inherited one.
    pub fn apply(self, field: &str, inherited: &mut Value, own: &Value) {
        match (self, inherited, own) {
            (Self::ByIndex, Value::Object(inherited), Value::Object(own)) => {
                for (key, own) in own {
                    self.apply(field, inherited.entry(key).or_insert(Value::Null), own);
                }
            }
            (Self::ByIndex, Value::Array(inherited), Value::Array(own)) => {
                inherited.resize(inherited.len().max(own.len()), Value::Null);
                inherited.iter_mut().zip(own).for_each(|(item, own)| self.apply(field, item, own));
            }
            (Self::Append, Value::Array(inherited), Value::Array(own))
                if field == "tolerations" =>
            {
                let added = Vec::from_iter(own.iter().filter(|t| !inherited.contains(t)).cloned());
                inherited.extend(added);
            }
            (Self::Append, inherited, own) if field == "nodeSelector" => {
                json_patch::merge(inherited, own);
            }
            (Self::MergePatch, inherited, own) => json_patch::merge(inherited, own),
            (_, inherited, own) => inherited.clone_from(own),
        }
    }
}

/// A field of a pod spec that policies can change.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum PlacementField {
    Tolerations,
    NodeSelector,
    Affinity,
    TopologySpreadConstraints,
    SchedulerName,
}

impl PlacementField {
    /// The field's key in a pod spec.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Tolerations => "tolerations",
            Self::NodeSelector => "nodeSelector",
            Self::Affinity => "affinity",
            Self::TopologySpreadConstraints => "topologySpreadConstraints",
            Self::SchedulerName => "schedulerName",
        }
    }

    /// The key of every placement field.
    pub fn names() -> impl Iterator<Item = &'static str> {
        use PlacementField::*;
        [Tolerations, NodeSelector, Affinity, TopologySpreadConstraints, SchedulerName]
            .iter()
            .map(Self::name)
    }
}

impl Layout {
    pub(super) fn is_for(&self, group: &str, version: &str, kind: &str) -> bool {
        WildMatch::new(&self.group).matches(group)
            && WildMatch::new(&self.kind).matches(kind)
            && self.version.as_ref().is_none_or(|only| only == version)
    }

    /// The fields of a user's layout that can never work, each with the reason.
    pub fn errors(&self) -> Vec<(PointerBuf, &'static str)> {
        let mut errors = Vec::new();
        let mut check = |is_valid: bool, at: &[&str], cause| {
            if !is_valid {
                errors.push((PointerBuf::from_tokens(at.iter().copied()), cause));
            }
        };
        let is_kind = |kind: &str| !kind.is_empty() && !kind.contains(['/', '.', ' ']);
        let one_word = "a kind is one word, such as SparkApplication";
        let version = "a group has no version: leave out the `/` and what follows";
        check(!self.group.contains('/'), &["group"], version);
        check(!self.group.contains(' '), &["group"], "a group has no spaces");
        check(is_kind(&self.kind), &["kind"], one_word);
        let built_in = "a built-in kind cannot be given a layout";
        check(Kind::named(&self.group, &self.kind).is_none(), &["kind"], built_in);

        let is_key = |key: &str| !key.is_empty() && !key.contains(|c| "[]*$/{} ".contains(c));
        let is_plain = |path: &str| path.is_empty() || path.split('.').all(is_key);
        let is_step = |step: &str| is_key(step.strip_suffix("[*]").unwrap_or(step));
        let path = "a path is keys joined by dots, as in `spec.driver`, with no `$`, `/` or leading \
            dot, and only `path` may have `[*]` after a key";
        let indexes = Vec::from_iter((0..self.sites.len()).map(|index| index.to_string()));
        let mut pods = vec![(vec![], &self.workload, &self.labels)];
        for (index, site) in indexes.iter().zip(&self.sites) {
            check(site.path.split('.').all(is_step), &["sites", index, "path"], path);
            check(is_plain(&site.make), &["sites", index, "make"], path);
            check(is_plain(&site.extends), &["sites", index, "extends"], path);
            pods.push((vec!["sites", index], &site.workload, &site.labels));
        }

        let is_text = |text: &String| !text.replace("$(name)", "").contains('$');
        let placeholder = "the only placeholder that a layout can use is `$(name)`";
        for (parent, workload, labels) in pods {
            let at = |rest: &[_]| [&parent[..], rest].concat();
            if let Some(OperatorWorkload { kind, name }) = workload {
                check(is_kind(kind), &at(&["workload", "kind"]), one_word);
                check(name.iter().all(is_text), &at(&["workload", "name"]), placeholder);
            }
            for (key, value) in labels {
                let invalid = "this is not a valid label key";
                check(syntax::key_error(key).is_none(), &at(&["labels", key]), invalid);
                check(is_text(value), &at(&["labels", key]), placeholder);
            }
        }
        errors
    }
}
