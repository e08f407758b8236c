//! The parser, the validator and the inspector against the corpus, whose results are Google's.

mod fields;
mod inspector;
mod parser;
mod rewriting;
mod validator;

use zeroparser::{MessageType, Schema};
use zeroparser_corpus::{Generator, SchemaFiles};

fn message_type(files: SchemaFiles) -> MessageType {
    Schema::from_descriptor_set(files.descriptor_set).unwrap().message(files.message).unwrap()
}

/// Irregular records, half of them damaged.
fn random_records(files: SchemaFiles) -> Vec<Vec<u8>> {
    Generator::new(files.descriptor_set, files.message, 1).records(400, 0.5)
}
