//! The OpenTelemetry presets. Records are built from the field numbers in OTLP's specification.

use serde_json::json;
use zeroparser::Frames;
use zeroparser_arrow::{Cast, DecoderBuilder, MappingOptions, MetaColumn, Preset, Strings, TimeUnit, Unknown};
use zeroparser_corpus::SHOP;
use zeroparser_corpus::wire::{bytes_field as bytes, number_field as number, varint};

use crate::table::{Table, rows};
use crate::{message_type, refusal};

fn fixed(field: u32, value: u64) -> Vec<u8> {
    [varint(u64::from(field << 3 | 1)), value.to_le_bytes().to_vec()].concat()
}

fn double(field: u32, value: f64) -> Vec<u8> {
    fixed(field, value.to_bits())
}

fn pair(field: u32, key: &str, value: Vec<u8>) -> Vec<u8> {
    bytes(field, [bytes(1, key), bytes(2, value)].concat())
}

/// A record of one resource and one scope. All three signals number these levels alike.
fn record(service: Option<&str>, items: &[Vec<u8>]) -> Vec<u8> {
    let name = service.map(|name| pair(1, "service.name", bytes(1, name))).unwrap_or_default();
    let items: Vec<_> = items.iter().flat_map(|item| bytes(2, item)).collect();
    let scope = bytes(2, [items, bytes(1, bytes(1, "lib"))].concat());
    bytes(1, [scope, bytes(1, [pair(1, "host", number(3, 7)), name].concat())].concat())
}

fn traces(columns: &[&str]) -> DecoderBuilder {
    Preset::OtlpTraces.builder().with_select(columns.iter().copied())
}

#[test]
fn a_span_has_its_time_ids_and_service() {
    let event = bytes(11, [fixed(1, 5_000), bytes(2, "retry")].concat());
    let span = [bytes(1, [0xab; 16]), bytes(2, [1; 8]), bytes(4, []), bytes(5, "pay"), fixed(7, 1_999), event].concat();
    for strings in [Strings::Standard, Strings::Large, Strings::View] {
        let records = [record(Some("shop"), std::slice::from_ref(&span)), record(None, &[bytes(15, number(3, 2))])];
        let table = Table::of(&traces(&[]).with_strings(strings), records);
        table.assert_column("time", json!(["1", null]));
        table.assert_column("service_name", json!(["shop", null]));
        table.assert_column("trace_id", json!(["ab".repeat(16), null]));
        table.assert_column("parent_span_id", json!([null, null]));
        table.assert_column("status_code", json!(["STATUS_CODE_UNSET", "STATUS_CODE_ERROR"]));
        table.assert_column("resource_attributes", json!([{"host": "7", "service.name": "shop"}, {"host": "7"}]));
        table.assert_column("scope_name", json!(["lib", "lib"]));
        let event = json!({"time": "5", "name": "retry", "attributes": {}, "dropped_attributes_count": 0});
        table.assert_column("events", json!([[event], []]));
        assert_eq!((table.counts.truncated_nanos(), table.counts.unknown_fields()), (1, 0));
    }
    let exact = Table::of(&traces(&["time"]).with_time_unit(TimeUnit::Nanosecond), [record(None, &[span])]);
    exact.assert_rows(json!([{"time": "1999"}]));
}

#[test]
fn attributes_are_text_and_nested_ones_json() {
    let array = |values: &[Vec<u8>]| bytes(5, values.iter().flat_map(|value| bytes(1, value)).collect::<Vec<_>>());
    let nested = [bytes(1, "a\"b"), double(4, f64::NAN), vec![], bytes(7, [0xff]), array(&[])];
    for (value, text) in [
        (bytes(1, "é\""), "é\""),
        (number(2, 1), "true"),
        (number(2, 0), "false"),
        (number(3, i64::MIN as u64), "-9223372036854775808"),
        (double(4, 0.1), "0.1"),
        (double(4, f64::NEG_INFINITY), "-Infinity"),
        (bytes(7, "hi"), "aGk="),
        (vec![], ""),
        (array(&nested), r#"["a\"b","NaN",null,"/w==",[]]"#),
        (bytes(6, [pair(1, "k", number(3, 0)), bytes(1, bytes(1, "none"))].concat()), r#"{"k":0,"none":null}"#),
        // The last member of a oneof wins, and a message that occurs twice merges.
        ([bytes(1, "old"), number(3, 2)].concat(), "2"),
        ([array(&[number(3, 1)]), array(&[number(3, 2)])].concat(), "[1,2]"),
    ] {
        let span = [pair(9, "a", bytes(1, "x")), pair(9, "v", value), pair(9, "a", bytes(1, "y"))].concat();
        let table = Table::of(&traces(&["attributes"]), [record(None, &[span])]);
        table.assert_column("attributes", json!([{"v": text, "a": "y"}]));
    }
    let twice = bytes(9, [bytes(2, bytes(1, "old")), bytes(1, "v"), bytes(2, number(2, 1))].concat());
    let table = Table::of(&traces(&["attributes"]), [record(None, &[twice, bytes(9, bytes(1, "bare"))])]);
    table.assert_column("attributes", json!([{"v": "true"}, {"bare": ""}]));
}

#[test]
fn a_bad_span_is_rejected_alone() {
    let good = |name| [bytes(5, name), pair(9, "k", number(3, 1))].concat();
    let (not_utf8, cut) = (pair(9, "k", bytes(1, [0xff])), pair(9, "k", vec![0x18]));
    let records = [record(Some("s"), &[good("a"), not_utf8.clone(), cut, good("b")]), vec![0x0a, 9]];
    let builder = traces(&["name", "attributes", "service_name"]).with_meta([MetaColumn::Record]);
    let table = Table::of(&builder, &records);
    let row = |name| json!({"name": name, "attributes": {"k": "1"}, "service_name": "s", "_record": "0"});
    table.assert_rows(json!([row("a"), row("b")]));
    let places: Vec<_> = table.rejects.iter().map(|reject| (reject.record(), reject.row())).collect();
    assert_eq!(places, [(0, Some(1)), (0, Some(2)), (1, None)]);
    assert_eq!(table.rejects[0].payload(), not_utf8);
    assert_eq!(table.rejects[0].error().field_path(), "attributes.value.string_value");
}

#[test]
fn unknown_fields_are_counted_or_refused() {
    let records = [record(None, &[[number(99, 1), pair(9, "k", number(8, 1))].concat()])];
    assert_eq!(Table::of(&traces(&[]), &records).counts.unknown_fields(), 2);
    assert_eq!(Table::of(&traces(&[]).with_unknown(Unknown::Error), &records).rejected(), [0]);
}

#[test]
fn a_log_without_a_time_has_that_of_its_observation() {
    let logs = [[fixed(1, 1_000), fixed(11, 2_000), bytes(5, bytes(1, "hi"))].concat(), fixed(11, 3_000), vec![]];
    let table = Table::of(&Preset::OtlpLogs.builder().with_select(["body", "time"]), [record(None, &logs)]);
    table.assert_rows(json!([{"body": "hi", "time": "1"}, {"body": null, "time": "3"}, {"body": null, "time": null}]));
}

/// A metric of each kind, in an order that mixes the types of their points.
fn metrics() -> Vec<Vec<u8>> {
    let metric = |name: &str, kind, point: Vec<u8>, rest: Vec<u8>| {
        [bytes(kind, [bytes(1, point), rest].concat()), bytes(1, name)].concat()
    };
    let label = |field| pair(field, "k", bytes(1, field.to_string()));
    vec![
        metric("g", 5, [label(7), double(4, 0.5)].concat(), vec![]),
        metric("h", 9, [label(9), double(5, 2.0), double(7, 10.0)].concat(), number(2, 1)),
        metric("s", 7, [label(7), fixed(6, 3)].concat(), [number(2, 2), number(3, 1)].concat()),
        metric("e", 10, [label(1), fixed(4, 4), bytes(8, number(1, 1))].concat(), vec![]),
        metric("q", 11, label(7), vec![]),
    ]
}

#[test]
fn all_five_kinds_of_metric_share_one_table() {
    let table = Table::of(&Preset::OtlpMetrics.builder(), [record(Some("s"), &metrics())]);
    table.assert_column("name", json!(["g", "h", "s", "e", "q"]));
    table.assert_column("type", json!(["gauge", "histogram", "sum", "exponential_histogram", "summary"]));
    table.assert_column("attributes", json!([{"k": "7"}, {"k": "9"}, {"k": "7"}, {"k": "1"}, {"k": "7"}]));
    table.assert_column("value", json!([0.5, null, 3.0, null, null]));
    table.assert_column("as_int", json!([null, null, "3", null, null]));
    table.assert_column("count", json!([null, "0", null, "4", "0"]));
    table.assert_column("sum", json!([null, 2.0, null, null, 0.0]));
    table.assert_column("explicit_bounds", json!([[], [10.0], [], [], []]));
    table.assert_column("scale", json!([null, null, null, 0, null]));
    table.assert_column("positive_offset", json!([null, null, null, -1, null]));
    table.assert_column("is_monotonic", json!([false, false, true, false, false]));
    assert_eq!(table.rows[1]["aggregation_temporality"], "AGGREGATION_TEMPORALITY_DELTA");
    assert_eq!(table.counts.unknown_fields(), 0);
}

#[test]
fn a_metrics_last_kind_wins_and_its_pieces_merge() {
    let (gauge, histogram) = (bytes(5, bytes(1, double(4, 1.0))), bytes(9, bytes(1, fixed(4, 2))));
    let metrics = [[&gauge[..], &histogram, &histogram].concat(), [&gauge[..], &histogram, &gauge].concat()];
    let table = Table::of(&Preset::OtlpMetrics.builder(), [record(None, &metrics)]);
    table.assert_column("type", json!(["histogram", "histogram", "gauge"]));

    let error = Preset::OtlpMetrics.builder().build().unwrap().push(&record(None, &[bytes(9, bytes(1, [0x21]))]));
    assert_eq!(error.unwrap_err().field_path(), "resource_metrics.scope_metrics.metrics.histogram.data_points.count");
}

#[test]
fn every_way_in_gives_the_same_rows() {
    let mut random = fastrand::Rng::with_seed(14);
    let mut damaged = |index: usize| {
        let mut record = record(Some(&index.to_string()), &[metrics(), metrics(), metrics()].concat());
        if index.is_multiple_of(2) {
            let at = random.usize(..record.len());
            record[at] = random.u8(..);
        }
        record
    };
    let records: Vec<_> = (0..200).map(&mut damaged).collect();
    let builder = Preset::OtlpMetrics.builder().with_meta([MetaColumn::Record]);
    let table = Table::of(&builder, &records);
    assert!(table.rows.len() > 1500 && table.rejects.len() > 10);
    assert_eq!(Table::of(&builder.clone().with_fast_paths(false).with_batch_rows(97), &records).rows, table.rows);
    let capped = Table::of_frames(&builder.with_batch_bytes(60_000), &Frames::from_records(&records).unwrap());
    assert!(capped.batches.len() > 5 && capped.rows == table.rows);

    let mut decoder = Preset::OtlpMetrics.builder().build().unwrap();
    let whole: Vec<_> = records.iter().filter(|record| decoder.push(record).is_ok()).collect();
    assert_eq!(rows(&decoder.flush()[0]), Table::of(&Preset::OtlpMetrics.builder(), whole).rows);
}

#[test]
fn each_column_can_be_selected_alone_and_renamed() {
    for (preset, items) in
        [(Preset::OtlpTraces, vec![vec![]]), (Preset::OtlpLogs, vec![vec![]]), (Preset::OtlpMetrics, metrics())]
    {
        let records = [record(Some("s"), &items)];
        let all = Table::of(&preset.builder(), &records);
        for name in all.names() {
            let one = Table::of(&preset.builder().with_select([name]).with_rename(name, "x"), &records);
            one.assert_rows(all.rows.iter().map(|row| json!({"x": row[name]})).collect());
        }
    }
}

#[test]
fn options_that_choose_other_columns_are_refused() {
    assert!(refusal(traces(&["servce_name"])).contains("service_name"));
    assert!(refusal(traces(&[]).with_rename("name", "time")).contains("two columns"));
    assert!(refusal(traces(&[]).with_rows("resource_spans")).contains("`with_rows`"));
    assert!(refusal(traces(&[]).with_cast("trace_id", Cast::Uuid)).contains("`with_cast`"));
    assert!(refusal(traces(&[]).with_lossless()).contains("`with_lossless`"));

    let mut options = MappingOptions::new();
    options.set("preset", ["OTLP-logs"]).unwrap();
    assert!(options.builder(&options.preset().unwrap().message()).unwrap().build().is_ok());
    assert!(refusal(options.builder(&message_type(SHOP)).unwrap()).contains("a schema of your own"));
}
