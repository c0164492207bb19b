//! What is wrong with a document, and at which field.

use std::fmt;

use json_patch::jsonptr::PointerBuf;

use crate::placement::Text;

/// A JSON pointer that shows as Kubernetes writes a field's path, such as
/// `spec.inject.tolerations[0].key` or `nodeSelector["kubernetes.io/arch"]`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct FieldPath(pub PointerBuf);

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (depth, token) in self.0.tokens().enumerate() {
            let step = token.decoded();
            if step.is_empty() || !step.chars().all(char::is_alphanumeric) {
                write!(f, "[{step:?}]")?;
            } else if step.bytes().all(|byte| byte.is_ascii_digit()) {
                write!(f, "[{step}]")?;
            } else {
                write!(f, "{}{step}", if depth == 0 { "" } else { "." })?;
            }
        }
        Ok(())
    }
}

/// An error or a warning about one field of a document.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{path}{}{message}", if path.0.is_root() { "" } else { ": " })]
pub struct FieldError {
    /// The field.
    pub path: FieldPath,
    /// What is wrong, for code to act on.
    pub kind: FieldErrorKind,
    /// What is wrong, for people to read after the path.
    pub message: String,
}

/// The kinds of error that the parser tells apart.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FieldErrorKind {
    /// The field is missing.
    Required,
    /// The field is null.
    Null,
    /// The field is a map or a list with nothing in it.
    Empty,
    /// The field holds this text, which is not a valid label value.
    InvalidLabelValue(Text),
    /// Anything else.
    Invalid,
}

/// A [`FieldPath`] in the making. It stays on the stack, so checking a valid document allocates nothing.
#[derive(Clone, Copy)]
pub(super) enum At<'a> {
    Top,
    Key(&'a At<'a>, &'a str),
    Index(&'a At<'a>, usize),
}

impl At<'_> {
    pub fn key<'a>(&'a self, key: &'a str) -> At<'a> {
        At::Key(self, key)
    }

    /// The items of the list that is here, each with its place.
    pub fn each<'a, I: IntoIterator>(
        &'a self,
        items: I,
    ) -> impl Iterator<Item = (At<'a>, I::Item)> {
        items.into_iter().enumerate().map(move |(index, item)| (At::Index(self, index), item))
    }

    pub fn pointer(&self) -> PointerBuf {
        match *self {
            Self::Top => PointerBuf::new(),
            Self::Key(parent, key) => parent.pointer().with_trailing_token(key),
            Self::Index(parent, index) => parent.pointer().with_trailing_token(index),
        }
    }
}

/// Gathers every error in a document, up to more than anyone would read.
#[derive(Default)]
pub(super) struct FieldErrors(pub Vec<FieldError>);

impl FieldErrors {
    const MAX: usize = 100;

    pub fn is_full(&self) -> bool {
        self.0.len() >= Self::MAX
    }

    pub fn add(&mut self, at: &At, message: impl fmt::Display) {
        self.add_kind(at, FieldErrorKind::Invalid, message);
    }

    /// A missing field. `detail` follows the words "is required".
    pub fn add_required(&mut self, at: &At, detail: &str) {
        self.add_kind(at, FieldErrorKind::Required, format_args!("is required{detail}"));
    }

    pub fn add_kind(&mut self, at: &At, kind: FieldErrorKind, message: impl fmt::Display) {
        if !self.is_full() {
            self.0.push(FieldError {
                path: FieldPath(at.pointer()),
                kind,
                message: message.to_string(),
            });
        }
    }
}

/// Users' text, quoted, escaped and cut short, for a message.
pub(super) struct Quoted<'a>(pub &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let shown: String = self.0.chars().take(80).collect();
        write!(f, "{shown:?}{}", if shown.len() < self.0.len() { "..." } else { "" })
    }
}
