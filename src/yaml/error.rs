//! Why some text is not YAML that kubectl would read.

use std::fmt::Display;

/// An error in YAML text. It never quotes a value, which might be a secret.
#[derive(Debug, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct YamlError {
    /// The line, counted from 1 at the start of the text that was parsed.
    pub line: usize,
    /// The cause.
    pub message: String,
}

impl YamlError {
    /// An error at this line.
    pub fn new(line: usize, message: impl Display) -> Self {
        Self { line, message: message.to_string() }
    }
}
