//! Parquet's two twelve-byte time types, which Arrow's reader can get wrong unnoticed.
//!
//! It reads INT96, Spark's default, as 64 bits of nanoseconds, which wrap around outside the years 1677 to 2262.
//! It reads INTERVAL, which DuckDB writes, without its months and as signed numbers.

use std::fs::File;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use arrow_schema::{DataType, FieldRef, Schema, TimeUnit};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::basic::{ConvertedType, Type};
use parquet::column::reader::get_typed_column_reader;
use parquet::data_type::{FixedLenByteArrayType, Int96Type};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::schema::types::ColumnDescPtr;

const ROWS_AT_ONCE: usize = 8192;

type Reader = SerializedFileReader<File>;

/// The file's metadata, with each INT96 column in a unit that holds all its values. It refuses a file
/// whose times can't be read exactly.
pub(super) fn exact_metadata(file: &File) -> Result<ArrowReaderMetadata> {
    let metadata = ArrowReaderMetadata::load(file, ArrowReaderOptions::new())?;
    let columns = metadata.parquet_schema().columns();
    let is_int96 = |column: &ColumnDescPtr| column.physical_type() == Type::INT96;
    let is_interval = |column: &ColumnDescPtr| column.converted_type() == ConvertedType::INTERVAL;
    if !columns.iter().any(|column| is_int96(column) || is_interval(column)) {
        return Ok(metadata);
    }
    let (reader, mut units) = (Reader::new(file.try_clone()?)?, Vec::new());
    for (index, column) in columns.iter().enumerate() {
        let place = || format!("column {}", column.path());
        units.push(is_int96(column).then(|| int96_unit(&reader, index)).transpose().with_context(place)?);
        if is_interval(column) {
            check_intervals(&reader, index).with_context(place)?;
        }
    }
    let mut units = units.into_iter();
    let fields: Vec<_> = metadata.schema().fields().iter().map(|field| with_units(field, &mut units)).collect();
    let options = ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(fields)));
    Ok(ArrowReaderMetadata::try_new(metadata.metadata().clone(), options)?)
}

fn scan<T: parquet::data_type::DataType>(reader: &Reader, column: usize, mut visit: impl FnMut(T::T)) -> Result<()> {
    let (mut definitions, mut repetitions, mut values) = (Vec::new(), Vec::new(), Vec::new());
    for group in 0..reader.num_row_groups() {
        let mut chunk = get_typed_column_reader::<T>(reader.get_row_group(group)?.get_column_reader(column)?);
        while chunk.read_records(ROWS_AT_ONCE, Some(&mut definitions), Some(&mut repetitions), &mut values)?.0 > 0 {
            values.drain(..).for_each(&mut visit);
            definitions.clear();
            repetitions.clear();
        }
    }
    Ok(())
}

fn int96_unit(reader: &Reader, column: usize) -> Result<TimeUnit> {
    let (mut fits_nanos, mut fits_micros) = (true, true);
    scan::<Int96Type>(reader, column, |time| {
        let is_unwrapped = |count: i64, per_second: i64| (count / per_second).abs_diff(time.to_seconds()) <= 1;
        fits_nanos &= is_unwrapped(time.to_nanos(), 1_000_000_000);
        fits_micros &= is_unwrapped(time.to_micros(), 1_000_000);
        fits_micros &= time.to_micros().wrapping_mul(1000) == time.to_nanos();
    })?;
    ensure!(fits_nanos || fits_micros, "neither nanoseconds nor microseconds can hold its INT96 times in 64 bits");
    Ok(if fits_nanos { TimeUnit::Nanosecond } else { TimeUnit::Microsecond })
}

/// An interval is three unsigned, little-endian words: months, days and milliseconds.
fn check_intervals(reader: &Reader, column: usize) -> Result<()> {
    let mut is_exact = true;
    scan::<FixedLenByteArrayType>(reader, column, |interval| {
        is_exact &= matches!(interval.data(), [0, 0, 0, 0, _, _, _, ..0x80, _, _, _, ..0x80]);
    })?;
    ensure!(is_exact, "an INTERVAL has months, or over 596 hours beside its days; store integers and give --time-unit");
    Ok(())
}

/// `units` has an item for each leaf, in Parquet's order.
fn with_units(field: &FieldRef, units: &mut impl Iterator<Item = Option<TimeUnit>>) -> FieldRef {
    let mut inner = |field| with_units(field, units);
    let data_type = match field.data_type() {
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(inner).collect()),
        DataType::List(item) => DataType::List(inner(item)),
        DataType::LargeList(item) => DataType::LargeList(inner(item)),
        DataType::ListView(item) => DataType::ListView(inner(item)),
        DataType::LargeListView(item) => DataType::LargeListView(inner(item)),
        DataType::FixedSizeList(item, size) => DataType::FixedSizeList(inner(item), *size),
        DataType::Map(entries, is_sorted) => DataType::Map(inner(entries), *is_sorted),
        leaf => units.next().flatten().map_or_else(|| leaf.clone(), |unit| DataType::Timestamp(unit, None)),
    };
    Arc::new(field.as_ref().clone().with_data_type(data_type))
}
