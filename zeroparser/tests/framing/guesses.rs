//! Readings that parse, and may still be wrong.

use zeroparser::{CaptureOptions, Framing};
use zeroparser_corpus::wire::{bytes_field, hex};

use crate::support::*;

#[test]
fn messages_joined_with_no_lengths_are_warned_of() {
    let input = orders(20).concat();
    let (outcome, warnings) = read_warned(&auto(), &input);
    assert_eq!(outcome.clean().len(), 1);
    assert_says(warnings, "20 messages joined");
    assert_eq!(read_warned(&auto(), &orders(1)[0]).1, "");
    assert_eq!(read_warned(&auto().with_framing(Framing::Single), &input).1, "");
    let mut reader = auto().with_framing(Framing::Varint).open(&input[..]).unwrap();
    reader.next();
    assert!(reader.suggestion().is_none_or(|text| !text.contains("single")));
}

#[test]
fn a_long_run_of_zeros_is_warned_of() {
    for framing in [Framing::Varint, Framing::U32Be, Framing::U32Le, Framing::Grpc] {
        let (records, zeros) = (capture(framing, &orders(30)), vec![0; 4000]);
        for input in [[&records[..], &zeros].concat(), [&zeros[..], &records].concat()] {
            assert_eq!(auto().open(&input[..]).unwrap().framing(), framing);
            assert_says(read_warned(&auto(), &input).1, "padding or a hole");
        }
    }
}

#[test]
fn relatives_of_a_framing_are_named() {
    let refusal = |frame: fn(&[u8]) -> Vec<u8>| {
        let input: Vec<u8> = vec![hex("0801 1802"); 20].iter().flat_map(|record| frame(record)).collect();
        auto().open(&input[..]).unwrap_err()
    };
    assert_says(refusal(|record| [&(record.len() as u64).to_be_bytes(), record].concat()), "big-endian length of 8");
    assert_says(refusal(|record| [&(record.len() as u64).to_le_bytes(), record].concat()), "little-endian length of 8");
    assert_says(refusal(|record| [&(record.len() as u16).to_be_bytes(), record].concat()), "big-endian length of 2");
    assert_says(refusal(|record| [&(record.len() as u16).to_le_bytes(), record].concat()), "little-endian length of 2");
    assert_says(refusal(|record| [&(record.len() as u32 + 4).to_be_bytes(), record].concat()), "counts itself");
    assert_says(refusal(|record| [&frame(Framing::U32Le, record)[..], b"\xde\xad\xbe\xef"].concat()), "a checksum");
}

#[test]
fn unknown_fields_do_not_hide_a_capture_behind_a_schema_id() {
    let message = compile("message Ev { int64 id = 1; }").message("Ev").unwrap();
    for every in [3, 1000] {
        let records: Vec<_> =
            (0..1000).map(|index| hex(if index % every == 2 { "0801 1a036e6577" } else { "0801" })).collect();
        let input = capture(Framing::U32Be, &behind("00 00000007 00", &records));
        assert!(read(&CaptureOptions::new().with_message(&message).with_schema_id(7), &input).clean() == records);
    }
}

#[test]
fn a_failed_call_is_warned_of() {
    let trailer = |flag: u8, text: &str| [&[flag][..], &frame(Framing::U32Be, text.as_bytes())].concat();
    for (flag, text, said) in [
        (0x80, "grpc-status: 0\r\n", ""),
        (0x80, "Grpc-Status:14\r\ngrpc-message: no%20backend\r\n", "status 14: \"no backend\""),
        (2, r#"{"metadata":{}}"#, ""),
        (2, r#"{"error":{"code":"unavailable","message":"no backend"}}"#, "status unavailable: \"no backend\""),
    ] {
        for count in [0, 1, 20] {
            let (outcome, warnings) =
                read_warned(&auto(), &[capture(Framing::Grpc, &orders(count)), trailer(flag, text)].concat());
            assert_eq!((outcome.clean(), warnings.is_empty()), (orders(count), said.is_empty()), "{text}");
            assert_says(warnings, said);
        }
    }
    for flag in [0x80, 2] {
        let mut input = frame(Framing::Grpc, &[hex("0801"), bytes_field(7, "a: b")].concat());
        input[0] = flag;
        assert_says(read(&named(Framing::Grpc), &input).only_reject(), "holds no trailers");
    }
}

#[test]
fn kcats_json_is_named() {
    let line =
        b"{\"topic\":\"t\",\"partition\":0,\"offset\":0,\"broker\":1,\"key\":null,\"payload\":\"\\b\xe9\\u0007\"}\n";
    assert_says(auto().open(&line.repeat(3)[..]).unwrap_err(), "kcat's JSON");
}

#[test]
fn one_misspelt_line_of_two_is_a_bad_record() {
    let input = capture(Framing::Hex, &orders(2));
    assert_says(read(&auto(), &input[..input.len() - 2]).only_reject(), "two hex digits");
}
