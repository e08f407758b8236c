//! Text that is safe to show: nothing from a capture, a schema or a file name may drive a terminal.

use std::borrow::Cow;
use std::fmt::Write as _;
use std::io::{self, Write as _};
use std::sync::atomic::{AtomicBool, Ordering};

use zeroparser_arrow::Preset;

/// Whether `c` moves the cursor, starts an escape sequence or reorders the text around it.
fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escape(text: &str, must_escape: impl Fn(char) -> bool) -> Cow<'_, str> {
    if !text.contains(&must_escape) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        match c {
            _ if !must_escape(c) => escaped.push(c),
            '\n' => escaped.push_str("\\n"),
            '\t' => escaped.push_str("\\t"),
            _ => write!(escaped, "\\u{:04x}", u32::from(c)).expect("a string takes any text"),
        }
    }
    Cow::Owned(escaped)
}

/// `text` as one line, with its control characters escaped as in JSON.
pub fn safe(text: &str) -> Cow<'_, str> {
    escape(text, is_unsafe)
}

/// Like [`safe`], but keeps line breaks. JSON lines stay JSON, with the same values.
pub fn safe_lines(text: &str) -> Cow<'_, str> {
    escape(text, |c| c != '\n' && is_unsafe(c))
}

static HAS_PRESET: AtomicBool = AtomicBool::new(false);

/// Has hints name presets in place of messages, since `--preset` refuses `--message`.
pub fn note_preset() {
    HAS_PRESET.store(true, Ordering::Relaxed);
}

/// In a run with a preset, what reads records of `message` instead.
pub fn other_preset(message: &str) -> Option<String> {
    HAS_PRESET.load(Ordering::Relaxed).then(|| {
        let mut presets = Preset::NAMES.iter().filter_map(|name| name.parse::<Preset>().ok());
        match presets.find(|preset| preset.message().full_name() == message) {
            Some(preset) => format!("--preset {preset}"),
            None => format!("--message {message} (with --schema, in place of --preset)"),
        }
    })
}

/// An option that a library's message names, as the flag that sets it.
pub fn flag(name: &str, value: Option<&str>) -> String {
    if let Some(preset) = value.filter(|_| name == "message").and_then(other_preset) {
        return preset;
    }
    let name = if name == "confluent_header" { "confluent-id".into() } else { name.replace('_', "-") };
    value.map_or_else(|| format!("--{name}"), |value| format!("--{name} {value}"))
}

/// A library's message with its options named as flags.
pub fn with_flags(text: &str) -> Cow<'_, str> {
    zeroparser::reword_options(text, flag)
}

/// Writes a line to standard error. If that is closed there is nobody left to tell.
pub fn say(text: &str) {
    let _ = writeln!(io::stderr(), "{}", safe_lines(&with_flags(text)));
}

/// A number with its noun, such as `1 row` or `12,000 rows`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", indicatif::HumanCount(count), if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_controls_and_keeps_other_text() {
        assert_eq!(safe("größe\x1b[2J\u{9b}\u{202e}\r\n"), "größe\\u001b[2J\\u009b\\u202e\\u000d\\n");
        assert_eq!(safe_lines("a\x07\nb"), "a\\u0007\nb");
    }
}
