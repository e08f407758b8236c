//! Signals, full disks, closed pipes, links and terminals.

use std::fs::{self, File, Permissions};
use std::io::{Read, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;
use std::thread;
use std::time::Duration;

use nix::pty::{Winsize, openpty};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use zeroparser_corpus::ORDERS;
use zeroparser_corpus::wire::{bytes_field, delimited, number_field};

use crate::support::{BINARY, Finished, Folder, ORDER, order_ids};

#[test]
fn a_signal_leaves_no_file_and_the_older_output() {
    let folder = Folder::new();
    folder.write("out.parquet", "older");
    let before = folder.names();
    for signal in [Signal::SIGINT, Signal::SIGTERM] {
        let mut child = folder.command(&format!("convert - {ORDER} --rejects bad -o out.parquet")).spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        while folder.names().len() < before.len() + 2 {
            stdin.write_all(ORDERS.bytes).unwrap();
            thread::sleep(Duration::from_millis(1));
        }
        kill(Pid::from_raw(child.id() as i32), signal).unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(130));
        assert_eq!((folder.names(), folder.read("out.parquet")), (before.clone(), b"older".to_vec()));
    }
}

/// A limit on the size of files fails a write as a full disk does, and needs no privileges.
#[test]
fn a_full_disk_leaves_no_file_and_the_older_output() {
    let folder = Folder::new();
    folder.write("out", "older");
    let before = folder.names();
    for format in ["parquet", "arrow", "arrows", "csv", "jsonl"] {
        let call = format!("ulimit -f 2 && exec \"$0\" convert orders.pb {ORDER} --to {format} -o out");
        let output = Command::new("sh").args(["-c", &call, BINARY]).current_dir(folder.path(".")).output().unwrap();
        Finished::from(output).exits(1).says("error: can't write out: ");
        assert_eq!((folder.names(), folder.read("out")), (before.clone(), b"older".to_vec()));
    }
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let folder = Folder::new();
    for format in ["parquet", "arrow", "arrows", "csv", "jsonl"] {
        let mut child = folder.command(&format!("convert - {ORDER} --to {format} -o -")).spawn().unwrap();
        drop(child.stdout.take());
        child.stdin.take().unwrap().write_all(ORDERS.bytes).unwrap();
        assert_eq!(Finished::from(child.wait_with_output().unwrap()).exits(0).stderr, "");
    }
}

#[test]
fn a_replaced_file_keeps_its_links_and_permissions() {
    let folder = Folder::new();
    folder.write("real.arrow", "older");
    fs::set_permissions(folder.path("real.arrow"), Permissions::from_mode(0o640)).unwrap();
    symlink("real.arrow", folder.path("link.arrow")).unwrap();
    folder.run(&format!("convert orders.pb {ORDER} -o link.arrow")).exits(0);
    assert_eq!(folder.ids("real.arrow"), order_ids(200));
    let mode = |name| fs::metadata(folder.path(name)).unwrap().permissions().mode() & 0o777;
    assert_eq!(mode("real.arrow"), 0o640);
    folder.run(&format!("convert orders.pb {ORDER} -o new.arrow")).exits(0);
    assert_eq!(mode("new.arrow"), mode("orders.pb"));
}

/// Runs the command with standard output on a terminal of 50 columns.
fn on_terminal(folder: &Folder, arguments: &str) -> Finished {
    let terminal = openpty(&Winsize { ws_row: 24, ws_col: 50, ws_xpixel: 0, ws_ypixel: 0 }, None).unwrap();
    let child = folder.command(arguments).stdout(terminal.slave).spawn().unwrap();
    let mut stdout = Vec::new();
    // Linux reports the end of a terminal as an error.
    let _ = File::from(terminal.master).read_to_end(&mut stdout);
    Finished { stdout, ..child.wait_with_output().unwrap().into() }
}

#[test]
fn a_terminal_gets_the_first_rows_and_no_control_characters() {
    let folder = Folder::new();
    let run = on_terminal(&folder, &format!("convert orders.pb {ORDER}")).exits(0).says("stopped after 20 rows");
    let lines: Vec<_> = run.text().lines().collect();
    assert!(lines[0].starts_with("id    placed_at") && lines[21].starts_with("1020  2026-"), "{lines:#?}");
    assert!(lines[22].contains("more columns") && lines.iter().all(|line| line.chars().count() <= 50), "{lines:#?}");

    folder.write("in.pb", delimited([[number_field(1, 1), bytes_field(7, "\x1b[2J\u{9b}")].concat()]));
    for flags in ["", "--to csv", "--to jsonl"] {
        let run = on_terminal(&folder, &format!("convert in.pb {ORDER} --select coupon {flags}")).exits(0);
        assert!(run.text().contains("\\u001b[2J\\u009b"), "{}", run.text());
    }
    on_terminal(&folder, &format!("convert in.pb {ORDER} --to parquet")).exits(2).says("terminal");
}
