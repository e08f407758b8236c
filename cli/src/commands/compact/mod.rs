//! `zeroparser compact`: small Parquet files into one.

mod footer;
mod merged;
mod rewrite;
mod schema;
mod source;

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;

use self::merged::MergedFile;
use self::source::Source;
use crate::exit::wrong_call;
use crate::flags::values::positive;
use crate::inputs::{self, Input};
use crate::output::Output;
use crate::report::Report;
use crate::table::{self, Codec, guarded};
use crate::terminal::counted;
use crate::threads;

/// Row groups with fewer rows than this, on average, are slow to query.
const SMALL_ROW_GROUP: i64 = 1000;

/// Merge small Parquet files into one, without decoding them
#[derive(Args)]
#[command(after_help = "Examples:
  zeroparser compact hourly/ -o day.parquet
  zeroparser compact part-*.parquet -o all.parquet --rewrite")]
pub struct Compact {
    /// Parquet files of one schema, or folders of them, in the order of their rows
    #[arg(required = true, value_name = "PARQUET")]
    inputs: Vec<PathBuf>,

    /// The merged file, or - for standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,

    /// Re-encode small row groups into full ones, instead of copying them
    #[arg(long)]
    rewrite: bool,

    /// Join row groups up to this many rows
    #[arg(long, value_name = "N", value_parser = positive(), default_value_t = 1 << 20, requires = "rewrite")]
    row_group_rows: usize,

    /// How re-encoded pages are compressed
    #[arg(long, value_enum, default_value_t = Codec::Zstd, ignore_case = true, requires = "rewrite")]
    codec: Codec,

    /// How many columns are re-encoded at once [default: all cores]
    #[arg(long, value_name = "N", value_parser = positive().range(1..=1024))]
    threads: Option<usize>,
}

impl Compact {
    pub fn run(self, is_quiet: bool) -> Result<()> {
        let inputs = inputs::list(&self.inputs)?;
        let Some(size) = inputs::total_size(&inputs) else {
            return Err(wrong_call("Parquet is read from its end, so an input can't be a pipe"));
        };
        inputs::refuse_overlap(inputs.iter().map(Input::path), &[&self.output])?;
        let report = Report::new(is_quiet, Some(size));

        let sources = inputs.iter().map(|input| Source::read(input.path())).collect::<Result<Vec<_>>>()?;
        sources[1..].iter().try_for_each(|other| schema::check_same(&sources[0], other))?;
        let (file, disputed) = footer::describe(&sources, self.rewrite);
        let columns = file.schema_descr_ptr();

        let mut output = Output::create(&self.output)?;
        output.refuse_terminal("Parquet")?;
        let mut merged = MergedFile::new(&mut output, file)?;
        if self.rewrite {
            let (codec, threads) = (table::compression(self.codec), self.threads.unwrap_or_else(threads::available));
            for run in rewrite::runs(&sources, i64::try_from(self.row_group_rows).unwrap_or(i64::MAX)) {
                run.write(&columns, codec, threads, &mut merged)?;
                report.advance(run.stored_bytes());
            }
        } else {
            sources.iter().try_for_each(|source| copy(source, &mut merged, &report))?;
        }
        let (groups, rows) = merged.finish()?;
        output.commit()?;

        for key in disputed {
            report.warn(&format!("the inputs disagree on the metadata {key:?}; the first value is kept"));
        }
        let first: Vec<_> = inputs[0].partitions().collect();
        if let Some((key, value)) = inputs.iter().flat_map(Input::partitions).find(|folder| !first.contains(folder)) {
            report.warn(&format!(
                "the inputs lie in different partitions, such as {key}={value}; folder names are not kept"
            ));
        }
        if !self.rewrite && groups > 1 && rows / (groups as i64) < SMALL_ROW_GROUP {
            report.note("the row groups are small; --rewrite would join them");
        }
        report.finish(&[
            counted(sources.len() as u64, "file"),
            counted(rows as u64, "row"),
            counted(groups as u64, "row group"),
        ]);
        Ok(())
    }
}

fn copy(source: &Source, merged: &mut MergedFile<impl Write>, report: &Report) -> Result<()> {
    let file = source.open()?;
    for group in source.row_groups() {
        let metadata = source.metadata.row_group(group);
        for column in 0..metadata.num_columns() {
            merged
                .append(guarded(|| source.chunk(&file, group, column)).with_context(|| source.place(group, column))?)?;
        }
        merged.end_row_group(metadata.num_rows(), metadata.sorting_columns().cloned())?;
        report.advance(metadata.compressed_size() as u64);
    }
    Ok(())
}
