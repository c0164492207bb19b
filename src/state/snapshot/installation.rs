//! How the usher in a cluster is set up, read from its Deployment.

use serde_json::Value;

use crate::placement::Metadata;

/// The settings with which usher runs in a cluster.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Installation {
    /// The API server sends usher nothing from here.
    pub namespace: String,
    /// Comma-separated globs, if not the default.
    pub system_namespaces: Option<String>,
    /// The globs of `--extra-system-namespaces`, separated by commas.
    pub extra_system_namespaces: Option<String>,
    /// Whether the built-in policy is on.
    pub builtin: bool,
}

impl Installation {
    /// Whether a Deployment with this metadata is named as the chart names usher's.
    pub(super) fn is_named_by(metadata: &Metadata) -> bool {
        metadata.name == "usher" && metadata.labels.value("app.kubernetes.io/name") == Some("usher")
    }

    /// The settings of the Deployment with this metadata and spec, if it is usher's.
    pub(super) fn of(metadata: &Metadata, spec: &Value) -> Option<Self> {
        let containers = spec.pointer("/template/spec/containers")?.as_array();
        let containers = containers.filter(|_| Self::is_named_by(metadata))?;
        containers.iter().find_map(|container| {
            let entries = |key| container.get(key).and_then(Value::as_array).into_iter().flatten();
            let args: Vec<&str> = entries("args").filter_map(Value::as_str).collect();
            let variable = |name| {
                entries("env")
                    .find(|entry| text(entry, "/name") == Some(name))?
                    .get("value")?
                    .as_str()
            };
            let globs = |flag, name| match flag_values(&args, flag) {
                none if none.is_empty() => variable(name).map(str::to_owned),
                globs => Some(globs.join(",")),
            };
            args.contains(&"serve").then(|| Self {
                namespace: metadata.namespace.to_string(),
                system_namespaces: globs("--system-namespaces", "USHER_SYSTEM_NAMESPACES"),
                extra_system_namespaces: globs(
                    "--extra-system-namespaces",
                    "USHER_EXTRA_SYSTEM_NAMESPACES",
                ),
                builtin: !args.contains(&"--no-builtin")
                    && variable("USHER_NO_BUILTIN") != Some("true"),
            })
        })
    }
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
