//! Whether one label can meet several demands at once.

use crate::placement::{Operator, Requirement, Text};

/// A requirement without its key. Unlike Kubernetes' operators, these are closed under negation.
#[derive(Clone, Copy, Debug)]
pub(super) enum LabelTest<'a> {
    In(&'a [Text]),
    NotIn(&'a [Text]),
    Present,
    Absent,
    /// An integer within these bounds, inclusive.
    Within(i128, i128),
    /// Absent, no integer, or outside bounds that are open at one end.
    NotWithin(i128, i128),
}

const LEAST: i128 = i64::MIN as i128;
const MOST: i128 = i64::MAX as i128;

impl<'a> LabelTest<'a> {
    pub fn of(requirement: &'a Requirement) -> Option<Self> {
        if requirement.count_error().is_some() {
            return None;
        }
        let bound = || requirement.bound().map(i128::from);
        // The scheduler lets a bound that is no integer match nothing.
        let nothing = Self::In(&[]);
        Some(match requirement.operator {
            Operator::In => Self::In(&requirement.values),
            Operator::NotIn => Self::NotIn(&requirement.values),
            Operator::Exists => Self::Present,
            Operator::DoesNotExist => Self::Absent,
            Operator::Gt => bound().map_or(nothing, |bound| Self::Within(bound + 1, MOST)),
            Operator::Lt => bound().map_or(nothing, |bound| Self::Within(LEAST, bound - 1)),
            Operator::Unset | Operator::Other(_) => return None,
        })
    }

    pub fn negated(self) -> Self {
        match self {
            Self::In(values) => Self::NotIn(values),
            Self::NotIn(values) => Self::In(values),
            Self::Present => Self::Absent,
            Self::Absent => Self::Present,
            Self::Within(low, high) => Self::NotWithin(low, high),
            Self::NotWithin(low, high) => Self::Within(low, high),
        }
    }

    /// Roughly how many comparisons it adds to [`possible`].
    pub fn cost(self) -> usize {
        match self {
            Self::In(values) | Self::NotIn(values) => 8 + 4 * values.len(),
            _ => 8,
        }
    }
}

/// Whether some value of a label, or its absence, meets them all.
pub(super) fn possible<'a>(demands: impl Iterator<Item = LabelTest<'a>> + Clone) -> bool {
    let (mut present, mut absent, mut integer) = (false, false, false);
    // A label value has no sign.
    let (mut low, mut high) = (0, MOST);
    let mut shortest: Option<&[Text]> = None;
    let mut lists = 0;
    demands.clone().for_each(|demand| {
        lists += usize::from(matches!(demand, LabelTest::In(_) | LabelTest::NotIn(_)));
        match demand {
            LabelTest::In(values) if shortest.is_none_or(|other| values.len() < other.len()) => {
                shortest = Some(values)
            }
            LabelTest::In(_) | LabelTest::NotIn(_) => {}
            LabelTest::Present => present = true,
            LabelTest::Absent => absent = true,
            LabelTest::Within(from, to) => {
                (integer, low, high) = (true, low.max(from), high.min(to))
            }
            LabelTest::NotWithin(LEAST, to) => low = low.max(to + 1),
            LabelTest::NotWithin(from, _) => high = high.min(from - 1),
        }
    });
    if absent {
        return !present && !integer && shortest.is_none();
    }
    // With no list to choose from, `NotIn` never runs out of values: 4 is also 04 and 004.
    let Some(choices) = shortest else { return !integer || low <= high };
    let in_range =
        |value: &&Text| value.parse::<i64>().map_or(!integer, |n| (low..=high).contains(&n.into()));
    if lists == 1 {
        return choices.iter().any(|value| in_range(&value));
    }
    any_meets_lists(choices.iter().filter(in_range).collect(), demands)
}

/// Whether one of the choices is in every `In` list and in no `NotIn` list.
fn any_meets_lists<'a>(
    mut choices: Vec<&Text>,
    demands: impl Iterator<Item = LabelTest<'a>>,
) -> bool {
    choices.sort_unstable();
    choices.dedup();
    // Counting, for each choice, the `In` lists that hold it keeps long lists from being compared pair by pair.
    let (mut lists, mut held_by) = (0, vec![Some(0); choices.len()]);
    for demand in demands {
        let (LabelTest::In(values) | LabelTest::NotIn(values)) = demand else { continue };
        let wanted = matches!(demand, LabelTest::In(_));
        for value in values {
            match choices.binary_search(&value).ok().and_then(|at| held_by.get_mut(at)) {
                Some(count) if !wanted => *count = None,
                Some(count) if *count == Some(lists) => *count = Some(lists + 1),
                _ => {}
            }
        }
        lists += usize::from(wanted);
    }
    held_by.contains(&Some(lists))
}
