//! Our pages against the `parquet` crate: it reads back the rows, and its own writer finds the same bounds.

use std::sync::Arc;

use arrow_array::{
    Array, ArrayRef, BinaryArray, BooleanArray, Decimal128Array, Float32Array, Float64Array, Int64Array, ListArray,
    MapArray, RecordBatch, StringArray, StructArray,
};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_cast::cast;
use arrow_schema::{DataType, Field, Fields, Schema, TimeUnit};
use arrow_select::concat::concat_batches;
use bytes::Bytes;
use fastrand::Rng;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::basic::Encoding;
use parquet::file::metadata::ParquetMetaData;

use super::*;
use crate::write::{Codec, Format};

/// Writes the batches with our writer, checks that they read back, and gives the footer.
fn round_trip(batches: &[RecordBatch], codec: Codec, threads: usize, delta_encodings: bool) -> Arc<ParquetMetaData> {
    let options = WriteOptions::new(Format::Parquet).with_codec(codec).with_threads(threads);
    let schema = batches[0].schema();
    let mut writer = options.with_delta_encodings(delta_encodings).open(Vec::new(), &schema).unwrap();
    batches.iter().for_each(|batch| writer.write(batch.clone()).unwrap());
    let reader = ParquetRecordBatchReaderBuilder::try_new(Bytes::from(writer.finish().unwrap().0)).unwrap();
    let metadata = reader.metadata().clone();
    let read: Vec<_> = reader.build().unwrap().map(Result::unwrap).collect();
    assert!(concat_batches(&schema, &read).unwrap() == concat_batches(&schema, batches).unwrap(), "{schema}");
    metadata
}

fn footer_by_the_crate(batches: &[RecordBatch]) -> Arc<ParquetMetaData> {
    let mut writer = ArrowWriter::try_new(Vec::new(), batches[0].schema(), None).unwrap();
    batches.iter().for_each(|batch| writer.write(batch).unwrap());
    ParquetRecordBatchReaderBuilder::try_new(Bytes::from(writer.into_inner().unwrap())).unwrap().metadata().clone()
}

fn random_field(name: &str, depth: usize, random: &mut Rng) -> Field {
    use DataType::*;
    let leaves = [
        Boolean,
        Int8,
        Int32,
        Int64,
        UInt16,
        UInt32,
        UInt64,
        Float32,
        Float64,
        Date32,
        Utf8,
        LargeUtf8,
        Utf8View,
        Binary,
        Decimal128(5, 0),
        Decimal128(15, 2),
        Decimal128(20, 0),
        Timestamp(TimeUnit::Microsecond, None),
        Dictionary(Box::new(Int32), Box::new(Utf8)),
    ];
    let data_type = match random.usize(..if depth == 0 { 1 } else { 4 }) {
        0 => random.choice(leaves).unwrap(),
        1 => List(Arc::new(random_field("item", depth - 1, random))),
        2 => Struct(["a", "b"].iter().map(|name| random_field(name, depth - 1, random)).collect()),
        _ => {
            let members = vec![Field::new("key", Int32, false), random_field("value", depth - 1, random)];
            Map(Arc::new(Field::new("entries", Struct(members.into()), false)), false)
        }
    };
    Field::new(name, data_type, random.bool())
}

/// Constant, rising, few or spread over every bit, so that each encoding and bit width is taken.
fn random_numbers(count: usize, random: &mut Rng) -> Vec<i64> {
    let (base, shift) = (random.i64(..) >> random.u32(..64), random.u32(..64));
    let few: Vec<_> = (0..random.usize(1..40)).map(|_| random.i64(..)).collect();
    match random.usize(..4) {
        0 => vec![base; count],
        1 => (0..count as i64).map(|step| base.wrapping_add(step)).collect(),
        2 => (0..count).map(|_| few[random.usize(..few.len())]).collect(),
        _ => (0..count).map(|_| base.wrapping_add(random.i64(..) >> shift)).collect(),
    }
}

fn random_array(field: &Field, count: usize, random: &mut Rng) -> ArrayRef {
    let share = if field.is_nullable() { random.choice([0.0, 0.02, 0.5, 0.98, 1.0]).unwrap() } else { 0.0 };
    let nulls = (share > 0.0).then(|| (0..count).map(|_| random.f64() >= share).collect::<NullBuffer>());
    // Null lists span items too.
    let longest = random.choice([0, 1, 3]).unwrap();
    let offsets = OffsetBuffer::<i32>::from_lengths((0..count).map(|_| random.usize(..=longest)));
    let items = offsets[count] as usize;
    let numbers = random_numbers(count, random).into_iter();
    let array: ArrayRef = match field.data_type() {
        DataType::List(item) => {
            return Arc::new(ListArray::new(item.clone(), offsets, random_array(item, items, random), nulls));
        }
        DataType::Map(entries, _) => {
            let array = StructArray::from(random_array(entries, items, random).to_data());
            return Arc::new(MapArray::new(entries.clone(), offsets, array, nulls, false));
        }
        DataType::Struct(members) => {
            let columns = members.iter().map(|member| random_array(member, count, random)).collect();
            return Arc::new(StructArray::new(members.clone(), columns, nulls));
        }
        DataType::Boolean => Arc::new(numbers.map(|number| number % 2 == 0).collect::<BooleanArray>()),
        DataType::Float32 => Arc::new(Float32Array::from_iter_values(numbers.map(|number| number as f32 + 0.5))),
        DataType::Float64 => Arc::new(Float64Array::from_iter_values(numbers.map(|number| number as f64 + 0.5))),
        DataType::Int8 | DataType::UInt16 => Arc::new(Int64Array::from_iter_values(numbers.map(|number| number & 127))),
        DataType::Decimal128(precision, scale) => {
            let decimals = numbers.map(|number| i128::from(number) % 10_i128.pow((*precision).into()));
            Arc::new(Decimal128Array::from_iter_values(decimals).with_precision_and_scale(*precision, *scale).unwrap())
        }
        data_type if data_type.is_primitive() => {
            let width = data_type.primitive_width().unwrap();
            let bytes: Vec<u8> = numbers.flat_map(|number| number.to_le_bytes().into_iter().take(width)).collect();
            let data = arrow_data::ArrayData::builder(data_type.clone()).len(count).align_buffers(true);
            arrow_array::make_array(data.add_buffer(bytes.into()).build().unwrap())
        }
        _ => {
            let text =
                |number: i64| format!("{:x}é\0", number >> (number & 56)).repeat(number.unsigned_abs() as usize % 4);
            Arc::new(StringArray::from_iter_values(numbers.map(text)))
        }
    };
    let data = cast(&array, field.data_type()).unwrap().to_data();
    arrow_array::make_array(data.into_builder().nulls(nulls).build().unwrap())
}

#[test]
fn random_tables_read_back_with_the_crates_own_bounds() {
    for seed in 0..150 {
        let mut random = Rng::with_seed(seed);
        let fields: Fields = ["x", "y", "z"].iter().map(|name| random_field(name, 3, &mut random)).collect();
        let schema = Arc::new(Schema::new(fields));
        assert!(shred::leaves(&schema).is_some());
        let batch = |_| {
            let (skipped, rows) = (random.usize(..10), random.choice([1, 7, 40, 300]).unwrap());
            let columns = schema.fields().iter().map(|field| random_array(field, skipped + rows, &mut random));
            RecordBatch::try_new(schema.clone(), columns.collect()).unwrap().slice(skipped, rows)
        };
        let batches: Vec<_> = (0..=seed % 4).map(batch).collect();
        let codec = [Codec::None, Codec::Zstd, Codec::Lz4, Codec::Snappy, Codec::Gzip][seed as usize % 5];
        let (ours, theirs) =
            (round_trip(&batches, codec, 1 + seed as usize % 3, seed % 2 == 0), footer_by_the_crate(&batches));
        for (ours, theirs) in ours.row_group(0).columns().iter().zip(theirs.row_group(0).columns()) {
            let [ours, theirs] = [ours, theirs].map(|chunk| {
                let bounds = chunk.statistics().unwrap();
                (chunk.num_values(), bounds.null_count_opt(), bounds.min_bytes_opt(), bounds.max_bytes_opt())
            });
            assert_eq!(ours, theirs, "seed {seed}");
        }
    }
}

fn table(columns: impl IntoIterator<Item = ArrayRef>) -> RecordBatch {
    RecordBatch::try_from_iter((0..).map(|number| format!("c{number}")).zip(columns)).unwrap()
}

#[test]
fn a_dictionary_is_used_where_values_repeat_and_deltas_on_request() {
    const ROWS: i64 = 300_000;
    let mut random = Rng::with_seed(1);
    let batch = table([
        Arc::new(StringArray::from_iter_values((0..ROWS).map(|row| format!("host-{}", row % 5000)))) as ArrayRef,
        Arc::new(StringArray::from_iter_values((0..ROWS).map(|_| format!("{:x}", random.u64(..))))),
        Arc::new(Int64Array::from_iter_values((0..ROWS).map(|row| 1_780_000_000 + row))),
        Arc::new(Int64Array::from_iter_values((0..ROWS).map(|_| random.i64(..)))),
    ]);
    let by_default = [Encoding::RLE_DICTIONARY, Encoding::PLAIN, Encoding::PLAIN, Encoding::PLAIN];
    let on_request =
        [Encoding::RLE_DICTIONARY, Encoding::DELTA_LENGTH_BYTE_ARRAY, Encoding::DELTA_BINARY_PACKED, Encoding::PLAIN];
    for (has_deltas, expected) in [(false, by_default), (true, on_request)] {
        let footer = round_trip(std::slice::from_ref(&batch), Codec::Zstd, 2, has_deltas);
        for (chunk, expected) in footer.row_group(0).columns().iter().zip(expected) {
            assert!(chunk.encodings().any(|encoding| encoding == expected), "{:?}", chunk.column_path());
            assert_eq!(chunk.dictionary_page_offset().is_some(), expected == Encoding::RLE_DICTIONARY);
        }
    }
}

#[test]
fn bounds_hold_for_long_strings_zeros_and_nan() {
    let batch = table([
        Arc::new(StringArray::from(vec![format!("a{}", "é".repeat(50)), "z".repeat(100)])) as ArrayRef,
        Arc::new(BinaryArray::from_iter_values([vec![0], vec![0xff; 100]])),
        Arc::new(Float64Array::from(vec![0.0, 0.0])),
        Arc::new(Float64Array::from(vec![1.0, f64::NAN])),
    ]);
    let footer = round_trip(&[batch], Codec::None, 1, false);
    let bounds = |column: usize| {
        let bounds = footer.row_group(0).column(column).statistics().unwrap();
        bounds.min_bytes_opt().zip(bounds.max_bytes_opt())
    };
    let (least, most) = (format!("a{}", "é".repeat(31)), format!("{}{{", "z".repeat(63)));
    assert_eq!(bounds(0), Some((least.as_bytes(), most.as_bytes())));
    assert_eq!(bounds(1), None);
    assert_eq!(bounds(2), Some((&(-0.0_f64).to_le_bytes()[..], &0.0_f64.to_le_bytes()[..])));
    assert_eq!(bounds(3), None);
}

#[test]
fn other_types_go_to_the_crates_writer() {
    let batch = table([arrow_array::new_null_array(&DataType::FixedSizeBinary(4), 3)]);
    assert!(shred::leaves(&batch.schema()).is_none());
    assert_eq!(round_trip(&[batch], Codec::Zstd, 2, false).file_metadata().num_rows(), 3);
}
