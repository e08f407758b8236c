//! Messages, written a block of rows at a time.

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use zeroparser::Error;

use super::field::{Block, Member};
use super::oneof::Oneof;
use super::output::{Envelope, Piece, Runs, SLACK};
use super::rows::Rows;
use super::value::{Fault, Faults, Value, Workspace};

/// The cache lines under this many cursors stay in the first-level cache.
const MAX_BLOCK_ROWS: usize = 256;
/// Long rows are taken in smaller blocks, which then stay in the second-level cache.
const BLOCK_BYTES: usize = 128 << 10;

/// The writer of a message whose fields are columns.
pub(super) struct Message {
    /// In the order in which they are written.
    members: Vec<Member>,
    oneofs: Vec<Oneof>,
    envelope: Envelope,
    /// The room that any row needs, before its strings and messages.
    base_size: usize,
    /// Follows the size of the rows last seen.
    block_rows: usize,
}

impl Message {
    pub fn new(members: Vec<Member>, oneofs: Vec<Oneof>, envelope: Envelope) -> Self {
        let base_size = members.iter().map(Member::bound).sum::<usize>() + SLACK;
        Self { members, oneofs, envelope, base_size, block_rows: 16 }
    }

    /// Appends one run for each of `rows`.
    pub fn append_rows(
        &mut self,
        columns: &[ArrayRef],
        rows: Rows,
        out: &mut Runs,
        workspace: &mut Workspace,
    ) -> Result<Faults, Error> {
        out.ends.reserve(rows.len());
        let (mut faults, mut done, first_byte) = (Faults::new(), 0, out.bytes.len());
        while done < rows.len() {
            let block = rows.part(done, self.block_rows);
            let before = out.bytes.len();
            let found = self.append_block(columns, block, out, workspace)?;
            faults.extend(found.into_iter().map(|fault| Fault { slot: done + fault.slot, ..fault }));
            done += block.len();

            let block_bytes = out.bytes.len() - before;
            self.block_rows = (BLOCK_BYTES * block.len() / (block_bytes + 1)).clamp(1, MAX_BLOCK_ROWS);
            if done < rows.len() && out.bytes.capacity() - out.bytes.len() < 2 * block_bytes {
                // Growing by doubling would copy the output several times over.
                let rest = ((out.bytes.len() - first_byte) / done + 1).saturating_mul(rows.len() - done);
                out.bytes.reserve(rest.saturating_add(rest / 8).min(workspace.limit() / 8));
            }
        }
        Ok(faults)
    }

    fn append_block(
        &mut self,
        columns: &[ArrayRef],
        rows: Rows,
        out: &mut Runs,
        workspace: &mut Workspace,
    ) -> Result<Faults, Error> {
        let mut faults = Faults::new();
        let choices = self.oneofs.iter().map(|oneof| oneof.begin(columns, rows, &mut faults)).collect();
        let sizes = vec![self.base_size; rows.len()];
        let mut block = Block { columns, rows, sizes, total: out.bytes.len(), choices, faults };
        let mut measured = Vec::with_capacity(self.members.len());
        for member in &mut self.members {
            measured.extend(member.measure(&mut block, workspace)?);
        }
        let Block { sizes: mut starts, choices, mut faults, .. } = block;
        choices.iter().for_each(|choices| choices.finish(&mut faults));

        let mut size = 0;
        starts.iter_mut().for_each(|start| size += std::mem::replace(start, size));
        if workspace.scratch.len() < size {
            workspace.scratch.resize(size, 0);
        }
        let (scratch, mut cursors) = (&mut workspace.scratch[..], starts.clone());
        measured.iter().for_each(|field| field.write(rows, scratch, &mut cursors, &mut faults));

        let bodies = starts.iter().zip(&cursors).map(|(&start, &end)| Piece::new(scratch, start, end));
        out.push_all(self.envelope, bodies);
        Ok(faults)
    }
}

impl Value for Message {
    fn append(
        &mut self,
        array: &ArrayRef,
        rows: Rows,
        out: &mut Runs,
        workspace: &mut Workspace,
    ) -> Result<Faults, Error> {
        self.append_rows(array.as_struct().columns(), rows, out, workspace)
    }
}

/// The writer of a wrapper type, such as `Int32Value`, from a column of what it wraps.
pub(super) struct Wrapper(pub Message);

impl Value for Wrapper {
    fn append(
        &mut self,
        array: &ArrayRef,
        rows: Rows,
        out: &mut Runs,
        workspace: &mut Workspace,
    ) -> Result<Faults, Error> {
        self.0.append_rows(std::slice::from_ref(array), rows, out, workspace)
    }
}

/// The writer of a message that has no fields, from a column that is true where it is present.
pub(super) struct Marker(pub Envelope);

impl Value for Marker {
    fn append(&mut self, array: &ArrayRef, rows: Rows, out: &mut Runs, _: &mut Workspace) -> Result<Faults, Error> {
        out.push_all(self.0, rows.iter().map(|_| Piece::whole(&[])));
        let marks = array.as_boolean();
        let unmarked = (0..rows.len()).filter(|&slot| !marks.value(rows.get(slot)));
        Ok(unmarked.map(|slot| Fault::new(slot, "a message with no fields is true or null, not false")).collect())
    }
}
