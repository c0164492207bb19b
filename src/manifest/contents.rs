//! Finds the pod templates of a manifest: by its built-in kind, by a layout, or by their shape.

use foldhash::HashSet;
use json_patch::jsonptr::{Pointer, PointerBuf};
use serde::Deserialize;
use serde_json::Value;

use super::custom::CustomPods;
use super::error::{InvalidField, ManifestError, ManifestWarning};
use super::layout::{BUILT_IN_LAYOUTS, Layout, LayoutSite, PlacementField};
use super::paths::{Match, below, entries, filled, get, maps_at, nearest};
use super::pod_spec::PodSpecPath;
use super::surroundings::Parents;
use super::template::PodTemplate;
use super::typos::{cluster_object_typos, likely_typos, typos, typos_above};
use crate::placement::{Placement, syntax};
use crate::policy::FieldPath;
use crate::workload::{Kind, group_and_kind};

/// OpenShift once served this in the core group, and old manifests still say so.
const LEGACY_KIND: &str = "DeploymentConfig";

/// Kubernetes' own API groups, without their `.k8s.io`. Other groups with that ending are custom.
const KUBERNETES_GROUPS: &str = "admissionregistration apiextensions apiregistration audit \
    authentication authorization certificates coordination discovery events flowcontrol.apiserver \
    internal.apiserver kubeadm networking node rbac.authorization resource scheduling storage \
    storagemigration";

/// What one manifest holds.
#[derive(Debug, Default)]
pub struct Contents {
    /// Its pod templates. One that inherits from another comes after it, and must be edited after it.
    pub templates: Vec<PodTemplate>,
    /// The placement fields of a custom resource that are in none of those.
    pub unmapped: Vec<UnmappedField>,
    /// Typos, and paths of a layout that find nothing.
    pub warnings: Vec<ManifestWarning>,
    /// Whether it is a custom resource in which usher found no sign of pods.
    pub is_passed_over: bool,
}

/// A field of a custom resource that shows that there are pods, at a place that no layout describes.
#[derive(Debug)]
pub struct UnmappedField {
    /// The field.
    pub path: FieldPath,
    /// The pods as far as the fields there describe them. `None` if those are only containers.
    pub pods: Option<PodTemplate>,
}

/// Finds the pods of a manifest. The user's `layouts` come before the built-in ones.
pub fn contents(
    manifest: &Value,
    layouts: &[Layout],
    parents: &Parents,
) -> Result<Contents, ManifestError> {
    let mut contents = find_templates(manifest, layouts, parents)?;
    let namespace = Pointer::from_static("/metadata/namespace");
    let name = filled(manifest, namespace).and_then(Value::as_str);
    if !contents.templates.is_empty() && name.is_some_and(|name| !syntax::is_dns_label(name)) {
        contents.warnings.push(ManifestWarning::InvalidNamespace(FieldPath(namespace.to_buf())));
    }
    Ok(contents)
}

fn find_templates(
    manifest: &Value,
    layouts: &[Layout],
    parents: &Parents,
) -> Result<Contents, ManifestError> {
    let Some((group, kind)) = group_and_kind(manifest) else { return Ok(Contents::default()) };
    let api_version = manifest.get("apiVersion").and_then(Value::as_str).unwrap_or(group);
    if api_version.ends_with('/') || (group.is_empty() && api_version.contains('.')) {
        return Err(ManifestError::NoVersion(api_version.to_owned()));
    }
    if let Some(kind) = Kind::named(group, kind) {
        let (mut contents, [kind, served, _]) = (built_in(manifest, kind)?, kind.names());
        let unserved = ManifestWarning::UnservedVersion { kind, served };
        contents.warnings.extend((api_version != served).then_some(unserved));
        return Ok(contents);
    }
    if kind != LEGACY_KIND && has_wrong_api_version(manifest, group) {
        let (api_version, kind) = (api_version.to_owned(), kind.to_owned());
        return Err(ManifestError::WrongApiVersion { api_version, kind });
    }
    let version = api_version.rsplit_once('/').map_or(api_version, |(_, version)| version);
    let is_for_it = |layout: &&Layout| layout.is_for(group, version, kind);
    let users = layouts.iter().find(is_for_it);
    if users.is_none() && is_kubernetes_group(group) && kind != LEGACY_KIND {
        return Ok(Contents { warnings: cluster_object_typos(manifest), ..Contents::default() });
    }
    let no_layout = Layout::default();
    let layout = match users.or_else(|| BUILT_IN_LAYOUTS.iter().find(is_for_it)) {
        Some(layout) if layout.sites.is_empty() => return Ok(Contents::default()),
        layout => layout.unwrap_or(&no_layout),
    };

    let (mapped, contents) = Default::default();
    let mut search = CustomSearch { manifest, layout, mapped, contents };
    // Bases first, whatever order a user's layout lists them in.
    let (plain, extending): (Vec<_>, _) = layout.sites.iter().partition(|s| s.extends.is_empty());
    for site in plain.into_iter().chain(extending) {
        if users.is_some() {
            search.check(site)?;
        }
        search.add_site(site, parents);
    }
    for (key, value) in entries(manifest).filter(|(key, _)| key != "metadata" && key != "status") {
        search.by_shape(value, &mut PointerBuf::from_tokens([key.as_ref()]));
    }
    let mut contents = search.contents;
    contents.is_passed_over = contents.templates.is_empty() && contents.unmapped.is_empty();
    // Many sites of the built-in layouts are optional, so one that is absent counts only if all are.
    if contents.is_passed_over && users.is_none() {
        let root = below(Pointer::root(), &layout.root);
        let absent =
            layout.sites.iter().find(|site| maps_at(manifest, &root, &site.path).is_empty());
        contents
            .warnings
            .extend(absent.map(|site| ManifestWarning::LayoutPathNotFound(site.path.clone())));
    }
    Ok(contents)
}

fn built_in(manifest: &Value, kind: Kind) -> Result<Contents, InvalidField> {
    let mut contents =
        Contents { warnings: typos_above(manifest, kind.template_path()), ..Contents::default() };
    let path = PodSpecPath::template(kind.template_path());
    match nearest(manifest, &path.spec) {
        Some((at, value)) if !value.is_object() => return Err(InvalidField::not_a_map(at)),
        Some((at, spec)) if at == path.spec => {
            contents.warnings.extend(typos(spec, at));
            contents.templates.push(PodTemplate::BuiltIn(path));
        }
        // A patch for Kustomize may leave the template out.
        _ => {}
    }
    Ok(contents)
}

fn is_kubernetes_group(group: &str) -> bool {
    let is_listed = |name: &str| {
        name.ends_with(".config") || KUBERNETES_GROUPS.split(' ').any(|known| known == name)
    };
    !group.contains('.') || group.strip_suffix(".k8s.io").is_some_and(is_listed)
}

/// Whether an object of no built-in kind has pods, and a group that was surely meant as a built-in one.
fn has_wrong_api_version(manifest: &Value, group: &str) -> bool {
    let has_pods = |like: Kind| {
        let template = like.template_path().iter().try_fold(manifest, |value, key| value.get(key));
        template.and_then(|template| template.pointer("/spec/containers/0")).is_some()
    };
    let group = group.trim().to_lowercase();
    ["", "app", "apps", "batch", "core", "extensions"].contains(&group.trim_end_matches(".k8s.io"))
        && [Kind::Pod, Kind::PodTemplate, Kind::Deployment, Kind::CronJob].into_iter().any(has_pods)
}

/// The search of one custom resource.
struct CustomSearch<'m> {
    manifest: &'m Value,
    layout: &'m Layout,
    /// The maps that the templates so far are made from.
    mapped: HashSet<PointerBuf>,
    contents: Contents,
}

impl CustomSearch<'_> {
    /// Checks that a site of a user's layout suits this manifest.
    fn check(&mut self, site: &LayoutSite) -> Result<(), ManifestError> {
        let maps = |path| maps_at(self.manifest, Pointer::root(), path);
        if let Some(parent) = site.path.strip_suffix("[*]")
            && let Some(field) = maps(parent).iter().find_map(|(_, map)| field_of_a_site(map))
        {
            let (path, field) = (site.path.clone(), field.clone());
            return Err(ManifestError::NotACollection { path, field });
        }
        for path in [&site.path, &site.extends] {
            if !path.is_empty() && maps(path).is_empty() {
                self.contents.warnings.push(ManifestWarning::LayoutPathNotFound(path.clone()));
            }
        }
        Ok(())
    }

    fn add_site(&mut self, site: &LayoutSite, parents: &Parents) {
        let (manifest, root) = (self.manifest, below(Pointer::root(), &self.layout.root));
        for (at, map) in maps_at(manifest, &root, &site.path) {
            let found = Match { manifest, root: &root, at: &at };
            let any = |conditions: &[String]| conditions.iter().any(|c| found.holds(c));
            let is_set = |name| map.get(name).is_some_and(|field| !field.is_null());
            if (!site.when.is_empty() && !any(&site.when))
                || any(&site.unless)
                || (!site.extends.is_empty() && !PlacementField::names().any(is_set))
            {
                continue;
            }
            let (own, mut parent) = (below(&at, &site.make), None);
            if let (Some(replaced), None) = (&site.replaces, get(manifest, &own))
                && let Some(name) = found.substitute(&replaced.name)
            {
                match parents.find(manifest, &replaced.kind, &name) {
                    Some(other) => parent = get(other, &below(Pointer::root(), &replaced.path)),
                    None => self.contents.warnings.push(ManifestWarning::ParentNotGiven {
                        path: FieldPath(own),
                        kind: replaced.kind.clone(),
                        name,
                    }),
                }
            }
            self.add(CustomPods::new(found, self.layout, site, parent), &self.layout.ignore);
        }
    }

    fn add(&mut self, pods: CustomPods, ignore: &[String]) {
        for at in pods.inherits.iter().chain([&pods.site]) {
            if let (true, Some(spec)) = (self.mapped.insert(at.clone()), get(self.manifest, at)) {
                self.contents.warnings.extend(likely_typos(spec, at, ignore));
            }
        }
        self.contents.templates.push(PodTemplate::Custom(pods.into()));
    }

    /// Finds the pod templates below `at` that no site describes, and the fields that are in none.
    fn by_shape(&mut self, value: &Value, at: &mut PointerBuf) {
        if self.mapped.contains(at) {
            return;
        }
        if value.pointer("/spec/containers/0").is_some_and(Value::is_object) {
            if !self.mapped.contains(&at.with_trailing_token("spec")) {
                let layout = Layout { lacks: self.layout.lacks.clone(), ..Layout::default() };
                let (make, metadata) = ("spec".into(), vec![".metadata".into()]);
                let site = LayoutSite { make, metadata, ..LayoutSite::default() };
                self.add(CustomPods::new(self.found(at), &layout, &site, None), &[]);
            }
            return;
        }
        self.add_unmapped(value, at);
        for (key, child) in entries(value).filter(|(_, v)| v.is_object() || v.is_array()) {
            if key != "containers" && !PlacementField::names().any(|name| name == key) {
                at.push_back(key.as_ref());
                self.by_shape(child, at);
                at.pop_back();
            }
        }
    }

    fn add_unmapped(&mut self, map: &Value, at: &Pointer) {
        let placement = PlacementField::names().find(|name| is_placement(map, name));
        let has_containers = map.pointer("/containers/0").is_some_and(Value::is_object);
        let Some(name) = placement.or(has_containers.then_some("containers")) else { return };
        // Beside those, a field with a pod spec's name may mean anything.
        let ignore = entries(map).map(|(key, _)| key.into_owned());
        let ignore = ignore.filter(|key| !is_placement(map, key)).collect();
        let layout = Layout { ignore, ..Layout::default() };
        let pods = CustomPods::new(self.found(at), &layout, &LayoutSite::default(), None);
        let (path, pods) =
            (FieldPath(at.with_trailing_token(name)), PodTemplate::Custom(pods.into()));
        self.contents.unmapped.push(UnmappedField { path, pods: placement.map(|_| pods) });
    }

    fn found<'a>(&'a self, at: &'a Pointer) -> Match<'a> {
        Match { manifest: self.manifest, root: Pointer::root(), at }
    }
}

/// Whether this field of a map places pods, by its name and its type. A label selector that is
/// named `nodeSelector` does not.
fn is_placement(map: &Value, name: &str) -> bool {
    let is_named = name != "schedulerName" && PlacementField::names().any(|known| known == name);
    let Some(value) = filled(map, &PointerBuf::from_tokens([name])).filter(|_| is_named) else {
        return false;
    };
    let is_affinity = |(key, _): (std::borrow::Cow<str>, _)| key.ends_with("Affinity");
    (name != "affinity" || entries(value).any(is_affinity))
        && Placement::deserialize(serde_json::json!({name: value})).is_ok()
}

/// A key which shows that this map is one site, and not a collection of named sites.
fn field_of_a_site(map: &Value) -> Option<&String> {
    const OF_A_POD: [&str; 5] =
        ["metadata", "labels", "annotations", "resources", "securityContext"];
    let (key, _) = map.as_object()?.iter().find(|(key, value)| {
        !(value.is_object() || value.is_null())
            || OF_A_POD.into_iter().chain(PlacementField::names()).any(|name| name == *key)
    })?;
    Some(key)
}
