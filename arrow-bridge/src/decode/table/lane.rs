//! Scratch space that holds one field of a chunk's messages.

use zeroparser::internal::Span;
use zeroparser::internal::wire::Messages;

use crate::decode::block::{CHUNK, Chunk};

/// The parts of a [`Chunk`]. Everything is zero or empty between chunks.
pub(super) struct Lane {
    pub cells: [u64; CHUNK],
    pub present: [u8; CHUNK],
    pub pieces: Vec<(u8, Span)>,
    pub runs: Vec<u64>,
}

impl Lane {
    #[cold]
    fn new() -> Box<Self> {
        Box::new(Self { cells: [0; CHUNK], present: [0; CHUNK], pieces: Vec::new(), runs: Vec::new() })
    }

    #[inline]
    pub fn set(&mut self, row: u8, cell: u64) {
        self.cells[usize::from(row)] = cell;
        self.present[usize::from(row)] = 1;
    }

    /// The messages at `spans`, with this lane as the place for their next field.
    pub fn messages<'a>(&'a mut self, spans: &'a [u64], cursors: &'a mut [u32]) -> Messages<'a> {
        Messages { spans, cursors, cells: &mut self.cells, present: &mut self.present }
    }

    /// Sets the rows that are `present`, which hold zero or the same cell. The other `cells` are zero.
    #[inline]
    pub fn add(&mut self, present: &[u8], cells: impl Iterator<Item = u64>) {
        self.present.iter_mut().zip(present).for_each(|(is_set, is_present)| *is_set |= is_present);
        self.cells[..present.len()].iter_mut().zip(cells).for_each(|(cell, bits)| *cell |= bits);
    }

    pub fn chunk(&self, first: usize, rows: usize) -> Chunk<'_> {
        Chunk {
            first,
            cells: &self.cells[..rows],
            present: &self.present[..rows],
            pieces: &self.pieces,
            runs: &self.runs,
        }
    }

    pub fn clear(&mut self, rows: usize) {
        self.cells[..rows].fill(0);
        self.present[..rows].fill(0);
        self.pieces.clear();
        self.runs.clear();
    }
}

/// A table's lanes. Each is made when a message first has its field.
pub(super) struct Lanes {
    /// Those that the chunk has used so far.
    touched: Vec<Option<Box<Lane>>>,
    /// The others. A flag in each lane would be written for every field, and take a line of the cache to itself.
    idle: Vec<Option<Box<Lane>>>,
    bin: Option<Box<Lane>>,
}

impl Lanes {
    pub fn new(count: usize) -> Self {
        let none = || std::iter::repeat_with(|| None).take(count).collect();
        Self { touched: none(), idle: none(), bin: None }
    }

    pub fn is_touched(&self, index: u32) -> bool {
        self.touched[index as usize].is_some()
    }

    #[inline]
    pub fn touch(&mut self, index: u32) -> &mut Lane {
        self.touched[index as usize].get_or_insert_with(|| self.idle[index as usize].take().unwrap_or_else(Lane::new))
    }

    /// A lane that nothing reads, for fields that are skipped.
    pub fn bin(&mut self) -> &mut Lane {
        self.bin.get_or_insert_with(Lane::new)
    }

    /// The same, for a list, which adds to what its lane has.
    pub fn empty_bin(&mut self) -> &mut Lane {
        self.bin().clear(CHUNK);
        self.bin()
    }

    /// The lanes that were touched since the last call, with their indexes.
    pub fn take_touched(&mut self) -> impl Iterator<Item = (usize, &mut Lane)> {
        let places = self.touched.iter_mut().zip(&mut self.idle).enumerate();
        places.filter_map(|(index, (touched, idle))| Some((index, &mut **idle.insert(touched.take()?))))
    }
}
