//! What a finished file holds.

use std::cmp::Ordering;

use arrow_schema::TimeUnit;
use parquet::basic::{self, ConvertedType, LogicalType, SortOrder, Type};
use parquet::file::metadata::{ColumnChunkMetaData, RowGroupMetaData};
use parquet::file::statistics::Statistics;
use parquet::schema::types::{ColumnDescriptor, SchemaDescriptor};

/// The rows, size and column statistics of a finished file.
#[derive(Clone, Debug, PartialEq)]
pub struct FileSummary {
    rows: u64,
    bytes: u64,
    columns: Vec<ColumnSummary>,
}

/// The statistics of one leaf column of a Parquet file.
#[derive(Clone, Debug, PartialEq)]
pub struct ColumnSummary {
    path: Vec<String>,
    is_repeated: bool,
    null_count: Option<u64>,
    may_have_nan: bool,
    min: Option<Bound>,
    max: Option<Bound>,
}

/// A value that no value of a column lies beyond.
#[derive(Clone, Debug, PartialEq)]
pub struct Bound {
    value: Scalar,
    is_exact: bool,
}

/// One value of a column. Two of the same column compare as the column sorts.
#[derive(Clone, Debug, PartialEq, PartialOrd)]
#[non_exhaustive]
pub enum Scalar {
    /// A boolean.
    Boolean(bool),
    /// A signed integer, or the ticks of a duration or a time of day.
    Signed(i64),
    /// An unsigned integer.
    Unsigned(u64),
    /// A 32-bit float, which may be infinite but is never NaN.
    Float(f32),
    /// A 64-bit float, which may be infinite but is never NaN.
    Double(f64),
    /// A decimal: `unscaled` divided by ten to the power of `scale`.
    Decimal {
        /// The digits as an integer.
        unscaled: i128,
        /// How many of the digits follow the point.
        scale: i32,
    },
    /// Days since 1970.
    Date(i32),
    /// A date and time.
    Timestamp {
        /// Units since 1970.
        ticks: i64,
        /// The length of a tick.
        unit: TimeUnit,
        /// Whether it is an instant, rather than a local time in no zone.
        is_utc: bool,
    },
    /// A string.
    Text(String),
    /// A byte string.
    Bytes(Vec<u8>),
}

impl FileSummary {
    pub(crate) fn new(rows: u64, bytes: u64, columns: Vec<ColumnSummary>) -> Self {
        Self { rows, bytes, columns }
    }

    /// The number of rows.
    pub fn rows(&self) -> u64 {
        self.rows
    }

    /// The size of the file.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// The leaf columns of a Parquet file, in its order. Other formats have no statistics.
    pub fn columns(&self) -> &[ColumnSummary] {
        &self.columns
    }
}

impl ColumnSummary {
    /// Sums up the row groups of a footer that declares the type-defined order, whoever wrote their pages.
    pub(crate) fn of_row_groups(schema: &SchemaDescriptor, groups: &[RowGroupMetaData]) -> Vec<Self> {
        let chunks = |index| groups.iter().map(|group| group.column(index)).collect::<Vec<_>>();
        (0..).zip(schema.columns()).map(|(index, column)| Self::of_chunks(column, chunks(index))).collect()
    }

    fn of_chunks(column: &ColumnDescriptor, mut chunks: Vec<&ColumnChunkMetaData>) -> Self {
        let nulls = |chunk: &ColumnChunkMetaData| chunk.statistics()?.null_count_opt();
        chunks.retain(|chunk| chunk.num_values() > 0);
        let null_count = chunks.iter().map(|chunk| nulls(chunk)).sum();
        chunks.retain(|chunk| nulls(chunk) != Some(chunk.num_values() as u64));

        let is_float = matches!(column.physical_type(), Type::FLOAT | Type::DOUBLE)
            || column.logical_type_ref() == Some(&LogicalType::Float16);
        let lacks_nan =
            |chunk: &&ColumnChunkMetaData| chunk.statistics().and_then(Statistics::nan_count_opt) == Some(0);
        let extreme = |side: Ordering| {
            let bounds = chunks.iter().map(|chunk| Bound::of_chunk(chunk.statistics()?, column, side));
            bounds.reduce(|best, next| Some(best?.widened(next?, side)))?
        };
        Self {
            path: column.path().parts().to_vec(),
            is_repeated: column.max_rep_level() > 0,
            null_count,
            may_have_nan: is_float && !chunks.iter().all(lacks_nan),
            min: extreme(Ordering::Less),
            max: extreme(Ordering::Greater),
        }
    }

    /// The names from the table's column down to the leaf, with Parquet's levels for lists and maps.
    pub fn path(&self) -> &[String] {
        &self.path
    }

    /// Whether the leaf is inside a list or a map.
    pub fn is_repeated(&self) -> bool {
        self.is_repeated
    }

    /// How many values are null, or under a null struct. Inside a list or map, an empty or null one counts too.
    /// A [`TableWriter`](crate::TableWriter) always knows it.
    pub fn null_count(&self) -> Option<u64> {
        self.null_count
    }

    /// Whether a float column holds a NaN, or another writer's pages don't rule one out. No bound covers a NaN.
    pub fn may_have_nan(&self) -> bool {
        self.may_have_nan
    }

    /// The lower bound, unless all values are null or some row group has none.
    pub fn min(&self) -> Option<&Bound> {
        self.min.as_ref()
    }

    /// The upper bound, unless all values are null or some row group has none.
    pub fn max(&self) -> Option<&Bound> {
        self.max.as_ref()
    }
}

impl Bound {
    /// The value.
    pub fn value(&self) -> &Scalar {
        &self.value
    }

    /// Whether the column holds a value equal to this one. Some writers cut the bounds of long strings.
    pub fn is_exact(&self) -> bool {
        self.is_exact
    }

    fn of_chunk(statistics: &Statistics, column: &ColumnDescriptor, side: Ordering) -> Option<Self> {
        // The deprecated fields compare everything as signed numbers, and bytes one by one.
        let is_bytes = matches!(column.physical_type(), Type::BYTE_ARRAY | Type::FIXED_LEN_BYTE_ARRAY);
        if statistics.is_min_max_deprecated() && (is_bytes || column.sort_order() == SortOrder::UNSIGNED) {
            return None;
        }
        let (bytes, is_exact) = match side {
            Ordering::Less => (statistics.min_bytes_opt()?, statistics.min_is_exact()),
            _ => (statistics.max_bytes_opt()?, statistics.max_is_exact()),
        };
        Some(Self { value: Scalar::of_plain(bytes, column)?, is_exact })
    }

    /// Whichever bound lies further to `side`.
    fn widened(self, other: Self, side: Ordering) -> Self {
        match other.value.partial_cmp(&self.value) {
            Some(Ordering::Equal) => Self { is_exact: self.is_exact || other.is_exact, ..self },
            order if order == Some(side) => other,
            _ => self,
        }
    }
}

impl Scalar {
    /// Reads a value as statistics hold it, unless its type has no order or no variant.
    fn of_plain(bytes: &[u8], column: &ColumnDescriptor) -> Option<Self> {
        let is_unsigned = column.sort_order() == SortOrder::UNSIGNED;
        Some(match column.physical_type() {
            _ if column.sort_order() == SortOrder::UNDEFINED => return None,
            Type::INT96 => return None,
            Type::BOOLEAN => Self::Boolean(*bytes.first()? != 0),
            Type::FLOAT => Self::Float(Some(f32::from_le_bytes(*bytes.as_array()?)).filter(|value| !value.is_nan())?),
            Type::DOUBLE => Self::Double(Some(f64::from_le_bytes(*bytes.as_array()?)).filter(|value| !value.is_nan())?),
            Type::INT32 if is_unsigned => Self::Unsigned(u32::from_le_bytes(*bytes.as_array()?).into()),
            Type::INT64 if is_unsigned => Self::Unsigned(u64::from_le_bytes(*bytes.as_array()?)),
            Type::INT32 => Self::of_integer(i32::from_le_bytes(*bytes.as_array()?).into(), column),
            Type::INT64 => Self::of_integer(i64::from_le_bytes(*bytes.as_array()?), column),
            Type::BYTE_ARRAY | Type::FIXED_LEN_BYTE_ARRAY => match column.converted_type() {
                ConvertedType::DECIMAL if bytes.len() <= size_of::<i128>() => {
                    let sign = i128::from(*bytes.first()? as i8 >> 7);
                    let unscaled = bytes.iter().fold(sign, |high, &low| high << 8 | i128::from(low));
                    Self::Decimal { unscaled, scale: column.type_scale() }
                }
                ConvertedType::UTF8 | ConvertedType::ENUM | ConvertedType::JSON => {
                    Self::Text(str::from_utf8(bytes).ok()?.into())
                }
                _ if is_unsigned => Self::Bytes(bytes.into()),
                _ => return None,
            },
        })
    }

    fn of_integer(value: i64, column: &ColumnDescriptor) -> Self {
        let timestamp = |unit, is_utc| Self::Timestamp { ticks: value, unit, is_utc };
        match (column.logical_type_ref(), column.converted_type()) {
            (Some(LogicalType::Timestamp(time)), _) => {
                let unit = match time.unit {
                    basic::TimeUnit::MILLIS => TimeUnit::Millisecond,
                    basic::TimeUnit::MICROS => TimeUnit::Microsecond,
                    basic::TimeUnit::NANOS => TimeUnit::Nanosecond,
                };
                timestamp(unit, time.is_adjusted_to_u_t_c)
            }
            (_, ConvertedType::TIMESTAMP_MILLIS) => timestamp(TimeUnit::Millisecond, true),
            (_, ConvertedType::TIMESTAMP_MICROS) => timestamp(TimeUnit::Microsecond, true),
            (_, ConvertedType::DATE) => Self::Date(value as i32),
            (_, ConvertedType::DECIMAL) => Self::Decimal { unscaled: value.into(), scale: column.type_scale() },
            _ => Self::Signed(value),
        }
    }
}
