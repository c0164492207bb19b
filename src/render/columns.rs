//! Tables with aligned columns, like kubectl's.

use std::fmt;

use comfy_table::{Table, presets};

use super::style::{STRONG, paint, safe};

/// Writes an empty line and the table, or nothing if it has no rows.
pub fn columns(f: &mut fmt::Formatter, header: &[&str], rows: Vec<Vec<String>>) -> fmt::Result {
    if rows.is_empty() {
        return Ok(());
    }
    let mut table = Table::new();
    let cells =
        |row: Vec<String>| row.into_iter().map(|cell| safe(cell).to_string()).collect::<Vec<_>>();
    table.load_style(presets::NOTHING).set_header(header).add_rows(rows.into_iter().map(cells));
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    writeln!(f)?;
    table.lines().enumerate().try_for_each(|(at, line)| match at {
        0 => writeln!(f, "{}", paint(STRONG, line.trim_end())),
        _ => writeln!(f, "{}", line.trim_end()),
    })
}
