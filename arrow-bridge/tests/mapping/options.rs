//! Each option that changes a column's type or values.

use arrow_array::cast::AsArray;
use arrow_schema::DataType;
use serde_json::{Value, json};
use zeroparser::ErrorKind;
use zeroparser_arrow::{
    DecoderBuilder, Defaults, Enums, InvalidUtf8, RecursiveAs, Strings, TimeUnit, Unknown, Unsigned, WellKnown,
};
use zeroparser_corpus::wire::{bytes_field, hex, number_field};
use zeroparser_corpus::{CLOSED, EDITION, OPEN};

use crate::table::{Table, values};
use crate::{builder, builder_of, refusal};

fn open(columns: &str) -> DecoderBuilder {
    builder(OPEN).with_select(columns.split(','))
}

fn bytes(digits: &str) -> Value {
    json!({ "$bytes": digits.replace(' ', "") })
}

/// `Open.at` or `Open.took`.
fn time(number: u32, seconds: i64, nanos: i64) -> Vec<u8> {
    bytes_field(number, [number_field(1, seconds as u64), number_field(2, nanos as u64)].concat())
}

#[test]
fn unsigned_widen_holds_the_greatest_values() {
    let builder = open("u32,u64,f32s,boxed,children").with_unsigned(Unsigned::Widen);
    let record = "8801ffffffff0f 70ffffffffffffffffff01 e501ffffffff b2020608ffffffff0f 9a02050dffffffff";
    let table = Table::of_hex(builder, &[record]);
    let most = "4294967295";
    table.assert_rows(json!([
        {"u32": most, "u64": "18446744073709551615", "f32s": [most], "boxed": most, "children": {most: bytes("")}}
    ]));
    assert_eq!([table.data_type("u32"), table.data_type("u64")], [DataType::Int64, DataType::Decimal128(20, 0)]);
}

#[test]
fn strings_sets_the_layout_of_every_text_and_binary_column() {
    for (strings, text, binary) in [
        (Strings::Large, DataType::LargeUtf8, DataType::LargeBinary),
        (Strings::View, DataType::Utf8View, DataType::BinaryView),
    ] {
        let builder = open("text,color,extra,blob,next").with_strings(strings);
        let table = Table::of_hex(builder, &["120161 5001 c20200 d20101ff 6a020801"]);
        table.assert_rows(
            json!([{"text": "a", "color": "RED", "extra": "{}", "blob": bytes("ff"), "next": bytes("0801")}]),
        );
        assert!(["text", "color", "extra"].iter().all(|name| table.data_type(name) == text));
        assert!(["blob", "next"].iter().all(|name| table.data_type(name) == binary));
    }
}

#[test]
fn enums_as_numbers() {
    let builder = open("color,colors,by_number").with_enums(Enums::Number);
    let table = Table::of_hex(builder, &["50ffffffffffffffffff01 fa01020163 92020408021001"]);
    table.assert_rows(json!([{"color": -1, "colors": [1, 99], "by_number": {"1": 1}}]));
}

#[test]
fn an_enum_dictionary_has_the_declared_names_then_the_batchs_others() {
    let builder = open("color").with_enums(Enums::Dictionary).with_batch_rows(3);
    let table = Table::of_hex(builder, &["5063", "5001", "5063", ""]);
    table.assert_column("color", json!(["99", "RED", "99", "NONE"]));
    assert_eq!(table.data_type("color"), DataType::Dictionary(DataType::Int32.into(), DataType::Utf8.into()));
    let names = |batch: usize| values(table.batches[batch].column(0).as_any_dictionary().values());
    assert_eq!(names(0), ["NONE", "RED", "NEGATIVE", "99"]);
    assert_eq!(names(1), ["NONE", "RED", "NEGATIVE"]);
}

#[test]
fn defaults_fill_gives_declared_defaults_and_leaves_messages_null() {
    let columns = ["answer", "text", "level", "block.a", "id"];
    let table =
        Table::of_hex(builder(CLOSED).with_select(columns).with_defaults(Defaults::Fill), &["", "0800 1200 3334"]);
    table.assert_rows(json!([
        {"answer": 42, "text": "none", "level": "LOW", "block": null, "id": 0},
        {"answer": 0, "text": "", "level": "LOW", "block": {"a": 0}, "id": 0},
    ]));
    assert!(!table.field("answer").is_nullable() && table.field("block").is_nullable());
    // A closed enum's default is its first value, which need not be zero.
    Table::of_hex(builder(EDITION).with_defaults(Defaults::Fill), &[""]).assert_column("shut", json!(["SHUT_ONE"]));
}

#[test]
fn oneof_case_names_the_member_that_won() {
    let records = ["", "3800", "3801 4a00", "4a00 420161"];
    let table = Table::of_hex(builder(OPEN).with_oneof_case(true), &records);
    table.assert_column("choice", json!([null, "one_int", "one_part", "one_text"]));
    assert_eq!(table.names()[6..8], ["choice", "one_int"]);
    assert!(!table.names().contains(&"_maybe"));

    let selected = Table::of_hex(open("one_int").with_oneof_case(true).with_defaults(Defaults::Fill), &records);
    selected.assert_column("choice", json!([null, "one_int", "one_part", "one_text"]));
    selected.assert_column("one_int", json!([0, 0, 0, 0]));
    Table::of_hex(builder(CLOSED).with_oneof_case(true), &["3807 4005"]).assert_column("choice", json!(["one_int"]));
}

#[test]
fn time_units_round_down_and_count_what_is_lost() {
    let record = [time(12, -2, 123_456_789), time(37, -1, -987_654_321)].concat();
    for (unit, at, took, truncated) in [
        (TimeUnit::Second, "-2", "-1", 2),
        (TimeUnit::Millisecond, "-1877", "-1987", 2),
        (TimeUnit::Microsecond, "-1876544", "-1987654", 2),
        (TimeUnit::Nanosecond, "-1876543211", "-1987654321", 0),
    ] {
        let table = Table::of(&open("at,took").with_time_unit(unit), [&record]);
        table.assert_rows(json!([{"at": at, "took": took}]));
        assert_eq!(
            (table.data_type("took"), table.counts.truncated_nanos()),
            (DataType::Duration(unit.into()), truncated)
        );
    }
}

#[test]
fn nanoseconds_hold_exactly_the_range_of_an_int64() {
    let (last, first) = ((9_223_372_036, 854_775_807), (-9_223_372_037, 145_224_192));
    let moments = [last, (last.0, last.1 + 1), first, (first.0, first.1 - 1)];
    let records = moments.map(|(seconds, nanos)| time(12, seconds, nanos));
    let table = Table::of(&open("at").with_time_unit(TimeUnit::Nanosecond), records);
    table.assert_column("at", json!([i64::MAX.to_string(), i64::MIN.to_string()]));
    assert_eq!(table.rejected(), [1, 3]);
    let error = table.rejects[0].error();
    assert_eq!((error.kind(), error.field_path()), (ErrorKind::Unrepresentable, "at"));
}

#[test]
fn raw_well_known_types_are_structs_with_no_range() {
    let record = [time(12, 1 << 40, -1), hex("b202020805")].concat();
    let table = Table::of(&open("at,boxed,took").with_well_known(WellKnown::Raw), [record]);
    table.assert_rows(json!([{"at": {"seconds": "1099511627776", "nanos": -1}, "boxed": {"value": 5}, "took": null}]));
}

const CHAIN: &str = "message M { int64 big_id = 1; M next = 2; repeated M more = 3; }";

#[test]
fn recursion_unrolls_and_then_holds_bytes() {
    let table = Table::of_hex(builder_of(CHAIN).with_recursion(1), &["0801 1206 0802 12020803 1a02 1a00"]);
    table.assert_rows(json!([{
        "big_id": "1",
        "next": {"big_id": "2", "next": bytes("0803"), "more": []},
        "more": [{"big_id": "0", "next": null, "more": [bytes("")]}],
    }]));
}

#[test]
fn recursion_as_json_is_proto_json_of_the_merged_message() {
    let builder = builder_of(CHAIN).with_recursive_as(RecursiveAs::Json);
    let table = Table::of_hex(builder, &["12020802 12021200 1a00", "120108", ""]);
    table.assert_column("next", json!([r#"{"bigId":"2","next":{}}"#, null]));
    table.assert_column("more", json!([["{}"], []]));
    assert_eq!(table.rejected(), [1]);
}

#[test]
fn unknown_fields_of_good_records_are_counted() {
    let table = Table::of_hex(builder(OPEN), &["a03801 1a03a03802", "a03801 0f", "0d00000000"]);
    assert_eq!((table.counts.unknown_fields(), table.counts.unknown_bytes()), (3, 11));
}

#[test]
fn unknown_keep_holds_fields_verbatim_in_every_struct() {
    let builder = open("i32,part.a,nothing").with_unknown(Unknown::Keep);
    let table = Table::of_hex(builder, &["a0b80081 00 0801 1a03a03802 0d00000000 1a03a03803 ca02020801 120161", ""]);
    table.assert_rows(json!([
        {
            "i32": 1,
            "part": {"a": 0, "_unknown": bytes("a03802 a03803")},
            "nothing": {"_unknown": bytes("0801")},
            "_unknown": bytes("a0b8008100 0d00000000"),
        },
        {"i32": 0, "part": null, "nothing": null, "_unknown": bytes("")},
    ]));
    assert_eq!(table.names().last(), Some(&"_unknown"));
}

#[test]
fn unknown_keep_holds_unlisted_closed_enum_values_in_wire_order() {
    let table =
        Table::of_hex(builder(CLOSED).with_unknown(Unknown::Keep), &["2204 01 8500 00 2a0408011005 188600 b00901"]);
    table.assert_column("_unknown", json!([bytes("2005 2a0408011005 188600 b00901")]));
    table.assert_column("levels", json!([["HIGH", "LOW"]]));
}

#[test]
fn unknown_error_rejects_at_any_depth() {
    let records = ["0801", "0801 a03801", "2a03a03801", "6a03a03801", "0d00000000", "0802"];
    let table = Table::of_hex(builder(OPEN).with_unknown(Unknown::Error), &records);
    table.assert_column("i32", json!([1, 2]));
    assert!(table.rejects.iter().all(|reject| reject.error().kind() == ErrorKind::UnknownField));
    assert_eq!(table.rejects[0].at(), 2);
    assert_eq!(Table::of_hex(builder(CLOSED).with_unknown(Unknown::Error), &["1805", "22020105"]).rejected(), [0, 1]);
}

#[test]
fn invalid_utf8_options_touch_only_unchecked_strings() {
    let records = ["4a0361ff62 420163", "4201ff"];
    let with = |choice| {
        Table::of_hex(builder(EDITION).with_select(["unchecked", "checked"]).with_invalid_utf8(choice), &records)
    };
    with(InvalidUtf8::Replace).assert_rows(json!([{"unchecked": "a\u{fffd}b", "checked": "c"}]));
    with(InvalidUtf8::Binary).assert_rows(json!([{"unchecked": bytes("61ff62"), "checked": "c"}]));
    assert_eq!(with(InvalidUtf8::Error).rejected(), [0, 1]);
}

#[test]
fn lossless_is_its_four_options() {
    for files in [OPEN, CLOSED] {
        let spelt = builder(files).with_well_known(WellKnown::Raw).with_enums(Enums::Number);
        let spelt = spelt.with_unknown(Unknown::Keep).with_invalid_utf8(InvalidUtf8::Binary);
        assert_eq!(builder(files).with_lossless().build().unwrap().schema(), spelt.build().unwrap().schema());
    }
}

#[test]
fn flatten_spreads_structs_into_nullable_columns() {
    let builder = open("i32,part.a,part.c,part.leaf.x,parts.a").with_flatten(true);
    let table = Table::of_hex(builder, &["", "1a00 2a00", "1a06 1801 2a020807"]);
    table.assert_rows(json!([
        {"i32": 0, "part.a": null, "part.c": null, "part.leaf.x": null, "parts": []},
        {"i32": 0, "part.a": 0, "part.c": [], "part.leaf.x": null, "parts": [{"a": 0}]},
        {"i32": 0, "part.a": 0, "part.c": [1], "part.leaf.x": "7", "parts": []},
    ]));
    assert!(table.field("part.a").is_nullable() && !table.field("i32").is_nullable());
}

#[test]
fn a_column_name_that_would_clash_is_refused() {
    let builder = || builder_of("message M { int32 _unknown = 1; int32 _record = 2; }");
    assert!(refusal(builder().with_unknown(Unknown::Keep)).contains("_unknown"));
    assert!(refusal(builder().with_meta([zeroparser_arrow::MetaColumn::Record])).contains("_record"));
    let kept = builder_of("message M { int32 id = 1; repeated M items = 2; }").with_rows("items").with_keep(["id"]);
    assert!(refusal(kept).contains("\"id\""));
}

#[test]
fn a_message_with_no_fields_still_counts_its_rows() {
    let table = Table::of_hex(builder_of("message M {}"), &["", "0801", "0f"]);
    assert_eq!((table.rows.len(), table.rejected()), (2, vec![2]));
}

#[test]
fn a_recursive_message_that_occurs_twice_is_held_merged() {
    let table = Table::of_hex(open("next"), &["6a05 0801 1201 61 6a04 0802 7801"]);
    table.assert_rows(json!([{"next": bytes("0802 120161 7801")}]));
}

#[test]
fn a_recursive_message_that_occurs_twice_keeps_unknown_fields_verbatim() {
    let table = Table::of_hex(open("next"), &["6a02 0801 6a04 9806 8100"]);
    table.assert_rows(json!([{"next": bytes("0801 98068100")}]));
}
