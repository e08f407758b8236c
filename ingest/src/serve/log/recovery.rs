//! Opening a log, whatever happened to the run before.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use parking_lot::{Condvar, Mutex, RwLock};

use super::format::{Heading, LAST_SYNC, LastSync, MANIFEST, Manifest, first_record, segment_name, segment_number};
use super::lane::{Entry, Extent, Held};
use super::segments::{Segment, Segments};
use super::trim::aside_name;
use super::{Disk, Label, Log, damaged_at};
use crate::serve::budget::Budget;

const LARGEST_SEGMENT: u64 = 64 << 20;

/// What the files hold.
#[derive(Default)]
struct Survey {
    segments: BTreeMap<u64, Segment>,
    next_segment: u64,
    /// By their ids.
    lanes: BTreeMap<String, Surveyed>,
}

struct Surveyed {
    label: Label,
    released: u64,
    /// By their first rows.
    entries: BTreeMap<u64, (Range<u64>, Extent)>,
}

impl Log {
    /// Opens or starts a log of about `size` bytes at most, which keeps up to `cache` bytes of rows in memory too.
    pub fn open(disk: Box<dyn Disk>, size: usize, cache: usize) -> Result<Self> {
        let within = format!("the log {}", disk.path().display());
        let names: BTreeSet<_> = disk.list().context(within.clone())?.into_iter().collect();
        let survey = Survey::of(&*disk, &names).context(within.clone())?;
        let last_sync = if names.contains(LAST_SYNC) { disk.open(LAST_SYNC) } else { disk.create(LAST_SYNC) };
        let segments = Segments {
            all: survey.segments,
            next_number: survey.next_segment,
            open: None,
            last_sync: last_sync.context(within.clone())?,
            full_bytes: LARGEST_SEGMENT.min(size as u64 / 32),
        };
        let log = Self {
            trimming: RwLock::new(()),
            segments: Mutex::new(segments),
            lanes: Mutex::default(),
            queue: Mutex::default(),
            queued: Condvar::new(),
            disk,
            // The rest of the size is for the slack, and for the segments at either end.
            room: Budget::new(size / 3 * 2),
            cache: Budget::new(cache),
            slack: size as u64 / 4,
            failure: Default::default(),
        };
        survey.lanes.into_values().try_for_each(|lane| log.restore(lane, &names)).context(within)?;
        log.trim().map(|()| log)
    }

    fn restore(&self, Surveyed { label, released, entries }: Surveyed, names: &BTreeSet<String>) -> Result<()> {
        let lane = self.add_lane(label, Held { released, end: released, is_closed: true, ..Held::default() });
        let mut held = lane.held.lock();
        for (rows, place) in entries.into_values() {
            if rows.start > held.end || rows.start < held.end && !held.entries.is_empty() {
                let (table, row, name) = (&lane.label.table, held.end, segment_name(place.segment));
                bail!("the entry with row {row} for {table} is missing, before byte {} of {name}", place.offset);
            }
            held.end = rows.end;
            let room = lane.room.force(place.bytes);
            held.entries.push_back(Entry { rows, place, since: Instant::now(), cached: None, _room: room });
        }
        drop(held);
        // The run ended while it was setting rows aside. They are still in the log, and may yet fit their table.
        let unfinished = aside_name(&lane);
        if names.contains(&unfinished) {
            self.disk.remove(&unfinished).with_context(|| format!("can't remove {unfinished}"))?;
        }
        Ok(())
    }
}

impl Survey {
    fn of(disk: &dyn Disk, names: &BTreeSet<String>) -> Result<Self> {
        let read = |name: &str| {
            let bytes = names.contains(name).then(|| disk.open(name)?.read_all());
            bytes.transpose().with_context(|| format!("can't read {name}"))
        };
        let present: BTreeSet<_> = names.iter().filter_map(|name| segment_number(name)).collect();
        let manifest = match read(MANIFEST)? {
            Some(bytes) => Manifest::read(&bytes).context("can't use its manifest")?,
            None if present.is_empty() => Manifest::default(),
            None => bail!("its manifest is missing"),
        };
        let mut synced = manifest.segments.clone();
        if let Some(LastSync { segment, bytes }) = read(LAST_SYNC)?.as_deref().and_then(LastSync::read)
            && (segment >= manifest.next_segment || synced.contains_key(&segment))
        {
            synced.entry(segment).and_modify(|known| *known = bytes.max(*known)).or_insert(bytes);
        }
        let last = present.iter().chain(synced.keys()).max();
        let next_segment = last.map_or(0, |last| last.saturating_add(1)).max(manifest.next_segment);

        let mut survey = Self { next_segment, ..Self::default() };
        // The others were about to be removed.
        survey.segments.extend(present.iter().map(|&number| (number, Segment::default())));
        for number in manifest.segments.keys().copied().chain(manifest.next_segment..next_segment) {
            let name = segment_name(number);
            let bytes = read(&name)?.with_context(|| format!("{name} is missing"))?;
            let (whole, synced) =
                (survey.scan(number, &bytes, &manifest)?, synced.get(&number).map_or(0, |&n| n as usize));
            let is_last = number + 1 == next_segment;
            let damage = Extent { segment: number, offset: whole as u64, bytes: 0 };
            ensure!(whole >= synced && (is_last || whole == bytes.len()), damaged_at(damage));
            if is_last && bytes.len() > synced {
                // After a failed sync the system may show bytes that it will never write, unless they are written again.
                let settle = || {
                    let mut file = disk.open(&name)?;
                    file.write_at(synced as u64, &[&bytes[synced..whole]])?;
                    file.truncate(whole as u64)?;
                    file.sync()
                };
                settle().with_context(|| format!("can't cut off the tail of {name}"))?;
            }
        }
        Ok(survey)
    }

    /// Notes the entries that a segment starts with, and gives their size.
    fn scan(&mut self, number: u64, bytes: &[u8], manifest: &Manifest) -> Result<usize> {
        let mut offset = 0;
        while let Some(record) = first_record(&bytes[offset..]) {
            let place = Extent { segment: number, offset: offset as u64, bytes: record.len() };
            let Heading { label, rows, .. } = Heading::read(record).with_context(|| damaged_at(place))?;
            self.segments.entry(number).or_default().add(&label.id, place.bytes);
            let released = manifest.released.get(&label.id).copied().unwrap_or(0);
            let lane =
                self.lanes.entry(label.id.clone()).or_insert(Surveyed { label, released, entries: BTreeMap::new() });
            let unneeded = match rows.end <= released {
                true => Some(place),
                false => lane.entries.insert(rows.start, (rows, place)).map(|(_, earlier_copy)| earlier_copy),
            };
            if let Some(place) = unneeded {
                self.segments.entry(place.segment).or_default().live -= place.bytes as u64;
            }
            offset += record.len();
        }
        Ok(offset)
    }
}
