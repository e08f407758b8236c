//! The pipeline's order, positions, timer and cancellation.

use std::ops::Range;
use std::sync::mpsc;
use std::time::Duration;

use arrow_array::cast::AsArray;
use arrow_array::types::UInt32Type;
use zeroparser::{Frames, Schema};
use zeroparser_arrow::DecoderBuilder;
use zeroparser_tables::{Canceller, Chunk, Error, ErrorKind, Event, Pipeline};

fn pipeline() -> Pipeline {
    let schema = Schema::from_sources([("a.proto", "syntax = 'proto3'; message M { fixed32 n = 1; }")]).unwrap();
    Pipeline::new(DecoderBuilder::new(&schema.message("M").unwrap()))
}

/// Records that hold these numbers, with the next number as the position. Every thousandth is cut short.
fn chunk(numbers: Range<u32>) -> Result<Chunk<u32>, Error> {
    let record = |n: u32| [&[0x0d][..], &n.to_le_bytes()[..if n % 1000 == 999 { 2 } else { 4 }]].concat();
    Ok((Ok(Frames::from_records(numbers.clone().map(record)).unwrap()), numbers.end))
}

#[derive(Default)]
struct Seen {
    rows: Vec<u32>,
    rejects: u32,
    flushes: Vec<u32>,
}

impl Seen {
    fn add(&mut self, event: Event<u32>) -> Result<(), Error> {
        match event {
            Event::Batch(batch) => self.rows.extend(batch["n"].as_primitive::<UInt32Type>().values()),
            Event::Reject(_) => self.rejects += 1,
            Event::Flushed(positions) => {
                let reached = *positions.last().unwrap();
                assert_eq!(self.rows.len() as u32 + self.rejects, reached);
                self.flushes.push(reached);
            }
            _ => {}
        }
        Ok(())
    }
}

#[test]
fn a_position_follows_exactly_the_records_before_it_on_any_number_of_threads() {
    let flushes = [1, 2, 5].map(|threads| {
        let mut seen = Seen::default();
        let source = (0..40).map(|index| chunk(index * 5000..(index + 1) * 5000));
        pipeline().with_threads(threads).run(source, |event| seen.add(event)).unwrap();
        assert!(seen.rows.iter().copied().eq((0..200_000).filter(|n| n % 1000 != 999)));
        assert_eq!((seen.rejects, seen.flushes.last()), (200, Some(&200_000)));
        seen.flushes
    });
    assert!(flushes[0].len() > 2 && flushes[0] == flushes[1] && flushes[0] == flushes[2]);
}

#[test]
fn the_timer_hands_on_records_while_the_source_blocks() {
    for pipeline in [pipeline().with_threads(1), pipeline().with_threads(3), pipeline().with_limit(100)] {
        let (sender, source) = mpsc::channel();
        sender.send(chunk(0..3)).unwrap();
        let (mut seen, mut sender) = (Seen::default(), Some(sender));
        let consume = |event| {
            // The source goes on only once the first records have come out.
            if matches!(event, Event::Flushed(_))
                && let Some(sender) = sender.take()
            {
                sender.send(chunk(3..3)).and_then(|()| sender.send(chunk(3..5))).unwrap();
            }
            seen.add(event)
        };
        pipeline.with_flush_interval(Duration::from_millis(5)).run(source.into_iter(), consume).unwrap();
        assert_eq!((seen.rows, seen.flushes[0]), (vec![0, 1, 2, 3, 4], 3));
    }
}

#[test]
fn a_cancelled_run_hands_on_what_it_took_and_leaves_a_blocked_source() {
    let (canceller, mut seen) = (Canceller::new(), Seen::default());
    let (_open, blocked) = mpsc::channel();
    let cancel = canceller.clone();
    let source = [chunk(0..4)].into_iter().chain(std::iter::from_fn(move || {
        cancel.cancel();
        blocked.recv().ok()
    }));
    let finished = pipeline().with_canceller(&canceller).run(source, |event| seen.add(event)).unwrap();
    assert_eq!((seen.rows, seen.flushes), (vec![0, 1, 2, 3], vec![4]));
    assert!(finished.source.is_none());
}

#[test]
fn a_cancelled_run_stops_an_endless_source() {
    let (canceller, mut seen) = (Canceller::new(), Seen::default());
    let source = (0..).map(|index| chunk(index * 5000..(index + 1) * 5000));
    let consume = |event| {
        canceller.cancel();
        seen.add(event)
    };
    pipeline().with_canceller(&canceller).run(source, consume).unwrap();
    assert_eq!(seen.flushes.last(), Some(&(seen.rows.len() as u32 + seen.rejects)));
}

#[test]
fn a_failed_source_ends_the_run_after_the_records_before_it() {
    for threads in [1, 2] {
        let mut seen = Seen::default();
        let source = [chunk(0..2), Err(std::io::Error::other("gone").into()), chunk(2..4)].into_iter();
        let error = pipeline().with_threads(threads).run(source, |event| seen.add(event)).unwrap_err();
        assert_eq!((error.kind(), seen.rows, seen.flushes), (ErrorKind::Io, vec![0, 1], vec![2]));
    }
}

#[test]
fn a_limit_reports_no_position_past_its_last_row() {
    let mut seen = Seen::default();
    pipeline().with_limit(3).run([chunk(0..10)].into_iter(), |event| seen.add(event)).unwrap();
    assert_eq!((seen.rows, seen.flushes), (vec![0, 1, 2], vec![]));
}
