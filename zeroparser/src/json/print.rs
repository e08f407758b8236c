//! Writes ProtoJSON.

use std::cell::RefCell;
use std::io::{self, Write};
use std::mem;

use super::{any_type, descend, is_null_value, number, offset_in, special_form, text, time};
use crate::parser::{Checked, Item, MergeSpace, Merged, Occurrences, check_message, check_size};
use crate::printed::{self, Printed};
use crate::schema::tables::{FieldDef, Tables, WellKnownType};
use crate::wire::{self, Span};
use crate::{Error, ErrorKind, Kind, MessageType, NodeValue};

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
    style: Style,
    max_depth: usize,
    /// How many strings were escaped so far, if that is allowed.
    escaped: Option<u64>,
    space: MergeSpace,
    buffer: Vec<u8>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Style {
    declared_names: bool,
    emits_defaults: bool,
    enum_numbers: bool,
}

impl JsonPrinter {
    /// A printer for records of this type.
    pub fn new(message: &MessageType) -> Self {
        Self {
            root: message.clone(),
            style: Style::default(),
            max_depth: wire::DEFAULT_MAX_DEPTH,
            escaped: None,
            space: MergeSpace::default(),
            buffer: Vec::new(),
        }
    }

    /// Sets the levels of nesting allowed below the root, counting through each `Any`: 100 by
    /// default, and 500 at most.
    pub fn with_max_depth(mut self, levels: usize) -> Self {
        self.max_depth = levels.min(wire::DEEPEST);
        self
    }

    /// Names fields as the schema declares them, `unit_price`, and not as `unitPrice`.
    pub fn with_declared_names(mut self, declared: bool) -> Self {
        self.style.declared_names = declared;
        self
    }

    /// Also prints empty lists and maps, and fields without presence that hold zero. A field with
    /// presence is still left out when it is absent.
    pub fn with_emit_defaults(mut self, emit: bool) -> Self {
        self.style.emits_defaults = emit;
        self
    }

    /// Prints enums as numbers, and not as names.
    pub fn with_enum_numbers(mut self, numbers: bool) -> Self {
        self.style.enum_numbers = numbers;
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
        let start = out.len();
        self.escaped = self.write(wire, Printed::kept(out)).inspect_err(|_| out.truncate(start))?;
        Ok(())
    }

    /// Like [`print`](Self::print), in memory that follows the record's size however long its text is.
    ///
    /// The outer error is the writer's. The inner one is the record's, and then nothing was written.
    pub fn print_to(&mut self, wire: &[u8], mut out: impl Write) -> io::Result<Result<(), Error>> {
        // Text that is longer than this is made twice: first only to see that all of it can be.
        let most = wire.len().saturating_mul(4).max(16 << 20);
        let (mut buffer, mut is_whole) = (mem::take(&mut self.buffer), true);
        let printed = self.write(wire, Printed::drained(&mut buffer, most, &mut |_| is_whole = false));
        match printed {
            Ok(_) if is_whole => out.write_all(&buffer)?,
            Ok(_) => _ = printed::stream(&mut buffer, &mut out, |text| self.write(wire, text))?,
            Err(_) => {}
        }
        self.buffer = buffer;
        Ok(printed.map(|escaped| self.escaped = escaped))
    }

    /// Gives the new count of escaped strings.
    fn write(&mut self, wire: &[u8], out: Printed) -> Result<Option<u64>, Error> {
        check_size(wire)?;
        let whole = Span::new(0, wire.len());
        check_message(&self.root, wire, whole, self.max_depth)?;
        let space = RefCell::new(mem::take(&mut self.space));
        let record = Checked { tables: &self.root.tables, wire, space: &space };
        let mut writer = Writer { root: &self.root, style: self.style, out, escaped: self.escaped };
        let printed = writer.message(&record.open(self.root.def(), [whole]), self.max_depth);
        self.space = space.into_inner();
        printed.map(|()| writer.escaped)
    }
}

struct Writer<'a, 'o> {
    root: &'a MessageType,
    style: Style,
    out: Printed<'o>,
    escaped: Option<u64>,
}

impl Writer<'_, '_> {
    fn message(&mut self, message: &Merged, levels: usize) -> Result<(), Error> {
        match special_form(message.def) {
            None => {
                self.out.text.push(b'{');
                self.members(message, levels)
            }
            Some(WellKnownType::Any) => self.any(message, levels),
            Some(known @ (WellKnownType::Timestamp | WellKnownType::Duration)) => self.time(message, known),
            Some(WellKnownType::FieldMask) => self.field_mask(message),
            Some(WellKnownType::Value) => self.dynamic_value(message, levels),
            Some(_) => self.field(message.record, &message.field(0), levels),
        }
    }

    /// The fields of an object that is already open, and its closing brace.
    fn members(&mut self, message: &Merged, levels: usize) -> Result<(), Error> {
        for field in message.fields(self.style.emits_defaults) {
            let FieldDef { name, json_name, is_extension, .. } = field.def;
            self.out.checkpoint();
            text::write_string(
                self.out.text,
                if self.style.declared_names && !is_extension { name } else { json_name },
            );
            self.out.text.push(b':');
            self.field(message.record, &field, levels).map_err(|error| error.within(name))?;
            self.out.text.push(b',');
        }
        self.close(b'}')
    }

    /// Ends an object or array, each of whose items was followed by a comma.
    fn close(&mut self, bracket: u8) -> Result<(), Error> {
        self.out.text.pop_if(|last| *last == b',');
        self.put(&[bracket])
    }

    fn put(&mut self, json: &[u8]) -> Result<(), Error> {
        self.out.text.extend_from_slice(json);
        Ok(())
    }

    fn field(&mut self, record: Checked, field: &Occurrences, levels: usize) -> Result<(), Error> {
        match (field.def.is_map, field.def.is_repeated) {
            (true, _) => self.map(record, field, levels.saturating_sub(1)),
            (_, true) => self.list(record, field, levels),
            _ => self.item(record, field.def, &field.value(), levels),
        }
    }

    fn list(&mut self, record: Checked, field: &Occurrences, levels: usize) -> Result<(), Error> {
        self.out.text.push(b'[');
        for element in field.elements() {
            self.out.checkpoint();
            self.item(record, field.def, &element, levels)?;
            self.out.text.push(b',');
        }
        self.close(b']')
    }

    fn map(&mut self, record: Checked, field: &Occurrences, levels: usize) -> Result<(), Error> {
        self.out.text.push(b'{');
        for entry in field.entries(false) {
            let (key, value) = (&entry.def.fields[0], &entry.def.fields[1]);
            let needs_quotes = key.kind != Kind::String && !is_quoted(key.kind);
            self.out.checkpoint();
            self.out.text.extend(needs_quotes.then_some(b'"'));
            self.item(record, key, &entry.value(0), levels)?;
            self.out.text.extend_from_slice(if needs_quotes { b"\":" } else { b":" });
            self.item(record, value, &entry.value(1), levels)?;
            self.out.text.push(b',');
        }
        self.close(b'}')
    }

    fn item(&mut self, record: Checked, field: &FieldDef, item: &Item, levels: usize) -> Result<(), Error> {
        match *item {
            Item::Message(ref message) => return self.message(message, levels.saturating_sub(1)),
            Item::Bytes(bytes) if field.kind == Kind::String => return self.string(record, bytes),
            Item::Bytes(bytes) => text::write_base64(self.out.text, bytes),
            Item::Number(bits) => self.number(record.tables, field, bits),
        }
        Ok(())
    }

    fn number(&mut self, tables: &Tables, field: &FieldDef, bits: u64) {
        let out = &mut *self.out.text;
        match NodeValue::of_number(tables, field, bits) {
            NodeValue::Bool(value) => out.extend_from_slice(if value { b"true" } else { b"false" }),
            NodeValue::Signed(value) if is_quoted(field.kind) => number::write_quoted_integer(out, value),
            NodeValue::Unsigned(value) if is_quoted(field.kind) => number::write_quoted_integer(out, value),
            NodeValue::Signed(value) => number::write_integer(out, value),
            NodeValue::Unsigned(value) => number::write_integer(out, value),
            NodeValue::Float(value) => number::write_float(out, value),
            NodeValue::Double(value) => number::write_float(out, value),
            NodeValue::Enum(_, Some(_)) if is_null_value(&tables.enums[field.type_id as usize]) => {
                out.extend_from_slice(b"null");
            }
            NodeValue::Enum(_, Some(name)) if !self.style.enum_numbers => text::write_string(out, name),
            _ => number::write_integer(out, i64::from(bits as i32)),
        }
    }

    fn string(&mut self, record: Checked, bytes: &[u8]) -> Result<(), Error> {
        match (simdutf8::compat::from_utf8(bytes), &mut self.escaped) {
            (Ok(value), _) => text::write_string(self.out.text, value),
            (Err(_), Some(escaped)) => {
                *escaped += 1;
                text::write_string(self.out.text, &text::bytes_literal(bytes));
            }
            (Err(error), None) => {
                let at = offset_in(record.wire, bytes) + error.valid_up_to();
                return Err(unrepresentable("the string is not UTF-8, so JSON can't hold it").at(at));
            }
        }
        Ok(())
    }

    /// A `google.protobuf.Value`.
    fn dynamic_value(&mut self, message: &Merged, levels: usize) -> Result<(), Error> {
        let Some(field) = message.fields(false).next().filter(|field| field.def.kind != Kind::Enum) else {
            return self.put(b"null");
        };
        match field.value() {
            Item::Number(bits) if field.def.kind == Kind::Double && !f64::from_bits(bits).is_finite() => {
                Err(unrepresentable(format!("a Value holds {}, which JSON can't", f64::from_bits(bits))))
            }
            item => self.item(message.record, field.def, &item, levels),
        }
    }

    fn time(&mut self, message: &Merged, known: WellKnownType) -> Result<(), Error> {
        let (seconds, nanos) = (message.value(0).bits() as i64, message.value(1).bits() as i32);
        let write = if known == WellKnownType::Timestamp { time::write_timestamp } else { time::write_duration };
        write(self.out.text, seconds, nanos).ok_or_else(|| {
            unrepresentable(format!("{seconds} seconds and {nanos} nanoseconds are not a legal {known:?}"))
        })
    }

    fn field_mask(&mut self, message: &Merged) -> Result<(), Error> {
        let mut paths = String::new();
        for path in message.field(0).elements() {
            let path = String::from_utf8_lossy(path.bytes());
            paths += &text::mask_path_to_json(&path).ok_or_else(|| {
                unrepresentable(format!("the FieldMask path {} has no camel-case form", text::excerpt(&path)))
            })?;
            paths.push(',');
        }
        paths.pop();
        text::write_string(self.out.text, &paths);
        Ok(())
    }

    fn any(&mut self, any: &Merged, levels: usize) -> Result<(), Error> {
        let (url, payload) = (String::from_utf8_lossy(any.value(0).bytes()), any.value(1).bytes());
        if url.is_empty() && payload.is_empty() {
            return self.put(b"{}");
        }
        let (message_type, levels) = (any_type(self.root, &url).map_err(unrepresentable)?, descend(levels)?);
        let payload = any.record.span_of(payload);
        check_message(&message_type, any.record.wire, payload, levels).map_err(|error| bad_payload(&error))?;
        let message = Checked { tables: &message_type.tables, ..any.record }.open(message_type.def(), [payload]);

        self.out.text.extend_from_slice(b"{\"@type\":");
        text::write_string(self.out.text, &url);
        self.out.text.push(b',');
        if special_form(message.def).is_none() {
            return self.members(&message, levels);
        }
        self.out.text.extend_from_slice(b"\"value\":");
        self.message(&message, levels)?;
        self.put(b"}")
    }
}

/// Integers of 64 bits are strings, since many readers take every number for a double.
fn is_quoted(kind: Kind) -> bool {
    matches!(kind, Kind::Int64 | Kind::Uint64 | Kind::Sint64 | Kind::Fixed64 | Kind::Sfixed64)
}

#[cold]
fn unrepresentable(cause: impl Into<String>) -> Error {
    Error::new(ErrorKind::Unrepresentable, cause)
}

/// To protobuf an `Any`'s payload is only bytes, so a fault in it leaves the record valid.
#[cold]
fn bad_payload(error: &Error) -> Error {
    let kind = if error.kind() == ErrorKind::Limit { ErrorKind::Limit } else { ErrorKind::Unrepresentable };
    Error::new(kind, format!("in the payload of an Any, {}", error.cause()))
        .at(error.offset().unwrap_or(0))
        .within(error.field_path())
}
