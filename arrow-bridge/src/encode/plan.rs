//! Choosing a writer for each column, or saying why there is none.

use arrow_schema::{DataType, Fields, TimeUnit};
use zeroparser::internal::WellKnownType;
use zeroparser::{Field, Kind, MessageType, SchemaError};

use super::EncoderBuilder;
use super::casts::{Digits, stored_cast};
use super::embedded::Embedded;
use super::extensions::{self, UUID, UuidText};
use super::field::{Member, Need, Source};
use super::lists::{List, Packed, element_of};
use super::matching::{Column, Holder, Matches, Notes, match_columns, mismatch};
use super::message::{Marker, Message, Wrapper};
use super::numbers::{Numbers, is_integer, is_whole};
use super::oneof::{Alternative, Oneof};
use super::output::{Envelope, Runs};
use super::overlaps::Overlaps;
use super::rows::plain_type;
use super::scaled::{DecimalText, is_time};
use super::texts::{Text, is_binary, is_text};
use super::time::Time;
use super::value::{Never, TooDeep, Value};
use crate::Cast;
use crate::names::{UNKNOWN, wrapped};

pub(super) struct Planner<'a> {
    options: &'a EncoderBuilder,
    time_unit: Option<TimeUnit>,
    checks_required: bool,
    notes: Notes,
}

/// A field at its place in the table.
#[derive(Clone, Copy)]
struct Site<'a> {
    field: &'a Field,
    /// The column's path from the table.
    label: &'a str,
    /// How many levels the field's own message lies below the row.
    depth: usize,
    envelope: Envelope,
    /// What the decoder cast the field to.
    cast: Option<Cast>,
    /// The name of the column's Arrow extension type.
    extension: Option<&'a str>,
}

impl<'a> Site<'a> {
    /// Takes on the extension type of `column`, if the field can hold that.
    fn holding(self, column: &'a arrow_schema::Field) -> Result<Self, SchemaError> {
        let extension = column.extension_type_name();
        match extension.and_then(|name| extensions::refusal(name, self.field)) {
            Some(why) => Err(mismatch(format!("column {:?} {why}", self.label))),
            None => Ok(Self { extension, ..self }),
        }
    }
}

impl<'a> Planner<'a> {
    pub fn new(options: &'a EncoderBuilder) -> Self {
        Self { options, time_unit: options.time_unit.map(Into::into), checks_required: true, notes: Notes::default() }
    }

    pub fn into_notes(self) -> Notes {
        self.notes
    }

    pub fn root(&mut self, columns: &Fields) -> Result<Message, SchemaError> {
        let message = &self.options.message;
        let matches = match_columns(message, &Column::all(columns), "", self.options, &mut self.notes)?;
        // A table that keeps unknown fields is a copy of records, and gives back incomplete ones too.
        self.checks_required = matches.unknown.is_none();
        self.message(message, &matches, "", 0, Envelope::default())
    }

    fn message(
        &mut self,
        message: &MessageType,
        matches: &Matches,
        path: &str,
        depth: usize,
        envelope: Envelope,
    ) -> Result<Message, SchemaError> {
        let mut fields: Vec<_> = message.fields().collect();
        fields.sort_by_key(Field::number);
        let (mut members, mut written, mut oneofs) = (Vec::new(), Vec::new(), Vec::new());
        for field in &fields {
            let holder = matches.fields.get(&field.number());
            let name = holder.map_or(field.name(), Holder::name);
            let oneof = field.oneof().map(|oneof| join_oneof(&mut oneofs, oneof, field, holder));
            let need = match field.has_presence() {
                _ if field.is_required() && self.checks_required => Need::Required,
                true => Need::Optional,
                false => Need::Implicit,
            };
            let envelope = Envelope::new(field, message.is_message_set());
            let label = &format!("{path}{name}");
            let cast = match holder {
                Some(Holder::Column(column)) => stored_cast(column.field, label)?,
                _ => None,
            };
            let place = Site { field, label, depth, envelope, cast, extension: None };
            let source = match holder {
                Some(Holder::Column(column)) => self.column(place, column)?,
                Some(Holder::Flattened(_, leaves)) => self.flattened(place, leaves)?,
                None if need == Need::Required => Source::Missing,
                None => continue,
            };
            members.push(Member { name: name.into(), source, need, oneof });
            written.push(field);
        }
        for oneof in &mut oneofs {
            if let Some(column) = matches.cases.get(&oneof.name) {
                require_type(column, path, is_text, "the name of a oneof's member")?;
                oneof.case = Some(column.index);
            }
        }
        let Some(column) = &matches.unknown else { return Ok(Message::new(members, oneofs, envelope)) };
        require_type(column, path, is_binary, "unknown fields")?;
        let levels = self.options.max_depth - depth;
        let source = Source::Staged(column.index, Box::new(Embedded::unknown_fields(message, levels)));
        members.push(Member { name: UNKNOWN.into(), source, need: Need::Optional, oneof: None });
        let overlaps = Overlaps::new(message, &written, column.index, levels);
        Ok(Message::new(members, oneofs, envelope).with_overlaps(overlaps))
    }

    /// The message that the field at `place` holds, from the columns of its fields.
    fn child(&mut self, place: Site, message: &MessageType, columns: &[Column]) -> Result<Message, SchemaError> {
        let path = format!("{}.", place.label);
        let matches = match_columns(message, columns, &path, self.options, &mut self.notes)?;
        self.message(message, &matches, &path, place.depth + 1, place.envelope)
    }

    /// What an integer field counts, should its column hold times.
    fn unit_of(&self, place: Site) -> Option<TimeUnit> {
        match place.cast {
            Some(Cast::Timestamp(unit)) => Some(unit.into()),
            _ => self.time_unit,
        }
    }

    fn too_deep(&self, place: Site) -> Option<TooDeep> {
        (place.depth >= self.options.max_depth).then_some(TooDeep(self.options.max_depth))
    }

    fn flattened(&mut self, place: Site, leaves: &[Column]) -> Result<Source, SchemaError> {
        let message = place.field.message_type().expect("only messages are matched as flattened");
        let message = match self.too_deep(place) {
            Some(too_deep) => Err(too_deep),
            None => Ok(Box::new(self.child(place, &message, leaves)?)),
        };
        Ok(Source::Flattened(leaves.iter().map(|leaf| leaf.index).collect(), message))
    }

    fn column(&mut self, place: Site, column: &Column) -> Result<Source, SchemaError> {
        self.source(place.holding(column.field)?, column.index, column.field.data_type())
    }

    fn source(&mut self, place: Site, column: usize, data_type: &DataType) -> Result<Source, SchemaError> {
        let (field, data_type) = (place.field, plain_type(data_type));
        if field.is_repeated() && !data_type.is_null() {
            return Ok(Source::Staged(column, self.list(place, data_type)?));
        }
        // A oneof must see what each of its members would write.
        if field.oneof().is_none()
            && !matches!(place.cast, Some(Cast::Hex | Cast::Uuid))
            && place.extension != Some(UUID)
        {
            if let Some(numbers) = Numbers::new(field, data_type, self.unit_of(place)) {
                return Ok(Source::Number(column, numbers));
            }
            if let Some(text) = Text::new(field, data_type) {
                return Ok(Source::Text(column, text));
            }
        }
        Ok(Source::Staged(column, self.value(place, data_type)?))
    }

    fn list(&mut self, place: Site, data_type: &DataType) -> Result<Box<dyn Value>, SchemaError> {
        let Some(element) = element_of(data_type) else {
            return Err(unsuited(place, data_type, if place.field.is_map() { "a map" } else { "a list" }));
        };
        let (place, element) = (place.holding(element)?, plain_type(element.data_type()));
        if let Some(numbers) =
            Numbers::new(place.field, element, self.unit_of(place)).filter(|_| place.field.is_packed())
        {
            return Ok(Box::new(Packed { numbers, envelope: place.envelope }));
        }
        let element = match (place.field.message_type(), element) {
            (Some(entry), DataType::Struct(columns)) if place.field.is_map() && self.too_deep(place).is_none() => {
                Box::new(self.entry(place, &entry, columns, matches!(data_type, DataType::Map(..)))?)
            }
            (_, DataType::Struct(_) | DataType::Null) => self.value(place, element)?,
            _ if place.field.is_map() => return Err(unsuited(place, data_type, "a map")),
            _ => self.value(place, element)?,
        };
        Ok(Box::new(List { element, is_map: place.field.is_map() }))
    }

    /// Arrow leaves the names in a Map free. In a list of structs they say which is the key.
    fn entry(
        &mut self,
        place: Site,
        entry: &MessageType,
        columns: &Fields,
        by_position: bool,
    ) -> Result<Message, SchemaError> {
        let (path, columns) = (format!("{}.", place.label), Column::all(columns));
        let matches = if by_position {
            Matches { fields: (1..).zip(columns.into_iter().map(Holder::Column)).collect(), ..Matches::default() }
        } else {
            match_columns(entry, &columns, &path, self.options, &mut self.notes)?
        };
        let incomplete = || mismatch(format!("column {:?} must hold structs of key and value alone", place.label));
        if matches.unknown.is_some() {
            return Err(incomplete());
        }
        let mut members = Vec::new();
        for field in (1..=2).filter_map(|number| entry.field_by_number(number)) {
            let Some(Holder::Column(column)) = matches.fields.get(&field.number()) else {
                return Err(incomplete());
            };
            let (label, envelope) = (&format!("{path}{}", column.name), Envelope::new(&field, false));
            let cast = stored_cast(column.field, label)?;
            let place = Site { field: &field, label, depth: place.depth + 1, envelope, cast, extension: None };
            let source = self.column(place, column)?;
            members.push(Member { name: column.name.into(), source, need: Need::Entry, oneof: None });
        }
        Ok(Message::new(members, Vec::new(), place.envelope))
    }

    /// The writer of a singular field, or of each element of a repeated one.
    fn value(&mut self, place: Site, data_type: &DataType) -> Result<Box<dyn Value>, SchemaError> {
        if data_type.is_null() {
            return Ok(Box::new(Never));
        }
        if let Some(message) = place.field.message_type() {
            return self.message_value(place, &message, data_type);
        }
        if let Some(numbers) = Numbers::new(place.field, data_type, self.unit_of(place)) {
            return Ok(Box::new(numbers));
        }
        let needed = match place.field.kind() {
            Kind::Bytes if is_text(data_type) && matches!(place.cast, Some(Cast::Hex | Cast::Uuid)) => {
                let omits_empty = !place.field.has_presence() && !place.field.is_repeated();
                let is_uuid = place.cast == Some(Cast::Uuid);
                return Ok(Box::new(Digits { envelope: place.envelope, is_uuid, omits_empty }));
            }
            Kind::String if data_type.is_decimal() => return Ok(Box::new(DecimalText(place.envelope))),
            Kind::String if place.extension == Some(UUID) && *data_type == DataType::FixedSizeBinary(16) => {
                return Ok(Box::new(UuidText(place.envelope)));
            }
            Kind::String | Kind::Bytes => "text or binary",
            Kind::Bool => "Boolean",
            Kind::Enum => "text or integers",
            kind if is_integer(kind) && is_time(data_type) => "integers, or `with_time_unit` to say what it counts",
            _ => "integers or floats",
        };
        Ok(Box::new(Text::new(place.field, data_type).ok_or_else(|| unsuited(place, data_type, needed))?))
    }

    fn message_value(
        &mut self,
        place: Site,
        message: &MessageType,
        data_type: &DataType,
    ) -> Result<Box<dyn Value>, SchemaError> {
        if let Some(too_deep) = self.too_deep(place) {
            return Ok(Box::new(too_deep));
        }
        let (known, envelope) = (message.well_known(), place.envelope);
        if let Some(time) = known.and_then(|known| Time::new(known, data_type, envelope)) {
            return Ok(Box::new(time));
        }
        if let DataType::Struct(columns) = data_type {
            return Ok(Box::new(self.child(place, message, &Column::all(columns))?));
        }
        if let Some(field) = &wrapped(message).filter(|_| place.cast != Some(Cast::Json)) {
            let source = self.source(Site { field, envelope: Envelope::new(field, false), ..place }, 0, data_type)?;
            let value = Member { name: String::new(), source, need: Need::Implicit, oneof: None };
            return Ok(Box::new(Wrapper(Message::new(vec![value], Vec::new(), envelope))));
        }
        let depth_left = self.options.max_depth - place.depth - 1;
        Ok(match (known, data_type) {
            (Some(known @ (WellKnownType::Timestamp | WellKnownType::Duration)), _) if is_whole(data_type) => {
                let unit = self.time_unit.ok_or_else(|| {
                    let (label, name) = (place.label, message.full_name());
                    mismatch(format!(
                        "column {label:?} holds a {name} as plain integers; give their unit with `with_time_unit`"
                    ))
                })?;
                Box::new(Time::counted(known, unit, envelope))
            }
            (_, DataType::Boolean) if message.fields().len() == 0 => Box::new(Marker(envelope)),
            _ if is_text(data_type) || is_binary(data_type) => {
                Box::new(Embedded::message(message, envelope, depth_left, self.checks_required, is_text(data_type)))
            }
            (Some(WellKnownType::Timestamp), _) => return Err(unsuited(place, data_type, "Timestamp")),
            (Some(WellKnownType::Duration), _) => return Err(unsuited(place, data_type, "Duration")),
            _ => return Err(unsuited(place, data_type, "a struct, its encoded bytes or its ProtoJSON")),
        })
    }
}

/// Adds `field` to the oneof `name`, and gives the oneof's position and the field's in it.
fn join_oneof(oneofs: &mut Vec<Oneof>, name: &str, field: &Field, holder: Option<&Holder>) -> (usize, usize) {
    let index = oneofs.iter().position(|oneof| oneof.name == name).unwrap_or_else(|| {
        oneofs.push(Oneof { name: name.into(), case: None, members: Vec::new() });
        oneofs.len() - 1
    });
    let mut filler = Runs::default();
    if let Some(numbers) = Numbers::new(field, &DataType::Int64, None) {
        numbers.push(vec![field.default_bits()], &mut filler);
    } else if field.message_type().is_none() {
        filler.push(Envelope::new(field, false), field.default_bytes());
    }
    let (members, column_name) = (&mut oneofs[index].members, holder.map(|holder| holder.name().into()));
    members.push(Alternative { field_name: field.name().into(), column_name, filler: filler.bytes });
    (index, members.len() - 1)
}

fn require_type(column: &Column, path: &str, suits: fn(&DataType) -> bool, content: &str) -> Result<(), SchemaError> {
    let data_type = plain_type(column.field.data_type());
    if suits(data_type) || data_type.is_null() {
        return Ok(());
    }
    Err(mismatch(format!("column {:?} is {data_type}, which can't hold {content}", format!("{path}{}", column.name))))
}

fn unsuited(place: Site, data_type: &DataType, needed: &str) -> SchemaError {
    let Site { field, label, .. } = place;
    let found = match data_type {
        DataType::Struct(_) => "a struct".into(),
        _ => data_type.to_string(),
    };
    mismatch(format!("column {label:?} holds {found}, but the field {} needs {needed}", field.full_name()))
}
