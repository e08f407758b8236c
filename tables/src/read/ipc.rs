//! Arrow IPC files and streams.
//!
//! Arrow's own readers stop at 60 levels of nesting, and decompress a batch of any size. So messages are framed and
//! weighed here, and only their bodies are left to Arrow.

use std::collections::HashMap;
use std::io::{self, BufReader, Read};
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_buffer::Buffer;
use arrow_ipc::reader::{read_dictionary, read_footer_length, read_record_batch};
use arrow_ipc::{Block, Message};
use arrow_schema::{Schema, SchemaRef};
use flatbuffers::{InvalidFlatbuffer, VerifierOptions};
use parquet::file::reader::{ChunkReader, Length};

use super::source::Source;
use super::{ReadOptions, damaged};
use crate::error::{Error, ErrorKind, Result};

/// What precedes the length of a message.
pub(crate) const CONTINUATION: [u8; 4] = [0xff; 4];
/// A file ends with its footer's length and its magic.
const TRAILER: usize = 10;

pub(super) struct IpcReader<'a> {
    messages: Messages<'a>,
    schema: SchemaRef,
    dictionaries: HashMap<i64, ArrayRef>,
    /// The decoded size of each dictionary, with its deltas.
    dictionary_bytes: HashMap<i64, u64>,
    options: ReadOptions,
}

enum Messages<'a> {
    Stream(Box<dyn Read + Send + 'a>),
    /// The file, and where each message that is left begins.
    File(Source, std::vec::IntoIter<i64>),
}

impl<'a> IpcReader<'a> {
    pub fn stream(mut bytes: Box<dyn Read + Send + 'a>, options: ReadOptions) -> Result<Self> {
        let first = read_header(&mut bytes, &options)?.ok_or_else(|| damaged("the Arrow stream has no schema"))?;
        Ok(Self::new(Messages::Stream(bytes), schema_of_message(&first, &options)?, options))
    }

    pub fn file(source: Source, options: ReadOptions) -> Result<Self> {
        let cut_short = || damaged("the Arrow file is cut short");
        let end = source.len().checked_sub(TRAILER as u64).ok_or_else(cut_short)?;
        let length = read_footer_length(source.get_bytes(end, TRAILER)?[..].try_into().map_err(|_| cut_short())?)?;
        let bytes = source.get_bytes(end.checked_sub(length as u64).ok_or_else(cut_short)?, length)?;
        let footer = arrow_ipc::root_as_footer_with_opts(&verifier(&bytes, &options), &bytes)
            .map_err(|error| unverified(&error, &options))?;
        let schema = schema_of(footer.schema())?;
        let blocks = footer.dictionaries().into_iter().chain(footer.recordBatches()).flatten();
        let starts: Vec<_> = blocks.map(Block::offset).collect();
        Ok(Self::new(Messages::File(source, starts.into_iter()), schema, options))
    }

    fn new(messages: Messages<'a>, schema: Schema, options: ReadOptions) -> Self {
        let (dictionaries, dictionary_bytes) = Default::default();
        Self { messages, schema: Arc::new(schema), dictionaries, dictionary_bytes, options }
    }

    pub fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    pub fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        let options = self.options;
        loop {
            let mut block;
            let (bytes, is_stream): (&mut dyn Read, _) = match &mut self.messages {
                Messages::Stream(bytes) => (bytes, true),
                Messages::File(source, starts) => {
                    let Some(start) = starts.next() else { return Ok(None) };
                    block = BufReader::new(source.cursor(start as u64));
                    (&mut block, false)
                }
            };
            let Some(header) = read_header(bytes, &options)? else {
                // Reaching the end also checks a compressed stream's checksum.
                return match (is_stream, io::copy(&mut bytes.take(1), &mut io::sink())?) {
                    (true, 0) => Ok(None),
                    (true, _) => {
                        Err(damaged("it goes on after its Arrow stream ends; give each stream as its own input"))
                    }
                    (false, _) => Err(damaged("the Arrow file's footer points at no batch")),
                };
            };
            let message = verified(&header, &options)?;
            let body = Buffer::from_vec(read_exactly(bytes, message.bodyLength() as u64, &options)?);
            if let Some(batch) = message.header_as_record_batch() {
                options.afford("a batch", decoded_bytes(batch, &body))?;
                let version = message.version();
                return Ok(Some(read_record_batch(&body, batch, self.schema(), &self.dictionaries, None, &version)?));
            }
            let dictionary = message.header_as_dictionary_batch();
            let dictionary = dictionary.ok_or_else(|| damaged("an Arrow message is no batch and no dictionary"))?;
            let size = self.dictionary_bytes.entry(dictionary.id()).or_default();
            let added = dictionary.data().map_or(0, |batch| decoded_bytes(batch, &body));
            *size = added.saturating_add(if dictionary.isDelta() { *size } else { 0 });
            options
                .afford("a batch's dictionary", self.dictionary_bytes.values().copied().fold(0, u64::saturating_add))?;
            read_dictionary(&body, dictionary, &self.schema, &mut self.dictionaries, &message.version())?;
        }
    }
}

/// The flatbuffer that begins the next message, unless the stream ends there.
fn read_header(bytes: &mut dyn Read, options: &ReadOptions) -> Result<Option<Vec<u8>>> {
    let mut word = Vec::new();
    if bytes.take(4).read_to_end(&mut word)? == 0 {
        return Ok(None);
    }
    if word == CONTINUATION {
        word = read_exactly(bytes, 4, options)?;
    }
    match u32::from_le_bytes(word.try_into().map_err(|_| cut_short())?) {
        0 => Ok(None),
        length => read_exactly(bytes, length.into(), options).map(Some),
    }
}

/// The buffer grows with the bytes that arrive, since a damaged length may be any number.
fn read_exactly(bytes: &mut dyn Read, length: u64, options: &ReadOptions) -> Result<Vec<u8>> {
    options.afford("a batch", length)?;
    let mut buffer = Vec::with_capacity(length.min(options.batch_bytes()) as usize);
    if (bytes.take(length).read_to_end(&mut buffer)? as u64) < length {
        return Err(cut_short());
    }
    Ok(buffer)
}

fn cut_short() -> Error {
    damaged("an Arrow message is cut short")
}

/// The size of a batch's buffers once they are decompressed.
fn decoded_bytes(batch: arrow_ipc::RecordBatch, body: &[u8]) -> u64 {
    let size = |buffer: &arrow_ipc::Buffer| {
        let prefix = body.get(buffer.offset() as usize..).and_then(<[u8]>::first_chunk);
        // A compressed buffer begins with its full length, or with -1 if it was left as it is.
        let full = prefix.filter(|_| batch.compression().is_some() && buffer.length() >= 8);
        full.and_then(|full| u64::try_from(i64::from_le_bytes(*full)).ok()).unwrap_or(buffer.length() as u64)
    };
    let buffers = batch.buffers().into_iter().flatten().map(size).fold(0, u64::saturating_add);
    // Nulls and runs have no buffer of their length, and each still takes a bit in whatever reads it.
    let longest = batch.nodes().into_iter().flatten().map(|node| node.length() as u64).max();
    buffers.max(longest.unwrap_or(0).max(batch.length() as u64) / 8)
}

/// The schema in a message's flatbuffer.
pub(super) fn schema_of_message(header: &[u8], options: &ReadOptions) -> Result<Schema> {
    schema_of(verified(header, options)?.header_as_schema())
}

fn schema_of(schema: Option<arrow_ipc::Schema>) -> Result<Schema> {
    let schema = schema.ok_or_else(|| damaged("the Arrow schema is missing"))?;
    if !schema.endianness().equals_to_target_endianness() {
        return Err(Error::new(ErrorKind::Unsupported, "the Arrow data has another byte order than this computer"));
    }
    Ok(arrow_ipc::convert::try_fb_to_schema(schema)?)
}

fn verified<'a>(header: &'a [u8], options: &ReadOptions) -> Result<Message<'a>> {
    arrow_ipc::root_as_message_with_opts(&verifier(header, options), header)
        .map_err(|error| unverified(&error, options))
}

/// A flatbuffer can point at one part many times, so what it unfolds to is held in proportion to its size.
fn verifier(flatbuffer: &[u8], options: &ReadOptions) -> VerifierOptions {
    VerifierOptions {
        max_depth: options.schema_levels(2) + 4,
        max_tables: flatbuffer.len(),
        max_apparent_size: flatbuffer.len().saturating_mul(64),
        ..VerifierOptions::default()
    }
}

fn unverified(error: &InvalidFlatbuffer, options: &ReadOptions) -> Error {
    match error {
        InvalidFlatbuffer::DepthLimitReached => options.too_deep(),
        _ => damaged("the Arrow metadata is damaged"),
    }
}
