//! Tells text that spells one capture from lines that are each a record.

use std::io::Read;

use super::explain::{self, is_text};
use super::trial::{Head, Trial};
use crate::Error;
use crate::framing::oddities::joined;
use crate::framing::score::score;
use crate::framing::source::{HEAD_BYTES, Source};
use crate::framing::spelling::{Spelling, Unspeller, dump, literal};
use crate::framing::{CaptureOptions, Framing, framing_error, lines};

/// Where `base64`, OpenSSL, MIME, Ruby, editors and `xxd -p` wrap. `od -An` has 16 bytes on a line.
const WIDTHS: [usize; 6] = [47, 60, 64, 72, 76, 80];

/// Makes `source` give the bytes that it spells, if it spells a whole capture. Gives any warning.
pub(in crate::framing) fn unspell<R: Read>(
    source: &mut Source<R>,
    options: &mut CaptureOptions,
) -> Result<Option<String>, Error> {
    if options.framing == Framing::Mcap || options.start != (0, 0) {
        return Ok(None);
    }
    source.read_head(if options.is_live { HEAD_BYTES } else { 64 }, options.is_prompt());
    if source.head().0.is_empty() || !starts_as_text(source.head().0) {
        return Ok(None);
    } else if !options.is_prompt() {
        source.extend_head(HEAD_BYTES);
    }
    let ((bytes, is_whole), message) = (source.head(), options.message_type());
    let head = explain::sample(Head { bytes, is_whole, options, message: message.as_ref() });
    let (spelling, warning) = match options.framing {
        _ if !is_text(head.bytes) => (None, None),
        _ if dump::is_dump(head.bytes) => (Some(Spelling::Dump), None),
        _ if literal::is_array(head.bytes) => (Some(Spelling::Array), None),
        Framing::Auto => match wrapped(head)? {
            (None, None) => (capture(head), None),
            found => found,
        },
        Framing::Grpc => (capture(head), None),
        Framing::Hex | Framing::Base64 => (None, wrapped_warning(head)),
        _ => (None, None),
    };
    if let Some(spelling) = spelling {
        source.unspell(spelling, options.max_record_bytes);
        if options.framing.is_lines() {
            options.framing = Framing::Auto;
        }
    }
    Ok(warning)
}

fn starts_as_text(bytes: &[u8]) -> bool {
    bytes.iter().take(64).all(|&byte| byte >= 0x20 || byte.is_ascii_whitespace())
}

/// The first lines, which are full but for the last, and whether more come after them.
struct Paragraph<'a> {
    framing: Framing,
    width: usize,
    lines: Vec<&'a [u8]>,
    is_alone: bool,
}

impl<'a> Paragraph<'a> {
    /// The first one that has several lines, if no line of the text is wider than the width that tools wrap at.
    fn find(head: Head<'a>) -> Option<Self> {
        let all: Vec<&[u8]> = lines::split(head.bytes).collect();
        let width = all.iter().map(|line| line.len()).max().filter(|width| WIDTHS.contains(width))?;
        let is_full = |line: &[u8]| line.len() == width && !line.ends_with(b"=");
        let lines = all.split_inclusive(|line| !is_full(line)).find(|lines| lines.len() > 1)?.to_vec();
        let is_hex = lines.iter().all(|line| line.iter().all(|byte| byte.is_ascii_hexdigit() || *byte == b' '));
        let is_base64 = lines.iter().all(|line| line.iter().all(|byte| lines::is_base64(byte) || *byte == b'='));
        let framing = if is_hex { Framing::Hex } else { Framing::Base64 };
        let is_alone = lines.len() == all.len();
        (is_hex || is_base64 && width % 4 == 0).then_some(Self { framing, width, lines, is_alone })
    }

    /// The bytes of each line. The last is left out if the head may end inside it.
    fn decode(&self, head: Head<'_>) -> Option<Vec<Vec<u8>>> {
        let is_cut = self.is_alone && !head.is_whole && !head.bytes.ends_with(b"\n");
        let decode = |line: &&[u8]| {
            let mut bytes = Vec::new();
            lines::decode(self.framing, line, &mut bytes).ok().map(|()| bytes)
        };
        self.lines[..self.lines.len() - usize::from(is_cut)].iter().map(decode).collect()
    }

    /// Whether each line is a record, and whether together they are one with no field twice.
    fn readings(&self, head: Head<'_>) -> Option<(bool, bool)> {
        let parts = self.decode(head)?;
        let text: Vec<u8> =
            self.lines[..parts.len()].iter().flat_map(|line| line.iter().chain(b"\n")).copied().collect();
        let is_good = |is_confluent| {
            let trial = Trial::run(Head { bytes: &text, is_whole: true, ..head }, self.framing, is_confluent);
            // One bad record among records that repeat their fields is not wrapping.
            trial.good > 4 * trial.bad
                || trial.bad == 1 && trial.good > 1 && trial.score.unknown_bytes == 0 && joined_by(head, &parts)
        };
        let bytes = parts.concat();
        let size = if head.is_whole || !self.is_alone { bytes.len() } else { usize::MAX };
        Some((is_good(false) || is_good(true), score(head.message, &bytes, size).1 && !joined_by(head, &parts)))
    }
}

fn joined_by(head: Head<'_>, parts: &[Vec<u8>]) -> bool {
    head.message.is_some_and(|message| joined(message, &parts.concat()).is_some())
}

fn wrapped(head: Head<'_>) -> Result<(Option<Spelling>, Option<String>), Error> {
    let Some(paragraph) = Paragraph::find(head) else { return Ok((None, None)) };
    let Some((are_records, is_one)) = paragraph.readings(head) else { return Ok((None, None)) };
    let Paragraph { framing, width, is_alone, .. } = paragraph;
    let spelling = Some(Spelling::Digits { framing, width: Some(width) });
    let ends_short =
        head.is_whole && paragraph.lines.last().is_some_and(|last| last.len() < width || last.ends_with(b"="));
    match (is_alone, are_records, is_one) {
        (true, false, _) => Ok((spelling, None)),
        (true, true, true) if ends_short && head.message.is_some() => {
            let warning = format!(
                "the input is read as one record of {framing} wrapped at {width} columns, but each line is a record \
                 too: `with_framing({framing})` reads it so"
            );
            Ok((spelling, Some(warning)))
        }
        (false, false, true) => Err(framing_error(format!(
            "the input looks like several records of {framing}, each wrapped at {width} columns, but a record must \
             be one line: write them with no wrapping, as `base64 -w 0` does"
        ))),
        _ => Ok((None, wrapped_warning(head))),
    }
}

/// For lines that are read as records, though some of them could be one.
fn wrapped_warning(head: Head<'_>) -> Option<String> {
    let paragraph = Paragraph::find(head)?;
    let (are_records, is_one) = paragraph.readings(head)?;
    let is_short = paragraph.lines.last().is_some_and(|last| last.len() < paragraph.width);
    (is_one && (!are_records || is_short || head.message.is_some()) || paragraph.is_alone && !are_records)
        .then(|| format!("each line is read as a record, but the text looks wrapped at {} columns", paragraph.width))
}

/// Spots lines that spell frames where bare messages should be, as gRPC-Web's text format does.
fn capture(head: Head<'_>) -> Option<Spelling> {
    let is_flawless =
        |trial: Trial| trial.bad == 0 && !trial.is_tail_bad && trial.score.known_bytes > 4 * trial.score.unknown_bytes;
    [Framing::Hex, Framing::Base64].into_iter().find_map(|framing| {
        let is_bare = |is_confluent: bool| {
            let trial = Trial::run(head, framing, is_confluent);
            // Until its line has ended, a gRPC frame can't be told from a header with no indexes.
            (!is_confluent || trial.good > 0) && is_flawless(trial)
        };
        if head.options.framing == Framing::Auto && (is_bare(false) || is_bare(true)) {
            return None;
        }
        let spelling = Spelling::Digits { framing, width: None };
        // The head may end inside a long line.
        let text = lines::trim(head.bytes);
        let text = &text[..if head.is_whole { text.len() } else { text.len() / 4 * 4 }];
        let bytes = Unspeller::sample(spelling, text, true).or_else(|| Unspeller::sample(spelling, text, false))?;
        let inner = Head { bytes: &bytes, ..head };
        let fits = |is_whole| explain::clean_fit(Head { is_whole, ..inner }, Framing::has_lengths).is_some();
        let is_framed = match head.options.framing {
            // A live input pauses after a frame, as if it had ended there.
            Framing::Auto => fits(head.is_whole) || head.options.is_live && fits(true) || is_trailer_alone(inner),
            named => !bytes.is_empty() && Trial::run(inner, named, false).lost.is_none(),
        };
        is_framed.then_some(spelling)
    })
}

/// A call that fails at once has no message.
fn is_trailer_alone(head: Head<'_>) -> bool {
    let trial = Trial::run(head, Framing::Grpc, false);
    head.bytes.starts_with(&[0x80, 0]) && trial.lost.is_none() && trial.bad + trial.tail == 0
}
