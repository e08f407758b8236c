//! Dumps, literals and wrapped text. The dumps are what the tools that they name wrote.

use zeroparser::{CaptureOptions, Framing};
use zeroparser_corpus::wire::{bytes_field, hex};

use crate::support::*;

fn wrap(spelling: Framing, bytes: &[u8], per_line: usize) -> Vec<u8> {
    bytes.chunks(per_line).flat_map(|part| frame(spelling, part)).collect()
}

/// As it is, and as Windows saves it.
#[track_caller]
fn assert_reads(options: &CaptureOptions, text: &[u8], records: &[Vec<u8>]) {
    let text = str::from_utf8(text).unwrap();
    for text in [text.to_owned(), format!("\u{feff}{}\r\n", text.replace('\n', "\r\n"))] {
        let reader = options.open(text.as_bytes()).unwrap_or_else(|error| panic!("{error}: {text:.300}"));
        assert!(Outcome::of(reader).clean() == records, "{text:.300}");
    }
}

#[test]
fn dumps_are_read() {
    let record = [hex("08e907"), bytes_field(7, [&b"|> ab  "[..], &[b'x'; 65]].concat())].concat();
    let bare: String = record.chunks(16).map(|line| format!("{line:02x?}\n").replace(['[', ']', ','], "")).collect();
    assert_reads(&auto(), bare.as_bytes(), std::slice::from_ref(&record));
    for dump in DUMPS {
        for options in [auto(), auto().with_framing(Framing::Single), auto().with_framing(Framing::Hex)] {
            assert_reads(&options, dump.as_bytes(), std::slice::from_ref(&record));
        }
    }
}

#[test]
fn a_dump_that_can_not_be_trusted_is_refused_at_its_line() {
    let failure = |text: &str| match auto().with_framing(Framing::Single).open(text.as_bytes()) {
        Ok(reader) => Outcome::of(reader).failure.unwrap(),
        Err(error) => error,
    };
    let mut lines: Vec<&str> = DUMPS[0].lines().collect();
    lines.remove(2);
    assert_says(failure(&lines.join("\n")), "line 3: the dump's offset 00000030");
    assert_says(failure("00000000: 3a07e908 61020a02                    ...:...a\n"), "not bytes in hex");
    assert_says(failure("0000000  10  12  34\n0000003\n"), "not bytes in hex");
}

#[test]
fn literals_are_read() {
    for text in [
        "0x08, 0x82, 0x01, 0x3a, 0x02, 0x61, 0x62",
        "[]byte{0x8, 0x82, 0x1, 0x3a, 0x2, 0x61, 0x62}",
        "[8 130 1 58 2 97 98]",
        "[8, -126, 1, 58, 2, 97, 98]",
        "new byte[] { 8, (byte) 0x82, 1, 58, 2, 97, 98 };",
        "Uint8Array(7) [8, 130, 1, 58, 2, 97, 98]",
        "[08, 82, 01, 3a, 02, 61, 62]",
        r"b'\x08\x82\x01:\x02ab'",
        r"bytearray(b'\x08\x82\x01:\x02ab')",
        r#""\b\x82\x01:\x02ab""#,
        r#""\010\202\001:\002ab""#,
        "<Buffer 08 82 01 3a 02 61 62>",
        "08-82-01-3A-02-61-62",
    ] {
        assert_reads(&auto(), format!("{text}\n{text}\n").as_bytes(), &vec![hex("088201 3a02 6162"); 2]);
    }
    assert_says(read(&named(Framing::Hex), b"<Buffer 08 01 ... 50 more bytes>").only_reject(), "left out");
    assert_says(read(&named(Framing::Hex), b"[8, 300]").only_reject(), "\"300\" is not a byte");
}

#[test]
fn wrapped_text_is_one_capture() {
    for (spelling, per_line) in [(Framing::Base64, 57), (Framing::Base64, 48), (Framing::Hex, 30)] {
        for record in orders(200) {
            assert_reads(&auto(), &wrap(spelling, &record, per_line), &[record]);
        }
        for framing in [Framing::Varint, Framing::U32Be] {
            assert_reads(&auto(), &wrap(spelling, &capture(framing, &orders(600)), per_line), &orders(600));
        }
        let long = [hex("0801"), bytes_field(7, [b'~'; 150])].concat();
        let several = wrap(spelling, &long, per_line).repeat(3);
        assert_says(auto().open(&several[..]).unwrap_err(), "several records");
        assert_says(read_warned(&auto().with_framing(spelling), &several).1, "looks wrapped");
    }
}

#[test]
fn records_as_wide_as_wrapped_lines_stay_records() {
    let record = [hex("0801"), bytes_field(7, [b'x'; 53])].concat();
    let records = [vec![record; 3], vec![hex("0802")]].concat();
    let (outcome, warnings) = read_warned(&auto(), &capture(Framing::Base64, &records));
    assert_eq!((outcome.clean(), &warnings[..]), (records, ""));

    // A break between two fields.
    let record = [hex("0801"), bytes_field(7, [b'x'; 53]), hex("1802")].concat();
    let (outcome, warnings) = read_warned(&auto(), &wrap(Framing::Base64, &record, 57));
    assert_eq!(outcome.clean(), [record]);
    assert_says(warnings, "wrapped at 76");
}

#[test]
fn a_framed_capture_on_one_line_is_read() {
    for spelling in LINES {
        for framing in [Framing::Grpc, Framing::Varint, Framing::U32Be] {
            for count in [3, 1000] {
                assert_reads(&auto(), &frame(spelling, &capture(framing, &orders(count))), &orders(count));
            }
        }
    }
}

#[test]
fn grpc_web_text_is_read_with_its_trailers() {
    let trailer = [&[0x80][..], &frame(Framing::U32Be, b"grpc-status:7\r\n")].concat();
    for count in [0, 1, 1000] {
        let frames = orders(count).into_iter().map(|record| frame(Framing::Grpc, &record)).chain([trailer.clone()]);
        let text: Vec<u8> =
            frames.flat_map(|each| frame(Framing::Base64, &each)).filter(|&byte| byte != b'\n').collect();
        for options in [auto(), named(Framing::Grpc)] {
            let (outcome, warnings) = read_warned(&options, &text);
            assert!(outcome.clean() == orders(count));
            assert_says(warnings, "status 7");
        }
    }
}

const DUMPS: &[&str] = &[
    // xxd
    "\
00000000: 08e9 073a 487c 3e20 6162 2020 7878 7878  ...:H|> ab  xxxx
00000010: 7878 7878 7878 7878 7878 7878 7878 7878  xxxxxxxxxxxxxxxx
00000020: 7878 7878 7878 7878 7878 7878 7878 7878  xxxxxxxxxxxxxxxx
00000030: 7878 7878 7878 7878 7878 7878 7878 7878  xxxxxxxxxxxxxxxx
00000040: 7878 7878 7878 7878 7878 7878 78         xxxxxxxxxxxxx
",
    // xxd -g 1 -u
    "\
00000000: 08 E9 07 3A 48 7C 3E 20 61 62 20 20 78 78 78 78  ...:H|> ab  xxxx
00000010: 78 78 78 78 78 78 78 78 78 78 78 78 78 78 78 78  xxxxxxxxxxxxxxxx
00000020: 78 78 78 78 78 78 78 78 78 78 78 78 78 78 78 78  xxxxxxxxxxxxxxxx
00000030: 78 78 78 78 78 78 78 78 78 78 78 78 78 78 78 78  xxxxxxxxxxxxxxxx
00000040: 78 78 78 78 78 78 78 78 78 78 78 78 78           xxxxxxxxxxxxx
",
    // hexdump -C
    "\
00000000  08 e9 07 3a 48 7c 3e 20  61 62 20 20 78 78 78 78  |...:H|> ab  xxxx|
00000010  78 78 78 78 78 78 78 78  78 78 78 78 78 78 78 78  |xxxxxxxxxxxxxxxx|
*
00000040  78 78 78 78 78 78 78 78  78 78 78 78 78           |xxxxxxxxxxxxx|
0000004d
",
    // hexdump
    "\
0000000 e908 3a07 7c48 203e 6261 2020 7878 7878
0000010 7878 7878 7878 7878 7878 7878 7878 7878
*
0000040 7878 7878 7878 7878 7878 7878 0078     
000004d
",
    // od -A x -t x1z -v
    "\
000000 08 e9 07 3a 48 7c 3e 20 61 62 20 20 78 78 78 78  >...:H|> ab  xxxx<
000010 78 78 78 78 78 78 78 78 78 78 78 78 78 78 78 78  >xxxxxxxxxxxxxxxx<
000020 78 78 78 78 78 78 78 78 78 78 78 78 78 78 78 78  >xxxxxxxxxxxxxxxx<
000030 78 78 78 78 78 78 78 78 78 78 78 78 78 78 78 78  >xxxxxxxxxxxxxxxx<
000040 78 78 78 78 78 78 78 78 78 78 78 78 78           >xxxxxxxxxxxxx<
00004d
",
    // od -t x1
    "\
0000000 08 e9 07 3a 48 7c 3e 20 61 62 20 20 78 78 78 78
0000020 78 78 78 78 78 78 78 78 78 78 78 78 78 78 78 78
*
0000100 78 78 78 78 78 78 78 78 78 78 78 78 78
0000115
",
    // od
    "\
0000000 164410 035007 076110 020076 061141 020040 074170 074170
0000020 074170 074170 074170 074170 074170 074170 074170 074170
*
0000100 074170 074170 074170 074170 074170 074170 000170
0000115
",
    // xxd -i -n order
    "\
unsigned char order[] = {
  0x08, 0xe9, 0x07, 0x3a, 0x48, 0x7c, 0x3e, 0x20, 0x61, 0x62, 0x20, 0x20,
  0x78, 0x78, 0x78, 0x78, 0x78, 0x78, 0x78, 0x78, 0x78, 0x78, 0x78, 0x78,
  0x78, 0x78, 0x78, 0x78, 0x78, 0x78, 0x78, 0x78, 0x78, 0x78, 0x78, 0x78,
  0x78, 0x78, 0x78, 0x78, 0x78, 0x78, 0x78, 0x78, 0x78, 0x78, 0x78, 0x78,
  0x78, 0x78, 0x78, 0x78, 0x78, 0x78, 0x78, 0x78, 0x78, 0x78, 0x78, 0x78,
  0x78, 0x78, 0x78, 0x78, 0x78, 0x78, 0x78, 0x78, 0x78, 0x78, 0x78, 0x78,
  0x78, 0x78, 0x78, 0x78, 0x78
};
unsigned int order_len = 77;
",
];
