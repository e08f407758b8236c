//! The fast path: one field at a time, across all messages of a chunk.
//!
//! Writers put fields in the same order in every message. A sweep learns that order from a sample.
//! Then each step asks every message whether its next field is that step's, and takes it if so. No
//! message waits for another and no branch depends on the data. A message that strays stops
//! advancing, and the scan finishes it, so a wrong guess costs time and nothing else. Where a few fields come in any
//! order, the sweep makes several laps of its steps.

use std::collections::{HashMap, HashSet};

use zeroparser::internal::Span;
use zeroparser::internal::wire::{CACHE_LINE, Cpu, RawFields};

use super::lane::Lanes;
use super::routes::Routes;
use super::step::{Seen, Step};
use crate::decode::block::Block;

/// Below this many rows, starting a step costs more than it saves.
const FEWEST_ROWS: usize = 8;
/// A sample ends at this many messages, or with the message that reaches this many fields.
const SAMPLE_ROWS: usize = 64;
const SAMPLE_FIELDS: usize = 4096;
const MOST_LAPS: usize = 8;
const SMALL_BLOCK: usize = 32 << 10;
/// The most chunks between two attempts to learn.
const LONGEST_PAUSE: u32 = 1024;

#[derive(Default)]
pub(super) struct Sweep {
    steps: Vec<Step>,
    laps: usize,
    /// Chunks that must go unswept, or be swept badly, before the order is learned again.
    patience: u32,
    pause: u32,
}

impl Sweep {
    /// Advances `cursors` through the messages at `spans`. Returns false if it did nothing.
    pub fn run<C: Cpu>(
        &mut self,
        cpu: C,
        routes: &Routes,
        lanes: &mut Lanes,
        block: &mut Block,
        spans: &[u64],
        cursors: &mut [u32],
    ) -> bool {
        if spans.len() < FEWEST_ROWS {
            return false;
        }
        if self.patience == 0 {
            // The scan takes about as long for one field as a sweep does to ask this many messages for one.
            let asks_per_field = if C::HAS_VECTORS && spans.len() >= 8 * FEWEST_ROWS { 8 } else { 4 };
            (self.steps, self.laps) = learn(routes, block.data, spans, asks_per_field);
            self.pause = (self.pause * 4).clamp(4, LONGEST_PAUSE);
            self.patience = self.pause;
        }
        self.patience -= u32::from(self.laps == 0);
        // Each step fetches a share of the next block, if that is too small for its first step to fetch ahead in.
        let (start, end) = (Span(spans[0]).start(), Span(spans[spans.len() - 1]).end());
        let is_small_block = end.wrapping_sub(start) == block.ahead && block.ahead <= SMALL_BLOCK;
        let mut lines = (end..end + if is_small_block { block.ahead } else { 0 }).step_by(CACHE_LINE);
        let share = lines.len().div_ceil(self.steps.len().max(1));
        for lap in 0..self.laps {
            for step in &mut self.steps {
                lines.by_ref().take(share).for_each(|at| cpu.prefetch(block.data.as_ptr().wrapping_add(at)));
                step.run(cpu, lap, lanes, block, spans, cursors);
            }
        }
        self.laps > 0
    }

    /// Notes how the last run went. Returns true if it finished every message.
    pub fn review(&mut self, spans: &[u64], cursors: &[u32]) -> bool {
        let unfinished = spans.iter().zip(cursors).filter(|&(&span, &cursor)| span as u32 != cursor).count();
        self.patience -= u32::from(unfinished > spans.len() / 8);
        unfinished == 0
    }
}

/// The steps that suit a sample of the messages at `spans`, and how many laps of them pay: none, if the scan would be faster.
#[inline(never)]
fn learn(routes: &Routes, data: &[u8], spans: &[u64], asks_per_field: usize) -> (Vec<Step>, usize) {
    let (mut tags, mut sample, mut seen) = (Vec::new(), Vec::new(), HashMap::<u32, Seen>::new());
    for &span in spans.iter().step_by(spans.len().div_ceil(SAMPLE_ROWS)) {
        let start = tags.len();
        for field in RawFields::new(data, Span(span), 0).flatten().take(SAMPLE_FIELDS) {
            tags.push(field.tag);
            let seen = seen.entry(field.tag).or_default();
            (seen.times, seen.longest) = (seen.times + 1, seen.longest.max(field.body.len()));
        }
        sample.push(start..tags.len());
        if tags.len() >= SAMPLE_FIELDS {
            break;
        }
    }
    let mut by_number: Vec<_> = seen.keys().copied().collect();
    by_number.sort_unstable();
    if by_number.len() * sample.len() > tags.len() * asks_per_field {
        return (Vec::new(), 0);
    }
    let messages = || sample.iter().map(|range| &tags[range.clone()]);
    let order = if messages().all(<[u32]>::is_sorted) { by_number } else { order_seen(messages()) };
    // A list that is both packed and unpacked gets one step, which keeps its runs in the order of rows.
    let mut numbers = HashSet::new();
    let steps = order.into_iter().filter_map(|tag| Step::new(routes, tag, seen[&tag], sample.len()));
    let steps: Vec<_> = steps.filter(|step| numbers.insert(step.tag >> 3)).collect();
    let places: HashMap<_, _> = steps.iter().enumerate().map(|(place, step)| (step.tag, place)).collect();
    let mut taken = [0; MOST_LAPS];
    for message in messages() {
        let (mut lap, mut next) = (0, 0);
        for &place in message.iter().map_while(|tag| places.get(tag)) {
            let is_repeated = steps[place].is_repeated;
            (lap, next) = (lap + usize::from(place < next), place + usize::from(!is_repeated));
            if lap == MOST_LAPS || lap > 0 && is_repeated {
                break;
            }
            taken[lap] += 1;
        }
    }
    let pays = |&&fields: &&usize| fields > 0 && fields * asks_per_field >= steps.len() * sample.len();
    let laps = taken.iter().take_while(pays).count();
    (steps, laps)
}

/// The tags of `messages`, each placed after the one that it first followed.
fn order_seen<'a>(messages: impl Iterator<Item = &'a [u32]>) -> Vec<u32> {
    let mut order = Vec::new();
    for message in messages {
        let mut next = 0;
        for tag in message {
            next = 1 + order.iter().position(|seen| seen == tag).unwrap_or_else(|| {
                order.insert(next, *tag);
                next
            });
        }
    }
    order
}
