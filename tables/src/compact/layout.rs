//! The merged schema as Parquet spells it, and how each file's levels translate into it.

use std::sync::Arc;

use parquet::arrow::PARQUET_FIELD_ID_META_KEY;
use parquet::basic::{LogicalType, Repetition};
use parquet::schema::types::{SchemaDescriptor, Type, TypePtr};

use super::schema::{Node, Shape};
use crate::error::Result;
use crate::read::parquet::hints::VARIANT;

/// Where one leaf of the merged schema comes from in the files of one schema.
pub struct Feed {
    /// The file's leaf. If the file lacks the column, this one tells where its parent is null and how often it repeats.
    pub column: usize,
    pub is_missing: bool,
    /// The merged definition level for each of the file's. The last stands for all higher ones too.
    pub definitions: Vec<i16>,
    /// Entries with a higher repetition level are inside a list that isn't on the way to the merged leaf.
    pub max_repetition: i16,
}

impl Feed {
    /// A column that is the same in both.
    pub fn unchanged(column: usize, schema: &SchemaDescriptor) -> Self {
        let leaf = schema.column(column);
        let definitions = (0..=leaf.max_def_level()).collect();
        Self { column, is_missing: false, definitions, max_repetition: leaf.max_rep_level() }
    }

    /// Turns the file's levels into the merged leaf's.
    pub fn translate(&self, definitions: &mut Vec<i16>, repetitions: &mut Vec<i16>) {
        if self.is_missing {
            let mut kept = repetitions.iter().map(|&level| level <= self.max_repetition);
            definitions.retain(|_| kept.next() == Some(true));
            repetitions.retain(|&level| level <= self.max_repetition);
        }
        let last = self.definitions.len() - 1;
        if self.is_missing || self.definitions[last] != last as i16 {
            definitions.iter_mut().for_each(|level| *level = self.definitions[(*level as usize).min(last)]);
        }
    }
}

impl Node {
    /// Whether Parquet's levels follow from the tree alone, so that it can be spelt afresh.
    pub fn is_regular(&self) -> bool {
        let is_known = |name: &str| !name.starts_with("parquet.") || !matches!(self.shape, Shape::Struct);
        !matches!(self.shape, Shape::Leaf(_, hidden) if hidden != 0)
            && self.field.extension_type_name().is_none_or(is_known)
            && self.children.iter().all(Self::is_regular)
    }

    /// The schema of which this is the root, with the specification's names for the levels of lists and maps.
    pub fn to_schema(&self, name: &str) -> Result<SchemaDescriptor> {
        let root = Type::group_type_builder(name).with_fields(self.spell_children(&[])?).build()?;
        Ok(SchemaDescriptor::new(Arc::new(root)))
    }

    /// Children that have no name in `names` keep their own.
    fn spell_children(&self, names: &[&str]) -> Result<Vec<TypePtr>> {
        let children = self.children.iter().enumerate();
        children.map(|(index, child)| child.spell(names.get(index).copied().unwrap_or(child.field.name()))).collect()
    }

    fn spell(&self, name: &str) -> Result<TypePtr> {
        let repetition = if self.field.is_nullable() { Repetition::OPTIONAL } else { Repetition::REQUIRED };
        let id = self.field.metadata().get(PARQUET_FIELD_ID_META_KEY).and_then(|id| id.parse().ok());
        let repeated = |name, names| -> Result<_> {
            let group = Type::group_type_builder(name).with_repetition(Repetition::REPEATED);
            Ok(vec![Arc::new(group.with_fields(self.spell_children(names)?).build()?)])
        };
        let (logical_type, fields) = match &self.shape {
            Shape::Leaf(column, _) => {
                let leaf = Type::primitive_type_builder(name, column.physical_type())
                    .with_repetition(repetition)
                    .with_converted_type(column.converted_type())
                    .with_logical_type(column.logical_type_ref().cloned())
                    .with_length(column.type_length())
                    .with_precision(column.type_precision())
                    .with_scale(column.type_scale());
                return Ok(Arc::new(leaf.with_id(id).build()?));
            }
            Shape::Struct => {
                let is_variant = self.field.extension_type_name() == Some(VARIANT);
                (is_variant.then(|| LogicalType::variant(Some(1))), self.spell_children(&[])?)
            }
            Shape::List => (Some(LogicalType::List), repeated("list", &["element"][..])?),
            Shape::Map => (Some(LogicalType::Map), repeated("key_value", &["key", "value"])?),
        };
        let group = Type::group_type_builder(name).with_repetition(repetition).with_logical_type(logical_type);
        Ok(Arc::new(group.with_id(id).with_fields(fields).build()?))
    }

    /// The feed of each leaf from schema number `schema`.
    pub fn feeds(&self, schema: usize) -> Vec<Feed> {
        let mut feeds = Vec::new();
        self.feed(schema, &Feed { column: 0, is_missing: false, definitions: vec![0], max_repetition: 0 }, &mut feeds);
        feeds
    }

    fn feed(&self, schema: usize, parent: &Feed, feeds: &mut Vec<Feed>) {
        let mut feed = Feed { definitions: parent.definitions.clone(), ..*parent };
        match self.origins.binary_search_by_key(&schema, |origin| origin.schema).map(|index| self.origins[index]) {
            Ok(origin) => {
                feed.column = origin.leaf;
                // The last entry is the level at which all so far is present. Where the file can't have a null, it moves on.
                let mut level = feed.definitions.pop().unwrap_or(0);
                feed.definitions.extend(origin.is_nullable.then_some(level));
                level += i16::from(self.field.is_nullable());
                feed.definitions.push(level);
                if matches!(self.shape, Shape::List | Shape::Map) {
                    feed.definitions.push(level + 1);
                    feed.max_repetition += 1;
                }
            }
            Err(_) => feed.is_missing = true,
        }
        match self.shape {
            Shape::Leaf(..) => feeds.push(feed),
            _ => self.children.iter().for_each(|child| child.feed(schema, &feed, feeds)),
        }
    }
}
