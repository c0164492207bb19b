//! Reads a page of a list as it arrives, holding one object at a time.
//!
//! A page is limited by its number of objects, and each can weigh megabytes. serde_json cannot read
//! from an asynchronous stream, so this finds where each object ends and leaves the rest to it.

use std::pin::pin;

use anyhow::Result;
use futures_util::{AsyncBufRead, AsyncBufReadExt};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ListMeta;
use serde::Deserialize;

/// Any object or list, read only for its version and its continue token.
#[derive(Deserialize)]
pub(super) struct Versioned {
    pub metadata: ListMeta,
}

/// Gives `visit` the JSON text of each item, and returns the list's own metadata.
pub(super) async fn read(body: impl AsyncBufRead, mut visit: impl FnMut(&str)) -> Result<ListMeta> {
    let (mut body, mut splitter) = (pin!(body), Splitter::default());
    loop {
        let piece = body.fill_buf().await?;
        if piece.is_empty() {
            // This also fails for a page that was cut short.
            return Ok(serde_json::from_slice::<Versioned>(&splitter.envelope)?.metadata);
        }
        let length = piece.len();
        splitter.feed(piece, &mut visit)?;
        body.consume_unpin(length);
        // The other watches share this thread.
        tokio::task::consume_budget().await;
    }
}

/// The depth of what is directly inside the page's `items`.
const ITEMS_DEPTH: usize = 2;

#[derive(Default)]
struct Splitter {
    /// The page, with `{}` in place of each item.
    envelope: Vec<u8>,
    /// As much of the current item as has arrived.
    item: Vec<u8>,
    depth: usize,
    in_items: bool,
    in_string: bool,
    after_backslash: bool,
}

impl Splitter {
    fn feed(&mut self, mut piece: &[u8], visit: &mut impl FnMut(&str)) -> Result<()> {
        while !piece.is_empty() {
            let was_in_item = self.is_in_item();
            let boundary = piece.iter().position(|byte| self.crosses_boundary(*byte));
            let (before, after) = piece.split_at(boundary.map_or(piece.len(), |at| at + 1));
            let part = if was_in_item { &mut self.item } else { &mut self.envelope };
            part.extend_from_slice(before);
            match (was_in_item, self.is_in_item()) {
                (false, true) => self.item.push(b'{'),
                (true, false) => {
                    visit(std::str::from_utf8(&self.item)?);
                    self.item.clear();
                    self.envelope.push(b'}');
                }
                _ => {}
            }
            piece = after;
        }
        Ok(())
    }

    fn is_in_item(&self) -> bool {
        self.in_items && self.depth > ITEMS_DEPTH
    }

    /// Takes one byte, and says whether it is the first or the last of an item.
    fn crosses_boundary(&mut self, byte: u8) -> bool {
        if self.in_string {
            self.in_string = self.after_backslash || byte != b'"';
            self.after_backslash = !self.after_backslash && byte == b'\\';
            return false;
        }
        let was_in_item = self.is_in_item();
        match byte {
            b'"' => self.in_string = true,
            b'{' | b'[' => {
                self.depth += 1;
                if self.depth == ITEMS_DEPTH {
                    self.in_items = byte == b'[';
                }
            }
            b'}' | b']' => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
        was_in_item != self.is_in_item()
    }
}

#[cfg(test)]
mod tests {
    use futures_util::io::BufReader;

    use super::*;

    #[tokio::test]
    async fn items_are_found_however_the_page_is_divided_and_a_cut_page_is_an_error() {
        let items = [r#"{"a":"}\"]\\","b":[{"é":[]}]}"#, "{}", r#"{"items":[{"c":"{"}]}"#];
        let metadata = r#"{"continue":"next[","other":{"d":{}}}"#;
        let page = format!(r#"{{"items":[ {} ],"metadata":{metadata}}}"#, items.join(",\n"));
        for size in 1..page.len() {
            let mut found = Vec::new();
            let body = BufReader::with_capacity(size, page.as_bytes());
            let metadata = read(body, |item| found.push(item.to_owned())).await.unwrap();
            assert_eq!(found, items);
            assert_eq!(metadata.continue_.as_deref(), Some("next["));
            assert!(read(&page.as_bytes()[..size], |_| ()).await.is_err());
        }
    }
}
