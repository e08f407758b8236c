//! Stopping at, skipping and keeping bad records, and the advice that comes with them.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use zeroparser_corpus::wire::{bytes_field, delimited, records};
use zeroparser_corpus::{DAMAGED_ORDERS, ORDERS, SHOP};

use crate::support::{Folder, ORDER, json_lines, order_ids};

#[test]
fn a_bad_record_stops_the_run_and_leaves_the_older_output() {
    let folder = Folder::new();
    folder.write("out.parquet", "older");
    let before = folder.names();
    let run = folder.run(&format!("convert orders.pb damaged.pb {ORDER} -o out.parquet")).exits(1);
    run.says("damaged.pb").says("record 3").says("customer.id").says("--on-error skip");
    assert_eq!((folder.names(), folder.read("out.parquet")), (before, b"older".to_vec()));
}

#[test]
fn skipped_records_are_counted_and_kept() {
    let folder = Folder::new();
    let good: Vec<_> = order_ids(20).into_iter().filter(|id| ![1004, 1008].contains(id)).collect();
    for flag in ["--on-error skip", "--rejects bad.jsonl"] {
        let run = folder.run(&format!("convert damaged.pb {ORDER} {flag} -o out.arrow")).exits(0);
        run.says("20 records, 18 rows, 2 rejects, 1 unknown field");
        assert_eq!(folder.ids("out.arrow"), good);
    }
    let rejects = json_lines(&folder.read("bad.jsonl"));
    assert_eq!(rejects.len(), 2);
    for (reject, index) in rejects.iter().zip([3, 7]) {
        assert_eq!((&reject["file"], &reject["record"]), (&"damaged.pb".into(), &index.into()));
        assert_eq!(reject["payload"], BASE64_STANDARD.encode(records(DAMAGED_ORDERS.bytes)[index]));
    }
    folder.run(&format!("convert orders.pb {ORDER} --rejects bad.jsonl -o out.arrow")).exits(0);
    assert_eq!(folder.read("bad.jsonl"), b"");
}

#[test]
fn a_capture_cut_off_keeps_the_records_before() {
    let folder = Folder::new();
    let cut = &ORDERS.bytes[..ORDERS.bytes.len() - 5];
    folder.feed(&format!("convert - {ORDER} --on-error skip -o out.arrow"), cut).exits(0).says("1 reject");
    assert_eq!(folder.ids("out.arrow"), order_ids(199));
}

#[test]
fn nothing_after_the_limit_can_fail_the_run() {
    let folder = Folder::new();
    for batch_rows in [1, 2, 100] {
        let call = format!("convert damaged.pb {ORDER} --batch-rows {batch_rows} -o out.arrow");
        for limit in [0, 1, 3] {
            folder.run(&format!("{call} --limit {limit}")).exits(0).says("0 rejects");
            assert_eq!(folder.ids("out.arrow"), order_ids(limit));
        }
        folder.run(&format!("{call} --limit 4")).exits(1).says("record 3");
        folder.run(&format!("{call} --limit 6 --on-error skip")).exits(0).says("stopped after 6 rows, 1 reject,");
    }
}

#[test]
fn a_wrong_framing_is_answered_with_the_one_that_fits() {
    let folder = Folder::new();
    for input in ["orders.pb", "-"] {
        let call = format!("convert {input} -s shop.proto -m Order --framing u32be -o out.arrow");
        folder.feed(&call, ORDERS.bytes).exits(1).says("varint");
    }
}

#[test]
fn a_wrong_message_is_answered_with_one_that_fits_better() {
    let folder = Folder::new();
    folder.write("shop.proto", format!("{} message Tag {{ uint64 id = 1; }}", SHOP.source));
    for input in ["orders.pb", "-"] {
        let call = format!("convert {input} -s shop.proto -m Tag --framing varint -o out.arrow");
        folder.feed(&call, ORDERS.bytes).exits(0).says("wrong message").says("-m shop.Order");
        folder.feed(&call.replace("Tag", "Address"), ORDERS.bytes).exits(1).says("shop.Order");
    }
}

#[test]
fn each_limit_names_its_flag() {
    let folder = Folder::new();
    let call = format!("convert orders.pb {ORDER} -o out.arrow");
    for (flag, value, status) in
        [("--max-record-bytes", "50", 1), ("--max-columns", "3", 2), ("--max-batch-memory", "16", 1)]
    {
        folder.run(&format!("{call} {flag} {value}")).exits(status).says(flag);
    }
}

#[test]
fn the_deepest_nesting_allowed_fits_every_threads_stack() {
    let folder = Folder::new();
    folder.write("tree.proto", r#"syntax = "proto3"; message Tree { Tree child = 1; }"#);
    folder.write("in.pb", delimited([(0..500).fold(Vec::new(), |inner, _| bytes_field(1, inner))]));
    for flags in ["--threads 1", "--threads 2", "--threads 2 --recursive-as json", "--threads 2 --recursion 90"] {
        let call = format!("convert in.pb -s tree.proto --framing varint {flags} -o out.parquet");
        folder.run(&call).exits(1).says("--max-depth");
        folder.run(&format!("{call} --max-depth 500")).exits(0).says("1 row");
    }
}

#[test]
fn what_follows_the_record_that_stops_a_run_is_not_warned_of() {
    let folder = Folder::new();
    folder.write("long.pb", [DAMAGED_ORDERS.bytes, b"\x80\x80\x80\x80\x10"].concat());
    let call = format!("convert long.pb {ORDER} --threads 2 -o out.arrow");
    let run = folder.run(&call).exits(1).says("record 3");
    assert!(run.stderr.starts_with("error: "), "{}", run.stderr);
    folder.run(&format!("{call} --on-error skip")).exits(0).says("the records after it are lost");
}
