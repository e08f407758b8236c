//! `--partition-by`.

use std::fs;

use crate::support::{Folder, json_lines};

/// Events whose regions are `eu`, `../x`, absent and `eu`, on 1970-01-01 but for the last, a day later.
fn events() -> Folder {
    let folder = Folder::new();
    let fields = "int64 id = 1; optional string region = 2; google.protobuf.Timestamp at = 3;";
    folder.write(
        "e.proto",
        format!("syntax = 'proto3'; import 'google/protobuf/timestamp.proto'; message E {{ {fields} }}"),
    );
    folder.write("e.hex", "0801120265751a00\n080212042e2e2f781a00\n08031a00\n0804120265751a040880a305\n");
    folder
}

const CONVERT: &str = "convert e.hex -s e.proto -m E --framing hex -o out";

#[test]
fn rows_go_to_hive_folders_without_their_partition_column() {
    let folder = events();
    folder.run(&format!("{CONVERT} --to jsonl --partition-by date(at),region")).exits(0);
    let partitions = ["01/region=eu", "01/region=..%2Fx", "01/region=__HIVE_DEFAULT_PARTITION__", "02/region=eu"];
    for (id, partition) in (1..).zip(partitions) {
        let rows = json_lines(&folder.read(&format!("out/at_date=1970-01-{partition}/part-00000.jsonl")));
        let at = format!("1970-01-{}T00:00:00Z", &partition[..2]);
        assert_eq!(rows, [serde_json::json!({ "id": id, "at": at })]);
    }
}

#[test]
fn a_second_run_replaces_every_older_partition() {
    let folder = events();
    folder.run(&format!("{CONVERT} --partition-by region")).exits(0);
    folder.write("out/region=eu/notes.txt", "mine");
    folder.run(&format!("{CONVERT} --partition-by date(at)")).exits(0);
    let names = |path| {
        let mut names: Vec<_> =
            fs::read_dir(folder.path(path)).unwrap().map(|entry| entry.unwrap().file_name()).collect();
        names.sort();
        names
    };
    assert_eq!(names("out"), ["at_date=1970-01-01", "at_date=1970-01-02", "region=eu"]);
    assert_eq!(names("out/region=eu"), ["notes.txt"]);
    assert_eq!(folder.table("out/at_date=1970-01-01/part-00000.parquet").num_rows(), 3);
}

#[test]
fn a_wrong_key_is_a_wrong_call_and_writes_nothing() {
    let folder = events();
    folder.run(&format!("{CONVERT} --partition-by at")).exits(2).says("--partition-by: at is").says("date(at)");
    folder.run(&format!("{CONVERT} --partition-by regoin")).exits(2).says("did you mean region?");
    assert!(!folder.path("out").exists());
}

#[test]
fn a_limit_on_batches_holds_in_each_partition() {
    let folder = events();
    folder.write("e.hex", "0801120161\n0802120162\n".repeat(500));
    // A kilobyte holds no more than 125 ids.
    for limit in ["--batch-rows 125", "--batch-bytes 1kB"] {
        folder.run(&format!("{CONVERT} --select id,region --to arrows --partition-by region {limit}")).exits(0);
        let batches = folder.batches("out/region=a/part-00000.arrows");
        let rows: Vec<_> = batches.map(|batch| batch.unwrap().num_rows()).collect();
        assert!(rows.iter().sum::<usize>() == 500 && rows.iter().all(|&rows| rows <= 125), "{rows:?}");
    }
}

#[cfg(unix)]
#[test]
fn an_older_partition_behind_a_link_is_named() {
    let folder = events();
    folder.run(&format!("{CONVERT} --partition-by region")).exits(0);
    fs::rename(folder.path("out/region=eu"), folder.path("moved")).unwrap();
    std::os::unix::fs::symlink("../moved", folder.path("out/region=eu")).unwrap();
    folder.run(&format!("{CONVERT} --partition-by date(at)")).exits(0).says("region=eu is not replaced");
}
