//! Certificates: reading them, making them, and serving the current one.

mod certificate;
pub mod folder;
mod identity;
mod issue;
mod pair;
mod resolver;
pub mod rotation;

pub use certificate::Certificate;
pub use identity::Identity;
pub use pair::Pair;
pub use resolver::Resolver;

/// Why a certificate or key could not be read, made or trusted.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("no PEM certificate found")]
    NoCertificate,
    #[error("unreadable certificate: {0}")]
    BadCertificate(String),
    #[error("unreadable private key (it must be PEM, with no passphrase): {0}")]
    BadKey(String),
    #[error("the private key does not belong to the first certificate")]
    Mismatch,
    #[error("cannot make a certificate: {0}")]
    Issue(String),
    #[error("a client would not trust the certificate for {name}: {cause}")]
    Untrusted { name: String, cause: String },
}
