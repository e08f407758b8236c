//! Every option that can be set by name. An entry here is a flag of the command, a keyword argument in
//! Python and an option in JavaScript.

use super::OptionKind::{Choice, Choices, Number, Pairs, Path, Paths, Switch};
use super::{
    Defaults, Enums, InvalidUtf8, MappingOption, MetaColumn, RecursiveAs, Strings, TimeUnit, Unknown, Unsigned,
    WellKnown,
};

const ROWS: &str = "Rows and columns";
const TYPES: &str = "Column types";
const LIMITS: &str = "Limits";

/// Options are applied in this order, so one that stands for several comes before those that refine it.
pub(super) static OPTIONS: &[MappingOption] = &[
    #[cfg(feature = "presets")]
    MappingOption {
        name: "preset",
        kind: Choice(super::Preset::NAMES),
        placeholder: "NAME",
        heading: ROWS,
        help: "Read OpenTelemetry data with no schema, into a row for each span, log record or data point",
        apply: |builder, value| Ok(value.one::<super::Preset>()?.apply(builder)),
    },
    MappingOption {
        name: "rows",
        kind: Path,
        placeholder: "PATH",
        heading: ROWS,
        help: "Make a row of each message at this path, such as resource_spans.scope_spans.spans",
        apply: |builder, value| Ok(builder.with_rows(value.one::<String>()?)),
    },
    MappingOption {
        name: "select",
        kind: Paths,
        placeholder: "PATH,...",
        heading: ROWS,
        help: "Keep only these fields of the row, in this order",
        apply: |builder, value| Ok(builder.with_select(value.many::<String>()?)),
    },
    MappingOption {
        name: "keep",
        kind: Paths,
        placeholder: "PATH,...",
        heading: ROWS,
        help: "Copy these fields of the enclosing messages onto each of their rows",
        apply: |builder, value| Ok(builder.with_keep(value.many::<String>()?)),
    },
    MappingOption {
        name: "cast",
        kind: Pairs,
        placeholder: "PATH=TYPE",
        heading: ROWS,
        help: "Give a field another type: timestamp[s], [ms], [us] or [ns] for an integer in that unit, hex, uuid, json or map",
        apply: |builder, value| {
            Ok(value.pairs()?.into_iter().fold(builder, |builder, (path, cast)| builder.with_cast(path, cast)))
        },
    },
    MappingOption {
        name: "rename",
        kind: Pairs,
        placeholder: "PATH=NAME",
        heading: ROWS,
        help: "Give a field's column another name",
        apply: |builder, value| {
            Ok(value
                .pairs::<String>()?
                .into_iter()
                .fold(builder, |builder, (path, name)| builder.with_rename(path, name)))
        },
    },
    MappingOption {
        name: "meta",
        kind: Choices(MetaColumn::NAMES),
        placeholder: "COLUMN,...",
        heading: ROWS,
        help: "Add these columns, which tell where each row came from",
        apply: |builder, value| Ok(builder.with_meta(value.many()?)),
    },
    MappingOption {
        name: "flatten",
        kind: Switch,
        placeholder: "",
        heading: ROWS,
        help: "Spread nested messages into top-level columns named a.b",
        apply: |builder, value| Ok(builder.with_flatten(value.one()?)),
    },
    MappingOption {
        name: "oneof_case",
        kind: Switch,
        placeholder: "",
        heading: ROWS,
        help: "Add a column for each oneof that names the member that is set",
        apply: |builder, value| Ok(builder.with_oneof_case(value.one()?)),
    },
    MappingOption {
        name: "lossless",
        kind: Switch,
        placeholder: "",
        heading: ROWS,
        help: "Lose nothing, so that `encode` gives back equal messages",
        apply: |builder, value| Ok(if value.one()? { builder.with_lossless() } else { builder }),
    },
    MappingOption {
        name: "enums",
        kind: Choice(Enums::NAMES),
        placeholder: "AS",
        heading: TYPES,
        help: "How an enum is held [default: name]",
        apply: |builder, value| Ok(builder.with_enums(value.one()?)),
    },
    MappingOption {
        name: "strings",
        kind: Choice(Strings::NAMES),
        placeholder: "LAYOUT",
        heading: TYPES,
        help: "The Arrow layout of strings and bytes [default: standard]",
        apply: |builder, value| Ok(builder.with_strings(value.one()?)),
    },
    MappingOption {
        name: "unsigned",
        kind: Choice(Unsigned::NAMES),
        placeholder: "HOW",
        heading: TYPES,
        help: "Widen unsigned integers to signed types, for Spark and Delta [default: keep]",
        apply: |builder, value| Ok(builder.with_unsigned(value.one()?)),
    },
    MappingOption {
        name: "defaults",
        kind: Choice(Defaults::NAMES),
        placeholder: "HOW",
        heading: TYPES,
        help: "Whether an absent scalar is null or its declared default [default: null]",
        apply: |builder, value| Ok(builder.with_defaults(value.one()?)),
    },
    MappingOption {
        name: "time_unit",
        kind: Choice(TimeUnit::NAMES),
        placeholder: "UNIT",
        heading: TYPES,
        help: "The unit of timestamps and durations [default: us]",
        apply: |builder, value| Ok(builder.with_time_unit(value.one()?)),
    },
    MappingOption {
        name: "well_known",
        kind: Choice(WellKnown::NAMES),
        placeholder: "HOW",
        heading: TYPES,
        help: "Whether Timestamp, wrappers and the like are converted or stay messages [default: convert]",
        apply: |builder, value| Ok(builder.with_well_known(value.one()?)),
    },
    MappingOption {
        name: "recursion",
        kind: Number(0),
        placeholder: "N",
        heading: TYPES,
        help: "Unroll a message inside itself this many more times [default: 0]",
        apply: |builder, value| Ok(builder.with_recursion(value.one()?)),
    },
    MappingOption {
        name: "recursive_as",
        kind: Choice(RecursiveAs::NAMES),
        placeholder: "AS",
        heading: TYPES,
        help: "How a message inside itself is held where unrolling stops [default: binary]",
        apply: |builder, value| Ok(builder.with_recursive_as(value.one()?)),
    },
    MappingOption {
        name: "unknown",
        kind: Choice(Unknown::NAMES),
        placeholder: "HOW",
        heading: TYPES,
        help: "What becomes of fields that the schema lacks [default: count]",
        apply: |builder, value| Ok(builder.with_unknown(value.one()?)),
    },
    MappingOption {
        name: "invalid_utf8",
        kind: Choice(InvalidUtf8::NAMES),
        placeholder: "HOW",
        heading: TYPES,
        help: "What becomes of an unchecked string that isn't UTF-8 [default: error]",
        apply: |builder, value| Ok(builder.with_invalid_utf8(value.one()?)),
    },
    MappingOption {
        name: "batch_rows",
        kind: Number(1),
        placeholder: "N",
        heading: LIMITS,
        help: "The most rows in a batch [default: 8192]",
        apply: |builder, value| Ok(builder.with_batch_rows(value.one()?)),
    },
    MappingOption {
        name: "max_depth",
        kind: Number(0),
        placeholder: "N",
        heading: LIMITS,
        help: "Refuse a record that nests deeper [default: 100]",
        apply: |builder, value| Ok(builder.with_max_depth(value.one()?)),
    },
    MappingOption {
        name: "max_columns",
        kind: Number(1),
        placeholder: "N",
        heading: LIMITS,
        help: "Refuse a schema that expands to more columns [default: 50000]",
        apply: |builder, value| Ok(builder.with_max_columns(value.one()?)),
    },
    MappingOption {
        name: "max_batch_memory",
        kind: Number(1),
        placeholder: "BYTES",
        heading: LIMITS,
        help: "Refuse rows whose batch would take more memory [default: 2GiB]",
        apply: |builder, value| Ok(builder.with_max_batch_memory(value.one()?)),
    },
];
