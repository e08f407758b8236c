//! Reading and compacting tables that other writers made. `.ci/lakehouse` tries those writers themselves.

mod evolution;
mod limits;
mod meaning;

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_select::concat::concat_batches;
use bytes::Bytes;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{WriterProperties, WriterPropertiesBuilder};
use parquet::schema::parser::parse_message_type;
use parquet::schema::types::SchemaDescriptor;
use zeroparser_tables::{Compaction, Error, ParquetFile, ReadOptions, TableReader};

fn table(name: &str, column: impl arrow_array::Array + 'static) -> RecordBatch {
    RecordBatch::try_from_iter_with_nullable([(name, Arc::new(column) as ArrayRef, true)]).unwrap()
}

fn written(batch: &RecordBatch, options: ArrowWriterOptions) -> Bytes {
    let mut writer = ArrowWriter::try_new_with_options(Vec::new(), batch.schema(), options).unwrap();
    writer.write(batch).unwrap();
    writer.into_inner().unwrap().into()
}

fn parquet(batch: &RecordBatch, properties: WriterPropertiesBuilder) -> Bytes {
    written(batch, ArrowWriterOptions::new().with_properties(properties.build()))
}

/// The batch's values under a Parquet schema given as text, with `entries` and no Arrow schema in the footer.
fn foreign(columns: &str, batch: &RecordBatch, entries: &[(&str, &str)]) -> Bytes {
    let schema = SchemaDescriptor::new(Arc::new(parse_message_type(&format!("message m {{ {columns} }}")).unwrap()));
    let entries = entries.iter().map(|&(key, value)| KeyValue::new(key.to_owned(), value.to_owned())).collect();
    let properties = WriterProperties::builder().set_key_value_metadata(Some(entries)).build();
    let options = ArrowWriterOptions::new().with_properties(properties).with_parquet_schema(schema);
    written(batch, options.with_skip_arrow_metadata(true))
}

fn read(file: Bytes) -> Result<RecordBatch, Error> {
    let reader = TableReader::open(file, ReadOptions::new())?;
    Ok(concat_batches(&reader.schema(), &reader.collect::<Result<Vec<_>, _>>()?)?)
}

fn open(files: &[Bytes]) -> Vec<ParquetFile> {
    let open =
        |(number, file): (usize, &Bytes)| ParquetFile::open(format!("file {number}"), file.clone(), ReadOptions::new());
    files.iter().enumerate().map(open).collect::<Result<_, _>>().unwrap()
}

fn copied(files: &[Bytes]) -> Result<Bytes, Error> {
    Ok(Compaction::copy(&open(files))?.write(Vec::new())?.0.into())
}

fn rewritten(files: &[Bytes]) -> Result<Bytes, Error> {
    Ok(Compaction::rewrite(&open(files))?.with_threads(2).write(Vec::new())?.0.into())
}

#[track_caller]
fn assert_says<T>(outcome: Result<T, Error>, words: &str) {
    let said = outcome.err().expect("it is refused").to_string();
    assert!(said.contains(words), "{said}");
}
