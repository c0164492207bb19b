//! Reading JSON as the API server's Go decoder does: a null is the zero value.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{Deserialize, Deserializer, Error, SeqAccess, Visitor};

/// The most entries in any one list or map of a pod. A 3 MiB request can hold a million empty
/// entries, each of which would take a hundred bytes of memory.
pub const MAX_ENTRIES: usize = 50_000;

/// Reads a null as the type's default.
pub fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    from: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(from)?.unwrap_or_default())
}

/// Reads a boolean. A manifest may hold a placeholder there, which counts as false.
pub fn is_true<'de, D: Deserializer<'de>>(from: D) -> Result<bool, D::Error> {
    Ok(serde_json::Value::deserialize(from)? == true)
}

/// Reads a list of at most [`MAX_ENTRIES`] that may be null, as may its entries.
pub fn list<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    from: D,
) -> Result<Vec<T>, D::Error> {
    from.deserialize_option(List(PhantomData))
}

pub(super) fn too_many_entries<E: Error>() -> E {
    E::custom(format_args!("a list or map has more than {MAX_ENTRIES} entries"))
}

struct List<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de> + Default> Visitor<'de> for List<T> {
    type Value = Vec<T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_none<E>(self) -> Result<Vec<T>, E> {
        Ok(Vec::new())
    }

    fn visit_unit<E>(self) -> Result<Vec<T>, E> {
        Ok(Vec::new())
    }

    fn visit_some<D: Deserializer<'de>>(self, from: D) -> Result<Vec<T>, D::Error> {
        from.deserialize_seq(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<Vec<T>, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = seq.next_element::<Option<T>>()? {
            match items.len() {
                // Most lists hold one entry, and a snapshot holds a million lists.
                0 => items.reserve_exact(1),
                MAX_ENTRIES => return Err(too_many_entries()),
                _ => {}
            }
            items.push(item.unwrap_or_default());
        }
        Ok(items)
    }
}

/// Declares one of Kubernetes' string enums. It is open: a pod may omit the word, or use one from a
/// newer version, and either is kept as written. Its schema lists only the known words.
macro_rules! open_enum {
    ($(#[$doc:meta])* $name:ident { $($word:ident),+ }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name {
            #[default]
            Unset,
            $($word,)+
            Other(Box<str>),
        }

        impl $name {
            /// The word as it is written.
            pub fn as_str(&self) -> &str {
                match self {
                    Self::Unset => "",
                    $(Self::$word => stringify!($word),)+
                    Self::Other(word) => word,
                }
            }

            /// Whether the word was left out.
            pub fn is_unset(&self) -> bool {
                matches!(self, Self::Unset)
            }
        }

        impl From<&str> for $name {
            fn from(word: &str) -> Self {
                match word {
                    "" => Self::Unset,
                    $(stringify!($word) => Self::$word,)+
                    _ => Self::Other(word.into()),
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str(self.as_str())
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                to.serialize_str(self.as_str())
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                let word: super::Text = super::wire::or_default(from)?;
                Ok(word.as_str().into())
            }
        }

        impl schemars::JsonSchema for $name {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({"type": "string", "enum": [$(stringify!($word),)+ ""]})
            }
        }
    };
}
pub(super) use open_enum;
