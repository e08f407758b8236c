//! Small files that stand for much memory or deep nesting, and damaged ones.

use std::sync::Arc;

use arrow_array::builder::{BinaryBuilder, ListBuilder};
use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BinaryArray, Int32Array, ListArray, RecordBatch, StructArray};
use arrow_buffer::OffsetBuffer;
use arrow_ipc::CompressionType;
use arrow_ipc::writer::{FileWriter, IpcWriteOptions, StreamWriter};
use arrow_schema::{DataType, Field};
use bytes::Bytes;
use parquet::basic::{Compression, Encoding};
use parquet::file::properties::{WriterProperties, WriterVersion};
use zeroparser_tables::internal::threads;
use zeroparser_tables::{Compaction, ErrorKind, ParquetFile, ReadOptions, TableReader};

use crate::{assert_says, foreign, parquet, read, table};

fn ipc(batch: &RecordBatch) -> [Bytes; 2] {
    let options = IpcWriteOptions::default().try_with_compression(Some(CompressionType::ZSTD)).unwrap();
    let mut file = FileWriter::try_new_with_options(Vec::new(), &batch.schema(), options.clone()).unwrap();
    let mut stream = StreamWriter::try_new_with_options(Vec::new(), &batch.schema(), options).unwrap();
    file.write(batch).and(stream.write(batch)).unwrap();
    [file.into_inner().unwrap().into(), stream.into_inner().unwrap().into()]
}

#[test]
fn batches_follow_the_limit_however_the_values_are_stored() {
    // The long values are all at the end, where an average would hide them.
    let value = |row: usize| (!row.is_multiple_of(7)).then(|| vec![b'x'; if row < 5000 { 2 } else { 4000 }]);
    let mut lists = ListBuilder::new(BinaryBuilder::new());
    (0..6000).for_each(|row| lists.append_value((0..row % 4).map(|_| value(row))));
    let flat = table("x", (0..6000).map(value).collect::<BinaryArray>());
    for rows in [flat, table("x", lists.finish())] {
        for (encoding, version) in [
            (None, WriterVersion::PARQUET_1_0),
            (None, WriterVersion::PARQUET_2_0),
            (Some(Encoding::DELTA_BYTE_ARRAY), WriterVersion::PARQUET_2_0),
            (Some(Encoding::PLAIN), WriterVersion::PARQUET_1_0),
        ] {
            let properties =
                WriterProperties::builder().set_writer_version(version).set_dictionary_enabled(encoding.is_none());
            let properties =
                properties.set_encoding(encoding.unwrap_or(Encoding::PLAIN)).set_compression(Compression::SNAPPY);
            let file = parquet(&rows, properties.set_write_batch_size(8).set_data_page_size_limit(64 << 10));
            let mut done = 0;
            let batches = TableReader::open(file, ReadOptions::new().with_max_batch_memory(256 << 10)).unwrap();
            for batch in batches.map(Result::unwrap) {
                let column = batch.column(0);
                let values = column.as_list_opt::<i32>().map_or(column, ListArray::values).as_binary::<i32>();
                assert!(values.value_data().len() < 512 << 10, "{encoding:?}: {} bytes", values.value_data().len());
                assert!(batch.num_rows() >= 16, "{encoding:?}: {} rows", batch.num_rows());
                assert_eq!(batch.columns(), rows.slice(done, batch.num_rows()).columns());
                done += batch.num_rows();
            }
            assert_eq!(done, 6000);
        }
    }
}

#[test]
fn one_row_past_the_limit_is_refused_before_it_is_read() {
    let keys = Int32Array::from(vec![0; 3000]);
    let values = arrow_array::DictionaryArray::new(keys, Arc::new(BinaryArray::from_iter_values([vec![0; 100_000]])));
    let item = Arc::new(Field::new("element", values.data_type().clone(), false));
    let row = table("x", ListArray::new(item, OffsetBuffer::from_lengths([3000]), Arc::new(values), None));
    let (file, options) =
        (parquet(&row, WriterProperties::builder()), ReadOptions::new().with_max_batch_memory(1 << 20));
    let error = TableReader::open(file.clone(), options).unwrap().next().unwrap().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit);
    let files = [ParquetFile::open("big", file, options).unwrap()];
    assert_says(Compaction::rewrite(&files).unwrap().write(Vec::new()), "`with_max_batch_memory`");
    assert_eq!(Compaction::copy(&files).unwrap().write(Vec::new()).unwrap().1.rows(), 1);
}

#[test]
fn a_compressed_batch_is_weighed_by_its_full_size() {
    for file in ipc(&table("x", Int32Array::from(vec![0; 0x1234]))) {
        let length = file.windows(8).position(|bytes| bytes == (4 * 0x1234_u64).to_le_bytes()).unwrap();
        let claimed = [&file[..length], &(1_u64 << 40).to_le_bytes(), &file[length + 8..]].concat();
        assert_says(read(claimed.into()), "a batch needs more than the limit");
    }
}

#[test]
fn depth_has_a_limit_in_every_container() {
    let nested = |levels| {
        let wrap = |inner: ArrayRef, _| Arc::new(StructArray::try_from(vec![("m", inner)]).unwrap()) as ArrayRef;
        RecordBatch::try_from_iter([("m", (0..levels).fold(Arc::new(Int32Array::from(vec![7])) as ArrayRef, wrap))])
            .unwrap()
    };
    let check = move || {
        let deep = nested(90);
        for file in ipc(&deep).into_iter().chain([parquet(&deep, WriterProperties::builder())]) {
            assert_eq!(read(file.clone()).unwrap().columns(), deep.columns());
            assert_says(TableReader::open(file, ReadOptions::new().with_max_depth(10)), "deeper than the limit of 10");
        }
        let hint = parquet::arrow::encode_arrow_schema(&nested(300).schema());
        let flat = table("x", Int32Array::from(vec![1]));
        assert_says(read(foreign("optional int32 x;", &flat, &[("ARROW:schema", &hint)])), "deeper than the limit");
    };
    threads::builder().spawn(check).unwrap().join().unwrap();
}

#[test]
fn a_changed_byte_never_panics() {
    let item = Arc::new(Field::new("element", DataType::Binary, true));
    let values = Arc::new(BinaryArray::from_opt_vec(vec![Some(b"tea"), None, Some(b"jam")]));
    let rows = table("x", ListArray::new(item, OffsetBuffer::from_lengths([2, 0, 1]), values, None));
    let (mut rng, mut refused) = (fastrand::Rng::with_seed(1), 0);
    for file in ipc(&rows).into_iter().chain([parquet(&rows, WriterProperties::builder())]) {
        for at in 0..file.len() {
            let damaged = Bytes::from([&file[..at], &[rng.u8(..)], &file[at + 1..]].concat());
            refused += u32::from(read(damaged.clone()).is_err());
            let Ok(file) = ParquetFile::open("damaged", damaged, ReadOptions::new()) else { continue };
            for plan in [Compaction::copy, Compaction::rewrite] {
                refused +=
                    u32::from(plan(std::slice::from_ref(&file)).and_then(|plan| plan.write(Vec::new())).is_err());
            }
        }
    }
    assert!(refused > 500, "{refused}");
}
