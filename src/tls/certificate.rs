//! One X.509 certificate, with the facts that decide when to replace it.

use std::net::IpAddr;

use jiff::Timestamp;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use x509_parser::extensions::GeneralName;
use x509_parser::time::ASN1Time;

use super::Error;

/// A parsed certificate. Two are equal when their bytes are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Certificate {
    /// Its bytes, in DER.
    pub der: CertificateDer<'static>,
    /// When it becomes valid.
    pub not_before: Timestamp,
    /// When it expires.
    pub not_after: Timestamp,
    /// The DNS names and IP addresses among its subject alternative names.
    pub names: Vec<String>,
    /// Whether it may sign other certificates.
    pub is_ca: bool,
    /// The distinguished name of whoever signed it.
    pub issuer: String,
}

impl Certificate {
    /// Reads a chain or a bundle, in order. Never returns an empty list.
    pub fn read_all(pem: &[u8]) -> Result<Vec<Self>, Error> {
        let all = CertificateDer::pem_slice_iter(pem)
            .map(|der| Self::from_der(der.map_err(unreadable)?))
            .collect::<Result<Vec<_>, _>>()?;
        if all.is_empty() { Err(Error::NoCertificate) } else { Ok(all) }
    }

    fn from_der(der: CertificateDer<'static>) -> Result<Self, Error> {
        let (_, parsed) = x509_parser::parse_x509_certificate(&der).map_err(unreadable)?;
        let alternatives = parsed.subject_alternative_name().map_err(unreadable)?;
        let names = alternatives.iter().flat_map(|all| &all.value.general_names);
        Ok(Self {
            not_before: timestamp(parsed.validity().not_before),
            not_after: timestamp(parsed.validity().not_after),
            names: names.filter_map(host_name).collect(),
            is_ca: parsed.is_ca(),
            issuer: parsed.issuer().to_string(),
            der,
        })
    }

    /// The certificate as PEM text.
    pub fn pem(&self) -> String {
        let lines = pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF);
        pem::encode_config(&pem::Pem::new("CERTIFICATE", self.der.to_vec()), lines)
    }

    /// Whether `now` is within its period of validity.
    pub fn is_valid_at(&self, now: Timestamp) -> bool {
        (self.not_before..self.not_after).contains(&now)
    }

    /// Whether less than a third of its life is left, so that it is time to replace it.
    pub fn is_due(&self, now: Timestamp) -> bool {
        self.not_after.duration_since(now) < self.not_after.duration_since(self.not_before) / 3
    }
}

/// X.509 spells "never expires" as the last second of 9999, a day past the largest `Timestamp`.
fn timestamp(time: ASN1Time) -> Timestamp {
    Timestamp::from_second(time.timestamp()).unwrap_or(Timestamp::MAX)
}

fn host_name(name: &GeneralName<'_>) -> Option<String> {
    match *name {
        GeneralName::DNSName(name) => Some(name.to_owned()),
        GeneralName::IPAddress(bytes) => <[u8; 4]>::try_from(bytes)
            .map(IpAddr::from)
            .or_else(|_| <[u8; 16]>::try_from(bytes).map(IpAddr::from))
            .ok()
            .map(|address| address.to_string()),
        _ => None,
    }
}

fn unreadable(cause: impl ToString) -> Error {
    Error::BadCertificate(cause.to_string())
}
