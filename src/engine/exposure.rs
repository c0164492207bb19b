//! Finding the reserved nodes that a pod could get onto, and may not.

use std::slice;

use super::decide::{Run, Stop};
use super::{Context, KeptOff, Refusal};
use crate::placement::logic::{Budget, Conjunction, Rule};
use crate::placement::{NodeSelectorTerm, Placement, Pod, Text, Toleration};
use crate::policy::{
    Access, LabelOrTaint, Policy, PolicySet, Pool, Reserved, ReservedValue, Truth,
};
use crate::state::Node;

/// How a pod would get onto reserved nodes.
#[derive(Clone, Debug, PartialEq)]
pub enum Route {
    /// `nodeName` names one.
    NodeName(Text),
    /// `nodeName` names a node that is not known, and so may be one.
    UnknownNodeName(Text),
    /// A term's `matchFields` name one.
    Pin(Text),
    Toleration(Box<Toleration>),
    /// The reservation names no taint, so nothing keeps pods away.
    NoTaint,
}

#[derive(Clone, Debug)]
pub(super) struct Exposure<'p> {
    /// The first enforced policy that reserves the nodes.
    pub policy: &'p Policy,
    pub nodes: &'p Reserved,
    pub access: Access,
    pub route: Route,
}

impl<'p> Exposure<'p> {
    pub fn refusal(&self) -> Refusal<'p> {
        Refusal::Reserved {
            policy: self.policy,
            nodes: self.nodes,
            route: self.route.clone(),
            given_by: None,
        }
    }
}

/// The enforced reservations that bar a pod from one node, whether or not it could get there.
pub fn reserved_against<'p>(
    set: &'p PolicySet,
    pod: &Pod,
    cx: &Context,
    node: &Node,
) -> Vec<KeptOff<'p>> {
    let (budget, mut found) = (Budget::default(), Vec::new());
    let mut run = Run::new(set, pod, cx, &budget);
    if run.subject.in_system_namespace
        || run.judge_node(node, Route::Pin(node.name.clone()), &mut found).is_err()
    {
        return Vec::new();
    }
    found.into_iter().map(|Exposure { policy, nodes, .. }| KeptOff { policy, nodes }).collect()
}

/// What a pool's enforced policies make of a pod.
struct Standing<'p> {
    policy: &'p Policy,
    nodes: &'p Reserved,
    access: Access,
    /// A policy that might give more access, were the namespace's labels known.
    in_doubt: Option<&'p Policy>,
}

impl<'p, 'a> Run<'p, 'a> {
    /// The node that `nodeName` names, if it is known.
    pub fn named_node(&self) -> Option<&'a Node> {
        Some(&self.subject.pod.spec.node_name)
            .filter(|name| !name.is_empty())
            .and_then(|name| self.cx.state.node(name))
    }

    /// The known node that a term names, by which it is judged. `nodeName` overrules it.
    pub fn pinned_node(&self, term: &NodeSelectorTerm) -> Option<&'a Node> {
        self.cx.state.node(term.pin().filter(|_| self.subject.pod.spec.node_name.is_empty())?)
    }

    pub fn exposures(&mut self, placed: &Placement) -> Result<Vec<Exposure<'p>>, Stop<'p>> {
        let mut found = Vec::new();
        let pools = self.set.pools();
        if self.subject.in_system_namespace || pools.all().is_empty() {
            return Ok(found);
        }
        if let Some(node) = self.named_node() {
            self.judge_node(node, Route::NodeName(node.name.clone()), &mut found)?;
            return Ok(found);
        }
        let node_name = &self.subject.pod.spec.node_name;
        let near = if node_name.is_empty() {
            pools.near(&placed.tolerations)
        } else {
            pools.all().iter().collect()
        };
        if near.is_empty()
            && !placed.terms().unwrap_or_default().iter().any(|term| term.pin().is_some())
        {
            return Ok(found);
        }

        let mut roaming = Vec::new();
        for term in Rule::of(placed).branches() {
            let Some(all) = Conjunction::new(&placed.node_selector, term, self.budget)? else {
                continue;
            };
            match term.and_then(|term| self.pinned_node(term)) {
                Some(node) => self.judge_node(node, Route::Pin(node.name.clone()), &mut found)?,
                None => roaming.push(all),
            }
        }
        for pool in near.into_iter().filter(|_| !roaming.is_empty()) {
            let Some(standing) = self.standing(pool)? else { continue };
            let tolerations = &placed.tolerations;
            let opener =
                tolerations.iter().position(|t| pool.nodes.is_opened_by(t, &standing.access));
            self.budget.spend(opener.unwrap_or(tolerations.len()))?;
            let route = match opener.and_then(|at| tolerations.get(at)) {
                _ if !node_name.is_empty() => Route::UnknownNodeName(node_name.clone()),
                _ if pool.nodes.taint.is_none() => Route::NoTaint,
                Some(toleration) => Route::Toleration(Box::new(toleration.clone())),
                None => continue,
            };
            if reaches(&roaming, pool.nodes.label.as_ref(), &standing.access)? {
                found.push(self.expose(standing, route)?);
            }
        }
        Ok(found)
    }

    fn judge_node(
        &mut self,
        node: &Node,
        route: Route,
        found: &mut Vec<Exposure<'p>>,
    ) -> Result<(), Stop<'p>> {
        for pool in self.set.pools().marking(&node.labels, &node.taints) {
            if let Some(standing) = self.standing(pool)?
                && pool.nodes.bars(&node.labels, &node.taints, &standing.access)
            {
                found.push(self.expose(standing, route.clone())?);
            }
        }
        Ok(())
    }

    fn expose(&self, standing: Standing<'p>, route: Route) -> Result<Exposure<'p>, Stop<'p>> {
        let Standing { policy, nodes, access, in_doubt } = standing;
        in_doubt.map_or(Ok(Exposure { policy, nodes, access, route }), |policy| {
            Err(self.undecidable(policy))
        })
    }

    /// `None` if the pod may use the whole pool, or none of its policies is enforced.
    fn standing(&mut self, pool: &'p Pool) -> Result<Option<Standing<'p>>, Stop<'p>> {
        let mut standing: Option<Standing> = None;
        for policy in &pool.members {
            self.budget.spend(32)?;
            if !self.is_enforced(policy)? {
                continue;
            }
            let nodes = &pool.nodes;
            let standing = standing.get_or_insert(Standing {
                policy,
                nodes,
                access: Access::None,
                in_doubt: None,
            });
            let guests = policy.reserve.iter().flat_map(|reserve| &reserve.also_allow);
            let (allowed, matched) = (
                Truth::any(guests.map(|guest| guest.holds(&self.subject))),
                policy.matches(&self.subject),
            );
            if matched == Truth::Yes {
                standing.access = nodes
                    .access_of_matched(&self.subject)
                    .map_err(|error| self.invalid_here(policy, error))?;
            }
            if allowed == Truth::Yes || standing.access == Access::All {
                return Ok(None);
            }
            if allowed == Truth::Unknown || matched == Truth::Unknown {
                standing.in_doubt.get_or_insert(policy);
            }
        }
        Ok(standing)
    }
}

/// Whether any of a pod's terms lets it onto a node with a reserved value of the label.
fn reaches<'p>(
    terms: &[Conjunction],
    label: Option<&LabelOrTaint>,
    access: &Access,
) -> Result<bool, Stop<'p>> {
    let Some(LabelOrTaint { key, value }) = label else { return Ok(true) };
    for term in terms {
        let reaches = match (value, access) {
            (ReservedValue::Exactly(reserved), _) => term.allows(key, slice::from_ref(reserved))?,
            (_, Access::Own { label: own, .. }) => {
                term.allows_other_than(key, slice::from_ref(own))?
            }
            _ => term.allows_other_than(key, &[])?,
        };
        if reaches {
            return Ok(true);
        }
    }
    Ok(false)
}
