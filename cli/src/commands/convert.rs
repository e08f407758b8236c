//! `zeroparser convert`.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::Result;
use arrow_schema::SchemaRef;
use clap::Args;
use zeroparser::{Framing, MessageType};
use zeroparser_arrow::internal::Packer;
use zeroparser_arrow::{Counts, DecoderBuilder, MetaColumn};

use crate::captures::Captures;
use crate::exit::wrong_call;
use crate::flags::values::{positive, size};
use crate::flags::{CaptureFlags, MappingFlags, SchemaFlags, given};
use crate::inputs::{self, Input};
use crate::output::{Output, is_standard};
use crate::pipeline::{Finished, Pipeline};
use crate::rejects::RejectFlags;
use crate::report::Report;
use crate::table::{Capped, Codec, Format, Parts, Preview, TableOptions, TableWriter, older_parts};
use crate::target::note_differences;
use crate::terminal::counted;
use crate::threads;

/// Convert captures to a table: Parquet, Arrow, CSV or JSON lines
#[derive(Args)]
#[command(after_help = "Examples:
  zeroparser convert orders.pb -s shop.proto -m Order -o orders.parquet
  zeroparser convert orders.pb -s shop.proto -m Order --rows items --keep id --select sku,quantity
  zeroparser convert robot.mcap --topic /imu --meta -o imu.arrow
  kcat -C -e -t orders -f '%R%s' | zeroparser convert - -s shop.proto -o orders.parquet")]
pub struct Convert {
    #[command(flatten)]
    schema: SchemaFlags,

    #[command(flatten)]
    output: OutputFlags,

    #[command(flatten)]
    captures: CaptureFlags,

    #[command(flatten)]
    rejects: RejectFlags,

    #[command(flatten)]
    mapping: MappingFlags,

    /// Refuse rows whose batch would take more memory [default: 2GiB]
    #[arg(long, value_name = "SIZE", value_parser = size, help_heading = "Limits")]
    max_batch_memory: Option<usize>,
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
struct OutputFlags {
    /// The file to write, or - for standard output; without it, a terminal shows the first rows
    #[arg(short, long, value_name = "OUTPUT")]
    output: Option<PathBuf>,

    /// The format; arrow is the IPC file and arrows the IPC stream [default: from the output's extension]
    #[arg(long, value_name = "FORMAT", ignore_case = true)]
    to: Option<Format>,

    /// The compression of Parquet [default: zstd] or Arrow [default: none]
    #[arg(long, ignore_case = true)]
    codec: Option<Codec>,

    /// Let Parquet use delta encodings; files are smaller, but Spark 3.5 and 4.0 misread their strings
    #[arg(long)]
    delta_encodings: bool,

    /// Leave CSV text as it is, even where a spreadsheet would run it as a formula
    #[arg(long)]
    raw_csv: bool,

    /// Stop after this many rows
    #[arg(long, value_name = "N")]
    limit: Option<u64>,

    /// The most rows in a batch [default: 8192, or no limit with --batch-bytes]
    #[arg(long, value_name = "N", value_parser = positive())]
    batch_rows: Option<usize>,

    /// The most bytes in a batch's Arrow IPC message, such as 10MB; a larger row is a bad record
    #[arg(long, value_name = "SIZE", value_parser = size)]
    batch_bytes: Option<usize>,

    /// Make the output a folder of numbered files of about this size, such as 128MB
    #[arg(long, value_name = "SIZE", value_parser = size, requires = "output")]
    file_bytes: Option<usize>,

    /// How many threads decode and encode [default: one for each core]
    #[arg(long, value_name = "N", value_parser = positive().range(1..=1024))]
    threads: Option<usize>,
}

impl OutputFlags {
    /// Where the table goes and how, or `None` to show its first rows.
    fn destination(&self, threads: usize) -> Result<Option<(&Path, TableOptions)>> {
        const FORMATS: &str = "--to parquet, arrow, arrows, csv or jsonl";
        let path = self.output.as_deref().unwrap_or(Path::new("-"));
        if self.file_bytes.is_some() && is_standard(path) {
            return Err(wrong_call("--file-bytes fills a folder; name one with -o"));
        }
        let format = match (self.to.or_else(|| Format::of_path(path)), &self.output) {
            (Some(format), _) => format,
            (None, None) if io::stdout().is_terminal() => return Ok(None),
            (None, None) => return Err(wrong_call(format!("name a file with -o, or a format with {FORMATS}"))),
            (None, Some(_)) if is_standard(path) => return Err(wrong_call(format!("-o - needs {FORMATS}"))),
            (None, Some(_)) => {
                return Err(wrong_call(format!("the name {} gives no format; add {FORMATS}", path.display())));
            }
        };
        let options = TableOptions {
            format,
            codec: self.codec,
            raw_csv: self.raw_csv,
            delta_encodings: self.delta_encodings,
            threads,
        };
        options.check()?;
        Ok(Some((path, options)))
    }

    fn open(
        &self,
        path: &Path,
        options: TableOptions,
        schema: &SchemaRef,
        report: &Report,
    ) -> Result<Box<dyn TableWriter>> {
        let writer: Box<dyn TableWriter> = match self.file_bytes {
            Some(bytes) => Box::new(Parts::create(path, schema, options, bytes, self.batch_bytes.is_none())?),
            None => {
                let output = Output::create(path)?;
                if output.is_terminal() {
                    report.hide_progress();
                }
                options.open(output, schema)?
            }
        };
        Ok(match self.batch_bytes {
            Some(bytes) => Box::new(Capped { packer: Packer::new(bytes, self.batch_rows), writer }),
            None => writer,
        })
    }
}

impl Convert {
    pub fn run(self, is_quiet: bool) -> Result<()> {
        let threads = self.output.threads.unwrap_or_else(threads::available);
        let destination = self.output.destination(threads)?;
        let inputs = inputs::list(&self.captures.inputs)?;
        let written = destination.map(|(path, _)| path).into_iter().chain(self.rejects.rejects.as_deref());
        let read =
            || inputs.iter().map(Input::path).chain(self.schema.paths()).chain(self.mapping.target_schema.as_deref());
        inputs::refuse_overlap(read(), &written.collect::<Vec<_>>())?;
        if let Some((folder, options)) = destination.filter(|_| self.output.file_bytes.is_some()) {
            older_parts(folder, options.format).iter().try_for_each(|part| inputs::refuse_overlap(read(), &[part]))?;
        }

        let report = Report::new(is_quiet, inputs::total_size(&inputs));
        let captures = Captures::open(&self.captures, &self.schema, inputs, &report)?;
        let message = captures.message()?.ok_or_else(SchemaFlags::missing)?;
        let advisor = captures.advisor();
        let pipeline = Pipeline {
            builder: self.builder(&message, &captures)?,
            batch_rows: self.output.batch_rows,
            limit: self.output.limit.or(destination.is_none().then_some(Preview::ROWS)),
            threads,
        };
        let decoder = pipeline.builder.build()?;
        note_differences(&decoder, &report);
        let mut rejects = self.rejects.open(Some(advisor.clone()), &report)?;
        let mut table = match destination {
            Some((path, options)) => self.output.open(path, options, &decoder.schema(), &report)?,
            None => Box::new(Preview::new(&decoder.schema(), &report)),
        };

        let mut rows = 0;
        let Finished { captures, counts } = pipeline.run(captures, decoder, |decoded| match decoded {
            Ok(batch) => {
                rows += batch.num_rows() as u64;
                table.write(batch)
            }
            Err(reject) => rejects.add(reject),
        })?;
        table.finish()?;
        let rejected = rejects.finish()?;

        let total = |count: fn(&Counts) -> u64| counts.iter().map(count).sum::<u64>();
        if !is_quiet
            && let Some(warning) = advisor.wrong_message(total(Counts::unknown_bytes), total(Counts::known_bytes))
        {
            report.warn(&warning);
        }
        let mut summary = match pipeline.limit {
            Some(limit) if limit == rows => vec![format!("stopped after {}", counted(rows, "row"))],
            _ => vec![counted(captures.records(), "record"), counted(rows, "row")],
        };
        summary.extend([counted(rejected, "reject"), counted(total(Counts::unknown_fields), "unknown field")]);
        if total(Counts::truncated_nanos) > 0 {
            summary.push(format!("{} with truncated nanoseconds", counted(total(Counts::truncated_nanos), "value")));
        }
        summary.extend(captures.finish());
        report.finish(&summary);
        Ok(())
    }

    fn builder(&self, message: &MessageType, captures: &Captures) -> Result<DecoderBuilder> {
        let framed: &[MetaColumn] = match captures.framing() {
            Some((Framing::Mcap, _)) => &[MetaColumn::Topic, MetaColumn::LogTime],
            Some((_, true)) => &[MetaColumn::SchemaId],
            _ => &[],
        };
        let builder = self.mapping.builder(message, framed)?;
        let builder = given(builder, self.output.batch_bytes, DecoderBuilder::with_batch_bytes);
        let builder = given(builder, self.captures.max_depth, DecoderBuilder::with_max_depth);
        let builder = given(builder, self.output.batch_rows, DecoderBuilder::with_batch_rows);
        Ok(given(builder, self.max_batch_memory, DecoderBuilder::with_max_batch_memory))
    }
}
