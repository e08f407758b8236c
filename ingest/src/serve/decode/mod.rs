//! From what clients send to Arrow batches.

pub mod arrow;
mod descriptor;
mod json;
mod json_scalars;
mod protobuf;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use arrow_array::RecordBatch;
use arrow_schema::{DataType, FieldRef, Schema, SchemaRef};
use bytes::Bytes;
use zeroparser_arrow::internal::data_bytes;
use zeroparser_arrow::{DecoderBuilder, Preset, Unsigned};

use self::json::JsonReader;
pub use self::json::records_of;
use self::protobuf::Decoders;
use super::metrics::{self, METRICS};
use super::name::TableName;
use super::refusal::{Refusal, invalid};
use super::tables::Warehouse;
use crate::delta::Column;
use crate::sink::Fit;

/// What a stream says of its records.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    /// With its encoded `DescriptorProto`.
    Protobuf(Bytes),
    Json,
    Arrow(SchemaRef),
    Otlp(Preset),
}

/// A format's rows, before they are fitted to a table.
pub struct Source {
    pub schema: SchemaRef,
    format: Format,
    builder: Option<DecoderBuilder>,
    decoded_bytes: usize,
}

/// Decodes the records of one format, for any number of streams at once.
pub enum Reader {
    Protobuf(Box<Decoders>),
    Json(JsonReader),
    /// The stream's own [`arrow::read_batch`] does it.
    Arrow,
}

impl Source {
    /// JSON has the table's `columns` for its schema.
    pub fn new(format: &Format, columns: &[Column], warehouse: &Warehouse) -> Result<Self> {
        let decoded = |builder: DecoderBuilder| {
            let builder = builder.with_unsigned(Unsigned::Widen).with_max_batch_memory(warehouse.decoded_bytes);
            anyhow::Ok((builder.build()?.schema(), Some(builder)))
        };
        let (schema, builder) = match format {
            Format::Protobuf(descriptor) => {
                let message = descriptor::message_of(descriptor, warehouse.schema.as_ref())?;
                decoded(DecoderBuilder::new(&message).with_defaults_where_not_null())?
            }
            Format::Otlp(preset) => decoded(preset.builder())?,
            Format::Json => {
                (Arc::new(Schema::new(columns.iter().map(Column::to_arrow).collect::<Result<Vec<_>>>()?)), None)
            }
            Format::Arrow(schema) => (schema.clone(), None),
        };
        Ok(Self { schema, format: format.clone(), builder, decoded_bytes: warehouse.decoded_bytes })
    }

    /// The decoder that is to follow the table's types. A preset keeps its own.
    pub fn builder_to_fit(&self) -> Option<&DecoderBuilder> {
        self.builder.as_ref().filter(|_| matches!(self.format, Format::Protobuf(_)))
    }

    /// The reader, and the schema of its batches.
    pub fn into_reader(self, fit: &Fit, table: &TableName) -> Result<(Reader, SchemaRef)> {
        Ok(match (fit.builder.clone().or(self.builder), self.format) {
            (Some(builder), _) => {
                let schema = builder.build()?.schema();
                let unknown_fields = METRICS.unknown_fields.get_or_create_owned(&metrics::of(table));
                (Reader::Protobuf(Box::new(Decoders::new(builder, self.decoded_bytes, unknown_fields))), schema)
            }
            (None, Format::Json) => (Reader::Json(JsonReader::new(&self.schema, self.decoded_bytes)), self.schema),
            (None, _) => (Reader::Arrow, self.schema),
        })
    }
}

impl Reader {
    /// The rows of all the records, which lie in `buffer` in ascending order. One bad record fails them all.
    pub fn read(&self, buffer: &Bytes, records: Vec<Range<usize>>) -> Result<Vec<RecordBatch>, Refusal> {
        match self {
            Self::Protobuf(decoders) => decoders.read(buffer, records),
            Self::Json(reader) => Ok(vec![reader.read(buffer, records)?]),
            Self::Arrow => Err(invalid("an Arrow stream has no records")),
        }
    }
}

/// The memory that a request's rows may still take. A small request can stand for very many.
pub struct Tally {
    left: usize,
    limit: usize,
}

impl Tally {
    pub fn new(limit: usize) -> Self {
        Self { left: limit, limit }
    }

    pub fn used(&self) -> usize {
        self.limit - self.left
    }

    /// Counts a buffer once for each column that shares it, as the log will hold it.
    pub fn add_batch(&mut self, batch: &RecordBatch) -> Result<(), Refusal> {
        self.add(data_bytes(batch, 0..batch.num_rows()))
    }

    pub fn add(&mut self, bytes: usize) -> Result<(), Refusal> {
        let limit = self.limit;
        let too_much =
            || invalid(format_args!("the rows take more than {limit} bytes of memory; send fewer at a time"));
        self.left = self.left.checked_sub(bytes).ok_or_else(too_much)?;
        Ok(())
    }
}

/// `field` with no metadata at any depth.
pub fn without_metadata(field: &FieldRef) -> FieldRef {
    let data_type = match field.data_type() {
        DataType::Struct(members) => DataType::Struct(members.iter().map(without_metadata).collect()),
        DataType::List(item) => DataType::List(without_metadata(item)),
        DataType::LargeList(item) => DataType::LargeList(without_metadata(item)),
        DataType::Map(entries, is_sorted) => DataType::Map(without_metadata(entries), *is_sorted),
        other => other.clone(),
    };
    Arc::new(arrow_schema::Field::new(field.name(), data_type, field.is_nullable()))
}
