//! Finding the framing, and explaining inputs that have none.

use zeroparser::{CaptureOptions, Compression, Framing, Schema};
use zeroparser_corpus::wire::{bytes_field, hex, number_field};
use zeroparser_corpus::{DAMAGED_ORDERS, FEED, KAFKA_ORDERS, ORDERS, SHOP, TRACES};

use crate::support::*;

#[track_caller]
fn found(options: &CaptureOptions, input: &[u8]) -> Framing {
    options.open(input).unwrap().framing()
}

#[track_caller]
fn refusal(input: &[u8]) -> String {
    auto().open(input).unwrap_err().to_string()
}

#[test]
fn the_corpus_is_detected_with_and_without_a_schema() {
    for capture in [ORDERS, DAMAGED_ORDERS, KAFKA_ORDERS, FEED, TRACES] {
        for options in [CaptureOptions::new().with_message(&message(capture.schema)), CaptureOptions::new()] {
            let reader = options.open(capture.bytes).unwrap();
            assert_eq!((reader.framing().to_string(), reader.suggestion()), (capture.framing.to_owned(), None));
            assert_eq!(Outcome::of(reader).clean().len(), capture.records);
        }
    }
}

#[test]
fn short_records_are_not_taken_for_varints_after_empty_ones() {
    for framing in framings() {
        for count in [1, 2, 50] {
            let records = vec![hex("0801 1802"); count];
            assert_eq!(read(&auto(), &capture(framing, &records)).clean(), records, "{framing}");
        }
    }
    let records = [vec![Vec::new(); 3], orders(4)].concat();
    assert_eq!(read(&auto(), &capture(Framing::Varint, &records)).clean(), records);
}

#[test]
fn what_reads_equally_well_in_two_ways_is_refused() {
    assert_says(refusal(&[0; 40]), "ambiguous");
    let source = "syntax = 'proto3'; message M { bytes a = 1; int32 b = 4; }";
    let message = Schema::from_sources([("m.proto", source)]).unwrap().message("M").unwrap();
    // A length of 32 is also the tag of `b`. Then the first `0a` is its value, and `0a 1d` an `a`.
    let record = [hex("0a 0a 1d"), vec![1; 9], hex("0a 12"), vec![1; 18]].concat();
    let error = CaptureOptions::new().with_message(&message).open(&frame(Framing::Varint, &record)[..]).unwrap_err();
    assert_says(error, "ambiguous: pass `with_framing(varint)` or `with_framing(single)`");
}

#[test]
fn a_few_bad_records_or_a_cut_do_not_defeat_it() {
    let mut records = orders(10);
    (records[0], records[6]) = (hex("0f0f0f"), hex("2203 0a01ff"));
    for framing in framings() {
        let input = capture(framing, &records);
        assert_eq!(found(&auto(), &input), framing);
        assert_eq!(found(&auto(), &input[..input.len() - 9]), framing);
    }
}

#[test]
fn records_larger_than_the_head_are_detected() {
    let nested = bytes_field(5, [bytes_field(1, "sku"), number_field(2, 3)].concat()).repeat(9000);
    for record in [nested, bytes_field(7, vec![b'x'; 80_000])] {
        assert_eq!(found(&auto(), &record), Framing::Single);
        for framing in framings() {
            assert_eq!(found(&auto(), &frame(framing, &record).repeat(2)), framing);
            assert_eq!(found(&auto(), &compressed_frame(framing, Compression::Zstd, &record)), framing);
        }
    }
}

#[test]
fn one_damaged_record_is_read_so_that_its_fault_is_reported() {
    let record = [orders(1).concat(), hex("2203 0a01ff")].concat();
    for framing in framings().chain([Framing::Single]) {
        assert_eq!(found(&auto(), &frame(framing, &record)), framing);
    }
    assert_eq!(found(&CaptureOptions::new().with_message(&message(FEED.schema)), &FEED.bytes[..500]), Framing::Single);
    // An id, and a coupon that is not UTF-8.
    assert_eq!(found(&auto(), b"CAc6Af8="), Framing::Base64);
}

#[test]
fn a_message_that_is_all_text_is_still_a_message() {
    let record = bytes_field(7, "a coupon with a name of well over 32 letters");
    assert_eq!(read(&auto(), &record).clean(), [record]);
}

#[test]
fn other_files_are_named() {
    assert_says(refusal(b"{\"id\": \"1001\"}\n{\"id\": \"1002\"}\n"), "JSON");
    assert_says(refusal("\u{feff}[\r\n {\"id\": 1}\r\n]".as_bytes()), "JSON");
    assert_says(refusal(b"id,status\n1001,PAID\n"), "text");
    assert_says(refusal(SHOP.source.as_bytes()), "text");
    assert_says(refusal(b"hello world\n"), "text");
    assert_says(refusal(b"PAR1\x15\x04\x15\x00PAR1"), "Parquet");
    assert_says(refusal(&hex("fffe 3000 3800 3000 3100")), "UTF-16");
    let mut random = fastrand::Rng::with_seed(1);
    assert_says(
        refusal(&(0..5000).map(|_| random.u8(..)).collect::<Vec<_>>()),
        "no framing fits the input as shop.Order",
    );
}

#[test]
fn kcats_newlines_are_spotted() {
    for count in [1, 3, 1000] {
        for payloads in [orders(count), behind("00 00000007 00", &orders(count))] {
            for framing in [Framing::Single, Framing::U32Be] {
                let input: Vec<u8> =
                    payloads.iter().flat_map(|payload| [frame(framing, payload), vec![b'\n']].concat()).collect();
                assert_says(refusal(&input), "kcat -f '%R%s'");
                let mut reader = auto().with_framing(Framing::U32Be).open(&input[..]).unwrap();
                reader.next();
                assert_says(reader.suggestion().unwrap(), "kcat -f '%R%s'");
            }
        }
    }
}

#[test]
fn a_wrong_framing_is_told_the_right_one() {
    let suggestion = |options: CaptureOptions, input: &[u8]| {
        let mut reader = options.open(input).unwrap();
        reader.next();
        reader.suggestion()
    };
    for actual in framings() {
        let input = capture(actual, &orders(30));
        for framing in framings().chain([Framing::Single]) {
            let expected = (framing != actual).then(|| format!("the input fits `with_framing({actual})`"));
            assert_eq!(suggestion(auto().with_framing(framing), &input), expected, "{framing}");
        }
    }
    assert_says(
        suggestion(auto().with_framing(Framing::U32Be), KAFKA_ORDERS.bytes).unwrap(),
        "`with_framing(u32be)` `with_confluent`",
    );
    assert_says(
        suggestion(auto().with_framing(Framing::Varint).with_confluent(true), ORDERS.bytes).unwrap(),
        "no Confluent header",
    );
    assert_says(auto().with_framing(Framing::Mcap).open(ORDERS.bytes).unwrap_err(), "MCAP");
}

#[test]
fn a_wrong_message_is_told_a_better_one() {
    let of = |name| CaptureOptions::new().with_message(&schema(SHOP).message(name).unwrap());
    let reader = of("Card").open(ORDERS.bytes).unwrap();
    assert_eq!(reader.better_message().unwrap().full_name(), "shop.Order");
    assert_eq!(of("Order").open(ORDERS.bytes).unwrap().better_message(), None);
    let source = "syntax = 'proto3'; message Log { repeated Entry entries = 1; } message Entry { int32 a = 1; } \
                  message Blobs { repeated bytes blobs = 1; }";
    let log = Schema::from_sources([("log.proto", source)]).unwrap().message("Log").unwrap();
    let drifted = bytes_field(1, hex("0801 1002")).repeat(20);
    assert_eq!(CaptureOptions::new().with_message(&log).open(&drifted[..]).unwrap().better_message(), None);
    // As an address, an order's timestamp is a string that isn't UTF-8.
    assert_says(of("Address").open(ORDERS.bytes).unwrap_err(), "`with_message(shop.Order)` `with_framing(varint)`");
}

#[test]
fn a_flag_that_keeps_a_capture_from_fitting_is_named() {
    let refusal = |options: CaptureOptions| options.open(ORDERS.bytes).unwrap_err();
    assert_says(refusal(auto().with_confluent(true)), "fits `with_framing(varint)` with no `with_confluent`");
    assert_says(
        refusal(auto().with_compression(Compression::Gzip)),
        "fits `with_framing(varint)` with no `with_compression`",
    );
}

#[test]
fn nested_groups_are_left_to_the_depth_limit_even_if_their_tags_are_printable() {
    for number in [1, 5, 15] {
        let groups = [vec![number << 3 | 3; 10_000], vec![number << 3 | 4; 10_000]].concat();
        assert_eq!(found(&auto(), &groups), Framing::Single, "{number}");
    }
}
