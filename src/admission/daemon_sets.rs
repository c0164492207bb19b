//! DaemonSets: the only template that usher changes, because their controller picks nodes from it
//! before any pod reaches admission.

use serde_json::Value;

use super::answer::Fault;
use super::response::Reply;
use crate::engine::{self, Context, Outcome};
use crate::manifest::PodSpecPath;
use crate::policy::PolicySet;

pub(super) fn place<'p>(
    set: &'p PolicySet,
    daemon_set: &Value,
    cx: &Context,
) -> Result<Reply<'p>, Fault> {
    let Some(site) = PodSpecPath::built_in(daemon_set) else { return Ok(Reply::default()) };
    let mut changed = daemon_set.clone();
    let placed = engine::place(set, &mut changed, &site, cx)?;
    let reply = Reply::of_decision(&placed.decision, placed.audits);
    let patch = json_patch::diff(daemon_set, &changed);
    let stays = patch.is_empty() || matches!(placed.decision.outcome, Outcome::Refused(_));
    Ok(if stays { reply } else { reply.with_patch(serde_json::to_vec(&patch)?) })
}
