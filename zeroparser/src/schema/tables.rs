//! A compiled schema: flat tables in which definitions refer to each other by index.

use super::Kind;

/// Every definition of a schema. It never changes once linked.
#[derive(Debug, Default)]
pub(crate) struct Tables {
    pub messages: Vec<MessageDef>,
    pub enums: Vec<EnumDef>,
    /// Index into `messages` by full name, without a leading dot.
    pub message_ids: std::collections::HashMap<String, u32>,
    /// The messages that a user would choose from, in declaration order.
    pub listed: Vec<u32>,
    /// The name and top-level messages of each file that no other imports.
    pub main_files: Vec<(String, Vec<u32>)>,
    /// The encoded `FileDescriptorSet` that all this was compiled from.
    pub descriptor_set: Vec<u8>,
}

#[derive(Debug, Default)]
pub(crate) struct MessageDef {
    pub full_name: String,
    /// Fields and extensions, sorted by number. A field's position here is its rank.
    pub fields: Vec<FieldDef>,
    /// Ranks in declaration order, then those of extensions by number.
    pub declared: Vec<u32>,
    /// Real oneofs only: a proto3 `optional` field has none.
    pub oneofs: Vec<String>,
    /// The messages declared inside this one, in order.
    pub nested: Vec<u32>,
    /// Text format skips fields with these names.
    pub reserved_names: Vec<String>,
    /// If set, `fields` is exactly the key, number 1, and the value, number 2.
    pub is_map_entry: bool,
    pub is_message_set: bool,
    /// Set only when both the name and the fields are those of Google's definition.
    pub well_known: Option<WellKnownType>,
    /// The parser's table of tags, built on first use.
    pub routes: std::sync::OnceLock<crate::parser::Routes>,
    /// The JSON parser's table of keys, built on first use.
    pub json_names: std::sync::OnceLock<crate::json::JsonNames>,
    /// The text parser's table of names, built on first use.
    pub text_names: std::sync::OnceLock<crate::text_format::TextNames>,
}

/// A field, with its syntax and features resolved.
#[derive(Debug)]
pub(crate) struct FieldDef {
    pub name: String,
    pub full_name: String,
    /// The key in ProtoJSON. An extension's is its full name in brackets.
    pub json_name: String,
    pub number: u32,
    pub kind: Kind,
    /// Index into `Tables::messages` for a message or group, and into `Tables::enums` for an enum.
    pub type_id: u32,
    /// Index into `MessageDef::oneofs`.
    pub oneof: Option<u32>,
    /// True for maps too.
    pub is_repeated: bool,
    pub is_map: bool,
    pub is_packed: bool,
    pub is_required: bool,
    pub is_extension: bool,
    /// An extension of a MessageSet, which is written as a group with its number inside.
    pub is_message_set_item: bool,
    /// False for repeated fields.
    pub has_presence: bool,
    /// A string that must be UTF-8 for its record to parse.
    pub checks_utf8: bool,
    /// An enum whose unlisted values are unknown fields.
    pub is_closed_enum: bool,
    /// The default of a number, bool or enum as the wire holds it: zigzag applied, a float's bits.
    pub default_bits: u64,
    /// The default of a string or bytes field, unescaped.
    pub default_bytes: Vec<u8>,
}

#[derive(Debug, Default)]
pub(crate) struct EnumDef {
    pub full_name: String,
    /// Every name in declaration order, aliases included.
    pub values: Vec<(String, i32)>,
    /// Each distinct number, ascending, with the position in `values` of its first name.
    pub by_number: Vec<(i32, u32)>,
    /// Positions in `values`, sorted by name.
    pub by_name: Vec<u32>,
}

impl EnumDef {
    pub fn number_of(&self, name: &str) -> Option<i32> {
        let value = |position: u32| &self.values[position as usize];
        let found = self.by_name.binary_search_by(|&position| value(position).0.as_str().cmp(name)).ok()?;
        Some(value(self.by_name[found]).1)
    }

    /// The first declared name of `number`.
    #[inline]
    pub fn name_of(&self, number: i32) -> Option<&str> {
        let found = match self.by_number.get(number as usize) {
            Some(entry) if entry.0 == number => entry,
            _ => &self.by_number[self.by_number.binary_search_by_key(&number, |e| e.0).ok()?],
        };
        Some(&self.values[found.1 as usize].0)
    }
}

/// A message type that ProtoJSON or the Arrow mapping treats specially.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WellKnownType {
    /// `google.protobuf.Any`
    Any,
    /// `google.protobuf.Timestamp`
    Timestamp,
    /// `google.protobuf.Duration`
    Duration,
    /// `google.protobuf.FieldMask`
    FieldMask,
    /// `google.protobuf.Struct`
    Struct,
    /// `google.protobuf.Value`
    Value,
    /// `google.protobuf.ListValue`
    ListValue,
    /// `google.protobuf.Int32Value` and its eight siblings
    Wrapper,
    /// `google.type.Date`
    Date,
    /// `google.type.TimeOfDay`
    TimeOfDay,
}
