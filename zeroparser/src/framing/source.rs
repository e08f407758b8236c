//! The decompressed bytes of an input, with their head kept for detection.

use std::io::{self, BufReader, Chain, Cursor, Read};

use super::cut::{Varint, varint};
use super::decompress::{self, Decompressor, SNAPPY_STREAM_MAGIC, Stream, compression_of, damaged};
use super::{CaptureOptions, Compression, Framing, score};
use crate::{Error, ErrorKind};

/// How much of the head is kept for explaining a failure.
pub(super) const HEAD_BYTES: usize = 64 << 10;
/// Enough compressed input for some output: a zstd block has up to 128 KiB.
const PROBE_BYTES: usize = 160 << 10;

/// How an input ended.
#[derive(Clone, Debug)]
pub(super) enum End {
    Whole,
    /// Inside its compressed stream.
    CutOff(Compression),
    Failed(Error),
}

pub(super) struct Source<R: Read> {
    stream: Stream<BufReader<Chain<Cursor<Vec<u8>>, R>>>,
    /// The compression of the whole input.
    pub compression: Compression,
    /// Why an input that begins like compressed data is read as plain.
    pub warning: Option<String>,
    is_live: bool,
    head: Vec<u8>,
    /// How many bytes have come from the stream, and how many of those have been handed on.
    taken: u64,
    served: u64,
    end: Option<End>,
}

impl<R: Read> Source<R> {
    pub fn open(mut reader: R, options: &CaptureOptions) -> Result<Self, Error> {
        decompress::require(options.compression)?;
        let (mut raw, mut warning) = (Vec::new(), None);
        let is_named_snappy = options.compression == Compression::Snappy;
        let is_snappy = is_named_snappy
            || options.compression == Compression::Auto && options.source.to_ascii_lowercase().ends_with(".snappy");
        let wanted = if is_snappy { SNAPPY_STREAM_MAGIC.len() } else { 4 };
        // A first record may be shorter than a magic number.
        let may_be_magic = |raw: &[u8]| matches!(raw, [] | [0x1f | 0x28 | 0x50..=0x5f, ..]) || is_snappy;
        while raw.len() < wanted && may_be_magic(&raw) && read_some(&mut reader, &mut raw, wanted)? {}

        let magic = compression_of(&raw);
        let (mut compression, mut streamed) = (Compression::None, Compression::None);
        if is_snappy && raw == SNAPPY_STREAM_MAGIC {
            (compression, streamed) = (Compression::Snappy, Compression::Snappy);
        } else if is_snappy && !raw.is_empty() {
            match read_snappy(&mut reader, &mut raw, options.max_record_bytes) {
                Ok(plain) => (raw, compression) = (plain, Compression::Snappy),
                // Then it is each record that is compressed.
                Err(error) if is_named_snappy && error.kind() == ErrorKind::Compression => {}
                Err(error) => return Err(error),
            }
        } else if let Some(magic) = magic {
            if options.compression == Compression::Auto {
                let is_clear =
                    |raw: &[u8]| Stream::new(magic, raw).is_ok_and(|mut stream| stream.read(&mut [0]).is_ok());
                while !(options.is_live && is_clear(&raw)) && read_some(&mut reader, &mut raw, PROBE_BYTES)? {}
                warning = probe(magic, &raw, options.framing).err();
            }
            if options.compression == magic || options.compression == Compression::Auto && warning.is_none() {
                (compression, streamed) = (magic, magic);
            }
        }
        // Plain input is read straight into the caller's buffer, unless that is smaller than this one.
        let capacity = if streamed == Compression::None && !options.is_live { 4 << 10 } else { 128 << 10 };
        let stream = Stream::new(streamed, BufReader::with_capacity(capacity, Cursor::new(raw).chain(reader)))?;
        Ok(Self {
            stream,
            compression,
            warning,
            is_live: options.is_live,
            head: Vec::new(),
            taken: 0,
            served: 0,
            end: None,
        })
    }

    /// The first bytes, as far as they have been read, and whether they are the whole input.
    pub fn head(&self) -> (&[u8], bool) {
        (&self.head, matches!(self.end, Some(End::Whole)) && self.taken == self.head.len() as u64)
    }

    pub fn end(&self) -> Option<&End> {
        self.end.as_ref()
    }

    /// Reads ahead until the head has `size` bytes or the input ends, or once if the input is live.
    pub fn extend_head(&mut self, size: usize) {
        let mut head = std::mem::take(&mut self.head);
        let mut filled = head.len();
        while filled < size && self.end.is_none() {
            if filled == head.len() {
                head.resize(size.min(filled * 2 + if self.is_live { HEAD_BYTES } else { 4096 }), 0);
            }
            filled += self.take(&mut head[filled..]).unwrap_or(0);
            if self.is_live {
                break;
            }
        }
        head.truncate(filled);
        self.head = head;
    }

    /// Whether the input is live, and the next read may wait for it.
    #[cfg(feature = "mcap")]
    pub fn may_wait(&self) -> bool {
        let is_buffered = matches!(&self.stream, Stream::Plain(reader) if !reader.buffer().is_empty());
        self.is_live && self.served == self.taken && !is_buffered
    }

    /// Fills the start of `buffer`, which is not empty, with at least one byte.
    pub fn read(&mut self, buffer: &mut [u8]) -> Result<usize, End> {
        let count = if self.served < self.taken {
            let ahead = &self.head[self.served as usize..];
            let count = ahead.len().min(buffer.len());
            buffer[..count].copy_from_slice(&ahead[..count]);
            count
        } else {
            let count = self.take(buffer)?;
            self.head.extend_from_slice(&buffer[..count.min(HEAD_BYTES.saturating_sub(self.head.len()))]);
            count
        };
        self.served += count as u64;
        Ok(count)
    }

    fn take(&mut self, buffer: &mut [u8]) -> Result<usize, End> {
        loop {
            if let Some(end) = &self.end {
                return Err(end.clone());
            }
            self.end = match self.stream.read(buffer) {
                Ok(0) => Some(End::Whole),
                Ok(count) => {
                    self.taken += count as u64;
                    return Ok(count);
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => None,
                Err(error) if matches!(self.stream, Stream::Plain(_)) || error.raw_os_error().is_some() => {
                    Some(End::Failed(failed(error)))
                }
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Some(End::CutOff(self.compression)),
                Err(error) => Some(End::Failed(damaged(self.compression, error))),
            };
        }
    }
}

#[cold]
fn failed(error: io::Error) -> Error {
    Error::new(ErrorKind::Io, format!("the input can't be read: {error}")).caused_by(error)
}

/// Reads once, towards `size` bytes in all. It is false when they are there, or the input has ended.
fn read_some(reader: &mut impl Read, bytes: &mut Vec<u8>, size: usize) -> Result<bool, Error> {
    let filled = bytes.len();
    bytes.resize(size.min(filled * 2 + 4096).max(filled), 0);
    let outcome = loop {
        match if filled < size { reader.read(&mut bytes[filled..]) } else { Ok(0) } {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            outcome => break outcome.map_err(failed)?,
        }
    };
    bytes.truncate(filled + outcome);
    Ok(outcome > 0)
}

fn read_up_to(reader: &mut impl Read, bytes: &mut Vec<u8>, size: usize) -> Result<(), Error> {
    let missing = size.saturating_sub(bytes.len()) as u64;
    reader.take(missing).read_to_end(bytes).map(drop).map_err(failed)
}

/// Whether an input that begins with the magic of `compression` is compressed, or else a warning.
/// A plain capture can begin so too: 559,903 as `u32le` is gzip's magic.
fn probe(compression: Compression, raw: &[u8], framing: Framing) -> Result<(), String> {
    let is_message =
        || matches!(framing, Framing::Auto | Framing::Single) && raw.len() < PROBE_BYTES && score::is_wire(raw);
    let cause = match Stream::new(compression, raw).map(|mut stream| stream.read(&mut [0])) {
        Ok(Ok(_)) => return Ok(()),
        Ok(Err(error)) if error.kind() != io::ErrorKind::UnexpectedEof || is_message() => error.to_string(),
        Err(error) if is_message() => error.to_string(),
        // It is cut off, or this build can't tell. Reading it will say so.
        _ => return Ok(()),
    };
    Err(format!("the input begins like {compression} but doesn't decompress ({cause}), so it is read as plain"))
}

/// Raw Snappy is one block, so it is held whole, like a record.
fn read_snappy(reader: &mut impl Read, raw: &mut Vec<u8>, limit: usize) -> Result<Vec<u8>, Error> {
    // Snappy's own bound on the compressed size. An input that goes on past it is something else.
    let declared = if let Varint::Value(size, _) = varint(raw) { size.min(limit as u64) as usize } else { 0 };
    read_up_to(reader, raw, declared + declared / 6 + 33)?;
    let mut plain = Vec::new();
    Decompressor::default().run(Compression::Snappy, raw, limit, &mut plain)?;
    Ok(plain)
}
