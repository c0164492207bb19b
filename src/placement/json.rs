//! Writing JSON piece by piece, where a tree of values would cost more than the decision.

use serde::Serialize;

/// Appends a value's JSON. Every map in it must have text keys.
pub fn write_json<T: Serialize + ?Sized>(to: &mut Vec<u8>, value: &T) {
    // Writing to memory cannot fail.
    let _ = serde_json::to_writer(to, value);
}

/// Appends the name of an object's member, after a comma unless the object has just been opened.
/// The name must need no escaping.
#[inline]
pub fn write_member_name(to: &mut Vec<u8>, name: &str) {
    if to.last() != Some(&b'{') {
        to.push(b',');
    }
    to.push(b'"');
    to.extend_from_slice(name.as_bytes());
    to.extend_from_slice(b"\":");
}
