//! Reads a table's schema from Unity Catalog's JSON.

use std::sync::Arc;

use arrow_schema::{DataType, Field, Fields, Schema, TimeUnit};
use serde_json::Value;
use zeroparser::{SchemaError, SchemaErrorKind};

use crate::names::FIELD_NUMBER;

/// A Unity Catalog table, as the `tables` API and `databricks tables get` describe it.
///
/// ```
/// use zeroparser_arrow::UnityTable;
/// use arrow_schema::DataType;
///
/// let table = UnityTable::from_json(br#"{"name": "orders", "columns": [
///     {"name": "id", "type_name": "LONG", "nullable": false, "position": 0},
///     {"name": "note", "type_name": "STRING", "position": 1}
/// ]}"#)?;
/// assert_eq!(table.schema().field(1).data_type(), &DataType::LargeUtf8);
/// assert!(table.to_proto("Order")?.contains("required int64 id = 1;"));
/// # Ok::<(), zeroparser::SchemaError>(())
/// ```
#[derive(Clone, Debug)]
pub struct UnityTable {
    name: Option<String>,
    schema: Arc<Schema>,
    positions: Vec<i64>,
}

impl UnityTable {
    /// Reads an object with `columns`. Each has `name`, `type_name`, `position`, `nullable`, and `type_json` for an
    /// array, map or struct. A VARIANT column is an error.
    pub fn from_json(json: &[u8]) -> Result<Self, SchemaError> {
        let invalid = |cause: String| SchemaError::new(SchemaErrorKind::Invalid, cause);
        let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
        let table: Value = serde_json::from_slice(json).map_err(|error| invalid(format!("not JSON: {error}")))?;
        let Some(listed) = table["columns"].as_array() else {
            return Err(invalid("not a Unity Catalog table: it has no array \"columns\"".into()));
        };

        let mut columns = Vec::new();
        for (index, column) in listed.iter().enumerate() {
            let name =
                text(column, "name").map_err(|cause| invalid(format!("entry {index} of \"columns\": {cause}")))?;
            let in_column = |cause| invalid(format!("column {name:?}: {cause}"));
            let position = match &column["position"] {
                Value::Null => index as i64,
                given => given.as_i64().ok_or_else(|| in_column("\"position\" is not a whole number".into()))?,
            };
            // Databricks' client leaves out a column with a negative position.
            if position >= 0 {
                columns.push((position, top_field(name, column).map_err(in_column)?));
            }
        }
        if columns.is_empty() {
            return Err(invalid("the table has no columns".into()));
        }
        columns.sort_by_key(|(position, _)| *position);
        let (positions, fields): (_, Vec<_>) = columns.into_iter().unzip();
        Ok(Self { name: table["name"].as_str().map(str::to_owned), schema: Arc::new(Schema::new(fields)), positions })
    }

    /// The table's own name, without its catalog and schema, if the JSON has it.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The Arrow schema that Databricks' Zerobus service expects of batches for this table.
    pub fn schema(&self) -> Arc<Schema> {
        self.schema.clone()
    }

    /// A proto2 file whose one message fits the table. A column's field number is its position plus one.
    pub fn to_proto(&self, message: &str) -> Result<String, SchemaError> {
        let numbered = self.schema.fields().iter().zip(&self.positions).map(|(field, position)| {
            let number = position.saturating_add(1).to_string();
            field.as_ref().clone().with_metadata([(FIELD_NUMBER, number)])
        });
        crate::schema_to_proto(&Schema::new(numbered.collect::<Fields>()), message)
    }
}

fn text<'a>(object: &'a Value, key: &str) -> Result<&'a str, String> {
    object[key].as_str().ok_or_else(|| format!("{key:?} is missing or is not a string"))
}

fn is_nullable(field: &Value) -> Result<bool, String> {
    match &field["nullable"] {
        Value::Null => Ok(true),
        given => given.as_bool().ok_or_else(|| "\"nullable\" is neither true nor false".into()),
    }
}

fn top_field(name: &str, column: &Value) -> Result<Field, String> {
    let type_name = text(column, "type_name")?;
    let data_type = if ["ARRAY", "MAP", "STRUCT"].iter().any(|complex| complex.eq_ignore_ascii_case(type_name)) {
        let json: Value = serde_json::from_str(text(column, "type_json")?)
            .map_err(|error| format!("\"type_json\" is not JSON: {error}"))?;
        // It holds either the type, or a struct field of that type.
        spark_type(if json.get("name").is_some() { &json["type"] } else { &json })?
    } else {
        simple_type(type_name)?
    };
    Ok(Field::new(name, data_type, is_nullable(column)?))
}

/// Takes Unity Catalog's names and Spark's, with any parameters, as in `decimal(10,2)`.
fn simple_type(name: &str) -> Result<DataType, String> {
    let word = name.split('(').next().unwrap_or(name);
    Ok(match word.to_ascii_uppercase().as_str() {
        "BOOLEAN" | "BOOL" => DataType::Boolean,
        "BYTE" | "TINYINT" => DataType::Int8,
        "SHORT" | "SMALLINT" => DataType::Int16,
        "INT" | "INTEGER" => DataType::Int32,
        "LONG" | "BIGINT" => DataType::Int64,
        "FLOAT" => DataType::Float32,
        "DOUBLE" => DataType::Float64,
        "STRING" | "DECIMAL" => DataType::LargeUtf8,
        "BINARY" => DataType::LargeBinary,
        "DATE" => DataType::Date32,
        "TIMESTAMP" => DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
        "TIMESTAMP_NTZ" => DataType::Timestamp(TimeUnit::Microsecond, None),
        "VARIANT" => return Err("VARIANT is not supported; take the column out of the JSON to fill the others".into()),
        _ => return Err(format!("the type {name:?} is not supported")),
    })
}

/// The JSON parser's own limit on nesting bounds the recursion. Elements and values are nullable whatever
/// `containsNull` and `valueContainsNull` say, as they are for the service.
fn spark_type(json: &Value) -> Result<DataType, String> {
    if let Some(name) = json.as_str() {
        return simple_type(name);
    }
    let part = |key: &str| json.get(key).ok_or_else(|| format!("\"type_json\" lacks {key:?}"));
    match part("type")?.as_str() {
        Some("array") => Ok(DataType::new_list(spark_type(part("elementType")?)?, true)),
        Some("map") => {
            let keys = Field::new("keys", spark_type(part("keyType")?)?, false);
            let values = Field::new("values", spark_type(part("valueType")?)?, true);
            Ok(DataType::Map(Arc::new(Field::new_struct("entries", vec![keys, values], false)), false))
        }
        Some("struct") => {
            let member = |field: &Value| {
                let name = text(field, "name")?;
                let typed = || Ok(Field::new(name, spark_type(&field["type"])?, is_nullable(field)?));
                typed().map_err(|cause: String| format!("field {name:?}: {cause}"))
            };
            let fields = part("fields")?.as_array().ok_or("\"fields\" is not an array")?;
            fields.iter().map(member).collect::<Result<_, _>>().map(DataType::Struct)
        }
        _ => Err(format!("the type {} is not supported", json["type"])),
    }
}
