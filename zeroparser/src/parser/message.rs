//! A parsed message, which borrows its record.

use std::fmt;
use std::sync::Arc;

use super::value::Form;
use super::{Slot, Tree, Value};
use crate::schema::tables::{FieldDef, MessageDef, Tables};
use crate::wire::{Span, WireType};
use crate::{Field, Kind, MessageType};

/// A parsed and checked message. It borrows its [`Parser`](crate::Parser) for `'p`, and the wire
/// bytes for `'w`.
#[derive(Clone, Copy)]
pub struct Message<'p, 'w> {
    tree: &'p Tree,
    wire: &'w [u8],
    id: u32,
    slots: Span,
}

/// The slot for `rank` among those of a message whose type has `fields` fields.
#[inline(always)]
pub(super) fn find(slots: &[Slot], fields: usize, rank: usize) -> Slot {
    #[inline(never)]
    fn search(slots: &[Slot], key: u32) -> Slot {
        slots.binary_search_by_key(&key, |slot| slot.head.key).map_or_else(|_| Slot::default(), |found| slots[found])
    }
    if slots.len() > fields { slots[rank] } else { search(slots, rank as u32 + 1) }
}

impl<'p, 'w> Message<'p, 'w> {
    #[inline]
    pub(super) fn new(tree: &'p Tree, wire: &'w [u8], id: u32, slots: Span) -> Self {
        Self { tree, wire, id, slots }
    }

    #[inline]
    pub(crate) fn tables(&self) -> &'p Arc<Tables> {
        &self.tree.root.tables
    }

    #[inline]
    pub(crate) fn id(&self) -> u32 {
        self.id
    }

    #[inline]
    pub(crate) fn def(&self) -> &'p MessageDef {
        &self.tables().messages[self.id as usize]
    }

    #[inline(always)]
    fn slot(&self, rank: usize) -> Slot {
        find(&self.tree.slots[self.slots.range()], self.def().fields.len(), rank)
    }

    /// The message's type.
    pub fn message_type(&self) -> MessageType {
        MessageType { tables: self.tables().clone(), id: self.id }
    }

    /// The value of `field`.
    ///
    /// It is `None` if the field has presence and is absent, or belongs to another message type.
    /// Any other absent field is zero or empty.
    #[inline(always)]
    pub fn get(&self, field: &Field) -> Option<Value<'p, 'w>> {
        if field.owner.id != self.id || !Arc::ptr_eq(&field.owner.tables, self.tables()) {
            return None;
        }
        let (def, slot) = (&self.def().fields[field.rank as usize], self.slot(field.rank as usize));
        let form = match slot.head.key {
            0 if def.has_presence => return None,
            0 => Form::of_field(def),
            _ => slot.head.form,
        };
        Some(Value::new(self.tree, self.wire, def, form, slot.value))
    }

    /// The fields that are set, by number. As in Google's runtimes, that leaves out empty lists and
    /// maps, and fields without presence that hold zero.
    #[inline]
    pub fn fields(&self) -> impl Iterator<Item = (FieldRef<'p>, Value<'p, 'w>)> + use<'p, 'w> {
        let (Self { tree, wire, id, .. }, fields) = (*self, &self.def().fields);
        tree.slots[self.slots.range()].iter().filter_map(
            #[inline(always)]
            move |slot| {
                let rank = slot.head.key.wrapping_sub(1);
                let def = fields
                    .get(rank as usize)
                    .filter(|def| slot.head.has_presence || is_plainly_set(slot.value) || !is_zero(def, slot.value))?;
                Some((
                    FieldRef { tables: &tree.root.tables, id, rank, def },
                    Value::new(tree, wire, def, slot.head.form, slot.value),
                ))
            },
        )
    }

    /// The fields that the schema lacks, and the unlisted values of closed enums, in wire order.
    pub fn unknown_fields(&self) -> impl ExactSizeIterator<Item = UnknownField<'w>> + use<'p, 'w> {
        let (items, wire) = (Span(self.slot(self.def().fields.len()).value), self.wire);
        self.tree.items[items.range()].as_chunks().0.iter().map(move |&[tag, word]| {
            let value = match tag & 7 {
                0 => WireValue::Varint(word),
                1 => WireValue::Fixed64(word),
                2 => WireValue::Bytes(&wire[Span(word).range()]),
                3 => WireValue::Group(&wire[Span(word).range()]),
                _ => WireValue::Fixed32(word as u32),
            };
            UnknownField { number: (tag >> 3) as u32, value }
        })
    }
}

/// Whether `word` is neither a zero nor an empty span, whatever its form.
#[inline(always)]
fn is_plainly_set(word: u64) -> bool {
    (word as u32 != 0) & (word as u32 != (word >> 32) as u32)
}

#[inline(never)]
fn is_zero(field: &FieldDef, word: u64) -> bool {
    match field.kind {
        kind if field.is_repeated || kind.wire_type() == WireType::Length => Span(word).is_empty(),
        Kind::Int32 | Kind::Uint32 | Kind::Sint32 | Kind::Enum => word as u32 == 0,
        _ => word == 0,
    }
}

impl fmt::Debug for Message<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = f.debug_struct(&self.def().full_name);
        for (field, value) in self.fields() {
            out.field(field.name(), &value);
        }
        out.finish()
    }
}

/// A [`Field`], borrowed from the parser.
#[derive(Clone, Copy)]
pub struct FieldRef<'p> {
    tables: &'p Arc<Tables>,
    id: u32,
    pub(crate) rank: u32,
    pub(crate) def: &'p FieldDef,
}

impl<'p> FieldRef<'p> {
    /// The name as declared.
    #[inline]
    pub fn name(&self) -> &'p str {
        &self.def.name
    }

    /// The field number.
    #[inline]
    pub fn number(&self) -> u32 {
        self.def.number
    }

    /// The owned handle, which tells everything else about the field.
    pub fn to_field(&self) -> Field {
        Field { owner: MessageType { tables: self.tables.clone(), id: self.id }, rank: self.rank }
    }
}

impl fmt::Debug for FieldRef<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.def.full_name)
    }
}

/// A field that the schema doesn't account for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct UnknownField<'w> {
    /// The field number.
    pub number: u32,
    /// The value, as far as the wire tells.
    pub value: WireValue<'w>,
}

/// A value of which only the wire type is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum WireValue<'w> {
    /// A varint.
    Varint(u64),
    /// Eight bytes.
    Fixed64(u64),
    /// Four bytes.
    Fixed32(u32),
    /// Length-prefixed bytes.
    Bytes(&'w [u8]),
    /// The fields between a group's two tags.
    Group(&'w [u8]),
}
