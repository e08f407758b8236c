//! `zeroparser schema`.

use std::io::Write;

use anyhow::Result;
use arrow_schema::{DataType, Field};
use clap::Args;
use zeroparser::Schema;

use crate::flags::{MappingFlags, SchemaFlags};
use crate::output::Output;
use crate::terminal;

/// List a schema's messages, or show the Arrow schema of one
#[derive(Args)]
#[command(after_help = "Examples:
  zeroparser schema -s protos/
  zeroparser schema -s shop.proto -m Order
  zeroparser schema -s shop.proto -m Order --rows items --keep id --enums number")]
pub struct Describe {
    #[command(flatten)]
    schema: SchemaFlags,

    #[command(flatten)]
    mapping: MappingFlags,
}

impl Describe {
    pub fn run(self) -> Result<()> {
        let schema = self.schema.require()?;
        let is_about_a_table = self.schema.message.is_some() || self.mapping != MappingFlags::default();
        let lines = if is_about_a_table { self.columns(&schema)? } else { message_names(&schema) };
        let mut output = Output::stdout()?;
        lines.iter().try_for_each(|line| writeln!(output, "{}", terminal::safe(line)))?;
        output.commit()
    }

    fn columns(&self, schema: &Schema) -> Result<Vec<String>> {
        let decoder = self.mapping.builder(&self.schema.message_in(schema)?, &[]).build()?;
        let mut lines = Vec::new();
        decoder.schema().fields().iter().for_each(|field| describe(field, 0, &mut lines));
        Ok(lines)
    }
}

fn message_names(schema: &Schema) -> Vec<String> {
    schema.messages().map(|message| message.full_name().to_owned()).collect()
}

/// Adds a line for `field`, then indented lines for the members of the struct that it holds, if any.
fn describe(field: &Field, depth: usize, lines: &mut Vec<String>) {
    let (name, members) = type_name(field.data_type());
    let nullability = if field.is_nullable() { "" } else { " not null" };
    lines.push(format!("{}{}: {name}{nullability}", "  ".repeat(depth), field.name()));
    members.iter().for_each(|member| describe(member, depth + 1, lines));
}

fn type_name(data_type: &DataType) -> (String, &[arrow_schema::FieldRef]) {
    let around = |before: &str, inner| {
        let (name, members) = type_name(inner);
        (format!("{before}{name}>"), members)
    };
    match data_type {
        DataType::Struct(members) => ("Struct".into(), members),
        DataType::List(item) => around("List<", item.data_type()),
        DataType::LargeList(item) => around("LargeList<", item.data_type()),
        DataType::Map(entries, _) => match type_name(entries.data_type()).1 {
            [key, value] => around(&format!("Map<{}, ", key.data_type()), value.data_type()),
            members => ("Map".into(), members),
        },
        _ => (data_type.to_string(), &[]),
    }
}
