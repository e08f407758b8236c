//! The flags that say which rows and columns a message becomes.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use zeroparser::MessageType;
use zeroparser_arrow::{
    DecoderBuilder, Defaults, Enums, InvalidUtf8, MetaColumn, RecursiveAs, Strings, TimeUnit, Unknown, Unsigned,
    WellKnown,
};

use super::given;
use super::values::{depth, positive, word};
use crate::target::TargetTable;

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Rows and columns")]
pub struct MappingFlags {
    /// Make a row of each message at this path, such as resource_spans.scope_spans.spans
    #[arg(long, value_name = "PATH")]
    pub rows: Option<String>,

    /// Keep only these fields of the row, in this order
    #[arg(long, value_name = "PATH,...", value_delimiter = ',')]
    select: Vec<String>,

    /// Fill exactly the columns of this table: a Parquet or Arrow file, or Unity Catalog's JSON
    #[arg(long, value_name = "FILE", conflicts_with = "select")]
    pub target_schema: Option<PathBuf>,

    /// Copy these fields of the enclosing messages onto each of their rows
    #[arg(long, value_name = "PATH,...", value_delimiter = ',')]
    keep: Vec<String>,

    /// Add _file, _record and _offset, and what the framing knows; or only those named
    #[arg(long, value_name = "COLUMN,...", num_args = 0.., require_equals = true, value_delimiter = ',')]
    #[arg(value_parser = word::<MetaColumn>(MetaColumn::NAMES), ignore_case = true)]
    meta: Option<Vec<MetaColumn>>,

    /// Spread nested messages into top-level columns named a.b
    #[arg(long)]
    flatten: bool,

    /// Add a column for each oneof that names the member that is set
    #[arg(long)]
    oneof_case: bool,

    /// Lose nothing, so that `encode` gives back equal messages
    #[arg(long)]
    lossless: bool,

    /// Refuse a schema that expands to more columns [default: 50000]
    #[arg(long, value_name = "N", value_parser = positive(), help_heading = "Limits")]
    max_columns: Option<usize>,

    #[command(flatten)]
    types: TypeFlags,
}

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Column types")]
struct TypeFlags {
    /// How an enum is held [default: name]
    #[arg(long, value_name = "AS", value_parser = word::<Enums>(Enums::NAMES), ignore_case = true)]
    enums: Option<Enums>,

    /// The Arrow layout of strings and bytes [default: standard]
    #[arg(long, value_name = "LAYOUT", value_parser = word::<Strings>(Strings::NAMES), ignore_case = true)]
    strings: Option<Strings>,

    /// Widen unsigned integers to signed types, for Spark and Delta [default: keep]
    #[arg(long, value_name = "HOW", value_parser = word::<Unsigned>(Unsigned::NAMES), ignore_case = true)]
    unsigned: Option<Unsigned>,

    /// Whether an absent scalar is null or its declared default [default: null]
    #[arg(long, value_name = "HOW", value_parser = word::<Defaults>(Defaults::NAMES), ignore_case = true)]
    defaults: Option<Defaults>,

    /// The unit of timestamps and durations [default: us]
    #[arg(long, value_name = "UNIT", value_parser = word::<TimeUnit>(TimeUnit::NAMES), ignore_case = true)]
    time_unit: Option<TimeUnit>,

    /// Whether Timestamp, wrappers and the like are converted or stay messages [default: convert]
    #[arg(long, value_name = "HOW", value_parser = word::<WellKnown>(WellKnown::NAMES), ignore_case = true)]
    well_known: Option<WellKnown>,

    /// Unroll a message inside itself this many more times [default: 0]
    #[arg(long, value_name = "N", value_parser = depth())]
    recursion: Option<usize>,

    /// How a message inside itself is held where unrolling stops [default: binary]
    #[arg(long, value_name = "AS", value_parser = word::<RecursiveAs>(RecursiveAs::NAMES), ignore_case = true)]
    recursive_as: Option<RecursiveAs>,

    /// What becomes of fields that the schema lacks [default: count]
    #[arg(long, value_name = "HOW", value_parser = word::<Unknown>(Unknown::NAMES), ignore_case = true)]
    unknown: Option<Unknown>,

    /// What becomes of an unchecked string that isn't UTF-8 [default: error]
    #[arg(long, value_name = "HOW", value_parser = word::<InvalidUtf8>(InvalidUtf8::NAMES), ignore_case = true)]
    invalid_utf8: Option<InvalidUtf8>,
}

impl MappingFlags {
    /// A decoder of `message`. A bare `--meta` adds the columns that the framing knows, `framed`.
    pub fn builder(&self, message: &MessageType, framed: &[MetaColumn]) -> Result<DecoderBuilder> {
        let paths = |paths: &[String]| {
            (!paths.is_empty()).then(|| paths.iter().map(|path| path.trim().to_owned()).collect::<Vec<_>>())
        };
        let meta = self.meta.as_ref().map(|named| match named.as_slice() {
            [] => [&[MetaColumn::File, MetaColumn::Record, MetaColumn::Offset], framed].concat(),
            _ => named.clone(),
        });
        let mut builder = DecoderBuilder::new(message).with_flatten(self.flatten).with_oneof_case(self.oneof_case);
        if self.lossless {
            builder = builder.with_lossless();
        }
        builder = given(builder, self.rows.as_deref(), DecoderBuilder::with_rows);
        builder = given(builder, paths(&self.select), DecoderBuilder::with_select);
        builder = given(builder, paths(&self.keep), DecoderBuilder::with_keep);
        builder = given(builder, meta, DecoderBuilder::with_meta);
        builder = given(builder, self.max_columns, DecoderBuilder::with_max_columns);
        builder = given(builder, self.target()?.map(|table| table.schema()), DecoderBuilder::with_target_schema);
        Ok(self.types.apply(builder))
    }

    /// The table that `--target-schema` names.
    pub fn target(&self) -> Result<Option<TargetTable>> {
        self.target_schema.as_deref().map(TargetTable::read).transpose()
    }
}

impl TypeFlags {
    fn apply(&self, mut builder: DecoderBuilder) -> DecoderBuilder {
        builder = given(builder, self.enums, DecoderBuilder::with_enums);
        builder = given(builder, self.strings, DecoderBuilder::with_strings);
        builder = given(builder, self.unsigned, DecoderBuilder::with_unsigned);
        builder = given(builder, self.defaults, DecoderBuilder::with_defaults);
        builder = given(builder, self.time_unit, DecoderBuilder::with_time_unit);
        builder = given(builder, self.well_known, DecoderBuilder::with_well_known);
        builder = given(builder, self.recursion, DecoderBuilder::with_recursion);
        builder = given(builder, self.recursive_as, DecoderBuilder::with_recursive_as);
        builder = given(builder, self.unknown, DecoderBuilder::with_unknown);
        given(builder, self.invalid_utf8, DecoderBuilder::with_invalid_utf8)
    }
}
