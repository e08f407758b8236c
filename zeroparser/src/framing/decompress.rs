//! Decompressing one record, or one stream.

use std::io::{self, BufRead, Read};

use super::{Compression, not_built, too_large};
use crate::{Error, ErrorKind};

pub(super) const SNAPPY_STREAM_MAGIC: &[u8] = b"\xff\x06\x00\x00sNaPpY";

/// The compression that `data` begins like.
#[inline]
pub(super) fn sniff(data: &[u8]) -> Option<Compression> {
    match data {
        [0x1f, 0x8b, 0x08, ..] => Some(Compression::Gzip),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => Some(Compression::Zstd),
        _ => None,
    }
}

/// The compression that a whole input begins like. `pzstd` starts a file with a skippable frame.
pub fn compression_of(head: &[u8]) -> Option<Compression> {
    sniff(head).or(matches!(head, [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..]).then_some(Compression::Zstd))
}

#[cold]
pub(super) fn damaged(compression: Compression, cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Compression, format!("the data doesn't decompress as {compression}: {cause}"))
}

/// Fails if the cargo feature for `compression` is off.
pub(super) fn require(compression: Compression) -> Result<(), Error> {
    let features = [
        (Compression::Gzip, cfg!(feature = "gzip")),
        (Compression::Zstd, cfg!(feature = "zstd")),
        (Compression::Snappy, cfg!(feature = "snappy")),
    ];
    if features.contains(&(compression, false)) {
        return Err(not_built(ErrorKind::Compression, &compression.to_string()));
    }
    Ok(())
}

/// A reader of the decompressed bytes of a stream.
pub(super) enum Stream<R: BufRead> {
    Plain(R),
    #[cfg(feature = "gzip")]
    Gzip(Box<flate2::bufread::MultiGzDecoder<R>>),
    #[cfg(feature = "zstd")]
    Zstd(zstd::stream::read::Decoder<'static, R>),
    #[cfg(feature = "snappy")]
    Snappy(Box<snap::read::FrameDecoder<R>>),
}

impl<R: BufRead> Stream<R> {
    pub fn new(compression: Compression, reader: R) -> Result<Self, Error> {
        require(compression)?;
        Ok(match compression {
            #[cfg(feature = "gzip")]
            Compression::Gzip => Self::Gzip(Box::new(flate2::bufread::MultiGzDecoder::new(reader))),
            #[cfg(feature = "zstd")]
            Compression::Zstd => {
                let failed = |error| damaged(compression, error);
                let mut decoder = zstd::stream::read::Decoder::with_buffer(reader).map_err(failed)?;
                // The widest window that `zstd --long` writes.
                decoder.window_log_max(if usize::BITS > 32 { 31 } else { 30 }).map_err(failed)?;
                Self::Zstd(decoder)
            }
            #[cfg(feature = "snappy")]
            Compression::Snappy => Self::Snappy(Box::new(snap::read::FrameDecoder::new(reader))),
            _ => Self::Plain(reader),
        })
    }
}

impl<R: BufRead> Read for Stream<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Plain(reader) => reader.read(buffer),
            #[cfg(feature = "gzip")]
            Self::Gzip(reader) => reader.read(buffer),
            #[cfg(feature = "zstd")]
            Self::Zstd(reader) => reader.read(buffer),
            #[cfg(feature = "snappy")]
            Self::Snappy(reader) => reader.read(buffer),
        }
    }
}

/// The decompressed bytes of a whole input.
pub fn decompressed<R: BufRead>(compression: Compression, reader: R) -> Result<impl Read + use<R>, Error> {
    Stream::new(compression, reader)
}

/// Decompresses records one after another.
#[derive(Default)]
pub(super) struct Decompressor {
    #[cfg(feature = "zstd")]
    zstd: Option<zstd::zstd_safe::DCtx<'static>>,
}

impl Decompressor {
    /// Appends the record to `out`. After an error, `out` has as much of it as came out.
    pub fn run(&mut self, compression: Compression, data: &[u8], limit: usize, out: &mut Vec<u8>) -> Result<(), Error> {
        match compression {
            #[cfg(feature = "zstd")]
            Compression::Zstd => {
                use zstd::zstd_safe::{DCtx, ResetDirective, get_error_name, get_frame_content_size};
                let context = self.zstd.get_or_insert_with(DCtx::create);
                context
                    .reset(ResetDirective::SessionOnly)
                    .map_err(|code| damaged(compression, get_error_name(code)))?;
                let reader = zstd::stream::read::Decoder::with_context(data, context);
                // A declared size is believed once the data proves to be zstd, by giving some output.
                let declared = get_frame_content_size(data).ok().flatten().filter(|&size| size > limit as u64);
                let most = if declared.is_some() { limit.min(1 << 16) } else { limit };
                read_within(compression, reader, most, out)
                    .map_err(|error| if error.kind() == ErrorKind::Limit { too_large(declared, limit) } else { error })
            }
            #[cfg(feature = "snappy")]
            Compression::Snappy => {
                let size = snap::raw::decompress_len(data).map_err(|error| damaged(compression, error))?;
                // At best three bytes of Snappy stand for 64.
                if size / 22 > data.len() {
                    return Err(damaged(compression, format!("{} bytes can't hold {size}", data.len())));
                } else if size > limit {
                    return Err(too_large(Some(size as u64), limit));
                }
                let start = out.len();
                out.resize(start + size, 0);
                snap::raw::Decoder::new().decompress(data, &mut out[start..]).map(drop).map_err(|error| {
                    out.truncate(start);
                    damaged(compression, error)
                })
            }
            _ => read_within(compression, Stream::new(compression, data)?, limit, out),
        }
    }
}

fn read_within(compression: Compression, mut reader: impl Read, limit: usize, out: &mut Vec<u8>) -> Result<(), Error> {
    let failed = |error| damaged(compression, error);
    let size = reader.by_ref().take(limit as u64).read_to_end(out).map_err(failed)?;
    if size == limit && reader.read(&mut [0]).map_err(failed)? > 0 {
        return Err(too_large(None, limit));
    }
    Ok(())
}
