//! What each output format holds.

use arrow_array::cast::AsArray;
use arrow_array::types::TimestampMillisecondType;
use arrow_schema::DataType;
use serde_json::json;
use zeroparser_corpus::ORDERS;
use zeroparser_corpus::wire::{bytes_field, delimited, hex, number_field};

use crate::support::{Folder, ORDER, json_lines, order_ids};

#[test]
fn every_binary_format_and_codec_holds_the_same_table() {
    let folder = Folder::new();
    folder.run(&format!("convert orders.pb {ORDER} -o plain.arrows")).exits(0);
    assert_eq!(folder.ids("plain.arrows"), order_ids(200));
    let parquet = ["zstd", "none", "snappy", "gzip", "lz4"].map(|codec| ("parquet", codec));
    for (format, codec) in parquet.into_iter().chain([("arrow", "none"), ("arrow", "lz4"), ("arrows", "zstd")]) {
        let name = format!("{codec}.{format}");
        folder.run(&format!("convert orders.pb {ORDER} --batch-rows 64 --codec {codec} -o {name}")).exits(0);
        let (table, plain) = (folder.table(&name), folder.table("plain.arrows"));
        // Parquet has its own names for the levels of lists and maps.
        for (field, expected) in table.schema_ref().fields().iter().zip(plain.schema_ref().fields()) {
            assert_eq!((field.name(), field.metadata()), (expected.name(), expected.metadata()), "{name}");
            assert!(field.data_type().equals_datatype(expected.data_type()), "{name}");
        }
        let columns = table.columns().iter().zip(plain.columns());
        let columns = columns.map(|(column, plain)| arrow_cast::cast(column, plain.data_type()).unwrap());
        assert_eq!(columns.collect::<Vec<_>>(), plain.columns(), "{name}");
    }
    assert!(folder.read("zstd.arrows").len() < folder.read("plain.arrows").len());
    assert!(folder.read("zstd.parquet").len() < folder.read("none.parquet").len());
    let sizes: Vec<_> = folder.batches("none.arrow").map(|batch| batch.unwrap().num_rows()).collect();
    assert_eq!(sizes, [64, 64, 64, 8]);
}

#[test]
fn an_empty_input_gives_a_table_with_columns_and_no_rows() {
    let folder = Folder::new();
    for name in ["out.parquet", "out.arrow", "out.arrows"] {
        folder.run(&format!("convert - -s shop.proto -m Order -o {name}")).exits(0).says("0 records, 0 rows");
        assert!(folder.ids(name).is_empty());
    }
}

#[test]
fn a_late_unlisted_enum_value_joins_the_dictionary() {
    let folder = Folder::new();
    folder.write("in.pb", delimited([2, 2, 77, 1, 88, 77].map(|status| number_field(3, status))));
    for name in ["out.parquet", "out.arrow", "out.arrows"] {
        folder.run(&format!("convert in.pb {ORDER} --enums dictionary --batch-rows 2 -o {name}")).exits(0);
        let table = folder.table(name);
        assert!(matches!(table["status"].data_type(), DataType::Dictionary(..)));
        let names = arrow_cast::cast(&table["status"], &DataType::Utf8).unwrap();
        let names: Vec<_> = names.as_string::<i32>().iter().flatten().collect();
        assert_eq!(names, ["PAID", "PAID", "77", "PLACED", "88", "77"], "{name}");
    }
}

#[test]
fn view_columns_leave_the_rest_of_the_input_behind() {
    let folder = Folder::new();
    let item = bytes_field(5, bytes_field(1, "too long to lie in its view"));
    folder.write("in.pb", delimited([[item, bytes_field(99, "left behind")].concat()]));
    for flags in ["--to arrows", "--to arrow", "--to arrow --enums dictionary"] {
        let written = folder.run(&format!("convert in.pb {ORDER} --strings view {flags}")).exits(0).stdout;
        let text = String::from_utf8_lossy(&written);
        assert!(text.contains("too long to lie in its view") && !text.contains("left behind"), "{flags}");
    }
}

#[test]
fn parquet_holds_seconds_as_milliseconds() {
    let folder = Folder::new();
    folder.write("in.pb", delimited([bytes_field(2, number_field(1, 90))]));
    folder.run(&format!("convert in.pb {ORDER} --time-unit s -o out.parquet")).exits(0);
    assert_eq!(folder.table("out.parquet")["placed_at"].as_primitive::<TimestampMillisecondType>().value(0), 90_000);
}

#[test]
fn json_lines_hold_googles_values() {
    let run = Folder::new().run(&format!("convert orders.pb {ORDER} --to jsonl")).exits(0);
    let rows = json_lines(&run.stdout);
    assert_eq!(rows.len(), ORDERS.records);
    for (row, google) in rows.iter().zip(ORDERS.json()) {
        assert_eq!(row["id"].to_string(), google["id"]);
        assert_eq!(row["placed_at"], google["placedAt"]);
        assert_eq!((&row["card"], &row["coupon"]), (&google["card"], &google["coupon"]));
        assert_eq!(&row["labels"], google.get("labels").unwrap_or(&json!({})));
        assert_eq!(row["items"][0]["sku"], google["items"][0]["sku"]);
    }
}

#[test]
fn text_formats_keep_what_json_has_no_number_for() {
    let folder = Folder::new();
    folder.write(
        "m.proto",
        r#"syntax = "proto3"; import "google/protobuf/duration.proto";
        message M { double d = 1; float f = 2; uint64 u = 3; map<sint32, bool> m = 4; google.protobuf.Duration t = 5; }"#,
    );
    let half_second_back = bytes_field(5, number_field(2, -500_000_000_i64 as u64));
    let record = [hex("09000000000000f0ff 15cdcccc3d 220408011001"), number_field(3, u64::MAX), half_second_back];
    folder.write("in.pb", record.concat());
    let run = |format| folder.run(&format!("convert in.pb -s m.proto -m M --framing single --to {format}")).exits(0);
    let line = r#"{"d":"-Infinity","f":0.1,"u":18446744073709551615,"m":{"-1":true},"t":-0.500000}"#;
    assert_eq!(run("jsonl").text().trim_end(), line);
    assert_eq!(run("csv").text(), "d,f,u,m,t\n-Infinity,0.1,18446744073709551615,\"{\"\"-1\"\":true}\",-0.500000\n");
}

#[test]
fn csv_is_flat_and_keeps_formulas_as_text() {
    let folder = Folder::new();
    let customer = |id: &str| [bytes_field(4, bytes_field(1, id)), number_field(6, -5_i64 as u64)].concat();
    folder.write("in.pb", delimited([customer("=1+1"), customer(" @x"), customer("a,\"b\"\n"), Vec::new()]));
    let call = format!("convert in.pb {ORDER} --select customer.id,total_cents,items --to csv");
    let expected = "customer.id,total_cents,items\n'=1+1,-5,[]\n' @x,-5,[]\n\"a,\"\"b\"\"\n\",-5,[]\n,0,[]\n";
    assert_eq!(folder.run(&call).exits(0).text(), expected);
    assert_eq!(folder.run(&format!("{call} --raw-csv")).exits(0).text(), expected.replace('\'', ""));
}
