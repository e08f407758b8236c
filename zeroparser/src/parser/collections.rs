//! Lists and maps of a borrowed message.

use std::fmt;

use super::{Message, Tree, Value};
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
        Some(Value::of_element(self.tree, self.wire, self.field, *self.words().get(index)?))
    }

    /// The elements.
    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Value<'p, 'w>> + use<'p, 'w> {
        let Self { tree, wire, field, .. } = *self;
        self.words().iter().map(
            #[inline(always)]
            move |&word| Value::of_element(tree, wire, field, word),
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
        self.0.words().iter().map(move |&word| {
            let entry = Message::new(tree, wire, field.type_id, Span(word));
            (entry.value_or_zero(0), entry.value_or_zero(1))
        })
    }
}

impl fmt::Debug for Map<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}
