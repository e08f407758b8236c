//! What the columns share while one block of rows is decoded.

use arrow_buffer::Buffer;
use zeroparser::internal::Span;
use zeroparser::internal::wire::{Accelerated, CACHE_LINE, Cpu};
use zeroparser::{Error, ErrorKind};

use super::table::Rounds;

/// The most rows that a table decodes at once. A row of a chunk fits a `u8`.
pub(crate) const CHUNK: usize = 256;

/// Arrow's 32-bit offsets count this far.
pub(crate) const MAX_OFFSET: usize = i32::MAX as usize;

/// What a fault is charged, so that a record made of faults can't take unbounded memory.
const FAULT_BYTES: usize = 256;

/// The input and the findings of one block.
pub(crate) struct Block<'a> {
    /// The buffer that every span refers to.
    pub data: &'a [u8],
    /// The same bytes, if view columns may point into them.
    pub shared: Option<&'a Buffer>,
    /// Whether tables may sweep. That needs rows to follow each other in the buffer.
    pub may_sweep: bool,
    /// The instructions that nested stores may use.
    pub accelerated: Option<Accelerated>,
    /// How far on in the buffer the next block is. It is fetched during the work on this one.
    pub ahead: usize,
    pub budget: Budget,
    pub notes: &'a mut Notes,
}

/// Findings. The vectors are reused from block to block.
#[derive(Default)]
pub(crate) struct Notes {
    pub faults: Vec<Fault>,
    /// The chunks that were swept, in all blocks so far.
    pub swept_chunks: u64,
    /// What a row takes in the columns that the batch has touched so far.
    pub touched_width: usize,
    /// A stack of the unknown fields of the tables being decoded. Each table drains its own.
    pub unknown: Vec<UnknownField>,
    /// The bytes of every unknown field, which count unless their row turns out bad.
    pub unknown_seen: Vec<Span>,
    /// A position inside every time value that lost nanoseconds, likewise.
    pub truncated: Vec<usize>,
    /// The rows of such values that are numbers, whose positions are not kept. Their table gives them one.
    pub truncated_rows: Vec<usize>,
    /// Scratch space that the sweeps of all tables share.
    pub rounds: Rounds,
}

impl Notes {
    pub fn clear(&mut self) {
        self.faults.clear();
        self.unknown.clear();
        self.unknown_seen.clear();
        self.truncated.clear();
        self.truncated_rows.clear();
    }

    /// One error for each bad row, counted from `first`: the earliest that keeps it from parsing,
    /// or else the earliest.
    pub fn take_bad_rows(&mut self, first: usize) -> Vec<(usize, Error)> {
        // A message that is cut short is at fault where the next field starts, so the inner one goes first.
        let place = |error: &Error| (error.offset(), std::cmp::Reverse(error.field_path().len()));
        self.faults.sort_by_key(|fault| (fault.row, !fault.is_in_the_wire(), place(&fault.error)));
        self.faults.dedup_by_key(|fault| fault.row);
        self.faults.drain(..).map(|fault| (fault.row - first, fault.error)).collect()
    }
}

/// Why a row is bad. Decoding goes on past it, and the row is removed when the block ends.
pub(crate) struct Fault {
    /// A row of the table being decoded. A list turns its items' rows into its own.
    pub row: usize,
    /// Its offset counts from the start of the block's buffer.
    pub error: Error,
}

impl Fault {
    /// Whether the record would not parse. Other faults count only for values that survive merging.
    pub fn is_in_the_wire(&self) -> bool {
        matches!(self.error.kind(), ErrorKind::Malformed | ErrorKind::Utf8 | ErrorKind::Limit)
    }
}

pub(crate) struct UnknownField {
    pub row: usize,
    pub number: u32,
    /// The whole field; or, for `unlisted`, one byte of its packed run that gives its place in order.
    pub span: Span,
    /// An unlisted value in a packed run of a closed enum, which has no field of its own on the wire.
    pub unlisted: Option<u64>,
}

/// The Arrow memory of the batch so far. Columns that no record has touched count in full, since
/// whoever reads the batch sees them in full.
#[derive(Clone, Copy)]
pub(crate) struct Budget {
    pub spent: usize,
    pub limit: usize,
    /// Once set, columns stop growing, and the block is rolled back.
    pub is_exceeded: bool,
}

impl Budget {
    /// Whether `bytes` more would be within the limit.
    pub fn allows(&self, bytes: usize) -> bool {
        !self.is_exceeded && bytes <= self.limit.saturating_sub(self.spent)
    }

    /// Takes `bytes` for a buffer whose offsets will then reach `offset`, if both fit.
    #[must_use]
    pub fn charge(&mut self, bytes: usize, offset: usize) -> bool {
        self.is_exceeded = !self.allows(bytes) || offset > MAX_OFFSET;
        self.spent = self.spent.saturating_add(bytes);
        !self.is_exceeded
    }

    /// Takes `count` more rows of the given width, which makes `total`.
    #[must_use]
    pub fn charge_rows(&mut self, width: Width, count: usize, total: usize) -> bool {
        self.charge(width.sum.saturating_mul(count), width.reach.max(1).saturating_mul(total))
    }
}

/// The bytes that a row takes whatever its record holds.
#[derive(Clone, Copy, Default)]
pub(crate) struct Width {
    pub sum: usize,
    /// The most that a row adds to any one column's offsets.
    pub reach: usize,
}

impl Width {
    pub fn fixed(bytes: usize) -> Self {
        Self { sum: bytes, reach: 0 }
    }

    /// That of a text column whose values have at most `bytes`.
    pub fn text(bytes: usize) -> Self {
        Self { sum: bytes + 4, reach: bytes }
    }

    pub fn and(self, other: Self) -> Self {
        Self { sum: self.sum.saturating_add(other.sum), reach: self.reach.max(other.reach) }
    }
}

impl Block<'_> {
    /// A function that fetches the part of the next block that corresponds to a span of this one.
    /// Sweeps fetch only where fields start, so whoever reads long values does the rest.
    #[inline]
    pub fn fetcher<C: Cpu>(&self, cpu: C) -> impl Fn(Span) + use<C> {
        let (ahead, most) = (self.data.as_ptr().wrapping_add(self.ahead), self.ahead);
        #[inline(always)]
        move |span: Span| {
            for line in 0..span.len().min(most).div_ceil(4 * CACHE_LINE) {
                (0..4).for_each(|part| cpu.prefetch(ahead.wrapping_add(span.start() + (4 * line + part) * CACHE_LINE)));
            }
        }
    }

    /// Marks `row` of the table being decoded as bad.
    #[cold]
    pub fn fault(&mut self, row: usize, error: Error) {
        if self.notes.faults.len() < CHUNK || self.budget.charge(FAULT_BYTES, 0) {
            self.notes.faults.push(Fault { row, error });
        }
    }

    /// Marks `row` as holding, at `at` in the field `path`, a value that its column can't.
    #[cold]
    pub fn unrepresentable(&mut self, row: usize, at: usize, path: &str, cause: impl Into<String>) {
        self.fault(row, Error::new(ErrorKind::Unrepresentable, cause).at(at).within(path));
    }
}

/// One column's share of a chunk of rows.
#[derive(Clone, Copy)]
pub(crate) struct Chunk<'a> {
    /// The column's row for the first cell.
    pub first: usize,
    /// For each row a number's bits, the span of a string or message, or a list's count of `runs`.
    /// Zero stands for an absent value of any kind.
    pub cells: &'a [u64],
    /// For each row, 1 if it has the field. Empty for the items of a list, which are all present.
    pub present: &'a [u8],
    /// The further pieces of messages that occur more than once, by row.
    pub pieces: &'a [(u8, Span)],
    /// The spans of a list's elements or packed runs, by row.
    pub runs: &'a [u64],
}

impl<'a> Chunk<'a> {
    /// Rows that are all present and each in one piece.
    pub fn of(first: usize, cells: &'a [u64]) -> Self {
        Self { first, cells, present: &[], pieces: &[], runs: &[] }
    }

    pub fn rows(&self) -> std::ops::Range<usize> {
        self.first..self.first + self.cells.len()
    }

    pub fn is_present(&self, index: usize) -> bool {
        self.present.get(index) != Some(&0)
    }

    /// Every piece of the message in the cell `index`.
    pub fn pieces_of(&self, index: usize) -> impl Iterator<Item = Span> + use<'a> {
        let further = &self.pieces[self.pieces.partition_point(|piece| usize::from(piece.0) < index)..];
        let further = further.iter().take_while(move |piece| usize::from(piece.0) == index);
        [Span(self.cells[index])].into_iter().chain(further.map(|piece| piece.1))
    }
}
