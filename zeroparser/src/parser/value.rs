//! The value of a field.

use super::{List, Map, Message, Tree};
use crate::Kind;
use crate::schema::tables::FieldDef;
use crate::wire::{self, Span};

/// The value of a field or of an element. Strings and bytes borrow the wire bytes, `'w`; messages,
/// lists and maps also borrow the parser, `'p`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
// With every payload at one offset, a `match` on a fresh value stays in registers.
#[repr(C, u8)]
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

/// How a word becomes a [`Value`]. A word of zero is the zero or empty value of every form.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) enum Form {
    #[default]
    Bool,
    I32,
    I64,
    U32,
    U64,
    Zigzag32,
    Zigzag64,
    F32,
    F64,
    Enum,
    String,
    UncheckedString,
    Bytes,
    Message,
    List,
    Map,
}

impl Form {
    /// That of the whole field.
    #[inline]
    pub(super) fn of_field(field: &FieldDef) -> Self {
        match (field.is_map, field.is_repeated) {
            (true, _) => Self::Map,
            (_, true) => Self::List,
            _ => Self::of_element(field),
        }
    }

    /// That of one value of the field.
    #[inline]
    pub(super) fn of_element(field: &FieldDef) -> Self {
        let form = match field.kind {
            Kind::Double => Self::F64,
            Kind::Float => Self::F32,
            Kind::Int32 | Kind::Sfixed32 => Self::I32,
            Kind::Int64 | Kind::Sfixed64 => Self::I64,
            Kind::Uint32 | Kind::Fixed32 => Self::U32,
            Kind::Uint64 | Kind::Fixed64 => Self::U64,
            Kind::Sint32 => Self::Zigzag32,
            Kind::Sint64 => Self::Zigzag64,
            Kind::Bool => Self::Bool,
            Kind::Enum => Self::Enum,
            Kind::String => Self::String,
            Kind::Bytes => Self::Bytes,
            Kind::Message | Kind::Group => Self::Message,
        };
        if field.kind == Kind::String && !field.checks_utf8 { Self::UncheckedString } else { form }
    }
}

impl<'p, 'w> Value<'p, 'w> {
    /// `form` is one of the two of `field`.
    #[inline(always)]
    pub(super) fn new(tree: &'p Tree, wire: &'w [u8], field: &'p FieldDef, form: Form, word: u64) -> Self {
        match form {
            Form::F64 => Self::F64(f64::from_bits(word)),
            Form::F32 => Self::F32(f32::from_bits(word as u32)),
            Form::I32 => Self::I32(word as i32),
            Form::I64 => Self::I64(word as i64),
            Form::U32 => Self::U32(word as u32),
            Form::U64 => Self::U64(word),
            Form::Zigzag32 => Self::I32(wire::unzigzag32(word)),
            Form::Zigzag64 => Self::I64(wire::unzigzag64(word)),
            Form::Bool => Self::Bool(word != 0),
            Form::Enum => Self::Enum(word as i32),
            Form::String => Self::String(checked_text(&wire[Span(word).range()])),
            Form::UncheckedString => Self::UncheckedString(&wire[Span(word).range()]),
            Form::Bytes => Self::Bytes(&wire[Span(word).range()]),
            Form::Message => Self::Message(Message::new(tree, wire, field.type_id, Span(word))),
            Form::List => Self::List(List { tree, wire, field, items: Span(word) }),
            Form::Map => Self::Map(Map(List { tree, wire, field, items: Span(word) })),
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
