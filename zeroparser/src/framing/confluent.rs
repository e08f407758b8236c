//! The header that Confluent's serializers put before each Kafka message.

use std::fmt;
use std::str::FromStr;

use super::cut::{Varint, varint};
use super::{framing_error, lines};
use crate::wire::write_varint;
use crate::{Error, MessageType, SchemaError, SchemaErrorKind};

/// The most message indexes in a header, one per level of nested definitions.
const MAX_INDEXES: u64 = 100;

/// A schema's id in a Confluent Schema Registry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum SchemaId {
    /// The id of a header that starts with `00`.
    Number(u32),
    /// The GUID of a header that starts with `01`.
    Guid([u8; 16]),
}

impl From<u32> for SchemaId {
    fn from(number: u32) -> Self {
        Self::Number(number)
    }
}

/// Decimal digits, or a GUID in lower case with its four hyphens.
impl fmt::Display for SchemaId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Guid(bytes) => bytes.iter().enumerate().try_for_each(|(position, byte)| {
                write!(f, "{}{byte:02x}", if matches!(position, 4 | 6 | 8 | 10) { "-" } else { "" })
            }),
        }
    }
}

impl FromStr for SchemaId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let mut bytes = Vec::new();
        if lines::decode_hex(text.replace('-', "").as_bytes(), 0, &mut bytes).is_ok()
            && let Ok(guid) = bytes.try_into()
        {
            return Ok(Self::Guid(guid));
        }
        let number = text.parse().map_err(|_| framing_error(format!("{text:?} is not a schema id or a GUID")))?;
        Ok(Self::Number(number))
    }
}

/// The length of the header that `payload` starts with.
pub fn confluent_header_len(payload: &[u8]) -> Result<usize, Error> {
    Header::read(payload).map(|header| header.len)
}

/// The header for the message at `indexes` of the schema `id`.
pub fn confluent_header(id: SchemaId, indexes: &[u32]) -> Vec<u8> {
    Header::encode(id, indexes)
}

/// The position of `message` in its schema's file, and then in each message that encloses it.
pub fn message_indexes(message: &MessageType) -> Result<Vec<u32>, SchemaError> {
    let (schema, name, mut indexes) = (message.schema(), message.full_name(), vec![0]);
    loop {
        let found = schema.message_at(&indexes).map_err(|_| {
            let cause = format!("`with_confluent_header` needs the file that declares {name} as the whole schema");
            SchemaError::new(SchemaErrorKind::Mismatch, cause)
        })?;
        match indexes.last_mut() {
            _ if found == *message => return Ok(indexes),
            Some(last) if !name.starts_with(&format!("{}.", found.full_name())) => *last += 1,
            _ => indexes.push(0),
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Header {
    pub id: SchemaId,
    /// The position of the message among its file's messages, then among those nested in that one.
    /// Empty stands for `[0]`, as it does on the wire.
    indexes: Vec<u32>,
    pub len: usize,
}

impl Header {
    pub fn read(payload: &[u8]) -> Result<Self, Error> {
        let cut_off = || framing_error("the record ends inside its Confluent header").at(payload.len());
        let (id, mut len) = match payload {
            [] => return Err(framing_error("the record is empty, so it has no Confluent header").at(0)),
            [0, rest @ ..] => (SchemaId::Number(u32::from_be_bytes(*rest.first_chunk().ok_or_else(cut_off)?)), 5),
            [1, rest @ ..] => (SchemaId::Guid(*rest.first_chunk().ok_or_else(cut_off)?), 17),
            [first, ..] => {
                return Err(framing_error(format!("a Confluent header starts with 00 or 01, not {first:02x}")).at(0));
            }
        };
        let mut next = |most: u64| match varint(&payload[len..]) {
            Varint::Value(zigzag, size) if zigzag % 2 == 0 && zigzag / 2 <= most => {
                len += size;
                Ok((zigzag / 2) as u32)
            }
            Varint::Short => Err(cut_off()),
            _ => {
                Err(framing_error("the Confluent header has no valid message indexes: is the topic protobuf?").at(len))
            }
        };
        let count = next(MAX_INDEXES)?;
        let indexes = (0..count).map(|_| next(i32::MAX as u64)).collect::<Result<_, _>>()?;
        Ok(Self { id, indexes, len })
    }

    pub fn indexes(&self) -> &[u32] {
        if self.indexes.is_empty() { &[0] } else { &self.indexes }
    }

    pub fn encode(id: SchemaId, indexes: &[u32]) -> Vec<u8> {
        let mut header = match id {
            SchemaId::Number(number) => [&[0][..], &number.to_be_bytes()].concat(),
            SchemaId::Guid(guid) => [&[1][..], &guid].concat(),
        };
        let indexes = if indexes == [0] { &[] } else { indexes };
        write_varint(&mut header, indexes.len() as u64 * 2);
        for &index in indexes {
            write_varint(&mut header, u64::from(index) * 2);
        }
        header
    }
}
