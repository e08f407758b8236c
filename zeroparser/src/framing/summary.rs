//! What a capture held besides its records.

use std::collections::BTreeMap;

use super::confluent::{Header, SchemaId};

/// Bounds on what is remembered, so that memory doesn't follow the input.
const MAX_SCHEMA_IDS: usize = 1000;
const MAX_MESSAGES: usize = 8;

/// Counts and warnings for the part of a capture read so far.
#[derive(Clone, Debug, Default)]
pub struct CaptureSummary {
    pub(super) tombstones: u64,
    pub(super) filtered: u64,
    pub(super) warnings: Vec<String>,
    schema_ids: BTreeMap<SchemaId, u64>,
    /// The distinct message indexes of the records kept, in order of first sight.
    pub(super) message_indexes: Vec<Vec<u32>>,
}

impl CaptureSummary {
    pub(super) fn count_id(&mut self, id: SchemaId, records: u64) {
        if self.schema_ids.len() < MAX_SCHEMA_IDS || self.schema_ids.contains_key(&id) {
            *self.schema_ids.entry(id).or_default() += records;
        }
    }

    pub(super) fn note_message(&mut self, header: &Header) {
        let seen = &mut self.message_indexes;
        if seen.len() < MAX_MESSAGES && !seen.iter().any(|indexes| indexes == header.indexes()) {
            seen.push(header.indexes().to_vec());
        }
    }

    /// Kafka tombstones, which are skipped.
    pub fn tombstones(&self) -> u64 {
        self.tombstones
    }

    /// Records skipped for having another schema id or topic than the one chosen.
    pub fn filtered(&self) -> u64 {
        self.filtered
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
