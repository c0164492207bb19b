//! The usual reasons that text fails to parse, which a parser's own message does not name.

use serde::de::IgnoredAny;

use super::error::YamlError;

pub(super) const MARKDOWN_FENCE: &str = "this is a Markdown fence: remove it";
const SLASH_COMMENT: &str = "neither JSON nor YAML has `//` comments";

/// JSON with such a comment can be valid YAML, in which the comment is part of the next key.
pub(crate) fn check_no_slash_comment(text: &str) -> Result<(), YamlError> {
    if !text.trim_start().starts_with('{') {
        return Ok(());
    }
    let comment = text.lines().position(|line| line.trim_start().starts_with("//"));
    comment.map_or(Ok(()), |at| Err(YamlError::new(at + 1, SLASH_COMMENT)))
}

/// A better account of a syntax error at `line`, if there is one.
pub(crate) fn likely_cause(text: &str, line: usize) -> Option<YamlError> {
    // A parser stumbles on such a line, or just after it. Markup at the margin may run on for many.
    let earlier = (1..=line + 1).zip(text.lines());
    let near = earlier.filter(|(number, typed)| number + 3 >= line || typed.starts_with("{{"));
    let causes =
        near.filter_map(|(number, typed)| Some(YamlError::new(number, cause(typed, text)?)));
    causes.min_by_key(|error| error.line.abs_diff(line)).or_else(|| invalid_json(text))
}

fn cause(line: &str, text: &str) -> Option<&'static str> {
    let line = line.trim_start_matches([' ', '\t', '-']);
    let value = line.split_once(": ").map_or("", |(_, value)| value.trim_start());
    let is_markup = line.starts_with("{{")
        || line.starts_with("{%")
        || (value.contains("{{") && !value.starts_with(['"', '\'']));
    Some(match line {
        _ if line.starts_with('#') => return None,
        _ if is_markup && text.contains("{%") => {
            "this is an unrendered Jinja template: render it first"
        }
        _ if is_markup => {
            "this is an unrendered Helm template: pipe `helm template` into usher instead"
        }
        _ if line.starts_with("```") => MARKDOWN_FENCE,
        _ if line.starts_with("//") => SLASH_COMMENT,
        _ if line.starts_with('\u{a0}') || line.contains(":\u{a0}") => {
            "this line has a no-break space, as from a web page: type an ordinary one"
        }
        _ => return None,
    })
}

fn invalid_json(text: &str) -> Option<YamlError> {
    text.trim_start().strip_prefix('{')?.trim_start().strip_prefix('"')?;
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    let error = values.find_map(Result::err)?;
    let message = error.to_string();
    let cause = message.split(" at line ").next()?;
    Some(YamlError::new(
        error.line(),
        format_args!("invalid JSON: {cause} (column {})", error.column()),
    ))
}

/// YAML allows control characters only as escapes.
pub(crate) fn check_printable(text: &str) -> Result<(), YamlError> {
    let is_banned = |c: char| c.is_control() && !matches!(c, '\t' | '\n' | '\r' | '\u{85}');
    let Some((at, found)) = text.char_indices().find(|&(_, c)| is_banned(c)) else { return Ok(()) };
    let line = 1 + text.bytes().take(at).filter(|&byte| byte == b'\n').count();
    let hint = if found == '\0' { ": save the file as UTF-8" } else { "" };
    let code = u32::from(found);
    Err(YamlError::new(
        line,
        format_args!("the control character U+{code:04X} is not allowed{hint}"),
    ))
}
