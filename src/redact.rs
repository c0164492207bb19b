//! Keeps the values of users' objects out of errors, because a value may be a secret.

use std::fmt::Display;

/// How serde starts each message in which it quotes the value that it could not read.
const OPENINGS: [&str; 3] = ["invalid type: ", "invalid value: ", "unknown variant"];
/// How serde names a value's type, just before it quotes the value.
const TYPES: [&str; 5] = ["string", "integer", "floating point", "boolean", "character"];

/// A message that may come from serde, with the type of the offending value in place of the value.
pub fn without_value(message: impl Display) -> String {
    let message = message.to_string();
    let openings =
        OPENINGS.iter().filter_map(|opening| Some(message.find(opening)? + opening.len()));
    let Some((start, rest)) = openings.min().and_then(|at| message.split_at_checked(at)) else {
        return message;
    };
    let found = TYPES.into_iter().find(|name| rest.starts_with(name)).unwrap_or("");
    if found.is_empty() && !rest.starts_with(" `") {
        return message;
    }
    // The last one, since the value may hold these words too.
    match rest.rsplit_once(", expected ") {
        Some((_, expected)) => format!("{start}{found}, expected {expected}"),
        None => format!("{start}{found}"),
    }
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;
    use serde_json::json;

    use super::*;

    #[derive(Debug, Deserialize)]
    enum Answer {
        Yes,
    }

    #[test]
    fn the_type_stays_and_the_value_goes() {
        for (value, expected) in [
            (json!("a\", expected b"), "invalid type: string, expected u8"),
            (json!(1234), "invalid value: integer, expected u8"),
            (json!(1.5), "invalid type: floating point, expected u8"),
            (json!([1]), "invalid type: sequence, expected u8"),
        ] {
            assert_eq!(without_value(u8::deserialize(value).unwrap_err()), expected);
        }
        let error = Answer::deserialize(json!("invalid type: x")).unwrap_err();
        assert_eq!(without_value(error), "unknown variant, expected `Yes`");
    }
}
