//! Schema Registry headers.

use zeroparser::{CaptureOptions, Framing, SchemaId};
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
