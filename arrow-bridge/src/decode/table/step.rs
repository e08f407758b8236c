//! One step of a sweep: the loops that ask every message of a chunk for one field.

use std::hint::select_unpredictable as select;

use zeroparser::internal::Span;
use zeroparser::internal::wire::{self, Cpu, WireType};

use super::lane::{Lane, Lanes};
use super::routes::{Op, Routes};

#[derive(Clone, Copy)]
pub(super) struct Step {
    pub tag: u32,
    /// The lane, unless the field is skipped.
    lane: Option<u32>,
    /// The lane of the field's oneof.
    case: Option<u32>,
    pub is_repeated: bool,
    /// For a closed enum, which of the values below 64 are listed. The others are left to the scan.
    listed: Option<u64>,
}

impl Step {
    /// The step for `tag`, unless its field is always left to the scan.
    pub fn new(routes: &Routes, tag: u32) -> Option<Self> {
        let route = routes.tags.get(tag);
        if tag >= 1 << 14 || route.op == Op::Unknown {
            return None;
        }
        if route.op == Op::Skip {
            let is_repeated = routes.message.field_by_number(tag >> 3)?.is_repeated();
            return Some(Self { tag, lane: None, case: None, is_repeated, listed: None });
        }
        let known = routes.field(route.lane);
        let listed = known.closed_enum.as_ref().filter(|_| tag & 7 == WireType::Varint as u32).map(|listed| {
            listed.values().filter(|value| (0..64).contains(&value.1)).fold(0, |bits, value| bits | 1 << value.1)
        });
        let is_plain = route.op != Op::Rare || tag & 7 != WireType::Length as u32;
        is_plain.then(|| Self {
            tag,
            lane: Some(route.lane),
            case: known.case,
            is_repeated: known.field.is_repeated(),
            listed,
        })
    }

    /// `TAG` is the tag's length in bytes.
    pub fn run<const TAG: usize>(
        &self,
        cpu: impl Cpu,
        lanes: &mut Lanes,
        data: &[u8],
        spans: &[u64],
        cursors: &mut [u32],
    ) {
        let tag = if TAG == 1 { self.tag as u16 } else { (self.tag & 0x7f | 0x80 | self.tag >> 7 << 8) as u16 };
        let pass = Pass::<TAG> { tag, data, spans };
        match (self.tag & 7, self.listed) {
            (0, None) => pass.run(cpu, self, lanes, cursors, Varint),
            (0, Some(listed)) => pass.run(cpu, self, lanes, cursors, Listed(listed)),
            (1, _) => pass.run(cpu, self, lanes, cursors, Fixed::<8>),
            (2, _) => pass.run(cpu, self, lanes, cursors, Delimited),
            (5, _) => pass.run(cpu, self, lanes, cursors, Fixed::<4>),
            _ => {}
        }
    }
}

/// The bytes after a tag: enough for any number or length.
type Window = [u8; 10];

/// A way to read a value, without branching on what is usual.
trait Layout: Copy {
    /// Whether the cell is a span, and so a list's run as it stands.
    const IS_DELIMITED: bool = false;

    /// The cell of the value in `window`, which is at `start`; the position after the value; and
    /// whether the sweep may take it.
    fn read(self, cpu: impl Cpu, window: &Window, start: u64) -> (u64, u64, bool);
}

#[inline(always)]
fn first_word(window: &Window) -> u64 {
    let [word @ .., _, _] = *window;
    u64::from_le_bytes(word)
}

#[derive(Clone, Copy)]
struct Varint;

impl Layout for Varint {
    #[inline(always)]
    fn read(self, cpu: impl Cpu, window: &Window, start: u64) -> (u64, u64, bool) {
        match wire::read_varint(cpu, window, 0) {
            Some((value, length)) => (value, start + length as u64, true),
            None => (0, start, false),
        }
    }
}

#[derive(Clone, Copy)]
struct Listed(u64);

impl Layout for Listed {
    #[inline(always)]
    fn read(self, _: impl Cpu, window: &Window, start: u64) -> (u64, u64, bool) {
        (window[0].into(), start + 1, (window[0] < 64) & (self.0 >> (window[0] % 64) & 1 != 0))
    }
}

#[derive(Clone, Copy)]
struct Fixed<const BYTES: u64>;

impl<const BYTES: u64> Layout for Fixed<BYTES> {
    #[inline(always)]
    fn read(self, _: impl Cpu, window: &Window, start: u64) -> (u64, u64, bool) {
        (first_word(window) & u64::MAX >> (64 - 8 * BYTES), start + BYTES, true)
    }
}

#[derive(Clone, Copy)]
struct Delimited;

impl Layout for Delimited {
    const IS_DELIMITED: bool = true;

    /// Takes lengths of up to four bytes.
    #[inline(always)]
    fn read(self, cpu: impl Cpu, window: &Window, start: u64) -> (u64, u64, bool) {
        let word = first_word(window) & 0xffff_ffff;
        let stops = wire::stop_bits(word);
        let body = start + u64::from(stops.trailing_zeros() / 8 + 1);
        let after = body + cpu.join_septets(word & (stops ^ (stops - 1)));
        (body << 32 | after, after, stops as u32 != 0)
    }
}

/// One step's pass over a chunk.
#[derive(Clone, Copy)]
struct Pass<'a, const TAG: usize> {
    /// The tag's bytes.
    tag: u16,
    data: &'a [u8],
    spans: &'a [u64],
}

impl<const TAG: usize> Pass<'_, TAG> {
    /// If the field at `cursor` is the step's and lies inside `span`: its cell, the position after
    /// it, and true. The buffer's last few bytes are left to the scan.
    #[inline(always)]
    fn ask(&self, cpu: impl Cpu, layout: impl Layout, cursor: u32, span: u64) -> (u64, u32, bool) {
        let at = cursor as usize;
        let Some((tag, window)) =
            self.data.get(at..at.wrapping_add(TAG + size_of::<Window>())).and_then(<[u8]>::split_last_chunk)
        else {
            std::hint::cold_path();
            return (0, cursor, false);
        };
        let found = if TAG == 1 { u16::from(tag[0]) } else { u16::from_le_bytes([tag[0], tag[TAG - 1]]) };
        let (cell, after, is_plain) = layout.read(cpu, window, u64::from(cursor) + TAG as u64);
        (cell, after as u32, (found == self.tag) & is_plain & (after <= u64::from(span as u32)))
    }

    #[inline(never)]
    fn run(self, cpu: impl Cpu, step: &Step, lanes: &mut Lanes, cursors: &mut [u32], layout: impl Layout) {
        cpu.enter(
            #[inline(always)]
            move || match (step.lane, step.case) {
                (None, _) => self.skip(cpu, layout, cursors, step.is_repeated),
                (Some(lane), _) if step.is_repeated => self.repeated(cpu, layout, cursors, lanes.touch(lane)),
                (Some(lane), None) => self.singular(cpu, layout, cursors, lanes.touch(lane)),
                (Some(lane), Some(case)) => {
                    self.member(cpu, layout, cursors, lanes.touch_both([lane, case]), step.tag >> 3)
                }
            },
        );
    }

    #[inline(always)]
    fn singular(self, cpu: impl Cpu, layout: impl Layout, cursors: &mut [u32], lane: &mut Lane) {
        for (((cursor, &span), cell), present) in
            cursors.iter_mut().zip(self.spans).zip(&mut lane.cells).zip(&mut lane.present)
        {
            let (value, after, is_taken) = self.ask(cpu, layout, *cursor, span);
            (*cursor, *cell, *present) =
                (select(is_taken, after, *cursor), select(is_taken, value, 0), is_taken.into());
        }
    }

    /// A second member of one oneof is left to the scan.
    #[inline(always)]
    fn member(
        self,
        cpu: impl Cpu,
        layout: impl Layout,
        cursors: &mut [u32],
        [lane, case]: [&mut Lane; 2],
        number: u32,
    ) {
        for (row, (cursor, &span)) in cursors.iter_mut().zip(self.spans).enumerate().take(lane.cells.len()) {
            let (value, after, is_there) = self.ask(cpu, layout, *cursor, span);
            let is_taken = is_there & (case.present[row] == 0);
            (*cursor, lane.cells[row], lane.present[row]) =
                (select(is_taken, after, *cursor), select(is_taken, value, 0), is_taken.into());
            case.cells[row] |= select(is_taken, u64::from(number), 0);
            case.present[row] |= u8::from(is_taken);
        }
    }

    #[inline(always)]
    fn repeated<L: Layout>(self, cpu: impl Cpu, layout: L, cursors: &mut [u32], lane: &mut Lane) {
        let mut runs = std::mem::take(&mut lane.runs);
        for ((cursor, &span), count) in cursors.iter_mut().zip(self.spans).zip(&mut lane.cells) {
            let (mut at, before) = (*cursor, runs.len());
            while let (value, after, true) = self.ask(cpu, layout, at, span) {
                runs.push(if L::IS_DELIMITED { value } else { Span::new(at as usize + TAG, after as usize).0 });
                at = after;
            }
            *cursor = at;
            *count += (runs.len() - before) as u64;
        }
        lane.runs = runs;
    }

    #[inline(always)]
    fn skip(self, cpu: impl Cpu, layout: impl Layout, cursors: &mut [u32], is_repeated: bool) {
        for (cursor, &span) in cursors.iter_mut().zip(self.spans) {
            loop {
                let (_, after, is_taken) = self.ask(cpu, layout, *cursor, span);
                *cursor = select(is_taken, after, *cursor);
                if !is_repeated || !is_taken {
                    break;
                }
            }
        }
    }
}
