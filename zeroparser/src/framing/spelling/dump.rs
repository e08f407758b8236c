//! Dumps whose lines start with an offset: `xxd`, `hexdump`, `od`, tcpdump's and Wireshark's.

use crate::Error;
use crate::framing::{framing_error, lines};

/// The most bytes that one `*` may stand for.
const MAX_REPEAT: u64 = 64 << 20;

/// Reads a dump line by line. Each offset is checked, so that a missing line is noticed.
#[derive(Default)]
pub(super) struct Dump {
    /// The first line's offset, and the bytes since.
    origin: u64,
    size: u64,
    /// The radixes that all offsets so far fit. It is empty before the first line.
    radixes: Vec<u32>,
    last: Vec<u8>,
    is_repeating: bool,
    /// The last byte of a line of words, which is padding if the dump ends at an odd offset.
    held: Option<u8>,
}

struct Line<'a> {
    offset: &'a str,
    has_colon: bool,
    /// Whether the columns are wider than their digits, as `od` sets decimal bytes and characters.
    is_padded: bool,
    /// The columns of digits, and the same bytes as text if they follow.
    digits: &'a str,
    gutter: Option<&'a str>,
}

impl<'a> Line<'a> {
    fn of(line: &'a [u8]) -> Option<Self> {
        let line = line.utf8_chunks().next()?.valid();
        let line = line.strip_prefix("0x").unwrap_or(line);
        let (offset, rest) = line.split_at(line.find(|c: char| !c.is_ascii_hexdigit()).unwrap_or(line.len()));
        let (has_colon, rest) = rest.strip_prefix(':').map_or((false, rest), |rest| (true, rest));
        if !(4..=16).contains(&offset.len()) || rest.starts_with(|c: char| !c.is_ascii_whitespace()) {
            return None;
        }
        let is_od = !has_colon && matches!(offset.len(), 6 | 7);
        let is_padded = is_od && rest.split('>').next().is_some_and(|digits| digits.trim_end().contains("  "));
        let rest = if has_colon || rest.starts_with("   ") { rest.trim_start() } else { rest };
        let end = [rest.find(['|', '>']), rest.find(if has_colon { "  " } else { "   " })].into_iter().flatten().min();
        let (digits, gutter) = end.map_or((rest, None), |end| (&rest[..end], Some(rest[end..].trim())));
        Some(Self { offset, has_colon, is_padded, digits, gutter })
    }

    /// The line's bytes, and whether they were written as little-endian words.
    fn bytes(&self) -> Result<(Vec<u8>, bool), Error> {
        let other = || framing_error("the dump's columns are not bytes in hex: use xxd, hexdump -C or od -t x1");
        let (mut bytes, width) = (Vec::new(), self.digits.split_ascii_whitespace().next().map_or(2, str::len));
        let is_words = !self.has_colon && matches!(width, 4 | 6);
        for column in self.digits.split_ascii_whitespace() {
            if self.is_padded || !self.has_colon && (column.len() != width || width != 2 && !is_words) {
                return Err(other());
            } else if is_words {
                bytes.extend(
                    u16::from_str_radix(column, if width == 4 { 16 } else { 8 }).map_err(|_| other())?.to_le_bytes(),
                );
            } else {
                lines::decode_hex(column.as_bytes(), 0, &mut bytes)?;
            }
        }
        // `xxd -e` turns each group of four around, but not its text.
        let text: String =
            bytes.iter().map(|&byte| if matches!(byte, b' '..=b'~') { byte as char } else { '.' }).collect();
        let is_turned = width > 4 && self.has_colon && self.gutter.is_some_and(|gutter| gutter != text.trim());
        if is_turned { Err(other()) } else { Ok((bytes, is_words)) }
    }
}

/// Whether `text` starts like a dump.
pub(in crate::framing) fn is_dump(text: &[u8]) -> bool {
    let mut lines = lines::split(text);
    let Some(first) = lines.next().and_then(Line::of).filter(|line| !line.digits.trim().is_empty()) else {
        return false;
    };
    let is_zero = |line: &Line<'_>| line.offset.bytes().all(|digit| digit == b'0');
    // Seven digits are `od`'s or `hexdump`'s, even if the columns are not ones that are read.
    let is_other_dump = |next: Line<'_>| first.offset.len() == 7 && next.offset.len() == 7;
    let is_next = |line: &[u8]| Line::of(line).is_some_and(is_other_dump) || Dump::follows(text);
    if first.has_colon {
        return first.offset.len() >= 7 || is_zero(&first);
    }
    is_zero(&first) && (first.gutter.is_some_and(|gutter| !gutter.is_empty()) || lines.next().is_some_and(is_next))
}

impl Dump {
    /// Whether the second line of `text` has the offset that the first leads to.
    fn follows(text: &[u8]) -> bool {
        let mut dump = Self::default();
        lines::split(text).take(2).all(|line| dump.line(line, &mut Vec::new()).is_ok())
    }

    /// Appends the bytes of a line that isn't blank.
    pub fn line(&mut self, line: &[u8], out: &mut Vec<u8>) -> Result<(), Error> {
        if line == b"*" && !self.last.is_empty() {
            self.is_repeating = true;
            return Ok(());
        }
        let line = Line::of(line).ok_or_else(|| framing_error("the line of the dump doesn't start with an offset"))?;
        if self.radixes.is_empty() {
            // Only `od`, with its seven digits, counts in octal or decimal.
            self.radixes = if line.offset.len() == 7 && !line.has_colon { vec![16, 8, 10] } else { vec![16] };
            self.origin = u64::from_str_radix(line.offset, 16).unwrap_or(0);
        }
        let (bytes, is_words) = line.bytes()?;
        let size = self.size_at(line.offset, bytes.is_empty())?;
        if size < self.size {
            self.held = None;
        }
        out.extend(self.held.take());
        out.extend(self.last.iter().cycle().take(size.saturating_sub(self.size) as usize));
        out.extend(&bytes);
        self.held = if is_words { out.pop() } else { None };
        (self.size, self.is_repeating, self.last) = (size + bytes.len() as u64, false, bytes);
        Ok(())
    }

    /// How many bytes come before a line with this offset.
    fn size_at(&mut self, offset: &str, is_last: bool) -> Result<u64, Error> {
        let size = |radix| u64::from_str_radix(offset, radix).ok()?.checked_sub(self.origin);
        let fits = |size: u64| match size.checked_sub(self.size) {
            Some(gap) if self.is_repeating => gap <= MAX_REPEAT && (is_last || gap % self.last.len() as u64 == 0),
            Some(gap) => gap == 0,
            None => is_last && self.held.is_some() && size + 1 == self.size,
        };
        self.radixes.retain(|&radix| size(radix).is_some_and(fits));
        let sizes: Vec<u64> = self.radixes.iter().filter_map(|&radix| size(radix)).collect();
        match sizes[..] {
            [size, ..] if sizes.iter().all(|&other| other == size) => Ok(size),
            [] if !self.is_repeating => Err(framing_error(format!(
                "the dump's offset {offset} doesn't follow from the {} bytes before it",
                self.size
            ))),
            _ => {
                Err(framing_error("the dump's `*` stands for an unclear number of lines, or over 64 MiB: dump with -v"))
            }
        }
    }

    /// Appends what was held back, and tells whether there was any.
    pub fn finish(&mut self, out: &mut Vec<u8>) -> bool {
        self.held.take().inspect(|&byte| out.push(byte)).is_some()
    }
}
