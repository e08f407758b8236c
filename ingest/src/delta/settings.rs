//! The table properties that steer a writer, with Delta's defaults.

use std::num::NonZero;
use std::time::Duration;

use anyhow::{Context, Result};
use delta_kernel::table_properties::TableProperties;

use super::Metadata;

const DAY: Duration = Duration::from_secs(86_400);

impl Metadata {
    pub(super) fn properties(&self) -> TableProperties {
        TableProperties::from(&self.configuration)
    }

    /// How long a file that has left the table is kept for readers of older versions.
    pub fn file_retention(&self) -> Result<Duration> {
        let known = self.properties().deleted_file_retention_duration;
        self.duration("delta.deletedFileRetentionDuration", known, 7 * DAY)
    }

    /// How long a commit stays in the log.
    pub(super) fn log_retention(&self) -> Result<Duration> {
        self.duration("delta.logRetentionDuration", self.properties().log_retention_duration, 30 * DAY)
    }

    /// Spark also takes `30 days`, which the kernel doesn't. A value that can't be read must not become the default.
    fn duration(&self, key: &str, known: Option<Duration>, default: Duration) -> Result<Duration> {
        let (None, Some(text)) = (known, self.property(key)) else { return Ok(known.unwrap_or(default)) };
        let parsed = humantime::parse_duration(text.to_lowercase().trim().trim_start_matches("interval").trim());
        parsed.ok().with_context(|| format!("the table's {key} is {text:?}, which is no duration"))
    }

    pub(super) fn checkpoint_interval(&self) -> u64 {
        self.properties().checkpoint_interval.map_or(100, NonZero::get)
    }

    /// The size at which a data file is full.
    pub fn file_bytes(&self) -> u64 {
        self.properties().target_file_size.map_or(256 << 20, NonZero::get)
    }
}
