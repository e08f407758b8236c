//! Cuts and joins batches so that each is as large as a cap allows.

use std::collections::VecDeque;
use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch, RecordBatchOptions, UInt64Array, make_array};
use arrow_cast::cast;
use arrow_data::ArrayData;
use arrow_schema::DataType;
use arrow_select::concat::concat_batches;
use arrow_select::take::take;

use super::tally::Tally;

/// Takes a decoder's batches, or those of several decoders of one schema, and gives back the same
/// rows in the same order. Where it cuts doesn't depend on how the rows arrive.
pub struct Packer {
    bytes: usize,
    rows: usize,
    /// The rows of the next batch, which always fit.
    pieces: Vec<RecordBatch>,
    tally: Tally,
    full: VecDeque<RecordBatch>,
    /// The rows of `pieces` and `full`.
    held: usize,
    /// Always [`join`]. Through a pointer, its kernels are linked only into programs that make a packer.
    join: fn(Vec<RecordBatch>) -> Option<RecordBatch>,
}

/// The bytes in the buffers of `rows` of a decoder's batch.
pub fn data_bytes(batch: &RecordBatch, rows: Range<usize>) -> usize {
    Tally::default().with(batch, rows).data_bytes()
}

/// The largest count up to `most` that `fits`, which holds up to some count and not beyond. It
/// never tries much more than twice the result, so cutting a batch into many stays linear.
pub fn longest(most: usize, fits: impl Fn(usize) -> bool) -> usize {
    let (mut good, mut bad) = (0, most + 1);
    while good + 1 < bad {
        let count = if bad > most { most.min(2 * good + 1) } else { good.midpoint(bad) };
        *(if fits(count) { &mut good } else { &mut bad }) = count;
    }
    good
}

impl Packer {
    /// For batches of at most `bytes` as IPC messages, and at most `rows` rows.
    pub fn new(bytes: usize, rows: Option<usize>) -> Self {
        Self {
            bytes,
            rows: rows.unwrap_or(usize::MAX),
            pieces: Vec::new(),
            tally: Tally::default(),
            full: VecDeque::new(),
            held: 0,
            join,
        }
    }

    pub(super) fn tally(&self) -> &Tally {
        &self.tally
    }

    /// How many more rows the next batch can have.
    pub(super) fn room(&self) -> usize {
        self.rows - self.tally.rows
    }

    /// Adds rows. One that is over the cap by itself, which a decoder rejects, gets a batch of its own.
    pub fn push(&mut self, batch: &RecordBatch) {
        self.held += batch.num_rows();
        let mut start = 0;
        while start < batch.num_rows() {
            let fits = |count| self.tally.with(batch, start..start + count).message_bytes() <= self.bytes;
            let most = (batch.num_rows() - start).min(self.room());
            let count = if start == 0 && fits(most) { most } else { longest(most, fits) };
            let count = count.max(usize::from(self.pieces.is_empty()));
            if count > 0 {
                self.tally = self.tally.with(batch, start..start + count);
                self.pieces.push(batch.slice(start, count));
                start += count;
            }
            if start < batch.num_rows() || self.room() == 0 {
                self.end_batch();
            }
        }
    }

    pub(super) fn held(&self) -> usize {
        self.held
    }

    pub(super) fn has_full(&self) -> bool {
        !self.full.is_empty()
    }

    /// Takes the next batch that has no room for another row.
    pub fn pop(&mut self) -> Option<RecordBatch> {
        self.full.pop_front().inspect(|batch| self.held -= batch.num_rows())
    }

    /// Takes the next batch, full or not.
    pub fn flush(&mut self) -> Option<RecordBatch> {
        if self.full.is_empty() {
            self.end_batch();
        }
        self.pop()
    }

    fn end_batch(&mut self) {
        self.tally = Tally::default();
        self.full.extend((self.join)(std::mem::take(&mut self.pieces)));
    }
}

fn join(pieces: Vec<RecordBatch>) -> Option<RecordBatch> {
    let schema = pieces.first()?.schema();
    let pieces: Vec<_> = pieces.into_iter().map(trim).collect();
    let joined = concat_batches(&schema, &pieces).expect("the tally bounds offsets");
    Some(if pieces.len() > 1 { trim(joined) } else { joined })
}

/// Drops what views and dictionaries hold for rows outside the batch, which IPC would send along.
fn trim(batch: RecordBatch) -> RecordBatch {
    let (schema, mut columns, rows) = batch.into_parts();
    for column in columns.iter_mut().filter(|column| shares_values(column.data_type())) {
        let own = take(column, &UInt64Array::from_iter_values(0..rows as u64), None).expect("the indices are in range");
        *column = make_array(trim_data(own));
    }
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    RecordBatch::try_new_with_options(schema, columns, &options).expect("the columns kept their types")
}

fn shares_values(data_type: &DataType) -> bool {
    match data_type {
        DataType::Utf8View | DataType::BinaryView | DataType::Dictionary(..) => true,
        DataType::Struct(fields) => fields.iter().any(|field| shares_values(field.data_type())),
        DataType::List(item)
        | DataType::LargeList(item)
        | DataType::FixedSizeList(item, _)
        | DataType::Map(item, _) => shares_values(item.data_type()),
        _ => false,
    }
}

fn trim_data(array: ArrayRef) -> ArrayData {
    match array.data_type() {
        DataType::Utf8View => array.as_string_view().gc().into_data(),
        DataType::BinaryView => array.as_binary_view().gc().into_data(),
        DataType::Dictionary(..) => {
            let packed = cast(&array, &DataType::LargeUtf8).and_then(|text| cast(&text, array.data_type()));
            packed.expect("dictionaries hold text").to_data()
        }
        nested if shares_values(nested) => {
            let data = array.to_data();
            let children = data.child_data().iter().map(|child| trim_data(make_array(child.clone()))).collect();
            data.into_builder().child_data(children).build().expect("the children kept their types and lengths")
        }
        _ => array.to_data(),
    }
}
