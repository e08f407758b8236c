//! `zeroparser-ingest create`.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use arrow_schema::{Field, FieldRef, Schema};
use clap::Args;
use serde::Deserialize;
use serde_json::Value;
use zeroparser_cli::exit::wrong_call;
use zeroparser_cli::flags::SchemaFlags;
use zeroparser_cli::report::Report;
use zeroparser_cli::target::TargetTable;
use zeroparser_cli::terminal::counted;
use zeroparser_tables::Canceller;

use super::columns::ColumnFlags;
use super::store_at;
use crate::delta::{Kind, Table};
use crate::sink::Terms;

/// Create an empty table for a message, or with the columns of another table
#[derive(Args)]
#[command(after_help = "Examples:
  zeroparser-ingest create lake/orders -s shop.proto -m Order --partition-by 'date(placed_at)'
  zeroparser-ingest create lake/orders --target-schema orders.parquet")]
pub struct Create {
    /// A folder, or an s3://, gs:// or az:// URL
    location: String,

    #[command(flatten)]
    schema: SchemaFlags,

    #[command(flatten)]
    columns: ColumnFlags,
}

impl Create {
    pub fn run(mut self, report: &Report, stop: &Canceller) -> Result<()> {
        self.schema.adopt(self.columns.mapping.options().preset())?;
        let terms = self.columns.terms()?;
        let metadata = match (self.schema.load()?, self.columns.mapping.target()?) {
            (Some(schema), None) => {
                let message = self.schema.message_in(&schema)?;
                let columns = self.columns.builder(&message, &[])?.build()?.schema();
                Terms { message: Some(message.full_name().into()), ..terms }.new_table(&columns, false)?
            }
            (None, Some(TargetTable::Unity(table))) if let Some(path) = &self.columns.mapping.target_schema => {
                terms.new_table(&with_declared_types(&table.schema(), path)?, true)?
            }
            (None, Some(target)) => terms.new_table(&target.schema(), true)?,
            _ => return Err(wrong_call("give the columns with one of -s, --preset and --target-schema")),
        };
        let (store, id) = (store_at(&self.location, stop)?, metadata.id.clone());
        let columns = metadata.columns()?.len() as u64;
        // The first version is free again once it has expired, so taking it proves nothing.
        let is_ours = Table::open(&store)?.is_none() && Table::create(&store, metadata)?.metadata().id == id;
        ensure!(is_ours, "there is already a table at {store}");
        report.finish(&[format!("created {store} with {}", counted(columns, "column"))]);
        Ok(())
    }
}

/// A Unity Catalog table's Arrow schema is that of the batches sent to it, in which decimals are text. Its JSON, at
/// `path`, has the Delta types.
fn with_declared_types(schema: &Schema, path: &Path) -> Result<Schema> {
    let table: Value = serde_json::from_str(fs::read_to_string(path)?.trim_start_matches('\u{feff}'))?;
    let declared = |field: &FieldRef| {
        let column = table["columns"].as_array()?.iter().find(|column| column["name"] == **field.name())?;
        let kind = match column["type_json"].as_str().and_then(|json| serde_json::from_str::<Value>(json).ok()) {
            Some(json) => Kind::deserialize(if json["name"].is_null() { &json } else { &json["type"] }).ok()?,
            None => Kind::Primitive(column["type_text"].as_str()?.to_lowercase()),
        };
        Some(Field::clone(field).with_data_type(kind.to_arrow(field.name()).ok()?))
    };
    let fields = schema.fields().iter().map(|field| declared(field).unwrap_or_else(|| Field::clone(field)));
    Ok(Schema::new(fields.collect::<Vec<_>>()))
}
