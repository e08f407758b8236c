//! Finds the framing of an input from its head.

mod explain;
mod relatives;
mod spelt;
mod trial;

use std::io::Read;

use super::cut::{self, Cut};
use super::rank::Sample;
use super::source::{End, HEAD_BYTES, Source};
use super::{CaptureOptions, Framing, MAX_RECORD_BYTES, framing_error, oddities};
use crate::{Error, MessageType};
pub(super) use spelt::unspell;
use trial::{Head, Trial};

/// The head grows to this size while it leaves the framing in doubt.
const MAX_HEAD_BYTES: usize = 16 << 20;
/// A live input is judged after every read until this much has been tried, and then only as it doubles.
const MAX_LIVE_EFFORT: usize = 32 << 20;
/// A capture with nothing odd about it shows its framing within this much.
const GLANCE_BYTES: usize = 512;
/// A framing that has yet to meet a good record is searched for in no more than this.
const MAX_BLIND_BYTES: usize = 1 << 20;
const MCAP_MAGIC: &[u8] = b"\x89MCAP0\r\n";
/// In order of preference, for when only a guess is asked for.
const CANDIDATES: [Framing; 7] =
    [Framing::Hex, Framing::Base64, Framing::U32Be, Framing::U32Le, Framing::Grpc, Framing::Varint, Framing::Single];

pub(super) struct Choice {
    pub framing: Framing,
    pub is_confluent: bool,
    pub warning: Option<String>,
    /// Whether any whole record bears it out.
    has_records: bool,
}

impl Choice {
    fn of(trial: &Trial) -> Self {
        Self { framing: trial.framing, is_confluent: trial.is_confluent, warning: None, has_records: trial.good > 0 }
    }
}

/// Reads as much of the head as it takes to tell the framing.
pub(super) fn choose<R: Read>(source: &mut Source<R>, options: &CaptureOptions) -> Result<Choice, Error> {
    match (search(source, options), source.end(), &source.warning) {
        (Ok(choice), ..) if choice.has_records => Ok(choice),
        (_, Some(End::Failed(failure)), _) => Err(failure.clone()),
        (Err(error), _, Some(warning)) => Err(framing_error(format!("{warning}; {error}"))),
        (outcome, ..) => outcome,
    }
}

fn search<R: Read>(source: &mut Source<R>, options: &CaptureOptions) -> Result<Choice, Error> {
    let message = options.message_type();
    let (mut size, mut seen, mut effort, mut tried) = (HEAD_BYTES, 0, 0, 0);
    loop {
        // What has arrived of a live input is judged before more is waited for.
        if !options.is_live || source.head().0.len() <= seen {
            source.extend_head(size);
        }
        let (bytes, is_whole) = source.head();
        seen = bytes.len();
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
            return Ok(Choice {
                framing,
                is_confluent: options.is_confluent(),
                warning: None,
                has_records: !bytes.is_empty(),
            });
        }
        match glance(head) {
            Glance::Sure(choice) => return Ok(choice),
            Glance::Longer if !is_last => {
                size *= 4;
                continue;
            }
            _ => {}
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
            return decide(head, &trials, &best);
        }
        size *= 4;
    }
}

enum Glance {
    Sure(Choice),
    /// Only the end of the input can rule out that it is the start of one long record.
    Longer,
    Unsure,
}

/// Settles the usual case cheaply: one reading of the first bytes has no flaw, and explains nearly all.
fn glance(whole: Head<'_>) -> Glance {
    let size = whole.bytes.len().min(GLANCE_BYTES);
    let head = Head { bytes: &whole.bytes[..size], is_whole: whole.is_whole && size == whole.bytes.len(), ..whole };
    let is_text = explain::is_text(head.bytes);
    let readings = readings(head).filter(|(framing, _)| framing.is_lines() == is_text);
    let mut trials: Vec<Trial> =
        readings.map(|(framing, is_confluent)| Trial::glance(head, framing, is_confluent)).collect();
    trials.retain(|trial| {
        trial.is_flawless() && !(whole.is_whole && trial.tail_end > whole.bytes.len() && trial.good == 0)
    });
    let is_clear = |trial: &Trial| {
        let is_enough = trial.is_convincing() || head.is_whole && trial.good > 0 && trial.cost(head) == 0 && !is_text;
        let is_ended_well = !head.is_whole || trial.tail == 0;
        let has_newlines = || trial.framing == Framing::U32Be && explain::newline_after_frames(head).is_some();
        is_enough
            && goes_on(whole, trial.framing)
            && is_ended_well
            && !has_newlines()
            && trial.empty == 0
            && 8 * (trial.cost(head) + trial.score.doubtful_bytes) < size
    };
    match best(head, &trials, false)[..] {
        [only] if is_clear(only) => Glance::Sure(Choice::of(only)),
        [ref others @ .., last] if is_clear(last) && others.iter().all(|trial| trial.tail_end > whole.bytes.len()) => {
            Glance::Longer
        }
        _ => Glance::Unsure,
    }
}

/// Whether the first few lengths lead from one frame to the next.
fn goes_on(head: Head<'_>, framing: Framing) -> bool {
    let mut rest = head.bytes;
    for _ in 0..if framing.has_lengths() { 8 } else { 0 } {
        rest = match (!rest.is_empty()).then(|| cut::cut(framing, rest, head.is_whole, MAX_RECORD_BYTES)) {
            Some(Cut::Record { size, .. } | Cut::Trailer(size)) => &rest[size..],
            Some(Cut::Tombstone) => &rest[4..],
            Some(Cut::Short { length, .. }) => {
                return !head.is_whole && length.is_none_or(|length| length < MAX_HEAD_BYTES);
            }
            other => return other.is_none(),
        };
    }
    true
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

/// Each framing that the head may have, without and with headers.
fn readings(head: Head<'_>) -> impl Iterator<Item = (Framing, bool)> {
    // A right checksum on the first length leaves no doubt.
    let is_tfrecord = head.bytes.get(8..12).is_some_and(|crc| crc == cut::masked_crc(&head.bytes[..8]));
    let framings = if is_tfrecord { &[Framing::TfRecord][..] } else { &CANDIDATES };
    let headers = if head.options.is_confluent() { &[true][..] } else { &[false, true] };
    framings.iter().flat_map(move |&framing| headers.iter().map(move |&header| (framing, header)))
}

fn trials(head: Head<'_>) -> Vec<Trial> {
    let mut trials: Vec<Trial> = readings(head).map(|(framing, header)| Trial::run(head, framing, header)).collect();
    let is_plain = |trial: &Trial| {
        let is_one_long = trial.empty == 0 && (trial.is_convincing() || 2 * trial.score.known_bytes > head.bytes.len());
        let is_full = trial.good > trial.empty || is_one_long;
        trial.is_flawless() && is_full && 4 * trial.cost(head) < head.bytes.len()
    };
    if trials.iter().any(is_plain) || explain::is_text(head.bytes) {
        return trials;
    }
    // The head may be damaged, and then the first length may be too.
    if trials[0].framing != Framing::TfRecord {
        let headers: Vec<bool> =
            trials.iter().filter(|trial| trial.framing == Framing::Single).map(|trial| trial.is_confluent).collect();
        trials.extend(headers.into_iter().map(|header| Trial::run(head, Framing::TfRecord, header)));
    }
    let is_worth_it = |trial: &Trial| trial.good > 0 || head.bytes.len() <= MAX_BLIND_BYTES;
    for trial in trials.iter_mut().filter(|trial| trial.framing.has_lengths() && is_worth_it(trial)) {
        let resynced = Trial::resynced(head, trial.framing, trial.is_confluent);
        let is_proof = resynced.good >= if trial.framing == Framing::TfRecord { 1 } else { 2 };
        if is_proof && (resynced.cost(head) < trial.cost(head) || resynced.good > trial.good || trial.lost.is_some()) {
            *trial = resynced;
        }
    }
    trials
}

/// The readings that fit and that no other clearly beats.
fn best<'t>(head: Head<'_>, trials: &'t [Trial], is_last: bool) -> Vec<&'t Trial> {
    let mut fits: Vec<&Trial> = trials.iter().filter(|trial| trial.fits(head)).collect();
    // Read as varints, the zeros of a big-endian length are empty records.
    let is_wider = |wide: &Trial, varint: &Trial| {
        matches!(wide.framing, Framing::U32Be | Framing::Grpc)
            && wide.good > 0
            && 2 * wide.good >= varint.good
            && varint.empty >= 2 * wide.good
    };
    fits.retain(|trial| {
        trial.framing != Framing::Varint || !trials.iter().any(|wide| wide.fits(head) && is_wider(wide, trial))
    });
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
        [only] => vet(head, trials, only),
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

/// Takes the one reading that fits, unless it explains too little, or a framing that isn't read explains more.
fn vet(head: Head<'_>, trials: &[Trial], only: &Trial) -> Result<Choice, Error> {
    let mut choice = Choice::of(only);
    let is_padded = only.good > 0 && only.empty >= only.good;
    let is_damaged = !only.is_flawless() || only.tail > 0 && head.is_whole;
    match (is_padded || is_damaged && only.good < 8).then(|| relatives::find(head)).flatten() {
        Some((layout, 3..)) => {
            return Err(framing_error(format!(
                "the framing is ambiguous: the input seems to have {layout} with each record, a framing that is not \
                 read. If it doesn't, pass {}",
                only.flags()
            )));
        }
        Some((layout, _)) if is_padded => {
            choice.warning = Some(format!("the empty records may be part of {layout}, a framing that is not read"));
        }
        _ => {}
    }
    // The zeros of lengths that are too damaged to fit are still no empty records.
    let per_record = only.empty / (only.good + only.bad).max(1);
    let is_shadow = only.framing == Framing::Varint && is_damaged && (2..6).contains(&per_record);
    let is_slight = is_damaged && only.good < 8 && !only.framing.is_lines() && only.framing != Framing::TfRecord && {
        let explained = only.score.known_bytes.saturating_sub(only.score.doubtful_bytes);
        2 * explained < head.bytes.len() || only.score.known_fields < 3
    };
    // Damage can make the first record fit another framing than all the others.
    let is_outnumbered = is_damaged
        && trials.iter().any(|other| {
            other.framing != only.framing
                && other.good > only.good.max(1)
                && other.empty + other.bad < other.good
                && other.score.known_bytes > other.score.unknown_bytes
        });
    if is_shadow || is_slight || is_outnumbered {
        return Err(framing_error(explain::accident(head).unwrap_or_else(|| explain::no_fit(head, trials))));
    }
    Ok(choice)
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
        // A false length can be followed by true fields, but then it is too long as well.
        let is_misplaced = trial.tail_end > 0 && trial.is_tail_bad || 2 * score.doubtful_bytes > score.known_bytes;
        let is_slight = !is_framed && score.known_fields < 16 && 4 * score.known_bytes < head.bytes.len();
        // To a caller that skips bad records, a lone cut-off one would be an input with no records.
        let is_void = head.options.resyncs && trial.tail_end > 0;
        let is_likely = is_likely && !is_misplaced && !is_slight && !is_void;
        let is_candidate = records == 1 && trial.lost.is_none() && (is_likely || is_spelt && !trial.is_confluent);
        is_candidate.then_some((is_framed, score.known_fields))
    };
    // Records in a row show that the input is not one record.
    if trials.iter().any(|trial| trial.good >= 2 && trial.score.known_bytes > trial.score.unknown_bytes) {
        return None;
    }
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
    let open = options.without_headers();
    let head = Head { bytes, is_whole, options: &open, message: options.message.as_ref() };
    let trials = trials(head);
    let is_in_use = |trial: &Trial| trial.is_of(options);
    let mut best = best(head, &trials, true);
    // The start of one long record shows little.
    best.retain(|trial| trial.good > 0 || trial.is_convincing() || trial.cost(head) == 0 && is_in_use(trial));

    // Messages that are merged into one are no better than bad records.
    let is_joined = || head.message.is_some_and(|message| oddities::joined(message, bytes).is_some());
    best.retain(|trial| trial.framing != Framing::Single || is_in_use(trial) || !is_joined());

    let is_own_text =
        trials.iter().any(|trial| is_in_use(trial) && trial.framing.is_lines() && trial.unopened.is_none());
    match (newline_accident(head, &best), best.first()) {
        (Some(accident), _) => Some(accident),
        _ if best.iter().any(|trial| is_in_use(trial)) => None,
        (None, Some(trial)) if options.is_confluent() && !trial.is_confluent => {
            Some(format!("the input fits {}, with no Confluent header", trial.flags()))
        }
        (None, Some(trial)) => Some(format!("the input fits {}", trial.flags())),
        (None, None) => explain::accident(head)
            .filter(|_| !is_own_text)
            .or_else(|| {
                Some(format!(
                    "the records fit `with_message({})`",
                    better_message(bytes, is_whole, options)?.full_name()
                ))
            })
            .or_else(|| Some(format!("the input fits {}", explain::with_compression(head)?))),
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
