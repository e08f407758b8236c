//! What a command says on standard error: progress, notes, warnings and the closing summary.

use std::io::Read;
use std::sync::OnceLock;
use std::time::Instant;

use indicatif::{DecimalBytes, ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::terminal;

const WITH_SIZE: &str = "{wide_bar} {decimal_bytes} of {decimal_total_bytes}, {decimal_bytes_per_sec}, {eta} left";
const WITHOUT_SIZE: &str = "{spinner} {decimal_bytes}, {decimal_bytes_per_sec}, {elapsed}";

static SHOWN: OnceLock<ProgressBar> = OnceLock::new();

/// Takes the run's bar off the terminal, before the process ends early.
pub fn clear_progress() {
    if let Some(bar) = SHOWN.get() {
        bar.finish_and_clear();
        bar.set_draw_target(ProgressDrawTarget::hidden());
    }
}

/// The voice of one run. Clones share its progress bar, which shows only on a terminal.
#[derive(Clone)]
pub struct Report {
    bar: ProgressBar,
    is_quiet: bool,
    started: Instant,
}

impl Report {
    /// Starts the clock on `size` bytes of input, if that is known.
    pub fn new(is_quiet: bool, size: Option<u64>) -> Self {
        let target = if is_quiet { ProgressDrawTarget::hidden() } else { ProgressDrawTarget::stderr() };
        let style = ProgressStyle::with_template(if size.is_some() { WITH_SIZE } else { WITHOUT_SIZE })
            .expect("the templates are valid");
        let bar = ProgressBar::with_draw_target(size, target).with_style(style);
        SHOWN.get_or_init(|| bar.clone());
        Self { bar, is_quiet, started: Instant::now() }
    }

    /// Takes the bar away, for a run whose data goes to the same terminal.
    pub fn hide_progress(&self) {
        clear_progress();
    }

    /// Counts the bytes taken from `reader` as progress.
    pub fn track<R: Read + Send>(&self, reader: R) -> impl Read + Send + use<R> {
        self.bar.wrap_read(reader)
    }

    /// Counts `bytes` of input that were not read through [`track`](Self::track).
    pub fn advance(&self, bytes: u64) {
        self.bar.inc(bytes);
    }

    /// Says something worth knowing, unless the run is quiet.
    pub fn note(&self, text: &str) {
        if !self.is_quiet {
            self.bar.suspend(|| terminal::say(&terminal::safe(text)));
        }
    }

    /// Says that the result may not be what was meant, unless the run is quiet.
    pub fn warn(&self, text: &str) {
        self.note(&format!("warning: {text}"));
    }

    /// Closes the run with its `counts`, such as `3 records`, and its speed.
    pub fn finish(&self, counts: &[String]) {
        let (bytes, seconds) = (self.bar.position(), self.started.elapsed().as_secs_f64());
        self.hide_progress();
        let mut summary = counts.join(", ");
        if bytes > 0 {
            let speed = DecimalBytes((bytes as f64 / seconds) as u64);
            summary += &format!("; {} in {seconds:.2} s, {speed}/s", DecimalBytes(bytes));
        }
        self.note(&summary);
    }
}
