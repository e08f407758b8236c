//! Reads the head of an input in one framing, and notes how that goes.

use std::cell::RefCell;
use std::ops::Range;

use crate::framing::body::{Bodies, Payload};
use crate::framing::confluent::Header;
use crate::framing::cut::{Cut, cut};
use crate::framing::decompress::sniff;
use crate::framing::rank::Sample;
use crate::framing::score::{Score, score};
use crate::framing::{CaptureOptions, Compression, Framing, MAX_RECORD_BYTES, SchemaId, too_large};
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
    /// Why the frames don't tile the head.
    pub lost: Option<Error>,
    /// Why the first bad record couldn't even be opened.
    pub unopened: Option<Error>,
}

impl Trial {
    pub fn run(head: Head<'_>, framing: Framing, is_confluent: bool) -> Self {
        Self::walk(head, framing, is_confluent, None)
    }

    /// The messages that this reading finds in the head.
    pub fn sample(head: Head<'_>, framing: Framing, is_confluent: bool) -> Sample {
        let sample = RefCell::default();
        Self::walk(Head { message: None, ..head }, framing, is_confluent, Some(&sample));
        sample.into_inner()
    }

    fn walk(head: Head<'_>, framing: Framing, is_confluent: bool, sample: Option<&RefCell<Sample>>) -> Self {
        let mut run = Running {
            sample,
            head,
            trial: Self { framing, is_confluent, ..Self::default() },
            bodies: Bodies::new(framing, head.options.compression, MAX_RECORD_SAMPLE),
            opened: Vec::new(),
            sampled: 0,
        };
        let mut rest = head.bytes;
        while !rest.is_empty() && run.sampled < MAX_SAMPLE + head.bytes.len() {
            let size = match cut(framing, rest, head.is_whole, MAX_RECORD_BYTES) {
                Cut::Record { body, size } => {
                    run.whole(&rest[..size], body);
                    size
                }
                Cut::Tombstone => 4,
                Cut::Gap(size) => size,
                Cut::Short { body, length } => {
                    run.partial(rest, body, length);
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
            if run.trial.bad >= MAX_BAD_RECORDS.max(4 * run.trial.good) {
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

struct Running<'a> {
    head: Head<'a>,
    trial: Trial,
    sample: Option<&'a RefCell<Sample>>,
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
        let is_named = !matches!(self.head.options.compression, Compression::Auto | Compression::None);
        if is_lines || is_named || sniff(present).is_some() {
            let outcome =
                self.bodies.open(&frame[..body + present.len()], body..body + present.len(), &mut self.opened);
            let is_misspelt = outcome.is_err_and(|error| error.offset().is_some_and(|at| at + 4 < present.len()));
            self.trial.is_tail_bad = is_misspelt;
            (present, size) = (&self.opened, usize::MAX);
        }
        let is_header_cut = self.trial.is_confluent && present.len() < 32 && Header::read(present).is_err();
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
        self.sample.inspect(|sample| sample.borrow_mut().add(data, size));
        score(message, data, size)
    }

    /// Scores the start of a payload of `size` bytes.
    fn judge(&self, payload: &[u8], size: usize) -> (Score, bool) {
        if !self.trial.is_confluent {
            return self.score(self.head.message, payload, size);
        }
        let options = self.head.options;
        match Header::read(payload) {
            // A registry counts from 1, and zeros are what the other framings are full of.
            Ok(header) if header.id == SchemaId::Number(0) && !options.is_confluent() => (Score::default(), false),
            Ok(header) if options.schema_id.is_some_and(|id| id != header.id) => (Score::default(), true),
            Ok(header) => {
                let schema = options.schema.as_ref().filter(|_| options.message.is_none());
                let named = schema.and_then(|schema| schema.message_at(header.indexes()).ok());
                self.score(named.as_ref().or(self.head.message), &payload[header.len..], size - header.len)
            }
            Err(_) => (Score::default(), false),
        }
    }
}
