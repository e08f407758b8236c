//! The lines of a commit, as the Delta protocol spells them.

use std::collections::BTreeMap;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result};
use object_store::path::Path;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use uuid::Uuid;

use super::Column;

/// What is escaped when a file's path is written as a URI.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'=').remove(b'-').remove(b'_').remove(b'.');

/// Milliseconds since 1970.
pub fn millis(time: SystemTime) -> i64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as i64)
}

/// One line that we write.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Action {
    CommitInfo(Value),
    Protocol(Protocol),
    #[serde(rename = "metaData")]
    Metadata(Metadata),
    Txn(Txn),
    Add(Add),
    Remove(Remove),
}

impl Action {
    /// The first line of a commit. Its id makes the commit's bytes unlike any other's.
    pub(super) fn commit_info(operation: &str, actions: &[Self]) -> Self {
        let is_append = actions.iter().all(|action| matches!(action, Self::Add(_) | Self::Txn(_)));
        Self::CommitInfo(json!({
            "timestamp": millis(SystemTime::now()),
            "operation": operation,
            "operationParameters": {},
            "isBlindAppend": is_append,
            "engineInfo": concat!("zeroparser-ingest/", env!("CARGO_PKG_VERSION")),
            "txnId": Uuid::new_v4().to_string(),
        }))
    }
}

/// One line that any writer wrote. Other actions are of no use to us.
#[derive(Deserialize)]
pub(super) struct Line<A = Add> {
    #[serde(rename = "commitInfo")]
    pub commit_info: Option<Value>,
    pub protocol: Option<Protocol>,
    #[serde(rename = "metaData")]
    pub metadata: Option<Metadata>,
    pub txn: Option<Txn>,
    pub add: Option<A>,
    pub remove: Option<Remove>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Protocol {
    pub min_reader_version: u32,
    pub min_writer_version: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reader_features: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub writer_features: Option<Vec<String>>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Metadata {
    pub id: String,
    name: Option<String>,
    description: Option<String>,
    format: Value,
    schema_string: String,
    pub partition_columns: Vec<String>,
    created_time: Option<i64>,
    #[serde(default)]
    pub configuration: BTreeMap<String, String>,
}

impl Metadata {
    /// That of a new table, which has no columns yet.
    pub fn new() -> Self {
        Self {
            id: Uuid::new_v4().to_string(),
            name: None,
            description: None,
            format: json!({"provider": "parquet", "options": {}}),
            schema_string: json!({"type": "struct", "fields": []}).to_string(),
            partition_columns: Vec::new(),
            created_time: Some(millis(SystemTime::now())),
            configuration: BTreeMap::new(),
        }
    }

    pub fn columns(&self) -> Result<Vec<Column>> {
        #[derive(Deserialize)]
        struct Schema {
            fields: Vec<Column>,
        }
        Ok(serde_json::from_str::<Schema>(&self.schema_string).context("the table's schema can't be read")?.fields)
    }

    pub fn set_columns(&mut self, columns: &[Column]) -> Result<()> {
        self.schema_string = json!({"type": "struct", "fields": columns}).to_string();
        // Readers that are built on the kernel share this limit of the JSON parser.
        self.columns().map(drop).map_err(|_| {
            zeroparser_cli::exit::wrong_call(
                "the columns nest deeper than Delta's readers follow; --select takes fewer",
            )
        })
    }

    pub fn property(&self, key: &str) -> Option<&str> {
        self.configuration.get(key).map(String::as_str)
    }
}

/// A source's position.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Txn {
    pub app_id: String,
    pub version: i64,
    pub last_updated: Option<i64>,
}

impl Txn {
    pub fn new(source: &str, position: i64) -> Self {
        Self { app_id: source.to_owned(), version: position, last_updated: Some(millis(SystemTime::now())) }
    }
}

pub type PartitionValues = BTreeMap<String, Option<String>>;

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Add {
    pub path: Uri,
    pub partition_values: PartitionValues,
    pub size: u64,
    pub modification_time: i64,
    pub data_change: bool,
    pub stats: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deletion_vector: Option<DeletionVector>,
}

impl Add {
    /// The rows in the file that are not deleted, if its writer counted them.
    pub fn rows(&self) -> Option<u64> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Counted {
            num_records: u64,
        }
        let written = serde_json::from_str::<Counted>(self.stats.as_deref()?).ok()?.num_records;
        Some(written.saturating_sub(self.deletion_vector.as_ref().map_or(0, |deleted| deleted.cardinality)))
    }

    /// Takes the file out of the table, when its rows have moved to another.
    pub(super) fn removal(&self) -> Remove {
        Remove {
            path: self.path.clone(),
            deletion_timestamp: Some(millis(SystemTime::now())),
            data_change: false,
            extended_file_metadata: Some(true),
            partition_values: Some(self.partition_values.clone()),
            size: Some(self.size),
            deletion_vector: None,
        }
    }
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Remove {
    pub path: Uri,
    pub deletion_timestamp: Option<i64>,
    data_change: bool,
    extended_file_metadata: Option<bool>,
    partition_values: Option<PartitionValues>,
    size: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deletion_vector: Option<DeletionVector>,
}

/// The rows of a file that another writer has deleted. We never write one.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DeletionVector {
    path_or_inline_dv: String,
    offset: Option<u64>,
    cardinality: u64,
}

/// A data file's path as the log has it: escaped, and relative to the table or absolute.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Uri(String);

impl Uri {
    pub(super) fn of(path: &Path) -> Self {
        Self(utf8_percent_encode(path.as_ref(), ESCAPED).to_string())
    }

    /// The path without escapes, in which writers differ.
    pub fn decoded(&self) -> String {
        percent_decode_str(&self.0).decode_utf8_lossy().into_owned()
    }

    /// The path within the table, unless it is absolute or leads out.
    pub(super) fn within_table(&self) -> Option<Path> {
        let is_absolute = self.0.starts_with('/') || self.0.contains(":/");
        Path::from_url_path(&self.0).ok().filter(|_| !is_absolute)
    }

    /// The file's own name.
    pub(super) fn file_name(&self) -> String {
        self.decoded().rsplit('/').next().unwrap_or_default().to_owned()
    }
}
