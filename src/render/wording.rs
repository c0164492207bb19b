//! Small pieces of English that all reports share.

use std::fmt::Display;

/// A number with a noun whose plural ends in "s", as in "1 pod" or "3 pods".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", plural(number, "", "s"))
}

/// The form of a word that agrees with a number, as in `plural(n, "is", "are")`.
pub fn plural<'w>(number: usize, one: &'w str, many: &'w str) -> &'w str {
    if number == 1 { one } else { many }
}

/// The first `most` items of a list, as in "a, b and c" or "a, b and 7 more".
pub fn listed(items: impl IntoIterator<Item = impl Display>, most: usize) -> String {
    let mut items = items.into_iter();
    let mut shown: Vec<String> = items.by_ref().take(most).map(|item| item.to_string()).collect();
    if let more @ 1.. = items.count() {
        shown.push(format!("{more} more"));
    }
    match shown.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => shown.concat(),
    }
}

/// The words " in namespace shop", or nothing for the whole cluster.
pub fn within(namespace: Option<&str>) -> String {
    namespace.map_or_else(String::new, |name| format!(" in namespace {name}"))
}

/// A resource's name as it is written in a sentence.
pub fn resource(name: &str) -> &str {
    if name == "cpu" { "CPU" } else { name }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_list_ends_with_the_number_left_out() {
        let lists = [0, 1, 2, 3, 5].map(|length| listed(1..=length, 3));
        assert_eq!(lists, ["", "1", "1 and 2", "1, 2 and 3", "1, 2, 3 and 2 more"]);
    }
}
