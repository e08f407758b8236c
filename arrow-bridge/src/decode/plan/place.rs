//! Where a field stands in a record.

use zeroparser::Field;

/// Where a field or a message stands. The default is the record's root.
#[derive(Clone, Default)]
pub(crate) struct Place {
    /// The path from the row.
    pub path: String,
    /// The numbers of the fields from the record's root: one for each level of nesting.
    pub numbers: Vec<u32>,
}

impl Place {
    /// The place of a field of the message here. That is also the place of the field's own message.
    pub fn of(&self, field: &Field) -> Self {
        self.step(field.name(), field.number())
    }

    /// Like [`of`](Self::of), under any name. What is no field has the number 0.
    pub fn step(&self, name: &str, number: u32) -> Self {
        let dot = if self.path.is_empty() { "" } else { "." };
        Self { path: format!("{}{dot}{name}", self.path), numbers: [&self.numbers[..], &[number]].concat() }
    }

    /// The levels of nesting between it and the record's root.
    pub fn depth(&self) -> usize {
        self.numbers.len()
    }
}
