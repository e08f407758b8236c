//! Choosing rows and columns.

use serde_json::{Value, json};
use zeroparser::CaptureOptions;
use zeroparser_arrow::{DecoderBuilder, MetaColumn, Unknown};
use zeroparser_corpus::wire::{bytes_field, hex};
use zeroparser_corpus::{CLOSED, KAFKA_ORDERS, LEGACY, OPEN, SHOP, TRACE, TRACES};

use crate::table::{Table, rows};
use crate::{builder, builder_of, message_type, refusal};

fn leaves() -> DecoderBuilder {
    let schema = "message M { string name = 1; repeated Branch branches = 2; Head head = 3; }
        message Head { int32 time = 1; string other = 2; }
        message Branch { int32 id = 1; repeated Leaf leaves = 2; repeated int32 tags = 3; }
        message Leaf { int32 x = 1; string text = 2; }";
    builder_of(schema).with_rows("branches.leaves").with_select(["x", "text"])
}

#[test]
fn select_keeps_the_order_given_and_the_nesting() {
    let builder = builder(OPEN).with_select(["parts.b", "i32", "part.leaf.x", "parts.a"]);
    let table = Table::of_hex(builder, &["0801 2a050802120162 1a042a020807"]);
    table.assert_rows(json!([{"parts": [{"b": "b", "a": 2}], "i32": 1, "part": {"leaf": {"x": "7"}}}]));
    assert_eq!(table.names(), ["parts", "i32", "part"]);
}

#[test]
fn select_does_not_look_into_the_rest() {
    let table = Table::of_hex(builder(OPEN).with_select(["i32"]), &["1201ff 1a010f 0801", "0802 1205"]);
    table.assert_rows(json!([{"i32": 1}]));
    assert_eq!((table.rejected(), table.counts.unknown_fields()), (vec![1], 0));
}

#[test]
fn an_unselected_member_still_wins_its_oneof() {
    let table = Table::of_hex(builder(OPEN).with_select(["one_part.a"]), &["4a020801 3801", "4a020801 3801 4a00"]);
    table.assert_column("one_part", json!([null, {"a": 0}]));
    let closed = Table::of_hex(builder(CLOSED).with_select(["one_int"]), &["3807 4005", "3807 4001"]);
    closed.assert_column("one_int", json!([7, null]));
}

#[test]
fn select_reaches_into_maps_recursion_and_well_known_types() {
    let builder = builder(OPEN).with_select(["by_flag.value.a", "next.next.i32", "at.seconds"]);
    Table::of_hex(builder, &["8a0206080112020805 6a046a020806 62020807"]).assert_rows(json!([
        {"by_flag": {"true": {"a": 5}}, "next": {"next": {"i32": 6}}, "at": {"seconds": "7"}}
    ]));
}

#[test]
fn a_wrong_path_is_refused_with_the_near_names() {
    assert!(refusal(builder(SHOP).with_select(["items.skew"])).contains("sku"));
    assert!(refusal(builder(SHOP).with_rows("itmes")).contains("items"));
    assert!(refusal(builder(SHOP).with_rows("items").with_keep(["cupon"])).contains("coupon"));
    assert!(refusal(builder(SHOP).with_rows("id")).contains("`with_rows(id)`"));
    assert!(refusal(builder(SHOP).with_keep(["id"])).contains("`with_rows`"));
}

#[test]
fn rows_pass_through_lists() {
    let table = Table::of_hex(leaves(), &["1208 12020801 12020802 1200 1202 1200", "", "1204 12020803"]);
    table.assert_column("x", json!([1, 2, 0, 3]));
}

#[test]
fn a_singular_row_merges_and_follows_its_oneof() {
    let of = |path: &str, records| Table::of_hex(builder(OPEN).with_rows(path).with_select(["a", "c"]), records);
    of("part", &["1a0408011801 0801 1a021802", ""]).assert_rows(json!([{"a": 1, "c": [1, 2]}]));
    of("one_part", &["4a020801 3801", "4a020801 3801 4a021802"]).assert_rows(json!([{"a": 0, "c": [2]}]));
    of("next.parts", &["6a042a020801 6a042a020802"]).assert_column("a", json!([1, 2]));
}

#[test]
fn rows_can_be_groups_and_extensions() {
    Table::of_hex(builder(CLOSED).with_rows("block.line"), &["33 130a016114 1314 34"])
        .assert_column("b", json!(["a", null]));
    Table::of_hex(builder(CLOSED).with_rows("notes"), &["aa0600"]).assert_rows(json!([{"body": null}]));
    Table::of_hex(builder(LEGACY).with_rows("bag.weight"), &["120a0b10c0843d1a0208050c"])
        .assert_rows(json!([{"grams": 5}]));
}

#[test]
fn the_row_is_the_root_of_recursion() {
    let table = Table::of_hex(builder(OPEN).with_rows("siblings"), &["a202060801 6a020802"]);
    table.assert_column("i32", json!([1]));
    table.assert_column("next", json!([{"$bytes": "0802"}]));
}

#[test]
fn a_bad_row_is_rejected_alone_and_damage_around_rows_rejects_the_record() {
    let records = ["120d 12020801 12031201ff 12020802", "1204 12020803 12010f", "0a01ff 1a010f 1204 12020804"];
    let table = Table::of_hex(leaves(), &records);
    table.assert_column("x", json!([1, 2, 4]));
    let places: Vec<_> = table.rejects.iter().map(|bad| (bad.record(), bad.row(), bad.payload(), bad.at())).collect();
    assert_eq!(places, [(0, Some(1), &hex("1201ff")[..], 2), (1, None, &hex(records[1])[..], 8)]);
}

#[test]
fn one_record_fills_many_batches() {
    let record = bytes_field(2, (0..1000).flat_map(|x| [0x12, 2, 8, (x % 100) as u8]).collect::<Vec<_>>());
    let table = Table::of(&leaves().with_keep(["name"]).with_batch_rows(300), [[record, hex("0a0161")].concat()]);
    assert_eq!(table.batches.iter().map(|batch| batch.num_rows()).collect::<Vec<_>>(), [300, 300, 300, 100]);
    table.assert_column("x", (0..1000).map(|x| x % 100).collect());
    table.assert_column("name", vec!["a"; 1000].into());
}

#[test]
fn push_takes_all_rows_of_a_record_or_none() {
    let mut decoder = leaves().build().unwrap();
    let error = decoder.push(&hex("1209 12020801 12031201ff")).unwrap_err();
    assert_eq!((error.offset(), error.field_path()), (Some(10), "branches.leaves.text"));
    decoder.push(&hex("1204 12020802")).unwrap();
    assert_eq!(rows(&decoder.flush()[0]), [json!({"x": 2, "text": ""})]);
}

#[test]
fn keep_copies_merged_fields_wherever_they_stand() {
    let builder = leaves().with_select(["x"]).with_keep(["branches.id", "head.time", "branches.tags", "name"]);
    let records = ["0a0161 1a020805 120c 1801 12020801 12020802 0807 1202 0808 1204 12020803 1a00 0a0162", "12021200"];
    Table::of_hex(builder, &records).assert_rows(json!([
        {"x": 1, "branches.id": 7, "head.time": 5, "branches.tags": [1], "name": "b"},
        {"x": 2, "branches.id": 7, "head.time": 5, "branches.tags": [1], "name": "b"},
        {"x": 3, "branches.id": 0, "head.time": 5, "branches.tags": [], "name": "b"},
        {"x": 0, "branches.id": 0, "head.time": null, "branches.tags": [], "name": ""},
    ]));
}

#[test]
fn a_bad_kept_field_rejects_its_record() {
    let table = Table::of_hex(leaves().with_keep(["name"]), &["12021200 0a01ff", "0a0161 12021200"]);
    table.assert_column("name", json!(["a"]));
    assert_eq!((table.rejected(), table.rejects[0].row(), table.rejects[0].at()), (vec![0], None, 6));
}

#[test]
fn unknown_fields_around_rows_are_counted_or_refused() {
    assert_eq!(Table::of_hex(leaves(), &["4801 1206 4801 12024801"]).counts.unknown_fields(), 3);
    assert_eq!(Table::of_hex(leaves().with_unknown(Unknown::Error), &["4801 12021200"]).rejected(), [0]);
}

#[test]
fn spans_with_their_service_match_googles_json() {
    let builder = builder(TRACE).with_rows("processes.spans").with_select(["span_id", "name"]);
    let builder = builder.with_keep(["processes.resource.service"]).with_meta([MetaColumn::Record]).with_batch_rows(10);
    let capture = CaptureOptions::new().with_message(&message_type(TRACE)).open(TRACES.bytes).unwrap();
    let actual: Vec<_> = builder.build().unwrap().read(capture).flat_map(|batch| rows(&batch.unwrap())).collect();

    let list = |value: &Value| value.as_array().unwrap().clone();
    let mut expected = Vec::new();
    for (record, batch) in TRACES.json().iter().enumerate() {
        for process in list(&batch["processes"]) {
            expected.extend(list(&process["spans"]).iter().map(|span| {
                json!({
                    "span_id": span["spanId"],
                    "name": span["name"],
                    "processes.resource.service": process["resource"]["service"],
                    "_record": record.to_string(),
                })
            }));
        }
    }
    assert_eq!(actual, expected);
}

#[test]
fn meta_tells_where_each_row_came_from() {
    use MetaColumn::{File, Offset, Record, SchemaId, Topic};
    let builder = builder(SHOP).with_select(["id"]).with_meta([File, Record, Offset, SchemaId, Topic]);
    let options = CaptureOptions::new().with_message(&message_type(SHOP)).with_file_name("orders.kafka");
    let mut reader = builder.build().unwrap().read(options.open(KAFKA_ORDERS.bytes).unwrap());
    let second = 4 + u32::from_be_bytes(*KAFKA_ORDERS.bytes.first_chunk().unwrap());
    assert_eq!(
        rows(&reader.next().unwrap().unwrap())[1],
        json!({
            "id": "1002", "_file": "orders.kafka", "_record": "1", "_offset": second.to_string(),
            "_schema_id": "7", "_topic": null,
        })
    );
}
