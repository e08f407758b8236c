//! A position in a stream of text, which keeps the bytes of the document that it is in.

use std::io::{self, Read};

const CHUNK: usize = 64 << 10;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

#[derive(Clone, Copy, Debug)]
pub(super) struct Position {
    pub offset: u64,
    /// From 1.
    pub line: u64,
    /// In bytes, from 0.
    pub column: u64,
    follows_cr: bool,
}

impl Position {
    #[inline]
    pub fn pass(&mut self, byte: u8) {
        self.offset += 1;
        self.line += u64::from(byte == b'\r' || byte == b'\n' && !self.follows_cr);
        self.column = if is_line_end(byte) { 0 } else { self.column + 1 };
        self.follows_cr = byte == b'\r';
    }
}

pub(super) fn is_line_end(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

#[derive(Debug)]
pub(super) struct Cursor<R> {
    input: R,
    has_ended: bool,
    buffer: Vec<u8>,
    /// The offset of the buffer's first byte.
    base: u64,
    pub place: Position,
    /// Where the document starts.
    pub start: Position,
    /// The most bytes of a document that are kept.
    pub longest: u64,
}

impl<R: Read> Cursor<R> {
    pub fn new(input: R) -> Self {
        let place = Position { offset: 0, line: 1, column: 0, follows_cr: false };
        Self { input, has_ended: false, buffer: Vec::new(), base: 0, place, start: place, longest: 1 << 30 }
    }

    #[inline]
    fn unread(&self) -> &[u8] {
        &self.buffer[(self.place.offset - self.base) as usize..]
    }

    /// What follows, with at least `length` bytes unless the input ends first.
    #[inline]
    pub fn ahead(&mut self, length: usize) -> io::Result<&[u8]> {
        while self.unread().len() < length && !self.has_ended {
            self.read_more()?;
        }
        Ok(self.unread())
    }

    #[cold]
    fn read_more(&mut self) -> io::Result<()> {
        // The chunk to spare is for the white space that is read to find a document's end.
        let is_kept = self.start.offset >= self.base && self.length() <= self.longest.saturating_add(CHUNK as u64);
        let base = if is_kept { self.start.offset } else { self.place.offset };
        self.buffer.drain(..(base - self.base) as usize);
        self.base = base;
        let mut chunk = [0; CHUNK / 4];
        match self.input.read(&mut chunk) {
            Ok(0) => self.has_ended = true,
            Ok(length) => self.buffer.extend_from_slice(&chunk[..length]),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// The bytes from the start of the document to here.
    pub fn length(&self) -> u64 {
        self.place.offset - self.start.offset
    }

    #[inline]
    pub fn peek(&mut self) -> io::Result<Option<u8>> {
        Ok(self.ahead(1)?.first().copied())
    }

    pub fn starts_with(&mut self, text: &[u8]) -> io::Result<bool> {
        Ok(self.peek()? == text.first().copied() && self.ahead(text.len())?.starts_with(text))
    }

    /// Passes `text` if it is next.
    pub fn eat(&mut self, text: &[u8]) -> io::Result<bool> {
        let is_next = self.starts_with(text)?;
        if is_next {
            text.iter().for_each(|&byte| self.place.pass(byte));
        }
        Ok(is_next)
    }

    /// Passes a byte-order mark, which takes no column.
    pub fn eat_byte_order_mark(&mut self) -> io::Result<bool> {
        let is_next = self.starts_with(BYTE_ORDER_MARK)?;
        self.place.offset += if is_next { BYTE_ORDER_MARK.len() as u64 } else { 0 };
        Ok(is_next)
    }

    /// Passes bytes for as long as `passes` says, and gives the one that stopped it.
    #[inline]
    pub fn skip(&mut self, mut passes: impl FnMut(u8) -> bool) -> io::Result<Option<u8>> {
        while self.peek()?.is_some() {
            for &byte in &self.buffer[(self.place.offset - self.base) as usize..] {
                if !passes(byte) {
                    return Ok(Some(byte));
                }
                self.place.pass(byte);
            }
        }
        Ok(None)
    }

    /// Passes spaces and tabs, and tells whether the line ends there.
    pub fn ends_line(&mut self) -> io::Result<bool> {
        Ok(self.skip(|byte| matches!(byte, b' ' | b'\t'))?.is_none_or(is_line_end))
    }

    /// Goes back to an earlier place in the document, if its bytes were kept.
    pub fn rewind(&mut self, place: Position) -> bool {
        let is_kept = place.offset >= self.base;
        if is_kept {
            self.place = place;
        }
        is_kept
    }

    /// The document, if it is within the limit when it ends at the offset `end`.
    pub fn text(&self, end: u64) -> Option<&[u8]> {
        let start = self.start.offset.checked_sub(self.base).filter(|_| end - self.start.offset <= self.longest)?;
        Some(&self.buffer[start as usize..(end - self.base) as usize])
    }
}
