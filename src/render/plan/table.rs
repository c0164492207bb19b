//! A plan for the terminal.

use std::fmt::{self, Display};

use super::{NAMES_SHOWN, POOL_LEGEND, PlanView, figures, workload};
use crate::render::columns::columns;
use crate::render::style::{BAD, CAUTION, FAINT, STRONG, paint, safe};
use crate::report::plan::WorkloadPlan;

impl PlanView<'_> {
    /// The headline, what needs attention, and tables of the changed workloads and their pools.
    pub fn table(&self) -> impl Display {
        fmt::from_fn(|f| {
            writeln!(f, "{}", paint(STRONG, self.headline()))?;
            for one in self.troubles() {
                let style = if one.fails() { BAD } else { CAUTION };
                let outcome = paint(style.bold(), workload::outcome(one));
                let (title, namespace) = (safe(one.workload), safe(one.workload.namespace));
                writeln!(f, "\n{outcome}: {title} in {namespace}")?;
                writeln!(f, "  {}", safe(workload::trouble(one, NAMES_SHOWN)))?;
            }

            let header = ["NAMESPACE", "WORKLOAD", "OUTCOME", "PODS", "NODES", "MOVING", "CHANGE"];
            columns(f, &header, self.affected().flat_map(|one| self.table_rows(one)).collect())?;

            let pools = Vec::from_iter(self.target_pools().map(|(name, pool)| {
                [vec![name.to_owned(), pool.nodes.len().to_string()], figures(pool)].concat()
            }));
            if !pools.is_empty() {
                columns(f, &["TARGET POOL", "NODES", "PODS", "CPU", "MEMORY", ""], pools)?;
                writeln!(f, "{}", paint(FAINT, POOL_LEGEND))?;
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
