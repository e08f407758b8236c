//! Which column of a struct each field belongs in.

use std::collections::HashMap;

use anyhow::Result;
use arrow_schema::{Field, Fields};
use zeroparser_cli::exit::wrong_call;

use crate::delta::Column;

const FIELD_NUMBER: &str = "protobuf.field_number";
/// A flattened column also has the numbers of the fields around it.
const PARENT_NUMBERS: &str = "protobuf.parent_numbers";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum MatchBy {
    /// By field number where both sides have one, and otherwise by name.
    Number,
    Name,
}

/// What a field or a column is known by.
pub(super) struct Label<'a> {
    name: &'a str,
    number: Option<String>,
}

impl<'a> Label<'a> {
    fn new(name: &'a str, metadata: impl Fn(&str) -> Option<&'a str>) -> Self {
        let parents = metadata(PARENT_NUMBERS).map_or(String::new(), |parents| format!("{parents}."));
        Self { name, number: metadata(FIELD_NUMBER).map(|number| parents + number) }
    }

    pub fn of_field(field: &'a Field) -> Self {
        Self::new(field.name(), |key| field.metadata().get(key).map(String::as_str))
    }

    pub fn of_column(column: &'a Column) -> Self {
        Self::new(&column.name, |key| column.metadata.get(key)?.as_str())
    }

    pub fn has_number(&self) -> bool {
        self.number.is_some()
    }
}

/// The index of the label with each number. A number that several have identifies none.
fn by_number<'a>(labels: &'a [Label]) -> HashMap<&'a str, Option<usize>> {
    let mut found = HashMap::new();
    for (index, label) in labels.iter().enumerate() {
        if let Some(number) = &label.number {
            found.entry(number.as_str()).and_modify(|first| *first = None).or_insert(Some(index));
        }
    }
    found
}

/// The index of each field's column, if it has one. `prefix` is the path of them all.
pub(super) fn pair<'a>(
    fields: &Fields,
    columns: impl Iterator<Item = Label<'a>>,
    by: MatchBy,
    prefix: &str,
) -> Result<Vec<Option<usize>>> {
    let (fields, columns): (Vec<_>, Vec<_>) =
        (fields.iter().map(|field| Label::of_field(field)).collect(), columns.collect());
    let (field_numbers, column_numbers) = (by_number(&fields), by_number(&columns));
    let names: HashMap<_, usize> =
        columns.iter().zip(0..).map(|(column, index)| (column.name.to_lowercase(), index)).collect();
    let is_field = |column: &str| fields.iter().any(|field| field.name == column);
    let mut takers = vec![None; columns.len()];
    let pair_one = |field: &Label| {
        let lower = field.name.to_lowercase();
        // A kept field `a.b` fills another writer's column `a_b`.
        let joined = || {
            names.get(&lower.replace('.', "_")).filter(|&&index| by == MatchBy::Name && !is_field(columns[index].name))
        };
        let named = names.get(&lower).or_else(joined).copied();
        let number = field.number.as_deref().filter(|number| by == MatchBy::Number && field_numbers[number].is_some());
        let numbered = number.and_then(|number| column_numbers.get(number).copied().flatten());
        if let Some((number, named)) = number.zip(named) {
            let theirs = columns[named].number.as_deref();
            if numbered.map_or(theirs.is_some_and(|theirs| theirs != number), |numbered| numbered != named) {
                let by_number =
                    numbered.map_or("no column".into(), |index| format!("column \"{prefix}{}\"", columns[index].name));
                return Err(wrong_call(format!(
                    "the field {prefix}{} belongs in {by_number} by its number {number}, but its name is that of \
                     column \"{prefix}{}\"{}; --rename gives it another",
                    field.name,
                    columns[named].name,
                    theirs.map_or(String::new(), |theirs| format!(", which holds field number {theirs}")),
                )));
            }
        }
        let found = numbered.or(named);
        match found.and_then(|index| takers[index].replace(field.name.to_owned()).zip(Some(columns[index].name))) {
            Some((first, column)) => Err(wrong_call(format!(
                "the fields {first} and {} both belong in column \"{prefix}{column}\"",
                field.name
            ))),
            None => Ok(found),
        }
    };
    fields.iter().map(pair_one).collect()
}
