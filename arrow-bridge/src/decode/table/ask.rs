//! Asking messages for a field one after another, where the processor can't ask eight at once.

use std::hint::select_unpredictable as select;

use zeroparser::internal::Span;
use zeroparser::internal::wire::{self, Cpu, Messages, Wanted, WireType};

use super::lane::Lane;
use super::rounds::Rounds;

/// A field to ask for, and what a sample showed of it.
#[derive(Clone, Copy)]
pub(super) struct Ask<'a> {
    pub wanted: Wanted<'a>,
    /// For a closed enum, which of the values below 64 are listed. The others are left to the scan.
    pub listed: Option<u64>,
    /// Nearly every message has the field, so a branch on that is predicted, and cheaper than none.
    pub is_usual: bool,
    /// Its lengths have one byte, and a branch on that is predicted.
    pub is_short: bool,
}

/// Runs `$work` with `$pass` bound to the [`Pass`] that suits `$ask`. Each loop is a function of its own, so that it
/// has every register.
macro_rules! with_pass {
    ($cpu:expr, $ask:expr, |$pass:ident| $work:expr) => {
        match ($ask.wanted.wire_type, $ask.listed) {
            (WireType::Varint, None) => with_pass!($cpu, $ask, Varint, |$pass| $work),
            (WireType::Varint, Some(listed)) => with_pass!($cpu, $ask, Listed(listed), |$pass| $work),
            (WireType::Fixed32, _) => with_pass!($cpu, $ask, Fixed::<4>, |$pass| $work),
            (WireType::Fixed64, _) => with_pass!($cpu, $ask, Fixed::<8>, |$pass| $work),
            _ if $ask.is_short => with_pass!($cpu, $ask, Delimited::<true>, |$pass| $work),
            _ => with_pass!($cpu, $ask, Delimited::<false>, |$pass| $work),
        }
    };
    ($cpu:expr, $ask:expr, $layout:expr, |$pass:ident| $work:expr) => {
        match $ask.wanted.tag {
            ..0x80 => with_pass!($cpu, Pass::<_, _, 1>::new($cpu, $layout, $ask.wanted) => |$pass| $work),
            _ => with_pass!($cpu, Pass::<_, _, 2>::new($cpu, $layout, $ask.wanted) => |$pass| $work),
        }
    };
    ($cpu:expr, $made:expr => |$pass:ident| $work:expr) => {{
        let $pass = $made;
        $cpu.enter(
            #[inline(always)]
            move || $work,
        )
    }};
}

impl Ask<'_> {
    /// Takes the field from each of `messages` that has it next.
    pub fn once(self, cpu: impl Cpu, mut messages: Messages) {
        let asked = if self.listed.is_none() { cpu.take_fields(self.wanted, messages.from(0)) } else { 0 };
        match messages.from(asked) {
            rest if rest.spans.is_empty() => {}
            rest if self.is_usual => with_pass!(cpu, self, |pass| pass.usual(rest)),
            rest => with_pass!(cpu, self, |pass| pass.singular(rest)),
        }
    }

    /// Takes all the elements that come next in each message into the runs of `lane`.
    pub fn all(self, cpu: impl Cpu, rounds: Option<&mut Rounds>, spans: &[u64], cursors: &mut [u32], lane: &mut Lane) {
        let first = rounds.map_or(0, |rounds| rounds.take(cpu, self.wanted, spans, cursors, lane));
        let (taken, rest) = (lane.runs.len(), (&spans[first..], &mut cursors[first..], &mut lane.cells[first..]));
        let runs = &mut lane.runs;
        with_pass!(cpu, self, |pass| pass.repeated(rest, runs));
        if taken > 0 && !lane.runs[taken - 1..].is_sorted() {
            // Position in the buffer is the order of rows.
            lane.runs.sort();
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

#[inline]
fn first_word(window: &Window) -> u64 {
    let [word @ .., _, _] = *window;
    u64::from_le_bytes(word)
}

#[derive(Clone, Copy)]
struct Varint;

impl Layout for Varint {
    #[inline]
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
    #[inline]
    fn read(self, _: impl Cpu, window: &Window, start: u64) -> (u64, u64, bool) {
        (window[0].into(), start + 1, (window[0] < 64) & (self.0 >> (window[0] % 64) & 1 != 0))
    }
}

#[derive(Clone, Copy)]
struct Fixed<const BYTES: u64>;

impl<const BYTES: u64> Layout for Fixed<BYTES> {
    #[inline]
    fn read(self, _: impl Cpu, window: &Window, start: u64) -> (u64, u64, bool) {
        (first_word(window) & u64::MAX >> (64 - 8 * BYTES), start + BYTES, true)
    }
}

#[derive(Clone, Copy)]
struct Delimited<const SHORT: bool>;

impl<const SHORT: bool> Layout for Delimited<SHORT> {
    const IS_DELIMITED: bool = true;

    /// Takes lengths of up to four bytes.
    #[inline]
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

/// One pass over some messages. `TAG` is the tag's length in bytes.
#[derive(Clone, Copy)]
struct Pass<'a, C, L, const TAG: usize> {
    cpu: C,
    layout: L,
    /// The tag's bytes.
    tag: u16,
    data: &'a [u8],
}

impl<'a, C: Cpu, L: Layout, const TAG: usize> Pass<'a, C, L, TAG> {
    fn new(cpu: C, layout: L, Wanted { tag, data, .. }: Wanted<'a>) -> Self {
        Self { cpu, layout, tag, data }
    }

    /// Whether the tag at `cursor` is the one wanted, and the bytes after it. The buffer's last few
    /// bytes are left to the scan.
    #[inline]
    fn look(&self, cursor: u32) -> Option<(bool, &Window)> {
        let at = cursor as usize;
        let (tag, window) = self.data.get(at..at.wrapping_add(TAG + size_of::<Window>()))?.split_last_chunk()?;
        let found = if TAG == 1 { u16::from(tag[0]) } else { u16::from_le_bytes([tag[0], tag[TAG - 1]]) };
        Some((found == self.tag, window))
    }

    /// If the field at `cursor` is the one wanted and lies inside `span`: its cell and the position after it.
    #[inline]
    fn expect(&self, cursor: u32, span: u64) -> Option<(u64, u32)> {
        let (true, window) = self.look(cursor)? else { return None };
        let (cell, after, true) = self.layout.read(self.cpu, window, u64::from(cursor) + TAG as u64) else {
            return None;
        };
        (after <= u64::from(span as u32)).then_some((cell, after as u32))
    }

    /// Like `expect`, with no branch on the answer, which comes last.
    #[inline]
    fn ask(&self, cursor: u32, span: u64) -> (u64, u32, bool) {
        let Some((is_tagged, window)) = self.look(cursor) else {
            std::hint::cold_path();
            return (0, cursor, false);
        };
        let (cell, after, is_plain) = self.layout.read(self.cpu, window, u64::from(cursor) + TAG as u64);
        (cell, after as u32, is_tagged & is_plain & (after <= u64::from(span as u32)))
    }

    #[inline]
    fn usual(self, Messages { spans, cursors, cells, present }: Messages) {
        present[..spans.len()].fill(1);
        for (((cursor, &span), cell), present) in cursors.iter_mut().zip(spans).zip(cells).zip(present) {
            match self.expect(*cursor, span) {
                Some(taken) => (*cell, *cursor) = taken,
                None => {
                    std::hint::cold_path();
                    (*cell, *present) = (0, 0);
                }
            }
        }
    }

    #[inline]
    fn singular(self, Messages { spans, cursors, cells, present }: Messages) {
        for (((cursor, &span), cell), present) in cursors.iter_mut().zip(spans).zip(cells).zip(present) {
            let (value, after, is_taken) = self.ask(*cursor, span);
            (*cursor, *cell, *present) =
                (select(is_taken, after, *cursor), select(is_taken, value, 0), is_taken.into());
        }
    }

    #[inline]
    fn repeated(self, (spans, cursors, counts): (&[u64], &mut [u32], &mut [u64]), all_runs: &mut Vec<u64>) {
        let mut runs = std::mem::take(all_runs);
        for ((cursor, &span), count) in cursors.iter_mut().zip(spans).zip(counts) {
            let (mut at, before) = (*cursor, runs.len());
            while let Some((value, after)) = self.expect(at, span) {
                runs.push(if L::IS_DELIMITED { value } else { Span::new(at as usize + TAG, after as usize).0 });
                at = after;
            }
            *cursor = at;
            *count += (runs.len() - before) as u64;
        }
        *all_runs = runs;
    }
}
