//! What a table checks for its columns, since only it sees the messages that hold their fields.

use zeroparser::internal::Span;
use zeroparser::internal::wire::{self, DEEPEST};

use super::routes::Feed;
use crate::decode::block::{Block, Chunk};

/// A field that every message must have, because its column can't hold what an absent one stands for.
pub(crate) struct Required {
    pub column: u32,
    path: String,
    cause: String,
}

impl Required {
    pub fn new(column: usize, path: &str, cause: String) -> Self {
        Self { column: column as u32, path: path.to_owned(), cause }
    }

    pub fn cause(&self) -> &str {
        &self.cause
    }

    /// `present` says which of `messages` have the field. A message that is itself absent needs none.
    pub fn check(&self, messages: Chunk, present: &[u8], block: &mut Block) {
        if !present.contains(&0) {
            return;
        }
        for index in (0..present.len()).filter(|&index| present[index] == 0 && messages.is_present(index)) {
            block.unrepresentable(messages.first + index, Span(messages.cells[index]).start(), &self.path, &self.cause);
        }
    }
}

/// Gives the faults from `from` on that have no offset that of their field in `messages`: of its
/// last occurrence, which is the one that counts, or of a list's first.
#[cold]
pub(super) fn place_faults(from: usize, feed: &Feed, messages: Chunk, block: &mut Block) {
    let Feed::Field(field) = feed else { return };
    let data = block.data;
    let occurrences = |piece: Span| {
        let mut at = piece.start();
        std::iter::from_fn(move || {
            let found = (at < piece.end()).then(|| wire::read_field(data, at, piece.end(), DEEPEST).ok())??;
            Some((found.number(), std::mem::replace(&mut at, found.whole.end())))
        })
    };
    let mut known = None;
    for fault in block.notes.faults[from..].iter_mut().filter(|fault| fault.error.offset().is_none()) {
        let index = fault.row - messages.first;
        let find = || {
            let mut starts = messages.pieces_of(index).flat_map(occurrences).filter(|found| found.0 == field.number());
            if field.is_repeated() { starts.next() } else { starts.last() }.map_or(0, |found| found.1)
        };
        // A list's faults follow each other, and its message is searched once for them all.
        let at = known.filter(|&(known, _)| known == index).map_or_else(find, |(_, at)| at);
        known = Some((index, at));
        fault.error = fault.error.clone().at(at);
    }
}
