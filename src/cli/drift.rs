//! `usher drift`: pods that are not where today's policies put them.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde::Serialize;

use super::options::SettingsOptions;
use super::source::{Survey, fail_if_incomplete, installed};
use super::terminal::{BAD, CAUTION, FAINT, GOOD, STRONG, paint, safe};
use super::{Verdict, terminal};
use crate::cluster::client::Connection;
use crate::report::drift::{Drift, Drifted, Misplaced, drift};
use crate::report::explain::wording::listed;
use crate::report::wording::{count, within};

const INCOMPLETE: &str = "This check is incomplete, so more may have drifted than it shows.";
const PODS_SHOWN: usize = 4;
/// Keeps a command well within what a shell takes.
const PODS_PER_COMMAND: usize = 20;

/// Find pods that are not where today's policies put them, and print the commands that move them
#[derive(clap::Args)]
#[command(after_help = "Examples:
  usher drift
  usher drift -n shop -o script > move.sh
  usher drift --snapshot cluster.json -o json")]
pub struct Args {
    /// The form of the result
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,

    #[command(flatten)]
    general: SettingsOptions,

    #[command(flatten)]
    survey: Survey,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    #[value(alias = "table")]
    Text,
    Json,
    /// Only the kubectl lines
    Script,
}

#[derive(Serialize)]
struct Json<'a> {
    complete: bool,
    pods: Vec<&'a Misplaced>,
    workloads: Vec<JsonWorkload<'a>>,
    caveats: Vec<String>,
    errors: Vec<String>,
}

#[derive(Serialize)]
struct JsonWorkload<'a> {
    #[serde(flatten)]
    about: &'a Drifted,
    pods: Vec<&'a str>,
    commands: Vec<String>,
}

pub fn run(args: Args) -> anyhow::Result<Verdict> {
    let super::source::Reading { snapshot, connection, .. } = args.survey.read()?;
    let namespace = args.survey.namespace();
    let (set, _) = installed(&snapshot, &args.general)?;
    let drift = drift(&snapshot, &set, namespace);
    let caveats = snapshot.caveats(namespace);
    caveats.iter().for_each(|caveat| terminal::warn(safe(caveat)));
    if snapshot.policies.is_empty() {
        terminal::note("no installed policy was found");
    }

    let kubectl = kubectl(connection.as_ref().unwrap_or(&args.survey.source.connection));
    match args.output {
        Format::Text => terminal::styled(|out| text(&drift, namespace, &kubectl, out)),
        Format::Script => terminal::plain(|out| {
            if !drift.errors.is_empty() {
                writeln!(out, "# {INCOMPLETE}")?;
            }
            script(&drift, &kubectl, out)
        }),
        Format::Json => {
            let workloads = drift.workloads.iter().map(|about| JsonWorkload {
                about,
                pods: about.pods.iter().map(|pod| pod.name.as_str()).collect(),
                commands: if about.danger.is_some() {
                    Vec::new()
                } else {
                    commands(about, &kubectl)
                },
            });
            let pods = drift.workloads.iter().flat_map(|workload| &workload.pods).collect();
            terminal::json(&Json {
                complete: drift.errors.is_empty(),
                pods,
                workloads: workloads.collect(),
                caveats,
                errors: drift.errors.clone(),
            })
        }
    }?;
    fail_if_incomplete(&drift.errors)?;
    Ok(Verdict::finding_if(!drift.workloads.is_empty()))
}

fn text(
    drift: &Drift,
    namespace: Option<&str>,
    kubectl: &str,
    out: &mut dyn Write,
) -> io::Result<()> {
    let checked = count(drift.pods_checked, "pod");
    if !drift.errors.is_empty() {
        writeln!(out, "{}", paint(BAD.bold(), INCOMPLETE))?;
    }
    if drift.workloads.is_empty() {
        let (style, verdict) = match drift.pods_checked {
            _ if !drift.errors.is_empty() => return Ok(()),
            0 => (CAUTION, format!("There is no running pod to check{}.", within(namespace))),
            _ => (GOOD, format!("No drift among {checked}.")),
        };
        return writeln!(out, "{}", paint(style, verdict));
    }
    let misplaced: usize = drift.workloads.iter().map(|workload| workload.pods.len()).sum();
    let are = |number| if number == 1 { "is" } else { "are" };
    let stale = match drift.workloads.iter().filter(|workload| workload.stale.is_some()).count() {
        0 => String::new(),
        stale => format!(", and {} {} stale", count(stale, "DaemonSet"), are(stale)),
    };
    writeln!(
        out,
        "{}",
        paint(STRONG, format!("{misplaced} of {checked} {} misplaced{stale}.", are(misplaced)))
    )?;

    for workload in &drift.workloads {
        let title = format!("{}/{}", workload.kind, workload.name);
        writeln!(out, "\n{} in {}", paint(STRONG, title), safe(&workload.namespace))?;
        workload.stale.iter().try_for_each(|how| writeln!(out, "  {}", safe(how)))?;
        let mut by_reason = BTreeMap::<&str, Vec<String>>::new();
        for pod in &workload.pods {
            by_reason.entry(&pod.reason).or_default().push(format!("{} on {}", pod.name, pod.node));
        }
        for (reason, pods) in by_reason {
            writeln!(out, "  {}\n    {}", safe(reason), paint(FAINT, listed(&pods, PODS_SHOWN)))?;
        }
        if let Some(danger) = &workload.danger {
            writeln!(out, "  {} {}", paint(BAD, "take care:"), safe(danger))?;
        } else if matches!(workload.kind.as_str(), "Job" | "CronJob") {
            let cost = "a deleted pod loses its work, and counts against the Job's backoffLimit";
            writeln!(out, "  {} {cost}", paint(CAUTION, "note:"))?;
        }
    }
    writeln!(out, "\n{}", paint(STRONG, "To move them:"))?;
    script(drift, kubectl, out)
}

/// The lines that would do harm are there as comments.
fn script(drift: &Drift, kubectl: &str, out: &mut dyn Write) -> io::Result<()> {
    let (safe_to_move, others): (Vec<_>, Vec<_>) =
        drift.workloads.iter().partition(|one| one.danger.is_none());
    let mut lines: Vec<String> =
        safe_to_move.into_iter().flat_map(|workload| commands(workload, kubectl)).collect();
    for workload in others {
        let danger = workload.danger.as_deref().unwrap_or_default();
        let gist = danger.split_once(": ").map_or(danger, |(gist, _)| gist);
        for command in commands(workload, kubectl) {
            lines.push(format!("# {command}  # {gist}"));
        }
    }
    // An owner with several entries is restarted once.
    lines.dedup();
    lines.iter().try_for_each(|line| writeln!(out, "{}", safe(line)))
}

fn commands(workload: &Drifted, kubectl: &str) -> Vec<String> {
    let start = format!("{kubectl} -n {}", quoted(&workload.namespace));
    let restarts = workload.restarts;
    let mut commands = Vec::new();
    if restarts {
        let target = format!("{}/{}", workload.kind.to_lowercase(), workload.name);
        commands.push(format!("{start} rollout restart {}", quoted(&target)));
    }
    for pods in workload.pods.chunks(PODS_PER_COMMAND).filter(|_| !(restarts && workload.rolls)) {
        let names: Vec<String> =
            pods.iter().map(|pod| quoted(&format!("pod/{}", pod.name))).collect();
        let leniency = if restarts { " --ignore-not-found" } else { "" };
        // kubectl can wait for ever on a pod whose namesake has already replaced it.
        commands.push(format!("{start} delete --wait=false{leniency} {}", names.join(" ")));
    }
    commands
}

/// The lines must reach the cluster that was read.
fn kubectl(connection: &Connection) -> String {
    let file = connection
        .kubeconfig
        .as_ref()
        .map(|path| format!(" --kubeconfig {}", quoted(&path.to_string_lossy())));
    let context = connection.context.as_ref().map(|name| format!(" --context {}", quoted(name)));
    format!("kubectl{}{}", file.unwrap_or_default(), context.unwrap_or_default())
}

/// As one word to a shell.
fn quoted(word: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._/:@".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}
