//! Recognises text format, and finds where each of its messages ends.

use std::io::{self, Read};

use super::cursor::{Cursor, is_line_end};

/// The line between two messages. It is not text format, so a parser that knows of no separator
/// refuses the text, and doesn't merge its messages.
pub(crate) const SEPARATOR: &str = "---";
/// The comment that tells a message without fields from a gap between separators.
pub(crate) const EMPTY_MARK: &str = "# empty";

/// How much of an input is looked at to tell its format.
const HEAD: usize = 64 << 10;

/// Whether the input starts like text format, and not like JSON or like JSON after a stray line.
pub(super) fn is_next(cursor: &mut Cursor<impl Read>) -> io::Result<bool> {
    if cursor.peek()? == Some(b'{') {
        return Ok(false);
    }
    let head = cursor.ahead(HEAD)?;
    let head = String::from_utf8_lossy(&head[..head.len().min(HEAD)]);
    let lines = head.trim_start_matches('\u{feff}').split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty());
    let code = lines.clone().filter(|line| !line.starts_with('#'));
    // In text format no string follows a brace.
    let mut follows_brace = false;
    let has_key = |line: &str| {
        let has_key =
            line.strip_prefix('{').unwrap_or(if follows_brace { line } else { "" }).trim_start().starts_with('"');
        follows_brace = line.ends_with('{');
        has_key
    };
    if code.clone().any(has_key) {
        return Ok(false);
    }
    let start: String = code.take(2).collect();
    let is_name = |letter: char| letter.is_ascii_alphanumeric() || "_./".contains(letter);
    let after_name = match start.strip_prefix('[').map(str::trim_start) {
        _ if start.is_empty() || start.starts_with(SEPARATOR) => return Ok(lines.count() > 0),
        Some(rest) if rest.starts_with(char::is_alphabetic) => rest.split_once(']').map_or("", |parts| parts.1),
        _ if start.starts_with(is_name) => start.trim_start_matches(is_name),
        _ => "",
    };
    Ok(after_name.trim_start().starts_with([':', '{', '<']))
}

/// Puts the cursor's start at the next message, and gives the offset of its end.
pub(super) fn next(cursor: &mut Cursor<impl Read>) -> io::Result<Option<u64>> {
    // A file that has only comments is one empty message, as it is to any parser.
    let mut is_whole_input = cursor.place.offset == 0;
    let (mut is_message, mut has_comment) = (false, false);
    cursor.eat_byte_order_mark()?;
    cursor.start = cursor.place;
    loop {
        let end = cursor.place.offset;
        match cursor.skip(|byte| byte.is_ascii_whitespace())? {
            None => return Ok((is_message || is_whole_input && has_comment).then_some(end)),
            Some(b'#') => {
                has_comment = true;
                is_message |= cursor.eat(EMPTY_MARK.as_bytes())? && cursor.ends_line()?;
            }
            Some(_) if cursor.eat(SEPARATOR.as_bytes())? && cursor.ends_line()? => {
                cursor.eat(b"\r")?;
                cursor.eat(b"\n")?;
                if is_message {
                    return Ok(Some(end));
                }
                cursor.eat_byte_order_mark()?;
                (cursor.start, is_whole_input) = (cursor.place, false);
                continue;
            }
            Some(_) => is_message = true,
        }
        cursor.skip(|byte| !is_line_end(byte))?;
    }
}
