//! Answers Google's conformance runner on standard input and output.
//!
//! Its argument is the folder of the runner's test schemas. A binary record that is asked for as
//! binary goes through Arrow: it is decoded losslessly into a `RecordBatch`, which is encoded again.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::error::Error;
use std::io::{self, BufRead, Read, Write};

use prost::Message;
use zeroparser::{ErrorKind, JsonParser, JsonPrinter, MessageType, Schema, SchemaError, TextParser, TextPrinter};
use zeroparser_arrow::{Decoder, DecoderBuilder, Encoder, EncoderBuilder};

/// `conformance.ConformanceRequest`.
#[derive(Message)]
struct Request {
    #[prost(bytes = "vec", optional, tag = "1")]
    protobuf_payload: Option<Vec<u8>>,
    #[prost(bytes = "vec", optional, tag = "2")]
    json_payload: Option<Vec<u8>>,
    #[prost(int32, tag = "3")]
    requested_output_format: i32,
    #[prost(string, tag = "4")]
    message_type: String,
    #[prost(int32, tag = "5")]
    test_category: i32,
    #[prost(bytes = "vec", optional, tag = "8")]
    text_payload: Option<Vec<u8>>,
    #[prost(bool, tag = "9")]
    print_unknown_fields: bool,
}

const FORMAT_PROTOBUF: i32 = 1;
const FORMAT_JSON: i32 = 2;
const FORMAT_TEXT: i32 = 4;
const CATEGORY_JSON_IGNORE_UNKNOWN: i32 = 3;

/// The members of `conformance.ConformanceResponse`, by field number. All are strings or bytes.
#[derive(Clone, Copy)]
enum Verdict {
    ParseError = 1,
    RuntimeError = 2,
    Protobuf = 3,
    Json = 4,
    Skipped = 5,
    SerializeError = 6,
    Text = 8,
}

struct Response(Verdict, Vec<u8>);

impl Response {
    fn saying(verdict: Verdict, text: impl ToString) -> Self {
        Self(verdict, text.to_string().into_bytes())
    }
}

impl From<zeroparser::Error> for Response {
    fn from(error: zeroparser::Error) -> Self {
        let was_parsed = error.kind() == ErrorKind::Unrepresentable;
        Self::saying(if was_parsed { Verdict::SerializeError } else { Verdict::ParseError }, error)
    }
}

/// Everything for one message type. It serves every test of that type, so a leak between records shows.
struct Codecs {
    message: MessageType,
    printer: JsonPrinter,
    decoder: Decoder,
    encoder: Encoder,
}

impl Codecs {
    fn new(message: MessageType) -> Result<Self, SchemaError> {
        let decoder = DecoderBuilder::new(&message).with_lossless().build()?;
        let encoder = EncoderBuilder::new(&message).build(&decoder.schema())?;
        Ok(Self { printer: JsonPrinter::new(&message), message, decoder, encoder })
    }

    fn answer(&mut self, request: &Request) -> Result<Response, Response> {
        let wire = self.parse(request)?;
        match request.requested_output_format {
            FORMAT_PROTOBUF if request.protobuf_payload.is_some() => self.through_arrow(&wire),
            FORMAT_PROTOBUF => Ok(Response(Verdict::Protobuf, wire)),
            FORMAT_JSON => self.print(&wire),
            FORMAT_TEXT => {
                let mut text = Vec::new();
                TextPrinter::new(&self.message)
                    .with_ignore_unknown(!request.print_unknown_fields)
                    .print(&wire, &mut text)?;
                Ok(Response(Verdict::Text, text))
            }
            _ => Ok(Response::saying(Verdict::Skipped, "the format is not supported")),
        }
    }

    fn through_arrow(&mut self, wire: &[u8]) -> Result<Response, Response> {
        self.decoder.push(wire)?;
        let batch = self.decoder.flush().pop().filter(|batch| batch.num_rows() == 1);
        let batch = batch.ok_or_else(|| Response::saying(Verdict::RuntimeError, "one record didn't give one row"))?;
        let (records, bad_rows) =
            self.encoder.encode(&batch).map_err(|error| Response::saying(Verdict::RuntimeError, error))?;
        match bad_rows.first() {
            Some(bad_row) => Err(Response::saying(Verdict::SerializeError, bad_row)),
            None => Ok(Response(Verdict::Protobuf, records.value(0).to_vec())),
        }
    }

    fn print(&mut self, wire: &[u8]) -> Result<Response, Response> {
        let mut json = Vec::new();
        self.printer.print(wire, &mut json)?;
        Ok(Response(Verdict::Json, json))
    }

    /// The payload as wire bytes.
    fn parse(&self, request: &Request) -> Result<Vec<u8>, Response> {
        let mut wire = request.protobuf_payload.clone().unwrap_or_default();
        if let Some(json) = &request.json_payload {
            let ignores_unknown = request.test_category == CATEGORY_JSON_IGNORE_UNKNOWN;
            JsonParser::new(&self.message).with_ignore_unknown(ignores_unknown).parse(json, &mut wire)?;
        } else if let Some(text) = &request.text_payload {
            TextParser::new(&self.message).parse(text, &mut wire)?;
        }
        Ok(wire)
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let folder = std::env::args_os().nth(1).ok_or("usage: testee SCHEMA_FOLDER")?;
    let schema = Schema::from_paths([&folder], [&folder])?;
    let mut by_type = HashMap::new();
    let (mut input, mut output) = (io::stdin().lock(), io::stdout().lock());
    while !input.fill_buf()?.is_empty() {
        let mut length = [0; 4];
        input.read_exact(&mut length)?;
        let mut request = vec![0; u32::from_le_bytes(length) as usize];
        input.read_exact(&mut request)?;
        let request = Request::decode(&request[..])?;

        let codecs = match by_type.entry(request.message_type.clone()) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(Codecs::new(schema.message(&request.message_type)?)?),
        };
        let (Ok(Response(verdict, body)) | Err(Response(verdict, body))) = codecs.answer(&request);

        let mut response = Vec::new();
        prost::encoding::bytes::encode(verdict as u32, &body, &mut response);
        output.write_all(&u32::try_from(response.len())?.to_le_bytes())?;
        output.write_all(&response)?;
        output.flush()?;
    }
    Ok(())
}
