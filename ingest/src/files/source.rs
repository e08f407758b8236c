//! The records of the planned files from their positions on, in chunks that each know the position after them.

use std::collections::VecDeque;
use std::io::Read;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use zeroparser::{CaptureError, CaptureOptions, CaptureReader, Compression, Frames, Framing, MessageType, Reject};
use zeroparser_arrow::MetaColumn;
use zeroparser_cli::exit::wrong_call;
use zeroparser_tables::Chunk;

use super::content::Content;
use super::manifest::Position;
use super::plan::Work;
use super::voice::Voice;

/// Nothing shows that a file of one record is whole, so `--follow` waits until it has been left alone this long.
const SETTLING: Duration = Duration::from_secs(2);

/// How the input files are read.
#[derive(Clone)]
pub struct Reading {
    pub options: CaptureOptions,
    /// The framing that was asked for, which `options` has too.
    pub framing: Framing,
    /// The flags that leave records out.
    pub filter: String,
    /// Whether each file brings its own schema, as MCAP can.
    pub is_self_described: bool,
    pub follows: bool,
}

/// What the head of a file says about its records.
#[derive(Default)]
pub struct Opening {
    pub message: Option<MessageType>,
    /// The columns that a bare `--meta` adds for its framing.
    pub framed: &'static [MetaColumn],
}

impl Opening {
    pub fn of(reader: &CaptureReader<impl Read>) -> Self {
        let framed: &[MetaColumn] = match reader.framing() {
            Framing::Mcap => &[MetaColumn::Topic, MetaColumn::LogTime],
            _ if reader.is_confluent() => &[MetaColumn::SchemaId],
            _ => &[],
        };
        Self { message: reader.message_type(), framed }
    }
}

/// What a chunk is, for whoever commits it.
pub struct Step {
    pub work: Arc<Work>,
    pub records: Result<Frames, Reject>,
    /// The position after them.
    pub position: Position,
}

/// What a source has met besides records.
#[derive(Default)]
pub struct Findings {
    /// The files that need no second look while they have these stamps.
    pub read_through: Vec<(PathBuf, u64)>,
    /// Whether a file changed between being recognised and being read, so that it must be planned again.
    pub is_outdated: bool,
    pub tombstones: u64,
    pub filtered: u64,
}

pub struct Source {
    reading: Reading,
    voice: Voice,
    waiting: VecDeque<Work>,
    open: Option<OpenFile>,
    /// An error that comes after the chunk just given.
    failure: Option<anyhow::Error>,
    pub findings: Findings,
}

type Reader = CaptureReader<Box<dyn Read + Send>>;

struct OpenFile {
    work: Arc<Work>,
    content: Content,
    reader: Reader,
    /// Whether an offset of a record is one in the file.
    is_seekable: bool,
    /// Where reading ends. Only a line without its end can follow.
    end: u64,
    /// The number of the first record read, plus one for each record and reject since.
    counted: u64,
    /// The last chunk, whose end is known only when the next one starts.
    held: Option<Result<Frames, Reject>>,
}

impl Source {
    pub fn new(reading: &Reading, work: Vec<Work>, voice: &Voice) -> Self {
        let (reading, voice, findings) = (reading.clone(), voice.clone(), Findings::default());
        Self { reading, voice, waiting: work.into(), open: None, failure: None, findings }
    }

    /// Opens the next file, unless there are no more. The source then gives chunks for as long as its message holds.
    pub fn start(&mut self) -> Result<Option<Opening>> {
        while self.open.is_none()
            && let Some(work) = self.waiting.pop_front()
        {
            let name = work.file.name.clone();
            self.open = self.open_file(work).context(name)?;
        }
        Ok(self.open.as_ref().map(|file| Opening::of(&file.reader)))
    }

    fn open_file(&mut self, work: Work) -> Result<Option<OpenFile>> {
        let content = match Content::open(&work.file.canonical)? {
            Some(content) if content.starts_with(&work.fingerprint)? => content,
            _ => {
                self.findings.is_outdated = true;
                return Ok(None);
            }
        };
        let mut options = self.reading.options.clone().with_file_name(&work.file.name);
        let (mut record, mut offset) = (0, 0);
        if let Some(from) = &work.from {
            options = self.as_before(options, from)?;
            if let Some(start) = from.offset.filter(|_| !content.is_compressed()) {
                (record, offset) = (from.records, start);
            }
        }
        let open = |options: &CaptureOptions, end: u64| {
            let bytes: Box<dyn Read + Send> = Box::new(self.voice.report.track(content.bytes(offset..end)));
            options.clone().with_start(record, offset).open(bytes)
        };
        let mut reader = match open(&options, content.size) {
            // Too little of it may have been written to tell what it is.
            Err(error)
                if self.reading.follows && work.from.is_none() && error.kind() == zeroparser::ErrorKind::Framing =>
            {
                self.voice.warn_once(format!("{} is left until it changes: {error}", work.file.name));
                self.findings.read_through.push((work.file.canonical, content.stamp));
                return Ok(None);
            }
            reader => reader?,
        };
        let (framing, is_plain) = (
            reader.framing(),
            reader.compression() == Compression::None && !reader.is_spelt() && !content.is_compressed(),
        );
        if framing == Framing::Single && self.reading.follows && content.age < SETTLING {
            return Ok(None);
        }
        if self.reading.framing == Framing::Auto && work.from.is_none() {
            let header = if reader.is_confluent() { " with Confluent headers" } else { "" };
            self.voice.note_once(format!("framing {framing}{header}"));
        }
        let mut end = content.size;
        if is_plain
            && matches!(framing, Framing::Hex | Framing::Base64)
            && let Some(last_line) = content.unended_line()?
        {
            end = last_line;
            reader = open(&options.with_framing(framing).with_confluent(reader.is_confluent()), end)?;
        }
        let is_seekable = is_plain && !matches!(framing, Framing::Single | Framing::Mcap);
        Ok(Some(OpenFile { work: Arc::new(work), content, reader, is_seekable, end, counted: record, held: None }))
    }

    /// Records are counted as they were, or the position would mean something else.
    fn as_before(&self, options: CaptureOptions, from: &Position) -> Result<CaptureOptions> {
        let framing: Framing = from.framing.parse()?;
        if ![Framing::Auto, framing].contains(&self.reading.framing) {
            return Err(wrong_call(format!("its start was landed with --framing {framing}, so its end must be too")));
        }
        if from.filter != self.reading.filter {
            let filter = if from.filter.is_empty() { "no --topic or --schema-id" } else { &from.filter };
            return Err(wrong_call(format!(
                "it was landed in this table with {filter}; other records need another table"
            )));
        }
        Ok(options.with_framing(framing).with_confluent(from.confluent))
    }

    /// The next chunk of the open file. It is `None` only when the file is done.
    fn read(&mut self, mut file: OpenFile) -> Result<Option<Step>> {
        let from = file.work.from.as_ref().map_or(0, |from| from.records);
        loop {
            let records = match file.reader.next() {
                Some(Ok(frames)) => Ok(frames),
                Some(Err(CaptureError::Record(reject))) if !reject.is_incomplete() => Err(reject),
                Some(Err(CaptureError::Record(reject))) => return self.close(file, Some(reject)),
                None => return self.close(file, None),
                Some(Err(CaptureError::Input(error))) => {
                    let failure = anyhow!("{}: {error}", file.work.file.name);
                    self.failure = Some(match file.reader.suggestion() {
                        Some(hint) => zeroparser_cli::exit::with_hint(failure, &hint),
                        None => failure,
                    });
                    let next = file.held.as_ref().map(after);
                    return next.map_or(Ok(None), |next| file.step(next, None, false));
                }
            };
            file.counted += records.as_ref().map_or(1, Frames::len) as u64;
            let (records, first) = match records {
                Ok(frames) => {
                    let Some((landed, first)) = frames.iter().enumerate().find(|(_, frame)| frame.record() >= from)
                    else {
                        continue;
                    };
                    let first = (first.record(), first.offset());
                    (Ok(if landed == 0 { frames } else { frames.slice(landed..frames.len()) }), first)
                }
                Err(reject) if reject.record() < from => continue,
                Err(reject) => {
                    let first = (reject.record(), reject.offset());
                    (Err(reject), first)
                }
            };
            if file.held.is_some() {
                let step = file.step(first.0, Some(first.1), false)?;
                file.held = Some(records);
                self.findings.is_outdated |= step.is_none();
                self.open = step.is_some().then_some(file);
                return Ok(step);
            }
            file.held = Some(records);
        }
    }

    /// The last chunk of a file, which may end in a record that is `cut_off`.
    fn close(&mut self, mut file: OpenFile, cut_off: Option<Reject>) -> Result<Option<Step>> {
        let (name, summary) = (file.work.file.name.clone(), file.reader.summary());
        summary.warnings().iter().for_each(|warning| self.voice.warn_once(format!("{name}: {warning}")));
        self.findings.tombstones += summary.tombstones();
        self.findings.filtered += summary.filtered();

        // MCAP alone doesn't number the records that it leaves out.
        let left_out =
            if file.reader.framing() == Framing::Mcap { 0 } else { summary.tombstones() + summary.filtered() };
        let (records, offset) = match (&cut_off, &file.held) {
            (Some(reject), _) => (reject.record(), Some(reject.offset())),
            // A record that was too large to read may go on past the file's end.
            (None, Some(Err(reject))) if reject.payload().is_empty() => (reject.record() + 1, None),
            (None, held) => ((file.counted + left_out).max(held.as_ref().map_or(0, after)), Some(file.end)),
        };
        let from = file.work.from.as_ref().map_or(0, |from| from.records);
        if records < from {
            bail!("{name} was replaced: it has {records} records, and {from} were landed from it");
        }
        let incomplete = cut_off.map(|reject| reject.to_string());
        let incomplete = incomplete
            .or_else(|| (file.end < file.content.size).then(|| format!("{name}: the last line has no line end")));
        match &incomplete {
            Some(_) if self.reading.follows => {
                self.voice.note_once(format!("{name}: its last record is incomplete, and is waited for"))
            }
            Some(why) => {
                self.voice.warn_once(format!("{why}; that record is incomplete, and is left for the next run"))
            }
            None => {}
        }
        let step = if records > from { file.step(records, offset, incomplete.is_none())? } else { None };
        if records > from && step.is_none() {
            self.findings.is_outdated = true;
        } else {
            self.findings.read_through.push((file.work.file.canonical.clone(), file.content.stamp));
        }
        Ok(step)
    }
}

/// The number of the record after these.
fn after(records: &Result<Frames, Reject>) -> u64 {
    match records {
        Ok(frames) => frames.iter().next_back().map_or(0, |last| last.record() + 1),
        Err(reject) => reject.record() + 1,
    }
}

impl OpenFile {
    /// The held chunk, with the place of the record after it. It is `None` if the file has shrunk since it was read.
    fn step(&mut self, records: u64, offset: Option<u64>, is_whole: bool) -> Result<Option<Step>> {
        let offset = offset.filter(|_| self.is_seekable);
        let fingerprint = self.content.fingerprint(offset.unwrap_or(self.content.known_length()));
        let Some(fingerprint) = fingerprint.with_context(|| format!("can't read {}", self.work.file.name))? else {
            return Ok(None);
        };
        let position = Position {
            path: self.work.file.key(),
            records,
            offset,
            fingerprint,
            stamp: is_whole.then_some(self.content.stamp),
            framing: self.reader.framing().to_string(),
            confluent: self.reader.is_confluent(),
            filter: String::new(),
        };
        let records = self.held.take().unwrap_or_else(|| Ok(Frames::from_records([[]; 0]).expect("no records fit")));
        Ok(Some(Step { work: self.work.clone(), records, position }))
    }
}

impl Iterator for Source {
    type Item = Result<Chunk<Step>>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Some(error) = self.failure.take() {
                return Some(Err(error));
            }
            if !self.reading.is_self_described
                && let Err(error) = self.start()
            {
                return Some(Err(error));
            }
            let file = self.open.take()?;
            match self.read(file) {
                Ok(Some(mut step)) => {
                    step.position.filter.clone_from(&self.reading.filter);
                    return Some(Ok((step.records.clone(), step)));
                }
                Ok(None) => {}
                Err(error) => return Some(Err(error)),
            }
        }
    }
}
