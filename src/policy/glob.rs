//! Patterns with `*` and `?`.

use std::fmt;

use wildmatch::WildMatch;

use crate::placement::Text;

/// A pattern in which `*` stands for any run of characters, and `?` for one.
#[derive(Clone, Debug, PartialEq)]
pub struct Glob {
    text: Text,
    /// Most patterns are plain names, which need only be compared.
    wild: Option<Box<WildMatch>>,
}

const WILDCARDS: [char; 2] = ['*', '?'];

impl Glob {
    /// Compiles a pattern. Every text is a valid one.
    pub fn new(text: &str) -> Self {
        Self {
            text: text.into(),
            wild: text.contains(WILDCARDS).then(|| Box::new(WildMatch::new(text))),
        }
    }

    /// The pattern as it was written.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Whether the whole of a text fits the pattern.
    pub fn matches(&self, text: &str) -> bool {
        self.wild.as_ref().map_or(self.text == text, |wild| wild.matches(text))
    }

    /// The one text that it matches, if it has no wildcard.
    pub fn literal(&self) -> Option<&str> {
        self.wild.is_none().then_some(&self.text)
    }

    /// What every match begins with.
    pub fn prefix(&self) -> &str {
        self.text.split(WILDCARDS).next().unwrap_or_default()
    }

    /// What every match ends with.
    pub fn suffix(&self) -> &str {
        self.text.rsplit(WILDCARDS).next().unwrap_or_default()
    }

    /// The plain text between its wildcards, which every match holds somewhere.
    pub fn inner_runs(&self) -> impl Iterator<Item = &str> {
        let mut runs = self.text.split(WILDCARDS);
        runs.next();
        runs.next_back();
        runs
    }

    /// At worst, the comparisons that matching takes for each byte of text.
    pub fn cost_per_byte(&self) -> usize {
        self.text.len().saturating_sub(self.prefix().len()).div_ceil(4)
    }

    /// Whether any namespace could have a name that it matches.
    pub fn could_name_a_namespace(&self) -> bool {
        crate::placement::syntax::is_dns_label(&self.sample())
    }

    /// One text that it matches.
    pub(super) fn sample(&self) -> String {
        self.text.replace(WILDCARDS, "x")
    }
}

impl fmt::Display for Glob {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text)
    }
}
