//! What a run makes of its records.

use arrow_ipc::writer::StreamWriter;
use zeroparser::{Error, Frames, Inspector, JsonPrinter, MessageType, Reject, UnknownTally, Validator};
use zeroparser_arrow::Decoder;

use crate::failure::Failure;
use crate::host::Host;
use crate::operation::Rejects;
use crate::options::{Options, count, escapes};

pub enum Task {
    Validate(Judge),
    Json { printer: Box<JsonPrinter>, lines: Vec<u8>, host: Host },
    Arrow { decoder: Box<Decoder>, writer: Box<StreamWriter<Host>> },
}

pub enum Judge {
    Schema(Box<Validator>),
    Wire(Inspector),
}

impl Judge {
    fn judge(&mut self, wire: &[u8]) -> Result<(), Vec<Error>> {
        match self {
            Self::Schema(validator) => validator.validate(wire),
            Self::Wire(inspector) => {
                inspector.inspect(wire).try_for_each(|node| node.map(drop).map_err(|fault| vec![fault]))
            }
        }
    }
}

impl Task {
    pub fn validate(message: Option<&MessageType>, options: &mut Options) -> Result<Self, Failure> {
        Ok(Self::Validate(match message {
            Some(message) => Judge::Schema(
                options.apply(Validator::new(message), "maxDepth", count, Validator::with_max_depth)?.into(),
            ),
            None => {
                Judge::Wire(options.apply(Inspector::without_schema(), "maxDepth", count, Inspector::with_max_depth)?)
            }
        }))
    }

    pub fn json(message: &MessageType, options: &mut Options, host: Host) -> Result<Self, Failure> {
        let printer = options.apply(JsonPrinter::new(message), "maxDepth", count, JsonPrinter::with_max_depth)?;
        let printer = printer.with_escape_invalid_utf8(options.take("invalidUtf8", escapes)?.unwrap_or(true));
        Ok(Self::Json { printer: printer.into(), lines: Vec::new(), host })
    }

    pub fn arrow(message: &MessageType, options: &mut Options, host: Host) -> Result<Self, Failure> {
        let decoder = options.decoder(message)?.build()?;
        let writer = StreamWriter::try_new(host, &decoder.schema())?;
        Ok(Self::Arrow { decoder: decoder.into(), writer: writer.into() })
    }

    pub fn take(&mut self, frames: &Frames, rejects: &mut Rejects) -> Result<(), Failure> {
        match self {
            Self::Validate(judge) => {
                for frame in frames.iter() {
                    if let Err(faults) = judge.judge(frame.message()) {
                        rejects.add(faults.into_iter().map(|fault| Reject::of_frame(frame, fault)))?;
                    }
                }
            }
            Self::Json { printer, lines, host } => {
                lines.clear();
                for frame in frames.iter() {
                    match printer.print(frame.message(), lines) {
                        Ok(()) => lines.push(b'\n'),
                        Err(fault) => rejects.add([Reject::of_frame(frame, fault)])?,
                    }
                }
                Host::write(host, lines);
            }
            Self::Arrow { decoder, writer } => {
                for item in decoder.decode(frames) {
                    match item {
                        Ok(batch) => writer.write(&batch)?,
                        Err(reject) => rejects.add([reject])?,
                    }
                }
            }
        }
        Ok(())
    }

    pub fn finish(&mut self) -> Result<(), Failure> {
        if let Self::Arrow { decoder, writer } = self {
            for batch in decoder.flush() {
                writer.write(&batch)?;
            }
            writer.finish()?;
        }
        Ok(())
    }

    /// How the `bytes` of the messages so far divide, or zeros if the task doesn't count them.
    pub fn unknown_and_known_bytes(&self, bytes: u64) -> (u64, u64) {
        match self {
            Self::Validate(Judge::Schema(validator)) => {
                (validator.unknown_bytes(), bytes.saturating_sub(validator.unknown_bytes()))
            }
            Self::Arrow { decoder, .. } => (decoder.counts().unknown_bytes(), decoder.counts().known_bytes()),
            _ => (0, 0),
        }
    }

    pub fn unknown_fields(&self) -> Vec<UnknownTally> {
        match self {
            Self::Validate(Judge::Schema(validator)) => validator.unknown_fields().collect(),
            _ => Vec::new(),
        }
    }
}
