//! Manifests on disk, read as kubectl reads them, with a line for every field.

mod diagnostic;
mod document;
mod excerpt;
mod file;
mod find;
mod json_window;
mod load;
mod origin;
mod piece;
pub mod reload;
pub mod snapshot;
mod stream;
mod typed;

use std::path::Path;

pub use diagnostic::{Diagnostic, Errors};
pub use document::Document;
pub use file::{File, STDIN, decoded};
pub use find::find;
pub use load::{Loaded, Loader, TEST_KIND, layout_schema, load_policies, schema_of_kind};
pub use origin::Origin;
use stream::stream_objects;

/// Every object in these files and folders, in order, with Lists taken apart.
pub fn read_objects(paths: &[impl AsRef<Path>]) -> Result<Vec<Document>, Errors> {
    let mut objects = Vec::new();
    let mut errors = Vec::new();
    read_leniently(paths, |read| match read {
        Ok(object) => objects.push(object),
        Err(error) => errors.push(error),
    });
    Errors::unless_empty(errors).map(|()| objects)
}

/// Gives `visit` each object, or why it could not be read.
fn read_leniently(paths: &[impl AsRef<Path>], mut visit: impl FnMut(Result<Document, Diagnostic>)) {
    let found = find(paths).unwrap_or_else(|Errors(errors)| {
        errors.into_iter().map(Err).for_each(&mut visit);
        Vec::new()
    });
    for path in found {
        let file = File::open(&path).map_err(|error| visit(Err(error)));
        for document in file.iter().flat_map(File::documents) {
            match document {
                Ok(document) => document.into_objects().into_iter().map(Ok).for_each(&mut visit),
                Err(error) => visit(Err(error)),
            }
        }
    }
}

#[cfg(test)]
mod tests;
