//! Certificates in files: a pair that the user names, or the folder that usher keeps itself.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;

use super::{Certificate, Pair};

/// The name of the file that holds the CA's certificate, which clients are to trust.
pub const CA_FILE: &str = "ca.crt";
const CERT_FILE: &str = "tls.crt";
const KEY_FILE: &str = "tls.key";

const LIFETIME: Duration = Duration::from_hours(365 * 24);

/// Reads a PEM chain and its key.
pub fn read_pair(chain: &Path, key: &Path) -> Result<Pair> {
    Pair::from_pem(&read(chain)?, &read(key)?)
        .with_context(|| format!("cannot use {} with {}", chain.display(), key.display()))
}

/// Returns the certificate and key in `folder`. It first replaces them, and their CA, unless a client
/// that trusts that CA would accept them for each of `names`.
///
/// The CA's key is never stored, so whoever trusts `ca.crt` trusts this one certificate and no other.
pub fn ensure(folder: &Path, names: &[impl AsRef<str>], now: Timestamp) -> Result<Pair> {
    let cannot_write = || {
        format!(
            "cannot write a certificate to {} (to serve your own, give --tls-cert and --tls-key)",
            folder.display()
        )
    };
    fs::create_dir_all(folder).with_context(cannot_write)?;
    // Two servers started in one folder must end up with one CA. A failure to lock is
    // ignored, because some file systems have no locks.
    let _lock = fs::File::open(folder).and_then(|lock| lock.lock().map(|()| lock));
    usable(folder, names, now).or_else(|cause| {
        if [CA_FILE, CERT_FILE, KEY_FILE].iter().any(|file| folder.join(file).exists()) {
            ensure!(
                is_ours(folder),
                "{} holds a certificate or key that usher did not make and will not replace: \
                 name them with --tls-cert and --tls-key, or move them away",
                folder.display()
            );
            tracing::warn!(cause = format!("{cause:#}"), "replacing the certificate and its CA");
        }
        make(folder, names, now).with_context(cannot_write)
    })
}

fn usable(folder: &Path, names: &[impl AsRef<str>], now: Timestamp) -> Result<Pair> {
    let pair = read_pair(&folder.join(CERT_FILE), &folder.join(KEY_FILE))?;
    let roots = Certificate::read_all(&read(&folder.join(CA_FILE))?).context(CA_FILE)?;
    names.iter().try_for_each(|name| pair.verify(&roots, name.as_ref(), now))?;
    Ok(pair)
}

fn is_ours(folder: &Path) -> bool {
    let readable = |file| Certificate::read_all(&fs::read(folder.join(file)).ok()?).ok();
    let all: Vec<_> = [CA_FILE, CERT_FILE].into_iter().filter_map(readable).flatten().collect();
    !all.is_empty() && all.iter().all(Certificate::was_made_by_usher)
}

fn make(folder: &Path, names: &[impl AsRef<str>], now: Timestamp) -> Result<Pair> {
    let ca = Pair::new_authority(now, LIFETIME)?;
    let pair = ca.issue(names, now, LIFETIME)?;
    write(&folder.join(CA_FILE), &ca.chain_pem(), 0o644)?;
    write(&folder.join(KEY_FILE), pair.key_pem(), 0o600)?;
    write(&folder.join(CERT_FILE), &pair.chain_pem(), 0o644)?;
    Ok(pair)
}

fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

/// Writes a new file and renames it into place, so that an old file's mode is not inherited.
fn write(path: &Path, text: &str, #[cfg_attr(not(unix), expect(unused))] mode: u32) -> Result<()> {
    let draft = path.with_added_extension("new");
    let _ = fs::remove_file(&draft);
    let mut options = fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, mode);
    options.write(true).create_new(true).open(&draft)?.write_all(text.as_bytes())?;
    Ok(fs::rename(draft, path)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    const NAMES: [&str; 2] = ["localhost", "127.0.0.1"];

    #[test]
    fn a_certificate_is_kept_until_it_expires_or_lacks_a_name() {
        let (folder, now) = (tempfile::tempdir().unwrap(), Timestamp::now());
        let first = ensure(folder.path(), &NAMES, now).unwrap();
        assert_eq!(ensure(folder.path(), &NAMES, now + LIFETIME / 2).unwrap(), first);

        let later = now + LIFETIME * 2;
        let renewed = ensure(folder.path(), &NAMES, later).unwrap();
        assert!(renewed.certificate().is_valid_at(later));

        let moved = ensure(folder.path(), &["127.0.0.2"], later).unwrap();
        assert_eq!(moved.certificate().names, ["127.0.0.2"]);
    }

    #[test]
    fn someone_elses_key_is_never_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let theirs = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
        let key = theirs.signing_key.serialize_pem();
        fs::write(folder.path().join(CERT_FILE), theirs.cert.pem()).unwrap();
        fs::write(folder.path().join(KEY_FILE), &key).unwrap();
        let error = ensure(folder.path(), &NAMES, Timestamp::now()).unwrap_err();
        assert!(error.to_string().contains("--tls-cert"), "{error}");
        assert_eq!(fs::read_to_string(folder.path().join(KEY_FILE)).unwrap(), key);
    }

    #[cfg(unix)]
    #[test]
    fn the_key_is_private_even_when_it_replaces_a_public_file() {
        use std::os::unix::fs::PermissionsExt;
        let folder = tempfile::tempdir().unwrap();
        let key = folder.path().join(KEY_FILE);
        ensure(folder.path(), &NAMES, Timestamp::now()).unwrap();
        fs::write(&key, "ruined").unwrap();
        fs::set_permissions(&key, fs::Permissions::from_mode(0o644)).unwrap();
        ensure(folder.path(), &NAMES, Timestamp::now()).unwrap();
        assert_eq!(fs::metadata(key).unwrap().permissions().mode() & 0o777, 0o600);
    }
}
