//! Damaged, stray and live inputs, and the ranking of messages.

use std::io::{BufRead, BufReader, Write};

use zeroparser_corpus::wire::{delimited, records};
use zeroparser_corpus::{KAFKA_ORDERS, ORDERS};

use crate::support::{Folder, ORDER, json_lines, order_ids};

#[test]
fn a_damaged_length_is_one_reject_and_its_bytes_are_counted() {
    let (folder, mut input) = (Folder::new(), ORDERS.bytes.to_vec());
    let orders = records(ORDERS.bytes);
    input[delimited(&orders[..50]).len()] ^= 0x10;
    folder.write("flipped.pb", input);
    let counts = format!("199 rows, 1 reject, 0 unknown fields, {} bytes passed over", delimited([orders[50]]).len());
    folder.run("convert flipped.pb -s shop.proto -m Order --on-error skip -o o.arrow").exits(0).says(&counts);
    assert_eq!(folder.ids("o.arrow"), [&order_ids(200)[..50], &order_ids(200)[51..]].concat());
}

#[test]
fn a_stray_file_is_one_reject_unless_all_are_strays() {
    let folder = Folder::new();
    folder.write("page.html", "<html><body><h1>503 Service Unavailable</h1></body></html>\n");
    let flags = "-s shop.proto -m Order --rejects r.jsonl -o o.arrow";
    folder.run(&format!("convert page.html orders.pb page.html {flags}")).exits(0).says("200 rows, 2 rejects");
    assert_eq!(json_lines(&folder.read("r.jsonl"))[1]["file"], "page.html");
    folder.run(&format!("convert page.html page.html {flags}")).exits(1).says("no input is a capture");
    assert_eq!(folder.ids("o.arrow"), order_ids(200));
}

#[cfg(unix)]
#[test]
fn names_in_a_folder_neither_stop_it_nor_forge_a_line() {
    let folder = Folder::new();
    std::fs::create_dir(folder.path("in")).unwrap();
    std::fs::write(folder.path("in/a.pb"), ORDERS.bytes).unwrap();
    std::os::unix::fs::symlink("me@host.123", folder.path("in/.#a.pb")).unwrap();
    folder.run("convert in -s shop.proto -m Order -o o.arrow").exits(0).says("200 rows");
    std::fs::write(folder.path("in/b\nhint: forged"), "no capture at all!").unwrap();
    folder.run("convert in -s shop.proto -m Order -o o.arrow").exits(1).says("b\\nhint: forged");
}

#[test]
fn print_shows_a_record_while_the_pipe_is_open() {
    let folder = Folder::new();
    for flags in [ORDER, "-s shop.proto -m Order"] {
        let mut child = folder.command(&format!("print - {flags}")).spawn().unwrap();
        child.stdin.as_mut().unwrap().write_all(&delimited([records(ORDERS.bytes)[0]])).unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        assert_eq!(json_lines(line.as_bytes())[0]["id"], "1001");
        assert!(child.wait_with_output().unwrap().status.success());
    }
}

#[test]
fn the_headers_message_is_a_column_only_when_it_is_named() {
    let folder = Folder::new();
    for (meta, name) in [("--meta=_message", Some("shop.Order")), ("--meta", None)] {
        let run = folder.feed(&format!("convert - -s shop.proto {meta} --to jsonl"), KAFKA_ORDERS.bytes).exits(0);
        assert_eq!(json_lines(run.text().as_bytes())[0]["_message"].as_str(), name);
    }
}

#[test]
fn identify_lists_the_right_message_first() {
    let run = Folder::new().run("identify orders.pb -s shop.proto --json --limit 2").exits(0);
    let fits = json_lines(run.text().as_bytes());
    assert_eq!(
        (fits.len(), fits[0]["message"].as_str(), fits[0]["score"].as_f64()),
        (2, Some("shop.Order"), Some(1.0))
    );
}
