//! Handles to the messages, fields and enums of a schema.

use std::fmt;
use std::sync::Arc;

use super::tables::{EnumDef, FieldDef, MessageDef, Tables, WellKnownType};
use super::{Kind, SchemaError};

/// A message's definition. It is cheap to clone, and keeps its schema alive.
#[derive(Clone)]
pub struct MessageType {
    pub(crate) tables: Arc<Tables>,
    pub(crate) id: u32,
}

impl MessageType {
    pub(crate) fn def(&self) -> &MessageDef {
        &self.tables.messages[self.id as usize]
    }

    fn field_at(&self, rank: u32) -> Field {
        Field { owner: self.clone(), rank }
    }

    /// The name with its package and enclosing messages, such as `shop.Order`.
    pub fn full_name(&self) -> &str {
        &self.def().full_name
    }

    /// The last part of the name, such as `Order`.
    pub fn name(&self) -> &str {
        self.full_name().rsplit('.').next().unwrap_or_default()
    }

    /// The fields in declaration order, then the schema's extensions of this message by number.
    pub fn fields(&self) -> impl ExactSizeIterator<Item = Field> + '_ {
        self.def().declared.iter().map(|&rank| self.field_at(rank))
    }

    /// The field or extension with this short or full name. The error lists the near names.
    pub fn field(&self, name: &str) -> Result<Field, SchemaError> {
        self.fields().find(|field| field.name() == name || field.full_name() == name).ok_or_else(|| {
            let names = self.def().fields.iter().map(|field| field.name.as_str());
            SchemaError::not_found(&format!("{} has no field {name:?}", self.full_name()), name, names)
        })
    }

    /// The field or extension with this number.
    pub fn field_by_number(&self, number: u32) -> Option<Field> {
        let rank = self.def().fields.binary_search_by_key(&number, |field| field.number).ok()?;
        Some(self.field_at(rank as u32))
    }

    #[doc(hidden)]
    pub fn well_known(&self) -> Option<WellKnownType> {
        self.def().well_known
    }

    /// Whether it is the type of a map's entries, with a `key` and a `value`.
    pub fn is_map_entry(&self) -> bool {
        self.def().is_map_entry
    }

    /// Whether it has the option `message_set_wire_format`.
    pub fn is_message_set(&self) -> bool {
        self.def().is_message_set
    }
}

impl PartialEq for MessageType {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.tables, &other.tables) && self.id == other.id
    }
}

impl Eq for MessageType {}

impl fmt::Debug for MessageType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.full_name())
    }
}

/// A field or extension of one [`MessageType`]. Resolve it once and use it for every record.
#[derive(Clone, PartialEq, Eq)]
pub struct Field {
    pub(crate) owner: MessageType,
    pub(crate) rank: u32,
}

impl Field {
    pub(crate) fn def(&self) -> &FieldDef {
        &self.owner.def().fields[self.rank as usize]
    }

    /// The name as declared.
    pub fn name(&self) -> &str {
        &self.def().name
    }

    /// The name with the scope that declares it.
    pub fn full_name(&self) -> &str {
        &self.def().full_name
    }

    /// The field number.
    pub fn number(&self) -> u32 {
        self.def().number
    }

    /// The type of the field, or of each of its elements.
    pub fn kind(&self) -> Kind {
        self.def().kind
    }

    /// Whether it is a list or a map.
    pub fn is_repeated(&self) -> bool {
        self.def().is_repeated
    }

    /// Whether it is a map. Its [`message_type`](Self::message_type) then has `key` and `value`.
    pub fn is_map(&self) -> bool {
        self.def().is_map
    }

    /// Whether a valid message must have it.
    pub fn is_required(&self) -> bool {
        self.def().is_required
    }

    /// Whether it is an extension.
    pub fn is_extension(&self) -> bool {
        self.def().is_extension
    }

    /// Whether an absent value differs from zero.
    pub fn has_presence(&self) -> bool {
        self.def().has_presence
    }

    /// The name of the oneof that it is a member of.
    pub fn oneof(&self) -> Option<&str> {
        Some(&self.owner.def().oneofs[self.def().oneof? as usize])
    }

    /// The type of a message, group or map entry.
    pub fn message_type(&self) -> Option<MessageType> {
        matches!(self.kind(), Kind::Message | Kind::Group)
            .then(|| MessageType { tables: self.owner.tables.clone(), id: self.def().type_id })
    }

    /// The type of an enum field.
    pub fn enum_type(&self) -> Option<EnumType> {
        (self.kind() == Kind::Enum).then(|| EnumType { tables: self.owner.tables.clone(), id: self.def().type_id })
    }

    /// Whether it is a list that is written packed. Either form is read.
    pub fn is_packed(&self) -> bool {
        self.def().is_packed
    }

    /// Whether it is a string that must be UTF-8 for its message to parse, as in proto3.
    pub fn checks_utf8(&self) -> bool {
        self.def().checks_utf8
    }

    /// Whether it is an enum whose unlisted values are unknown fields, as in proto2.
    pub fn is_closed_enum(&self) -> bool {
        self.def().is_closed_enum
    }

    /// The default of a number, bool or enum, as the wire holds it.
    #[doc(hidden)]
    pub fn default_bits(&self) -> u64 {
        self.def().default_bits
    }

    /// The default of a string or bytes field.
    pub fn default_bytes(&self) -> &[u8] {
        &self.def().default_bytes
    }
}

impl fmt::Debug for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.full_name())
    }
}

/// An enum's definition.
#[derive(Clone)]
pub struct EnumType {
    tables: Arc<Tables>,
    id: u32,
}

impl EnumType {
    #[inline]
    fn def(&self) -> &EnumDef {
        &self.tables.enums[self.id as usize]
    }

    /// The name with its package and enclosing messages.
    pub fn full_name(&self) -> &str {
        &self.def().full_name
    }

    /// Every name with its number, in declaration order, aliases included.
    pub fn values(&self) -> impl ExactSizeIterator<Item = (&str, i32)> {
        self.def().values.iter().map(|(name, number)| (name.as_str(), *number))
    }

    /// The first declared name of `number`.
    #[inline]
    pub fn name_of(&self, number: i32) -> Option<&str> {
        self.def().name_of(number)
    }
}

impl fmt::Debug for EnumType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.full_name())
    }
}
