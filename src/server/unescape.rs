//! Undoes the API server's escapes of `<`, `>` and `&` while a body arrives. It writes each of them
//! as six bytes, so the largest reviews would otherwise take six times their memory.

/// Takes JSON text piece by piece.
#[derive(Default)]
pub(super) struct Unescaper {
    /// The start of an escape that the last piece cut short.
    unfinished: Vec<u8>,
}

impl Unescaper {
    /// The next part of the text, which means the same as JSON. An empty piece ends the text.
    pub fn next(&mut self, piece: &[u8]) -> Vec<u8> {
        let text = [&std::mem::take(&mut self.unfinished), piece].concat();
        let (mut plain, mut rest) = (Vec::with_capacity(text.len()), text.as_slice());
        loop {
            rest = match rest {
                [b'\\', b'u', b'0', b'0', b'3', b'c', rest @ ..] => keep(&mut plain, b"<", rest),
                [b'\\', b'u', b'0', b'0', b'3', b'e', rest @ ..] => keep(&mut plain, b">", rest),
                [b'\\', b'u', b'0', b'0', b'2', b'6', rest @ ..] => keep(&mut plain, b"&", rest),
                [b'\\'] | [b'\\', b'u', ..] if rest.len() < 6 && !piece.is_empty() => break,
                [b'\\', escaped, rest @ ..] => keep(&mut plain, &[b'\\', *escaped], rest),
                [byte, rest @ ..] => keep(&mut plain, &[*byte], rest),
                [] => break,
            };
        }
        self.unfinished = rest.to_vec();
        plain
    }
}

fn keep<'a, const N: usize>(plain: &mut Vec<u8>, bytes: &[u8; N], rest: &'a [u8]) -> &'a [u8] {
    plain.extend_from_slice(bytes);
    rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_those_three_escapes_are_undone_wherever_the_text_is_cut() {
        let text = br#"["\u003ca\u003e\u0026", "\\u003c\\\u003c", "\u0022\n\""] \u00"#;
        for size in 1..=text.len() {
            let mut unescaper = Unescaper::default();
            let pieces = text.chunks(size).chain([&[][..]]);
            let plain: Vec<u8> = pieces.flat_map(|piece| unescaper.next(piece)).collect();
            assert_eq!(plain, br#"["<a>&", "\\u003c\\<", "\u0022\n\""] \u00"#, "{size}");
        }
    }
}
