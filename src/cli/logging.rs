//! The log of `usher serve`: one line per record, on standard error.

use std::io;

use anstream::{AutoStream, ColorChoice};
use tracing::Level;
use tracing_appender::non_blocking::{ErrorCounter, NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

/// How many lines may wait for a slow reader of standard error. Any more are dropped and counted.
const WAITING_LINES: usize = 4096;

/// The flags that set up the log.
#[derive(clap::Args)]
#[command(next_help_heading = "Logging")]
#[group(id = "logging")]
pub struct LoggingArgs {
    /// The format of the log
    #[arg(long, env = "USHER_LOG_FORMAT", value_name = "FORMAT", default_value = "text")]
    log_format: LogFormat,

    /// The lowest level to log. At debug, every admission request is logged
    #[arg(long, env = "USHER_LOG_LEVEL", value_name = "LEVEL", default_value = "info")]
    #[arg(value_parser = ["error", "warn", "info", "debug"], ignore_case = true)]
    log_level: String,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

impl LoggingArgs {
    /// Starts the log on a thread of its own, so that no request waits for it. Dropping the guard
    /// writes what is left, and the counter says how many lines were dropped.
    pub fn start(&self) -> anyhow::Result<(WorkerGuard, ErrorCounter)> {
        let level: Level = self.log_level.parse()?;
        // Below the level of warnings, libraries log each request, and a request may hold credentials.
        let filter =
            Targets::new().with_default(level.min(Level::WARN)).with_target("usher", level);
        // kube warns with the whole of a reply that it cannot parse, which may be the certificate's Secret.
        let filter =
            filter.with_target("kube_client", tracing_subscriber::filter::LevelFilter::OFF);
        let (writer, guard) = NonBlockingBuilder::default()
            .buffered_lines_limit(WAITING_LINES)
            .thread_name("log")
            .finish(io::BufWriter::new(io::stderr()));
        let dropped = writer.error_counter();
        let lines = tracing_subscriber::fmt::layer().with_writer(writer).with_target(false);
        // Its way to report a closed standard error is `eprintln!`, which would panic.
        let lines = lines.log_internal_errors(false);
        let lines = match self.log_format {
            LogFormat::Text => {
                lines.with_ansi(AutoStream::choice(&io::stderr()) != ColorChoice::Never).boxed()
            }
            LogFormat::Json => lines.json().flatten_event(true).boxed(),
        };
        tracing_subscriber::registry().with(filter).with(lines).try_init()?;
        std::panic::set_hook(Box::new(|panic| {
            tracing::error!(cause = panic.to_string(), "internal error: please report it");
        }));
        Ok((guard, dropped))
    }
}
