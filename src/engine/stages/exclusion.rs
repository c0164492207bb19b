//! Keeping an outsider off reserved nodes by changing it, and refusing it where that cannot be done.

use std::collections::BTreeSet;
use std::{mem, ptr, slice};

use foldhash::HashSet;

use super::pins;
use super::soundness::Soundness;
use super::violations::{self, ReservationViolation, Via, label_exclusions};
use crate::engine::draft::{Draft, Inputs, Stop};
use crate::engine::refusal::{Refusal, Route};
use crate::engine::step::Step;
use crate::placement::logic::{Narrowing, Rule, Stuck, TooComplex, satisfiable};
use crate::placement::{
    Effect, NODE_NAME_FIELD, NodeSelectorTerm, Operator, Placement, Requirement, Text, Toleration,
    TolerationOperator,
};
use crate::policy::Access;

/// How far the API server lets the pod be changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::engine) enum Freedom {
    /// The pod is being created.
    Any,
    /// The pod is stored and gated, so tolerations and requirements can only be appended.
    AppendOnly {
        /// Whether it is stored with required terms, whose number then cannot change.
        has_fixed_terms: bool,
    },
}

/// Changes the pod so that it cannot get onto nodes that are reserved against it. Says whether that
/// may have added an `In`, which `selectsNodeLabels` policies must then see.
pub(in crate::engine) fn keep_off_reserved<'p>(
    inputs: &Inputs<'p, '_>,
    draft: &mut Draft<'p, '_>,
    soundness: Soundness,
    freedom: Freedom,
) -> Result<bool, Stop<'p>> {
    let result = exclude_or_refuse(inputs, draft, soundness, freedom);
    result.map_err(|stop| name_giver(inputs, &draft.steps, stop))
}

fn exclude_or_refuse<'p>(
    inputs: &Inputs<'p, '_>,
    draft: &mut Draft<'p, '_>,
    soundness: Soundness,
    freedom: Freedom,
) -> Result<bool, Stop<'p>> {
    let mut found = violations::reachable(inputs, &draft.pod.spec.placement, &mut draft.observed)?;
    while freedom == Freedom::Any && drop_zero_resource_toleration(inputs, draft, &found) {
        found = violations::reachable(inputs, &draft.pod.spec.placement, &mut draft.observed)?;
    }
    let (placed, is_valid) = (&draft.pod.spec.placement, soundness != Soundness::Invalid);
    if is_valid
        && !inputs.cx.from_daemon_set_controller
        && let Some(violation) =
            violations::pinned_to_reserved(inputs, placed, &mut draft.observed)?
    {
        let by_name = found.iter().find(|found| matches!(found.via, Via::NodeName(_)));
        return Err(by_name.unwrap_or(&violation).refusal(placed).into());
    }
    let mut added_in = false;
    if !found.is_empty() {
        let mut closed = placed.clone();
        if is_valid {
            close(inputs, &mut closed, &found, freedom).or_else(|stop| {
                closed = hold_off_its_node(inputs, placed, stop)?;
                Ok::<_, Stop>(())
            })?;
        } else {
            // The API server's own refusal says more. Should it accept the pod, `/validate` does not.
            found.retain(ReservationViolation::ends_by_label);
            let _ = exclude_by_label(inputs, &mut closed, &found.iter().collect::<Vec<_>>(), true);
        }
        if closed != *placed {
            draft.pod.to_mut().spec.placement = closed;
            note_kept_off(draft, &found);
            added_in = found.iter().any(|violation| violation.access != Access::None);
        }
    }
    let placed = &draft.pod.spec.placement;
    if is_valid
        && let Some(violation) =
            violations::confined_to_reserved(inputs, placed, &mut draft.observed)?
    {
        return Err(violation.refusal(placed).into());
    }
    Ok(added_in)
}

fn note_kept_off<'p>(draft: &mut Draft<'p, '_>, found: &[ReservationViolation<'p, '_>]) {
    let earlier: HashSet<_> = draft.kept_off.iter().map(|kept| ptr::from_ref(kept.nodes)).collect();
    let mut seen = vec![false; found.iter().map(|it| it.pool.position + 1).max().unwrap_or(0)];
    let new = found.iter().filter(|ReservationViolation { pool, .. }| {
        seen.get_mut(pool.position).is_some_and(|seen| !mem::replace(seen, true))
            && !earlier.contains(&ptr::from_ref(&pool.nodes))
    });
    draft.kept_off.reserve(found.len());
    draft.kept_off.extend(new.map(ReservationViolation::kept_off));
}

/// A pod's author cannot remove what a policy added, and must be told which policy that was.
pub(in crate::engine) fn name_giver<'p>(
    inputs: &Inputs,
    steps: &[Step<'p>],
    mut stop: Stop<'p>,
) -> Stop<'p> {
    if let Stop::Refused(Refusal::Reserved { route, nodes, given_by, .. }) = &mut stop {
        let leads_there = |placement: &Placement| match (&*route, &nodes.label) {
            (Route::Toleration(opener), _) => placement.tolerations.contains(opener),
            (Route::OnlyReserved | Route::NoTaint, Some(label)) => {
                placement.constrained_keys().any(|key| *key == label.key)
            }
            _ => false,
        };
        let giver = steps.iter().find(|step| step.applies() && leads_there(&step.inject));
        *given_by = giver.filter(|_| !leads_there(inputs.own())).map(|step| step.policy);
    }
    stop
}

/// The ExtendedResourceToleration plugin tolerates a resource's taint even for a limit of zero. If
/// such a toleration would get the pod refused, this removes it and says so. The zero request and
/// limit go too, or the plugin would add the toleration again.
fn drop_zero_resource_toleration<'p>(
    inputs: &Inputs,
    draft: &mut Draft<'p, '_>,
    found: &[ReservationViolation<'p, '_>],
) -> bool {
    let own = &inputs.subject.pod.spec;
    let is_for_zero = |toleration: &Toleration| {
        let Toleration { key, operator, effect, .. } = toleration;
        (operator, effect) == (&TolerationOperator::Exists, &Effect::NoSchedule)
            && own.all_containers().any(|it| it.resources.requested().any(|(name, _)| name == key))
            && key.contains('/')
            && !own.requested_resources().any(|name| name == key)
    };
    let droppable = found.iter().filter(|it| !it.ends_by_label()).find_map(|violation| {
        let (Via::Toleration(at) | Via::TaintAlone(at, _)) = violation.via else { return None };
        inputs.budget.spend(own.all_containers().count()).ok()?;
        Some((
            violation,
            draft.placement().tolerations.get(at).filter(|it| is_for_zero(it))?.clone(),
        ))
    });
    let Some((violation, toleration)) = droppable.filter(|_| !inputs.cx.daemon_template) else {
        return false;
    };
    let spec = &mut draft.pod.to_mut().spec;
    spec.placement.tolerations.retain(|own| *own != toleration);
    let mut zeros = spec.zero_resources();
    zeros.retain(|zero| zero.resource != toleration.key);
    spec.set_zero_resources(&zeros);
    note_kept_off(draft, slice::from_ref(violation));
    true
}

/// Ends every violation by changing the placement, or refuses the pod.
fn close<'p>(
    inputs: &Inputs,
    placed: &mut Placement,
    found: &[ReservationViolation<'p, '_>],
    freedom: Freedom,
) -> Result<(), Stop<'p>> {
    let (mut pinned, mut by_label, mut by_name) = (HashSet::default(), Vec::new(), Vec::new());
    for violation in found {
        match violation.via {
            Via::Pin(node) => drop(pinned.insert(&node.name)),
            _ if violation.ends_by_label() => by_label.push(violation),
            Via::Toleration(_) | Via::TaintAlone(..) if inputs.cx.daemon_template => {
                by_name.push(violation);
            }
            _ => return Err(violation.refusal(placed).into()),
        }
    }
    let has_fixed_terms = freedom == Freedom::AppendOnly { has_fixed_terms: true };
    if let Some(first) = found.iter().find(|violation| matches!(violation.via, Via::Pin(_))) {
        let mut terms = placed.terms().unwrap_or(&[]).to_vec();
        terms.retain_mut(|term| match term.pin().filter(|name| pinned.contains(name)) {
            Some(name) if has_fixed_terms => {
                term.match_fields.push(not_named(name));
                true
            }
            reserved => reserved.is_none(),
        });
        let left = Rule { terms: &terms, ..Rule::of(placed) };
        if terms.is_empty() || !satisfiable(left, &[], inputs.budget)? {
            return Err(first.refusal(placed).into());
        }
        placed.set_terms(Some(terms));
    }
    let excluded = if has_fixed_terms {
        append_to_each_term(inputs, placed, &by_label)
    } else {
        exclude_by_label(inputs, placed, &by_label, false)
    };
    match excluded {
        Ok(()) => exclude_by_name(inputs, placed, &by_name),
        Err(Stuck::Conflict) => Err(blame(inputs, placed, &by_label).into()),
        Err(Stuck::TooManyTerms) => {
            Err(Refusal::TooManyTerms(by_label.iter().map(|it| it.policy).collect()).into())
        }
        Err(Stuck::TooComplex) => Err(TooComplex.into()),
    }
}

fn exclusions(found: &[&ReservationViolation]) -> Vec<Vec<NodeSelectorTerm>> {
    label_exclusions(found.iter().map(|violation| (violation.pool, &violation.access)))
}

fn not_named(node: &str) -> Requirement {
    Requirement::new(NODE_NAME_FIELD, Operator::NotIn, [node])
}

/// Requires of every term that is not pinned to a known node that it avoid the reserved labels.
fn exclude_by_label(
    inputs: &Inputs,
    placed: &mut Placement,
    found: &[&ReservationViolation],
    lenient: bool,
) -> Result<(), Stuck> {
    let exclusions = exclusions(found);
    let rules: Vec<Rule> = exclusions.iter().map(|terms| Rule::any_of(terms)).collect();
    let exempt = |term: &NodeSelectorTerm| pins::node_of_term(inputs, term).is_some();
    Narrowing { rules: &rules, budget: inputs.budget, lenient, exempt: &exempt }
        .apply(placed)
        .map(drop)
}

/// The same where no term may be copied or dropped. Each takes the first alternative that suits it,
/// and one that none suits is left with no node.
fn append_to_each_term(
    inputs: &Inputs,
    placed: &mut Placement,
    found: &[&ReservationViolation],
) -> Result<(), Stuck> {
    let (mut terms, mut any_left) = (placed.terms().unwrap_or(&[]).to_vec(), false);
    let mut alone =
        Placement { node_selector: placed.node_selector.clone(), ..Placement::default() };
    for term in terms.iter_mut().filter(|term| !term.is_empty()) {
        inputs.budget.spend(100 * found.len())?;
        alone.set_terms(Some(vec![term.clone()]));
        match exclude_by_label(inputs, &mut alone, found, false) {
            Ok(()) => {
                any_left = true;
                alone.terms().and_then(<[_]>::first).into_iter().for_each(|it| term.clone_from(it));
            }
            Err(Stuck::Conflict) => {
                exclusions(found).iter().filter_map(|it| it.first()).for_each(|it| term.and(it));
            }
            Err(stuck) => return Err(stuck),
        }
    }
    any_left.then(|| placed.set_terms(Some(terms))).ok_or(Stuck::Conflict)
}

/// The refusal for the reservation that alone leaves the pod nowhere to go, or else for the first.
fn blame<'p>(
    inputs: &Inputs,
    placed: &Placement,
    found: &[&ReservationViolation<'p, '_>],
) -> Refusal<'p> {
    let is_enough = |violation: &&&ReservationViolation| {
        let exclusions = exclusions(slice::from_ref(violation));
        let rules: Vec<Rule> = exclusions.iter().map(|terms| Rule::any_of(terms)).collect();
        satisfiable(Rule::of(placed), &rules, inputs.budget) == Ok(false)
    };
    let culprit = found.iter().find(is_enough).or(found.first());
    culprit.map_or(Refusal::TooComplex, |violation| violation.refusal(placed))
}

/// Excludes from a DaemonSet's template the reserved nodes that no label tells apart. An ordinary
/// pod is never treated so, since Karpenter ignores a pod that has `matchFields`.
fn exclude_by_name<'p>(
    inputs: &Inputs,
    placed: &mut Placement,
    found: &[&ReservationViolation<'p, '_>],
) -> Result<(), Stop<'p>> {
    if found.is_empty() {
        return Ok(());
    }
    let by_pool: foldhash::HashMap<usize, _> =
        found.iter().map(|it| (it.pool.position, it)).collect();
    let mut names = BTreeSet::<&Text>::new();
    for node in inputs.cx.state.nodes().filter(|node| !node.taints.is_empty()) {
        inputs.budget.spend(8 * node.labels.len())?;
        for (pool, _) in inputs.set.pools().of_node(&node.labels, &node.taints) {
            if let Some(ReservationViolation { access, .. }) = by_pool.get(&pool.position)
                && pool.nodes.bars_by_taint_alone(&node.labels, &node.taints, access)
            {
                names.insert(&node.name);
            }
        }
    }
    if names.is_empty() {
        return Ok(());
    }
    let match_fields = names.into_iter().map(|name| not_named(name)).collect();
    let exclusions = NodeSelectorTerm { match_fields, ..NodeSelectorTerm::default() };
    let mut terms = placed.terms().map_or_else(|| vec![exclusions.clone()], <[_]>::to_vec);
    for term in &mut terms {
        if !term.is_empty() && pins::node_of_term(inputs, term).is_none() {
            // This is charged for its memory, since every term gets a copy.
            inputs.budget.spend(200 * exclusions.match_fields.len())?;
            term.and(&exclusions);
        }
    }
    placed.set_terms(Some(terms));
    Ok(())
}

/// Turns a reservation's refusal of the DaemonSet controller's own pod into a pod that can run
/// nowhere. A refusal would end the controller's batch, and leave its other nodes without their pods.
fn hold_off_its_node<'p>(
    inputs: &Inputs,
    placed: &Placement,
    stop: Stop<'p>,
) -> Result<Placement, Stop<'p>> {
    let is_held = inputs.cx.from_daemon_set_controller
        && inputs.subject.pod.spec.node_name.is_empty()
        && matches!(stop, Stop::Refused(Refusal::Reserved { .. }));
    let with_exclusion = |term: &NodeSelectorTerm| {
        let mut held = term.clone();
        held.match_fields.push(not_named(term.pin()?));
        Some(held)
    };
    let terms = placed.terms().filter(|_| is_held);
    let terms = terms.and_then(|terms| terms.iter().map(with_exclusion).collect::<Option<_>>());
    let mut held = placed.clone();
    held.set_terms(Some(terms.ok_or(stop)?));
    Ok(held)
}
