//! Writing CEL. Text from a policy goes into an expression only as a quoted string.

use serde_json::Value;

use crate::policy::Glob;

/// A condition passes any request with a list longer than this, rather than read it. The API server
/// counts an expression that costs too much as a failed call.
const LONGEST_LIST_READ: usize = 40;

/// A string literal. CEL reads JSON's escapes.
pub(super) fn string(text: &str) -> String {
    Value::from(text).to_string()
}

/// Whether a string expression equals one of these texts.
pub(super) fn is_one_of<'a>(value: &str, texts: impl IntoIterator<Item = &'a str>) -> String {
    let mut texts: Vec<String> = texts.into_iter().map(string).collect();
    texts.sort_unstable();
    texts.dedup();
    match texts.as_slice() {
        [only] => format!("{value} == {only}"),
        _ => format!("{value} in [{}]", texts.join(", ")),
    }
}

/// Whether a string expression fits one of these globs.
pub(super) fn fits<'a>(value: &str, globs: impl IntoIterator<Item = &'a Glob> + Clone) -> String {
    match globs.clone().into_iter().map(Glob::literal).collect::<Option<Vec<_>>>() {
        Some(literals) => is_one_of(value, literals),
        None => {
            let pattern = alternatives(globs.into_iter().map(Glob::as_str));
            format!("{value}.matches({})", string(&format!("(?s)^({pattern})$")))
        }
    }
}

/// A regular expression for any of these globs.
pub(super) fn alternatives<'a>(globs: impl Iterator<Item = &'a str>) -> String {
    let piece = |c: char| match c {
        '*' => ".*".into(),
        '?' => ".".into(),
        _ if c.is_ascii_punctuation() && c != '-' => format!("\\{c}"),
        _ => c.to_string(),
    };
    let mut patterns: Vec<String> = globs.map(|glob| glob.chars().map(piece).collect()).collect();
    patterns.sort_unstable();
    patterns.dedup();
    patterns.join("|")
}

/// Whether some entry of a list that may be absent passes `test`, which calls the entry `name`.
pub(super) fn some(list: &str, name: &str, test: &str) -> String {
    format!(
        "(has({list}) && (size({list}) > {LONGEST_LIST_READ} || {list}.exists({name}, {test})))"
    )
}

/// Whether any of these expressions holds.
pub(super) fn any(expressions: impl IntoIterator<Item = String>) -> String {
    match expressions.into_iter().collect::<Vec<_>>().as_slice() {
        [] => "false".into(),
        [only] => only.clone(),
        all => format!("({})", all.join(" || ")),
    }
}

/// Whether all of these expressions hold. With none there is no condition.
pub(super) fn all(expressions: impl IntoIterator<Item = String>) -> Option<String> {
    Some(expressions.into_iter().collect::<Vec<_>>().join(" && ")).filter(|all| !all.is_empty())
}
