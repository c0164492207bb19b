//! An explanation for people: the answer first, and never much more than a screen.

use anstyle::Style;

use super::answer::answer;
use super::remedies::changes;
use super::sentences::{self, group_reasons, node_reasons, policy_reason, preferences};
use crate::render::style::{ACCENT, BAD, CAUTION, FAINT, GOOD, STRONG, paint, safe};
use crate::render::wording::{listed, plural};
use crate::report::explain::{Bearing, ExplainOutcome, Explanation, NodeStage};
use crate::scheduler::NodePoolVerdict;

const POLICIES_SHOWN: usize = 12;
const MISSES_SHOWN: usize = 3;
/// For each stage, so that many groups of one stage never hide another stage.
const GROUPS_SHOWN: usize = 4;
const NAMES_SHOWN: usize = 3;
const RULES_SHOWN: usize = 6;

/// One pod's text. If `asked` names any nodes, those are shown in full in place of the groups.
pub(super) fn text(of: &Explanation, asked: &[String]) -> String {
    let style = match of.outcome {
        ExplainOutcome::Bound | ExplainOutcome::Fits => GOOD,
        ExplainOutcome::FitsNowhere | ExplainOutcome::Refused => BAD,
        _ => CAUTION,
    };
    let mut out = format!("{}\n", paint(style.bold(), answer(of)));
    for note in sentences::notes(of) {
        out += &format!("{} {}.\n", paint(ACCENT, "Note:"), safe(note.trim_end_matches('.')));
    }
    let nodes = match (asked.is_empty(), of.blockers.is_empty()) {
        (false, _) => ("Nodes", nodes(of, asked)),
        (true, true) => ("Nodes", groups(of)),
        (true, false) => ("Nodes, once that is resolved", groups(of)),
    };
    let not_modelled =
        sentences::not_modelled(of).iter().map(|one| safe(one).to_string()).collect();
    for (title, lines) in [
        ("Policies", policies(of)),
        ("Scheduling rules", rules(of)),
        nodes,
        ("NodePools", node_pools(of)),
        ("Smallest change", remedies(of)),
        ("Not modelled", not_modelled),
        ("Events", events(of)),
    ] {
        if !lines.is_empty() {
            out += &format!("\n{}\n  {}\n", paint(STRONG, title), lines.join("\n  "));
        }
    }
    out
}

fn policies(of: &Explanation) -> Vec<String> {
    let all = &of.policies;
    let count = |bearing| all.iter().filter(|policy| policy.bearing <= bearing).count();
    let (matching, close) = (count(Bearing::Observing), count(Bearing::Close));
    let shown = match all.len() - matching {
        ..=MISSES_SHOWN => all.len(),
        _ => close.min(matching + MISSES_SHOWN),
    };
    let (shown, hidden) = all.split_at(shown.min(POLICIES_SHOWN));
    let width = shown.iter().map(|one| one.policy.to_string().len()).max().unwrap_or(0).min(32);
    let lines = shown.iter().map(|one| {
        let (style, word) = match one.bearing {
            Bearing::Refuses => (BAD, "refuses"),
            Bearing::Applied => (GOOD, "applied"),
            Bearing::Missed => (CAUTION, "missed"),
            Bearing::Skipped => (CAUTION, "skipped"),
            Bearing::Observing => (ACCENT, "watching"),
            Bearing::Close | Bearing::Unrelated => (FAINT, "no match"),
        };
        let reason = policy_reason(&one.effect, of.admitted.target.admitted);
        let word = paint(style, format!("{word:8}"));
        format!("{word}  {:width$}  {}", safe(&one.policy), safe(reason))
    });
    let rest = (!hidden.is_empty()).then(|| match hidden.len() {
        count if shown.is_empty() => {
            format!("none of the {count} policies matches (-o json says why)")
        }
        count if shown.len() < matching => format!("{count} more (-o json lists them all)"),
        count => format!("no match  {count} more (-o json says why)"),
    });
    lines.chain(rest.map(|rest| paint(FAINT, rest).to_string())).collect()
}

/// For a pod that exists, the policies say what usher would do today, and this says what it did.
fn rules(of: &Explanation) -> Vec<String> {
    let rules = sentences::rules(of).filter(|_| of.admitted.target.admitted);
    let Some(rules) = rules.filter(|rules| !rules.added.is_empty() || !rules.removed.is_empty())
    else {
        return Vec::new();
    };
    let mut lines = Vec::new();
    for (who, rules) in [
        ("added by usher", rules.added),
        ("removed by usher", rules.removed),
        ("not from usher", rules.own),
    ] {
        let hidden = rules.len().saturating_sub(RULES_SHOWN);
        let more = (hidden > 0).then(|| format!("{hidden} more (-o json lists them all)"));
        let shown = rules.into_iter().take(RULES_SHOWN).chain(more);
        lines.extend(shown.map(|rule| format!("{who:16}  {}", safe(rule))));
    }
    lines
}

fn groups(of: &Explanation) -> Vec<String> {
    let width = of.admitted.snapshot.nodes.len().to_string().len();
    let heading = |stage, count: usize, detail: String| {
        let (style, verdict) = match stage {
            NodeStage::Open => (GOOD, plural(count, "fits", "fit")),
            NodeStage::Occupied => (BAD, "ruled out"),
            NodeStage::Closed => (CAUTION, "closed"),
            NodeStage::Unselected => (Style::new(), "not selected"),
        };
        let verdict = paint(style, format!("{count:>width$} {verdict:12}"));
        format!("{verdict}  {}", paint(FAINT, detail))
    };
    let mut lines = Vec::new();
    for groups in of.groups.chunk_by(|a, b| a.stage == b.stage) {
        // A line that stands for a single hidden group would save nothing.
        let shown = if groups.len() > GROUPS_SHOWN + 1 { GROUPS_SHOWN } else { groups.len() };
        let (shown, hidden) = groups.split_at(shown);
        for group in shown {
            lines.push(heading(group.stage, group.nodes.len(), listed(&group.nodes, NAMES_SHOWN)));
            lines.extend(
                group_reasons(group).iter().map(|one| format!("{:width$}   {}", "", safe(one))),
            );
        }
        lines.extend(hidden.first().map(|first| {
            let hint = format!("in {} more groups (--node NAME explains any node)", hidden.len());
            heading(first.stage, hidden.iter().map(|group| group.nodes.len()).sum(), hint)
        }));
    }
    lines
}

fn nodes(of: &Explanation, asked: &[String]) -> Vec<String> {
    let mut lines = Vec::new();
    for verdict in of.trial.verdicts(|name| asked.iter().any(|one| one == name)) {
        let reasons = node_reasons(of, &verdict);
        let result =
            if reasons.is_empty() { paint(GOOD, "fits") } else { paint(BAD, "is ruled out") };
        lines.push(format!("{} {result}", safe(&verdict.node.name)));
        let details = reasons.into_iter().chain(preferences(&verdict.preferences));
        lines.extend(details.map(|detail| format!("  {}", safe(detail))));
    }
    lines
}

/// The NodePools with the same reasons share a line. They matter only while the pod has no node to go to.
fn node_pools(of: &Explanation) -> Vec<String> {
    if of.outcome == ExplainOutcome::Bound || of.count(NodeStage::Open) > 0 {
        return Vec::new();
    }
    let mut groups: Vec<(Vec<_>, Vec<_>)> = Vec::new();
    for NodePoolVerdict { pool, reasons } in of.node_pools() {
        match groups.iter_mut().find(|(shared, _)| *shared == reasons) {
            Some((_, names)) => names.push(&pool.name),
            None => groups.push((reasons, vec![&pool.name])),
        }
    }
    groups.sort_by_key(|(reasons, _)| reasons.len());
    let (shown, hidden) = groups.split_at(groups.len().min(GROUPS_SHOWN + 1));
    let mut lines = Vec::new();
    for (reasons, names) in shown {
        let verdict =
            if reasons.is_empty() { paint(GOOD, "may launch") } else { paint(BAD, "ruled out ") };
        lines.push(format!("{verdict}  {}", paint(FAINT, listed(names, NAMES_SHOWN))));
        lines.extend(reasons.iter().map(|reason| format!("    {}", safe(reason))));
    }
    if let more @ 1.. = hidden.iter().map(|(_, names)| names.len()).sum::<usize>() {
        lines.push(paint(FAINT, format!("ruled out   {more} more (-o json says why)")).to_string());
    }
    lines
}

fn remedies(of: &Explanation) -> Vec<String> {
    let lines = of.remedies.iter().enumerate().map(|(at, remedy)| {
        let then = match (listed(&remedy.nodes, NAMES_SHOWN), &remedy.node_pool) {
            (_, Some(pool)) => format!(" (NodePool {pool} may then launch a node)"),
            (nodes, _) if nodes.is_empty() => nodes,
            (nodes, _) => format!(" (the pod then fits {nodes})"),
        };
        let changes = Vec::from_iter(changes(of, remedy).iter().map(|one| safe(one).to_string()));
        let start = if at == 0 { "" } else { "or " };
        format!("{start}{}{}", changes.join("\n    and "), paint(FAINT, then))
    });
    lines.collect()
}

fn events(of: &Explanation) -> Vec<String> {
    let lines = of.events.iter().map(|event| {
        let seconds = event.time.split_once('.').map(|(seconds, _)| format!("{seconds}Z"));
        let time = seconds.unwrap_or_else(|| event.time.to_string());
        let (time, reason) = (paint(FAINT, time), paint(ACCENT, &event.reason));
        format!("{time} {} {reason}\n    {}", safe(&event.source), safe(&event.message))
    });
    lines.collect()
}
