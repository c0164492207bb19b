//! The benchmarks' unfriendly tenant, as a program that `tests/node/run` puts in its guest.

#[path = "../../benches/support/mod.rs"]
mod support;

use std::fs;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Parser;
use support::harness::Api;
use support::tenant;

#[derive(Parser)]
enum Action {
    /// Stores the policies that fit the namespace's limits, and one in `step` of the others.
    Store { url: String, ca_file: PathBuf, token: String, step: usize },
    /// Loads one replica, and prints the fewest answers that any of the worst reviews got.
    Load { webhook: SocketAddr, admin: SocketAddr, seconds: u64 },
    /// Sends one replica the worst reviews one at a time, and fails unless it answers each.
    InTurn { webhook: SocketAddr },
}

fn main() -> Result<()> {
    match Action::parse() {
        Action::Store { url, ca_file, token, step } => {
            let api = Api::new(&url, &fs::read_to_string(ca_file)?, &token);
            api.create_namespace(tenant::NAMESPACE, &[]);
            let policies = tenant::policies();
            let (fitting, others) = policies.split_at(100);
            let stored = fitting.iter().chain(others.iter().step_by(step));
            println!("Stored {} policies.", stored.inspect(|it| drop(api.create(it))).count());
        }
        Action::Load { webhook, admin, seconds } => {
            let duration = Duration::from_secs(seconds);
            println!("{}", tenant::everything_at_once(webhook, admin, duration));
        }
        Action::InTurn { webhook } => {
            ensure!(tenant::worst_reviews_in_turn(webhook), "a review got no answer")
        }
    }
    Ok(())
}
