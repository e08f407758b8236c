//! Judging records: every fault of each, and a tally of the fields that the schema lacks.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::mem;

use crate::parser::{Checked, Item, MergeSpace, Merged, Occurrences, check_message, check_size};
use crate::wire::{self, RawField, Span};
use crate::{Error, ErrorKind, Field, FieldRef, MessageType, NodeValue, Parser, UnknownField, Value, WireValue};

/// Faults reported for one record. Without a bound, a small record could have millions.
const MOST_FAULTS: usize = 100;
/// Pairs of path and number that are tallied apart, so that noise can't fill memory.
const MOST_TALLIES: usize = 10_000;
/// The parser is the quickest judge, but its tree can be 150 times the record. Larger records are only walked.
const LARGEST_PARSED: usize = 128 << 10;

/// Finds what is wrong with records, and counts their unknown fields.
///
/// A record is valid if Google's runtimes parse it and find every `required` field set.
///
/// ```
/// use zeroparser::{Schema, Validator};
///
/// let schema = Schema::from_sources([("a.proto", "message Item { required string sku = 1; }")])?;
/// let mut validator = Validator::new(&schema.message("Item")?);
///
/// assert!(validator.validate(b"\x0a\x03tea").is_ok());
/// let faults = validator.validate(b"\x10\x01").unwrap_err();
/// assert_eq!(faults[0].to_string(), "field sku: a required field is missing");
/// assert_eq!(validator.unknown_fields().map(|tally| tally.number).collect::<Vec<_>>(), [2]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Validator {
    root: MessageType,
    parser: Parser,
    space: MergeSpace,
    max_depth: usize,
    /// For each message type that the root can hold, its number of required fields.
    required: Vec<usize>,
    has_required: bool,
    tallies: Tallies,
}

/// How often one field number was unknown in the messages at one path.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct UnknownTally {
    /// The path of the message that held it, such as `items`. It is empty for the root.
    pub path: String,
    /// The field number.
    pub number: u32,
    /// The field with that number, if one is declared. Then the wire type was another, or the value
    /// is not in its closed enum.
    pub declared: Option<Field>,
    /// Its occurrences.
    pub count: u64,
}

#[derive(Debug, Default)]
struct Tallies {
    /// Keyed by the field numbers from the root down to the unknown one.
    by_place: BTreeMap<Vec<u32>, u64>,
    total: u64,
    bytes: u64,
    place: Vec<u32>,
}

impl Validator {
    /// A validator for records of this type.
    pub fn new(message: &MessageType) -> Self {
        let required = required_counts(message);
        Self {
            root: message.clone(),
            parser: Parser::new(message),
            space: MergeSpace::default(),
            max_depth: wire::DEFAULT_MAX_DEPTH,
            has_required: required.iter().any(|&count| count > 0),
            required,
            tallies: Tallies::default(),
        }
    }

    /// Sets the levels of nesting allowed below the root: 100 by default, and 500 at most.
    pub fn with_max_depth(mut self, levels: usize) -> Self {
        self.max_depth = levels.min(wire::DEEPEST);
        self.parser = self.parser.with_max_depth(levels);
        self
    }

    /// The record's faults, at least one and at most 100, if it has any.
    ///
    /// Damage hides the rest of the message that it is in, but not what follows that message.
    /// Only a record with no damage is searched for missing fields and has its unknown ones counted.
    /// A missing field has no offset, so its path has indexes and keys: `items[2].sku`.
    pub fn validate(&mut self, wire: &[u8]) -> Result<(), Vec<Error>> {
        if wire.len() <= LARGEST_PARSED
            && let Some(message) = self.parser.parse_known(wire)
            && (!self.has_required || is_complete(Value::Message(message), &self.required))
        {
            return Ok(());
        }
        check_size(wire).map_err(|error| vec![error])?;
        let (mut faults, whole) = (Vec::new(), Span::new(0, wire.len()));
        if let Err(first) = check_message(&self.root, wire, whole, self.max_depth) {
            find_damage(&self.root, wire, whole, self.max_depth, &mut faults);
            return Err(if faults.is_empty() { vec![first] } else { faults });
        }
        let space = RefCell::new(mem::take(&mut self.space));
        let record = Checked { tables: &self.root.tables, wire, space: &space };
        let mut audit = Audit { required: &self.required, tallies: &mut self.tallies, faults: &mut faults };
        audit.message(&record.open(self.root.def(), [whole]), self.root.id);
        self.space = space.into_inner();
        if faults.is_empty() { Ok(()) } else { Err(faults) }
    }

    /// The unknown fields of all records so far, by path and number. Only the first 10,000 such
    /// pairs are kept.
    pub fn unknown_fields(&self) -> impl Iterator<Item = UnknownTally> {
        self.tallies.by_place.iter().filter_map(|(place, &count)| {
            let (&number, enclosing) = place.split_last()?;
            let (mut message, mut names) = (self.root.clone(), Vec::new());
            for &step in enclosing {
                let field = message.field_by_number(step)?;
                names.push(field.name().to_owned());
                message = field.message_type()?;
            }
            Some(UnknownTally { path: names.join("."), number, declared: message.field_by_number(number), count })
        })
    }

    /// The number of unknown fields in all records so far.
    pub fn unknown_field_count(&self) -> u64 {
        self.tallies.total
    }

    /// About how many bytes those fields take: a length counts as one byte, and padding as none.
    pub fn unknown_bytes(&self) -> u64 {
        self.tallies.bytes
    }
}

fn required_counts(root: &MessageType) -> Vec<usize> {
    let messages = &root.tables.messages;
    let (mut counts, mut pending) = (vec![None; messages.len()], vec![root.id as usize]);
    while let Some(id) = pending.pop() {
        if counts[id].is_none() {
            let fields = messages[id].fields.iter();
            counts[id] = Some(fields.clone().filter(|field| field.is_required).count());
            pending.extend(fields.filter(|field| field.kind.is_message()).map(|field| field.type_id as usize));
        }
    }
    counts.into_iter().map(Option::unwrap_or_default).collect()
}

/// Whether every message in `value` has its required fields.
fn is_complete(value: Value, required: &[usize]) -> bool {
    match value {
        Value::Message(message) => {
            let mut missing = required[message.id() as usize];
            let holds_complete = |(field, value): (FieldRef, _)| {
                missing -= usize::from(field.def.is_required);
                !field.def.kind.is_message() || is_complete(value, required)
            };
            message.fields().all(holds_complete) && missing == 0
        }
        Value::List(list) => list.iter().all(|element| is_complete(element, required)),
        Value::Map(map) => map.iter().all(|(_, value)| is_complete(value, required)),
        _ => true,
    }
}

/// Checks a message field by field, so that one bad field doesn't hide the next.
fn find_damage(message: &MessageType, data: &[u8], span: Span, levels: usize, faults: &mut Vec<Error>) {
    let mut at = span.start();
    while at < span.end() && faults.len() < MOST_FAULTS {
        let raw = wire::read_field(data, at, span.end(), levels).ok();
        let end = raw.map_or(span.end(), |raw| raw.whole.end());
        match raw.filter(|_| levels > 0).and_then(|raw| nested_message(message, data, raw)) {
            Some((field, inner, body)) => {
                let before = faults.len();
                find_damage(&inner, data, body, levels - 1, faults);
                prefix(faults, before, || field.name().to_owned());
            }
            None => faults.extend(check_message(message, data, Span::new(at, end), levels).err()),
        }
        at = end;
    }
}

fn nested_message(message: &MessageType, data: &[u8], raw: RawField) -> Option<(Field, MessageType, Span)> {
    let raw = message.is_message_set().then(|| wire::message_set_item(data, &raw)).flatten().unwrap_or(raw);
    let field = message.field_by_number(raw.number()).filter(|field| field.kind().wire_type() == raw.wire_type)?;
    field.message_type().map(|inner| (field, inner, raw.body))
}

/// Puts a step before the paths of the faults found since `from`.
fn prefix(faults: &mut Vec<Error>, from: usize, step: impl FnOnce() -> String) {
    if faults.len() > from {
        let (step, found) = (step(), faults.split_off(from));
        faults.extend(found.into_iter().map(|fault| fault.within(&step)));
    }
}

/// A walk over a merged message.
struct Audit<'a> {
    required: &'a [usize],
    tallies: &'a mut Tallies,
    faults: &'a mut Vec<Error>,
}

impl Audit<'_> {
    fn message(&mut self, message: &Merged, id: u32) {
        message.for_each_unknown(|unknown| self.tallies.count(unknown));
        let mut required_set = 0;
        for field in message.fields(false) {
            required_set += usize::from(field.def.is_required);
            if field.def.kind.is_message() {
                self.tallies.place.push(field.def.number);
                self.field(&field);
                self.tallies.place.pop();
            }
        }
        if required_set < self.required[id as usize] && self.faults.len() < MOST_FAULTS {
            self.missing_fields(message);
        }
    }

    fn missing_fields(&mut self, message: &Merged) {
        let fields = message.def.declared.iter().map(|&rank| message.field(rank as usize));
        let missing = fields.filter(|field| field.def.is_required && !field.is_set());
        let fault = |field: Occurrences| {
            Error::new(ErrorKind::MissingRequired, "a required field is missing").within(&field.def.name)
        };
        self.faults.extend(missing.take(MOST_FAULTS - self.faults.len()).map(fault));
    }

    fn field(&mut self, field: &Occurrences) {
        let (name, id) = (&field.def.name, field.def.type_id);
        if field.def.is_map {
            self.map(field);
        } else if field.def.is_repeated {
            for (index, element) in field.elements().enumerate() {
                self.element(&element, id, &|| format!("{name}[{index}]"));
            }
        } else {
            self.element(&field.value(), id, &|| name.clone());
        }
    }

    fn map(&mut self, field: &Occurrences) {
        let value = &field.message_def().fields[1];
        if value.kind.is_message() {
            self.tallies.place.push(value.number);
            for entry in field.entries(false) {
                self.element(&entry.value(1), value.type_id, &|| entry_step(&field.def.name, &entry));
            }
            self.tallies.place.pop();
        }
    }

    fn element(&mut self, item: &Item, id: u32, step: &dyn Fn() -> String) {
        if let Item::Message(message) = item {
            let before = self.faults.len();
            self.message(message, id);
            prefix(self.faults, before, step);
        }
    }
}

/// A map's name and one key, as in `labels["gift"]`. A long key is cut short.
fn entry_step(name: &str, entry: &Merged) -> String {
    match entry.value(0) {
        Item::Bytes(key) => format!("{name}[{:?}]", String::from_utf8_lossy(&key[..key.len().min(64)])),
        key => format!("{name}[{}]", NodeValue::of_number(entry.record.tables, &entry.def.fields[0], key.bits())),
    }
}

impl Tallies {
    fn count(&mut self, UnknownField { number, value }: UnknownField<'_>) {
        let value_bytes = match value {
            WireValue::Varint(bits) => wire::varint_len(bits),
            WireValue::Fixed32(_) => 4,
            WireValue::Fixed64(_) => 8,
            WireValue::Bytes(body) | WireValue::Group(body) => body.len() + 1,
        };
        self.bytes += (wire::varint_len(u64::from(number) << 3) + value_bytes) as u64;
        self.total += 1;
        self.place.push(number);
        if let Some(count) = self.by_place.get_mut(&self.place) {
            *count += 1;
        } else if self.by_place.len() < MOST_TALLIES {
            self.by_place.insert(self.place.clone(), 1);
        }
        self.place.pop();
    }
}
