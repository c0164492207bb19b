//! The real `usher serve`, over real TLS on loopback.
#![cfg(unix)]
#![allow(clippy::expect_used, clippy::indexing_slicing, clippy::panic, clippy::unwrap_used)]

mod client;
mod secrets;
mod server;

mod admission;
mod certificates;
mod hostile;
mod limits;
mod logging;
mod metrics;
mod reload;
mod shutdown;
mod start;
