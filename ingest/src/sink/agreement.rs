//! What all writers of a table must agree on. It is stored in the table's properties.

use anyhow::Result;
use arrow_schema::Schema;
use clap::ValueEnum;
use zeroparser_cli::exit::wrong_call;
use zeroparser_tables::Partitioning;

use crate::delta::{Column, Metadata};

/// The full name of the records' message. Only a table that has it is matched by field number.
const MESSAGE: &str = "zeroparser.message";
/// What a row is, unless it is the whole record. Field numbers mean nothing without it.
const ROWS: &str = "zeroparser.rows";
/// The expressions of the partition columns.
const PARTITION_BY: &str = "zeroparser.partitionBy";

#[derive(Clone, Copy, Debug, Default, PartialEq, ValueEnum)]
pub enum Evolve {
    /// It becomes a column
    #[default]
    Add,
    /// It is left out, and counted
    Never,
}

/// What one writer asks of a table.
#[derive(Clone, Debug, Default)]
pub struct Terms {
    /// Without one, fields are matched by name, in any table.
    pub message: Option<String>,
    /// The flag that chooses the rows, such as `--rows items`.
    pub rows: Option<String>,
    /// Without any, a table's own are used.
    pub partition_by: Option<String>,
    pub evolve: Evolve,
}

impl Terms {
    /// The message that the table was made for.
    pub fn message_of(table: &Metadata) -> Option<&str> {
        table.property(MESSAGE)
    }

    /// The expressions of the table's partitions, if it has any.
    pub fn partitions_of(table: &Metadata) -> Option<String> {
        let stored = table.property(PARTITION_BY).map(str::to_owned);
        (!table.partition_columns.is_empty()).then(|| stored.unwrap_or_else(|| table.partition_columns.join(",")))
    }

    /// A table for rows of `schema`. Its columns are nullable, unless it `keeps_not_null`.
    pub fn new_table(&self, schema: &Schema, keeps_not_null: bool) -> Result<Metadata> {
        if schema.fields().is_empty() {
            return Err(wrong_call("a table needs a column; add --meta or --unknown keep"));
        }
        let (mut table, mut columns) = (Metadata::new(), Column::of_each(schema.fields(), "", keeps_not_null)?);
        let mut expressions = None;
        if let Some(given) = &self.partition_by {
            let stored = columns.iter().map(Column::to_arrow).collect::<Result<Vec<_>>>()?;
            let partitioning = Partitioning::new(given, &Schema::new(stored))?;
            for field in partitioning.fields() {
                table.partition_columns.push(field.name().clone());
                if columns.iter().all(|column| column.name != *field.name()) {
                    columns.push(Column::of(field, field.name(), false)?);
                }
            }
            expressions = Some(partitioning.to_string());
        }
        let rows = self.rows.clone().filter(|_| self.message.is_some());
        for (key, value) in [(MESSAGE, self.message.clone()), (ROWS, rows), (PARTITION_BY, expressions)] {
            table.configuration.extend(value.map(|value| (key.to_owned(), value)));
        }
        table.set_columns(&columns).map(|()| table)
    }

    /// Fails if the table was made on other terms. Another writer's table learns how its partitions are computed.
    pub(super) fn applied_to(&self, table: &Metadata) -> Result<Metadata> {
        if let Some((theirs, ours)) = Self::message_of(table).zip(self.message.as_deref()) {
            if theirs != ours {
                return Err(wrong_call(format!("the table holds {theirs}, not {ours}")));
            }
            if table.property(ROWS) != self.rows.as_deref() {
                let [theirs, ours] =
                    [table.property(ROWS), self.rows.as_deref()].map(|rows| rows.unwrap_or("no --rows"));
                return Err(wrong_call(format!("the table was made with {theirs}, and this run has {ours}")));
            }
        }
        let mut table = table.clone();
        let Some(given) = &self.partition_by else { return Ok(table) };
        let given: String = given.split_whitespace().collect();
        match Self::partitions_of(&table) {
            Some(theirs) if theirs.eq_ignore_ascii_case(&given) => {}
            // The layout checks that they give the table's partition columns.
            Some(_) if table.property(PARTITION_BY).is_none() => {
                table.configuration.insert(PARTITION_BY.to_owned(), given);
            }
            theirs => {
                let theirs = theirs.map_or("is not partitioned".into(), |theirs| format!("is partitioned by {theirs}"));
                return Err(wrong_call(format!("--partition-by {given}: the table {theirs}")));
            }
        }
        Ok(table)
    }
}
