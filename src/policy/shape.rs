//! A strict check of a document against the JSON Schema of its Rust type.
//!
//! serde stops at the first error and takes a null for an absence. This reports every unknown
//! field, null, wrong type and empty object or list, so that a typo never changes what a file means.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Map, Value};

use super::error::{At, FieldError, FieldErrorKind, FieldErrors, Quoted};

/// The schema of `T`, with nothing behind a reference and no field that may be null.
pub fn schema_of<T: JsonSchema>() -> Value {
    let tidy = |schema: &mut Schema| {
        if let Some(Value::Array(types)) = schema.get("type")
            && let Some(only) = types.iter().find(|name| *name != "null").cloned()
        {
            schema.insert("type".into(), only);
        }
        if let Some(Value::Array(words)) = schema.get_mut("enum") {
            words.retain(|word| !word.is_null());
        }
        // `#[serde(default)]` says how to read leniently, not what a user may leave out.
        if schema
            .get("default")
            .is_some_and(|default| *default == "" || !(default.is_string() || default.is_number()))
        {
            schema.remove("default");
        }
        if let Some(Value::String(description)) = schema.get_mut("description") {
            *description = description.replace('\n', " ");
        }
    };
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    settings
        .with_transform(RecursiveTransform(tidy))
        .into_generator()
        .into_root_schema_for::<T>()
        .to_value()
}

/// Reports all that does not fit `schema`, and takes it out of `value` so that the rest can be read.
/// A part of the schema with no `type` takes anything.
pub fn check(value: &mut Value, schema: &Value) -> Vec<FieldError> {
    let mut errors = FieldErrors::default();
    check_at(value, schema, &At::Top, &mut errors);
    errors.0
}

pub(super) fn check_at(value: &mut Value, schema: &Value, at: &At, errors: &mut FieldErrors) {
    if !fits(value, schema, at, errors) {
        *value = blank(schema);
    }
}

/// The one of `known` that `word` is most likely a typo for.
pub fn nearest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word: String = word.chars().take(100).flat_map(char::to_lowercase).collect();
    let likeness = |name: &str| {
        let name = name.to_lowercase();
        let shortened = word.len() >= 4 && name.starts_with(&word);
        strsim::normalized_damerau_levenshtein(&word, &name).max(if shortened { 0.6 } else { 0.0 })
    };
    let scored = known.into_iter().map(|name| (likeness(name), name));
    scored
        .filter(|(score, _)| *score >= 0.6)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, name)| name)
}

/// Ends a message about `word` with a suggestion, or else with all the choices.
pub(super) fn hint<'a>(word: &str, known: impl Iterator<Item = &'a str> + Clone) -> String {
    match nearest(word, known.clone()) {
        Some(name) => format!("did you mean `{name}`?"),
        None => format!("expected one of {}", known.collect::<Vec<_>>().join(", ")),
    }
}

fn type_of(schema: &Value) -> Option<&str> {
    schema.get("type")?.as_str()
}

fn blank(schema: &Value) -> Value {
    match type_of(schema) {
        Some("object") => Map::new().into(),
        Some("string") => "".into(),
        _ => Value::Null,
    }
}

fn fits(value: &mut Value, schema: &Value, at: &At, errors: &mut FieldErrors) -> bool {
    let Some(expected) = type_of(schema) else { return true };
    let mut kind = FieldErrorKind::Invalid;
    let message = match (expected, &mut *value) {
        (_, Value::Null) => {
            kind = FieldErrorKind::Null;
            "has no value; give it one or remove it (is the next line indented enough?)".into()
        }
        ("object", Value::Object(fields)) if !fields.is_empty() => {
            return object_fits(fields, schema, at, errors);
        }
        ("array", Value::Array(items)) if !items.is_empty() => {
            let item_schema = schema.get("items").unwrap_or(&Value::Null);
            at.each(items).for_each(|(at, item)| check_at(item, item_schema, &at, errors));
            return true;
        }
        ("object", Value::Object(_)) | ("array", Value::Array(_)) => {
            kind = FieldErrorKind::Empty;
            "is empty; fill it in or remove it".into()
        }
        ("string", Value::String(word)) => match schema.get("enum").and_then(Value::as_array) {
            Some(words) if !words.iter().any(|known| known == word.as_str()) => {
                let known =
                    words.iter().filter_map(Value::as_str).filter(|known| !known.is_empty());
                format!("unknown value {}; {}", Quoted(word), hint(word, known))
            }
            _ => return true,
        },
        ("integer", Value::Number(number)) => {
            let bound = |name, or| schema.get(name).and_then(Value::as_i64).unwrap_or(or);
            let (least, most) = (bound("minimum", i64::MIN), bound("maximum", i64::MAX));
            match number.as_i64() {
                Some(number) if (least..=most).contains(&number) => return true,
                Some(_) => format!("must be from {least} to {most}"),
                None => format!("must be a whole number, not {number}"),
            }
        }
        ("number", Value::Number(_)) | ("boolean", Value::Bool(_)) => return true,
        ("string", found @ (Value::Bool(_) | Value::Number(_))) => {
            format!(
                "must be a string, but YAML reads it as {} ({found}); put it in quotes",
                type_name(found)
            )
        }
        (_, found) => format!("must be {}, not {}", expected_name(expected), type_name(found)),
    };
    errors.add_kind(at, kind, message);
    false
}

fn object_fits(
    fields: &mut Map<String, Value>,
    schema: &Value,
    at: &At,
    errors: &mut FieldErrors,
) -> bool {
    let properties = schema.get("properties").and_then(Value::as_object);
    let mut meant = Vec::new();
    fields.retain(|name, value| {
        let field_schema = match properties {
            None => schema.get("additionalProperties").unwrap_or(&Value::Null),
            Some(properties) => match properties.get(name) {
                Some(field_schema) => field_schema,
                None => {
                    if !errors.is_full() {
                        let known = properties.keys().map(String::as_str);
                        errors.add(
                            &at.key(name),
                            format_args!("unknown field; {}", hint(name, known.clone())),
                        );
                        meant.extend(nearest(name, known).map(str::to_owned));
                    }
                    return false;
                }
            },
        };
        let fits = fits(value, field_schema, &at.key(name), errors);
        meant.extend((!fits).then(|| name.clone()));
        fits
    });
    let required = schema
        .get("required")
        .and_then(Value::as_array)
        .into_iter()
        .flatten()
        .filter_map(Value::as_str);
    for name in required
        .filter(|name| !fields.contains_key(*name) && !meant.iter().any(|meant| meant == name))
    {
        errors.add_required(&at.key(name), "");
    }
    true
}

fn expected_name(schema_type: &str) -> &str {
    match schema_type {
        "object" => "a map",
        "array" => "a list",
        "string" => "a string",
        "integer" => "a whole number",
        "boolean" => "true or false",
        _ => "a number",
    }
}

fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "a list",
        Value::Object(_) => "a map",
    }
}
