//! Finds the compression around a whole input from its first bytes.

use std::io::{self, Read};

use super::{Blocks, Container, Decompressor, MAGICS, Stream, require};
use crate::framing::cut::{self, Varint, varint};
use crate::framing::source::failed;
use crate::framing::{CaptureOptions, Compression, Framing, score};
use crate::{Error, ErrorKind};

/// Enough to hold any magic, or the two lengths that Hadoop starts with.
const MAGIC_BYTES: usize = 12;
/// Enough compressed input for some output: a zstd block has up to 128 KiB.
const PROBE_BYTES: usize = 160 << 10;
/// Deflate takes almost any bytes for a while, but gives this much only if they are deflate.
const CONVINCING_BYTES: u64 = 8 << 10;
/// The largest first block that is read only to see whether it is one. Hadoop's and TensorFlow's have 256 KiB.
const MAX_PROBED_BLOCK: usize = 4 << 20;

/// What is around an input, with the bytes that were read to learn that.
pub(in crate::framing) struct Outer {
    /// What the rest of the input is to be read through, after `start`.
    pub container: Container,
    pub compression: Compression,
    /// For raw Snappy, the whole input decompressed.
    pub start: Vec<u8>,
    /// Why an input that begins like compressed data is read as plain.
    pub warning: Option<String>,
}

struct Probe<'a, R> {
    reader: &'a mut R,
    options: &'a CaptureOptions,
    raw: Vec<u8>,
    has_ended: bool,
}

impl Outer {
    pub fn find(reader: &mut impl Read, options: &CaptureOptions) -> Result<Self, Error> {
        require(options.compression)?;
        let mut probe = Probe { reader, options, raw: Vec::new(), has_ended: false };
        let (mut container, mut warning) = (None, None);
        let named = options.compression;
        let expects = |compression, extension: &str| {
            let start = options.source.len().saturating_sub(extension.len());
            let has_extension = options.source.get(start..).is_some_and(|end| end.eq_ignore_ascii_case(extension));
            named == compression || named == Compression::Auto && has_extension
        };
        let is_snappy = expects(Compression::Snappy, ".snappy");
        // A first record may be shorter than a magic number.
        let is_enough = |raw: &[u8]| {
            let may_be_magic = MAGICS.iter().any(|(magic, _)| magic.len() > raw.len() && magic.starts_with(raw));
            raw.len() >= MAGIC_BYTES || options.is_prompt() && !may_be_magic && !is_snappy
        };
        while named != Compression::None && !is_enough(&probe.raw) && probe.read_some(usize::MAX)? {}

        match Container::of_magic(&probe.raw) {
            Some(found) if found.is_of(named) && found != Container::Zlib => container = Some(found),
            Some(Container::Zlib) if named == Compression::Auto || Container::Zlib.is_of(named) => {
                container = probe.inflates(Container::Zlib)?.then_some(Container::Zlib);
            }
            Some(found) if named == Compression::Auto => match probe.doubt(found)? {
                None => container = Some(found),
                doubt => warning = doubt,
            },
            None if named == Compression::Deflate => {
                container = probe.inflates(Container::RawDeflate)?.then_some(Container::RawDeflate);
            }
            // Hadoop writes an empty file as one size of 0.
            None if probe.raw == [0; 4]
                && probe.has_ended
                && named == Compression::Auto
                && (is_snappy || expects(Compression::Lz4, ".lz4")) =>
            {
                container = Some(Container::Blocks(if is_snappy { Blocks::HadoopSnappy } else { Blocks::HadoopLz4 }));
            }
            None => container = probe.blocks()?.map(Container::Blocks),
            Some(_) => {}
        }
        let mut compression = container.map_or(Compression::None, Container::compression);
        if container.is_none() && is_snappy && !probe.raw.is_empty() {
            match probe.raw_snappy() {
                Ok(plain) => (probe.raw, compression) = (plain, Compression::Snappy),
                // Then it is each record that is compressed.
                Err(error) if named == Compression::Snappy && error.kind() == ErrorKind::Compression => {}
                Err(error) => return Err(error),
            }
        }
        Ok(Self { container: container.unwrap_or(Container::Plain), compression, start: probe.raw, warning })
    }
}

impl<R: Read> Probe<'_, R> {
    /// Reads once, towards `size` bytes in all. It is false when they are there, or the input has ended.
    fn read_some(&mut self, size: usize) -> Result<bool, Error> {
        let filled = self.raw.len();
        if filled >= size || self.has_ended {
            return Ok(false);
        }
        let step = if self.options.is_live { 64 << 10 } else { 4 << 10 };
        self.raw.resize(size.min(filled + filled.clamp(step, 1 << 20)), 0);
        let count = loop {
            match self.reader.read(&mut self.raw[filled..]) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                outcome => break outcome.map_err(failed)?,
            }
        };
        self.raw.truncate(filled + count);
        self.has_ended = count == 0;
        Ok(count > 0)
    }

    fn read_up_to(&mut self, size: usize) -> Result<(), Error> {
        while self.read_some(size)? {}
        Ok(())
    }

    fn may_be_one_message(&self) -> bool {
        matches!(self.options.framing, Framing::Auto | Framing::Single) && self.has_ended && score::is_wire(&self.raw)
    }

    /// A warning if the input only begins with the magic of `container`. A plain capture can begin
    /// so too: 559,903 as `u32le` is gzip's magic.
    fn doubt(&mut self, container: Container) -> Result<Option<String>, Error> {
        let cause = loop {
            if !self.options.is_live {
                self.read_up_to(PROBE_BYTES)?;
            }
            match Stream::new(container, &self.raw[..]).map(|mut stream| stream.read(&mut [0])) {
                Ok(Ok(_)) => return Ok(None),
                Ok(Err(error)) if error.kind() != io::ErrorKind::UnexpectedEof => break error.to_string(),
                Ok(Err(error)) if self.may_be_one_message() => break error.to_string(),
                Err(error) if self.may_be_one_message() => break error.to_string(),
                // It is cut off, or this build can't tell. Reading it will say so.
                _ if self.has_ended || self.raw.len() >= PROBE_BYTES => return Ok(None),
                _ => {}
            }
            self.read_some(PROBE_BYTES)?;
        };
        let compression = container.compression();
        Ok(Some(format!(
            "the input begins like {compression} but doesn't decompress ({cause}), so it is read as plain"
        )))
    }

    /// Whether the input is zlib or raw deflate, whose first bytes say little or nothing.
    fn inflates(&mut self, container: Container) -> Result<bool, Error> {
        loop {
            if !self.options.is_live {
                self.read_up_to(PROBE_BYTES)?;
            }
            let Ok(stream) = Stream::new(container, &self.raw[..]) else { return Ok(false) };
            let mut stream = stream.take(CONVINCING_BYTES);
            let outcome = io::copy(&mut stream, &mut io::sink());
            let has_output = stream.limit() < CONVINCING_BYTES && container == Container::Zlib;
            match outcome {
                Ok(_) => return Ok(true),
                Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => return Ok(false),
                Err(_) if has_output => return Ok(!self.may_be_one_message()),
                Err(_) if self.has_ended || self.raw.len() >= PROBE_BYTES => return Ok(false),
                Err(_) => _ = self.read_some(PROBE_BYTES)?,
            }
        }
    }

    /// The layout of an input that has no magic, if it starts with one of Hadoop's or TensorFlow's blocks.
    fn blocks(&mut self) -> Result<Option<Blocks>, Error> {
        let Some(&[a, b, c, d, e, f, g, h]) = self.raw.first_chunk() else { return Ok(None) };
        let (first, second) = (u32::from_be_bytes([a, b, c, d]) as usize, u32::from_be_bytes([e, f, g, h]) as usize);
        let is_hadoop = second > 0 && second <= MAX_PROBED_BLOCK.min(first.saturating_add(first / 6 + 64));
        let is_tensorflow = first <= MAX_PROBED_BLOCK
            && matches!(self.options.framing, Framing::Auto | Framing::TfRecord)
            && matches!(varint(&self.raw[4..]), Varint::Value(16.., size) if self.raw.get(4 + size).is_some_and(|tag| tag & 3 == 0));
        let candidates = [
            (Blocks::HadoopSnappy, is_hadoop, 8 + second.min(MAX_PROBED_BLOCK)),
            (Blocks::HadoopLz4, is_hadoop, 8 + second.min(MAX_PROBED_BLOCK)),
            (Blocks::TensorFlow, is_tensorflow, 4 + first.min(MAX_PROBED_BLOCK)),
        ];
        for (layout, may_be, size) in candidates {
            let container = Container::Blocks(layout);
            if !may_be || self.options.compression != Compression::Auto && !container.is_of(self.options.compression) {
                continue;
            }
            // A short record may be all that a pipe has for now.
            if !self.options.is_prompt() || (4 << 10..=MAX_PROBED_BLOCK).contains(&first) {
                self.read_up_to(size)?;
            }
            let (Some(block), mut plain) = (self.raw.get(..size), Vec::new()) else { continue };
            let Ok(mut stream) = Stream::new(container, block) else { continue };
            // Hadoop's first size may cover more blocks than this one.
            _ = stream.read_to_end(&mut plain);
            let is_found = match layout {
                Blocks::TensorFlow => matches!(cut::length(Framing::TfRecord, &plain), Some(Varint::Value(..))),
                _ => plain.len() >= first.min(4 << 10) && !plain.is_empty(),
            };
            if is_found {
                return Ok(Some(layout));
            }
        }
        Ok(None)
    }

    /// Raw Snappy is one block, so it is held whole, like a record.
    fn raw_snappy(&mut self) -> Result<Vec<u8>, Error> {
        let limit = self.options.max_record_bytes;
        // Snappy's own bound on the compressed size. An input that goes on past it is something else.
        let declared = if let Varint::Value(size, _) = varint(&self.raw) { size.min(limit as u64) as usize } else { 0 };
        self.read_up_to(declared + declared / 6 + 33)?;
        let mut plain = Vec::new();
        Decompressor::default().run(Compression::Snappy, &self.raw, limit, &mut plain)?;
        Ok(plain)
    }
}
