//! Reads a capture from any `Read`.

use std::collections::VecDeque;
use std::fmt;
use std::io::Read;

use super::source::{HEAD_BYTES, Source};
use super::{
    Advice, CaptureError, CaptureOptions, CaptureSummary, Compression, Frames, Framing, Splitter, detect,
    framing_error, oddities,
};
use crate::{Error, MessageType};

/// How many bad records may come before the one whose Confluent header names the message.
const MAX_READ_AHEAD: usize = 100;

/// The records of a capture in runs, and its bad records, in input order.
///
/// It comes from [`CaptureOptions::open`]. Its memory follows the chunk size and the largest
/// record, and the buffer of a dropped [`Frames`] is used again.
pub struct CaptureReader<R: Read> {
    /// With the framing that was found, and the compression of single records.
    options: CaptureOptions,
    source: Source<R>,
    records: Records,
    read_ahead: VecDeque<Result<Frames, CaptureError>>,
    warnings: Vec<String>,
    /// The size of the head on which the framing of a live input was last judged, while that is in doubt.
    judged: Option<usize>,
    is_detected: bool,
}

enum Records {
    /// Ended by a wrong guess, with what had been counted.
    Abandoned(CaptureSummary),
    Split(Box<Splitter>),
    #[cfg(feature = "mcap")]
    Mcap(Box<super::mcap::Topic>),
}

impl<R: Read> CaptureReader<R> {
    pub(super) fn open(mut options: CaptureOptions, reader: R) -> Result<Self, Error> {
        let mut source = Source::open(reader, &options)?;
        let mut warnings: Vec<String> = source.warning.iter().cloned().collect();
        if source.compression != Compression::None {
            options.compression = Compression::Auto;
        }
        warnings.extend(detect::unspell(&mut source, &mut options)?);
        let (mut judged, is_detected) = (None, options.framing == Framing::Auto);
        if is_detected {
            let choice = detect::choose(&mut source, &options)?;
            (options.framing, options.confluent) = (choice.framing, choice.is_confluent);
            warnings.extend(choice.warning);
            judged = Some(source.head().0.len()).filter(|&size| size < HEAD_BYTES && source.end().is_none());
        }
        let records = match options.framing {
            Framing::Mcap if options.is_confluent() => {
                return Err(framing_error(
                    "MCAP messages have no Confluent header: leave out `with_confluent` and `with_schema_id`",
                ));
            }
            #[cfg(feature = "mcap")]
            Framing::Mcap => {
                let (topic, message) = super::mcap::Topic::open(&mut source, &options)?;
                options.message = Some(message);
                Records::Mcap(Box::new(topic))
            }
            #[cfg(not(feature = "mcap"))]
            Framing::Mcap => return Err(super::not_built(crate::ErrorKind::Framing, "mcap")),
            framing => {
                if options.topic.is_some() {
                    warnings.push(format!("`with_topic` is ignored, since the framing is {framing}, not mcap"));
                }
                Records::Split(Box::new(Splitter::new(&options)))
            }
        };
        let mut reader = Self { options, source, records, read_ahead: VecDeque::new(), warnings, judged, is_detected };
        if reader.options.message.is_none() {
            reader.options.message = reader.message_in_header()?.or_else(|| reader.options.message_type());
        }
        Ok(reader)
    }

    /// The message that the first record's Confluent header names.
    fn message_in_header(&mut self) -> Result<Option<MessageType>, Error> {
        let is_named = self.options.schema.is_some() && self.is_confluent();
        while is_named && self.read_ahead.len() < MAX_READ_AHEAD && !matches!(self.read_ahead.back(), Some(Ok(_))) {
            match self.read() {
                Some(Err(CaptureError::Input(error))) if self.read_ahead.is_empty() => return Err(error),
                Some(item) => self.read_ahead.push_back(item),
                None => break,
            }
        }
        Ok(if let Records::Split(splitter) = &self.records { splitter.message_type() } else { None })
    }

    fn read(&mut self) -> Option<Result<Frames, CaptureError>> {
        let item = match &mut self.records {
            Records::Abandoned(_) => None,
            Records::Split(splitter) => splitter.pull(|buffer| self.source.read(buffer)),
            #[cfg(feature = "mcap")]
            Records::Mcap(topic) => return topic.pull(&mut self.source),
        };
        let (head, is_whole) = self.source.head();
        let is_last = head.len() >= HEAD_BYTES || self.source.end().is_some();
        let is_bad = matches!(item, Some(Err(_)));
        if self.judged.is_some_and(|judged| is_last || head.len() >= 2 * judged || is_bad && head.len() > judged) {
            self.judged = (!is_last).then_some(head.len());
            if let Err(error) = detect::confirm(head, is_whole, &self.options) {
                (self.records, self.judged) = (Records::Abandoned(self.counts()), None);
                return Some(Err(CaptureError::Input(error)));
            }
        }
        item
    }

    /// Whether `frames` is one record that is all of the input: its bytes, or its only line.
    fn is_whole_input(&self, frames: &Frames) -> bool {
        let is_lone = frames.len() == 1 && frames.get(0).is_some_and(|frame| frame.record() == 0);
        self.framing() == Framing::Single || self.framing().is_lines() && is_lone && self.source.end().is_some()
    }

    fn counts(&self) -> CaptureSummary {
        match &self.records {
            Records::Abandoned(summary) => summary.clone(),
            Records::Split(splitter) => splitter.summary(),
            #[cfg(feature = "mcap")]
            Records::Mcap(topic) => topic.summary(),
        }
    }

    /// The framing that was named or found. It is never [`Framing::Auto`].
    pub fn framing(&self) -> Framing {
        self.options.framing
    }

    /// The compression of the input as a whole. It is never [`Compression::Auto`].
    pub fn compression(&self) -> Compression {
        self.source.compression
    }

    /// Whether the input is text that spells the capture, such as a dump, so that offsets are not the input's own.
    #[doc(hidden)]
    pub fn is_spelt(&self) -> bool {
        self.source.is_spelt()
    }

    /// Whether each record has a Confluent header.
    pub fn is_confluent(&self) -> bool {
        self.options.is_confluent()
    }

    /// The records' type: the one given, or else the one that the MCAP file or the first Confluent
    /// header names, or else the only one of the schema that can be meant.
    pub fn message_type(&self) -> Option<MessageType> {
        self.options.message.clone()
    }

    /// Counts and warnings so far.
    pub fn summary(&self) -> CaptureSummary {
        let mut summary = self.counts();
        summary.warnings.splice(..0, self.warnings.iter().cloned());
        summary
    }

    /// Reads the head of the input ahead, for [`advice`](Self::advice) before any record is read.
    #[doc(hidden)]
    pub fn read_head(&mut self) {
        self.source.extend_head(HEAD_BYTES);
    }

    /// A second opinion on the framing and the message type, from the head that has been read so far.
    pub fn advice(&self) -> Advice {
        let (head, is_whole) = self.source.head();
        Advice { head: head.to_vec(), is_whole, options: self.options.clone() }
    }

    /// What to try when reading has failed, as a sentence: another framing that fits the head of
    /// the input, another message type, or what the input is if it is no capture.
    /// It is `None` when the framing and the type in use fit.
    pub fn suggestion(&self) -> Option<String> {
        let (head, is_whole) = self.source.head();
        detect::suggest(head, is_whole, &self.options)
    }

    /// A message type of the same schema that fits the head of the input clearly better than the
    /// one in use. Ask when most fields turn out to be unknown.
    #[doc(hidden)]
    pub fn better_message(&self) -> Option<MessageType> {
        let (head, is_whole) = self.source.head();
        detect::better_message(head, is_whole, &self.options)
    }
}

impl<R: Read> Iterator for CaptureReader<R> {
    type Item = Result<Frames, CaptureError>;

    fn next(&mut self) -> Option<Self::Item> {
        let item = self.read_ahead.pop_front().or_else(|| self.read());
        if self.is_detected
            && let (Some(Ok(frames)), Some(message)) = (&item, &self.options.message)
            && self.is_whole_input(frames)
        {
            self.warnings.extend(frames.iter().filter_map(|frame| oddities::joined(message, frame.message())));
        }
        item
    }
}

impl<R: Read> fmt::Debug for CaptureReader<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CaptureReader").field("options", &self.options).finish_non_exhaustive()
    }
}
