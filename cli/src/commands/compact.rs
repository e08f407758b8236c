//! `zeroparser compact`: small Parquet files into one.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use zeroparser_tables::internal::{PartitionFolder, range_index};
use zeroparser_tables::{Compaction, ParquetFile};

use crate::exit::wrong_call;
use crate::flags::values::{positive, size};
use crate::inputs::{self, Input};
use crate::output::Output;
use crate::report::Report;
use crate::table::Codec;
use crate::table::stored::{self, Reopened};
use crate::terminal::counted;
use crate::threads;

/// Row groups with fewer rows than this, on average, are slow to query.
const SMALL_ROW_GROUP: u64 = 1000;

/// Merge small Parquet files into one, without decoding them
#[derive(Args)]
#[command(after_help = "Examples:
  zeroparser compact hourly/ -o day.parquet
  zeroparser compact part-*.parquet -o all.parquet --rewrite")]
pub struct Compact {
    /// Parquet files, or folders of them, in the order of their rows
    #[arg(required = true, value_name = "PARQUET")]
    inputs: Vec<PathBuf>,

    /// The merged file, or - for standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,

    /// Re-encode small row groups into full ones instead of copying them, and merge schemas that gained or lost fields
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

    /// The most memory for the values of one row of a column that is re-encoded [default: 2GiB]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    max_batch_memory: Option<usize>,
}

impl Compact {
    pub fn run(self, is_quiet: bool) -> Result<()> {
        let inputs = stored::list(&self.inputs)?;
        let Some(size) = inputs::total_size(&inputs) else {
            return Err(wrong_call("Parquet is read from its end, so an input can't be a pipe"));
        };
        inputs::refuse_overlap(inputs.iter().map(Input::path), &[&self.output])?;
        let report = Report::new(is_quiet, Some(size));

        let open = |input: &Input| {
            let file = Reopened { path: input.path().to_owned(), size: input.size().unwrap_or(0) };
            ParquetFile::open(input.name(), file, stored::options(self.max_batch_memory))
        };
        let files = inputs.iter().map(open).collect::<Result<Vec<_>, _>>()?;
        let compaction = match self.rewrite {
            true => Compaction::rewrite(&files)?,
            false => Compaction::copy(&files).map_err(|error| match Compaction::rewrite(&files) {
                Ok(_) => wrong_call(format!("{error}; --rewrite would merge them")),
                Err(_) => error.into(),
            })?,
        };
        let compaction = compaction
            .with_codec(self.codec.into())
            .with_threads(self.threads.unwrap_or_else(threads::available))
            .with_row_group_rows(self.row_group_rows);

        let output = Output::create(&self.output)?;
        output.refuse_terminal("Parquet")?;
        let (output, summary) = compaction.write_with_progress(output, |bytes| report.advance(bytes))?;
        output.commit()?;

        compaction.warnings().iter().for_each(|warning| report.warn(warning));
        if let Some(name) = range_index(files[0].schema()).filter(|_| files.len() > 1) {
            report.warn(&stored::unstored_index(&inputs[0], &name));
        }
        if let Some(PartitionFolder { folder, key, .. }) = self.lost_partition(&inputs, &files) {
            report.warn(&format!(
                "the inputs lie in partitions such as {folder}, and the merged file has no column {key:?}; \
                 to keep it, compact each partition into its own folder"
            ));
        }
        let (rows, groups) = (summary.rows(), compaction.row_groups() as u64);
        if !self.rewrite && groups > 1 && rows / groups < SMALL_ROW_GROUP {
            report.note("the row groups are small; --rewrite would join them");
        }
        report.finish(&[counted(files.len() as u64, "file"), counted(rows, "row"), counted(groups, "row group")]);
        Ok(())
    }

    /// A folder whose name holds a column of some rows, unless the user chose that one partition for all of them.
    fn lost_partition(&self, inputs: &[Input], files: &[ParquetFile]) -> Option<PartitionFolder> {
        let partitions = |path: &Path, file: &ParquetFile| PartitionFolder::of_file(path, file.schema(), None);
        let mut chosen = partitions(inputs[0].path(), &files[0]);
        let is_in = |path: &Path, partition: &PartitionFolder| path.iter().any(|folder| *folder == *partition.folder);
        chosen.retain(|partition| {
            self.inputs.iter().all(|path| is_in(path, partition)) || is_in(&self.output, partition)
        });
        let mut all = inputs.iter().zip(files).flat_map(|(input, file)| partitions(input.path(), file));
        all.rfind(|partition| !chosen.contains(partition))
    }
}
