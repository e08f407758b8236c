//! The table that `--target-schema` names.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use arrow_schema::SchemaRef;
use zeroparser_arrow::{Decoder, UnityTable, schema_to_proto};
use zeroparser_tables::{Container, TableReader};

use crate::exit::wrong_call;
use crate::report::Report;
use crate::table::stored;

/// A list in a note names this many.
const LISTED: usize = 20;

pub enum TargetTable {
    Unity(UnityTable),
    Stored(SchemaRef),
}

impl TargetTable {
    /// Reads the schema of a Parquet or Arrow file, or Unity Catalog's JSON, whatever the file is named.
    pub fn read(path: &Path) -> Result<Self> {
        Self::open(path).map_err(|error| wrong_call(format!("--target-schema {}: {error:#}", path.display())))
    }

    fn open(path: &Path) -> Result<Self> {
        ensure!(!path.is_dir(), "it is a folder; name one of the table's files");
        let (file, options) = (File::open(path)?, stored::options(None));
        let (head, mut bytes) = stored::peek(file.try_clone()?)?;
        let schema = match Container::of(&head) {
            Some(Container::ArrowStream) => TableReader::stream(bytes, options)?.schema(),
            Some(_) => TableReader::declared_schema(file, options)?,
            None => {
                let is_text = |byte: &u8| byte.is_ascii_whitespace() || "\u{feff}".as_bytes().contains(byte);
                ensure!(
                    head.iter().find(|byte| !is_text(byte)).is_none_or(|&first| first == b'{'),
                    "it is not Parquet, Arrow or a Unity Catalog table's JSON in UTF-8"
                );
                let mut json = Vec::new();
                bytes.read_to_end(&mut json).context("can't read it")?;
                return Ok(Self::Unity(UnityTable::from_json(&json)?));
            }
        };
        Ok(Self::Stored(schema))
    }

    pub fn schema(&self) -> SchemaRef {
        match self {
            Self::Unity(table) => table.schema(),
            Self::Stored(schema) => schema.clone(),
        }
    }

    /// The proto2 file of a message that fills the table. Unless it is named, the message is `Row`.
    pub fn to_proto(&self, message: Option<&str>) -> Result<String> {
        let message = message.unwrap_or("Row");
        Ok(match self {
            Self::Unity(table) => table.to_proto(message)?,
            Self::Stored(schema) => schema_to_proto(schema, message)?,
        })
    }
}

/// Says where the message and the table differ.
pub fn note_differences(decoder: &Decoder, report: &Report) {
    decoder.target_warnings().iter().take(LISTED).for_each(|warning| report.warn(warning));
    for (names, what) in [
        (decoder.skipped_fields(), "skipped, since the table has no column for them"),
        (decoder.unfilled_columns(), "null, since the message has no field for them"),
    ] {
        let more = if names.len() > LISTED { format!(" and {} more", names.len() - LISTED) } else { String::new() };
        if !names.is_empty() {
            report.note(&format!("{what}: {}{more}", names[..names.len().min(LISTED)].join(", ")));
        }
    }
}
