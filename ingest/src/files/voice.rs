//! Notes that are said once, however often a run comes by their cause.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, PoisonError};

use zeroparser_cli::report::Report;

use super::content::hash;

/// A list in a note names this many.
const LISTED: usize = 20;

/// Clones share what has been said.
#[derive(Clone)]
pub struct Voice {
    pub report: Report,
    said: Arc<Mutex<HashSet<u64>>>,
}

impl Voice {
    pub fn new(report: &Report) -> Self {
        Self { report: report.clone(), said: Arc::default() }
    }

    pub fn note_once(&self, text: String) {
        if self.said.lock().unwrap_or_else(PoisonError::into_inner).insert(hash(text.as_bytes())) {
            self.report.note(&text);
        }
    }

    /// Says what is so of these fields or columns, if there are any.
    pub fn list_once(&self, what: &str, names: &[impl AsRef<str>]) {
        let listed: Vec<_> = names.iter().take(LISTED).map(AsRef::as_ref).collect();
        let more = if names.len() > LISTED { format!(" and {} more", names.len() - LISTED) } else { String::new() };
        if !names.is_empty() {
            self.note_once(format!("{what}: {}{more}", listed.join(", ")));
        }
    }

    pub fn warn_once(&self, text: String) {
        self.note_once(format!("warning: {text}"));
    }
}
