//! The plain reader: one field at a time, with no schema, saying exactly what is wrong.

use super::{Portable, Span, WireType, read_length, read_tag, read_varint, word_at};
use crate::{Error, ErrorKind};

/// A way in which bytes fail to be protobuf.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "`Flaw::into_error` spells each one out")]
pub enum Damage {
    LongTag,
    CutTag,
    FieldZero,
    WireType(u8),
    LongVarint,
    CutValue,
    LongLength,
    Overrun { length: u32, left: u32 },
    StrayEndGroup,
    OpenGroup,
    PartialElement,
    TooDeep,
    Utf8,
}

/// Damage and its position in the buffer.
#[derive(Clone, Copy, Debug)]
pub struct Flaw {
    /// The faulty byte.
    pub at: usize,
    /// What is wrong there.
    pub damage: Damage,
}

impl Damage {
    /// This damage at a position.
    #[cold]
    pub fn at(self, at: usize) -> Flaw {
        Flaw { at, damage: self }
    }
}

impl Flaw {
    /// The flaw in words.
    #[cold]
    pub fn into_error(self) -> Error {
        let cause = match self.damage {
            Damage::LongTag => "a tag has more than 5 bytes or 32 bits".into(),
            Damage::CutTag => "the message ends inside a tag".into(),
            Damage::FieldZero => "a tag has field number 0".into(),
            Damage::WireType(bits) => format!("a tag has wire type {bits}, which doesn't exist"),
            Damage::LongVarint => "a varint has more than 10 bytes".into(),
            Damage::CutValue => "the message ends inside a value".into(),
            Damage::LongLength => "a length has more than 5 bytes or 32 bits".into(),
            Damage::Overrun { length, left } => {
                format!("a length of {length} runs past the end of its message, which has {left} left")
            }
            Damage::StrayEndGroup => "an end-of-group tag matches no open group".into(),
            Damage::OpenGroup => "the message ends inside a group".into(),
            Damage::PartialElement => "a packed run ends inside an element".into(),
            Damage::TooDeep => "messages nest deeper than the limit (`with_max_depth`)".into(),
            Damage::Utf8 => "a string is not valid UTF-8".into(),
        };
        let kind = match self.damage {
            Damage::TooDeep => ErrorKind::Limit,
            Damage::Utf8 => ErrorKind::Utf8,
            _ => ErrorKind::Malformed,
        };
        Error::new(kind, cause).at(self.at)
    }
}

/// One field as the wire has it.
#[derive(Clone, Copy, Debug)]
pub struct RawField {
    /// The field number and wire type.
    pub tag: u32,
    /// The wire type, which is never `EndGroup`.
    pub wire_type: WireType,
    /// The whole field, tags included.
    pub whole: Span,
    /// The bytes of the value, without a length or group tags.
    pub body: Span,
    /// The value of a varint or a fixed-width field.
    pub bits: u64,
}

impl RawField {
    /// The field number.
    #[inline]
    pub fn number(&self) -> u32 {
        self.tag >> 3
    }
}

/// The field whose tag is at `at`, in a message that stops at `end` and may hold `levels` more
/// levels of nesting.
#[inline]
pub fn read_field(data: &[u8], at: usize, end: usize, levels: usize) -> Result<RawField, Flaw> {
    // What follows the message must not change the cause.
    let unread = || if at + 5 > end { Damage::CutTag } else { Damage::LongTag }.at(at);
    let (tag, start) = read_tag(data, at).ok_or_else(unread)?;
    if start > end {
        return Err(Damage::CutTag.at(at));
    }
    if tag < 8 {
        return Err(Damage::FieldZero.at(at));
    }
    let field =
        |wire_type, body: Span, after, bits| RawField { tag, wire_type, whole: Span::new(at, after), body, bits };
    let number = |wire_type, bits, after| match after <= end {
        true => Ok(field(wire_type, Span::new(start, after), after, bits)),
        false => Err(Damage::CutValue.at(start)),
    };
    match tag & 7 {
        0 => match read_varint(Portable, data, start) {
            Some((bits, after)) => number(WireType::Varint, bits, after),
            None if start + 10 > end => Err(Damage::CutValue.at(start)),
            None => Err(Damage::LongVarint.at(start)),
        },
        1 => number(WireType::Fixed64, word_at(data, start), start + 8),
        5 => number(WireType::Fixed32, word_at(data, start) & 0xffff_ffff, start + 4),
        2 => match read_length(data, start, end) {
            Some(body) => Ok(field(WireType::Length, body, body.end(), 0)),
            None => Err(bad_length(&data[..end], start)),
        },
        3 => read_group(data, tag, start, end, levels).map(|(body, after)| field(WireType::StartGroup, body, after, 0)),
        4 => Err(Damage::StrayEndGroup.at(at)),
        bits => Err(Damage::WireType(bits as u8).at(at)),
    }
}

#[cold]
fn bad_length(message: &[u8], at: usize) -> Flaw {
    let damage = match read_tag(message, at) {
        None => Damage::LongLength,
        Some((length, start)) => match message.len().checked_sub(start) {
            Some(left) => Damage::Overrun { length, left: left as u32 },
            None => Damage::CutValue,
        },
    };
    damage.at(at)
}

/// The body of the group that `tag` opened just before `start`, and the position after its end tag.
#[inline(never)]
pub fn read_group(data: &[u8], tag: u32, start: usize, end: usize, levels: usize) -> Result<(Span, usize), Flaw> {
    let levels = levels.checked_sub(1).ok_or_else(|| Damage::TooDeep.at(start))?;
    let mut at = start;
    while at < end {
        match read_tag(data, at) {
            Some((found, after)) if found == tag + 1 && after <= end => return Ok((Span::new(start, at), after)),
            _ => at = read_field(data, at, end, levels)?.whole.end(),
        }
    }
    Err(Damage::OpenGroup.at(end))
}

/// The fields of one message, in wire order. It ends after the first flaw.
#[derive(Clone, Debug)]
pub struct RawFields<'w> {
    data: &'w [u8],
    at: usize,
    end: usize,
    levels: usize,
}

impl<'w> RawFields<'w> {
    /// Reads the message at `span` of `data`, which may hold `levels` more levels of nesting.
    #[inline]
    pub fn new(data: &'w [u8], span: Span, levels: usize) -> Self {
        Self { data, at: span.start(), end: span.end(), levels }
    }
}

impl Iterator for RawFields<'_> {
    type Item = Result<RawField, Flaw>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let field = (self.at < self.end).then(|| read_field(self.data, self.at, self.end, self.levels))?;
        self.at = field.map_or(self.end, |field| field.whole.end());
        Some(field)
    }
}

/// If `field` is a whole item of a MessageSet, the extension in it as an ordinary field.
/// Of several type ids or messages in one item, the first counts.
pub fn message_set_item(data: &[u8], field: &RawField) -> Option<RawField> {
    if field.tag != WireType::StartGroup.tag(1) {
        return None;
    }
    let first = |tag| RawFields::new(data, field.body, super::DEEPEST).flatten().find(|inner| inner.tag == tag);
    let (type_id, message) = (first(WireType::Varint.tag(2))?, first(WireType::Length.tag(3))?);
    let number = type_id.bits as u32;
    (number < 1 << 29).then(|| RawField { tag: WireType::Length.tag(number), whole: field.whole, ..message })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_follows_a_message_does_not_change_its_flaw() {
        for opening in [&[][..], &[0x08], &[0x0a], &[0x0b]] {
            for count in 1..12 {
                let message = [opening, &vec![0xff; count]].concat();
                let damage = |after: u8| {
                    let data = [&message[..], &[after; 16]].concat();
                    read_field(&data, 0, message.len(), 1).unwrap_err().damage
                };
                assert_eq!([damage(0x7f), damage(0xff)], [damage(0); 2], "{message:x?}");
            }
        }
    }
}
