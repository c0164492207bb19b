//! Short hashes, by which a record names what usher added without repeating it.

use std::cell::RefCell;
use std::str::FromStr;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use twox_hash::XxHash3_64;

use crate::placement::Text;
use crate::placement::json::write_json;

/// The low 48 bits of an XXH3 hash, written as twelve hexadecimal digits. Clusters store these, so
/// neither the hash nor the bytes that are hashed for an entry may ever change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Digest(u64);

impl Digest {
    /// The digest of a value's JSON.
    pub fn of<T: Serialize + ?Sized>(value: &T) -> Self {
        Self::of_fields(|fields| write_json(&mut fields.0, value))
    }

    /// The digest of the fields that `write` gives. That is several times quicker than their JSON.
    pub(super) fn of_fields(write: impl FnOnce(&mut HashedFields)) -> Self {
        thread_local! {
            static FIELDS: RefCell<HashedFields> = const { RefCell::new(HashedFields(Vec::new())) };
        }
        FIELDS.with_borrow_mut(|fields| {
            write(fields);
            let hash = XxHash3_64::oneshot(&fields.0);
            fields.0.clear();
            fields.0.shrink_to(32 << 10);
            Self(hash & 0xffff_ffff_ffff)
        })
    }

    /// Its twelve digits.
    pub fn text(self) -> Text {
        Text::from_utf8_lossy(&self.digits())
    }

    fn digits(self) -> [u8; 12] {
        let mut digits = [0; 12];
        for (at, digit) in digits.iter_mut().rev().enumerate() {
            let value = (self.0 >> (4 * at)) as usize & 15;
            *digit = b"0123456789abcdef".get(value).copied().unwrap_or(0);
        }
        digits
    }
}

/// The bytes that are hashed for an entry. Fields and lists end with bytes that no UTF-8 text holds.
pub(super) struct HashedFields(Vec<u8>);

impl HashedFields {
    #[inline]
    pub fn text(&mut self, text: &str) {
        self.0.extend_from_slice(text.as_bytes());
        self.0.push(0xff);
    }

    pub fn json(&mut self, value: &impl Serialize) {
        write_json(&mut self.0, value);
        self.0.push(0xff);
    }

    pub fn list<T>(&mut self, items: impl IntoIterator<Item = T>, write: impl Fn(&mut Self, T)) {
        items.into_iter().for_each(|item| write(self, item));
        self.0.push(0xfe);
    }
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

impl Serialize for Digests {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let mut text = Vec::with_capacity(13 * self.0.len());
        for digest in &self.0 {
            text.extend_from_slice(&digest.digits());
            text.push(b',');
        }
        text.pop();
        to.serialize_str(str::from_utf8(&text).map_err(serde::ser::Error::custom)?)
    }
}

impl<'de> Deserialize<'de> for Digests {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let digests: Result<_, _> = Text::deserialize(from)?.split(',').map(str::parse).collect();
        digests.map(Self).map_err(D::Error::custom)
    }
}
