//! Policies from files, with the Namespace and Node objects and the layouts that lie beside them.

use std::collections::hash_map::Entry;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use foldhash::HashMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{Diagnostic, Document, Errors, Origin, read_leniently};
use crate::engine::{ClassDemand, unseen_classes};
use crate::manifest::{Layout, cluster_object_typos};
use crate::placement::Text;
use crate::policy::quota::Quotas;
use crate::policy::{self, Policy, PolicyId, PolicySet, Settings, shape};
use crate::state::State;
use crate::workload::group_and_kind;

/// The kind of a test file, which only `usher test` reads.
pub const TEST_KIND: &str = "UsherTest";
/// The kind that says where a custom resource holds its pods' placement.
const LAYOUT_KIND: &str = "UsherLayout";

/// What some files held: policies, and the namespaces, nodes and layouts beside them.
#[derive(Debug)]
pub struct Loaded {
    /// The policies.
    pub set: PolicySet,
    /// The namespaces, nodes and RuntimeClasses.
    pub state: State,
    /// Where each policy was typed. The built-in one is not here.
    pub sources: HashMap<PolicyId, Origin>,
    /// The users' own layouts.
    pub layouts: Vec<Layout>,
    /// The misspelt fields and values of the namespaces, nodes and RuntimeClasses.
    pub typos: Vec<Diagnostic>,
}

impl Loaded {
    /// Whether the files held nothing that usher reads.
    pub fn is_empty(&self) -> bool {
        self.sources.is_empty() && self.layouts.is_empty() && self.state.is_empty()
    }
}

/// Loads these files and folders, or gives every error in them. Other objects are passed over.
pub fn load_policies(paths: &[impl AsRef<Path>], settings: &Settings) -> Result<Loaded, Errors> {
    let mut loader = Loader::default();
    loader.read(paths);
    loader.finish(settings)
}

/// Gathers policies from several places.
#[derive(Default)]
pub struct Loader {
    policies: Vec<Arc<Policy>>,
    quotas: Quotas,
    sources: HashMap<PolicyId, Origin>,
    state: State,
    /// Where each Namespace, Node and RuntimeClass was typed, by kind and name.
    objects: HashMap<(&'static str, Text), Origin>,
    layouts: Vec<Layout>,
    typos: Vec<Diagnostic>,
    errors: Vec<Diagnostic>,
}

impl Loader {
    /// Adds every object in these files and folders.
    pub fn read(&mut self, paths: &[impl AsRef<Path>]) {
        read_leniently(paths, |read| match read {
            Ok(object) => self.add(object),
            Err(error) => self.errors.push(error),
        });
    }

    /// Adds one object. Any error in it is kept for [`Self::finish`].
    pub fn add(&mut self, mut object: Document) {
        // Whatever its kind seems to be: with a `---` missing, a later `kind` hides a policy's.
        self.errors.append(&mut object.repeated_keys);
        let added = match group_and_kind(&object.value) {
            Some((policy::GROUP, TEST_KIND)) => Ok(()),
            Some((policy::GROUP, LAYOUT_KIND)) => self.add_layout(object),
            _ if is_meant_as_layout(&object) => self.add_layout(object),
            _ if is_meant_as_policy(&object) => self.add_policy(object),
            _ if object.value.is_object() => self.add_cluster_object(object),
            _ => Err(object.origin.diagnostic("not a Kubernetes object").into()),
        };
        self.errors.extend(added.err().into_iter().flat_map(|errors| errors.0));
    }

    /// Adds an object from a stream that the user never sees, so its errors say which it is.
    pub fn add_by_name(&mut self, object: Document) {
        let (title, earlier) = (object.title(), self.errors.len());
        self.add(object);
        for error in self.errors.iter_mut().skip(earlier) {
            error.message = format!("{title}: {}", error.message);
        }
    }

    /// All that was added, or every error in it.
    pub fn finish(mut self, settings: &Settings) -> Result<Loaded, Errors> {
        Errors::unless_empty(self.errors)?;
        for ClassDemand { policy, kind, name } in
            self.policies.iter().flat_map(|it| unseen_classes(it, &self.state))
        {
            let given =
                self.state.class_names(kind).into_iter().filter(|it| !it.starts_with("system-"));
            if let Some((meant, origin)) =
                shape::nearest(&name, given).zip(self.sources.get(&policy.id))
            {
                let message =
                    format!("the files have no {} {name}; did you mean `{meant}`?", kind.kind());
                self.typos
                    .push(origin.within(["spec", "inject", kind.field()]).diagnostic(message));
            }
        }
        let set =
            PolicySet::new(self.policies, settings).map_err(|e| Diagnostic::new("policies", e))?;
        Ok(Loaded {
            set,
            state: self.state,
            sources: self.sources,
            layouts: self.layouts,
            typos: self.typos,
        })
    }

    fn add_policy(&mut self, Document { value, origin, .. }: Document) -> Result<(), Errors> {
        let policy = policy::compile(&value).map_err(|errors| origin.field_errors(errors))?;
        match self.sources.entry(policy.id.clone()) {
            Entry::Vacant(slot) => {
                self.quotas.admit(&policy).map_err(|cause| {
                    let id = &policy.id;
                    named(&origin)
                        .diagnostic(format_args!("UsherPolicy {id} cannot be used: {cause}"))
                })?;
                slot.insert(origin)
            }
            Entry::Occupied(first) => {
                let again = policy::Duplicate(policy.id);
                let cause = format!("{again}: here and at {}", named(first.get()));
                return Err(named(&origin).diagnostic(cause).into());
            }
        };
        self.policies.push(Arc::new(policy));
        Ok(())
    }

    /// An object may be repeated, but which of two that differ is meant cannot be known.
    fn add_cluster_object(&mut self, document: Document) -> Result<(), Errors> {
        let Some(object) = document.cluster_object()? else { return Ok(()) };
        let typos = cluster_object_typos(&document.value);
        self.typos
            .extend(typos.iter().map(|typo| document.origin.at(typo.pointer()).diagnostic(typo)));
        let ((kind, name), here) = (object.key(), named(&document.origin));
        let first = self.objects.entry((kind, name.clone())).or_insert(document.origin);
        if name.is_empty() {
            return Err(here.diagnostic("metadata.name: is required").into());
        }
        if object.conflicts_with(&self.state) {
            let cause = format!("{kind} {name} differs from the one at {}", named(first));
            return Err(here.diagnostic(cause).into());
        }
        object.apply(&mut self.state);
        Ok(())
    }

    fn add_layout(&mut self, object: Document) -> Result<(), Errors> {
        static SCHEMA: LazyLock<Value> = LazyLock::new(layout_schema);
        let origin = object.origin.clone();
        let LayoutFile { spec } = object.read_strictly(&SCHEMA)?;
        let errors = spec.errors().into_iter();
        let origin = origin.within(["spec"]);
        Errors::unless_empty(errors.map(|(at, why)| origin.at(&at).diagnostic(why)).collect())?;
        self.layouts.push(spec);
        Ok(())
    }
}

/// Tells `usher mutate` where a custom resource holds its pods' placement.
#[derive(Deserialize, JsonSchema)]
struct LayoutFile {
    spec: Layout,
}

/// The JSON Schema of an UsherLayout.
pub fn layout_schema() -> Value {
    schema_of_kind(LAYOUT_KIND, shape::schema_of::<LayoutFile>())
}

/// Adds the fields that every Kubernetes object has to the schema of the rest.
pub fn schema_of_kind(kind: &str, mut schema: Value) -> Value {
    let required = schema.get("required").and_then(Value::as_array).cloned().unwrap_or_default();
    let required = [vec!["apiVersion".into(), "kind".into()], required].concat();
    let header = serde_json::json!({
        "title": kind,
        "required": required,
        "properties": {
            "apiVersion": {"type": "string", "enum": [policy::API_VERSION]},
            "kind": {"type": "string", "enum": [kind]},
            "metadata": {"description": "As in any Kubernetes object."},
        },
    });
    json_patch::merge(&mut schema, &header);
    schema
}

/// A layout whose kind or apiVersion is mistyped must be an error, or its resources would go unplaced.
fn is_meant_as_layout(object: &Document) -> bool {
    let is_ours = object.text_at("/apiVersion").starts_with(policy::GROUP);
    let has_layout_fields = object.value.pointer("/spec/sites/0/path").is_some();
    object.text_at("/kind").eq_ignore_ascii_case(LAYOUT_KIND) || (is_ours && has_layout_fields)
}

/// With its kind or its apiVersion wrong or missing, a policy must still be an error.
fn is_meant_as_policy(object: &Document) -> bool {
    let has = |pointer| object.value.pointer(pointer).is_some();
    let has_policy_fields = has("/spec/match") && (has("/spec/inject") || has("/spec/reserve"));
    policy::is_policy(&object.value)
        || object.text_at("/apiVersion").starts_with(policy::GROUP)
        || (has_policy_fields && !has("/kind"))
}

fn named(origin: &Origin) -> Origin {
    origin.within(["metadata", "name"])
}
