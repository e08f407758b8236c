//! Finds the framing of an input from its head.

mod explain;
mod trial;

use std::io::Read;

use super::rank::Sample;
use super::source::{End, HEAD_BYTES, Source};
use super::{CaptureOptions, Framing, cut, framing_error};
use crate::{Error, MessageType};
use trial::{Head, Trial};

/// The head grows to this size while it leaves the framing in doubt.
const MAX_HEAD_BYTES: usize = 16 << 20;
/// A live input is judged after every read until this much has been tried, and then only as it doubles.
const MAX_LIVE_EFFORT: usize = 32 << 20;
const MCAP_MAGIC: &[u8] = b"\x89MCAP0\r\n";
/// In order of preference, for when only a guess is asked for.
const CANDIDATES: [Framing; 7] =
    [Framing::Hex, Framing::Base64, Framing::U32Be, Framing::U32Le, Framing::Grpc, Framing::Varint, Framing::Single];

pub(super) struct Choice {
    pub framing: Framing,
    pub is_confluent: bool,
    pub warning: Option<String>,
}

impl Choice {
    fn of(trial: &Trial) -> Self {
        Self { framing: trial.framing, is_confluent: trial.is_confluent, warning: None }
    }
}

/// Reads as much of the head as it takes to tell the framing.
pub(super) fn choose<R: Read>(source: &mut Source<R>, options: &CaptureOptions) -> Result<Choice, Error> {
    let message = options.message_type();
    let (mut size, mut effort, mut tried) = (HEAD_BYTES, 0, 0);
    loop {
        source.extend_head(size);
        let (bytes, is_whole) = source.head();
        let head = Head { bytes, is_whole, options, message: message.as_ref() };
        if bytes.len() < size && source.end().is_none() && !bytes.starts_with(MCAP_MAGIC) {
            if effort < MAX_LIVE_EFFORT || bytes.len() >= 2 * tried {
                (effort, tried) = (effort + bytes.len(), bytes.len());
                if let Some(choice) = at_pause(head) {
                    return Ok(choice);
                }
            }
            continue;
        }
        let is_last = source.end().is_some() || size >= MAX_HEAD_BYTES;
        if bytes.is_empty() || bytes.starts_with(MCAP_MAGIC) {
            let framing = if bytes.is_empty() { Framing::Single } else { Framing::Mcap };
            return Ok(Choice { framing, is_confluent: options.is_confluent(), warning: None });
        }
        let trials = trials(head);
        let best = best(head, &trials, is_last);
        let is_decided = match best[..] {
            [only] => only.is_convincing() || only.framing == Framing::TfRecord,
            // More input can only help a framing that has yet to meet many records.
            [] => {
                size > HEAD_BYTES
                    && trials.iter().all(|trial| trial.lost.is_some() || trial.bad >= 8 || trial.is_tail_bad)
            }
            _ => false,
        };
        if is_last || is_decided {
            return decide(head, &trials, &best).map_err(|error| match (source.end(), &source.warning) {
                (Some(End::Failed(failure)), _) => failure.clone(),
                (_, Some(warning)) => framing_error(format!("{warning}; {error}")),
                _ => error,
            });
        }
        size *= 4;
    }
}

/// The one reading of all that a live input has given so far, if there is one.
fn at_pause(head: Head<'_>) -> Option<Choice> {
    // A producer pauses between records, or where its buffer was full.
    [true, false].into_iter().find_map(|is_whole| {
        let head = Head { is_whole, ..head };
        let trials = trials(head);
        let [only] = best(head, &trials, false)[..] else { return None };
        let is_tiled = only.tail == 0 && only.bad == 0 && only.good > 0;
        // Empty records may be the zeros of a wider length.
        let is_framed = only.framing != Framing::Single && only.empty < 2 * only.good;
        let is_clear = is_framed && (is_tiled || only.good >= 3 && !only.is_tail_bad);
        (is_clear && newline_accident(head, &[only]).is_none()).then(|| Choice::of(only))
    })
}

/// Fails if the head has grown to fit another framing than the one of `options`, which its start fitted.
pub(super) fn confirm(bytes: &[u8], is_whole: bool, options: &CaptureOptions) -> Result<(), Error> {
    let open = CaptureOptions { confluent: false, ..options.clone() };
    let head = Head { bytes, is_whole, options: &open, message: options.message.as_ref() };
    let trials = trials(head);
    let best = best(head, &trials, is_whole);
    match best.iter().find(|trial| trial.good > 0 || trial.is_convincing()) {
        Some(other) if !best.iter().any(|trial| trial.is_of(options)) => Err(framing_error(format!(
            "the first bytes to arrive fitted the framing {}, but the input goes on to fit {}, so the records \
             before this were misread",
            options.framing,
            other.flags()
        ))),
        _ => Ok(()),
    }
}

fn trials(head: Head<'_>) -> Vec<Trial> {
    // A right checksum on the first length leaves no doubt.
    let is_tfrecord = head.bytes.get(8..12).is_some_and(|crc| crc == cut::masked_crc(&head.bytes[..8]));
    let framings = if is_tfrecord { &[Framing::TfRecord][..] } else { &CANDIDATES };
    let headers = if head.options.is_confluent() { &[true][..] } else { &[false, true] };
    let readings = framings.iter().flat_map(|&framing| headers.iter().map(move |&header| (framing, header)));
    readings.map(|(framing, is_confluent)| Trial::run(head, framing, is_confluent)).collect()
}

/// The readings that fit and that no other clearly beats.
fn best<'t>(head: Head<'_>, trials: &'t [Trial], is_last: bool) -> Vec<&'t Trial> {
    let mut fits: Vec<&Trial> = trials.iter().filter(|trial| trial.fits(head)).collect();
    if explain::is_text(head.bytes) {
        // Text often parses as protobuf, as unknown fields. A message of only strings can be text.
        fits.retain(|trial| match trial.framing {
            Framing::Hex => true,
            Framing::Base64 => trial.bad == 0 || trial.score.known_bytes > trial.score.unknown_bytes,
            _ => trial.cost(head) == 0,
        });
    }
    if is_last && !head.is_whole && fits.iter().any(|trial| trial.is_convincing()) {
        fits.retain(|trial| trial.is_convincing());
    }
    let least = fits.iter().map(|trial| trial.cost(head)).min().unwrap_or(0);
    fits.retain(|trial| trial.cost(head) <= 2 * least);
    let rivals = fits.clone();
    fits.retain(|trial| !rivals.iter().any(|rival| explains(rival, trial, is_last)));
    fits
}

/// Whether `trial` fits only because the input is in the framing of `rival`.
fn explains(rival: &Trial, trial: &Trial, is_last: bool) -> bool {
    let has_records = |trial: &Trial| trial.good > 0;
    match (rival.framing, trial.framing) {
        // Read as varints, the zeros of a big-endian length are empty records.
        (Framing::U32Be | Framing::Grpc, Framing::Varint) if has_records(rival) => trial.empty >= 2 * rival.good,
        // With no record that holds anything, these are the same reading.
        (Framing::U32Be, Framing::U32Le) | (Framing::Hex, Framing::Base64)
            if !has_records(rival) && !has_records(trial) =>
        {
            rival.empty == trial.empty && rival.tail == trial.tail && (rival.tail < 4 || rival.framing == Framing::Hex)
        }
        // Hex digits are base64 too, and either can parse as fields.
        (Framing::Hex, other) => other != Framing::Hex && has_records(rival),
        (Framing::Base64, other) => !other.is_lines() && has_records(rival),
        // The first field of a long message, read as the length of a record that never ends.
        (Framing::Single, other) => {
            other != Framing::Single && is_last && trial.tail > 0 && trial.good + trial.empty == 0
        }
        _ => false,
    }
}

/// A newline after each frame can pass for a few bad records, so it is looked for unless a reading has none.
fn newline_accident(head: Head<'_>, best: &[&Trial]) -> Option<String> {
    let is_flawed = |trial: &&Trial| trial.bad > 0 || trial.is_tail_bad || trial.tail > 0 && head.is_whole;
    best.iter().all(is_flawed).then(|| explain::newline_after_frames(head))?
}

fn decide(head: Head<'_>, trials: &[Trial], best: &[&Trial]) -> Result<Choice, Error> {
    if let Some(accident) = newline_accident(head, best) {
        return Err(framing_error(accident));
    }
    let flags = |trials: &[&Trial]| trials.iter().map(|trial| trial.flags()).collect::<Vec<_>>().join(" or ");
    match best {
        [only] => Ok(Choice::of(only)),
        [first, others @ ..] if head.message.is_none() && head.options.schema.is_none() && first.good > 0 => {
            let warning = format!("with no schema the framing is a guess: {} fits too", flags(others));
            Ok(Choice { warning: Some(warning), ..Choice::of(first) })
        }
        [_, ..] => {
            let is_at_limit = head.bytes.len() >= MAX_HEAD_BYTES;
            let extent = if is_at_limit { " within the first 16 MiB, the limit for detection" } else { "" };
            Err(framing_error(format!("the framing is ambiguous{extent}: pass {}", flags(best))))
        }
        [] => match (explain::accident(head), damaged(head, trials)) {
            (None, Some(trial)) => Ok(Choice::of(trial)),
            (Some(accident), _) => Err(framing_error(accident)),
            (None, None) => Err(framing_error(explain::no_fit(head, trials))),
        },
    }
}

/// The reading of an input that nothing fits, if its framing is clear all the same: TFRecord, or
/// one record that starts well. Reading it then reports the fault with its place.
fn damaged<'t>(head: Head<'_>, trials: &'t [Trial]) -> Option<&'t Trial> {
    if trials[0].framing == Framing::TfRecord {
        return trials.iter().rev().max_by_key(|trial| trial.good);
    }
    let evidence = |trial: &Trial| {
        let mut score = trial.score;
        score += trial.bad_score;
        let records = trial.good + trial.bad + trial.empty + usize::from(trial.tail > 0);
        // A length that matches the input, or a line that decodes, is evidence by itself.
        let is_framed = trial.framing != Framing::Single && trial.tail == 0 && trial.unopened.is_none();
        // Many words are base64, so that needs a known field too.
        let is_line = trial.framing == Framing::Hex || trial.framing == Framing::Base64 && score.known_fields > 0;
        let is_spelt = is_line && is_framed && head.is_whole;
        let is_likely =
            score.known_fields >= if is_framed { 1 } else { 3 } && score.known_bytes > 4 * score.unknown_bytes;
        let is_candidate = records == 1 && trial.lost.is_none() && (is_likely || is_spelt && !trial.is_confluent);
        is_candidate.then_some((is_framed, score.known_fields))
    };
    let is_text = explain::is_text(head.bytes);
    let candidates = trials.iter().filter(|trial| trial.framing.is_lines() || !is_text);
    candidates
        .filter_map(|trial| Some((evidence(trial)?, trial)))
        .max_by_key(|&(evidence, _)| evidence)
        .map(|(_, trial)| trial)
}

/// What to try in place of the framing or the message of `options`, unless they fit.
pub(super) fn suggest(bytes: &[u8], is_whole: bool, options: &CaptureOptions) -> Option<String> {
    if bytes.starts_with(MCAP_MAGIC) {
        return (options.framing != Framing::Mcap)
            .then(|| "the input is a MCAP file: pass `with_framing(mcap)`".to_owned());
    } else if bytes.is_empty() {
        return None;
    }
    let open = CaptureOptions { confluent: false, schema_id: None, ..options.clone() };
    let head = Head { bytes, is_whole, options: &open, message: options.message.as_ref() };
    let trials = trials(head);
    let is_in_use = |trial: &Trial| trial.is_of(options);
    let mut best = best(head, &trials, true);
    // The start of one long record shows little.
    best.retain(|trial| trial.good > 0 || trial.is_convincing() || trial.cost(head) == 0 && is_in_use(trial));

    let is_own_text =
        trials.iter().any(|trial| is_in_use(trial) && trial.framing.is_lines() && trial.unopened.is_none());
    match (newline_accident(head, &best), best.first()) {
        (Some(accident), _) => Some(accident),
        _ if best.iter().any(|trial| is_in_use(trial)) => None,
        (None, Some(trial)) if options.is_confluent() && !trial.is_confluent => {
            Some(format!("the input fits {}, with no Confluent header", trial.flags()))
        }
        (None, Some(trial)) => Some(format!("the input fits {}", trial.flags())),
        (None, None) => explain::accident(head).filter(|_| !is_own_text).or_else(|| {
            Some(format!("the records fit `with_message({})`", better_message(bytes, is_whole, options)?.full_name()))
        }),
    }
}

/// A type that fits the head, in the framing of `options`, clearly better than its message does.
pub(super) fn better_message(bytes: &[u8], is_whole: bool, options: &CaptureOptions) -> Option<MessageType> {
    sample(bytes, is_whole, options).judge(options.message.as_ref()?).better
}

/// The messages of the head, in the framing of `options`. A MCAP file names its type, and gives none.
pub(super) fn sample(bytes: &[u8], is_whole: bool, options: &CaptureOptions) -> Sample {
    let size = if options.framing == Framing::Mcap { 0 } else { bytes.len().min(HEAD_BYTES) };
    let head = Head { bytes: &bytes[..size], is_whole: is_whole && size == bytes.len(), options, message: None };
    Trial::sample(head, options.framing, options.is_confluent())
}
