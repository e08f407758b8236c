//! The complete path: one message at a time, its fields in any order, each to the slot of its row.

use zeroparser::Error;
use zeroparser::internal::wire::{self, Cpu, Damage, RawField, WireType};
use zeroparser::internal::{Span, check_message, name_flaw};

use super::lane::{Lane, Lanes};
use super::routes::{Op, Route, Routes};
use crate::decode::block::{Block, Chunk, UnknownField};

/// Reads each message of `chunk` from its cursor on, and then its further pieces.
pub(super) fn finish_chunk(
    cpu: impl Cpu,
    routes: &Routes,
    lanes: &mut Lanes,
    chunk: Chunk,
    cursors: &[u32],
    block: &mut Block,
) {
    cpu.enter(
        #[inline(always)]
        || {
            let mut scan = Scan { routes, lanes, data: block.data, first: chunk.first, block };
            let mut pieces = chunk.pieces;
            for (row, (&span, &cursor)) in (0..=u8::MAX).zip(chunk.cells.iter().zip(cursors)) {
                if cursor == span as u32 && pieces.is_empty() {
                    continue;
                }
                let mut piece = Span::new(cursor as usize, Span(span).end());
                loop {
                    if let Err(error) = scan.piece(cpu, row, piece) {
                        scan.block.fault(chunk.first + usize::from(row), error.within(&routes.path));
                    }
                    match pieces {
                        [(owner, next), rest @ ..] if *owner == row => (piece, pieces) = (*next, rest),
                        _ => break,
                    }
                }
            }
        },
    );
}

struct Scan<'a, 'b> {
    routes: &'a Routes,
    lanes: &'a mut Lanes,
    data: &'b [u8],
    /// The table's row for the chunk's first.
    first: usize,
    block: &'a mut Block<'b>,
}

impl Scan<'_, '_> {
    #[inline(always)]
    fn piece(&mut self, cpu: impl Cpu, row: u8, piece: Span) -> Result<(), Error> {
        let (mut at, end) = (piece.start(), piece.end());
        let ahead = self.data.as_ptr().wrapping_add(self.block.ahead);
        while at < end {
            cpu.prefetch(ahead.wrapping_add(at));
            at = match self.common_field(cpu, row, at, end) {
                Some(after) => after,
                None => self.any_field(row, at, end)?,
            };
        }
        Ok(())
    }

    /// Takes the field at `at` and returns the position after it, or declines and changes nothing
    /// that `any_field` won't.
    #[inline(always)]
    fn common_field(&mut self, cpu: impl Cpu, row: u8, at: usize, end: usize) -> Option<usize> {
        let data = self.data;
        let (tag, start) = wire::read_tag(data, at)?;
        let route = self.routes.tags.get(tag);
        // The tag's own bits decide, so that a wrong guess is found out before the route is loaded.
        let (cell, after) = if tag & 7 == WireType::Length as u32 {
            wire::read_length(data, start, end).map(|body| (body.0, body.end()))?
        } else if tag & 7 == WireType::Varint as u32 {
            wire::read_varint(cpu, data, start)?
        } else {
            // Fixed64 is 1, and Fixed32 is 5. No other wire type has a route that is taken here.
            (wire::word_at(data, start) & u64::MAX >> (8 * (tag & 4)), start + 8 - (tag as usize & 4))
        };
        if after > end {
            return None;
        }
        if !matches!(route.op, Op::Single | Op::CheckedString) {
            return match route.op {
                Op::Run => Some(push_run(self.lanes.touch(route.lane), row, Span(cell))),
                Op::RunOfOne => Some(push_run(self.lanes.touch(route.lane), row, Span::new(start, after))),
                _ => (route.op == Op::Skip && tag & 7 != WireType::StartGroup as u32).then_some(after),
            };
        }
        if route.is_in_oneof {
            let case = self.lanes.touch(self.routes.field(route.lane).case?);
            if case.cells[usize::from(row)] != 0 {
                return None;
            }
            case.set(row, u64::from(tag >> 3));
        }
        let lane = self.lanes.touch(route.lane);
        if lane.present[usize::from(row)] != 0 {
            return None;
        }
        lane.set(row, cell);
        Some(after)
    }

    /// Takes any field, by every rule, and returns the position after it.
    #[inline(never)]
    fn any_field(&mut self, row: u8, at: usize, end: usize) -> Result<usize, Error> {
        let (routes, data) = (self.routes, self.data);
        let raw = wire::read_field(data, at, end, routes.levels)
            .map_err(|flaw| name_flaw(&routes.message, data, at, flaw))?;
        let item = routes.message.is_message_set().then(|| wire::message_set_item(data, &raw)).flatten();
        let raw = item.unwrap_or(raw);
        let route = routes.tags.get(raw.tag);
        let is_unlisted = || {
            let listed = routes.field(route.lane).closed_enum.as_ref();
            raw.wire_type == WireType::Varint && listed.is_some_and(|listed| listed.name_of(raw.bits as i32).is_none())
        };
        match route.op {
            Op::Skip => {}
            op if op == Op::Unknown || is_unlisted() => {
                let row = self.first + usize::from(row);
                self.block.notes.unknown.push(UnknownField {
                    row,
                    number: raw.number(),
                    span: raw.whole,
                    unlisted: None,
                });
            }
            _ => self.known_field(row, route, raw)?,
        }
        Ok(raw.whole.end())
    }

    fn known_field(&mut self, row: u8, route: Route, raw: RawField) -> Result<(), Error> {
        let known = self.routes.field(route.lane);
        if known.nests() && self.routes.levels == 0 {
            return Err(Damage::TooDeep.at(raw.whole.start()).into_error().within(known.field.name()));
        }
        if let Some(case) = known.case {
            let case = self.lanes.touch(case);
            let earlier = case.cells[usize::from(row)] as u32;
            case.set(row, raw.number().into());
            if let Some(earlier) = self.routes.message.field_by_number(earlier).filter(|_| earlier != raw.number()) {
                self.forget(row, self.routes.tags.get(earlier.kind().wire_type().tag(earlier.number())).lane)?;
            }
        }
        if route.op == Op::CheckedString {
            self.forget(row, route.lane)?;
        }
        let lane = self.lanes.touch(route.lane);
        match raw.wire_type {
            _ if known.field.is_repeated() => {
                _ = push_run(lane, row, if known.is_kept_whole { raw.whole } else { raw.body })
            }
            _ if known.nests() && lane.present[usize::from(row)] != 0 => lane.pieces.push((row, raw.body)),
            WireType::Length | WireType::StartGroup => lane.set(row, raw.body.0),
            _ => lane.set(row, raw.bits),
        }
        Ok(())
    }

    /// Makes a singular field absent again. Its column will never see the value, so it is checked here.
    fn forget(&mut self, row: u8, lane: u32) -> Result<(), Error> {
        let (known, lane, data) = (self.routes.field(lane), self.lanes.touch(lane), self.data);
        let value = Span(std::mem::take(&mut lane.cells[usize::from(row)]));
        lane.present[usize::from(row)] = 0;
        let others = lane.pieces.iter().rposition(|piece| piece.0 != row).map_or(0, |last| last + 1);
        let mut pieces = [value].into_iter().chain(lane.pieces.drain(others..).map(|piece| piece.1));
        let checked = match known.field.message_type() {
            _ if !known.is_selected => Ok(()),
            Some(message) => pieces.try_for_each(|piece| check_message(&message, data, piece, self.routes.levels - 1)),
            None if known.field.checks_utf8() => {
                wire::find_invalid_utf8(data, value).map_or(Ok(()), |at| Err(Damage::Utf8.at(at).into_error()))
            }
            None => Ok(()),
        };
        checked.map_err(|error| error.within(known.field.name()))
    }
}

/// Returns the position after the run.
#[inline]
fn push_run(lane: &mut Lane, row: u8, run: Span) -> usize {
    lane.cells[usize::from(row)] += 1;
    lane.runs.push(run.0);
    run.end()
}
