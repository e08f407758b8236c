//! The batch being filled: it takes a block of rows at a time, and ends up with only the good ones.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, RecordBatch, RecordBatchOptions};
use arrow_buffer::Buffer;
use arrow_schema::{Schema, SchemaRef};
use zeroparser::internal::Span;
use zeroparser::internal::wire::{Accelerated, Cpu, Portable};
use zeroparser::{Error, ErrorKind, Frames, SchemaError};

use super::block::{Block, Budget, CHUNK, Chunk, MAX_OFFSET, Notes, Width};
use super::column::Conversion;
use super::counts::Counts;
use super::flatten::{flatten_array, flatten_field};
use super::keep::Kept;
use super::meta::Meta;
use super::plan::refuse_clashes;
use super::rows::Found;
use super::settings::Settings;
use super::sieve::Sieve;
use super::store::{Nested, Zeros};
use super::table::Table;
use super::target::Target;

/// A block holds about this much input, so that it stays in cache while its columns are filled.
pub(super) const BLOCK_BYTES: usize = 160 << 10;

pub(super) struct Batch {
    pub schema: SchemaRef,
    pub rows: usize,
    /// Arrow memory so far.
    pub spent: usize,
    pub counts: Counts,
    pub target: Option<Target>,
    table: Table,
    kept: Vec<Kept>,
    meta: Vec<Meta>,
    /// Columns that are made from two others, given by their indexes. They come last.
    derived: Vec<([usize; 2], Derive)>,
    width: Width,
    flatten: bool,
    limit: usize,
    may_sweep: bool,
    accelerated: Option<Accelerated>,
    pub notes: Notes,
    cells: Vec<u64>,
    zeros: Zeros,
}

/// Makes a nullable column of 64-bit values from two others.
pub(super) type Derive = fn(&dyn Array, &dyn Array) -> ArrayRef;

/// The bytes that rows refer to.
#[derive(Clone, Copy)]
pub(super) struct Input<'a> {
    pub data: &'a [u8],
    /// The same bytes, if view columns may keep them.
    pub shared: Option<&'a Buffer>,
}

impl<'a> Input<'a> {
    /// A block with no findings yet, in a batch that has `spent` of its `limit`.
    fn block(self, spent: usize, limit: usize, notes: &'a mut Notes) -> Block<'a> {
        notes.clear();
        let budget = Budget { spent, limit, is_exceeded: false };
        Block { data: self.data, shared: self.shared, may_sweep: false, accelerated: None, ahead: 0, budget, notes }
    }
}

/// At most [`CHUNK`] rows, which follow each other in the input.
#[derive(Clone, Copy)]
pub(super) struct Rows<'a> {
    pub spans: &'a [Span],
    pub pieces: &'a [(u8, Span)],
    /// Where they came from, unless no column tells.
    pub origin: Option<Origin<'a>>,
}

#[derive(Clone, Copy)]
pub(super) struct Origin<'a> {
    pub frames: &'a Frames,
    /// The walk that found the rows. Without one, rows are frames.
    pub found: Option<&'a Found>,
    /// The index of the first row in the walk, or in the frames.
    pub start: usize,
}

/// The rows would take the batch past its limit. None of them was added.
pub(super) struct Full;

/// Bad rows by their index in the block, ascending. Offsets count from the start of the input.
pub(super) type BadRows = Vec<(usize, Error)>;

/// How many of `spans` make a block: at least one, and at most `most`.
pub(super) fn block_len(spans: &[Span], most: usize) -> usize {
    let spans = &spans[..spans.len().min(most).min(CHUNK)];
    let fits = |span: &Span| span.end() - spans[0].start() <= BLOCK_BYTES;
    if spans.last().is_some_and(fits) {
        return spans.len();
    }
    match spans.partition_point(fits) {
        // Sweeps take messages by sixteens or by eights.
        count @ 64.. => count / 16 * 16,
        count @ 8.. => count / 8 * 8,
        count => count.max(1),
    }
}

impl Batch {
    pub fn new(
        table: Table,
        kept: Vec<Kept>,
        meta: Vec<Meta>,
        target: Option<Target>,
        settings: &Settings,
    ) -> Result<Self, SchemaError> {
        let flatten = settings.flatten && target.is_none();
        let mut fields = Vec::new();
        let own = table.fields().iter().map(|field| &**field);
        for field in own.chain(kept.iter().map(|kept| &kept.field)).chain(meta.iter().map(|meta| &meta.field)) {
            let first = fields.len();
            match flatten {
                true => flatten_field(field, &mut fields),
                false => fields.push(Arc::new(field.clone())),
            }
            if field.metadata().contains_key(crate::names::CONTEXT) {
                for leaf in &mut fields[first..] {
                    Arc::make_mut(leaf).set_metadata(field.metadata().clone());
                }
            }
        }
        let (schema, unfilled) = match &target {
            Some(target) => (target.schema.clone(), target.shape.width()),
            None => {
                refuse_clashes(fields.iter().map(|field| field.name()), "the table")?;
                (Arc::new(Schema::new(fields)), Width::default())
            }
        };
        // Defaults are filled in after the offsets were checked, so the whole batch must fit them.
        let most = if settings.mapping.defaults == crate::Defaults::Fill { MAX_OFFSET } else { usize::MAX };
        Ok(Self {
            schema,
            rows: 0,
            spent: 0,
            counts: Counts::default(),
            width: meta.iter().fold(table.width().and(unfilled), |width, meta| width.and(meta.column.width())),
            target,
            table,
            kept,
            meta,
            derived: Vec::new(),
            flatten,
            limit: settings.max_batch_memory.min(most),
            may_sweep: settings.fast_paths,
            accelerated: settings.cpu.filter(|_| settings.fast_paths),
            notes: Notes::default(),
            cells: Vec::new(),
            zeros: Zeros::default(),
        })
    }

    pub fn with_derived(self, derived: Vec<([usize; 2], Derive)>) -> Self {
        Self { width: self.width.and(Width::fixed(9 * derived.len())), derived, ..self }
    }

    /// The part of `spent` that untouched columns never take. A very wide table is allowed this much
    /// more before its batch ends, since every batch costs an array for each column.
    pub fn unsure_bytes(&self) -> usize {
        const MOST: usize = 448 << 20;
        self.width.sum.saturating_mul(self.rows).min(self.spent).min(MOST)
    }

    /// What the rows take in the columns that they have touched, without strings and items.
    pub fn touched_bytes(&self) -> usize {
        self.notes.touched_width.min(self.width.sum).saturating_mul(self.rows)
    }

    /// The bytes that the strings and items of `rows` more rows are sure to have room for, if the rows themselves do.
    pub fn room_beside(&self, rows: usize) -> Option<usize> {
        let spent = self.width.sum.saturating_mul(rows).saturating_add(self.spent);
        // No offset is more than the memory that is spent.
        self.limit.min(MAX_OFFSET).checked_sub(spent).filter(|_| self.rows + rows <= MAX_OFFSET)
    }

    /// See [`Table::sieve`].
    pub fn sieve(&self, widest_item: &mut usize) -> Option<Sieve> {
        self.may_sweep.then(|| self.table.sieve(widest_item))?
    }

    pub fn tells_origin(&self) -> bool {
        !self.meta.is_empty()
    }

    /// Adds the good ones of `rows`, and returns the bad.
    pub fn append(&mut self, input: Input, rows: Rows) -> Result<BadRows, Full> {
        let bad = self.append_all(input, rows)?;
        self.count(rows, &bad);
        if !bad.is_empty() {
            self.remove(&bad.iter().map(|&(index, _)| self.rows + index..self.rows + index + 1).collect::<Vec<_>>());
        }
        self.rows += rows.spans.len() - bad.len();
        if self.rows == 0 {
            self.spent = 0;
        }
        Ok(bad)
    }

    /// Adds a row for each of `rows`, to be null if it is bad or `is_null`. Returns the bad ones.
    pub fn append_or_blank(
        &mut self,
        input: Input,
        rows: Rows,
        is_null: impl Fn(usize) -> bool,
    ) -> Result<BadRows, Full> {
        let spent = self.spent;
        let mut bad = self.append_all(input, rows)?;
        bad.retain(|row| !is_null(row.0));
        self.count(rows, &bad);
        if !bad.is_empty() {
            self.truncate(self.rows);
            self.spent = spent;
            let mut spans = rows.spans.to_vec();
            for &(index, _) in &bad {
                spans[index] = Span::new(spans[index].start(), spans[index].start());
            }
            self.append_all(input, Rows { spans: &spans, ..rows })?;
        }
        self.rows += rows.spans.len();
        Ok(bad)
    }

    /// Whether `rows` would fit an empty batch.
    pub fn would_fit_alone(&mut self, input: Input, rows: Rows) -> bool {
        let spent = std::mem::take(&mut self.spent);
        let fits = self.append_all(input, rows).is_ok();
        self.truncate(self.rows);
        self.spent = spent;
        fits
    }

    /// Writes all of `rows` to the columns, past the batch's end.
    fn append_all(&mut self, input: Input, rows: Rows) -> Result<BadRows, Full> {
        let (first, count) = (self.rows, rows.spans.len());
        let mut block = input.block(self.spent, self.limit, &mut self.notes);
        if let Some(origin) = rows.origin {
            let Origin { frames, found, start } = origin;
            if let Some(found) = found {
                self.kept.iter_mut().for_each(|kept| kept.append(found, start..start + count, &mut block));
                // `check_kept` has counted these, once for all rows.
                block.notes.clear();
            }
            for meta in &mut self.meta {
                let frame_of = |row| frames.get(found.map_or(row, |found| found.record_of(row).0));
                for (row, frame) in (first..).zip((start..start + count).filter_map(frame_of)) {
                    meta.push(row, frames.file_name(), &frame, &mut block);
                }
            }
        }
        if block.budget.charge_rows(self.width, count, first + count) {
            self.cells.clear();
            self.cells.extend(rows.spans.iter().map(|span| span.0));
            let chunk = Chunk { pieces: rows.pieces, ..Chunk::of(first, &self.cells) };
            (block.may_sweep, block.accelerated) = (self.may_sweep, self.accelerated);
            block.ahead = (rows.spans[count - 1].end() - rows.spans[0].start()).min(BLOCK_BYTES);
            let forks = rows.origin.and_then(|origin| origin.found?.forks.get(origin.start..origin.start + count));
            match self.accelerated {
                _ if let Some(forks) = forks => self.table.append_mixed(chunk, forks, &mut block),
                Some(cpu) => {
                    let next_spans = rows.spans.as_ptr_range().end;
                    (0..count).step_by(8).for_each(|row| cpu.prefetch(next_spans.wrapping_add(row + 7).cast()));
                    self.table.append(cpu, chunk, &mut block);
                }
                None => self.table.append(Portable, chunk, &mut block),
            }
        }
        if block.budget.is_exceeded {
            self.truncate(first);
            return Err(Full);
        }
        self.spent = block.budget.spent;
        Ok(self.notes.take_bad_rows(first))
    }

    /// Adds the block's findings to the counts, except those in bad rows.
    fn count(&mut self, rows: Rows, bad: &BadRows) {
        let is_good = |at: usize| {
            let index = || rows.spans.partition_point(|span| span.start() <= at).saturating_sub(1);
            bad.is_empty() || bad.binary_search_by_key(&index(), |row| row.0).is_err()
        };
        self.counts.add_unknown(self.notes.unknown_seen.iter().filter(|field| is_good(field.start())));
        self.counts.truncated_nanos += self.notes.truncated.iter().filter(|&&at| is_good(at)).count() as u64;
        let length = |span: &Span| span.len() as u64;
        self.counts.bytes +=
            rows.spans.iter().map(length).sum::<u64>() - bad.iter().map(|row| length(&rows.spans[row.0])).sum::<u64>();
    }

    /// Checks the kept fields of the record whose rows start at `first_row` of `found`.
    pub fn check_kept(&mut self, input: Input, found: &Found, first_row: usize) -> Result<(), Error> {
        let mut block = input.block(0, self.limit, &mut self.notes);
        for kept in &mut self.kept {
            let messages = &found.enclosing[kept.level];
            kept.check(
                &messages[messages.partition_point(|message| message.first_row < first_row)..],
                found,
                &mut block,
            );
        }
        if block.budget.is_exceeded {
            return Err(self.too_large());
        }
        if let Some((_, error)) = self.notes.take_bad_rows(0).into_iter().next() {
            return Err(error);
        }
        self.counts.add_unknown(self.notes.unknown_seen.iter().chain(&found.unknown));
        self.counts.truncated_nanos += self.notes.truncated.len() as u64;
        Ok(())
    }

    /// The error for a row that doesn't fit an empty batch.
    #[cold]
    pub fn too_large(&self) -> Error {
        let cause = format!(
            "the row needs more Arrow memory than the limit of {} bytes (`with_max_batch_memory`), or 2 GiB in one column; \
             `with_rows` or `with_select` makes rows smaller",
            self.limit
        );
        Error::new(ErrorKind::Limit, cause)
    }

    fn remove(&mut self, ranges: &[Range<usize>]) {
        self.table.remove(ranges);
        self.kept.iter_mut().for_each(|kept| kept.remove(ranges));
        self.meta.iter_mut().for_each(|meta| meta.column.remove(ranges));
    }

    /// Drops every row from `rows` on.
    pub fn truncate(&mut self, rows: usize) {
        self.remove(std::slice::from_ref(&(rows..usize::MAX)));
        self.rows = rows;
    }

    /// Takes the rows so far.
    pub fn finish(&mut self) -> RecordBatch {
        let options = RecordBatchOptions::new().with_row_count(Some(self.rows));
        RecordBatch::try_new_with_options(self.schema.clone(), self.finish_columns(), &options)
            .expect("columns match their fields")
    }

    pub fn finish_columns(&mut self) -> Vec<ArrayRef> {
        let (rows, zeros) = (std::mem::take(&mut self.rows), &mut self.zeros);
        (self.spent, self.notes.touched_width) = (0, 0);
        let mut arrays: Vec<_> = self.table.columns.iter_mut().map(|column| column.finish(rows, zeros)).collect();
        arrays.extend(self.kept.iter_mut().map(|kept| kept.finish(zeros)));
        arrays.extend(self.meta.iter_mut().map(|meta| meta.column.finish(rows, zeros)));
        for &([first, second], derive) in &self.derived {
            arrays.push(derive(&arrays[first], &arrays[second]));
        }
        if self.flatten {
            std::mem::take(&mut arrays).into_iter().for_each(|array| flatten_array(array, &mut arrays));
        }
        match &self.target {
            Some(target) => target.shape.arrange(&arrays, rows),
            None => arrays,
        }
    }
}
