//! Writes ProtoJSON from the borrowed message.

use super::{any_type, descend, is_null_value, number, offset_in, special_form, text, time};
use crate::schema::tables::{FieldDef, Tables, WellKnownType};
use crate::{Error, ErrorKind, Message, MessageType, Parser, Value, wire};

/// Prints records as canonical ProtoJSON. It owns scratch space, so reuse it.
///
/// Fields come in the order of their numbers, and unknown fields are left out. Control characters
/// are always escaped, so the text is safe to show on a terminal.
///
/// ```
/// # use zeroparser::{JsonPrinter, Schema};
/// # let schema = Schema::from_sources([("a.proto", "syntax = 'proto3'; message Item { int64 unit_price = 1; }")])?;
/// let mut printer = JsonPrinter::new(&schema.message("Item")?);
/// let mut json = Vec::new();
/// printer.print(b"\x08\x2a", &mut json)?;
/// assert_eq!(json, br#"{"unitPrice":"42"}"#);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct JsonPrinter {
    root: MessageType,
    parser: Parser,
    /// Idle parsers for the payloads of `Any`. Each level of nesting takes one while it prints.
    spare: Vec<Spare>,
    max_depth: usize,
    /// How many strings were escaped so far, if that is allowed.
    escaped: Option<u64>,
}

/// A parser takes kilobytes, which must stay out of the frames of the writer's recursion.
#[derive(Debug)]
struct Spare(Box<Parser>);

impl Spare {
    #[inline(never)]
    fn new(message: &MessageType) -> Self {
        Self(Box::new(Parser::new(message)))
    }
}

impl JsonPrinter {
    /// A printer for records of this type.
    pub fn new(message: &MessageType) -> Self {
        Self {
            root: message.clone(),
            parser: Parser::new(message),
            spare: Vec::new(),
            max_depth: wire::DEFAULT_MAX_DEPTH,
            escaped: None,
        }
    }

    /// Sets the levels of nesting allowed below the root, counting through each `Any`: 100 by
    /// default, and 500 at most.
    pub fn with_max_depth(mut self, levels: usize) -> Self {
        self.max_depth = levels.min(wire::DEEPEST);
        self.parser = self.parser.with_max_depth(levels);
        self
    }

    /// Prints an unchecked string that isn't UTF-8 instead of failing. ProtoJSON has no form for it,
    /// so it is written as Google's Python runtime writes it, with every byte kept: `"b'caf\\xe9'"`.
    /// A JSON parser reads that as text, not as the original bytes.
    pub fn with_escape_invalid_utf8(mut self, escape: bool) -> Self {
        self.escaped = escape.then_some(0);
        self
    }

    /// The strings that were escaped in the records printed so far.
    pub fn escaped_strings(&self) -> u64 {
        self.escaped.unwrap_or(0)
    }

    /// Appends one record as a line of JSON without the newline. On an error, `out` is left as it was.
    ///
    /// The error is [`ErrorKind::Unrepresentable`] for a valid record that JSON can't hold: a string
    /// that isn't UTF-8, a Timestamp or Duration out of range, a `Value` that isn't finite, a
    /// FieldMask path with no camel-case form, or an `Any` whose type is missing or whose payload is bad.
    pub fn print(&mut self, wire: &[u8], out: &mut Vec<u8>) -> Result<(), Error> {
        let (message, start) = (self.parser.parse(wire)?, out.len());
        let mut writer = Writer { root: &self.root, spare: &mut self.spare, record: wire, out, escaped: self.escaped };
        let printed = writer.message(message, self.max_depth).map(|()| self.escaped = writer.escaped);
        printed.inspect_err(|_| out.truncate(start))
    }
}

struct Writer<'a> {
    root: &'a MessageType,
    spare: &'a mut Vec<Spare>,
    record: &'a [u8],
    out: &'a mut Vec<u8>,
    escaped: Option<u64>,
}

impl Writer<'_> {
    fn message(&mut self, message: Message, levels: usize) -> Result<(), Error> {
        let Some(known) = special_form(message.def()) else {
            self.out.push(b'{');
            return self.members(message, levels);
        };
        let (tables, fields) = (message.tables(), &message.def().fields);
        match known {
            WellKnownType::Any => self.any(message, levels),
            WellKnownType::Timestamp | WellKnownType::Duration => self.time(message, known),
            WellKnownType::FieldMask => self.field_mask(message),
            WellKnownType::Value => match message.fields().next() {
                Some((_, Value::F64(number))) if !number.is_finite() => {
                    Err(unrepresentable(format!("a Value holds {number}, which JSON can't")))
                }
                None | Some((_, Value::Enum(_))) => self.put(b"null"),
                Some((field, value)) => self.value(tables, field.def, value, levels),
            },
            _ => self.value(tables, &fields[0], message.value_or_zero(0), levels),
        }
    }

    /// The fields of an object that is already open, and its closing brace.
    fn members(&mut self, message: Message, levels: usize) -> Result<(), Error> {
        for (field, value) in message.fields() {
            text::write_string(self.out, &field.def.json_name);
            self.out.push(b':');
            self.value(message.tables(), field.def, value, levels).map_err(|error| error.within(field.name()))?;
            self.out.push(b',');
        }
        self.close(b'}')
    }

    /// Ends an object or array, each of whose items was followed by a comma.
    fn close(&mut self, bracket: u8) -> Result<(), Error> {
        self.out.pop_if(|last| *last == b',');
        self.put(&[bracket])
    }

    fn put(&mut self, json: &[u8]) -> Result<(), Error> {
        self.out.extend_from_slice(json);
        Ok(())
    }

    fn value(&mut self, tables: &Tables, field: &FieldDef, value: Value, levels: usize) -> Result<(), Error> {
        match value {
            Value::Message(message) => self.message(message, levels.saturating_sub(1)),
            Value::List(list) => {
                self.out.push(b'[');
                for element in list.iter() {
                    self.value(tables, field, element, levels)?;
                    self.out.push(b',');
                }
                self.close(b']')
            }
            Value::Map(map) => {
                let entry = &tables.messages[field.type_id as usize].fields;
                self.out.push(b'{');
                for (key, value) in map.iter() {
                    let needs_quotes = matches!(key, Value::Bool(_) | Value::I32(_) | Value::U32(_));
                    self.out.extend(needs_quotes.then_some(b'"'));
                    self.scalar(tables, &entry[0], key)?;
                    self.out.extend_from_slice(if needs_quotes { b"\":" } else { b":" });
                    self.value(tables, &entry[1], value, levels.saturating_sub(1))?;
                    self.out.push(b',');
                }
                self.close(b'}')
            }
            _ => self.scalar(tables, field, value),
        }
    }

    fn scalar(&mut self, tables: &Tables, field: &FieldDef, value: Value) -> Result<(), Error> {
        let out = &mut *self.out;
        match value {
            Value::Bool(value) => out.extend_from_slice(if value { b"true" } else { b"false" }),
            Value::I32(value) => number::write_integer(out, value),
            Value::U32(value) => number::write_integer(out, value),
            Value::I64(value) => number::write_quoted_integer(out, value),
            Value::U64(value) => number::write_quoted_integer(out, value),
            Value::F32(value) => number::write_float(out, value),
            Value::F64(value) => number::write_float(out, value),
            Value::Enum(value) => {
                let definition = &tables.enums[field.type_id as usize];
                match definition.name_of(value) {
                    Some(_) if is_null_value(definition) => out.extend_from_slice(b"null"),
                    Some(name) => text::write_string(out, name),
                    None => number::write_integer(out, value),
                }
            }
            Value::String(value) => text::write_string(out, value),
            Value::UncheckedString(bytes) => match (simdutf8::compat::from_utf8(bytes), &mut self.escaped) {
                (Ok(value), _) => text::write_string(out, value),
                (Err(_), Some(escaped)) => {
                    *escaped += 1;
                    text::write_string(out, &text::bytes_literal(bytes));
                }
                (Err(error), None) => {
                    let at = offset_in(self.record, bytes) + error.valid_up_to();
                    return Err(unrepresentable("the string is not UTF-8, so JSON can't hold it").at(at));
                }
            },
            Value::Bytes(bytes) => text::write_base64(out, bytes),
            Value::Message(_) | Value::List(_) | Value::Map(_) => unreachable!("map keys are scalars"),
        }
        Ok(())
    }

    fn time(&mut self, message: Message, known: WellKnownType) -> Result<(), Error> {
        let (Value::I64(seconds), Value::I32(nanos)) = (message.value_or_zero(0), message.value_or_zero(1)) else {
            unreachable!("a well-known type has Google's fields")
        };
        let write = if known == WellKnownType::Timestamp { time::write_timestamp } else { time::write_duration };
        write(self.out, seconds, nanos).ok_or_else(|| {
            unrepresentable(format!("{seconds} seconds and {nanos} nanoseconds are not a legal {known:?}"))
        })
    }

    fn field_mask(&mut self, message: Message) -> Result<(), Error> {
        let mut paths = Vec::new();
        if let Value::List(list) = message.value_or_zero(0) {
            for path in list.iter() {
                let Value::String(path) = path else { unreachable!("a well-known type has Google's fields") };
                paths.push(text::mask_path_to_json(path).ok_or_else(|| {
                    unrepresentable(format!("the FieldMask path {} has no camel-case form", text::excerpt(path)))
                })?);
            }
        }
        text::write_string(self.out, &paths.join(","));
        Ok(())
    }

    fn any(&mut self, any: Message, levels: usize) -> Result<(), Error> {
        let (Value::String(url), Value::Bytes(payload)) = (any.value_or_zero(0), any.value_or_zero(1)) else {
            unreachable!("a well-known type has Google's fields")
        };
        if url.is_empty() && payload.is_empty() {
            return self.put(b"{}");
        }
        let (message_type, levels) = (any_type(self.root, url).map_err(unrepresentable)?, descend(levels)?);
        let Spare(mut parser) = self.spare.pop().unwrap_or_else(|| Spare::new(self.root));
        parser.retarget(message_type, levels);
        let message = parser.parse(payload).map_err(|error| bad_payload(&error, offset_in(self.record, payload)))?;

        self.out.extend_from_slice(b"{\"@type\":");
        text::write_string(self.out, url);
        self.out.push(b',');
        if special_form(message.def()).is_some() {
            self.out.extend_from_slice(b"\"value\":");
            self.message(message, levels)?;
            self.out.push(b'}');
        } else {
            self.members(message, levels)?;
        }
        self.spare.push(Spare(parser));
        Ok(())
    }
}

#[cold]
fn unrepresentable(cause: impl Into<String>) -> Error {
    Error::new(ErrorKind::Unrepresentable, cause)
}

/// To protobuf an `Any`'s payload is only bytes, so a fault in it leaves the record valid.
#[cold]
fn bad_payload(error: &Error, start: usize) -> Error {
    let kind = if error.kind() == ErrorKind::Limit { ErrorKind::Limit } else { ErrorKind::Unrepresentable };
    Error::new(kind, format!("in the payload of an Any, {}", error.cause()))
        .at(start + error.offset().unwrap_or(0))
        .within(error.field_path())
}
