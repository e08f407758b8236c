//! Frames records from each format's description, sharing no code with the reader.

use std::io::{self, Read, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use zeroparser::{CaptureError, CaptureOptions, Compression, Error, Framing, MessageType, Reject, Schema};
use zeroparser_corpus::{ORDERS, SHOP, SchemaFiles, wire};

pub const BINARY: [Framing; 5] = [Framing::Varint, Framing::U32Be, Framing::U32Le, Framing::Grpc, Framing::TfRecord];
pub const LINES: [Framing; 2] = [Framing::Hex, Framing::Base64];

pub fn framings() -> impl Iterator<Item = Framing> {
    BINARY.into_iter().chain(LINES)
}

pub fn schema(files: SchemaFiles) -> Schema {
    Schema::from_descriptor_set(files.descriptor_set).unwrap()
}

pub fn message(files: SchemaFiles) -> MessageType {
    schema(files).message(files.message).unwrap()
}

pub fn orders(count: usize) -> Vec<Vec<u8>> {
    wire::records(ORDERS.bytes).into_iter().cycle().take(count).map(<[u8]>::to_vec).collect()
}

/// Options that detect a capture of orders.
pub fn auto() -> CaptureOptions {
    CaptureOptions::new().with_message(&message(SHOP))
}

pub fn named(framing: Framing) -> CaptureOptions {
    CaptureOptions::new().with_framing(framing)
}

fn masked_crc(data: &[u8]) -> [u8; 4] {
    let crc = crc32c::crc32c(data);
    crc.rotate_left(17).wrapping_add(0xa282_ead8).to_le_bytes()
}

pub fn frame(framing: Framing, payload: &[u8]) -> Vec<u8> {
    let (narrow, wide) = (payload.len() as u32, (payload.len() as u64).to_le_bytes());
    match framing {
        Framing::Single => payload.to_vec(),
        Framing::Varint => wire::delimited([payload]),
        Framing::U32Be => [&narrow.to_be_bytes(), payload].concat(),
        Framing::U32Le => [&narrow.to_le_bytes(), payload].concat(),
        Framing::Grpc => [&[0][..], &narrow.to_be_bytes(), payload].concat(),
        Framing::TfRecord => [&wide[..], &masked_crc(&wide), payload, &masked_crc(payload)].concat(),
        Framing::Hex if payload.is_empty() => b"0x\n".to_vec(),
        Framing::Base64 if payload.is_empty() => b"\"\"\n".to_vec(),
        Framing::Hex => (wire::to_hex(payload) + "\n").into_bytes(),
        Framing::Base64 => (STANDARD.encode(payload) + "\n").into_bytes(),
        _ => panic!("{framing} has no frames"),
    }
}

pub fn capture(framing: Framing, payloads: &[Vec<u8>]) -> Vec<u8> {
    payloads.iter().map(|payload| frame(framing, payload)).collect::<Vec<_>>().concat()
}

/// A frame whose payload is compressed by itself.
pub fn compressed_frame(framing: Framing, compression: Compression, payload: &[u8]) -> Vec<u8> {
    let mut frame = frame(framing, &compress(compression, payload));
    if framing == Framing::Grpc && compression != Compression::None {
        frame[0] = 1;
    }
    frame
}

pub fn compress(compression: Compression, data: &[u8]) -> Vec<u8> {
    match compression {
        Compression::Gzip => {
            let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
            encoder.write_all(data).unwrap();
            encoder.finish().unwrap()
        }
        Compression::Zstd => zstd::bulk::compress(data, 1).unwrap(),
        Compression::Snappy => snap::raw::Encoder::new().compress_vec(data).unwrap(),
        Compression::Zlib => read_all(flate2::read::ZlibEncoder::new(data, flate2::Compression::default())),
        Compression::Deflate => read_all(flate2::read::DeflateEncoder::new(data, flate2::Compression::default())),
        Compression::Bzip2 => read_all(bzip2::read::BzEncoder::new(data, bzip2::Compression::fast())),
        Compression::Lz4 => {
            let mut encoder = lz4_flex::frame::FrameEncoder::new(Vec::new());
            encoder.write_all(data).unwrap();
            encoder.finish().unwrap()
        }
        _ => data.to_vec(),
    }
}

pub fn read_all(mut reader: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).unwrap();
    bytes
}

pub fn behind(header: &str, records: &[Vec<u8>]) -> Vec<Vec<u8>> {
    records.iter().map(|record| [&wire::hex(header)[..], record].concat()).collect()
}

/// A pipe that gives at most `most` bytes at a time, and is sometimes interrupted.
pub struct Pipe<'a> {
    pub data: &'a [u8],
    pub most: usize,
    pub random: fastrand::Rng,
}

impl Read for Pipe<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let size = self.random.usize(1..=self.most).min(buffer.len());
        if self.random.u8(..16) == 0 {
            Err(io::ErrorKind::Interrupted.into())
        } else {
            self.data.read(&mut buffer[..size])
        }
    }
}

/// All that came of reading a capture.
#[derive(Debug, Default)]
pub struct Outcome {
    pub messages: Vec<Vec<u8>>,
    /// Each message's index and offset.
    pub places: Vec<(u64, u64)>,
    pub runs: Vec<usize>,
    pub rejects: Vec<Reject>,
    pub failure: Option<Error>,
}

impl Outcome {
    pub fn of(items: impl IntoIterator<Item = Result<zeroparser::Frames, CaptureError>>) -> Self {
        let mut outcome = Self::default();
        for item in items {
            assert!(outcome.failure.is_none(), "nothing follows a failure");
            match item {
                Ok(frames) => {
                    assert!(!frames.is_empty());
                    assert!(frames.spans().windows(2).all(|pair| pair[0].end() <= pair[1].start()));
                    assert!(frames.iter().all(|frame| frame.payload().ends_with(frame.message())));
                    outcome.runs.push(frames.len());
                    outcome.messages.extend(frames.iter().map(|frame| frame.message().to_vec()));
                    outcome.places.extend(frames.iter().map(|frame| (frame.record(), frame.offset())));
                }
                Err(CaptureError::Record(reject)) => outcome.rejects.push(reject),
                Err(CaptureError::Input(error)) => outcome.failure = Some(error),
            }
        }
        outcome
    }

    /// The messages of a capture with nothing wrong.
    #[track_caller]
    pub fn clean(self) -> Vec<Vec<u8>> {
        assert!(self.rejects.is_empty() && self.failure.is_none(), "{:?} {:?}", self.rejects.first(), self.failure);
        self.messages
    }

    #[track_caller]
    pub fn only_reject(&self) -> &Reject {
        assert!(self.rejects.len() == 1 && self.failure.is_none(), "{:?} {:?}", self.rejects, self.failure);
        &self.rejects[0]
    }
}

#[track_caller]
pub fn read(options: &CaptureOptions, input: &[u8]) -> Outcome {
    Outcome::of(options.open(input).unwrap())
}

#[track_caller]
pub fn assert_says(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "{text:?} lacks {part:?}");
}

/// How many random captures a property tries.
pub fn rounds() -> u64 {
    std::env::var("ZEROPARSER_ROUNDS").map_or(600, |rounds| rounds.parse().unwrap())
}

pub fn compile(source: &str) -> Schema {
    Schema::from_sources([("test.proto", format!("syntax = 'proto3'; {source}"))]).unwrap()
}

/// The records of a capture, and its warnings as one text.
#[track_caller]
pub fn read_warned(options: &CaptureOptions, input: &[u8]) -> (Outcome, String) {
    let mut reader = options.open(input).unwrap();
    (Outcome::of(&mut reader), reader.summary().warnings().join("\n"))
}
