//! Wrong calls, help, and the `schema` command.

use crate::support::{Folder, ORDER};

#[test]
fn a_wrong_call_exits_with_2_and_writes_nothing() {
    let folder = Folder::new();
    let before = folder.names();
    for (flags, words) in [
        ("", "-o"),
        ("-o -", "--to"),
        ("-o out.txt", "--to"),
        ("-o . --to csv", "folder"),
        ("-o out.arrow --codec snappy", "lz4"),
        ("-o out.csv --codec zstd", "--codec"),
        ("-o out.arrow --select custmer", "customer"),
        ("-o out.arrow --enums words", "dictionary"),
        ("-o out.arrow --batch-rows 0", "--batch-rows"),
        ("-o out.arrow --rejects bad --on-error stop", "--rejects"),
        ("-o out.arrow --rejects ./out.arrow", "two outputs"),
        ("-o out.arrow - -", "once"),
    ] {
        folder.run(&format!("convert orders.pb {ORDER} {flags}")).exits(2).says(words);
    }
    folder.run("convert orders.pb -s shop.proto -m Ordr -o out.arrow").exits(2).says("shop.Order");
    folder.run("convert orders.pb -s none.proto -o out.arrow").exits(2).says("none.proto");
    for framing in ["varint", "auto"] {
        folder.run(&format!("convert orders.pb --framing {framing} -o out.arrow")).exits(2).says("-s");
    }
    assert_eq!(folder.names(), before);
}

#[test]
fn failed_io_exits_with_1_and_names_the_file() {
    let folder = Folder::new();
    folder.run(&format!("convert none.pb {ORDER} -o out.arrow")).exits(1).says("none.pb");
    folder.run(&format!("convert orders.pb {ORDER} -o none/out.arrow")).exits(1).says("none/out.arrow");
}

#[test]
fn words_and_extensions_take_any_case() {
    let folder = Folder::new();
    let run = folder.run("convert orders.pb -s shop.proto -m Order --framing VARINT --enums Number -q -o OUT.CSV");
    assert_eq!(run.exits(0).stderr, "");
    assert!(folder.read("OUT.CSV").starts_with(b"id,placed_at,"));
}

#[test]
fn schema_lists_messages_or_shows_the_columns_of_one() {
    let folder = Folder::new();
    assert!(folder.run("schema -s shop.proto").exits(0).text().lines().any(|line| line == "shop.Card"));
    let run = folder.run("schema -s shop.proto -m Order --select status,items.sku,labels,coupon --enums number");
    let columns = "status: Int32 not null\nitems: List<Struct> not null\n  sku: Utf8 not null\n\
                   labels: Map<Utf8, Utf8> not null\ncoupon: Utf8\n";
    assert_eq!(run.exits(0).text(), columns);
}

#[test]
fn help_has_examples_and_completions_know_the_values() {
    let folder = Folder::new();
    assert!(folder.run("convert --help").exits(0).text().contains("Examples:"));
    assert!(folder.run("completions bash").exits(0).text().contains("tfrecord"));
}
