//! `zeroparser print`.

use std::io::{self, Write};

use anyhow::Result;
use clap::{Args, ValueEnum};
use zeroparser::{Error, Frame, Inspector, JsonPrinter, MessageType, Node, NodeValue, Reject, TextPrinter, Validator};

use crate::captures::Captures;
use crate::drift;
use crate::flags::{CaptureFlags, SchemaFlags, given};
use crate::inputs::{self, Input};
use crate::output::Output;
use crate::rejects::RejectFlags;
use crate::report::Report;
use crate::terminal::{self, counted};

/// The characters of a string, or hex digits of bytes, that a tree shows without `--full`.
const SHOWN_LENGTH: usize = 96;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    /// ProtoJSON, a line for each record
    #[value(alias = "jsonl")]
    Json,
    /// Protobuf's text format, with --- between records
    #[value(alias = "txtpb", alias = "textproto")]
    Text,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum InvalidUtf8 {
    Escape,
    Error,
}

/// Print records as ProtoJSON lines or text format or, with no schema, as the wire tree
#[derive(Args)]
#[command(after_help = "Examples:
  zeroparser print orders.pb -s shop.proto -m Order | jq .totalCents
  zeroparser print orders.pb -s shop.proto -m Order --tree --record 7
  zeroparser print orders.pb -s shop.proto -m Order --to text > orders.txtpb
  zeroparser print mystery.bin --limit 3
  echo CgN0ZWEQAg== | zeroparser print - --framing base64")]
pub struct Print {
    #[command(flatten)]
    schema: SchemaFlags,

    /// The format of records that have a schema [default: json]
    #[arg(long, value_name = "FORMAT", ignore_case = true, conflicts_with = "tree", help_heading = "Output")]
    to: Option<Format>,

    /// Name fields in JSON as the schema does: unit_price, not unitPrice
    #[arg(long, help_heading = "Output")]
    declared_names: bool,

    /// Also print empty lists and maps, and fields without presence that hold zero
    #[arg(long, help_heading = "Output")]
    emit_defaults: bool,

    /// Print enums as numbers
    #[arg(long, help_heading = "Output")]
    enum_numbers: bool,

    /// Leave unknown fields out of text format, so that Google's parsers accept it
    #[arg(long, help_heading = "Output")]
    ignore_unknown: bool,

    /// Show the wire tree with byte offsets, even with a schema
    #[arg(long, help_heading = "Output")]
    tree: bool,

    /// Don't shorten long strings and bytes in the tree
    #[arg(long, help_heading = "Output")]
    full: bool,

    /// Print only the record with this number, from 0, of each input
    #[arg(long, value_name = "N", help_heading = "Output")]
    record: Option<u64>,

    /// Stop after printing this many records
    #[arg(long, value_name = "N", help_heading = "Output")]
    limit: Option<u64>,

    /// What JSON makes of an unchecked string that isn't UTF-8
    #[arg(long, value_name = "HOW", default_value = "escape", ignore_case = true, help_heading = "Output")]
    invalid_utf8: InvalidUtf8,

    #[command(flatten)]
    captures: CaptureFlags,

    #[command(flatten)]
    rejects: RejectFlags,
}

impl Print {
    pub fn run(self, is_quiet: bool) -> Result<()> {
        let inputs = inputs::list(&self.captures.inputs)?;
        let written: Vec<_> = ["-".as_ref()].into_iter().chain(self.rejects.rejects.as_deref()).collect();
        inputs::refuse_overlap(inputs.iter().map(Input::path).chain(self.schema.paths()), &written)?;
        let most = self.record.map(|_| inputs.len() as u64).into_iter().chain(self.limit).min().unwrap_or(u64::MAX);

        let report = Report::new(is_quiet, inputs::total_size(&inputs));
        let mut captures = Captures::open(&self.captures, &self.schema, self.rejects.skips(), inputs, &report)?;
        let message = captures.message()?;
        if message.is_none() && self.to.is_some() {
            return Err(SchemaFlags::missing());
        }
        let mut rejects = self.rejects.open(Some(captures.advisor()), &report)?;
        let mut out = Output::stdout()?;
        if out.is_terminal() {
            report.hide_progress();
        }
        let mut style = self.style(message.as_ref());
        // ProtoJSON leaves unknown fields out, so the summary counts them.
        let validator = message.as_ref().filter(|_| !is_quiet).map(Validator::new);
        let mut validator = validator.map(|each| given(each, self.captures.max_depth, Validator::with_max_depth));
        let is_wanted = |index| self.record.is_none_or(|wanted| wanted == index);

        let (mut printed, mut bytes) = (0, 0);
        while printed < most
            && let Some(next) = captures.next()
        {
            let frames = match next? {
                Ok(frames) => frames,
                Err(reject) if !is_wanted(reject.record()) => continue,
                Err(reject) => {
                    rejects.add(reject)?;
                    continue;
                }
            };
            for frame in frames.iter().filter(|frame| is_wanted(frame.record())) {
                if let Some(error) = style.write(frame, &mut out)? {
                    out.flush()?;
                    rejects.add(Reject::of_frame(frame, error))?;
                    continue;
                }
                if let Some(validator) = &mut validator {
                    _ = validator.validate(frame.message());
                }
                (printed, bytes) = (printed + 1, bytes + frame.message().len() as u64);
                if printed == most {
                    break;
                }
            }
            // A live pipe may be slow to give more.
            out.flush()?;
        }
        let rejected = rejects.finish(out.finish()?)?;
        if let Some(wanted) = self.record.filter(|_| printed + rejected == 0 && most > 0) {
            anyhow::bail!("there is no record {wanted} among the {} read", counted(captures.records(), "record"));
        }
        if let Style::Json(printer) = &style
            && printer.escaped_strings() > 0
        {
            let strings = counted(printer.escaped_strings(), "string");
            report.warn(&format!("{strings} with invalid UTF-8 printed as b'...', which is not canonical ProtoJSON"));
        }
        let mut summary = vec![format!("{} printed", counted(printed, "record")), counted(rejected, "reject")];
        if let Some(validator) = validator {
            summary.push(drift::summarize(&validator, bytes, &captures.advisor(), &report));
        }
        summary.extend(captures.finish());
        report.finish(&summary);
        Ok(())
    }

    fn style(&self, message: Option<&MessageType>) -> Style {
        let depth = self.captures.max_depth;
        match message.filter(|_| !self.tree) {
            Some(message) if self.to == Some(Format::Text) => Style::Text(
                given(TextPrinter::new(message), depth, TextPrinter::with_max_depth)
                    .with_emit_defaults(self.emit_defaults)
                    .with_enum_numbers(self.enum_numbers)
                    .with_ignore_unknown(self.ignore_unknown)
                    .with_separators(true),
            ),
            Some(message) => Style::Json(
                given(JsonPrinter::new(message), depth, JsonPrinter::with_max_depth)
                    .with_declared_names(self.declared_names)
                    .with_emit_defaults(self.emit_defaults)
                    .with_enum_numbers(self.enum_numbers)
                    .with_escape_invalid_utf8(self.invalid_utf8 == InvalidUtf8::Escape),
            ),
            None => {
                let inspector = message.map_or_else(Inspector::without_schema, Inspector::new);
                Style::Tree { inspector: given(inspector, depth, Inspector::with_max_depth), is_full: self.full }
            }
        }
    }
}

enum Style {
    Json(JsonPrinter),
    Text(TextPrinter),
    Tree { inspector: Inspector, is_full: bool },
}

impl Style {
    /// Writes one record, and gives its error if it is bad. A bad record has no JSON or text, but has the start of a tree.
    fn write(&mut self, frame: Frame<'_>, out: &mut impl Write) -> io::Result<Option<Error>> {
        match self {
            Self::Json(printer) => match printer.print_to(frame.message(), &mut *out)? {
                Ok(()) => out.write_all(b"\n")?,
                Err(error) => return Ok(Some(error)),
            },
            Self::Text(printer) => return Ok(printer.print_to(frame.message(), out)?.err()),
            Self::Tree { inspector, is_full } => {
                let (source, size) = (terminal::safe(frame.file_name()), counted(frame.payload().len() as u64, "byte"));
                writeln!(out, "{source}: record {} at offset {}, {size}", frame.record(), frame.offset())?;
                for node in inspector.inspect(frame.message()) {
                    match node {
                        Ok(node) => write_node(out, frame, &node, *is_full)?,
                        Err(error) => return Ok(Some(error)),
                    }
                }
            }
        }
        Ok(None)
    }
}

/// One line of the tree. Its offset counts any Confluent header, as an error's does.
fn write_node(out: &mut impl Write, frame: Frame<'_>, node: &Node<'_>, is_full: bool) -> io::Result<()> {
    let offset = node.range().start + frame.payload().len() - frame.message().len();
    let width = frame.payload().len().max(1).ilog10() as usize + 3;
    write!(out, "{offset:>width$}  {:indent$}", "", indent = 2 * node.depth())?;
    let is_element = node.range() == node.value_range();
    if !is_element {
        write!(out, "{}", node.number())?;
        if let Some(name) = node.name() {
            write!(out, " {}", terminal::safe(name))?;
        }
        write!(out, "{}: ", if node.is_unknown() { " (unknown)" } else { "" })?;
    }
    let size = || counted(node.value_range().len() as u64, "byte");
    match (node.value(), node.type_name()) {
        (NodeValue::Message, "len") => writeln!(out, "message, {}", size()),
        (NodeValue::Message, name) => writeln!(out, "{}, {}", terminal::safe(name), size()),
        (NodeValue::Packed, name) => writeln!(out, "packed {}, {}", terminal::safe(name), size()),
        (value, _) => {
            let label = if matches!(value, NodeValue::Damaged(_)) { "damaged " } else { "" };
            if is_full { writeln!(out, "{label}{value}") } else { writeln!(out, "{label}{value:.SHOWN_LENGTH$}") }
        }
    }
}
