//! The API server: connecting to it, following it, and usher's few writes to it.

mod cert_rotator;
pub mod client;
mod configuration_watch;
mod credentials;
mod exec_plugin;
mod fair_queue;
mod kubeconfig;
mod lookup;
pub mod moving;
mod namespaces;
mod node_warnings;
mod objects;
mod page;
mod policies;
mod proxy;
pub mod read;
mod registrar;
mod side_thread;
mod status;
mod status_figures;
mod status_queue;
mod stored_policy;
mod view;
mod watch;
mod watched;
mod webhook_configuration;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use cert_rotator::rotate_certificate;
pub use configuration_watch::ConfigurationWatch;
use kube::api::PatchParams;
pub use lookup::Fetched;
pub use side_thread::SideThread;
pub use watched::{Health, Watched};

/// The name of the Service, and of usher as a field manager.
const NAME: &str = "usher";

/// Takes a lock even if it is poisoned, which is safe as no holder leaves its data half changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn patch_params() -> PatchParams {
    PatchParams { field_manager: Some(NAME.into()), ..PatchParams::default() }
}

/// The innermost error, as kube says only "client error (Connect)" of every failure to connect.
fn cause(error: &anyhow::Error) -> String {
    crate::redact::without_value(error.root_cause())
}
