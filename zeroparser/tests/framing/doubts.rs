//! Where a warning or a named cause is due, and where it isn't.

use zeroparser::{Compression, Framing};
use zeroparser_corpus::wire::{bytes_field, hex};

use crate::support::*;

#[test]
fn sixteen_empty_records_are_warned_of_wherever_they_lie() {
    for framing in [Framing::Varint, Framing::U32Be] {
        for (before, after) in (1..=17).flat_map(|before| [(before, 0), (before, 3)]) {
            let warnings = |empties| {
                let records = [orders(before), vec![Vec::new(); empties], orders(after)].concat();
                read_warned(&named(framing), &capture(framing, &records)).1
            };
            assert_eq!(warnings(15), "");
            assert_says(warnings(16), "padding or a hole");
        }
    }
}

#[test]
fn text_that_is_hex_by_accident_is_warned_of() {
    assert_says(read_warned(&auto(), b"7826\n").1, "may be no capture");
}

#[test]
fn messages_joined_on_one_line_are_warned_of() {
    for framing in [Framing::Hex, Framing::Base64] {
        let input = capture(framing, &[orders(5).concat()]);
        assert_says(read_warned(&auto(), &input).1, "5 messages joined");
        assert_eq!(read_warned(&auto().with_framing(framing), &input).1, "");
    }
}

#[test]
fn other_messages_of_a_topic_do_not_make_the_wanted_one_wrong() {
    let items = vec![[bytes_field(1, "FILTER-100"), hex("1003")].concat(); 300];
    let warning = |payloads: &[Vec<u8>]| {
        let input = capture(Framing::U32Be, payloads);
        auto().open(&input[..]).unwrap().advice().wrong_message(0, 0)
    };
    let others = behind("00 00000007 0206", &items);
    assert_eq!(warning(&[others.clone(), behind("00 00000007 00", &orders(3))].concat()), None);
    assert_says(warning(&others).unwrap(), "shop.Item");
    assert_says(warning(&behind("00 00000007 00", &items)).unwrap(), "shop.Item");
}

#[test]
fn one_frame_of_grpc_web_text_is_read_from_a_pipe() {
    for record in orders(10) {
        let text = frame(Framing::Base64, &frame(Framing::Grpc, &record));
        assert_eq!(read(&auto().with_live(true), text.trim_ascii_end()).clean(), [record]);
    }
}

#[test]
fn a_compressed_capture_inside_another_layer_is_named() {
    let packed = compress(Compression::Gzip, &capture(Framing::Varint, &orders(5)));
    let refusal = |input: &[u8]| auto().open(input).unwrap_err();
    assert_says(refusal(&compress(Compression::Zstd, &packed)), "gzip data inside zstd");
    let line = frame(Framing::Base64, &packed);
    assert_says(refusal(&line), "gzip data inside base64");
    assert_says(refusal(&line.trim_ascii_end().chunks(76).collect::<Vec<_>>().join(&b'\n')), "gzip data inside text");
}
