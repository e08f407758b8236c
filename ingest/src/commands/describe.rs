//! `zeroparser-ingest describe`.

use std::cmp::Reverse;
use std::fs;
use std::io::{self, Write};

use anyhow::Result;
use chrono::DateTime;
use clap::Args;
use indicatif::DecimalBytes;
use zeroparser_cli::report::Report;
use zeroparser_cli::terminal::{counted, safe};
use zeroparser_tables::Canceller;

use super::store_at;
use crate::delta::{Add, Contents, Table, Txn};
use crate::files::{Position, manifest_of, stamp};
use crate::sink::Terms;

/// How many input files are listed, unless all are asked for.
const LISTED: usize = 20;

/// Show a table's columns and size, and each source's position and lag
#[derive(Args)]
pub struct Describe {
    /// A folder, or an s3://, gs:// or az:// URL
    location: String,

    /// List every input file, not only the 20 that lag most
    #[arg(long)]
    all: bool,
}

impl Describe {
    pub fn run(self, report: &Report, stop: &Canceller) -> Result<()> {
        report.hide_progress();
        let Contents { table, files, .. } = Contents::read(&store_at(&self.location, stop)?)?;
        let metadata = table.metadata();
        let rows = files
            .iter()
            .map(Add::rows)
            .sum::<Option<u64>>()
            .map_or("uncounted rows".into(), |rows| counted(rows, "row"));
        let bytes = DecimalBytes(files.iter().map(|file| file.size).sum());
        let mut lines = vec![
            format!("table: {}", table.store()),
            format!("version: {} ({})", table.version(), table.protocol_in_words()),
            format!("size: {rows} in {}, {bytes}", counted(files.len() as u64, "file")),
        ];
        lines.extend(Terms::message_of(metadata).map(|message| format!("message: {message}")));
        lines.extend(Terms::partitions_of(metadata).map(|partitions| format!("partitioned by: {partitions}")));
        lines.push("columns:".into());
        let columns = metadata.columns()?;
        let width = columns.iter().map(|column| column.name.chars().count()).max().unwrap_or(0);
        for column in columns {
            lines.push(format!(
                "  {:width$}  {}{}",
                column.name,
                column.kind,
                if column.nullable { "" } else { " NOT NULL" }
            ));
        }
        lines.push(if table.positions().next().is_some() { "sources:" } else { "sources: none" }.into());
        for txn in table.positions() {
            lines.extend(self.source(&table, txn)?);
        }
        let mut output = io::BufWriter::new(io::stdout().lock());
        lines.iter().try_for_each(|line| writeln!(output, "{}", safe(line)))?;
        Ok(output.flush()?)
    }

    fn source(&self, table: &Table, txn: &Txn) -> Result<Vec<String>> {
        let time = txn.last_updated.and_then(DateTime::from_timestamp_millis);
        let time =
            time.map_or(String::new(), |time| format!(", last committed {}", time.format("%Y-%m-%d %H:%M:%S UTC")));
        let Some(manifest) = manifest_of(table, txn)? else {
            return Ok(vec![format!("  {}: position {}{time}", txn.app_id, txn.version)]);
        };
        let all = manifest.all();
        let records = counted(all.values().map(|position| position.records).sum(), "record");
        let head = format!("  {}: {records} of {}", txn.app_id, counted(all.len() as u64, "file"));
        // A rejects table's positions move only with a bad record.
        if txn.app_id.contains('/') {
            return Ok(vec![head + &time]);
        }
        let mut files: Vec<_> =
            all.into_values().filter(|file| !file.path.is_empty()).map(|file| (lag(file), file)).collect();
        files.sort_by_key(|&(lag, file)| (Reverse(lag), &file.path));
        let behind = files.iter().map(|(lag, _)| if let Lag::Bytes(bytes) = lag { *bytes } else { 0 }).sum();
        let mut lines = vec![format!("{head}, lag {}{time}", DecimalBytes(behind))];
        let shown = if self.all { files.len() } else { LISTED };
        lines.extend(files.iter().take(shown).map(|(lag, file)| {
            let offset = file.offset.map_or(String::new(), |offset| format!(", offset {offset}"));
            let lag = match lag {
                Lag::Gone => "not there now".into(),
                Lag::Bytes(bytes) => format!("lag {}", DecimalBytes(*bytes)),
                Lag::Unknown => "changed since, or partly landed".into(),
            };
            format!("    {}: {}{offset}, {lag}", file.path, counted(file.records, "record"))
        }));
        if files.len() > shown {
            lines.push(format!("    and {} more; --all lists them", files.len() - shown));
        }
        Ok(lines)
    }
}

/// How far an input file on this machine is ahead of its position.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Lag {
    Gone,
    Bytes(u64),
    Unknown,
}

fn lag(position: &Position) -> Lag {
    match fs::metadata(&position.path) {
        Err(_) => Lag::Gone,
        Ok(file) if position.stamp == Some(stamp(&file)) => Lag::Bytes(0),
        Ok(file) => position.offset.and_then(|offset| file.len().checked_sub(offset)).map_or(Lag::Unknown, Lag::Bytes),
    }
}
