//! What parses, and yet is probably not what the producer meant.

use super::score::field_of;
use crate::MessageType;
use crate::wire::{self, RawFields, Span};

/// So many empty records in a row are more likely zeros than records.
const SUSPICIOUS_EMPTIES: usize = 16;

/// Watches runs of records for a long stretch of empty ones.
#[derive(Default)]
pub(super) struct Zeros {
    in_a_row: usize,
    is_said: bool,
}

impl Zeros {
    /// Gives the position of a record in the first long stretch.
    ///
    /// No such stretch fits inside a group of that many records, so only the ends of each group are looked at.
    pub fn find(&mut self, spans: &[Span]) -> Option<usize> {
        let is_empty = |span: &&Span| span.range().is_empty();
        let groups = spans.chunks(SUSPICIOUS_EMPTIES).take(if self.is_said { 0 } else { usize::MAX });
        for (index, group) in groups.enumerate() {
            let leading = group.iter().take_while(is_empty).count();
            self.in_a_row += leading;
            if self.in_a_row >= SUSPICIOUS_EMPTIES {
                self.is_said = true;
                return Some(index * SUSPICIOUS_EMPTIES);
            } else if leading < group.len() {
                self.in_a_row = group.iter().rev().take_while(is_empty).count();
            }
        }
        None
    }

    pub fn warning(record: u64, offset: u64) -> String {
        format!(
            "{SUSPICIOUS_EMPTIES} or more records in a row are empty, such as record {record} at offset {offset}. \
             If those zeros are padding or a hole in the file, the records are not real"
        )
    }
}

/// A warning if `record`, or the start of it, looks like several messages with no lengths between them.
pub(super) fn joined(message: &MessageType, record: &[u8]) -> Option<String> {
    let def = message.def();
    if def.fields.iter().all(|field| field.is_repeated) {
        return None;
    }
    let (mut counts, mut repeated_tag) = (vec![0_u64; def.fields.len()], 0);
    for raw in RawFields::new(record, Span::new(0, record.len()), wire::DEFAULT_MAX_DEPTH).flatten() {
        if raw.tag != repeated_tag {
            match field_of(def, raw.number().into(), u64::from(raw.tag & 7)) {
                Some((rank, field)) if !field.is_repeated => counts[rank] += 1,
                _ => repeated_tag = raw.tag,
            }
        }
    }
    let (field, &count) = def.fields.iter().zip(&counts).rev().max_by_key(|&(_, count)| count)?;
    (count > 1).then(|| {
        format!(
            "the input is read as one message, but has the field {} {count} times. If it is {count} messages joined \
             with no lengths, they are merged, and only the last value of each field is kept",
            field.name
        )
    })
}
