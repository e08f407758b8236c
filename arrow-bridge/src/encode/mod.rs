//! Arrow columns to protobuf records.
//!
//! A table's schema is planned once into a tree of writers. A message is then written a block of
//! rows at a time, column by column: one pass bounds the size of a row, and a second writes each
//! column at a cursor per row. Nested messages and lists are written first, and are then bytes like any others.

mod casts;
mod embedded;
pub(crate) mod extensions;
mod field;
mod lists;
mod matching;
mod message;
mod numbers;
mod oneof;
mod output;
mod overlaps;
mod plan;
mod rows;
mod scaled;
mod sheet;
mod texts;
mod time;
mod value;
mod varints;

use std::fmt;

use arrow_array::{Array, ArrayRef, BinaryArray, RecordBatch, StructArray};
use arrow_buffer::{BooleanBufferBuilder, NullBuffer, OffsetBuffer};
use arrow_schema::{Fields, Schema};
use zeroparser::internal::wire::{DEEPEST, DEFAULT_MAX_DEPTH};
use zeroparser::{Error, ErrorKind, MessageType, SchemaError};

use self::message::Message;
use self::output::{Envelope, Runs};
use self::plan::Planner;
use self::rows::Rows;
use self::value::Workspace;
use crate::TimeUnit;

/// What the offsets of a `BinaryArray` can address.
const MAX_BATCH_MEMORY: usize = i32::MAX as usize;

/// How a column finds its field.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum MatchBy {
    /// By its `protobuf.field_number` metadata if it has any, and otherwise by name. A column whose
    /// name is that of a field with another number is an error.
    #[default]
    Auto,
    /// By name alone.
    Name,
    /// By its metadata if it has any, whatever its name.
    Number,
}

/// Sets up an [`Encoder`].
#[derive(Clone, Debug)]
#[must_use]
pub struct EncoderBuilder {
    message: MessageType,
    match_by: MatchBy,
    ignore_extra_columns: bool,
    time_unit: Option<TimeUnit>,
    max_depth: usize,
    max_batch_memory: usize,
}

impl EncoderBuilder {
    /// Starts with the defaults, for tables whose rows are `message`.
    pub fn new(message: &MessageType) -> Self {
        Self {
            message: message.clone(),
            match_by: MatchBy::Auto,
            ignore_extra_columns: false,
            time_unit: None,
            max_depth: DEFAULT_MAX_DEPTH,
            max_batch_memory: MAX_BATCH_MEMORY,
        }
    }

    /// Sets how a column finds its field.
    pub fn with_match_by(mut self, match_by: MatchBy) -> Self {
        self.match_by = match_by;
        self
    }

    /// Leaves out columns that match no field, where the default is to refuse the table.
    pub fn with_ignore_extra_columns(mut self, ignore: bool) -> Self {
        self.ignore_extra_columns = ignore;
        self
    }

    /// Sets the unit of plain integers that stand for a time: in a column whose field is a `Timestamp`
    /// or `Duration`, and in an integer field whose column holds times. Without it, both are refused.
    pub fn with_time_unit(mut self, unit: TimeUnit) -> Self {
        self.time_unit = Some(unit);
        self
    }

    /// Sets how many levels of messages a row may hold below its own: 100 by default, and 500 at most.
    pub fn with_max_depth(mut self, levels: usize) -> Self {
        self.max_depth = levels.min(DEEPEST);
        self
    }

    /// Caps the bytes of a batch's records, and of each working buffer. The default, 2 GiB, is also
    /// the most that a `BinaryArray` holds.
    pub fn with_max_batch_memory(mut self, bytes: usize) -> Self {
        self.max_batch_memory = bytes.min(MAX_BATCH_MEMORY);
        self
    }

    /// Plans the encoding of tables that have `schema`.
    ///
    /// # Errors
    ///
    /// A column matches no field, matches the same field as another, or has a type that can't hold
    /// its field.
    pub fn build(&self, schema: &Schema) -> Result<Encoder, SchemaError> {
        let mut planner = Planner::new(self);
        let root = planner.root(schema.fields())?;
        let workspace = Workspace::new(self.max_batch_memory);
        Ok(Encoder { columns: schema.fields().clone(), root, workspace, notes: planner.into_notes() })
    }
}

/// Turns each row of a table into a protobuf record, with its fields in number order.
///
/// ```
/// use std::sync::Arc;
///
/// use zeroparser::Schema;
/// use zeroparser_arrow::EncoderBuilder;
/// use zeroparser_arrow::arrow_array::{ArrayRef, Int64Array, RecordBatch};
///
/// let text = "syntax = 'proto3'; message Item { uint32 count = 1; }";
/// let item = Schema::from_sources([("item.proto", text)])?.message("Item")?;
/// let counts: ArrayRef = Arc::new(Int64Array::from(vec![150, -1]));
/// let batch = RecordBatch::try_from_iter([("count", counts)])?;
///
/// let mut encoder = EncoderBuilder::new(&item).build(&batch.schema())?;
/// let (records, bad_rows) = encoder.encode(&batch)?;
/// assert_eq!(records.value(0), [0x08, 0x96, 0x01]);
/// assert_eq!(bad_rows[0].to_string(), "row 1, column count: -1 is out of range for uint32");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Encoder {
    columns: Fields,
    root: Message,
    workspace: Workspace,
    notes: matching::Notes,
}

impl Encoder {
    /// Gives one record per row, and the bad rows in order. The record of a bad row is null.
    ///
    /// # Errors
    ///
    /// The batch's columns are not those that the encoder was built for, or its records are past
    /// the memory limit: the kind is then [`ErrorKind::Limit`], and slices of the batch may fit.
    pub fn encode(&mut self, batch: &RecordBatch) -> Result<(BinaryArray, Vec<BadRow>), Error> {
        self.check_columns(batch.schema_ref().fields())?;
        self.encode_rows(batch.columns(), batch.num_rows(), None)
    }

    /// Like [`encode`](Self::encode), for a struct column. A null struct gives a null record.
    pub fn encode_column(&mut self, column: &StructArray) -> Result<(BinaryArray, Vec<BadRow>), Error> {
        self.check_columns(column.fields())?;
        self.encode_rows(column.columns(), column.len(), column.nulls())
    }

    /// The columns that are left out: those that the decoder added as context, and those that
    /// [`with_ignore_extra_columns`](EncoderBuilder::with_ignore_extra_columns) let pass.
    pub fn ignored_columns(&self) -> &[String] {
        &self.notes.ignored
    }

    /// Each column that was matched by number to a field of another name, with that name.
    pub fn renamed_columns(&self) -> &[(String, String)] {
        &self.notes.renamed
    }

    fn check_columns(&self, columns: &Fields) -> Result<(), Error> {
        let same = |(a, b): (&arrow_schema::FieldRef, &arrow_schema::FieldRef)| {
            a.name() == b.name() && a.data_type() == b.data_type()
        };
        if columns.len() == self.columns.len() && columns.iter().zip(&self.columns).all(same) {
            return Ok(());
        }
        Err(Error::new(ErrorKind::Unrepresentable, "the columns are not those that the encoder was built for"))
    }

    fn encode_rows(
        &mut self,
        columns: &[ArrayRef],
        count: usize,
        nulls: Option<&NullBuffer>,
    ) -> Result<(BinaryArray, Vec<BadRow>), Error> {
        let valid: Option<Vec<usize>> = nulls.map(|nulls| nulls.valid_indices().collect());
        let rows = valid.as_deref().map_or(Rows::from(0..count), Rows::Picked);
        let mut runs = Runs::default();
        let mut faults = self.root.append_rows(columns, rows, &mut runs, &mut self.workspace)?;
        self.workspace.afford(runs.bytes.len())?;
        faults.sort_by_key(|fault| fault.slot);
        faults.dedup_by_key(|fault| fault.slot);
        let bad: Vec<_> = faults.into_iter().map(|f| BadRow { row: rows.get(f.slot), error: f.error }).collect();
        if bad.is_empty() && nulls.is_none() {
            return Ok((binary_array(runs, None), bad));
        }

        let mut validity = BooleanBufferBuilder::new(count);
        validity.append_n(count, false);
        rows.iter().for_each(|row| validity.set_bit(row, true));
        bad.iter().for_each(|bad| validity.set_bit(bad.row, false));
        let mut kept = Runs::default();
        for (row, record) in rows.iter().zip(runs.pieces()).filter(|(row, _)| validity.get_bit(*row)) {
            kept.ends.resize(row, kept.bytes.len());
            kept.push(Envelope::default(), record.bytes());
        }
        kept.ends.resize(count, kept.bytes.len());
        Ok((binary_array(kept, Some(validity.finish().into())), bad))
    }
}

fn binary_array(runs: Runs, nulls: Option<NullBuffer>) -> BinaryArray {
    let offsets = std::iter::once(0).chain(runs.ends.iter().map(|&end| end as i32));
    BinaryArray::new(OffsetBuffer::new(offsets.collect()), runs.bytes.into(), nulls)
}

impl fmt::Debug for Encoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Encoder").field("columns", &self.columns).finish_non_exhaustive()
    }
}

/// A row that is no valid message, with the first fault found in it.
#[derive(Clone, Debug)]
pub struct BadRow {
    row: usize,
    error: Error,
}

impl BadRow {
    /// The row's position in its batch, from 0.
    pub fn row(&self) -> usize {
        self.row
    }

    /// The column at fault, such as `items.sku`.
    pub fn column(&self) -> &str {
        self.error.field_path()
    }

    /// What is wrong. Its offset, if any, is within the column's value.
    pub fn error(&self) -> &Error {
        &self.error
    }
}

impl fmt::Display for BadRow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "row {}, column {}: {}", self.row, self.column(), self.error.cause())
    }
}

impl std::error::Error for BadRow {}
