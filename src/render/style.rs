//! Colours for the terminal, and escaping for text that users wrote.

use std::fmt::{self, Display, Write as _};

use anstyle::{AnsiColor, Style};

/// For what is as it should be.
pub const GOOD: Style = AnsiColor::Green.on_default();
/// For errors, and for what would fail.
pub const BAD: Style = AnsiColor::Red.on_default();
/// For warnings.
pub const CAUTION: Style = AnsiColor::Yellow.on_default();
/// For notes and other things to notice.
pub const ACCENT: Style = AnsiColor::Cyan.on_default();
/// For headings.
pub const STRONG: Style = Style::new().bold();
/// For details.
pub const FAINT: Style = Style::new().dimmed();

/// Text from a file or a cluster, kept on one line and unable to steer the terminal.
pub fn safe(text: impl Display) -> impl Display {
    escaped(text, &[])
}

/// As [`safe`], but line breaks and tabs stay.
pub fn safe_lines(text: impl Display) -> impl Display {
    escaped(text, &['\n', '\t'])
}

/// [`safe`] text in a style. The command line drops the style where there is no terminal.
pub fn paint(style: Style, text: impl Display) -> impl Display {
    fmt::from_fn(move |f| write!(f, "{style}{}{style:#}", safe(&text)))
}

/// Indented JSON that is safe to show on a terminal.
pub fn safe_json(value: &impl serde::Serialize) -> serde_json::Result<String> {
    serde_json::to_string_pretty(value).map(escape_json)
}

/// Makes JSON safe to show on a terminal. serde_json escapes only the ASCII control characters below
/// the space, so the rest are escaped here. A parser reads the same values.
pub fn escape_json(json: String) -> String {
    if json.is_ascii() && !json.contains('\x7f') {
        return json;
    }
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        match c != '\n' && steers_terminal(c) {
            true => escaped += &format!("\\u{:04x}", u32::from(c)),
            false => escaped.push(c),
        }
    }
    escaped
}

fn escaped(text: impl Display, kept: &'static [char]) -> impl Display {
    fmt::from_fn(move |f| {
        let mut shown = String::new();
        for c in text.to_string().chars() {
            if steers_terminal(c) && !kept.contains(&c) {
                write!(shown, "{}", c.escape_default())?;
            } else {
                shown.push(c);
            }
        }
        f.pad(&shown)
    })
}

/// Whether this is a control character, or one that reorders the text around it.
pub fn steers_terminal(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_sequences_and_line_breaks_become_text() {
        assert_eq!(safe("a\x1b[2J\r\n\u{202e}é").to_string(), r"a\u{1b}[2J\r\n\u{202e}é");
        assert_eq!(safe_lines("a\n\tb\x07").to_string(), "a\n\tb\\u{7}");
        assert_eq!(format!("{:<4}|", safe("ab")), "ab  |");
    }
}
