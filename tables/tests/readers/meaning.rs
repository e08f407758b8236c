//! Logical types, and the metadata that changes what values mean.

use arrow_array::types::Int8Type;
use arrow_array::{
    BinaryArray, Date32Array, Decimal128Array, DictionaryArray, DurationMicrosecondArray, FixedSizeBinaryArray,
    Int64Array, StringArray, Time64MicrosecondArray, TimestampMicrosecondArray, TimestampNanosecondArray,
};
use arrow_schema::{DataType, Field, Schema, TimeUnit};
use bytes::Bytes;
use parquet::arrow::encode_arrow_schema;
use parquet::file::metadata::{KeyValue, ParquetMetaDataReader};
use parquet::file::properties::WriterProperties;
use zeroparser_tables::{ReadOptions, TableReader};

use crate::{assert_says, copied, foreign, parquet, read, rewritten, table};

const VERSION: &str = "org.apache.spark.version";
const LEGACY: (&str, &str) = ("org.apache.spark.legacyDateTime", "");

fn field_of(file: Bytes) -> Field {
    read(file).unwrap().schema().field(0).clone()
}

#[test]
fn logical_types_that_arrow_lacks_are_named() {
    let bytes = table("x", BinaryArray::from_iter_values([b"A"]));
    assert_eq!(
        **read(foreign("optional binary x (ENUM);", &bytes, &[])).unwrap().column(0),
        StringArray::from(vec!["A"])
    );
    assert_eq!(field_of(foreign("optional binary x (BSON);", &bytes, &[])).extension_type_name(), Some("parquet.bson"));
    let sixteen = table("x", FixedSizeBinaryArray::try_from_iter([[7; 16]].into_iter()).unwrap());
    let [uuid, plain] =
        ["(UUID)", ""].map(|kind| foreign(&format!("optional fixed_len_byte_array(16) x {kind};"), &sixteen, &[]));
    assert_eq!(field_of(rewritten(&[uuid.clone(), uuid.clone()]).unwrap()).extension_type_name(), Some("arrow.uuid"));
    assert_says(copied(&[uuid, plain]), "plain there, but arrow.uuid");
}

#[test]
fn a_stale_arrow_schema_changes_no_value() {
    let with_hint = |columns, batch, name: &str, hint| {
        let hint = encode_arrow_schema(&Schema::new(vec![Field::new(name, hint, true)]));
        field_of(foreign(columns, batch, &[("ARROW:schema", &hint)])).data_type().clone()
    };
    let nanos = table("x", TimestampNanosecondArray::from(vec![1]));
    let seconds = DataType::Timestamp(TimeUnit::Second, None);
    assert_eq!(
        with_hint("optional int64 x (TIMESTAMP(NANOS,false));", &nanos, "x", seconds),
        *nanos.column(0).data_type()
    );
    let cents = table("x", Decimal128Array::from(vec![1]).with_precision_and_scale(12, 2).unwrap());
    assert_eq!(
        with_hint("optional int64 x (DECIMAL(12,2));", &cents, "x", DataType::Decimal64(12, 4)),
        DataType::Decimal128(12, 2)
    );
    let (plain, duration) = (table("x", Int64Array::from(vec![1])), DataType::Duration(TimeUnit::Second));
    assert_eq!(with_hint("optional int64 x;", &plain, "x", duration.clone()), duration);
    assert_eq!(with_hint("optional int64 x;", &plain, "other", duration), DataType::Int64);
}

#[test]
fn durations_of_spark_and_fastparquet_are_durations() {
    let spark = r#"{"type": "struct", "fields": [{"name": "x", "type": "interval day to second"}]}"#;
    let spark = foreign(
        "optional int64 x;",
        &table("x", Int64Array::from(vec![5])),
        &[("org.apache.spark.sql.parquet.row.metadata", spark)],
    );
    let pandas = [("pandas", r#"{"columns": [{"name": "x", "numpy_type": "timedelta64[ns]"}]}"#)];
    let pandas =
        foreign("optional int64 x (TIME_MICROS);", &table("x", Time64MicrosecondArray::from(vec![5])), &pandas);
    for file in [spark, pandas] {
        assert_eq!(**read(file).unwrap().column(0), DurationMicrosecondArray::from(vec![5]));
    }
}

#[test]
fn early_days_of_the_julian_calendar_are_refused() {
    // 1582-10-15 is the first day on which the calendars agree.
    let dated =
        |day, entries: &[_]| foreign("optional int32 x (DATE);", &table("x", Date32Array::from(vec![day])), entries);
    let modern = [(VERSION, "3.5.3")];
    for legacy in [&[(VERSION, "2.4.8")][..], &[(VERSION, "3.5.3"), LEGACY], &[("writer.date.proleptic", "false")]] {
        assert_says(read(dated(-141_428, legacy)), "Julian");
        assert!(read(dated(-141_427, legacy)).unwrap().schema().metadata().is_empty());
        assert_says(read(copied(&[dated(-141_428, legacy), dated(0, legacy)]).unwrap()), "Julian");
        assert_says(copied(&[dated(0, &modern), dated(-141_428, legacy)]), "calendars differ: file 1");
        let mixed = rewritten(&[dated(0, legacy), dated(-200_000, &modern)]).unwrap();
        let footer = ParquetMetaDataReader::new().parse_and_finish(&mixed).unwrap();
        let entries = footer.file_metadata().key_value_metadata().unwrap();
        assert_eq!(*entries, [KeyValue::new(VERSION.to_owned(), "3.5.3".to_owned())]);
        assert_eq!(**read(mixed).unwrap().column(0), Date32Array::from(vec![0, -200_000]));
    }
    let in_1850 = table("x", TimestampMicrosecondArray::from(vec![-3_786_825_600_000_000]).with_timezone("UTC"));
    let zoned = |zone| {
        read(foreign("optional int64 x (TIMESTAMP_MICROS);", &in_1850, &[LEGACY, ("org.apache.spark.timeZone", zone)]))
    };
    assert_eq!(zoned("UTC").unwrap().columns(), in_1850.columns());
    assert_says(zoned("Europe/Paris"), "Julian");
}

#[test]
fn the_mark_that_lets_spark_read_early_days_is_kept() {
    let dated =
        |day, entries: &[_]| foreign("optional int32 x (DATE);", &table("x", Date32Array::from(vec![day])), entries);
    let merged = copied(&[dated(0, &[]), dated(-200_000, &[(VERSION, "3.0.0")])]).unwrap();
    let footer = ParquetMetaDataReader::new().parse_and_finish(&merged).unwrap();
    let entries = footer.file_metadata().key_value_metadata().unwrap();
    assert_eq!(*entries, [KeyValue::new(VERSION.to_owned(), "3.0.0".to_owned())]);
}

#[test]
fn narrow_dictionary_keys_are_widened_for_the_values_of_all_inputs() {
    let words = |prefix: &str| (0..100).map(|number| format!("{prefix}{number}")).collect::<Vec<_>>();
    let file = |prefix| {
        let column: DictionaryArray<Int8Type> = words(prefix).iter().map(String::as_str).collect();
        parquet(&table("x", column), WriterProperties::builder())
    };
    let merged = rewritten(&[file("a"), file("b")]).unwrap();
    let declared = TableReader::declared_schema(merged.clone(), ReadOptions::new()).unwrap();
    assert_eq!(*declared.field(0).data_type(), DataType::Dictionary(DataType::Int32.into(), DataType::Utf8.into()));
    assert_eq!(**read(merged).unwrap().column(0), StringArray::from([words("a"), words("b")].concat()));
}

#[test]
fn row_groups_say_how_many_rows_there_are() {
    let rows = table("x", Int64Array::from(vec![1, 2, 3]));
    let file = foreign("optional int64 x;", &rows, &[]);
    // In Thrift, the footer's total of 3 and then the start of its list of one row group.
    let total = file.windows(4).rposition(|bytes| bytes == b"\x16\x06\x19\x1c").unwrap() + 1;
    let with_total = |zigzag| Bytes::from([&file[..total], &[zigzag], &file[total + 1..]].concat());
    assert_eq!(read(with_total(0)).unwrap().columns(), rows.columns());
    assert_says(read(with_total(8)), "counts 4 rows");
}
