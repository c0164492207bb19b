//! Finds how the usher in a snapshot's cluster is installed.
//!
//! The settings are on the webhook configuration, which no tenant can write. Where that could not be
//! read, the copy on usher's Deployment stands in. Flags on the Deployment override either.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::placement::wire::list;
use crate::placement::{LabelSelector, Metadata, Text};
use crate::policy::SettingsFlags;
use crate::state::{INSTALLED_NAME, Installation};

/// What a snapshot's objects say of usher's installation.
#[derive(Debug, Default)]
pub(super) struct InstallationSigns {
    configured: Option<Installation>,
    /// By namespace.
    deployments: BTreeMap<Text, UsherDeployment>,
}

/// A MutatingWebhookConfiguration.
#[derive(Deserialize)]
pub(super) struct ConfigurationObject {
    metadata: Metadata,
    #[serde(default, deserialize_with = "list")]
    webhooks: Vec<Value>,
}

/// A Deployment that is named like usher's, and runs `usher serve`.
#[derive(Debug)]
pub(super) struct UsherDeployment {
    copy: Installation,
    flags: SettingsFlags,
}

impl InstallationSigns {
    pub fn add_configuration(&mut self, object: ConfigurationObject) -> serde_json::Result<()> {
        if object.metadata.name != INSTALLED_NAME {
            return Ok(());
        }
        // Without the annotation, the first entry shows where usher runs and what it is sent.
        let of_entry = || {
            let entry = object.webhooks.first()?;
            let selector = entry.get("namespaceSelector").map(LabelSelector::deserialize);
            Some(Installation {
                namespace: text(entry, "/clientConfig/service/namespace").unwrap_or("").into(),
                namespace_selector: selector.and_then(Result::ok).unwrap_or_default(),
                ..Installation::default()
            })
        };
        self.configured =
            Installation::from_annotations(&object.metadata.annotations)?.or_else(of_entry);
        Ok(())
    }

    pub fn add_deployment(&mut self, deployment: UsherDeployment) {
        self.deployments.insert(deployment.copy.namespace.clone(), deployment);
    }

    pub fn has_configuration(&self) -> bool {
        self.configured.is_some()
    }

    /// The installation, and the namespaces of the Deployments that leave it in doubt.
    pub fn finish(mut self, read_configurations: bool) -> (Option<Installation>, Vec<Text>) {
        // Any tenant can name a Deployment usher, and must not hide from `drift` by that.
        let believed = match (&self.configured, self.deployments.first_key_value()) {
            (Some(configured), _) => configured.namespace.clone(),
            (None, Some((only, _))) if self.deployments.len() == 1 && !read_configurations => {
                only.clone()
            }
            _ => Installation::default().namespace,
        };
        let (copy, flags) =
            self.deployments.remove(&believed).map(|it| (it.copy, it.flags)).unzip();
        let in_doubt = self.deployments.into_keys().filter(|_| !read_configurations).collect();
        let mut installation = self.configured.or(copy);
        if let (Some(installation), Some(flags)) = (&mut installation, flags) {
            installation.settings = flags.over(&installation.settings);
        }
        (installation, in_doubt)
    }
}

impl UsherDeployment {
    /// Whether a Deployment with this metadata is named as the chart names usher's.
    pub fn is_named_by(metadata: &Metadata) -> bool {
        metadata.name == INSTALLED_NAME
            && metadata.labels.value("app.kubernetes.io/name") == Some(INSTALLED_NAME)
    }

    pub fn of(metadata: &Metadata, spec: &Value) -> Option<Self> {
        let containers = spec.pointer("/template/spec/containers")?.as_array();
        let flags =
            containers.filter(|_| Self::is_named_by(metadata))?.iter().find_map(serve_flags)?;
        let copy = Installation::from_annotations(&metadata.annotations).ok()?.unwrap_or_default();
        Some(Self { copy: Installation { namespace: metadata.namespace.clone(), ..copy }, flags })
    }
}

fn serve_flags(container: &Value) -> Option<SettingsFlags> {
    /// What the command line takes for true in a variable.
    const YES: [&str; 6] = ["y", "yes", "t", "true", "on", "1"];
    let entries = |key| container.get(key).and_then(Value::as_array).into_iter().flatten();
    let args: Vec<&str> = entries("args").filter_map(Value::as_str).collect();
    let variable =
        |name| text(entries("env").rfind(|it| text(it, "/name") == Some(name))?, "/value");
    let globs = |flag, name| {
        let given = Some(flag_values(&args, flag)).filter(|values| !values.is_empty());
        let values = given.or_else(|| Some(vec![variable(name)?]))?;
        Some(values.iter().flat_map(|value| value.split(',')).map(str::to_owned).collect())
    };
    let is_yes = |value: &str| YES.iter().any(|yes| yes.eq_ignore_ascii_case(value));
    args.contains(&"serve").then(|| SettingsFlags {
        no_builtin: args.contains(&"--no-builtin")
            || variable("USHER_NO_BUILTIN").is_some_and(is_yes),
        system_namespaces: globs("--system-namespaces", "USHER_SYSTEM_NAMESPACES"),
        extra_system_namespaces: globs(
            "--extra-system-namespaces",
            "USHER_EXTRA_SYSTEM_NAMESPACES",
        )
        .unwrap_or_default(),
    })
}

fn text<'v>(value: &'v Value, pointer: &str) -> Option<&'v str> {
    value.pointer(pointer)?.as_str()
}

/// Given as `--flag=value` or as `--flag value`.
fn flag_values<'a>(args: &[&'a str], flag: &str) -> Vec<&'a str> {
    let value = |(at, arg): (usize, &&'a str)| match arg.strip_prefix(flag)? {
        "" => args.get(at + 1).copied(),
        rest => rest.strip_prefix('='),
    };
    args.iter().enumerate().filter_map(value).collect()
}
