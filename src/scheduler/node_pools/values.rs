//! The values that a label of a new node may have, as Karpenter works them out.
//!
//! This is not kube-scheduler's logic. All requirements on one key are merged into one set, and the
//! operator is read off the result, so two `In` with no shared value mean `DoesNotExist`.

use std::collections::{BTreeMap, BTreeSet};

use crate::placement::karpenter::normalized;
use crate::placement::{Labels, Operator, Requirement, Text};

/// A set of label values. The empty set stands for a label that is absent.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum LabelValues {
    Only(BTreeSet<Text>),
    /// With a bound, which is inclusive, only integers are in the set.
    AllBut {
        values: BTreeSet<Text>,
        min: Option<i64>,
        max: Option<i64>,
    },
}

impl LabelValues {
    pub const ANY: Self = Self::AllBut { values: BTreeSet::new(), min: None, max: None };
    pub const ABSENT: Self = Self::Only(BTreeSet::new());

    pub fn only(values: impl IntoIterator<Item = impl Into<Text>>) -> Self {
        Self::Only(values.into_iter().map(Into::into).collect())
    }

    fn of(requirement: &Requirement) -> Self {
        let values = requirement.values.iter().cloned();
        let bounded = |min, max| Self::AllBut { values: BTreeSet::new(), min, max };
        match (requirement.operator.as_str(), requirement.bound()) {
            ("In", _) => Self::only(values),
            ("NotIn", _) => Self::AllBut { values: values.collect(), min: None, max: None },
            ("Exists", _) => Self::ANY,
            ("Gt", Some(bound)) if bound < i64::MAX => bounded(Some(bound + 1), None),
            ("Lt", Some(bound)) => bounded(None, Some(bound.saturating_sub(1))),
            ("Gte", bound @ Some(_)) => bounded(bound, None),
            ("Lte", bound @ Some(_)) => bounded(None, bound),
            _ => Self::ABSENT,
        }
    }

    fn has(&self, value: &Text) -> bool {
        match self {
            Self::Only(values) => values.contains(value),
            Self::AllBut { values, min: None, max: None } => !values.contains(value),
            Self::AllBut { values, min, max } => {
                let range = min.unwrap_or(i64::MIN)..=max.unwrap_or(i64::MAX);
                !values.contains(value) && value.parse().is_ok_and(|n| range.contains(&n))
            }
        }
    }

    pub fn intersection(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Only(values), other) | (other, Self::Only(values)) => {
                Self::only(values.iter().filter(|value| other.has(value)).cloned())
            }
            (
                Self::AllBut { values, min, max },
                Self::AllBut { values: more, min: other_min, max: other_max },
            ) => {
                let (min, max) = (*min.max(other_min), max.iter().chain(other_max).min().copied());
                match min.zip(max) {
                    Some((min, max)) if min > max => Self::ABSENT,
                    _ => Self::AllBut { values: values | more, min, max },
                }
            }
        }
    }

    pub fn is_absent(&self) -> bool {
        *self == Self::ABSENT
    }

    /// Whether Karpenter reads the set as `NotIn` or `DoesNotExist`, which a node with no such label meets.
    pub fn allows_absence(&self) -> bool {
        match self {
            Self::Only(values) => values.is_empty(),
            Self::AllBut { values, .. } => !values.is_empty(),
        }
    }

    /// Requirements that together allow exactly these values.
    pub fn requirements(&self, key: &str) -> Vec<Requirement> {
        let bare = |operator| Requirement::new(key, operator, [""; 0]);
        match self {
            Self::Only(values) if values.is_empty() => vec![bare(Operator::DoesNotExist)],
            Self::Only(values) => vec![Requirement::new(key, Operator::In, values.iter().cloned())],
            _ if *self == Self::ANY => vec![bare(Operator::Exists)],
            Self::AllBut { values, min, max } => {
                let bound =
                    |operator, bound: i64| Requirement::new(key, operator, [bound.to_string()]);
                let excluded = Requirement::new(key, Operator::NotIn, values.iter().cloned());
                (min.map(|min| bound(Operator::Gt, min.saturating_sub(1))).into_iter())
                    .chain(max.map(|max| bound(Operator::Lt, max.saturating_add(1))))
                    .chain((!values.is_empty()).then_some(excluded))
                    .collect()
            }
        }
    }
}

/// The values that are allowed for each label, under its normalised key.
#[derive(Clone, Debug, Default)]
pub(super) struct AllowedLabels(pub BTreeMap<Text, LabelValues>);

impl AllowedLabels {
    pub fn new<'r>(labels: &Labels, requirements: impl Iterator<Item = &'r Requirement>) -> Self {
        let mut allowed = Self::default();
        labels.iter().for_each(|(key, value)| allowed.add(key, LabelValues::only([value.clone()])));
        requirements.for_each(|one| allowed.add(&one.key, LabelValues::of(one)));
        allowed
    }

    /// Narrows what is allowed for one key.
    pub fn add(&mut self, key: &str, values: LabelValues) {
        let entry = self.0.entry(normalized(key).into());
        entry.and_modify(|known| *known = known.intersection(&values)).or_insert(values);
    }
}
