//! Reads the head of an input in one framing, and notes how that goes.

use std::cell::RefCell;
use std::ops::Range;

use crate::framing::body::{Bodies, Payload};
use crate::framing::confluent::{Header, Indexes};
use crate::framing::cut::{Cut, cut};
use crate::framing::rank::Sample;
use crate::framing::resync::{Edge, Resync, Review};
use crate::framing::score::{Score, score};
use crate::framing::{CaptureOptions, Framing, MAX_RECORD_BYTES, SchemaId, too_large};
use crate::schema::IndexedFile;
use crate::{Error, ErrorKind, MessageType};

/// How much is decompressed of one record, and of all, so that a bomb costs little.
const MAX_RECORD_SAMPLE: usize = 16 << 20;
const MAX_SAMPLE: usize = 4 << 20;
/// After so many bad records, a framing with few good ones is given up.
const MAX_BAD_RECORDS: usize = 200;

/// The first bytes of an input, and what is known of its records.
#[derive(Clone, Copy)]
pub(super) struct Head<'a> {
    pub bytes: &'a [u8],
    pub is_whole: bool,
    pub options: &'a CaptureOptions,
    pub message: Option<&'a MessageType>,
}

/// What came of one framing.
#[derive(Debug, Default)]
pub(super) struct Trial {
    pub framing: Framing,
    pub is_confluent: bool,
    /// Whole records that parse, that don't, and that are empty.
    pub good: usize,
    pub bad: usize,
    pub empty: usize,
    /// Of the good records and of a sound start of one.
    pub score: Score,
    /// Of the bad records, up to their faults.
    pub bad_score: Score,
    pub bad_bytes: usize,
    /// The bytes of a last frame that the head doesn't hold whole, and whether they parse so far.
    pub tail: usize,
    pub is_tail_bad: bool,
    /// Where that frame ends, if its length is there.
    pub tail_end: usize,
    /// Why the frames don't tile the head.
    pub lost: Option<Error>,
    /// Why the first bad record couldn't even be opened.
    pub unopened: Option<Error>,
}

impl Trial {
    pub fn run(head: Head<'_>, framing: Framing, is_confluent: bool) -> Self {
        Self::walk(head, framing, is_confluent, Manner::Plain)
    }

    /// Stops at the first bad record.
    pub fn glance(head: Head<'_>, framing: Framing, is_confluent: bool) -> Self {
        Self::walk(head, framing, is_confluent, Manner::Strict)
    }

    /// Passes over damage. Each stretch of it is one bad record.
    pub fn resynced(head: Head<'_>, framing: Framing, is_confluent: bool) -> Self {
        Self::walk(head, framing, is_confluent, Manner::Resyncing)
    }

    /// The messages that this reading finds in the head.
    pub fn sample(head: Head<'_>, framing: Framing, is_confluent: bool) -> Sample {
        let sample = RefCell::default();
        Self::walk(Head { message: None, ..head }, framing, is_confluent, Manner::Sampling(&sample));
        sample.into_inner()
    }

    fn walk(head: Head<'_>, framing: Framing, is_confluent: bool, manner: Manner<'_>) -> Self {
        let schema = head.options.schema.as_ref().filter(|_| is_confluent && head.options.message.is_none());
        let mut run = Running {
            head,
            trial: Self { framing, is_confluent, ..Self::default() },
            manner,
            file: schema.and_then(|schema| schema.main_file()),
            bodies: Bodies::new(framing, is_confluent, head.options.compression, MAX_RECORD_SAMPLE),
            opened: Vec::new(),
            sampled: 0,
        };
        let resyncs =
            matches!(manner, Manner::Resyncing) || head.options.resyncs && matches!(manner, Manner::Sampling(_));
        let message = || head.message.cloned().or_else(|| head.options.message_type());
        let mut resync =
            (resyncs && framing.has_lengths()).then(|| Resync::new(framing, is_confluent, head.options, message()));
        // What is left when the next review is due, and the damage that starts there.
        let (mut rest, mut unreviewed, mut damage) = (head.bytes, head.bytes.len(), 0);
        while !rest.is_empty() && run.sampled < MAX_SAMPLE + head.bytes.len() {
            if rest.len() <= unreviewed && damage > 0 {
                (run.trial.bad, run.trial.bad_bytes) = (run.trial.bad + 1, run.trial.bad_bytes + damage);
                rest = &rest[std::mem::take(&mut damage)..];
                continue;
            } else if let Some(reviewer) = resync.as_mut().filter(|_| rest.len() <= unreviewed) {
                match reviewer.review(rest, if head.is_whole { Edge::Ended } else { Edge::Paused }) {
                    Review::Go { trusted, passed } => {
                        (unreviewed, damage) = (rest.len().saturating_sub(trusted), passed)
                    }
                    Review::More(_) => resync = None,
                }
                continue;
            }
            let size = match cut(framing, rest, head.is_whole, MAX_RECORD_BYTES) {
                Cut::Record { body, size } => {
                    run.whole(&rest[..size], body);
                    size
                }
                Cut::Tombstone => 4,
                Cut::Trailer(size) if run.bodies.trailer(&rest[..size]).is_err() => {
                    (run.trial.bad, run.trial.bad_bytes) = (run.trial.bad + 1, run.trial.bad_bytes + size);
                    size
                }
                Cut::Trailer(size) | Cut::Gap(size) => size,
                Cut::Short { body, length } => {
                    run.partial(rest, body, length);
                    run.trial.tail_end = length.map_or(0, |length| head.bytes.len() - rest.len() + body + length);
                    let limit = head.options.max_record_bytes;
                    if let Some(length) = length.filter(|&length| length > limit && run.trial.is_tail_bad) {
                        run.trial.lost = Some(too_large(Some(length as u64), limit));
                    }
                    break;
                }
                Cut::Large { .. } => {
                    run.trial.lost = Some(too_large(None, head.options.max_record_bytes));
                    break;
                }
                Cut::Lost(error) => {
                    run.trial.lost = Some(error);
                    break;
                }
            };
            rest = &rest[size..];
            if run.trial.bad
                >= if matches!(manner, Manner::Strict) { 1 } else { MAX_BAD_RECORDS.max(4 * run.trial.good) }
            {
                break;
            }
        }
        run.trial
    }

    /// Whether the frames tile the head, and most of the records that aren't empty parse.
    pub fn fits(&self, head: Head<'_>) -> bool {
        let is_tiled = self.lost.is_none() && !(self.is_tail_bad && self.tail > head.bytes.len() / 2);
        let bad = self.bad + usize::from(self.is_tail_bad);
        is_tiled
            && match self.good {
                0 if self.is_confluent && self.score.known_fields == 0 => false,
                0 => bad == 0 && (self.tail == 0 || !head.is_whole),
                // A line that is misspelt says nothing against the one beside it.
                1 if self.framing.is_lines() && self.unopened.is_some() => {
                    bad == 1 && self.score.unknown_bytes == 0 && self.score.known_fields > 2
                }
                good => good > bad,
            }
    }

    /// The bytes that this reading leaves unexplained.
    pub fn cost(&self, head: Head<'_>) -> usize {
        let tail = if head.is_whole || self.is_tail_bad { self.tail } else { 0 };
        // One Confluent header is thin evidence: a gRPC frame's header can pass for it.
        let is_lone_header = self.is_confluent && self.framing == Framing::Single;
        self.score.unknown_bytes + self.bad_bytes + tail + usize::from(is_lone_header)
    }

    /// Whether every record so far parses.
    pub fn is_flawless(&self) -> bool {
        self.bad == 0 && self.lost.is_none() && !self.is_tail_bad
    }

    /// Whether there is too much evidence for chance.
    pub fn is_convincing(&self) -> bool {
        self.good >= 8 || self.score.known_fields >= 16 && self.score.known_bytes > self.score.unknown_bytes
    }

    /// Whether this is the reading that `options` ask for.
    pub fn is_of(&self, options: &CaptureOptions) -> bool {
        (self.framing, self.is_confluent) == (options.framing, options.is_confluent())
    }

    /// The flags that name this reading.
    pub fn flags(&self) -> String {
        format!("`with_framing({})`{}", self.framing, if self.is_confluent { " `with_confluent`" } else { "" })
    }
}

#[derive(Clone, Copy)]
enum Manner<'a> {
    Plain,
    Strict,
    Resyncing,
    Sampling(&'a RefCell<Sample>),
}

struct Running<'a> {
    head: Head<'a>,
    trial: Trial,
    manner: Manner<'a>,
    /// The file from which headers choose the message.
    file: Option<IndexedFile>,
    bodies: Bodies,
    opened: Vec<u8>,
    /// The bytes decoded or decompressed so far.
    sampled: usize,
}

impl Running<'_> {
    fn whole(&mut self, frame: &[u8], body: Range<usize>) {
        self.opened.clear();
        let verdict = match self.bodies.open(frame, body.clone(), &mut self.opened) {
            Ok(Payload::InPlace) if body.is_empty() && !self.trial.is_confluent => None,
            Ok(Payload::InPlace) => Some(self.judge(&frame[body.clone()], body.len())),
            Ok(Payload::Appended) => Some(self.judge(&self.opened, self.opened.len())),
            // It decompresses that far, which no misreading does.
            Err(error) if error.kind() == ErrorKind::Limit => Some((Score::default(), true)),
            Err(error) => {
                self.trial.unopened.get_or_insert(error);
                Some((Score::default(), false))
            }
        };
        self.sampled += self.opened.len();
        match verdict {
            None => self.trial.empty += 1,
            Some((score, true)) => {
                self.trial.good += 1;
                self.trial.score += score;
            }
            Some((score, false)) => {
                self.trial.bad += 1;
                self.trial.bad_score += score;
                self.trial.bad_bytes += frame.len();
            }
        }
    }

    /// Judges the start of a frame, whose body starts at `body` and has `length` bytes in all.
    fn partial(&mut self, frame: &[u8], body: usize, length: Option<usize>) {
        self.trial.tail = frame.len();
        let mut present = &frame[body..length.map_or(frame.len(), |length| frame.len().min(body + length))];
        let mut size = length.unwrap_or(usize::MAX);
        self.opened.clear();
        let is_lines = self.trial.framing.is_lines();
        if is_lines {
            // Whole bytes of hex or base64. The rest of the line is judged when the head has grown.
            present = &present[..present.len() / 4 * 4];
        }
        if self.bodies.is_wrapped(present) {
            let outcome =
                self.bodies.open(&frame[..body + present.len()], body..body + present.len(), &mut self.opened);
            let is_misspelt = outcome.is_err_and(|error| error.offset().is_some_and(|at| at + 4 < present.len()));
            self.trial.is_tail_bad = is_misspelt;
            (present, size) = (&self.opened, usize::MAX);
        }
        let is_header_cut = self.trial.is_confluent && present.len() < 32 && Header::read(present, size, None).is_err();
        if !present.is_empty() && !is_header_cut && !self.trial.is_tail_bad {
            match self.judge(present, size) {
                (score, true) => self.trial.score += score,
                (score, false) => {
                    self.trial.bad_score += score;
                    self.trial.is_tail_bad = true;
                }
            }
        }
    }

    fn score(&self, message: Option<&MessageType>, data: &[u8], size: usize) -> (Score, bool) {
        if let Manner::Sampling(sample) = self.manner {
            sample.borrow_mut().add(data, size);
        }
        score(message, data, size)
    }

    /// Scores the start of a payload of `size` bytes.
    fn judge(&self, payload: &[u8], size: usize) -> (Score, bool) {
        if !self.trial.is_confluent {
            return self.score(self.head.message, payload, size);
        }
        let options = self.head.options;
        let is_asked = options.is_confluent();
        let Ok(header) = Header::read(payload, size, self.file.as_ref()) else { return (Score::default(), false) };
        let (message, size) = (&payload[header.len..], size - header.len);
        // A registry counts from 1, and zeros are what the other framings are full of.
        let is_zero = header.id == SchemaId::Number(0);
        // An id with no indexes is just what a gRPC frame's flag and length are.
        let may_be_grpc = header.indexes == Indexes::Absent
            && (self.trial.framing == Framing::Single || header.id == SchemaId::Number(size as u32));
        let is_other = options.schema_id.is_some_and(|id| id != header.id)
            || options.message_indexes.as_ref().is_some_and(|only| only != header.indexes.numbers());
        if !is_asked && (is_zero || may_be_grpc) {
            (Score::default(), false)
        } else if is_other {
            score(None, message, size)
        } else {
            let named = self.file.as_ref().and_then(|file| header.indexes.messages(file).pop());
            let verdict = self.score(named.as_ref().or(self.head.message), message, size);
            // It may be another message of the schema, which is left out later.
            if verdict.1 || is_zero { verdict } else { (verdict.0, score(None, message, size).1) }
        }
    }
}
