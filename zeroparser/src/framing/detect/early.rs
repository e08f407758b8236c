//! Decisions on less than the whole head: a glance at its start, and what a live input has given so far.

use super::decide::newline_accident;
use super::trial::{Head, Trial};
use super::{Choice, MAX_HEAD_BYTES, best, explain, readings, trials};
use crate::Error;
use crate::framing::cut::{self, Cut};
use crate::framing::{CaptureOptions, Framing, MAX_RECORD_BYTES, framing_error};
use crate::wire::{self, Damage, Flaw, RawFields, Span};

/// A capture with nothing odd about it shows its framing within this much.
const GLANCE_BYTES: usize = 512;

pub(super) enum Glance {
    Sure(Choice),
    /// Only the end of the input can rule out that it is the start of one long record.
    Longer,
    Unsure,
}

/// Settles the usual case cheaply: one reading of the first bytes has no flaw, and explains nearly all.
pub(super) fn glance(whole: Head<'_>) -> Glance {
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

/// Whether the first lengths lead from one frame to the next, or from one field of a lone message to the next.
fn goes_on(head: Head<'_>, framing: Framing) -> bool {
    if framing == Framing::Single {
        // A capture that has lost its first length begins like one message.
        let mut fields = RawFields::new(head.bytes, Span::new(0, head.bytes.len()), wire::DEFAULT_MAX_DEPTH).take(256);
        let is_cut = |flaw: Flaw| matches!(flaw.damage, Damage::Overrun { .. } | Damage::CutTag | Damage::CutValue);
        return fields.find_map(Result::err).is_none_or(|flaw| !head.is_whole && is_cut(flaw));
    }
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
pub(super) fn at_pause(head: Head<'_>) -> Option<Choice> {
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
pub(in crate::framing) fn confirm(bytes: &[u8], is_whole: bool, options: &CaptureOptions) -> Result<(), Error> {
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
