//! Columns that hold a message whole: as its bytes where recursion is cut, or as JSON.

use std::ops::Range;

use arrow_array::ArrayRef;
use arrow_buffer::NullBuffer;
use zeroparser::internal::{Span, check_message, write_message};
use zeroparser::{Error, ErrorKind, JsonPrinter, Message, MessageType, Parser, Value};

use super::buffers::Zeros;
use super::bytes::Bytes;
use crate::Unknown;
use crate::decode::block::{Block, Chunk, Width};

pub(crate) struct Encoded {
    message: MessageType,
    path: String,
    /// Levels of nesting allowed inside the message.
    levels: usize,
    refuses_unknown: bool,
    /// Looks for unknown fields, where they would be lost or are refused.
    parser: Option<Parser>,
    printer: Option<JsonPrinter>,
    /// Made for the first message that comes in several pieces.
    merger: Option<Parser>,
    /// What an absent value holds. Only a map's value can be absent and not null.
    absent: Vec<u8>,
    /// The number of rows in `values`.
    rows: usize,
    values: Bytes,
    joined: Vec<u8>,
    json: Vec<u8>,
}

impl Encoded {
    pub fn new(
        message: MessageType,
        path: String,
        levels: usize,
        as_json: bool,
        is_nullable: bool,
        unknown: Unknown,
    ) -> Self {
        let mut printer = as_json.then(|| JsonPrinter::new(&message).with_max_depth(levels));
        let mut absent = Vec::new();
        if let Some(printer) = printer.as_mut().filter(|_| !is_nullable) {
            printer.print(&[], &mut absent).expect("an empty message has JSON");
        }
        let refuses_unknown = unknown == Unknown::Error;
        let parser = (as_json || refuses_unknown).then(|| Parser::new(&message).with_max_depth(levels));
        let values = if as_json { Bytes::of_text() } else { Bytes::new(None) };
        let (joined, json) = Default::default();
        Self {
            message,
            path,
            levels,
            refuses_unknown,
            parser,
            printer,
            merger: None,
            absent,
            rows: 0,
            values,
            joined,
            json,
        }
    }

    pub fn width(&self) -> Width {
        Width::text(self.absent.len())
    }

    pub fn append(&mut self, chunk: Chunk, block: &mut Block) {
        for (index, row) in chunk.rows().enumerate().filter(|&(index, _)| chunk.is_present(index)) {
            self.pad(row);
            match self.encode(chunk, index, block) {
                Ok(()) => self.values.push(row, if self.printer.is_some() { &self.json } else { &self.joined }, block),
                Err(error) => block.fault(row, error.within(&self.path)),
            }
            self.rows = row + 1;
        }
    }

    /// These rows were charged through `width`.
    fn pad(&mut self, rows: usize) {
        if !self.absent.is_empty() {
            (self.rows..rows).for_each(|row| self.values.push_charged(row, &self.absent));
        }
    }

    fn encode(&mut self, chunk: Chunk, index: usize, block: &mut Block) -> Result<(), Error> {
        let pieces = join_pieces(&self.message, self.levels, chunk.pieces_of(index), block.data, &mut self.joined)?;
        let start = Span(chunk.cells[index]).start();
        if let Some(parser) = &mut self.parser {
            note_unknown(parser.parse(&self.joined)?, self.refuses_unknown, start, block)?;
        }
        if let Some(printer) = &mut self.printer {
            self.json.clear();
            let as_value_fault = |error: Error| {
                Error::new(ErrorKind::Unrepresentable, error.cause()).at(start).within(error.field_path())
            };
            printer.print(&self.joined, &mut self.json).map_err(as_value_fault)?;
        } else if pieces > 1 {
            // The joined pieces would still hold every value that a later one replaced.
            let merger = self.merger.get_or_insert_with(|| Parser::new(&self.message).with_max_depth(self.levels));
            let message = merger.parse(&self.joined)?;
            if is_wholly_known(Value::Message(message)) {
                let mut merged = Vec::with_capacity(self.joined.len());
                write_message(message, &mut merged);
                self.joined = merged;
            }
        }
        Ok(())
    }

    pub fn remove(&mut self, ranges: &[Range<usize>]) {
        self.rows -= ranges.iter().map(|range| (range.start..range.end.min(self.rows)).len()).sum::<usize>();
        self.values.remove(ranges);
    }

    pub fn finish(&mut self, rows: usize, nulls: Option<NullBuffer>, zeros: &mut Zeros) -> ArrayRef {
        self.pad(rows);
        self.rows = 0;
        self.values.finish(rows, nulls, zeros)
    }
}

/// Checks the `pieces` of a message, leaves them in `joined`, and counts them. Pieces that are each
/// valid merge when they are joined.
pub(crate) fn join_pieces(
    message: &MessageType,
    levels: usize,
    mut pieces: impl Iterator<Item = Span>,
    data: &[u8],
    joined: &mut Vec<u8>,
) -> Result<usize, Error> {
    joined.clear();
    pieces.try_fold(0, |count, piece| {
        check_message(message, data, piece, levels)?;
        joined.extend_from_slice(&data[piece.range()]);
        Ok(count + 1)
    })
}

/// Counts or refuses the unknown fields of a message that starts at `start`.
pub(crate) fn note_unknown(message: Message, refuses: bool, start: usize, block: &mut Block) -> Result<(), Error> {
    let count = count_unknown(Value::Message(message));
    if count > 0 && refuses {
        return Err(Error::new(ErrorKind::UnknownField, "the message holds a field that the schema lacks").at(start));
    }
    block.notes.unknown_seen.extend(std::iter::repeat_n(Span::new(start, start), count));
    Ok(())
}

/// Whether encoding `value` afresh loses nothing. Unknown fields must stay verbatim, and parsing
/// drops those inside a map's entries unseen.
fn is_wholly_known(value: Value) -> bool {
    match value {
        Value::Message(message) => {
            message.unknown_fields().len() == 0 && message.fields().all(|(_, value)| is_wholly_known(value))
        }
        Value::List(list) => list.iter().all(is_wholly_known),
        Value::Map(map) => map.iter().next().is_none(),
        _ => true,
    }
}

fn count_unknown(value: Value) -> usize {
    match value {
        Value::Message(message) => {
            message.unknown_fields().len() + message.fields().map(|(_, value)| count_unknown(value)).sum::<usize>()
        }
        Value::List(list) => list.iter().map(count_unknown).sum(),
        Value::Map(map) => map.iter().map(|(_, value)| count_unknown(value)).sum(),
        _ => 0,
    }
}
