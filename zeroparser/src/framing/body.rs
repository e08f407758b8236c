//! From a frame's body to its payload: checksum, text and compression.

use std::ops::Range;

use super::confluent::{GLUE_COMPRESSED, GLUE_ID_BYTES};
use super::decompress::{self, Container, Decompressor, sniff};
use super::{Compression, Framing, cut, framing_error, lines, too_large, trailers};
use crate::{Error, ErrorKind};

/// Where a frame's payload is.
#[derive(PartialEq)]
pub(super) enum Payload {
    /// It is the body as it stands.
    InPlace,
    /// It was appended to the caller's vector.
    Appended,
}

/// Trailers are a few headers.
const MAX_TRAILER_BYTES: usize = 1 << 20;

pub(super) struct Bodies {
    framing: Framing,
    is_confluent: bool,
    /// The compression of each record.
    compression: Compression,
    limit: usize,
    decompressor: Decompressor,
}

impl Bodies {
    pub fn new(framing: Framing, is_confluent: bool, compression: Compression, limit: usize) -> Self {
        Self { framing, is_confluent, compression, limit, decompressor: Decompressor::default() }
    }

    /// A new one, which opens bodies in the same way.
    pub fn alike(&self) -> Self {
        Self::new(self.framing, self.is_confluent, self.compression, self.limit)
    }

    /// Opens the `body` of `frame`. After an error, `out` may have gained the start of the payload.
    #[inline]
    pub fn open(&mut self, frame: &[u8], body: Range<usize>, out: &mut Vec<u8>) -> Result<Payload, Error> {
        let start = out.len();
        match self.unwrap(frame, body.clone(), out)? {
            Payload::InPlace if self.is_glued(&frame[body.clone()]) => self.open_glued(&frame[body], out),
            Payload::Appended if self.is_glued(&out[start..]) => self.open_glued(&out.split_off(start), out),
            payload => Ok(payload),
        }
    }

    /// Whether the start of a body has to be opened before anything can be told from it.
    pub fn is_wrapped(&self, body: &[u8]) -> bool {
        self.framing.is_lines() || self.by_magic(body).is_some() || self.is_glued(body)
    }

    /// What a gRPC-Web or Connect trailer warns of.
    pub fn trailer(&mut self, frame: &[u8]) -> Result<Option<String>, Error> {
        let (flag, mut text) = (frame[0], Vec::new());
        if flag & 1 == 0 {
            return trailers::read(flag, &frame[5..]);
        }
        let mut bodies = Self { limit: MAX_TRAILER_BYTES, ..self.alike() };
        match bodies.open_flagged(&frame[5..], &mut text) {
            Ok(_) => trailers::read(flag, &text),
            Err(_) if flag >= 0x80 => {
                Ok(Some("the call's trailers don't decompress, so its status is unknown".to_owned()))
            }
            Err(error) => Err(error),
        }
    }

    #[inline]
    fn is_glued(&self, payload: &[u8]) -> bool {
        self.is_confluent && payload.starts_with(&GLUE_COMPRESSED) && payload.len() > GLUE_ID_BYTES
    }

    /// AWS Glue compresses what follows its header. The payload is the one that it writes without that.
    fn open_glued(&mut self, payload: &[u8], out: &mut Vec<u8>) -> Result<Payload, Error> {
        out.extend([GLUE_COMPRESSED[0], 0].iter().chain(&payload[2..GLUE_ID_BYTES]));
        self.decompressor.run(Compression::Zlib, &payload[GLUE_ID_BYTES..], self.limit, out).map(|()| Payload::Appended)
    }

    #[inline]
    fn unwrap(&mut self, frame: &[u8], body: Range<usize>, out: &mut Vec<u8>) -> Result<Payload, Error> {
        let (body, trailer) = (&frame[body.clone()], &frame[body.end..]);
        match self.framing {
            Framing::TfRecord if trailer.len() == 4 && cut::masked_crc(body) != trailer => {
                Err(framing_error("the checksum of the TFRecord data is wrong"))
            }
            Framing::Grpc if frame[0] == 1 => self.open_flagged(body, out),
            Framing::Grpc => {
                self.open_by(self.by_magic(body).filter(|_| self.compression == Compression::Auto), body, out)
            }
            Framing::Hex | Framing::Base64 => self.open_line(body, out),
            _ => self.open_by(self.by_magic(body), body, out),
        }
    }

    #[inline]
    fn by_magic(&self, body: &[u8]) -> Option<Compression> {
        match self.compression {
            Compression::Auto => sniff(body),
            Compression::None => None,
            named => Some(named).filter(|_| !body.is_empty()),
        }
    }

    #[inline]
    fn open_by(&mut self, compression: Option<Compression>, body: &[u8], out: &mut Vec<u8>) -> Result<Payload, Error> {
        compression.map_or(Ok(Payload::InPlace), |compression| self.open_compressed(compression, body, out))
    }

    fn open_compressed(&mut self, compression: Compression, body: &[u8], out: &mut Vec<u8>) -> Result<Payload, Error> {
        let start = out.len();
        let Err(error) = self.decompressor.run(compression, body, self.limit, out) else {
            return Ok(Payload::Appended);
        };
        // zstd's magic is also the start of a valid message, which gzip's never is.
        let is_guess = self.compression == Compression::Auto && compression == Compression::Zstd;
        let may_be_plain = decompress::require(compression).is_ok() || super::score::is_wire(body);
        if is_guess && may_be_plain && error.kind() != ErrorKind::Limit && out.len() == start {
            return Ok(Payload::InPlace);
        }
        Err(error)
    }

    /// A gRPC frame says that it is compressed, but how is in a header that the capture lacks.
    fn open_flagged(&mut self, body: &[u8], out: &mut Vec<u8>) -> Result<Payload, Error> {
        let by_any_magic = || Container::of_magic(body).filter(|_| self.compression == Compression::Auto);
        match self.by_magic(body).or_else(|| Some(by_any_magic()?.compression())) {
            Some(compression) => self.decompressor.run(compression, body, self.limit, out).map(|()| Payload::Appended),
            None if body.is_empty() => Ok(Payload::InPlace),
            None if self.compression == Compression::None => {
                Err(Error::new(ErrorKind::Compression, "the gRPC frame is compressed, but `with_compression` is none"))
            }
            None => Err(Error::new(
                ErrorKind::Compression,
                "the gRPC frame is compressed, but in no format that says its name: for raw Snappy, pass \
                 `with_compression(snappy)`. Brotli is not read",
            )),
        }
    }

    fn open_line(&mut self, line: &[u8], out: &mut Vec<u8>) -> Result<Payload, Error> {
        let start = out.len();
        lines::decode(self.framing, line, out)?;
        if let Some(compression) = self.by_magic(&out[start..]) {
            let body = out.split_off(start);
            if self.open_compressed(compression, &body, out)? == Payload::InPlace {
                out.extend(body);
            }
        }
        match out.len() - start {
            size if size > self.limit => Err(too_large(Some(size as u64), self.limit)),
            _ => Ok(Payload::Appended),
        }
    }
}
