//! Captures to record batches, on one thread or many, in input order.
//!
//! The input is cut into jobs, and a decoder flushes at the end of each. Where the cuts fall depends
//! on the input alone, so any number of threads gives the same batches and the same rejects.

use std::cell::Cell;
use std::{mem, thread};

use anyhow::{Context, Result, anyhow};
use arrow_array::RecordBatch;
use crossbeam_channel::{Receiver, Sender, bounded, unbounded};
use zeroparser::{Frames, Reject};
use zeroparser_arrow::{Counts, Decoder, DecoderBuilder};

use crate::captures::Captures;

use crate::table::footprint;
use crate::threads;

/// A job holds at least this much input, so that handing it over costs next to nothing.
const LEAST_JOB_BYTES: usize = 512 << 10;

/// A job ends here even if its batch has room, so that large records don't make huge batches.
const MOST_JOB_BYTES: usize = 3 << 19;

/// The same when the size of a batch was asked for.
const MOST_JOB_BYTES_FOR_ASKED_ROWS: usize = 64 << 20;

/// A worker hands over its results when they reach this size, and waits until the ones before are taken.
const PARCEL_BYTES: usize = 8 << 20;

/// A job takes a further place in the queue for each of these in its input.
const PLACE_BYTES: usize = 32 << 20;

/// What a record or a reject counts for beside its bytes.
const ITEM_BYTES: usize = 8;
const REJECT_BYTES: usize = 256;

/// The decoder's own default.
const DEFAULT_BATCH_ROWS: usize = 8192;

/// A batch, or a bad record. A bad record comes before the batch that holds its neighbours.
pub type Decoded = Result<RecordBatch, Reject>;

type Read = Result<Result<Frames, Reject>>;

pub struct Pipeline {
    pub builder: DecoderBuilder,
    /// The builder's rows in a batch, if they were asked for.
    pub batch_rows: Option<usize>,
    /// The most rows to give. Nothing after the last of them is looked at, so one thread decodes.
    pub limit: Option<u64>,
    pub threads: usize,
}

/// The captures, read to their end or to the limit, and what each decoder counted.
pub struct Finished {
    pub captures: Captures,
    pub counts: Vec<Counts>,
}

impl Pipeline {
    /// Hands every result to `consume`, on this thread. `decoder` comes from the builder.
    pub fn run(
        &self,
        captures: Captures,
        decoder: Decoder,
        mut consume: impl FnMut(Decoded) -> Result<()>,
    ) -> Result<Finished> {
        if self.threads == 1 || self.limit.is_some() {
            self.run_here(captures, decoder, &mut consume)
        } else {
            self.run_on_threads(captures, decoder, &mut consume)
        }
    }

    fn cutter(&self) -> Cutter {
        let most_bytes = if self.batch_rows.is_some() { MOST_JOB_BYTES_FOR_ASKED_ROWS } else { MOST_JOB_BYTES };
        Cutter { batch_rows: self.batch_rows.unwrap_or(DEFAULT_BATCH_ROWS), most_bytes, records: 0, bytes: 0 }
    }

    fn run_here(
        &self,
        mut captures: Captures,
        mut decoder: Decoder,
        consume: &mut impl FnMut(Decoded) -> Result<()>,
    ) -> Result<Finished> {
        let mut cutter = self.cutter();
        let left = Cell::new(self.limit.map_or(usize::MAX, |limit| limit as usize));
        let mut consume = |decoded: Decoded| {
            left.update(|left| left - decoded.as_ref().map_or(0, RecordBatch::num_rows));
            consume(decoded)
        };
        while left.get() > 0
            && let Some(read) = captures.next()
        {
            let ends_job = cutter.add(&read).is_some();
            decode(&mut decoder, read, left.get(), &mut consume)?;
            if ends_job {
                flush(&mut decoder, &mut consume)?;
            }
        }
        flush(&mut decoder, &mut consume)?;
        Ok(Finished { captures, counts: vec![decoder.counts()] })
    }

    /// The threads are not scoped: after an error the process ends, even while the reader waits on a pipe.
    fn run_on_threads(
        &self,
        captures: Captures,
        decoder: Decoder,
        consume: &mut impl FnMut(Decoded) -> Result<()>,
    ) -> Result<Finished> {
        let (places, in_order) = bounded(self.threads);
        let (jobs, waiting) = unbounded();
        let dealer = Dealer {
            cutter: self.cutter(),
            builder: self.builder.clone(),
            spare: Some(decoder),
            most_workers: self.threads,
            workers: Vec::new(),
            jobs,
            waiting,
            places,
        };
        let dealer = threads::builder().spawn(|| dealer.deal(captures)).context("can't start a thread")?;
        for parcels in in_order.into_iter().flatten() {
            parcels
                .into_iter()
                .try_for_each(|parcel: Result<Vec<_>>| parcel?.into_iter().try_for_each(&mut *consume))?;
        }
        join(dealer)?
    }
}

fn decode(
    decoder: &mut Decoder,
    read: Read,
    most_rows: usize,
    consume: &mut impl FnMut(Decoded) -> Result<()>,
) -> Result<()> {
    match read? {
        Ok(frames) => decoder.decode_up_to(&frames, most_rows).try_for_each(consume),
        Err(reject) => consume(Err(reject)),
    }
}

fn flush(decoder: &mut Decoder, consume: &mut impl FnMut(Decoded) -> Result<()>) -> Result<()> {
    decoder.flush().into_iter().try_for_each(|batch| consume(Ok(batch)))
}

fn join<T>(thread: thread::JoinHandle<T>) -> Result<T> {
    thread.join().map_err(|_| anyhow!("a thread failed"))
}

/// Finds the ends of jobs.
struct Cutter {
    batch_rows: usize,
    most_bytes: usize,
    records: usize,
    bytes: usize,
}

impl Cutter {
    /// Counts `read` into the job, and gives the job's size if it ends there.
    fn add(&mut self, read: &Read) -> Option<usize> {
        match read {
            Ok(Ok(frames)) => {
                self.records += frames.len();
                self.bytes += frames.buffer().len() + ITEM_BYTES * frames.len();
            }
            Ok(Err(reject)) => self.bytes += REJECT_BYTES + reject.payload().len(),
            Err(_) => {}
        }
        let is_full = self.records >= self.batch_rows && self.bytes >= LEAST_JOB_BYTES;
        (is_full || self.bytes >= self.most_bytes).then(|| {
            self.records = 0;
            mem::take(&mut self.bytes)
        })
    }
}

type Parcel = Result<Vec<Decoded>>;

struct Job {
    reads: Vec<Read>,
    results: Sender<Parcel>,
}

/// Reads the input and deals its jobs to workers, which start as they are needed.
struct Dealer {
    cutter: Cutter,
    builder: DecoderBuilder,
    spare: Option<Decoder>,
    most_workers: usize,
    workers: Vec<thread::JoinHandle<Counts>>,
    jobs: Sender<Job>,
    waiting: Receiver<Job>,
    /// Each job's results, in input order. This queue is what bounds the work under way.
    places: Sender<Option<Receiver<Parcel>>>,
}

impl Dealer {
    fn deal(mut self, mut captures: Captures) -> Result<Finished> {
        let mut reads = Vec::new();
        for read in &mut captures {
            let (size, is_fatal) = (self.cutter.add(&read), read.is_err());
            reads.push(read);
            if is_fatal {
                break;
            }
            if let Some(size) = size {
                self.submit(mem::take(&mut reads), size)?;
            }
        }
        if !reads.is_empty() {
            self.submit(reads, 0)?;
        }
        drop((self.jobs, self.places));
        Ok(Finished { captures, counts: self.workers.into_iter().map(join).collect::<Result<_>>()? })
    }

    fn submit(&mut self, reads: Vec<Read>, size: usize) -> Result<()> {
        if self.workers.len() < self.most_workers {
            let decoder = self.spare.take().map_or_else(|| self.builder.build(), Ok)?;
            let waiting = self.waiting.clone();
            self.workers.push(threads::builder().spawn(|| work(decoder, waiting)).context("can't start a thread")?);
        }
        let (results, parcels) = bounded(1);
        let is_taken = self.places.send(Some(parcels)).is_ok()
            && self.jobs.send(Job { reads, results }).is_ok()
            && (0..size / PLACE_BYTES).all(|_| self.places.send(None).is_ok());
        is_taken.then_some(()).context("the run has ended")
    }
}

fn work(mut decoder: Decoder, jobs: Receiver<Job>) -> Counts {
    for Job { reads, results } in jobs {
        let (mut parcel, mut size) = (Vec::new(), 0);
        let mut add = |decoded: Decoded| {
            size += decoded.as_ref().map_or_else(|reject| REJECT_BYTES + reject.payload().len(), footprint);
            parcel.push(decoded);
            if size >= PARCEL_BYTES {
                size = 0;
                results.send(Ok(mem::take(&mut parcel))).ok().context("the run has ended")?;
            }
            Ok(())
        };
        let outcome = reads.into_iter().try_for_each(|read| decode(&mut decoder, read, usize::MAX, &mut add));
        let outcome = outcome.and_then(|()| flush(&mut decoder, &mut add));
        // Nobody is listening once the run has ended.
        let _ = results.send(Ok(parcel));
        if let Err(error) = outcome {
            let _ = results.send(Err(error));
        }
    }
    decoder.counts()
}
