//! Inputs that stay open.

use std::cell::Cell;
use std::io::{self, Read, Write};

use zeroparser::{CaptureOptions, Framing};
use zeroparser_corpus::wire::hex;

use crate::support::*;

/// Gives one piece a read, and counts the pieces that were asked for.
struct Producer<'a> {
    pieces: &'a [Vec<u8>],
    rest: &'a [u8],
    asked: &'a Cell<usize>,
}

impl Read for Producer<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.rest.is_empty() {
            self.rest = self.pieces.get(self.asked.replace(self.asked.get() + 1)).map_or(&[], Vec::as_slice);
        }
        self.rest.read(buffer)
    }
}

/// Each piece completes one of `records`, which must come before the next piece is asked for.
#[track_caller]
fn assert_prompt(options: CaptureOptions, pieces: &[Vec<u8>], records: &[Vec<u8>]) {
    let asked = Cell::new(0);
    let mut reader = options.with_live(true).open(Producer { pieces, rest: &[], asked: &asked }).unwrap();
    for (index, record) in records.iter().enumerate() {
        assert_eq!(Outcome::of(reader.next()).clean(), std::slice::from_ref(record), "{reader:?}");
        assert_eq!(asked.get(), index + 1, "{}", reader.framing());
    }
}

#[test]
fn each_record_comes_before_more_is_read() {
    for records in [orders(30), vec![hex("0805"); 3]] {
        for framing in framings() {
            let pieces: Vec<_> = records.iter().map(|record| frame(framing, record)).collect();
            assert_prompt(named(framing), &pieces, &records);
            assert_prompt(auto(), &pieces, &records);
            assert_prompt(auto().with_resync(true), &pieces, &records);
        }
    }
    let pieces: Vec<_> = behind("00 00000007 00", &orders(5)).iter().map(|each| frame(Framing::U32Be, each)).collect();
    assert_prompt(auto(), &pieces, &orders(5));
}

#[test]
fn a_flushed_compressed_stream_is_as_prompt() {
    let records = orders(20);
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    let mut zstd = zstd::Encoder::new(Vec::new(), 1).unwrap();
    let mut pieces = [Vec::new(), Vec::new()];
    for record in &records {
        for encoder in [&mut gzip as &mut dyn Write, &mut zstd] {
            encoder.write_all(&frame(Framing::Varint, record)).and_then(|()| encoder.flush()).unwrap();
        }
        pieces[0].push(std::mem::take(gzip.get_mut()));
        pieces[1].push(std::mem::take(zstd.get_mut()));
    }
    for pieces in &pieces {
        assert_prompt(named(Framing::Varint), pieces, &records);
        assert_prompt(auto(), pieces, &records);
    }
}

#[test]
fn pauses_anywhere_change_no_record() {
    for framing in framings().chain([Framing::Single]) {
        let records = orders(if framing == Framing::Single { 1 } else { 40 });
        let data = &capture(framing, &records);
        for most in [1, 7, 300] {
            for options in [named(framing), auto(), auto().with_resync(true)] {
                let pipe = Pipe { data, most, random: fastrand::Rng::with_seed(1) };
                assert_eq!(Outcome::of(options.with_live(true).open(pipe).unwrap()).clean(), records, "{framing}");
            }
        }
    }
}

#[test]
fn a_first_guess_that_proves_wrong_ends_in_an_error() {
    // A length of 8 and a record, but also the start of one message: an `a` of 8, and a long `b`.
    let source = "syntax = 'proto3'; message M { int32 a = 1; bytes b = 2; repeated int32 c = 3; }";
    let message = zeroparser::Schema::from_sources([("m.proto", source)]).unwrap().message("M").unwrap();
    let pieces = [hex("08 0812 1801 1802 1803"), [vec![0xff; 19], hex("1801").repeat(20)].concat()];
    let (asked, options) = (Cell::new(0), CaptureOptions::new().with_message(&message).with_live(true));
    let outcome = Outcome::of(options.open(Producer { pieces: &pieces, rest: &[], asked: &asked }).unwrap());
    assert_says(outcome.failure.unwrap(), "goes on to fit `with_framing(single)`");
}

#[test]
fn a_run_says_where_it_ends_and_a_cut_record_that_it_may_go_on() {
    for framing in BINARY {
        let input = capture(framing, &orders(9));
        let items: Vec<_> = named(framing).with_chunk_bytes(300).open(&input[..input.len() - 1]).unwrap().collect();
        for frames in items.iter().flatten() {
            let count = frames.iter().next_back().unwrap().record() as usize + 1;
            assert_eq!(frames.end_offset(), capture(framing, &orders(count)).len() as u64);
        }
        assert!(Outcome::of(items).only_reject().is_incomplete());
    }
    assert!(!read(&named(Framing::Hex), b"0g\n").only_reject().is_incomplete());
}
