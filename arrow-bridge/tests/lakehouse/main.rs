//! Target schemas and size caps.

mod cap;
mod conversions;
mod target;
mod unity;

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::{Field, Schema};
use zeroparser::{Frames, JsonParser, MessageType, Reject};
use zeroparser_arrow::{Decoder, DecoderBuilder};

const GOOGLE_TYPES: &str = "syntax = 'proto3'; package google.type;
    message Date { int32 year = 1; int32 month = 2; int32 day = 3; }
    message TimeOfDay { int32 hours = 1; int32 minutes = 2; int32 seconds = 3; int32 nanos = 4; }
    message Decimal { string value = 1; }";

/// The message `Row` with this body, which can use Google's types.
fn message(syntax: &str, body: &str) -> MessageType {
    let imports = ["protobuf/timestamp", "protobuf/duration", "protobuf/wrappers", "protobuf/struct", "type/all"];
    let imports = imports.map(|name| format!("import 'google/{name}.proto';")).concat();
    let text = format!("syntax = '{syntax}'; {imports} message Row {{ {body} }}");
    let sources = [("row.proto", text.as_str()), ("google/type/all.proto", GOOGLE_TYPES)];
    zeroparser::Schema::from_sources(sources).unwrap().message("Row").unwrap()
}

/// A column from text such as `id: non-null Int64`.
fn column(text: &str) -> Field {
    let (name, data_type) = text.split_once(": ").unwrap();
    let required = data_type.strip_prefix("non-null ");
    Field::new(name, required.unwrap_or(data_type).parse().unwrap(), required.is_none())
}

fn builder(row: &MessageType, columns: &[&str]) -> DecoderBuilder {
    let fields: Vec<_> = columns.iter().map(|text| column(text)).collect();
    DecoderBuilder::new(row).with_target_schema(Arc::new(Schema::new(fields)))
}

fn wire(row: &MessageType, json: &str) -> Vec<u8> {
    let mut record = Vec::new();
    JsonParser::new(row).parse(json.as_bytes(), &mut record).unwrap();
    record
}

fn decode(decoder: &mut Decoder, records: &[Vec<u8>]) -> (Vec<RecordBatch>, Vec<Reject>) {
    let (mut batches, mut rejects) = (Vec::new(), Vec::new());
    for decoded in decoder.decode(&Frames::from_records(records).unwrap()) {
        decoded.map_or_else(|reject| rejects.push(reject), |batch| batches.push(batch));
    }
    batches.extend(decoder.flush());
    assert!(decoder.flush().is_empty());
    for batch in &batches {
        assert_eq!(batch.schema(), decoder.schema());
        batch.columns().iter().for_each(|column| column.to_data().validate_full().unwrap());
    }
    (batches, rejects)
}

/// Each row as text, with `|` between its columns.
fn lines(batches: &[RecordBatch]) -> Vec<String> {
    let options = FormatOptions::new().with_null("null");
    let mut lines = Vec::new();
    for batch in batches {
        let columns: Vec<_> =
            batch.columns().iter().map(|column| ArrayFormatter::try_new(column, &options).unwrap()).collect();
        let line = |row| columns.iter().map(|column| column.value(row).to_string()).collect::<Vec<_>>().join("|");
        lines.extend((0..batch.num_rows()).map(line));
    }
    lines
}
