//! What the benchmarks share: generated inputs, the servers under test, and their figures.
// Each benchmark uses only part of it, and a broken one should stop with a panic.
#![allow(dead_code, clippy::expect_used, clippy::indexing_slicing, clippy::panic)]
#![allow(clippy::string_slice, clippy::unwrap_used)]

pub mod cases;
pub mod echo;
pub mod figures;
pub mod h2load;
#[path = "../../tests/cluster/harness/mod.rs"]
pub mod harness;
pub mod policies;
pub mod process;
pub mod reviews;
pub mod servers;
pub mod tenant;

/// The flag that `cargo bench` passes to every benchmark.
#[derive(clap::Args)]
pub struct FromCargo {
    #[arg(long, hide = true)]
    bench: bool,
}
