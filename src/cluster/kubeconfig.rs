//! Reads and merges kubeconfig files by kubectl's rules.
//!
//! kube's own reader refuses files that kubectl accepts, and its errors quote the lines around the
//! mistake, tokens included. No error here quotes a value, except the name of an entry.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::Value;

use crate::files::{Document, File};

/// The merged kubeconfig files. Of two entries with one name, the earlier file's counts.
#[derive(Default)]
pub(super) struct Kubeconfig {
    /// The files that were read.
    pub paths: Vec<PathBuf>,
    pub current_context: String,
    clusters: BTreeMap<String, ClusterEntry>,
    users: BTreeMap<String, UserEntry>,
    contexts: BTreeMap<String, ContextEntry>,
}

/// What one context selects.
pub(super) struct SelectedContext {
    pub cluster: ClusterEntry,
    pub user: UserEntry,
    pub namespace: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct KubeconfigFile {
    current_context: String,
    clusters: Vec<NamedEntry>,
    users: Vec<NamedEntry>,
    contexts: Vec<NamedEntry>,
}

/// An item of any of a kubeconfig's lists, which sets `name` and one other field.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct NamedEntry {
    pub name: String,
    cluster: ClusterEntry,
    user: UserEntry,
    context: ContextEntry,
    pub extension: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ContextEntry {
    cluster: String,
    user: String,
    namespace: String,
}

/// As in Go, an empty string in these entries means that the field is not set.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub(super) struct ClusterEntry {
    pub server: String,
    pub tls_server_name: String,
    pub insecure_skip_tls_verify: bool,
    certificate_authority: PathBuf,
    certificate_authority_data: String,
    pub proxy_url: String,
    pub disable_compression: bool,
    pub extensions: Vec<NamedEntry>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub(super) struct UserEntry {
    client_certificate: PathBuf,
    client_certificate_data: String,
    client_key: PathBuf,
    client_key_data: String,
    pub token: String,
    #[serde(rename = "tokenFile")]
    pub token_file: PathBuf,
    pub username: String,
    pub password: String,
    #[serde(rename = "as")]
    pub as_user: String,
    pub as_uid: String,
    pub as_groups: Vec<String>,
    pub as_user_extra: HashMap<String, Vec<String>>,
    pub auth_provider: Option<kube::config::AuthProviderConfig>,
    pub exec: Option<ExecEntry>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ExecEntry {
    pub api_version: String,
    pub command: PathBuf,
    pub args: Vec<String>,
    pub env: Vec<EnvEntry>,
    pub install_hint: String,
    pub provide_cluster_info: bool,
    pub interactive_mode: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct EnvEntry {
    pub name: String,
    pub value: String,
}

impl Kubeconfig {
    /// Reads the given file, or else those in `$KUBECONFIG`, or else `~/.kube/config`. Only a file
    /// that was given has to exist.
    pub fn load(given: Option<&Path>) -> anyhow::Result<Self> {
        let mut paths: Vec<PathBuf> = match std::env::var_os("KUBECONFIG") {
            Some(list) if !list.is_empty() => std::env::split_paths(&list).collect(),
            _ => std::env::home_dir().map(|home| home.join(".kube/config")).into_iter().collect(),
        };
        paths.retain(|path| path.exists());
        let mut merged = Self::default();
        for path in given.map_or(paths, |path| vec![path.to_owned()]) {
            merged.add(&path).context("cannot read the kubeconfig")?;
            merged.paths.push(path);
        }
        Ok(merged)
    }

    fn add(&mut self, path: &Path) -> anyhow::Result<()> {
        // kubectl ignores any document after the first.
        let Some(mut document) = File::open(path)?.documents().next().transpose()? else {
            return Ok(());
        };
        drop_nulls(&mut document.value);
        let file: KubeconfigFile = document.read()?;
        let folder = path.parent().unwrap_or(path);
        if self.current_context.is_empty() {
            self.current_context = file.current_context;
        }
        for NamedEntry { name, mut cluster, .. } in unique(file.clusters, "clusters", &document)? {
            resolve(&mut cluster.certificate_authority, folder);
            self.clusters.entry(name).or_insert(cluster);
        }
        for NamedEntry { name, mut user, .. } in unique(file.users, "users", &document)? {
            // A command with no folder in it is looked for on the PATH.
            let command = user.exec.as_mut().map(|exec| &mut exec.command);
            let command = command.filter(|command| command.components().count() > 1);
            let paths = [&mut user.client_certificate, &mut user.client_key, &mut user.token_file];
            paths.into_iter().chain(command).for_each(|path| resolve(path, folder));
            self.users.entry(name).or_insert(user);
        }
        for NamedEntry { name, context, .. } in unique(file.contexts, "contexts", &document)? {
            self.contexts.entry(name).or_insert(context);
        }
        Ok(())
    }

    /// The cluster, user and namespace of a context. A user that is not defined is anonymous.
    pub fn select(mut self, name: &str) -> anyhow::Result<SelectedContext> {
        let Some(ContextEntry { cluster, user, namespace }) = self.contexts.remove(name) else {
            bail!(
                "the kubeconfig has no context named {name:?}; `kubectl config get-contexts` lists them"
            );
        };
        let missing = || {
            format!(
                "the kubeconfig has no cluster named {cluster:?}, which the context {name:?} uses"
            )
        };
        Ok(SelectedContext {
            cluster: self.clusters.remove(&cluster).with_context(missing)?,
            user: self.users.remove(&user).unwrap_or_default(),
            namespace: if namespace.is_empty() { "default".into() } else { namespace },
        })
    }
}

impl ClusterEntry {
    /// The PEM text of the certificates to trust, if the entry has any.
    pub fn certificate_authority(&self) -> anyhow::Result<Option<Vec<u8>>> {
        data_or_file(
            "certificate-authority",
            &self.certificate_authority_data,
            &self.certificate_authority,
        )
    }
}

impl UserEntry {
    /// The PEM text of the client's certificate and of its key, if the entry has a certificate.
    pub fn client_identity(&self) -> anyhow::Result<Option<[Vec<u8>; 2]>> {
        let certificate = data_or_file(
            "client-certificate",
            &self.client_certificate_data,
            &self.client_certificate,
        )?;
        let Some(certificate) = certificate else { return Ok(None) };
        let key = data_or_file("client-key", &self.client_key_data, &self.client_key)?;
        Ok(Some([
            certificate,
            key.context("the user has a client certificate, but no client-key or client-key-data")?,
        ]))
    }
}

/// The path is never quoted, since the key itself is often pasted there by mistake.
fn data_or_file(field: &str, data: &str, path: &Path) -> anyhow::Result<Option<Vec<u8>>> {
    if !data.is_empty() {
        let decoded = BASE64_STANDARD.decode(data.split_whitespace().collect::<String>()).ok();
        return decoded.map(Some).with_context(|| format!("{field}-data is not valid base64"));
    }
    let read = (!path.as_os_str().is_empty()).then(|| std::fs::read(path));
    read.transpose().with_context(|| format!("cannot read the file that {field} names"))
}

/// Paths in a kubeconfig are relative to its own folder.
fn resolve(path: &mut PathBuf, folder: &Path) {
    if !path.as_os_str().is_empty() {
        *path = folder.join(&path);
    }
}

fn unique(
    entries: Vec<NamedEntry>,
    list: &str,
    document: &Document,
) -> anyhow::Result<Vec<NamedEntry>> {
    let mut seen = BTreeSet::new();
    if let Some((index, entry)) =
        entries.iter().enumerate().find(|(_, entry)| !seen.insert(&entry.name))
    {
        let origin = document.origin.within([list]).within([index]);
        bail!(origin.diagnostic(format_args!("two {list} are named {:?}", entry.name)));
    }
    Ok(entries)
}

/// Go reads a null as if the field were not there.
fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}
