//! `$(namespace.name)`, `$(namespace.labels.KEY)` and `$(namespace.annotations.KEY)` in a policy's values.

use std::collections::BTreeSet;

use super::Subject;
use super::error::Quoted;
use crate::placement::{NAMESPACE_NAME_LABEL, Text, syntax};

const OPEN: &str = "$(";

/// Whether a policy's value holds a substitution.
pub fn is_template(value: &str) -> bool {
    value.contains(OPEN)
}

/// What one substitution stands for.
enum Variable<'a> {
    Name,
    Label(&'a str),
    Annotation(&'a str),
}

impl<'a> Variable<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        match text.strip_prefix("namespace.")?.split_once('.') {
            None => (text == "namespace.name").then_some(Self::Name),
            Some(("labels", NAMESPACE_NAME_LABEL)) => Some(Self::Name),
            Some(("labels", key)) => syntax::key_error(key).is_none().then_some(Self::Label(key)),
            // The API server checks an annotation's key in lower case.
            Some(("annotations", key)) => {
                syntax::key_error(&key.to_lowercase()).is_none().then_some(Self::Annotation(key))
            }
            Some(_) => None,
        }
    }
}

/// The keys of the namespace's labels and annotations that substitutions read.
#[derive(Default)]
pub(super) struct SubstitutedKeys {
    pub labels: BTreeSet<Text>,
    pub annotations: BTreeSet<Text>,
}

fn expand<'a>(
    template: &str,
    mut look_up: impl FnMut(Variable) -> &'a str,
) -> Result<Text, String> {
    let mut filled = Text::default();
    let mut rest = template;
    while let Some((before, after)) = rest.split_once(OPEN) {
        let (text, after) = after.split_once(')').ok_or("has a `$(` with no `)`")?;
        let Some(variable) = Variable::parse(text) else {
            let known =
                "write $(namespace.name), $(namespace.labels.KEY) or $(namespace.annotations.KEY)";
            return Err(format!("unknown substitution {}; {known}", Quoted(text)));
        };
        filled.push_str(before);
        filled.push_str(look_up(variable));
        rest = after;
    }
    filled.push_str(rest);
    Ok(filled)
}

/// A value that the template could give, for checking the text around its substitutions.
/// What it reads of the namespace is added to `keys`.
pub(super) fn sample(template: &str, keys: &mut SubstitutedKeys) -> Result<Text, String> {
    expand(template, |variable| {
        match variable {
            Variable::Name => {}
            Variable::Label(key) => _ = keys.labels.insert(key.into()),
            Variable::Annotation(key) => _ = keys.annotations.insert(key.into()),
        }
        "1"
    })
}

/// The value of a checked template for a pod that its policy matches, whose namespace therefore has
/// all that it reads.
pub(super) fn fill(template: &str, subject: &Subject) -> Text {
    let look_up = |variable: Variable| {
        let (map, key) = match variable {
            Variable::Name => return subject.namespace,
            Variable::Label(key) => (subject.namespace_labels, key),
            Variable::Annotation(key) => (subject.namespace_annotations, key),
        };
        map.and_then(|map| map.value(key)).unwrap_or_default()
    };
    expand(template, look_up).unwrap_or_else(|_| template.into())
}
