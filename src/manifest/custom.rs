//! The pods of a custom resource, as the workload that its operator would make.
//!
//! Policies are applied to that workload, and the fields that change are copied back into the resource.

use json_patch::jsonptr::{Pointer, PointerBuf};
use serde_json::{Map, Value, json};

use super::error::InvalidField;
use super::layout::{Layout, LayoutSite, MainContainer, MergeRule, PlacementField};
use super::paths::{Match, below, entries, filled, get, nearest};
use super::pod_spec::PodSpecPath;
use super::predict::METADATA;
use super::typos::is_pod_spec_field;
use crate::placement::ClassKind;
use crate::workload::Kind;

const METADATA_MAPS: [&str; 2] = ["labels", "annotations"];

/// One set of pods of a custom resource.
#[derive(Debug)]
pub struct CustomPods {
    /// The workload that the operator would make.
    pub workload: Value,
    /// Where that workload has its pod spec.
    pub path: PodSpecPath,
    /// The site in the resource. It may be absent.
    pub site: PointerBuf,
    /// The maps that the site inherits from.
    pub inherits: Vec<PointerBuf>,
    /// What the site starts as, if it is absent and must be added.
    seed: Option<Value>,
    merge: MergeRule,
    /// Pairs of a pointer into a pod spec and the pointer at which the resource keeps that field.
    moved: Vec<(PointerBuf, PointerBuf)>,
    metadata: Vec<PointerBuf>,
    /// The metadata to which labels and annotations are added. A CRD may have no such place.
    own_metadata: Option<PointerBuf>,
}

impl CustomPods {
    /// The pods of one match of a site. `parent` is the template that the site would replace.
    pub(super) fn new(
        found: Match,
        layout: &Layout,
        site: &LayoutSite,
        parent: Option<&Value>,
    ) -> Self {
        let manifest = found.manifest;
        let own = below(found.at, &site.make);
        let pointers = |paths: &[String]| Vec::from_iter(paths.iter().map(|p| found.pointer(p)));
        let beside = |spec: &Pointer| spec.parent().map(|at| at.with_trailing_token("metadata"));
        let (mut inherits, mut metadata) = (pointers(&site.inherits), pointers(&site.metadata));
        let mut merge = site.merge;
        // Metadata that several sites share cannot say which policies placed each.
        let is_own = site.metadata.last().is_some_and(|path| path.starts_with('.'));
        let mut annotated =
            metadata.last().filter(|at| is_own && filled(manifest, at).is_some()).cloned();
        if !site.extends.is_empty() {
            let base = found.pointer(&site.extends);
            metadata.extend(beside(&base));
            inherits.push(base);
            merge = MergeRule::MergePatch;
        } else if site.has_metadata {
            annotated = beside(&own);
            metadata.extend(annotated.clone());
        }
        let moved = |(field, path): (&String, &String)| {
            (below(Pointer::root(), field), found.pointer(path))
        };
        let (workload, template) = empty_workload(found, layout, site);
        let lacks = layout.lacks.iter().chain(&site.lacks).map(|field| field.name());
        // Only a whole pod template is sure to have the classes.
        let lacks = lacks
            .chain(ClassKind::ALL.map(ClassKind::field).into_iter().filter(|_| !site.has_metadata));
        let lacks: Vec<_> =
            lacks.chain(METADATA_MAPS.into_iter().filter(|_| annotated.is_none())).collect();
        let mut pods = Self {
            workload,
            path: PodSpecPath { lacks, ..PodSpecPath::template(template) },
            site: own,
            inherits,
            seed: parent.or(site.required.as_ref()).cloned(),
            merge,
            moved: site.fields.iter().map(moved).collect(),
            metadata,
            own_metadata: annotated,
        };
        let spec = pods.pod_spec(found, layout, site);
        let metadata = pods.pod_metadata(found, layout, site);
        set(&mut pods.workload, &pods.path.metadata, metadata);
        set(&mut pods.workload, &pods.path.spec, spec);
        pods
    }

    fn pod_spec(&self, found: Match, layout: &Layout, site: &LayoutSite) -> Value {
        let manifest = found.manifest;
        let names = self.layers(manifest).flat_map(entries).map(|(name, _)| name.into_owned());
        let names = names.filter(|name| is_pod_spec_field(name) && !layout.ignore.contains(name));
        let mut spec: Value =
            names.filter_map(|name| Some((name.clone(), self.field(manifest, &name)?))).collect();
        for (field, at) in &self.moved {
            if let (None, Some(value)) = (get(&spec, field), get(manifest, at)) {
                set(&mut spec, field, value.clone());
            }
        }
        for (name, default) in &site.defaults {
            let field = below(Pointer::root(), name);
            if let (None, Some(value)) = (get(&spec, &field), found.substitute_all(default)) {
                set(&mut spec, &field, value);
            }
        }
        site.container.iter().for_each(|main| add_container(&mut spec, main, found));
        spec
    }

    fn pod_metadata(&self, found: Match, layout: &Layout, site: &LayoutSite) -> Value {
        let mut metadata = json!({});
        let seeded = self.seed.iter().filter(|_| get(found.manifest, &self.site).is_none());
        let seeded = seeded.filter_map(|seed| seed.get("metadata"));
        for source in seeded.chain(self.metadata.iter().filter_map(|at| get(found.manifest, at))) {
            let maps = entries(source).filter(|(key, _)| key == "labels" || key == "annotations");
            json_patch::merge(&mut metadata, &maps.map(|(key, map)| (key, map.clone())).collect());
        }
        for (key, value) in layout.labels.iter().chain(&site.labels) {
            if let Some(value) = found.substitute(value) {
                json_patch::merge(&mut metadata, &json!({"labels": {key: value}}));
            }
        }
        metadata
    }

    /// The maps that the pod spec is made from. Later ones win.
    fn layers<'v>(&'v self, manifest: &'v Value) -> impl Iterator<Item = &'v Value> {
        let inherited = self.inherits.iter().filter_map(|at| get(manifest, at));
        inherited.chain(get(manifest, &self.site).or(self.seed.as_ref()))
    }

    /// One field of the pod spec, as the operator would work it out from the site and what it inherits.
    fn field(&self, manifest: &Value, name: &str) -> Option<Value> {
        let field = PointerBuf::from_tokens([name]);
        // Operators that replace whole fields take an empty one for an absent one.
        let is_replaced = self.merge == MergeRule::Replace && !self.inherits.is_empty();
        let read = if is_replaced { filled } else { get };
        let mut values = self.layers(manifest).filter_map(|layer| read(layer, &field));
        let mut combined = values.next()?.clone();
        values.for_each(|own| self.merge.apply(name, &mut combined, own));
        Some(combined)
    }

    /// Copies into the resource whatever differs in `placed`, a changed copy of the workload.
    ///
    /// Returns the fields whose placed value the resource cannot express, because of what the site inherits.
    pub(super) fn write_back(
        &self,
        manifest: &mut Value,
        placed: &Value,
    ) -> Result<Vec<&'static str>, InvalidField> {
        let mut inexpressible = Vec::new();
        // The maps that it inherits from have been placed already, so its fields may be right as they are.
        let follows_base = !self.inherits.is_empty() && self.merge != MergeRule::MergePatch;
        for name in PlacementField::names().chain(ClassKind::ALL.map(ClassKind::field)) {
            let field = PointerBuf::from_tokens([name]);
            let mut homes = Vec::from_iter(
                self.moved.iter().filter(|(part, _)| part.starts_with(&field)).cloned(),
            );
            if homes.is_empty() {
                homes.push((field.clone(), self.site.concat(&field)));
            }
            for (part, home) in homes {
                let at = self.path.spec.concat(&part);
                let wanted = filled(placed, &at);
                let is_right = |manifest: &Value| {
                    let now = self.field(manifest, name);
                    now.as_ref().and_then(|now| filled(now, Pointer::root())) == wanted
                };
                if !follows_base || self.path.lacks.contains(&name) {
                    if wanted != filled(&self.workload, &at) {
                        self.write(manifest, &home, get(placed, &at))?;
                    }
                } else if !is_right(manifest) {
                    self.write(manifest, &home, wanted)?;
                    inexpressible.extend((!is_right(manifest)).then_some(name));
                }
            }
        }
        for map in METADATA_MAPS {
            self.write_metadata(manifest, placed, map)?;
        }
        Ok(inexpressible)
    }

    fn write_metadata(
        &self,
        manifest: &mut Value,
        placed: &Value,
        map: &str,
    ) -> Result<(), InvalidField> {
        let Some(own) = &self.own_metadata else { return Ok(()) };
        let [home, at] = [own, &self.path.metadata].map(|at| at.with_trailing_token(map));
        let [before, after] = [&self.workload, placed].map(|workload| get(workload, &at));
        for (key, _) in before.into_iter().chain(after).flat_map(entries) {
            let [old, new] = [before, after].map(|all| all?.get(key.as_ref()));
            if old != new {
                self.write(manifest, &home.with_trailing_token(key.as_ref()), new)?;
            }
        }
        Ok(())
    }

    fn write(
        &self,
        manifest: &mut Value,
        at: &Pointer,
        value: Option<&Value>,
    ) -> Result<(), InvalidField> {
        let Some(value) = value else {
            let parent = at.split_back().and_then(|(parent, key)| {
                Some((parent.resolve_mut(manifest).ok()?.as_object_mut()?, key))
            });
            if let Some((fields, key)) = parent {
                fields.shift_remove(key.decoded().as_ref());
            }
            return Ok(());
        };
        if let Some((parent, found)) = at.parent().and_then(|parent| nearest(manifest, parent))
            && !found.is_object()
        {
            return Err(InvalidField::not_a_map(parent));
        }
        if let (None, Some(seed)) = (get(manifest, &self.site), &self.seed) {
            set(manifest, &self.site, seed.clone());
        }
        set(manifest, at, value.clone());
        Ok(())
    }

    /// Turns an error about a field of the workload into one about the resource's field that it came from.
    pub(super) fn locate(&self, manifest: &Value, error: InvalidField) -> InvalidField {
        // Pairs of a part of the workload and a part of the resource that it may have come from.
        let moved = self.moved.iter().map(|(field, home)| (self.path.spec.concat(field), &**home));
        let layers = self.inherits.iter().chain([&self.site]).rev();
        let layers = layers.map(|layer| (self.path.spec.clone(), &**layer));
        let metadata = self.metadata.iter().rev().map(|at| (self.path.metadata.clone(), &**at));
        let pairs = moved.chain(layers).chain(metadata).chain([(METADATA.to_buf(), METADATA)]);
        let source = pairs
            .filter_map(|(part, source)| Some(source.concat(error.pointer.strip_prefix(&part)?)))
            .find(|at| at.resolve(manifest).is_ok());
        InvalidField { pointer: source.unwrap_or_else(|| self.site.clone()), ..error }
    }
}

/// The operator's workload with no pod template yet, and the keys that lead to the template.
fn empty_workload(
    found: Match,
    layout: &Layout,
    site: &LayoutSite,
) -> (Value, &'static [&'static str]) {
    let manifest = found.manifest;
    let mut workload = json!({});
    for kept in
        ["apiVersion", "kind", "metadata.name", "metadata.generateName", "metadata.namespace"]
    {
        let at = below(Pointer::root(), kept);
        get(manifest, &at).into_iter().for_each(|value| set(&mut workload, &at, value.clone()));
    }
    if let Some(replicas) = manifest.pointer("/spec/replicas") {
        json_patch::merge(&mut workload, &json!({"spec": {"replicas": replicas}}));
    }
    let mut template: &[&str] = &["spec", "template"];
    if let Some(made) = site.workload.as_ref().or(layout.workload.as_ref()) {
        json_patch::merge(&mut workload, &json!({"kind": made.kind}));
        if let Some(name) = made.name.as_ref().and_then(|name| found.substitute(name)) {
            json_patch::merge(&mut workload, &json!({"metadata": {"name": name}}));
        }
        for (group, version) in [("apps", "apps/v1"), ("batch", "batch/v1"), ("", "v1")] {
            // A pod that owns other pods is an owner like any custom kind.
            if let Some(kind) = Kind::named(group, &made.kind).filter(|kind| *kind != Kind::Pod) {
                json_patch::merge(&mut workload, &json!({"apiVersion": version}));
                template = kind.template_path();
            }
        }
    }
    (workload, template)
}

/// Completes the operator's main container, or adds it, with the settings that the resource has for it.
fn add_container(spec: &mut Value, main: &MainContainer, found: Match) {
    let Some(spec) = spec.as_object_mut() else { return };
    let Value::Array(containers) = spec.entry("containers").or_insert(json!([])) else { return };
    let is_main = |container: &Value| container.get("name").is_some_and(|name| *name == main.name);
    if !containers.iter().any(is_main) {
        containers.push(json!({"name": main.name}));
    }
    let settings = [("image", &main.image), ("resources", &main.resources)];
    let settings: Map<_, _> = settings
        .into_iter()
        .filter_map(|(key, paths)| Some((key.to_owned(), found.first(paths)?.clone())))
        .collect();
    for container in containers.iter_mut().filter(|container| is_main(container)) {
        let own = std::mem::replace(container, settings.clone().into());
        json_patch::merge(container, &own);
    }
}

/// Sets a field, adding the maps above it where they are absent.
fn set(value: &mut Value, at: &Pointer, field: Value) {
    // This fails only below a list where a map belongs, which reading the pod or `write` reports.
    let _ = at.assign(value, field);
}
