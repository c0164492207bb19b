//! Loads files again when they change. It polls, since a ConfigMap or Secret volume changes by
//! swapping a symbolic link, which gives no event on the files that were read.

use std::collections::BTreeSet;
use std::fs::{self, Metadata};
use std::path::PathBuf;
use std::thread;
use std::time::{Duration, SystemTime};

use anyhow::{Result, bail};
use prometheus_client::metrics::gauge::Gauge;

const POLL_EVERY: Duration = Duration::from_millis(500);
/// Files must stay as they are for this long, so that none is read while half written.
const SETTLE: Duration = Duration::from_millis(100);

/// How a set of files looked at one moment. `None` stands for a file that was not there.
type Look = Vec<(PathBuf, Option<Stamp>)>;

#[derive(PartialEq)]
struct Stamp {
    length: u64,
    modified: Option<SystemTime>,
    /// The inode and its change time catch a file that was copied with its old date.
    #[cfg(unix)]
    identity: (u64, i64, i64),
}

impl From<Metadata> for Stamp {
    fn from(file: Metadata) -> Self {
        #[cfg(unix)]
        use std::os::unix::fs::MetadataExt;
        Self {
            length: file.len(),
            modified: file.modified().ok(),
            #[cfg(unix)]
            identity: (file.ino(), file.ctime(), file.ctime_nsec()),
        }
    }
}

fn look(files: Vec<PathBuf>) -> Look {
    let stamped = |path: PathBuf| {
        let stamp = fs::metadata(&path).ok().map(Stamp::from);
        (path, stamp)
    };
    files.into_iter().map(stamped).collect()
}

/// Loads and applies once, now, and then from a thread of its own whenever `files` change.
///
/// Only the first failure is returned. A later one is logged, applies nothing, and holds the
/// returned gauge at 1 until the files are mended.
pub fn follow<T>(
    what: &'static str,
    files: impl Fn() -> Vec<PathBuf> + Send + 'static,
    mut load: impl FnMut() -> Result<T> + Send + 'static,
    apply: impl Fn(T) + Send + 'static,
) -> Result<Gauge> {
    let mut loaded = look(files());
    apply(load()?);
    let failing = Gauge::default();
    let gauge = failing.clone();
    let poll = move || {
        loop {
            thread::sleep(POLL_EVERY);
            let seen = look(files());
            if seen == loaded {
                continue;
            }
            thread::sleep(SETTLE);
            let result = load();
            if look(files()) != seen {
                continue;
            }
            loaded = seen;
            let result = result.map(&apply).inspect_err(|cause| {
                let cause = format!("{cause:#}");
                tracing::error!(cause, "cannot reload the {what}: keeping the last good version");
            });
            failing.set(result.is_err().into());
        }
    };
    thread::Builder::new().name("reload".into()).spawn(poll)?;
    Ok(gauge)
}

/// Tells a file that has been emptied from one that always was empty. `generator > file` empties
/// the file first and may never fill it, and loading it then would drop all of its policies.
#[derive(Default)]
pub struct FilledFiles(BTreeSet<PathBuf>);

impl FilledFiles {
    /// Fails if one of `files` held an object at the last check that passed, and holds none now.
    pub fn check(&mut self, files: Vec<PathBuf>) -> Result<()> {
        /// A longer file is not a generator's heading, and is not worth parsing a second time.
        const LONGEST_HEADING_BYTES: u64 = 16 << 10;
        let is_filled = |path: &PathBuf| {
            fs::metadata(path).is_ok_and(|file| file.len() > LONGEST_HEADING_BYTES)
                || super::read_objects(&[path]).is_ok_and(|objects| !objects.is_empty())
        };
        let (filled, empty): (BTreeSet<_>, _) = files.into_iter().partition(is_filled);
        if let Some(emptied) = empty.intersection(&self.0).next() {
            bail!(
                "{} has been emptied. If its objects are meant to go, delete it from its folder, \
                 or restart usher",
                emptied.display()
            );
        }
        self.0 = filled;
        Ok(())
    }
}
