//! Finds where each JSON document ends. Its syntax is left to the parser.
//!
//! Sound JSON ends where its brackets close. A damaged document ends before the next line that
//! starts with `{` and is indented no further than the document is.

use std::io::{self, Read};
use std::mem;

use super::cursor::{Cursor, Position, is_line_end};
use crate::{Error, ErrorKind};

/// It starts each document of a JSON text sequence, as `jq --seq` writes.
const RECORD_SEPARATOR: u8 = 0x1e;

#[derive(Debug)]
pub(super) struct Splitter {
    /// The message's own form may be an array.
    takes_arrays: bool,
    /// The message's own form may be a string or a number.
    takes_scalars: bool,
    /// An array at this point would be a list of messages.
    expects_array: bool,
    is_in_array: bool,
    /// How far a search for a document's end has gone in vain. None goes over that text again.
    searched: u64,
}

/// The brackets that are open in a document.
#[derive(Default)]
struct Nesting {
    depth: u64,
    /// A bit for each of the innermost, set for an array.
    arrays: u64,
    /// The last byte that is not white space.
    last: u8,
}

impl Nesting {
    fn pass(&mut self, byte: u8) {
        match byte {
            b'{' | b'[' => (self.depth, self.arrays) = (self.depth + 1, self.arrays << 1 | u64::from(byte == b'[')),
            b'}' | b']' => (self.depth, self.arrays) = (self.depth.saturating_sub(1), self.arrays >> 1 | 1 << 63),
            _ => {}
        }
        self.last = byte;
    }

    fn awaits_value(&self) -> bool {
        self.depth > 0 && (matches!(self.last, b':' | b'[') || self.last == b',' && self.arrays & 1 == 1)
    }
}

impl Splitter {
    pub fn new(takes_arrays: bool, takes_scalars: bool) -> Self {
        Self { takes_arrays, takes_scalars, expects_array: !takes_arrays, is_in_array: false, searched: 0 }
    }

    /// Puts the cursor's start at the next document, and gives the offset of its end.
    pub fn next(&mut self, cursor: &mut Cursor<impl Read>) -> io::Result<Option<u64>> {
        loop {
            cursor.start = cursor.place;
            let next = cursor.skip(|byte| byte.is_ascii_whitespace() || byte == RECORD_SEPARATOR)?;
            cursor.start = cursor.place;
            match next {
                None => return Ok(None),
                Some(b'[') if self.expects_array => (self.is_in_array, self.expects_array) = (true, false),
                Some(b']') if self.is_in_array => (self.is_in_array, self.expects_array) = (false, true),
                Some(b',') if self.is_in_array => {}
                Some(_) if cursor.eat_byte_order_mark()? => continue,
                Some(first) => {
                    // A stray line may come before an array, but among messages an array is a fault.
                    self.expects_array &= first != b'{';
                    return self.document(cursor).map(Some);
                }
            }
            cursor.place.pass(b' ');
        }
    }

    /// Fails once, if the input ended inside an array.
    pub fn finish(&mut self) -> Result<(), Error> {
        if mem::take(&mut self.is_in_array) {
            return Err(Error::new(
                ErrorKind::Json,
                "the array of records has no closing bracket, so it may be cut short",
            ));
        }
        Ok(())
    }

    fn document(&mut self, cursor: &mut Cursor<impl Read>) -> io::Result<u64> {
        let (mut nesting, mut end) = (Nesting::default(), cursor.place.offset);
        // A pretty-printer leaves the opening bracket alone on its line.
        let mut is_pretty = false;
        // Its members are not indented, so a `{` that starts a line may well be inside it.
        let mut is_flat = false;
        // A line that is cut short after `[` looks like the start of a longer document. This is where
        // it would end, and where the next would start.
        let mut if_cut: Option<(u64, Position)> = None;
        while let Some(byte) = cursor.skip(|byte| matches!(byte, b' ' | b'\t'))? {
            if is_line_end(byte) {
                is_pretty |= nesting.depth == 1 && end == cursor.start.offset + 1;
                let next = cursor.skip(|byte| byte.is_ascii_whitespace() || byte == RECORD_SEPARATOR)?;
                let is_outermost = cursor.place.column <= cursor.start.column;
                let may_start = is_outermost && (next == Some(b'{') || next == Some(b'[') && self.takes_arrays);
                is_flat |= is_outermost && next == Some(b'"');
                match next {
                    _ if nesting.depth == 0 && self.takes_scalars => break,
                    _ if may_start && nesting.awaits_value() && cursor.place.offset >= self.searched => {
                        if_cut = if_cut.or((!is_flat).then_some((end, cursor.place)));
                    }
                    _ if may_start => break,
                    Some(b'}' | b']') => {}
                    _ if is_outermost && nesting.depth == 0 && !is_pretty => break,
                    _ => {}
                }
                continue;
            }
            let is_closed = nesting.depth == 0 && end > cursor.start.offset;
            if is_closed && self.is_in_array && matches!(byte, b',' | b']') && !is_pretty {
                break;
            }
            cursor.place.pass(byte);
            if byte == b'"' {
                pass_string(cursor)?;
            }
            let closes = nesting.depth == 1 && matches!(byte, b'}' | b']');
            nesting.pass(byte);
            end = cursor.place.offset;
            let is_indented = is_pretty && cursor.place.column > cursor.start.column + 1;
            if closes && self.may_end(cursor)? && !(is_indented && self.goes_on(cursor)?) {
                return Ok(end);
            }
        }
        let searched = cursor.place.offset;
        match if_cut {
            Some((end, next)) if cursor.rewind(next) => {
                self.searched = searched;
                Ok(end)
            }
            _ => Ok(end),
        }
    }

    /// Whether more of a document follows, so that its brackets closed only because it lost an opening one.
    fn goes_on(&self, cursor: &mut Cursor<impl Read>) -> io::Result<bool> {
        let next = cursor.skip(|byte| byte.is_ascii_whitespace())?;
        Ok(!self.is_in_array && !self.takes_scalars && matches!(next, Some(b'}' | b']' | b'"')))
    }

    /// Whether what follows a closing bracket can follow a whole document.
    fn may_end(&self, cursor: &mut Cursor<impl Read>) -> io::Result<bool> {
        Ok(cursor.ends_line()?
            || match cursor.peek()? {
                Some(b',' | b']') => self.is_in_array,
                next => matches!(next, Some(b'{' | RECORD_SEPARATOR)) || cursor.eat_byte_order_mark()?,
            })
    }
}

/// Passes the rest of a string, which ends with its line at the latest.
fn pass_string(cursor: &mut Cursor<impl Read>) -> io::Result<()> {
    let mut is_escaped = false;
    cursor.skip(|byte| {
        let ends = is_line_end(byte) || byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        !ends
    })?;
    cursor.eat(b"\"").map(drop)
}
