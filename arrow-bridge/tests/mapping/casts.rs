//! `with_cast`. Expected times are worked out from the units, and the UUID is RFC 9562's example.

use std::sync::Arc;

use arrow_array::{BinaryArray, RecordBatch, StringArray};
use arrow_schema::{DataType, Field, Schema};
use serde_json::json;
use zeroparser_arrow::{Cast, DecoderBuilder, Defaults, EncoderBuilder, Strings, TimeUnit};
use zeroparser_corpus::wire::{bytes_field as bytes, hex, number_field as number};

use crate::table::{Table, values};
use crate::{builder_of, message_of, refusal};

const SECONDS: Cast = Cast::Timestamp(TimeUnit::Second);
const MILLIS: Cast = Cast::Timestamp(TimeUnit::Millisecond);
const NANOS: Cast = Cast::Timestamp(TimeUnit::Nanosecond);
const UUID: &str = "f81d4fae-7dec-11d0-a765-00a0c91e6bf6";
const M: &str = "import 'google/protobuf/wrappers.proto'; import 'google/protobuf/any.proto';
    message M { int64 at = 1; bytes id = 2; repeated Part parts = 3; repeated uint32 days = 4; map<int64, bytes> keys = 5;
        google.protobuf.BytesValue token = 6; repeated Pair pairs = 7; google.protobuf.Any any = 8; M next = 9;
        oneof either { bytes left = 10; uint64 right = 11; } }
    message Part { optional sint32 at = 1; repeated bytes ids = 2; }
    message Pair { string key = 1; Part value = 2; int32 extra = 3; }";

fn uuid() -> Vec<u8> {
    hex(&UUID.replace('-', ""))
}

fn cast(path: &str, cast: Cast) -> DecoderBuilder {
    builder_of(M).with_cast(path, cast)
}

#[test]
fn the_cast_names_the_integers_unit_and_not_the_columns() {
    for (unit, integer, micros, truncated) in [
        ("s", 1_700_000_000, "1700000000000000", 0),
        ("ms", -1, "-1000", 0),
        ("us", 7, "7", 0),
        ("ns", 1_999, "1", 1),
        ("ns", -1, "-1", 1),
        ("ns", 2_000, "2", 0),
    ] {
        let builder = cast("at", format!("timestamp[{unit}]").parse().unwrap());
        let table = Table::of(&builder, [number(1, i64::cast_unsigned(integer)), Vec::new()]);
        table.assert_column("at", json!([micros, "0"]));
        assert_eq!(table.data_type("at").to_string(), "Timestamp(µs, \"UTC\")");
        assert_eq!(table.counts.truncated_nanos(), truncated);
    }
    let exact = cast("at", NANOS).with_time_unit(TimeUnit::Nanosecond);
    Table::of(&exact, [number(1, 1_999)]).assert_column("at", json!(["1999"]));
    Table::of(&cast("right", NANOS), [number(11, u64::MAX)]).assert_column("right", json!(["18446744073709551"]));
}

#[test]
fn a_time_that_does_not_fit_is_a_bad_record_that_leaves_no_trace() {
    let record = |at: i64| [bytes(2, [1]), number(1, at as u64)].concat();
    let edges = [-62_135_596_801, -62_135_596_800, 253_402_300_799, 253_402_300_800, i64::MAX, i64::MIN];
    let table = Table::of(&cast("at", SECONDS).with_cast("id", Cast::Hex), edges.map(record));
    table.assert_column("at", json!(["-62135596800000000", "253402300799000000"]));
    table.assert_column("id", json!(["01", "01"]));
    assert_eq!(table.rejected(), [0, 3, 4, 5]);
    assert_eq!((table.rejects[0].error().field_path(), table.rejects[0].at()), ("at", 3));

    let nanos = cast("at", SECONDS).with_time_unit(TimeUnit::Nanosecond);
    assert_eq!(Table::of(&nanos, [9_223_372_036, 9_223_372_037].map(record)).rejected(), [1]);
    // Only the value that survives merging has to fit.
    assert_eq!(Table::of(&cast("at", SECONDS), [[record(i64::MAX), record(1)].concat()]).rejected(), [0; 0]);
}

#[test]
fn only_good_rows_count_as_truncated() {
    let builder = cast("days", NANOS).with_cast("id", Cast::Uuid);
    let days = bytes(4, [1, 0, 2]);
    let table = Table::of(&builder, [days.clone(), [days.clone(), bytes(2, [1])].concat(), Vec::new(), days]);
    assert_eq!((table.rejected(), table.counts.truncated_nanos()), (vec![1], 4));
}

fn everything() -> (DecoderBuilder, Vec<u8>) {
    let casts = [
        ("at", MILLIS),
        ("id", Cast::Uuid),
        ("parts.at", SECONDS),
        ("parts.ids", Cast::Hex),
        ("days", SECONDS),
        ("keys.key", SECONDS),
        ("keys.value", Cast::Hex),
        ("token", Cast::Uuid),
        ("next", Cast::Json),
        ("left", Cast::Hex),
    ];
    let record = [
        number(1, 5),
        bytes(2, uuid()),
        bytes(3, [number(1, 3), bytes(2, [0xab, 0x01]), bytes(2, [])].concat()),
        bytes(4, [1, 2]),
        bytes(5, [number(1, 4), bytes(2, [0xff])].concat()),
        bytes(6, bytes(1, uuid())),
        bytes(9, number(1, 9)),
        bytes(10, []),
    ];
    (casts.into_iter().fold(builder_of(M), |builder, (path, cast)| builder.with_cast(path, cast)), record.concat())
}

#[test]
fn casts_work_at_any_depth_in_every_layout() {
    let (builder, record) = everything();
    for strings in [Strings::Standard, Strings::Large, Strings::View] {
        let builder = builder.clone().with_strings(strings);
        let table = Table::of(&builder, [&record[..], &bytes(6, []), &[], &bytes(2, [0; 15])]);
        assert_eq!(table.rejected(), [1, 3]);
        table.assert_column("id", json!([UUID, null]));
        table.assert_column("parts", json!([[{"at": "-2000000", "ids": ["ab01", ""]}], []]));
        table.assert_column("days", json!([["1000000", "2000000"], []]));
        table.assert_column("token", json!([UUID, null]));
        table.assert_column("next", json!([r#"{"at":"9"}"#, null]));
        table.assert_column("left", json!(["", null]));

        let payloads = BinaryArray::from(vec![Some(&record[..]), None, Some(&bytes(2, [0; 17]))]);
        let (column, rejects) = builder.build().unwrap().decode_column(&payloads).unwrap();
        assert_eq!((values(&column), rejects.len()), (vec![table.rows[0].clone(), json!(null), json!(null)], 1));
    }
}

#[test]
fn a_target_schema_decides_the_types_of_what_is_cast() {
    let (builder, record) = everything();
    let plain = Table::of(&builder, [&record[..], &[]]);
    let fitted = Table::of(&builder.with_target_schema(plain.schema.clone()), [&record[..], &[]]);
    assert_eq!(fitted.batches, plain.batches);

    let target = |data_type, is_nullable| Arc::new(Schema::new(vec![Field::new("at", data_type, is_nullable)]));
    let millis = target(DataType::Timestamp(arrow_schema::TimeUnit::Millisecond, None), false);
    Table::of(&cast("at", SECONDS).with_target_schema(millis), [number(1, 2)]).assert_column("at", json!(["2000"]));
    assert!(refusal(cast("at", SECONDS).with_target_schema(target(DataType::Int64, true))).contains("is Int64"));
    let id = cast("id", Cast::Uuid).with_rename("id", "at").with_rename("at", "time");
    let fitted = builder_of("message M { bytes id = 2; }").with_cast("id", Cast::Uuid).with_rename("id", "at");
    let table = Table::of(&fitted.with_target_schema(target(DataType::LargeUtf8, false)), [bytes(2, uuid()), vec![]]);
    assert_eq!((table.rejected(), &table.rows), (vec![1], &vec![json!({"at": UUID})]));
    assert!(refusal(id.with_target_schema(target(DataType::Utf8, true))).contains("no column of its own"));
}

#[test]
fn hex_digits_count_against_a_batchs_cap() {
    const CAP: usize = 6000;
    let builder = cast("id", Cast::Hex).with_select(["id"]).with_batch_bytes(CAP);
    let table = Table::of(&builder, [1000, 1000, 1000, 4000, 1000].map(|size| bytes(2, vec![7; size])));
    assert_eq!(table.rejected(), [3]);
    assert_eq!(table.batches.iter().map(RecordBatch::num_rows).collect::<Vec<_>>(), [2, 2]);
}

#[test]
fn kept_fields_are_cast_and_a_bad_one_rejects_the_record() {
    let builder = cast("at", SECONDS).with_cast("parts.at", MILLIS).with_cast("id", Cast::Uuid);
    let builder = builder.with_rows("parts").with_select(["at"]).with_keep(["at", "id"]).with_rename("at", "sent");
    let part = bytes(3, number(1, 2));
    let table = Table::of(&builder, [[number(1, 7), part.clone()].concat(), [bytes(2, [1]), part].concat()]);
    table.assert_rows(json!([{"at": "1000", "sent": "7000000", "id": null}]));
    assert_eq!((table.rejected(), table.rejects[0].row()), (vec![1], None));
}

#[test]
fn an_any_becomes_json() {
    let any = bytes(8, [bytes(1, "type.googleapis.com/Part"), bytes(2, number(1, 2))].concat());
    let table = Table::of(&cast("any", Cast::Json), [any, bytes(8, bytes(1, "x/Missing"))]);
    table.assert_column("any", json!([r#"{"@type":"type.googleapis.com/Part","at":1}"#]));
    assert_eq!(table.rejected(), [1]);
}

#[test]
fn pairs_become_a_map_whose_last_key_wins() {
    let pair = |key: &str, rest: Vec<u8>| bytes(7, [bytes(1, key), rest].concat());
    let at = |at| bytes(2, number(1, at));
    let records = [[pair("a", at(2)), pair("b", vec![]), pair("a", at(4))].concat(), pair("c", number(3, 1)), vec![]];
    let builder = cast("pairs", Cast::Map).with_cast("pairs.value.at", SECONDS).with_select(["pairs.value.at"]);
    let table = Table::of(&builder, &records);
    table.assert_column("pairs", json!([{"a": {"at": "2000000"}, "b": null}, {}]));
    assert_eq!((table.rejected(), table.rejects[0].error().field_path()), (vec![1], "pairs.extra"));
    let fitted = builder.with_select([""; 0]).with_target_schema(table.schema.clone());
    assert_eq!(Table::of(&fitted, &records).batches, table.batches);

    let labels = builder_of("message M { repeated L l = 1; } message L { string name = 1; string text = 2; }");
    let table = Table::of(&labels.with_cast("l", Cast::Map), [bytes(1, [bytes(1, "job"), bytes(2, "x")].concat())]);
    table.assert_column("l", json!([{"job": "x"}]));
}

#[test]
fn a_default_is_filled_in_if_it_fits_the_cast() {
    let text = "syntax = 'proto2'; message M { optional int32 at = 1 [default = -2];
        optional bytes tag = 2 [default = 'A']; optional bytes id = 3; }";
    let message = zeroparser::Schema::from_sources([("m.proto", text)]).unwrap().sole_message().unwrap();
    let builder = DecoderBuilder::new(&message).with_defaults(Defaults::Fill);
    let builder = builder.with_cast("at", SECONDS).with_cast("tag", Cast::Hex).with_cast("id", Cast::Uuid);
    Table::of(&builder, [[]]).assert_rows(json!([{"at": "-2000000", "tag": "41", "id": null}]));
}

#[test]
fn a_cast_that_does_not_suit_its_field_is_refused() {
    for (builder, words) in [
        (cast("id", SECONDS), "needs an integer, and id is bytes"),
        (cast("at", Cast::Hex), "needs bytes"),
        (cast("pairs.key", Cast::Uuid), "needs bytes, and key is string"),
        (cast("at", Cast::Json), "needs a message"),
        (cast("any", Cast::Map), "needs a repeated message"),
        (cast("keys", Cast::Hex), "a map already"),
        (cast("keys.key", NANOS), "different keys"),
        (cast("idd", Cast::Hex), "no field \"idd\""),
        (cast("next.id", Cast::Hex), "no column of its own"),
        (cast("token.value", Cast::Hex), "no column of its own"),
        (cast("id", Cast::Hex).with_select(["at"]), "no column of its own"),
        (cast("id", Cast::Hex).with_rows("parts"), "no column of its own"),
        (cast("parts", Cast::Json).with_select(["parts.at"]), "selected in part"),
    ] {
        let refusal = refusal(builder);
        assert!(refusal.contains(words) && refusal.contains("`with_cast"), "{refusal}");
    }
}

#[test]
fn encoding_undoes_casts_or_says_that_it_cannot() {
    let (builder, record) = everything();
    let encoder = EncoderBuilder::new(&message_of(M));
    for builder in [builder.clone(), builder.with_flatten(true).with_strings(Strings::View)] {
        let table = Table::of(&builder, [&record[..], &[]]);
        let (records, _) = encoder.build(&table.schema).unwrap().encode(&table.batches[0]).unwrap();
        assert_eq!(records.iter().collect::<Vec<_>>(), [Some(&record[..]), Some(&[])]);
    }

    let schema = cast("id", Cast::Uuid).with_select(["id"]).build().unwrap().schema();
    let texts = StringArray::from(vec![UUID.to_uppercase(), UUID.replace('-', ""), UUID.replace('f', "g")]);
    let edited = RecordBatch::try_new(schema.clone(), vec![Arc::new(texts)]).unwrap();
    let (records, _) = encoder.build(&schema).unwrap().encode(&edited).unwrap();
    assert_eq!(records.iter().collect::<Vec<_>>(), [Some(&bytes(2, uuid())[..]), None, None]);

    let error = encoder.build(&cast("pairs", Cast::Map).build().unwrap().schema()).unwrap_err().to_string();
    assert!(error.starts_with("column \"pairs\" was cast to \"map\""), "{error}");
}
