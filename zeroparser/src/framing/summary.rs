//! What a capture held besides its records.

use std::collections::BTreeMap;

use super::SchemaId;

/// Counts and warnings for the part of a capture read so far.
#[derive(Clone, Debug, Default)]
pub struct CaptureSummary {
    pub(super) tombstones: u64,
    pub(super) filtered: u64,
    pub(super) other_messages: u64,
    pub(super) passed_bytes: u64,
    pub(super) warnings: Vec<String>,
    pub(super) schema_ids: BTreeMap<SchemaId, u64>,
}

impl CaptureSummary {
    /// Kafka tombstones, which are skipped.
    pub fn tombstones(&self) -> u64 {
        self.tombstones
    }

    /// Records skipped for having another schema id, message or topic than the one chosen.
    pub fn filtered(&self) -> u64 {
        self.filtered
    }

    /// Those of the [`filtered`](Self::filtered) records whose header names another message.
    pub fn other_messages(&self) -> u64 {
        self.other_messages
    }

    /// The bytes that were passed over to [find the next frame](super::CaptureOptions::with_resync) after damage.
    pub fn passed_bytes(&self) -> u64 {
        self.passed_bytes
    }

    /// The first 1,000 Confluent schema ids seen, ascending, each with its number of records.
    pub fn schema_ids(&self) -> impl ExactSizeIterator<Item = (SchemaId, u64)> + '_ {
        self.schema_ids.iter().map(|(&id, &records)| (id, records))
    }

    /// What the user should know although no record was bad, a sentence each.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }
}
