//! Other workloads are never changed or refused. They get warnings, since a warning on a pod that a
//! controller makes reaches nobody.

use super::response::{Reply, audit_warnings};
use crate::engine::{self, Context, Outcome, Undecidable};
use crate::policy::PolicySet;
use crate::workload::Predicted;

pub(super) fn warn<'p>(
    set: &'p PolicySet,
    predicted: &Predicted,
    cx: &Context,
) -> Result<Reply<'p>, Undecidable> {
    let pod = engine::undo(&predicted.pod);
    let decision = engine::decide(set, &pod, cx)?;
    let mut warnings = match &decision.outcome {
        Outcome::Refused(refusal) => vec![format!("its pods will be refused: {refusal}")],
        _ => decision.override_warnings().collect(),
    };
    warnings.extend(audit_warnings(&engine::audits(set, &pod, cx, &decision)));
    Ok(Reply { warnings, ..Reply::default() })
}
