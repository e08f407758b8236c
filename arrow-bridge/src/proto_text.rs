//! Writes the proto2 message that fills a table.

use std::collections::HashSet;
use std::fmt::Write;
use std::ops::RangeInclusive;

use arrow_schema::{DataType, Field, Fields, Schema, TimeUnit};
use zeroparser::{SchemaError, SchemaErrorKind};

use crate::names::FIELD_NUMBER;

const NUMBERS: RangeInclusive<u64> = 1..=(1 << 29) - 1;
const RESERVED_NUMBERS: RangeInclusive<u64> = 19_000..=19_999;
/// `protoc` refuses message definitions that are nested deeper.
const MAX_NESTING: usize = 31;

/// A proto2 file with one message, which a decoder with `schema` as its target turns into that table's rows.
///
/// A column that can't be null is `required`. Fields are numbered from 1 in the columns' order, unless all columns of
/// a struct have `protobuf.field_number` in their metadata. A column whose name or type protobuf can't express, such
/// as a list of lists, is an error.
pub fn schema_to_proto(schema: &Schema, message: &str) -> Result<String, SchemaError> {
    if !is_identifier(message) {
        return Err(SchemaError::new(SchemaErrorKind::Invalid, format!("{message:?} can't be the name of a message")));
    }
    let mut text = "syntax = \"proto2\";\n\n".to_owned();
    write_message(&mut text, message, schema.fields(), "", 0)?;
    Ok(text)
}

fn is_identifier(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
}

fn camel_case(name: &str) -> String {
    let capitalize = |word: &str| word[..1].to_ascii_uppercase() + &word[1..];
    name.split('_').filter(|word| !word.is_empty()).map(capitalize).collect()
}

fn write_message(text: &mut String, name: &str, fields: &Fields, path: &str, depth: usize) -> Result<(), SchemaError> {
    let indent = "  ".repeat(depth);
    let stored: Option<Vec<u64>> =
        fields.iter().map(|field| field.metadata().get(FIELD_NUMBER)?.parse().ok()).collect();
    let numbers = stored.unwrap_or_else(|| (1..=fields.len() as u64).collect());
    let refuse = |field: &Field, cause: &str| {
        let column = format!("{path}{}", field.name());
        SchemaError::new(SchemaErrorKind::Mismatch, format!("column {column:?} can't be a protobuf field: {cause}"))
    };

    // Fields, nested messages and the entries that maps imply share one scope.
    let (mut names, mut used_numbers) = (HashSet::new(), HashSet::new());
    for (field, &number) in fields.iter().zip(&numbers) {
        if !is_identifier(field.name()) {
            return Err(refuse(field, "a name has only ASCII letters, digits and _, and starts with no digit"));
        }
        let is_map = matches!(field.data_type(), DataType::Map(..));
        if !names.insert(field.name().clone()) || is_map && !names.insert(camel_case(field.name()) + "Entry") {
            return Err(refuse(field, "another column has its name"));
        }
        if !NUMBERS.contains(&number) || RESERVED_NUMBERS.contains(&number) {
            return Err(refuse(field, &format!("protobuf doesn't allow its number, {number}")));
        }
        if !used_numbers.insert(number) {
            return Err(refuse(field, &format!("another column has its number, {number}")));
        }
    }

    let mut nested = String::new();
    let _ = writeln!(text, "{indent}message {name} {{");
    for (field, number) in fields.iter().zip(numbers) {
        let mut type_of = |data_type: &DataType| match data_type {
            DataType::Struct(_) if depth + 2 > MAX_NESTING => Err(refuse(field, "its structs are nested too deep")),
            DataType::Struct(members) => {
                let mut name = camel_case(field.name());
                if !is_identifier(&name) {
                    name.insert_str(0, "Struct");
                }
                while !names.insert(name.clone()) {
                    name.push('_');
                }
                nested.push('\n');
                write_message(&mut nested, &name, members, &format!("{path}{}.", field.name()), depth + 1)?;
                Ok((name, ""))
            }
            other => match scalar(other) {
                Some((keyword, unit)) => Ok((keyword.to_owned(), unit)),
                None if other.is_nested() => Err(refuse(field, &format!("a list or map can't hold {other}"))),
                None => Err(refuse(field, &format!("no protobuf type converts to {other}"))),
            },
        };
        let (declared, unit) = match field.data_type() {
            DataType::List(item)
            | DataType::LargeList(item)
            | DataType::ListView(item)
            | DataType::LargeListView(item) => {
                let (element, unit) = type_of(item.data_type())?;
                (format!("repeated {element}"), unit)
            }
            DataType::Map(entries, _) => {
                let parts = match entries.data_type() {
                    DataType::Struct(parts) if parts.len() == 2 => parts,
                    _ => return Err(refuse(field, "its entries are not a key and a value")),
                };
                let Some((key, _)) =
                    scalar(parts[0].data_type()).filter(|key| !matches!(key.0, "float" | "double" | "bytes"))
                else {
                    return Err(refuse(field, &format!("a map's key can't be {}", parts[0].data_type())));
                };
                let (value, unit) = type_of(parts[1].data_type())?;
                (format!("map<{key}, {value}>"), unit)
            }
            single => {
                let (name, unit) = type_of(single)?;
                (format!("{} {name}", if field.is_nullable() { "optional" } else { "required" }), unit)
            }
        };
        let comment = if unit.is_empty() { "" } else { "  // " };
        let _ = writeln!(text, "{indent}  {declared} {} = {number};{comment}{unit}", field.name());
    }
    let _ = writeln!(text, "{nested}{indent}}}");
    Ok(())
}

/// The protobuf type, and what its values mean if the type doesn't say.
fn scalar(data_type: &DataType) -> Option<(&'static str, &'static str)> {
    use DataType::*;
    Some(match data_type {
        Boolean => ("bool", ""),
        Int8 | Int16 | Int32 => ("int32", ""),
        Int64 => ("int64", ""),
        UInt8 | UInt16 | UInt32 => ("uint32", ""),
        UInt64 => ("uint64", ""),
        Float32 => ("float", ""),
        Float64 => ("double", ""),
        Utf8 | LargeUtf8 | Utf8View => ("string", ""),
        Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => ("bytes", ""),
        Decimal32(..) | Decimal64(..) | Decimal128(..) | Decimal256(..) => ("string", "a decimal number"),
        Date32 => ("int32", "days since 1970-01-01"),
        Timestamp(..) => ("int64", "microseconds since 1970-01-01"),
        Time32(TimeUnit::Second | TimeUnit::Millisecond) | Time64(_) => ("int64", "microseconds since midnight"),
        Duration(_) => ("int64", "microseconds"),
        Dictionary(_, values) => return scalar(values),
        _ => return None,
    })
}
