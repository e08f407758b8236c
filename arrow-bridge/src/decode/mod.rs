//! Wire bytes to Arrow columns.

mod batch;
mod block;
mod builder;
mod cap;
mod column;
mod convert;
mod flatten;
mod keep;
mod meta;
mod payloads;
mod plan;
mod reader;
mod rows;
mod run;
mod store;
mod table;
mod target;

use std::fmt;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use zeroparser::internal::{Span, check_size};
use zeroparser::{Error, ErrorKind, Frames, Reject, SchemaError};

pub use builder::DecoderBuilder;
pub use cap::{Packer, data_bytes, longest};
pub use reader::Reader;

use batch::{Batch, Full, Input, Rows};
use cap::Cap;
use keep::Kept;
use meta::Meta;
use plan::{Place, Planner, Selection, resolve};
use rows::{Found, RowPath};
use run::{Event, Run};
use target::Target;

const DEFAULT_BATCH_ROWS: usize = 8192;

/// Decodes records straight into Arrow columns. [`DecoderBuilder`] makes one.
///
/// Rows collect in the decoder until they are flushed. A bad record leaves no trace in any column,
/// and the decoder goes on.
pub struct Decoder {
    batch: Batch,
    path: Option<RowPath>,
    found: Found,
    batch_rows: usize,
    cap: Option<Cap>,
}

impl Decoder {
    fn new(options: &DecoderBuilder) -> Result<Self, SchemaError> {
        let (root, mut planner) = (&options.message, Planner::new(&options.mapping));
        let mut path = options.rows.as_ref().map(|path| RowPath::new(root, path, &options.mapping)).transpose()?;
        let (row, depth) = path.as_ref().map_or((root, 0), |path| (&path.row, path.levels.len()));
        let (row, place) = (row.clone(), Place { path: String::new(), depth });
        let mut batch = if let Some((schema, plan)) = &options.target_schema {
            let (target, table, kept, meta) = plan(schema, options, (&row, &place), path.as_mut(), &mut planner)?;
            Batch::new(table, kept, meta, Some(target), options)?
        } else {
            let mut selection = Selection::default();
            for path in &options.select {
                selection.add(&resolve(&row, path, "`with_select`")?);
            }
            let table = planner.table(&row, &selection, &place)?;
            let kept = options.keep.iter().map(|kept| Kept::new(root, kept, path.as_mut(), &mut planner));
            let kept = kept.collect::<Result<_, _>>()?;
            let meta = options.meta.iter().map(|&column| Meta::new(column, &planner)).collect();
            Batch::new(table, kept, meta, None, options)?
        };
        let cap = options.batch_bytes.map(|(bytes, new)| new(bytes, options.batch_rows, &mut batch)).transpose()?;
        let batch_rows = options.batch_rows.unwrap_or(DEFAULT_BATCH_ROWS);
        Ok(Self { batch, path, found: Found::default(), batch_rows, cap })
    }

    /// The fields of the message that are not read because the target schema has no column for
    /// them, as paths such as `customer.address`. It is empty without a target schema.
    pub fn skipped_fields(&self) -> &[String] {
        self.batch.target.as_ref().map_or(&[], |target| &target.skipped_fields)
    }

    /// The columns of the target schema that are all null because the message has no field for them.
    pub fn unfilled_columns(&self) -> &[String] {
        self.batch.target.as_ref().map_or(&[], |target| &target.unfilled_columns)
    }

    /// The schema of every batch.
    pub fn schema(&self) -> SchemaRef {
        self.batch.schema.clone()
    }

    /// Decodes many records. This is the fast way in, since it works a column at a time.
    ///
    /// The iterator yields each batch as it fills, and each bad record or row, in order. It does the
    /// work as it is consumed. The rows left at its end wait for more, or for [`flush`](Self::flush).
    pub fn decode<'a>(&'a mut self, frames: &'a Frames) -> impl Iterator<Item = Result<RecordBatch, Reject>> + 'a {
        let mut run = Run::new(self, frames);
        std::iter::from_fn(move || run.next(self, frames, usize::MAX))
    }

    /// Like [`decode`](Self::decode), but stops with the batch that makes `rows` rows, counting
    /// those that were waiting. No bad row after the last of them is reported.
    #[doc(hidden)]
    pub fn decode_up_to<'a>(
        &'a mut self,
        frames: &'a Frames,
        mut rows: usize,
    ) -> impl Iterator<Item = Result<RecordBatch, Reject>> + 'a {
        let mut run = Run::new(self, frames);
        std::iter::from_fn(move || {
            let next = (rows > 0).then(|| run.next(self, frames, rows))??;
            rows = rows.saturating_sub(next.as_ref().map_or(0, RecordBatch::num_rows));
            Some(next)
        })
    }

    /// Decodes one record. After an error nothing of it has been added, even if it had good rows.
    ///
    /// It never ends a batch. An error of the kind [`ErrorKind::BatchFull`] says nothing against the record:
    /// call [`flush`](Self::flush), and push it again.
    pub fn push(&mut self, record: &[u8]) -> Result<(), Error> {
        let (rows, counts) = (self.batch.rows, self.batch.counts);
        self.push_rows(record)?;
        let Some(cap) = &mut self.cap else { return Ok(()) };
        cap.settle_record(&mut self.batch, rows).inspect_err(|_| self.batch.counts = counts)
    }

    fn push_rows(&mut self, record: &[u8]) -> Result<(), Error> {
        check_size(record)?;
        if self.path.is_some() || self.batch.tells_origin() {
            return self.push_framed(record);
        }
        let rows = Rows { spans: &[Span::new(0, record.len())], pieces: &[], origin: None };
        match self.batch.append(Input { data: record, shared: None }, rows) {
            Ok(bad) => bad.into_iter().next().map_or(Ok(()), |(_, error)| Err(error)),
            Err(Full) => Err(self.no_room()),
        }
    }

    fn push_framed(&mut self, record: &[u8]) -> Result<(), Error> {
        let frames = Frames::from_records([record])?;
        let (rows, spent, counts) = (self.batch.rows, self.batch.spent, self.batch.counts);
        // The record must stay in the batch, to be taken back whole.
        let cap = self.cap.take();
        let event = Run::new(self, &frames).advance(self, &frames, usize::MAX, usize::MAX);
        self.cap = cap;
        let Some(event) = event else { return Ok(()) };
        self.batch.truncate(rows);
        (self.batch.spent, self.batch.counts) = (spent, counts);
        Err(match event {
            Event::Full => self.no_room(),
            Event::Rejected(reject) => self.place_in_record(&reject),
        })
    }

    /// A bad row's error, with its offset and path from the record's root.
    fn place_in_record(&self, reject: &Reject) -> Error {
        let (error, level) = (reject.error().clone(), self.path.as_ref().and_then(|path| path.levels.last()));
        match (reject.row(), level) {
            (Some(row), Some(level)) => {
                let start = self.found.rows[row as usize].start();
                error.at(start + reject.at()).within(&level.place.of(&level.field).path)
            }
            _ => error,
        }
    }

    fn no_room(&self) -> Error {
        match self.batch.rows {
            0 => self.batch.too_large(),
            _ => Error::new(
                ErrorKind::BatchFull,
                "the batch has reached the limit on its memory; flush it, and push the record again",
            ),
        }
    }

    /// Takes all the rows so far. They are one batch or none, unless
    /// [`with_batch_bytes`](DecoderBuilder::with_batch_bytes) splits them.
    #[must_use]
    pub fn flush(&mut self) -> Vec<RecordBatch> {
        let next = || match &mut self.cap {
            Some(cap) => cap.flush(&mut self.batch),
            None => (self.batch.rows > 0).then(|| self.batch.finish()),
        };
        std::iter::from_fn(next).collect()
    }

    /// What the good rows so far, flushed or not, have left out.
    pub fn counts(&self) -> Counts {
        let mut counts = self.batch.counts;
        counts.truncated_nanos += self.batch.target.as_ref().map_or(0, Target::truncated);
        counts
    }
}

impl fmt::Debug for Decoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Decoder")
            .field("schema", &self.batch.schema)
            .field("rows", &self.batch.rows)
            .finish_non_exhaustive()
    }
}

/// What a decoder has met that its columns don't show.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    unknown_fields: u64,
    unknown_bytes: u64,
    bytes: u64,
    truncated_nanos: u64,
}

impl Counts {
    fn add_unknown<'a>(&mut self, fields: impl Iterator<Item = &'a Span>) {
        for field in fields {
            self.unknown_fields += 1;
            self.unknown_bytes += field.len() as u64;
        }
    }

    /// Fields that the schema lacks, and unlisted values of closed enums. Those inside fields that
    /// are skipped, or held as bytes, are not seen.
    pub fn unknown_fields(&self) -> u64 {
        self.unknown_fields
    }

    /// The bytes of the unknown fields.
    pub fn unknown_bytes(&self) -> u64 {
        self.unknown_bytes
    }

    /// The other bytes of the rows.
    #[doc(hidden)]
    pub fn known_bytes(&self) -> u64 {
        self.bytes.saturating_sub(self.unknown_bytes)
    }

    /// Timestamps and durations that were finer than their column's unit. Those that a target
    /// schema makes from integers count once their batch is taken.
    pub fn truncated_nanos(&self) -> u64 {
        self.truncated_nanos
    }
}
