//! Writes values as YAML that kubectl reads back as the same values.

use std::fmt::Write;

use serde_json::Value;

use super::scalar;

/// A whole document in kubectl's own layout, ending in a line break.
pub fn document(value: &Value) -> String {
    block(value, 0) + "\n"
}

/// Block style, from a cursor that stands at column `indent`, with no final line break.
fn block(value: &Value, indent: usize) -> String {
    let parts: Vec<String> = match value {
        Value::Object(map) if !map.is_empty() => {
            map.iter().map(|(key, value)| entry(key, value, indent)).collect()
        }
        Value::Array(items) if !items.is_empty() => items.iter().map(|v| item(v, indent)).collect(),
        _ => return flow(value),
    };
    parts.join(&new_line(indent))
}

pub(super) fn entry(key: &str, value: &Value, indent: usize) -> String {
    let key = string(key);
    let below = |indent| format!("{key}:{}{}", new_line(indent), block(value, indent));
    match value {
        Value::Object(map) if !map.is_empty() => below(indent + 2),
        Value::Array(items) if !items.is_empty() => below(indent),
        _ => format!("{key}: {}", flow(value)),
    }
}

pub(super) fn item(value: &Value, indent: usize) -> String {
    format!("- {}", block(value, indent + 2))
}

fn new_line(indent: usize) -> String {
    format!("\n{}", " ".repeat(indent))
}

/// Flow style, on one line.
pub(super) fn flow(value: &Value) -> String {
    match value {
        Value::Object(map) => {
            let entries: Vec<_> = map.iter().map(|(key, value)| flow_entry(key, value)).collect();
            format!("{{{}}}", entries.join(", "))
        }
        Value::Array(items) => {
            format!("[{}]", items.iter().map(flow).collect::<Vec<_>>().join(", "))
        }
        Value::String(text) => string(text),
        other => other.to_string(),
    }
}

pub(super) fn flow_entry(key: &str, value: &Value) -> String {
    format!("{}: {}", string(key), flow(value))
}

fn string(text: &str) -> String {
    if is_safe_unquoted(text) {
        return text.to_owned();
    }
    let mut quoted = String::new();
    // JSON's escapes are YAML's too, but JSON leaves alone some characters that YAML 1.1 refuses,
    // or takes for line breaks.
    for c in Value::from(text).to_string().chars() {
        if c.is_control()
            || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
        {
            let _ = write!(quoted, "\\u{:04x}", u32::from(c));
        } else {
            quoted.push(c);
        }
    }
    quoted
}

/// Narrow enough to hold in both styles, and for the readers that take a date for a date.
fn is_safe_unquoted(text: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '.' | '/' | '-' | '_');
    let is_quantity = || text.bytes().all(|b| b.is_ascii_alphanumeric()) && !text.starts_with('0');
    (text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '/') || is_quantity())
        && text.chars().all(is_plain)
        && scalar::plain(text) == Ok(None)
}
