//! What a scalar means: YAML 1.1's booleans and octals, as they reach Kubernetes in JSON.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use granit_parser::{ScalarStyle, Tag};
use serde_json::Value;

/// The value of a scalar, given how it was quoted and tagged.
pub fn resolve(text: Cow<str>, style: ScalarStyle, tag: Option<&Tag>) -> Result<Value, String> {
    let tag = match tag {
        None if style == ScalarStyle::Plain => {
            return Ok(plain(&text)?.unwrap_or_else(|| text.into()));
        }
        None => None,
        Some(tag) => tag.suffix_in_namespace("tag:yaml.org,2002:"),
    };
    let value = match tag.as_deref() {
        Some("binary") => BASE64_STANDARD
            .decode(text.replace(['\r', '\n'], ""))
            .ok()
            .map(|bytes| String::from_utf8_lossy(&bytes).into()),
        Some("null") => plain(&text)?.filter(Value::is_null),
        Some("bool") => plain(&text)?.filter(Value::is_boolean),
        Some("int" | "float") => plain(&text)?.filter(Value::is_number),
        _ => return Ok(text.into()),
    };
    value.ok_or_else(|| {
        format!("this value is not of the type that its tag !!{} names", tag.unwrap_or_default())
    })
}

/// The meaning of unquoted text, unless it is a string.
pub fn plain(text: &str) -> Result<Option<Value>, String> {
    Ok(match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::Null),
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => {
            Some(Value::Bool(true))
        }
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => {
            Some(Value::Bool(false))
        }
        ".nan" | ".NaN" | ".NAN" | ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF"
        | "-.inf" | "-.Inf" | "-.INF" => {
            return Err(format!("`{text}` is a number that JSON cannot hold: quote it"));
        }
        _ if text.starts_with(|c| matches!(c, '0'..='9' | '+' | '-' | '.')) => {
            let digits = text.replace('_', "");
            integer(&digits).or_else(|| float(&digits))
        }
        _ => None,
    })
}

fn integer(text: &str) -> Option<Value> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => (16, digits),
        Some(("0o" | "0O", digits)) => (8, digits),
        Some(("0b" | "0B", digits)) => (2, digits),
        _ if unsigned.starts_with('0') => (8, unsigned),
        _ => (10, unsigned),
    };
    let size = u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?;
    if text.starts_with('-') {
        0i64.checked_sub_unsigned(size).map(Value::from)
    } else {
        Some(size.into())
    }
}

fn float(text: &str) -> Option<Value> {
    let number = text.parse::<f64>().ok().filter(|number| number.is_finite())?;
    // Go writes 3.0 as 3, which Kubernetes then takes for an integer.
    let is_whole = number.fract() == 0.0 && number.abs() < i64::MAX as f64;
    Some(if is_whole { (number as i64).into() } else { number.into() })
}
