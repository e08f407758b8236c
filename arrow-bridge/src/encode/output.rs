//! Storing wire bytes at a fixed width, so that a value's length costs no branch.

use zeroparser::internal::wire::WireType;
use zeroparser::{Field, Kind};

/// How far past its own end the writing of a value may reach.
pub(super) const SLACK: usize = 32;
/// The longest varint.
pub(super) const MAX_VARINT: usize = 10;
/// The longest length prefix.
const MAX_LENGTH: usize = 5;

/// Stores `value` at the start of `window` and returns its length. The rest is overwritten.
#[inline]
pub(super) fn store_varint(window: &mut [u8; MAX_VARINT], value: u64) -> usize {
    const CONTINUATIONS: u64 = 0x8080_8080_8080_8080;
    let low = (value & 0x0fff_ffff) | (value & 0x00ff_ffff_f000_0000) << 4;
    let low = (low & 0x0000_3fff_0000_3fff) | (low & 0x0fff_c000_0fff_c000) << 2;
    let low = (low & 0x007f_007f_007f_007f) | (low & 0x3f80_3f80_3f80_3f80) << 1;
    if value >> 56 != 0 {
        window[..8].copy_from_slice(&(low | CONTINUATIONS).to_le_bytes());
        window[8..].copy_from_slice(&[(value >> 56) as u8, 1]);
        return 9 + (value >> 63) as usize;
    }
    let last = (low | 1).ilog2() / 8;
    window[..8].copy_from_slice(&(low | CONTINUATIONS & ((1 << (8 * last)) - 1)).to_le_bytes());
    last as usize + 1
}

/// Like [`store_varint`], for a value below 2^14.
#[inline]
pub(super) fn store_short_varint(window: &mut [u8; MAX_VARINT], value: u64) -> usize {
    let long = value > 0x7f;
    window[..2].copy_from_slice(&[value as u8 | u8::from(long) << 7, (value >> 7) as u8]);
    1 + usize::from(long)
}

/// The `N` bytes from `at` on.
#[inline]
pub(super) fn window<const N: usize>(bytes: &mut [u8], at: usize) -> &mut [u8; N] {
    (&mut bytes[at..at + N]).try_into().expect("the range has N bytes")
}

/// Up to eight constant bytes.
#[derive(Clone, Copy, Default)]
pub(super) struct Tag {
    bytes: [u8; 8],
    len: u8,
}

impl Tag {
    pub fn new(number: u32, wire_type: WireType) -> Self {
        Self::default().then(wire_type.tag(number))
    }

    fn then(mut self, varint: u32) -> Self {
        let mut bytes = [0; MAX_VARINT];
        let (start, len) = (self.len(), store_varint(&mut bytes, varint.into()));
        self.bytes[start..start + len].copy_from_slice(&bytes[..len]);
        Self { len: self.len + len as u8, ..self }
    }

    /// The mask changes nothing, and spares callers a bounds check.
    #[inline]
    pub fn len(self) -> usize {
        usize::from(self.len & 15)
    }

    #[inline]
    pub fn store(self, window: &mut [u8; SLACK]) -> usize {
        window[..8].copy_from_slice(&self.bytes);
        self.len()
    }
}

/// What surrounds the bytes of a string, a packed run or a message. The default is nothing.
#[derive(Clone, Copy, Default)]
pub(super) struct Envelope {
    open: Tag,
    has_length: bool,
    close: Tag,
}

impl Envelope {
    pub fn new(field: &Field, in_message_set: bool) -> Self {
        let number = field.number();
        if in_message_set && field.kind() == Kind::Message {
            // An item is group 1, with the extension's number as field 2 and its bytes as field 3.
            let open = Tag::new(1, WireType::StartGroup)
                .then(WireType::Varint.tag(2))
                .then(number)
                .then(WireType::Length.tag(3));
            Self { open, has_length: true, close: Tag::new(1, WireType::EndGroup) }
        } else if field.kind() == Kind::Group {
            let (open, close) = (Tag::new(number, WireType::StartGroup), Tag::new(number, WireType::EndGroup));
            Self { open, has_length: false, close }
        } else {
            Self { open: Tag::new(number, WireType::Length), has_length: true, close: Tag::default() }
        }
    }

    /// The most bytes that it adds.
    pub fn bound(self) -> usize {
        self.open.len() + MAX_LENGTH + self.close.len()
    }

    #[inline]
    fn store_opening(self, out: &mut [u8; SLACK], length: usize) -> usize {
        let at = self.open.store(out);
        at + match length {
            _ if !self.has_length => 0,
            0..0x4000 => store_short_varint(window(out, at), length as u64),
            _ => store_varint(window(out, at), length as u64),
        }
    }

    /// Stores the enveloped `piece` at `at`, and returns where it ends.
    #[inline]
    pub fn store(self, out: &mut [u8], at: usize, piece: Piece) -> usize {
        let at = at + self.store_opening(window(out, at), piece.len);
        let end = piece.store(out, at);
        if self.close.len() == 0 { end } else { end + self.close.store(window(out, end)) }
    }
}

/// Bytes to copy, with whatever follows them in their buffer.
#[derive(Clone, Copy)]
pub(super) struct Piece<'a> {
    pub tail: &'a [u8],
    pub len: usize,
}

impl<'a> Piece<'a> {
    #[inline]
    pub fn new(buffer: &'a [u8], start: usize, end: usize) -> Self {
        Self { tail: &buffer[start..], len: end - start }
    }

    pub fn whole(bytes: &'a [u8]) -> Self {
        Self { tail: bytes, len: bytes.len() }
    }

    #[inline]
    pub fn bytes(self) -> &'a [u8] {
        &self.tail[..self.len]
    }

    /// Stores the bytes at `at`, and returns where they end.
    #[inline]
    pub fn store(self, out: &mut [u8], at: usize) -> usize {
        match self.padded() {
            Some(padded) => *window(out, at) = *padded,
            None => out[at..at + self.len].copy_from_slice(self.bytes()),
        }
        at + self.len
    }

    #[inline]
    fn padded(self) -> Option<&'a [u8; SLACK]> {
        self.tail.first_chunk().filter(|_| self.len <= SLACK)
    }
}

/// Consecutive runs of wire bytes, one for each row.
#[derive(Default)]
pub(super) struct Runs {
    pub bytes: Vec<u8>,
    pub ends: Vec<usize>,
}

impl Runs {
    /// Ends the current run.
    #[inline]
    pub fn close(&mut self) {
        self.ends.push(self.bytes.len());
    }

    pub fn close_empty(&mut self, count: usize) {
        self.ends.resize(self.ends.len() + count, self.bytes.len());
    }

    /// Adds a run that holds the enveloped `piece`.
    #[inline]
    pub fn push(&mut self, envelope: Envelope, piece: Piece) {
        self.push_with(|window| envelope.store_opening(window, piece.len));
        self.push_piece(piece);
        if envelope.close.len() > 0 {
            self.push_with(|window| envelope.close.store(window));
        }
        self.close();
    }

    /// Adds a run for each of `pieces`, enveloped.
    #[inline]
    pub fn push_all<'a>(&mut self, envelope: Envelope, pieces: impl Iterator<Item = Piece<'a>> + Clone) {
        let size: usize = pieces.clone().map(|piece| piece.len + envelope.bound()).sum();
        self.bytes.reserve(size + SLACK);
        if envelope.open.len() > 0 {
            return pieces.for_each(|piece| self.push(envelope, piece));
        }
        for piece in pieces {
            self.push_piece(piece);
            self.close();
        }
    }

    /// Adds to the current run as many bytes as `store` says that it stored.
    #[inline]
    pub fn push_with(&mut self, store: impl FnOnce(&mut [u8; SLACK]) -> usize) {
        let at = self.bytes.len();
        self.bytes.extend_from_slice(&[0; SLACK]);
        let len = store(window(&mut self.bytes, at));
        self.bytes.truncate(at + len);
    }

    #[inline]
    pub fn push_piece(&mut self, piece: Piece) {
        let end = self.bytes.len() + piece.len;
        match piece.padded() {
            Some(padded) => self.bytes.extend_from_slice(padded),
            None => self.bytes.extend_from_slice(piece.bytes()),
        }
        self.bytes.truncate(end);
    }

    /// Where run `index` starts. One past the last run gives the end.
    #[inline]
    pub fn start(&self, index: usize) -> usize {
        index.checked_sub(1).map_or(0, |before| self.ends[before])
    }

    #[inline]
    pub fn pieces(&self) -> impl Iterator<Item = Piece<'_>> {
        let mut start = 0;
        self.ends.iter().map(move |&end| Piece::new(&self.bytes, std::mem::replace(&mut start, end), end))
    }
}

#[cfg(test)]
mod tests {
    use zeroparser::internal::wire::write_varint;

    use super::*;

    #[test]
    fn stored_varints_equal_the_plain_writers() {
        let mut random = fastrand::Rng::with_seed(1);
        for bits in 0..64 {
            for value in [(1 << bits) - 1, 1 << bits, u64::MAX >> bits, random.u64(..) >> bits] {
                let (mut plain, mut window) = (Vec::new(), [0xaa; MAX_VARINT]);
                write_varint(&mut plain, value);
                let len = store_varint(&mut window, value);
                assert_eq!(window[..len], plain);
                if value < 1 << 14 {
                    let len = store_short_varint(&mut window, value);
                    assert_eq!(window[..len], plain);
                }
            }
        }
    }
}
