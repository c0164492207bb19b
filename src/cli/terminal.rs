//! Writes to standard output and standard error, for every command.
//!
//! `println!` panics on a closed pipe and passes escape sequences on, so commands never use it.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};

use anstream::AutoStream;
use anstyle::Style;
use anyhow::Context;

pub use crate::render::style::*;

/// Writes a result for people: colour stays on a terminal, unless `NO_COLOR` is set.
pub fn styled(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> anyhow::Result<()> {
    buffered(AutoStream::auto(io::stdout().lock()), write)
}

/// Writes what a renderer made for people, as [`styled`] does.
pub fn show(rendered: impl Display) -> anyhow::Result<()> {
    styled(|out| write!(out, "{rendered}"))
}

/// Writes a result for programs, byte for byte.
pub fn plain(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> anyhow::Result<()> {
    buffered(io::stdout().lock(), write)
}

/// Writes a result as indented JSON.
pub fn json(value: &impl serde::Serialize) -> anyhow::Result<()> {
    let json = safe_json(value)?;
    plain(|out| writeln!(out, "{json}"))
}

fn buffered(
    out: impl Write,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> anyhow::Result<()> {
    let mut out = BufWriter::with_capacity(64 << 10, out);
    match write(&mut out).and_then(|()| out.flush()) {
        // The reader has seen enough, as `head` has. The command's own exit status stands.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

/// Prints an error on standard error.
pub fn error(message: impl Display) {
    tell(BAD, "error", message);
}

/// Prints a warning on standard error.
pub fn warn(message: impl Display) {
    tell(CAUTION, "warning", message);
}

/// Prints a note on standard error.
pub fn note(message: impl Display) {
    tell(ACCENT, "note", message);
}

fn tell(style: Style, label: &str, message: impl Display) {
    aside(format_args!("{}: {}\n", paint(style.bold(), label), safe_lines(message)));
}

/// Writes to standard error what a renderer made for people, such as progress or a question.
pub fn aside(rendered: impl Display) {
    // With standard error gone, nowhere is left to say so.
    let _ = anstream::stderr().write_all(rendered.to_string().as_bytes());
}
