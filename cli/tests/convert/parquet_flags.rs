//! The flags and warnings that make Parquet suit other engines.

use std::fs::File;

use arrow_schema::{DataType, TimeUnit};
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

use crate::support::{Folder, ORDER};

fn reader(folder: &Folder) -> ParquetRecordBatchReaderBuilder<File> {
    ParquetRecordBatchReaderBuilder::try_new(File::open(folder.path("out.parquet")).unwrap()).unwrap()
}

#[test]
fn bloom_filters_go_to_the_columns_named() {
    let folder = Folder::new();
    let convert = |columns| folder.run(&format!("convert orders.pb {ORDER} --bloom-filter {columns} -o out.parquet"));
    convert("id,items.sku,labels.key").exits(0);
    let reader = reader(&folder);
    let filtered =
        reader.metadata().row_group(0).columns().iter().filter(|chunk| chunk.bloom_filter_offset().is_some());
    let paths: Vec<_> = filtered.map(|chunk| chunk.column_path().string()).collect();
    assert_eq!(paths, ["id", "items.list.element.sku", "labels.key_value.key"]);
    convert("items").exits(2).says("--bloom-filter").says("items.sku");
}

#[test]
fn nanoseconds_bring_a_warning_that_names_the_flag() {
    let folder = Folder::new();
    let convert = |flag| folder.run(&format!("convert orders.pb {ORDER} --meta=_log_time {flag} -o out.parquet"));
    let unit = || reader(&folder).schema().field_with_name("_log_time").unwrap().data_type().clone();
    convert("").exits(0).says("_log_time").says("--truncate-nanos");
    assert_eq!(unit(), DataType::Timestamp(TimeUnit::Nanosecond, Some("UTC".into())));
    convert("--truncate-nanos").exits(0);
    assert_eq!(unit(), DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())));
}
