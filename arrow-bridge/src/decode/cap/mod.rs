//! Keeps each batch's IPC message under a cap.
//!
//! Rows collect in the decoder's [`Batch`] for as long as the memory they take proves that they fit.
//! Once it doesn't, they become arrays, which can be measured exactly, and pass to a [`Packer`].
//! That happens while the newest rows' records are still at hand, to be rejected if they are too large.

mod packer;
mod tally;

use std::ops::Range;

use arrow_array::RecordBatch;
use zeroparser::{Error, ErrorKind, SchemaError, SchemaErrorKind};

pub use packer::{Packer, data_bytes, longest};

use super::batch::{BadRows, Batch};
use tally::Tally;

pub(super) struct Cap {
    bytes: usize,
    packer: Packer,
    /// The tally of no rows.
    empty: Tally,
    /// The memory that the decoder's batch can take and still be sure to fit beside the packer's rows.
    headroom: usize,
    /// Whether a block has moved rows to the packer since the decoder last asked for a batch.
    has_moved: bool,
}

/// The type of [`Cap::new`].
pub(super) type NewCap = fn(usize, Option<usize>, &mut Batch) -> Result<Cap, SchemaError>;

impl Cap {
    /// `batch` is empty.
    pub fn new(bytes: usize, rows: Option<usize>, batch: &mut Batch) -> Result<Self, SchemaError> {
        let empty = Tally::default().with(&batch.finish(), 0..0);
        if empty.message_bytes() > bytes {
            let least = empty.message_bytes();
            let why = format!(
                "a batch of this schema takes {least} bytes with no rows, and the cap is {bytes} (`with_batch_bytes`)"
            );
            return Err(SchemaError::new(SchemaErrorKind::Limit, why));
        }
        let mut cap = Self { bytes, packer: Packer::new(bytes, rows), empty, headroom: 0, has_moved: false };
        cap.reckon();
        Ok(cap)
    }

    fn reckon(&mut self) {
        let tally = if self.packer.tally().rows > 0 { self.packer.tally() } else { &self.empty };
        self.headroom = self.bytes.saturating_sub(tally.message_bytes().saturating_add(tally.slack()));
    }

    fn is_due(&self, batch: &Batch) -> bool {
        batch.rows > 0 && (batch.spent >= self.headroom || batch.rows >= self.packer.room())
    }

    /// Call this after each block of `count` rows, whose `bad` ones are not in `batch`. Adds to those
    /// the rows that are over the cap by themselves.
    pub fn admit_block(&mut self, batch: &mut Batch, count: usize, bad: &mut BadRows) {
        if !self.is_due(batch) {
            return;
        }
        let first = batch.rows + bad.len() - count;
        let rows = batch.finish();
        let too_large = self.too_large(&rows, first..rows.num_rows());
        let indexes: Vec<_> =
            (0..count).filter(|index| bad.binary_search_by_key(index, |row| row.0).is_err()).collect();
        let mut start = 0;
        for (row, error) in too_large {
            self.packer.push(&rows.slice(start, row - start));
            bad.push((indexes[row - first], error));
            start = row + 1;
        }
        self.has_moved = true;
        bad.sort_by_key(|row| row.0);
        self.accept(&rows.slice(start, rows.num_rows() - start));
    }

    /// Call this after a record whose rows start at `first`. If one is over the cap, all are dropped.
    pub fn admit_record(&mut self, batch: &mut Batch, first: usize) -> Result<(), Error> {
        if !self.is_due(batch) {
            return Ok(());
        }
        let rows = batch.finish();
        let too_large = self.too_large(&rows, first..rows.num_rows()).into_iter().next();
        self.accept(&if too_large.is_some() { rows.slice(0, first) } else { rows });
        too_large.map_or(Ok(()), |(_, error)| Err(error))
    }

    /// Those of `rows` that don't fit a batch of their own, ascending.
    fn too_large(&self, batch: &RecordBatch, rows: Range<usize>) -> BadRows {
        let size = Tally::default().with(batch, rows.clone()).message_bytes();
        match rows.len() {
            _ if size <= self.bytes => Vec::new(),
            0 | 1 => {
                let cause = format!(
                    "the row alone makes a batch of {size} bytes, and the cap is {} (`with_batch_bytes`)",
                    self.bytes
                );
                rows.map(|row| (row, Error::new(ErrorKind::Limit, &cause).at(0))).collect()
            }
            count => {
                let middle = rows.start + count / 2;
                [rows.start..middle, middle..rows.end]
                    .into_iter()
                    .flat_map(|half| self.too_large(batch, half))
                    .collect()
            }
        }
    }

    fn accept(&mut self, rows: &RecordBatch) {
        self.packer.push(rows);
        self.reckon();
    }

    /// The rows that have left the decoder's batch and are not yet taken.
    pub fn rows(&self) -> usize {
        self.packer.held()
    }

    /// Whether decoding should pause for [`take_full`](Self::take_full).
    pub fn has_news(&self) -> bool {
        self.has_moved || self.packer.has_full()
    }

    /// Empties `batch`, whose rows are known to fit, unless a batch is full already. Takes a full one.
    pub fn take_full(&mut self, batch: &mut Batch) -> Option<RecordBatch> {
        self.has_moved = false;
        if !self.packer.has_full() && batch.rows > 0 {
            self.accept(&batch.finish());
        }
        self.packer.pop()
    }

    pub fn flush(&mut self, batch: &mut Batch) -> Option<RecordBatch> {
        let next = self.take_full(batch).or_else(|| self.packer.flush());
        self.reckon();
        next
    }
}
