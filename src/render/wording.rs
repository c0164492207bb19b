//! Small pieces of English that all reports share.

use std::fmt::{self, Display};

use crate::placement::Quantity;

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

/// A noun and the first `most` names, as in "node a" or "nodes a and b".
pub fn named(
    one: &str,
    many: &str,
    names: impl IntoIterator<Item: Display, IntoIter: ExactSizeIterator>,
    most: usize,
) -> String {
    let names = names.into_iter();
    format!("{} {}", plural(names.len(), one, many), listed(names, most))
}

/// The first `most` policies, as in "policy a" or "policies a and b".
pub fn policies(
    names: impl IntoIterator<Item: Display, IntoIter: ExactSizeIterator>,
    most: usize,
) -> String {
    named("policy", "policies", names, most)
}

/// The words " in namespace shop", or nothing for the whole cluster.
pub fn within(namespace: Option<&str>) -> String {
    namespace.map_or_else(String::new, |name| format!(" in namespace {name}"))
}

/// A resource's name as it is written in a sentence.
pub fn resource(name: &str) -> &str {
    if name == "cpu" { "CPU" } else { name }
}

/// An amount of a resource, for people: `1.4` or `1.5Gi`. It is never rounded up, so what is said to
/// be left can be requested.
#[derive(Clone, Copy, Debug)]
pub struct Amount<'a>(pub &'a str, pub Quantity);

impl Display for Amount<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self(resource, amount) = *self;
        let is_bytes = matches!(resource, "memory" | "ephemeral-storage" | "storage")
            || resource.starts_with("hugepages-");
        let units = amount.units();
        let prefix = [(40, "Ti"), (30, "Gi"), (20, "Mi"), (10, "Ki")]
            .into_iter()
            .find(|(bits, _)| units >> bits > 0);
        match prefix.filter(|_| is_bytes) {
            Some((bits, suffix)) => {
                write!(f, "{}{suffix}", ((i128::from(units) * 100) >> bits) as f64 / 100.0)
            }
            None => write!(f, "{}", amount.millis() as f64 / 1000.0),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_are_short_and_never_rounded_up() {
        for (resource, written, shown) in [
            ("cpu", "1400m", "1.4"),
            ("cpu", "2", "2"),
            ("memory", "1536Mi", "1.5Gi"),
            ("memory", "2147483647", "1.99Gi"),
            ("memory", "0", "0"),
            ("example.com/widget", "2048", "2048"),
        ] {
            assert_eq!(Amount(resource, written.parse::<Quantity>().unwrap()).to_string(), shown);
        }
    }

    #[test]
    fn a_long_list_ends_with_the_number_left_out() {
        let lists = [0, 1, 2, 3, 5].map(|length| listed(1..=length, 3));
        assert_eq!(lists, ["", "1", "1 and 2", "1, 2 and 3", "1, 2, 3 and 2 more"]);
    }
}
