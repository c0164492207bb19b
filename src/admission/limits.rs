//! Bounds on the memory that a review can take, which its length alone does not give: `{},` is
//! three bytes of text and a hundred of memory, and the engine works on copies.

use crate::placement::Pod;

/// The most that the API server takes in one request.
const OBJECT_BYTES: usize = 3 << 20;

/// A whole review, read into narrow structs. It has room for an update, whose two objects may each
/// have the most bytes, or 20,000 tolerations.
pub(super) const REVIEW: Limit = Limit { what: "it", values: 260_000, bytes: 7 << 20 };
/// A policy or a workload's template, which may be read into a tree of values.
pub(super) const TREE: Limit = Limit { what: "it", values: 40_000, bytes: OBJECT_BYTES };
/// What the engine copies of a pod. It has room for 20,000 tolerations.
const PLACEMENT: Limit =
    Limit { what: "the pod's placement and labels", values: 130_000, bytes: OBJECT_BYTES };

pub(super) struct Limit {
    what: &'static str,
    /// Objects, lists and scalars. A null counts twice, like the `{}` that it may stand for.
    values: usize,
    /// An escape counts as one, since the API server writes each `<` as six.
    bytes: usize,
}

impl Limit {
    pub fn check(&self, json: &[u8]) -> Result<(), String> {
        if json.len() <= self.values {
            return Ok(());
        }
        let (mut values, mut bytes, mut in_string) = (0, 0, false);
        let mut rest = json.iter();
        while let Some(byte) = rest.next() {
            bytes += 1;
            match byte {
                b'\\' if rest.next() == Some(&b'u') => _ = rest.nth(3),
                b'"' => in_string = !in_string,
                b',' | b'[' | b'{' | b'n' if !in_string => values += 1,
                _ => {}
            }
        }
        if values > self.values {
            return Err(format!("more than {} JSON values in {}", self.values, self.what));
        }
        if bytes > self.bytes { Err(self.too_long()) } else { Ok(()) }
    }

    pub fn too_long(&self) -> String {
        format!("more than {} MiB in {}", self.bytes >> 20, self.what)
    }
}

/// Checks a pod that was read from a review of this length.
pub(super) fn check_placement(pod: &Pod, review_length: usize) -> Result<(), String> {
    if review_length <= PLACEMENT.values {
        return Ok(());
    }
    let mut json = vec![0; PLACEMENT.bytes];
    let mut writer = std::io::Cursor::new(json.as_mut_slice());
    serde_json::to_writer(&mut writer, &(&pod.spec.placement, &pod.metadata.labels))
        .map_err(|_| PLACEMENT.too_long())?;
    let length = writer.position() as usize;
    json.truncate(length);
    PLACEMENT.check(&json)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_holds_no_values_and_an_escape_is_one_byte() {
        let limit = Limit { what: "it", values: 2, bytes: 12 };
        assert_eq!(limit.check(br#"["\"{,\u003c\\",1]"#), Ok(()));
        assert!(limit.check(b"[1,2,3]").unwrap_err().contains("2 JSON values"));
        assert!(limit.check(br#""thirteen it""#).unwrap_err().contains("MiB"));
    }
}
