//! Finding the reserved nodes that a pod could get onto, or is confined to, and may not use.

use std::{ptr, slice};

use foldhash::HashMap;

use super::pins;
use crate::engine::draft::{Inputs, Observed, Stop};
use crate::engine::refusal::{Refusal, Route};
use crate::engine::step::KeptOff;
use crate::placement::logic::{Conjunction, Rule, TooComplex, satisfiable};
use crate::placement::{NodeSelectorTerm, Operator, Placement, Requirement, Text};
use crate::policy::{Access, LabelOrTaint, Policy, Pool, ReservedValue, Truth};
use crate::state::Node;

/// A [`Route`] before it is needed for a message. A toleration is given by its position.
#[derive(Clone, Copy, Debug)]
pub(in crate::engine) enum Via<'a> {
    NodeName(&'a Node),
    UnknownNodeName(&'a Text),
    Pin(&'a Node),
    Toleration(usize),
    TaintAlone(usize, &'a Node),
    NoTaint,
    OnlyReserved,
}

impl Via<'_> {
    /// Whether the pod could get there, rather than only asking for those nodes.
    pub fn leads_there(self) -> bool {
        !matches!(self, Self::OnlyReserved)
    }
}

/// One way in which a pod could get into a pool that it may not use.
#[derive(Clone, Debug)]
pub(in crate::engine) struct ReservationViolation<'p, 'a> {
    /// The first enforced policy that reserves the pool.
    pub policy: &'p Policy,
    pub pool: &'p Pool,
    pub access: Access,
    pub via: Via<'a>,
}

impl<'p> ReservationViolation<'p, '_> {
    /// What a decision says of it, once the pod is kept out of the pool.
    pub fn kept_off(&self) -> KeptOff<'p> {
        KeptOff { policy: self.policy, nodes: &self.pool.nodes }
    }

    /// The refusal for it. `placement` is the one in which it was found.
    pub fn refusal(&self, placement: &Placement) -> Refusal<'p> {
        let toleration = |at: usize| placement.tolerations.get(at).cloned().map(Box::new);
        let route = match self.via {
            Via::NodeName(node) => Some(Route::NodeName(node.name.clone())),
            Via::UnknownNodeName(name) => Some(Route::UnknownNodeName(name.clone())),
            Via::Pin(node) => Some(Route::Pin(node.name.clone())),
            Via::Toleration(at) => toleration(at).map(Route::Toleration),
            Via::TaintAlone(at, node) => {
                toleration(at).map(|it| Route::TaintAlone(it, node.name.clone()))
            }
            Via::NoTaint => None,
            Via::OnlyReserved => Some(Route::OnlyReserved),
        };
        let (policy, nodes) = (self.policy, &self.pool.nodes);
        Refusal::Reserved { policy, nodes, route: route.unwrap_or(Route::NoTaint), given_by: None }
    }

    /// Whether a requirement on the pool's label would end it.
    pub fn ends_by_label(&self) -> bool {
        self.pool.nodes.label.is_some()
            && matches!(self.via, Via::UnknownNodeName(_) | Via::Toleration(_) | Via::NoTaint)
    }
}

/// An enforced pool, all or part of which is closed to the pod.
struct ClosedPool<'p> {
    policy: &'p Policy,
    pool: &'p Pool,
    access: Access,
    /// A policy that might give more access, were the namespace's labels known.
    undecided: Option<&'p Policy>,
}

impl<'p> ClosedPool<'p> {
    /// `None` if the pod may use the whole pool, or the pool is not enforced.
    #[inline(always)]
    fn find(
        inputs: &Inputs<'p, '_>,
        pool: &'p Pool,
        observed: &mut Observed<'p>,
    ) -> Result<Option<Self>, Stop<'p>> {
        let subject = &inputs.subject;
        let (mut reserver, mut access, mut undecided) = (None, Access::None, None);
        for policy in pool.members.iter() {
            inputs.budget.spend(32)?;
            if !inputs.is_enforced(policy, observed)? {
                continue;
            }
            let names_pool = pool.is_named_by(policy);
            let guests = policy.reserve.as_ref().map_or(&[][..], |reserve| &reserve.also_allow);
            let is_guest = Truth::any(guests.iter().map(|guest| guest.holds(subject)));
            // The index has ruled out most policies already, which is quicker than matching them.
            let is_candidate = inputs.candidates.len() > 8
                || inputs.candidates.iter().any(|candidate| ptr::eq(*candidate, &**policy));
            let matches = if is_candidate { policy.matches(subject) } else { Truth::No };
            if matches == Truth::Yes {
                let own = pool.nodes.access_of_matched(subject);
                access = own.map_err(|error| inputs.invalid_here(policy, error))?;
            }
            // A pool with no taint gives way to the one that an enforced policy names a taint for.
            let has_tainted_twin = !names_pool && pool.nodes.taint.is_none();
            if is_guest == Truth::Yes || access == Access::All || has_tainted_twin {
                return Ok(None);
            }
            if is_guest == Truth::Unknown || matches == Truth::Unknown {
                undecided.get_or_insert(&**policy);
            }
            reserver = reserver.or(names_pool.then_some(&**policy));
        }
        Ok(reserver.map(|policy| Self { policy, pool, access, undecided }))
    }

    #[inline]
    fn violation<'a>(
        &self,
        inputs: &Inputs<'p, '_>,
        via: Via<'a>,
    ) -> Result<ReservationViolation<'p, 'a>, Stop<'p>> {
        let &Self { policy, pool, ref access, undecided } = self;
        match undecided {
            Some(policy) => Err(inputs.undecidable(policy)),
            None => Ok(ReservationViolation { policy, pool, access: access.clone(), via }),
        }
    }
}

fn has_no_reservations(inputs: &Inputs) -> bool {
    inputs.subject.in_system_namespace || inputs.set.pools().all().is_empty()
}

/// Every way in which a pod with this placement could get onto reserved nodes.
pub(in crate::engine) fn reachable<'p, 'a>(
    inputs: &Inputs<'p, 'a>,
    placed: &Placement,
    observed: &mut Observed<'p>,
) -> Result<Vec<ReservationViolation<'p, 'a>>, Stop<'p>> {
    let mut found = Vec::new();
    if has_no_reservations(inputs) {
        return Ok(found);
    }
    if let Some(node) = pins::named_node(inputs) {
        return on_node(inputs, node, Via::NodeName(node), observed);
    }
    let (pools, state) = (inputs.set.pools(), inputs.cx.state);
    let node_name = Some(&inputs.subject.pod.spec.node_name).filter(|name| !name.is_empty());
    let partly_marked = state.partly_marked(pools);
    let near = match node_name {
        Some(_) => pools.all().iter().collect(),
        None => pools.near(&placed.tolerations, partly_marked.label_alone.keys().copied()),
    };
    if near.is_empty() && !placed.terms().unwrap_or(&[]).iter().any(|term| term.pin().is_some()) {
        return Ok(found);
    }

    let mut unpinned = Vec::new();
    for term in Rule::of(placed).branches() {
        let Some(all) = Conjunction::new(&placed.node_selector, term, inputs.budget)? else {
            continue;
        };
        match term.and_then(|term| pins::node_of_term(inputs, term)) {
            Some(node) => found.append(&mut on_node(inputs, node, Via::Pin(node), observed)?),
            None => unpinned.push(all),
        }
    }
    let mut constrained: Vec<&Text> = placed.constrained_keys().collect();
    constrained.sort_unstable();
    found.reserve(near.len());
    for pool in near.into_iter().filter(|_| !unpinned.is_empty()) {
        let Some(closed) = ClosedPool::find(inputs, pool, observed)? else { continue };
        let tolerations = &placed.tolerations;
        let opener = tolerations.iter().position(|it| pool.nodes.is_opened_by(it, &closed.access));
        inputs.budget.spend(opener.unwrap_or(tolerations.len()))?;
        if let Some(opener) = opener
            && let Some(names) = partly_marked.taint_alone.get(&pool.position)
        {
            let nodes: Vec<&Node> = (names.iter().filter_map(|name| state.node(name)))
                .filter(|it| pool.nodes.bars_by_taint_alone(&it.labels, &it.taints, &closed.access))
                .collect();
            inputs.budget.spend(16 * names.len())?;
            if let Some(node) = pins::selected(inputs, placed, &nodes)?.first() {
                found.push(closed.violation(inputs, Via::TaintAlone(opener, node))?);
            }
        }
        let via = match (node_name, opener) {
            (Some(name), _) => Via::UnknownNodeName(name),
            (None, Some(opener)) => Via::Toleration(opener),
            _ if pool.nodes.taint.is_none() => Via::NoTaint,
            _ if partly_marked.label_alone.contains_key(&pool.position) => Via::NoTaint,
            _ => continue,
        };
        if pool.nodes.label.is_none() && is_pinned_elsewhere(inputs, placed, &closed)? {
            continue;
        }
        let label = pool.nodes.label.as_ref();
        let label = label.filter(|label| constrained.binary_search(&&label.key).is_ok());
        if label.map_or(Ok(true), |label| allows_reserved(&unpinned, label, &closed.access))? {
            found.push(closed.violation(inputs, via)?);
        }
    }
    Ok(found)
}

/// Whether the pod names all the nodes that it could run on, and none of them is in this pool.
fn is_pinned_elsewhere(
    inputs: &Inputs,
    placed: &Placement,
    ClosedPool { pool, access, .. }: &ClosedPool,
) -> Result<bool, TooComplex> {
    let pinned = pins::pinned_nodes(inputs, placed);
    inputs.budget.spend(16 * pinned.len())?;
    Ok(!pinned.is_empty()
        && !pinned.iter().any(|it| pool.nodes.bars(&it.labels, &it.taints, access)))
}

/// The pools that bar the pod from one node.
pub(in crate::engine) fn on_node<'p, 'a>(
    inputs: &Inputs<'p, '_>,
    node: &Node,
    via: Via<'a>,
    observed: &mut Observed<'p>,
) -> Result<Vec<ReservationViolation<'p, 'a>>, Stop<'p>> {
    let mut found = Vec::new();
    if has_no_reservations(inputs) {
        return Ok(found);
    }
    inputs.budget.spend(8 * node.labels.len())?;
    for (pool, _) in inputs.set.pools().of_node(&node.labels, &node.taints) {
        if let Some(closed) = ClosedPool::find(inputs, pool, observed)?
            && pool.nodes.bars(&node.labels, &node.taints, &closed.access)
        {
            found.push(closed.violation(inputs, via)?);
        }
    }
    Ok(found)
}

/// A violation, if the pod is pinned to known nodes and all that it could use are reserved.
pub(in crate::engine) fn pinned_to_reserved<'p, 'a>(
    inputs: &Inputs<'p, 'a>,
    placed: &Placement,
    observed: &mut Observed<'p>,
) -> Result<Option<ReservationViolation<'p, 'a>>, Stop<'p>> {
    if has_no_reservations(inputs) {
        return Ok(None);
    }
    let mut first = None;
    for node in pins::selected(inputs, placed, &pins::pinned_nodes(inputs, placed))? {
        match on_node(inputs, node, Via::Pin(node), observed)?.into_iter().next() {
            Some(violation) => first = first.or(Some(violation)),
            None => return Ok(None),
        }
    }
    Ok(first)
}

/// A violation, if the pod could run only on nodes with a reserved label. Whether it tolerates
/// their taint does not matter: it would wait for one of them to lack it.
pub(in crate::engine) fn confined_to_reserved<'p, 'a>(
    inputs: &Inputs<'p, 'a>,
    placed: &Placement,
    observed: &mut Observed<'p>,
) -> Result<Option<ReservationViolation<'p, 'a>>, Stop<'p>> {
    // A node that the pod names is judged by its real labels.
    if has_no_reservations(inputs)
        || pins::named_node(inputs).is_some()
        || inputs.cx.from_daemon_set_controller
    {
        return Ok(None);
    }
    let mut closed = Vec::new();
    for pool in inputs.set.pools().asked_for(placed) {
        closed.extend(ClosedPool::find(inputs, pool, observed)?);
    }
    let can_avoid = |pools: &[ClosedPool]| {
        let exclusions = label_exclusions(pools.iter().map(|it| (it.pool, &it.access)));
        let rules: Vec<Rule> = exclusions.iter().map(|terms| Rule::any_of(terms)).collect();
        satisfiable(Rule::of(placed), &rules, inputs.budget)
    };
    // A pod that could run nowhere at all is not the reservations' doing.
    if closed.is_empty() || can_avoid(&closed)? || !can_avoid(&[])? {
        return Ok(None);
    }
    let alone = closed.iter().find(|one| can_avoid(slice::from_ref(one)) == Ok(false));
    alone.or(closed.first()).map(|pool| pool.violation(inputs, Via::OnlyReserved)).transpose()
}

/// Whether any of a pod's terms lets it onto a node with a reserved value of the label.
fn allows_reserved(
    terms: &[Conjunction],
    LabelOrTaint { key, value }: &LabelOrTaint,
    access: &Access,
) -> Result<bool, TooComplex> {
    for term in terms {
        let allows = match (value, access) {
            (ReservedValue::Exactly(reserved), _) => term.allows(key, slice::from_ref(reserved))?,
            (_, Access::Own { label, .. }) => {
                term.allows_other_than(key, slice::from_ref(label))?
            }
            _ => term.allows_other_than(key, &[])?,
        };
        if allows {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Lists of alternatives that keep a pod off the labelled nodes of these pools. The values of one
/// key share a `NotIn`.
pub(in crate::engine) fn label_exclusions<'x>(
    pools: impl Iterator<Item = (&'x Pool, &'x Access)>,
) -> Vec<Vec<NodeSelectorTerm>> {
    let absent = |key: &Text| Requirement::new(key.clone(), Operator::DoesNotExist, [""; 0]);
    let mut exclusions = Vec::new();
    // `None` bars every value.
    let mut barred = HashMap::<&Text, Option<Vec<Text>>>::default();
    for (pool, access) in pools {
        let Some(LabelOrTaint { key, value }) = &pool.nodes.label else { continue };
        match (value, access) {
            (ReservedValue::Exactly(value), _) => {
                if let Some(values) = barred.entry(key).or_insert_with(|| Some(Vec::new())) {
                    values.push(value.clone());
                }
            }
            (_, Access::Own { label, .. }) => {
                let own = Requirement::new(key.clone(), Operator::In, [label.clone()]);
                exclusions.push([absent(key), own].map(|it| NodeSelectorTerm::of([it])).into());
            }
            _ => drop(barred.insert(key, None)),
        }
    }
    let mut barred = Vec::from_iter(barred);
    barred.sort_unstable_by_key(|(key, _)| *key);
    let common = NodeSelectorTerm::of(barred.into_iter().map(|(key, values)| match values {
        Some(mut values) => {
            if !values.is_sorted_by(|a, b| a < b) {
                values.sort_unstable();
                values.dedup();
            }
            Requirement::new(key.clone(), Operator::NotIn, values)
        }
        None => absent(key),
    }));
    if !common.is_empty() {
        exclusions.insert(0, vec![common]);
    }
    exclusions
}
