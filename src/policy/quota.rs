//! The limits on one namespace's `UsherPolicy` objects, which keep a tenant from using up the
//! memory that every namespace depends on. Files, snapshots, `/validate` and the watch all use them.

use std::io;

use foldhash::HashMap;
use serde_json::Value;

use super::Policy;
use super::spec::SCHEMA;
use crate::placement::Text;

/// The largest spec that an `UsherPolicy` may have, as JSON with no white space.
pub const MAX_SPEC_BYTES: usize = 32 << 10;
const MAX_NAMESPACE_BYTES: usize = 512 << 10;
const MAX_NAMESPACE_POLICIES: usize = 100;

/// An `UsherPolicy` whose spec is over [`MAX_SPEC_BYTES`].
#[derive(Debug, thiserror::Error)]
#[error(
    "is larger than {} KiB, the limit for an UsherPolicy; shorten it, or split it into several policies",
    MAX_SPEC_BYTES >> 10
)]
pub struct SpecTooLarge;

/// Why a namespace has no room for one more policy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum QuotaExceeded {
    /// It has too many.
    #[error(
        "its namespace already has {MAX_NAMESPACE_POLICIES} UsherPolicies, which is the most allowed. Delete or combine some."
    )]
    Count,
    /// Their specs would be too large together.
    #[error(
        "the specs of its namespace's UsherPolicies would together be larger than {} KiB, which is the most allowed. Delete or shorten some.",
        MAX_NAMESPACE_BYTES >> 10
    )]
    Size,
}

/// How much of its limits one namespace has used.
#[derive(Clone, Copy, Debug, Default)]
pub struct Quota {
    policies: usize,
    bytes: usize,
}

impl Quota {
    /// Counts a policy with a spec of this size, if there is room for it. Callers offer the oldest
    /// policies first, so that it is the newest that are left out.
    pub fn admit(&mut self, spec_bytes: usize) -> Result<(), QuotaExceeded> {
        if self.policies >= MAX_NAMESPACE_POLICIES {
            return Err(QuotaExceeded::Count);
        }
        if self.bytes + spec_bytes > MAX_NAMESPACE_BYTES {
            return Err(QuotaExceeded::Size);
        }
        *self = Self { policies: self.policies + 1, bytes: self.bytes + spec_bytes };
        Ok(())
    }
}

/// The [`Quota`] of every namespace.
#[derive(Debug, Default)]
pub struct Quotas(HashMap<Text, Quota>);

impl Quotas {
    /// Counts a policy against its namespace. A `ClusterUsherPolicy` is always admitted.
    pub fn admit(&mut self, policy: &Policy) -> Result<(), QuotaExceeded> {
        let Some(namespace) = &policy.id.namespace else { return Ok(()) };
        self.0.entry(namespace.clone()).or_default().admit(policy.spec_bytes)
    }
}

/// The size of an `UsherPolicy`'s spec. Fields at their defaults do not count, because the API
/// server fills them in, and a policy must have the same size in a file as in a cluster.
pub(super) fn measure(spec: &Value) -> Result<usize, SpecTooLarge> {
    let is_default = |name: &str, value| {
        SCHEMA.get("properties").and_then(|all| all.get(name)?.get("default")) == Some(value)
    };
    let mut room = [0; MAX_SPEC_BYTES];
    let mut json = io::Cursor::new(room.as_mut_slice());
    let fields = spec.as_object().into_iter().flatten();
    let fields = fields.filter(|(name, value)| !is_default(name, value));
    serde::Serializer::collect_map(&mut serde_json::Serializer::new(&mut json), fields)
        .or(Err(SpecTooLarge))?;
    Ok(json.position() as usize)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_limit_is_exact_and_ignores_what_the_api_server_fills_in() {
        let spec = |bytes: usize| json!({"a": "<".repeat(bytes - r#"{"a":""}"#.len())});
        let mut stored = spec(MAX_SPEC_BYTES);
        json_patch::merge(
            &mut stored,
            &json!({"mode": "Enforce", "onConflict": "Deny", "priority": 0}),
        );
        assert_eq!(measure(&stored).unwrap(), MAX_SPEC_BYTES);
        assert!(measure(&spec(MAX_SPEC_BYTES + 1)).is_err());
    }

    #[test]
    fn a_policy_that_does_not_fit_takes_no_room_from_one_that_does() {
        let mut quota = Quota::default();
        assert_eq!(quota.admit(MAX_NAMESPACE_BYTES - 99), Ok(()));
        assert_eq!(quota.admit(100), Err(QuotaExceeded::Size));
        assert!((0..99).all(|_| quota.admit(1).is_ok()));
        assert_eq!(quota.admit(0), Err(QuotaExceeded::Count));
    }
}
