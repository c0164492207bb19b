//! Which lines an error may quote: only those of usher's own kinds, since any other may hold a secret.

use std::ops::Range;

use json_patch::jsonptr::Pointer;

use super::File;
use crate::policy::GROUP;
use crate::yaml::YamlNode;

const MAX_CHARS: usize = 160;

/// The bytes of the object of usher's own that holds this field of a parsed document, if one does.
pub(super) fn own_object(root: &YamlNode, field: &Pointer) -> Option<Range<usize>> {
    let mut nodes = std::iter::once(root).chain(root.descend(field).map(|(_, node)| node));
    let is_own =
        |node: &&YamlNode| names_own_kind(node.values_of("apiVersion"), node.values_of("kind"));
    nodes.find(is_own).map(|node| node.range.clone())
}

/// Whether a document that cannot be parsed is, by its unindented lines, one object of usher's own.
pub(super) fn looks_like_own_object(text: &str) -> bool {
    let values_of = |key| {
        let values = text.lines().filter_map(move |line| line.strip_prefix(key));
        values.map(|value| value.trim().trim_matches(['"', '\'']))
    };
    names_own_kind(values_of("apiVersion:"), values_of("kind:"))
}

/// Where a `---` is missing, two objects run together and these keys come twice.
fn names_own_kind<'a>(
    api_versions: impl Iterator<Item = &'a str>,
    kinds: impl Iterator<Item = &'a str>,
) -> bool {
    match (api_versions.collect::<Vec<_>>().as_slice(), kinds.collect::<Vec<_>>().as_slice()) {
        ([version], [kind]) => {
            version.starts_with(GROUP) && kind.contains("Usher") && !kind.ends_with("List")
        }
        _ => false,
    }
}

/// The part of a line that belongs to the object at these bytes of the file.
pub(super) fn of_line(file: &File, line: usize, object: Range<usize>) -> Option<String> {
    let line = file.line_range(line)?;
    let (start, end) = (line.start.max(object.start), line.end.min(object.end));
    let inside = file.text().get(start..end).filter(|text| !text.trim().is_empty())?;
    let indent = file.slice(line.start..start);
    let indent = if indent.trim_matches([' ', '-']).is_empty() { indent } else { "" };
    Some(
        indent
            .chars()
            .chain(inside.trim_end_matches(['\r', '\n']).chars())
            .take(MAX_CHARS)
            .collect(),
    )
}
