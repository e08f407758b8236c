//! One field of a message: measuring it for a block of rows, and then writing it.

use arrow_array::ArrayRef;
use zeroparser::{Error, ErrorKind};

use super::message::Message;
use super::numbers::Numbers;
use super::oneof::Choices;
use super::output::{Envelope, Extent, Piece, Runs, WIDE};
use super::rows::{Present, Rows, absent};
use super::sheet::{Sheet, room_for};
use super::texts::{Text, Texts, with_pieces};
use super::value::{Fault, Faults, TooDeep, Value, Workspace, relocate};

/// A field, or the unknown fields, with the columns that hold it.
pub(super) struct Member {
    /// The column's name.
    pub name: String,
    pub source: Source,
    pub need: Need,
    /// Its oneof among the message's, and its place in that.
    pub oneof: Option<(usize, usize)>,
}

/// What becomes of a null, and of a zero.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Need {
    /// Neither is written.
    Implicit,
    /// A null is not written.
    Optional,
    /// A null is a fault.
    Required,
    /// The key or value of a map: a null is a fault.
    Entry,
}

/// A `usize` here is a position among the message's columns.
pub(super) enum Source {
    /// Written straight into the message.
    Number(usize, Numbers),
    /// Written straight into the message.
    Text(usize, Text),
    /// Written to runs of its own, which are then copied into the message.
    Staged(usize, Box<dyn Value>),
    /// A message spread over these columns, and present where any of them is not null.
    Flattened(Vec<usize>, Result<Box<Message>, TooDeep>),
    /// A required field that has no column.
    Missing,
}

/// A field that is measured and waits to be written.
pub(super) enum Measured<'a> {
    /// Its values are checked as they are written, so it has the column's name.
    Number(&'a ArrayRef, &'a Numbers, Need, &'a str),
    Text(Present<'a>, Extent, Envelope, Need),
    /// Runs, and the slot of each.
    Staged(Runs, Extent, Vec<usize>),
}

impl Member {
    /// Makes room for the field in `block`. It gives `None` if no row has the field.
    pub fn measure<'a>(
        &'a mut self,
        block: &mut Block<'a>,
        workspace: &mut Workspace,
    ) -> Result<Option<Measured<'a>>, Error> {
        let Block { columns, rows, .. } = *block;
        let Self { name, need, oneof, source } = self;
        let require = |slots: Rows, faults: &mut Faults| {
            let error = match need {
                Need::Required => || Error::new(ErrorKind::MissingRequired, "a required field is absent"),
                Need::Entry => || Error::new(ErrorKind::Unrepresentable, "a map holds a null"),
                _ => return,
            };
            faults.extend(absent(slots, rows.len()).map(|slot| Fault { slot, error: error().within(name) }));
        };
        let mut runs = Runs::default();
        let (mut slots, faults): (Vec<usize>, _) = match source {
            Source::Number(column, numbers) => {
                if matches!(need, Need::Required | Need::Entry) {
                    require(Present::new(&columns[*column], rows).slots(), &mut block.faults);
                }
                block.room += numbers.bound();
                return Ok(Some(Measured::Number(&columns[*column], numbers, *need, name)));
            }
            Source::Text(column, text) => {
                let present = Present::new(&columns[*column], rows);
                let texts = Texts::new(present.array);
                require(present.slots(), &mut block.faults);
                let extent = texts.extent(present.rows());
                block.make_room(extent, present.rows().len(), text.envelope.bound(), workspace)?;
                block.report(relocate(text.check(texts, present.rows()), present.slots()), name);
                return Ok(Some(Measured::Text(present, extent, text.envelope, *need)));
            }
            Source::Staged(column, value) => {
                let present = Present::new(&columns[*column], rows);
                let faults = match present.rows().len() {
                    0 => Faults::new(),
                    _ => value.append(present.array, present.rows(), &mut runs, workspace)?,
                };
                (present.slots().iter().collect(), faults)
            }
            Source::Flattened(leaves, message) => {
                let mut held = match *oneof {
                    Some((oneof, member)) => block.choices[oneof].naming(member),
                    None => vec![false; rows.len()],
                };
                for &leaf in &*leaves {
                    Present::new(&columns[leaf], rows).slots().iter().for_each(|slot| held[slot] = true);
                }
                let slots: Vec<_> = (0..rows.len()).filter(|&slot| held[slot]).collect();
                let picked: Vec<_> = slots.iter().map(|&slot| rows.get(slot)).collect();
                let faults = match message {
                    Ok(message) => message.append_rows(columns, Rows::Picked(&picked), &mut runs, workspace)?,
                    Err(too_deep) => {
                        runs.close_empty(slots.len());
                        (0..slots.len()).map(|slot| too_deep.fault(slot)).collect()
                    }
                };
                (slots, faults)
            }
            Source::Missing => Default::default(),
        };
        require(Rows::Picked(&slots), &mut block.faults);
        block.report(relocate(faults, Rows::Picked(&slots)), name);
        if let Some((oneof, member)) = *oneof {
            let faults = block.choices[oneof].claim(member, &mut slots, &mut runs);
            block.report(faults, name);
        }
        if runs.bytes.is_empty() {
            return Ok(None);
        }
        let extent = runs.extent();
        block.make_room(extent, slots.len(), 0, workspace)?;
        // The last runs can then be copied at a fixed width too.
        runs.bytes.extend_from_slice(&[0; WIDE]);
        Ok(Some(Measured::Staged(runs, extent, slots)))
    }
}

impl Measured<'_> {
    /// Whether each of `rows` has the field.
    pub fn is_set(&self, rows: Rows) -> Vec<bool> {
        let mut is_set = vec![false; rows.len()];
        let mut mark = |slots: Rows, has_value: &dyn Fn(usize) -> bool, need| {
            slots.iter().enumerate().for_each(|(nth, slot)| is_set[slot] = need != Need::Implicit || has_value(nth));
        };
        match self {
            Self::Number(array, numbers, need, _) => {
                let present = Present::new(array, rows);
                let values = numbers.load(present.array, present.rows(), &mut Faults::new());
                mark(present.slots(), &|nth| values[nth] != 0, *need);
            }
            Self::Text(present, _, _, need) => {
                let texts = Texts::new(present.array);
                mark(present.slots(), &|nth| texts.piece(present.rows().get(nth)).len > 0, *need);
            }
            Self::Staged(runs, _, slots) => {
                mark(Rows::Picked(slots), &|nth| runs.ends[nth] > runs.start(nth), Need::Implicit);
            }
        }
        is_set
    }

    /// Writes the field on the line of each row that has it.
    pub fn write<'a>(&'a self, rows: Rows, sheet: &mut Sheet<'_, 'a>, faults: &mut Faults) {
        match self {
            Self::Number(array, numbers, need, name) => {
                let found = numbers.write(&Present::new(array, rows), *need == Need::Implicit, sheet);
                faults.extend(found.into_iter().map(|fault| fault.within(name)));
            }
            Self::Text(present, extent, envelope, need) => {
                with_pieces!(Texts::new(present.array), present.rows(), |pieces| {
                    sheet.add_pieces(*envelope, *need == Need::Implicit, *extent, present.slots(), pieces);
                })
            }
            Self::Staged(runs, extent, slots) => {
                let slots = if slots.len() == rows.len() { Rows::from(0..rows.len()) } else { Rows::Picked(slots) };
                sheet.add_pieces(Envelope::default(), false, *extent, slots, runs.pieces());
            }
        }
    }
}

/// The rows of a message that are measured together.
pub(super) struct Block<'a> {
    pub columns: &'a [ArrayRef],
    pub rows: Rows<'a>,
    /// The most bytes that a row takes on the sheet, given the fields measured so far.
    pub room: usize,
    /// The bytes of those fields' strings and runs, and of the output before the block.
    pub total: usize,
    pub choices: Vec<Choices<'a>>,
    pub faults: Faults,
}

impl Block<'_> {
    fn make_room(&mut self, extent: Extent, count: usize, envelope: usize, workspace: &Workspace) -> Result<(), Error> {
        self.room += envelope + room_for(extent, count);
        self.total = self.total.saturating_add(extent.total);
        workspace.afford(self.total)
    }

    pub fn report(&mut self, faults: Faults, column: &str) {
        self.faults.extend(faults.into_iter().map(|fault| fault.within(column)));
    }
}
