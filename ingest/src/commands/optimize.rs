//! `zeroparser-ingest optimize`.

use anyhow::Result;
use clap::Args;
use zeroparser_cli::report::Report;
use zeroparser_cli::terminal::counted;
use zeroparser_tables::Canceller;

use super::store_at;
use crate::delta::{Effort, optimize};

/// Join a table's small files; it is safe beside writers
#[derive(Args)]
pub struct Optimize {
    /// A folder, or an s3://, gs:// or az:// URL
    location: String,
}

impl Optimize {
    pub fn run(self, report: &Report, stop: &Canceller) -> Result<()> {
        let joined = optimize(&store_at(&self.location, stop)?, Effort::Full, stop, report)?;
        report.finish(&[format!("joined {} into {}", counted(joined.removed, "file"), joined.added)]);
        Ok(())
    }
}
