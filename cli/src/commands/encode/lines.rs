//! Messages as text: ProtoJSON in any layout, or text format.

use std::io::Read;

use anyhow::{Context, Result};
use clap::ValueEnum;
use zeroparser::internal::RejectEntry;
use zeroparser::{Document, DocumentFormat, DocumentReader, Error, JsonParser, MessageType, TextParser};

use super::{Encode, Sink};
use crate::flags::given;
use crate::inputs::Input;
use crate::terminal::with_flags;

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Format {
    /// ProtoJSON: lines, pretty-printed messages or an array
    #[value(alias = "jsonl")]
    Json,
    /// Protobuf's text format, with --- between records
    #[value(alias = "txtpb", alias = "textproto")]
    Text,
}

/// Encodes the inputs that are text.
pub(super) struct Texts {
    message: MessageType,
    json: JsonParser,
    text: TextParser,
    format: Option<DocumentFormat>,
    longest: usize,
}

impl Texts {
    pub fn new(message: &MessageType, flags: &Encode) -> Self {
        let json = JsonParser::new(message).with_ignore_unknown(flags.ignore_extra_columns);
        let text = TextParser::new(message).with_ignore_unknown(flags.ignore_extra_columns);
        Self {
            message: message.clone(),
            json: given(json, flags.max_depth, JsonParser::with_max_depth),
            text: given(text, flags.max_depth, TextParser::with_max_depth),
            format: flags.from.map(|format| match format {
                Format::Json => DocumentFormat::Json,
                Format::Text => DocumentFormat::Text,
            }),
            longest: flags.max_record_bytes,
        }
    }

    /// Writes a record for each message.
    pub fn encode(&self, input: &Input, bytes: impl Read, sink: &mut Sink) -> Result<()> {
        let reader = DocumentReader::new(&self.message, bytes).with_max_record_bytes(self.longest);
        let mut reader = given(reader, self.format, DocumentReader::with_format);
        let (file, mut wire) = (input.name(), Vec::new());
        while let Some(document) = reader.next_document().with_context(|| format!("can't read {file}"))? {
            wire.clear();
            let parsed = document.text().and_then(|text| match document.format() {
                DocumentFormat::Text => self.text.parse(text, &mut wire),
                _ => self.json.parse(text, &mut wire),
            });
            match parsed {
                Ok(()) => sink.write(&wire)?,
                Err(error) => reject(&file, &document, &error, sink)?,
            }
        }
        Ok(())
    }
}

/// The place is the faulty byte's line, and its offset in that line.
fn reject(file: &str, document: &Document, error: &Error, sink: &mut Sink) -> Result<()> {
    let (at, field, cause) = (error.offset(), error.field_path(), with_flags(error.cause()));
    let (line, byte) = document.line_and_byte(at.unwrap_or(0));
    let byte = at.map(|_| format!(", byte {byte}")).unwrap_or_default();
    let in_field = if field.is_empty() { String::new() } else { format!(", field {field}") };
    sink.rejects.add_described(&format_args!("{file}: line {line}{byte}{in_field}: {cause}"), || {
        let entry = RejectEntry {
            file: Some(file),
            record: Some(document.record()),
            line: Some(line),
            offset: Some(document.offset()),
            at: Some(at.unwrap_or(0)),
            field,
            error: &cause,
            payload: Some(document.text().unwrap_or_default()),
            ..RejectEntry::default()
        };
        entry.to_json()
    })
}
