//! Columns that the decoder cast, as their metadata tells.

use arrow_array::ArrayRef;
use arrow_schema::Field as ArrowField;
use zeroparser::{Error, SchemaError};

use super::matching::mismatch;
use super::output::{Envelope, Runs};
use super::rows::Rows;
use super::texts::{Texts, quoted};
use super::value::{Fault, Faults, Value, Workspace};
use crate::Cast;
use crate::names::CAST;

/// The cast that made `column`, whose path is `label`. It fails for one that can't be inverted.
pub(super) fn stored_cast(column: &ArrowField, label: &str) -> Result<Option<Cast>, SchemaError> {
    let Some(word) = column.metadata().get(CAST) else { return Ok(None) };
    let why = match word.parse() {
        Ok(Cast::Map) => ", since a map keeps only the last entry of each key",
        Ok(cast) => return Ok(Some(cast)),
        Err(_) => "",
    };
    Err(mismatch(format!(
        "column {label:?} was cast to {word:?}, which can't be undone{why}; leave the column out, or convert without that cast"
    )))
}

/// The writer of a bytes field from hex digits in either case.
pub(super) struct Digits {
    pub envelope: Envelope,
    /// Whether they are grouped as a UUID's.
    pub is_uuid: bool,
    /// The field has no presence, so no bytes are left out.
    pub omits_empty: bool,
}

impl Digits {
    fn read(&self, text: &[u8]) -> Option<Vec<u8>> {
        if !self.is_uuid {
            return hex::decode(text).ok();
        }
        let groups = || text.split(|&byte| byte == b'-');
        let digits = groups().map(<[u8]>::len).eq([8, 4, 4, 4, 12]).then(|| groups().collect::<Vec<_>>().concat());
        hex::decode(digits?).ok()
    }
}

impl Value for Digits {
    fn append(
        &mut self,
        array: &ArrayRef,
        rows: Rows,
        out: &mut Runs,
        workspace: &mut Workspace,
    ) -> Result<Faults, Error> {
        let (texts, mut faults) = (Texts::new(array), Faults::new());
        workspace.afford(texts.extent(rows).total.saturating_add(out.bytes.len()))?;
        for (slot, text) in rows.iter().map(|row| texts.piece(row).bytes()).enumerate() {
            match self.read(text) {
                Some(bytes) if bytes.is_empty() && self.omits_empty => out.close(),
                Some(bytes) => out.push(self.envelope, &bytes),
                None => {
                    let what = if self.is_uuid { "a UUID" } else { "pairs of hex digits" };
                    faults.push(Fault::new(slot, format!("{} is not {what}", quoted(text))));
                    out.close();
                }
            }
        }
        Ok(faults)
    }
}
