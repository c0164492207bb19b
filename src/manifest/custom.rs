//! Where a custom resource holds its pods' placement: by the table of layouts, and by shape.

use json_patch::jsonptr::PointerBuf;
use serde_json::Value;

use super::layout::{SHIPPED, SitePath};
use super::{Field, Layout, PodSpecPath};
use crate::workload::{Kind, group_and_kind};

/// OpenShift once served this in the core group, and old manifests still say so.
const LEGACY_KIND: &str = "DeploymentConfig";

/// What a manifest was found to hold.
#[derive(Debug, Default)]
pub struct Found {
    /// Those that are laid over another come first, while that other is still as it was typed.
    pub spots: Vec<Spot>,
    /// Fields that look like placement, and are in no site.
    pub strays: Vec<PointerBuf>,
    /// What is said of each path in a user's layout that leads to no map.
    pub misses: Vec<String>,
    /// What is said of each that would put placement where it cannot belong. These give no spots.
    pub misfits: Vec<String>,
}

/// A site, and how it differs from a whole pod spec.
#[derive(Debug, Default)]
pub struct Spot {
    pub site: PodSpecPath,
    base: Option<PointerBuf>,
    ignore: Vec<String>,
}

/// The sites of any manifest. Users' `layouts` come before those that usher ships.
pub fn find_sites(manifest: &Value, layouts: &[Layout]) -> Found {
    let (group, kind) = group_and_kind(manifest).unwrap_or_default();
    let is_kubernetes = (!group.contains('.') || group.ends_with(".k8s.io")) && kind != LEGACY_KIND;
    let mut found = Found::default();
    let own = layouts.iter().find(|layout| layout.is_for(group, kind));
    if Kind::named(group, kind).is_some() || (own.is_none() && is_kubernetes) {
        found
            .spots
            .extend(PodSpecPath::built_in(manifest).map(|site| Spot { site, ..Spot::default() }));
        return found;
    }
    let layout = own.or_else(|| SHIPPED.iter().find(|layout| layout.is_for(group, kind)));
    if let Some(layout) = layout {
        if layout.sites.is_empty() {
            return found;
        }
        for path in &layout.sites {
            if own.is_none() || found.vet(manifest, path) {
                found.add(manifest, path, layout);
            }
        }
    }
    let lacks = layout.map_or(&[][..], |layout| &layout.lacks);
    for (key, value) in entries(manifest).filter(|(key, _)| key != "metadata" && key != "status") {
        found.search(value, &mut PointerBuf::from_tokens([key]), lacks);
    }
    found.spots.sort_by_key(|spot| spot.base.is_none());
    found
}

/// Whether it has pods, under a built-in API group that has no such kind, as `v1` has no Deployment.
pub fn is_misnamed(manifest: &Value) -> bool {
    let (group, kind) = group_and_kind(manifest).unwrap_or_default();
    let has_pods = |like: Kind| {
        let template = like.template_path().iter().try_fold(manifest, |value, key| value.get(key));
        template.and_then(|template| template.pointer("/spec/containers/0")).is_some()
    };
    Kind::named(group, kind).is_none()
        && kind != LEGACY_KIND
        && ["", "app", "apps", "batch", "core", "extensions"]
            .contains(&group.to_lowercase().as_str())
        && [Kind::Pod, Kind::PodTemplate, Kind::Deployment, Kind::CronJob].into_iter().any(has_pods)
}

impl Found {
    /// Notes where a user's path does not suit this manifest, and says whether it is safe to follow.
    fn vet(&mut self, manifest: &Value, SitePath { path, extends, .. }: &SitePath) -> bool {
        if let Some(parent) = path.strip_suffix("[*]")
            && let Some(field) = objects_at(manifest, parent).iter().find_map(|(_, v)| own_field(v))
        {
            self.misfits.push(format!(
                "the layout's `{path}` takes each entry of {parent} for a site, but `{field}` is \
                 none; leave out the `[*]`"
            ));
            return false;
        }
        for (path, loss) in [(path, "nothing is placed there"), (extends, "nothing is extended")] {
            if !path.is_empty() && objects_at(manifest, path).is_empty() {
                self.misses.push(format!("the layout's `{path}` leads to no map, so {loss}"));
            }
        }
        true
    }

    fn add(&mut self, manifest: &Value, path: &SitePath, layout: &Layout) {
        let base = (!path.extends.is_empty()).then(|| pointer(&path.extends));
        for (mut spec, value) in objects_at(manifest, &path.path) {
            let is_set = |name: &&str| value.get(name).is_some_and(|field| !field.is_null());
            if base.is_some() && !Field::NAMES.iter().any(is_set) {
                continue;
            }
            spec.append(pointer(&path.make));
            let labelled = base.as_ref().or(path.has_metadata.then_some(&spec));
            let metadata =
                labelled.and_then(|at| Some(at.parent()?.with_trailing_token("metadata")));
            let lacks = layout.lacks.iter().chain(&path.lacks).map(Field::name).collect();
            let site = PodSpecPath { spec, metadata, lacks };
            self.spots.push(Spot { site, base: base.clone(), ignore: layout.ignore.clone() });
        }
    }

    /// Finds the pod templates under `at`, and the placement fields that are in none.
    fn search(&mut self, value: &Value, at: &mut PointerBuf, lacks: &[Field]) {
        if self.holds(at) {
            return;
        }
        if value.pointer("/spec/containers/0").is_some_and(Value::is_object) {
            let site = PodSpecPath {
                lacks: lacks.iter().map(Field::name).collect(),
                ..PodSpecPath::template(at)
            };
            if !self.holds(&site.spec) {
                self.spots.push(Spot { site, ..Spot::default() });
            }
            return;
        }
        for (key, child) in entries(value).filter(|(_, v)| v.is_object() || v.is_array()) {
            let is_placement = key == "containers" || Field::NAMES.contains(&key.as_str());
            at.push_back(key);
            if is_placement {
                self.strays.push(at.clone())
            } else {
                self.search(child, at, lacks)
            }
            at.pop_back();
        }
    }

    fn holds(&self, spec: &PointerBuf) -> bool {
        self.spots.iter().any(|spot| spot.site.spec == *spec)
    }
}

impl Spot {
    /// Lets `change` work on the manifest as if the site were a whole pod spec.
    pub fn edit<T>(&self, manifest: &mut Value, change: impl FnOnce(&mut Value) -> T) -> T {
        let PodSpecPath { spec, metadata, .. } = &self.site;
        if self.base.is_none() && self.ignore.is_empty() {
            return change(manifest);
        }
        let mut view = manifest.clone();
        if let Some(Value::Object(fields)) = view.pointer_mut(spec.as_str()) {
            let base = self.base.as_ref().and_then(|base| manifest.pointer(base.as_str()));
            let mut whole = base.cloned().unwrap_or_default();
            json_patch::merge(&mut whole, &Value::Object(std::mem::take(fields)));
            *fields = whole.as_object_mut().map(std::mem::take).unwrap_or_default();
            fields.retain(|name, _| !self.ignore.contains(name));
        }
        let before = view.clone();
        let result = change(&mut view);
        let own_metadata = metadata.as_ref().filter(|_| self.base.is_none());
        let fields = Field::NAMES.iter().map(|&name| spec.with_trailing_token(name));
        for at in fields.chain(own_metadata.cloned()) {
            match view.pointer(at.as_str()) {
                same if same == before.pointer(at.as_str()) => {}
                // The same path was just made in the view, so it can be made here.
                Some(changed) => drop(at.assign(manifest, changed.clone())),
                None => drop(at.delete(manifest)),
            }
        }
        result
    }
}

/// A key which shows that this map describes one thing, and is no collection of named sites.
fn own_field(map: &Value) -> Option<&String> {
    const OF_A_POD: [&str; 5] =
        ["metadata", "labels", "annotations", "resources", "securityContext"];
    let (key, _) = map.as_object()?.iter().find(|(key, value)| {
        !(value.is_object() || value.is_null())
            || OF_A_POD.iter().chain(&Field::NAMES).any(|name| name == key)
    })?;
    Some(key)
}

fn objects_at<'v>(manifest: &'v Value, path: &str) -> Vec<(PointerBuf, &'v Value)> {
    let mut reached = vec![(PointerBuf::new(), manifest)];
    for step in path.split('.') {
        let key = step.strip_suffix("[*]").unwrap_or(step);
        let mut next = Vec::new();
        for (at, parent) in reached {
            let Some(value) = parent.get(key) else { continue };
            let at = at.with_trailing_token(key);
            if key == step {
                next.push((at, value));
            } else {
                next.extend(
                    entries(value).map(|(key, value)| (at.with_trailing_token(key), value)),
                );
            }
        }
        reached = next;
    }
    reached.retain(|(_, value)| value.is_object());
    reached
}

/// A map's entries, or a list's under their indexes.
fn entries(value: &Value) -> impl Iterator<Item = (String, &Value)> {
    let keyed = value.as_object().into_iter().flatten().map(|(key, value)| (key.clone(), value));
    let indexed = value.as_array().into_iter().flatten().enumerate();
    keyed.chain(indexed.map(|(index, value)| (index.to_string(), value)))
}

fn pointer(path: &str) -> PointerBuf {
    PointerBuf::from_tokens(path.split_terminator('.'))
}
