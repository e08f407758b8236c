//! One step of a sweep: it asks every message of a chunk for one field.

use std::hint::select_unpredictable as select;

use zeroparser::internal::wire::{Cpu, Messages, Wanted, WireType};

use super::ask::Ask;
use super::lane::Lanes;
use super::rounds::Rounds;
use super::routes::{Op, Routes};
use crate::decode::block::{Block, CHUNK};

/// What a sample showed of one tag.
#[derive(Clone, Copy, Default)]
pub(super) struct Seen {
    pub times: usize,
    /// The bytes of its longest value.
    pub longest: usize,
}

pub(super) struct Step {
    pub tag: u32,
    /// The lane, unless the field is skipped.
    lane: Option<u32>,
    /// The lane of the field's oneof.
    case: Option<u32>,
    pub is_repeated: bool,
    /// Whether rounds would have paid for the last chunk.
    takes_rounds: bool,
    /// It names no buffer yet.
    ask: Ask<'static>,
}

impl Step {
    /// The step for `tag`, unless its field is always left to the scan.
    pub fn new(routes: &Routes, tag: u32, seen: Seen, messages: usize) -> Option<Self> {
        let route = routes.tags.get(tag);
        let wire_type = [WireType::Varint, WireType::Fixed64, WireType::Length, WireType::Fixed32]
            .into_iter()
            .find(|wire_type| wire_type.tag(tag >> 3) == tag)?;
        if tag >= 1 << 14 || route.op == Op::Unknown || route.op == Op::Rare && wire_type == WireType::Length {
            return None;
        }
        let known = (route.op != Op::Skip).then(|| routes.field(route.lane));
        let is_repeated = routes.message.field_by_number(tag >> 3)?.is_repeated();
        let closed_enum = known.and_then(|known| known.closed_enum.as_ref());
        let listed = closed_enum.map(|listed| {
            listed.values().filter(|value| (0..64).contains(&value.1)).fold(0, |bits, value| bits | 1 << value.1)
        });
        let bytes = if tag < 0x80 { tag } else { tag & 0x7f | 0x80 | tag >> 7 << 8 };
        let wanted = Wanted { tag: bytes as u16, wire_type, data: &[] };
        let is_usual = seen.times * 16 >= messages * 15;
        let is_short = seen.longest < 0x80 && (is_usual || is_repeated);
        let ask = Ask { wanted, listed, is_usual, is_short };
        Some(Self {
            tag,
            lane: known.map(|_| route.lane),
            case: known.and_then(|known| known.case),
            is_repeated,
            takes_rounds: false,
            ask,
        })
    }

    /// Takes the field from each message at `spans` that has it at its cursor. `lap` counts the step's earlier turns at
    /// these messages. A list has only one turn.
    pub fn run<C: Cpu>(
        &mut self,
        cpu: C,
        lap: usize,
        lanes: &mut Lanes,
        block: &mut Block,
        spans: &[u64],
        cursors: &mut [u32],
    ) {
        let ask = Ask { wanted: Wanted { data: block.data, ..self.ask.wanted }, ..self.ask };
        match self.lane {
            _ if self.is_repeated && lap > 0 => {}
            lane if self.is_repeated => {
                let lane = match lane {
                    Some(lane) => lanes.touch(lane),
                    None => lanes.empty_bin(),
                };
                ask.all(cpu, self.takes_rounds.then_some(&mut block.notes.rounds), spans, cursors, lane);
                self.takes_rounds =
                    C::HAS_VECTORS && ask.wanted.wire_type == WireType::Length && Rounds::would_pay(lane, spans.len());
            }
            None => ask.once(cpu, lanes.bin().messages(spans, cursors)),
            Some(lane) => {
                match self.case.unwrap_or(lane) {
                    guard if lanes.is_touched(guard) => take_unless_set(cpu, ask, lanes, [lane, guard], spans, cursors),
                    _ => ask.once(cpu, lanes.touch(lane).messages(spans, cursors)),
                }
                if let Some(case) = self.case {
                    let present = lanes.touch(lane).present;
                    let number = |&is_set: &u8| select(is_set == 0, 0, u64::from(self.tag >> 3));
                    cpu.enter(
                        #[inline(always)]
                        || lanes.touch(case).add(&present[..spans.len()], present.iter().map(number)),
                    );
                }
            }
        }
    }
}

/// Asks only the rows that the lane `guard` lacks, since a second value of a field or of a oneof is left to the scan.
#[inline(never)]
fn take_unless_set(
    cpu: impl Cpu,
    ask: Ask,
    lanes: &mut Lanes,
    [lane, guard]: [u32; 2],
    spans: &[u64],
    cursors: &mut [u32],
) {
    cpu.enter(
        #[inline(always)]
        || {
            let (mut ends, mut cells, mut present, rows) = ([0; CHUNK], [0; CHUNK], [0; CHUNK], spans.len());
            for (end, ((&span, &cursor), &is_set)) in
                ends.iter_mut().zip(spans.iter().zip(&*cursors).zip(&lanes.touch(guard).present))
            {
                *end = select(is_set == 0, span, cursor.into());
            }
            let messages = Messages { spans: &ends[..rows], cursors, cells: &mut cells, present: &mut present };
            Ask { is_usual: false, ..ask }.once(cpu, messages);
            lanes.touch(lane).add(&present[..rows], cells.iter().copied());
        },
    )
}
