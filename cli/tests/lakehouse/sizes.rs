//! `--batch-bytes` and `--file-bytes`.

use std::fs;

use zeroparser_corpus::wire::{bytes_field, delimited, number_field};

use crate::Folder;

const CONVERT: &str = "convert log.pb -s log.proto --framing varint";

/// Several jobs' worth of rows, with text that doesn't compress.
fn logs(count: u64) -> Folder {
    let folder = Folder::new();
    let mut random = fastrand::Rng::with_seed(1);
    let mut record = |id| {
        let text: String = (0..random.usize(20..120)).map(|_| random.alphanumeric()).collect();
        [number_field(1, id), bytes_field(2, text)].concat()
    };
    fs::write(folder.path("log.pb"), delimited((0..count).map(&mut record))).unwrap();
    fs::write(folder.path("log.proto"), "syntax = 'proto3'; message Log { int64 id = 1; string text = 2; }").unwrap();
    folder
}

/// The size and the rows of each batch in an IPC stream.
fn batches(mut stream: &[u8]) -> Vec<(usize, i64)> {
    let mut batches = Vec::new();
    while let header @ 1.. = u32::from_le_bytes(stream[4..8].try_into().unwrap()) as usize {
        let message = arrow_ipc::root_as_message(&stream[8..][..header]).unwrap();
        let size = 8 + header + message.bodyLength() as usize;
        batches.extend(message.header_as_record_batch().map(|batch| (size, batch.length())));
        stream = &stream[size..];
    }
    batches
}

#[test]
fn batches_are_capped_and_full_on_any_number_of_threads() {
    let folder = logs(40_000);
    let stream = |flags: &str| folder.run(0, &format!("{CONVERT} --to arrows -o - {flags}")).stdout;
    for cap in [20_000, 1_200_000] {
        let alone = stream(&format!("--batch-bytes {cap} --threads 1"));
        let sizes = batches(&alone);
        assert_eq!(sizes.iter().map(|batch| batch.1).sum::<i64>(), 40_000);
        assert!(sizes[..sizes.len() - 1].iter().all(|batch| (cap * 4 / 5..=cap).contains(&batch.0)), "{sizes:?}");
        assert!(stream(&format!("--batch-bytes {cap} --threads 3")) == alone);
    }
    for limit in [1, 300, 9000, 39_999] {
        let rows =
            batches(&stream(&format!("--batch-bytes 20kB --limit {limit}"))).iter().map(|batch| batch.1).sum::<i64>();
        assert_eq!(rows, limit);
    }
    for codec in ["lz4", "zstd"] {
        assert!(batches(&stream(&format!("--batch-bytes 20kB --codec {codec}"))).iter().all(|batch| batch.0 <= 20_000));
    }
    assert_eq!(
        batches(&stream("--batch-bytes 10MB --batch-rows 25000")).iter().map(|batch| batch.1).collect::<Vec<_>>(),
        [25_000, 15_000]
    );
}

#[test]
fn a_row_over_the_cap_is_a_bad_record() {
    let folder = logs(0);
    fs::write(
        folder.path("log.pb"),
        delimited([number_field(1, 1), bytes_field(2, "x".repeat(9000)), number_field(1, 3)]),
    )
    .unwrap();
    let said = folder.fail(1, &format!("{CONVERT} --batch-bytes 8kB -o out.csv"));
    assert!(said.contains("record 1") && said.contains("--batch-bytes"), "{said}");
    folder.succeed(&format!("{CONVERT} --batch-bytes 8kB -o out.csv --rejects bad.jsonl"));
    assert_eq!(fs::read_to_string(folder.path("out.csv")).unwrap(), "id,text\n1,\n3,\n");
    let reject: serde_json::Value = serde_json::from_slice(&fs::read(folder.path("bad.jsonl")).unwrap()).unwrap();
    assert_eq!((&reject["record"], &reject["offset"]), (&1.into(), &3.into()));
}

#[test]
fn files_come_near_their_size() {
    let folder = logs(12_000);
    for flags in ["parquet", "arrow", "arrows --codec zstd", "arrows --batch-bytes 15kB", "csv", "jsonl"] {
        folder.succeed(&format!("{CONVERT} -o out --file-bytes 100kB --to {flags}"));
        let names = folder.names("out");
        let sizes: Vec<_> =
            names.iter().map(|name| fs::metadata(folder.path("out").join(name)).unwrap().len()).collect();
        assert_eq!(names[1], format!("part-00001.{}", flags.split(' ').next().unwrap()));
        assert!(sizes.iter().all(|&size| size <= 100_000), "{flags}: {sizes:?}");
        assert!(sizes[..sizes.len() - 1].iter().all(|&size| size >= 75_000), "{flags}: {sizes:?}");
        if flags == "jsonl" {
            let joined: Vec<_> =
                names.iter().flat_map(|name| fs::read(folder.path("out").join(name)).unwrap()).collect();
            assert!(joined == folder.run(0, &format!("{CONVERT} -o - --to jsonl")).stdout);
        }
        fs::remove_dir_all(folder.path("out")).unwrap();
    }
}

#[test]
fn parts_replace_older_parts_or_leave_them() {
    let folder = logs(3);
    let roll = format!("{CONVERT} -o out --to csv --file-bytes 1");
    folder.succeed(&roll);
    fs::write(folder.path("out/notes.txt"), "").unwrap();
    let three = ["notes.txt", "part-00000.csv", "part-00001.csv", "part-00002.csv"];
    assert_eq!(folder.names("out"), three);

    fs::write(folder.path("log.pb"), delimited([&[8, 1][..], &[8, 2], &[0xff]])).unwrap();
    folder.fail(1, &roll);
    assert_eq!(folder.names("out"), three);
    folder.fail(1, &roll.replace("-o out", "-o new"));
    assert_eq!(folder.names(""), ["log.pb", "log.proto", "out"]);

    fs::write(folder.path("log.pb"), "").unwrap();
    folder.succeed(&roll);
    assert_eq!(folder.names("out"), three[..2]);
    assert_eq!(fs::read_to_string(folder.path("out/part-00000.csv")).unwrap(), "id,text\n");

    folder.fail(2, &roll.replace("-o out", "-o -"));
    folder.fail(2, &roll.replace("-o out", "-o out/notes.txt"));
    folder.fail(2, &roll.replace("log.pb", "out/part-00000.csv"));
}
