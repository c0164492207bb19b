//! The certificate being served, and the ways to keep it current from files.

use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use prometheus_client::metrics::gauge::Gauge;

use super::{Pair, Resolver, folder};
use crate::files::reload;

const CHECK_EXPIRY_EVERY: Duration = Duration::from_mins(1);

/// The server's certificate. The default has none, until `cluster::rotate_certificate` gives it one.
#[derive(Default)]
pub struct Identity {
    /// Holds the pair that new connections get.
    pub resolver: Resolver,
    /// For a pair from files: 1 while they have changed and cannot be loaded.
    pub reload_failing: Option<Gauge>,
}

impl Identity {
    /// Serves the user's certificate and key, and loads them again whenever they change.
    pub fn from_files(chain: PathBuf, key: PathBuf) -> Result<Self> {
        let resolver = Resolver::default();
        let (files, serving) = (vec![chain.clone(), key.clone()], resolver.clone());
        let failing = reload::follow(
            "certificate",
            move || files.clone(),
            move || folder::read_pair(&chain, &key),
            move |pair| serve(&serving, pair),
        )?;
        Ok(Self { resolver, reload_failing: Some(failing) })
    }

    /// Serves a certificate that usher makes in `path`, and makes again when it expires. It is valid for
    /// localhost and for `address`.
    pub fn in_folder(path: &'static Path, address: IpAddr) -> Result<Self> {
        let mut names = ["localhost", "127.0.0.1", "::1"].map(String::from).to_vec();
        if !address.is_unspecified() && !names.contains(&address.to_string()) {
            names.push(address.to_string());
        }
        let this = Self::default();
        let resolver = this.resolver.clone();
        serve(&resolver, folder::ensure(path, &names, Timestamp::now())?);
        let renew = move || {
            loop {
                thread::sleep(CHECK_EXPIRY_EVERY);
                let now = Timestamp::now();
                if resolver.current().is_some_and(|pair| !pair.certificate().is_valid_at(now)) {
                    match folder::ensure(path, &names, now) {
                        Ok(pair) => serve(&resolver, pair),
                        Err(cause) => tracing::error!(
                            cause = format!("{cause:#}"),
                            "cannot renew the certificate"
                        ),
                    }
                }
            }
        };
        thread::Builder::new().name("renew".into()).spawn(renew)?;
        Ok(this)
    }
}

fn serve(resolver: &Resolver, pair: Pair) {
    let certificate = pair.certificate().clone();
    if resolver.set(pair) {
        let (names, expires) = (certificate.names.join(","), certificate.not_after);
        tracing::info!(names, %expires, "loaded the certificate");
        if !certificate.is_valid_at(Timestamp::now()) {
            let starts = certificate.not_before;
            tracing::error!(%starts, %expires, "the certificate is not valid now: clients will refuse it");
        }
    }
}
