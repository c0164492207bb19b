//! A pod's PriorityClass and RuntimeClass. Each is set together with all that the API server would
//! have added if the pod's author had named it.

use std::borrow::Cow;

use super::soundness::Soundness;
use super::{defaults, required};
use crate::engine::draft::{Draft, Inputs, Stop};
use crate::engine::refusal::{ClassDemand, Refusal};
use crate::engine::step::{Step, Verdict};
use crate::placement::{ClassKind, Placement, Pod, PodSpec, Text};
use crate::policy::OnConflict;
use crate::state::RuntimeClass;

fn demands<'s, 'p>(step: &'s Step<'p>) -> impl Iterator<Item = ClassDemand<'p>> + use<'s, 'p> {
    let classes = step.attributes.iter().flat_map(|given| given.classes());
    classes.map(|(kind, name)| ClassDemand { policy: step.policy, kind, name: name.clone() })
}

fn is_default(step: &Step) -> bool {
    step.policy.on_conflict == OnConflict::Skip
}

/// Leaves out each `Deny` or `Override` policy that names another class than one above it does.
pub(in crate::engine) fn settle_ranks<'p>(steps: &mut [Step<'p>]) -> Result<(), Refusal<'p>> {
    // At most one for each kind, by rank.
    let mut kept = Vec::<ClassDemand>::new();
    for step in steps.iter_mut().filter(|step| step.attributes.is_some() && !is_default(step)) {
        let conflict = kept.iter().find_map(|winner| {
            let own = demands(step).find(|it| it.kind == winner.kind && it.name != winner.name)?;
            Some((winner, own))
        });
        match conflict {
            Some((winner, own)) if winner.policy.level() == own.policy.level() => {
                return Err(Refusal::ClassTie(winner.clone(), own));
            }
            Some((winner, _)) => step.verdict = Verdict::Outranked(winner.policy),
            None => {
                for demand in demands(step) {
                    if kept.iter().all(|it| it.kind != demand.kind) {
                        kept.push(demand);
                    }
                }
            }
        }
    }
    Ok(())
}

/// Sets the classes of the `Deny` and `Override` policies, and then those of the defaults that fit.
pub(super) fn merge<'p>(
    inputs: &Inputs<'p, '_>,
    draft: &mut Draft<'p, '_>,
) -> Result<(), Stop<'p>> {
    let mut settled = Vec::new();
    for are_defaults in [false, true] {
        for step in draft.steps.iter_mut().filter(|step| is_default(step) == are_defaults) {
            for demand in Vec::from_iter(demands(step)) {
                let (kind, spec) = (demand.kind, &draft.pod.spec);
                if step.applies() && *kind.name_in(spec) != demand.name {
                    let is_taken = settled.contains(&kind) || names_own(inputs, kind, spec);
                    set(inputs, &mut draft.pod, step, demand, is_taken)?;
                }
                if step.applies() && !settled.contains(&kind) {
                    settled.push(kind);
                }
            }
        }
    }
    Ok(())
}

/// Refuses a pod that lacks a class which one of the steps requires.
pub(in crate::engine) fn require<'p>(
    inputs: &Inputs,
    steps: &[Step<'p>],
) -> Result<(), Refusal<'p>> {
    let mut all = steps.iter().filter(|step| step.applies()).flat_map(demands);
    let lacking = all.find(|it| *it.kind.name_in(&inputs.subject.pod.spec) != it.name);
    lacking.map_or(Ok(()), |demand| Err(Refusal::ClassRemoved(demand)))
}

/// Whether the pod has a class other than the default one that the API server filled in.
fn names_own(inputs: &Inputs, kind: ClassKind, spec: &PodSpec) -> bool {
    let name = kind.name_in(spec);
    let is_filled_in = kind == ClassKind::Priority
        && spec.is_class_defaulted
        && inputs.cx.state.priority_class(name).is_none_or(|class| class.global_default);
    !name.is_empty() && !is_filled_in
}

fn set<'p>(
    inputs: &Inputs<'p, '_>,
    pod: &mut Cow<Pod>,
    step: &mut Step<'p>,
    demand: ClassDemand<'p>,
    is_taken: bool,
) -> Result<(), Stop<'p>> {
    let (kind, state) = (demand.kind, inputs.cx.state);
    match (is_taken, step.policy.on_conflict) {
        (true, OnConflict::Deny) => {
            return Err(
                Refusal::ClassConflict { own: kind.name_in(&pod.spec).clone(), demand }.into()
            );
        }
        (true, OnConflict::Skip) => {
            step.verdict = Verdict::Skipped;
            return Ok(());
        }
        (true, OnConflict::Override) => step.note_overridden(vec![kind.field().into()]),
        (false, _) => {}
    }
    if state.lacks_class(kind, &demand.name) {
        return Err(Refusal::NoSuchClass(demand).into());
    }
    // The API server fills in the fields of a class that usher does not know.
    let name = &demand.name;
    let mut named = PodSpec {
        priority_class_name: name.clone(),
        runtime_class_name: name.clone(),
        ..PodSpec::default()
    };
    if kind == ClassKind::Priority {
        state.apply_priority(&mut named);
        kind.copy(&named, &mut pod.to_mut().spec);
    } else {
        inputs.charge_copying()?;
        let mut changed = Pod::clone(pod);
        // The API server adds nothing to a template, so all that one has is its owner's.
        if let Some(old) =
            state.runtime_class(&pod.spec.runtime_class_name).filter(|_| !inputs.cx.daemon_template)
        {
            take_back(inputs, old, &mut changed.spec.placement);
        }
        let class = state.runtime_class(name);
        class.into_iter().for_each(|class| class.apply(&mut named));
        kind.copy(&named, &mut changed.spec);
        match with_scheduling(inputs, &changed, step, named.placement)? {
            Some(changed) => *pod = Cow::Owned(changed),
            None => {
                step.verdict = Verdict::Skipped;
                return Ok(());
            }
        }
    }
    step.mark_acted_first();
    Ok(())
}

/// Removes what the API server added for the class that the pod's author named.
fn take_back(inputs: &Inputs, class: &RuntimeClass, placement: &mut Placement) {
    let namespace = inputs.cx.state.namespace(inputs.cx.namespace);
    let annotation = namespace.and_then(|known| known.node_selector.as_ref());
    let is_namespaces = |key: &Text| annotation.is_some_and(|it| it.selector.contains_key(key));
    placement
        .node_selector
        .retain(|key, it| class.node_selector().get(key) != Some(it) || is_namespaces(key));
    placement.tolerations.retain(|own| !class.tolerations().contains(own));
}

/// The pod with a class's selector, merged as if it were the policy's own, and with its tolerations.
/// `None` if the policy is a default that gives way.
fn with_scheduling<'p>(
    inputs: &Inputs<'p, '_>,
    pod: &Pod,
    step: &mut Step<'p>,
    mut scheduling: Placement,
) -> Result<Option<Pod>, Stop<'p>> {
    // A default that some nodes fail would take a node agent off them.
    if is_default(step) && inputs.subject.workload.is_daemon_set() && scheduling.constrains_nodes()
    {
        return Ok(None);
    }
    let tolerations = std::mem::take(&mut scheduling.tolerations);
    let (inputs, mut draft) = (inputs.for_pod(pod), Draft::of(pod));
    draft.add(Step::new(step.policy, Cow::Owned(scheduling)));
    let soundness = Soundness::of(inputs.own(), inputs.budget)?;
    required::merge(&inputs, &mut draft, soundness)?;
    defaults::merge(&inputs, &mut draft, soundness)?;
    match draft.steps.pop().map(|merged| merged.verdict) {
        Some(Verdict::Skipped) => return Ok(None),
        Some(Verdict::Overrode(keys)) => step.note_overridden(keys),
        _ => {}
    }
    let mut pod = draft.pod.into_owned();
    for toleration in tolerations {
        if !pod.spec.placement.tolerations.contains(&toleration) {
            pod.spec.placement.tolerations.push(toleration);
        }
    }
    Ok(Some(pod))
}
