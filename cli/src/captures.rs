//! All the inputs of a command, read as one sequence of records.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::io::Read;
use std::vec;

use anyhow::{Context, Result, anyhow};
use zeroparser::{
    CaptureError, CaptureOptions, CaptureReader, Compression, Error, ErrorKind, Frames, Framing, MessageType, Reject,
    Schema, SchemaId,
};

use crate::advice::Advisor;
use crate::exit::{with_hint, wrong_call};
use crate::flags::{CaptureFlags, SchemaFlags, sole_message};
use crate::inputs::Input;
use crate::pipe::Pipe;
use crate::report::Report;
use crate::table::stored::is_table;
use crate::terminal::counted;

/// How many schema ids the summary lists.
const SHOWN_IDS: usize = 10;
/// After so many reads of a pipe, enough of its head is kept for advice.
const WATCHED_READS: usize = 20;

/// A stray file up to this size is its reject's payload.
const KEPT_STRAY_BYTES: u64 = 1 << 20;

/// Gives runs of records and bad records in input order. An outer error ends the run.
pub struct Captures {
    options: CaptureOptions,
    schema: Option<Schema>,
    detects: bool,
    message: Option<MessageType>,
    current: Option<Current>,
    waiting: vec::IntoIter<Input>,
    /// Whether a file that is no capture is a bad record, as it is among several files when those are skipped.
    skips_strays: bool,
    strays: VecDeque<Reject>,
    advisor: Advisor,
    report: Report,
    /// The notes so far, since a thousand inputs of one kind need only one.
    said: HashSet<String>,
    /// Held until the end: reading runs ahead of decoding, past a record that may stop the run.
    warnings: Vec<String>,
    records: u64,
    has_records: bool,
    tombstones: u64,
    filtered: u64,
    other_messages: u64,
    passed_bytes: u64,
    schema_ids: BTreeMap<SchemaId, u64>,
}

struct Current {
    name: String,
    /// How many more of a pipe's reads may add to its head.
    watched_reads: usize,
    /// The input, until it has given something.
    unproven: Option<Input>,
    reader: CaptureReader<Box<dyn Read + Send>>,
}

impl Captures {
    /// Loads the schema, if one is named, and reads the head of the first input.
    /// A command that `skips` bad records also goes on past damaged lengths and stray files.
    pub fn open(
        flags: &CaptureFlags,
        naming: &SchemaFlags,
        skips: bool,
        inputs: Vec<Input>,
        report: &Report,
    ) -> Result<Self> {
        let schema = naming.load()?;
        let mut options = flags.options().with_resync(skips);
        if let Some(schema) = &schema {
            options = options.with_schema(schema);
            if let Some(name) = &naming.message {
                options = options.with_message(&schema.message(name)?);
            }
        }
        let mut captures = Self {
            advisor: Advisor::new(&options, &inputs),
            options,
            schema,
            detects: flags.framing == Framing::Auto,
            message: None,
            current: None,
            skips_strays: skips && inputs.len() > 1,
            strays: VecDeque::new(),
            waiting: inputs.into_iter(),
            report: report.clone(),
            said: HashSet::new(),
            warnings: Vec::new(),
            records: 0,
            has_records: false,
            tombstones: 0,
            filtered: 0,
            other_messages: 0,
            passed_bytes: 0,
            schema_ids: BTreeMap::new(),
        };
        // An empty file can't name its message, but the next may.
        while captures.open_next()?.is_some_and(|input| input.size() == Some(0)) && captures.message.is_none() {}
        if let (None, Some(first)) = (&captures.current, captures.strays.front()) {
            return Err(anyhow!("no input is a capture; {}: {}", first.file_name(), first.error()));
        }
        match (&naming.message, &captures.message) {
            (Some(name), Some(found)) if captures.schema.is_none() && !is_named(found, name) => {
                Err(wrong_call(format!("the input holds {}, not {name}; choose it with --topic", found.full_name())))
            }
            (Some(_), None) if captures.schema.is_none() => Err(SchemaFlags::missing()),
            _ => Ok(captures),
        }
    }

    /// The records' type. It is `None` only when there is no schema, and the input holds none.
    pub fn message(&self) -> Result<Option<MessageType>> {
        match (&self.message, &self.schema) {
            (None, Some(schema)) => {
                // These tell why a Confluent header didn't choose.
                if let Some(Current { name, reader, .. }) = &self.current {
                    reader.summary().warnings().iter().for_each(|text| self.report.warn(&format!("{name}: {text}")));
                }
                sole_message(schema).map(Some)
            }
            (message, _) => Ok(message.clone()),
        }
    }

    /// The framing of the input being read, and whether its records have a Confluent header.
    pub fn framing(&self) -> Option<(Framing, bool)> {
        self.current.as_ref().map(|current| (current.reader.framing(), current.reader.is_confluent()))
    }

    /// What explains these inputs when they turn out wrong, even after they have been read.
    pub fn advisor(&self) -> Advisor {
        self.advisor.clone()
    }

    /// The records given so far, bad ones included.
    pub fn records(&self) -> u64 {
        self.records
    }

    /// Says the warnings, and gives the summary's counts of what was skipped or seen in headers.
    pub fn finish(mut self) -> Vec<String> {
        self.close_current();
        self.warnings.iter().for_each(|warning| self.report.warn(warning));
        let mut counts = Vec::new();
        if self.tombstones > 0 {
            counts.push(counted(self.tombstones, "tombstone"));
        }
        if self.filtered > self.other_messages {
            counts.push(format!(
                "{} of other schema ids or topics",
                counted(self.filtered - self.other_messages, "record")
            ));
        }
        if self.other_messages > 0 {
            counts.push(format!("{} of other messages", counted(self.other_messages, "record")));
        }
        if self.passed_bytes > 0 {
            counts.push(format!("{} passed over", counted(self.passed_bytes, "byte")));
        }
        counts.extend(describe_ids(&self.schema_ids));
        counts
    }

    fn open_next(&mut self) -> Result<Option<Input>> {
        self.close_current();
        let (input, reader) = loop {
            let Some(input) = self.waiting.next() else { return Ok(None) };
            let (options, source) = open_input(&self.options, &input)?;
            match options.open(Box::new(self.report.track(source)) as Box<dyn Read + Send>) {
                Ok(reader) => break (input, reader),
                Err(error) if self.is_stray(&input, &error) => self.strays.push_back(stray(&input, &error)),
                Err(error) if is_table(&input) => {
                    let hint = "convert --column NAME decodes a table's column of payloads";
                    return Err(with_hint(error, hint)).with_context(|| input.name());
                }
                Err(error) => return Err(error).with_context(|| input.name()),
            }
        };
        let (name, is_pipe) = (input.name(), input.size().is_none());
        if self.detects && input.size() != Some(0) {
            let header = if reader.is_confluent() { " with Confluent headers" } else { "" };
            let mut found = format!("framing {}{header}", reader.framing());
            if reader.compression() != Compression::None {
                found += &format!(", inside {}", reader.compression());
            }
            if self.said.insert(found.clone()) {
                self.report.note(&format!("{name}: {found}"));
            }
        }
        match (&self.message, reader.message_type()) {
            (None, found) => self.message = found,
            (Some(first), Some(found)) if first.full_name() != found.full_name() => {
                let (first, found) = (first.full_name(), found.full_name());
                return Err(anyhow!("{name} holds {found}, but the inputs before it hold {first}; read them apart"));
            }
            _ => {}
        }
        self.current = Some(Current {
            name,
            unproven: Some(input.clone()),
            watched_reads: if is_pipe { WATCHED_READS } else { 0 },
            reader,
        });
        Ok(Some(input))
    }

    fn is_stray(&self, input: &Input, error: &Error) -> bool {
        self.skips_strays
            && input.size().is_some()
            && matches!(error.kind(), ErrorKind::Framing | ErrorKind::Compression)
    }

    fn close_current(&mut self) {
        let Some(Current { name, reader, .. }) = self.current.take() else { return };
        let summary = reader.summary();
        self.tombstones += summary.tombstones();
        self.filtered += summary.filtered();
        self.other_messages += summary.other_messages();
        self.passed_bytes += summary.passed_bytes();
        for (id, records) in summary.schema_ids() {
            *self.schema_ids.entry(id).or_default() += records;
        }
        for warning in summary.warnings() {
            if self.said.insert(warning.clone()) {
                self.warnings.push(format!("{name}: {warning}"));
            }
        }
    }
}

/// The options for one input, and its bytes. A pipe's records are given as they arrive.
pub fn open_input(options: &CaptureOptions, input: &Input) -> Result<(CaptureOptions, Box<dyn Read + Send>)> {
    let is_pipe = input.size().is_none();
    let source = if is_pipe { Box::new(Pipe::new(input.open()?)?) } else { input.open()? };
    Ok((options.clone().with_file_name(input.name()).with_live(is_pipe), source))
}

/// The summary's counts of records for each Confluent schema id.
pub fn describe_ids(ids: &BTreeMap<SchemaId, u64>) -> impl Iterator<Item = String> {
    let describe = |(id, records): (&SchemaId, &u64)| format!("schema id {id} on {}", counted(*records, "record"));
    let more = (ids.len() > SHOWN_IDS).then(|| counted((ids.len() - SHOWN_IDS) as u64, "more schema id"));
    ids.iter().take(SHOWN_IDS).map(describe).chain(more)
}

/// The reject for a whole file.
fn stray(input: &Input, error: &Error) -> Reject {
    let is_small = input.size().is_some_and(|size| size <= KEPT_STRAY_BYTES);
    let payload = is_small.then(|| std::fs::read(input.path()).ok()).flatten();
    // The reject says the place itself.
    let cause = error.cause().trim_start_matches("record 0 at offset 0: ");
    Reject::of_input(&input.name(), payload.unwrap_or_default(), Error::new(error.kind(), cause))
}

/// Whether `name` is the message's full name or an end of it.
fn is_named(message: &MessageType, name: &str) -> bool {
    format!(".{}", message.full_name()).ends_with(&format!(".{}", name.trim_start_matches('.')))
}

impl Iterator for Captures {
    type Item = Result<Result<Frames, Reject>>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Some(reject) = self.strays.pop_front() {
                self.records += 1;
                return Some(Ok(Err(reject)));
            }
            let Current { name, watched_reads, unproven, reader } = self.current.as_mut()?;
            let (read, unproven) = (reader.next(), unproven.take());
            if *watched_reads > 0 {
                *watched_reads -= 1;
                self.advisor.watch(name, reader);
            }
            match read {
                Some(Ok(frames)) => {
                    (self.records, self.has_records) = (self.records + frames.len() as u64, true);
                    return Some(Ok(Ok(frames)));
                }
                Some(Err(CaptureError::Record(reject))) => {
                    self.records += 1;
                    return Some(Ok(Err(reject)));
                }
                Some(Err(CaptureError::Input(error))) => {
                    let failure = anyhow!("{name}: {error}");
                    let failure = match reader.suggestion() {
                        Some(hint) => with_hint(failure, &hint),
                        None => failure,
                    };
                    // If no input gives records, the fault is in the call and not in a stray.
                    match unproven
                        .filter(|input| self.is_stray(input, &error) && (self.has_records || self.waiting.len() > 0))
                    {
                        Some(input) => self.strays.push_back(stray(&input, &error)),
                        None => return Some(Err(failure)),
                    }
                }
                None => {
                    if let Err(error) = self.open_next() {
                        return Some(Err(error));
                    }
                }
            }
        }
    }
}
