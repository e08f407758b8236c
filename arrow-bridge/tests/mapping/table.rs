//! Decoded batches, read back in the corpus's notation.

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type, Int32Type, Int64Type, UInt32Type};
use arrow_array::{Array, RecordBatch, StructArray};
use arrow_cast::cast;
use arrow_cast::display::array_value_to_string;
use arrow_schema::{DataType, Field, SchemaRef};
use serde_json::Value;
use zeroparser::{Frames, Reject};
use zeroparser_arrow::{Counts, DecoderBuilder};
use zeroparser_corpus::difference;
use zeroparser_corpus::wire::hex;

use crate::fields::{bytes, object, real};

/// All that a decoder made of some records.
pub struct Table {
    pub schema: SchemaRef,
    pub batches: Vec<RecordBatch>,
    pub rows: Vec<Value>,
    pub rejects: Vec<Reject>,
    pub counts: Counts,
}

impl Table {
    pub fn of_frames(builder: &DecoderBuilder, frames: &Frames) -> Self {
        let mut decoder = builder.build().unwrap();
        let (mut batches, mut rejects) = (Vec::new(), Vec::new());
        for decoded in decoder.decode(frames) {
            match decoded {
                Ok(batch) => batches.push(batch),
                Err(reject) => rejects.push(reject),
            }
        }
        batches.extend(decoder.flush());
        assert!(batches.iter().all(|batch| batch.schema() == decoder.schema() && batch.num_rows() > 0));
        let rows = batches.iter().flat_map(rows).collect();
        Self { schema: decoder.schema(), batches, rows, rejects, counts: decoder.counts() }
    }

    pub fn of(builder: &DecoderBuilder, records: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        Self::of_frames(builder, &Frames::from_records(records).unwrap())
    }

    pub fn of_hex(builder: DecoderBuilder, records: &[&str]) -> Self {
        Self::of(&builder, records.iter().map(|record| hex(record)))
    }

    #[track_caller]
    pub fn assert_rows(&self, expected: Value) {
        let found = difference(&expected, &self.rows.clone().into());
        assert!(found.is_none(), "rows{}\nrejects: {:?}", found.unwrap_or_default(), self.rejects);
    }

    #[track_caller]
    pub fn assert_column(&self, name: &str, expected: Value) {
        let cells = self.rows.iter().map(|row| row.get(name).expect("a column of that name").clone());
        let found = difference(&expected, &cells.collect());
        assert!(found.is_none(), "{name}{}\nrejects: {:?}", found.unwrap_or_default(), self.rejects);
    }

    pub fn names(&self) -> Vec<&str> {
        self.schema.fields().iter().map(|field| field.name().as_str()).collect()
    }

    pub fn field(&self, name: &str) -> &Field {
        self.schema.field_with_name(name).unwrap()
    }

    pub fn data_type(&self, name: &str) -> DataType {
        self.field(name).data_type().clone()
    }

    /// The numbers of the rejected records.
    pub fn rejected(&self) -> Vec<u64> {
        self.rejects.iter().map(Reject::record).collect()
    }
}

pub fn rows(batch: &RecordBatch) -> Vec<Value> {
    values(&StructArray::from(batch.clone()))
}

/// The elements of an array, which must pass Arrow's full validation.
pub fn values(array: &dyn Array) -> Vec<Value> {
    array.to_data().validate_full().unwrap();
    (0..array.len()).map(|index| value(array, index)).collect()
}

fn value(array: &dyn Array, index: usize) -> Value {
    let cast_to = |data_type| cast(&array.slice(index, 1), &data_type).unwrap();
    match array.data_type() {
        _ if array.is_null(index) => Value::Null,
        DataType::Boolean => array.as_boolean().value(index).into(),
        DataType::Int32 => array.as_primitive::<Int32Type>().value(index).into(),
        DataType::UInt32 => array.as_primitive::<UInt32Type>().value(index).into(),
        DataType::Float32 => real(array.as_primitive::<Float32Type>().value(index).into()),
        DataType::Float64 => real(array.as_primitive::<Float64Type>().value(index)),
        DataType::Timestamp(..) | DataType::Duration(_) => {
            cast_to(DataType::Int64).as_primitive::<Int64Type>().value(0).to_string().into()
        }
        DataType::Binary => bytes(array.as_binary::<i32>().value(index)),
        DataType::LargeBinary => bytes(array.as_binary::<i64>().value(index)),
        DataType::BinaryView => bytes(array.as_binary_view().value(index)),
        DataType::List(_) => {
            let (list, range) = (array.as_list::<i32>(), &array.as_list::<i32>().value_offsets()[index..]);
            (range[0]..range[1]).map(|item| value(list.values(), item as usize)).collect()
        }
        DataType::Map(..) => {
            let (map, range) = (array.as_map(), &array.as_map().value_offsets()[index..]);
            let entry = |entry| (value(map.keys(), entry as usize), value(map.values(), entry as usize));
            object((range[0]..range[1]).map(entry).collect())
        }
        DataType::Struct(fields) => {
            let columns = fields.iter().zip(array.as_struct().columns());
            columns.map(|(field, column)| (field.name().clone(), value(column, index))).collect()
        }
        _ => array_value_to_string(array, index).unwrap().into(),
    }
}
