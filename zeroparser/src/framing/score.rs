//! How well some bytes, or the start of some, read as a message type.
//!
//! The parser can't judge this: it stops at the first fault, and takes only whole records.

use crate::framing::cut::{Varint, varint};
use crate::schema::tables::{FieldDef, MessageDef, Tables};
use crate::wire::WireType;
use crate::{Kind, MessageType};

pub(super) const MAX_DEPTH: usize = 100;
/// With no schema, a field of a higher number is more likely a misreading than a field.
pub(super) const MAX_LIKELY_NUMBER: u64 = 2047;

/// The evidence that bytes are messages of a type, and against it.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Score {
    pub known_fields: usize,
    pub known_bytes: usize,
    pub unknown_bytes: usize,
    /// Known bytes that a writer of this type would hardly write: a singular field over again, an
    /// enum's unlisted value, a bool past 1.
    pub doubtful_bytes: usize,
}

impl std::ops::AddAssign for Score {
    fn add_assign(&mut self, other: Self) {
        self.known_fields += other.known_fields;
        self.known_bytes += other.known_bytes;
        self.unknown_bytes += other.unknown_bytes;
        self.doubtful_bytes += other.doubtful_bytes;
    }
}

/// Scores `data` as far as it is sound, and says whether all of it is. `size` is that of the whole
/// message, which may be more than there is, or `usize::MAX` if it isn't known.
pub(super) fn score(message: Option<&MessageType>, data: &[u8], size: usize) -> (Score, bool) {
    let mut walk = Walk { tables: message.map(|message| &*message.tables), data, position: 0, score: Score::default() };
    let outcome = walk.message(message.map(MessageType::def), size, None, 0);
    walk.score.known_bytes = walk.position.min(data.len()).saturating_sub(walk.score.unknown_bytes);
    (walk.score, outcome != Err(Stop::Fault))
}

/// Whether `data` is a well-formed message of some type.
pub(super) fn is_wire(data: &[u8]) -> bool {
    score(None, data, data.len()).1
}

#[derive(PartialEq)]
enum Stop {
    Fault,
    /// The message goes on past the data.
    OutOfData,
}

struct Walk<'a> {
    tables: Option<&'a Tables>,
    data: &'a [u8],
    position: usize,
    score: Score,
}

impl<'a> Walk<'a> {
    fn varint(&mut self, end: usize, most_bytes: usize) -> Result<u64, Stop> {
        match varint(&self.data[self.position..end.min(self.data.len())]) {
            Varint::Value(value, size) if size <= most_bytes => {
                self.position += size;
                Ok(value)
            }
            Varint::Short if end > self.data.len() => Err(Stop::OutOfData),
            _ => Err(Stop::Fault),
        }
    }

    /// Where a value of `size` bytes ends.
    fn end_of(&self, size: u64, end: usize) -> Result<usize, Stop> {
        if size > (end - self.position) as u64 { Err(Stop::Fault) } else { Ok(self.position + size as usize) }
    }

    fn skip_to(&mut self, end: usize) -> Result<(), Stop> {
        self.position = end.min(self.data.len());
        if end > self.data.len() { Err(Stop::OutOfData) } else { Ok(()) }
    }

    fn child(&self, field: &FieldDef) -> Option<&'a MessageDef> {
        self.tables.map(|tables| &tables.messages[field.type_id as usize])
    }

    /// Walks fields up to `end`, or to the end tag of the group numbered `group`.
    fn message(
        &mut self,
        def: Option<&'a MessageDef>,
        end: usize,
        group: Option<u64>,
        depth: usize,
    ) -> Result<(), Stop> {
        if depth > MAX_DEPTH {
            // Whether this is too deep is for the decoder to say, which knows the caller's limit.
            return Err(Stop::OutOfData);
        }
        let mut seen = 0_u128;
        while self.position < end {
            let (start, before) = (self.position, self.score);
            let tag = self.varint(end, 5)?;
            let (number, wire_type) = (tag >> 3, tag & 7);
            if number == 0 || tag > u64::from(u32::MAX) {
                return Err(Stop::Fault);
            } else if wire_type == WireType::EndGroup as u64 {
                return if group == Some(number) { Ok(()) } else { Err(Stop::Fault) };
            }
            let found = def.and_then(|def| field_of(def, number, wire_type));
            let (field, value_start) = (found.map(|(_, field)| field), self.position);
            let outcome = self.value(field, tag, end, depth);
            let is_likely = number <= MAX_LIKELY_NUMBER && wire_type != WireType::StartGroup as u64;
            if field.is_none() && (self.tables.is_some() || !is_likely) {
                self.score.unknown_bytes = before.unknown_bytes + self.position - start;
            } else if outcome.is_ok() {
                self.score.known_fields += 1;
            }
            if let Some((rank, field)) = found.filter(|(_, field)| !field.is_repeated) {
                let bit = 1_u128.checked_shl(rank as u32).unwrap_or(0);
                if seen & bit != 0 || self.is_stray_value(field, value_start) {
                    let unknown = self.score.unknown_bytes - before.unknown_bytes;
                    self.score.doubtful_bytes = before.doubtful_bytes + (self.position - start).saturating_sub(unknown);
                }
                seen |= bit;
            }
            outcome?;
        }
        if group.is_some() { Err(Stop::Fault) } else { Ok(()) }
    }

    /// Whether the value at `start` is one that the field's type doesn't list.
    fn is_stray_value(&self, field: &FieldDef, start: usize) -> bool {
        let value = || if let Varint::Value(value, _) = varint(&self.data[start..]) { value } else { 0 };
        match (field.kind, self.tables) {
            (Kind::Bool, _) => value() > 1,
            (Kind::Enum, Some(tables)) => tables.enums[field.type_id as usize].name_of(value() as i32).is_none(),
            _ => false,
        }
    }

    fn value(&mut self, field: Option<&FieldDef>, tag: u64, end: usize, depth: usize) -> Result<(), Stop> {
        match tag & 7 {
            0 => self.varint(end, 10).map(drop),
            1 => self.skip_to(self.end_of(8, end)?),
            2 => {
                let size = self.varint(end, 5)?;
                self.contents(field, self.end_of(size, end)?, depth)
            }
            3 => self.message(field.and_then(|field| self.child(field)), end, Some(tag >> 3), depth + 1),
            5 => self.skip_to(self.end_of(4, end)?),
            _ => Err(Stop::Fault),
        }
    }

    /// Walks the inside of a length-delimited field.
    fn contents(&mut self, field: Option<&FieldDef>, end: usize, depth: usize) -> Result<(), Stop> {
        let (present, size) = (&self.data[self.position..end.min(self.data.len())], end - self.position);
        let is_whole = present.len() == size;
        let is_sound = match field {
            Some(field) if field.kind == Kind::Message => return self.message(self.child(field), end, None, depth + 1),
            Some(field) if field.kind == Kind::String => match std::str::from_utf8(present) {
                Err(error) if is_whole || error.error_len().is_some() => {
                    // An unchecked string may hold anything, but seldom does.
                    self.score.unknown_bytes += size.min(1);
                    !field.checks_utf8
                }
                _ => true,
            },
            Some(field) => match field.kind.wire_type() {
                WireType::Fixed32 => size % 4 == 0,
                WireType::Fixed64 => size % 8 == 0,
                WireType::Varint => !is_whole || present.last().is_none_or(|&byte| byte < 0x80),
                _ => true,
            },
            None => true,
        };
        if is_sound { self.skip_to(end) } else { Err(Stop::Fault) }
    }
}

/// The field that a tag belongs to, with its rank.
pub(super) fn field_of(def: &MessageDef, number: u64, wire_type: u64) -> Option<(usize, &FieldDef)> {
    let rank = def.fields.binary_search_by_key(&number, |field| field.number.into()).ok()?;
    let field = &def.fields[rank];
    let is_packed_run = wire_type == WireType::Length as u64 && field.is_repeated && field.kind.is_packable();
    (is_packed_run || wire_type == field.kind.wire_type() as u64).then_some((rank, field))
}
