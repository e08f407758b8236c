//! Takes what the pipeline decodes, and finds where commits end.
//!
//! The pipeline says where a record ends only after many. Most of its jobs are taken whole. One that has too many rows
//! for the commit, or a bad record that ends the run, is decoded again here, in parts that end on the right record.

use std::mem;

use anyhow::{Result, bail};
use arrow_array::RecordBatch;
use zeroparser::{Frames, Reject};
use zeroparser_arrow::{Decoder, DecoderBuilder};
use zeroparser_cli::terminal;
use zeroparser_tables::internal::footprint;
use zeroparser_tables::{Canceller, Event};

use super::destination::Destination;
use super::manifest::Position;
use super::source::Step;
use crate::sink::Fit;

/// One record can have any number of rows. Past this size they are written before the job's end, if no limit forbids.
const HELD_BYTES: usize = 64 << 20;

/// The error that ends a pass when the run has been told to stop.
#[derive(Debug)]
pub struct Stopped;

impl std::fmt::Display for Stopped {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the run was stopped")
    }
}

impl std::error::Error for Stopped {}

pub struct Intake<'a> {
    destination: &'a mut Destination,
    fit: &'a Fit,
    builder: &'a DecoderBuilder,
    most_rows: Option<u64>,
    stop: &'a Canceller,
    job: Decoded,
    /// Made when a job is first decoded again.
    decoder: Option<Decoder>,
    /// A guess at the rows of one record.
    rows_each: u64,
}

#[derive(Default)]
struct Decoded {
    batches: Vec<RecordBatch>,
    bytes: usize,
    /// It includes the rows that have been written already.
    rows: u64,
    is_partly_written: bool,
    rejects: Vec<Reject>,
}

impl Decoded {
    fn add(&mut self, decoded: Result<RecordBatch, Reject>) {
        match decoded {
            Ok(batch) => {
                self.rows += batch.num_rows() as u64;
                self.bytes += footprint(&batch);
                self.batches.push(batch);
            }
            Err(reject) => self.rejects.push(reject.reworded(terminal::flag)),
        }
    }
}

impl<'a> Intake<'a> {
    pub fn new(
        destination: &'a mut Destination,
        (builder, fit): (&'a DecoderBuilder, &'a Fit),
        most_rows: Option<u64>,
        stop: &'a Canceller,
    ) -> Self {
        Self { destination, fit, builder, most_rows, stop, job: Decoded::default(), decoder: None, rows_each: 1 }
    }

    pub fn take(&mut self, event: Event<Step>) -> Result<()> {
        match event {
            Event::Batch(batch) => self.job.add(Ok(batch)),
            Event::Reject(reject) => self.job.add(Err(reject)),
            Event::Flushed(steps) => {
                let job = mem::take(&mut self.job);
                return self.end_job(job, &steps);
            }
            _ => {}
        }
        if self.job.bytes > HELD_BYTES && self.most_rows.is_none() && self.fatal(&self.job).is_none() {
            (self.job.bytes, self.job.is_partly_written) = (0, true);
            mem::take(&mut self.job.batches).iter().try_for_each(|batch| self.destination.write(self.fit, batch))?;
        }
        Ok(())
    }

    fn end_job(&mut self, job: Decoded, steps: &[Step]) -> Result<()> {
        match self.fatal(&job) {
            Some(reject) if job.is_partly_written => Err(stop_at(reject)),
            None if job.rows <= self.room() => {
                job.batches.iter().try_for_each(|batch| self.destination.write(self.fit, batch))?;
                let count = |step: &Step| step.records.as_ref().map_or(1, Frames::len);
                let reached = steps.iter().map(|step| (&*step.work, step.position.clone(), count(step)));
                self.destination.reach(reached, &job.rejects)?;
                self.commit_if_due()
            }
            _ => steps.iter().try_for_each(|step| self.take_in_parts(step)),
        }
    }

    /// The first bad record, if it ends the run.
    fn fatal<'d>(&self, decoded: &'d Decoded) -> Option<&'d Reject> {
        decoded.rejects.first().filter(|_| self.destination.rejects.is_none())
    }

    /// How many more rows the commit may have.
    fn room(&self) -> u64 {
        self.most_rows.map_or(u64::MAX, |most| most.saturating_sub(self.destination.sink.rows()))
    }

    fn commit_if_due(&mut self) -> Result<()> {
        if self.room() == 0 { self.destination.commit() } else { self.destination.commit_if_due() }
    }

    fn take_in_parts(&mut self, step: &Step) -> Result<()> {
        let frames = match &step.records {
            Ok(frames) => frames,
            Err(reject) => {
                let mut part = Decoded::default();
                part.add(Err(reject.clone()));
                return match self.fatal(&part) {
                    Some(reject) => Err(stop_at(reject)),
                    None => {
                        self.destination.reach([(&*step.work, step.position.clone(), 1)].into_iter(), &part.rejects)
                    }
                };
            }
        };
        let (mut start, mut most) = (0, usize::MAX);
        loop {
            if self.stop.is_cancelled() && self.most_rows.is_some() {
                bail!(Stopped);
            }
            let guess = usize::try_from(self.room() / self.rows_each).unwrap_or(usize::MAX).clamp(1, most);
            let count = guess.min(frames.len() - start);
            let part = self.decode(&frames.slice(start..start + count))?;
            self.rows_each = part.rows.div_ceil(count.max(1) as u64).max(1);
            if let Some(reject) = self.fatal(&part) {
                let first = part.rejects.iter().map(Reject::record).min().unwrap_or(reject.record());
                most = frames.iter().skip(start).take_while(|frame| frame.record() < first).count();
                if most == 0 {
                    return Err(stop_at(part.rejects.iter().find(|reject| reject.record() == first).unwrap_or(reject)));
                }
            } else if part.rows > self.room() && count > 1 {
                most = count - 1;
            } else {
                if part.rows > self.room() {
                    self.destination.commit()?;
                }
                (start, most) = (start + count, usize::MAX);
                // A fingerprint may cover more than has been landed.
                let position = frames.get(start).map_or_else(
                    || step.position.clone(),
                    |next| {
                        let offset = step.position.offset.map(|_| next.offset());
                        Position { records: next.record(), offset, stamp: None, ..step.position.clone() }
                    },
                );
                part.batches.iter().try_for_each(|batch| self.destination.write(self.fit, batch))?;
                self.destination.reach([(&*step.work, position, count)].into_iter(), &part.rejects)?;
                self.commit_if_due()?;
                if start == frames.len() {
                    return Ok(());
                }
            }
        }
    }

    fn decode(&mut self, frames: &Frames) -> Result<Decoded> {
        let mut decoder = self.decoder.take().map_or_else(|| self.builder.build(), Ok)?;
        let mut decoded = Decoded::default();
        decoder.decode(frames).for_each(|item| decoded.add(item));
        decoder.flush().into_iter().for_each(|batch| decoded.add(Ok(batch)));
        self.decoder = Some(decoder);
        Ok(decoded)
    }
}

fn stop_at(reject: &Reject) -> anyhow::Error {
    zeroparser_cli::exit::with_hint(reject, "--rejects LOCATION keeps bad records in a second table, and goes on")
}
