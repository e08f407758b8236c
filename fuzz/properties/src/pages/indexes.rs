//! What a file says of its values, against the values that its pages hold.

use bytes::Bytes;
use parquet::basic::{BoundaryOrder, ColumnOrder, ConvertedType, SortOrder, Type};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{AsBytes, DataType};
use parquet::file::page_index::column_index::ColumnIndexMetaData;
use parquet::file::properties::ReaderProperties;
use parquet::file::reader::{FileReader, RowGroupReader, SerializedFileReader};
use parquet::file::serialized_reader::ReadOptionsBuilder;
use parquet::schema::types::ColumnDescriptor;
use zeroparser_tables::{FileSummary, Scalar};

/// A value that compares as Parquet's specification says.
#[derive(Clone, Debug, PartialEq, PartialOrd)]
enum Value {
    Integer(i128),
    Float(f64),
    Bytes(Vec<u8>),
}

/// What a page, a chunk or a whole column holds.
#[derive(Default)]
struct Contents {
    values: Vec<Value>,
    nulls: u64,
}

impl Contents {
    fn add(&mut self, more: Self) {
        self.values.extend(more.values);
        self.nulls += more.nulls;
    }

    fn has_nan(&self) -> bool {
        self.values.iter().any(|value| matches!(value, Value::Float(float) if float.is_nan()))
    }

    fn bounds(&self) -> Option<(Value, Value)> {
        let order = |left: &&Value, right: &&Value| left.partial_cmp(right).unwrap();
        let values = (!self.has_nan()).then_some(&self.values)?;
        values.iter().min_by(order).cloned().zip(values.iter().max_by(order).cloned())
    }
}

/// Checks the page indexes, bloom filters, statistics and summary of every column.
pub fn check(file: Bytes, summary: &FileSummary, has_filters: bool) {
    let properties = ReaderProperties::builder().set_read_bloom_filter(true).build();
    let options = ReadOptionsBuilder::new().with_page_index().with_reader_properties(properties).build();
    let file = SerializedFileReader::new_with_options(file, options).unwrap();
    let (footer, index) = (file.metadata().file_metadata(), file.metadata().page_index().unwrap());
    let groups: Vec<_> = (0..file.num_row_groups()).map(|group| file.get_row_group(group).unwrap()).collect();
    assert_eq!(summary.columns().len(), footer.schema_descr().num_columns());
    for (leaf, summary) in summary.columns().iter().enumerate() {
        assert!(matches!(footer.column_order(leaf), ColumnOrder::TYPE_DEFINED_ORDER(_)));
        let (mut whole, mut chunk_bounds) = (Contents::default(), Vec::new());
        for (number, group) in groups.iter().enumerate() {
            let pages = index.offset_index(number, leaf).unwrap().page_locations();
            let starts: Vec<_> = pages.iter().map(|page| page.first_row_index).collect();
            let chunk = check_chunk(&**group, leaf, starts, index.column_index(number, leaf), has_filters);
            let metadata = group.metadata().column(leaf);
            let statistics = metadata.statistics().unwrap();
            let [min, max] = [statistics.min_bytes_opt(), statistics.max_bytes_opt()]
                .map(|bound| Some(of_plain(bound?, metadata.column_descr())));
            assert_eq!(statistics.null_count_opt(), Some(chunk.nulls));
            chunk_bounds.push((min.zip(max), chunk.bounds()));
            whole.add(chunk);
        }
        for (stated, actual) in chunk_bounds {
            assert_eq!(stated, actual.filter(|_| !whole.has_nan()));
        }
        let bounds =
            summary.min().zip(summary.max()).map(|(min, max)| (of_scalar(min.value()), of_scalar(max.value())));
        assert_eq!((bounds, summary.null_count()), (whole.bounds(), Some(whole.nulls)), "{:?}", summary.path());
        assert_eq!(summary.may_have_nan(), whole.has_nan());
    }
}

fn check_chunk(
    group: &dyn RowGroupReader,
    leaf: usize,
    mut starts: Vec<i64>,
    index: Option<&ColumnIndexMetaData>,
    has_filters: bool,
) -> Contents {
    let (metadata, filter) = (group.metadata().column(leaf), group.get_column_bloom_filter(leaf));
    let column = metadata.column_descr();
    assert_eq!(filter.is_some(), has_filters && column.physical_type() != Type::BOOLEAN);
    let mut reader = group.get_column_reader(leaf).unwrap();
    let (mut chunk, mut ranges) = (Contents::default(), Vec::new());
    starts.push(group.metadata().num_rows());
    for (number, [start, end]) in starts.array_windows().enumerate() {
        let (plain, nulls) = read_rows(&mut reader, (end - start) as usize);
        assert!(filter.is_none_or(|filter| plain.iter().all(|value| filter.check(&value[..]))));
        let page = Contents { values: plain.iter().map(|value| of_plain(value, column)).collect(), nulls };
        if let Some(index) = index {
            assert_eq!(index.null_count(number), Some(nulls as i64));
            assert_eq!(index.is_null_page(number), plain.is_empty());
            if let Some((least, most)) = page.bounds() {
                let [min, max] = page_bounds(index, number).map(|bound| of_plain(bound, column));
                let is_long = |value: &Value| matches!(value, Value::Bytes(bytes) if bytes.len() > 64);
                assert!(min == least || (is_long(&least) && min < least), "{min:?} for {least:?}");
                assert!(max == most || (is_long(&most) && max > most), "{max:?} for {most:?}");
                ranges.push((min, max));
            }
        }
        chunk.add(page);
    }
    assert_eq!(index.is_none(), chunk.has_nan());
    match index.and_then(ColumnIndexMetaData::get_boundary_order) {
        Some(BoundaryOrder::ASCENDING) => assert!(ranges.is_sorted_by(|a, b| a.0 <= b.0 && a.1 <= b.1)),
        Some(BoundaryOrder::DESCENDING) => assert!(ranges.is_sorted_by(|a, b| a.0 >= b.0 && a.1 >= b.1)),
        _ => {}
    }
    chunk
}

/// The bytes of each value in the next `rows`, and the number of nulls.
fn read_rows(reader: &mut ColumnReader, rows: usize) -> (Vec<Vec<u8>>, u64) {
    fn typed<T: DataType>(reader: &mut ColumnReaderImpl<T>, rows: usize) -> (Vec<Vec<u8>>, u64) {
        let (mut values, mut definitions, mut repetitions) = (Vec::new(), Vec::new(), Vec::new());
        let (read, _, levels) =
            reader.read_records(rows, Some(&mut definitions), Some(&mut repetitions), &mut values).unwrap();
        assert_eq!(read, rows);
        (values.iter().map(|value| value.as_bytes().to_vec()).collect(), (levels - values.len()) as u64)
    }
    match reader {
        ColumnReader::BoolColumnReader(reader) => typed(reader, rows),
        ColumnReader::Int32ColumnReader(reader) => typed(reader, rows),
        ColumnReader::Int64ColumnReader(reader) => typed(reader, rows),
        ColumnReader::FloatColumnReader(reader) => typed(reader, rows),
        ColumnReader::DoubleColumnReader(reader) => typed(reader, rows),
        ColumnReader::ByteArrayColumnReader(reader) => typed(reader, rows),
        ColumnReader::FixedLenByteArrayColumnReader(reader) => typed(reader, rows),
        ColumnReader::Int96ColumnReader(_) => panic!("no column is INT96"),
    }
}

fn page_bounds(index: &ColumnIndexMetaData, page: usize) -> [&[u8]; 2] {
    macro_rules! of {
        ($($variant:ident),*) => {
            match index {
                $(ColumnIndexMetaData::$variant(index) => {
                    [index.min_value(page), index.max_value(page)].map(|bound| bound.unwrap().as_bytes())
                })*
            }
        };
    }
    of!(BOOLEAN, INT32, INT64, INT96, FLOAT, DOUBLE, BYTE_ARRAY, FIXED_LEN_BYTE_ARRAY)
}

fn of_plain(bytes: &[u8], column: &ColumnDescriptor) -> Value {
    let integer = |big_endian: Vec<u8>| {
        let is_negative = column.sort_order() == SortOrder::SIGNED && big_endian[0] >= 0x80;
        Value::Integer(big_endian.iter().fold(-i128::from(is_negative), |high, &low| high * 256 + i128::from(low)))
    };
    match column.physical_type() {
        Type::FLOAT => Value::Float(f32::from_le_bytes(bytes.try_into().unwrap()).into()),
        Type::DOUBLE => Value::Float(f64::from_le_bytes(bytes.try_into().unwrap())),
        Type::BOOLEAN | Type::INT32 | Type::INT64 => integer(bytes.iter().rev().copied().collect()),
        _ if column.converted_type() == ConvertedType::DECIMAL => integer(bytes.into()),
        _ => Value::Bytes(bytes.into()),
    }
}

fn of_scalar(scalar: &Scalar) -> Value {
    match scalar.clone() {
        Scalar::Boolean(value) => Value::Integer(value.into()),
        Scalar::Signed(value) | Scalar::Timestamp { ticks: value, .. } => Value::Integer(value.into()),
        Scalar::Unsigned(value) => Value::Integer(value.into()),
        Scalar::Date(value) => Value::Integer(value.into()),
        Scalar::Decimal { unscaled, .. } => Value::Integer(unscaled),
        Scalar::Float(value) => Value::Float(value.into()),
        Scalar::Double(value) => Value::Float(value),
        Scalar::Text(text) => Value::Bytes(text.into()),
        Scalar::Bytes(bytes) => Value::Bytes(bytes),
        other => panic!("no column holds {other:?}"),
    }
}
