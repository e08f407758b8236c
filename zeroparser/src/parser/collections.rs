//! Lists and maps of a borrowed message.

use std::fmt;

use super::message::find;
use super::value::Form;
use super::{Tree, Value};
use crate::schema::tables::FieldDef;
use crate::wire::Span;

/// The elements of a repeated field, packed or not, in wire order.
#[derive(Clone, Copy)]
pub struct List<'p, 'w> {
    pub(super) tree: &'p Tree,
    pub(super) wire: &'w [u8],
    pub(super) field: &'p FieldDef,
    pub(super) items: Span,
}

impl<'p, 'w> List<'p, 'w> {
    #[inline]
    fn words(&self) -> &'p [u64] {
        &self.tree.items[self.items.range()]
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.items.len()
    }

    /// Whether there are no elements.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    /// The element at `index`.
    #[inline]
    pub fn get(&self, index: usize) -> Option<Value<'p, 'w>> {
        Some(Value::new(self.tree, self.wire, self.field, Form::of_element(self.field), *self.words().get(index)?))
    }

    /// The elements.
    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Value<'p, 'w>> + use<'p, 'w> {
        let (Self { tree, wire, field, .. }, form) = (*self, Form::of_element(self.field));
        self.words().iter().map(
            #[inline(always)]
            move |&word| Value::new(tree, wire, field, form, word),
        )
    }
}

impl fmt::Debug for List<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

/// The entries of a map field. Keys are unique: of those that repeat on the wire, the last is kept.
#[derive(Clone, Copy)]
pub struct Map<'p, 'w>(pub(super) List<'p, 'w>);

impl<'p, 'w> Map<'p, 'w> {
    /// The number of entries.
    #[inline]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are no entries.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The keys and values, in wire order. One that its entry lacks is zero or empty.
    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (Value<'p, 'w>, Value<'p, 'w>)> + use<'p, 'w> {
        let List { tree, wire, field, .. } = self.0;
        let parts = &tree.root.tables.messages[field.type_id as usize].fields;
        let parts = [0, 1].map(|rank| (&parts[rank], Form::of_element(&parts[rank])));
        self.0.words().iter().map(
            #[inline(always)]
            move |&word| {
                let slots = &tree.slots[Span(word).range()];
                let key = Value::new(tree, wire, parts[0].0, parts[0].1, find(slots, 2, 0).value);
                (key, Value::new(tree, wire, parts[1].0, parts[1].1, find(slots, 2, 1).value))
            },
        )
    }
}

impl fmt::Debug for Map<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}
