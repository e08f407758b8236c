//! Valid tables that some engines refuse or misread.

use std::collections::HashMap;

use arrow_schema::{DataType, Fields, Schema, TimeUnit};

use super::cells::flat_names;
use super::{Format, WriteOptions};
use crate::nested::{depth, leaf_paths};

/// Arrow's readers check a stored schema with the default limit of FlatBuffers, which allows this many levels.
const DEEPEST_READ: usize = 60;

pub fn about(schema: &Schema, options: &WriteOptions) -> Vec<String> {
    let is_text = matches!(options.format, Format::Csv | Format::Jsonl);
    let levels = depth(schema.fields());
    let mut warnings = Vec::new();
    if levels > super::DEEPEST_COLUMN {
        return warnings;
    }
    if levels > DEEPEST_READ && !is_text {
        warnings.push(format!(
            "columns nest {levels} deep, and pyarrow and DataFusion may refuse more than {DEEPEST_READ}; \
             lower `with_recursion`, or use `with_select`"
        ));
    }

    let mut clashes = Vec::new();
    match options.format {
        Format::Csv => note_clashes("", flat_names(schema.fields()), &mut clashes),
        _ => find_clashes("", schema.fields(), &mut clashes),
    }
    if let Some((first, second)) = clashes.first() {
        warnings.push(format!(
            "the columns {first} and {second}{} are one name to Spark and DuckDB, which refuse or confuse them; \
             use `with_rename` or `with_select`",
            others(clashes.len(), "pair")
        ));
    }

    if options.format == Format::Parquet && !options.truncate_nanos {
        let is_nanos = |data_type: &DataType| matches!(data_type, DataType::Timestamp(TimeUnit::Nanosecond, _));
        let leaves: Vec<_> = leaf_paths(schema.fields()).into_iter().filter(|leaf| is_nanos(leaf.1)).collect();
        if let Some((path, _)) = leaves.first() {
            warnings.push(format!(
                "Spark and Iceberg refuse the nanoseconds of {path}{}; `with_truncate_nanos` stores microseconds",
                others(leaves.len(), "column")
            ));
        }
    }
    warnings
}

fn others(count: usize, noun: &str) -> String {
    match count - 1 {
        0 => String::new(),
        1 => format!(" (and 1 more {noun})"),
        more => format!(" (and {more} more {noun}s)"),
    }
}

fn find_clashes(prefix: &str, fields: &Fields, clashes: &mut Vec<(String, String)>) {
    note_clashes(prefix, fields.iter().map(|field| field.name().clone()), clashes);
    for field in fields {
        let mut inner = field.data_type();
        while let DataType::List(item)
        | DataType::LargeList(item)
        | DataType::FixedSizeList(item, _)
        | DataType::Map(item, _) = inner
        {
            inner = item.data_type();
        }
        if let DataType::Struct(members) = inner {
            find_clashes(&format!("{prefix}{}.", field.name()), members, clashes);
        }
    }
}

/// Adds the pairs of `names` that differ at most in letter case.
fn note_clashes(prefix: &str, names: impl IntoIterator<Item = String>, clashes: &mut Vec<(String, String)>) {
    let mut met = HashMap::new();
    for name in names {
        if let Some(earlier) = met.insert(name.to_lowercase(), name.clone()) {
            clashes.push((format!("{prefix}{earlier}"), format!("{prefix}{name}")));
        }
    }
}
