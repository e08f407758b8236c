//! One field of an inspected record, and how its value reads.

use std::fmt::{self, Write};
use std::ops::Range;

use crate::Kind;
use crate::schema::tables::{FieldDef, Tables};
use crate::wire::{self, Span};

/// One occurrence of a field, or one element of a packed run.
#[derive(Clone, Copy, Debug)]
pub struct Node<'a> {
    pub(super) depth: usize,
    pub(super) number: u32,
    pub(super) name: Option<&'a str>,
    pub(super) type_name: &'a str,
    pub(super) is_unknown: bool,
    pub(super) whole: Span,
    pub(super) body: Span,
    pub(super) value: NodeValue<'a>,
}

impl<'a> Node<'a> {
    /// How many nodes enclose it. Its parent is the last node before it that is one less deep.
    pub fn depth(&self) -> usize {
        self.depth
    }

    /// The field number, or 0 for damage where a tag should be.
    pub fn number(&self) -> u32 {
        self.number
    }

    /// The name that the schema gives to this number.
    pub fn name(&self) -> Option<&'a str> {
        self.name
    }

    /// The declared type, such as `sint64` or `shop.Item`. For a field that the schema doesn't
    /// account for it is the wire type: `varint`, `i32`, `i64`, `len` or `group`.
    pub fn type_name(&self) -> &'a str {
        self.type_name
    }

    /// Whether its message's type doesn't account for it: the number is not declared, the wire type
    /// is another, or a closed enum lacks the value. It is false where the message has no type.
    pub fn is_unknown(&self) -> bool {
        self.is_unknown
    }

    /// Its bytes in the record, tags and length included.
    pub fn range(&self) -> Range<usize> {
        self.whole.range()
    }

    /// The bytes of its value alone.
    pub fn value_range(&self) -> Range<usize> {
        self.body.range()
    }

    /// Its value.
    pub fn value(&self) -> NodeValue<'a> {
        self.value
    }
}

/// The value of a [`Node`].
///
/// It displays on one line with no control characters, so it is safe for a terminal. A precision,
/// as in `{:.80}`, cuts text after that many characters and bytes after that many digits.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum NodeValue<'a> {
    /// A message or group. Its fields follow, one level deeper.
    Message,
    /// A packed run. Its elements follow, one level deeper.
    Packed,
    /// A string, or bytes that look like text.
    Text(&'a str),
    /// Bytes, or a string that is not UTF-8.
    Bytes(&'a [u8]),
    /// A `bool`.
    Bool(bool),
    /// A signed integer.
    Signed(i64),
    /// An unsigned integer.
    Unsigned(u64),
    /// A `float`.
    Float(f32),
    /// A `double`.
    Double(f64),
    /// An enum's number, and its name if it is listed.
    Enum(i32, Option<&'a str>),
    /// A varint of no known type.
    Varint(u64),
    /// Four bytes of no known type.
    Fixed32(u32),
    /// Eight bytes of no known type.
    Fixed64(u64),
    /// Bytes that can't be read. The record's error comes next.
    Damaged(&'a [u8]),
}

impl<'a> NodeValue<'a> {
    /// The number, bool or enum that `field` makes of `bits`.
    #[inline]
    pub(crate) fn of_number(tables: &'a Tables, field: &FieldDef, bits: u64) -> Self {
        match field.kind {
            Kind::Double => Self::Double(f64::from_bits(bits)),
            Kind::Float => Self::Float(f32::from_bits(bits as u32)),
            Kind::Int32 | Kind::Sfixed32 => Self::Signed((bits as i32).into()),
            Kind::Int64 | Kind::Sfixed64 => Self::Signed(bits as i64),
            Kind::Sint32 => Self::Signed(wire::unzigzag32(bits).into()),
            Kind::Sint64 => Self::Signed(wire::unzigzag64(bits)),
            Kind::Uint32 | Kind::Fixed32 => Self::Unsigned((bits as u32).into()),
            Kind::Bool => Self::Bool(bits != 0),
            Kind::Enum => Self::Enum(bits as i32, tables.enums[field.type_id as usize].name_of(bits as i32)),
            _ => Self::Unsigned(bits),
        }
    }
}

/// Without a type, a number is shown in the reading that people write, and in hex where it has two.
impl fmt::Display for NodeValue<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_ordinary = |real: f64| (1e-9..1e15).contains(&real.abs());
        match *self {
            Self::Message | Self::Packed => Ok(()),
            Self::Text(text) => write_text(f, text),
            Self::Bytes(bytes) | Self::Damaged(bytes) => write_hex(f, bytes),
            Self::Bool(value) => write!(f, "{value}"),
            Self::Signed(value) => write!(f, "{value}"),
            Self::Unsigned(value) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value:?}"),
            Self::Double(value) => write!(f, "{value:?}"),
            Self::Enum(number, Some(name)) => write!(f, "{} ({number})", name.escape_debug()),
            Self::Enum(number, None) => write!(f, "{number}"),
            Self::Varint(bits) if (bits as i64) < 0 => write!(f, "{} ({bits:#x})", bits as i64),
            Self::Varint(bits) => write!(f, "{bits}"),
            Self::Fixed32(bits) => match f32::from_bits(bits) {
                real if is_ordinary(real.into()) => write!(f, "{real:?} ({bits:#010x})"),
                _ => write!(f, "{} ({bits:#010x})", bits as i32),
            },
            Self::Fixed64(bits) => match f64::from_bits(bits) {
                real if is_ordinary(real) => write!(f, "{real:?} ({bits:#018x})"),
                _ => write!(f, "{} ({bits:#018x})", bits as i64),
            },
        }
    }
}

fn write_text(f: &mut fmt::Formatter<'_>, text: &str) -> fmt::Result {
    match f.precision().and_then(|most| text.char_indices().nth(most)) {
        Some((cut, _)) => write!(f, "{:?}… ({} bytes)", &text[..cut], text.len()),
        None => write!(f, "{text:?}"),
    }
}

fn write_hex(f: &mut fmt::Formatter<'_>, bytes: &[u8]) -> fmt::Result {
    let shown = f.precision().map_or(bytes.len(), |digits| bytes.len().min(digits / 2));
    f.write_char('<')?;
    bytes[..shown].iter().try_for_each(|byte| write!(f, "{byte:02x}"))?;
    f.write_char('>')?;
    if shown < bytes.len() { write!(f, "… ({} bytes)", bytes.len()) } else { Ok(()) }
}
