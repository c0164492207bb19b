//! Finding a toleration that covers another, without comparing every pair.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::RandomState;

use super::taint::{Effect, Toleration};

/// Up to this many tolerations, reading them all is quicker than hashing.
const SHORT_LIST: usize = 64;

/// An index of one list of tolerations, which may grow between two searches.
#[derive(Debug, Default)]
pub struct Coverage {
    /// By the hash of a key, an effect and a value: the first toleration that has them.
    first: HashMap<u64, usize>,
    indexed: usize,
    hasher: RandomState,
}

impl Coverage {
    /// The position of one of `list` that tolerates every taint that `other` does.
    pub fn find(&mut self, list: &[Toleration], other: &Toleration) -> Option<usize> {
        if list.len() <= SHORT_LIST {
            return list.iter().position(|own| own.covers(other));
        }
        let hash = |key: &str, effect: &Effect, value: Option<&str>| {
            self.hasher.hash_one((key, effect, value))
        };
        for (at, own) in list.iter().enumerate().skip(self.indexed) {
            // One with an unknown operator covers nothing, and must not hide one that does.
            if own.covers(own) {
                self.first.entry(hash(&own.key, &own.effect, own.only_value())).or_insert(at);
            }
        }
        self.indexed = list.len();
        let mut found = None;
        for key in [other.key.as_str(), ""] {
            for effect in [&other.effect, &Effect::Unset] {
                for value in [other.only_value(), None] {
                    let at = self.first.get(&hash(key, effect, value)).copied();
                    let covers = |at: &usize| list.get(*at).is_some_and(|own| own.covers(other));
                    found = at.filter(covers).into_iter().chain(found).min();
                }
            }
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn a_long_list_gives_the_same_answers_as_reading_it_all() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut toleration = || -> Toleration {
            let key =
                if random.u32(..400) == 0 { String::new() } else { random.u32(..40).to_string() };
            let operator = random.choice(["", "Equal", "Equal", "Gt", "Exists"]);
            let effect = random.choice(["", "NoSchedule", "NoExecute"]);
            let value = random.u32(..3).to_string();
            from_value(json!({"key": key, "operator": operator, "effect": effect, "value": value}))
                .unwrap()
        };
        let (mut list, mut coverage) = (Vec::new(), Coverage::default());
        for _ in 0..400 {
            let other = toleration();
            let expected = list.iter().position(|own: &Toleration| own.covers(&other));
            assert_eq!(coverage.find(&list, &other), expected);
            list.push(other);
        }
    }
}
