//! What a decoder counts on its way.

use zeroparser::internal::Span;

/// What a decoder has met that its columns don't show.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub(super) unknown_fields: u64,
    pub(super) unknown_bytes: u64,
    pub(super) bytes: u64,
    pub(super) truncated_nanos: u64,
}

impl Counts {
    pub(super) fn add_unknown<'a>(&mut self, fields: impl Iterator<Item = &'a Span>) {
        for field in fields {
            self.unknown_fields += 1;
            self.unknown_bytes += field.len() as u64;
        }
    }

    /// Fields that the schema lacks, and unlisted values of closed enums. Those inside fields that
    /// are skipped, or held as bytes, are not seen.
    pub fn unknown_fields(&self) -> u64 {
        self.unknown_fields
    }

    /// The bytes of the unknown fields.
    pub fn unknown_bytes(&self) -> u64 {
        self.unknown_bytes
    }

    /// The other bytes of the rows. Far fewer of these than of unknown bytes suggests a wrong message type.
    pub fn known_bytes(&self) -> u64 {
        self.bytes.saturating_sub(self.unknown_bytes)
    }

    /// Timestamps and durations that were finer than their column's unit. Those that a target
    /// schema makes from integers count once their batch is taken.
    pub fn truncated_nanos(&self) -> u64 {
        self.truncated_nanos
    }
}
