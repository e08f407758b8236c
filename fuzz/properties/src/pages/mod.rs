//! Our Parquet pages, read by the `parquet` crate.

mod arrays;
mod indexes;

use std::sync::Arc;

use arbitrary::{Result, Unstructured};
use arrow_array::RecordBatch;
use arrow_schema::{DataType, Field, Fields, Schema};
use arrow_select::concat::concat_batches;
use bytes::Bytes;
use fastrand::Rng;
use parquet::arrow::arrow_reader::{ArrowReaderOptions, ParquetRecordBatchReaderBuilder, RowSelection, RowSelector};
use parquet::file::metadata::PageIndexPolicy;
use zeroparser_tables::{Codec, Format, WriteOptions};

use self::arrays::{random_array, random_field};
use crate::Met;

pub fn pages(input: &mut Unstructured, met: &mut Met) -> Result<()> {
    let random = &mut Rng::with_seed(input.arbitrary()?);
    let fields: Fields = ["x", "y"].iter().map(|name| random_field(name, random.usize(..=3), random)).collect();
    let schema = Arc::new(Schema::new(fields));
    let mut batches = Vec::new();
    for _ in 0..input.int_in_range(1..=4)? {
        let (skipped, rows) = (input.int_in_range(0..=9)?, *input.choose(&[1, 7, 40, 150])?);
        let columns = schema.fields().iter().map(|field| random_array(field, skipped + rows, random));
        batches.push(RecordBatch::try_new(schema.clone(), columns.collect()).unwrap().slice(skipped, rows));
    }
    let mut filtered = Vec::new();
    if input.arbitrary()? {
        schema.fields().iter().for_each(|field| filterable(field, field.name(), &mut filtered));
    }
    let options = WriteOptions::new(Format::Parquet)
        .with_codec(*input.choose(&[Codec::None, Codec::Zstd, Codec::Lz4, Codec::Snappy, Codec::Gzip])?)
        .with_delta_encodings(input.arbitrary()?)
        .with_page_bytes(*input.choose(&[50, 400, 1 << 20])?)
        .with_bloom_filter(&filtered);
    let group_end = input.int_in_range(0..=5)?;
    let write = |threads| {
        let mut writer = options.clone().with_threads(threads).open(Vec::new(), &schema).unwrap();
        for (index, batch) in batches.iter().enumerate() {
            writer.write(batch.clone()).unwrap();
            if index == group_end {
                writer.size().unwrap();
            }
        }
        writer.finish().unwrap()
    };
    let (file, summary) = write(1);
    if input.ratio(1, 4)? {
        assert!(write(3).0 == file, "the file depends on the number of threads");
    }

    let (file, table) = (Bytes::from(file), concat_batches(&schema, &batches).unwrap());
    assert_eq!((summary.rows(), summary.bytes()), (table.num_rows() as u64, file.len() as u64));
    let start = input.int_in_range(0..=table.num_rows() - 1)?;
    let count = input.int_in_range(1..=table.num_rows() - start)?;
    for (start, count) in [(0, table.num_rows()), (start, count)] {
        // The reader finds the first page that it needs by the offset index.
        let options = ArrowReaderOptions::new().with_page_index_policy(PageIndexPolicy::Required);
        let reader = ParquetRecordBatchReaderBuilder::try_new_with_options(file.clone(), options).unwrap();
        let wanted = RowSelection::from(vec![RowSelector::skip(start), RowSelector::select(count)]);
        let read: Vec<_> = reader.with_row_selection(wanted).build().unwrap().map(|batch| batch.unwrap()).collect();
        assert!(concat_batches(&schema, &read).unwrap() == table.slice(start, count), "rows from {start} of {schema}");
    }
    indexes::check(file, &summary, !filtered.is_empty());
    met.valid += 1;
    Ok(())
}

/// Adds the path of each leaf that can have a bloom filter.
fn filterable(field: &Field, path: &str, paths: &mut Vec<String>) {
    match field.data_type() {
        DataType::List(inner) | DataType::Map(inner, _) => filterable(inner, path, paths),
        DataType::Struct(members) => {
            members.iter().for_each(|member| filterable(member, &format!("{path}.{}", member.name()), paths));
        }
        DataType::Boolean => {}
        _ => paths.push(path.into()),
    }
}
