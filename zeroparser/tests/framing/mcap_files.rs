//! MCAP files, written by the format's own library.

use std::collections::BTreeMap;
use std::io::Cursor;

use mcap::WriteOptions;
use mcap::records::MessageHeader;
use zeroparser::{CaptureOptions, Compression, ErrorKind, Framing};
use zeroparser_corpus::{FEED, FLEET, SHOP, SchemaFiles};

use crate::support::*;

/// Each topic's messages in turn, with log times from 100. A JSON topic comes first.
fn file(options: WriteOptions, topics: &[(&str, SchemaFiles, Vec<Vec<u8>>)]) -> Vec<u8> {
    let mut writer = options.create(Cursor::new(Vec::new())).unwrap();
    let header = |channel_id, log_time| MessageHeader { channel_id, sequence: 0, log_time, publish_time: 0 };
    let notes = writer.add_channel(0, "/notes", "json", &BTreeMap::new()).unwrap();
    writer.write_to_known_channel(&header(notes, 0), b"{}").unwrap();
    for (topic, files, messages) in topics {
        let schema = writer.add_schema(files.message, "protobuf", files.descriptor_set).unwrap();
        let channel = writer.add_channel(schema, topic, "protobuf", &BTreeMap::new()).unwrap();
        for (message, log_time) in messages.iter().zip(100..) {
            writer.write_to_known_channel(&header(channel, log_time), message).unwrap();
        }
    }
    writer.finish().unwrap();
    writer.into_inner().into_inner()
}

fn layouts() -> [WriteOptions; 4] {
    let chunked =
        |compression| WriteOptions::new().chunk_size(Some(2000)).compression_threads(0).compression(compression);
    [
        chunked(None).use_chunks(false),
        chunked(None),
        chunked(Some(mcap::Compression::Zstd)),
        chunked(Some(mcap::Compression::Lz4)),
    ]
}

fn two_topics() -> Vec<u8> {
    file(WriteOptions::new(), &[("/orders", SHOP, orders(50)), ("/fleet", FLEET, vec![FEED.bytes.to_vec()])])
}

#[test]
fn the_only_protobuf_topic_is_read_with_its_schema_from_a_pipe() {
    for layout in layouts() {
        let input = file(layout, &[("/orders", SHOP, orders(50))]);
        for input in [compress(Compression::Gzip, &input), input] {
            let pipe = Pipe { data: &input, most: 40, random: fastrand::Rng::with_seed(1) };
            let reader = CaptureOptions::new().with_chunk_bytes(1000).open(pipe).unwrap();
            assert_eq!((reader.framing(), reader.message_type().unwrap().full_name()), (Framing::Mcap, "shop.Order"));
            let items: Vec<_> = reader.collect();
            for frame in items.iter().flat_map(|frames| frames.as_ref().unwrap().iter()) {
                assert_eq!((frame.topic(), frame.log_time()), (Some("/orders"), Some(100 + frame.record())));
            }
            assert_eq!(Outcome::of(items).clean(), orders(50));
        }
    }
}

#[test]
fn an_offset_without_chunks_is_the_message_records() {
    let input = file(WriteOptions::new().use_chunks(false), &[("/orders", SHOP, orders(5))]);
    for ((_, offset), order) in read(&CaptureOptions::new(), &input).places.into_iter().zip(orders(5)) {
        assert!(input[offset as usize] == 5 && input[offset as usize + 31..].starts_with(&order));
    }
}

#[test]
fn a_topic_or_a_message_chooses() {
    let mut reader = CaptureOptions::new().with_topic("/fleet").open(Cursor::new(two_topics())).unwrap();
    assert_eq!(reader.message_type().unwrap().full_name(), "fleet.Feed");
    assert_eq!(Outcome::of(&mut reader).clean(), [FEED.bytes]);
    assert_eq!(reader.summary().filtered(), 51);
    assert_eq!(read(&auto(), &two_topics()).clean(), orders(50));
    let reader = auto().with_topic("/fleet").open(Cursor::new(two_topics())).unwrap();
    assert_says(&reader.summary().warnings()[0], "holds \"fleet.Feed\", but is read as shop.Order");
}

#[test]
fn topics_are_listed_when_the_choice_is_unclear() {
    let listing = r#""/fleet" (fleet.Feed), "/notes" (json, not protobuf), "/orders" (shop.Order)"#;
    let options = CaptureOptions::new();
    for options in [options.clone(), options.clone().with_topic("/order"), options.clone().with_topic("/notes")] {
        assert_says(options.open(&two_topics()[..]).unwrap_err(), listing);
    }
    assert_says(read(&options.with_chunk_bytes(500), &two_topics()).failure.unwrap(), listing);
}

#[test]
fn a_topic_with_no_messages_still_has_a_type() {
    let input = file(WriteOptions::new(), &[("/orders", SHOP, Vec::new())]);
    let reader = CaptureOptions::new().open(&input[..]).unwrap();
    assert_eq!(reader.message_type().unwrap().full_name(), "shop.Order");
    assert!(Outcome::of(reader).clean().is_empty());
}

#[test]
fn a_cut_file_keeps_what_came_before() {
    for layout in layouts() {
        let input = file(layout, &[("/orders", SHOP, orders(200))]);
        let outcome = read(&CaptureOptions::new(), &input[..input.len() / 2]);
        assert_says(outcome.only_reject(), "cut off");
        assert!(outcome.messages.len() > 50 && orders(200).starts_with(&outcome.messages));

        let mut reader = CaptureOptions::new().open(&input[..input.len() - 3]).unwrap();
        assert_eq!(Outcome::of(&mut reader).clean(), orders(200));
        assert_says(&reader.summary().warnings()[0], "cut off after its last message");
    }
}

#[test]
fn damage_never_gives_other_messages_silently() {
    let mut random = fastrand::Rng::with_seed(2);
    for layout in layouts() {
        let whole = file(layout, &[("/orders", SHOP, orders(30))]);
        for _ in 0..100 {
            let mut input = whole.clone();
            input[random.usize(..whole.len())] ^= 1 << random.u8(..8);
            let Ok(reader) = named(Framing::Mcap).open(&input[..]) else { continue };
            let outcome = Outcome::of(reader);
            assert!(outcome.failure.is_some() || !outcome.rejects.is_empty() || outcome.messages == orders(30));
        }
    }
}

#[test]
fn a_string_that_claims_gigabytes_is_refused_before_memory_is_taken() {
    let mut writer = WriteOptions::new().use_chunks(false).create(Cursor::new(Vec::new())).unwrap();
    let schema = writer.add_schema("<name>", "<syntax>", SHOP.descriptor_set).unwrap();
    writer.add_channel(schema, "<topic>", "<encoding>", &BTreeMap::from([("<key>".into(), "<value>".into())])).unwrap();
    writer.finish().unwrap();
    let whole = writer.into_inner().into_inner();
    for text in ["<name>", "<syntax>", "<topic>", "<encoding>", "<key>", "<value>"] {
        let mut input = whole.clone();
        input[whole.windows(text.len()).position(|bytes| bytes == text.as_bytes()).unwrap() - 1] = 0xff;
        let error = named(Framing::Mcap).open(&input[..]).map(drop).unwrap_err();
        assert_says(&error, "a string is longer than its record");
    }
}

#[test]
fn a_large_message_is_rejected_alone() {
    let input = file(WriteOptions::new(), &[("/orders", SHOP, vec![vec![8; 102], vec![8, 1]])]);
    let outcome = read(&CaptureOptions::new().with_max_record_bytes(100), &input);
    assert_eq!(outcome.only_reject().error().kind(), ErrorKind::Limit);
    assert_eq!(outcome.messages, [[8, 1]]);
}
