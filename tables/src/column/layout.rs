//! Which columns the result has, and where each comes from.

use std::collections::HashSet;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, RecordBatch, new_null_array};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{DataType, Field, FieldRef, Schema, SchemaRef};
use parquet::arrow::PARQUET_FIELD_ID_META_KEY;
use zeroparser::SchemaError;
use zeroparser_arrow::{Decoder, DecoderBuilder, MetaColumn};

use super::ColumnOptions;
use crate::error::{Error, ErrorKind, Result};
use crate::read::parquet::schema::children;

/// The metadata that tells the encoder to leave a column out.
const CONTEXT: (&str, &str) = ("protobuf.context", "keep");

/// The most bytes of nulls that stand in for the columns which an input lacks, in one batch.
const NULL_BYTES: usize = 64 << 20;

#[derive(Clone, Copy)]
pub(super) enum Origin {
    /// By its place in the decoder's batches.
    Decoded(usize),
    /// A meta column that a row without a payload has too.
    Meta(usize, MetaColumn),
    /// By its place among the kept columns.
    Kept(usize),
}

pub(super) struct Layout {
    pub schema: SchemaRef,
    pub origins: Vec<Origin>,
    /// Each kept column's name in the inputs, and its field in the result.
    pub kept: Vec<(String, FieldRef)>,
    /// The decoder's column of record numbers, which are the numbers of the input's rows.
    pub record: usize,
}

pub(super) fn mismatch(why: impl Into<String>) -> Error {
    Error::new(ErrorKind::Mismatch, why)
}

/// The column of `table` that has this name.
pub(super) fn find(table: &Schema, name: &str) -> Result<usize> {
    let mut named = table.fields().iter().enumerate().filter(|(_, field)| field.name() == name);
    let names = table.fields().iter().map(|field| field.name().as_str());
    match (named.next(), named.next()) {
        (Some((place, _)), None) => Ok(place),
        (Some(_), Some(_)) => Err(mismatch(format!("the table has two columns named {name:?}"))),
        (None, _) => Err(SchemaError::not_found(&format!("the table has no column {name:?}"), name, names).into()),
    }
}

impl Layout {
    pub fn plan(table: &Schema, builder: DecoderBuilder, options: &ColumnOptions) -> Result<(Self, Decoder)> {
        if let Some(column) = options.meta.iter().find(|&&column| column == MetaColumn::Offset) {
            return Err(mismatch(format!("`with_meta`: a row of a table has no {column}")));
        }
        let has_nulls = options.keeps_nulls && table.field(find(table, &options.column)?).is_nullable();
        let all =
            || table.fields().iter().map(|field| field.name().clone()).filter(|name| *name != options.column).collect();
        let names: Vec<String> = options.kept.clone().unwrap_or_else(all);
        let offered = names.iter().map(|name| Ok(table.field(find(table, name)?))).collect::<Result<Vec<_>>>()?;

        if let Some(column) = offered.iter().find(|column| has_union(column.data_type())) {
            let why = "holds a union, which can't be kept; choose other columns with `with_keep_columns`";
            return Err(mismatch(format!("column {:?} {why}", column.name())));
        }

        let shows_record = options.meta.contains(&MetaColumn::Record);
        let builder =
            builder.with_meta(options.meta.iter().copied().chain((!shows_record).then_some(MetaColumn::Record)));
        let (mut fields, kept, decoder) = match &options.target {
            Some(target) => within(target, &offered, builder)?,
            None => beside(&offered, builder.build()?, shows_record),
        };
        for (field, origin) in &mut fields {
            let Origin::Decoded(place) = *origin else { continue };
            let is_it = |column: &MetaColumn| options.meta.contains(column) && *field.name() == column.to_string();
            match [MetaColumn::File, MetaColumn::Record].into_iter().find(is_it) {
                Some(column) => *origin = Origin::Meta(place, column),
                None if !has_nulls || field.is_nullable() => {}
                None if options.target.is_none() => field.set_nullable(true),
                None => {
                    return Err(mismatch(format!(
                        "column {:?} is NOT NULL, so a null payload can't be kept",
                        field.name()
                    )));
                }
            }
        }
        let record = decoder.schema().fields().iter().rposition(|field| is_record(field));
        let record = record.ok_or_else(|| mismatch(format!("{} can't be renamed here", MetaColumn::Record)))?;
        let (fields, origins): (Vec<_>, _) = fields.into_iter().unzip();
        let metadata = options
            .target
            .as_ref()
            .map_or_else(|| decoder.schema().metadata().clone(), |table| table.metadata().clone());
        Ok((Self { schema: Arc::new(Schema::new_with_metadata(fields, metadata)), origins, kept, record }, decoder))
    }

    /// How many rows of `batch` to take at once, since even a null takes the room of a value of fixed size.
    pub fn rows_at_once(&self, batch: &RecordBatch) -> Result<usize> {
        let is_absent = |name: &str| batch.column_by_name(name).is_none_or(|column| column.data_type().is_null());
        let mut bytes = 1_usize;
        for (name, field) in self.kept.iter().filter(|(name, _)| is_absent(name)) {
            bytes = bytes.saturating_add(null_bytes(field.data_type()));
            if bytes > NULL_BYTES {
                let why = format!("it lacks column {name:?}, and a row of such nulls takes over {NULL_BYTES} bytes");
                return Err(Error::new(ErrorKind::Limit, why));
            }
        }
        Ok(NULL_BYTES / bytes)
    }

    /// The kept columns of `batch`, in the result's types. One that it lacks is null.
    pub fn kept_columns(&self, batch: &RecordBatch) -> Result<Vec<ArrayRef>> {
        let column = |(name, field): &(String, FieldRef)| {
            let absent = || Ok(new_null_array(field.data_type(), batch.num_rows()));
            let column = batch.column_by_name(name).map_or_else(absent, |column| exactly(column, field.data_type()));
            let checked = column.and_then(|column| match field.is_nullable() || column.logical_null_count() == 0 {
                true => Ok(column),
                false => Err(Error::new(ErrorKind::Invalid, "it has a null, and is NOT NULL in the target")),
            });
            checked.map_err(|error| error.within(format_args!("column {name:?}")))
        };
        self.kept.iter().map(column).collect()
    }
}

/// About what a null of this type takes.
fn null_bytes(data_type: &DataType) -> usize {
    match data_type {
        DataType::FixedSizeBinary(size) => *size as usize,
        DataType::FixedSizeList(item, size) => null_bytes(item.data_type()).saturating_mul(*size as usize),
        DataType::Struct(fields) => {
            fields.iter().map(|field| null_bytes(field.data_type())).fold(1, usize::saturating_add)
        }
        other => other.primitive_width().unwrap_or(8),
    }
}

fn has_union(data_type: &DataType) -> bool {
    match data_type {
        DataType::Union(..) => true,
        DataType::Dictionary(_, values) => has_union(values),
        DataType::RunEndEncoded(_, values) => has_union(values.data_type()),
        _ => children(data_type).iter().any(|child| has_union(child.data_type())),
    }
}

fn is_record(field: &Field) -> bool {
    field.name().eq_ignore_ascii_case(&MetaColumn::Record.to_string())
}

type Planned = (Vec<(Field, Origin)>, Vec<(String, FieldRef)>, Decoder);

/// The kept columns and then the decoded ones. Engines ignore the case of names, so a clash does too.
fn beside(offered: &[&Field], decoder: Decoder, shows_record: bool) -> Planned {
    let decoded = decoder.schema();
    let hidden = decoded.fields().iter().rposition(|field| is_record(field)).filter(|_| !shows_record);
    let decoded = decoded.fields().iter().enumerate().filter(|&(place, _)| Some(place) != hidden);
    let mut taken: HashSet<_> = decoded.clone().map(|(_, field)| field.name().to_lowercase()).collect();
    let own: HashSet<_> = offered.iter().map(|field| field.name().to_lowercase()).collect();
    let mut kept = Vec::new();
    for &field in offered {
        let mut name = field.name().clone();
        while taken.contains(&name.to_lowercase()) || name != *field.name() && own.contains(&name.to_lowercase()) {
            name.insert(0, '_');
        }
        taken.insert(name.to_lowercase());
        // A later input may lack the column. Its numbers are those of another table.
        let mut result = field.clone().with_name(name).with_nullable(true);
        result.metadata_mut().retain(|key, _| !key.starts_with("protobuf.") && key != PARQUET_FIELD_ID_META_KEY);
        result.metadata_mut().extend([CONTEXT]);
        kept.push((field.name().clone(), Arc::new(result)));
    }
    let fields = kept.iter().enumerate().map(|(place, (_, field))| (field.as_ref().clone(), Origin::Kept(place)));
    let decoded = decoded.map(|(place, field)| (field.as_ref().clone(), Origin::Decoded(place)));
    (fields.chain(decoded).collect(), kept, decoder)
}

/// The target's columns. One that the message doesn't fill takes the input's column of its name, or of its name without
/// the underscores that a clash would add.
fn within(target: &Schema, offered: &[&Field], builder: DecoderBuilder) -> Result<Planned> {
    let with_columns = |mut columns: Vec<Field>| {
        if !columns.iter().any(is_record) {
            columns.push(Field::new(MetaColumn::Record.to_string(), DataType::Int64, false));
        }
        builder.clone().with_target_schema(Arc::new(Schema::new(columns))).build()
    };
    let candidate = |column: &Field| {
        let named = |name: &str| offered.iter().find(|field| field.name().eq_ignore_ascii_case(name));
        named(column.name()).or_else(|| named(column.name().trim_start_matches('_')))
    };
    let relaxed =
        |column: &FieldRef| column.as_ref().clone().with_nullable(column.is_nullable() || candidate(column).is_some());
    let trial = with_columns(target.fields().iter().map(relaxed).collect())?;
    let (mut fields, mut kept, mut decoded) = (Vec::new(), Vec::new(), Vec::new());
    for column in target.fields() {
        match candidate(column).filter(|_| trial.unfilled_columns().contains(column.name())) {
            Some(source) => {
                fields.push((column.as_ref().clone(), Origin::Kept(kept.len())));
                kept.push((source.name().clone(), column.clone()));
            }
            None => {
                fields.push((column.as_ref().clone(), Origin::Decoded(decoded.len())));
                decoded.push(column.as_ref().clone());
            }
        }
    }
    Ok((fields, kept, with_columns(decoded)?))
}

/// `column` as the type `to`, if it then casts back to the same values. A number is never taken for a time.
fn exactly(column: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    let (from, strict) = (column.data_type(), CastOptions { safe: false, ..CastOptions::default() });
    if from == to || from.is_null() {
        return Ok(cast_with_options(column, to, &strict)?);
    }
    let cast = cast_with_options(column, to, &strict).ok().filter(|_| from.is_temporal() == to.is_temporal());
    let is_exact = |cast: &ArrayRef| cast_with_options(cast, from, &strict).is_ok_and(|back| *back == **column);
    cast.filter(is_exact).ok_or_else(|| mismatch(format!("it is {from} here, and its values don't fit {to} exactly")))
}
