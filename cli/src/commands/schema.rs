//! `zeroparser schema`.

use std::io::Write;

use anyhow::Result;
use arrow_schema::{DataType, Field};
use clap::{Args, ValueEnum};
use zeroparser::Schema;

use crate::flags::{MappingFlags, SchemaFlags};
use crate::output::Output;
use crate::report::Report;
use crate::target::{TargetTable, note_differences};
use crate::terminal;

/// List a schema's messages, or show the Arrow schema of one
#[derive(Args)]
#[command(after_help = "Examples:
  zeroparser schema -s protos/
  zeroparser schema -s shop.proto -m Order
  zeroparser schema -s shop.proto -m Order --rows items --keep id --enums number
  zeroparser schema --preset otlp-metrics
  zeroparser schema --target-schema orders.json --to proto -m Order")]
pub struct Describe {
    #[command(flatten)]
    schema: SchemaFlags,

    #[command(flatten)]
    mapping: MappingFlags,

    /// Write the proto2 file whose message, named by -m, fills the target table
    #[arg(long, value_name = "FORMAT", ignore_case = true, requires = "target_schema", conflicts_with = "schemas")]
    #[arg(help_heading = "Output")]
    to: Option<Language>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Language {
    Proto,
}

impl Describe {
    pub fn run(mut self, is_quiet: bool) -> Result<()> {
        self.schema.adopt(self.mapping.options().preset())?;
        let lines = match &self.mapping.target_schema {
            Some(path) if !self.schema.is_given() => self.table_alone(&TargetTable::read(path)?)?,
            _ if self.schema.message.is_some() || self.mapping != MappingFlags::default() => {
                self.columns(&self.schema.require()?, is_quiet)?
            }
            _ => message_names(&self.schema.require()?),
        };
        let mut output = Output::stdout()?;
        lines.iter().try_for_each(|line| writeln!(output, "{}", terminal::safe(line)))?;
        output.commit()
    }

    fn columns(&self, schema: &Schema, is_quiet: bool) -> Result<Vec<String>> {
        let decoder = self.mapping.builder(&self.schema.message_in(schema)?, &[])?.build()?;
        note_differences(&decoder, &Report::new(is_quiet, None));
        Ok(column_lines(&decoder.schema()))
    }

    fn table_alone(&self, table: &TargetTable) -> Result<Vec<String>> {
        Ok(match self.to {
            Some(Language::Proto) => {
                table.to_proto(self.schema.message.as_deref())?.lines().map(str::to_owned).collect()
            }
            None => column_lines(&table.schema()),
        })
    }
}

fn column_lines(schema: &arrow_schema::Schema) -> Vec<String> {
    let mut lines = Vec::new();
    schema.fields().iter().for_each(|field| describe(field, 0, &mut lines));
    lines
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
