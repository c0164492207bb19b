//! Documents as Rust types, with each error at its field's line.

use json_patch::jsonptr::PointerBuf;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Diagnostic, Document, Errors, Origin};
use crate::manifest::{ClusterObject, InvalidField, deserialize};
use crate::policy::{FieldError, shape};

impl Document {
    /// The field at these keys and indexes, as a document of its own.
    pub fn part(&self, steps: &[&str]) -> Option<Self> {
        let value =
            self.value.pointer(PointerBuf::from_tokens(steps.iter().copied()).as_str())?.clone();
        Some(Self { value, origin: self.origin.within(steps), repeated_keys: Vec::new() })
    }

    /// Fails unless the document has a `kind` and an `apiVersion`, as kubectl does.
    pub fn check_is_object(&self) -> Result<(), Diagnostic> {
        let missing = ["kind", "apiVersion"]
            .into_iter()
            .find(|name| self.text_at(&format!("/{name}")).is_empty());
        missing.map_or(Ok(()), |name| {
            Err(self.origin.diagnostic(format_args!("not a Kubernetes object: it has no `{name}`")))
        })
    }

    /// The object's kind and name, such as `Deployment/web`.
    pub fn title(&self) -> String {
        let names = ["/metadata/name", "/metadata/generateName"].map(|at| self.text_at(at));
        let name = names.into_iter().find(|name| !name.is_empty()).unwrap_or_default();
        format!("{}/{name}", self.text_at("/kind"))
    }

    /// Reads the document if it is a Namespace, a Node, a NodePool or a class.
    pub fn cluster_object(&self) -> Result<Option<ClusterObject>, Diagnostic> {
        ClusterObject::read(&self.value).map_err(|error| self.origin.invalid_field(&error))
    }

    /// Reads the document as a Kubernetes type. Unknown fields are ignored.
    pub fn read<T: DeserializeOwned>(&self) -> Result<T, Diagnostic> {
        deserialize(&self.value).map_err(|error| self.origin.invalid_field(&error))
    }

    /// Reads the document as one of usher's own formats, in which whatever `schema` does not know is an error.
    pub fn read_strictly<T: DeserializeOwned>(mut self, schema: &Value) -> Result<T, Errors> {
        let mut errors = std::mem::take(&mut self.repeated_keys);
        errors.extend(self.origin.field_errors(shape::check(&mut self.value, schema)).0);
        Errors::unless_empty(errors)?;
        Ok(self.read()?)
    }
}

impl Origin {
    /// An error in a field of the manifest that is here, at that field's line.
    pub fn invalid_field(&self, error: &InvalidField) -> Diagnostic {
        self.at(&error.pointer).diagnostic(error)
    }

    /// Errors in fields below this one, in the order of their lines.
    pub fn field_errors(&self, errors: Vec<FieldError>) -> Errors {
        let mut errors: Vec<_> =
            errors.iter().map(|error| self.at(&error.path.0).diagnostic(error)).collect();
        errors.sort_by_key(|error| error.line);
        Errors(errors)
    }
}
