//! Storing wire bytes at a fixed width, so that a value's length costs no branch.

use zeroparser::internal::wire::WireType;
use zeroparser::{Field, Kind};

use super::varints::{REACH, Word};

/// Bytes are copied at one of these widths if they fit.
pub(super) const NARROW: usize = 32;
pub(super) const WIDE: usize = 64;
/// How far past its own end the storing of a value may reach.
pub(super) const SLACK: usize = REACH + WIDE;
/// The longest length prefix.
const MAX_LENGTH: usize = 5;

/// The `N` bytes from `at` on.
#[inline]
pub(super) fn window<const N: usize>(bytes: &mut [u8], at: usize) -> &mut [u8; N] {
    (&mut bytes[at..at + N]).try_into().expect("the range has N bytes")
}

/// Up to eight constant bytes.
#[derive(Clone, Copy, Default)]
pub(super) struct Tag {
    bytes: u64,
    len: usize,
}

impl Tag {
    pub fn new(number: u32, wire_type: WireType) -> Self {
        Self::default().then(wire_type.tag(number))
    }

    fn then(self, varint: u32) -> Self {
        let mut bytes = [0; 2 * REACH];
        let len = self.store_with(&mut bytes, 0, Word::varint(varint.into()));
        Self { bytes: u64::from_le_bytes(*window(&mut bytes, 0)), len }
    }

    /// The mask changes nothing, and spares callers a bounds check.
    #[inline]
    pub fn len(self) -> usize {
        self.len & 15
    }

    /// Stores the tag at `at`, and returns where it ends.
    #[inline]
    fn store(self, out: &mut [u8], at: usize) -> usize {
        *window(out, at) = self.bytes.to_le_bytes();
        at + self.len
    }

    /// Stores the tag and `word` at `at`, and returns where they end.
    #[inline]
    pub fn store_with(self, out: &mut [u8], at: usize, word: Word) -> usize {
        let out = window::<{ 2 * REACH }>(out, at);
        self.store(out, 0);
        at + self.len() + word.store(window(out, self.len()))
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
        self.open.len + MAX_LENGTH + self.close.len
    }

    /// Stores at `at` what goes before `length` bytes, and returns where they start.
    #[inline]
    pub fn store_opening(&self, out: &mut [u8], at: usize, length: usize) -> usize {
        match length as u64 {
            _ if !self.has_length => self.open.store(out, at),
            length @ ..0x4000 => {
                let long = u64::from(length > 0x7f);
                self.open.store_with(out, at, Word::fixed(length + (length & !0x7f) + (long << 7), 1 + long as usize))
            }
            length => self.open.store_with(out, at, Word::varint(length)),
        }
    }

    /// Stores the enveloped `bytes` at `at`, and returns where they end.
    #[inline(never)]
    pub fn store(&self, out: &mut [u8], at: usize, bytes: &[u8]) -> usize {
        let at = self.store_opening(out, at, bytes.len());
        out[at..at + bytes.len()].copy_from_slice(bytes);
        self.close.store(out, at + bytes.len())
    }

    pub fn shortcut<const WIDTH: usize>(self) -> Shortcut<WIDTH> {
        let applies = self.close.len == 0;
        Shortcut {
            opening: Tag { len: self.open.len + usize::from(self.has_length), ..self.open },
            length_unit: if applies && self.has_length { 1 << (8 * self.open.len) } else { 0 },
            below: if applies { WIDTH + 1 } else { 0 },
        }
    }
}

/// An envelope for up to `WIDTH` bytes, in few enough words to stay in registers.
#[derive(Clone, Copy)]
pub(super) struct Shortcut<const WIDTH: usize> {
    /// The tag and a length of zero.
    opening: Tag,
    /// What each byte adds to the opening.
    length_unit: u64,
    below: usize,
}

impl<const WIDTH: usize> Shortcut<WIDTH> {
    /// Does what [`Envelope::store`] does, or nothing.
    #[inline]
    pub fn store(self, out: &mut [u8], at: usize, piece: Piece) -> Option<usize> {
        if piece.len >= self.below {
            return None;
        }
        let (padded, out) = (piece.tail.first_chunk::<WIDTH>()?, window::<SLACK>(out, at));
        *window(out, 0) = (self.opening.bytes + piece.len as u64 * self.length_unit).to_le_bytes();
        *window(out, self.opening.len()) = *padded;
        Some(at + self.opening.len() + piece.len)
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
}

/// How many bytes some pieces hold.
#[derive(Clone, Copy, Default)]
pub(super) struct Extent {
    pub total: usize,
    pub longest: usize,
}

impl Extent {
    #[inline]
    pub fn of(lengths: impl Iterator<Item = usize>) -> Self {
        lengths.fold(Self::default(), |sum, len| Self {
            total: sum.total.saturating_add(len),
            longest: sum.longest.max(len),
        })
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

    /// Adds a run for each of `items`, which `store` puts at a position, returning its end. Together
    /// they take at most `bound` bytes.
    #[inline]
    pub fn push_each<T>(
        &mut self,
        bound: usize,
        items: impl ExactSizeIterator<Item = T>,
        mut store: impl FnMut(&mut [u8], usize, T) -> usize,
    ) {
        let (mut at, first) = (self.bytes.len(), self.ends.len());
        self.bytes.resize(at + bound + SLACK, 0);
        self.ends.resize(first + items.len(), 0);
        let out = &mut self.bytes[..];
        for (end, item) in self.ends[first..].iter_mut().zip(items) {
            at = store(out, at, item);
            *end = at;
        }
        self.bytes.truncate(at);
    }

    /// Adds a run for each of `pieces`, enveloped.
    #[inline]
    pub fn push_all<'a>(
        &mut self,
        envelope: Envelope,
        extent: Extent,
        pieces: impl ExactSizeIterator<Item = Piece<'a>>,
    ) {
        let bound = extent.total + pieces.len() * envelope.bound();
        if extent.longest <= NARROW {
            self.push_all_of::<NARROW>(&envelope, bound, pieces);
        } else {
            self.push_all_of::<WIDE>(&envelope, bound, pieces);
        }
    }

    /// Inlined into its large callers, the loop keeps its state on the stack.
    #[inline(never)]
    fn push_all_of<'a, const WIDTH: usize>(
        &mut self,
        envelope: &Envelope,
        bound: usize,
        pieces: impl ExactSizeIterator<Item = Piece<'a>>,
    ) {
        let shortcut = envelope.shortcut::<WIDTH>();
        self.push_each(
            bound,
            pieces,
            #[inline(always)]
            |out, at, piece| match shortcut.store(out, at, piece) {
                Some(end) => end,
                None => envelope.store(out, at, piece.bytes()),
            },
        );
    }

    /// Adds a run of `length` bytes in their envelope. `fill` appends them.
    #[inline]
    pub fn push_with(&mut self, envelope: Envelope, length: usize, fill: impl FnOnce(&mut Vec<u8>)) {
        let mut tags = [0; 2 * REACH];
        if envelope.open.len > 0 {
            let len = envelope.store_opening(&mut tags, 0, length);
            self.bytes.extend_from_slice(&tags[..len]);
        }
        fill(&mut self.bytes);
        if envelope.close.len > 0 {
            let len = envelope.close.store(&mut tags, 0);
            self.bytes.extend_from_slice(&tags[..len]);
        }
        self.close();
    }

    /// Adds a run that holds the enveloped `bytes`.
    pub fn push(&mut self, envelope: Envelope, bytes: &[u8]) {
        self.push_with(envelope, bytes.len(), |out| out.extend_from_slice(bytes));
    }

    /// Where run `index` starts. One past the last run gives the end.
    #[inline]
    pub fn start(&self, index: usize) -> usize {
        index.checked_sub(1).map_or(0, |before| self.ends[before])
    }

    #[inline]
    pub fn pieces(&self) -> impl ExactSizeIterator<Item = Piece<'_>> {
        let (mut start, bytes) = (0, &self.bytes[..]);
        self.ends.iter().map(move |&end| Piece::new(bytes, std::mem::replace(&mut start, end), end))
    }

    pub fn extent(&self) -> Extent {
        let later = self.ends.iter().skip(1).zip(&self.ends).map(|(end, start)| end - start);
        Extent { total: self.bytes.len(), longest: later.fold(self.ends.first().copied().unwrap_or(0), usize::max) }
    }
}
