//! The decoder's public face.

use std::fmt;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use zeroparser::{Error, Frames, Reject};

use super::counts::Counts;
use super::pass::{Pass, State};
use super::target::Target;

/// Decodes records straight into Arrow columns. [`DecoderBuilder`](crate::DecoderBuilder) makes one.
///
/// Rows collect in the decoder until they are flushed. A bad record leaves no trace in any column,
/// and the decoder goes on.
pub struct Decoder {
    pub(super) state: State,
}

impl Decoder {
    /// The fields of the message that are not read because the target schema has no column for
    /// them, as paths such as `customer.address`. It is empty without a target schema.
    pub fn skipped_fields(&self) -> &[String] {
        self.state.batch.target.as_ref().map_or(&[], |target| &target.skipped_fields)
    }

    /// The columns of the target schema that are all null because the message has no field for them.
    pub fn unfilled_columns(&self) -> &[String] {
        self.state.batch.target.as_ref().map_or(&[], |target| &target.unfilled_columns)
    }

    /// Where the target schema may be filled otherwise than was meant, a sentence each: a column that found its field
    /// by number, for instance.
    pub fn target_warnings(&self) -> &[String] {
        self.state.batch.target.as_ref().map_or(&[], |target| &target.warnings)
    }

    /// The schema of every batch.
    pub fn schema(&self) -> SchemaRef {
        self.state.batch.schema.clone()
    }

    /// Decodes many records. This is the fast way in, since it works a column at a time.
    ///
    /// The iterator yields each batch as it fills, and each bad record or row, in order. It does the
    /// work as it is consumed. The rows left at its end wait for more, or for [`flush`](Self::flush).
    pub fn decode<'a>(&'a mut self, frames: &'a Frames) -> impl Iterator<Item = Result<RecordBatch, Reject>> + 'a {
        let mut pass = Pass::new(&mut self.state, frames);
        std::iter::from_fn(move || pass.next(&mut self.state, frames, usize::MAX))
    }

    /// Like [`decode`](Self::decode), but stops with the batch that makes `rows` rows, counting
    /// those that were waiting. No bad row after the last of them is reported.
    #[doc(hidden)]
    pub fn decode_up_to<'a>(
        &'a mut self,
        frames: &'a Frames,
        mut rows: usize,
    ) -> impl Iterator<Item = Result<RecordBatch, Reject>> + 'a {
        let mut pass = Pass::new(&mut self.state, frames);
        std::iter::from_fn(move || {
            let next = (rows > 0).then(|| pass.next(&mut self.state, frames, rows))??;
            rows = rows.saturating_sub(next.as_ref().map_or(0, RecordBatch::num_rows));
            Some(next)
        })
    }

    /// Decodes one record. After an error nothing of it has been added, even if it had good rows.
    ///
    /// It never ends a batch. An error of the kind [`BatchFull`](zeroparser::ErrorKind::BatchFull) says nothing against the record:
    /// call [`flush`](Self::flush), and push it again.
    pub fn push(&mut self, record: &[u8]) -> Result<(), Error> {
        self.state.push(record)
    }

    /// Takes all the rows so far. They are one batch or none, unless
    /// [`with_batch_bytes`](crate::DecoderBuilder::with_batch_bytes) splits them.
    #[must_use]
    pub fn flush(&mut self) -> Vec<RecordBatch> {
        let next = || match &mut self.state.cap {
            Some(cap) => cap.flush(&mut self.state.batch),
            None => (self.state.batch.rows > 0).then(|| self.state.batch.finish()),
        };
        std::iter::from_fn(next).collect()
    }

    /// What the good rows so far, flushed or not, have left out.
    pub fn counts(&self) -> Counts {
        let mut counts = self.state.batch.counts;
        counts.truncated_nanos += self.state.batch.target.as_ref().map_or(0, Target::truncated);
        counts
    }

    /// How many chunks of rows took the fast path, so that tests can tell that it ran.
    #[doc(hidden)]
    pub fn swept_chunks(&self) -> u64 {
        self.state.batch.notes.swept_chunks
    }
}

impl fmt::Debug for Decoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Decoder")
            .field("schema", &self.state.batch.schema)
            .field("rows", &self.state.batch.rows)
            .finish_non_exhaustive()
    }
}
