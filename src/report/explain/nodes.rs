//! Every node's verdict, and the same grouped so that thousands fit on a screen.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::origins::{Origin, Origins};
use super::wording::{Words, words};
use crate::scheduler::NodeInfo;
use crate::scheduler::{Amount, Candidate, Rejection};

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NodeVerdict {
    pub name: String,
    pub fits: bool,
    /// All of them, where the scheduler stops at the first.
    pub reasons: Vec<String>,
    /// Its `PreferNoSchedule` taints that the pod does not tolerate.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub discouraged_by: Vec<String>,
    /// The pod's preferred node terms that it meets.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub preferred_for: Vec<String>,
}

/// Nodes that are stopped at the same stage for the same reasons, or that fit alike.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Group {
    pub stage: Stage,
    pub reasons: Vec<String>,
    pub nodes: Vec<String>,
    #[serde(flatten)]
    pub origin: Origin,
    /// The short names of the reasons.
    #[serde(skip)]
    pub(super) causes: Vec<String>,
}

/// How far a node gets, the furthest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Stage {
    /// Nothing about the node is in the way.
    Open,
    /// The pod may use it, but for what runs there or nearby, or for its volumes.
    Occupied,
    /// The pod selects it, and a taint or a cordon keeps it off.
    Closed,
    /// The pod's selector, node affinity or `nodeName` passes it over.
    Unselected,
}

impl Stage {
    pub(super) fn of(rejection: Rejection) -> Self {
        match rejection {
            Rejection::NodeName(_) | Rejection::Selector { .. } | Rejection::NodeAffinity(_) => {
                Self::Unselected
            }
            Rejection::Cordoned | Rejection::Taint(_) => Self::Closed,
            _ => Self::Occupied,
        }
    }
}

struct Finding<'a> {
    rejection: Rejection<'a>,
    words: Words,
    origin: Origin,
}

/// One reason of a group, as its nodes have had it so far.
struct Shared<'a> {
    /// Of the node that comes closest.
    best: Finding<'a>,
    varies: bool,
}

impl<'a> Shared<'a> {
    fn add(&mut self, mut next: Finding<'a>) {
        self.varies |= next.words.exact != self.best.words.exact;
        self.best.origin.merge(&next.origin);
        if let (Rejection::Resource { left: more, .. }, Rejection::Resource { left, .. }) =
            (next.rejection, self.best.rejection)
            && more > left
        {
            next.origin = std::mem::take(&mut self.best.origin);
            self.best = next;
        }
    }

    fn text(&self) -> String {
        let Finding { rejection, words, origin } = &self.best;
        match *rejection {
            _ if !self.varies => format!("{}{origin}", words.exact),
            Rejection::Resource { name, left, .. } => {
                format!("{}, at most {} left", words.general, Amount(name, left))
            }
            _ => format!("{}{origin}", words.general),
        }
    }
}

/// `blockers` are the reasons that hold for every node. They are left out of the groups.
pub(super) fn survey(
    candidate: &Candidate,
    nodes: &[NodeInfo],
    blockers: &[String],
    origins: &Origins,
) -> (Vec<NodeVerdict>, Vec<Group>) {
    let mut verdicts = Vec::with_capacity(nodes.len());
    let mut alike = BTreeMap::<(Stage, Vec<String>), (Vec<Shared>, Vec<String>)>::new();
    for node in nodes {
        let finding = |rejection| Finding {
            rejection,
            words: words(rejection, node),
            origin: origins.of(rejection, node),
        };
        let mut findings: Vec<Finding> = candidate.rejections(node).map(finding).collect();
        let own = findings.iter().map(|found| format!("{}{}", found.words.exact, found.origin));
        let reasons: Vec<String> = blockers.iter().cloned().chain(own).collect();
        let mut verdict = NodeVerdict {
            name: node.name.to_string(),
            fits: reasons.is_empty(),
            reasons,
            ..NodeVerdict::default()
        };
        if findings.is_empty() {
            verdict.discouraged_by =
                candidate.discouragements(node).map(ToString::to_string).collect();
            verdict.preferred_for = candidate
                .preferences(node)
                .map(|term| format!("{} (weight {})", term.preference, term.weight))
                .collect();
        }

        // What is wrong with a node that the pod never asked for would only split the groups.
        let stage =
            findings.iter().map(|found| Stage::of(found.rejection)).max().unwrap_or(Stage::Open);
        findings.retain(|found| Stage::of(found.rejection) == stage);
        findings.truncate(match findings.first() {
            Some(Finding { rejection: Rejection::NodeName(_), .. }) => 1,
            _ => usize::MAX,
        });
        // Replicas that shun each other would say so twice.
        let shunned = findings.iter().find_map(|found| match found.rejection {
            Rejection::PodAntiAffinity { other, .. } => Some(other.key()),
            _ => None,
        });
        findings.retain(|found| !matches!(found.rejection, Rejection::ExistingPodAntiAffinity { by, .. } if Some(by.key()) == shunned));
        let key = findings
            .iter()
            .map(|found| found.words.general.clone())
            .chain(verdict.leanings())
            .collect();
        let (shared, names) = alike.entry((stage, key)).or_default();
        if names.is_empty() {
            shared.extend(findings.into_iter().map(|best| Shared { best, varies: false }));
        } else {
            shared.iter_mut().zip(findings).for_each(|(shared, next)| shared.add(next));
        }
        names.push(verdict.name.clone());
        verdicts.push(verdict);
    }

    let group = |((stage, key), (shared, nodes)): ((Stage, Vec<String>), (Vec<Shared>, _))| Group {
        stage,
        reasons: if stage == Stage::Open { key } else { shared.iter().map(Shared::text).collect() },
        origin: shared.iter().fold(Origin::default(), |mut all, reason| {
            all.merge(&reason.best.origin);
            all
        }),
        causes: shared.into_iter().map(|reason| reason.best.words.cause).collect(),
        nodes,
    };
    let mut groups: Vec<Group> = alike.into_iter().map(group).collect();
    groups.sort_by_key(|group| (group.stage, Reverse(group.nodes.len())));
    (verdicts, groups)
}

impl NodeVerdict {
    /// What would sway the scheduler's choice among the nodes that fit.
    pub fn leanings(&self) -> impl Iterator<Item = String> {
        let toward = self.preferred_for.iter().map(|term| format!("preferred for {term}"));
        toward
            .chain(self.discouraged_by.iter().map(|taint| format!("avoided for the taint {taint}")))
    }
}
