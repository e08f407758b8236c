//! Files that a release wrote, under `corpus/stored`. They are never written again.

use std::fs;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;
use zeroparser_corpus::path;

fn run(call: &[&str]) -> Vec<u8> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_zeroparser"));
    let done = command.current_dir(path("")).args(call).args(["-s", "schemas/shop.proto", "-m", "Order"]);
    let done = done.output().unwrap();
    assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
    done.stdout
}

fn objects(lines: &[u8]) -> Vec<Value> {
    serde_json::Deserializer::from_slice(lines).into_iter().map(Result::unwrap).collect()
}

#[test]
fn stored_tables_encode_to_the_messages_that_google_wrote() {
    let (folder, expected) = (TempDir::new().unwrap(), objects(&fs::read(path("captures/orders.jsonl")).unwrap()));
    let capture = folder.path().join("orders.pb").display().to_string();
    for table in ["stored/1/default.parquet", "stored/1/lossless.parquet", "stored/1/flattened.arrow"] {
        run(&["encode", table, "-o", &capture]);
        assert_eq!(objects(&run(&["print", &capture, "--framing", "varint"])), expected[..20], "{table}");
    }
}

#[test]
fn every_key_of_a_stored_reject_file_means_what_it_did() {
    let folder = TempDir::new().unwrap();
    let rejects = folder.path().join("rejects.jsonl").display().to_string();
    run(&["convert", "captures/orders-damaged.pb", "--rejects", &rejects, "--to", "jsonl", "-o", "-"]);
    let [stored, written] =
        [path("stored/1/rejects.jsonl"), rejects.into()].map(|file| objects(&fs::read(file).unwrap()));
    assert_eq!((stored.len(), written.len()), (2, 2));
    for (stored, written) in stored.iter().zip(&written) {
        for (key, value) in stored.as_object().unwrap() {
            assert!(if key == "error" { written[key].is_string() } else { written[key] == *value }, "{key}");
        }
    }
}
