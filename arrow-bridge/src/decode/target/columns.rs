//! The column that turns a list, a map or a message into the type that the table wants.

use arrow_schema::{DataType, Field as ArrowField, FieldRef};
use zeroparser::internal::WellKnownType;
use zeroparser::{Field, Kind, MessageType, SchemaError};

use super::calendar::{Date, TimeOfDay};
use super::checked::Cast;
use super::fitter::{Fitter, Wanted, mismatch};
use super::shape::Shape;
use super::text;
use crate::decode::column::Column;
use crate::decode::convert::{Unwrap, WasPresent};
use crate::decode::list::List;
use crate::decode::plan::{key_and_value, struct_of};
use crate::decode::store::Store;
use crate::decode::table::{Feed, Member, Required};
use crate::encode::extensions;
use crate::names::{CAST, wrapped};
use crate::{Defaults, TimeUnit};

/// A column and, if a message must have its field, what is wrong with one that doesn't.
pub(super) type Planned = (Column, Option<String>);

/// What a value that is not on the wire stands for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Absent {
    /// The field has presence.
    Null,
    /// The field's declared default, under `--defaults fill`.
    Default,
    /// Zero or empty, which is also how a field without presence says that it isn't set.
    Unset,
    /// Zero or empty, as a map's key or value. A list's item is never absent.
    Zero,
}

impl Wanted<'_> {
    /// Names a column inside this one, for a field at the same place or at `part`.
    fn inner<'a>(&self, field: &'a ArrowField, part: Option<&Field>) -> Wanted<'a> {
        let place = part.map_or_else(|| self.place.clone(), |part| self.place.of(part));
        Wanted { field, column: self.column.clone(), place }
    }

    pub(super) fn refuse(&self, field: &Field) -> SchemaError {
        let single =
            field.message_type().map_or_else(|| field.kind().to_string(), |message| message.full_name().to_owned());
        let (column, to, path) = (&self.column, self.field.data_type(), &self.place.path);
        let what = match () {
            () if field.is_map() => "a map".to_owned(),
            () if field.is_repeated() => format!("repeated {single}"),
            () => single,
        };
        mismatch(format!("column {column:?} wants {to}, and the field {path} is {what}, which doesn't convert to that"))
    }

    pub(super) fn null_is_refused(&self) -> String {
        format!("the field is absent, and column {:?} is NOT NULL", self.column)
    }
}

impl Fitter<'_, '_> {
    pub(super) fn field(&mut self, field: &Field, wanted: &Wanted) -> Result<Planned, SchemaError> {
        let cast = self.planner.overrides.of(field, &wanted.place).cast;
        // The column's values, and whoever encodes them again, follow the cast that made it.
        if let Some(stored) = wanted.field.metadata().get(CAST).filter(|stored| stored.parse().ok() != cast) {
            let (column, path) = (&wanted.column, &wanted.place.path);
            return Err(mismatch(format!("column {column:?} was made by a cast; give `with_cast({path}={stored})`")));
        }
        let is_cast_to_map = cast == Some(crate::Cast::Map);
        match (wanted.field.data_type(), field.message_type()) {
            (DataType::Map(entries, false), Some(entry)) if field.is_map() || is_cast_to_map => {
                self.map(field, &entry, entries, wanted)
            }
            _ if is_cast_to_map => Err(self.unsuited(wanted)),
            _ if field.is_map() => Err(wanted.refuse(field)),
            (to @ (DataType::List(item) | DataType::LargeList(item)), _) if field.is_repeated() => {
                let (items, _) = self.value(field, Absent::Zero, &wanted.inner(item, None))?;
                let list = List::new(field, wanted.place.path.clone(), items, item.clone(), None);
                Ok((Column::new(Store::Nested(Box::new(list)), false).then(Cast(to.clone())), None))
            }
            _ if field.is_repeated() => Err(wanted.refuse(field)),
            _ if !field.has_presence() => self.value(field, Absent::Unset, wanted),
            (_, None) if self.planner.mapping.defaults == Defaults::Fill => self.value(field, Absent::Default, wanted),
            (_, None) if self.planner.mapping.fills_not_null && !wanted.field.is_nullable() => {
                self.value(field, Absent::Default, wanted)
            }
            _ => self.value(field, Absent::Null, wanted),
        }
    }

    fn map(
        &mut self,
        field: &Field,
        entry: &MessageType,
        entries: &FieldRef,
        wanted: &Wanted,
    ) -> Result<Planned, SchemaError> {
        let (parts, is_well_formed) = match entries.data_type() {
            DataType::Struct(parts) => (parts, parts.len() == 2 && !parts[0].is_nullable() && !entries.is_nullable()),
            _ => return Err(wanted.refuse(field)),
        };
        if !is_well_formed {
            return Err(wanted.refuse(field));
        }
        let (mut members, mut required) = (Vec::new(), Vec::new());
        for (column, part) in parts.iter().zip(key_and_value(entry).into_iter().flatten()) {
            let inner = wanted.inner(column, Some(&part));
            let is_cast = self.planner.overrides.of(&part, &inner.place).cast.is_some();
            if members.is_empty() && !is_cast && super::scalars::merges_values(part.kind(), column.data_type()) {
                let (name, to) = (&wanted.column, column.data_type());
                return Err(mismatch(format!("column {name:?}: different keys could become the same {to}")));
            }
            let (planned, if_absent) = match members.is_empty() || field.is_map() {
                true => self.value(&part, Absent::Zero, &inner)?,
                false => self.field(&part, &inner)?,
            };
            required.extend(if_absent.map(|cause| Required::new(members.len(), &inner.place.path, cause)));
            members.push(Member { field: column.as_ref().clone(), feed: Feed::Field(part), column: planned });
        }
        Ok((self.planner.map_of(field, members, required, entries, &wanted.place)?, None))
    }

    /// The column for single values of `field`.
    fn value(&mut self, field: &Field, absent: Absent, wanted: &Wanted) -> Result<Planned, SchemaError> {
        if let Some(why) = wanted.field.extension_type_name().and_then(|name| extensions::refusal(name, field)) {
            return Err(mismatch(format!("column {:?} {why}", wanted.column)));
        }
        if let Some(cast) = self.planner.overrides.of(field, &wanted.place).cast {
            return self.cast(field, cast, absent, wanted);
        }
        let Some(message) = field.message_type() else {
            self.planner.count_column()?;
            self.note_time_unit(wanted);
            return self.scalar(field, absent, wanted);
        };
        self.planner.check_depth(&message, &wanted.place)?;
        let is_nullable = absent == Absent::Null && wanted.field.is_nullable();
        let (column, if_empty) = self.message(field, &message, is_nullable, wanted)?;
        Ok(match absent {
            Absent::Null => (column, (!is_nullable).then(|| wanted.null_is_refused())),
            _ => (column, if_empty),
        })
    }

    /// Whoever gives a unit beside a target may mean it for the integers that become times.
    fn note_time_unit(&mut self, wanted: &Wanted) {
        let to = wanted.field.data_type();
        let is_time = to.is_temporal() && !matches!(to, DataType::Date32 | DataType::Date64);
        if is_time && self.planner.mapping.time_unit != TimeUnit::default() {
            self.warnings.push(format!(
                "column {:?} takes the integers of {} as microseconds, whatever `with_time_unit` says; \
                 give their unit with `with_cast`",
                wanted.column, wanted.place.path
            ));
        }
    }

    /// The second part of the result says what is wrong with an empty message.
    fn message(
        &mut self,
        field: &Field,
        message: &MessageType,
        is_nullable: bool,
        wanted: &Wanted,
    ) -> Result<Planned, SchemaError> {
        let (to, place) = (wanted.field.data_type(), &wanted.place);
        if let DataType::Struct(columns) = to {
            let (table, sources) = self.table(message, columns, &format!("{}.", wanted.column), place)?;
            let if_empty = table.required.first().map(|required| required.cause().to_owned());
            return Ok((struct_of(table, is_nullable).0.then(Shape::new(columns.clone(), sources)), if_empty));
        }
        let has = |kinds: &[Kind]| {
            let kind =
                |number| message.field_by_number(number).filter(|field| !field.is_repeated()).map(|field| field.kind());
            message.fields().len() == kinds.len()
                && (1..).zip(kinds).all(|(number, &expected)| kind(number) == Some(expected))
        };
        let is = |name: &str, kinds: &[Kind]| message.full_name() == name && has(kinds);
        if let Some(value) = wrapped(message) {
            let plain = wanted.field.clone().with_nullable(true);
            let (column, if_empty) = self.value(&value, Absent::Zero, &wanted.inner(&plain, Some(&value)))?;
            let member = Member { field: plain, feed: Feed::Field(value), column };
            let mut table = self.planner.table_of(message, place, vec![member]);
            table.required.extend(if_empty.clone().map(|cause| Required::new(0, &place.path, cause)));
            return Ok((struct_of(table, is_nullable).0.then(Unwrap), if_empty));
        }

        self.planner.count_column()?;
        let planner = &*self.planner;
        let parts =
            || struct_of(planner.table_of(message, place, planner.plain_members(message, place)), is_nullable).0;
        let column = match (message.well_known(), to) {
            (Some(WellKnownType::Timestamp), DataType::Timestamp(..))
            | (Some(WellKnownType::Duration), DataType::Duration(_)) => {
                planner.time(message, is_nullable, place, to.clone()).0
            }
            (_, DataType::Date32 | DataType::Date64) if is("google.type.Date", &[Kind::Int32; 3]) => {
                let date = Date::new(wanted);
                let if_empty = date.refusal([0; 3]);
                return Ok((parts().then(date).then(Cast(to.clone())), Some(if_empty)));
            }
            (_, DataType::Time32(_) | DataType::Time64(_)) if is("google.type.TimeOfDay", &[Kind::Int32; 4]) => {
                parts().then(TimeOfDay::new(wanted).ok_or_else(|| wanted.refuse(field))?)
            }
            (_, DataType::Boolean) if has(&[]) => parts().then(WasPresent),
            _ if text::is_text(to) || text::is_binary(to) => {
                planner.encoded(message.clone(), is_nullable, place, text::is_text(to)).0.then(Cast(to.clone()))
            }
            _ => return Err(wanted.refuse(field)),
        };
        Ok((column, None))
    }
}
