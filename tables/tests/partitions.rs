//! Partition values, folder names, and tables of many files.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::{Arc, Mutex};

use arrow_array::{
    ArrayRef, DictionaryArray, Float64Array, Int64Array, RecordBatch, StringArray, StructArray,
    TimestampMillisecondArray, new_null_array,
};
use arrow_schema::{DataType, Field};
use zeroparser_tables::{ErrorKind, Folder, FolderWriter, Format, Partitioning, WriteOptions};

fn table(key: ArrayRef) -> RecordBatch {
    let ids = Arc::new(Int64Array::from_iter_values(0..key.len() as i64)) as ArrayRef;
    RecordBatch::try_from_iter([("id", ids), ("k", key)]).unwrap()
}

fn folders(expressions: &str, key: ArrayRef) -> Vec<String> {
    let batch = table(key);
    let partitions = Partitioning::new(expressions, &batch.schema()).unwrap().split(&[batch]).unwrap();
    partitions.iter().map(|partition| partition.folder().to_owned()).collect()
}

#[test]
fn no_value_leads_out_of_its_folder_or_passes_for_another() {
    let cases = [
        (Some("../../a"), "k=..%2F..%2Fa"),
        (Some(".."), "k=.%2E"),
        (Some("a\\b:c=d%2F é\n\0"), "k=a%5Cb%3Ac%3Dd%252F%20é%0A%00"),
        (Some(""), "k="),
        (None, "k=__HIVE_DEFAULT_PARTITION__"),
        (Some("__HIVE_DEFAULT_PARTITION__"), "k=%5F_HIVE_DEFAULT_PARTITION__"),
        (Some("NULL"), "k=%4EULL"),
    ];
    assert_eq!(folders("k", Arc::new(StringArray::from_iter(cases.map(|case| case.0)))), cases.map(|case| case.1));
}

#[test]
fn dates_and_hours_are_in_utc_and_round_down() {
    let times = TimestampMillisecondArray::from(vec![Some(-1), Some(1_772_460_000_000), None]).with_timezone("+11:00");
    let null = "k_date=__HIVE_DEFAULT_PARTITION__/k_hour=__HIVE_DEFAULT_PARTITION__";
    let expected = ["k_date=1969-12-31/k_hour=1969-12-31-23", "k_date=2026-03-02/k_hour=2026-03-02-14", null];
    assert_eq!(folders("DATE(k), hour( k )", Arc::new(times)), expected);
}

#[test]
fn a_member_of_a_null_struct_is_null() {
    let fields = vec![Field::new("n", DataType::Int64, false)];
    let key =
        StructArray::new(fields.into(), vec![Arc::new(Int64Array::from(vec![7, 7]))], Some(vec![true, false].into()));
    assert_eq!(folders("k.n", Arc::new(key)), ["k_n=7", "k_n=__HIVE_DEFAULT_PARTITION__"]);
}

#[test]
fn keys_that_cannot_work_are_refused_by_name() {
    let schema = table(Arc::new(Float64Array::from(vec![0.5]))).schema();
    let cases =
        [("k", "Float64"), ("date(id)", "with_cast"), ("week(id)", "hour("), ("id,id", "second"), ("di", "no column")];
    for (expressions, words) in cases {
        let error = Partitioning::new(expressions, &schema).unwrap_err();
        assert!(error.kind() == ErrorKind::Mismatch && error.to_string().contains(words), "{error}");
    }
}

#[test]
fn a_long_value_is_refused_before_it_is_repeated() {
    let values = Arc::new(StringArray::from(vec!["a".repeat(1 << 20)]));
    let batch = table(Arc::new(DictionaryArray::new(Int64Array::from(vec![0; 1 << 20]), values)));
    let error = Partitioning::new("k", &batch.schema()).unwrap().split(&[batch]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit);
}

#[test]
fn columns_that_share_a_buffer_are_copied_in_small_batches() {
    let key = Arc::new(Int64Array::from_iter_values((0..200).map(|row| row % 2))) as ArrayRef;
    let nulls = new_null_array(&DataType::FixedSizeBinary(10_000), 200);
    let columns = (0..50).map(|number| (format!("c{number}"), nulls.clone()));
    let batch = RecordBatch::try_from_iter(columns.chain([("k".to_owned(), key)])).unwrap();
    let partitions = Partitioning::new("k", &batch.schema()).unwrap().split(&[batch]).unwrap();
    let rows: Vec<_> = partitions[0].batches().map(|batch| batch.unwrap().num_rows()).collect();
    assert_eq!(rows.iter().sum::<usize>(), 100);
    assert!(rows.iter().all(|rows| rows * 50 * 10_000 <= 16 << 20), "{rows:?}");
}

#[derive(Default)]
struct Disk {
    text: BTreeMap<String, Vec<u8>>,
    open: usize,
    most_open: usize,
}

#[derive(Clone, Default)]
struct Memory(Arc<Mutex<Disk>>);

struct File(Memory, String);

impl Folder for Memory {
    type File = File;

    fn create(&mut self, partition: &str) -> io::Result<File> {
        let mut disk = self.0.lock().unwrap();
        disk.open += 1;
        disk.most_open = disk.most_open.max(disk.open);
        Ok(File(self.clone(), partition.to_owned()))
    }
}

impl Write for File {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.0.lock().unwrap().text.entry(self.1.clone()).or_default().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for File {
    fn drop(&mut self) {
        self.0.0.lock().unwrap().open -= 1;
    }
}

#[test]
fn many_partitions_keep_their_rows_in_order_with_few_files_open() {
    // More rows than wait at once, so that files stay open in between.
    const ROWS: i64 = 1_100_000;
    let batch = table(Arc::new(Int64Array::from_iter_values((0..ROWS).map(|row| row % 100))));
    let keys = Partitioning::new("k", &batch.schema()).unwrap();
    let options = WriteOptions::new(Format::Csv);
    let mut writer = FolderWriter::new(Memory::default(), &batch.schema(), options).with_partitioning(keys);
    (0..ROWS as usize).step_by(50_000).for_each(|start| writer.write(batch.slice(start, 50_000)).unwrap());
    let folder = writer.finish().unwrap();
    let disk = folder.0.lock().unwrap();
    assert_eq!((disk.text.len(), disk.open, disk.most_open), (100, 0, 33));
    for key in [0, 50, 99] {
        let ids = str::from_utf8(&disk.text[&format!("k={key}")]).unwrap().lines().filter(|line| *line != "id");
        assert!(ids.map(|id| id.parse::<i64>().unwrap()).eq((key..ROWS).step_by(100)));
    }
}
