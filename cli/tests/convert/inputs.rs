//! Files, folders and standard input, and what the summary says of them.

use serde_json::json;
use zeroparser_corpus::wire::{delimited, records};
use zeroparser_corpus::{KAFKA_ORDERS, ORDERS, TRACE, TRACES};

use crate::support::{Folder, ORDER, json_lines, order_ids};

#[test]
fn inputs_are_read_in_order_and_a_folder_by_name() {
    let folder = Folder::new();
    let orders = records(ORDERS.bytes);
    for (name, index) in [("day/b.pb", 2), ("day/a/z.pb", 1), ("last.pb", 3), ("day/.b.pb.crc", 9), ("day/_SUCCESS", 9)]
    {
        folder.write(name, delimited([orders[index]]));
    }
    folder.feed(&format!("convert - day last.pb {ORDER} -o out.arrow"), &delimited([orders[0]])).exits(0);
    assert_eq!(folder.ids("out.arrow"), order_ids(4));
}

#[test]
fn confluent_headers_give_the_framing_the_message_and_a_column() {
    let folder = Folder::new();
    folder.write("empty", "");
    let run = folder.feed("convert empty - -s shop.proto --select id --meta --to jsonl", KAFKA_ORDERS.bytes).exits(0);
    let run = run.says("framing u32be with Confluent headers").says("1 tombstone, schema id 7 on 20 records");
    let first = json!({"id": 1001, "_file": "-", "_record": 0, "_offset": 0, "_schema_id": "7"});
    assert_eq!(json_lines(&run.stdout)[0], first);
}

#[test]
fn rows_come_from_inside_a_compressed_capture() {
    let folder = Folder::new();
    folder.write("trace.proto", TRACE.source);
    let call = "convert - -s trace.proto -m Batch --rows processes.spans --select name --keep collector --meta=_record";
    let run = folder.feed(&format!("{call} --to jsonl"), TRACES.bytes).exits(0).says("framing u32be, inside gzip");
    let mut expected = Vec::new();
    for (record, batch) in TRACES.json().iter().enumerate() {
        let spans = batch["processes"].as_array().unwrap().iter().filter_map(|process| process["spans"].as_array());
        let row = |span: &serde_json::Value| json!({"name": span["name"], "collector": batch["collector"], "_record": record});
        expected.extend(spans.flatten().map(row));
    }
    assert_eq!(json_lines(&run.stdout), expected);
}

#[test]
fn an_output_that_is_also_an_input_is_refused() {
    let folder = Folder::new();
    std::fs::hard_link(folder.path("orders.pb"), folder.path("linked.pb")).unwrap();
    for flags in [
        "orders.pb -o orders.pb",
        "orders.pb -o linked.pb",
        ". -o ./orders.pb",
        "orders.pb -o shop.proto",
        "orders.pb --rejects orders.pb",
    ] {
        folder.run(&format!("convert {flags} {ORDER} --to csv")).exits(2).says("both an input and an output");
    }
    let mut redirected = folder.command(&format!("convert - {ORDER} --to csv -o orders.pb"));
    redirected.stdin(std::fs::File::open(folder.path("orders.pb")).unwrap());
    assert_eq!(redirected.output().unwrap().status.code(), Some(2));
    assert_eq!(folder.read("orders.pb"), ORDERS.bytes);
}
