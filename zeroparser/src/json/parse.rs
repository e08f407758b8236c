//! Turns ProtoJSON into wire bytes.

use std::collections::HashSet;

use super::syntax::{Json, Member};
use super::{any_type, descend, is_null_value, number, otlp, special_form, text, time, unknown_name};
use crate::schema::tables::{EnumDef, FieldDef, MessageDef, Tables, WellKnownType};
use crate::wire::envelope::{Envelope, write_bytes, write_number, write_tag};
use crate::wire::{self, WireType, write_varint};
use crate::{Error, ErrorKind, Kind, MessageType};

/// Encodes ProtoJSON as protobuf, with fields in the order of their numbers.
///
/// A key may be a field's JSON name or its declared name. Integers are read exactly, whether quoted
/// or not. A repeated key, two members of one oneof and a missing `required` field are errors.
/// The trace and span ids of OpenTelemetry's messages may be hex, as OTLP writes them.
///
/// ```
/// # use zeroparser::{JsonParser, Schema};
/// # let schema = Schema::from_sources([("a.proto", "syntax = 'proto3'; message Item { int64 unit_price = 1; }")])?;
/// let parser = JsonParser::new(&schema.message("Item")?);
/// let mut wire = Vec::new();
/// parser.parse(br#"{"unitPrice": "42"}"#, &mut wire)?;
/// assert_eq!(wire, b"\x08\x2a");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct JsonParser {
    root: MessageType,
    ignores_unknown: bool,
    checks_required: bool,
    max_depth: usize,
}

impl JsonParser {
    /// A parser for messages of this type.
    pub fn new(message: &MessageType) -> Self {
        Self {
            root: message.clone(),
            ignores_unknown: false,
            checks_required: true,
            max_depth: wire::DEFAULT_MAX_DEPTH,
        }
    }

    /// Skips keys and enum values that the schema lacks. By default they are errors.
    pub fn with_ignore_unknown(mut self, ignore: bool) -> Self {
        self.ignores_unknown = ignore;
        self
    }

    /// Sets whether a missing `required` field is an error.
    pub fn with_required_check(mut self, check: bool) -> Self {
        self.checks_required = check;
        self
    }

    /// Sets the levels of nesting allowed below the root, counted as on the wire and through each
    /// `Any`: 100 by default, and 500 at most.
    pub fn with_max_depth(mut self, levels: usize) -> Self {
        self.max_depth = levels.min(wire::DEEPEST);
        self
    }

    /// Appends the encoding of one JSON document. On an error, `out` is left as it was and the
    /// error's offset is into `json`.
    pub fn parse(&self, json: &[u8], out: &mut Vec<u8>) -> Result<(), Error> {
        let (json, start) = (Json::of_document(json)?, out.len());
        let mut writer = Writer { options: self, tables: &self.root.tables, out };
        writer.message(self.root.def(), json, self.max_depth).inspect_err(|_| out.truncate(start))
    }
}

/// What became of one value.
#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    Written,
    /// It was written, but a field without presence would leave it out.
    Zero,
    /// An unknown enum value, ignored as asked.
    Skipped,
}

impl Outcome {
    fn of(is_zero: bool) -> Self {
        if is_zero { Self::Zero } else { Self::Written }
    }
}

struct Writer<'a> {
    options: &'a JsonParser,
    tables: &'a Tables,
    out: &'a mut Vec<u8>,
}

impl Writer<'_> {
    fn message(&mut self, message: &MessageDef, json: Json, levels: usize) -> Result<(), Error> {
        match special_form(message) {
            None => self.members(message, json, json.members()?, levels),
            Some(WellKnownType::Any) => self.any(json, levels),
            Some(known @ (WellKnownType::Timestamp | WellKnownType::Duration)) => self.time(known, json),
            Some(WellKnownType::FieldMask) => self.field_mask(json),
            Some(WellKnownType::Value) => {
                let rank = match json.first_byte() {
                    b'n' => 0,
                    b'"' => 2,
                    b't' | b'f' => 3,
                    b'{' => 4,
                    b'[' => 5,
                    _ => 1,
                };
                self.field(&message.fields[rank], json, levels).map(drop)
            }
            Some(_) => self.field(&message.fields[0], json, levels).map(drop),
        }
    }

    fn members(
        &mut self,
        message: &MessageDef,
        object: Json,
        members: Vec<Member>,
        levels: usize,
    ) -> Result<(), Error> {
        let mut ranked = self.rank(message, members)?;
        let mut cases = Vec::new();
        ranked.retain(|&(rank, value)| !value.is_null() || self.holds_null(&message.fields[rank as usize]));
        let mut required = message.json_names().required.iter().peekable();
        for (rank, value) in ranked {
            let field = &message.fields[rank as usize];
            if self.field(field, value, levels).map_err(|error| error.within(&field.name))? != Outcome::Skipped {
                required.next_if_eq(&&rank);
                cases.extend(field.oneof.map(|oneof| (oneof, field, value)));
            }
        }
        if let Some(&rank) = required.next().filter(|_| self.options.checks_required) {
            let error = Error::new(ErrorKind::MissingRequired, "the required field is missing");
            return Err(error.at(object.offset).within(&message.fields[rank as usize].name));
        }
        check_oneofs(message, cases)
    }

    /// Each known member's value with its field's rank, sorted by that.
    fn rank<'j>(&self, message: &MessageDef, members: Vec<Member<'j>>) -> Result<Vec<(u32, Json<'j>)>, Error> {
        let mut ranked = Vec::with_capacity(members.len());
        for (key, value) in members {
            let name = key.string()?;
            match message.json_names().ranks.get(&*name) {
                Some(&rank) => ranked.push((rank, value)),
                None if self.options.ignores_unknown => {}
                None => {
                    let known = message.fields.iter().map(|field| &*field.json_name);
                    return Err(unknown_name(message, &name, known).at(key.offset));
                }
            }
        }
        ranked.sort_by_key(|member| member.0);
        match ranked.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            Some(&[_, (rank, value)]) => {
                Err(value.error("the field is given twice").within(&message.fields[rank as usize].name))
            }
            _ => Ok(ranked),
        }
    }

    /// Whether `null` is a value of the field. For all others it means absence.
    fn holds_null(&self, field: &FieldDef) -> bool {
        match field.kind {
            _ if field.is_repeated => false,
            Kind::Enum => is_null_value(&self.tables.enums[field.type_id as usize]),
            kind => {
                kind.is_message()
                    && self.tables.messages[field.type_id as usize].well_known == Some(WellKnownType::Value)
            }
        }
    }

    fn field(&mut self, field: &FieldDef, json: Json, levels: usize) -> Result<Outcome, Error> {
        let start = self.out.len();
        if field.is_map {
            self.map(field, json, levels)?;
        } else if field.is_packed {
            self.packed(field, json)?;
        } else if field.is_repeated {
            for element in json.elements()? {
                self.tagged(field, element, levels)?;
            }
        } else {
            let outcome = self.tagged(field, json, levels)?;
            if outcome == Outcome::Zero && !field.has_presence {
                self.out.truncate(start);
            }
            return Ok(outcome);
        }
        Ok(Outcome::Written)
    }

    fn packed(&mut self, field: &FieldDef, json: Json) -> Result<(), Error> {
        let start = self.out.len();
        let envelope = Envelope::length(self.out, field.number);
        for element in json.elements()? {
            self.number(field, element)?;
        }
        if envelope.close(self.out) == 0 {
            self.out.truncate(start);
        }
        Ok(())
    }

    fn map(&mut self, field: &FieldDef, json: Json, levels: usize) -> Result<(), Error> {
        let entry = &self.tables.messages[field.type_id as usize].fields;
        let mut keys = HashSet::new();
        for (key, value) in json.members()? {
            let levels = descend(levels).map_err(|error| error.at(key.offset))?;
            let start = self.out.len();
            let envelope = Envelope::length(self.out, field.number);
            let name = key.string()?;
            let is_bool = entry[0].kind == Kind::Bool && matches!(&*name, "true" | "false");
            let unquoted = if is_bool { Json { text: &name, offset: key.offset } } else { key };
            self.tagged(&entry[0], unquoted, levels)?;
            if !keys.insert(self.out[envelope.body..].to_vec()) {
                return Err(key.error(format!("the map has the key {} twice", text::excerpt(&name))));
            }
            if self.tagged(&entry[1], value, levels)? == Outcome::Skipped {
                self.out.truncate(start);
            } else {
                envelope.close(self.out);
            }
        }
        Ok(())
    }

    /// One value with its tag.
    fn tagged(&mut self, field: &FieldDef, json: Json, levels: usize) -> Result<Outcome, Error> {
        if !field.kind.is_message() {
            return self.scalar(field, json);
        }
        let message = &self.tables.messages[field.type_id as usize];
        let levels = descend(levels).map_err(|error| error.at(json.offset))?;
        let envelope = field.open_message(self.out);
        self.message(message, json, levels)?;
        envelope.close(self.out);
        Ok(Outcome::Written)
    }

    fn scalar(&mut self, field: &FieldDef, json: Json) -> Result<Outcome, Error> {
        let start = self.out.len();
        match field.kind {
            Kind::String => {
                write_bytes(self.out, field.number, json.string()?.as_bytes());
                Ok(Outcome::of(json.text == "\"\""))
            }
            Kind::Bytes => {
                let envelope = Envelope::length(self.out, field.number);
                let text = json.string()?;
                match otlp::id_size(field).filter(|&size| otlp::is_hex(&text, size)) {
                    Some(size) => otlp::read_id(&text, size, self.out)
                        .ok_or_else(|| json.expected(&format!("an OTLP id of {} hex digits", 2 * size)))?,
                    None => text::read_base64(&text, self.out).ok_or_else(|| json.expected("base64"))?,
                }
                Ok(Outcome::of(envelope.close(self.out) == 0))
            }
            kind => {
                write_tag(self.out, kind.wire_type(), field.number);
                let outcome = self.number(field, json)?;
                if outcome == Outcome::Skipped {
                    self.out.truncate(start);
                }
                Ok(outcome)
            }
        }
    }

    /// A number, bool or enum without its tag.
    fn number(&mut self, field: &FieldDef, json: Json) -> Result<Outcome, Error> {
        let bits = match field.kind {
            Kind::Enum => match enum_number(&self.tables.enums[field.type_id as usize], field, json) {
                Err(error) if error.kind() == ErrorKind::UnknownField && self.options.ignores_unknown => {
                    return Ok(Outcome::Skipped);
                }
                number => number? as u64,
            },
            Kind::Bool => json.text.parse::<bool>().map_err(|_| json.expected("true or false"))?.into(),
            kind => number_bits(kind, &json.unquoted()?)
                .ok_or_else(|| json.expected(&format!("a number that fits {kind}")))?,
        };
        write_number(self.out, field.kind.wire_type(), bits);
        Ok(Outcome::of(bits == 0))
    }

    fn time(&mut self, known: WellKnownType, json: Json) -> Result<(), Error> {
        let text = json.string()?;
        let (seconds, nanos) = if known == WellKnownType::Timestamp {
            time::read_timestamp(&text).ok_or_else(|| json.expected("a Timestamp such as \"2024-05-31T12:00:00Z\""))?
        } else {
            time::read_duration(&text)
                .ok_or_else(|| json.expected("a Duration such as \"1.5s\", within 10,000 years"))?
        };
        for (number, value) in [(1, seconds), (2, nanos.into())] {
            if value != 0 {
                write_tag(self.out, WireType::Varint, number);
                write_varint(self.out, value as u64);
            }
        }
        Ok(())
    }

    fn field_mask(&mut self, json: Json) -> Result<(), Error> {
        for path in json.string()?.split(',').filter(|path| !path.is_empty()) {
            let path = text::mask_path_from_json(path).ok_or_else(|| json.expected("FieldMask paths in camel case"))?;
            write_bytes(self.out, 1, path.as_bytes());
        }
        Ok(())
    }

    fn any(&mut self, json: Json, levels: usize) -> Result<(), Error> {
        let mut members = json.members()?;
        if members.is_empty() {
            return Ok(());
        }
        let url = take(&mut members, "@type")?.ok_or_else(|| json.error("an Any needs the key \"@type\""))?;
        let payload_type = any_type(&self.options.root, &url.string()?).map_err(|cause| url.error(cause))?;
        let levels = descend(levels).map_err(|error| error.at(json.offset))?;
        write_bytes(self.out, 1, url.string()?.as_bytes());

        let start = self.out.len();
        let envelope = Envelope::length(self.out, 2);
        let mut writer = Writer { options: self.options, tables: &payload_type.tables, out: self.out };
        if special_form(payload_type.def()).is_some() {
            let value = take(&mut members, "value")?.ok_or_else(|| json.error("this Any needs the key \"value\""))?;
            if let Some((key, _)) = members.first().filter(|_| !self.options.ignores_unknown) {
                return Err(key.expected("only \"@type\" and \"value\" in this Any"));
            }
            writer.message(payload_type.def(), value, levels)?;
        } else {
            // Some runtimes write Empty like the well-known types that have a form of their own.
            if payload_type.full_name() == "google.protobuf.Empty"
                && let Some(value) = take(&mut members, "value")?
            {
                members.extend(value.members()?);
            }
            writer.members(payload_type.def(), json, members, levels)?;
        }
        if envelope.close(self.out) == 0 {
            self.out.truncate(start);
        }
        Ok(())
    }
}

/// A number as the wire holds it.
fn number_bits(kind: Kind, text: &str) -> Option<u64> {
    match kind {
        Kind::Double => number::read_float(text).map(f64::to_bits),
        Kind::Float => number::read_float::<f32>(text).map(|real| real.to_bits().into()),
        _ => number::integer_bits(kind, number::read_integer(text)?),
    }
}

/// The error is `UnknownField` for a well-formed value that the enum lacks.
fn enum_number(definition: &EnumDef, field: &FieldDef, json: Json) -> Result<i32, Error> {
    if json.is_null() && is_null_value(definition) {
        return Ok(definition.values[0].1);
    }
    let (text, is_string) = (json.unquoted()?, json.first_byte() == b'"');
    if is_string && let Some(number) = definition.number_of(&text) {
        return Ok(number);
    }
    match number::read_integer(&text).and_then(|number| i32::try_from(number).ok()) {
        Some(number) if !field.is_closed_enum || definition.name_of(number).is_some() => Ok(number),
        None if !is_string => Err(json.expected(&format!("a name or number of {}", definition.full_name))),
        _ => {
            let cause = format!("{} has no value {}", definition.full_name, text::excerpt(&text));
            Err(Error::new(ErrorKind::UnknownField, cause).at(json.offset))
        }
    }
}

/// Removes the member with this key, and returns its value.
fn take<'j>(members: &mut Vec<Member<'j>>, name: &str) -> Result<Option<Json<'j>>, Error> {
    let mut found = members.extract_if(.., |(key, _)| key.string().is_ok_and(|key| key == name));
    match (found.next(), found.next()) {
        (_, Some((key, _))) => Err(key.error(format!("the key {name:?} is given twice"))),
        (first, None) => Ok(first.map(|(_, value)| value)),
    }
}

fn check_oneofs(message: &MessageDef, mut cases: Vec<(u32, &FieldDef, Json)>) -> Result<(), Error> {
    cases.sort_by_key(|case| case.0);
    match cases.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        Some(&[(oneof, first, _), (_, second, value)]) => {
            let cause = format!("oneof {} already has {}", message.oneofs[oneof as usize], first.name);
            Err(value.error(cause).within(&second.name))
        }
        _ => Ok(()),
    }
}
