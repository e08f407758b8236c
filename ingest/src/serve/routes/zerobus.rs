//! `databricks.zerobus.Zerobus/EphemeralStream`: protobuf and JSON records, single or batched.
//!
//! Requests are read by hand, so that each record stays where it is in the block. Their fields are:
//!
//! | Message | Fields |
//! |---|---|
//! | Request | One of 1 `Create`, 2 `Record` and 3 `Batch` |
//! | Record | 1 the offset; one of 2 protobuf bytes, 3 JSON text and 4 Avro bytes |
//! | Batch | The same, but each of 2, 3 and 4 is a message whose repeated field 1 holds the records |

use std::ops::Range;
use std::time::Duration;

use arrow_array::RecordBatch;
use bytes::Bytes;
use prost::Message;
use zeroparser::internal::Span;
use zeroparser::internal::wire::{DEFAULT_MAX_DEPTH, RawField, RawFields, WireType};

use super::stream::{Acked, Protocol};
use crate::serve::Limits;
use crate::serve::decode::Format;
use crate::serve::name::TableName;
use crate::serve::refusal::{Reason, Refusal, invalid};
use crate::serve::tables::Intake;

const CREATE: u32 = WireType::Length.tag(1);
const RECORD: u32 = WireType::Length.tag(2);
const BATCH: u32 = WireType::Length.tag(3);
const OFFSET: u32 = WireType::Varint.tag(1);
const PROTOBUF: u32 = WireType::Length.tag(2);
const JSON: u32 = WireType::Length.tag(3);
const AVRO: u32 = WireType::Length.tag(4);
const BATCHED_RECORD: u32 = WireType::Length.tag(1);

pub struct Records {
    /// The tag of the field that holds this stream's kind of record.
    payload: u32,
}

#[derive(Message)]
struct Opening {
    #[prost(message, optional, tag = 1)]
    create: Option<Create>,
}

#[derive(Message)]
struct Create {
    #[prost(string, tag = 1)]
    table: String,
    #[prost(bytes = "vec", tag = 3)]
    descriptor: Vec<u8>,
    #[prost(int32, tag = 4)]
    record_type: i32,
}

/// It has one of its fields.
#[derive(Message)]
pub struct Reply {
    #[prost(message, optional, tag = 1)]
    created: Option<Created>,
    #[prost(message, optional, tag = 2)]
    ack: Option<Ack>,
    #[prost(message, optional, tag = 3)]
    close: Option<CloseSignal>,
}

#[derive(Message)]
struct Created {
    #[prost(string, tag = 1)]
    stream: String,
}

#[derive(Message)]
struct Ack {
    /// It is sent even when it is 0.
    #[prost(int64, optional, tag = 1)]
    offset: Option<i64>,
}

#[derive(Message)]
struct CloseSignal {
    #[prost(message, optional, tag = 1)]
    grace: Option<prost_types::Duration>,
}

impl Protocol for Records {
    type Reply = Reply;

    fn open(first: Bytes, table: &TableName, _: &Limits) -> Result<(Self, Format), Refusal> {
        let create = Opening::decode(first).map_err(invalid)?.create;
        let create = create.ok_or_else(|| invalid("the first message must create the stream"))?;
        if create.table != table.as_str() {
            return Err(invalid(format_args!("the header names {table}, and the first message {:?}", create.table)));
        }
        match create.record_type {
            0 | 1 => Ok((Self { payload: PROTOBUF }, Format::Protobuf(create.descriptor.into()))),
            2 => Ok((Self { payload: JSON }, Format::Json)),
            other => {
                Err(Reason::Unsupported.because(format_args!("records are protobuf or JSON, not of type {other}")))
            }
        }
    }

    fn decode(
        &self,
        intake: &Intake,
        buffer: &Bytes,
        messages: &[Range<usize>],
        mut offset: i64,
    ) -> Result<(Vec<RecordBatch>, i64), Refusal> {
        let mut records = Vec::with_capacity(messages.len());
        for message in messages {
            offset += 1;
            match self.locate(buffer, message.clone(), &mut records)? {
                Some(given) if given == offset => {}
                Some(given) => return Err(invalid(format_args!("the request has the offset {given} instead"))),
                None => return Err(invalid("the request has no offset")),
            }
        }
        Ok((intake.reader.read(buffer, records)?, offset))
    }

    fn opened(stream: &str) -> Reply {
        Reply { created: Some(Created { stream: stream.into() }), ..Reply::default() }
    }

    fn ack(acked: Acked) -> Reply {
        Reply { ack: Some(Ack { offset: Some(acked.offset) }), ..Reply::default() }
    }

    fn close_signal(_: Acked, grace: Duration) -> Reply {
        Reply { close: Some(CloseSignal { grace: grace.try_into().ok() }), ..Reply::default() }
    }
}

impl Records {
    /// Adds the places of a request's records, and gives its offset.
    ///
    /// No client sends a payload twice in a request, and one that does is refused rather than merged.
    pub(super) fn locate(
        &self,
        buffer: &[u8],
        request: Range<usize>,
        records: &mut Vec<Range<usize>>,
    ) -> Result<Option<i64>, Refusal> {
        let (mut body, mut payload, mut offset) = (None, None, None);
        let only = |slot: &mut Option<RawField>, field| match slot.replace(field) {
            Some(_) => Err(invalid("the request has two payloads")),
            None => Ok(()),
        };
        for field in fields(buffer, Span::new(request.start, request.end)) {
            if let field @ RawField { tag: CREATE | RECORD | BATCH, .. } = field? {
                only(&mut body, field)?;
            }
        }
        let body =
            body.filter(|body| body.tag != CREATE).ok_or_else(|| invalid("the request is no record or batch"))?;
        for field in fields(buffer, body.body) {
            match field? {
                RawField { tag: OFFSET, bits, .. } => offset = Some(bits as i64),
                field @ RawField { tag: PROTOBUF | JSON | AVRO, .. } => only(&mut payload, field)?,
                _ => {}
            }
        }
        let wanted = || {
            invalid(format_args!(
                "this stream takes {} records",
                if self.payload == JSON { "JSON" } else { "protobuf" }
            ))
        };
        let payload = payload.filter(|payload| payload.tag == self.payload).ok_or_else(wanted)?;
        if body.tag == RECORD {
            records.push(payload.body.range());
            return Ok(offset);
        }
        for field in fields(buffer, payload.body) {
            if let RawField { tag: BATCHED_RECORD, body, .. } = field? {
                records.push(body.range());
            }
        }
        Ok(offset)
    }
}

fn fields(buffer: &[u8], message: Span) -> impl Iterator<Item = Result<RawField, Refusal>> {
    let fields = RawFields::new(buffer, message, DEFAULT_MAX_DEPTH);
    fields.map(|field| {
        field.map_err(|flaw| invalid(format_args!("the request is damaged: {}", flaw.into_error().cause())))
    })
}
