//! A table's column of protobuf payloads, decoded beside the table's other columns.

mod join;
mod layout;
mod payloads;

use std::collections::VecDeque;

use arrow_array::{Array, RecordBatch};
use arrow_schema::{Schema, SchemaRef};
use zeroparser::{CaptureOptions, CaptureSummary, Reject};
use zeroparser_arrow::{Decoder, DecoderBuilder, MetaColumn};

use self::join::{Join, Row, null_rows};
use self::layout::{Layout, find, mismatch};
use self::payloads::Payloads;
pub use self::payloads::has_confluent_headers;
use crate::error::{Error, Result};

/// The most bad records that wait for their turn.
const WAITING_REJECTS: usize = 1024;

/// What a [`ColumnDecoder`] makes of a table.
#[derive(Clone, Debug)]
pub struct ColumnOptions {
    /// The column of payloads.
    pub column: String,
    /// The columns that stand beside the decoded ones. By default they are all the others.
    pub kept: Option<Vec<String>>,
    /// Whether a null payload gives a row, whose decoded columns are null.
    pub keeps_nulls: bool,
    /// These take the place of the decoder's own meta columns.
    pub meta: Vec<MetaColumn>,
    /// This takes the place of the decoder's own target schema. Kept columns fill what the message doesn't.
    pub target: Option<SchemaRef>,
    /// The rules for one record. The framing is not used.
    pub records: CaptureOptions,
    /// The most rows in a batch.
    pub batch_rows: usize,
    /// The most rows in all. No bad record after the last of them is reported.
    pub limit: usize,
}

/// Decodes the payloads of tables that have the first one's columns.
pub struct ColumnDecoder {
    decoder: Decoder,
    layout: Layout,
    options: ColumnOptions,
    /// The columns of the first table.
    known: Schema,
    file: String,
    payloads: Payloads,
    progress: Progress,
    null_payloads: u64,
}

/// What is left to give.
struct Progress {
    rows: usize,
    batch_rows: usize,
    /// Bad records wait for the rows before them, which may reach the limit.
    rejects: VecDeque<Reject>,
}

impl ColumnDecoder {
    /// Plans for `table`, with `builder` for the payloads.
    pub fn new(table: &Schema, builder: DecoderBuilder, options: ColumnOptions) -> Result<Self, Error> {
        payloads::check_type(table.field(find(table, &options.column)?).data_type(), &options.column)?;
        let (layout, decoder) = Layout::plan(table, builder, &options)?;
        let progress =
            Progress { rows: options.limit, batch_rows: options.batch_rows.max(1), rejects: VecDeque::new() };
        let payloads = Payloads::new(options.records.clone());
        Ok(Self {
            decoder,
            layout,
            options,
            known: table.clone(),
            file: String::new(),
            payloads,
            progress,
            null_payloads: 0,
        })
    }

    /// The schema of every batch.
    pub fn schema(&self) -> SchemaRef {
        self.layout.schema.clone()
    }

    /// What decodes the payloads, with its counts and what it says of a target.
    pub fn decoder(&self) -> &Decoder {
        &self.decoder
    }

    /// Each kept column that has another name in the result, with that name.
    pub fn renamed_columns(&self) -> impl Iterator<Item = (&String, &String)> {
        self.layout.kept.iter().map(|(name, field)| (name, field.name())).filter(|(name, new)| name != new)
    }

    /// Begins the table called `file`. It is refused if one of its columns would be lost.
    pub fn start(&mut self, file: &str, table: &Schema) -> Result<(), Error> {
        let column = &self.options.column;
        payloads::check_type(table.field(find(table, column)?).data_type(), column)?;
        let keeps_all = self.options.kept.is_none() && self.options.target.is_none();
        if let Some(new) =
            table.fields().iter().find(|field| keeps_all && self.known.fields().find(field.name()).is_none())
        {
            let why = "is not in the first input; give this input first, or choose columns with `with_keep_columns`";
            return Err(mismatch(format!("column {:?} {why}", new.name())));
        }
        (self.file, self.payloads) =
            (file.to_owned(), Payloads::new(self.options.records.clone().with_file_name(file)));
        Ok(())
    }

    /// Decodes the table's next batch, and hands the result and the bad records to `give`.
    /// A reject's [`record`](Reject::record) is the table's row.
    pub fn decode<E: From<Error>>(
        &mut self,
        batch: &RecordBatch,
        mut give: impl FnMut(Result<RecordBatch, Reject>) -> Result<(), E>,
    ) -> Result<(), E> {
        let (rows, step) =
            (batch.num_rows(), self.layout.rows_at_once(batch).map_err(|error| error.within(&self.file))?);
        (0..rows)
            .step_by(step)
            .try_for_each(|start| self.decode_part(&batch.slice(start, step.min(rows - start)), &mut give))
    }

    fn decode_part<E: From<Error>>(
        &mut self,
        batch: &RecordBatch,
        mut give: impl FnMut(Result<RecordBatch, Reject>) -> Result<(), E>,
    ) -> Result<(), E> {
        let Self { decoder, layout, options, file, payloads, progress, .. } = self;
        let in_file = |error: Error| error.within(&file);
        let values = payloads::of_batch(batch, &options.column).map_err(in_file)?;
        self.null_payloads += values.null_count() as u64;
        let nulls = if options.keeps_nulls { null_rows(&values) } else { Vec::new() }.into_iter().peekable();
        let kept = layout.kept_columns(batch).map_err(in_file)?;
        let mut join = Join { layout, file, first: payloads.rows, kept, nulls };
        let mut take = |decoded: Result<RecordBatch, Reject>| match decoded {
            Ok(decoded) => {
                let rows = join.rows(&decoded)?;
                progress.give(&join, &decoded, &rows, &mut give)
            }
            Err(reject) => {
                progress.rejects.push_back(reject);
                let is_crowded = progress.rejects.len() > WAITING_REJECTS;
                let oldest = progress.rejects.pop_front_if(|_| is_crowded).filter(|_| progress.rows > 0);
                oldest.map(Err).map_or(Ok(()), &mut give)
            }
        };
        payloads.split(&values, |frames| match frames {
            Ok(frames) => decoder.decode(&frames).try_for_each(&mut take),
            Err(reject) => take(Err(reject)),
        })?;
        decoder.flush().into_iter().map(Ok).try_for_each(take)?;
        let last: Vec<Row> = join.nulls.by_ref().map(|row| (row, None)).collect();
        progress.give(&join, &RecordBatch::new_empty(decoder.schema()), &last, &mut give)?;
        let has_room = progress.rows > 0;
        progress.rejects.drain(..).filter(|_| has_room).map(Err).try_for_each(give)
    }

    /// Whether the limit on rows has been reached.
    pub fn is_full(&self) -> bool {
        self.progress.rows == 0
    }

    /// The null payloads of all tables so far.
    pub fn null_payloads(&self) -> u64 {
        self.null_payloads
    }

    /// The schema ids and warnings of the current table.
    pub fn summary(&self) -> CaptureSummary {
        self.payloads.summary()
    }
}

impl Progress {
    fn give<E: From<Error>>(
        &mut self,
        join: &Join,
        decoded: &RecordBatch,
        rows: &[Row],
        give: &mut impl FnMut(Result<RecordBatch, Reject>) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut rows = &rows[..rows.len().min(self.rows)];
        self.rows -= rows.len();
        while !rows.is_empty() {
            let (now, later) = rows.split_at(join.fitting(&rows[..rows.len().min(self.batch_rows)])?);
            let last = join.first + u64::from(now[now.len() - 1].0);
            while let Some(reject) = self.rejects.pop_front_if(|reject| reject.record() <= last) {
                give(Err(reject))?;
            }
            give(Ok(join.batch(decoded, now)?))?;
            rows = later;
        }
        Ok(())
    }
}
