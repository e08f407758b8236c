//! Weighs the frames that the lengths lead to against frames that start anywhere else.
//!
//! The first kind are *hops*. A few records in a row of the second kind are a *streak*.

use super::skim::{Look, Shape};
use super::{Edge, Resync, Review};
use crate::framing::Framing;
use crate::framing::cut::{self, Varint};

/// Enough evidence that frames are true: a usual record counts 2, and another well-formed one 1.
const ENOUGH: usize = 6;

/// Why a search has no verdict.
pub(super) enum Stop {
    /// It needs at least this many bytes.
    More(usize),
    Spent,
}

pub(super) struct Search<'a> {
    pub resync: &'a mut Resync,
    pub data: &'a [u8],
    pub edge: Edge,
}

/// Where each frame of a streak ends, with its shape.
type Streak = Vec<(usize, Shape)>;

/// The hops that a scan has passed.
#[derive(Default)]
struct Trail {
    hops: usize,
    /// Where the next starts, if a length says so.
    next: Option<usize>,
    /// Whether the last is well formed and not empty, and the bytes of all such.
    is_in_sound: bool,
    sound_bytes: usize,
    /// Zeros pass for frames in any framing, and almost any bytes do for `varint`.
    may_be_chance: bool,
    /// The start of the last, if it seems to be cut off or over the limit. It is, unless a streak starts inside.
    unfinished: Option<usize>,
    /// Whether its fields speak for that, so that the search may end before the input does.
    is_vouched_for: bool,
}

impl Search<'_> {
    pub fn run(&mut self, after: usize, suspect: usize) -> Result<Review, Stop> {
        if self.resync.is_lost {
            return self.scan(0, 0);
        }
        let mut starts = vec![0, after, suspect];
        if after < suspect {
            starts.insert(2, suspect - cut::header_bytes(self.resync.skimmer.framing, &[]));
        }
        starts.dedup();
        for start in starts {
            if let Some(end) = self.mend(start)? {
                return Ok(Review::Go { trusted: start, passed: end - start });
            }
        }
        match self.look(suspect)? {
            Look::Whole { end, shape: Some(shape) } if shape.is_plausible() => {
                // Now it is usual, and is trusted once the next frame has been looked at.
                self.resync.remember(shape, end - suspect);
                Ok(Review::trust(suspect))
            }
            Look::Whole { end, shape: Some(shape) } if self.is_repeated(end, shape)? || self.holds(end)? => {
                self.resync.remember(shape, end - suspect);
                Ok(Review::trust(suspect + 1))
            }
            // It is cut off, unless it is compressed and nothing can be told.
            Look::Partial { end, shape: Some(shape) }
                if !shape.is_empty() && !self.resync.is_doubtful(end - suspect, shape) =>
            {
                Ok(Review::trust(suspect + 1))
            }
            _ => self.scan(after, suspect),
        }
    }

    fn look(&mut self, at: usize) -> Result<Look, Stop> {
        if self.resync.skimmer.steps > self.resync.credit {
            return Err(Stop::Spent);
        }
        Ok(self.resync.skimmer.look(self.data, at))
    }

    /// Waits for a frame up to `end`, but for no more than twice the data before looking again.
    fn more<T>(&self, end: usize) -> Result<T, Stop> {
        Err(Stop::More(end.clamp(self.data.len() + 1, 2 * self.data.len())))
    }

    fn points(&self, shape: Shape) -> usize {
        usize::from(!shape.is_empty()) + usize::from(self.is_likely(shape))
    }

    fn is_likely(&self, shape: Shape) -> bool {
        shape.is_plausible() || self.resync.is_usual(shape)
    }

    /// Whether the start of a frame that no length leads to is worth waiting for.
    fn is_promising(&self, size: usize, shape: Shape) -> bool {
        self.edge == Edge::Open && (size <= self.resync.horizon() || shape.is_regular() && shape.known_fields >= 4)
    }

    /// Where the frame at `start` truly ends, if one flipped bit of its header explains all.
    fn mend(&mut self, start: usize) -> Result<Option<usize>, Stop> {
        let (data, framing) = (self.data, self.resync.skimmer.framing);
        if framing == Framing::TfRecord {
            return Ok(None);
        }
        let mut header = data[start..data.len().min(start + 10)].to_vec();
        for bit in 0..8 * cut::header_bytes(framing, &header).min(header.len()).min(5) {
            header[bit / 8] ^= 1 << (bit % 8);
            let look = self.resync.skimmer.look_as(&header, data, start);
            header[bit / 8] ^= 1 << (bit % 8);
            match look {
                Look::Partial { end, shape: Some(shape) } if self.is_promising(end - start, shape) => {
                    return self.more(end);
                }
                Look::Whole { end, shape: Some(shape) }
                    if (self.is_likely(shape) || shape.is_empty()) && self.is_better_end(start, end, shape)? =>
                {
                    return Ok(Some(end));
                }
                _ => {}
            }
        }
        Ok(None)
    }

    /// Whether the frame at `start` had better end at `end` than where its length says.
    fn is_better_end(&mut self, start: usize, end: usize, shape: Shape) -> Result<bool, Stop> {
        let next = self.after_tombstones(end);
        let streak = match self.streak(next)? {
            Some(streak) => streak,
            None if next == self.data.len() && self.edge == Edge::Ended && !shape.is_empty() => Vec::new(),
            None => return Ok(false),
        };
        let Look::Whole { end: mut hop, .. } = self.look(start)? else {
            // The input's last frame may just be cut off.
            return Ok(!streak.is_empty() && (!shape.is_empty() || streak.len() > 1));
        };
        if hop > end {
            // One small record inside another is too likely by chance.
            let is_thin =
                |&(first, inner): &(usize, Shape)| first == hop && (inner.known_fields < 2 || shape.is_empty());
            return Ok(streak.first().is_some_and(|first| !is_thin(first) && self.is_likely(first.1)));
        }
        let (is_longer, mut is_any_sound) = (hop < end && !shape.is_empty(), false);
        let is_familiar = self.resync.is_familiar(shape);
        while hop < end {
            match self.look(hop)? {
                Look::Whole { shape: Some(shape), .. }
                    if shape.known_fields >= 2
                        || self.resync.is_familiar(shape)
                        || shape.is_regular() && !is_familiar =>
                {
                    return Ok(false);
                }
                Look::Whole { end, shape } => (hop, is_any_sound) = (end, is_any_sound || shape.is_some()),
                _ => return Ok(true),
            }
        }
        // Hops that are all bad records, and that end well, do no harm.
        let is_harmless = hop == end && !is_any_sound && matches!(self.look(start)?, Look::Whole { shape: None, .. });
        Ok(is_longer && !is_harmless)
    }

    /// Whether the frame at `at` has the same fields as a record of this `shape`, of which some are known.
    fn is_repeated(&mut self, at: usize, shape: Shape) -> Result<bool, Stop> {
        Ok(shape.known_fields > 0 && matches!(self.look(at)?, Look::Whole { shape: Some(next), .. } if next == shape))
    }

    /// The size of the tombstones that `bytes` begin with.
    fn tombstones<'b>(&self, bytes: impl Iterator<Item = &'b u8>) -> usize {
        match self.resync.skimmer.framing {
            Framing::U32Be | Framing::U32Le => bytes.take_while(|&&byte| byte == 0xff).count() / 4 * 4,
            _ => 0,
        }
    }

    fn after_tombstones(&self, start: usize) -> usize {
        start + self.tombstones(self.data[start..].iter().take(self.resync.horizon()))
    }

    /// Where the damage from `suspect` on ends, if it may go up to `end`.
    fn before_tombstones(&self, suspect: usize, end: usize) -> usize {
        end - self.tombstones(self.data[suspect..end].iter().skip(1).rev())
    }

    /// Whether the hops from `start` on are true frames.
    fn holds(&mut self, start: usize) -> Result<bool, Stop> {
        let (mut at, mut points) = (start, 0);
        while points < ENOUGH {
            match self.look(at)? {
                Look::Whole { shape: Some(shape), .. } if shape.is_empty() && at == start => return Ok(false),
                Look::Whole { shape: Some(shape), .. } if self.resync.is_familiar(shape) && shape.known_fields >= 2 => {
                    break;
                }
                Look::Whole { end, shape: Some(Shape::FILLER) } => (at, points) = (end, points.max(1)),
                Look::Whole { end, shape: Some(shape) } => (at, points) = (end, points + self.points(shape)),
                Look::End if self.edge == Edge::Open => return self.more(at),
                Look::End => break,
                Look::Partial { end, shape: Some(shape) } => {
                    // A pause must not hold a bad record back.
                    let is_cut =
                        self.edge == Edge::Paused || self.edge == Edge::Ended && (points > 0 || shape.is_regular());
                    return match self.edge {
                        _ if is_cut => Ok(true),
                        _ if self.resync.is_too_large(at, end, self.data) => {
                            Ok(!self.resync.is_doubtful(end - at, shape))
                        }
                        Edge::Ended => Ok(false),
                        _ => self.more(end),
                    };
                }
                _ => return Ok(false),
            }
            if at - start > self.resync.horizon() {
                break;
            }
        }
        Ok(true)
    }

    /// Rules out most places at once: a streak starts with a length that isn't 0, and is under 2 GiB.
    #[inline]
    fn may_start(&self, at: usize) -> bool {
        match (self.resync.skimmer.framing, &self.data[at..]) {
            (Framing::Varint, [0, ..]) | (_, [0, 0, 0, 0, 0, ..]) => false,
            (Framing::TfRecord, [_, _, _, _, high @ ..]) => high.iter().take(4).all(|&byte| byte == 0),
            _ => true,
        }
    }

    /// The records from `start` on, if they are too good for chance.
    fn streak(&mut self, start: usize) -> Result<Option<Streak>, Stop> {
        let (mut at, mut points, mut streak) = (start, 0, Streak::new());
        while points < ENOUGH {
            match self.look(at)? {
                Look::Whole { end, shape: Some(Shape::FILLER) } => {
                    if at == start || at - start > self.resync.horizon() {
                        return Ok(None);
                    }
                    at = end;
                }
                Look::Whole { end, shape: Some(shape) } if shape.is_empty() && at > start && streak.len() < 64 => {
                    streak.push((end, shape));
                    at = end;
                }
                Look::Whole { end, shape: Some(shape) } if shape.known_fields > 0 || self.resync.is_usual(shape) => {
                    streak.push((end, shape));
                    (at, points) = (end, points + self.points(shape));
                }
                Look::End if self.edge == Edge::Open => return self.more(at),
                Look::End if points >= 2 => break,
                Look::Partial { end, shape: Some(shape) } if self.is_promising(end - at, shape) => {
                    return self.more(end);
                }
                Look::Partial { shape: Some(_), .. } if points >= 4 => break,
                _ => return Ok(None),
            }
        }
        Ok(self.resync.skimmer.parses(&self.data[start..streak[0].0]).then_some(streak))
    }

    /// Where the frame at `at` ends, by its length alone.
    fn hop_from(&mut self, at: usize) -> Option<usize> {
        self.resync.skimmer.steps += 1;
        let (framing, rest) = (self.resync.skimmer.framing, self.data.get(at..)?);
        match cut::length(framing, rest)? {
            _ if matches!(framing, Framing::U32Be | Framing::U32Le) && rest.starts_with(&[0xff; 4]) => Some(at + 4),
            Varint::Value(length, header) => {
                usize::try_from(length).ok()?.checked_add(at + header + cut::trailer_bytes(framing))
            }
            _ => None,
        }
    }

    /// Whether the hops, of which the next is `hop`, step over at least two records of the streak at `start`.
    fn steps_over(&mut self, start: usize, streak: &Streak, mut hop: Option<usize>) -> Result<bool, Stop> {
        if let Some(next) = hop.filter(|&next| next - start <= self.resync.horizon()) {
            let is_firm = match self.edge {
                Edge::Open if next > self.data.len() => return self.more(next),
                _ if next > self.data.len() => false,
                Edge::Paused => self.holds(next).unwrap_or(false),
                _ => self.holds(next)?,
            };
            if is_firm {
                // Then true frames lead to it, and those of a capture inside a field don't.
                let mut at = Some(start);
                while let Some(before) = at.filter(|&at| at < next) {
                    at = self.hop_from(before);
                }
                if at != hop {
                    return Ok(false);
                }
            }
        }
        let mut records = 0;
        for &(end, shape) in streak {
            records += usize::from(!shape.is_empty());
            while let Some(before) = hop.filter(|&hop| hop < end) {
                hop = self.hop_from(before);
            }
            if hop == Some(end) {
                return Ok(records >= 2);
            }
        }
        Ok(true)
    }

    /// Adds the hop at `at` to the trail.
    fn take_hop(&mut self, trail: &mut Trail, at: usize) -> Result<(), Stop> {
        (trail.next, trail.is_in_sound) = match self.look(at)? {
            Look::Whole { end, shape: Some(Shape::FILLER) } => (Some(self.after_tombstones(end)), true),
            Look::Whole { end, shape: Some(shape) } => {
                trail.may_be_chance |= shape.is_empty();
                (Some(end), !shape.is_empty())
            }
            Look::Whole { end, shape: None } => {
                trail.may_be_chance |= trail.hops > 0 && self.resync.skimmer.framing == Framing::Varint;
                (Some(end), false)
            }
            Look::Partial { end, shape } => {
                trail.unfinished = (shape.is_some() && !trail.may_be_chance).then_some(at);
                let may_be_noise = |shape| trail.hops > 0 && self.resync.is_doubtful(end - at, shape);
                trail.is_vouched_for = shape.is_some_and(|shape| !shape.is_empty() && !may_be_noise(shape));
                (Some(end), false)
            }
            _ => (self.hop_from(at), false),
        };
        trail.sound_bytes += trail.next.filter(|_| trail.is_in_sound).map_or(0, |end| end - at);
        trail.hops += 1;
        Ok(())
    }

    /// Tries each byte from `suspect` on, until the hops hold or a streak starts.
    fn scan(&mut self, after: usize, suspect: usize) -> Result<Review, Stop> {
        let (was_lost, has_records) = (self.resync.is_lost, self.resync.largest > 0);
        let mut trail = Trail { next: (!was_lost).then_some(suspect), may_be_chance: !has_records, ..Trail::default() };
        for at in suspect..self.data.len() {
            if trail.next == Some(at) {
                let is_mostly_sound = at - suspect > self.resync.horizon() && 2 * trail.sound_bytes > at - suspect;
                if at > suspect && (is_mostly_sound || self.holds(at)?) {
                    return Ok(Review::trust(at));
                }
                self.take_hop(&mut trail, at)?;
            } else if self.may_start(at)
                && let Some(streak) = self.streak(at)?
                && self.steps_over(at, &streak, trail.next)?
            {
                return Ok(self.resume(after, self.before_tombstones(suspect, at), &streak));
            }
            if at - suspect > self.resync.horizon() && !trail.is_in_sound {
                if let Some(start) = trail.unfinished.filter(|_| trail.is_vouched_for) {
                    return Ok(Review::trust(start + 1));
                }
                // With no good record so far, nothing says that the frames are lost.
                self.resync.is_lost = was_lost || has_records || trail.next.is_none() && trail.hops > 1;
                let passed = Review::Go { trusted: after, passed: at - after };
                return Ok(if self.resync.is_lost { passed } else { Review::trust(at) });
            }
        }
        let size = self.data.len();
        match (trail.next, self.edge) {
            (Some(end), Edge::Paused | Edge::Ended) if end == size => Ok(Review::trust(size)),
            (_, Edge::Paused) => self.more(0),
            (_, Edge::Open) => self.more(usize::MAX),
            // A last record that is cut off, or an input in another framing, has a better error of its own.
            _ if let Some(start) = trail.unfinished => Ok(Review::trust(start + 1)),
            (next, _) if trail.hops == 1 && (next.is_some() || !has_records) => Ok(Review::trust(suspect + 1)),
            _ => Ok(Review::Go { trusted: after, passed: self.before_tombstones(suspect, size) - after }),
        }
    }

    /// Passes over the bytes up to the streak at `start`.
    fn resume(&mut self, after: usize, start: usize, streak: &Streak) -> Review {
        let (first_end, first) = streak[0];
        // One byte of length is thin evidence: the end of a damaged record can pass for a record.
        let skimmer = &self.resync.skimmer;
        let is_sure = skimmer.framing != Framing::Varint
            || skimmer.is_confluent
            || self.resync.is_familiar(first)
            || streak[1..].iter().any(|(_, shape)| shape.bits == first.bits);
        let end = if is_sure { start } else { first_end };
        let header = cut::header_bytes(skimmer.framing, self.data);
        let was_cut_short = after > 0
            && skimmer.framing != Framing::TfRecord
            && self
                .resync
                .skimmer
                .open(&self.data[..start], header..start)
                .is_some_and(|shape| self.resync.is_usual(shape));
        let trusted = if was_cut_short { 0 } else { after };
        self.resync.is_lost = false;
        Review::Go { trusted, passed: end - trusted }
    }
}
