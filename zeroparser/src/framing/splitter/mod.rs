//! Splits pushed bytes into runs of records, with no I/O.

mod faults;

use std::ops::Range;
use std::sync::Arc;
use std::{fmt, iter, mem};

use bytes::Bytes;

use super::body::{Bodies, Payload};
use super::buffer::Intake;
use super::cut::{self, Cut};
use super::frames::{Labels, Layout, Location, Locations};
use super::headers::{Admission, Headers};
use super::oddities::Zeros;
use super::resync::{Edge, Resync};
use super::source::End;
use super::{CaptureError, CaptureOptions, CaptureSummary, Compression, Frames, Framing};
use crate::MessageType;
use crate::wire::Span;

/// From this size on, a line may wait for input past its end.
const LONG_LINE_BYTES: usize = 2 << 10;
/// How much of the window is opened to see which messages a schema id has.
const MAX_LOOK_AHEAD: usize = 4 << 20;

/// Splits a capture that arrives in pieces. The result doesn't depend on where the pieces end.
///
/// It takes a named framing other than MCAP, and decompresses single records but not a whole file.
/// [`CaptureReader`](super::CaptureReader) does the rest.
///
/// ```
/// use zeroparser::{CaptureOptions, Framing};
///
/// let mut splitter = CaptureOptions::new().with_framing(Framing::Varint).splitter()?;
/// let mut records = 0;
/// for piece in [&b"\x02\x08"[..], b"\x01\x02\x08\x02"] {
///     for frames in splitter.push(piece) {
///         records += frames?.len();
///     }
/// }
/// for frames in splitter.finish() {
///     records += frames?.len();
/// }
/// assert_eq!(records, 2);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Splitter {
    framing: Framing,
    limit: usize,
    chunk: usize,
    headers: Option<Headers>,
    labels: Arc<Labels>,
    bodies: Bodies,
    /// Whether a body that doesn't begin like compressed data is the message.
    is_plain: bool,
    is_live: bool,

    state: State,
    /// With fewer bytes than this in the intake, a live input has no new record.
    least: usize,
    intake: Intake,
    end: Option<End>,
    /// The bytes being split, the offset of the first in the input, and how many are done.
    window: Bytes,
    origin: u64,
    position: usize,
    /// The number of the next record.
    index: u64,
    /// What is left of a frame that is too large to read.
    to_skip: u64,
    /// Set by the first payload that isn't in the window. From then on all are copied, so that a
    /// mix of plain and compressed records still makes long runs.
    copies: bool,
    /// The error that ended the last run, and the size of that run.
    pending: Option<CaptureError>,
    last_run: usize,
    resync: Option<Resync>,
    /// Why the window ends where it does.
    edge: Edge,
    /// The frames that start before this offset have been reviewed, and `to_pass` bytes after them are damage.
    trusted: u64,
    to_pass: usize,
    zeros: Zeros,
    summary: CaptureSummary,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    /// Waiting until the intake has this many bytes, or the input ends.
    Filling(usize),
    Splitting,
    Done,
}

/// A run being gathered.
struct Gathering {
    run: Layout,
    /// The payloads, if they aren't in the window.
    copied: Vec<u8>,
    /// Where the run's last frame ends in the window.
    end: usize,
}

impl Splitter {
    /// The framing of `options` is neither `Auto` nor `Mcap`, and its compression is each record's.
    pub(super) fn new(options: &CaptureOptions) -> Self {
        let (framing, limit, is_confluent) = (options.framing, options.max_record_bytes, options.is_confluent());
        let headers = is_confluent.then(|| Headers::new(options));
        let file = headers.as_ref().and_then(|headers| headers.file().cloned());
        let (source, message) = (options.source.clone(), options.message.clone());
        let resyncs = options.resyncs && framing.has_lengths();
        Self {
            framing,
            limit,
            chunk: options.chunk_bytes,
            headers,
            labels: Arc::new(Labels { source, topic: None, is_confluent, message, file }),
            bodies: Bodies::new(framing, is_confluent, options.compression, limit),
            is_plain: !is_confluent && matches!(options.compression, Compression::Auto | Compression::None),
            state: State::Filling(if framing == Framing::Single { limit + 1 } else { options.chunk_bytes }),
            is_live: options.is_live && framing != Framing::Single,
            least: 1,
            intake: Intake::new(options.is_live),
            end: None,
            window: Bytes::new(),
            origin: options.start.1,
            position: 0,
            index: options.start.0,
            to_skip: 0,
            copies: framing.is_lines(),
            pending: None,
            last_run: 0,
            resync: resyncs.then(|| Resync::new(framing, is_confluent, options, options.message_type())),
            edge: Edge::Open,
            trusted: if resyncs { 0 } else { u64::MAX },
            to_pass: 0,
            zeros: Zeros::default(),
            summary: CaptureSummary::default(),
        }
    }

    /// Takes the next piece of the input, and gives the runs and bad records that are ready.
    /// Records are held back until they fill a chunk, unless the input is [live](CaptureOptions::with_live).
    #[must_use = "the bytes are taken only as the iterator is run to its end"]
    pub fn push<'a>(&'a mut self, mut bytes: &'a [u8]) -> impl Iterator<Item = Result<Frames, CaptureError>> + 'a {
        iter::from_fn(move || {
            loop {
                if let Some(item) = self.pop() {
                    return Some(item);
                }
                let State::Filling(goal) = self.state else { return None };
                if bytes.is_empty() {
                    return None;
                }
                match self.intake.extend(bytes, goal) {
                    Ok(rest) => bytes = rest,
                    Err(error) => self.end = Some(End::Failed(error)),
                }
            }
        })
    }

    /// Ends the input, and gives the remaining runs and bad records.
    #[must_use = "the last records come from the iterator"]
    pub fn finish(&mut self) -> impl Iterator<Item = Result<Frames, CaptureError>> + '_ {
        self.end.get_or_insert(End::Whole);
        iter::from_fn(|| self.pop())
    }

    /// Counts and warnings so far.
    pub fn summary(&self) -> CaptureSummary {
        let mut summary = self.headers.as_ref().map(Headers::summary).unwrap_or_default();
        (summary.tombstones, summary.passed_bytes) = (self.summary.tombstones, self.summary.passed_bytes);
        summary.warnings.extend_from_slice(&self.summary.warnings);
        if summary.passed_bytes > 0 {
            let warning = "bytes were passed over to find the next frame after damage. Any records in them are lost, \
                           and later records are numbered as if each such stretch were one";
            summary.warnings.push(warning.to_owned());
        }
        if self.resync.as_ref().is_some_and(|resync| resync.was_spent) {
            let warning = "a search for the next frame took too long and was given up, so later records may be misread";
            summary.warnings.push(warning.to_owned());
        }
        summary
    }

    /// The type that was given, or that the first Confluent header has chosen.
    pub(super) fn message_type(&self) -> Option<MessageType> {
        self.headers.as_ref()?.message_type()
    }

    /// The next item, with `read` writing input straight into the buffer that runs share.
    pub(super) fn pull(
        &mut self,
        mut read: impl FnMut(&mut [u8]) -> Result<usize, End>,
    ) -> Option<Result<Frames, CaptureError>> {
        loop {
            if let Some(item) = self.pop() {
                return Some(item);
            }
            let State::Filling(goal) = self.state else { return None };
            match self.intake.room(goal).map_err(End::Failed).and_then(&mut read) {
                Ok(count) => self.intake.advance(count),
                Err(end) => self.end = Some(end),
            }
        }
    }

    /// The next item, unless more input is needed or all is done.
    fn pop(&mut self) -> Option<Result<Frames, CaptureError>> {
        loop {
            if let Some(error) = self.pending.take() {
                return Some(Err(error));
            }
            let state = self.state;
            match state {
                State::Filling(goal) if self.intake.len() < goal && self.end.is_none() && !self.has_news() => {
                    return None;
                }
                State::Filling(goal) => {
                    self.edge = match self.end {
                        Some(_) => Edge::Ended,
                        None if self.is_live && self.intake.len() < goal => Edge::Paused,
                        None => Edge::Open,
                    };
                    (self.window, self.state) = (self.intake.freeze(), State::Splitting);
                }
                State::Splitting => {
                    if let Some(frames) = self.split() {
                        return Some(Ok(frames));
                    }
                }
                State::Done => return None,
            }
        }
    }

    /// Whether a live input may have completed a record.
    fn has_news(&mut self) -> bool {
        if !self.is_live || self.intake.len() < self.least {
            return false;
        }
        let news = &self.intake.bytes()[self.least - 1..];
        self.least = self.intake.len() + 1;
        !self.framing.is_lines() || news.iter().any(|byte| matches!(byte, b'\n' | b'\r'))
    }

    fn offset(&self) -> u64 {
        self.origin + self.position as u64
    }

    /// Gathers one run, up to a bad record or the end of the window.
    fn split(&mut self) -> Option<Frames> {
        let window = self.window.clone();
        let skipped = self.to_skip.min((window.len() - self.position) as u64);
        self.position += skipped as usize;
        self.to_skip -= skipped;

        let (framing, copies) = (self.framing, self.copies);
        let places = match copies {
            true => Locations::Listed(Vec::new()),
            false => Locations::Tiled { framing, index: self.index, offset: self.offset(), start: self.position },
        };
        let spans = Vec::with_capacity(self.last_run + self.last_run / 8);
        let origin = self.origin;
        let mut gathering = Gathering { run: Layout { spans, places, end: 0 }, copied: Vec::new(), end: self.position };
        while self.state == State::Splitting
            && self.pending.is_none()
            && self.copies == copies
            && gathering.copied.len() < self.chunk
        {
            if self.is_plain
                && gathering.end == self.position
                && matches!(gathering.run.places, Locations::Tiled { .. })
            {
                let spans = &mut gathering.run.spans;
                let (before, reviewed) =
                    (spans.len(), self.trusted.saturating_sub(origin).min(window.len() as u64) as usize);
                self.position = cut::cut_plain(framing, &window[..reviewed], self.position, self.limit, spans);
                self.index += (spans.len() - before) as u64;
                gathering.end = self.position;
            }
            self.step(&window, &mut gathering);
        }
        self.last_run = gathering.run.spans.len();
        gathering.run.end = origin + gathering.end as u64;
        let buffer = if copies { gathering.copied.into() } else { window };
        let frames = (self.last_run > 0).then(|| Frames::new(buffer, gathering.run, self.labels.clone()))?;
        if framing.has_lengths()
            && framing != Framing::TfRecord
            && self.headers.is_none()
            && let Some(frame) = self.zeros.find(frames.spans()).and_then(|position| frames.get(position))
        {
            self.summary.warnings.push(Zeros::warning(frame.record(), frame.offset()));
        }
        Some(frames)
    }

    /// Deals with whatever comes next in the window.
    fn step(&mut self, window: &[u8], gathering: &mut Gathering) {
        let rest = &window[self.position..];
        if rest.is_empty() {
            return self.run_out(rest, 0, None);
        } else if self.offset() >= self.trusted {
            return self.review(rest);
        }
        match cut::cut(self.framing, rest, matches!(self.end, Some(End::Whole)), self.limit) {
            Cut::Record { body, size } => self.gather(window, body, size, gathering),
            Cut::Tombstone => {
                self.summary.tombstones += 1;
                self.index += 1;
                self.position += 4;
            }
            Cut::Trailer(size) => self.trailer(&rest[..size]),
            Cut::Gap(size) => self.position += size,
            Cut::Short { body, length } => self.run_out(rest, body, length),
            Cut::Large { size, error } => {
                self.reject(&[], error);
                self.index += 1;
                match size {
                    Some(size) => self.to_skip = size,
                    None => self.stop(),
                }
            }
            Cut::Lost(error) => self.fail(&error),
        }
    }

    #[inline]
    fn gather(&mut self, window: &[u8], body: Range<usize>, size: usize, gathering: &mut Gathering) {
        let frame = &window[self.position..self.position + size];
        let Gathering { run, copied, end } = gathering;
        let start = copied.len();
        let opened = self.bodies.open(frame, body.clone(), copied);
        let payload = match opened {
            Ok(Payload::InPlace) if !self.copies => Ok((window, self.position + body.start..self.position + body.end)),
            Ok(Payload::Appended) if !self.copies => {
                // The run so far lies in the window. End it, and meet this frame again.
                self.copies = true;
                return;
            }
            Ok(payload) => {
                if payload == Payload::InPlace {
                    copied.extend_from_slice(&frame[body.clone()]);
                }
                Ok((&copied[..], start..copied.len()))
            }
            Err(error) => Err(error),
        };
        let kept = run.spans.len();
        match payload {
            Ok((buffer, payload)) => match self.admit(&buffer[payload.clone()], &window[self.position + size..]) {
                Admission::Kept(header) => {
                    let place =
                        Location { index: self.index, offset: self.offset(), payload: payload.start, log_time: 0 };
                    run.push(buffer, Span::new(payload.start + header, payload.end), place, *end == self.position);
                    *end = self.position + size;
                }
                Admission::LeftOut => {}
                Admission::Bad(error) => self.reject(&buffer[payload], error),
                Admission::Fatal(error) => self.fail(&error),
            },
            Err(error) => self.reject(&frame[body], error),
        }
        if run.spans.len() == kept {
            copied.truncate(start);
        }
        self.index += 1;
        self.position += size;
    }

    /// Judges a payload by its header, if it has one. The window goes on with `rest`.
    #[inline]
    fn admit(&mut self, payload: &[u8], rest: &[u8]) -> Admission {
        let Some(headers) = &mut self.headers else { return Admission::Kept(0) };
        headers.admit(payload, || {
            let (mut bodies, mut opened) = (self.bodies.alike(), 0);
            let open = move |(frame, body): (&[u8], Range<usize>)| {
                let mut payload = Vec::new();
                if bodies.open(frame, body.clone(), &mut payload).ok()? == Payload::InPlace {
                    payload.extend_from_slice(&frame[body]);
                }
                Some(payload)
            };
            cut::records(self.framing, rest, self.edge == Edge::Ended).filter_map(open).take_while(move |payload| {
                opened += payload.len();
                opened - payload.len() < MAX_LOOK_AHEAD
            })
        })
    }

    /// Starts the next window with `rest`, the start of a frame of `size` bytes.
    fn refill(&mut self, rest: &[u8], size: Option<usize>) {
        // A line's size isn't known. Growing a long one by half keeps the searches for its end linear.
        let is_long_line = self.framing.is_lines() && rest.len() >= LONG_LINE_BYTES;
        let growth = if is_long_line { rest.len() / 2 } else { 0 };
        let goal = size.unwrap_or(rest.len() + growth + 1).max(self.chunk);
        self.least = size.unwrap_or(rest.len() + 1);
        self.origin += mem::take(&mut self.position) as u64;
        (self.window, self.state) = (Bytes::new(), State::Filling(goal));
        if let Err(error) = self.intake.extend(rest, goal) {
            self.fail(&error);
        }
    }

    fn stop(&mut self) {
        (self.window, self.state) = (Bytes::new(), State::Done);
    }
}

impl fmt::Debug for Splitter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Splitter").field("framing", &self.framing).field("index", &self.index).finish_non_exhaustive()
    }
}
