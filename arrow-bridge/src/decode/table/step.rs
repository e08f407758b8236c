//! One step of a sweep: the loops that ask every message of a chunk for one field.

use std::hint::select_unpredictable as select;

use zeroparser::internal::Span;
use zeroparser::internal::wire::{self, Cpu, WireType};

use super::lane::{Lane, Lanes};
use super::routes::{Op, Routes};
use crate::decode::block::Block;

/// What a sample showed of one tag.
#[derive(Clone, Copy, Default)]
pub(super) struct Seen {
    pub times: usize,
    /// The bytes of its longest value.
    pub longest: usize,
}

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
    /// Nearly every message has the field, so a branch on that is predicted, and cheaper than none.
    is_usual: bool,
    /// Its lengths have one byte.
    is_short: bool,
}

impl Step {
    /// The step for `tag`, unless its field is always left to the scan.
    pub fn new(routes: &Routes, tag: u32, seen: Seen, messages: usize) -> Option<Self> {
        let (is_usual, is_short) = (seen.times * 16 >= messages * 15, seen.longest < 0x80);
        let route = routes.tags.get(tag);
        if tag >= 1 << 14 || route.op == Op::Unknown {
            return None;
        }
        if route.op == Op::Skip {
            let is_repeated = routes.message.field_by_number(tag >> 3)?.is_repeated();
            return Some(Self { tag, lane: None, case: None, is_repeated, listed: None, is_usual, is_short });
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
            is_usual,
            is_short,
        })
    }

    /// `TAG` is the tag's length in bytes.
    pub fn run<const TAG: usize>(
        &self,
        cpu: impl Cpu,
        lanes: &mut Lanes,
        block: &Block,
        spans: &[u64],
        cursors: &mut [u32],
    ) {
        let tag = if TAG == 1 { self.tag as u16 } else { (self.tag & 0x7f | 0x80 | self.tag >> 7 << 8) as u16 };
        let pass = Pass::<TAG> { tag, data: block.data, ahead: block.data.as_ptr().wrapping_add(block.ahead), spans };
        match (self.tag & 7, self.listed) {
            (0, None) => pass.run(cpu, self, lanes, cursors, Varint),
            (0, Some(listed)) => pass.run(cpu, self, lanes, cursors, Listed(listed)),
            (1, _) => pass.run(cpu, self, lanes, cursors, Fixed::<8>),
            (2, _) if self.is_short && (self.is_usual || self.is_repeated) => {
                pass.run(cpu, self, lanes, cursors, Delimited::<true>)
            }
            (2, _) => pass.run(cpu, self, lanes, cursors, Delimited::<false>),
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
struct Delimited<const SHORT: bool>;

impl<const SHORT: bool> Layout for Delimited<SHORT> {
    const IS_DELIMITED: bool = true;

    /// Takes lengths of up to four bytes.
    #[inline(always)]
    fn read(self, cpu: impl Cpu, window: &Window, start: u64) -> (u64, u64, bool) {
        if SHORT {
            if window[0] < 0x80 {
                let after = start + 1 + u64::from(window[0]);
                return ((start + 1) << 32 | after, after, true);
            }
            std::hint::cold_path();
        }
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
    /// The address that is to the next block as the buffer's start is to this one.
    ahead: *const u8,
    spans: &'a [u64],
}

impl<const TAG: usize> Pass<'_, TAG> {
    /// Whether the tag at `cursor` is the step's, and the bytes after it. The buffer's last few
    /// bytes are left to the scan.
    #[inline(always)]
    fn look(&self, cpu: impl Cpu, cursor: u32) -> Option<(bool, &Window)> {
        let at = cursor as usize;
        cpu.prefetch(self.ahead.wrapping_add(at));
        let (tag, window) = self.data.get(at..at.wrapping_add(TAG + size_of::<Window>()))?.split_last_chunk()?;
        let found = if TAG == 1 { u16::from(tag[0]) } else { u16::from_le_bytes([tag[0], tag[TAG - 1]]) };
        Some((found == self.tag, window))
    }

    /// If the field at `cursor` is the step's and lies inside `span`: its cell and the position after it.
    #[inline(always)]
    fn expect(&self, cpu: impl Cpu, layout: impl Layout, cursor: u32, span: u64) -> Option<(u64, u32)> {
        let (true, window) = self.look(cpu, cursor)? else { return None };
        let (cell, after, true) = layout.read(cpu, window, u64::from(cursor) + TAG as u64) else { return None };
        (after <= u64::from(span as u32)).then_some((cell, after as u32))
    }

    /// Like `expect`, with no branch on the answer, which comes last.
    #[inline(always)]
    fn ask(&self, cpu: impl Cpu, layout: impl Layout, cursor: u32, span: u64) -> (u64, u32, bool) {
        let Some((is_tagged, window)) = self.look(cpu, cursor) else {
            std::hint::cold_path();
            return (0, cursor, false);
        };
        let (cell, after, is_plain) = layout.read(cpu, window, u64::from(cursor) + TAG as u64);
        (cell, after as u32, is_tagged & is_plain & (after <= u64::from(span as u32)))
    }

    #[inline(never)]
    fn run(self, cpu: impl Cpu, step: &Step, lanes: &mut Lanes, cursors: &mut [u32], layout: impl Layout) {
        // Each loop is a function of its own, so that it has every register.
        macro_rules! enter {
            ($work:expr) => {
                cpu.enter(
                    #[inline(always)]
                    move || $work,
                )
            };
        }
        let Some(index) = step.lane else {
            return match (step.is_repeated, step.is_usual) {
                (true, _) => enter!(self.skip_all(cpu, layout, cursors)),
                (false, true) => enter!(self.skip_usual(cpu, layout, cursors)),
                (false, false) => enter!(self.skip(cpu, layout, cursors)),
            };
        };
        if let Some(case) = step.case {
            let (lanes, number) = (lanes.touch_both([index, case]), step.tag >> 3);
            return enter!(self.member(cpu, layout, cursors, lanes, number));
        }
        match lanes.touch(index) {
            lane if step.is_repeated => enter!(self.repeated(cpu, layout, cursors, lane)),
            lane if step.is_usual => enter!(self.usual(cpu, layout, cursors, lane)),
            lane => enter!(self.singular(cpu, layout, cursors, lane)),
        }
    }

    #[inline(always)]
    fn usual(self, cpu: impl Cpu, layout: impl Layout, cursors: &mut [u32], lane: &mut Lane) {
        lane.present[..cursors.len()].fill(1);
        for (((cursor, &span), cell), present) in
            cursors.iter_mut().zip(self.spans).zip(&mut lane.cells).zip(&mut lane.present)
        {
            match self.expect(cpu, layout, *cursor, span) {
                Some(taken) => (*cell, *cursor) = taken,
                None => {
                    std::hint::cold_path();
                    *present = 0;
                }
            }
        }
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
            while let Some((value, after)) = self.expect(cpu, layout, at, span) {
                runs.push(if L::IS_DELIMITED { value } else { Span::new(at as usize + TAG, after as usize).0 });
                at = after;
            }
            *cursor = at;
            *count += (runs.len() - before) as u64;
        }
        lane.runs = runs;
    }

    #[inline(always)]
    fn skip(self, cpu: impl Cpu, layout: impl Layout, cursors: &mut [u32]) {
        for (cursor, &span) in cursors.iter_mut().zip(self.spans) {
            let (_, after, is_taken) = self.ask(cpu, layout, *cursor, span);
            *cursor = select(is_taken, after, *cursor);
        }
    }

    #[inline(always)]
    fn skip_usual(self, cpu: impl Cpu, layout: impl Layout, cursors: &mut [u32]) {
        for (cursor, &span) in cursors.iter_mut().zip(self.spans) {
            match self.expect(cpu, layout, *cursor, span) {
                Some((_, after)) => *cursor = after,
                None => std::hint::cold_path(),
            }
        }
    }

    #[inline(always)]
    fn skip_all(self, cpu: impl Cpu, layout: impl Layout, cursors: &mut [u32]) {
        for (cursor, &span) in cursors.iter_mut().zip(self.spans) {
            while let Some((_, after)) = self.expect(cpu, layout, *cursor, span) {
                *cursor = after;
            }
        }
    }
}
