//! Which pods an affinity term or a topology spread constraint selects.

use std::slice;

use crate::placement::{LabelSelector, Labels, Operator, PodAffinityTerm, Requirement, Text};
use crate::state::{Namespace, State};

/// The pods that an affinity term or a spread constraint is about.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct PodQuery {
    namespaces: Vec<Text>,
    namespace_selector: Option<LabelSelector>,
    selector: LabelSelector,
}

impl PodQuery {
    /// For a pod in `namespace` that has `labels`. A term with no selector is about no pod.
    pub fn of_term(term: &PodAffinityTerm, namespace: &str, labels: &Labels) -> Option<Self> {
        let mut query = Self::new(term.label_selector.as_ref()?, namespace)
            .with_keys(&term.match_label_keys, Operator::In, labels)
            .with_keys(&term.mismatch_label_keys, Operator::NotIn, labels);
        if !term.namespaces.is_empty() || term.namespace_selector.is_some() {
            query.namespaces.clone_from(&term.namespaces);
            query.namespace_selector.clone_from(&term.namespace_selector);
        }
        Some(query)
    }

    pub fn new(selector: &LabelSelector, namespace: &str) -> Self {
        let namespaces = vec![namespace.into()];
        Self { namespaces, namespace_selector: None, selector: selector.clone() }
    }

    /// Merges in `matchLabelKeys` or `mismatchLabelKeys`, unless the API server has done so already.
    pub fn with_keys(mut self, keys: &[Text], operator: Operator, own: &Labels) -> Self {
        let all = &mut self.selector.match_expressions;
        for (key, value) in keys.iter().filter_map(|key| Some((key, own.get(key)?))) {
            if !all.iter().any(|merged| merged.key == *key && merged.operator == operator) {
                all.push(Requirement::new(key.clone(), operator.clone(), [value.clone()]));
            }
        }
        self
    }

    pub fn has_empty_selector(&self) -> bool {
        self.selector.is_empty()
    }

    pub fn matches(&self, state: &State, namespace: &str, labels: &Labels) -> bool {
        let by_labels = |selector: &LabelSelector| match state.namespace(namespace) {
            Some(known) => selector.matches(&known.labels),
            None => selector.matches(&Namespace::new(namespace, Labels::new()).labels),
        };
        (self.namespaces.iter().any(|listed| listed == namespace)
            || self.namespace_selector.as_ref().is_some_and(by_labels))
            && self.selector.matches(labels)
    }

    /// The one namespace that it covers, unless it may cover several.
    pub fn only_namespace(&self) -> Option<&str> {
        match (self.namespaces.as_slice(), &self.namespace_selector) {
            ([only], None) => Some(only),
            _ => None,
        }
    }

    /// Label keys for which every matching pod has one of the given values.
    pub fn required_labels(&self) -> impl Iterator<Item = (&Text, &[Text])> {
        let listed = self.selector.match_expressions.iter().filter(|r| r.operator == Operator::In);
        (self.selector.match_labels.iter().map(|(key, value)| (key, slice::from_ref(value))))
            .chain(listed.map(|r| (&r.key, r.values.as_slice())))
    }
}
