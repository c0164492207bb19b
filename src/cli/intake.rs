//! Reads the manifests of `mutate`, `test`, `explain -f` and `images -f`, so that all see the same pods and mistakes.

use std::collections::BTreeSet;
use std::fmt::Display;

use json_patch::jsonptr::Pointer;
use serde_json::Value;

use super::terminal;
use crate::files::{Diagnostic, Document, Errors, Origin};
use crate::manifest::{
    self, Contents, InvalidField, Layout, ManifestError, ManifestWarning, Parents, PodSpecPath,
    PodTemplate,
};
use crate::render::wording::listed;

/// What a command does with the manifests, which decides whether a typo stops it.
#[derive(Clone, Copy)]
pub enum Purpose {
    /// `mutate` passes them on to an API server, which may know newer fields than usher does.
    Mutate,
    /// `explain` cannot say where a pod fits without the amounts that it requests.
    Explain,
    /// `test` must not pass on a pod that nobody meant.
    Test,
    /// `images` reads little of a pod.
    #[cfg(feature = "images")]
    Images,
}

impl Purpose {
    fn is_error(self, warning: &ManifestWarning) -> bool {
        use ManifestWarning::{InvalidQuantity, OutsidePodSpec, UnknownField, UnknownValue};
        match (self, warning) {
            (Self::Explain, InvalidQuantity { .. }) => true,
            (Self::Test, UnknownField { .. } | UnknownValue { .. } | OutsidePodSpec(_)) => true,
            // A later step fills in a placeholder such as `${MEMORY}`.
            (Self::Test, InvalidQuantity { text, .. }) => !text.contains('$'),
            _ => false,
        }
    }

    /// Fails with the warnings that are errors for this purpose, and otherwise gives each warning its file and line.
    pub fn locate_warnings(
        self,
        warnings: Vec<ManifestWarning>,
        origin: &Origin,
    ) -> Result<Vec<Diagnostic>, Errors> {
        let located = |warning: &ManifestWarning| origin.at(warning.pointer()).diagnostic(warning);
        Errors::unless_empty(warnings.iter().filter(|w| self.is_error(w)).map(located).collect())?;
        Ok(warnings.iter().map(located).collect())
    }
}

/// Reads one set of manifests.
pub struct Intake {
    purpose: Purpose,
    parents: Parents,
    /// The custom kinds in which no pods were found.
    passed_over: BTreeSet<String>,
}

impl Intake {
    /// `parents` must have been shown every manifest of the set.
    pub fn new(purpose: Purpose, parents: Parents) -> Self {
        Self { purpose, parents, passed_over: BTreeSet::new() }
    }

    /// Finds the pod templates of one object. It prints the warnings about it, and returns them too.
    pub fn read(
        &mut self,
        object: &Document,
        layouts: &[Layout],
    ) -> Result<(Contents, Vec<Diagnostic>), Errors> {
        for repeat in &object.repeated_keys {
            terminal::warn(format_args!("{}; the last one counts", terminal::safe(repeat)));
        }
        object.check_is_object()?;
        let mut contents = manifest::contents(&object.value, layouts, &self.parents).map_err(
            |error| match error {
                ManifestError::WrongApiVersion { .. } => {
                    object.origin.within(["kind"]).diagnostic(error)
                }
                ManifestError::NoVersion(_) => {
                    object.origin.within(["apiVersion"]).diagnostic(error)
                }
                ManifestError::NotACollection { .. } => about(object, error),
                ManifestError::InvalidField(field) => object.origin.invalid_field(&field),
            },
        )?;
        let warnings = std::mem::take(&mut contents.warnings);
        let warnings = self.purpose.locate_warnings(warnings, &object.origin)?;
        warnings.iter().map(terminal::safe).for_each(terminal::warn);
        if contents.is_passed_over {
            let (kind, version) = (object.text_at("/kind"), object.text_at("/apiVersion"));
            self.passed_over.insert(format!("{kind} ({version})"));
        }
        Ok((contents, warnings))
    }

    /// Names, in one line, the custom kinds in which no pods were found.
    pub fn finish(self) {
        if !self.passed_over.is_empty() {
            terminal::note(format_args!(
                "usher found no pods in these custom kinds, and left them as they are: {}",
                terminal::safe(listed(&self.passed_over, usize::MAX))
            ));
        }
    }
}

/// Gives `visit` each manifest that describes pods. It fails with every error, or if there is no pod.
pub fn each_workload(
    purpose: Purpose,
    manifests: &[Document],
    layouts: &[Layout],
    mut visit: impl FnMut(&Document, &Contents) -> Result<(), Diagnostic>,
) -> anyhow::Result<()> {
    let mut parents = Parents::default();
    manifests.iter().for_each(|manifest| parents.add(&manifest.value));
    let mut intake = Intake::new(purpose, parents);
    let (mut has_pods, mut errors) = (false, Vec::new());
    for manifest in manifests {
        match intake.read(manifest, layouts) {
            Ok((contents, _)) => {
                has_pods |= !contents.templates.is_empty();
                errors.extend(visit(manifest, &contents).err());
            }
            Err(Errors(found)) => errors.extend(found),
        }
    }
    Errors::unless_empty(errors)?;
    if !has_pods {
        let found = BTreeSet::from_iter(manifests.iter().map(|manifest| {
            let [kind, version] = ["/kind", "/apiVersion"].map(|at| manifest.text_at(at));
            format!("kind `{kind}` of apiVersion `{version}`")
        }));
        let found =
            if found.is_empty() { "nothing".into() } else { format!("only {}", listed(&found, 3)) };
        anyhow::bail!(
            "the manifests hold no pod or workload that usher knows; it found {}",
            terminal::safe(found)
        );
    }
    intake.finish();
    Ok(())
}

/// Lets `read` read the workload of one template, and gives its error the manifest's own file and line.
pub fn read_template<T>(
    manifest: &Document,
    template: &PodTemplate,
    read: impl FnOnce(&Value, &PodSpecPath) -> Result<T, InvalidField>,
) -> Result<T, Diagnostic> {
    let (workload, path) = template.workload(&manifest.value);
    read(workload, path)
        .map_err(|field| manifest.origin.invalid_field(&template.locate(&manifest.value, field)))
}

/// An error or a warning about an object as a whole, which starts with its kind and name.
pub fn about(object: &Document, message: impl Display) -> Diagnostic {
    object.origin.diagnostic(format_args!("{}: {message}", object.title()))
}

/// Says that the pods at an unmapped field are left out. `consequence` completes "those pods ...".
pub fn unmapped(
    object: &Document,
    field: &manifest::UnmappedField,
    consequence: &str,
) -> Diagnostic {
    object.origin.at(&field.path.0).diagnostic(format_args!(
        "{}: usher knows no layout for {}, so those pods {consequence}; describe this kind in an \
         UsherLayout, with no `sites` if it makes no pods",
        object.title(),
        field.path,
    ))
}

/// The object's own namespace, if it names one.
pub fn namespace_of(object: &Document) -> Option<String> {
    Some(object.text_at("/metadata/namespace")).filter(|name| !name.is_empty()).map(str::to_owned)
}

/// A pointer as keys and indexes joined by dots, which is how reports name a site.
pub fn dotted(at: &Pointer) -> String {
    at.tokens().map(|token| token.decoded().into_owned()).collect::<Vec<_>>().join(".")
}
