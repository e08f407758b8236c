//! A disk in memory that fails the step it is told to, and that loses or tears what wasn't synced when its power is cut.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use fastrand::Rng;
use parking_lot::Mutex;

use super::disk::{Disk, DiskFile};

/// A power cut decides for each piece of this size. A real sector is larger, and would tear less.
const SECTOR: usize = 16;

/// Clones are the same disk.
#[derive(Clone)]
pub struct Simulated(Arc<Mutex<State>>);

#[derive(Clone)]
struct State {
    files: Vec<Content>,
    names: BTreeMap<String, usize>,
    durable_names: BTreeMap<String, usize>,
    /// The changes of names since the folder's last sync. Each happens whole or not at all.
    unsynced_names: Vec<Vec<(String, Option<usize>)>>,
    /// How many more steps succeed before one fails.
    fuse: Option<usize>,
    has_failed: bool,
    syncs: usize,
    rng: Rng,
}

#[derive(Clone, Default)]
struct Content {
    shown: Vec<u8>,
    durable: Vec<u8>,
    dirty: Vec<Range<usize>>,
}

struct Handle(Simulated, usize);

impl Simulated {
    pub fn new(seed: u64) -> Self {
        let (files, names, durable_names, unsynced_names) = Default::default();
        let rng = Rng::with_seed(seed);
        let state = State { files, names, durable_names, unsynced_names, fuse: None, has_failed: false, syncs: 0, rng };
        Self(Arc::new(Mutex::new(state)))
    }

    /// Another disk that starts as this one is.
    pub fn fork(&self) -> Self {
        Self(Arc::new(Mutex::new(self.0.lock().clone())))
    }

    /// Fails one step, after this many more. A step is any write or sync, of a file or of the folder.
    pub fn fail_after(&self, steps: usize) {
        self.0.lock().fuse = Some(steps);
    }

    /// Whether that step was reached. No later one fails.
    pub fn disarm(&self) -> bool {
        let mut state = self.0.lock();
        state.fuse = None;
        std::mem::take(&mut state.has_failed)
    }

    /// How many times a file has been synced.
    pub fn syncs(&self) -> usize {
        self.0.lock().syncs
    }

    pub fn cut_power(&self) {
        let State { files, names, durable_names, unsynced_names, rng, .. } = &mut *self.0.lock();
        unsynced_names.drain(..).filter(|_| rng.bool()).for_each(|change| apply(durable_names, &change));
        *names = durable_names.clone();
        for file in files {
            let (before, after) = (file.durable.len(), file.shown.len());
            let size = [before, after, after, rng.usize(before.min(after)..=before.max(after))][rng.usize(..4)];
            let survival = [0.0, 0.5, 0.98, 1.0][rng.usize(..4)];
            file.persist(size, || rng.f64() < survival);
            file.shown = file.durable.clone();
        }
    }

    /// The files as a reader sees them.
    pub fn files(&self) -> BTreeMap<String, Vec<u8>> {
        let state = self.0.lock();
        state.names.iter().map(|(name, &file)| (name.clone(), state.files[file].shown.clone())).collect()
    }

    /// Replaces a file, behind the log's back.
    pub fn put(&self, name: &str, bytes: &[u8]) {
        self.create(name).and_then(|mut file| file.write_at(0, &[bytes])).unwrap();
    }

    fn change_names(&self, change: Vec<(String, Option<usize>)>) -> io::Result<()> {
        let mut state = self.0.lock();
        state.step()?;
        apply(&mut state.names, &change);
        state.unsynced_names.push(change);
        Ok(())
    }

    fn find(&self, name: &str) -> io::Result<usize> {
        self.0.lock().names.get(name).copied().ok_or(io::ErrorKind::NotFound.into())
    }
}

fn apply(names: &mut BTreeMap<String, usize>, change: &[(String, Option<usize>)]) {
    for (name, file) in change {
        match file {
            Some(file) => names.insert(name.clone(), *file),
            None => names.remove(name),
        };
    }
}

impl State {
    fn step(&mut self) -> io::Result<()> {
        let fails = self.fuse == Some(0);
        self.fuse = self.fuse.and_then(|steps| steps.checked_sub(1));
        self.has_failed |= fails;
        if fails { Err(io::Error::other("the disk failed")) } else { Ok(()) }
    }
}

impl Content {
    fn persist(&mut self, size: usize, mut survives: impl FnMut() -> bool) {
        self.durable.resize(size, 0);
        for range in self.dirty.drain(..) {
            let end = range.end.min(size).min(self.shown.len());
            for start in (range.start..end).step_by(SECTOR).filter(|_| survives()) {
                let sector = start..end.min(start + SECTOR);
                self.durable[sector.clone()].copy_from_slice(&self.shown[sector]);
            }
        }
    }
}

impl Disk for Simulated {
    fn path(&self) -> &Path {
        Path::new("simulated")
    }

    fn list(&self) -> io::Result<Vec<String>> {
        Ok(self.0.lock().names.keys().cloned().collect())
    }

    fn open(&self, name: &str) -> io::Result<Box<dyn DiskFile>> {
        Ok(Box::new(Handle(self.clone(), self.find(name)?)))
    }

    fn create(&self, name: &str) -> io::Result<Box<dyn DiskFile>> {
        if let Ok(mut file) = self.open(name) {
            return file.truncate(0).map(|()| file);
        }
        let file = {
            let files = &mut self.0.lock().files;
            files.push(Content::default());
            files.len() - 1
        };
        self.change_names(vec![(name.into(), Some(file))])?;
        self.open(name)
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        self.change_names(vec![(from.into(), None), (to.into(), Some(self.find(from)?))])
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        self.find(name).and_then(|_| self.change_names(vec![(name.into(), None)]))
    }

    fn sync(&self) -> io::Result<()> {
        let mut state = self.0.lock();
        state.step()?;
        (state.durable_names, state.unsynced_names) = (state.names.clone(), Vec::new());
        Ok(())
    }
}

impl DiskFile for Handle {
    fn size(&self) -> io::Result<u64> {
        Ok(self.0.0.lock().files[self.1].shown.len() as u64)
    }

    fn read_at(&mut self, offset: u64, length: usize) -> io::Result<Vec<u8>> {
        let state = self.0.0.lock();
        let rest = state.files[self.1].shown.get(offset as usize..).unwrap_or_default();
        Ok(rest[..length.min(rest.len())].to_vec())
    }

    /// A write that fails has done some of its work.
    fn write_at(&mut self, offset: u64, parts: &[&[u8]]) -> io::Result<()> {
        let (mut state, bytes) = (self.0.0.lock(), parts.concat());
        let outcome = state.step();
        let length = if outcome.is_ok() { bytes.len() } else { state.rng.usize(..=bytes.len()) };
        let (file, range) = (&mut state.files[self.1], offset as usize..offset as usize + length);
        file.shown.resize(range.end.max(file.shown.len()), 0);
        file.shown[range.clone()].copy_from_slice(&bytes[..length]);
        file.dirty.push(range);
        outcome
    }

    fn truncate(&mut self, size: u64) -> io::Result<()> {
        let mut state = self.0.0.lock();
        state.step().map(|()| state.files[self.1].shown.resize(size as usize, 0))
    }

    /// As on Linux, what a failed sync didn't write is still shown, and no later sync writes it.
    fn sync(&mut self) -> io::Result<()> {
        let mut state = self.0.0.lock();
        let outcome = state.step();
        state.syncs += 1;
        let file = &mut state.files[self.1];
        file.persist(if outcome.is_ok() { file.shown.len() } else { file.durable.len() }, || outcome.is_ok());
        outcome
    }
}
