//! A certificate with its private key, checked to belong together.

use std::error::Error as StdError;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use rustls::RootCertStore;
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::CertifiedKey;

use super::{Certificate, Error};

/// A CA or a serving certificate, with any intermediates and its key.
#[derive(Clone)]
pub struct Pair {
    certificate: Certificate,
    intermediates: Vec<Certificate>,
    key_pem: String,
    pub(super) certified: Arc<CertifiedKey>,
}

impl Pair {
    /// Reads a chain (its own certificate first) and a PKCS#8, PKCS#1 or SEC1 key.
    pub fn from_pem(chain: &[u8], key: &[u8]) -> Result<Self, Error> {
        let chain = Certificate::read_all(chain)?;
        let key_der =
            PrivateKeyDer::from_pem_slice(key).map_err(|cause| Error::BadKey(cause.to_string()))?;
        let chain_der = chain.iter().map(|certificate| certificate.der.clone()).collect();
        let certified =
            CertifiedKey::from_der(chain_der, key_der, &default_provider()).map_err(|cause| {
                match cause {
                    rustls::Error::InconsistentKeys(_) => Error::Mismatch,
                    rustls::Error::InvalidCertificate(why) => {
                        Error::BadCertificate(why.to_string())
                    }
                    other => Error::BadKey(other.to_string()),
                }
            })?;
        let mut chain = chain.into_iter();
        Ok(Self {
            certificate: chain.next().ok_or(Error::NoCertificate)?,
            intermediates: chain.collect(),
            key_pem: String::from_utf8_lossy(key).into_owned(),
            certified: Arc::new(certified),
        })
    }

    /// The certificate that the key belongs to.
    pub fn certificate(&self) -> &Certificate {
        &self.certificate
    }

    /// The certificate and then its intermediates, as PEM text.
    pub fn chain_pem(&self) -> String {
        [&self.certificate].into_iter().chain(&self.intermediates).map(Certificate::pem).collect()
    }

    /// The private key, as PEM text.
    pub fn key_pem(&self) -> &str {
        &self.key_pem
    }

    /// Checks the chain as a client would that trusts `roots` and connects to `name`.
    ///
    /// Unlike the API server, this accepts an expired root, so callers must leave those out.
    pub fn verify(&self, roots: &[Certificate], name: &str, now: Timestamp) -> Result<(), Error> {
        let check = || -> Result<(), Box<dyn StdError>> {
            let mut store = RootCertStore::empty();
            store.add_parsable_certificates(roots.iter().map(|root| root.der.clone()));
            let leaf = ParsedCertificate::try_from(&self.certificate.der)?;
            verify_server_cert_signed_by_trust_anchor(
                &leaf,
                &store,
                self.certified.cert.get(1..).unwrap_or_default(),
                UnixTime::since_unix_epoch(Duration::from_secs(now.as_second().try_into()?)),
                default_provider().signature_verification_algorithms.all,
            )?;
            Ok(verify_server_name(&leaf, &ServerName::try_from(name)?)?)
        };
        check().map_err(|cause| Error::Untrusted { name: name.into(), cause: cause.to_string() })
    }
}

impl PartialEq for Pair {
    fn eq(&self, other: &Self) -> bool {
        self.certified.cert == other.certified.cert
    }
}

/// Leaves the key out, so that no log can hold it.
impl fmt::Debug for Pair {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Certificate { names, not_after, is_ca, .. } = &self.certificate;
        let mut pair = f.debug_struct("Pair");
        pair.field("names", names).field("not_after", not_after).field("is_ca", is_ca).finish()
    }
}
