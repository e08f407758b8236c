//! The schemas that writers store beside Parquet's own, for the types that it lacks.

use arrow_schema::{DataType, Field, Fields, Schema, TimeUnit};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use parquet::arrow::ARROW_SCHEMA_META_KEY;
use serde_json::Value;

use super::Footer;
use crate::error::Result;
use crate::read::{damaged, ipc};

pub(crate) const SPARK_SCHEMA: &str = "org.apache.spark.sql.parquet.row.metadata";
pub(crate) const PANDAS_SCHEMA: &str = "pandas";

/// The extension name of a Variant, whose struct of two binary columns is an encoding of its own.
pub(crate) const VARIANT: &str = "arrow.parquet.variant";

impl Footer {
    /// The writer's own schema. The type `Null` stands for a column of which it says nothing new.
    pub(super) fn hint(&self) -> Result<Schema> {
        if let Some(text) = self.value(ARROW_SCHEMA_META_KEY).filter(|text| !text.is_empty()) {
            let bytes = STANDARD.decode(text).map_err(|_| damaged("it is not base64"));
            let schema = bytes.and_then(|bytes| {
                let message = bytes.strip_prefix(&ipc::CONTINUATION).and_then(|rest| rest.get(4..));
                ipc::schema_of_message(message.unwrap_or(&bytes), &self.options)
            });
            return schema.map_err(|error| error.within("the Arrow schema in its footer"));
        }
        let json = |key| serde_json::from_str::<Value>(self.value(key)?).ok();
        let fields = json(SPARK_SCHEMA).map(|schema| spark_fields(&schema));
        Ok(Schema::new(fields.or_else(|| json(PANDAS_SCHEMA).map(|schema| pandas_fields(&schema))).unwrap_or_default()))
    }
}

fn spark_fields(json: &Value) -> Fields {
    let field = |json: &Value| Some(spark_field(json["name"].as_str()?, &json["type"]));
    json["fields"].as_array().into_iter().flatten().filter_map(field).collect()
}

/// Spark stores an interval of days and less as a plain integer, and before 4.1 a Variant as a plain struct.
fn spark_field(name: &str, json: &Value) -> Field {
    let is_duration = |name: &str| ["day", "hour", "minute", "second"].iter().any(|unit| name.starts_with(unit));
    let data_type = match json.as_str().or(json["type"].as_str()).unwrap_or_default() {
        "struct" => DataType::Struct(spark_fields(json)),
        "array" => DataType::List(spark_field("", &json["elementType"]).into()),
        "map" => {
            let parts = vec![spark_field("", &json["keyType"]), spark_field("", &json["valueType"])];
            DataType::Map(Field::new_struct("", parts, false).into(), false)
        }
        "variant" => {
            let metadata = [(arrow_schema::extension::EXTENSION_TYPE_NAME_KEY, VARIANT)];
            return Field::new(name, DataType::Null, true).with_metadata(metadata);
        }
        other if other.strip_prefix("interval ").is_some_and(is_duration) => DataType::Duration(TimeUnit::Microsecond),
        _ => DataType::Null,
    };
    Field::new(name, data_type, true)
}

/// fastparquet stores a timedelta as a time of day in microseconds. One in seconds it stores unscaled, and misreads itself.
fn pandas_fields(json: &Value) -> Fields {
    let duration = |column: &Value| {
        column["numpy_type"].as_str().filter(|name| name.starts_with("timedelta64") && !name.ends_with("[s]"))?;
        Some(Field::new(column["name"].as_str()?, DataType::Duration(TimeUnit::Microsecond), true))
    };
    json["columns"].as_array().into_iter().flatten().filter_map(duration).collect()
}

/// The name of a column that pandas left out of a table, and described in the metadata as a range of integers.
pub fn range_index(schema: &Schema) -> Option<String> {
    let json: Value = serde_json::from_str(schema.metadata().get(PANDAS_SCHEMA)?).ok()?;
    let range = json["index_columns"].as_array()?.iter().find(|index| index["kind"] == "range")?;
    range["name"].as_str().filter(|name| schema.fields().find(name).is_none()).map(str::to_owned)
}
