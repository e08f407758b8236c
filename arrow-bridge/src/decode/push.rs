//! Decoding one record, which is added whole or not at all.

use zeroparser::internal::{Span, check_size};
use zeroparser::{Error, ErrorKind, Frames, Reject};

use super::batch::{Full, Input, Rows};
use super::pass::{Event, Pass, State};
use super::queue::Queue;

impl State {
    #[inline]
    pub fn push(&mut self, record: &[u8]) -> Result<(), Error> {
        let is_plain = || self.path.is_none() && self.cap.is_none() && !self.batch.tells_origin();
        let queue = self.queue.get_or_insert_with(|| is_plain().then(|| Queue::new(&self.batch))?);
        if queue.as_mut().is_some_and(|queue| queue.offer(record, &mut self.batch)) {
            return Ok(());
        }
        self.push_now(record)
    }

    #[inline(never)]
    fn push_now(&mut self, record: &[u8]) -> Result<(), Error> {
        let (rows, counts) = (self.batch.rows, self.batch.counts);
        self.push_rows(record)?;
        let Some(cap) = &mut self.cap else { return Ok(()) };
        cap.admit_record(&mut self.batch, rows).inspect_err(|_| self.batch.counts = counts)
    }

    /// Decodes the pushed records that wait, as everything but a push must do first.
    pub fn settled(&mut self) -> &mut Self {
        if let Some(Some(queue)) = &mut self.queue {
            queue.drain(&mut self.batch);
        }
        self
    }

    fn push_rows(&mut self, record: &[u8]) -> Result<(), Error> {
        check_size(record)?;
        if self.path.is_some() || self.batch.tells_origin() {
            return self.push_framed(record);
        }
        let rows = Rows { spans: &[Span::new(0, record.len())], pieces: &[], origin: None };
        match self.batch.append(Input { data: record, shared: None }, rows) {
            Ok(bad) => bad.into_iter().next().map_or(Ok(()), |(_, error)| Err(error)),
            Err(Full) => Err(self.no_room()),
        }
    }

    fn push_framed(&mut self, record: &[u8]) -> Result<(), Error> {
        let frames = Frames::from_records([record])?;
        let (rows, spent, counts) = (self.batch.rows, self.batch.spent, self.batch.counts);
        // The record must stay in the batch, to be taken back whole.
        let cap = self.cap.take();
        let event = Pass::new(self, &frames).advance(self, &frames, usize::MAX, usize::MAX);
        self.cap = cap;
        let Some(event) = event else { return Ok(()) };
        self.batch.truncate(rows);
        (self.batch.spent, self.batch.counts) = (spent, counts);
        Err(match event {
            Event::Full => self.no_room(),
            Event::Rejected(reject) => self.place_in_record(&reject),
        })
    }

    /// A bad row's error, with its offset and path from the record's root.
    fn place_in_record(&self, reject: &Reject) -> Error {
        let error = reject.error().clone();
        match (reject.row(), &self.path) {
            (Some(row), Some(path)) => {
                let start = self.found.rows[row as usize].start();
                error.at(start + reject.at()).within(&path.path_to(row as usize, &self.found))
            }
            _ => error,
        }
    }

    fn no_room(&self) -> Error {
        match self.batch.rows {
            0 => self.batch.too_large(),
            _ => Error::new(
                ErrorKind::BatchFull,
                "the batch has reached the limit on its memory; flush it, and push the record again",
            ),
        }
    }
}
