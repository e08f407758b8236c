//! Checkpoints, and the removal of the log files that they make needless.

use std::time::SystemTime;

use anyhow::Result;
use object_store::ObjectMeta;
use object_store::path::Path;
use serde::Deserialize;

use super::Table;
use super::contents::with_snapshot;
use super::table::{LOG, commit_path};
use crate::store::Store;

/// The version of the checkpoint that readers start from, or 0.
pub(super) fn last(store: &Store) -> Result<u64> {
    #[derive(Deserialize)]
    struct Hint {
        version: u64,
    }
    let hint = store.read(&Path::from(format!("{LOG}/_last_checkpoint")))?;
    Ok(hint.and_then(|(bytes, _)| serde_json::from_slice::<Hint>(&bytes).ok()).map_or(0, |hint| hint.version))
}

/// Writes a checkpoint of the latest version.
pub(super) fn write(store: &Store) -> Result<()> {
    with_snapshot(store, |snapshot| {
        Table::of_snapshot(store, snapshot)?.check_protocol()?;
        Ok(snapshot.checkpoint(store.engine().as_ref(), None).map(drop)?)
    })
    .map(drop)
}

/// Removes the log's files before the newest checkpoint that has expired, so every version within the retention can
/// still be read. Gives the time before which no more can expire.
pub(super) fn remove_expired(table: &Table) -> Result<SystemTime> {
    let (store, retention, now) = (table.store(), table.metadata().log_retention()?, SystemTime::now());
    if table.metadata().properties().enable_expired_log_cleanup == Some(false) {
        return Ok(now);
    }
    let age = |file: &ObjectMeta| now.duration_since(file.last_modified.into()).unwrap_or_default();
    let expiry = |file: &ObjectMeta| now.checked_add(retention - age(file)).unwrap_or(now);
    // A young table's log can be long, and need not be listed.
    if let Some(first) = store.head(&commit_path(0))?.filter(|first| age(first) < retention) {
        return Ok(expiry(&first));
    }
    let last = last(store)?;
    let listed = store.list(Some(&Path::from(LOG)))?;
    let mut files: Vec<_> = listed.iter().filter_map(|file| Some((versioned(file)?, file))).collect();
    files.sort_by_key(|&(name, _)| name);
    let young = files.iter().find(|((_, ending), file)| *ending == "json" && age(file) < retention);
    let end = young.map_or(u64::MAX, |((version, _), _)| *version);

    // A checkpoint in several parts may lack some, so only one that readers are sent to is trusted.
    let is_whole = |version: u64, ending: &str| {
        ending.starts_with("checkpoint.") && (version == last || version < last && ending == "checkpoint.parquet")
    };
    let kept = files.iter().rfind(|((version, ending), _)| *version < end && is_whole(*version, ending));
    let kept = kept.map_or(0, |((version, _), _)| *version);
    let expired = files.iter().filter(|((version, _), _)| *version < kept);
    store.delete(&expired.map(|(_, file)| file.location.clone()).collect::<Vec<_>>())?;
    Ok(young.map_or(now, |(_, file)| expiry(file)))
}

/// The version in the name of a file of the log, and what follows it.
fn versioned(file: &ObjectMeta) -> Option<(u64, &str)> {
    let (digits, ending) = file.location.as_ref().strip_prefix(LOG)?.strip_prefix('/')?.split_once('.')?;
    // A name with `#` is a write under way on a disk.
    Some((digits.parse().ok().filter(|_| digits.len() == 20 && !ending.contains('#'))?, ending))
}
