//! The Arrow mapping: from a message type and options to a tree of tables and columns.

mod casts;
mod maps;
mod overrides;
mod place;
mod selection;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow_schema::{DataType, Field as ArrowField};
use zeroparser::internal::{WellKnownType, wire};
use zeroparser::{Field, Kind, MessageType, SchemaError, SchemaErrorKind};

pub(crate) use casts::{Nulls, if_absent};
pub(crate) use overrides::{Override, Overrides, check_name, key_and_value};
pub(crate) use place::Place;
pub(crate) use selection::{Selection, resolve};

use super::column::Column;
use super::convert::{Fill, Names, Relayout, Time, Unwrap, WasPresent, Widen, layout};
use super::list::List;
use super::settings::Mapping;
use super::store::{Bytes, Encoded, Numbers, Store, Text, TextRule, Views};
use super::table::{Feed, Member, Table};
use crate::{Cast, Defaults, Enums, InvalidUtf8, RecursiveAs, Strings, Unknown, Unsigned, WellKnown, names};

/// A column and its Arrow type.
pub(crate) type Typed = (Column, DataType);

pub(crate) struct Planner<'a> {
    pub mapping: &'a Mapping,
    pub overrides: Overrides,
    /// The types of the structs around the column being planned.
    enclosing: Vec<MessageType>,
    columns: usize,
}

impl<'a> Planner<'a> {
    pub fn new(mapping: &'a Mapping, overrides: Overrides) -> Self {
        Self { mapping, overrides, enclosing: Vec::new(), columns: 0 }
    }

    /// The table of a row, or of a message that becomes a struct.
    pub fn table(&mut self, message: &MessageType, selection: &Selection, place: &Place) -> Result<Table, SchemaError> {
        let mut members = self.members(message, selection, place)?;
        if self.mapping.unknown == Unknown::Keep {
            let column = Column::new(Store::Bytes(Bytes::new(None)), false);
            let (column, data_type) = self.relayout(column, false);
            members.push(Member {
                field: ArrowField::new(names::UNKNOWN, data_type, false),
                feed: Feed::Unknown,
                column,
            });
        }
        refuse_clashes(members.iter().map(|member| member.field.name()), message.full_name())?;
        Ok(self.table_of(message, place, members))
    }

    pub fn table_of(&self, message: &MessageType, place: &Place, members: Vec<Member>) -> Table {
        Table::new(message, &place.path, self.levels(place), self.mapping.unknown, members)
    }

    fn levels(&self, place: &Place) -> usize {
        self.mapping.max_depth.saturating_sub(place.depth())
    }

    fn members(
        &mut self,
        message: &MessageType,
        selection: &Selection,
        place: &Place,
    ) -> Result<Vec<Member>, SchemaError> {
        let mut fields = names::columns(message);
        if !selection.0.is_empty() {
            let mut by_number: HashMap<_, _> = fields.drain(..).map(|column| (column.1.number(), column)).collect();
            fields.extend(selection.0.iter().filter_map(|entry| by_number.remove(&entry.0)));
        }
        self.enclosing.push(message.clone());
        let (mut members, mut oneofs) = (Vec::new(), HashSet::new());
        for (name, field) in &fields {
            if let Some(oneof) = field.oneof().filter(|&oneof| self.mapping.oneof_case && oneofs.insert(oneof)) {
                members.push(self.oneof_case(message, oneof));
            }
            members.push(self.member(name, field, selection.within(field.number()), &place.of(field))?);
        }
        self.enclosing.pop();
        Ok(members)
    }

    pub fn oneof_case(&self, message: &MessageType, oneof: &str) -> Member {
        let members: Vec<_> = message.fields().filter(|field| field.oneof() == Some(oneof)).collect();
        let names = Names::new(members.iter().map(|field| (field.name(), field.number() as i32)), false);
        let (column, data_type) =
            self.relayout(Column::new(Store::Numbers(Numbers::new(Kind::Int32)), true).then(names), true);
        let field = ArrowField::new(oneof, data_type, true)
            .with_metadata(HashMap::from([(names::ONEOF.into(), oneof.to_owned())]));
        Member { field, feed: Feed::OneofCase(oneof.into()), column }
    }

    /// The column of `field`, which stands at `place`.
    pub fn member(
        &mut self,
        name: &str,
        field: &Field,
        selection: &Selection,
        place: &Place,
    ) -> Result<Member, SchemaError> {
        let how = self.overrides.of(field, place);
        let mut is_nullable = how.is_nullable.unwrap_or(field.has_presence());
        let (column, data_type) = match (field.message_type(), how.cast) {
            (Some(entry), cast) if field.is_map() || cast == Some(Cast::Map) => {
                self.map(field, &entry, selection, place)?
            }
            _ if field.is_repeated() => {
                let (items, item_type) = self.value(field, false, selection, place)?;
                let item = Arc::new(ArrowField::new("item", item_type, false));
                let list = List::new(field, place.path.clone(), items, item.clone(), None);
                (Column::new(Store::Nested(Box::new(list)), false), DataType::List(item))
            }
            (None, Some(cast)) => {
                self.count_column()?;
                let nulls = self.nulls(field, cast, self.clock(), how.unset_is_null);
                is_nullable = nulls.are_possible();
                self.cast(field, cast, nulls, self.clock(), place)
            }
            (message, _) => {
                let typed = self.value(field, is_nullable, selection, place)?;
                is_nullable &= message.is_some() || self.mapping.defaults != Defaults::Fill;
                typed
            }
        };
        let mut metadata = HashMap::from([(names::FIELD_NUMBER.to_owned(), field.number().to_string())]);
        let cast = how.cast.map(|cast| cast.to_string()).or_else(|| how.text.map(|_| "text".to_owned()));
        metadata.extend(cast.map(|cast| (names::CAST.to_owned(), cast)));
        metadata.extend(how.name.as_ref().map(|_| (names::FIELD_NAME.to_owned(), name.to_owned())));
        let arrow_field = ArrowField::new(how.name.as_deref().unwrap_or(name), data_type, is_nullable);
        Ok(Member { field: arrow_field.with_metadata(metadata), feed: Feed::Field(field.clone()), column })
    }

    /// The column for single values of `field`: itself, or the items of its list.
    pub fn value(
        &mut self,
        field: &Field,
        is_nullable: bool,
        selection: &Selection,
        place: &Place,
    ) -> Result<Typed, SchemaError> {
        let how = self.overrides.of(field, place);
        if let Some(cast) = how.cast.filter(|cast| cast.is_scalar()) {
            self.count_column()?;
            let nulls = if is_nullable { Nulls::Absent } else { Nulls::Never };
            return Ok(self.cast(field, cast, nulls, self.clock(), place));
        }
        let Some(message) = field.message_type() else {
            self.count_column()?;
            return Ok(self.scalar(field, is_nullable, place));
        };
        self.check_depth(&message, place)?;
        // A message that is selected in part is a struct, whatever its type.
        let is_whole = selection.0.is_empty();
        let repeats = self.enclosing.iter().filter(|&outer| *outer == message).count();
        let unit = self.mapping.time_unit.into();
        let typed = match message.well_known().filter(|_| is_whole && self.mapping.well_known == WellKnown::Convert) {
            _ if how.cast == Some(Cast::Json) && !is_whole => {
                return Err(self.overrides.refuse(place, "the message is selected in part, and JSON holds it whole"));
            }
            _ if how.cast == Some(Cast::Json) => self.encoded(message, is_nullable, place, true),
            _ if let Some(new) = how.text => {
                let store = new(&message, &place.path, self.levels(place), self.mapping.unknown);
                self.relayout(Column::new(store, is_nullable), true)
            }
            Some(WellKnownType::Timestamp) => {
                self.time(&message, is_nullable, place, DataType::Timestamp(unit, Some("UTC".into())))
            }
            Some(WellKnownType::Duration) => self.time(&message, is_nullable, place, DataType::Duration(unit)),
            Some(WellKnownType::Wrapper) => {
                let table = self.table_of(&message, place, self.plain_members(&message, place));
                let data_type = table.fields()[0].data_type().clone();
                (struct_of(table, is_nullable).0.then(Unwrap), data_type)
            }
            Some(WellKnownType::Struct | WellKnownType::Value | WellKnownType::ListValue) => {
                self.encoded(message, is_nullable, place, true)
            }
            _ if is_whole && repeats > self.mapping.recursion => {
                self.encoded(message, is_nullable, place, self.mapping.recursive_as == RecursiveAs::Json)
            }
            _ => match self.table(&message, selection, place)? {
                table if table.columns.is_empty() => {
                    (struct_of(table, is_nullable).0.then(WasPresent), DataType::Boolean)
                }
                table if message.fields().len() > 0 => return Ok(struct_of(table, is_nullable)),
                table => struct_of(table, is_nullable),
            },
        };
        self.count_column()?;
        Ok(typed)
    }

    /// Fails if a column for `message` at `place` would be nested too deep.
    pub fn check_depth(&self, message: &MessageType, place: &Place) -> Result<(), SchemaError> {
        if place.depth() > self.mapping.max_depth.max(wire::DEFAULT_MAX_DEPTH) {
            let why = format!("the columns of {} nest deeper than the limit (`with_max_depth`)", message.full_name());
            return Err(SchemaError::new(SchemaErrorKind::Limit, why));
        }
        Ok(())
    }

    pub fn count_column(&mut self) -> Result<(), SchemaError> {
        self.columns += 1;
        if self.columns > self.mapping.max_columns {
            let limit = self.mapping.max_columns;
            let why = format!(
                "the message expands to more than {limit} columns (`with_max_columns`); choose some with `with_select`"
            );
            return Err(SchemaError::new(SchemaErrorKind::Limit, why));
        }
        Ok(())
    }

    /// The scalar fields of a well-known type, by number, with zero for an absent one.
    pub fn plain_members(&self, message: &MessageType, place: &Place) -> Vec<Member> {
        let member = |field: Field| {
            let (column, data_type) = self.scalar(&field, false, &place.of(&field));
            Member { field: ArrowField::new(field.name(), data_type, false), feed: Feed::Field(field), column }
        };
        (1..).map_while(|number| message.field_by_number(number)).map(member).collect()
    }

    pub fn time(&self, message: &MessageType, is_nullable: bool, place: &Place, data_type: DataType) -> Typed {
        let (parts, _) = struct_of(self.table_of(message, place, self.plain_members(message, place)), is_nullable);
        (parts.then(Time { data_type: data_type.clone(), path: place.path.clone() }), data_type)
    }

    pub fn encoded(&self, message: MessageType, is_nullable: bool, place: &Place, as_json: bool) -> Typed {
        let store =
            Encoded::new(message, place.path.clone(), self.levels(place), as_json, is_nullable, self.mapping.unknown);
        self.relayout(Column::new(Store::Encoded(Box::new(store)), is_nullable), as_json)
    }

    pub fn scalar(&self, field: &Field, is_nullable: bool, place: &Place) -> Typed {
        let is_filled = is_nullable && self.mapping.defaults == Defaults::Fill;
        let column = |store| match Column::new(store, is_nullable) {
            column if is_filled => column.then(Fill(field.clone())),
            column => column,
        };
        if matches!(field.kind(), Kind::String | Kind::Bytes) {
            let text = self.text_rule(field).map(|rule| Text { rule, path: place.path.clone() });
            let is_text = text.is_some();
            return match self.mapping.strings {
                Strings::View if !is_filled => (column(Store::Views(Views::new(text))), layout(Strings::View, is_text)),
                _ => self.relayout(column(Store::Bytes(Bytes::new(text))), is_text),
            };
        }
        let (column, data_type) =
            (column(Store::Numbers(Numbers::new(field.kind()))), Numbers::data_type(field.kind()));
        match (field.enum_type(), self.mapping.enums, Widen::data_type(&data_type)) {
            (Some(listed), Enums::Name, _) => self.relayout(column.then(Names::new(listed.values(), false)), true),
            (Some(listed), Enums::Dictionary, _) => {
                let data_type = DataType::Dictionary(Box::new(DataType::Int32), Box::new(DataType::Utf8));
                (column.then(Names::new(listed.values(), true)), data_type)
            }
            (.., Some(wide)) if self.mapping.unsigned == Unsigned::Widen => (column.then(Widen), wide),
            _ => (column, data_type),
        }
    }

    fn text_rule(&self, field: &Field) -> Option<TextRule> {
        match self.mapping.invalid_utf8 {
            _ if field.kind() != Kind::String => None,
            _ if field.checks_utf8() => Some(TextRule::Checked),
            InvalidUtf8::Error => Some(TextRule::Unchecked),
            InvalidUtf8::Replace => Some(TextRule::Replace),
            InvalidUtf8::Binary => None,
        }
    }

    /// Gives a column of Utf8 or Binary the chosen layout.
    pub fn relayout(&self, column: Column, is_text: bool) -> Typed {
        let strings = self.mapping.strings;
        (if strings == Strings::Standard { column } else { column.then(Relayout(strings)) }, layout(strings, is_text))
    }
}

pub(crate) fn struct_of(table: Table, is_nullable: bool) -> Typed {
    let data_type = DataType::Struct(table.fields().clone());
    (Column::new(Store::Nested(Box::new(table)), is_nullable), data_type)
}

/// Fails if two columns of `owner` would have one name.
pub(crate) fn refuse_clashes<'a>(names: impl IntoIterator<Item = &'a String>, owner: &str) -> Result<(), SchemaError> {
    let mut seen = HashSet::new();
    match names.into_iter().find(|&name| !seen.insert(name)) {
        Some(name) => {
            let why = format!(
                "{owner} would have two columns named {name:?}; leave one out with `with_select`, give it another name with `with_rename`, or drop the option that adds it"
            );
            Err(SchemaError::new(SchemaErrorKind::Mismatch, why))
        }
        None => Ok(()),
    }
}
