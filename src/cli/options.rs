//! The flags that several commands share.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::BoolishValueParser;

use super::terminal;
use crate::cluster::client::{self, ClusterClient};
use crate::files::{Errors, Loaded, Loader};
use crate::manifest::label_namespace;
use crate::placement::{Labels, Text, syntax};
use crate::policy::{Settings, SettingsFlags};
use crate::state::State;

/// The flags that change how every policy is applied.
#[derive(clap::Args, Clone, Debug)]
pub struct SettingsOptions {
    /// Turn off the built-in arm64 policy
    #[arg(long, env = "USHER_NO_BUILTIN", value_parser = BoolishValueParser::new())]
    pub no_builtin: bool,

    /// Replace the default list of system namespaces, which is kube-system and the namespaces that node
    /// agents usually run in. A policy matches a system namespace only by naming it in full
    #[arg(long, env = "USHER_SYSTEM_NAMESPACES", value_name = "GLOBS", value_delimiter = ',')]
    pub system_namespaces: Option<Vec<String>>,

    /// Add to the list of system namespaces. A name that is listed here stays a system
    /// namespace even if it has a tenant's label
    #[arg(
        long,
        env = "USHER_EXTRA_SYSTEM_NAMESPACES",
        value_name = "GLOBS",
        value_delimiter = ','
    )]
    pub extra_system_namespaces: Vec<String>,
}

impl SettingsOptions {
    /// The settings that these flags give.
    pub fn settings(&self) -> Settings {
        self.flags().over(&Settings::default())
    }

    /// The same, to lay over the settings of an installed usher.
    pub fn flags(&self) -> SettingsFlags {
        let Self { no_builtin, system_namespaces, extra_system_namespaces } = self.clone();
        SettingsFlags { no_builtin, system_namespaces, extra_system_namespaces }
    }
}

/// The flags that name policy files, with the settings to apply them under.
#[derive(clap::Args, Clone, Debug)]
pub struct PolicyOptions {
    /// A file or folder of policies, with any Namespace, Node, PriorityClass and RuntimeClass objects that they need. Repeat it,
    /// or separate paths with commas
    #[arg(short, long, env = "USHER_POLICIES", value_name = "PATH", value_delimiter = ',')]
    pub policies: Vec<PathBuf>,

    #[command(flatten)]
    pub general: SettingsOptions,
}

impl PolicyOptions {
    /// Loads once, with a warning if the paths hold nothing that usher reads.
    pub fn load(&self) -> Result<Loaded, Errors> {
        self.load_with(Loader::default())
    }

    /// The same, beside what `loader` has already.
    pub fn load_with(&self, mut loader: Loader) -> Result<Loaded, Errors> {
        loader.read(&self.policies);
        let loaded = loader.finish(&self.general.settings())?;
        loaded.typos.iter().map(terminal::safe).for_each(terminal::warn);
        if let Some(path) = self.policies.first()
            && loaded.is_empty()
        {
            terminal::warn(format_args!("{} holds no policy", path.display()));
        }
        Ok(loaded)
    }
}

/// The flags that say which cluster to connect to.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct KubeconfigChoice {
    /// The kubeconfig file [default: $KUBECONFIG, ~/.kube/config, or the pod's service account]
    #[arg(long, env = "USHER_KUBECONFIG", value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,

    /// The kubeconfig context [default: the current one]
    #[arg(long, env = "USHER_CONTEXT", value_name = "NAME")]
    pub context: Option<String>,
}

impl KubeconfigChoice {
    /// Makes a client for that cluster.
    pub async fn connect(&self) -> anyhow::Result<ClusterClient> {
        client::connect(self.kubeconfig.as_deref(), self.context.as_deref()).await
    }
}

/// The flag that gives the labels of namespaces for which there is no Namespace object.
#[derive(clap::Args, Clone, Debug)]
pub struct NamespaceLabels {
    /// The labels of every namespace, as `env=dev,team=a`, or of one namespace, as `shop:env=dev`. They
    /// are added to the labels of a Namespace object. Give '' to say that there are none. May be repeated
    #[arg(long, env = "USHER_NAMESPACE_LABELS", value_name = "LABELS", value_parser = parse_labels)]
    namespace_labels: Vec<GivenLabels>,
}

#[derive(Clone, Debug)]
struct GivenLabels {
    namespace: Option<Text>,
    labels: Labels,
}

impl NamespaceLabels {
    /// Gives this namespace the labels that the flag has for it. Its own win over those for all.
    pub fn apply(&self, namespace: &str, state: &mut State) {
        for scope in [None, Some(namespace)] {
            for given in self.namespace_labels.iter().filter(|g| g.namespace.as_deref() == scope) {
                label_namespace(state, namespace, &given.labels);
            }
        }
    }
}

fn parse_labels(text: &str) -> Result<GivenLabels, String> {
    let (namespace, pairs) = match text.split_once(':') {
        Some((namespace, pairs)) => (Some(parse_namespace(namespace)?), pairs),
        None => (None, text),
    };
    let label = |pair: &str| {
        let (key, value) = pair.split_once('=').ok_or(format!("`{pair}` is not key=value"))?;
        match syntax::key_error(key).or(syntax::value_error(value)) {
            Some(cause) => Err(format!("`{pair}` is not a valid label: {cause}")),
            None => Ok((Text::from(key), Text::from(value))),
        }
    };
    let pairs = pairs.split(',').map(str::trim).filter(|pair| !pair.is_empty());
    Ok(GivenLabels { namespace, labels: pairs.map(label).collect::<Result<_, _>>()? })
}

/// Checks that this is a valid name for a namespace.
pub fn parse_namespace(name: &str) -> Result<Text, String> {
    let invalid = || format!("`{name}` is not a valid namespace name: use only a-z, 0-9 and `-`");
    syntax::is_dns_label(name).then(|| name.into()).ok_or_else(invalid)
}

/// Reads a time as kubectl writes it, or a number of seconds.
pub fn parse_timeout(text: &str) -> Result<Duration, &'static str> {
    let with_unit = || text.parse::<jiff::SignedDuration>().ok()?.try_into().ok();
    let timeout = text.parse().ok().map(Duration::from_secs).or_else(with_unit);
    (timeout.filter(|timeout| !timeout.is_zero()))
        .ok_or("give a time above zero, such as 90s, 5m or a number of seconds")
}
