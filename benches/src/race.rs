//! Times contenders in turns, so that a noisy machine disturbs them alike.

use std::time::Instant;

use anyhow::{Context, Result, ensure};

/// One pass over all the records. It returns a count of rows or a checksum.
pub(crate) type Lap = Box<dyn FnMut() -> Result<u64>>;

/// Prepares one setting of a contender, outside the timing.
pub(crate) type Setup = Box<dyn FnOnce() -> Result<Lap>>;

/// One way to do a race's work, with the settings to try for it.
pub struct Contender {
    name: &'static str,
    expected: u64,
    settings: Vec<Setup>,
    best: Option<Lap>,
    is_peer: bool,
}

impl Contender {
    /// A contender whose every pass must return `expected`.
    pub(crate) fn new(name: &'static str, expected: u64, settings: impl IntoIterator<Item = Setup>) -> Self {
        Self { name, expected, settings: settings.into_iter().collect(), best: None, is_peer: false }
    }

    /// Makes its failure a note instead of an error, since the peers can't read every schema.
    #[cfg(feature = "peers")]
    pub(crate) fn peer(self) -> Self {
        Self { is_peer: true, ..self }
    }

    /// The heading of its column.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Tries each setting twice and keeps the fastest. Later calls do nothing.
    fn tune(&mut self) -> Result<()> {
        let mut fastest = f64::INFINITY;
        let tries = self.settings.len().min(2);
        for setup in self.settings.drain(..) {
            let mut run = setup()?;
            let seconds = (0..tries)
                .try_fold(f64::INFINITY, |best, _| time(&mut run, self.expected).map(|seconds| seconds.min(best)))?;
            if seconds < fastest {
                (fastest, self.best) = (seconds, Some(run));
            }
        }
        Ok(())
    }

    /// The seconds of one pass with the best setting.
    pub fn time(&mut self) -> Result<f64> {
        self.tune()?;
        time(self.best.as_mut().context("it has no setting that works")?, self.expected)
    }
}

fn time(run: &mut Lap, expected: u64) -> Result<f64> {
    let start = Instant::now();
    let result = run()?;
    let seconds = start.elapsed().as_secs_f64();
    ensure!(result == expected, "its count or checksum is {result}, not {expected}");
    Ok(seconds)
}

/// Contenders on one workload. The first is the one that the others are compared with.
pub struct Race {
    /// The heading of its row.
    pub label: String,
    /// The size of the records.
    pub bytes: usize,
    /// Who runs.
    pub contenders: Vec<Contender>,
}

/// The best time of each contender in a [`Race`].
pub struct Outcome {
    pub(crate) label: String,
    pub(crate) bytes: usize,
    pub(crate) seconds: Vec<(&'static str, f64)>,
    /// Why a peer has no time.
    pub(crate) notes: Vec<String>,
}

impl Race {
    /// Runs every contender once in each of `rounds` rounds.
    pub fn run(self, rounds: u32) -> Result<Outcome> {
        let (mut runners, mut notes) = (Vec::new(), Vec::new());
        for mut contender in self.contenders {
            match contender.tune().with_context(|| format!("{} on {}", contender.name, self.label)) {
                Ok(()) => runners.push((contender, f64::INFINITY)),
                Err(error) if contender.is_peer => notes.push(format!("{error:#}")),
                Err(error) => return Err(error),
            }
        }
        for _ in 0..rounds {
            for (contender, best) in &mut runners {
                *best = best.min(contender.time()?);
            }
        }
        let seconds = runners.iter().map(|(contender, best)| (contender.name, *best)).collect();
        Ok(Outcome { label: self.label, bytes: self.bytes, seconds, notes })
    }
}

impl Outcome {
    /// Megabytes of records a second.
    pub(crate) fn speed(&self, contender: &str) -> Option<f64> {
        let (_, seconds) = self.seconds.iter().find(|(name, _)| *name == contender)?;
        Some(self.bytes as f64 / 1e6 / seconds)
    }
}
