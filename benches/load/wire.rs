//! The messages of a Zerobus record stream, as far as the generator and the server that only acks need them.

use bytes::Bytes;
use prost::Message;

pub const METHOD: &str = "/databricks.zerobus.Zerobus/EphemeralStream";
pub const TABLE: &str = "bench.load.logs";

#[derive(Message)]
pub struct Request {
    #[prost(message, optional, tag = 1)]
    pub create: Option<Create>,
    #[prost(message, optional, tag = 2)]
    pub record: Option<Payload>,
    #[prost(message, optional, tag = 3)]
    pub batch: Option<Payload>,
}

#[derive(Message)]
pub struct Create {
    #[prost(string, tag = 1)]
    pub table: String,
    #[prost(bytes = "bytes", tag = 3)]
    pub descriptor: Bytes,
}

/// One record, or an encoded [`Batch`].
#[derive(Message)]
pub struct Payload {
    #[prost(int64, optional, tag = 1)]
    pub offset: Option<i64>,
    #[prost(bytes = "bytes", tag = 2)]
    pub bytes: Bytes,
}

#[derive(Message)]
pub struct Batch {
    #[prost(bytes = "bytes", repeated, tag = 1)]
    pub records: Vec<Bytes>,
}

/// One with no ack says that the stream was created.
#[derive(Message)]
pub struct Reply {
    #[prost(message, optional, tag = 2)]
    pub ack: Option<Ack>,
}

#[derive(Message)]
pub struct Ack {
    #[prost(int64, optional, tag = 1)]
    pub offset: Option<i64>,
}
