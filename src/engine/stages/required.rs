//! The node constraints of `Deny` and `Override` policies: settling their conflicts with each other,
//! merging them into the pod, and saying why when that cannot be done.

use foldhash::HashSet;

use super::pins;
use super::soundness::Soundness;
use crate::engine::draft::{Draft, Inputs, Stop};
use crate::engine::node_constraints::NodeConstraints;
use crate::engine::refusal::{Demand, Refusal, SelectorSource};
use crate::engine::step::{Step, Verdict};
use crate::placement::logic::{Budget, Narrowing, Rule, Stuck, TooComplex, satisfiable};
use crate::placement::{Labels, Placement, Text};
use crate::policy::OnConflict;
use crate::state::Node;

fn required<'s, 'p>(steps: &'s [Step<'p>]) -> Vec<&'s Step<'p>> {
    steps.iter().filter(|step| step.is_required()).collect()
}

fn rules<'s>(steps: &[&'s Step]) -> Vec<Rule<'s>> {
    steps.iter().map(|step| Rule::of(&step.inject)).collect()
}

fn demands<'p>(steps: &[&Step<'p>]) -> Vec<Demand<'p>> {
    steps.iter().map(|step| Demand::of(step)).collect()
}

/// Leaves out each required policy that conflicts with those above it.
pub(in crate::engine) fn settle_ranks<'p>(
    inputs: &Inputs,
    steps: &mut [Step<'p>],
) -> Result<(), Stop<'p>> {
    let budget = inputs.budget;
    if steps.len() < 2 || satisfiable(Rule::any_of(&[]), &rules(&required(steps)), budget)? {
        return Ok(());
    }
    for at in 0..steps.len() {
        let Some((above, [step, ..])) = steps.split_at_mut_checked(at) else { break };
        let (kept, own) = (required(above), Rule::of(&step.inject));
        if !step.is_required() || satisfiable(own, &rules(&kept), budget)? {
            continue;
        }
        let (higher, peers): (Vec<&Step>, Vec<&Step>) =
            kept.iter().partition(|kept| kept.policy.level() < step.policy.level());
        if satisfiable(own, &rules(&higher), budget)? {
            let mut tied = culprits(own, &peers, budget)?;
            tied.push(step);
            return Err(Refusal::Tie(demands(&tied)).into());
        }
        if let Some(winner) = culprits(own, &higher, budget)?.first().map(|winner| winner.policy) {
            step.verdict = Verdict::Outranked(winner);
        }
    }
    Ok(())
}

/// Merges the node constraints of the required policies into the pod.
pub(in crate::engine) fn merge<'p>(
    inputs: &Inputs<'p, '_>,
    draft: &mut Draft<'p, '_>,
    soundness: Soundness,
) -> Result<(), Stop<'p>> {
    if !draft.steps.iter().any(Step::is_required) {
        return Ok(());
    }
    let (steps, placed) = (&mut draft.steps, &mut draft.pod.to_mut().spec.placement);
    if soundness != Soundness::Invalid {
        check_named_node(inputs, steps)?;
        check_fixed_selectors(inputs, steps)?;
    }
    let mut merged = narrow(inputs, steps, placed, soundness);
    if merged == Err(Stuck::Conflict) && override_pod(inputs, steps, placed) {
        merged = narrow(inputs, steps, placed, soundness);
    }
    let changers = match merged {
        Ok(changers) => changers,
        Err(_) if soundness != Soundness::Sound => return Ok(()),
        Err(stuck) => return Err(blame(inputs, steps, placed, stuck)?.into()),
    };
    let mut kept: Vec<&mut Step> = steps.iter_mut().filter(|step| step.is_required()).collect();
    for at in changers {
        kept.get_mut(at).into_iter().for_each(|step| step.mark_changed());
    }
    // A refusal of the controller's pod would keep its other nodes from getting theirs.
    if inputs.cx.from_daemon_set_controller {
        return Ok(());
    }
    check_pinned_nodes(inputs, steps, placed)
}

/// Refuses a pod that lacks any required constraint, however invalid it looks.
pub(in crate::engine) fn require<'p>(inputs: &Inputs, steps: &[Step<'p>]) -> Result<(), Stop<'p>> {
    if !steps.iter().any(Step::is_required) {
        return Ok(());
    }
    check_named_node(inputs, steps)?;
    match lacking(inputs, steps) {
        Ok(changers) => {
            match changers.iter().min().and_then(|at| required(steps).get(*at).copied()) {
                Some(step) => Err(Refusal::Missing(Demand::of(step)).into()),
                None => Ok(()),
            }
        }
        Err(stuck) => Err(blame(inputs, steps, inputs.own(), stuck)?.into()),
    }
}

/// The positions, among the required steps, of those whose constraints the pod lacks.
pub(in crate::engine) fn lacking(inputs: &Inputs, steps: &[Step]) -> Result<Vec<usize>, Stuck> {
    let soundness = match Soundness::of(inputs.own(), inputs.budget).or(Err(Stuck::TooComplex))? {
        Soundness::Invalid => Soundness::Sound,
        soundness => soundness,
    };
    narrow(inputs, steps, &mut inputs.own().clone(), soundness)
}

/// The selectors that the API server gives the pod, and gives it again after every webhook.
pub(in crate::engine) fn fixed_selectors<'a>(
    inputs: &Inputs<'_, 'a>,
) -> impl Iterator<Item = (SelectorSource, &'a Labels)> + use<'a> {
    let (state, pod) = (inputs.cx.state, &inputs.subject.pod.spec);
    let class = Some(&pod.runtime_class_name).filter(|name| !name.is_empty());
    let class = class.and_then(|name| state.runtime_class(name));
    let class = class.map(|it| (SelectorSource::RuntimeClass(it.name.clone()), it.node_selector()));
    // A pod that lacks the annotation's selector shows that the plugin which reads it is off.
    let annotation = Some(inputs.cx.namespace)
        .filter(|_| !pod.placement.node_selector.is_empty())
        .and_then(|name| state.namespace(name)?.node_selector.as_deref())
        .filter(|annotation| annotation.selector.all_in(&pod.placement.node_selector))
        .map(|it| (SelectorSource::NamespaceAnnotation(it.key), &it.selector));
    class.into_iter().chain(annotation)
}

fn check_fixed_selectors<'p>(inputs: &Inputs, steps: &[Step<'p>]) -> Result<(), Stop<'p>> {
    for (source, selector) in fixed_selectors(inputs) {
        let (fixed, steps) = (Rule { selector, terms: &[] }, required(steps));
        if !satisfiable(fixed, &rules(&steps), inputs.budget)? {
            let demands = demands(&culprits(fixed, &steps, inputs.budget)?);
            return Err(
                Refusal::FixedSelector { demands, source, selector: selector.clone() }.into()
            );
        }
    }
    Ok(())
}

/// Gives the positions, among the required steps, of those that changed the pod.
fn narrow(
    inputs: &Inputs,
    steps: &[Step],
    placed: &mut Placement,
    soundness: Soundness,
) -> Result<Vec<usize>, Stuck> {
    let required = steps.iter().filter(|step| step.is_required());
    let rules: Vec<Rule> = required.map(|step| Rule::of(&step.inject)).collect();
    let lenient = soundness != Soundness::Sound;
    Narrowing { lenient, ..Narrowing::new(&rules, inputs.budget) }.apply(placed)
}

/// `nodeName` goes round the scheduler, and the kubelet rejects a pod whose selector its node fails.
fn check_named_node<'p>(inputs: &Inputs, steps: &[Step<'p>]) -> Result<(), Refusal<'p>> {
    pins::named_node(inputs).map_or(Ok(()), |node| check_node(steps, node, true))
}

/// Refuses a pod that is pinned to known nodes, if the policies have ruled out all that it could use.
fn check_pinned_nodes<'p>(
    inputs: &Inputs,
    steps: &[Step<'p>],
    placed: &Placement,
) -> Result<(), Stop<'p>> {
    let pinned = pins::pinned_nodes(inputs, placed);
    if pinned.is_empty() || !pins::selected(inputs, placed, &pinned)?.is_empty() {
        return Ok(());
    }
    let was_usable = pins::selected(inputs, inputs.own(), &pinned)?;
    Ok(was_usable.iter().try_for_each(|node| check_node(steps, node, false))?)
}

fn check_node<'p>(steps: &[Step<'p>], node: &Node, by_node_name: bool) -> Result<(), Refusal<'p>> {
    let fails = |step: &&Step| step.is_required() && !step.inject.selects(&node.name, &node.labels);
    steps.iter().find(fails).map_or(Ok(()), |step| {
        Err(Refusal::WrongNode { demand: Demand::of(step), node: node.name.clone(), by_node_name })
    })
}

/// Takes away the pod's requirements on every label that an `Override` policy constrains, except
/// those that the API server would put back. Says whether there were any.
fn override_pod(inputs: &Inputs, steps: &mut [Step], placed: &mut Placement) -> bool {
    let fixed: Labels = fixed_selectors(inputs)
        .flat_map(|(_, selector)| selector.iter())
        .filter(|(key, value)| placed.node_selector.get(key) == Some(value))
        .map(|(key, value)| (key.clone(), value.clone()))
        .collect();
    let overrides =
        |step: &&mut Step| step.is_required() && step.policy.on_conflict == OnConflict::Override;
    let mut any = false;
    for step in steps.iter_mut().filter(overrides) {
        let theirs: HashSet<&Text> = step.inject.constrained_keys().collect();
        let stays = |key: &Text| {
            fixed.contains_key(key)
                || placed.node_selector.get(key) == step.inject.node_selector.get(key)
        };
        let in_selector = placed.node_selector.keys().filter(|key| !stays(key));
        let in_terms = placed.terms().unwrap_or(&[]).iter().flat_map(|it| &it.match_expressions);
        let own = in_selector.chain(in_terms.map(|requirement| &requirement.key));
        let mut lost: Vec<Text> = own.filter(|key| theirs.contains(key)).cloned().collect();
        lost.sort_unstable();
        lost.dedup();
        if !lost.is_empty() {
            placed.retain_constraints(|key| !theirs.contains(key));
            fixed.iter().for_each(|(key, it)| placed.node_selector.insert(key.clone(), it.clone()));
            step.note_overridden(lost);
            any = true;
        }
    }
    any
}

fn blame<'p>(
    inputs: &Inputs,
    steps: &[Step<'p>],
    pod: &Placement,
    stuck: Stuck,
) -> Result<Refusal<'p>, TooComplex> {
    let steps = required(steps);
    match stuck {
        Stuck::TooComplex => Err(TooComplex),
        Stuck::TooManyTerms => {
            let with_terms = steps.iter().filter(|step| step.inject.required().is_some());
            Ok(Refusal::TooManyTerms(with_terms.map(|step| step.policy).collect()))
        }
        Stuck::Conflict => {
            let culprits = culprits(Rule::of(pod), &steps, inputs.budget)?;
            // Show only the pod's requirements on the same labels, if those alone make the conflict.
            let theirs: HashSet<&Text> =
                culprits.iter().flat_map(|step| step.inject.constrained_keys()).collect();
            let mut related = pod.clone();
            related.retain_constraints(|key| theirs.contains(key));
            let is_enough = !satisfiable(Rule::of(&related), &rules(&culprits), inputs.budget)?;
            let pod = NodeConstraints::of(if is_enough { &related } else { pod });
            Ok(Refusal::Conflict { demands: demands(&culprits), pod })
        }
    }
}

/// Of steps that together conflict with `own`: the first that does so alone, or else all of them.
fn culprits<'s, 'p>(
    own: Rule,
    steps: &[&'s Step<'p>],
    budget: &Budget,
) -> Result<Vec<&'s Step<'p>>, TooComplex> {
    for step in steps {
        if !satisfiable(own, &[Rule::of(&step.inject)], budget)? {
            return Ok(vec![step]);
        }
    }
    Ok(steps.to_vec())
}
