//! An output and its rejects are the whole old ones or the whole new ones.
#![cfg(unix)]

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::{MetadataExt, symlink};
use std::process::{Child, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use zeroparser_corpus::ORDERS;

use crate::support::{Finished, Folder, ORDER, json_lines, order_ids};

const IDS: &str = "-s shop.proto -m Order --framing varint --select id --to csv";

fn ids_as_csv() -> String {
    order_ids(200).iter().fold("id\n".to_owned(), |text, id| format!("{text}{id}\n"))
}

#[test]
fn a_name_for_an_open_descriptor_is_written_and_not_replaced() {
    let folder = Folder::new();
    symlink("/dev/fd/1", folder.path("link")).unwrap();
    for name in ["/dev/stdout", "link"] {
        folder.write("log", "kept\n");
        let log = File::options().append(true).open(folder.path("log")).unwrap();
        assert!(folder.command(&format!("convert orders.pb {IDS} -o {name}")).stdout(log).status().unwrap().success());
        assert_eq!(folder.read("log"), format!("kept\n{}", ids_as_csv()).as_bytes());
    }
}

#[test]
fn two_names_for_one_file_are_refused() {
    let folder = Folder::new();
    let mut command = folder.command(&format!("convert damaged.pb {IDS} -o both --rejects -"));
    assert_eq!(command.stdout(File::create(folder.path("both")).unwrap()).output().unwrap().status.code(), Some(2));
    symlink("new", folder.path("link")).unwrap();
    folder.run(&format!("convert damaged.pb {IDS} -o link --rejects new")).exits(2).says("two outputs");
}

#[test]
fn a_link_keeps_leading_to_the_output_even_if_that_is_new() {
    let folder = Folder::new();
    symlink("real.csv", folder.path("link")).unwrap();
    symlink("loop", folder.path("loop")).unwrap();
    folder.run(&format!("convert orders.pb {IDS} -o link")).exits(0);
    assert!(folder.path("link").is_symlink());
    assert_eq!(folder.read("real.csv"), ids_as_csv().as_bytes());
    folder.run(&format!("convert orders.pb {IDS} -o loop")).exits(1).says("circle");
}

#[test]
fn a_reader_that_leaves_fails_a_run_with_a_second_output() {
    let folder = Folder::new();
    for outputs in ["-o older --rejects -", "-o - --rejects older"] {
        folder.write("older", "older");
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = folder.command(&format!("convert damaged.pb {IDS} {outputs}")).stdout(writer).output().unwrap();
        Finished::from(output).exits(1).says("standard output");
        assert_eq!(folder.read("older"), b"older");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn neither_output_is_replaced_when_one_fails() {
    let folder = Folder::new();
    folder.write("older", "older");
    let too_long = "n".repeat(300);
    for outputs in ["-o older --rejects /dev/full".to_owned(), format!("-o {too_long} --rejects older")] {
        folder.run(&format!("convert damaged.pb {IDS} {outputs}")).exits(1).says("can't write");
        assert_eq!(folder.read("older"), b"older");
        assert_eq!(folder.names(), ["damaged.pb", "older", "orders.pb", "shop.proto"]);
    }
}

#[test]
fn a_folder_keeps_what_is_not_its_table() {
    let folder = Folder::new();
    for name in ["out/part-00007.csv", "out/README", "out/notes/part-00000.csv", "out/day=1/part-00000.csv"] {
        folder.write(name, "older");
    }
    let readme = || fs::metadata(folder.path("out/README")).unwrap().ino();
    let before = readme();
    let run = folder.run(&format!("convert orders.pb {IDS} --file-bytes 1MB -o out --rejects out/_rejects"));
    run.exits(0).says("is not replaced");
    assert_eq!(folder.read("out/part-00000.csv"), ids_as_csv().as_bytes());
    assert!(!folder.path("out/part-00007.csv").exists() && folder.read("out/_rejects").is_empty());
    assert_eq!([folder.read("out/notes/part-00000.csv"), folder.read("out/day=1/part-00000.csv")], [b"older"; 2]);
    assert_eq!(readme(), before);
    assert_eq!(folder.names(), ["damaged.pb", "orders.pb", "out", "shop.proto"]);
    folder.run(&format!("convert orders.pb {IDS} --file-bytes 1MB -o out --rejects out/part-00009.csv")).exits(2);
}

#[test]
fn the_working_folder_is_filled_where_it_is() {
    let folder = Folder::new();
    folder.write("part-00001.csv", "older");
    folder.run(&format!("convert orders.pb {IDS} --file-bytes 1MB -o .")).exits(0).says("file by file");
    assert_eq!(folder.names(), ["damaged.pb", "orders.pb", "part-00000.csv", "shop.proto"]);
}

/// Starts a run on a pipe that stays open, and waits until it has taken 200 orders and a bad record.
fn running(folder: &Folder, flags: &str) -> Child {
    let mut child = folder.command(&format!("convert - {ORDER} -o o.parquet --rejects - {flags}")).spawn().unwrap();
    // After the bad record comes half of a good one.
    child.stdin.as_mut().unwrap().write_all(&[ORDERS.bytes, b"\x01\x08\x05\x08"].concat()).unwrap();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    child
}

fn interrupted(mut child: Child) -> Finished {
    let _stays_open = child.stdin.take();
    kill(Pid::from_raw(child.id() as i32), Signal::SIGINT).unwrap();
    child.wait_with_output().unwrap().into()
}

#[test]
fn a_signal_says_what_it_discards_or_finishes_the_file() {
    let folder = Folder::new();
    interrupted(running(&folder, "")).exits(130).says("discarded, with 200 rows; --on-interrupt finish");
    assert!(!folder.path("o.parquet").exists());
    let run = interrupted(running(&folder, "--on-interrupt finish")).exits(0).says("interrupted");
    assert_eq!(json_lines(&run.stdout)[0]["record"], 201);
    assert_eq!(folder.ids("o.parquet"), order_ids(200));
}

#[test]
fn a_stream_shows_the_rows_of_a_pipe_that_stays_open() {
    let folder = Folder::new();
    for flags in ["", "--threads 1", "--limit 1000", "--batch-bytes 1MB"] {
        let mut child = folder.command(&format!("convert - {IDS} {flags}")).stderr(Stdio::null()).spawn().unwrap();
        child.stdin.as_mut().unwrap().write_all(ORDERS.bytes).unwrap();
        let last = BufReader::new(child.stdout.as_mut().unwrap()).lines().nth(200).unwrap().unwrap();
        assert_eq!(last, "1200");
        drop(child.stdin.take());
        assert!(child.wait().unwrap().success());
    }
}
