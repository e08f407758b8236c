//! The table features that we honour. Any other is refused by name.

use anyhow::{Result, bail};

use super::actions::Protocol;
use super::{Column, Table};

/// Features that ask nothing of a writer that only adds and joins files, or nothing until the table uses them.
const KNOWN: [&str; 14] = [
    "appendOnly",
    "changeDataFeed",
    "checkConstraints",
    "columnMapping",
    "deletionVectors",
    "domainMetadata",
    "generatedColumns",
    "identityColumns",
    "invariants",
    TIMESTAMP_NTZ,
    "typeWidening",
    "v2Checkpoint",
    "vacuumProtocolCheck",
    "variantType",
];

const TIMESTAMP_NTZ: &str = "timestampNtz";

/// The starts of the keys by which a column uses a feature that we would have to evaluate SQL for.
const COLUMN_RULES: [(&str, &str); 3] = [
    ("delta.invariants", "invariants"),
    ("delta.generationExpression", "generatedColumns"),
    ("delta.identity.", "identityColumns"),
];

fn has_local_times(columns: &[Column]) -> bool {
    Column::all(columns).iter().any(|column| column.kind.holds("timestamp_ntz"))
}

pub(super) fn lowest_protocol(columns: &[Column]) -> Protocol {
    let features = has_local_times(columns).then(|| vec![TIMESTAMP_NTZ.to_owned()]);
    let (min_reader_version, min_writer_version) = if features.is_some() { (3, 7) } else { (1, 2) };
    Protocol { min_reader_version, min_writer_version, reader_features: features.clone(), writer_features: features }
}

impl Table {
    /// The protocol, as `describe` shows it.
    pub fn protocol_in_words(&self) -> String {
        let Protocol { min_reader_version: reader, min_writer_version: writer, .. } = self.protocol;
        let features: String = self.features().map(|feature| format!(", {feature}")).collect();
        format!("reader {reader}, writer {writer}{features}")
    }

    /// Every reader feature is a writer feature too.
    fn features(&self) -> impl Iterator<Item = &str> {
        self.protocol.writer_features.iter().flatten().map(String::as_str)
    }

    /// Fails unless we may write to the log, and remove or join files.
    pub fn check_protocol(&self) -> Result<()> {
        if self.protocol.min_reader_version > 3 || self.protocol.min_writer_version > 7 {
            bail!("{}: the table's protocol is newer than this program: {}", self.store(), self.protocol_in_words());
        }
        let unknown: Vec<_> = self.features().filter(|feature| !KNOWN.contains(feature)).collect();
        if !unknown.is_empty() {
            return self.refuse(&unknown.join(" and "), "");
        }
        match self.metadata().property("delta.columnMapping.mode") {
            Some(mode) if !mode.eq_ignore_ascii_case("none") => self.refuse("columnMapping", ""),
            _ => Ok(()),
        }
    }

    /// Fails unless we may add rows too.
    pub fn check_appends(&self) -> Result<()> {
        self.check_protocol()?;
        let properties = &self.metadata().configuration;
        if properties.contains_key("delta.setTransactionRetentionDuration") {
            bail!(
                "{}: the table sets delta.setTransactionRetentionDuration, so it would forget what has been landed",
                self.store()
            );
        }
        if let Some(key) = properties.keys().find(|key| key.starts_with("delta.constraints.")) {
            return self.refuse("checkConstraints", &format!(" ({key})"));
        }
        for column in Column::all(&self.metadata().columns()?) {
            let uses = |start: &str| column.metadata.keys().any(|key| key.starts_with(start));
            if let Some((_, feature)) = COLUMN_RULES.iter().find(|(start, _)| uses(start)) {
                return self.refuse(feature, &format!(" (column {:?})", column.name));
            }
        }
        Ok(())
    }

    /// Fails unless the table's protocol allows these columns. Raising it could shut readers out.
    pub fn check_columns(&self, columns: &[Column]) -> Result<()> {
        if has_local_times(columns) && !self.features().any(|feature| feature == TIMESTAMP_NTZ) {
            bail!("{}: a timestamp without a zone needs the table feature {TIMESTAMP_NTZ}", self.store());
        }
        Ok(())
    }

    fn refuse(&self, feature: &str, place: &str) -> Result<()> {
        bail!("{}: the table uses the Delta feature {feature}{place}, which this program can't honour", self.store())
    }
}
