//! Writes records as a capture.

use std::fmt;
use std::io::{self, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::confluent::Header;
use super::cut::masked_crc;
use super::{Compression, Framing, MAX_RECORD_BYTES, SchemaId, decompress};
use crate::wire::write_varint;

/// How much is gathered for one write.
const BUFFER_BYTES: usize = 256 << 10;

/// Writes records in any framing but MCAP. It does its own buffering, so it must be finished.
///
/// ```
/// use zeroparser::{CaptureWriter, Compression, Framing};
///
/// let mut writer = CaptureWriter::new(Vec::new(), Framing::U32Be, Compression::None)?.with_confluent_header(7, &[0]);
/// writer.write_record(b"\x08\x01")?;
/// assert_eq!(writer.finish()?, b"\0\0\0\x08\0\0\0\0\x07\0\x08\x01");
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct CaptureWriter<W: Write> {
    sink: Sink<W>,
    framing: Framing,
    header: Vec<u8>,
    buffer: Vec<u8>,
    records: u64,
}

enum Sink<W: Write> {
    Plain(W),
    #[cfg(feature = "gzip")]
    Gzip(Box<flate2::write::GzEncoder<W>>),
    #[cfg(feature = "zstd")]
    Zstd(zstd::stream::write::Encoder<'static, W>),
    #[cfg(feature = "gzip")]
    Zlib(Box<flate2::write::ZlibEncoder<W>>),
    #[cfg(feature = "lz4")]
    Lz4(Box<lz4_flex::frame::FrameEncoder<W>>),
    #[cfg(feature = "bzip2")]
    Bzip2(Box<bzip2::write::BzEncoder<W>>),
    /// Raw Snappy starts with its size, so nothing is written until the end.
    #[cfg(feature = "snappy")]
    Snappy(W, Vec<u8>),
}

fn refusal(cause: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, cause.into())
}

impl<W: Write> CaptureWriter<W> {
    /// `compression` is of the whole output. `Auto` stands for varint framing and for no
    /// compression. Snappy holds the whole capture in memory, and takes under 2 GiB.
    pub fn new(writer: W, framing: Framing, compression: Compression) -> io::Result<Self> {
        decompress::require(compression).map_err(|error| refusal(error.cause()))?;
        let framing = match framing {
            Framing::Auto => Framing::Varint,
            Framing::Mcap => return Err(refusal("MCAP can be read but not written: choose another `with_framing`")),
            named => named,
        };
        let sink = match compression {
            #[cfg(feature = "gzip")]
            Compression::Gzip => {
                Sink::Gzip(Box::new(flate2::write::GzEncoder::new(writer, flate2::Compression::default())))
            }
            #[cfg(feature = "zstd")]
            Compression::Zstd => {
                let mut encoder = zstd::stream::write::Encoder::new(writer, zstd::DEFAULT_COMPRESSION_LEVEL)?;
                encoder.include_checksum(true)?;
                Sink::Zstd(encoder)
            }
            #[cfg(feature = "snappy")]
            Compression::Snappy => Sink::Snappy(writer, Vec::new()),
            #[cfg(feature = "gzip")]
            Compression::Zlib | Compression::Deflate => {
                Sink::Zlib(Box::new(flate2::write::ZlibEncoder::new(writer, flate2::Compression::default())))
            }
            #[cfg(feature = "lz4")]
            Compression::Lz4 => {
                let info = lz4_flex::frame::FrameInfo::new().content_checksum(true);
                Sink::Lz4(Box::new(lz4_flex::frame::FrameEncoder::with_frame_info(info, writer)))
            }
            #[cfg(feature = "bzip2")]
            Compression::Bzip2 => {
                Sink::Bzip2(Box::new(bzip2::write::BzEncoder::new(writer, bzip2::Compression::best())))
            }
            _ => Sink::Plain(writer),
        };
        Ok(Self { sink, framing, header: Vec::new(), buffer: Vec::new(), records: 0 })
    }

    /// Puts a Confluent header before each message. `indexes` is the message's position in its
    /// file, then in each enclosing message: `[0]` for the file's first.
    #[must_use]
    pub fn with_confluent_header(mut self, id: impl Into<SchemaId>, indexes: &[u32]) -> Self {
        self.header = Header::encode(id.into(), indexes);
        self
    }

    /// Writes one encoded message. A record of 2 GiB or more, or a second one under
    /// [`Framing::Single`], is refused as [`io::ErrorKind::InvalidInput`].
    pub fn write_record(&mut self, message: &[u8]) -> io::Result<()> {
        let size = self.header.len() + message.len();
        if size > MAX_RECORD_BYTES {
            return Err(refusal(format!("record {} has {size} bytes, and protobuf allows under 2 GiB", self.records)));
        } else if self.framing == Framing::Single && self.records > 0 {
            return Err(refusal(
                "the framing single holds one record, but there are more: choose another `with_framing`",
            ));
        }
        let out = &mut self.buffer;
        match self.framing {
            Framing::Varint => write_varint(out, size as u64),
            Framing::U32Be => out.extend((size as u32).to_be_bytes()),
            Framing::U32Le => out.extend((size as u32).to_le_bytes()),
            Framing::Grpc => out.extend([0].into_iter().chain((size as u32).to_be_bytes())),
            Framing::TfRecord => {
                let length = (size as u64).to_le_bytes();
                out.extend(length.into_iter().chain(masked_crc(&length)));
            }
            _ => {}
        }
        let start = out.len();
        out.extend_from_slice(&self.header);
        out.extend_from_slice(message);
        match self.framing {
            Framing::TfRecord => out.extend(masked_crc(&out[start..])),
            // A blank line is no record, so an empty one needs a spelling.
            Framing::Hex if size == 0 => out.extend(b"0x\n"),
            Framing::Base64 if size == 0 => out.extend(b"\"\"\n"),
            Framing::Hex => {
                let digits = |byte: u8| [byte >> 4, byte & 15].map(|digit| b"0123456789abcdef"[usize::from(digit)]);
                let payload = out.split_off(start);
                out.extend(payload.into_iter().flat_map(digits).chain([b'\n']));
            }
            Framing::Base64 => {
                let line = STANDARD.encode(&out[start..]);
                out.truncate(start);
                out.extend(line.bytes().chain([b'\n']));
            }
            _ => {}
        }
        self.records += 1;
        if self.buffer.len() >= BUFFER_BYTES { self.drain() } else { Ok(()) }
    }

    fn drain(&mut self) -> io::Result<()> {
        let written = match &mut self.sink {
            Sink::Plain(writer) => writer.write_all(&self.buffer),
            #[cfg(feature = "gzip")]
            Sink::Zlib(writer) => writer.write_all(&self.buffer),
            #[cfg(feature = "lz4")]
            Sink::Lz4(writer) => writer.write_all(&self.buffer),
            #[cfg(feature = "bzip2")]
            Sink::Bzip2(writer) => writer.write_all(&self.buffer),
            #[cfg(feature = "gzip")]
            Sink::Gzip(writer) => writer.write_all(&self.buffer),
            #[cfg(feature = "zstd")]
            Sink::Zstd(writer) => writer.write_all(&self.buffer),
            #[cfg(feature = "snappy")]
            Sink::Snappy(_, held) if held.len() + self.buffer.len() > MAX_RECORD_BYTES => {
                Err(refusal("raw Snappy holds under 2 GiB: choose another `with_compression`"))
            }
            #[cfg(feature = "snappy")]
            Sink::Snappy(_, held) => held.write_all(&self.buffer),
        };
        self.buffer.clear();
        written
    }

    /// Ends the compressed stream, flushes, and gives the writer back.
    pub fn finish(mut self) -> io::Result<W> {
        self.drain()?;
        let finished: io::Result<W> = match self.sink {
            Sink::Plain(writer) => Ok(writer),
            #[cfg(feature = "gzip")]
            Sink::Zlib(writer) => writer.finish(),
            #[cfg(feature = "lz4")]
            Sink::Lz4(writer) => Ok(writer.finish()?),
            #[cfg(feature = "bzip2")]
            Sink::Bzip2(writer) => writer.finish(),
            #[cfg(feature = "gzip")]
            Sink::Gzip(writer) => writer.finish(),
            #[cfg(feature = "zstd")]
            Sink::Zstd(writer) => writer.finish(),
            #[cfg(feature = "snappy")]
            Sink::Snappy(mut writer, held) => {
                writer.write_all(&snap::raw::Encoder::new().compress_vec(&held)?).map(|()| writer)
            }
        };
        finished.and_then(|mut writer| writer.flush().map(|()| writer))
    }
}

impl<W: Write> fmt::Debug for CaptureWriter<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CaptureWriter")
            .field("framing", &self.framing)
            .field("records", &self.records)
            .finish_non_exhaustive()
    }
}
