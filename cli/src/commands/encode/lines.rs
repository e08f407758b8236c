//! ProtoJSON, one message on each line.

use std::io::{BufRead, BufReader, Read};

use anyhow::{Context, Result};
use zeroparser::internal::RejectEntry;
use zeroparser::{Error, ErrorKind, JsonParser};

use super::Sink;
use crate::inputs::Input;
use crate::terminal::with_flags;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Writes a record for each line that isn't blank. One of more than `longest` bytes is bad.
pub(super) fn encode(
    input: &Input,
    bytes: impl Read,
    parser: &JsonParser,
    longest: usize,
    sink: &mut Sink,
) -> Result<()> {
    let (file, mut reader) = (input.name(), BufReader::with_capacity(256 << 10, bytes));
    let cant_read = || format!("can't read {file}");
    let (mut line, mut wire, mut next_offset, mut next_record) = (Vec::new(), Vec::new(), 0, 0_u64);
    let room = (longest as u64).saturating_add((BYTE_ORDER_MARK.len() + "\r\n".len()) as u64);
    for number in 1_u64.. {
        let offset = next_offset;
        line.clear();
        next_offset += reader.by_ref().take(room).read_until(b'\n', &mut line).with_context(cant_read)?;
        let is_cut = line.len() as u64 == room && !line.ends_with(b"\n");
        if line.is_empty() {
            break;
        } else if is_cut {
            next_offset += reader.skip_until(b'\n').with_context(cant_read)?;
        }
        let mut text = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&line).trim_ascii_end();
        wire.clear();
        let parsed = if is_cut || text.len() > longest {
            text = &[];
            let cause = format!("the line is longer than the limit of {longest} bytes (--max-record-bytes)");
            Err(Error::new(ErrorKind::Limit, cause))
        } else if text.is_empty() {
            continue;
        } else {
            parser.parse(text, &mut wire)
        };
        match parsed {
            Ok(()) => sink.write(&wire)?,
            Err(error) => {
                let separator = if error.offset().is_some() || !error.field_path().is_empty() { "," } else { ":" };
                sink.rejects.add_described(&format_args!("{file}: line {number}{separator} {error}"), || {
                    let entry = RejectEntry {
                        file: Some(&file),
                        record: Some(next_record),
                        line: Some(number),
                        offset: Some(offset as u64),
                        at: Some(error.offset().unwrap_or(0)),
                        field: error.field_path(),
                        error: &with_flags(error.cause()),
                        payload: Some(text),
                        ..RejectEntry::default()
                    };
                    entry.to_json()
                })?;
            }
        }
        next_record += 1;
    }
    Ok(())
}
