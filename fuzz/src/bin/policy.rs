//! Any bytes as a file of policies. Those that compile are then applied to the seed reviews.
#![no_main]

use std::sync::Arc;

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use serde_json::{Value, json};
use usher::files::File;
use usher::policy::{PolicySet, Settings, compile};
use usher::yaml;
use usher_fuzz::{REVIEWS, admission, documents, mutator};

fuzz_target!(|bytes: &[u8]| {
    let Ok(file) = File::read("input", bytes) else { return };
    let mut policies = Vec::new();
    for document in file.documents().flatten() {
        let written = yaml::document(&document.value);
        assert_eq!(documents(&written), [document.value.clone()], "written as {written}");
        for object in document.into_objects() {
            match compile(&object.value) {
                Ok(policy) => policies.push(Arc::new(policy)),
                Err(errors) => assert!(!errors.is_empty(), "refused with no reason"),
            }
        }
    }
    if !policies.is_empty()
        && let Ok(set) = PolicySet::new(policies, &Settings::default())
    {
        REVIEWS.iter().for_each(|review| admission::check(review, &set));
    }
});

/// Several policies become one List, so that the mutator can add and remove whole ones.
fn read(bytes: &[u8]) -> Option<Value> {
    Some(match <[Value; 1]>::try_from(documents(str::from_utf8(bytes).ok()?)) {
        Ok([only]) => only,
        Err(several) => json!({"apiVersion": "v1", "kind": "List", "items": several}),
    })
}

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    mutator::mutate((data, size, max_size, seed), read, yaml::document)
});
