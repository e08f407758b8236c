//! What every writer of values has in common.

use arrow_array::ArrayRef;
use zeroparser::{Error, ErrorKind};

use super::output::Runs;
use super::rows::Rows;

/// Writes the values of one column, each with its tag.
pub(super) trait Value: Send {
    /// Appends one run for each of `rows`, a faulty one too. The array is neither a dictionary nor
    /// run-end encoded, and none of the rows is null. An error ends the whole batch.
    fn append(
        &mut self,
        array: &ArrayRef,
        rows: Rows,
        out: &mut Runs,
        workspace: &mut Workspace,
    ) -> Result<Faults, Error>;
}

/// A bad value. Its row is written like any other, and dropped at the end.
pub(super) struct Fault {
    /// The position among the rows that were asked for.
    pub slot: usize,
    pub error: Error,
}

pub(super) type Faults = Vec<Fault>;

impl Fault {
    #[cold]
    pub fn new(slot: usize, cause: impl Into<String>) -> Self {
        Self { slot, error: Error::new(ErrorKind::Unrepresentable, cause) }
    }

    pub fn within(self, column: &str) -> Self {
        Self { slot: self.slot, error: self.error.within(column) }
    }
}

/// Restates faults among some selected rows as faults among the rows that they were selected from.
pub(super) fn relocate(mut faults: Faults, slots: Rows) -> Faults {
    faults.iter_mut().for_each(|fault| fault.slot = slots.get(fault.slot));
    faults
}

/// Memory that all writers share.
pub(super) struct Workspace {
    /// Where a block of messages is written. A message's children are done with it before the
    /// message needs it, so one serves every level.
    pub scratch: Vec<u8>,
    limit: usize,
}

impl Workspace {
    pub fn new(limit: usize) -> Self {
        Self { scratch: Vec::new(), limit }
    }

    pub fn limit(&self) -> usize {
        self.limit
    }

    /// Checks a buffer's size before it is taken. Dictionaries and views let a small table stand
    /// for records of any size.
    pub fn afford(&self, bytes: usize) -> Result<(), Error> {
        if bytes <= self.limit {
            return Ok(());
        }
        let cause = format!("encoding needs more than the limit of {} bytes (`with_max_batch_memory`)", self.limit);
        Err(Error::new(ErrorKind::Limit, cause))
    }
}

/// Stands for a message that lies past the nesting limit.
pub(super) struct TooDeep(pub usize);

impl TooDeep {
    pub fn fault(&self, slot: usize) -> Fault {
        let cause = format!("messages nest deeper than the limit of {} levels (`with_max_depth`)", self.0);
        Fault { slot, error: Error::new(ErrorKind::Limit, cause) }
    }
}

impl Value for TooDeep {
    fn append(&mut self, _: &ArrayRef, rows: Rows, out: &mut Runs, _: &mut Workspace) -> Result<Faults, Error> {
        out.close_empty(rows.len());
        Ok((0..rows.len()).map(|slot| self.fault(slot)).collect())
    }
}

/// Stands for a column of Arrow's `Null` type, which suits any field and never has a row to write.
pub(super) struct Never;

impl Value for Never {
    fn append(&mut self, _: &ArrayRef, _: Rows, _: &mut Runs, _: &mut Workspace) -> Result<Faults, Error> {
        Ok(Faults::new())
    }
}
