//! The binary framings, and what a run and a reject tell.

use std::io::{self, Read};

use zeroparser::{CaptureOptions, CaptureReader, Compression, ErrorKind, Frames, Framing, Parser, Reject, Splitter};
use zeroparser_corpus::wire::{bytes_field, hex};
use zeroparser_corpus::{DAMAGED_ORDERS, SHOP};

use crate::support::*;

#[test]
fn every_framing_gives_records_with_their_places() {
    let sized = [0, 1, 125, 126, 16_380, 16_381, 70_000].map(|size| bytes_field(7, vec![b'x'; size]));
    let records = [orders(30), vec![Vec::new(); 2], sized.to_vec(), orders(3)].concat();
    for framing in framings() {
        let mut offset = 0;
        let mut places = Vec::new();
        for (index, record) in records.iter().enumerate() {
            places.push((index as u64, offset));
            offset += frame(framing, record).len() as u64;
        }
        for chunk in [1, 100, 5000, 1 << 20] {
            let outcome = read(&named(framing).with_chunk_bytes(chunk), &capture(framing, &records));
            assert_eq!(outcome.places, places, "{framing} {chunk}");
            assert!(outcome.clean() == records, "{framing} {chunk}");
        }
    }
}

#[test]
fn single_is_the_whole_input_at_any_chunk_size() {
    let record = orders(200).concat();
    assert_eq!(read(&named(Framing::Single).with_chunk_bytes(10), &record).clean(), [record]);
}

#[test]
fn empty_input_has_no_records() {
    for framing in framings().chain([Framing::Single, Framing::Auto]) {
        assert!(read(&named(framing), b"").clean().is_empty());
        assert!(read(&named(framing), &compress(Compression::Gzip, b"")).clean().is_empty());
        assert!(read(&named(framing), &compress(Compression::Zstd, b"")).clean().is_empty());
    }
}

#[test]
fn a_padded_length_is_read() {
    let outcome = read(&named(Framing::Varint), &hex("82808000 0801 8200 0802 02 0803"));
    assert_eq!(outcome.places, [(0, 0), (1, 6), (2, 10)]);
    assert_eq!(outcome.clean(), [[8, 1], [8, 2], [8, 3]]);
}

#[test]
fn a_cut_in_the_last_frame_is_one_bad_record() {
    let records = [orders(3), vec![bytes_field(7, [b'x'; 140])]].concat();
    for framing in BINARY {
        let (whole, start) = (capture(framing, &records), capture(framing, &records[..3]).len());
        for end in start + 1..whole.len() {
            let outcome = read(&named(framing).with_chunk_bytes(end % 7 * 100), &whole[..end]);
            let reject = outcome.only_reject();
            assert_eq!((reject.record(), reject.offset(), reject.at()), (3, start as u64, reject.payload().len()));
            assert!(records[3].starts_with(reject.payload()));
            assert_says(reject, "cut off");
            assert_eq!(outcome.messages, records[..3]);
        }
    }
}

#[test]
fn tombstones_are_counted_and_keep_their_number() {
    for framing in [Framing::U32Be, Framing::U32Le] {
        let (tombstone, record) = (hex("ffffffff"), frame(framing, &[8, 1]));
        let input = [&tombstone[..], &record, &record, &tombstone, &record, &tombstone].concat();
        let mut reader = named(framing).open(&input[..]).unwrap();
        let outcome = Outcome::of(&mut reader);
        assert_eq!((outcome.places, outcome.runs), (vec![(1, 4), (2, 10), (4, 20)], vec![3]));
        assert_eq!(reader.summary().tombstones(), 3);
    }
}

#[test]
fn grpc_web_trailers_are_skipped() {
    let input = hex("00 00000002 0801  80 00000003 613a62  81 00000001 ff  00 00000002 0802");
    let outcome = read(&named(Framing::Grpc), &input);
    assert_eq!(outcome.places, [(0, 0), (1, 21)]);
    assert_eq!(outcome.clean(), [[8, 1], [8, 2]]);
}

#[test]
fn a_wrong_data_checksum_rejects_only_its_record() {
    let records = orders(3);
    let (mut input, start) = (capture(Framing::TfRecord, &records), records[0].len() + 16);
    input[start + 14] ^= 1;
    let outcome = read(&named(Framing::TfRecord), &input);
    assert_eq!((outcome.only_reject().record(), outcome.only_reject().offset()), (1, start as u64));
    assert_eq!(outcome.messages, [records[0].clone(), records[2].clone()]);
}

#[test]
fn a_lost_frame_ends_the_input_and_says_where() {
    for (framing, cause) in
        [(Framing::Varint, "not a varint"), (Framing::Grpc, "flag"), (Framing::TfRecord, "checksum")]
    {
        let good = capture(framing, &orders(2));
        let outcome = read(&named(framing), &[&good[..], &[0xee; 20], &good].concat());
        assert_eq!(outcome.messages, orders(2));
        let failure = outcome.failure.unwrap();
        assert_says(&failure, &format!("record 2 at offset {}", good.len()));
        assert_says(&failure, cause);
    }
}

#[test]
fn a_failed_read_comes_after_the_records_before_it() {
    struct Broken;
    impl Read for Broken {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::Error::other("unplugged"))
        }
    }
    let input = capture(Framing::Varint, &orders(20));
    for options in [named(Framing::Varint), auto()] {
        let outcome = Outcome::of(options.open(input.chain(Broken)).unwrap());
        assert_eq!(outcome.messages, orders(20));
        assert_eq!(outcome.failure.unwrap().kind(), ErrorKind::Io);
        assert_says(options.open(Broken).unwrap_err(), "unplugged");
    }
}

#[test]
fn a_reject_names_file_record_offset_field_and_cause() {
    let options = named(Framing::U32Be).with_confluent(true).with_file_name("a \"b\".kafka");
    let input = capture(Framing::U32Be, &behind("00 00000007 00", &[hex("0801"), hex("2203 0a01ff")]));
    let frames = options.open(&input[..]).unwrap().next().unwrap().unwrap();
    let frame = frames.get(1).unwrap();
    let error = Parser::new(&message(SHOP)).check(frame.message()).unwrap_err();
    let (cause, at) = (error.cause().to_owned(), 6 + error.offset().unwrap());
    let reject = Reject::of_frame(frame, error.clone());
    assert_eq!(
        reject.to_string(),
        format!("a \"b\".kafka: record 1 at offset 12, byte {at}, field customer.id: {cause}")
    );
    let expected = serde_json::json!({"file": "a \"b\".kafka", "record": 1, "offset": 12, "at": at,
        "field": "customer.id", "error": cause, "payload": "AAAAAAcAIgMKAf8="});
    assert_eq!(serde_json::from_str::<serde_json::Value>(&reject.to_json()).unwrap(), expected);

    let row = Reject::of_row(frame, 4, frame.message().to_vec(), error);
    assert_eq!(row.at(), at - 6);
    assert_says(row.to_json(), "\"row\":4");
}

#[test]
fn ranges_share_their_buffer_and_are_checked() {
    let buffer = bytes::Bytes::from_static(DAMAGED_ORDERS.bytes);
    let frames = Frames::from_ranges(buffer.clone(), [2..5, 5..5, 9..12]).unwrap();
    assert!(std::ptr::eq(frames.get(2).unwrap().message(), &buffer[9..12]));
    assert_eq!((frames.get(2).unwrap().offset(), frames.get(3).is_none()), (9, true));
    for ranges in [[2..5, 4..6], [0..1, 1..buffer.len() + 1]] {
        assert!(Frames::from_ranges(buffer.clone(), ranges).is_err());
    }
}

#[test]
fn a_dropped_run_gives_its_buffer_back() {
    let input = capture(Framing::Varint, &orders(2000));
    let reader = named(Framing::Varint).with_chunk_bytes(4096).open(&input[..]).unwrap();
    let buffers: Vec<_> = reader.map(|frames| frames.unwrap().buffer().as_ptr()).collect();
    let distinct: std::collections::HashSet<_> = buffers.iter().collect();
    assert!(buffers.len() > 20 && distinct.len() <= 2, "{} buffers for {} runs", distinct.len(), buffers.len());
}

#[test]
fn the_smallest_chunk_gives_a_record_without_waiting_for_more() {
    for framing in framings() {
        let mut splitter = named(framing).with_chunk_bytes(1).splitter().unwrap();
        for record in orders(3) {
            assert_eq!(Outcome::of(splitter.push(&frame(framing, &record))).clean(), [record], "{framing}");
        }
    }
}

#[test]
fn names_read_back_and_types_cross_threads() {
    for name in Framing::NAMES {
        assert_eq!(name.to_uppercase().parse::<Framing>().unwrap().to_string(), *name);
    }
    for name in Compression::NAMES {
        assert_eq!(name.parse::<Compression>().unwrap().to_string(), *name);
    }
    assert_says("u32".parse::<Framing>().unwrap_err(), "u32be, u32le");
    assert!(CaptureOptions::new().splitter().is_err());

    fn is_send<T: Send>() {}
    is_send::<(CaptureReader<std::fs::File>, Splitter, Frames, &Frames, Reject, &CaptureOptions)>();
}

#[test]
fn a_part_of_a_run_and_the_rest_of_a_capture_keep_their_places() {
    let capture: &[u8] = b"\x02\x08\x01\x00\x03\x08\x80\x01\x02\x08\x04";
    let options = CaptureOptions::new().with_framing(Framing::Varint);
    let places = |frames: &Frames| -> Vec<_> {
        frames.iter().map(|frame| (frame.record(), frame.offset(), frame.message().to_vec())).collect()
    };
    let expected = [(2, 4, vec![8, 0x80, 1]), (3, 8, vec![8, 4])];

    let whole = options.open(capture).unwrap().next().unwrap().unwrap();
    assert_eq!(places(&whole.slice(2..4)), expected);
    assert_eq!((whole.slice(0..2).end_offset(), whole.slice(2..4).end_offset()), (4, 11));
    let rest = options.with_start(2, 4).open(&capture[4..]).unwrap().next().unwrap().unwrap();
    assert_eq!(places(&rest), expected);
}
