//! Properties of text format, and of files that hold many messages.

use std::io::{self, Read};

use arbitrary::{Result, Unstructured};
use zeroparser::internal::write_message;
use zeroparser::{
    DocumentFormat, DocumentReader, ErrorKind, JsonPrinter, MessageType, Parser, TextParser, TextPrinter,
};

use crate::records::{damage, record, records};
use crate::{Met, schemas};

pub fn text_format(input: &mut Unstructured, met: &mut Met) -> Result<()> {
    let message = schemas::pooled(input)?;
    let depth = *input.choose(&[100, 100, 100, 2])?;
    let reader = TextParser::new(&message).with_max_depth(depth).with_ignore_unknown(input.arbitrary()?);
    let mut printer = TextPrinter::new(&message).with_max_depth(depth).with_emit_defaults(input.ratio(1, 8)?);
    let mut print = |record: &[u8]| {
        let mut text = Vec::new();
        printer.print(record, &mut text).map(|()| String::from_utf8(text).expect("text format is UTF-8")).ok()
    };
    let (mut parser, mut changes) = (Parser::new(&message).with_max_depth(depth), changes(input)?);
    let (record, mut wire) = (record(input, &message)?, Vec::new());
    let (printed, parsed) = (print(&record), parser.parse(&record));
    assert_eq!(printed.is_some(), parsed.is_ok(), "exactly the valid records are printed");
    met.count(printed.is_some());
    if let (Some(text), Ok(parsed)) = (&printed, parsed) {
        // The printer merges by itself, and the parser is its reference.
        write_message(parsed, &mut wire);
        assert_eq!(print(&wire).as_ref(), Some(text));
        wire.clear();
        match reader.parse(text.as_bytes(), &mut wire) {
            Ok(()) => assert_eq!(print(&wire).as_ref(), Some(text)),
            Err(error) => assert_eq!(error.kind(), ErrorKind::MissingRequired, "{error} in {text}"),
        }
    }

    let mut text = printed.map_or(record, String::into_bytes);
    damage(&mut changes, &mut text)?;
    wire.clear();
    match reader.parse(&text, &mut wire) {
        Ok(()) => parser.check(&wire).expect("whatever is read is a valid record"),
        Err(error) => assert!(wire.is_empty() && error.offset().is_some_and(|at| at <= text.len()), "{error}"),
    }
    Ok(())
}

/// Choices that are set aside for later, since making records can use up the input.
pub fn changes<'i>(input: &mut Unstructured<'i>) -> Result<Unstructured<'i>> {
    input.bytes(input.len().min(24)).map(Unstructured::new)
}

/// Gives a few bytes at a time.
struct Trickle<'a>(&'a [u8], usize);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let most = buffer.len().min(self.1);
        self.0.read(&mut buffer[..most])
    }
}

/// The offset and text of each document.
fn split(mut reader: DocumentReader<impl Read>, file: &[u8]) -> Vec<(usize, Option<Vec<u8>>)> {
    let mut documents = Vec::new();
    while let Ok(Some(document)) = reader.next_document() {
        let (offset, text) = (document.offset() as usize, document.text().ok());
        assert!(file[offset..].starts_with(text.unwrap_or_default()), "the document is not at its offset");
        documents.push((offset, text.map(Vec::from)));
    }
    documents
}

/// A file in some layout, and the text of each message in it.
fn file(input: &mut Unstructured, message: &MessageType, format: DocumentFormat) -> Result<(String, Vec<String>)> {
    let (is_pretty, is_array, line_end) =
        (input.arbitrary()?, input.arbitrary()?, *input.choose(&["\n", "\r\n", "\r"])?);
    let print = |record: &Vec<u8>| {
        let mut text = Vec::new();
        match format {
            DocumentFormat::Json => JsonPrinter::new(message).print(record, &mut text).ok()?,
            _ => TextPrinter::new(message).with_separators(true).print(record, &mut text).ok()?,
        }
        if format == DocumentFormat::Json && is_pretty {
            text = serde_json::to_vec_pretty(&serde_json::from_slice::<serde_json::Value>(&text).ok()?).ok()?;
        }
        Some(String::from_utf8(text).ok()?.replace('\n', line_end))
    };
    let texts: Vec<_> = records(input, message)?.iter().filter_map(print).collect();
    let file = match format {
        DocumentFormat::Json if is_array => format!("[{}]", texts.join(&format!(",{line_end}"))),
        DocumentFormat::Json => texts.join(line_end),
        _ => texts.join(&format!("---{line_end}")),
    };
    Ok((file, texts))
}

pub fn documents(input: &mut Unstructured, met: &mut Met) -> Result<()> {
    let (message, mut changes) = (schemas::pooled(input)?, changes(input)?);
    let format = *input.choose(&[DocumentFormat::Json, DocumentFormat::Text])?;
    let (piece, longest) = (*input.choose(&[1, 3, 64])?, *input.choose(&[1 << 20, 1 << 20, 20])?);
    let (file, texts) = file(input, &message, format)?;
    let mut file = file.into_bytes();
    let found = split(DocumentReader::new(&message, &file[..]), &file);
    assert!(
        found
            .into_iter()
            .map(|document| document.1)
            .eq(texts.iter().map(|text| Some(text.trim_end().as_bytes().into())))
    );
    met.valid += texts.len();

    damage(&mut changes, &mut file)?;
    let read =
        |piece| split(DocumentReader::new(&message, Trickle(&file, piece)).with_max_record_bytes(longest), &file);
    let whole = read(usize::MAX);
    assert_eq!(whole, read(piece));
    met.invalid += whole.iter().filter(|document| document.1.is_none()).count();
    Ok(())
}
