//! Folding any number of needs into a few filters, each of which one webhook entry can express.
//!
//! A namespace selector costs a request nothing, while each CEL condition costs about a tenth of a
//! call. So whatever can be said by a selector is, and no filter has more than one condition.

use std::collections::{BTreeMap, BTreeSet};

use super::cel;
use super::needs::{Need, negated};
use crate::placement::{NAMESPACE_NAME_LABEL, Operator, Requirement, Text};
use crate::policy::Glob;

/// The most filters that select namespaces by different labels.
const MAX_SELECTORS: usize = 8;
/// The longest condition. A longer one would cost more than the calls that it saves.
const MAX_CONDITION_BYTES: usize = 6_000;
/// The most that one filter's list of names or of label values may take. A configuration has a few
/// such lists, and etcd stores no object above 1.5 MiB.
const MAX_LIST_BYTES: usize = 120_000;
/// The most that a list may take in a filter that has more than that list.
const MAX_SHORT_LIST_BYTES: usize = 8_000;
/// How much the filters for new pods may repeat of each other's lists, in order not to overlap.
/// Past this, some pods only cost a second call. Other requests are rare, and get a tenth of it.
const MAX_REPEATED_BYTES: usize = 150_000;

/// The requests that one entry sends to usher.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Filter {
    pub namespaces: Vec<Requirement>,
    pub condition: Option<String>,
    /// Whether the condition reads the pod, which a later webhook may still change.
    pub reads_pod: bool,
}

/// The system namespaces, which a filter leaves out unless it names them.
pub(super) struct SystemExclusion<'a> {
    pub names: &'a [Text],
    pub globs: &'a [Glob],
}

/// Needs that select namespaces by the same labels.
#[derive(Default)]
struct SelectorGroup {
    labels: Vec<Requirement>,
    /// Whether the needs name their namespaces in full, and so include no system one by accident.
    by_name: bool,
    /// For each condition on the pod, the namespaces in which it matters. The flag is a need's
    /// `in_unseen_system_namespaces`.
    alternatives: BTreeMap<(bool, Option<String>), NameSet>,
}

/// Names of namespaces, by their text. `None` is every namespace.
type NameSet = Option<BTreeMap<Text, Glob>>;

/// Builds the filters of one kind of request, and keeps them from overlapping where selectors can.
pub(super) struct FilterBuilder<'a> {
    system: &'a SystemExclusion<'a>,
    /// Whether conditions may read the pod.
    reads_pods: bool,
    /// Requirements that leave out the namespaces whose every request an earlier filter sends.
    uncovered: Vec<Requirement>,
    bytes_to_repeat: usize,
    covers_all: bool,
}

impl<'a> FilterBuilder<'a> {
    pub fn new(system: &'a SystemExclusion<'a>, reads_pods: bool, is_for_new_pods: bool) -> Self {
        let bytes_to_repeat = MAX_REPEATED_BYTES / if is_for_new_pods { 1 } else { 10 };
        Self { system, reads_pods, uncovered: Vec::new(), bytes_to_repeat, covers_all: false }
    }

    /// Filters that pass at least every request which these needs name and no earlier filter passes.
    pub fn build(&mut self, mut needs: Vec<Need>) -> Vec<Filter> {
        if self.covers_all {
            return Vec::new();
        }
        needs.iter_mut().filter(|_| !self.reads_pods).for_each(|need| need.pod = None);
        let mut groups = group(&needs);
        // Each step makes the needs broader, and so their filters fewer and shorter.
        let steps: [fn(&mut Need); 5] = [
            |need| drop(need.pod.take_if(|_| need.namespaces.has_only_literal_names())),
            keep_one_label,
            |need| {
                drop(need.pod.take_if(|_| {
                    !need.namespaces.labels.is_empty() || need.namespaces.names.is_some()
                }))
            },
            |need| need.namespaces.labels.clear(),
            |need| *need = Need::default(),
        ];
        for step in steps {
            if groups.len() <= MAX_SELECTORS && groups.iter().all(|group| self.is_small(group)) {
                break;
            }
            needs.iter_mut().for_each(step);
            groups = group(&needs);
        }
        if let Some(everything) =
            groups.iter().find(|group| group.labels.is_empty() && group.is_whole())
        {
            self.covers_all = true;
            return vec![self.new_filter(everything)];
        }
        // Those that take whole namespaces come first, so that the others can leave those out.
        groups.sort_by_key(|group| !group.is_whole());
        let filters = groups.iter().map(|group| {
            let filter = self.new_filter(group);
            if let ([only], true) = (group.labels.as_slice(), group.is_whole()) {
                self.uncovered.extend(negated(only));
            }
            filter
        });
        filters.collect()
    }

    /// The group's filter, less the namespaces that earlier filters take whole.
    fn new_filter(&mut self, group: &SelectorGroup) -> Filter {
        let mut filter = self.filter(group);
        for requirement in &self.uncovered {
            if let Some(left) = self.bytes_to_repeat.checked_sub(size(requirement)) {
                self.bytes_to_repeat = left;
                filter.namespaces.push(requirement.clone());
            }
        }
        filter
    }

    fn is_small(&self, group: &SelectorGroup) -> bool {
        let limit = |it: &Requirement| {
            if it.key == NAMESPACE_NAME_LABEL {
                MAX_LIST_BYTES
            } else {
                MAX_LIST_BYTES / MAX_SELECTORS / 2
            }
        };
        let is_alone = group.labels.len() == 1 && group.is_whole();
        group
            .labels
            .iter()
            .all(|it| size(it) <= if is_alone { limit(it) } else { MAX_SHORT_LIST_BYTES })
            && self.filter(group).condition.is_none_or(|it| it.len() <= MAX_CONDITION_BYTES)
    }

    fn filter(&self, group: &SelectorGroup) -> Filter {
        let names_all = group.by_name;
        let mut namespaces = group.labels.clone();
        if !names_all && !self.system.names.is_empty() {
            namespaces.push(Requirement::new(
                NAMESPACE_NAME_LABEL,
                Operator::NotIn,
                self.system.names.to_vec(),
            ));
        }
        let not_system = (!names_all && !self.system.globs.is_empty())
            .then(|| format!("!{}", cel::fits("request.namespace", self.system.globs)));
        let alternatives = |unseen: bool| {
            let own =
                group.alternatives.iter().filter(move |((in_unseen, _), _)| *in_unseen == unseen);
            own.map(|((_, pod), names)| {
                let names =
                    names.iter().map(|names| cel::fits("request.namespace", names.values()));
                cel::all(names.chain(pod.clone()))
            })
        };
        let either = |unseen| alternatives(unseen).collect::<Option<Vec<_>>>();
        let condition = match (either(true), either(false)) {
            (None, _) => None,
            (Some(anywhere), Some(ordinary)) if ordinary.is_empty() => Some(cel::any(anywhere)),
            (Some(anywhere), ordinary) => {
                let ordinary = cel::all(ordinary.map(cel::any).into_iter().chain(not_system));
                ordinary.map(|ordinary| cel::any(anywhere.into_iter().chain([ordinary])))
            }
        };
        let reads_pod =
            !group.is_whole() && group.alternatives.keys().any(|(_, pod)| pod.is_some());
        Filter { namespaces, condition, reads_pod }
    }
}

impl SelectorGroup {
    /// Whether it takes every pod of every namespace that its labels select.
    fn is_whole(&self) -> bool {
        self.alternatives.iter().any(|((_, pod), names)| pod.is_none() && names.is_none())
    }
}

fn size(requirement: &Requirement) -> usize {
    requirement.values.iter().map(|value| value.len() + 3).sum()
}

/// Keeps only the first requirement that asks for a label, so that more needs share a selector.
fn keep_one_label(need: &mut Need) {
    let labels = &mut need.namespaces.labels;
    labels.retain(|it| matches!(it.operator, Operator::In | Operator::Exists));
    labels.sort_by(|a, b| (&a.key, &a.operator).cmp(&(&b.key, &b.operator)));
    labels.truncate(1);
    if need.namespaces.has_only_literal_names() {
        need.namespaces.labels.clear();
    }
}

/// What needs must have in common to share a filter.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum GroupKey {
    /// They take whole namespaces by name.
    Names,
    /// They take whole namespaces by the values of this one label.
    Values(Text),
    /// They have these requirements on labels, and literal names or else none.
    Labels(String, bool),
}

/// It stops at one group more than [`MAX_SELECTORS`], since the needs must then be broadened anyway.
fn group(needs: &[Need]) -> Vec<SelectorGroup> {
    let mut groups = BTreeMap::<GroupKey, (SelectorGroup, BTreeSet<&str>)>::new();
    for Need { namespaces, pod, in_unseen_system_namespaces } in needs {
        if groups.len() > MAX_SELECTORS {
            break;
        }
        let (labels, by_name) = (namespaces.labels.as_slice(), namespaces.has_only_literal_names());
        let key = match (labels, &namespaces.names, pod) {
            ([], Some(_), None) if by_name => GroupKey::Names,
            ([only], None, None) if only.operator == Operator::In => {
                GroupKey::Values(only.key.clone())
            }
            _ => GroupKey::Labels(format!("{labels:?}"), by_name),
        };
        let is_values = matches!(key, GroupKey::Values(_));
        let (group, values) = groups.entry(key).or_default();
        group.by_name = by_name;
        if is_values {
            values.extend(labels.iter().flat_map(|only| &only.values).map(Text::as_str));
        } else if group.labels.is_empty() {
            group.labels = labels.to_vec();
        }
        let names = namespaces.names.iter().flatten();
        values.extend(names.clone().filter_map(Glob::literal));
        let alternative = (*in_unseen_system_namespaces && !by_name, pod.clone());
        let held = group.alternatives.entry(alternative).or_insert_with(|| Some(BTreeMap::new()));
        match (held.as_mut(), &namespaces.names) {
            (Some(held), Some(_)) => held.extend(names.map(|it| (it.as_str().into(), it.clone()))),
            _ => *held = None,
        }
    }
    let finish = |(key, (mut group, values)): (GroupKey, (SelectorGroup, BTreeSet<&str>))| {
        let label = if let GroupKey::Values(key) = key { key } else { NAMESPACE_NAME_LABEL.into() };
        // The selector says which names, so a condition need not, where it would only repeat them.
        let repeats = |names: &mut BTreeMap<_, _>| group.by_name && names.len() == values.len();
        group.alternatives.values_mut().for_each(|names| drop(names.take_if(repeats)));
        if !values.is_empty() {
            group.labels.push(Requirement::new(label, Operator::In, values));
        }
        if group.is_whole() {
            group.alternatives = BTreeMap::from([((false, None), None)]);
        }
        group
    };
    groups.into_iter().map(finish).collect()
}
