//! A plan for the terminal.

use std::fmt::{self, Display};

use super::pools::{GROWTH_LEGEND, POOL_LEGEND};
use super::{PlanView, workload};
use crate::render::columns::columns;
use crate::render::style::{BAD, CAUTION, FAINT, STRONG, paint, safe};
use crate::render::wording::policies;
use crate::report::plan::{PolicyChange, WorkloadPlan};

impl PlanView<'_> {
    /// The headline, what needs attention, and tables of the changed workloads and their pools.
    pub fn table(&self) -> impl Display {
        fmt::from_fn(|f| {
            writeln!(f, "{}", paint(STRONG, self.headline()))?;
            // The user has not named these, so the plan does.
            let enforced =
                self.plan.policies.iter().filter(|one| one.change == PolicyChange::Enforced);
            if let names @ [_, ..] = Vec::from_iter(enforced.map(|policy| policy.id)).as_slice() {
                let names = policies(names, usize::MAX);
                writeln!(f, "This is the effect of enforcing the installed {}.", safe(names))?;
            }
            for finding in &self.findings {
                let style = if finding.kind.fails() { BAD } else { CAUTION };
                let kind = paint(style.bold(), finding.kind.title());
                writeln!(f, "\n{kind}: {}\n  {}", safe(finding.subject()), safe(&finding.cause))?;
                finding
                    .names()
                    .iter()
                    .try_for_each(|names| writeln!(f, "  {}", paint(FAINT, names)))?;
            }

            let header = ["NAMESPACE", "WORKLOAD", "OUTCOME", "PODS", "NODES", "MOVING", "CHANGE"];
            columns(f, &header, self.affected().flat_map(|one| self.table_rows(one)).collect())?;

            let targets = ["TARGET POOL", "NODES", "PODS", "CPU", "MEMORY", ""];
            let growing = ["GROWING NODEPOOL", "PODS", "CPU", "MEMORY", ""];
            for (header, rows, legend) in [
                (&targets[..], self.target_pools(), POOL_LEGEND),
                (&growing[..], self.growing_pools(), GROWTH_LEGEND),
            ] {
                if !rows.is_empty() {
                    columns(f, header, rows)?;
                    writeln!(f, "{}", paint(FAINT, legend))?;
                }
            }
            Ok(())
        })
    }

    /// A row for each change. Only the first has the other columns filled in.
    fn table_rows(&self, one: &WorkloadPlan) -> Vec<Vec<String>> {
        let mut changes = workload::changes(one).map(|(sign, rule)| format!("{sign} {rule}"));
        let mut first = vec![
            one.workload.namespace.to_owned(),
            one.workload.to_string(),
            format!("{:?}", one.outcome),
            one.workload.pods.len().to_string(),
            workload::nodes(one),
            self.destinations(one),
        ];
        let blanks = vec![String::new(); first.len()];
        first.extend(changes.next());
        let more = changes.map(|change| [blanks.clone(), vec![change]].concat());
        [first].into_iter().chain(more).collect()
    }
}
