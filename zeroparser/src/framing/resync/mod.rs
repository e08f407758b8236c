//! Finding the next true frame after a damaged length.
//!
//! Each frame is skimmed before it is trusted, and so is the one after it, since a record that is cut
//! short between two fields looks whole. At a frame that looks wrong, `search` tells a bad record in a
//! sound frame from a length that is damaged. A capture whose lengths are all right is read as without this,
//! except that empty or short records right after a bad one may be taken for its end.

mod search;
mod skim;

use super::{CaptureOptions, Framing};
use crate::MessageType;
use search::{Search, Stop};
use skim::{Look, Shape, Skimmer};

/// How far a search goes before it gives its bytes up, unless the records are larger.
const HORIZON: usize = 4 << 20;
/// The searches may take this many steps, and so many more for each byte that has been read.
const FIRST_CREDIT: usize = 32 << 20;
const CREDIT_PER_BYTE: usize = 100;
const REMEMBERED_SHAPES: usize = 256;

/// Why the data ends where it does.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Edge {
    /// There is more to be read.
    Open,
    /// There may be more, but not soon.
    Paused,
    Ended,
}

/// What to do with the start of some data.
#[derive(Debug)]
pub(super) enum Review {
    /// Cut the frames that start before `trusted` as usual, and then pass over `passed` bytes.
    Go { trusted: usize, passed: usize },
    /// Ask again with at least this many bytes.
    More(usize),
}

impl Review {
    fn trust(trusted: usize) -> Self {
        Self::Go { trusted, passed: 0 }
    }
}

pub(super) struct Resync {
    skimmer: Skimmer,
    limit: usize,
    /// The shapes of trusted records, each at the place that its bits hash to.
    shapes: Box<[u64; REMEMBERED_SHAPES]>,
    /// The size of the largest trusted frame, which is 0 before the first.
    largest: usize,
    /// Whether the data starts inside damage, and not at a frame.
    is_lost: bool,
    credit: usize,
    /// Whether a search was given up for the time that it took.
    pub was_spent: bool,
}

impl Resync {
    pub fn new(framing: Framing, is_confluent: bool, options: &CaptureOptions, message: Option<MessageType>) -> Self {
        Self {
            skimmer: Skimmer::new(framing, is_confluent, options.compression, message),
            limit: options.max_record_bytes,
            shapes: Box::new([0; REMEMBERED_SHAPES]),
            largest: 0,
            is_lost: false,
            credit: FIRST_CREDIT,
            was_spent: false,
        }
    }

    /// Judges non-empty `data`, which starts where the last review's `Go` ended.
    pub fn review(&mut self, data: &[u8], edge: Edge) -> Review {
        let review = if self.is_lost { self.judge(data, edge, 0, 0) } else { self.follow(data, edge) };
        if let Review::Go { trusted, passed } = review {
            self.credit =
                self.credit.saturating_add((trusted + passed).saturating_mul(CREDIT_PER_BYTE)).min(FIRST_CREDIT);
        }
        review
    }

    /// Goes along the frames for as long as they look like the others.
    fn follow(&mut self, data: &[u8], edge: Edge) -> Review {
        // The last frame that holds something is from `last` to `after`, and then come empty ones.
        let (mut at, mut last, mut after) = (0, 0, 0);
        let wanted = loop {
            match self.skimmer.look(data, at) {
                Look::Whole { end, shape: Some(shape) } if shape.is_empty() && end - after < HORIZON => at = end,
                Look::Whole { end, shape: Some(shape) } if shape.is_empty() => return Review::trust(end),
                Look::Whole { end, shape: Some(shape) } if self.is_usual(shape) => {
                    self.remember(shape, end - at);
                    (last, after, at) = (at, end, end);
                }
                Look::End if edge != Edge::Open => return Review::trust(at),
                Look::End => break Some(at + 1),
                Look::Partial { shape: Some(_), .. } if edge == Edge::Paused && at > 0 => return Review::trust(at),
                Look::Partial { end, shape: Some(shape) } if self.is_too_large(at, end, data) => {
                    if self.is_doubtful(end - at, shape) {
                        break None;
                    }
                    return Review::trust(at + 1);
                }
                Look::Partial { end, shape: Some(_) } if edge != Edge::Ended => break Some(end.min(2 * data.len())),
                _ => break None,
            }
        };
        match wanted {
            _ if last > 0 => Review::trust(last),
            Some(size) => Review::More(size),
            None => self.judge(data, edge, after, at),
        }
    }

    /// The frame at `suspect` looks wrong. Before it are one usual frame up to `after`, if that isn't 0, and empty ones.
    #[cold]
    fn judge(&mut self, data: &[u8], edge: Edge, after: usize, suspect: usize) -> Review {
        self.skimmer.steps = 0;
        let review = match (Search { resync: self, data, edge }).run(after, suspect) {
            Ok(review) => review,
            Err(Stop::More(size)) => return Review::More(size),
            Err(Stop::Spent) => {
                self.was_spent = true;
                if self.is_lost { Review::Go { trusted: 0, passed: data.len() } } else { Review::trust(suspect + 1) }
            }
        };
        self.credit = self.credit.saturating_sub(self.skimmer.steps);
        review
    }

    /// Whether a frame that is sound so far is over the limit, and so is not to be waited for.
    fn is_too_large(&self, start: usize, end: usize, data: &[u8]) -> bool {
        end - start > self.limit && data.len() - start >= HORIZON
    }

    fn horizon(&self) -> usize {
        HORIZON.max(self.largest.saturating_mul(2))
    }

    #[inline]
    fn slot(shape: Shape) -> usize {
        (shape.bits.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as usize
    }

    #[inline]
    fn is_familiar(&self, shape: Shape) -> bool {
        !shape.is_empty() && self.shapes[Self::slot(shape)] == shape.bits
    }

    #[inline]
    fn is_usual(&self, shape: Shape) -> bool {
        shape.is_regular() || self.is_familiar(shape)
    }

    /// Whether the start of a frame of `size` bytes may be noise: a huge length, and then a huge unknown field.
    fn is_doubtful(&self, size: usize, shape: Shape) -> bool {
        size > self.horizon() && shape.is_opaque()
    }

    #[inline]
    fn remember(&mut self, shape: Shape, size: usize) {
        self.shapes[Self::slot(shape)] = shape.bits;
        self.largest = self.largest.max(size);
    }
}
