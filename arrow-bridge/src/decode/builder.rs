//! Configuring a [`Decoder`].

use arrow_schema::SchemaRef;
use zeroparser::internal::wire;
use zeroparser::{MessageType, SchemaError};

use super::batch::Batch;
use super::cap::{Cap, NewCap};
use super::decoder::Decoder;
use super::keep::Kept;
use super::meta::Meta;
use super::pass::State;
use super::plan::{Overrides, Planner, Selection, resolve};
use super::rows::{Found, RowPath};
use super::settings::Settings;
use super::target::{PlanTarget, Target};
use crate::options::Preset;
use crate::{
    Cast, Defaults, Enums, InvalidUtf8, MetaColumn, RecursiveAs, Strings, TimeUnit, Unknown, Unsigned, WellKnown,
};

const DEFAULT_BATCH_ROWS: usize = 8192;

type PlanPreset = fn(Preset, &Settings) -> Result<(Batch, RowPath), SchemaError>;

/// Chooses the rows, columns and Arrow types of a [`Decoder`].
///
/// Options combine freely. Paths and names are checked by [`build`](Self::build), which can be
/// called once for each thread.
#[derive(Clone, Debug)]
#[must_use]
pub struct DecoderBuilder {
    settings: Settings,
    /// This, `preset` and `batch_bytes` come with their code, so that a program that never sets them, such as
    /// the WebAssembly module, doesn't link Arrow's large `cast`, `concat` and `take` kernels.
    target_schema: Option<(SchemaRef, PlanTarget)>,
    preset: Option<(Preset, PlanPreset)>,
    batch_rows: Option<usize>,
    batch_bytes: Option<(usize, NewCap)>,
}

impl DecoderBuilder {
    /// The default mapping for records of this type.
    pub fn new(message: &MessageType) -> Self {
        Self {
            settings: Settings::new(message),
            target_schema: None,
            preset: None,
            batch_rows: None,
            batch_bytes: None,
        }
    }

    /// Makes a row of each message at `path`, such as `resource_spans.scope_spans.spans`, through
    /// any lists on the way.
    pub fn with_rows(mut self, path: impl Into<String>) -> Self {
        self.settings.rows = Some(path.into());
        self
    }

    /// Keeps only these fields of the row, such as `id` and `items.sku`, nested as they are and in
    /// this order. The rest is skipped by length, unchecked. No paths means every field.
    pub fn with_select(mut self, paths: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.settings.select = paths.into_iter().map(Into::into).collect();
        self
    }

    /// Copies these fields of the messages around each row, named from the record's root, into
    /// columns named by their paths. It needs [`with_rows`](Self::with_rows).
    pub fn with_keep(mut self, paths: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.settings.keep = paths.into_iter().map(Into::into).collect();
        self
    }

    /// Gives the field at `path` another type. In a list, each item is cast.
    ///
    /// The path starts at the row, or is a [kept](Self::with_keep) one or lies inside one. The field
    /// must suit the cast and have a column. A record is bad if a value doesn't fit. Call this once
    /// for each field; a later cast of the same field replaces the earlier.
    ///
    /// ```
    /// # use zeroparser_arrow::{Cast, DecoderBuilder, TimeUnit};
    /// let text = "syntax = 'proto3'; message Visit { int64 unix_ms = 1; bytes id = 2; }";
    /// let visit = zeroparser::Schema::from_sources([("visit.proto", text)])?.sole_message()?;
    /// let decoder = DecoderBuilder::new(&visit)
    ///     .with_cast("unix_ms", Cast::Timestamp(TimeUnit::Millisecond))
    ///     .with_rename("unix_ms", "at")
    ///     .with_cast("id", Cast::Hex)
    ///     .build()?;
    /// assert!(decoder.schema().field_with_name("at")?.data_type().is_temporal());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn with_cast(mut self, path: impl Into<String>, cast: Cast) -> Self {
        self.settings.casts.push((path.into(), cast));
        self
    }

    /// Names the column of the field at `path`, which is a path as for [`with_cast`](Self::with_cast).
    ///
    /// Other options still use the field's own name. Under [`with_flatten`](Self::with_flatten), `name`
    /// stands for the whole path.
    pub fn with_rename(mut self, path: impl Into<String>, name: impl Into<String>) -> Self {
        self.settings.renames.push((path.into(), name.into()));
        self
    }

    /// Adds columns that tell where each row came from. They are meant for [`Decoder::decode`]:
    /// a record given to [`Decoder::push`] is record 0 of a nameless input.
    pub fn with_meta(mut self, columns: impl IntoIterator<Item = MetaColumn>) -> Self {
        self.settings.meta = columns.into_iter().collect();
        self
    }

    /// Turns structs into nullable top-level columns named `a.b`. Lists and maps keep their shape.
    pub fn with_flatten(mut self, flatten: bool) -> Self {
        self.settings.flatten = flatten;
        self
    }

    /// Sets the column type of unsigned integers.
    pub fn with_unsigned(mut self, unsigned: Unsigned) -> Self {
        self.settings.mapping.unsigned = unsigned;
        self
    }

    /// Sets the layout of string and binary columns.
    pub fn with_strings(mut self, strings: Strings) -> Self {
        self.settings.mapping.strings = strings;
        self
    }

    /// Sets the column type of enums.
    pub fn with_enums(mut self, enums: Enums) -> Self {
        self.settings.mapping.enums = enums;
        self
    }

    /// Sets what an absent scalar with presence becomes.
    pub fn with_defaults(mut self, defaults: Defaults) -> Self {
        self.settings.mapping.defaults = defaults;
        self
    }

    /// Gives an absent scalar its default where the target schema's column is NOT NULL. It is for a
    /// descriptor whose syntax is not known, so that a zero may have been left off the wire.
    #[doc(hidden)]
    pub fn with_defaults_where_not_null(mut self) -> Self {
        self.settings.mapping.fills_not_null = true;
        self
    }

    /// Adds for each oneof, before its first member, a column that names the member that is set.
    pub fn with_oneof_case(mut self, oneof_case: bool) -> Self {
        self.settings.mapping.oneof_case = oneof_case;
        self
    }

    /// Sets the unit of timestamps and durations.
    pub fn with_time_unit(mut self, unit: TimeUnit) -> Self {
        self.settings.mapping.time_unit = unit;
        self
    }

    /// Sets whether well-known types get Arrow types of their own.
    pub fn with_well_known(mut self, well_known: WellKnown) -> Self {
        self.settings.mapping.well_known = well_known;
        self
    }

    /// Unrolls a message type inside itself this many times before holding it whole. The default is 0.
    pub fn with_recursion(mut self, times: usize) -> Self {
        self.settings.mapping.recursion = times;
        self
    }

    /// Sets what holds a message where recursion is cut.
    pub fn with_recursive_as(mut self, form: RecursiveAs) -> Self {
        self.settings.mapping.recursive_as = form;
        self
    }

    /// Sets what happens to fields that the schema lacks.
    pub fn with_unknown(mut self, unknown: Unknown) -> Self {
        self.settings.mapping.unknown = unknown;
        self
    }

    /// Sets what happens to an unchecked string that isn't UTF-8.
    pub fn with_invalid_utf8(mut self, invalid_utf8: InvalidUtf8) -> Self {
        self.settings.mapping.invalid_utf8 = invalid_utf8;
        self
    }

    /// Sets the four options under which a table encodes back to equal messages: raw well-known
    /// types, enums as numbers, unknown fields kept, and unchecked strings as binary.
    pub fn with_lossless(self) -> Self {
        self.with_well_known(WellKnown::Raw)
            .with_enums(Enums::Number)
            .with_unknown(Unknown::Keep)
            .with_invalid_utf8(InvalidUtf8::Binary)
    }

    /// Decodes into exactly this schema, in place of the one that the message implies.
    ///
    /// Columns are matched to fields by name, ignoring case where that is unambiguous. A field
    /// without a column is skipped, and a nullable column without a field is null. A record is bad
    /// if one of its values doesn't fit its column, or it lacks a field whose column can't be null.
    ///
    /// The columns decide the types, so the options for types have no effect. The options that add
    /// columns fill the schema's columns of those names. [`with_select`](Self::with_select) is refused.
    ///
    /// ```
    /// # use std::sync::Arc;
    /// # use zeroparser_arrow::DecoderBuilder;
    /// # use zeroparser_arrow::arrow_schema::{DataType, Field, Schema};
    /// let text = "syntax = 'proto3'; message Reading { int64 level = 1; string note = 2; }";
    /// let reading = zeroparser::Schema::from_sources([("reading.proto", text)])?.sole_message()?;
    /// let table = Arc::new(Schema::new(vec![Field::new("LEVEL", DataType::Int8, false)]));
    ///
    /// let mut decoder = DecoderBuilder::new(&reading).with_target_schema(table.clone()).build()?;
    /// assert_eq!(decoder.skipped_fields(), ["note"]);
    /// decoder.push(b"\x08\x07")?;
    /// let error = decoder.push(b"\x08\xac\x02").unwrap_err();
    /// assert_eq!(error.cause(), "300 doesn't fit column \"LEVEL\", which is Int8");
    /// assert_eq!(decoder.flush()[0].schema(), table);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn with_target_schema(mut self, schema: SchemaRef) -> Self {
        self.target_schema = Some((schema, Target::plan));
        self
    }

    /// Caps each batch's Arrow IPC message, metadata and padding included, with or without a codec.
    ///
    /// A batch ends when the next row would take it past the cap, and has no limit on its rows unless
    /// [`with_batch_rows`](Self::with_batch_rows) sets one. A row that is over the cap by itself is
    /// bad. It doesn't apply to [`Decoder::decode_column`].
    pub fn with_batch_bytes(mut self, bytes: usize) -> Self {
        self.batch_bytes = Some((bytes, Cap::new));
        self
    }

    /// Sets the most rows in a batch from [`Decoder::decode`]: 8,192 by default, and at least 1.
    /// A batch also ends once it holds about 64 MiB of strings and items, or 512 MiB in all. Unless this is set, a
    /// very wide batch ends when the columns that its records use take 8 MiB.
    pub fn with_batch_rows(mut self, rows: usize) -> Self {
        self.batch_rows = Some(rows.max(1));
        self
    }

    /// Sets the levels of nesting allowed below a record's root: 100 by default, and 500 at most.
    pub fn with_max_depth(mut self, levels: usize) -> Self {
        self.settings.mapping.max_depth = levels.min(wire::DEEPEST);
        self
    }

    /// Sets the most leaf columns that the message may expand to. The default is 50,000.
    pub fn with_max_columns(mut self, columns: usize) -> Self {
        self.settings.mapping.max_columns = columns;
        self
    }

    /// Sets the most bytes of Arrow memory for one batch. A row that alone needs more is bad.
    /// The default is 2 GiB.
    pub fn with_max_batch_memory(mut self, bytes: usize) -> Self {
        self.settings.max_batch_memory = bytes;
        self
    }

    /// Turns sweeps and processor-specific code off, so that tests can compare the two.
    #[doc(hidden)]
    pub fn with_fast_paths(mut self, enabled: bool) -> Self {
        self.settings.fast_paths = enabled;
        self
    }

    /// Chooses the instruction set, so that tests and benchmarks can compare them. `None` is the portable code.
    #[doc(hidden)]
    pub fn with_cpu(mut self, cpu: Option<zeroparser::internal::wire::Accelerated>) -> Self {
        self.settings.cpu = cpu;
        self
    }

    /// Makes a decoder. It fails if a path doesn't exist, a cast doesn't suit its field, column names
    /// clash, or the schema is past a limit.
    pub fn build(&self) -> Result<Decoder, SchemaError> {
        let (mut batch, path) = match self.preset {
            Some(_) if self.target_schema.is_some() => return Err(Settings::beside_preset("`with_target_schema`")),
            Some((preset, plan)) => plan(preset, &self.settings).map(|(batch, path)| (batch, Some(path)))?,
            None => self.plan()?,
        };
        let cap = self.batch_bytes.map(|(bytes, new)| new(bytes, self.batch_rows, &mut batch)).transpose()?;
        let batch_rows = self.batch_rows.unwrap_or(DEFAULT_BATCH_ROWS);
        let has_asked_rows = self.batch_rows.is_some() || cap.is_some();
        Ok(Decoder::new(State { batch, path, found: Found::default(), batch_rows, has_asked_rows, cap, queue: None }))
    }

    fn plan(&self) -> Result<(Batch, Option<RowPath>), SchemaError> {
        let settings = &self.settings;
        let root = &settings.message;
        let mut path = settings.rows.as_ref().map(|path| RowPath::new(root, path, &settings.mapping)).transpose()?;
        let mut planner = Planner::new(&settings.mapping, Overrides::new(settings)?);
        let row = path.as_ref().map_or(root, |path| &path.row).clone();
        let place = path.as_ref().map(RowPath::row_place).unwrap_or_default();
        let batch = if let Some((schema, plan)) = &self.target_schema {
            let (target, table, kept, meta) = plan(schema, settings, (&row, &place), path.as_mut(), &mut planner)?;
            Batch::new(table, kept, meta, Some(target), settings)?
        } else {
            let mut selection = Selection::default();
            for path in &settings.select {
                selection.add(&resolve(&row, path, "`with_select`")?);
            }
            let table = planner.table(&row, &selection, &place)?;
            let kept = settings.keep.iter().map(|kept| Kept::new(root, kept, path.as_mut(), &mut planner));
            let kept = kept.collect::<Result<_, _>>()?;
            let meta = settings.meta.iter().map(|&column| Meta::new(column, &planner)).collect();
            Batch::new(table, kept, meta, None, settings)?
        };
        planner.overrides.check_used()?;
        Ok((batch, path))
    }

    pub(super) fn with_plan(mut self, preset: Preset, plan: PlanPreset) -> Self {
        self.preset = Some((preset, plan));
        self
    }
}
