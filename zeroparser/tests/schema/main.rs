//! Loading schemas from every source, and refusing broken ones.

mod compiler;
mod descriptors;
mod files;
mod imports;
mod lookup;
mod text;

use zeroparser::{Field, Schema, SchemaError, SchemaErrorKind};

fn compile(text: &str) -> Schema {
    Schema::from_sources([("test.proto", text)]).unwrap()
}

fn field(schema: &Schema, path: &str) -> Field {
    let (message, field) = path.rsplit_once('.').unwrap();
    schema.message(message).unwrap().field(field).unwrap()
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T, SchemaError>, kind: SchemaErrorKind, words: &str) {
    let error = result.unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(words), "expected {kind:?} with {words:?}: {error:?}");
}

/// Everything about a schema that bears on decoding, a line per field.
fn outline(schema: &Schema) -> Vec<String> {
    let describe = |field: Field| {
        let shape = (field.number(), field.kind(), field.is_repeated(), field.is_map(), field.is_packed());
        let rules = (field.is_required(), field.has_presence(), field.checks_utf8(), field.is_closed_enum());
        let links = (field.message_type(), field.enum_type(), field.oneof());
        format!("{field:?} {shape:?} {rules:?} {links:?} {} {:?}", field.default_bits(), field.default_bytes())
    };
    schema.messages().flat_map(|message| message.fields().map(describe).collect::<Vec<_>>()).collect()
}
