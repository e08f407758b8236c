//! Oneofs: a row sets at most one member, and a case column may say which.

use arrow_array::ArrayRef;

use super::output::{Envelope, Runs};
use super::rows::{Present, Rows};
use super::texts::{Texts, quoted};
use super::value::{Fault, Faults};

pub(super) struct Oneof {
    pub name: String,
    /// The column that names the member which is set.
    pub case: Option<usize>,
    pub members: Vec<Alternative>,
}

pub(super) struct Alternative {
    pub field_name: String,
    /// `None` if the table lacks the member.
    pub column_name: Option<String>,
    /// The field with its default value. That is what filling gives the members that aren't set.
    pub filler: Vec<u8>,
}

/// The state of a oneof in each row of a block.
pub(super) struct Choices<'a> {
    oneof: &'a Oneof,
    /// The member that the case column names.
    named: Vec<Option<usize>>,
    /// The member that has been written.
    set: Vec<Option<usize>>,
}

impl Alternative {
    fn name(&self) -> &str {
        self.column_name.as_deref().unwrap_or(&self.field_name)
    }
}

impl Oneof {
    pub fn begin(&self, columns: &[ArrayRef], rows: Rows, faults: &mut Faults) -> Choices<'_> {
        let mut named = vec![None; rows.len()];
        let present = self.case.map(|case| Present::new(&columns[case], rows));
        if let Some(present) = present.filter(|present| present.rows().len() > 0) {
            let texts = Texts::new(present.array);
            for (slot, piece) in present.slots().iter().zip(present.rows().iter().map(|row| texts.piece(row))) {
                let find = |name: fn(&Alternative) -> &str| {
                    self.members.iter().position(|member| name(member).as_bytes() == piece.bytes())
                };
                named[slot] = find(Alternative::name).or_else(|| find(|member| &member.field_name));
                if named[slot].is_none() {
                    let cause = format!("{} is no member of the oneof", quoted(piece.bytes()));
                    faults.push(Fault::new(slot, cause).within(&self.name));
                }
            }
        }
        Choices { oneof: self, named, set: vec![None; rows.len()] }
    }
}

impl Choices<'_> {
    /// Whether the case column names `member`, for each row.
    pub fn naming(&self, member: usize) -> Vec<bool> {
        self.named.iter().map(|&named| named == Some(member)).collect()
    }

    /// Notes that the rows at `slots` hold `member`, as `runs`. Runs that only fill a column are removed.
    pub fn claim(&mut self, member: usize, slots: &mut Vec<usize>, runs: &mut Runs) -> Faults {
        let Oneof { name, case, members } = self.oneof;
        let mut faults = Faults::new();
        if case.is_some() && slots.iter().any(|&slot| self.named[slot] != Some(member)) {
            let (all_slots, all_runs) = (std::mem::take(slots), std::mem::take(runs));
            for (slot, piece) in all_slots.into_iter().zip(all_runs.pieces()) {
                if self.named[slot] == Some(member) {
                    slots.push(slot);
                    runs.push(Envelope::default(), piece.bytes());
                } else if piece.bytes() != members[member].filler {
                    let named = self.named[slot].map_or("no member", |named| members[named].name());
                    faults.push(Fault::new(slot, format!("it is set, but the column {name} names {named}")));
                }
            }
        }
        for &slot in &*slots {
            if let Some(other) = self.set[slot].replace(member) {
                let other = members[other].name();
                faults.push(Fault::new(slot, format!("{other} is set too, and both are members of the oneof {name}")));
            }
        }
        faults
    }

    /// Finds the rows whose case column names a member that is null.
    pub fn finish(&self, faults: &mut Faults) {
        for (slot, (&named, &set)) in self.named.iter().zip(&self.set).enumerate() {
            let unset = named.filter(|_| named != set);
            if let Some(column) = unset.and_then(|member| self.oneof.members[member].column_name.as_ref()) {
                faults.push(Fault::new(slot, format!("it names {column}, which is null")).within(&self.oneof.name));
            }
        }
    }
}
