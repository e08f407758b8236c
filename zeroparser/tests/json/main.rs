//! ProtoJSON in both directions.

mod corpus;
mod documents;
mod faults;
mod styles;
mod values;

use std::sync::LazyLock;

use zeroparser::{Error, JsonParser, JsonPrinter, MessageType, Schema};
use zeroparser_corpus::{OPEN, SchemaFiles};

fn message_of(files: SchemaFiles) -> MessageType {
    Schema::from_descriptor_set(files.descriptor_set).unwrap().message(files.message).unwrap()
}

static EDGE: LazyLock<MessageType> = LazyLock::new(|| message_of(OPEN));

fn print(message: &MessageType, wire: &[u8]) -> Result<String, Error> {
    let mut out = b"kept".to_vec();
    let result = JsonPrinter::new(message).print(wire, &mut out);
    assert!(out.starts_with(b"kept") && (result.is_ok() || out.len() == 4));
    result.map(|()| String::from_utf8(out.split_off(4)).unwrap())
}

fn parse(message: &MessageType, json: &str) -> Result<Vec<u8>, Error> {
    let mut out = b"kept".to_vec();
    let result = JsonParser::new(message).parse(json.as_bytes(), &mut out);
    assert!(out.starts_with(b"kept") && (result.is_ok() || out.len() == 4));
    result.map(|()| out.split_off(4))
}

fn hex(text: &str) -> Vec<u8> {
    (0..text.len()).step_by(2).map(|at| u8::from_str_radix(&text[at..at + 2], 16).unwrap()).collect()
}
