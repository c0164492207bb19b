//! Which files a list of files and folders stands for.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::{Diagnostic, Errors, STDIN};

/// Each named file, and the YAML and JSON files under each folder in name order, all once only.
///
/// Hidden entries are skipped and symbolic links followed, which suits a ConfigMap volume: its
/// visible names are links into a hidden folder.
pub fn find(paths: &[impl AsRef<Path>]) -> Result<Vec<PathBuf>, Errors> {
    let mut found = Vec::new();
    let mut errors = Vec::new();
    for path in paths.iter().map(AsRef::as_ref) {
        if path == Path::new(STDIN) || !path.is_dir() {
            found.push(path.to_owned());
            continue;
        }
        let walk = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
        for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry.path())) {
            match entry {
                Ok(entry) if is_manifest(&entry) => found.push(entry.into_path()),
                Ok(_) => {}
                Err(error) => errors.extend(unreadable_entry(&error)),
            }
        }
    }
    let mut seen = HashSet::new();
    found.retain(|path| seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone())));
    Errors::unless_empty(errors).map(|()| found)
}

/// An error only if the entry could have held manifests, which a link loop or a stray dead link cannot.
fn unreadable_entry(error: &walkdir::Error) -> Option<Diagnostic> {
    let (path, cause) = (error.path()?, error.io_error()?);
    let could_be_read = path.is_dir() || (has_manifest_extension(path) && !is_hidden(path));
    could_be_read.then(|| Diagnostic::new(path.display(), cause))
}

fn is_manifest(entry: &DirEntry) -> bool {
    entry.file_type().is_file() && has_manifest_extension(entry.path())
}

fn has_manifest_extension(path: &Path) -> bool {
    let known =
        |found: &OsStr| ["yaml", "yml", "json"].iter().any(|e| found.eq_ignore_ascii_case(e));
    path.extension().is_some_and(known)
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}
