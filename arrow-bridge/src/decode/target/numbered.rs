//! Columns that remember their field's number, as those of a table from this crate do.

use std::collections::HashMap;

use arrow_schema::Field as ArrowField;

use crate::decode::table::Feed;
use crate::names::{CONTEXT, FIELD_NUMBER, PARENT_NUMBERS};

/// The number of the field that a column was made from.
pub(super) fn number_of(column: &ArrowField) -> Option<u32> {
    column.metadata().get(FIELD_NUMBER).filter(|_| !column.metadata().contains_key(CONTEXT))?.parse().ok()
}

/// A flattened column as the message of its first part sees it, named `rest`, and that message's field number.
pub(super) fn unflatten(column: &ArrowField, rest: &str) -> (ArrowField, Option<u32>) {
    let mut inner = column.clone().with_name(rest);
    let numbers = inner.metadata_mut().remove(PARENT_NUMBERS).filter(|_| !column.metadata().contains_key(CONTEXT));
    let Some(numbers) = numbers else { return (inner, None) };
    let (first, others) = numbers.split_once('.').unwrap_or((&numbers, ""));
    if !others.is_empty() {
        inner.metadata_mut().insert(PARENT_NUMBERS, others);
    }
    (inner, first.parse().ok())
}

/// Gives each column that no name matched the free field of its number, which has been renamed. For each of `offered`,
/// `takers` has the column that takes it. It returns what the user should know, a sentence each.
///
/// Where a name and a number disagree, the table was made from another message, and its numbers say nothing.
pub(super) fn pair_renamed(
    columns: &[&ArrowField],
    offered: &[(String, Feed)],
    takers: &mut [Option<usize>],
    prefix: &str,
) -> Vec<String> {
    let numbered = offered.iter().enumerate().filter_map(|(index, (_, feed))| match feed {
        Feed::Field(field) => Some((index, field.number())),
        _ => None,
    });
    let named = |column: usize| format!("column \"{prefix}{}\"", columns[column].name());
    for (field, number) in numbered.clone() {
        if let Some((column, stored)) = takers[field].and_then(|column| Some((column, number_of(columns[column])?)))
            && stored != number
        {
            let column = named(column);
            return vec![format!(
                "{column} was made from field {stored}, and takes field {number}, which has its name"
            )];
        }
    }
    let mut free: HashMap<u32, usize> =
        numbered.filter(|&(field, _)| takers[field].is_none()).map(|(field, number)| (number, field)).collect();
    let mut is_taken = vec![false; columns.len()];
    takers.iter().flatten().for_each(|&column| is_taken[column] = true);
    let renamed = (0..columns.len()).filter(|&column| !is_taken[column]).filter_map(|column| {
        let field = free.remove(&number_of(columns[column])?)?;
        takers[field] = Some(column);
        Some(format!("{} takes the field {}, which has its field number", named(column), offered[field].0))
    });
    renamed.collect()
}
