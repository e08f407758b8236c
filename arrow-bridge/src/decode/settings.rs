//! The choices that a builder has collected.

use zeroparser::internal::wire::{self, Accelerated};
use zeroparser::{MessageType, SchemaError, SchemaErrorKind};

use crate::{
    Cast, Defaults, Enums, InvalidUtf8, MetaColumn, RecursiveAs, Strings, TimeUnit, Unknown, Unsigned, WellKnown,
};

/// What decides the rows and columns of a batch.
#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub message: MessageType,
    pub rows: Option<String>,
    pub select: Vec<String>,
    pub keep: Vec<String>,
    pub casts: Vec<(String, Cast)>,
    pub renames: Vec<(String, String)>,
    pub meta: Vec<MetaColumn>,
    pub flatten: bool,
    pub mapping: Mapping,
    pub max_batch_memory: usize,
    pub fast_paths: bool,
    pub cpu: Option<Accelerated>,
}

/// The options that decide each field's column.
#[derive(Clone, Debug, Default)]
pub(crate) struct Mapping {
    pub unsigned: Unsigned,
    pub strings: Strings,
    pub enums: Enums,
    pub defaults: Defaults,
    /// Whether a target's NOT NULL columns get defaults, whatever `defaults` says.
    pub fills_not_null: bool,
    pub oneof_case: bool,
    pub time_unit: TimeUnit,
    pub well_known: WellKnown,
    pub recursion: usize,
    pub recursive_as: RecursiveAs,
    pub unknown: Unknown,
    pub invalid_utf8: InvalidUtf8,
    pub max_depth: usize,
    pub max_columns: usize,
}

impl Settings {
    /// The defaults.
    pub fn new(message: &MessageType) -> Self {
        Self {
            message: message.clone(),
            rows: None,
            select: Vec::new(),
            keep: Vec::new(),
            casts: Vec::new(),
            renames: Vec::new(),
            meta: Vec::new(),
            flatten: false,
            mapping: Mapping { max_depth: wire::DEFAULT_MAX_DEPTH, max_columns: 50_000, ..Mapping::default() },
            max_batch_memory: 2 << 30,
            fast_paths: true,
            cpu: Accelerated::detect(),
        }
    }

    /// The error for an `option` that a preset leaves no room for.
    pub fn beside_preset(option: &str) -> SchemaError {
        let why =
            format!("`with_preset` chooses the schema, the rows and the columns, so it can't be used with {option}");
        SchemaError::new(SchemaErrorKind::Mismatch, why)
    }
}
