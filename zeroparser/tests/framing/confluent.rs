//! Schema Registry headers.

use zeroparser::{CaptureOptions, Compression, Framing, SchemaId};
use zeroparser_corpus::wire::hex;
use zeroparser_corpus::{KAFKA_ORDERS, SHOP};

use crate::support::*;

const GUID: &str = "00112233-4455-6677-8899-aabbccddeeff";

#[test]
fn a_kcat_capture_is_noticed_and_names_its_message() {
    let mut reader = CaptureOptions::new().with_schema(&schema(SHOP)).open(KAFKA_ORDERS.bytes).unwrap();
    assert_eq!((reader.framing(), reader.is_confluent()), (Framing::U32Be, true));
    assert_eq!(reader.message_type().unwrap().full_name(), "shop.Order");
    assert_eq!(Outcome::of(&mut reader).clean(), orders(20));
    let summary = reader.summary();
    assert_eq!((summary.tombstones(), summary.schema_ids().collect::<Vec<_>>()), (1, vec![(7.into(), 20)]));
    assert!(summary.warnings().is_empty());
}

#[test]
fn both_forms_of_the_header_are_stripped() {
    let guid = format!("01 {} 00", GUID.replace('-', ""));
    let headers = [("00 00010203 00", "66051"), ("00 00000009 04 02 8001", "9"), (&guid, GUID)];
    let records = [hex("0801"), Vec::new()];
    for framing in framings() {
        for (header, id) in headers {
            let payloads = behind(header, &records);
            let input = capture(framing, &payloads);
            let frames = named(framing).with_confluent(true).open(&input[..]).unwrap().next().unwrap().unwrap();
            assert_eq!(frames.len(), 2);
            for (position, frame) in frames.iter().enumerate() {
                assert_eq!((frame.message(), frame.payload()), (&records[position][..], &payloads[position][..]));
                assert_eq!(frame.schema_id().unwrap().to_string(), id);
                assert_eq!(frame.schema_id(), id.to_uppercase().parse().ok());
            }
        }
    }
    assert!("-1".parse::<SchemaId>().is_err());
}

#[test]
fn a_bad_header_rejects_only_its_record() {
    let good = hex("00 00000001 00 0801");
    for (bad, at) in [
        ("", 0),
        ("0801", 0),
        ("00 0000", 3),
        ("00 00000001", 5),
        ("00 00000001 01", 5),
        ("00 00000001 04 00", 7),
        ("00 00000001 feffffff0f", 5),
    ] {
        let outcome = read(
            &named(Framing::U32Be).with_confluent(true),
            &capture(Framing::U32Be, &[good.clone(), hex(bad), good.clone()]),
        );
        let reject = outcome.only_reject();
        assert_eq!((reject.record(), reject.at(), reject.payload()), (1, at, &hex(bad)[..]));
        assert_eq!(outcome.places.iter().map(|place| place.0).collect::<Vec<_>>(), [0, 2]);
    }
}

#[test]
fn a_schema_id_keeps_its_records_and_chooses_their_message() {
    let item = hex("0a0161 1002");
    let pair =
        [behind("00 00000007 00", &orders(1)), behind("00 00000008 02 06", std::slice::from_ref(&item))].concat();
    let input = capture(Framing::U32Be, &pair).repeat(5);
    let options = CaptureOptions::new().with_schema(&schema(SHOP));

    let mut reader = options.clone().with_schema_id(8).open(&input[..]).unwrap();
    assert_eq!(reader.message_type().unwrap().full_name(), "shop.Item");
    let outcome = Outcome::of(&mut reader);
    assert_eq!((&outcome.runs[..], outcome.places[4].0), (&[5][..], 9));
    assert_eq!(outcome.clean(), vec![item; 5]);
    let summary = reader.summary();
    assert_eq!((summary.filtered(), summary.warnings()), (5, &[][..]));
    assert_eq!(summary.schema_ids().collect::<Vec<_>>(), [(7.into(), 5), (8.into(), 5)]);

    let mut reader = options.clone().open(&input[..]).unwrap();
    assert_eq!(Outcome::of(&mut reader).messages.len(), 10);
    assert_says(&reader.summary().warnings()[0], "different messages (indexes [0], [3])");

    let mut reader = options.with_schema_id(9).open(&input[..]).unwrap();
    assert!(Outcome::of(&mut reader).clean().is_empty());
    assert_says(&reader.summary().warnings()[0], "no record has the schema id 9");
}

const EVENTS: &str = "message Paid { string order = 1; int64 cents = 2; bool card = 4; } \
                      message Refunded { string order = 1; int64 cents = 2; string why = 3; }";
const PAID: &str = "0a016f 1001 2001";
const REFUNDED: &str = "0a016f 1005 1a0178";

/// A capture of records, each given as its schema id, its indexes and its message.
fn topic(records: &[(u32, &str, &str)]) -> Vec<u8> {
    let payloads = records.iter().map(|(id, indexes, message)| hex(&format!("00 {id:08x} {indexes} {message}")));
    capture(Framing::U32Be, &payloads.collect::<Vec<_>>())
}

fn paid() -> CaptureOptions {
    CaptureOptions::new().with_message(&compile(EVENTS).message("Paid").unwrap())
}

#[test]
fn another_message_of_the_same_id_is_left_out() {
    let input = topic(&[(7, "0202", REFUNDED), (7, "00", PAID), (7, "00", PAID)]).repeat(4);
    let mut reader = paid().open(&input[..]).unwrap();
    assert_eq!(Outcome::of(&mut reader).clean(), vec![hex(PAID); 8]);
    assert_eq!((reader.summary().other_messages(), reader.summary().filtered()), (4, 4));

    let (outcome, warnings) = read_warned(&CaptureOptions::new().with_schema(&compile(EVENTS)), &input);
    assert_eq!(outcome.clean(), vec![hex(REFUNDED); 4]);
    assert_says(warnings, "the first record is a Refunded");

    // With no records to look ahead at, the first is taken for a message that has moved.
    let late = read(&paid().with_framing(Framing::U32Be).with_confluent(true).with_chunk_bytes(1), &input);
    assert_says(late.failure.unwrap(), "the first have been read in place of the second as Paid");
}

#[test]
fn indexes_that_may_have_moved_drop_no_record() {
    let input = topic(&[(7, "00", PAID), (8, "0202", PAID)]).repeat(4);
    let (outcome, warnings) = read_warned(&paid(), &input);
    assert_eq!(outcome.clean().len(), 8);
    assert_says(warnings, "different messages");
    let frames = paid().open(&input[..]).unwrap().next().unwrap().unwrap();
    let names: Vec<_> = frames.iter().take(2).map(|frame| frame.named_type().unwrap().name().to_owned()).collect();
    assert_eq!(names, ["Paid", "Refunded"]);

    let swapped = topic(&[(8, "00", REFUNDED), (8, "0202", PAID)]).repeat(4);
    assert_says(read(&paid(), &swapped).failure.unwrap(), "`with_message_indexes`");
    assert_eq!(read(&paid().with_message_indexes([1]), &swapped).clean(), vec![hex(PAID); 4]);
    let shifted = topic(&[(9, "0204", PAID), (9, "0206", REFUNDED)]);
    assert_says(read(&paid(), &shifted).only_reject(), "neither is Paid");
}

#[test]
fn map_entries_are_counted_or_the_message_is_asked_for() {
    let schema = compile(
        "message Outer { map<string, string> tags = 1; message A { int64 a = 1; } message B { int64 b = 1; } }",
    );
    let options = CaptureOptions::new().with_schema(&schema);
    let chosen =
        |indexes| options.open(&topic(&[(7, indexes, "0801")]).repeat(9)[..]).map(|reader| reader.message_type());
    assert_eq!(chosen("04 00 04").unwrap().unwrap().name(), "B");
    assert_eq!(chosen("04 00 00").unwrap().unwrap().name(), "A");
    assert_says(chosen("04 00 02").unwrap_err(), "Outer.A if map entries are counted, and Outer.B if not");
    assert_eq!(zeroparser::internal::message_indexes(&schema.message("A").unwrap()).unwrap(), [0, 1]);
}

#[test]
fn a_header_with_no_indexes_is_read() {
    // The last but one could be four indexes and a message.
    let records = [orders(20), vec![hex("0802 1802 3002 0801"), Vec::new()]].concat();
    for framing in [Framing::U32Be, Framing::Varint, Framing::Base64] {
        let input = capture(framing, &behind("00 00000007", &records));
        for options in [auto(), named(framing).with_confluent(true)] {
            assert_eq!(read(&options, &input).clean(), records);
        }
    }
}

#[test]
fn aws_glues_header_is_read_plain_or_compressed() {
    let uuid = GUID.replace('-', "");
    // Sorted by name, the messages are A, Z, Z.Inner.
    let schema = compile("message Z { message Inner { string text = 1; } } message A { int32 n = 1; }");
    let rest = hex("02 0a0178");
    let plain = [hex(&format!("03 00 {uuid}")), rest.clone()].concat();
    let zipped = [hex(&format!("03 05 {uuid}")), compress(Compression::Zlib, &rest)].concat();
    let input = capture(Framing::U32Be, &[zipped, plain]).repeat(3);
    let mut reader = CaptureOptions::new().with_schema(&schema).open(&input[..]).unwrap();
    assert_eq!(reader.message_type().unwrap().full_name(), "Z.Inner");
    assert_eq!(Outcome::of(&mut reader).clean(), vec![hex("0a0178"); 6]);
    assert_eq!(reader.summary().schema_ids().collect::<Vec<_>>(), [(GUID.parse().unwrap(), 6)]);
}
