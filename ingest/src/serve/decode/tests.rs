use std::sync::Arc;

use arrow_array::{Array, RecordBatch};
use arrow_cast::display::array_value_to_string;
use arrow_flight::FlightData;
use arrow_ipc::CompressionType;
use arrow_ipc::writer::{DictionaryTracker, IpcDataGenerator, IpcWriteOptions};
use arrow_schema::{DataType, Field, Schema as ArrowSchema, SchemaRef};
use fastrand::Rng;
use prost::Message;
use prost_types::FileDescriptorSet;
use serde_json::json;
use zeroparser::Schema;
use zeroparser_arrow::DecoderBuilder;

use super::descriptor::message_of;
use super::json::JsonReader;
use super::{Tally, arrow, delta_name};
use crate::delta::Column;

const LIMIT: usize = 1 << 20;

fn table(has_rescued: bool) -> SchemaRef {
    let column = |name: &str, kind| json!({ "name": name, "type": kind, "nullable": name != "city" });
    let scalars = [("id", "long"), ("small", "byte"), ("ratio", "float"), ("name", "string"), ("data", "binary")];
    let more = [("day", "date"), ("at", "timestamp_ntz"), ("price", "decimal(22,2)"), ("ok", "boolean")];
    let mut columns: Vec<_> = scalars.iter().chain(&more).map(|(name, kind)| column(name, json!(kind))).collect();
    columns.extend([
        column("tags", json!({ "type": "array", "elementType": "string", "containsNull": false })),
        column(
            "scores",
            json!({ "type": "map", "keyType": "integer", "valueType": "double", "valueContainsNull": true }),
        ),
        column("place", json!({ "type": "struct", "fields": [column("city", json!("string"))] })),
    ]);
    columns.extend(has_rescued.then(|| column("_rescued", json!("string"))));
    let columns: Vec<Column> = serde_json::from_value(columns.into()).unwrap();
    Arc::new(ArrowSchema::new(columns.iter().map(|column| column.to_arrow().unwrap()).collect::<Vec<_>>()))
}

fn from_json(body: &[u8], has_rescued: bool) -> Result<RecordBatch, String> {
    JsonReader::new(&table(has_rescued), LIMIT, delta_name).read_body(body).map_err(|error| error.to_string())
}

const RECORDS: &str = r#"[{"id": 9007199254740993, "small": -1e2, "ratio": "NaN", "NAME": "a\"\u00e9", "data": "AP8=",
    "day": "2026-03-02", "at": "2026-03-02T10:00:00.5+01:00", "price": 12345678901234567890.10, "ok": true,
    "tags": ["x", "y"], "scores": {"1": 0.5, "-2": null}, "place": {"city": "Oslo"}},
    {"id": "7", "day": 1, "at": 1500000, "price": "0.5", "tags": null}]"#;

#[test]
fn json_fills_every_type_exactly() {
    let batch = from_json(format!("\u{feff}{RECORDS}\r\n").as_bytes(), false).unwrap();
    let row = |row| {
        batch.columns().iter().map(|column| array_value_to_string(column, row).unwrap()).collect::<Vec<_>>().join("|")
    };
    let first = "9007199254740993|-100|NaN|a\"é|00ff|2026-03-02|2026-03-02T09:00:00.500|12345678901234567890.10|true|[x, y]|\
                 {1: 0.5, -2: }|{city: Oslo}";
    assert_eq!([row(0), row(1)], [first, "7|||||1970-01-02|1970-01-01T00:00:01.500|0.50||||"]);
}

#[test]
fn json_integers_of_every_length_are_exact_wherever_they_stand() {
    let mut random = Rng::with_seed(1);
    let edges =
        [i32::MAX as u64, i64::MAX as u64, u64::MAX].into_iter().flat_map(|edge| [edge.into(), u128::from(edge) + 1]);
    let of_each_length = (0..26).flat_map(|digits| {
        let power = 10_u128.pow(digits);
        [power - 1, power, random.u128(power..10 * power)]
    });
    for (number, after) in edges.chain(of_each_length).flat_map(|number| [0, 30].map(|after| (number, after))) {
        for (data_type, most) in [(DataType::Int32, i32::MAX as u128), (DataType::Int64, i64::MAX as u128)] {
            let schema = Arc::new(ArrowSchema::new(vec![Field::new("n", data_type, true)]));
            let read = |text: String| {
                let body = format!(r#"{{"n": {text}}}{:after$}"#, "");
                let batch = JsonReader::new(&schema, LIMIT, delta_name).read_body(body.as_bytes()).ok()?;
                Some(array_value_to_string(batch.column(0), 0).unwrap())
            };
            let expected = |number: u128| (number <= most).then(|| number.to_string());
            assert_eq!(read(format!("{number}")), expected(number));
            assert_eq!(read(format!("{number}.0")), expected(number));
            assert_eq!(read(format!("{number}E1")), expected(number * 10));
            for bad in [format!("0{number}"), format!("{number}.5"), format!("{number}:"), format!("{number}é")] {
                assert_eq!(read(bad.clone()), None, "{bad}");
            }
        }
    }
}

#[test]
fn json_that_a_column_would_change_is_refused() {
    for (record, why) in [
        (r#"{"id": 1.5}"#, "field id: 1.5 doesn't fit its column, which is long"),
        (r#"{"id": 9223372036854775808}"#, "field id: 9223372036854775808 doesn't fit"),
        (r#"{"id": ""}"#, "field id: \"\" doesn't fit"),
        (r#"{"small": 128}"#, "field small: 128 doesn't fit"),
        (r#"{"ratio": 1e39}"#, "field ratio: 1e39 doesn't fit"),
        (r#"{"price": 0.001}"#, "field price: 0.001 doesn't fit"),
        (r#"{"name": 5}"#, "field name: 5 doesn't fit its column, which is string"),
        (r#"{"day": "2026-02-30"}"#, "field day: \"2026-02-30\" doesn't fit"),
        (r#"{"tags": ["a", null]}"#, "field tags: it is absent or null"),
        (r#"{"tags": "a"}"#, "field tags: expected an array at byte 14"),
        (r#"{"scores": {"1": 1, "1": 2}}"#, "field scores: a key is given twice"),
        (r#"{"scores": {"1": 1, "2": 2, "1.0": 3}}"#, "field scores: a key is given twice"),
        (r#"{"scores": {"one": 1}}"#, "field scores: \"one\" doesn't fit its column, which is integer"),
        (r#"{"at": 1770000000000000000}"#, "field at: 1770000000000000000 doesn't fit"),
        (r#"{"day": 20260302}"#, "field day: 20260302 doesn't fit"),
        (r#"{"id": null, "id": 2}"#, "field id: it is given twice"),
        (r#"{"place": {"city": "\ud800"}}"#, "field place.city: "),
        (r#"{"place": {}}"#, "field place.city: it is absent or null"),
        (r#"{"place": {"city": "a", "zip": 1}}"#, "field place.zip: the table has no such column"),
        (r#"{"id": 1, "ID": 2}"#, "field id: it is given twice"),
        ("null", "expected an object"),
    ] {
        let refusal = from_json(format!("[{{}}, {record}]").as_bytes(), false).unwrap_err();
        assert!(refusal.starts_with("record 1") && refusal.contains(why), "{refusal}");
    }
    let many = format!("[{}{{}}]", "{},".repeat(20_000));
    assert!(from_json(many.as_bytes(), false).unwrap_err().contains("the rows take more than"));
}

#[test]
fn keys_may_come_in_any_order_and_any_may_be_absent() {
    let members = [r#""id": 1"#, r#""NAME": "a""#, r#""tags": ["b"]"#, r#""place": {"city": "c"}"#, r#""ok": true"#];
    let shown = [("id", "1"), ("name", "a"), ("tags", "[b]"), ("place", "{city: c}"), ("ok", "true")];
    let mut rng = Rng::with_seed(0);
    let mut choose = |_| {
        let mut chosen: Vec<_> = (0..members.len()).filter(|_| rng.bool()).collect();
        rng.shuffle(&mut chosen);
        chosen
    };
    let records: Vec<_> = (0..200).map(&mut choose).collect();
    let object = |chosen: &Vec<usize>| format!("{{{}}}", Vec::from_iter(chosen.iter().map(|&n| members[n])).join(","));
    let batch =
        from_json(format!("[{}]", Vec::from_iter(records.iter().map(object)).join(",")).as_bytes(), true).unwrap();
    for (row, chosen) in records.iter().enumerate() {
        for (index, (name, value)) in shown.into_iter().enumerate() {
            let found = batch[name].is_valid(row).then(|| array_value_to_string(&batch[name], row).unwrap());
            assert_eq!(found.as_deref(), chosen.contains(&index).then_some(value), "row {row}");
        }
    }
}

#[test]
fn damaged_json_is_taken_only_if_it_is_still_json() {
    let long = "x".repeat(150);
    let record = format!(
        r#"{{"name":"{long}é\n{long}", "ratio" : -0.5e+1,"id":10,"ok":false,"tags":["{long}","a"],"more":[null,{{"a":1}}],"scores":{{"1":null}}}}"#
    );
    let (mut rng, mut verdicts) = (Rng::with_seed(0), [0; 2]);
    for _ in 0..4000 {
        let mut json = record.clone().into_bytes();
        // Half of the changes fall among the short tokens at the end.
        let at = if rng.bool() { rng.usize(..json.len()) } else { json.len() - rng.usize(1..270) };
        let byte = *rng.choice(b"{}[]\",:\\ \t\n\x00\x0c\x1f\x7f0-+.eEn").unwrap();
        _ = json.splice(at..at + rng.usize(..2), rng.bool().then_some(byte));
        match (from_json(&json, true), serde_json::from_slice::<serde_json::Value>(&json)) {
            (Ok(batch), Ok(value)) => {
                let name = batch["name"].is_valid(0).then(|| array_value_to_string(&batch["name"], 0).unwrap());
                assert_eq!(name.as_deref(), value["name"].as_str());
                verdicts[0] += 1;
            }
            (Ok(_), Err(error)) => panic!("{} was taken: {error}", json.escape_ascii()),
            (Err(refusal), Ok(_)) => assert!(refusal.contains("doesn't fit"), "{refusal}"),
            (Err(_), Err(_)) => verdicts[1] += 1,
        }
    }
    assert!(verdicts.iter().all(|&count| count > 1000), "{verdicts:?}");
}

#[test]
fn keys_without_a_column_are_rescued() {
    let batch = from_json(br#"[{"a\"": [1, 2], "place": {"city": "x", "zip": 1.50}}, {"id": 1}]"#, true).unwrap();
    assert_eq!(array_value_to_string(&batch["_rescued"], 0).unwrap(), r#"{"a\"":[1, 2],"place.zip":1.50}"#);
    assert!(batch["_rescued"].is_null(1));
}

fn to_flight(batch: &RecordBatch, compression: Option<CompressionType>) -> [FlightData; 2] {
    let (options, mut tracker) =
        (IpcWriteOptions::default().try_with_compression(compression).unwrap(), DictionaryTracker::new(false));
    let schema =
        IpcDataGenerator::default().schema_to_bytes_with_dictionary_tracker(&batch.schema(), &mut tracker, &options);
    let (_, rows) = IpcDataGenerator::default().encode(batch, &mut tracker, &options, &mut Default::default()).unwrap();
    [schema.into(), rows.into()]
}

#[test]
fn arrow_of_every_type_is_read_plain_or_compressed() {
    let batch = from_json(RECORDS.as_bytes(), false).unwrap();
    for compression in [None, Some(CompressionType::LZ4_FRAME), Some(CompressionType::ZSTD)] {
        let [schema, rows] = to_flight(&batch, compression);
        let (schema, message) =
            (arrow::read_schema(&schema.data_header).unwrap(), (&*rows.data_header, &rows.data_body));
        assert_eq!(arrow::read_batch(message, &schema, LIMIT, &mut Tally::new(LIMIT)).unwrap(), batch);
    }
}

#[test]
fn arrow_is_limited_by_its_size_after_decompression() {
    let zeros =
        RecordBatch::try_from_iter([("id", Arc::new(arrow_array::Int64Array::from(vec![0; LIMIT / 4])) as _)]).unwrap();
    let [_, rows] = to_flight(&zeros, Some(CompressionType::ZSTD));
    assert!(rows.data_body.len() < 1000);
    let message = (&rows.data_header[..], &rows.data_body);
    let refusal = arrow::read_batch(message, &zeros.schema(), LIMIT, &mut Tally::new(usize::MAX)).unwrap_err();
    assert!(refusal.to_string().contains("--max-message-bytes"));
}

const SHOP: &str = "syntax = 'proto3'; package shop.v1; import 'google/protobuf/timestamp.proto'; import 'other.proto';
    enum Level { LOW = 0; HIGH = 1; }
    message Row { int64 id = 1; Level level = 2; Item item = 3; map<string, Item> by_name = 4;
        google.protobuf.Timestamp at = 5; optional int32 count = 6; Size size = 7;
        message Item { string sku = 1; } enum Size { SMALL = 0; } }
    message Outer { Row row = 1; }
    message Copy { other.Copy copy = 1; }";

fn shop() -> Schema {
    let other = "syntax = 'proto3'; package other; message Copy { string text = 2; }";
    Schema::from_sources([("shop.proto", SHOP), ("other.proto", other)]).unwrap()
}

fn bare(name: &str) -> Vec<u8> {
    let files = FileDescriptorSet::decode(&shop().to_descriptor_set()[..]).unwrap().file;
    let file = files.iter().find(|file| file.name() == "shop.proto").unwrap();
    file.message_type.iter().find(|message| message.name() == name).unwrap().encode_to_vec()
}

/// The record's columns, with nothing for a null.
fn decoded(name: &str, known: Option<&Schema>, record: &[u8]) -> String {
    let mut decoder = DecoderBuilder::new(&message_of(&bare(name), known).unwrap()).build().unwrap();
    decoder.push(record).unwrap();
    let show = |column: &Arc<dyn Array>| {
        if column.is_null(0) { String::new() } else { array_value_to_string(column, 0).unwrap() }
    };
    decoder.flush()[0].columns().iter().map(show).collect::<Vec<_>>().join("|")
}

#[test]
fn a_bare_descriptor_is_completed_from_the_known_schema() {
    // The level is 1, the item's SKU "a", and the size 5, which is not listed.
    let record = b"\x10\x01\x1a\x03\x0a\x01a\x38\x05";
    assert_eq!(decoded("Row", None, record), "|1|{sku: a}|{}|||5");
    assert_eq!(decoded("Row", Some(&shop()), record), "0|HIGH|{sku: a}|{}|||5");
    assert_eq!(decoded("Copy", Some(&shop()), b"\x0a\x03\x12\x01a"), "{text: a}");
    let refusal = message_of(&bare("Outer"), None).unwrap_err().to_string();
    assert!(refusal.starts_with("the field row is a shop.v1.Row, which the descriptor doesn't hold"), "{refusal}");
    assert!(message_of(&bare("Outer"), Some(&shop())).is_ok());
}
