//! What the rows don't show.

use std::collections::BTreeMap;
use std::ffi::CString;

use pyo3::exceptions::PyUserWarning;
use pyo3::prelude::*;
use zeroparser::CaptureSummary;
use zeroparser_arrow::Counts;

use crate::errors::Fault;
use crate::wording::reworded;

#[derive(Clone, Default)]
pub(crate) struct Report {
    pub(crate) rejects: Vec<Fault>,
    pub(crate) counts: BTreeMap<&'static str, u64>,
    /// In Python's words.
    pub(crate) warnings: Vec<String>,
}

impl Report {
    pub(crate) fn of_rows(counts: Counts) -> Self {
        let counts = [
            ("unknown_fields", counts.unknown_fields()),
            ("unknown_bytes", counts.unknown_bytes()),
            ("truncated_nanos", counts.truncated_nanos()),
        ];
        Self { counts: counts.into(), ..Self::default() }
    }

    pub(crate) fn of_capture(counts: Counts, summary: &CaptureSummary) -> Self {
        let mut report = Self::of_rows(counts);
        report.counts.extend([
            ("tombstones", summary.tombstones()),
            ("filtered", summary.filtered()),
            ("other_messages", summary.other_messages()),
            ("passed_bytes", summary.passed_bytes()),
        ]);
        report.warnings = summary.warnings().iter().map(|warning| reworded(warning)).collect();
        report
    }

    /// The counts and warnings that came after `earlier`.
    pub(crate) fn since(&self, earlier: &Self) -> Self {
        let counts = self.counts.iter().map(|(&name, count)| (name, count - earlier.counts.get(name).unwrap_or(&0)));
        let warnings = self.warnings.iter().filter(|warning| !earlier.warnings.contains(warning));
        Self { rejects: Vec::new(), counts: counts.collect(), warnings: warnings.cloned().collect() }
    }

    pub(crate) fn add(&mut self, more: Self) {
        self.rejects.extend(more.rejects);
        more.counts.into_iter().for_each(|(name, count)| *self.counts.entry(name).or_default() += count);
        self.warnings.extend(more.warnings);
    }

    /// Issues each warning, as coming from so many frames up the stack.
    pub(crate) fn warn(&self, py: Python<'_>, level: i32) -> PyResult<()> {
        self.warnings.iter().try_for_each(|warning| {
            PyErr::warn(py, &py.get_type::<PyUserWarning>(), &CString::new(warning.replace('\0', "\\0"))?, level)
        })
    }
}
