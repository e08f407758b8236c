//! A whole capture that is spelt as text over any number of lines.

pub(super) mod dump;
pub(super) mod literal;

use super::source::End;
use super::{Framing, framing_error, lines, too_large};
use crate::Error;
use dump::Dump;

/// How much text is read at a time.
const READ_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Spelling {
    /// Hex or base64. If it is wrapped at a width, a shorter line ends it.
    Digits { framing: Framing, width: Option<usize> },
    /// Lines that start with their offset, as `xxd`, `hexdump` and `od` write.
    Dump,
    /// An array of bytes in source code, as `xxd -i` writes.
    Array,
}

/// Turns the text into its bytes as it arrives.
pub(super) struct Unspeller {
    spelling: Spelling,
    limit: usize,
    /// The text that has been read, how much of it is done, and how much of the rest has no line end.
    text: Vec<u8>,
    done: usize,
    searched: usize,
    text_end: Option<End>,
    line: u64,
    is_after_return: bool,
    /// Whether the wrapped text or the array has ended.
    is_closed: bool,
    dump: Dump,
    bytes: Vec<u8>,
    served: usize,
}

impl Unspeller {
    /// `text` has been read already, and `text_end` is set if it is all.
    pub fn new(spelling: Spelling, text: Vec<u8>, text_end: Option<End>, limit: usize) -> Self {
        let (dump, bytes) = (Dump::default(), Vec::new());
        Self {
            spelling,
            limit,
            text,
            done: 0,
            searched: 0,
            text_end,
            line: 1,
            is_after_return: false,
            is_closed: false,
            dump,
            bytes,
            served: 0,
        }
    }

    /// The bytes that the start of some text spells, unless it is misspelt.
    pub fn sample(spelling: Spelling, text: &[u8], is_whole: bool) -> Option<Vec<u8>> {
        let mut unspeller = Self::new(spelling, text.to_vec(), is_whole.then_some(End::Whole), usize::MAX);
        while unspeller.bytes.len() < READ_BYTES && unspeller.advance().ok()? {}
        Some(unspeller.bytes)
    }

    /// Fills the start of `buffer` with at least one byte, calling `more` for text.
    pub fn read(
        &mut self,
        buffer: &mut [u8],
        mut more: impl FnMut(&mut [u8]) -> Result<usize, End>,
    ) -> Result<usize, End> {
        if self.served == self.bytes.len() {
            self.bytes.clear();
            self.served = 0;
        }
        while self.bytes.len() - self.served < buffer.len().min(READ_BYTES) {
            match (self.advance(), &self.text_end) {
                (Ok(true), _) => {}
                (Err(error), _) => {
                    let error = Error::new(error.kind(), format!("line {}: {}", self.line, error.cause()));
                    (self.text, self.done, self.searched, self.text_end) = (Vec::new(), 0, 0, Some(End::Failed(error)));
                }
                _ if self.served < self.bytes.len() => break,
                (_, Some(end)) => return Err(end.clone()),
                (_, None) => {
                    self.text.drain(..std::mem::take(&mut self.done));
                    let filled = self.text.len();
                    self.text.resize(filled + READ_BYTES, 0);
                    let count = more(&mut self.text[filled..]).map_err(|end| self.text_end = Some(end));
                    self.text.truncate(filled + count.unwrap_or(0));
                }
            }
        }
        let count = buffer.len().min(self.bytes.len() - self.served);
        buffer[..count].copy_from_slice(&self.bytes[self.served..][..count]);
        self.served += count;
        Ok(count)
    }

    /// Decodes the next line or piece of one, if it is there.
    fn advance(&mut self) -> Result<bool, Error> {
        let rest = &self.text[self.done..];
        let is_ended = matches!(self.text_end, Some(End::Whole));
        // gRPC-Web pads each frame's base64 by itself, and has no line ends.
        let is_flowing = self.spelling == Spelling::Digits { framing: Framing::Base64, width: None };
        let is_end = |&byte: &u8| matches!(byte, b'\n' | b'\r') || is_flowing && byte == b'=';
        let (size, ending) = match rest[self.searched..].iter().position(is_end).map(|at| at + self.searched) {
            Some(at) => (at, Some(rest[at])),
            None if rest.is_empty() && is_ended => return Ok(self.dump.finish(&mut self.bytes)),
            None if is_ended => (rest.len(), None),
            None if is_flowing && rest.len() >= 4 && rest.iter().all(lines::is_base64) => (rest.len() / 4 * 4, None),
            None if rest.len() / 5 > self.limit => return Err(too_large(None, self.limit)),
            None => {
                self.searched = rest.len();
                return Ok(false);
            }
        };
        let line = lines::trim(&rest[..size]);
        match self.spelling {
            _ if line.is_empty() => {}
            Spelling::Dump => self.dump.line(line, &mut self.bytes)?,
            Spelling::Array => literal::array_line(line, &mut self.is_closed, &mut self.bytes)?,
            Spelling::Digits { width: Some(width), .. } if self.is_closed || line.len() > width => {
                return Err(framing_error(format!(
                    "the text is wrapped at {width} columns, but has ended before this"
                )));
            }
            Spelling::Digits { framing, width } => {
                self.is_closed = width.is_some_and(|width| line.len() < width || line.ends_with(b"="));
                lines::decode(framing, line, &mut self.bytes)?;
            }
        }
        let is_new_line = ending == Some(b'\r') || ending == Some(b'\n') && !(self.is_after_return && size == 0);
        (self.line, self.is_after_return) = (self.line + u64::from(is_new_line), ending == Some(b'\r'));
        (self.done, self.searched) = (self.done + size + usize::from(ending.is_some()), 0);
        Ok(true)
    }
}
