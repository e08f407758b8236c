//! A capture that is printed, edited and encoded again.

use zeroparser_corpus::SHOP;

use crate::run;

/// Three orders as lines of hex: one with the unknown field 15, an empty one, and one that has shipped.
const CAPTURE: &str = "08017a026869\n0x\n08021803\n";
const TEXT: &str = "id: 1\n15: \"hi\"\n---\n# empty\n---\nid: 2\nstatus: SHIPPED\n";

#[test]
fn text_format_carries_records_and_unknown_fields_through_an_edit() {
    let capture = b"\x06\x08\x01\x7a\x02hi\x00\x04\x08\x02\x18\x03";
    let printed = run("print --framing varint --to text", Some(SHOP), capture);
    assert_eq!((printed.status, &*printed.out), (0, TEXT));
    let edited = format!("\u{feff}{}", TEXT.replace("id: 1", "id: 9").replace('\n', "\r\n"));
    let encoded = run("encode --framing hex -o -", Some(SHOP), edited.as_bytes());
    assert_eq!((encoded.status, encoded.out), (0, CAPTURE.replacen("0801", "0809", 1)));
    assert_eq!(run("print --framing varint --to text", None, capture).status, 2);
}

#[test]
fn json_in_any_style_and_layout_encodes_to_the_same_records() {
    let call = "print --framing hex --declared-names --emit-defaults --enum-numbers";
    let printed = run(call, Some(SHOP), b"08021803\n").out;
    let record: serde_json::Value = serde_json::from_str(&printed).unwrap();
    assert_eq!((&record["status"], &record["items"]), (&3.into(), &serde_json::json!([])));
    let array = serde_json::json!([record, record]);
    for text in [printed.repeat(2).replace('\n', "\r"), format!("{record:#}\n{record:#}"), format!("{array:#}")] {
        assert_eq!(run("encode --framing hex -o -", Some(SHOP), text.as_bytes()).out, "08021803\n08021803\n");
    }
}

#[test]
fn a_fault_in_text_is_placed_by_its_own_line() {
    let texts = [
        ("id: 1\n---\nitems {\n  quantity: -1\n}\n---\nid: 2", "line 4, byte 12, field items.quantity"),
        ("[\n  {\"id\": 1},\n  {\n    \"id\": true\n  },\n  {\"id\": 2}\n]", "line 4, byte 10, field id"),
    ];
    for (text, place) in texts {
        let done = run("encode --framing hex -o - --on-error skip", Some(SHOP), text.as_bytes());
        assert_eq!((done.status, &*done.out), (0, "0801\n0802\n"));
        assert!(done.said.contains(place), "{}", done.said);
    }
    assert!(run("encode --framing hex -o - --from json", Some(SHOP), b"id: 1").said.contains("not JSON"));
}
