//! The casts and names that single fields are given, in place of what the mapping implies.

use std::cell::Cell;
use std::collections::BTreeMap;

use zeroparser::internal::WellKnownType;
use zeroparser::{Field, Kind, MessageType, SchemaError, SchemaErrorKind};

use super::place::Place;
use super::selection::resolve;
use crate::decode::settings::Settings;
use crate::decode::store::{Numbers, Store};
use crate::{Cast, Unknown};

/// Makes the store of a message at a path, which may hold this many levels.
pub(crate) type NewStore = fn(&MessageType, &str, usize, Unknown) -> Store;

/// How one field's column differs from the mapping's.
#[derive(Clone, Default)]
pub(crate) struct Override {
    pub cast: Option<Cast>,
    pub name: Option<String>,
    /// Under a cast, whether zero or no bytes in a field without presence is null.
    pub unset_is_null: bool,
    /// Whether an absent value is null, whatever the field's presence.
    pub is_nullable: Option<bool>,
    /// A store that turns the message into Utf8.
    pub text: Option<NewStore>,
}

#[derive(Default)]
pub(crate) struct Overrides {
    /// By [`Place::numbers`].
    given: BTreeMap<Vec<u32>, Given>,
    /// A preset's, which go by the field and not by its place.
    rule: Option<fn(&Field) -> Override>,
}

#[derive(Default)]
struct Given {
    how: Override,
    /// The option and its path, for errors.
    origin: String,
    is_used: Cell<bool>,
}

fn refusal(origin: &str, why: &str) -> SchemaError {
    SchemaError::new(SchemaErrorKind::Mismatch, format!("{origin}: {why}"))
}

impl Overrides {
    /// The casts and renames of `settings`, each checked against its field.
    pub fn new(settings: &Settings) -> Result<Self, SchemaError> {
        let mut overrides = Self::default();
        for (path, cast) in &settings.casts {
            let fields = locate(settings, path, "`with_cast`")?;
            let given = overrides.entry(&fields, format!("`with_cast({path}={cast})`"));
            check_cast(&fields[fields.len() - 1], *cast).map_err(|why| refusal(&given.origin, &why))?;
            given.how.cast = Some(*cast);
        }
        for (path, name) in &settings.renames {
            let (fields, origin) = (locate(settings, path, "`with_rename`")?, format!("`with_rename({path})`"));
            let outer = &fields[..fields.len() - 1];
            let is_cast_to_map = overrides.at(&numbers(outer)).is_some_and(|given| given.how.cast == Some(Cast::Map));
            if is_cast_to_map || outer.last().is_some_and(Field::is_map) {
                return Err(refusal(&origin, "the key and the value of a map keep their names"));
            }
            check_name(name).map_err(|why| refusal(&origin, why))?;
            overrides.entry(&fields, origin).how.name = Some(name.clone());
        }
        Ok(overrides)
    }

    pub fn by_rule(rule: fn(&Field) -> Override) -> Self {
        Self { given: BTreeMap::new(), rule: Some(rule) }
    }

    fn entry(&mut self, fields: &[Field], origin: String) -> &mut Given {
        let given = self.given.entry(numbers(fields)).or_default();
        given.origin = origin;
        given
    }

    fn at(&self, numbers: &[u32]) -> Option<&Given> {
        self.given.get(numbers)
    }

    /// The override of `field` at `place`, which is about to get a column.
    pub fn of(&self, field: &Field, place: &Place) -> Override {
        let given = self.at(&place.numbers).inspect(|given| given.is_used.set(true)).map(|given| given.how.clone());
        given.or_else(|| self.rule.map(|rule| rule(field))).unwrap_or_default()
    }

    /// The name that the field at `place` is given, whether or not it gets a column.
    pub fn name_at(&self, place: &Place) -> Option<&str> {
        self.at(&place.numbers)?.how.name.as_deref()
    }

    /// The dotted path, in new names, of the flattened `column` of a `row` that stands at `place`.
    /// It differs from the column's name if that starts with the new name of a nested field.
    pub fn unflatten(&self, column: &str, row: &MessageType, place: &Place) -> String {
        let unflattened = |(numbers, given): (&Vec<u32>, &Given)| {
            let name = given.how.name.as_deref()?;
            column.strip_prefix(name).filter(|rest| rest.is_empty() || rest.starts_with('.'))?;
            let (_, outer) = numbers.strip_prefix(&place.numbers[..])?.split_last()?;
            let (mut message, mut place, mut path) = (row.clone(), place.clone(), String::new());
            for &number in outer {
                let field = message.field_by_number(number).filter(|field| !field.is_repeated())?;
                (message, place) = (field.message_type()?, place.of(&field));
                path = format!("{path}{}.", self.name_at(&place).unwrap_or(field.name()));
            }
            Some(path + column)
        };
        self.given.iter().find_map(unflattened).unwrap_or_else(|| column.to_owned())
    }

    /// The error for an override at `place` that can't be honoured.
    pub fn refuse(&self, place: &Place, why: &str) -> SchemaError {
        refusal(self.at(&place.numbers).map_or(&place.path, |given| &given.origin), why)
    }

    /// Fails if planning has ended, and an override has met no column.
    pub fn check_used(&self) -> Result<(), SchemaError> {
        let why = "the field has no column of its own; it is not among those selected or kept, \
                   or it lies inside a column that holds a message whole";
        self.given.values().find(|given| !given.is_used.get()).map_or(Ok(()), |given| Err(refusal(&given.origin, why)))
    }
}

pub(crate) fn check_name(name: &str) -> Result<(), &'static str> {
    match name {
        _ if name.trim().is_empty() => Err("the new name is empty"),
        // Arrow's C interface ends a name at a NUL.
        _ if name.contains(char::is_control) => Err("the new name has a control character"),
        _ => Ok(()),
    }
}

fn numbers(fields: &[Field]) -> Vec<u32> {
    fields.iter().map(Field::number).collect()
}

/// The fields from the record's root to the one that `path` names. It starts at the root if it is
/// a kept path or lies inside one, and otherwise at the row, or failing that at the root.
fn locate(settings: &Settings, path: &str, option: &str) -> Result<Vec<Field>, SchemaError> {
    let from_root = resolve(&settings.message, path, option);
    let Some(rows) = &settings.rows else { return from_root };
    if let Ok(fields) = &from_root
        && settings
            .keep
            .iter()
            .any(|kept| resolve(&settings.message, kept, "").is_ok_and(|kept| fields.starts_with(&kept)))
    {
        return from_root;
    }
    let rows = resolve(&settings.message, rows, "`with_rows`")?;
    let Some(row) = rows.last().and_then(Field::message_type) else { return from_root };
    match resolve(&row, path, option) {
        Ok(fields) => Ok([rows, fields].concat()),
        Err(error) => from_root.map_err(|_| error),
    }
}

/// The key and the value of a message that can be a map's entry: the fields of those names, or else
/// its only two.
pub(crate) fn key_and_value(entry: &MessageType) -> Option<[Field; 2]> {
    let named = |name| entry.fields().find(|field| field.name() == name);
    let mut fields: Vec<_> = entry.fields().collect();
    fields.sort_by_key(|field| (field.name() != "key", field.name() == "value", field.number()));
    let [key, value] = match (named("key"), named("value")) {
        (Some(key), Some(value)) => [key, value],
        _ => fields.try_into().ok()?,
    };
    let are_rivals = key.oneof().is_some() && key.oneof() == value.oneof();
    (!are_rivals).then_some([key, value])
}

/// Says why `cast` doesn't suit `field`.
fn check_cast(field: &Field, cast: Cast) -> Result<(), String> {
    let (name, message) = (field.name(), field.message_type());
    if field.is_map() {
        return Err(format!("{name} is a map already; cast its `key` or its `value`"));
    }
    let wrapper = message.as_ref().filter(|message| message.well_known() == Some(WellKnownType::Wrapper));
    let kind = wrapper.and_then(|wrapper| wrapper.field_by_number(1)).map_or(field.kind(), |value| value.kind());
    let is_number = !matches!(kind, Kind::Enum | Kind::String | Kind::Bytes) && !kind.is_message();
    let needed = match cast {
        Cast::Timestamp(_) if is_number && Numbers::data_type(kind).is_integer() => return Ok(()),
        Cast::Timestamp(_) => "an integer",
        Cast::Hex | Cast::Uuid if kind == Kind::Bytes => return Ok(()),
        Cast::Hex | Cast::Uuid => "bytes",
        Cast::Json if message.is_some() => return Ok(()),
        Cast::Json => "a message",
        Cast::Map => match message.as_ref().filter(|_| field.is_repeated()).and_then(key_and_value) {
            Some([key, _]) if is_key(&key) => return Ok(()),
            Some(_) => "a key that is one integer, bool, enum, string or bytes value",
            None => "a repeated message of a key and a value",
        },
    };
    let repeated = if field.is_repeated() { "repeated " } else { "" };
    let what = message.map_or_else(|| field.kind().to_string(), |message| message.full_name().to_owned());
    Err(format!("this cast needs {needed}, and {name} is {repeated}{what}"))
}

fn is_key(field: &Field) -> bool {
    !field.is_repeated() && !field.kind().is_message() && !matches!(field.kind(), Kind::Float | Kind::Double)
}
