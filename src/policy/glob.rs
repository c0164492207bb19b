//! Patterns with `*` and `?`.

use std::fmt;
use std::ops::Deref;

use foldhash::HashSet;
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

/// A list of patterns, in which finding a plain name takes the same time however long it is.
#[derive(Clone, Debug, PartialEq)]
pub struct GlobList {
    all: Box<[Glob]>,
    /// For a long list: its plain names, and its other patterns.
    split: Option<Box<(HashSet<Text>, Vec<Glob>)>>,
}

/// Up to this many patterns are quicker to compare than to hash, and take less memory.
const SHORT_LIST: usize = 16;

impl GlobList {
    /// Whether a text fits any of the patterns.
    pub fn matches(&self, text: &str) -> bool {
        self.split.as_ref().is_some_and(|split| split.0.contains(text))
            || self.compared().iter().any(|glob| glob.matches(text))
    }

    /// The patterns that [`Self::matches`] has to try one by one.
    pub fn compared(&self) -> &[Glob] {
        self.split.as_ref().map_or(&self.all, |split| &split.1)
    }
}

impl FromIterator<Glob> for GlobList {
    fn from_iter<I: IntoIterator<Item = Glob>>(globs: I) -> Self {
        let all = Box::<[Glob]>::from_iter(globs);
        let names = all.iter().filter_map(Glob::literal);
        let others = all.iter().filter(|glob| glob.literal().is_none());
        let split = (names.clone().count() > SHORT_LIST)
            .then(|| Box::new((names.map(Text::from).collect(), others.cloned().collect())));
        Self { all, split }
    }
}

impl Deref for GlobList {
    type Target = [Glob];

    fn deref(&self) -> &[Glob] {
        &self.all
    }
}
