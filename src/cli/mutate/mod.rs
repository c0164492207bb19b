//! `usher mutate`: reads manifests, and prints them with the policies applied to their pods.

mod output;
mod surroundings;

use std::io::{IsTerminal, stdin};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::ensure;
use json_patch::jsonptr::PointerBuf;
use serde_json::Value;

use self::output::{MutateFormat, Output};
use super::intake::{self, Intake, Purpose};
use super::options::{NamespaceLabels, PolicyOptions, parse_namespace};
use super::{CommandStatus, placing, terminal};
use crate::files::{self, Diagnostic, Document, Errors, File, Loaded, STDIN};
use crate::placement::Text;
use crate::policy;

/// Apply policies to manifests and print the result, without a cluster
#[derive(clap::Args)]
#[command(after_help = "Examples:
  usher mutate -p policies/ -f deploy.yaml -o diff
  helm template shop ./chart | usher mutate -p policies/ -n shop | kubectl apply -n shop -f -")]
pub struct MutateArgs {
    /// A file or folder of manifests, or - for standard input. Repeat it, or separate paths with commas
    #[arg(short, long, value_name = "PATH", value_delimiter = ',', default_value = STDIN)]
    filename: Vec<PathBuf>,

    /// The namespace for manifests that do not name one. Without it, they are in `default`
    #[arg(short, long, value_name = "NAME", value_parser = parse_namespace)]
    namespace: Option<Text>,

    /// What to print
    #[arg(short, long, value_name = "FORMAT", default_value = "yaml")]
    output: MutateFormat,

    /// Has no effect, because folders are always read to any depth. It is here for those used to kubectl
    #[arg(short = 'R', long, hide = true)]
    recursive: bool,

    #[command(flatten)]
    policies: PolicyOptions,

    #[command(flatten)]
    labels: NamespaceLabels,
}

/// Runs `usher mutate`.
pub fn run(args: MutateArgs) -> anyhow::Result<CommandStatus> {
    let files = open(&args)?;
    let (loaded, parents) = surroundings::load(&args.policies, &files)?;
    let mut run = Run {
        must_say_default: surroundings::namespace_matters(&loaded.set),
        output: Output::new(args.output),
        intake: Intake::new(Purpose::Mutate, parents),
        args,
        loaded,
        errors: Vec::new(),
        is_refused: false,
    };
    let mut is_empty = true;
    for file in &files {
        run.output.start_file(file);
        for document in file.documents() {
            is_empty = false;
            match document {
                Ok(document) => run.document(document),
                Err(error) => run.errors.push(error),
            }
        }
        run.output.end_file(file);
    }
    Errors::unless_empty(run.errors)?;
    run.intake.finish();
    if is_empty {
        // No error, since a chart may render to nothing.
        terminal::warn("the input holds no manifests");
    }
    // Whatever applied these manifests would run the refused workload unplaced, or prune it.
    if !(run.is_refused && run.args.output.can_be_applied()) {
        run.output.print()?;
    }
    Ok(CommandStatus::finding_if(run.is_refused))
}

fn open(args: &MutateArgs) -> anyhow::Result<Vec<Arc<File>>> {
    let has_stdin = |paths: &[PathBuf]| paths.iter().any(|path| path.as_os_str() == STDIN);
    if has_stdin(&args.filename) {
        ensure!(!stdin().is_terminal(), "name the manifests with -f, or pipe them in");
        ensure!(!has_stdin(&args.policies.policies), "only one of -f and -p can be standard input");
    }
    let paths = files::find(&args.filename)?;
    ensure!(!paths.is_empty(), "no .yaml, .yml or .json file is in the folder given with -f");
    Ok(paths.iter().map(|path| File::open(path)).collect::<Result<_, _>>()?)
}

struct Run {
    args: MutateArgs,
    loaded: Loaded,
    intake: Intake,
    output: Output,
    errors: Vec<Diagnostic>,
    is_refused: bool,
    must_say_default: bool,
}

impl Run {
    fn document(&mut self, document: Document) {
        let mut whole = document.clone();
        let mut is_changed = false;
        for mut object in document.into_objects() {
            if let Err(Errors(errors)) = self.place(&mut object) {
                self.errors.extend(errors);
            }
            let at = PointerBuf::from_tokens(object.origin.path());
            let Some(typed) = whole.value.pointer_mut(at.as_str()) else { continue };
            self.output.object(&object.value);
            let placed = without_inherited_kind(object.value, typed);
            self.output.change(typed, &placed);
            if *typed != placed {
                (*typed, is_changed) = (placed, true);
            }
        }
        self.output.document(&whole, is_changed);
    }

    fn place(&mut self, object: &mut Document) -> Result<(), Errors> {
        let (contents, _) = self.intake.read(object, &self.loaded.layouts)?;
        if policy::is_policy(&object.value)
            && !policy::compile(&object.value)
                .is_ok_and(|p| self.loaded.sources.contains_key(&p.id))
        {
            let message = "a policy among the manifests places nothing; give it with -p";
            terminal::warn(intake::about(object, message));
        }
        let named = intake::namespace_of(object);
        let named = named.as_deref().or(self.args.namespace.as_deref());
        let namespace = named.unwrap_or("default");
        self.args.labels.apply(namespace, &mut self.loaded.state);
        let hint = "give the Namespace object, or use --namespace-labels";
        let placing = placing::place(object, &contents, &self.loaded, namespace, hint)?;
        if named.is_none()
            && !placing.sites.is_empty()
            && std::mem::take(&mut self.must_say_default)
        {
            assume_default(object)?;
        }
        placing.warnings.iter().for_each(terminal::warn);
        for refusal in placing.refusals.iter().chain(&placing.differing_replicas) {
            terminal::error(refusal);
            self.is_refused = true;
        }
        Ok(())
    }
}

/// Helm neither passes on the release's namespace nor shows a warning, so there the guess is an error.
fn assume_default(object: &Document) -> Result<(), Diagnostic> {
    let say = |rest| {
        object.origin.diagnostic(format_args!("{} names no namespace{rest}", object.title()))
    };
    let text = object.origin.whole_text();
    if text.starts_with("# Source: ") || text.contains("postrenderer.helm.sh/") {
        return Err(say(", and Helm does not tell usher the release's namespace; give it with -n"));
    }
    terminal::warn(say(", so `default` is assumed; give another with -n"));
    Ok(())
}

/// An item of a typed list, such as a PodList, is printed without the kind that it took from the list.
fn without_inherited_kind(mut placed: Value, typed: &Value) -> Value {
    if let (Some(fields), None) = (placed.as_object_mut(), typed.get("kind")) {
        fields.retain(|name, _| name != "kind" && name != "apiVersion");
    }
    placed
}
