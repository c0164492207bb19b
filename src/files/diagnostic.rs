//! Errors and warnings about a place in a file.

use std::fmt::{self, Display};

use crate::redact;

/// An error or a warning about a file. It shows as `file:line: cause`, and with `{:#}` the excerpt follows.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Diagnostic {
    /// The file's name.
    pub file: String,
    /// The line, counted from 1.
    pub line: Option<usize>,
    /// The cause.
    pub message: String,
    /// The text of the line, if it belongs to an object of one of usher's own kinds.
    pub excerpt: Option<String>,
}

impl Diagnostic {
    /// An error about the file as a whole. A value that serde quotes in `message` is left out.
    pub fn new(file: impl Display, message: impl Display) -> Self {
        Self {
            file: file.to_string(),
            line: None,
            message: redact::without_value(message),
            excerpt: None,
        }
    }

    /// An error at one line of the file, which is not quoted.
    pub fn at_line(file: impl Display, line: usize, message: impl Display) -> Self {
        Self { line: Some(line), ..Self::new(file, message) }
    }
}

impl Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Some(line) = self.line else {
            return write!(f, "{}: {}", self.file, self.message);
        };
        write!(f, "{}:{line}: {}", self.file, self.message)?;
        match &self.excerpt {
            Some(excerpt) if f.alternate() => write!(f, "\n{line:>5} | {excerpt}"),
            _ => Ok(()),
        }
    }
}

/// Every error that was found. They show one to a line.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Errors(pub Vec<Diagnostic>);

impl Errors {
    /// Succeeds if the list is empty, and otherwise fails with it.
    pub fn unless_empty(errors: Vec<Diagnostic>) -> Result<(), Self> {
        if errors.is_empty() { Ok(()) } else { Err(Self(errors)) }
    }
}

impl From<Diagnostic> for Errors {
    fn from(error: Diagnostic) -> Self {
        Self(vec![error])
    }
}

impl Display for Errors {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (index, error) in self.0.iter().enumerate() {
            f.write_str(if index == 0 { "" } else { "\n" })?;
            error.fmt(f)?;
        }
        Ok(())
    }
}
