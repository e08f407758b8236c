//! What to try next when an input's records are bad, or seem to be of another message.

use std::collections::HashMap;
use std::io::Read;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use zeroparser::{CaptureOptions, CaptureReader, MessageType};

use crate::inputs::Input;

/// Judges the head of an input against other framings and messages.
///
/// That takes time, so a file is opened again only when advice is wanted. A pipe is judged as it is read.
#[derive(Clone)]
pub struct Advisor {
    options: CaptureOptions,
    inputs: Arc<[Input]>,
    of_pipes: Arc<Mutex<HashMap<String, Advice>>>,
}

#[derive(Clone)]
struct Advice {
    suggestion: Option<String>,
    better_message: Option<MessageType>,
}

impl Advice {
    fn of(reader: &CaptureReader<impl Read>) -> Self {
        Self { suggestion: reader.suggestion(), better_message: reader.better_message() }
    }
}

impl Advisor {
    pub fn new(options: &CaptureOptions, inputs: &[Input]) -> Self {
        Self { options: options.clone(), inputs: inputs.into(), of_pipes: Arc::default() }
    }

    /// Takes note of an input whose first records have just been read.
    pub fn watch(&self, input: &Input, reader: &CaptureReader<impl Read>) {
        if input.size().is_none() {
            self.of_pipes().insert(input.name(), Advice::of(reader));
        }
    }

    /// What to try for the input named `source`, which has a bad record: a sentence, if its head fits something else.
    pub fn suggestion(&self, source: &str) -> Option<String> {
        self.advice(self.inputs.iter().find(|input| input.name() == source)?)?.suggestion
    }

    /// The warning for a run in which most fields were unknown to `message`.
    pub fn wrong_message(&self, message: &MessageType) -> String {
        let first = self.inputs.iter().find(|input| input.size() != Some(0));
        let hint = match first.and_then(|input| self.advice(input)) {
            Some(Advice { better_message: Some(better), .. }) => format!("; -m {} fits better", better.full_name()),
            Some(Advice { suggestion: Some(suggestion), .. }) => format!("; {suggestion}"),
            _ => String::new(),
        };
        format!("most of the input is unknown to {}, so that is probably the wrong message{hint}", message.full_name())
    }

    fn advice(&self, input: &Input) -> Option<Advice> {
        if input.size().is_none() {
            return self.of_pipes().get(&input.name()).cloned();
        }
        let mut reader = self.options.clone().with_file_name(input.name()).open(input.open().ok()?).ok()?;
        // A reader keeps only as much of the head as it has read.
        reader.next();
        Some(Advice::of(&reader))
    }

    fn of_pipes(&self) -> MutexGuard<'_, HashMap<String, Advice>> {
        self.of_pipes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
