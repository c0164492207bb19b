//! Values that several tasks need and only one should fetch.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use tokio::sync::OwnedMutexGuard;

use crate::cluster::lock;

/// A value for each key, behind a lock of its own.
#[derive(Default)]
pub(super) struct Slots<T>(Mutex<HashMap<String, Arc<tokio::sync::Mutex<T>>>>);

impl<T: Default> Slots<T> {
    /// Waits until no other task holds this key's value.
    pub async fn lock(&self, key: &str) -> OwnedMutexGuard<T> {
        let slot = lock(&self.0).entry(key.into()).or_default().clone();
        slot.lock_owned().await
    }
}
