//! What can be told from the start of a review, without parsing it.

use crate::placement::Text;

/// A review of this length is refused whatever follows, so no more of one need be kept.
pub const MAX_KEPT_BYTES: usize = 8 << 20;

const HEAD_BYTES: usize = 32 << 10;

/// The namespace that a review is about, for sharing memory and time fairly before it is parsed.
pub fn namespace_of(review: &[u8]) -> Text {
    member(review, "namespace")
}

/// A text member of the request. The API server writes these ahead of the objects, and no name can
/// hold the quotes to fake one.
pub(super) fn member(review: &[u8], name: &str) -> Text {
    let head = String::from_utf8_lossy(review.get(..HEAD_BYTES).unwrap_or(review));
    let value =
        head.split_once(&format!("\"{name}\":")).and_then(|(_, rest)| rest.split('"').nth(1));
    value.into_iter().flat_map(str::chars).take(63).collect()
}
