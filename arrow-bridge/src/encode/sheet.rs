//! Where a block of messages is written, column by column.
//!
//! Each row has a line of its own with room to spare, so storing past a value's end harms nothing.
//! The lines are moved together at the end.

use std::hint::select_unpredictable;

use zeroparser::internal::wire::{Accelerated, CACHE_LINE, Cpu};

use super::output::{Envelope, Extent, NARROW, Piece, Runs, SLACK, Shortcut, Tag, WIDE};
use super::rows::Rows;
use super::varints::{Spelt, Word, with_words};

/// Bytes longer than this aren't copied onto the sheet, only to be copied off it again.
const LONGEST_COPIED: usize = 128;
/// How far ahead of their copying long bytes are fetched.
const FETCH_DISTANCE: usize = 8 << 10;

/// Whether `count` pieces are so long on average that none is worth copying onto the sheet.
fn are_long(extent: Extent, count: usize) -> bool {
    extent.total > count * LONGEST_COPIED
}

/// The most bytes that one of `count` pieces takes on the sheet.
pub(super) fn room_for(extent: Extent, count: usize) -> usize {
    if are_long(extent, count) { 0 } else { extent.longest.min(LONGEST_COPIED) }
}

pub(super) struct Sheet<'s, 'a> {
    bytes: &'s mut [u8],
    /// From the start of one line to that of the next.
    stride: usize,
    /// Where each line ends so far.
    cursors: Vec<usize>,
    /// Long bytes, and the position at which they belong.
    splices: Vec<(usize, &'a [u8])>,
    /// For each column of long bytes, the next to fetch and how many go with a row.
    ahead: Vec<(*const u8, usize)>,
}

impl<'s, 'a> Sheet<'s, 'a> {
    /// A sheet for `rows` lines of at most `room` bytes.
    pub fn new(scratch: &'s mut Vec<u8>, rows: usize, room: usize) -> Self {
        // An odd number of cache lines spreads the cursors over all sets of the cache.
        let stride = ((room + SLACK).div_ceil(CACHE_LINE) | 1) * CACHE_LINE;
        if scratch.len() < rows * stride {
            scratch.resize(rows * stride, 0);
        }
        Self {
            bytes: scratch,
            stride,
            cursors: (0..rows).map(|row| row * stride).collect(),
            splices: Vec::new(),
            ahead: Vec::new(),
        }
    }

    /// Adds a number to each line of `slots`.
    pub fn add_numbers(&mut self, tag: Tag, numbers: &Spelt, omit_zero: bool, slots: Rows) {
        let (out, cursors, zero) = (&mut *self.bytes, &mut self.cursors[..], numbers.zero());
        with_words!(numbers, |words| match slots {
            Rows::Range { .. } => {
                for (cursor, word) in cursors.iter_mut().zip(words) {
                    let at = *cursor;
                    *cursor = select_unpredictable(omit_zero & word.is(zero), at, tag.store_with(out, at, word));
                }
            }
            Rows::Picked(slots) => {
                for (&slot, word) in slots.iter().zip(words) {
                    let at = cursors[slot];
                    cursors[slot] = select_unpredictable(omit_zero & word.is(zero), at, tag.store_with(out, at, word));
                }
            }
        });
    }

    /// Adds a piece to each line of `slots`. The envelope has no closing part.
    #[inline]
    pub fn add_pieces(
        &mut self,
        envelope: Envelope,
        omit_empty: bool,
        extent: Extent,
        slots: Rows,
        pieces: impl Iterator<Item = Piece<'a>>,
    ) {
        if are_long(extent, slots.len()) {
            return self.splice_all(envelope, omit_empty, extent, slots, pieces);
        }
        let (out, splices, cursors) = (&mut *self.bytes, &mut self.splices, &mut self.cursors[..]);
        let mut otherwise = |out: &mut [u8], at: usize, bytes: &'a [u8]| {
            if bytes.len() <= LONGEST_COPIED {
                return envelope.store(out, at, bytes);
            }
            let at = envelope.store_opening(out, at, bytes.len());
            splices.push((at, bytes));
            at
        };
        let keep_empty = usize::from(!omit_empty);
        if extent.longest <= NARROW {
            scatter(envelope.shortcut::<NARROW>(), keep_empty, out, cursors, slots, pieces, &mut otherwise);
        } else {
            scatter(envelope.shortcut::<WIDE>(), keep_empty, out, cursors, slots, pieces, &mut otherwise);
        }
    }

    #[inline(never)]
    fn splice_all(
        &mut self,
        envelope: Envelope,
        omit_empty: bool,
        extent: Extent,
        slots: Rows,
        pieces: impl Iterator<Item = Piece<'a>>,
    ) {
        let first = self.splices.len();
        self.splices.reserve(slots.len());
        for (slot, piece) in slots.iter().zip(pieces).filter(|(_, piece)| piece.len > 0 || !omit_empty) {
            let at = envelope.store_opening(self.bytes, self.cursors[slot], piece.len);
            self.cursors[slot] = at;
            self.splices.push((at, piece.bytes()));
        }
        let step = extent.total / self.cursors.len();
        // Longer copies are foreseen by the processor.
        let first = self.splices.get(first).filter(|_| step < FETCH_DISTANCE);
        self.ahead.extend(first.map(|(_, bytes)| (bytes.as_ptr().wrapping_add(FETCH_DISTANCE), step)));
    }

    /// Appends each line to `out` as a run.
    #[inline(never)]
    pub fn finish(mut self, envelope: Envelope, out: &mut Runs) {
        let (bytes, stride) = (&*self.bytes, self.stride);
        let rows = self.cursors.len();
        let lines = self.cursors.iter().enumerate().map(move |(row, &end)| (row * stride, end));
        let total = self.cursors.iter().sum::<usize>() - rows * (rows - 1) / 2 * stride;
        if self.splices.is_empty() && total <= rows * LONGEST_COPIED {
            // The longest line only chooses a width, so a guess will do.
            let extent = Extent { total, longest: total * 3 / 2 / rows };
            return out.push_all(envelope, extent, lines.map(move |(start, end)| Piece::new(bytes, start, end)));
        }
        // The sort is stable, so splices at one position stay in the order of their fields.
        self.splices.sort_by_key(|splice| splice.0);
        let mut splices = &self.splices[..];
        let cpu = Accelerated::detect();
        for (mut start, end) in lines {
            // Copies of a few hundred bytes are too short for the processor to fetch ahead by itself.
            if let Some(cpu) = cpu {
                for (next, step) in &mut self.ahead {
                    (0..step.div_ceil(CACHE_LINE)).for_each(|line| cpu.prefetch(next.wrapping_add(line * CACHE_LINE)));
                    *next = next.wrapping_add(*step);
                }
            }
            let own;
            (own, splices) = splices.split_at(splices.iter().take_while(|splice| splice.0 <= end).count());
            let length = end - start + own.iter().map(|splice| splice.1.len()).sum::<usize>();
            out.push_with(envelope, length, |out| {
                for &(at, long) in own {
                    append(out, Piece::new(bytes, std::mem::replace(&mut start, at), at));
                    out.extend_from_slice(long);
                }
                append(out, Piece::new(bytes, start, end));
            });
        }
    }
}

/// Stores each piece at the cursor of its slot, by `shortcut` where it can.
#[inline(never)]
fn scatter<'a, const WIDTH: usize>(
    shortcut: Shortcut<WIDTH>,
    keep_empty: usize,
    out: &mut [u8],
    cursors: &mut [usize],
    slots: Rows,
    pieces: impl Iterator<Item = Piece<'a>>,
    otherwise: &mut Otherwise<'a, '_>,
) {
    macro_rules! advance {
        ($cursor:expr, $piece:expr) => {{
            let (cursor, piece): (&mut usize, Piece) = ($cursor, $piece);
            let at = *cursor;
            let end = match shortcut.store(out, at, piece) {
                Some(end) => end,
                None => otherwise(out, at, piece.bytes()),
            };
            *cursor = select_unpredictable(piece.len | keep_empty == 0, at, end);
        }};
    }
    match slots {
        Rows::Range { .. } => {
            for (cursor, piece) in cursors.iter_mut().zip(pieces) {
                advance!(cursor, piece);
            }
        }
        Rows::Picked(slots) => {
            for (&slot, piece) in slots.iter().zip(pieces) {
                advance!(&mut cursors[slot], piece);
            }
        }
    }
}

#[inline]
fn append(out: &mut Vec<u8>, piece: Piece) {
    let end = out.len() + piece.len;
    match piece.tail.first_chunk::<WIDE>() {
        Some(padded) if piece.len <= WIDE => {
            out.extend_from_slice(padded);
            out.truncate(end);
        }
        _ => out.extend_from_slice(piece.bytes()),
    }
}

/// Writes a piece that the shortcut declines at a cursor, and returns the cursor after it.
type Otherwise<'a, 'f> = dyn FnMut(&mut [u8], usize, &'a [u8]) -> usize + 'f;
