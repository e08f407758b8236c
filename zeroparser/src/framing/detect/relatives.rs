//! Framings that are not read, but that pass for one that is.

use super::trial::Head;
use crate::framing::score::score;

/// So many records in a row are no accident.
const ENOUGH_RECORDS: usize = 8;

/// A length of fixed width, and what else is around each record.
#[derive(Clone, Copy)]
struct Layout {
    width: usize,
    is_big_endian: bool,
    counts_itself: bool,
    /// The bytes between the length and the record, and after the record.
    before: usize,
    after: usize,
}

impl Layout {
    /// How many records, up to enough, the head has in this layout. It is 0 if any is bad.
    fn records(self, head: Head<'_>) -> usize {
        let (mut rest, mut records) = (head.bytes, 0);
        while records < ENOUGH_RECORDS && !rest.is_empty() {
            let Some(record) = self.cut(&mut rest) else { return if head.is_whole { 0 } else { records } };
            match score(head.message, record, record.len()) {
                (score, true) if score.known_bytes > score.unknown_bytes => records += 1,
                _ => return 0,
            }
        }
        records
    }

    fn cut<'a>(self, rest: &mut &'a [u8]) -> Option<&'a [u8]> {
        let digits = rest.split_off(..self.width)?.iter();
        let add = |length: u64, &byte: &u8| length << 8 | u64::from(byte);
        let length =
            usize::try_from(if self.is_big_endian { digits.fold(0, add) } else { digits.rfold(0, add) }).ok()?;
        rest.split_off(..self.before)?;
        let record = rest.split_off(..length.checked_sub(if self.counts_itself { self.width } else { 0 })?)?;
        rest.split_off(..self.after).map(|_| record)
    }

    fn describe(self) -> String {
        let order = if self.is_big_endian { "big" } else { "little" };
        let more = match self {
            Self { counts_itself: true, .. } => " that counts itself",
            Self { before: 0, after: 0, .. } => "",
            _ => " and a checksum or a type",
        };
        format!("a {order}-endian length of {} bytes{more}", self.width)
    }
}

/// The framing, of those that aren't read, that fits the head best: what it has for each record, and how many.
pub(super) fn find(head: Head<'_>) -> Option<(String, usize)> {
    let extras =
        [(false, 0, 0), (true, 0, 0), (false, 4, 0), (false, 0, 4), (false, 4, 4), (false, 1, 0), (false, 2, 0)];
    let layouts = extras.into_iter().flat_map(|(counts_itself, before, after)| {
        let both = move |width| {
            [true, false].map(|is_big_endian| Layout { width, is_big_endian, counts_itself, before, after })
        };
        [8, 4, 3, 2].into_iter().filter(move |&width| width != 4 || counts_itself || before + after > 0).flat_map(both)
    });
    let (layout, records) =
        layouts.rev().map(|layout| (layout, layout.records(head))).max_by_key(|&(_, records)| records)?;
    (records > 0).then(|| (layout.describe(), records))
}
