//! Finds the few policies that could match a pod, however many there are.
//!
//! Each policy is filed under one thing that it requires of a pod: the one that fewest other
//! policies share. Keys are hashes, since a collision only adds a policy that then fails to match.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::RandomState;

use super::anchor::{Alternative, Anchor, Facet, Part, requirements};
use super::{Condition, Policy, Subject};
use crate::placement::{Operator, Placement, Quantity, Text};

/// Finding an inner part takes a look-up at each position of a text, as slow as trying this many policies.
const INNER_COST: usize = 8;
/// Past this many such look-ups for one pod, every policy filed that way is a candidate.
const MAX_INNER_LOOK_UPS: usize = 20_000;

#[derive(Debug, Default)]
pub(super) struct Index {
    hasher: RandomState,
    filed: HashMap<u64, Vec<u32>>,
    /// The facets in use, each with the parts that are worth looking up.
    facets: Vec<(Facet, Vec<Part>)>,
    unanchored: Vec<u32>,
    /// Candidates for every pod whose namespace's labels are unknown.
    by_namespace_label: Vec<u32>,
    by_inner_part: Vec<u32>,
    /// For each resource, the policies by the least request that they match.
    by_request: HashMap<Text, Vec<(Quantity, u32)>>,
}

impl Index {
    pub fn new<'a>(policies: impl Iterator<Item = (u32, &'a Policy)> + Clone) -> Self {
        let mut index = Self::default();
        let hasher = index.hasher.clone();
        let mut sharers = HashMap::<u64, usize>::default();
        for anchor in
            policies.clone().flat_map(|(_, policy)| requirements(policy)).flatten().flatten()
        {
            *sharers.entry(hasher.hash_one(anchor)).or_default() += 1;
        }
        let cost = |anchor: &Anchor| {
            let search = if matches!(anchor.part, Part::Inner(_)) { INNER_COST } else { 0 };
            search + sharers.get(&hasher.hash_one(anchor)).unwrap_or(&0)
        };
        for (rank, policy) in policies {
            let cheapest = |entries: Vec<Alternative<'a>>| -> Vec<Anchor<'a>> {
                entries.into_iter().filter_map(|entry| entry.into_iter().min_by_key(cost)).collect()
            };
            match requirements(policy)
                .into_iter()
                .map(cheapest)
                .min_by_key(|anchors| anchors.iter().map(cost).max())
            {
                Some(anchors) => {
                    anchors.into_iter().for_each(|anchor| index.file(anchor, rank, policy))
                }
                None => index.unanchored.push(rank),
            }
        }
        index.by_request.values_mut().for_each(|policies| policies.sort_unstable());
        index.filed.values_mut().for_each(Vec::shrink_to_fit);
        index
    }

    fn file(&mut self, anchor: Anchor, rank: u32, policy: &Policy) {
        if anchor.facet == Facet::Request {
            let least = policy.matcher.0.iter().filter_map(|condition| match condition {
                Condition::MinRequest(resource, least) if resource == anchor.key => {
                    Some((*least, rank))
                }
                _ => None,
            });
            self.by_request.entry(anchor.key.into()).or_default().extend(least);
        } else {
            self.filed.entry(self.hasher.hash_one(anchor)).or_default().push(rank);
        }
        match self.facets.iter_mut().find(|(facet, _)| *facet == anchor.facet) {
            Some((_, parts)) if parts.contains(&anchor.part) => {}
            Some((_, parts)) => parts.push(anchor.part),
            None => self.facets.push((anchor.facet, vec![anchor.part])),
        }
        if anchor.facet == Facet::NamespaceLabel {
            self.by_namespace_label.push(rank);
        }
        if matches!(anchor.part, Part::Inner(_)) {
            self.by_inner_part.push(rank);
        }
    }

    /// The ranks, in order, of at least the policies that match a pod which is placed so.
    pub fn candidates(&self, subject: &Subject, placement: &Placement) -> Vec<u32> {
        let mut search = CandidateSearch {
            index: self,
            found: self.unanchored.clone(),
            tidy_at: 0,
            inner_look_ups: 0,
        };
        for (facet, parts) in &self.facets {
            let mut look_up =
                |key: &str, text: &str| search.text(*facet, parts, key, text.as_bytes());
            let labels = match facet {
                Facet::Field(field) => {
                    field.for_each(subject, |text| look_up("", text));
                    continue;
                }
                Facet::ConstrainedKey => {
                    subject.pod.spec.placement.constrained_keys().for_each(|key| look_up("", key));
                    continue;
                }
                Facet::ConstrainedValue => {
                    let named =
                        subject.pod.spec.placement.constraints().flat_map(|(_, named)| named);
                    named.for_each(|value| look_up("", value));
                    continue;
                }
                Facet::Request => {
                    for (resource, amount) in subject.pod.spec.effective_requests().iter() {
                        let policies = self.by_request.get(resource).into_iter().flatten();
                        search.found.extend(
                            policies.take_while(|(least, _)| least <= amount).map(|(_, rank)| rank),
                        );
                    }
                    continue;
                }
                Facet::NamespaceLabel => subject.namespace_labels,
                Facet::PodLabel => Some(&subject.pod.metadata.labels),
                Facet::Annotation => Some(&subject.pod.metadata.annotations),
                Facet::SelectedNodeLabel => {
                    let terms = placement.terms().unwrap_or_default();
                    let requirements = terms.iter().flat_map(|term| &term.match_expressions);
                    for named in requirements.filter(|r| r.operator == Operator::In) {
                        named.values.iter().for_each(|value| look_up(&named.key, value));
                    }
                    Some(&placement.node_selector)
                }
            };
            match labels {
                Some(labels) => labels.iter().for_each(|(key, value)| look_up(key, value)),
                None => search.found.extend(&self.by_namespace_label),
            }
        }
        if search.inner_look_ups > MAX_INNER_LOOK_UPS {
            search.found.extend(&self.by_inner_part);
        }
        search.tidy();
        search.found
    }
}

struct CandidateSearch<'a> {
    index: &'a Index,
    found: Vec<u32>,
    /// A pod may repeat one image or value thousands of times.
    tidy_at: usize,
    inner_look_ups: usize,
}

impl CandidateSearch<'_> {
    fn text(&mut self, facet: Facet, parts: &[Part], key: &str, text: &[u8]) {
        for &part in parts {
            let mut look_up = |text| {
                let hash = self.index.hasher.hash_one(Anchor { facet, key, part, text });
                self.found.extend(self.index.filed.get(&hash).into_iter().flatten());
            };
            match part {
                Part::Whole => look_up(text),
                Part::Prefix(length) => text.get(..length).into_iter().for_each(look_up),
                Part::Suffix(length) => text
                    .len()
                    .checked_sub(length)
                    .and_then(|from| text.get(from..))
                    .into_iter()
                    .for_each(look_up),
                Part::Inner(length) => {
                    self.inner_look_ups += text.len();
                    if self.inner_look_ups <= MAX_INNER_LOOK_UPS {
                        text.windows(length.max(1)).for_each(look_up);
                    }
                }
            }
        }
        if self.found.len() > self.tidy_at + 1024 {
            self.tidy();
        }
    }

    fn tidy(&mut self) {
        self.found.sort_unstable();
        self.found.dedup();
        self.tidy_at = 2 * self.found.len();
    }
}
