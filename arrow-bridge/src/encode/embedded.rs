//! Columns that hold whole messages, as wire bytes or ProtoJSON, and the unknown fields.

use arrow_array::ArrayRef;
use zeroparser::{Error, JsonParser, MessageType, Parser, Validator};

use super::output::{Envelope, Runs};
use super::rows::Rows;
use super::texts::Texts;
use super::value::{Fault, Faults, Value, Workspace};

/// The writer of bytes that are already encoded. It checks them, so that every record parses.
pub(super) struct Embedded {
    parser: Parser,
    json: Option<JsonParser>,
    envelope: Envelope,
    /// Unless a required field may be absent.
    validator: Option<Validator>,
}

impl Embedded {
    /// For messages that may hold `levels` more levels.
    pub fn message(
        message: &MessageType,
        envelope: Envelope,
        levels: usize,
        checks_required: bool,
        is_json: bool,
    ) -> Self {
        let json =
            is_json.then(|| JsonParser::new(message).with_max_depth(levels).with_required_check(checks_required));
        let validator = checks_required.then(|| Validator::new(message).with_max_depth(levels));
        Self { parser: Parser::new(message).with_max_depth(levels), json, envelope, validator }
    }

    /// For fields that are added to a message as they are. The schema may have gained them since.
    pub fn unknown_fields(message: &MessageType, levels: usize) -> Self {
        Self::message(message, Envelope::default(), levels, false, false)
    }

    fn push(&mut self, value: &[u8], converted: &mut Vec<u8>, out: &mut Runs) -> Result<(), Error> {
        let wire = match &self.json {
            Some(json) => {
                converted.clear();
                json.parse(value, converted)?;
                converted
            }
            None => value,
        };
        match &mut self.validator {
            Some(validator) => validator.validate(wire).map_err(|mut faults| faults.swap_remove(0))?,
            None => self.parser.check(wire)?,
        }
        out.push(self.envelope, wire);
        Ok(())
    }
}

impl Value for Embedded {
    fn append(
        &mut self,
        array: &ArrayRef,
        rows: Rows,
        out: &mut Runs,
        workspace: &mut Workspace,
    ) -> Result<Faults, Error> {
        let (texts, mut converted, mut faults) = (Texts::new(array), Vec::new(), Faults::new());
        workspace.afford(texts.extent(rows).total.saturating_add(out.bytes.len()))?;
        for (slot, row) in rows.iter().enumerate() {
            if let Err(error) = self.push(texts.piece(row).bytes(), &mut converted, out) {
                faults.push(Fault { slot, error });
                out.close();
            }
        }
        Ok(faults)
    }
}
