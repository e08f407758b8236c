//! The value of a field.

use super::{List, Map, Message, Tree};
use crate::Kind;
use crate::schema::tables::FieldDef;
use crate::wire::{self, Span};

/// The value of a field or of an element. Strings and bytes borrow the wire bytes, `'w`; messages,
/// lists and maps also borrow the parser, `'p`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Value<'p, 'w> {
    /// `bool`
    Bool(bool),
    /// `int32`, `sint32` or `sfixed32`
    I32(i32),
    /// `int64`, `sint64` or `sfixed64`
    I64(i64),
    /// `uint32` or `fixed32`
    U32(u32),
    /// `uint64` or `fixed64`
    U64(u64),
    /// `float`
    F32(f32),
    /// `double`
    F64(f64),
    /// An enum's number. [`EnumType::name_of`](crate::EnumType::name_of) gives its name.
    Enum(i32),
    /// A `string` that the schema checks for UTF-8, as proto3 does.
    String(&'w str),
    /// A `string` that may hold any bytes, as in proto2.
    UncheckedString(&'w [u8]),
    /// `bytes`
    Bytes(&'w [u8]),
    /// A message or group.
    Message(Message<'p, 'w>),
    /// A repeated field.
    List(List<'p, 'w>),
    /// A map.
    Map(Map<'p, 'w>),
}

impl<'p, 'w> Value<'p, 'w> {
    /// The whole of `field`, from the word in its slot.
    #[inline(always)]
    pub(super) fn of_field(tree: &'p Tree, wire: &'w [u8], field: &'p FieldDef, word: u64) -> Self {
        if !field.is_repeated {
            return Self::of_element(tree, wire, field, word);
        }
        let list = List { tree, wire, field, items: Span(word) };
        if field.is_map { Self::Map(Map(list)) } else { Self::List(list) }
    }

    /// One value of `field`. A word of zero is the zero or empty value of every kind.
    #[inline(always)]
    pub(super) fn of_element(tree: &'p Tree, wire: &'w [u8], field: &FieldDef, word: u64) -> Self {
        match field.kind {
            Kind::Double => Self::F64(f64::from_bits(word)),
            Kind::Float => Self::F32(f32::from_bits(word as u32)),
            Kind::Int32 | Kind::Sfixed32 => Self::I32(word as i32),
            Kind::Int64 | Kind::Sfixed64 => Self::I64(word as i64),
            Kind::Uint32 | Kind::Fixed32 => Self::U32(word as u32),
            Kind::Uint64 | Kind::Fixed64 => Self::U64(word),
            Kind::Sint32 => Self::I32(wire::unzigzag32(word)),
            Kind::Sint64 => Self::I64(wire::unzigzag64(word)),
            Kind::Bool => Self::Bool(word != 0),
            Kind::Enum => Self::Enum(word as i32),
            Kind::String if field.checks_utf8 => Self::String(checked_text(&wire[Span(word).range()])),
            Kind::String => Self::UncheckedString(&wire[Span(word).range()]),
            Kind::Bytes => Self::Bytes(&wire[Span(word).range()]),
            Kind::Message | Kind::Group => Self::Message(Message::new(tree, wire, field.type_id, Span(word))),
        }
    }
}

#[inline]
#[expect(unsafe_code, reason = "checking again would read each string twice")]
fn checked_text(bytes: &[u8]) -> &str {
    debug_assert!(str::from_utf8(bytes).is_ok());
    // SAFETY: a field that checks UTF-8 has only the `CheckedString` route, which stores a span
    // after checking it against these same wire bytes. An absent field's span is empty.
    unsafe { str::from_utf8_unchecked(bytes) }
}
