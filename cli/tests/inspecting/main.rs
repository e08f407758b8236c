//! `print` and `validate`, run as a user runs them.

mod editing;
mod print;
mod validate;

use std::io::{Seek, Write};
use std::process::Command;

use zeroparser_corpus::SchemaFiles;

struct Finished {
    status: i32,
    out: String,
    said: String,
}

/// Runs the command on `input` as standard input, with the schema's flags and the words of `call`.
fn run(call: &str, schema: Option<SchemaFiles>, input: &[u8]) -> Finished {
    let mut stdin = tempfile::tempfile().unwrap();
    stdin.write_all(input).unwrap();
    stdin.rewind().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_zeroparser"));
    command.args(call.split_whitespace()).arg("-").stdin(stdin);
    if let Some(schema) = schema {
        command.arg("-s").arg(schema.descriptor_set_path()).args(["-m", schema.message]);
    }
    let done = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Finished { status: done.status.code().unwrap(), out: text(done.stdout), said: text(done.stderr) }
}
