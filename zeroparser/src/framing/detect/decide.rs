//! From the readings that fit to one choice, or an error.

use super::trial::{Head, Trial};
use super::{Choice, MAX_HEAD_BYTES, explain, relatives};
use crate::Error;
use crate::framing::{Framing, framing_error};

/// A newline after each frame can pass for a few bad records, so it is looked for unless a reading has none.
pub(super) fn newline_accident(head: Head<'_>, best: &[&Trial]) -> Option<String> {
    let is_flawed = |trial: &&Trial| trial.bad > 0 || trial.is_tail_bad || trial.tail > 0 && head.is_whole;
    best.iter().all(is_flawed).then(|| explain::newline_after_frames(head))?
}

pub(super) fn decide(head: Head<'_>, trials: &[Trial], best: &[&Trial]) -> Result<Choice, Error> {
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
    // A word or a number in a stray file can be hex or base64 by accident.
    if only.framing.is_lines() && head.message.is_some() && only.good > 0 && only.score.known_fields == 0 {
        choice.warning = Some(format!("read as {}, it has no known field, so it may be no capture", only.framing));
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
