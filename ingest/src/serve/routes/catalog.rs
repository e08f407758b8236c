//! A table's columns as Unity Catalog describes them. Clients make their schemas from this.

use axum::http::request::Parts;
use axum::response::Response;
use serde_json::{Value, json};

use super::call::Call;
use super::json_response;
use crate::delta::{Column, Kind, Nested};
use crate::serve::refusal::Refusal;

pub async fn table(request: &Parts, name: &str) -> Result<Response, Refusal> {
    let call = Call::new(request, Some(name))?;
    let columns: Vec<_> = call.inlet.columns().await?.iter().enumerate().map(describe).collect();
    let [catalog, schema, table] = call.inlet.table.parts();
    Ok(json_response(&json!({
        "name": table,
        "catalog_name": catalog,
        "schema_name": schema,
        "full_name": name,
        "data_source_format": "DELTA",
        "columns": columns,
    })))
}

fn describe((position, column): (usize, &Column)) -> Value {
    json!({
        "name": column.name,
        "type_name": type_name(&column.kind),
        "type_text": type_text(&column.kind),
        "type_json": json!(column).to_string(),
        "nullable": column.nullable,
        "position": position,
    })
}

fn type_name(kind: &Kind) -> String {
    match kind {
        Kind::Primitive(name) if name == "integer" => "INT".into(),
        other => other.to_string().split(['(', '<']).next().unwrap_or_default().to_uppercase(),
    }
}

/// The type as SQL spells it.
fn type_text(kind: &Kind) -> String {
    match kind {
        Kind::Primitive(name) => match &**name {
            "byte" => "tinyint",
            "short" => "smallint",
            "integer" => "int",
            "long" => "bigint",
            other => other,
        }
        .into(),
        Kind::Nested(nested) => match &**nested {
            Nested::Struct { fields } => {
                let members: Vec<_> =
                    fields.iter().map(|field| format!("{}:{}", field.name, type_text(&field.kind))).collect();
                format!("struct<{}>", members.join(","))
            }
            Nested::Array { element_type, .. } => format!("array<{}>", type_text(element_type)),
            Nested::Map { key_type, value_type, .. } => {
                format!("map<{},{}>", type_text(key_type), type_text(value_type))
            }
        },
    }
}
