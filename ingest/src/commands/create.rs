//! `zeroparser-ingest create`.

use anyhow::{Result, ensure};
use clap::Args;
use zeroparser_cli::exit::wrong_call;
use zeroparser_cli::flags::SchemaFlags;
use zeroparser_cli::report::Report;
use zeroparser_cli::terminal::counted;
use zeroparser_tables::Canceller;

use super::columns::ColumnFlags;
use super::store_at;
use crate::delta::Table;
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
    pub fn run(self, report: &Report, stop: &Canceller) -> Result<()> {
        let terms = self.columns.terms()?;
        let metadata = match (self.schema.load()?, self.columns.mapping.target()?) {
            (Some(schema), None) => {
                let message = self.schema.message_in(&schema)?;
                let columns = self.columns.builder(&message, &[])?.build()?.schema();
                Terms { message: Some(message.full_name().into()), ..terms }.new_table(&columns, false)?
            }
            (None, Some(target)) => terms.new_table(&target.schema(), true)?,
            _ => return Err(wrong_call("give the columns with either -s or --target-schema")),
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
