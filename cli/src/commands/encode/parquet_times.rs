//! Parquet's INT96 timestamps, which Spark writes by default.
//!
//! Arrow reads them as 64 bits of nanoseconds, which wrap around unnoticed outside the years 1677 to 2262.

use std::fs::File;
use std::sync::Arc;

use anyhow::{Result, bail};
use arrow_schema::{DataType, FieldRef, Schema, TimeUnit};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::basic::Type;
use parquet::column::reader::get_typed_column_reader;
use parquet::data_type::Int96Type;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::schema::types::ColumnDescPtr;

const ROWS_AT_ONCE: usize = 8192;

/// The file's metadata, with each INT96 column in a unit that holds all its values.
pub(super) fn exact_metadata(file: &File) -> Result<ArrowReaderMetadata> {
    let metadata = ArrowReaderMetadata::load(file, ArrowReaderOptions::new())?;
    let columns = metadata.parquet_schema().columns();
    let is_int96 = |column: &ColumnDescPtr| column.physical_type() == Type::INT96;
    if !columns.iter().any(is_int96) {
        return Ok(metadata);
    }
    let reader = SerializedFileReader::new(file.try_clone()?)?;
    let units = columns.iter().enumerate().map(|(index, column)| is_int96(column).then(|| unit_of(&reader, index)));
    let mut units = units.map(Option::transpose).collect::<Result<Vec<_>>>()?.into_iter();
    let fields: Vec<_> = metadata.schema().fields().iter().map(|field| with_units(field, &mut units)).collect();
    let options = ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(fields)));
    Ok(ArrowReaderMetadata::try_new(metadata.metadata().clone(), options)?)
}

fn unit_of(reader: &SerializedFileReader<File>, column: usize) -> Result<TimeUnit> {
    let (mut fits_nanos, mut fits_micros) = (true, true);
    for group in 0..reader.num_row_groups() {
        let mut chunk = get_typed_column_reader::<Int96Type>(reader.get_row_group(group)?.get_column_reader(column)?);
        let (mut definitions, mut repetitions, mut times) = (Vec::new(), Vec::new(), Vec::new());
        while chunk.read_records(ROWS_AT_ONCE, Some(&mut definitions), Some(&mut repetitions), &mut times)?.0 > 0 {
            for time in times.drain(..) {
                let is_unwrapped = |count: i64, per_second: i64| (count / per_second).abs_diff(time.to_seconds()) <= 1;
                fits_nanos &= is_unwrapped(time.to_nanos(), 1_000_000_000);
                fits_micros &= is_unwrapped(time.to_micros(), 1_000_000);
                fits_micros &= time.to_micros().wrapping_mul(1000) == time.to_nanos();
            }
            definitions.clear();
            repetitions.clear();
        }
    }
    if !fits_nanos && !fits_micros {
        let name = reader.metadata().file_metadata().schema_descr().column(column).path().clone();
        bail!("column {name} has INT96 times that neither nanoseconds nor microseconds can hold in 64 bits");
    }
    Ok(if fits_nanos { TimeUnit::Nanosecond } else { TimeUnit::Microsecond })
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
