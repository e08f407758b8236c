//! The gRPC messages of a request's body, in blocks.
//!
//! `tonic`'s reader gives one message at a time, and buffers it before anyone can object. This one puts all that have
//! arrived in one buffer, which is decoded as it is, and waits for memory before it reads a large one.

use std::io::Read;
use std::ops::Range;
use std::sync::Arc;

use axum::body::Body;
use axum::http::HeaderValue;
use bytes::Bytes;
use flate2::read::MultiGzDecoder;
use futures::FutureExt;
use http_body_util::BodyExt;
use tokio::time::{Instant, timeout_at};

use crate::serve::Limits;
use crate::serve::budget::{Claim, Share};
use crate::serve::metrics::METRICS;
use crate::serve::refusal::{Reason, Refusal, invalid};

/// A flag that says whether the message is compressed, and its length.
const PREFIX: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Encoding {
    Identity,
    Gzip,
    Zstd,
}

pub struct Block {
    pub buffer: Bytes,
    /// Never empty.
    pub messages: Vec<Range<usize>>,
}

pub struct Messages {
    body: Body,
    is_ended: bool,
    /// What has been read and is in no block yet.
    pending: Vec<u8>,
    encoding: Encoding,
    limits: Limits,
    memory: Arc<Share>,
}

impl Encoding {
    /// What a `grpc-encoding` or `content-encoding` header says.
    pub fn of(header: Option<&HeaderValue>) -> Result<Self, Refusal> {
        match &header.map_or(Vec::new(), |name| name.as_bytes().to_ascii_lowercase())[..] {
            b"" | b"identity" => Ok(Self::Identity),
            b"gzip" => Ok(Self::Gzip),
            b"zstd" => Ok(Self::Zstd),
            other => Err(Reason::Unsupported.because(format_args!("use gzip or zstd, not {}", other.escape_ascii()))),
        }
    }

    /// Appends what `compressed` holds, unless that is more than `limit` bytes.
    pub fn inflate(self, compressed: &[u8], limit: usize, out: &mut Vec<u8>) -> Result<(), Refusal> {
        let mut read = |reader: &mut dyn Read| reader.take(limit as u64 + 1).read_to_end(out);
        let size = match self {
            Self::Identity => return Err(invalid("a message is compressed, and no grpc-encoding says how")),
            Self::Gzip => read(&mut MultiGzDecoder::new(compressed)),
            Self::Zstd => zstd::Decoder::with_buffer(compressed).and_then(|mut reader| read(&mut reader)),
        };
        check_size(size.map_err(|error| invalid(format_args!("the request doesn't decompress: {error}")))?, limit)
    }
}

pub fn check_size(bytes: usize, limit: usize) -> Result<(), Refusal> {
    match bytes <= limit {
        true => Ok(()),
        false => Err(invalid(format_args!("the request is larger than {limit} bytes, which is --max-message-bytes"))),
    }
}

/// The next bytes of a body, or none at its end.
pub async fn next_chunk(body: &mut Body) -> Result<Option<Bytes>, Refusal> {
    while let Some(frame) = body.frame().await {
        let frame =
            frame.map_err(|error| Reason::Unavailable.because(format_args!("the request broke off: {error}")))?;
        if let Ok(chunk) = frame.into_data() {
            return Ok(Some(chunk));
        }
    }
    Ok(None)
}

pub fn too_slow() -> Refusal {
    Reason::TooSlow.because("a request took longer to arrive than --read-timeout")
}

/// Whether the message that `bytes` start with is compressed, and its length, once its prefix is there.
fn prefix_of(bytes: &[u8], limit: usize) -> Result<Option<(bool, usize)>, Refusal> {
    let Some(&[flag, ref length @ ..]) = bytes.first_chunk::<PREFIX>() else { return Ok(None) };
    let length = u32::from_be_bytes(*length) as usize;
    if flag > 1 {
        return Err(invalid(format_args!("a gRPC message starts with 0 or 1, not {flag}")));
    }
    check_size(length, limit).map(|()| Some((flag == 1, length)))
}

impl Messages {
    pub fn new(body: Body, encoding: Encoding, limits: Limits, memory: Arc<Share>) -> Self {
        Self { body, is_ended: false, pending: Vec::new(), encoding, limits, memory }
    }

    /// Waits for a message, and gives it with those that have come too, up to `most` in all. The claim is for their memory.
    pub async fn next(&mut self, most: usize) -> Result<Option<(Block, Claim)>, Refusal> {
        let Limits { message_bytes, window_bytes, idle_timeout, read_timeout, .. } = self.limits;
        let idle = Instant::now() + idle_timeout;
        let (is_compressed, length) = loop {
            match prefix_of(&self.pending, message_bytes)? {
                Some(prefix) => break prefix,
                None if self.is_ended && self.pending.is_empty() => return Ok(None),
                None => timeout_at(idle, self.read_more()).await.map_err(|_| {
                    Reason::Unavailable.because("the stream was silent for longer than --idle-timeout")
                })??,
            }
        };
        let needed = if is_compressed { message_bytes } else { length };
        let mut claim = self.memory.take(needed).await;
        self.pending.reserve((PREFIX + length).saturating_sub(self.pending.len()));
        let deadline = Instant::now() + read_timeout;
        while self.pending.len() < PREFIX + length {
            timeout_at(deadline, self.read_more()).await.map_err(|_| too_slow())??;
        }
        self.read_arrived(window_bytes)?;
        let block = self.take_block(most)?;
        claim.resize(block.buffer.len());
        METRICS.received_bytes.inc_by(block.buffer.len() as u64);
        Ok(Some((block, claim)))
    }

    async fn read_more(&mut self) -> Result<(), Refusal> {
        if self.is_ended {
            return Err(invalid("the request ends inside a message"));
        }
        match next_chunk(&mut self.body).await? {
            Some(chunk) => self.pending.extend_from_slice(&chunk),
            None => self.is_ended = true,
        }
        Ok(())
    }

    /// Reads what needs no waiting, until about `enough` bytes are pending.
    fn read_arrived(&mut self, enough: usize) -> Result<(), Refusal> {
        let (mut chunks, mut bytes) = (Vec::new(), 0);
        while !self.is_ended
            && self.pending.len() + bytes < enough
            && let Some(chunk) = next_chunk(&mut self.body).now_or_never().transpose()?
        {
            self.is_ended = chunk.is_none();
            bytes += chunk.as_ref().map_or(0, Bytes::len);
            chunks.extend(chunk);
        }
        // Arrow batches keep their block's buffer alive, so it is no larger than it has to be.
        self.pending.reserve_exact(bytes);
        chunks.iter().for_each(|chunk| self.pending.extend_from_slice(chunk));
        Ok(())
    }

    /// The first message is whole. A fault in a later one is left for the block that it starts.
    fn take_block(&mut self, most: usize) -> Result<Block, Refusal> {
        let Limits { message_bytes, window_bytes, .. } = self.limits;
        let (mut messages, mut end) = (Vec::new(), 0);
        // It has every message of the block, once one has been compressed.
        let mut inflated = None::<Vec<u8>>;
        while messages.len() < most
            && inflated.as_ref().is_none_or(|inflated| inflated.len() < window_bytes)
            && let Ok(Some((is_compressed, length))) = prefix_of(&self.pending[end..], message_bytes)
            && let Some(message) = self.pending.get(end + PREFIX..end + PREFIX + length)
        {
            if is_compressed || inflated.is_some() {
                let buffer = inflated.get_or_insert_with(|| self.pending[..end].to_vec());
                let start = buffer.len();
                if !is_compressed {
                    buffer.extend_from_slice(message);
                } else if let Err(refusal) = self.encoding.inflate(message, message_bytes, buffer) {
                    if messages.is_empty() {
                        return Err(refusal);
                    }
                    break;
                }
                messages.push(start..buffer.len());
            } else {
                messages.push(end + PREFIX..end + PREFIX + length);
            }
            end += PREFIX + length;
        }
        // The rest is copied, so that an idle stream holds no large buffer.
        let rest = self.pending.split_off(end);
        let whole = std::mem::replace(&mut self.pending, rest);
        Ok(Block { buffer: inflated.unwrap_or(whole).into(), messages })
    }
}
