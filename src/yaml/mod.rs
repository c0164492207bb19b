//! YAML with the meaning that kubectl gives it, which is that of Go's `yaml.v2`.

mod builder;
mod cause;
mod error;
mod scalar;
mod splice;
mod tree;
mod write;

pub(crate) use builder::{Allowance, Events, TreeBuilder, options, parse};
pub(crate) use cause::{check_no_slash_comment, check_printable, likely_cause};
pub use error::YamlError;
use serde::de::DeserializeOwned;
use serde_json::Value;
pub use splice::rewrite;
pub(crate) use tree::YamlNode;
pub use write::document;

/// The value of the one YAML or JSON document in `text`. An empty document is null.
pub fn read(text: &str) -> Result<Value, YamlError> {
    let tree = parse(text, &mut Allowance::default())?;
    Ok(tree.map_or(Value::Null, |tree| tree.into_value(&mut Vec::new())))
}

/// Reads a file that was compiled into usher with `include_str!`.
///
/// # Panics
///
/// If the file is broken. That is a bug in usher, which must stop the tests and never load as nothing.
#[expect(clippy::expect_used, reason = "the text is part of the program, not input")]
pub fn embedded<T: DeserializeOwned>(text: &'static str) -> T {
    let value = read(text).expect("an embedded file is valid YAML");
    serde_json::from_value(value).expect("an embedded file has the fields of its type")
}

#[cfg(test)]
mod tests;
