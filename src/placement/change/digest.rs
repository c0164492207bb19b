//! Short hashes, by which a record names what usher added without repeating it.

use std::cell::RefCell;
use std::fmt;
use std::str::FromStr;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use twox_hash::XxHash3_64;

use crate::placement::Text;

/// The low 48 bits of the XXH3 hash of a value's JSON, written as twelve hexadecimal digits.
/// Clusters store these, so neither the hash nor the JSON of an entry may ever change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Digest(u64);

impl Digest {
    /// The digest of a value.
    pub fn of<T: Serialize + ?Sized>(value: &T) -> Self {
        thread_local!(static JSON: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) });
        JSON.with_borrow_mut(|json| {
            write_json(json, value);
            let hash = XxHash3_64::oneshot(json);
            json.clear();
            json.shrink_to(32 << 10);
            Self(hash & 0xffff_ffff_ffff)
        })
    }

    /// Its twelve digits.
    pub fn text(self) -> Text {
        let digit = |at: u64| char::from_digit(((self.0 >> (4 * at)) & 15) as u32, 16);
        (0..12).rev().filter_map(digit).collect()
    }
}

/// Writing to memory cannot fail, and every map in a pod has text keys.
pub(super) fn write_json<T: Serialize + ?Sized>(to: &mut Vec<u8>, value: &T) {
    let _ = serde_json::to_writer(to, value);
}

impl FromStr for Digest {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        u64::from_str_radix(text, 16).map(Self)
    }
}

impl Serialize for Digest {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&self.text())
    }
}

impl<'de> Deserialize<'de> for Digest {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Text::deserialize(from)?.parse().map_err(D::Error::custom)
    }
}

/// Digests, written as one string with commas between them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Digests(pub Vec<Digest>);

impl Digests {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl fmt::Display for Digests {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (at, digest) in self.0.iter().enumerate() {
            if at > 0 {
                f.write_str(",")?;
            }
            f.write_str(&digest.text())?;
        }
        Ok(())
    }
}

impl Serialize for Digests {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Digests {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let digests: Result<_, _> = Text::deserialize(from)?.split(',').map(str::parse).collect();
        digests.map(Self).map_err(D::Error::custom)
    }
}
