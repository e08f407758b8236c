//! What to try next when records are bad, or seem to be of another message.

use std::fmt;

use super::{CaptureOptions, detect};

/// A second opinion on how a capture is being read. It comes from
/// [`CaptureReader::advice`](super::CaptureReader::advice), and can outlive the reader.
///
/// It holds a copy of the head of the input, and judges it only when asked.
///
/// ```
/// use zeroparser::{CaptureOptions, Schema};
///
/// let source = "syntax = 'proto3'; message Count { int32 n = 1; } message Name { string text = 1; }";
/// let count = Schema::from_sources([("a.proto", source)])?.message("Count")?;
/// let reader = CaptureOptions::new().with_message(&count).open(&b"0a03746561\n"[..])?;
/// let warning = reader.advice().wrong_message(0, 0).unwrap();
/// assert!(warning.ends_with("`with_message(Name)` fits better"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Advice {
    pub(super) head: Vec<u8>,
    pub(super) is_whole: bool,
    /// With the framing and the message in use.
    pub(super) options: CaptureOptions,
}

impl Advice {
    /// What to try when a record is bad or reading has failed, as a sentence: another framing that
    /// fits, another message type, or what the input is if it is no capture.
    /// It is `None` when the framing and the type in use fit.
    pub fn suggestion(&self) -> Option<String> {
        detect::suggest(&self.head, self.is_whole, &self.options)
    }

    /// A warning if the records seem to be of another type than the one in use, even though they parse.
    /// It names the type that [ranks](CaptureOptions::rank_messages) first, if that is clearly better.
    ///
    /// The head of the input is judged. A caller that has counted the bytes of unknown and known
    /// fields in all of it passes those too, and another passes zeros.
    pub fn wrong_message(&self, unknown_bytes: u64, known_bytes: u64) -> Option<String> {
        let message = self.options.message.as_ref()?;
        let verdict = detect::sample(&self.head, self.is_whole, &self.options).judge(message);
        let is_counted = unknown_bytes > 0 || known_bytes > 0;
        let is_mostly_unknown = if is_counted { unknown_bytes > known_bytes } else { verdict.is_mostly_unknown };
        let problem = match (is_mostly_unknown, &verdict.better) {
            (true, _) => "most of the input is unknown to",
            (false, Some(_)) => "the input is a poor fit for",
            (false, None) => return None,
        };
        let better = verdict.better.map(|better| format!("`with_message({})` fits better", better.full_name()));
        let hint = better.or_else(|| self.suggestion()).map_or(String::new(), |hint| format!("; {hint}"));
        Some(format!("{problem} {}, so that is probably the wrong message{hint}", message.full_name()))
    }
}

impl fmt::Debug for Advice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Advice").field("options", &self.options).finish_non_exhaustive()
    }
}
