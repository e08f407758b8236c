//! The elements of many short lists, taken side by side.
//!
//! The processor can't foresee where a short list ends. So all messages are asked for one element, round after round,
//! for as long as some have one.

use zeroparser::internal::wire::{Cpu, Messages, Wanted};

use super::lane::Lane;
use crate::decode::block::CHUNK;

/// Lists that are longer than this on average are better taken one by one.
const SHORT_LIST: usize = 8;
const MOST_ROUNDS: usize = 2 * SHORT_LIST;
const FEWEST_ROWS: usize = 32;
const ROWS_PER_CHANGE: usize = 4;
/// The rounds end when fewer than one in this many messages had an element.
const ASKS_PER_ELEMENT: usize = 32;

/// For each round, the span that it took from each message.
#[derive(Default)]
pub(crate) struct Rounds(Vec<[u64; CHUNK]>);

impl Rounds {
    /// Whether they would have been faster for the lists of `lane`: those are short, and often unlike their neighbours.
    pub(super) fn would_pay(lane: &Lane, rows: usize) -> bool {
        let changes =
            || lane.cells[..rows].iter().zip(&lane.cells[1..rows]).filter(|(a, b)| **a as u32 != **b as u32).count();
        rows >= FEWEST_ROWS && lane.runs.len() <= rows * SHORT_LIST && changes() * ROWS_PER_CHANGE >= rows
    }

    /// Takes elements that have a length into the empty `lane`. Returns the first row that may have more.
    pub(super) fn take(
        &mut self,
        cpu: impl Cpu,
        wanted: Wanted,
        spans: &[u64],
        cursors: &mut [u32],
        lane: &mut Lane,
    ) -> usize {
        let (mut counts, mut present) = ([0u8; CHUNK], [0; CHUNK]);
        let (mut rounds, mut asked) = (0, spans.len());
        while asked > 0 && rounds < MOST_ROUNDS {
            self.0.resize(self.0.len().max(rounds + 1), [0; CHUNK]);
            let messages =
                Messages { spans: &spans[..asked], cursors, cells: &mut self.0[rounds], present: &mut present };
            asked = cpu.take_fields(wanted, messages);
            counts.iter_mut().zip(&present[..asked]).for_each(|(count, is_taken)| *count += is_taken);
            let taken: u16 = present[..asked].iter().map(|&is_taken| u16::from(is_taken)).sum();
            rounds += usize::from(taken > 0);
            if usize::from(taken) * ASKS_PER_ELEMENT < asked {
                break;
            }
        }
        if rounds > 0 {
            hand_over(&self.0[..rounds], &counts[..spans.len()], lane);
        }
        first_taken(&present[..asked])
    }
}

fn first_taken(present: &[u8]) -> usize {
    match present.contains(&1) {
        true => present.iter().take_while(|&&is_taken| is_taken == 0).count(),
        false => present.len(),
    }
}

/// Puts the elements in the order of their rows.
fn hand_over(rounds: &[[u64; CHUNK]], counts: &[u8], lane: &mut Lane) {
    let (mut starts, mut total) = ([0u16; CHUNK], 0);
    for ((start, cell), &count) in starts.iter_mut().zip(&mut lane.cells).zip(counts) {
        (*start, *cell) = (total, count.into());
        total += u16::from(count);
    }
    lane.runs.resize(usize::from(total) + rounds.len(), 0);
    // What a row lacks lands in the place of a later row's element, which an earlier round or a later turn then writes.
    for (round, found) in rounds.iter().enumerate().rev() {
        let runs = &mut lane.runs[round..];
        starts[..counts.len()].iter().zip(found).for_each(|(&start, &span)| runs[usize::from(start)] = span);
    }
    lane.runs.truncate(total.into());
}
