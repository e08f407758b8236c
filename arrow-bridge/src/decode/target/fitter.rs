//! What is shared while a table's columns are fitted to fields.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use arrow_schema::Field as ArrowField;
use zeroparser::{SchemaError, SchemaErrorKind};

use crate::decode::plan::{Place, Planner};

pub(super) struct Fitter<'a, 'm> {
    pub planner: &'a mut Planner<'m>,
    pub skipped_fields: Vec<String>,
    pub unfilled_columns: Vec<String>,
    pub warnings: Vec<String>,
    pub truncated: Arc<AtomicU64>,
}

/// A column of the table, at any depth.
#[derive(Clone)]
pub(super) struct Wanted<'a> {
    pub field: &'a ArrowField,
    /// Its path in the table.
    pub column: String,
    /// Where its protobuf field stands.
    pub place: Place,
}

pub(super) fn mismatch(why: String) -> SchemaError {
    SchemaError::new(SchemaErrorKind::Mismatch, why)
}
