//! Placing a pod template, so that its pods come out as the webhook would place them.

use super::audit::{Audit, audits};
use super::context::{Context, Undecidable};
use super::decide::decide;
use super::decision::{Decision, Outcome};
use crate::placement::{ClassKind, Pod};
use crate::policy::PolicySet;
use crate::workload::Predicted;

/// The decision for the pods of a template.
#[derive(Debug)]
pub struct PlacedTemplate<'p> {
    /// The pod that was decided on.
    pub predicted: Predicted,
    /// The decision.
    pub decision: Decision<'p>,
    /// What the policies that are not enforced would do.
    pub audits: Vec<Audit<'p>>,
}

/// Decides on the pod that a template is predicted to make.
pub fn place_template<'p>(
    set: &'p PolicySet,
    predicted: Predicted,
    cx: &Context,
) -> Result<PlacedTemplate<'p>, Undecidable> {
    let cx = Context { daemon_template: predicted.daemon_template, ..*cx };
    let decision = decide(set, &predicted.pod, &cx)?;
    let audits = audits(set, &predicted.pod, &cx, &decision);
    Ok(PlacedTemplate { predicted, decision, audits })
}

impl PlacedTemplate<'_> {
    /// What `template`, from which the pod was predicted, must become. `None` if the decision
    /// changes nothing, or is a refusal.
    pub fn template(&self, template: &Pod) -> Option<Pod> {
        let Outcome::Placed(placed) = &self.decision.outcome else { return None };
        let mut template = template.clone();
        template.spec.placement = self.predicted.to_write(&placed.spec.placement);
        let Pod { metadata: predicted, spec: predicted_spec, .. } = &self.predicted.pod;
        for (own, before, after) in [
            (&mut template.metadata.labels, &predicted.labels, &placed.metadata.labels),
            (
                &mut template.metadata.annotations,
                &predicted.annotations,
                &placed.metadata.annotations,
            ),
        ] {
            let added = after.iter().filter(|(key, _)| !before.contains_key(key));
            added.for_each(|(key, value)| own.insert(key.clone(), value.clone()));
        }
        for kind in ClassKind::ALL
            .into_iter()
            .filter(|it| it.name_in(predicted_spec) != it.name_in(&placed.spec))
        {
            // The API server fills in the rest for each pod, unless the template spells it out.
            let own = &mut template.spec;
            let had = (
                own.priority.is_some(),
                !own.preemption_policy.is_empty(),
                !own.overhead.is_empty(),
            );
            kind.copy(&placed.spec, own);
            own.priority.take_if(|_| !had.0);
            own.preemption_policy.retain(|_| had.1);
            own.overhead.retain(|_, _| had.2);
        }
        let zeros = placed.spec.zero_resources();
        if zeros != self.predicted.pod.spec.zero_resources() {
            template.spec.set_zero_resources(&zeros);
        }
        Some(template)
    }
}
