//! The digests by which registries name manifests and blobs.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use aws_lc_rs::digest::{Algorithm, SHA256, SHA384, SHA512, digest};

const ALGORITHMS: [(&str, &Algorithm); 3] =
    [("sha256", &SHA256), ("sha384", &SHA384), ("sha512", &SHA512)];

/// A digest that is well formed, and so is safe in a URL and in a file's name.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct ContentDigest {
    algorithm: (&'static str, &'static Algorithm),
    hex: String,
}

impl ContentDigest {
    /// The digest of some content, which must be the `expected` one if that is given.
    pub fn of(content: &[u8], expected: Option<&Self>) -> Result<Self> {
        let algorithm = expected.map_or(ALGORITHMS[0], |expected| expected.algorithm);
        let sum = digest(algorithm.1, content);
        let hex = sum.as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
        let actual = Self { algorithm, hex };
        ensure!(
            expected.is_none_or(|expected| *expected == actual),
            "the registry sent content that does not match its digest"
        );
        Ok(actual)
    }
}

impl FromStr for ContentDigest {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let parsed = text.split_once(':').and_then(|(name, hex)| {
            let algorithm = ALGORITHMS.into_iter().find(|(known, _)| *known == name)?;
            let is_hex = hex.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
            (is_hex && hex.len() == 2 * algorithm.1.output_len())
                .then(|| Self { algorithm, hex: hex.into() })
        });
        parsed.context("its name or its manifest has a digest that is not valid")
    }
}

impl fmt::Display for ContentDigest {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.algorithm.0, self.hex)
    }
}
