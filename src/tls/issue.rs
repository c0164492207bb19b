//! Makes a CA, and serving certificates signed by one. Keys are ECDSA P-256.

use std::time::Duration;

use jiff::Timestamp;
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose,
};
use time::OffsetDateTime;

use super::{Certificate, Error, Pair};

/// A certificate is backdated by this much, or by a tenth of its lifetime if that is less, so that
/// clients whose clocks are behind accept it.
const CLOCK_SKEW: Duration = Duration::from_hours(1);

const AUTHORITY: &str = "usher CA";

impl Certificate {
    /// Whether its issuer is one of the CAs that usher makes.
    pub fn was_made_by_usher(&self) -> bool {
        self.issuer.contains(AUTHORITY)
    }
}

impl Pair {
    /// Makes a CA that expires `lifetime` after `now`.
    pub fn new_authority(now: Timestamp, lifetime: Duration) -> Result<Self, Error> {
        // The date tells an old and a new CA apart in one bundle.
        let name = format!("{AUTHORITY} {}", now.as_millisecond());
        let mut params = params(&name, Vec::new(), now, lifetime)?;
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        let key = KeyPair::generate().map_err(failed)?;
        pair(&params.self_signed(&key).map_err(failed)?, &key)
    }

    /// Has this CA sign a serving certificate for DNS names and IP addresses. It expires
    /// `lifetime` after `now`, or with the CA if that is sooner.
    pub fn issue(
        &self,
        names: &[impl AsRef<str>],
        now: Timestamp,
        lifetime: Duration,
    ) -> Result<Self, Error> {
        let names = names.iter().map(|name| name.as_ref().to_owned()).collect();
        let mut params = params("usher", names, now, lifetime)?;
        params.not_after = params.not_after.min(date(self.certificate().not_after)?);
        params.is_ca = IsCa::ExplicitNoCa;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        params.use_authority_key_identifier_extension = true;
        let signer = KeyPair::from_pem(self.key_pem()).map_err(failed)?;
        let issuer = Issuer::from_ca_cert_der(&self.certificate().der, signer).map_err(failed)?;
        let key = KeyPair::generate().map_err(failed)?;
        pair(&params.signed_by(&key, &issuer).map_err(failed)?, &key)
    }
}

fn params(
    common_name: &str,
    names: Vec<String>,
    now: Timestamp,
    lifetime: Duration,
) -> Result<CertificateParams, Error> {
    let mut params = CertificateParams::new(names).map_err(failed)?;
    params.distinguished_name.push(DnType::CommonName, common_name);
    params.not_before = date(now.checked_sub(CLOCK_SKEW.min(lifetime / 10)).map_err(failed)?)?;
    params.not_after = date(now.checked_add(lifetime).map_err(failed)?)?;
    Ok(params)
}

fn date(at: Timestamp) -> Result<OffsetDateTime, Error> {
    OffsetDateTime::from_unix_timestamp(at.as_second()).map_err(failed)
}

fn pair(certificate: &rcgen::Certificate, key: &KeyPair) -> Result<Pair, Error> {
    Pair::from_pem(certificate.pem().as_bytes(), key.serialize_pem().as_bytes())
}

fn failed(cause: impl ToString) -> Error {
    Error::Issue(cause.to_string())
}

#[cfg(test)]
mod tests {
    use std::slice;

    use super::*;

    const DAY: Duration = Duration::from_hours(24);
    const NAMES: [&str; 3] = ["usher.usher-system.svc", "127.0.0.1", "::1"];

    fn now() -> Timestamp {
        "2030-01-01T00:00:00Z".parse().unwrap()
    }

    fn authority_and_leaf() -> (Pair, Pair) {
        let ca = Pair::new_authority(now(), DAY * 300).unwrap();
        let leaf = ca.issue(&NAMES, now(), DAY * 30).unwrap();
        (ca, leaf)
    }

    #[test]
    fn a_leaf_is_trusted_only_under_its_ca_for_its_names_and_lifetime() {
        let ((ca, leaf), (other, _)) = (authority_and_leaf(), authority_and_leaf());
        let roots = slice::from_ref(ca.certificate());
        assert!(ca.certificate().is_ca && !leaf.certificate().is_ca);
        assert_eq!(leaf.certificate().names, NAMES);
        for name in NAMES {
            leaf.verify(roots, name, now()).unwrap();
        }
        assert!(leaf.verify(roots, "localhost", now()).is_err());
        assert!(leaf.verify(roots, NAMES[0], now() + DAY * 31).is_err());
        assert!(leaf.verify(slice::from_ref(other.certificate()), NAMES[0], now()).is_err());
    }

    #[test]
    fn a_leaf_never_outlives_its_ca() {
        let (ca, _) = authority_and_leaf();
        let late = ca.issue(&NAMES, now() + DAY * 290, DAY * 30).unwrap();
        assert_eq!(late.certificate().not_after, now() + DAY * 300);
    }

    #[test]
    fn a_certificate_is_due_in_its_last_third() {
        let (_, leaf) = authority_and_leaf();
        assert!(leaf.certificate().is_valid_at(now() - CLOCK_SKEW));
        assert!(!leaf.certificate().is_due(now() + DAY * 19));
        assert!(leaf.certificate().is_due(now() + DAY * 21));
        assert!(leaf.certificate().is_due(now() + DAY * 31));
    }

    #[test]
    fn a_chain_survives_pem() {
        let (ca, leaf) = authority_and_leaf();
        let chain = leaf.chain_pem() + &ca.chain_pem();
        let read = Pair::from_pem(chain.as_bytes(), leaf.key_pem().as_bytes()).unwrap();
        assert_eq!(read.chain_pem(), chain);
        assert_eq!(read.certificate(), leaf.certificate());
        assert_eq!(Certificate::read_all(chain.replace('\n', "\r\n").as_bytes()).unwrap().len(), 2);
    }

    #[test]
    fn a_wrong_pair_names_the_cause() {
        let (ca, leaf) = authority_and_leaf();
        let read = |chain: &str, key: &str| Pair::from_pem(chain.as_bytes(), key.as_bytes());
        assert!(matches!(read(&leaf.chain_pem(), ca.key_pem()), Err(Error::Mismatch)));
        assert!(matches!(read(leaf.key_pem(), leaf.key_pem()), Err(Error::NoCertificate)));
        assert!(matches!(read(&leaf.chain_pem(), ""), Err(Error::BadKey(_))));
    }
}
