//! Valid schemas of all three syntaxes, written as descriptor sets.
//!
//! The numbers are those of `descriptor.proto`. It is written by hand because `prost-types` has no editions.

use std::sync::LazyLock;

use arbitrary::{Result, Unstructured};
use zeroparser::{MessageType, Schema};
use zeroparser_corpus::SCHEMAS;
use zeroparser_corpus::wire::{bytes_field, number_field};

use crate::pool::Pool;

/// Values of `FieldDescriptorProto.Type`.
const STRING: u64 = 9;
const GROUP: u64 = 10;
const MESSAGE: u64 = 11;
const BYTES: u64 = 12;
const ENUM: u64 = 14;
const KEY_TYPES: [u64; 12] = [STRING, 3, 4, 5, 6, 7, 8, 13, 15, 16, 17, 18];
/// Values of `FieldDescriptorProto.Label`.
const OPTIONAL: u64 = 1;
const REQUIRED: u64 = 2;
const REPEATED: u64 = 3;

const FIRST_EXTENSION: u32 = 1 << 28;
const IMPORTS: [&str; 6] = ["any", "duration", "empty", "struct", "timestamp", "wrappers"];
const WELL_KNOWN: [&str; 12] = [
    "Timestamp",
    "Duration",
    "Struct",
    "Value",
    "ListValue",
    "Any",
    "Empty",
    "Int64Value",
    "StringValue",
    "BytesValue",
    "FloatValue",
    "BoolValue",
];

#[derive(Clone, Copy, PartialEq)]
enum Syntax {
    Proto2,
    Proto3,
    Edition,
}

/// The message that the input chooses from a pool.
pub fn pooled(input: &mut Unstructured) -> Result<MessageType> {
    thread_local!(static MESSAGES: Pool<MessageType> = const { Pool::new(|input| message(input).map(Some)) });
    MESSAGES.with(|pool| pool.with(input, |message, _| Ok(message.clone())))
}

/// A message of the corpus, or of a schema that is made up.
pub fn message(input: &mut Unstructured) -> Result<MessageType> {
    static CORPUS: LazyLock<[MessageType; SCHEMAS.len()]> =
        LazyLock::new(|| SCHEMAS.map(|files| load(files.descriptor_set, files.message)));
    if input.ratio(1, 8)? {
        return input.choose(&*CORPUS).cloned();
    }
    Ok(load(&descriptor_set(input)?, "made.M0"))
}

fn load(descriptor_set: &[u8], message: &str) -> MessageType {
    let schema = Schema::from_descriptor_set(descriptor_set).expect("the schema is valid");
    schema.message(message).expect("the schema has the message")
}

/// A set with the messages `made.M0` and on, which may hold each other.
pub fn descriptor_set(input: &mut Unstructured) -> Result<Vec<u8>> {
    let syntax = *input.choose(&[Syntax::Proto3, Syntax::Proto2, Syntax::Edition])?;
    let mut maker = Maker { syntax, messages: input.int_in_range(1..=4)?, imports: input.ratio(1, 4)?, input };
    let mut file =
        [bytes_field(1, "made.proto"), bytes_field(2, "made"), bytes_field(5, maker.enumeration()?)].concat();
    for index in 0..maker.messages {
        maker.message(index, &mut file)?;
    }
    file.extend(match syntax {
        Syntax::Proto2 => bytes_field(12, "proto2"),
        Syntax::Proto3 => bytes_field(12, "proto3"),
        Syntax::Edition => [bytes_field(12, "editions"), number_field(14, 1000)].concat(),
    });
    let imports = IMPORTS.iter().filter(|_| maker.imports);
    file.extend(imports.flat_map(|name| bytes_field(3, format!("google/protobuf/{name}.proto"))));
    Ok(bytes_field(1, file))
}

struct Maker<'a, 'i> {
    input: &'a mut Unstructured<'i>,
    syntax: Syntax,
    messages: usize,
    imports: bool,
}

/// A field's type, with the name of its message or enum.
struct Type(u64, String);

impl Type {
    fn field(&self, name: &str, number: u32, label: u64) -> Vec<u8> {
        let type_name = if self.1.is_empty() { Vec::new() } else { bytes_field(6, &self.1) };
        let numbers = [(3, number.into()), (4, label), (5, self.0)].map(|(number, value)| number_field(number, value));
        [bytes_field(1, name), numbers.concat(), type_name].concat()
    }
}

impl Maker<'_, '_> {
    fn enumeration(&mut self) -> Result<Vec<u8>> {
        let mut out = bytes_field(1, "E");
        for (index, number) in [0_i64, 1, -1, 1000, 2].into_iter().take(self.input.int_in_range(1..=5)?).enumerate() {
            out.extend(bytes_field(2, [bytes_field(1, format!("V{index}")), number_field(2, number as u64)].concat()));
        }
        if self.syntax == Syntax::Edition && self.input.arbitrary()? {
            // options.features.enum_type = CLOSED
            out.extend(bytes_field(3, bytes_field(7, number_field(2, 2))));
        }
        Ok(out)
    }

    fn any_message(&mut self) -> Result<Type> {
        if self.imports && self.input.arbitrary()? {
            return Ok(Type(MESSAGE, format!(".google.protobuf.{}", self.input.choose(&WELL_KNOWN)?)));
        }
        Ok(Type(MESSAGE, format!(".made.M{}", self.input.choose_index(self.messages)?)))
    }

    fn any_type(&mut self) -> Result<Type> {
        Ok(match self.input.int_in_range(1..=22)? {
            GROUP | MESSAGE | 19..=21 => self.any_message()?,
            ENUM => Type(ENUM, ".made.E".into()),
            22 => Type(STRING, String::new()),
            scalar => Type(scalar, String::new()),
        })
    }

    /// Adds a message to `file`, and its extensions.
    fn message(&mut self, index: usize, file: &mut Vec<u8>) -> Result<()> {
        let name = format!("M{index}");
        let mut out = bytes_field(1, &name);
        let is_set = self.syntax == Syntax::Proto2 && self.input.ratio(1, 10)?;
        let (mut number, mut fields, mut oneofs) = (0, Vec::new(), 0);
        while !is_set && fields.len() < 14 && self.input.ratio(5, 6)? {
            number += self.input.choose(&[1, 1, 1, 1, 1, 2, 13, 2100, 1 << 22])?;
            match self.input.int_in_range(0..=9)? {
                9 => {
                    let (key, value) = (Type(*self.input.choose(&KEY_TYPES)?, String::new()), self.any_type()?);
                    let members = [key.field("key", 1, OPTIONAL), value.field("value", 2, OPTIONAL)];
                    let members = members.map(|member| bytes_field(2, member)).concat();
                    let (entry, is_map_entry) = (format!("F{number}Entry"), bytes_field(7, number_field(7, 1)));
                    out.extend(bytes_field(3, [bytes_field(1, &entry), members, is_map_entry].concat()));
                    let entry = Type(MESSAGE, format!(".made.{name}.{entry}"));
                    fields.push(entry.field(&format!("f{number}"), number, REPEATED));
                }
                8 => {
                    out.extend(bytes_field(8, bytes_field(1, format!("choice{oneofs}"))));
                    for _ in 0..self.input.int_in_range(1..=3)? {
                        number += 1;
                        let member = self.field(&format!("f{number}"), number, OPTIONAL, false)?;
                        fields.push([member, number_field(9, oneofs)].concat());
                    }
                    oneofs += 1;
                }
                shape => {
                    let label = if shape >= 5 { REPEATED } else { OPTIONAL };
                    fields.push(self.field(&format!("f{number}"), number, label, true)?);
                }
            }
        }
        if oneofs == 0 && self.input.ratio(1, 5)? {
            fields.reverse();
        }
        out.extend(fields.iter().flat_map(|field| bytes_field(2, field)));
        if is_set {
            out.extend(bytes_field(7, number_field(1, 1)));
        }
        if is_set || (self.syntax != Syntax::Proto3 && self.input.ratio(1, 4)?) {
            out.extend(bytes_field(5, [number_field(1, FIRST_EXTENSION.into()), number_field(2, 1 << 29)].concat()));
            for number in (FIRST_EXTENSION..).take(self.input.int_in_range(0..=2)?) {
                let (extension, label) = (format!("x{index}_{number}"), *self.input.choose(&[OPTIONAL, REPEATED])?);
                let field = match is_set {
                    true => self.any_message()?.field(&extension, number, OPTIONAL),
                    false => self.field(&extension, number, label, false)?,
                };
                file.extend(bytes_field(7, [field, bytes_field(2, format!(".made.{name}"))].concat()));
            }
        }
        file.extend(bytes_field(4, out));
        Ok(())
    }

    /// A field that is not a map. A oneof's member or an extension can't choose its presence.
    fn field(&mut self, name: &str, number: u32, mut label: u64, chooses_presence: bool) -> Result<Vec<u8>> {
        let (mut field_type, mut options, mut default) = (self.any_type()?, Vec::new(), Vec::new());
        let kind = field_type.0;
        let feature = |feature, value| bytes_field(21, number_field(feature, value));
        let is_edition = self.syntax == Syntax::Edition;
        match self.input.int_in_range(0..=5)? {
            _ if label == REPEATED && !matches!(kind, STRING | BYTES | MESSAGE) => {
                let packed: bool = self.input.arbitrary()?;
                options = if is_edition { feature(3, 2 - u64::from(packed)) } else { number_field(2, packed.into()) };
            }
            _ if self.syntax == Syntax::Proto3 => {}
            1 | 2 if kind == MESSAGE && is_edition => options = feature(5, 2),
            1 | 2 if kind == MESSAGE => field_type.0 = GROUP,
            1 if kind == STRING && is_edition => options = feature(4, 3),
            _ if label == REPEATED => {}
            3 if chooses_presence && is_edition => options = feature(1, 3),
            3 if chooses_presence => label = REQUIRED,
            4 if chooses_presence && is_edition && !matches!(kind, MESSAGE | ENUM) => options = feature(1, 2),
            5 if !matches!(kind, 8 | MESSAGE | ENUM) => default = bytes_field(7, "7"),
            _ => {}
        }
        Ok([field_type.field(name, number, label), default, bytes_field(8, options)].concat())
    }
}
