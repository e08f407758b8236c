//! A Delta schema, and the Arrow types that go with it.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use anyhow::{Result, bail};
use arrow_schema::{DataType, Field, Fields, TimeUnit};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use zeroparser_cli::exit::wrong_call;

/// The start of the metadata keys that tie a column to its protobuf field.
const OUR_KEYS: &str = "protobuf.";

/// A column, or a member of a struct. Another writer's metadata is kept as it is.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Column {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: Kind,
    pub nullable: bool,
    #[serde(default)]
    pub metadata: Map<String, Value>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(untagged)]
pub enum Kind {
    Primitive(String),
    Nested(Box<Nested>),
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(tag = "type", rename_all = "lowercase", rename_all_fields = "camelCase")]
pub enum Nested {
    Struct { fields: Vec<Column> },
    Array { element_type: Kind, contains_null: bool },
    Map { key_type: Kind, value_type: Kind, value_contains_null: bool },
}

fn primitives() -> [(&'static str, DataType); 12] {
    [
        ("boolean", DataType::Boolean),
        ("byte", DataType::Int8),
        ("short", DataType::Int16),
        ("integer", DataType::Int32),
        ("long", DataType::Int64),
        ("float", DataType::Float32),
        ("double", DataType::Float64),
        ("string", DataType::Utf8),
        ("binary", DataType::Binary),
        ("date", DataType::Date32),
        ("timestamp", DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into()))),
        ("timestamp_ntz", DataType::Timestamp(TimeUnit::Microsecond, None)),
    ]
}

impl Column {
    /// The column that holds `field`, which is at `path`. Everything in it is nullable, unless it `keeps_not_null`.
    pub fn of(field: &Field, path: &str, keeps_not_null: bool) -> Result<Self> {
        if field.name().is_empty() || field.name().contains([' ', ',', ';', '{', '}', '(', ')', '\n', '\t', '=']) {
            return Err(wrong_call(format!(
                "Delta allows no space and none of ,;{{}}()= in a column's name: {path:?}"
            )));
        }
        let mut column = Self {
            name: field.name().clone(),
            kind: Kind::of(field.data_type(), path, keeps_not_null)?,
            nullable: field.is_nullable() || !keeps_not_null,
            metadata: Map::new(),
        };
        column.tie_to(field);
        Ok(column)
    }

    /// The columns that hold `fields`. `prefix` is their path.
    pub fn of_each(fields: &Fields, prefix: &str, keeps_not_null: bool) -> Result<Vec<Self>> {
        let columns = fields.iter().map(|field| Self::of(field, &format!("{prefix}{}", field.name()), keeps_not_null));
        let columns = columns.collect::<Result<Vec<_>>>()?;
        Self::check_names(&columns, prefix).map(|()| columns)
    }

    /// Fails if two of the columns are one to Delta, which ignores letter case.
    pub fn check_names(columns: &[Self], prefix: &str) -> Result<()> {
        let mut seen = HashMap::new();
        for Self { name, .. } in columns {
            if let Some(first) = seen.insert(name.to_lowercase(), name) {
                return Err(wrong_call(format!(
                    "the columns \"{prefix}{first}\" and \"{prefix}{name}\" are one to Delta; --rename changes a name"
                )));
            }
        }
        Ok(())
    }

    /// Takes the field's number, and whatever else says where the column comes from.
    pub fn tie_to(&mut self, field: &Field) {
        let ours = field.metadata().iter().filter(|(key, _)| key.starts_with(OUR_KEYS));
        self.metadata.extend(ours.map(|(key, value)| (key.clone(), value.as_str().into())));
    }

    /// The field that data files have for this column.
    pub fn to_arrow(&self) -> Result<Field> {
        let ours = self.metadata.iter().filter(|(key, _)| key.starts_with(OUR_KEYS));
        let metadata: HashMap<_, _> =
            ours.filter_map(|(key, value)| Some((key.clone(), value.as_str()?.to_owned()))).collect();
        Ok(Field::new(&self.name, self.kind.to_arrow(&self.name)?, self.nullable).with_metadata(metadata))
    }

    /// The columns, and the members of their structs at any depth.
    pub fn all(columns: &[Self]) -> Vec<&Self> {
        columns.iter().flat_map(|column| [vec![column], column.kind.members()]).flatten().collect()
    }
}

impl Kind {
    /// Delta has no unsigned integers, no durations, and one layout for each type.
    pub fn of(data_type: &DataType, path: &str, keeps_not_null: bool) -> Result<Self> {
        let inner = |field: &Field| Self::of(field.data_type(), path, keeps_not_null);
        let is_nullable = |field: &Field| field.is_nullable() || !keeps_not_null;
        let nested = |nested| Ok(Self::Nested(Box::new(nested)));
        let stored = match data_type {
            DataType::Struct(fields) if !fields.is_empty() => {
                return nested(Nested::Struct {
                    fields: Column::of_each(fields, &format!("{path}."), keeps_not_null)?,
                });
            }
            DataType::List(item) | DataType::LargeList(item) => {
                return nested(Nested::Array { element_type: inner(item)?, contains_null: is_nullable(item) });
            }
            DataType::Map(entries, _)
                if let DataType::Struct(parts) = entries.data_type()
                    && let [key, value] = &parts[..] =>
            {
                let (key_type, value_type) = (inner(key)?, inner(value)?);
                return nested(Nested::Map { key_type, value_type, value_contains_null: is_nullable(value) });
            }
            DataType::Dictionary(_, values) => return Self::of(values, path, keeps_not_null),
            DataType::UInt64 => return Ok(Self::Primitive("decimal(20,0)".into())),
            &(DataType::Decimal32(precision, scale @ 0..)
            | DataType::Decimal64(precision, scale @ 0..)
            | DataType::Decimal128(precision, scale @ 0..)) => {
                return Ok(Self::Primitive(format!("decimal({precision},{scale})")));
            }
            DataType::UInt8 => DataType::Int16,
            DataType::UInt16 => DataType::Int32,
            DataType::UInt32 | DataType::Duration(_) => DataType::Int64,
            DataType::LargeUtf8 | DataType::Utf8View => DataType::Utf8,
            DataType::LargeBinary | DataType::BinaryView | DataType::FixedSizeBinary(_) => DataType::Binary,
            DataType::Date64 => DataType::Date32,
            DataType::Timestamp(_, zone) => {
                DataType::Timestamp(TimeUnit::Microsecond, zone.as_ref().map(|_| "UTC".into()))
            }
            other => other.clone(),
        };
        match primitives().into_iter().find(|(_, known)| *known == stored) {
            Some((name, _)) => Ok(Self::Primitive(name.into())),
            None => Err(wrong_call(format!("column {path:?} is {data_type}, which Delta has no type for"))),
        }
    }

    /// The type that data files have for it. Errors name `column`.
    pub fn to_arrow(&self, column: &str) -> Result<DataType> {
        let field =
            |name: &str, kind: &Self, is_nullable| anyhow::Ok(Field::new(name, kind.to_arrow(column)?, is_nullable));
        Ok(match self {
            Self::Primitive(name) => {
                match (primitives().into_iter().find(|(known, _)| known == name), self.decimal()) {
                    (Some((_, data_type)), _) => data_type,
                    (_, Some((precision, scale))) => DataType::Decimal128(precision, scale as i8),
                    _ => bail!("column {column:?} is of the type {name}, which this program can't write"),
                }
            }
            Self::Nested(nested) => match &**nested {
                Nested::Struct { fields } => {
                    DataType::Struct(fields.iter().map(Column::to_arrow).collect::<Result<_>>()?)
                }
                Nested::Array { element_type, contains_null } => {
                    DataType::List(Arc::new(field("element", element_type, *contains_null)?))
                }
                Nested::Map { key_type, value_type, value_contains_null } => {
                    let parts = vec![field("key", key_type, false)?, field("value", value_type, *value_contains_null)?];
                    DataType::Map(Arc::new(Field::new_struct("key_value", parts, false)), false)
                }
            },
        })
    }

    /// The precision and scale of a decimal.
    pub fn decimal(&self) -> Option<(u8, u8)> {
        let Self::Primitive(name) = self else { return None };
        let (precision, scale) = name.strip_prefix("decimal(")?.strip_suffix(')')?.split_once(',')?;
        precision.trim().parse().ok().zip(scale.trim().parse().ok())
    }

    /// The types of a list's element, or of a map's key and value.
    fn parts(&self) -> Vec<&Self> {
        match self {
            Self::Nested(nested) if let Nested::Array { element_type, .. } = &**nested => vec![element_type],
            Self::Nested(nested) if let Nested::Map { key_type, value_type, .. } = &**nested => {
                vec![key_type, value_type]
            }
            _ => Vec::new(),
        }
    }

    fn members(&self) -> Vec<&Column> {
        match self {
            Self::Nested(nested) if let Nested::Struct { fields } = &**nested => Column::all(fields),
            _ => self.parts().into_iter().flat_map(Self::members).collect(),
        }
    }

    /// Whether it is the primitive `name`, or a list or map of it.
    pub fn holds(&self, name: &str) -> bool {
        matches!(self, Self::Primitive(own) if own == name) || self.parts().into_iter().any(|part| part.holds(name))
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Primitive(name) => f.write_str(name),
            Self::Nested(nested) => match &**nested {
                Nested::Struct { fields } => {
                    let members: Vec<_> =
                        fields.iter().map(|field| format!("{}: {}", field.name, field.kind)).collect();
                    write!(f, "struct<{}>", members.join(", "))
                }
                Nested::Array { element_type, .. } => write!(f, "array<{element_type}>"),
                Nested::Map { key_type, value_type, .. } => write!(f, "map<{key_type}, {value_type}>"),
            },
        }
    }
}
