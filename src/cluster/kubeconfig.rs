//! Finds and reads kubeconfig files by kubectl's rules, into kube's types.
//!
//! kube's own reader refuses files that kubectl accepts, and its errors quote the lines around the
//! mistake, tokens included. No error here quotes a value, except the name of an entry.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use kube::config::{AuthInfo, Cluster, Kubeconfig};
use serde_json::Value;

use crate::files::File;

/// The given file, or else those in `$KUBECONFIG` that exist, or else `~/.kube/config` if it exists.
pub(super) fn find(given: Option<&Path>) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = match (given, std::env::var_os("KUBECONFIG")) {
        (Some(path), _) => return vec![path.to_owned()],
        (_, Some(list)) if !list.is_empty() => std::env::split_paths(&list).collect(),
        _ => std::env::home_dir().map(|home| home.join(".kube/config")).into_iter().collect(),
    };
    paths.retain(|path| path.exists());
    paths
}

/// Reads and merges these files. Of two entries with one name, the earlier file's counts.
pub(super) fn merge(paths: &[PathBuf]) -> anyhow::Result<Kubeconfig> {
    paths.iter().try_fold(Kubeconfig::default(), |merged, path| Ok(merged.merge(read(path)?)?))
}

fn read(path: &Path) -> anyhow::Result<Kubeconfig> {
    // kubectl ignores any document after the first.
    let Some(mut document) = File::open(path)?.documents().next().transpose()? else {
        return Ok(Kubeconfig::default());
    };
    normalise("", &mut document.value, path.parent().unwrap_or(path));
    let file: Kubeconfig = document.read()?;
    for list in ["clusters", "users", "contexts"] {
        let entries = document.value.get(list).and_then(Value::as_array).into_iter().flatten();
        let mut names = entries.filter_map(|entry| entry.get("name")?.as_str()).enumerate();
        let mut seen = BTreeSet::new();
        if let Some((index, name)) = names.find(|(_, name)| !seen.insert(*name)) {
            let origin = document.origin.within([list]).within([index]);
            bail!(origin.diagnostic(format_args!("two {list} are named {name:?}")));
        }
    }
    // kube refuses to merge files that differ in these, which kubectl never compares.
    Ok(Kubeconfig { kind: None, api_version: None, ..file })
}

/// Rewrites the value of the field `key` so that kube takes it to mean what kubectl does.
fn normalise(key: &str, value: &mut Value, folder: &Path) {
    match (key, value) {
        // The keys within these are not the kubeconfig's own.
        ("as-user-extra" | "extension", _) => {}
        (_, Value::Object(fields)) => {
            // Go cannot tell an empty field from an absent one.
            fields.retain(|_, field| !field.is_null() && *field != "" && *field != false);
            let required: &[&str] = match key {
                "context" => &["cluster"],
                "env" => &["name", "value"],
                "extensions" => &["name", "extension"],
                "auth-provider" | "clusters" | "contexts" | "users" => &["name"],
                _ => &[],
            };
            required.iter().for_each(|&name| _ = fields.entry(name).or_insert("".into()));
            fields.iter_mut().for_each(|(key, field)| normalise(key, field, folder));
        }
        (_, Value::Array(items)) => items.iter_mut().for_each(|item| normalise(key, item, folder)),
        // A command with no folder in it is looked for on the PATH.
        ("command", Value::String(name)) if Path::new(name).components().count() == 1 => {}
        (
            "certificate-authority" | "client-certificate" | "client-key" | "command" | "tokenFile",
            Value::String(path),
        ) => *path = folder.join(&path).display().to_string(),
        _ => {}
    }
}

/// The cluster, user and namespace of a context. A user that is not defined is anonymous.
pub(super) fn select(
    Kubeconfig { contexts, clusters, auth_infos: users, .. }: Kubeconfig,
    name: &str,
) -> anyhow::Result<(Cluster, AuthInfo, Option<String>)> {
    let Some(context) = contexts.into_iter().find(|entry| entry.name == name) else {
        bail!(
            "the kubeconfig has no context named {name:?}; `kubectl config get-contexts` lists them"
        );
    };
    let kube::config::Context { cluster, user, namespace, .. } =
        context.context.unwrap_or_default();
    let Some(found) = clusters.into_iter().find(|entry| entry.name == cluster) else {
        bail!("the kubeconfig has no cluster named {cluster:?}, which the context {name:?} uses");
    };
    let user = users.into_iter().find(|entry| Some(&entry.name) == user.as_ref());
    let user = user.and_then(|entry| entry.auth_info).unwrap_or_default();
    Ok((found.cluster.unwrap_or_default(), user, namespace))
}

/// The contents of the field `FIELD-data`, or else of the file that `FIELD` names.
///
/// kube would refuse base64 that is wrapped over several lines. It would also quote the path in an
/// error, and a key is often pasted there by mistake.
pub(super) fn data_or_file(
    field: &str,
    data: Option<&str>,
    path: Option<&str>,
) -> anyhow::Result<Option<Vec<u8>>> {
    if let Some(data) = data {
        let decoded = BASE64_STANDARD.decode(data.split_whitespace().collect::<String>()).ok();
        return decoded.map(Some).with_context(|| format!("{field}-data is not valid base64"));
    }
    let read = path.map(std::fs::read).transpose();
    read.with_context(|| format!("cannot read the file that {field} names"))
}
