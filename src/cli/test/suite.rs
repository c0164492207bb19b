//! Runs one test file's cases.

use std::path::{Path, PathBuf};

use json_patch::jsonptr::Pointer;
use serde_json::{Value, json};

use super::format::{Case, SCHEMA, Suite, TestNode};
use super::judge::{Mismatch, judge};
use crate::cli::intake::{self, Intake, Purpose};
use crate::cli::options::{SettingsOptions, parse_namespace};
use crate::cli::placing;
use crate::files::{self, Diagnostic, Document, Errors, Loaded, Loader, Origin};
use crate::manifest::{self, Parents, label_namespace};
use crate::state::Node;

/// The results of one test document.
pub struct SuiteResult {
    pub file: String,
    pub cases: Vec<CaseResult>,
}

impl SuiteResult {
    /// How many of its cases failed.
    pub fn failures(&self) -> usize {
        self.cases.iter().filter(|case| !case.mismatches.is_empty()).count()
    }
}

/// The result of one case.
pub struct CaseResult {
    pub name: String,
    pub line: usize,
    /// Empty if the case passed.
    pub mismatches: Vec<Mismatch>,
}

/// Runs every case of a test. An error is a mistake in the test or its files, and not a case that fails.
pub fn run(document: &Document, flags: &SettingsOptions) -> Result<SuiteResult, Errors> {
    let suite: Suite = document.clone().read_strictly(&SCHEMA)?;
    let mut loader = Loader::default();
    let paths = suite.policies.iter().enumerate().filter_map(|(at, entry)| {
        let origin = document.origin.within(["policies", &at.to_string()]);
        Some(beside(&origin, entry.as_str()?, "policies"))
    });
    loader.read(&paths.collect::<Result<Vec<_>, _>>()?);
    let inline =
        (0..suite.policies.len()).filter_map(|at| document.part(&["policies", &at.to_string()]));
    inline.filter(|entry| !entry.value.is_string()).for_each(|object| loader.add(object));
    let options = SettingsOptions {
        no_builtin: suite.builtin.map_or(flags.no_builtin, |builtin| !builtin),
        system_namespaces: suite.system_namespaces.or_else(|| flags.system_namespaces.clone()),
        ..flags.clone()
    };
    let mut loaded = loader.finish(&options.settings())?;
    Errors::unless_empty(loaded.typos.clone())?;
    if !suite.policies.is_empty() && loaded.is_empty() {
        let cause = "the entries of `policies` hold no policy";
        return Err(document.origin.within(["policies"]).diagnostic(cause).into());
    }
    for TestNode { name, labels, taints } in suite.nodes {
        let taints = taints.into_iter().map(|taint| taint.0).collect();
        loaded.state.insert_node(Node { name: name.into(), labels, taints, ..Node::default() });
    }

    let state = loaded.state.clone();
    let (mut cases, mut errors) = (Vec::new(), Vec::new());
    for (at, case) in suite.cases.into_iter().enumerate() {
        let origin = document.origin.within(["cases", &at.to_string()]);
        loaded.state = state.clone();
        match run_case(&case, &origin, &mut loaded) {
            Ok(mismatches) => {
                cases.push(CaseResult { name: case.name, line: origin.line(), mismatches })
            }
            Err(Errors(found)) => errors.extend(found),
        }
    }
    Errors::unless_empty(errors)?;
    Ok(SuiteResult { file: document.origin.file().name().to_owned(), cases })
}

fn run_case(case: &Case, origin: &Origin, loaded: &mut Loaded) -> Result<Vec<Mismatch>, Errors> {
    if let Some((field, cause)) = case.expect.error(&loaded.state) {
        return Err(origin.within(["expect", field]).diagnostic(cause).into());
    }
    let given = parse_namespace(case.namespace.as_deref().unwrap_or("default"))
        .map_err(|cause| origin.within(["namespace"]).diagnostic(cause))?;
    let objects = manifests(case, origin)?;
    let mut parents = Parents::default();
    for object in &objects {
        object.cluster_object()?.into_iter().for_each(|object| object.apply(&mut loaded.state));
        parents.add(&object.value);
    }
    let mut intake = Intake::new(Purpose::Test, parents);
    let mut mismatches = None;
    for mut object in objects {
        let namespace = intake::namespace_of(&object).unwrap_or(given.to_string());
        if let Some(labels) = &case.namespace_labels {
            label_namespace(&mut loaded.state, &namespace, labels);
        }
        let typed = object.value.clone();
        let (contents, warnings) = intake.read(&object, &loaded.layouts)?;
        let hint = "give them in `namespaceLabels`";
        let mut placing = placing::place(&mut object, &contents, loaded, &namespace, hint)?;
        placing.warnings.extend(warnings);
        if !(placing.sites.is_empty() && placing.refusals.is_empty()) {
            let found = judge(&case.expect, &typed, &object, &placing, &loaded.state);
            mismatches.get_or_insert_with(Vec::new).extend(found);
        }
    }
    intake.finish();
    mismatches.ok_or_else(|| {
        origin.within(["manifest"]).diagnostic("this manifest holds no pods to place").into()
    })
}

fn manifests(case: &Case, origin: &Origin) -> Result<Vec<Document>, Errors> {
    let objects =
        |value, origin| Document { value, origin, repeated_keys: Vec::new() }.into_objects();
    match (&case.manifest, &case.pod_spec) {
        (Some(Value::String(path)), None) => {
            let whose = format!("case `{}`", case.name);
            files::read_objects(&[beside(&origin.within(["manifest"]), path, &whose)?])
        }
        (Some(object), None) => Ok(objects(object.clone(), origin.within(["manifest"]))),
        (None, Some(spec)) => {
            // Checked before it is wrapped, so that errors name the lines and fields as they were typed.
            let spec = Value::Object(spec.clone());
            let typos = manifest::typos(&spec, Pointer::from_static("/podSpec"));
            Purpose::Test.locate_warnings(typos, origin)?;
            let template = json!({"metadata": {"labels": {"app": "app"}}, "spec": spec});
            let deployment = json!({
                "apiVersion": "apps/v1",
                "kind": "Deployment",
                "metadata": {"name": "app"},
                "spec": {"template": template},
            });
            Ok(objects(deployment, origin.within(["podSpec"])))
        }
        _ => Err(origin.diagnostic("a case needs either `manifest` or `podSpec`").into()),
    }
}

/// A path that the test names at `origin`. If nothing is there, that line is the one to mend.
fn beside(origin: &Origin, path: &str, whose: &str) -> Result<PathBuf, Diagnostic> {
    let path = Path::new(origin.file().name()).with_file_name(path);
    match path.metadata() {
        Ok(_) => Ok(path),
        Err(error) => Err(origin.diagnostic(format_args!("{whose}: {}: {error}", path.display()))),
    }
}
