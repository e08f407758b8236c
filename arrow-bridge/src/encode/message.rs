//! Messages, written a block of rows at a time.

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use zeroparser::Error;

use super::field::{Block, Member};
use super::oneof::Oneof;
use super::output::{Envelope, Extent, Piece, Runs};
use super::overlaps::{Overlap, Overlaps};
use super::rows::Rows;
use super::sheet::Sheet;
use super::value::{Fault, Faults, Value, Workspace};

/// The cache lines under this many cursors stay in the first-level cache.
const MAX_BLOCK_ROWS: usize = 256;
/// Until the size of a row is known.
const FIRST_BLOCK_ROWS: usize = 32;
/// Long rows are taken in smaller blocks, which then stay in the second-level cache.
const BLOCK_BYTES: usize = 128 << 10;

/// The writer of a message whose fields are columns.
pub(super) struct Message {
    /// In the order in which they are written.
    members: Vec<Member>,
    oneofs: Vec<Oneof>,
    overlaps: Option<Box<Overlaps>>,
    envelope: Envelope,
    /// The rows lately written and their bytes, which predict the next.
    history: (usize, usize),
}

impl Message {
    pub fn new(members: Vec<Member>, oneofs: Vec<Oneof>, envelope: Envelope) -> Self {
        Self { members, oneofs, overlaps: None, envelope, history: (0, 0) }
    }

    pub fn with_overlaps(self, overlaps: Box<Overlaps>) -> Self {
        Self { overlaps: Some(overlaps), ..self }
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
        let (mut faults, mut done) = (Faults::new(), 0);
        while done < rows.len() {
            let (seen_rows, seen_bytes) = self.history;
            let row_bytes = seen_bytes / seen_rows.max(1) + 1;
            // Growing by doubling would copy the output several times over.
            let rest = row_bytes.saturating_mul(rows.len() - done).min(workspace.limit() / 16);
            if out.bytes.capacity() - out.bytes.len() < rest {
                out.bytes.reserve(rest + rest / 4);
            }

            let most =
                if seen_rows == 0 { FIRST_BLOCK_ROWS } else { (BLOCK_BYTES / row_bytes).clamp(1, MAX_BLOCK_ROWS) };
            let (block, before) = (rows.part(done, most), out.bytes.len());
            let found = self.append_block(columns, block, out, workspace)?;
            faults.extend(found.into_iter().map(|fault| Fault { slot: done + fault.slot, ..fault }));
            done += block.len();
            let fade = 1 + usize::from(seen_rows > 16 * most);
            self.history = (seen_rows / fade + block.len(), seen_bytes / fade + out.bytes.len() - before);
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
        let mut block = Block { columns, rows, room: 0, total: out.bytes.len(), choices, faults };
        let mut measured = Vec::with_capacity(self.members.len());
        let overlaps = self.overlaps.as_mut().map(|overlaps| overlaps.find(columns, rows)).unwrap_or_default();
        let mut overlaps = overlaps.chunk_by(|a, b| a.member == b.member).peekable();
        for (index, member) in self.members.iter_mut().enumerate() {
            let overlaps =
                overlaps.next_if(|overlaps| overlaps[0].member == index).map(|own| (own, member.name.clone()));
            let Some(field) = member.measure(&mut block, workspace)? else { continue };
            if let Some((overlaps, column)) = overlaps {
                let is_set = field.is_set(rows);
                let clashes = overlaps.iter().filter(|overlap| is_set[overlap.slot]);
                block.report(clashes.map(Overlap::fault).collect(), &column);
            }
            measured.push(field);
        }
        let Block { room, choices, mut faults, .. } = block;
        choices.iter().for_each(|choices| choices.finish(&mut faults));

        let mut sheet = Sheet::new(&mut workspace.scratch, rows.len(), room);
        measured.iter().for_each(|field| field.write(rows, &mut sheet, &mut faults));
        sheet.finish(self.envelope, out);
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
        out.push_all(self.0, Extent::default(), rows.iter().map(|_| Piece::whole(&[])));
        let marks = array.as_boolean();
        let unmarked = (0..rows.len()).filter(|&slot| !marks.value(rows.get(slot)));
        Ok(unmarked.map(|slot| Fault::new(slot, "a message with no fields is true or null, not false")).collect())
    }
}
