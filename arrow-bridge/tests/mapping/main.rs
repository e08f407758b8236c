//! The decoder against the documented mapping. Expected values are Google's, from the corpus, or
//! worked out from the wire format.

mod cases;
mod casts;
mod combinations;
#[path = "../../../zeroparser/tests/corpus/fields.rs"]
mod fields;
mod inputs;
mod limits;
mod options;
#[cfg(feature = "presets")]
mod presets;
mod renames;
mod rows;
mod table;

use zeroparser::{MessageType, Schema};
use zeroparser_arrow::DecoderBuilder;
use zeroparser_corpus::SchemaFiles;

fn message_type(files: SchemaFiles) -> MessageType {
    Schema::from_descriptor_set(files.descriptor_set).unwrap().message(files.message).unwrap()
}

fn builder(files: SchemaFiles) -> DecoderBuilder {
    DecoderBuilder::new(&message_type(files))
}

/// The message `M` of some proto3 definitions.
fn message_of(definitions: &str) -> MessageType {
    let schema = Schema::from_sources([("test.proto", format!("syntax = 'proto3'; {definitions}"))]).unwrap();
    schema.message("M").unwrap()
}

fn builder_of(definitions: &str) -> DecoderBuilder {
    DecoderBuilder::new(&message_of(definitions))
}

/// The words in which a builder is refused.
#[track_caller]
fn refusal(builder: DecoderBuilder) -> String {
    builder.build().map(|decoder| decoder.schema()).unwrap_err().to_string()
}
