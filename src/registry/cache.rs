//! Remembers the platforms of each manifest between runs. An answer by digest never expires.

use std::path::PathBuf;
use std::sync::OnceLock;
use std::{fs, io};

use super::digest::ContentDigest;
use crate::report::images::Platforms;

/// A folder with a small file for each manifest, which concurrent and interrupted runs can share.
pub struct PlatformCache {
    folder: Option<PathBuf>,
    error: OnceLock<String>,
}

impl PlatformCache {
    /// Keeps the answers below this folder. With no folder, it remembers nothing.
    pub fn new(folder: Option<PathBuf>) -> Self {
        Self { folder: folder.map(|folder| folder.join("platforms-v1")), error: OnceLock::new() }
    }

    /// A file that is damaged or half written counts as absent.
    pub(super) fn get(&self, digest: &ContentDigest) -> Option<Platforms> {
        let file = self.folder.as_ref()?.join(file_name(digest));
        serde_json::from_slice(&fs::read(file).ok()?).ok()
    }

    pub(super) fn put(&self, digest: &ContentDigest, platforms: &Platforms) {
        let Some(folder) = &self.folder else { return };
        let write = || -> io::Result<()> {
            fs::create_dir_all(folder)?;
            fs::write(folder.join(file_name(digest)), serde_json::to_vec(platforms)?)
        };
        if let Err(cause) = write() {
            self.error.get_or_init(|| format!("cannot write to {}: {cause}", folder.display()));
        }
    }

    pub(super) fn error(&self) -> Option<&str> {
        self.error.get().map(String::as_str)
    }
}

fn file_name(digest: &ContentDigest) -> String {
    digest.to_string().replace(':', "-") + ".json"
}
