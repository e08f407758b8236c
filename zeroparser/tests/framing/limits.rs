//! The record limit.

use std::io::{self, Read};

use zeroparser::Compression::{Gzip, Snappy, Zstd};
use zeroparser::{CaptureError, ErrorKind, Framing};
use zeroparser_corpus::wire::{bytes_field, hex};

use crate::support::*;

#[test]
fn a_record_over_the_limit_is_skipped_and_one_at_it_is_kept() {
    let [at, over] = [98, 99].map(|size| bytes_field(7, vec![b'x'; size]));
    let records = [at.clone(), over.clone(), at.clone()];
    for framing in framings() {
        for options in [named(framing).with_chunk_bytes(7), named(framing), auto()] {
            let outcome = read(&options.with_max_record_bytes(100), &capture(framing, &records));
            assert_says(outcome.only_reject(), "101 bytes is over the limit of 100 bytes (`with_max_record_bytes`)");
            assert_eq!(outcome.places, [(0, 0), (2, capture(framing, &records[..2]).len() as u64)]);
        }
    }
    let single = named(Framing::Single).with_max_record_bytes(100);
    assert_eq!(read(&single, &over).only_reject().error().kind(), ErrorKind::Limit);
    assert_eq!(read(&single, &at).clean(), [at]);
}

#[test]
fn a_huge_length_is_refused_before_its_bytes_are_read() {
    let prefixes = [
        (Framing::Varint, "8080808010"),
        (Framing::Varint, "ffffffffffffffffff01"),
        (Framing::U32Be, "fffffffe"),
        (Framing::U32Le, "00000080"),
        (Framing::Grpc, "00ffffffff"),
    ];
    for (framing, prefix) in prefixes {
        let (prefix, options) = (hex(prefix), named(framing).with_max_record_bytes(usize::MAX));
        let mut endless = prefix.chain(io::repeat(0)).take(u64::MAX);
        let Some(Err(CaptureError::Record(reject))) = options.open(&mut endless).unwrap().next() else {
            panic!("{framing}")
        };
        assert_says(reject, "limit of 2147483647 bytes");
        assert!(u64::MAX - endless.limit() < 2 << 20);

        let mut reader = options.open(&prefix[..]).unwrap();
        assert_eq!(Outcome::of(&mut reader).only_reject().error().kind(), ErrorKind::Limit);
        assert_says(&reader.summary().warnings()[0], "over the limit");
    }
    for input in ["8080808010 0801", "ffffffff0f 0801", "fffffff0 0801", "00ffffffff 0801"] {
        assert_says(auto().open(&hex(input)[..]).unwrap_err(), "`with_max_record_bytes`");
    }
}

#[test]
fn a_bomb_of_unnamed_framing_is_refused_by_the_limit() {
    for start in ["8080808006", "8080808010", "60000000", "3a 8080808010"] {
        let (start, options) = (hex(start), auto().with_max_record_bytes(1 << 20));
        let error = match options.open(start.chain(io::repeat(0)).take(2 << 20)) {
            Ok(reader) => Outcome::of(reader).only_reject().error().clone(),
            Err(error) => error,
        };
        assert_says(error, "`with_max_record_bytes`");
    }
}

#[test]
fn an_endless_record_or_line_stops_at_the_limit() {
    for framing in [Framing::Single, Framing::Hex, Framing::Base64] {
        let outcome = Outcome::of(named(framing).with_max_record_bytes(1000).open(io::repeat(b'0')).unwrap());
        assert_eq!(outcome.failure.unwrap_or_else(|| outcome.rejects[0].error().clone()).kind(), ErrorKind::Limit);
    }
}

#[test]
fn the_limit_is_on_the_decompressed_size() {
    let bomb = bytes_field(7, vec![b'x'; 300_000]);
    for compression in [Gzip, Zstd, Snappy] {
        let options = |framing| named(framing).with_max_record_bytes(100_000).with_compression(compression);
        let frames = [&bomb[..], &[8, 1]].map(|record| compressed_frame(Framing::U32Be, compression, record));
        let outcome = read(&options(Framing::U32Be), &frames.concat());
        assert_says(outcome.only_reject(), "limit of 100000 bytes");
        assert_eq!(outcome.messages, [[8, 1]]);

        let error = match options(Framing::Single).open(&compress(compression, &bomb)[..]) {
            Ok(reader) => Outcome::of(reader).only_reject().error().clone(),
            Err(error) => error,
        };
        assert_says(error, "limit of 100000 bytes");
    }
}

#[test]
fn a_snappy_size_that_the_data_cannot_hold_is_refused() {
    let error = named(Framing::Single).with_file_name("a.snappy").open(&hex("ffffffff03 0000")[..]).unwrap_err();
    assert_says(error, "can't hold");
}
