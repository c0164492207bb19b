//! The API server: connecting to it, following it, and usher's few writes to it.

mod cert_rotator;
pub mod client;
mod credentials;
mod exec_plugin;
mod kubeconfig;
mod lookup;
mod objects;
mod options;
mod policies;
mod proxy;
pub mod read;
mod status;
mod watch;
mod watched;

use kube::api::PatchParams;
pub use lookup::Fetched;
pub use options::Options;
pub use watched::{Health, Watched};

/// The name of the Service and of both webhook configurations.
const NAME: &str = "usher";

fn patch_params() -> PatchParams {
    PatchParams { field_manager: Some(NAME.into()), ..PatchParams::default() }
}

/// The innermost error, as kube says only "client error (Connect)" of every failure to connect.
fn cause(error: &anyhow::Error) -> String {
    error.root_cause().to_string()
}
