//! `usher plan`: what some policies would do to today's workloads.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{bail, ensure};

use super::installed::installed;
use super::options::SettingsOptions;
use super::source::{Survey, fail_if_incomplete};
use super::{CommandStatus, terminal};
use crate::engine::unseen_classes;
use crate::files::{self, Loaded};
use crate::policy::quota::Quotas;
use crate::policy::shape::nearest;
use crate::policy::stored::judge_all;
use crate::policy::{Policy, PolicyId, PolicySet};
use crate::render::node_pools::CLUSTER_AUTOSCALER_HINT;
use crate::render::plan::PlanView;
use crate::render::style::safe;
use crate::render::survey::Limitations;
use crate::render::wording::policies;
use crate::report::ClusterWorkload;
use crate::report::plan::{PolicyChange, Proposal, plan};
use crate::scheduler::karpenter_warnings;
use crate::state::Snapshot;

/// Show what would happen to today's workloads if some policies were enforced or deleted
#[derive(clap::Args)]
#[command(
    after_help = "With neither -p nor --delete, it plans the installed Audit and Warn policies.

Examples:
  usher plan
  usher plan -p policies/
  usher plan --delete spot
  usher plan -p spot.yaml -n shop -o markdown
  usher plan -p policies/ --snapshot cluster.json -o html > plan.html"
)]
pub struct PlanArgs {
    /// A file or folder of policies to add to the installed ones, replacing any with the same name.
    /// Namespaces, Nodes, NodePools, PriorityClasses and RuntimeClasses in it count as applied. May be repeated
    #[arg(short, long, env = "USHER_POLICIES", value_name = "PATH", value_delimiter = ',')]
    policies: Vec<PathBuf>,

    /// Plan the removal of this installed policy. Name an UsherPolicy as NAMESPACE/NAME. May be repeated
    #[arg(long, value_name = "NAME")]
    delete: Vec<String>,

    /// How to print the plan
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    output: PlanFormat,

    #[command(flatten)]
    general: SettingsOptions,

    #[command(flatten)]
    survey: Survey,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum PlanFormat {
    Table,
    Json,
    #[value(alias = "md")]
    Markdown,
    Html,
}

/// Runs the command.
pub fn run(args: PlanArgs) -> anyhow::Result<CommandStatus> {
    // A mistake in the files should not wait for a large cluster to be read.
    let loaded = files::load_policies(&args.policies, &args.general.settings())?;
    ensure!(
        args.policies.is_empty()
            || !args.delete.is_empty()
            || !loaded.sources.is_empty()
            || loaded.state.node_pools().len() > 0,
        "the files given with -p contain no policy or NodePool"
    );

    let (mut snapshot, namespace) = (args.survey.read_all()?.snapshot, args.survey.namespace());
    let mut state_today = snapshot.state.clone();
    snapshot.apply(&loaded.state);
    snapshot.cordon_drifted_nodes(&state_today);
    // Nothing else is known of a namespace that only the files describe.
    for namespace in snapshot.state.namespaces() {
        if state_today.namespace(&namespace.name).is_none() {
            state_today.insert_namespace(namespace.clone());
        }
    }
    let (today, settings, invalid) = installed(&snapshot, &args.general)?;
    let PolicyEdits { changes, policies } =
        match args.policies.is_empty() && args.delete.is_empty() {
            true => PolicyEdits::enforcing_all(&today),
            false => PolicyEdits::new(&snapshot, &today, &loaded, &args.delete),
        }
        .or_else(|error| {
            // A policy that seems to be missing may be one that the user may not list.
            fail_if_incomplete(&Limitations::new(&snapshot, &today, namespace, &[]).errors)?;
            Err(error)
        })?;
    let (today, planned) = (&today, &PolicySet::new(policies, &settings)?);
    let proposal = Proposal {
        today,
        state_today: &state_today,
        changes_state: !loaded.state.is_empty(),
        changes: &changes,
        planned,
        namespace,
    };
    let workloads = ClusterWorkload::all_by_replica(&snapshot, None, &[today, planned]);
    let plan = plan(&snapshot, &proposal, &workloads);

    let mut limitations = Limitations::new(&snapshot, planned, namespace, &plan.undecided);
    limitations
        .errors
        .extend(invalid.messages(namespace, |id| changes.iter().any(|(it, _)| it == id)));
    limitations.warnings.extend(loaded.typos.iter().map(ToString::to_string));
    if plan.needs_nodes() && snapshot.has_undescribed_autoscaler() {
        limitations.warnings.push(CLUSTER_AUTOSCALER_HINT.to_owned());
    }
    let proposed = BTreeSet::from_iter(changes.iter().map(|(id, _)| id));
    let proposed = || stored(planned).filter(|policy| proposed.contains(&policy.id));
    let unseen = proposed().flat_map(|policy| unseen_classes(policy, &snapshot.state));
    limitations.errors.extend(unseen.map(|demand| {
        format!("{demand}, which was not read and without which its pods are refused; add that class to -p or to the snapshot")
    }));
    // Such a policy shows no harm while today's nodes have room.
    if snapshot.state.node_pools().any(|pool| pool.is_karpenters) {
        for policy in proposed() {
            let warnings = karpenter_warnings(policy, &snapshot.state).into_iter();
            limitations.warnings.extend(warnings.map(|it| format!("policy {}: {it}", policy.id)));
        }
    }
    let view = PlanView::new(&plan, &limitations);
    view.warnings().iter().for_each(|warning| terminal::warn(safe(warning)));
    match args.output {
        PlanFormat::Table => terminal::show(view.table()),
        PlanFormat::Json => terminal::json(&view.json()),
        PlanFormat::Markdown => terminal::plain(|out| write!(out, "{}", view.markdown())),
        PlanFormat::Html => terminal::plain(|out| writeln!(out, "{}", view.html())),
    }?;
    fail_if_incomplete(&limitations.errors)?;
    Ok(CommandStatus::finding_if(plan.fails()))
}

/// The changes to the installed policies that a plan is for.
struct PolicyEdits {
    changes: Vec<(PolicyId, PolicyChange)>,
    /// Every policy that would be installed afterwards.
    policies: Vec<Arc<Policy>>,
}

impl PolicyEdits {
    /// Enforces the installed policies that are in `Audit` or `Warn` mode for any pod.
    fn enforcing_all(today: &PolicySet) -> anyhow::Result<Self> {
        let trials = stored(today).filter(|policy| !policy.is_enforced_everywhere());
        let changes =
            Vec::from_iter(trials.map(|trial| (trial.id.clone(), PolicyChange::Enforced)));
        ensure!(
            !changes.is_empty(),
            "there is nothing to plan, because no installed policy is in Audit or Warn mode; \
             give policies with -p, or name one to remove with --delete"
        );
        let policies = stored(today).map(|policy| Arc::new(policy.enforced())).collect();
        Ok(Self { changes, policies })
    }

    /// Deletes the named policies, and then applies the given ones as the webhook would accept them.
    fn new(
        snapshot: &Snapshot,
        today: &PolicySet,
        given: &Loaded,
        delete: &[String],
    ) -> anyhow::Result<Self> {
        let mut deleted = BTreeSet::new();
        // An invalid policy is not in force, and can still be deleted.
        let known =
            LazyCell::new(|| Vec::from_iter(judge_all(&snapshot.policies).map(|(id, ..)| id)));
        for name in delete {
            let id = find(&known, today, name)?;
            ensure!(!given.sources.contains_key(id), "policy {id} is both in -p and in --delete");
            deleted.insert(id);
        }
        let is_kept = |id: &PolicyId| !deleted.contains(id) && !given.sources.contains_key(id);
        let mut policies = Vec::from_iter(stored(today).filter(|own| is_kept(&own.id)).cloned());
        let mut quotas = Quotas::default();
        policies.iter().try_for_each(|policy| quotas.admit(policy))?;

        let installed = BTreeSet::from_iter(stored(today).map(|policy| &policy.id));
        let mut changes = Vec::new();
        for policy in stored(&given.set) {
            let id = &policy.id;
            if let Err(cause) = quotas.admit(policy)
                && let Some(origin) = given.sources.get(id)
            {
                let message =
                    format!("UsherPolicy {id} cannot be added to the installed ones: {cause}");
                return Err(origin.diagnostic(message).into());
            }
            let change =
                if installed.contains(id) { PolicyChange::Replaced } else { PolicyChange::New };
            changes.push((id.clone(), change));
            policies.push(Arc::new(policy.enforced()));
        }
        changes.extend(deleted.into_iter().map(|id| (id.clone(), PolicyChange::Deleted)));
        Ok(Self { changes, policies })
    }
}

/// Every policy but the built-in one.
fn stored(set: &PolicySet) -> impl Iterator<Item = &Arc<Policy>> {
    set.policies().iter().filter(|policy| !policy.builtin)
}

/// The installed policy that `--delete` names.
fn find<'p>(known: &'p [PolicyId], today: &PolicySet, name: &str) -> anyhow::Result<&'p PolicyId> {
    let names = Vec::from_iter(known.iter().map(|id| (id.to_string(), id)));
    if let Some((_, id)) = names.iter().find(|(known, _)| known == name) {
        return Ok(id);
    }
    if today.policies().iter().any(|policy| policy.builtin && policy.name() == name) {
        bail!(
            "policy {name} is built in and cannot be deleted; the chart value `builtin` turns it off"
        );
    }
    // An UsherPolicy may have been named without its namespace, or in the wrong one.
    let short = name.rsplit_once('/').map_or(name, |(_, short)| short);
    let like = nearest(short, names.iter().map(|(_, id)| id.name.as_str()));
    let likely = names.iter().filter(|(_, id)| Some(id.name.as_str()) == like);
    let likely = likely.map(|(known, _)| known.as_str());
    let hint = match nearest(name, likely.clone()).or(likely.clone().next()) {
        Some(known) => format!("did you mean `{known}`?"),
        None if names.is_empty() => "the cluster has no policies".to_owned(),
        None => format!("the cluster has {}", policies(names.iter().map(|(known, _)| known), 8)),
    };
    bail!("no installed policy is named `{}`; {hint}", safe(name))
}
