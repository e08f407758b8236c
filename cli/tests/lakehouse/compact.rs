//! `zeroparser compact`, on files that the `parquet` crate writes. `.ci/lakehouse` tries other writers' files.

use std::fs::{self, File};
use std::path::Path;
use std::sync::Arc;

use arrow_array::builder::{Int32Builder, ListBuilder};
use arrow_array::{
    ArrayRef, DurationMillisecondArray, DurationSecondArray, Float64Array, Int32Array, Int64Array, LargeStringArray,
    RecordBatch, StringArray, StructArray,
};
use arrow_select::concat::concat_batches;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::{ArrowReaderOptions, ParquetRecordBatchReaderBuilder, RowSelection};
use parquet::basic::{ColumnOrder, Compression};
use parquet::file::metadata::{KeyValue, PageIndexPolicy, SortingColumn};
use parquet::file::properties::{WriterProperties, WriterPropertiesBuilder};

use crate::Folder;

fn rows(ids: std::ops::Range<i64>) -> RecordBatch {
    let mut lists = ListBuilder::new(Int32Builder::new());
    for id in ids.clone() {
        lists.append_option((id % 7 != 0).then(|| (0..id as i32 % 4).map(|item| (item != 2).then_some(item))));
    }
    let names: StringArray = ids.clone().map(|id| (id % 5 != 0).then(|| format!("name {id}"))).collect();
    RecordBatch::try_from_iter_with_nullable([
        ("id", Arc::new(Int64Array::from_iter_values(ids.clone())) as ArrayRef, false),
        ("name", Arc::new(names), true),
        ("score", Arc::new(Float64Array::from_iter_values(ids.map(|id| id as f64 / 4.0))), true),
        ("items", Arc::new(lists.finish()), true),
    ])
    .unwrap()
}

fn write(path: &Path, batch: &RecordBatch, properties: WriterPropertiesBuilder) {
    let mut writer =
        ArrowWriter::try_new(File::create(path).unwrap(), batch.schema(), Some(properties.build())).unwrap();
    writer.write(batch).unwrap();
    writer.close().unwrap();
}

fn open(path: &Path) -> ParquetRecordBatchReaderBuilder<File> {
    let options = ArrowReaderOptions::new().with_page_index_policy(PageIndexPolicy::Optional);
    ParquetRecordBatchReaderBuilder::try_new_with_options(File::open(path).unwrap(), options).unwrap()
}

fn read(reader: ParquetRecordBatchReaderBuilder<File>) -> Vec<ArrayRef> {
    let schema = reader.schema().clone();
    let batches: Vec<_> = reader.build().unwrap().map(Result::unwrap).collect();
    concat_batches(
        &schema,
        batches.iter().map(|batch| batch.clone().with_schema(schema.clone()).unwrap()).collect::<Vec<_>>().iter(),
    )
    .unwrap()
    .columns()
    .to_vec()
}

/// Three files of two row groups, each of 100 rows in 5 pages, with everything that describes a chunk.
fn parts() -> Folder {
    let folder = Folder::new();
    for (part, codec) in [Compression::SNAPPY, Compression::UNCOMPRESSED, Compression::LZ4_RAW].into_iter().enumerate()
    {
        let entry = |key: &str, value: &str| KeyValue::new(key.to_owned(), value.to_owned());
        let properties = WriterProperties::builder()
            .set_compression(codec)
            .set_max_row_group_row_count(Some(100))
            .set_write_batch_size(20)
            .set_data_page_row_count_limit(20)
            .set_bloom_filter_enabled(true)
            .set_sorting_columns(Some(vec![SortingColumn { column_idx: 0, descending: false, nulls_first: true }]))
            .set_key_value_metadata(Some(vec![
                entry("team", "ingest"),
                entry("part", &part.to_string()),
                entry(&format!("only {part}"), "here"),
            ]));
        let start = part as i64 * 200;
        write(&folder.path(&format!("{part}.parquet")), &rows(start..start + 200), properties);
    }
    folder
}

#[test]
fn row_groups_are_copied_with_all_that_describes_them() {
    let folder = parts();
    let before = fs::read(folder.path("1.parquet")).unwrap();
    let said = folder.succeed("compact 0.parquet 1.parquet 2.parquet -o all.parquet");
    assert!(said.contains("\"part\"") && !said.contains("\"team\""), "{said}");
    assert_eq!(fs::read(folder.path("1.parquet")).unwrap(), before);

    let (merged, merged_bytes) = (open(&folder.path("all.parquet")), fs::read(folder.path("all.parquet")).unwrap());
    assert_eq!(merged.metadata().num_row_groups(), 6);
    for group in 0..6 {
        let path = folder.path(&format!("{}.parquet", group / 2));
        let (part, part_bytes) = (open(&path), fs::read(&path).unwrap());
        let (old, new) = (part.metadata().row_group(group % 2), merged.metadata().row_group(group));
        assert_eq!(new.sorting_columns(), old.sorting_columns());
        let orders = merged.metadata().file_metadata().column_orders().unwrap();
        assert!(orders.iter().all(|order| matches!(order, ColumnOrder::TYPE_DEFINED_ORDER(_))));
        for column in 0..4 {
            let pages = |bytes: &[u8], (start, length): (u64, u64)| bytes[start as usize..][..length as usize].to_vec();
            let (old, new) = (old.column(column), new.column(column));
            assert_eq!(pages(&merged_bytes, new.byte_range()), pages(&part_bytes, old.byte_range()));
            assert_eq!(new.statistics().unwrap(), old.statistics().unwrap());
            assert_eq!(
                merged.metadata().page_index_for_row_group(group).column_index(column).unwrap(),
                part.metadata().page_index_for_row_group(group % 2).column_index(column).unwrap()
            );
        }
        let filter = merged.get_row_group_column_bloom_filter(group, 0).unwrap().unwrap();
        assert!(filter.check(&(group as i64 * 100 + 7)) && !filter.check(&-1_i64));
    }
    let entries = merged.metadata().file_metadata().key_value_metadata().unwrap();
    let value =
        |key| entries.iter().filter(|entry| entry.key == key).flat_map(|entry| entry.value.clone()).collect::<Vec<_>>();
    assert_eq!([value("team"), value("part"), value("only 2")], [["ingest"], ["0"], ["here"]]);

    assert_eq!(read(merged), rows(0..600).columns());
    // This read finds its pages by the offset index.
    let middle = RowSelection::from_consecutive_ranges(std::iter::once(345..470), 600);
    assert_eq!(read(open(&folder.path("all.parquet")).with_row_selection(middle)), rows(345..470).columns());
}

#[test]
fn rewrite_fills_row_groups() {
    let folder = parts();
    folder.succeed("compact 0.parquet 1.parquet 2.parquet -o all.parquet --rewrite --row-group-rows 400");
    let merged = open(&folder.path("all.parquet"));
    let sizes: Vec<_> = merged.metadata().row_groups().iter().map(|group| group.num_rows()).collect();
    assert_eq!(sizes, [400, 200]);
    assert!(matches!(merged.metadata().row_group(0).column(0).compression(), Compression::ZSTD(_)));
    assert_eq!(merged.metadata().row_group(0).sorting_columns(), None);
    assert!(merged.get_row_group_column_bloom_filter(0, 0).unwrap().unwrap().check(&399_i64));
    assert_eq!(read(merged), rows(0..600).columns());
    let middle = RowSelection::from_consecutive_ranges(std::iter::once(345..470), 600);
    assert_eq!(read(open(&folder.path("all.parquet")).with_row_selection(middle)), rows(345..470).columns());
}

#[test]
fn files_without_rows_or_indexes_merge_with_others() {
    let folder = parts();
    write(&folder.path("empty.parquet"), &rows(0..0), WriterProperties::builder());
    let bare = WriterProperties::builder()
        .set_statistics_enabled(parquet::file::properties::EnabledStatistics::None)
        .set_offset_index_disabled(true);
    write(&folder.path("bare.parquet"), &rows(200..250), bare);
    for mode in ["", "--rewrite"] {
        folder.succeed(&format!("compact empty.parquet 0.parquet bare.parquet -o all.parquet {mode}"));
        assert_eq!(read(open(&folder.path("all.parquet"))), rows(0..250).columns());
        folder.succeed(&format!("compact empty.parquet -o none.parquet {mode}"));
        assert_eq!(read(open(&folder.path("none.parquet"))), rows(0..0).columns());
    }
}

#[test]
fn wide_files_keep_a_readable_footer() {
    let folder = Folder::new();
    for width in [14, 15, 127, 128] {
        let column = |index| (format!("c{index}"), Arc::new(Float64Array::from(vec![1.5])) as ArrayRef);
        let batch = RecordBatch::try_from_iter((0..width).map(column)).unwrap();
        write(&folder.path("wide.parquet"), &batch, WriterProperties::builder());
        folder.succeed("compact wide.parquet -o all.parquet");
        assert_eq!(read(open(&folder.path("all.parquet"))), batch.columns());
    }
}

#[test]
fn another_schema_is_refused_by_file_and_column() {
    let folder = Folder::new();
    let int32 = || Arc::new(Int32Array::from(vec![1])) as ArrayRef;
    let int64 = || Arc::new(Int64Array::from(vec![1])) as ArrayRef;
    let nested = |array| Arc::new(StructArray::try_from(vec![("x", array)]).unwrap()) as ArrayRef;
    let seconds = Arc::new(DurationSecondArray::from(vec![1])) as ArrayRef;
    let milliseconds = Arc::new(DurationMillisecondArray::from(vec![1])) as ArrayRef;
    let null = Arc::new(Int32Array::from(vec![None])) as ArrayRef;
    let cases = [
        (vec![("a", int32())], vec![("a", int64())], r#""a" is Int64 there, but Int32"#),
        (vec![("a", int32())], vec![("a", null)], r#""a" is optional there, but required"#),
        (vec![("a", int32())], vec![("a", int32()), ("b", int32())], r#""b" is present there, but missing"#),
        (vec![("a", int32()), ("b", int32())], vec![("a", int32())], r#""b" is missing there, but present"#),
        (vec![("a", int32()), ("b", int32())], vec![("b", int32()), ("a", int32())], r#""b" is number 1 there"#),
        (vec![("s", nested(int32()))], vec![("s", nested(int64()))], r#""s.x" is Int64 there"#),
        (vec![("d", seconds)], vec![("d", milliseconds)], r#""d" is Duration(ms) there"#),
    ];
    for (first, other, expected) in cases {
        write(&folder.path("a.parquet"), &RecordBatch::try_from_iter(first).unwrap(), WriterProperties::builder());
        write(&folder.path("b.parquet"), &RecordBatch::try_from_iter(other).unwrap(), WriterProperties::builder());
        let said = folder.fail(2, "compact a.parquet b.parquet -o all.parquet");
        assert!(said.contains(&format!("b.parquet has another schema: column {expected}")), "{said}");
        assert_eq!(folder.names(""), ["a.parquet", "b.parquet"]);
    }
}

#[test]
fn a_layout_in_memory_is_no_difference() {
    let folder = Folder::new();
    let columns: [ArrayRef; 2] = [Arc::new(StringArray::from(vec!["a"])), Arc::new(LargeStringArray::from(vec!["b"]))];
    for (name, column) in ["a.parquet", "b.parquet"].into_iter().zip(columns) {
        write(&folder.path(name), &RecordBatch::try_from_iter([("s", column)]).unwrap(), WriterProperties::builder());
    }
    folder.succeed("compact a.parquet b.parquet -o all.parquet");
    assert_eq!(read(open(&folder.path("all.parquet"))), [Arc::new(StringArray::from(vec!["a", "b"])) as ArrayRef]);
}

#[test]
fn a_damaged_input_leaves_the_old_output() {
    let folder = parts();
    let whole = fs::read(folder.path("2.parquet")).unwrap();
    let mut blanked = whole.clone();
    blanked[4..40].fill(0xff);
    // A dictionary page that claims to be a data page makes the `parquet` crate panic.
    let mut mislabelled = whole.clone();
    mislabelled[5] = 0;
    fs::write(folder.path("all.parquet"), "old").unwrap();
    for damaged in
        [&whole[..whole.len() / 2], &whole[whole.len() / 2..], &blanked, &mislabelled, b"", b"id,name\n1,a\n"]
    {
        fs::write(folder.path("2.parquet"), damaged).unwrap();
        for mode in ["", "--rewrite"] {
            let said = folder.fail(1, &format!("compact 0.parquet 2.parquet -o all.parquet {mode}"));
            assert!(said.contains("2.parquet"), "{said}");
            assert_eq!(fs::read(folder.path("all.parquet")).unwrap(), b"old");
            assert_eq!(folder.names("").len(), 4);
        }
    }
}

#[test]
fn an_input_is_never_the_output() {
    let folder = parts();
    let before = fs::read(folder.path("1.parquet")).unwrap();
    folder.fail(2, "compact 0.parquet 1.parquet -o ./1.parquet");
    assert_eq!(fs::read(folder.path("1.parquet")).unwrap(), before);
}
