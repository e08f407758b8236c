//! Pushed records that are sure to be good, and wait to be decoded as a block.

use zeroparser::internal::Span;

use super::batch::{BLOCK_BYTES, Batch, Input, Rows};
use super::block::CHUNK;
use super::sieve::Sieve;

/// A larger record gains less from a block than its copy costs.
const LARGEST_RECORD: usize = BLOCK_BYTES / 8;

/// The most that a byte of a record adds to strings and to unknown fields that are kept.
const COPIED_BYTES: usize = 16;

/// Room after the last record, so that fixed-width loads can take it too.
const PADDING: usize = 64;

pub(super) struct Queue {
    sieve: Sieve,
    /// The most Arrow memory that one byte of a record can take.
    growth: usize,
    /// Fewer bytes of records than this are sure to fit the batch.
    room: usize,
    bytes: Vec<u8>,
    spans: Vec<Span>,
}

impl Queue {
    /// A queue, unless every record would be in doubt.
    #[inline(never)]
    pub fn new(batch: &Batch) -> Option<Self> {
        let mut widest_item = 0;
        let sieve = batch.sieve(&mut widest_item)?;
        Some(Self {
            sieve,
            growth: widest_item.saturating_add(COPIED_BYTES),
            room: 0,
            bytes: Vec::new(),
            spans: Vec::new(),
        })
    }

    /// Takes `record` if it is sure to be good and to fit the batch. If not, the queue is left empty.
    #[inline]
    pub fn offer(&mut self, record: &[u8], batch: &mut Batch) -> bool {
        if self.spans.is_empty() {
            self.room = batch.room_beside(CHUNK).map_or(0, |room| room / self.growth);
        }
        let end = self.bytes.len() + record.len();
        let is_taken =
            record.len() <= LARGEST_RECORD && end < self.room && self.sieve.passes(record, Span::new(0, record.len()));
        if is_taken {
            self.spans.push(Span::new(self.bytes.len(), end));
            self.bytes.extend_from_slice(record);
        }
        if !is_taken || self.spans.len() == CHUNK || end >= BLOCK_BYTES {
            self.drain(batch);
        }
        is_taken
    }

    /// Decodes the records that wait.
    #[inline(never)]
    pub fn drain(&mut self, batch: &mut Batch) {
        if self.spans.is_empty() {
            return;
        }
        self.bytes.extend([0; PADDING]);
        let rows = Rows { spans: &self.spans, pieces: &[], origin: None };
        let bad = batch.append(Input { data: &self.bytes, shared: None }, rows);
        assert!(bad.is_ok_and(|bad| bad.is_empty()), "only records that are good and fit are queued");
        self.bytes.clear();
        self.spans.clear();
    }
}
