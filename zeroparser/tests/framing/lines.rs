//! Hex and base64 as people and tools write them.

use zeroparser::Framing;
use zeroparser_corpus::wire::hex;

use crate::support::*;

#[track_caller]
fn assert_reads(framing: Framing, text: &str, records: &[Vec<u8>]) {
    for options in [named(framing), named(framing).with_chunk_bytes(3), auto()] {
        assert_eq!(read(&options, text.as_bytes()).clean(), records, "{text:.80?}");
    }
}

#[test]
fn line_ends_marks_and_blanks_change_nothing() {
    for framing in LINES {
        for records in [orders(1), orders(12)] {
            let clean = String::from_utf8(capture(framing, &records)).unwrap();
            let variants = [
                clean.replace('\n', "\r\n"),
                clean.replace('\n', "\r"),
                format!("\u{feff}{clean}"),
                format!("\u{feff}\r\n\n{}", clean.replace('\n', " \t\r\n\r\n  \n ")),
                clean.trim_end().to_owned(),
                clean.lines().map(|line| format!("\"{line}\"\n")).collect(),
            ];
            variants.iter().for_each(|text| assert_reads(framing, text, &records));
        }
    }
}

#[test]
fn hex_has_many_spellings() {
    for text in [
        "08ab01",
        "08AB01",
        "08 ab 01",
        "08ab 01",
        "08:AB:01",
        "0x08AB01",
        "0x08 0xab 0X01",
        "\\x08ab01",
        "'\\x08\\xab\\x01'",
    ] {
        assert_reads(Framing::Hex, text, &[hex("08ab01")]);
    }
}

#[test]
fn base64_has_two_alphabets_and_optional_padding() {
    for text in ["CPv/7wE=", "CPv/7wE", "CPv_7wE=", "CPv_7wE", "CPv/ 7wE ="] {
        assert_reads(Framing::Base64, text, &[hex("08fbffef01")]);
    }
    for text in ["CP++AQ==", "CP--AQ"] {
        assert_reads(Framing::Base64, text, &[hex("08ffbe01")]);
    }
}

#[test]
fn a_bad_line_is_rejected_alone_at_its_character() {
    let cases = [
        (Framing::Hex, " 08g1", 3),
        (Framing::Hex, "080", 2),
        (Framing::Hex, "8 96 1", 0),
        (Framing::Hex, "0\x1b", 1),
        (Framing::Base64, "CA E*", 4),
        (Framing::Base64, "CAEQA", 5),
        (Framing::Base64, "CAE=CAE=", 3),
    ];
    for (framing, line, at) in cases {
        let good = frame(framing, &[8, 1]);
        let outcome = read(&named(framing), &[&good[..], line.as_bytes(), b"\n", &good].concat());
        let reject = outcome.only_reject();
        assert_eq!((reject.record(), reject.offset(), reject.at(), reject.payload()), (1, 5, at, line.as_bytes()));
        assert!(!reject.to_string().contains('\x1b'));
        assert_eq!(outcome.messages, [[8, 1], [8, 1]]);
    }
}
