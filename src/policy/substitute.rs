//! `$(namespace.name)` and `$(namespace.labels.KEY)` in a policy's values.

use super::Subject;
use super::error::Quoted;
use crate::placement::{NAMESPACE_NAME_LABEL, Text, syntax};

const OPEN: &str = "$(";

/// Whether a policy's value holds a substitution.
pub fn is_template(value: &str) -> bool {
    value.contains(OPEN)
}

/// Fills in a template. `look_up` gets a namespace label's key; the name is the label that mirrors it.
fn expand<'a>(template: &str, mut look_up: impl FnMut(&str) -> &'a str) -> Result<Text, String> {
    let mut filled = Text::default();
    let mut rest = template;
    while let Some((before, after)) = rest.split_once(OPEN) {
        let (variable, after) = after.split_once(')').ok_or("has a `$(` with no `)`")?;
        let key = match variable.strip_prefix("namespace.labels.") {
            Some(key) if syntax::key_error(key).is_none() => key,
            None if variable == "namespace.name" => NAMESPACE_NAME_LABEL,
            _ => {
                let known = "write $(namespace.name) or $(namespace.labels.KEY)";
                return Err(format!("unknown substitution {}; {known}", Quoted(variable)));
            }
        };
        filled.push_str(before);
        filled.push_str(look_up(key));
        rest = after;
    }
    filled.push_str(rest);
    Ok(filled)
}

/// A value that the template could give, for checking the text around its substitutions.
/// The namespace labels that it reads are added to `labels`.
pub(super) fn sample(template: &str, labels: &mut Vec<Text>) -> Result<Text, String> {
    expand(template, |key| {
        if key != NAMESPACE_NAME_LABEL && !labels.iter().any(|label| label == key) {
            labels.push(key.into());
        }
        "1"
    })
}

/// The value of a checked template for a pod that its policy matches, whose labels are therefore there.
pub(super) fn fill(template: &str, subject: &Subject) -> Text {
    let look_up = |key: &str| match key {
        NAMESPACE_NAME_LABEL => subject.namespace,
        _ => subject.namespace_labels.and_then(|labels| labels.value(key)).unwrap_or_default(),
    };
    expand(template, look_up).unwrap_or_else(|_| template.into())
}
