//! Batches that are small in memory, and large once they are spelled out.

use std::io::{self, Cursor, Write};
use std::sync::Arc;

use arrow_array::{
    ArrayRef, DictionaryArray, Int32Array, Int64Array, ListViewArray, RunArray, StringArray, StringViewArray,
    StructArray, UInt32Array, new_null_array,
};
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_schema::{DataType, Field, Schema};
use arrow_select::take::take;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use zeroparser_tables::{Codec, ErrorKind, Format, ReadOptions, TableReader, WriteOptions};

use crate::{lists, table, write};

const LIMIT: usize = 16 << 20;
const VALUE_BYTES: usize = 100_000;

fn limited(format: Format) -> WriteOptions {
    WriteOptions::new(format).with_codec(Codec::None).with_max_batch_memory(LIMIT)
}

/// One long string `count` times, as views and as dictionary keys.
fn repeated(count: usize) -> [ArrayRef; 2] {
    let value = ["a".repeat(VALUE_BYTES)];
    let views = take(&StringViewArray::from_iter_values(&value), &UInt32Array::from(vec![0; count]), None).unwrap();
    let values = Arc::new(StringArray::from_iter_values(&value));
    [views, Arc::new(DictionaryArray::new(Int32Array::from(vec![0; count]), values))]
}

/// Notes the largest write.
#[derive(Default)]
struct Largest(usize);

impl Write for Largest {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 = self.0.max(bytes.len());
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn a_row_group_ends_by_what_its_values_take() {
    for column in repeated(400) {
        let file = write(&limited(Format::Parquet), &table([lists(column, 2)])).unwrap().0;
        let footer = ParquetRecordBatchReaderBuilder::try_new(file).unwrap().metadata().clone();
        assert_eq!(footer.file_metadata().num_rows(), 200);
        assert!(footer.row_groups().iter().all(|group| group.column(0).num_values() as usize * VALUE_BYTES <= LIMIT));
    }
}

#[test]
fn runs_and_list_views_count_as_they_are_written() {
    let values = Arc::new(StringArray::from(vec!["a".repeat(VALUE_BYTES)]));
    let runs = RunArray::try_new(&Int32Array::from(vec![200]), values.as_ref()).unwrap();
    let item = Arc::new(Field::new("item", DataType::Utf8, true));
    let views = ListViewArray::new(item, vec![0; 200].into(), vec![1; 200].into(), values, None);
    for column in [Arc::new(runs) as ArrayRef, Arc::new(views)] {
        let file = write(&limited(Format::Parquet), &table([column])).unwrap().0;
        let footer = ParquetRecordBatchReaderBuilder::try_new(file).unwrap().metadata().clone();
        assert_eq!(footer.file_metadata().num_rows(), 200);
        assert!(footer.row_groups().iter().all(|group| group.num_rows() as usize * VALUE_BYTES <= LIMIT));
    }
}

#[test]
fn text_is_formatted_in_parts() {
    let [views, keys] = repeated(180);
    for (format, column) in [(Format::Csv, views), (Format::Jsonl, lists(keys, 2))] {
        let batch = table([column]);
        let mut writer = limited(format).open(Largest::default(), &batch.schema()).unwrap();
        writer.write(batch).unwrap();
        let (largest, summary) = writer.finish().unwrap();
        assert!(largest.0 <= LIMIT && summary.bytes() as usize > 180 * VALUE_BYTES);
    }
}

#[test]
fn a_row_past_the_limit_is_refused() {
    let member = Arc::new(Field::new("n".repeat(VALUE_BYTES), DataType::Int32, true));
    let named = Arc::new(StructArray::from(vec![(member, new_null_array(&DataType::Int32, 1 << 20))]));
    let [views, keys] = repeated(1 << 20);
    for (format, items) in
        [(Format::Parquet, views), (Format::Parquet, keys), (Format::Csv, named.clone()), (Format::Jsonl, named)]
    {
        let error = write(&limited(format), &table([lists(items, 1 << 20)])).unwrap_err();
        assert!(error.kind() == ErrorKind::Limit && error.to_string().contains("with_max_batch_memory"), "{error}");
    }
}

#[test]
fn ipc_holds_a_repeated_view_once() {
    let [views, _] = repeated(50);
    let batch = table([views]);
    let file = write(&limited(Format::Arrows), &batch).unwrap().0;
    assert!(file.len() < 2 * VALUE_BYTES);
    assert!(StreamReader::try_new(&file[..], None).unwrap().next().unwrap().unwrap() == batch);
}

#[test]
fn an_ipc_file_joins_dictionaries_that_differ() {
    let batches = [vec!["a", "b"], vec!["a", "b"], vec!["a", "c", "b"], vec!["c"]].map(|values| {
        let keys = Int32Array::from_iter_values((0..values.len() as i32).rev());
        table([Arc::new(DictionaryArray::new(keys, Arc::new(StringArray::from(values))))])
    });
    let mut writer = WriteOptions::new(Format::Arrow).open(Vec::new(), &batches[0].schema()).unwrap();
    batches.iter().for_each(|batch| writer.write(batch.clone()).unwrap());
    let read = FileReader::try_new(Cursor::new(writer.finish().unwrap().0), None).unwrap();
    assert_eq!(read.collect::<Result<Vec<_>, _>>().unwrap(), batches);
}

#[test]
fn an_ipc_file_takes_dictionaries_nested_deeper_than_arrows_reader_goes() {
    let [_, keys] = repeated(1);
    let batch = table([(0..70).fold(keys, |items, _| lists(items, 1))]);
    let file = write(&WriteOptions::new(Format::Arrow), &batch).unwrap().0;
    assert!(TableReader::open(file, ReadOptions::new()).unwrap().next().unwrap().unwrap() == batch);
}

#[test]
fn depth_has_a_limit() {
    let deep = (0..1600).fold(DataType::Int32, |inner, _| DataType::new_list(inner, true));
    let schema = Arc::new(Schema::new(vec![Field::new("deep", deep, true)]));
    for format in [Format::Parquet, Format::Arrow, Format::Arrows, Format::Csv, Format::Jsonl] {
        assert_eq!(WriteOptions::new(format).open(Vec::new(), &schema).unwrap_err().kind(), ErrorKind::Limit);
    }
}

#[test]
fn flush_sends_the_rows_that_wait() {
    let batch = table([lists(Arc::new(Int64Array::from(vec![1, 2, 3, 4])), 2)]).slice(1, 1);
    let mut sink = Vec::new();
    let mut writer = WriteOptions::new(Format::Jsonl).with_threads(2).open(&mut sink, &batch.schema()).unwrap();
    writer.write(batch).unwrap();
    assert!(writer.buffered_bytes() > 0);
    writer.flush().unwrap();
    assert_eq!(writer.buffered_bytes(), 0);
    drop(writer);
    assert_eq!(sink, b"{\"c0\":[3,4]}\n");
}
