//! Columns that tell where each row came from.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_array::types::{Int64Type, TimestampNanosecondType};
use arrow_schema::{DataType, Field, TimeUnit};
use zeroparser::{Frame, Kind};

use super::block::Block;
use super::column::{Column, Conversion};
use super::plan::Planner;
use super::store::{Bytes, Numbers, Store};
use crate::{MetaColumn, names};

pub(super) struct Meta {
    pub field: Field,
    pub column: Column,
    what: MetaColumn,
}

/// Int64 to a timestamp in nanoseconds.
struct LogTime;

impl Conversion for LogTime {
    fn convert(&self, array: ArrayRef) -> ArrayRef {
        Arc::new(array.as_primitive::<Int64Type>().reinterpret_cast::<TimestampNanosecondType>().with_timezone("UTC"))
    }
}

impl Meta {
    pub fn new(what: MetaColumn, planner: &Planner) -> Self {
        let is_nullable =
            matches!(what, MetaColumn::SchemaId | MetaColumn::Topic | MetaColumn::LogTime | MetaColumn::Message);
        let numbers = || Column::new(Store::Numbers(Numbers::new(Kind::Int64)), is_nullable);
        let (column, data_type) = match what {
            MetaColumn::Record | MetaColumn::Offset => (numbers(), DataType::Int64),
            MetaColumn::LogTime => {
                (numbers().then(LogTime), DataType::Timestamp(TimeUnit::Nanosecond, Some("UTC".into())))
            }
            _ => planner.relayout(Column::new(Store::Bytes(Bytes::of_text()), is_nullable), true),
        };
        let metadata = HashMap::from([(names::CONTEXT.to_owned(), "meta".to_owned())]);
        Self { field: Field::new(what.to_string(), data_type, is_nullable).with_metadata(metadata), column, what }
    }

    /// Sets `row`, the next one, from its frame of the input `source`.
    pub fn push(&mut self, row: usize, source: &str, frame: &Frame, block: &mut Block) {
        let schema_id = frame.schema_id().filter(|_| self.what == MetaColumn::SchemaId).map(|id| id.to_string());
        let named = (self.what == MetaColumn::Message).then(|| frame.named_type()).flatten();
        let (number, text) = match self.what {
            MetaColumn::Record => (Some(frame.record()), None),
            MetaColumn::Offset => (Some(frame.offset()), None),
            MetaColumn::LogTime => (frame.log_time().filter(|&time| i64::try_from(time).is_ok()), None),
            MetaColumn::File => (None, Some(source)),
            MetaColumn::SchemaId => (None, schema_id.as_deref()),
            MetaColumn::Topic => (None, frame.topic()),
            MetaColumn::Message => (None, named.as_ref().map(|message| message.full_name())),
        };
        if let Some(validity) = &mut self.column.validity {
            validity.push(u8::from(number.is_some() || text.is_some()));
        }
        match &mut self.column.store {
            Store::Numbers(numbers) => numbers.extend(&[number.unwrap_or_default()]),
            Store::Bytes(bytes) => bytes.push(row, text.unwrap_or_default().as_bytes(), block),
            _ => {}
        }
    }
}
