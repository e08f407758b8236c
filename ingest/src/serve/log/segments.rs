//! The files that entries are appended to.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};

use super::disk::{Disk, DiskFile};
use super::format::{LastSync, segment_name};
use super::lane::Extent;

pub(super) struct Segments {
    pub all: BTreeMap<u64, Segment>,
    pub next_number: u64,
    /// The segment that is being filled, which is the one before `next_number`. A run never adds to an earlier run's.
    pub open: Option<Box<dyn DiskFile>>,
    pub last_sync: Box<dyn DiskFile>,
    /// The size at which a segment is full.
    pub full_bytes: u64,
}

#[derive(Default)]
pub(super) struct Segment {
    /// All of them are synced.
    pub bytes: u64,
    /// The bytes of the entries that are still needed.
    pub live: u64,
    pub lanes: BTreeSet<String>,
}

impl Segment {
    pub fn add(&mut self, lane: &str, bytes: usize) {
        self.bytes += bytes as u64;
        self.live += bytes as u64;
        if !self.lanes.contains(lane) {
            self.lanes.insert(lane.to_owned());
        }
    }
}

impl Segments {
    /// Writes records, each with its lane's id, and syncs them. Gives their places.
    pub fn append(&mut self, disk: &dyn Disk, records: &[(&str, &[u8])]) -> Result<Vec<Extent>> {
        let number = self.next_number - u64::from(self.open.is_some());
        self.try_append(disk, number, records).with_context(|| format!("can't write {}", segment_name(number)))
    }

    fn try_append(&mut self, disk: &dyn Disk, number: u64, records: &[(&str, &[u8])]) -> Result<Vec<Extent>> {
        let mut file = match self.open.take() {
            Some(file) => file,
            None => disk.create(&segment_name(number)).and_then(|file| disk.sync().map(|()| file))?,
        };
        self.next_number = number + 1;
        let segment = self.all.entry(number).or_default();
        file.write_at(segment.bytes, &records.iter().map(|(_, record)| *record).collect::<Vec<_>>())?;
        file.sync().context("the sync failed")?;
        let place = |&(lane, record): &(&str, &[u8])| {
            let place = Extent { segment: number, offset: segment.bytes, bytes: record.len() };
            segment.add(lane, record.len());
            place
        };
        let places = records.iter().map(place).collect();
        self.last_sync.write_at(0, &[&LastSync { segment: number, bytes: segment.bytes }.to_record()])?;
        self.open = (segment.bytes < self.full_bytes).then_some(file);
        Ok(places)
    }

    /// Notes that the entry at `place` is no longer needed.
    pub fn free(&mut self, place: Extent) {
        self.all.entry(place.segment).and_modify(|segment| segment.live -= place.bytes as u64);
    }

    pub fn open_number(&self) -> Option<u64> {
        self.open.as_ref().map(|_| self.next_number - 1)
    }
}
