//! Resource quantities, such as `500m`, `1.5Gi` and `1e3`, as exact integers.

use std::fmt;
use std::str::FromStr;

use serde::de::{Deserialize, Deserializer, Visitor};

/// An amount in thousandths, rounded away from zero as the API server rounds a pod's resources.
/// It saturates at about nine petabytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Quantity(pub i64);

/// The error for text that is not a quantity.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("not a quantity, such as 500m, 2 or 1.5Gi")]
pub struct NotAQuantity;

impl Quantity {
    /// The amount in thousandths, which is how the scheduler counts CPU.
    pub fn millis(self) -> i64 {
        self.0
    }

    /// Whole units, rounded up: how the scheduler counts everything but CPU.
    pub fn units(self) -> i64 {
        self.0 / 1000 + i64::from(self.0 % 1000 > 0)
    }

    /// The sum, which saturates rather than overflows.
    pub fn plus(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

/// The exact amount, in the shortest of Kubernetes' spellings.
impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.0 % 1000 != 0 {
            return write!(f, "{}m", self.0);
        }
        let spell = |base: i64, suffixes: [&str; 5]| {
            let (mut number, mut suffix) = (self.0 / 1000, "");
            for larger in suffixes {
                if number != 0 && number % base == 0 {
                    (number, suffix) = (number / base, larger);
                }
            }
            format!("{number}{suffix}")
        };
        let spellings =
            [spell(1000, ["k", "M", "G", "T", "P"]), spell(1024, ["Ki", "Mi", "Gi", "Ti", "Pi"])];
        spellings.iter().min_by_key(|text| text.len()).map_or(Ok(()), |text| f.write_str(text))
    }
}

impl serde::Serialize for Quantity {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}

impl FromStr for Quantity {
    type Err = NotAQuantity;

    fn from_str(text: &str) -> Result<Self, NotAQuantity> {
        /// Leaves room in a `u128` for the largest binary suffix.
        const MANTISSA_LIMIT: u128 = 10_u128.pow(18);

        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let number_end =
            unsigned.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(unsigned.len());
        let (number, suffix) = unsigned.split_at_checked(number_end).ok_or(NotAQuantity)?;
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        if whole.len() + fraction.len() == 0 || fraction.contains('.') {
            return Err(NotAQuantity);
        }
        let (twos, tens) = scale(suffix).ok_or(NotAQuantity)?;

        let mut tens = i64::from(tens) + 3 - fraction.len() as i64;
        let (mut mantissa, mut inexact) = (0_u128, false);
        for digit in whole.bytes().chain(fraction.bytes()).map(|byte| u128::from(byte - b'0')) {
            if mantissa < MANTISSA_LIMIT {
                mantissa = mantissa * 10 + digit;
            } else {
                tens += 1;
                inexact |= digit > 0;
            }
        }
        let mantissa = (mantissa + u128::from(inexact)) << twos;
        let power = 10_u128.saturating_pow(u32::try_from(tens.unsigned_abs()).unwrap_or(u32::MAX));
        let millis =
            if tens < 0 { mantissa.div_ceil(power) } else { mantissa.saturating_mul(power) };
        let millis = i64::try_from(millis).unwrap_or(i64::MAX);
        Ok(Self(if text.starts_with('-') { -millis } else { millis }))
    }
}

/// The powers of two and of ten that a suffix stands for.
fn scale(suffix: &str) -> Option<(u32, i32)> {
    Some(match suffix {
        "n" => (0, -9),
        "u" => (0, -6),
        "m" => (0, -3),
        "" => (0, 0),
        "k" => (0, 3),
        "M" => (0, 6),
        "G" => (0, 9),
        "T" => (0, 12),
        "P" => (0, 15),
        "E" => (0, 18),
        "Ki" => (10, 0),
        "Mi" => (20, 0),
        "Gi" => (30, 0),
        "Ti" => (40, 0),
        "Pi" => (50, 0),
        "Ei" => (60, 0),
        _ => (0, suffix.strip_prefix(['e', 'E'])?.parse().ok()?),
    })
}

/// Text that is no quantity, such as a placeholder that a later step fills in, reads as zero.
impl<'de> Deserialize<'de> for Quantity {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(TextOrNumber)
    }
}

struct TextOrNumber;

impl Visitor<'_> for TextOrNumber {
    type Value = Quantity;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a quantity")
    }

    fn visit_str<E>(self, text: &str) -> Result<Quantity, E> {
        Ok(text.trim().parse().unwrap_or_default())
    }

    fn visit_i64<E: serde::de::Error>(self, number: i64) -> Result<Quantity, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_u64<E: serde::de::Error>(self, number: u64) -> Result<Quantity, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_f64<E: serde::de::Error>(self, number: f64) -> Result<Quantity, E> {
        self.visit_str(&number.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantities_are_exact() {
        for (text, millis) in [
            ("0", 0),
            ("0.5", 500),
            (".5", 500),
            ("5.", 5000),
            ("+2", 2000),
            ("-100m", -100),
            ("0.0001", 1),
            ("1n", 1),
            ("1e3", 1_000_000),
            ("1E-2", 10),
            ("1.5Gi", 1_610_612_736_000),
            ("1.00000000000000000000000001", 1001),
            ("8Ei", i64::MAX),
            ("1e2000000000", i64::MAX),
            ("0e2000000000", 0),
            ("1e-2000000000", 1),
        ] {
            assert_eq!(text.parse(), Ok(Quantity(millis)), "{text}");
        }
        for text in ["", ".", "m", "1.2.3", "1K", "1 Gi", "1e", "--1", "${CPU}", "１"] {
            assert_eq!(text.parse::<Quantity>(), Err(NotAQuantity), "{text}");
        }
    }
}
