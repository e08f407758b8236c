//! Which field each column holds.

use std::collections::{BTreeMap, HashMap};

use arrow_schema::FieldRef;
use zeroparser::{Field, MessageType, SchemaError, SchemaErrorKind};

use super::{EncoderBuilder, MatchBy};
use crate::names::{self, CONTEXT, FIELD_NUMBER, ONEOF, PARENT_NUMBERS, UNKNOWN};

/// A column, as the message that is being matched sees it.
#[derive(Clone, Copy)]
pub(super) struct Column<'a> {
    /// Its position in its table or struct.
    pub index: usize,
    /// Its name before `with_rename`, less the parts that name the flattened messages around this one.
    pub name: &'a str,
    /// The stored numbers of the messages in that name, if it is flattened.
    parents: Option<&'a str>,
    pub field: &'a FieldRef,
}

impl<'a> Column<'a> {
    pub fn all(fields: &'a [FieldRef]) -> Vec<Self> {
        let column = |(index, field): (usize, &'a FieldRef)| {
            let name = names::original(field);
            // A column that was renamed to another depth no longer lies where its numbers say.
            let fits = |numbers: &&str| numbers.split('.').count() == name.matches('.').count();
            let parents = field.metadata().get(PARENT_NUMBERS).map(String::as_str).filter(fits);
            Self { index, name, parents, field }
        };
        fields.iter().enumerate().map(column).collect()
    }
}

/// What holds a field.
pub(super) enum Holder<'a> {
    Column(Column<'a>),
    /// The columns whose names begin with this name and a dot.
    Flattened(&'a str, Vec<Column<'a>>),
}

impl<'a> Holder<'a> {
    pub fn name(&self) -> &'a str {
        match self {
            Self::Column(Column { name, .. }) | Self::Flattened(name, _) => name,
        }
    }
}

/// The columns of one message.
#[derive(Default)]
pub(super) struct Matches<'a> {
    /// By field number.
    pub fields: BTreeMap<u32, Holder<'a>>,
    /// The columns that name a oneof's member, by the oneof's name.
    pub cases: HashMap<String, Column<'a>>,
    pub unknown: Option<Column<'a>>,
}

/// What the caller may want to tell its user.
#[derive(Default)]
pub(super) struct Notes {
    pub ignored: Vec<String>,
    pub renamed: Vec<(String, String)>,
}

pub(super) fn mismatch(message: String) -> SchemaError {
    SchemaError::new(SchemaErrorKind::Mismatch, message)
}

/// Finds things by name, and in any letter case where that leaves only one.
struct Directory<T> {
    exact: HashMap<String, T>,
    folded: HashMap<String, Option<T>>,
}

impl<T: Clone> Directory<T> {
    fn new(entries: impl Iterator<Item = (String, T)>) -> Self {
        let (exact, mut folded): (HashMap<_, T>, _) = (entries.collect(), HashMap::new());
        for (name, entry) in &exact {
            folded.entry(name.to_lowercase()).and_modify(|taken| *taken = None).or_insert_with(|| Some(entry.clone()));
        }
        Self { exact, folded }
    }

    fn get(&self, name: &str) -> Option<&T> {
        self.exact.get(name).or_else(|| self.folded.get(&name.to_lowercase())?.as_ref())
    }
}

#[derive(Clone)]
enum Target {
    Field(Field),
    Case(String),
    Unknown,
}

/// Matches `columns` to the fields of `message`. `path` is what their names have before them.
pub(super) fn match_columns<'a>(
    message: &MessageType,
    columns: &[Column<'a>],
    path: &str,
    options: &EncoderBuilder,
    notes: &mut Notes,
) -> Result<Matches<'a>, SchemaError> {
    let fields = names::columns(message);
    let cases =
        fields.iter().filter_map(|(_, field)| field.oneof()).map(|name| (name.into(), Target::Case(name.into())));
    let named = fields.iter().map(|(name, field)| (name.clone(), Target::Field(field.clone())));
    let directory = Directory::new([(UNKNOWN.into(), Target::Unknown)].into_iter().chain(cases).chain(named));

    let mut matches = Matches::default();
    for &column in columns {
        let label = format!("{path}{}", column.name);
        let metadata = column.field.metadata();
        if metadata.contains_key(CONTEXT) {
            notes.ignored.push(label);
            continue;
        }
        let (name, rest) = first_part(column.name);
        let (number, parents) = match rest {
            Some(_) => column.parents.map(first_part).map_or((None, None), |(number, rest)| (Some(number), rest)),
            None => (metadata.get(FIELD_NUMBER).map(String::as_str), None),
        };
        let found = directory.get(name);
        let number = number.filter(|_| options.match_by != MatchBy::Name);
        let target = match number {
            _ if rest.is_none() && metadata.contains_key(ONEOF) => {
                found.filter(|target| matches!(target, Target::Case(_))).cloned()
            }
            Some(number) => by_number(message, &format!("{path}{name}"), number, found, options.match_by, notes)?,
            None => found.cloned(),
        };
        let target = target.filter(|target| {
            rest.is_none()
                || matches!(target, Target::Field(field) if !field.is_repeated() && field.message_type().is_some())
        });
        let rival = match (target, rest) {
            (Some(Target::Field(field)), Some(rest)) => {
                match matches.fields.entry(field.number()).or_insert_with(|| Holder::Flattened(name, Vec::new())) {
                    Holder::Flattened(_, leaves) => {
                        leaves.push(Column { name: rest, parents, ..column });
                        None
                    }
                    Holder::Column(rival) => Some(rival.name),
                }
            }
            (Some(Target::Field(field)), None) => {
                matches.fields.insert(field.number(), Holder::Column(column)).map(|rival| rival.name())
            }
            (Some(Target::Case(oneof)), _) => matches.cases.insert(oneof, column).map(|rival| rival.name),
            (Some(Target::Unknown), _) => matches.unknown.replace(column).map(|rival| rival.name),
            (None, _) if options.ignore_extra_columns => {
                notes.ignored.push(label);
                continue;
            }
            (None, _) => {
                let stored = number.map_or_else(String::new, |number| format!(", stored as field {number},"));
                let problem = format!(
                    "column {label:?}{stored} matches no field of {} (`with_ignore_extra_columns` leaves it out)",
                    message.full_name()
                );
                let hinted = SchemaError::not_found(&problem, name, fields.iter().map(|(name, _)| name.as_str()));
                return Err(mismatch(hinted.to_string()));
            }
        };
        if let Some(rival) = rival {
            return Err(mismatch(format!("columns {:?} and {label:?} match the same field", format!("{path}{rival}"))));
        }
    }
    Ok(matches)
}

/// What comes before the first dot, and any rest.
fn first_part(path: &str) -> (&str, Option<&str>) {
    path.split_once('.').map_or((path, None), |(first, rest)| (first, Some(rest)))
}

/// The field of a column that carries a number. `named` is what the column's name stands for.
///
/// A name that the message lacks is a field that was renamed. A name that the message gives to
/// another number can mean a renumbering, swapped names or another message: only the user knows.
fn by_number(
    message: &MessageType,
    label: &str,
    number: &str,
    named: Option<&Target>,
    match_by: MatchBy,
    notes: &mut Notes,
) -> Result<Option<Target>, SchemaError> {
    let unreadable = |_| mismatch(format!("column {label:?} has {FIELD_NUMBER} {number:?}, which is no number"));
    let number: u32 = number.parse().map_err(unreadable)?;
    match named {
        Some(Target::Field(field)) if field.number() == number => return Ok(named.cloned()),
        Some(Target::Field(field)) if match_by == MatchBy::Auto => {
            return Err(mismatch(format!(
                "column {label:?} was stored as field {number}, but {} is field {}; \
                 choose with `with_match_by(name)` or `with_match_by(number)`",
                field.full_name(),
                field.number()
            )));
        }
        _ => {}
    }
    let field = message.field_by_number(number);
    let renamed = field.as_ref().map(|field| (label.to_owned(), field.name().to_owned()));
    // The columns of a flattened message each bring its name.
    notes.renamed.extend(renamed.filter(|renamed| notes.renamed.last() != Some(renamed)));
    Ok(field.map(Target::Field))
}
