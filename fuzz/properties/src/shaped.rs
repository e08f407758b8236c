//! Properties of a decoder that is held to a table's schema, or to a size of batch.

use std::sync::Arc;

use arbitrary::{Result, Unstructured};
use arrow_ipc::writer::StreamWriter;
use zeroparser::{ErrorKind, MessageType};
use zeroparser_arrow::arrow_array::RecordBatch;
use zeroparser_arrow::arrow_schema::{DataType, Field, FieldRef, Fields, Schema, SchemaRef, TimeUnit};
use zeroparser_arrow::{Decoder, DecoderBuilder, Enums};

use crate::decoded::Decoded;
use crate::pool::Pool;
use crate::records::records;
use crate::{Met, options, schemas};

pub fn target_schema(input: &mut Unstructured, met: &mut Met) -> Result<()> {
    fn make(input: &mut Unstructured) -> Result<Option<(MessageType, SchemaRef, Decoder)>> {
        let message = schemas::message(input)?;
        let Ok(plain) = options::mapping(input, &message)?.build() else { return Ok(None) };
        let target = Arc::new(Schema::new(varied_columns(input, plain.schema().fields())?));
        let decoder = DecoderBuilder::new(&message).with_target_schema(target.clone()).build();
        Ok(decoder.ok().map(|decoder| (message, target, decoder)))
    }
    thread_local!(static CASES: Pool<(MessageType, SchemaRef, Decoder)> = const { Pool::new(make) });
    CASES.with(|pool| {
        pool.with(input, |(message, target, decoder), input| {
            let records = records(input, message)?;
            let decoded = Decoded::new(decoder, &records).counted(met);
            assert!(decoded.batches.iter().all(|batch| batch.schema() == *target));
            assert_eq!(decoded.row_count() + decoded.rejects.len(), records.len());
            decoded.assert_no_trace(decoder, &records);
            Ok(())
        })
    })
}

/// Some of the columns, with other types and nullability, and perhaps one that has no field.
fn varied_columns(input: &mut Unstructured, columns: &Fields) -> Result<Fields> {
    let mut varied = Vec::new();
    for column in columns {
        if varied.is_empty() || input.ratio(3, 4)? {
            varied.push(varied_column(input, column)?);
        }
    }
    varied.extend(input.ratio(1, 4)?.then(|| Arc::new(Field::new("unfilled", DataType::Int16, true))));
    Ok(varied.into())
}

fn varied_column(input: &mut Unstructured, column: &Field) -> Result<FieldRef> {
    use DataType::*;
    let unit = *input.choose(&[TimeUnit::Second, TimeUnit::Millisecond, TimeUnit::Nanosecond])?;
    let text = Dictionary(Int32.into(), Utf8.into());
    let data_type = match column.data_type() {
        Struct(members) => Struct(varied_columns(input, members)?),
        List(item) if input.arbitrary()? => LargeList(varied_column(input, item)?),
        List(item) => List(varied_column(input, item)?),
        same if input.ratio(1, 3)? => same.clone(),
        Int64 if input.arbitrary()? => {
            input.choose(&[Timestamp(unit, None), Duration(unit), Time32(TimeUnit::Second)])?.clone()
        }
        integer if integer.is_integer() => input
            .choose(&[Int8, UInt16, Int64, UInt64, Float32, Decimal128(5, 2), Decimal256(40, 0), Date32, Date64])?
            .clone(),
        Float32 | Float64 => input.choose(&[Float32, Float64])?.clone(),
        Utf8 | LargeUtf8 | Utf8View => input.choose(&[Utf8, LargeUtf8, Utf8View, text, Decimal128(9, 2)])?.clone(),
        Binary => input.choose(&[BinaryView, LargeBinary, Utf8, FixedSizeBinary(2)])?.clone(),
        Timestamp(_, zone) => Timestamp(unit, zone.clone()),
        Duration(_) => Duration(unit),
        same => same.clone(),
    };
    Ok(Arc::new(Field::new(column.name(), data_type, input.ratio(9, 10)?)))
}

struct Capped {
    message: MessageType,
    free: Decoder,
    capped: Decoder,
    /// The cap on a batch's IPC message, if that is the cap.
    batch_bytes: Option<usize>,
}

pub fn caps(input: &mut Unstructured, met: &mut Met) -> Result<()> {
    fn make(input: &mut Unstructured) -> Result<Option<Capped>> {
        let message = schemas::message(input)?;
        let builder = options::mapping(input, &message)?.with_batch_rows(8192).with_enums(Enums::Number);
        let Ok(free) = builder.build() else { return Ok(None) };
        let room = *input.choose(&[100, 300, 1000, 3000])?;
        let batch_bytes = input.arbitrary::<bool>()?.then(|| ipc_bytes(&RecordBatch::new_empty(free.schema())) + room);
        let builder = match batch_bytes {
            Some(bytes) => builder.with_batch_bytes(bytes),
            None => builder.with_max_batch_memory(room),
        };
        Ok(builder.build().ok().map(|capped| Capped { message, free, capped, batch_bytes }))
    }
    thread_local!(static CASES: Pool<Capped> = const { Pool::new(make) });
    CASES.with(|pool| {
        pool.with(input, |case, input| {
            let records = records(input, &case.message)?;
            let capped = Decoded::new(&mut case.capped, &records).counted(met);
            if let Some(cap) = case.batch_bytes {
                capped.batches.iter().for_each(|batch| assert!(ipc_bytes(batch) <= cap, "a batch is past its cap"));
            }
            let is_too_large =
                |index| capped.reject_of(index).is_some_and(|reject| reject.error().kind() == ErrorKind::Limit);
            let fitting = records.iter().enumerate().filter(|&(index, _)| !is_too_large(index));
            let fitting: Vec<_> = fitting.map(|(_, record)| record.clone()).collect();
            capped.assert_same_rows(&Decoded::new(&mut case.free, &fitting));
            Ok(())
        })
    })
}

/// The size of a batch's message, as Arrow's own writer has it.
fn ipc_bytes(batch: &RecordBatch) -> usize {
    let mut writer = StreamWriter::try_new(Vec::new(), &batch.schema()).expect("the schema can be written");
    let schema_bytes = writer.get_ref().len();
    writer.write(batch).expect("the batch can be written");
    writer.get_ref().len() - schema_bytes
}
