//! Made-up columns of every type, nested and with nulls.

use std::sync::Arc;

use arrow_array::{
    Array, ArrayRef, BooleanArray, Decimal128Array, FixedSizeBinaryArray, Float32Array, Float64Array, Int64Array,
    ListArray, MapArray, StringArray, StructArray,
};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_cast::cast;
use arrow_schema::{DataType, Field, TimeUnit};
use fastrand::Rng;

/// Lists and maps have Parquet's names for their levels, so that a table reads back with the same types.
pub fn random_field(name: &str, depth: usize, random: &mut Rng) -> Field {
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
        BinaryView,
        FixedSizeBinary(8),
        Decimal128(5, 0),
        Decimal128(15, 2),
        Decimal128(20, 0),
        Timestamp(TimeUnit::Microsecond, None),
        Dictionary(Box::new(Int32), Box::new(Utf8)),
    ];
    let data_type = match random.usize(..if depth == 0 { 1 } else { 4 }) {
        0 => random.choice(leaves).unwrap(),
        1 => List(Arc::new(random_field("element", depth - 1, random))),
        2 => Struct(["a", "b"].iter().map(|name| random_field(name, depth - 1, random)).collect()),
        _ => {
            let members = vec![Field::new("key", Int32, false), random_field("value", depth - 1, random)];
            Map(Arc::new(Field::new("key_value", Struct(members.into()), false)), false)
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

pub fn random_array(field: &Field, count: usize, random: &mut Rng) -> ArrayRef {
    let share = if field.is_nullable() { random.choice([0.0, 0.02, 0.5, 0.98, 1.0]).unwrap() } else { 0.0 };
    let nulls = (share > 0.0).then(|| (0..count).map(|_| random.f64() >= share).collect::<NullBuffer>());
    // Null lists span items too.
    let longest = random.choice([0, 1, 3]).unwrap();
    let offsets = OffsetBuffer::<i32>::from_lengths((0..count).map(|_| random.usize(..=longest)));
    let items = offsets[count] as usize;
    let numbers = random_numbers(count, random).into_iter();
    let special = random.choice([0.5, 0.0, -0.0, f64::INFINITY, f64::NAN, -f64::NAN]).unwrap();
    let float = |number: i64| if number % 16 == 0 { special } else { number as f64 };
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
        DataType::Float32 => Arc::new(Float32Array::from_iter_values(numbers.map(|number| float(number) as f32))),
        DataType::Float64 => Arc::new(Float64Array::from_iter_values(numbers.map(float))),
        DataType::FixedSizeBinary(width) => {
            let bytes: Vec<u8> = numbers.flat_map(i64::to_be_bytes).collect();
            Arc::new(FixedSizeBinaryArray::new(*width, bytes.into(), None))
        }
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
            // Some share a start that is longer than the bounds of a page.
            let start = random.choice(["", "", "x", "語", "\u{d7ff}", "é"]).unwrap().repeat(random.usize(10..70));
            let text = |number: i64| {
                start.clone() + &format!("{:x}é\0", number >> (number & 56)).repeat(number.unsigned_abs() as usize % 4)
            };
            Arc::new(StringArray::from_iter_values(numbers.map(text)))
        }
    };
    let data = cast(&array, field.data_type()).unwrap().to_data();
    arrow_array::make_array(data.into_builder().nulls(nulls).build().unwrap())
}
