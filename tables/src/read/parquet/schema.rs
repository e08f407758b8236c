//! What a Parquet file's columns mean, as an Arrow schema.
//!
//! Parquet's own schema decides the columns and what they store. The writer's hint then refines a column's type, but only
//! where the two agree: a tool that rewrites a file may carry a stale hint along.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_schema::extension::EXTENSION_TYPE_NAME_KEY;
use arrow_schema::{DataType, Field, FieldRef, Fields, Metadata, Schema, TimeUnit};
use parquet::arrow::{ARROW_SCHEMA_META_KEY, parquet_to_arrow_schema};
use parquet::basic::{ConvertedType, LogicalType, Type as Physical};
use parquet::schema::types::{ColumnDescriptor, Type};

use super::Footer;
use super::hints::VARIANT;
use super::times::{CALENDAR_KEYS, SPARK_VERSION};
use crate::error::Result;

/// The extension name of a column whose logical type is not known here.
const UNKNOWN: &str = "parquet.unknown_logical_type";

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Declaring,
    /// Narrow dictionary keys can overflow in a batch, and a null list of a fixed size takes that size. So neither is used.
    Reading,
}

impl Footer {
    pub(crate) fn declared_schema(&self) -> Result<Schema> {
        self.schema(Purpose::Declaring)
    }

    /// It reads INT96 columns, to find the unit that holds them.
    pub(super) fn reading_schema(&self) -> Result<Schema> {
        self.schema(Purpose::Reading)
    }

    fn schema(&self, purpose: Purpose) -> Result<Schema> {
        let descriptor = self.metadata.file_metadata().schema_descr();
        let (stored, hint) = (parquet_to_arrow_schema(descriptor, None)?, self.hint()?);
        let mut walk = Walk { file: self, purpose, leaf: 0, groups: HashMap::new() };
        annotated_groups(descriptor.root_schema(), &mut 0, &mut walk.groups);
        let fields = walk.fields(stored.fields(), hint.fields())?;

        let mut metadata = hint.metadata;
        metadata.extend(self.entries().iter().filter_map(|entry| Some((entry.key.clone(), entry.value.clone()?))));
        // A table that is written with this schema must not claim this file's calendar.
        metadata.retain(|key, _| key != ARROW_SCHEMA_META_KEY && !CALENDAR_KEYS.contains(&key.as_str()));
        Ok(Schema::new_with_metadata(fields, metadata))
    }
}

/// Finds each group that is more than a struct, a list or a map. It is known by its first leaf and its name.
fn annotated_groups<'a>(node: &'a Type, leaf: &mut usize, found: &mut HashMap<(usize, &'a str), &'static str>) {
    if node.is_primitive() {
        *leaf += 1;
        return;
    }
    match node.get_basic_info().logical_type_ref() {
        None | Some(LogicalType::List | LogicalType::Map) => {}
        Some(LogicalType::Variant(_)) => drop(found.insert((*leaf, node.name()), VARIANT)),
        Some(_) => drop(found.insert((*leaf, node.name()), UNKNOWN)),
    }
    node.get_fields().iter().for_each(|child| annotated_groups(child, leaf, found));
}

struct Walk<'a> {
    file: &'a Footer,
    purpose: Purpose,
    /// The next of the file's leaf columns.
    leaf: usize,
    groups: HashMap<(usize, &'a str), &'static str>,
}

impl Walk<'_> {
    fn fields(&mut self, stored: &Fields, hints: &Fields) -> Result<Fields> {
        let by_name: HashMap<_, _> = hints.iter().map(|hint| (hint.name(), hint)).collect();
        let hint = |index: usize, field: &Field| {
            hints.get(index).filter(|hint| hint.name() == field.name()).or(by_name.get(field.name()).copied())
        };
        stored.iter().enumerate().map(|(index, field)| self.field(field, hint(index, field))).collect()
    }

    fn field(&mut self, stored: &Field, hint: Option<&FieldRef>) -> Result<FieldRef> {
        let hinted = hint.map_or(&DataType::Null, |hint| hint.data_type());
        let mut extension = None;
        let data_type = match stored.data_type() {
            DataType::Struct(fields) => {
                extension = self.groups.get(&(self.leaf, stored.name().as_str())).copied();
                let hints = if let DataType::Struct(hints) = hinted { hints } else { &Fields::empty() };
                DataType::Struct(self.fields(fields, hints)?)
            }
            DataType::List(item) => self.list(item, hinted)?,
            DataType::Map(entries, _) => {
                let (hints, is_sorted) = match hinted {
                    DataType::Map(entries, is_sorted) => (children(entries.data_type()), *is_sorted),
                    _ => (&[][..], false),
                };
                let parts = children(entries.data_type()).iter().enumerate();
                let parts = parts.map(|(index, part)| self.field(part, hints.get(index))).collect::<Result<_>>()?;
                DataType::Map(Arc::new(entries.as_ref().clone().with_data_type(DataType::Struct(parts))), is_sorted)
            }
            plain => {
                self.leaf += 1;
                extension = extension_of(&self.file.columns()[self.leaf - 1]);
                self.leaf_type(self.leaf - 1, plain, hinted)?
            }
        };
        let mut metadata: Metadata = extension.map(|name| (EXTENSION_TYPE_NAME_KEY, name)).into_iter().collect();
        metadata.extend(hint.into_iter().flat_map(|hint| hint.metadata()).chain(stored.metadata()));
        let is_ordered = hint.and_then(|hint| hint.dict_is_ordered()).unwrap_or(false);
        let field = Field::new(stored.name(), data_type, stored.is_nullable());
        Ok(Arc::new(field.with_metadata(metadata).with_dict_is_ordered(is_ordered)))
    }

    fn list(&mut self, item: &Field, hinted: &DataType) -> Result<DataType> {
        let is_list = !matches!(hinted, DataType::Struct(_) | DataType::Map(..));
        let item = self.field(item, children(hinted).first().filter(|_| is_list))?;
        Ok(match (hinted, self.purpose) {
            (DataType::LargeList(_), _) => DataType::LargeList(item),
            (DataType::ListView(_), Purpose::Declaring) => DataType::ListView(item),
            (DataType::LargeListView(_), Purpose::Declaring) => DataType::LargeListView(item),
            (DataType::FixedSizeList(_, size), Purpose::Declaring) => DataType::FixedSizeList(item, *size),
            _ => DataType::List(item),
        })
    }

    fn leaf_type(&self, leaf: usize, stored: &DataType, hinted: &DataType) -> Result<DataType> {
        let column = &self.file.columns()[leaf];
        if let DataType::Dictionary(_, values) = hinted {
            let plain = self.leaf_type(leaf, stored, values)?;
            return Ok(if self.purpose == Purpose::Declaring && plain == **values { hinted.clone() } else { plain });
        }
        if column.physical_type() == Physical::INT96 {
            return Ok(match (hinted, self.purpose) {
                // Spark's timestamps are instants, in microseconds.
                _ if self.file.value(SPARK_VERSION).is_some() => {
                    DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into()))
                }
                (DataType::Timestamp(..), Purpose::Declaring) => hinted.clone(),
                (_, Purpose::Declaring) => stored.clone(),
                (DataType::Timestamp(_, zone), _) => DataType::Timestamp(self.file.int96_unit(leaf)?, zone.clone()),
                _ => DataType::Timestamp(self.file.int96_unit(leaf)?, None),
            });
        }
        let stored = if column.converted_type() == ConvertedType::ENUM { &DataType::Utf8 } else { stored };
        Ok(if refines(stored, hinted) { hinted } else { stored }.clone())
    }
}

/// Whether values that are stored as one type can be those of the other.
fn refines(stored: &DataType, hinted: &DataType) -> bool {
    use DataType::*;
    match (stored, hinted) {
        (Timestamp(stored, _), Timestamp(hinted, Some(_))) => stored == hinted,
        (Decimal128(_, stored), Decimal32(_, hinted) | Decimal64(_, hinted) | Decimal256(_, hinted)) => {
            stored == hinted
        }
        (Int64, Timestamp(..) | Time64(_) | Duration(_) | Date64)
        | (Int32, Timestamp(..) | Time32(_))
        | (Date32, Date64)
        | (Time64(TimeUnit::Microsecond), Duration(TimeUnit::Microsecond))
        | (Interval(_), Interval(_))
        | (Utf8 | Binary, Utf8 | LargeUtf8 | Utf8View)
        | (Binary, LargeBinary | BinaryView) => true,
        _ => false,
    }
}

/// The name of the Arrow extension type for a logical type that Arrow's own types don't tell.
fn extension_of(column: &ColumnDescriptor) -> Option<&'static str> {
    match (column.logical_type_ref(), column.converted_type()) {
        (Some(LogicalType::Uuid), _) => Some("arrow.uuid"),
        (Some(LogicalType::Geometry(_) | LogicalType::Geography(_)), _) => Some("geoarrow.wkb"),
        (Some(LogicalType::_Unknown { .. }), _) => Some(UNKNOWN),
        (_, ConvertedType::BSON) => Some("parquet.bson"),
        _ => None,
    }
}

/// The fields directly inside a type.
pub(crate) fn children(data_type: &DataType) -> &[FieldRef] {
    match data_type {
        DataType::Struct(fields) => fields,
        DataType::List(child)
        | DataType::LargeList(child)
        | DataType::ListView(child)
        | DataType::LargeListView(child)
        | DataType::FixedSizeList(child, _)
        | DataType::Map(child, _) => std::slice::from_ref(child),
        _ => &[],
    }
}
