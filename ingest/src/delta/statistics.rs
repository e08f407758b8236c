//! A finished data file, and the statistics by which readers skip it.
//!
//! A bound may be wider than the values, and may be left out. It is never narrower, however a reader parses it.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use arrow_array::types::{Decimal128Type, DecimalType};
use arrow_schema::TimeUnit;
use chrono::{DateTime, Datelike};
use delta_kernel::table_properties::DataSkippingNumIndexedCols;
use object_store::path::Path;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use uuid::Uuid;
use zeroparser_tables::{ColumnSummary, FileSummary, Scalar};

use super::actions::{PartitionValues, Uri, millis};
use super::{Add, Metadata};

/// How many columns have statistics, unless the table says otherwise.
const INDEXED_COLUMNS: usize = 32;

/// Ends the name of every data file that we write.
const ENDING: &str = ".zeroparser.parquet";

/// A data file that is in the store, and not yet in the table.
pub struct NewFile {
    pub path: Path,
    pub add: Add,
    pub(super) written: SystemTime,
}

impl NewFile {
    /// A path in `folder` that no file has had.
    pub fn path_in(folder: &str) -> Result<Path> {
        Ok(Path::parse(format!("{folder}/part-{}{ENDING}", Uuid::new_v4()))?)
    }

    /// The time since it was finished, by the wall clock, which also runs while the machine sleeps.
    pub fn age(&self) -> Duration {
        self.written.elapsed().unwrap_or_default()
    }

    /// Whether this program wrote the file.
    pub(super) fn is_ours(file: &Add) -> bool {
        file.path.file_name().ends_with(ENDING)
    }

    pub fn new(path: Path, partition_values: PartitionValues, summary: &FileSummary, table: &Metadata) -> Result<Self> {
        let written = SystemTime::now();
        let add = Add {
            path: Uri::of(&path),
            partition_values,
            size: summary.bytes(),
            modification_time: millis(written),
            data_change: true,
            stats: Some(serde_json::to_string(&Statistics::of(summary, table))?),
            deletion_vector: None,
        };
        Ok(Self { path, add, written })
    }
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Statistics<'a> {
    num_records: u64,
    min_values: Tree<'a>,
    max_values: Tree<'a>,
    null_count: Tree<'a>,
}

/// Values that nest as their columns do.
type Tree<'a> = BTreeMap<&'a str, Node<'a>>;

#[derive(Serialize)]
#[serde(untagged)]
enum Node<'a> {
    Value(Box<RawValue>),
    Struct(Tree<'a>),
}

impl<'a> Statistics<'a> {
    fn of(summary: &'a FileSummary, table: &Metadata) -> Self {
        let properties = table.properties();
        let count = match properties.data_skipping_num_indexed_cols {
            Some(DataSkippingNumIndexedCols::AllColumns) => usize::MAX,
            Some(DataSkippingNumIndexedCols::NumColumns(count)) => count as usize,
            None => INDEXED_COLUMNS,
        };
        let is_indexed = |(index, column): &(usize, &ColumnSummary)| match &properties.data_skipping_stats_columns {
            Some(named) => named.iter().any(|name| column.path().starts_with(name.path())),
            None => *index < count,
        };
        let mut statistics = Self { num_records: summary.rows(), ..Self::default() };
        for (_, column) in
            summary.columns().iter().filter(|column| !column.is_repeated()).enumerate().filter(is_indexed)
        {
            if let Some(nulls) = column.null_count().and_then(json) {
                insert(&mut statistics.null_count, column.path(), nulls);
            }
            // Engines disagree on where NaN sorts, so no bounds suit them all.
            if let Some((min, max)) = column.min().zip(column.max()).filter(|_| !column.may_have_nan())
                && let Some((min, max)) = bound(min.value(), false).zip(bound(max.value(), true))
            {
                insert(&mut statistics.min_values, column.path(), min);
                insert(&mut statistics.max_values, column.path(), max);
            }
        }
        statistics
    }
}

fn insert<'a>(tree: &mut Tree<'a>, path: &'a [String], value: Box<RawValue>) {
    match path {
        [name] => drop(tree.insert(name, Node::Value(value))),
        [name, rest @ ..] if let Node::Struct(members) = tree.entry(name).or_insert(Node::Struct(Tree::new())) => {
            insert(members, rest, value);
        }
        _ => {}
    }
}

fn json(value: impl Serialize) -> Option<Box<RawValue>> {
    to_raw_value(&value).ok()
}

fn bound(value: &Scalar, is_upper: bool) -> Option<Box<RawValue>> {
    let text = |millis: i64, format: &str| {
        let time = DateTime::from_timestamp_millis(millis).filter(|time| (1..=9999).contains(&time.year()))?;
        json(time.format(format).to_string())
    };
    match *value {
        Scalar::Boolean(value) => json(value),
        Scalar::Signed(value) => json(value),
        Scalar::Float(value) if value.is_finite() => json(f64::from(value)),
        Scalar::Double(value) if value.is_finite() => json(value),
        Scalar::Text(ref value) => json(value),
        Scalar::Decimal { unscaled, scale } => {
            let digits =
                Decimal128Type::format_decimal(unscaled, Decimal128Type::MAX_PRECISION, scale.try_into().ok()?);
            RawValue::from_string(digits).ok()
        }
        Scalar::Date(days) => text(i64::from(days) * 86_400_000, "%Y-%m-%d"),
        // The log has times in milliseconds.
        Scalar::Timestamp { ticks, unit, is_utc } => {
            let per_milli = match unit {
                TimeUnit::Second => return None,
                TimeUnit::Millisecond => 1,
                TimeUnit::Microsecond => 1000,
                TimeUnit::Nanosecond => 1_000_000,
            };
            let millis = ticks.div_euclid(per_milli) + i64::from(is_upper && ticks % per_milli != 0);
            text(millis, if is_utc { "%Y-%m-%dT%H:%M:%S%.3fZ" } else { "%Y-%m-%dT%H:%M:%S%.3f" })
        }
        _ => None,
    }
}
