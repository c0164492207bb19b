//! Where the commands get their cluster: a live one, or a snapshot.

use std::io::{self, Read};
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::options::{KubeconfigChoice, parse_namespace};
use super::terminal;
use crate::cluster::client::{ClusterClient, UsedContext};
use crate::cluster::read::{self, ReadCoverage, Wanted};
use crate::files::{self, STDIN};
use crate::placement::Text;
use crate::state::Snapshot;
use crate::state::snapshot::{Builder, Resource};

/// The flags that say which cluster or snapshot to read.
#[derive(clap::Args)]
#[command(next_help_heading = "Cluster")]
pub struct ClusterSource {
    /// Read this file of JSON or YAML from `kubectl get` instead of a live cluster. May be repeated,
    /// and - is standard input
    #[arg(long, value_name = "FILE")]
    snapshot: Vec<PathBuf>,

    #[command(flatten)]
    pub connection: KubeconfigChoice,

    /// The namespace to look at
    #[arg(short, long, value_name = "NAME", value_parser = parse_namespace)]
    pub namespace: Option<Text>,
}

/// The source of a command that covers every namespace, unless it is given one.
#[derive(clap::Args)]
pub struct Survey {
    #[command(flatten)]
    pub source: ClusterSource,

    /// Look at every namespace, which is the default
    #[arg(short = 'A', long)]
    all_namespaces: bool,
}

impl Survey {
    /// As in kubectl, `-A` wins over `-n`.
    pub fn namespace(&self) -> Option<&str> {
        self.source.namespace.as_deref().filter(|_| !self.all_namespaces)
    }

    /// Reads the cluster or the snapshot, and fails if `-n` names a namespace that is not there.
    pub fn read(&self) -> anyhow::Result<Reading> {
        self.read_focused(Focus { only_namespace: self.namespace().is_some(), ..Focus::default() })
    }

    /// The same, but with the workloads and policies of every namespace, whatever `-n` says.
    pub fn read_all(&self) -> anyhow::Result<Reading> {
        self.read_focused(Focus::default())
    }

    /// The same, but of a live cluster only the namespaces and usher's settings.
    pub fn read_namespaces(&self) -> anyhow::Result<Reading> {
        self.read_focused(Focus { coverage: ReadCoverage::Namespaces, ..Focus::default() })
    }

    /// The same, with the workloads and their pods too.
    #[cfg(feature = "images")]
    pub fn read_workloads(&self) -> anyhow::Result<Reading> {
        let (coverage, only_namespace) = (ReadCoverage::Workloads, self.namespace().is_some());
        self.read_focused(Focus { coverage, only_namespace, ..Focus::default() })
    }

    fn read_focused(&self, focus: Focus) -> anyhow::Result<Reading> {
        let namespace = self.namespace();
        let reading = self.source.read(Focus { namespace, ..focus })?;
        let snapshot = &reading.snapshot;
        if let Some(name) = namespace {
            let listed = snapshot.state.namespaces().len() > 0;
            let known = snapshot.state.namespace(name).is_some()
                || !snapshot.pods_in(name).is_empty()
                || snapshot.controllers.iter().any(|one| one.metadata.namespace == name);
            // A typo would otherwise pass for a clean result.
            anyhow::ensure!(known || !listed, "there is no namespace {name}");
            anyhow::ensure!(
                known
                    || focus.coverage == ReadCoverage::Namespaces
                    || snapshot.gap(Resource::Pod, namespace).is_some(),
                "there is no pod or workload in namespace {name}, which may not exist"
            );
        }
        Ok(reading)
    }
}

/// How much of a live cluster a command needs. A snapshot is always read whole.
#[derive(Clone, Copy, Debug, Default)]
pub struct Focus<'a> {
    /// Takes the place of `-n`.
    pub namespace: Option<&'a str>,
    /// Whether to read only the pods of other namespaces, and not their workloads, claims or policies.
    pub only_namespace: bool,
    /// Whether to read events.
    pub events: bool,
    /// The kinds of object to read.
    pub coverage: ReadCoverage,
}

/// What was read from a cluster or a snapshot.
pub struct Reading {
    /// Its gaps are for the command to show. Freeing its million parts would only delay the exit.
    pub snapshot: ManuallyDrop<Snapshot>,
    /// The namespace to look at: the [`Focus`]'s, or `-n`, or the kubeconfig context's, or `default`.
    pub namespace: String,
    /// The kubeconfig and context of the live cluster that was read, or `None` for a snapshot.
    pub connection: Option<UsedContext>,
    /// The open connection to that cluster.
    pub session: Option<ClusterSession>,
}

/// A connection that goes on leading to one cluster, whatever becomes of the kubeconfig.
pub struct ClusterSession {
    pub runtime: tokio::runtime::Runtime,
    pub client: kube::Client,
    /// The server's address and any proxy's, for messages.
    pub route: String,
}

impl ClusterSource {
    /// Reads the snapshot if one was given, and otherwise the live cluster.
    pub fn read(&self, focus: Focus) -> anyhow::Result<Reading> {
        let namespace = focus.namespace.or(self.namespace.as_deref());
        if !self.is_snapshot() {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            let ClusterClient { client, used, route } =
                runtime.block_on(self.connection.connect())?;
            let session = ClusterSession { runtime, client, route };
            let (snapshot, namespace) = session.read(Focus { namespace, ..focus })?;
            return Ok(Reading {
                snapshot: ManuallyDrop::new(snapshot),
                namespace,
                connection: Some(used),
                session: Some(session),
            });
        }
        let mut builder = Builder::default();
        for path in &self.snapshot {
            read_file(path, &mut builder)?;
        }
        builder.lacks_the_unseen();
        Ok(Reading {
            snapshot: ManuallyDrop::new(builder.finish()),
            namespace: namespace.unwrap_or("default").into(),
            connection: None,
            session: None,
        })
    }

    /// Whether a snapshot is read, and no live cluster.
    pub fn is_snapshot(&self) -> bool {
        !self.snapshot.is_empty()
    }
}

impl ClusterSession {
    /// Reads the cluster, and gives the namespace to look at.
    pub fn read(&self, focus: Focus) -> anyhow::Result<(Snapshot, String)> {
        let Self { runtime, client, route } = self;
        let namespace = focus.namespace.unwrap_or(client.default_namespace());
        // It becomes part of a URL.
        parse_namespace(namespace).map_err(anyhow::Error::msg)?;
        let Focus { only_namespace, events, coverage, .. } = focus;
        let wanted = Wanted { namespace, only_namespace, events, coverage };
        let bar = progress("{spinner} Reading the cluster{msg}", None);
        let count = |resource, count| bar.set_message(format!(": {count} {resource}"));
        let snapshot = runtime.block_on(read::snapshot(client, wanted, &count));
        Ok((snapshot.with_context(|| format!("the cluster at {route}"))?, namespace.to_owned()))
    }
}

/// Ends a command whose result has been shown, but leaves something out.
pub fn fail_if_incomplete(errors: &[String]) -> anyhow::Result<()> {
    anyhow::ensure!(
        errors.is_empty(),
        "the result is incomplete: {}",
        terminal::safe(errors.join("; and "))
    );
    Ok(())
}

fn read_file(path: &Path, into: &mut Builder) -> anyhow::Result<()> {
    let (name, reader, size): (String, Box<dyn Read>, _) = if path == Path::new(STDIN) {
        ("<stdin>".to_owned(), Box::new(io::stdin().lock()), None)
    } else {
        let name = path.display().to_string();
        let file = std::fs::File::open(path).with_context(|| name.clone())?;
        let size = file.metadata().ok().filter(|file| file.is_file()).map(|file| file.len());
        (name, Box::new(file), size)
    };
    let bar = match size {
        Some(_) => progress("{spinner} Reading the snapshot: {percent}% of {total_bytes}", size),
        None => progress("{spinner} Reading the snapshot: {bytes}", None),
    };
    Ok(files::snapshot::read(name, bar.wrap_read(reader), into)?)
}

/// On standard error, if that is a terminal. It clears itself.
pub fn progress(template: &str, length: Option<u64>) -> ProgressBar {
    let bar = length.map_or_else(ProgressBar::no_length, ProgressBar::new);
    if let Ok(style) = ProgressStyle::with_template(template)
        && !bar.is_hidden()
    {
        bar.set_style(style);
        bar.enable_steady_tick(Duration::from_millis(120));
    }
    bar.with_finish(ProgressFinish::AndClear)
}
