//! Times and dates, in the units and the calendar that readers expect.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::TimestampNanosecondType;
use arrow_array::{Array, RecordBatch};
use arrow_schema::{DataType, FieldRef, Schema, SchemaRef, TimeUnit};
use parquet::file::metadata::KeyValue;

use crate::error::Result;
use crate::nested;
use crate::write::{ColumnSummary, Scalar};

/// The table's schema as it is stored, if that differs.
///
/// Parquet has no times in seconds and no dates in milliseconds, and readers would see them as bare integers.
pub fn stored_schema(schema: &Schema, truncates_nanos: bool) -> Option<SchemaRef> {
    let fields: Vec<_> = schema.fields().iter().map(|field| stored_field(field, truncates_nanos)).collect();
    (fields[..] != schema.fields()[..]).then(|| Arc::new(Schema::new_with_metadata(fields, schema.metadata().clone())))
}

fn stored_field(field: &FieldRef, truncates_nanos: bool) -> FieldRef {
    use TimeUnit::{Microsecond, Millisecond, Nanosecond, Second};
    let stored = |field| stored_field(field, truncates_nanos);
    let data_type = match field.data_type() {
        DataType::Timestamp(Second, zone) => DataType::Timestamp(Millisecond, zone.clone()),
        DataType::Timestamp(Nanosecond, zone) if truncates_nanos => DataType::Timestamp(Microsecond, zone.clone()),
        DataType::Time32(Second) => DataType::Time32(Millisecond),
        DataType::Time64(Nanosecond) if truncates_nanos => DataType::Time64(Microsecond),
        DataType::Date64 => DataType::Date32,
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(stored).collect()),
        DataType::List(item) => DataType::List(stored(item)),
        DataType::LargeList(item) => DataType::LargeList(stored(item)),
        DataType::FixedSizeList(item, length) => DataType::FixedSizeList(stored(item), *length),
        DataType::Map(entries, is_sorted) => DataType::Map(stored(entries), *is_sorted),
        _ => return field.clone(),
    };
    Arc::new(field.as_ref().clone().with_data_type(data_type))
}

/// `batch` in the types of its [`stored_schema`].
pub fn to_stored(mut batch: RecordBatch, stored: &SchemaRef, truncates_nanos: bool) -> Result<RecordBatch> {
    if truncates_nanos {
        // A cast rounds towards 1970, which would make an earlier time later.
        let is_nanos = |data_type: &DataType| matches!(data_type, DataType::Timestamp(TimeUnit::Nanosecond, _));
        batch = nested::replace(batch, is_nanos, &mut |array| {
            let times = array.as_primitive::<TimestampNanosecondType>();
            let floored = times.unary::<_, TimestampNanosecondType>(|time| time.saturating_sub(time.rem_euclid(1000)));
            Ok(floored.with_data_type(array.data_type().clone()).into_data())
        })?;
    }
    let columns = batch.columns().iter().zip(stored.fields()).map(|(column, field)| {
        nested::cast_exactly(column, field.data_type())
            .map_err(|error| error.within(format!("can't store column {} in Parquet", field.name())))
    });
    Ok(RecordBatch::try_new(stored.clone(), columns.collect::<Result<_>>()?)?)
}

/// The metadata without which Spark 3 would refuse these columns, if it would.
///
/// Spark 2 wrote old dates in the Julian calendar. So Spark 3 reads no time before 1900, and no date before 1582,
/// until the file names a version that has the Gregorian calendar throughout, as protobuf and Parquet do.
pub fn calendar_mark(columns: &[ColumnSummary]) -> Option<KeyValue> {
    const YEAR_1900: i64 = -2_208_988_800;
    const OCTOBER_15_1582: i32 = -141_427;
    let is_old = |column: &ColumnSummary| match column.min().map(|bound| bound.value()) {
        Some(Scalar::Date(days)) => *days < OCTOBER_15_1582,
        Some(Scalar::Timestamp { ticks, unit: TimeUnit::Millisecond, .. }) => *ticks < YEAR_1900 * 1_000,
        Some(Scalar::Timestamp { ticks, unit: TimeUnit::Microsecond, .. }) => *ticks < YEAR_1900 * 1_000_000,
        _ => false,
    };
    columns.iter().any(is_old).then(|| KeyValue::new("org.apache.spark.version".into(), "3.0.0".to_owned()))
}
