//! Numbers, bools and enums: from any numeric column to the bits that the wire holds.

use std::ops::RangeInclusive;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Decimal32Type, Decimal64Type, Decimal128Type, Decimal256Type, Float16Type, Float32Type, Float64Type,
};
use arrow_array::{Array, ArrayRef, ArrowNativeTypeOp, downcast_integer_array};
use arrow_schema::{DataType, TimeUnit};
use zeroparser::internal::wire::{Accelerated, Cpu, WireType, zigzag};
use zeroparser::{EnumType, Error, Field, Kind};

use super::output::{Runs, SLACK, Tag, window};
use super::rows::{Present, Rows};
use super::scaled::Scale;
use super::sheet::Sheet;
use super::texts::{Texts, is_text, quoted};
use super::value::{Fault, Faults, Value, Workspace, relocate};
use super::varints::{MAX_VARINT, Spelt, Word, with_words};

/// The writer of a field whose values are varints or of fixed width.
pub(super) struct Numbers {
    kind: Kind,
    tag: Tag,
    names: Option<Names>,
    scale: Option<Scale>,
}

struct Names {
    enum_type: EnumType,
    is_closed: bool,
    /// Sorted by length and then by name, so that most comparisons read no text.
    sorted: Vec<(Box<[u8]>, i32)>,
}

/// Whether a column's values are whole numbers.
pub(super) fn is_whole(data_type: &DataType) -> bool {
    use DataType::{Decimal32, Decimal64, Decimal128, Decimal256};
    data_type.is_integer()
        || matches!(data_type, Decimal32(_, 0) | Decimal64(_, 0) | Decimal128(_, 0) | Decimal256(_, 0))
}

pub(super) fn is_integer(kind: Kind) -> bool {
    use Kind::{Fixed32, Fixed64, Int32, Int64, Sfixed32, Sfixed64, Sint32, Sint64, Uint32, Uint64};
    matches!(kind, Int32 | Int64 | Uint32 | Uint64 | Sint32 | Sint64 | Fixed32 | Fixed64 | Sfixed32 | Sfixed64)
}

impl Numbers {
    /// `None` if the field holds no numbers, or a column of `data_type` can't hold the field.
    /// `unit` is that of an integer field, should its column hold times.
    pub fn new(field: &Field, data_type: &DataType, unit: Option<TimeUnit>) -> Option<Self> {
        let kind = field.kind();
        let scale = Scale::new(data_type, unit).filter(|_| is_integer(kind) && !is_whole(data_type));
        let suits = match kind {
            Kind::String | Kind::Bytes | Kind::Message | Kind::Group => false,
            Kind::Bool => data_type == &DataType::Boolean || is_whole(data_type),
            Kind::Enum if is_text(data_type) => true,
            _ => is_whole(data_type) || data_type.is_floating() || scale.is_some(),
        };
        let names = field.enum_type().map(|enum_type| {
            let mut sorted: Vec<(Box<[u8]>, i32)> = enum_type.values().map(|v| (v.0.as_bytes().into(), v.1)).collect();
            sorted.sort_by(|a, b| (a.0.len(), &a.0).cmp(&(b.0.len(), &b.0)));
            Names { enum_type, is_closed: field.is_closed_enum(), sorted }
        });
        suits.then(|| Self { kind, tag: Tag::new(field.number(), kind.wire_type()), names, scale })
    }

    /// A reader of plain 64-bit integers.
    pub fn int64() -> Self {
        Self { kind: Kind::Int64, tag: Tag::default(), names: None, scale: None }
    }

    /// The most bytes that one value takes, with its tag.
    pub fn bound(&self) -> usize {
        self.tag.len() + MAX_VARINT
    }

    /// The bytes of a column that is laid out just as a packed run is, and each value's width.
    pub fn as_packed<'a>(&self, array: &'a ArrayRef) -> Option<(&'a [u8], usize)> {
        let width = match (self.kind, array.data_type()) {
            _ if cfg!(target_endian = "big") || array.null_count() > 0 => return None,
            (Kind::Float, DataType::Float32) => return Some((array.as_primitive::<Float32Type>().values().inner(), 4)),
            (Kind::Double, DataType::Float64) => {
                return Some((array.as_primitive::<Float64Type>().values().inner(), 8));
            }
            (Kind::Fixed32, DataType::UInt32) | (Kind::Sfixed32, DataType::Int32) => 4,
            (Kind::Fixed64, DataType::UInt64) | (Kind::Sfixed64, DataType::Int64) => 8,
            _ => return None,
        };
        let array = array.as_ref();
        downcast_integer_array!(array => Some((array.values().inner(), width)), _ => None)
    }

    /// The bits of each of `rows`, before any zigzag encoding.
    fn read(&self, array: &dyn Array, rows: Rows, faults: &mut Faults) -> Vec<u64> {
        if let Some(scale) = self.scale {
            let integers = scale.load(array, rows);
            return checked(Rows::from(0..rows.len()), faults, |slot| self.integer(integers[slot].clone()?));
        }
        downcast_integer_array! {
            array => self.integers(array.values(), rows, faults),
            DataType::Decimal32(..) => self.integers(array.as_primitive::<Decimal32Type>().values(), rows, faults),
            DataType::Decimal64(..) => self.integers(array.as_primitive::<Decimal64Type>().values(), rows, faults),
            DataType::Decimal128(..) => self.integers(array.as_primitive::<Decimal128Type>().values(), rows, faults),
            DataType::Decimal256(..) => checked(rows, faults, |row| {
                let value = array.as_primitive::<Decimal256Type>().value(row);
                value.to_i128().ok_or_else(|| self.out_of_range(value)).and_then(|value| self.integer(value))
            }),
            DataType::Float32 if self.kind == Kind::Float => {
                rows.gather(array.as_primitive::<Float32Type>().values(), |value| value.to_bits().into())
            }
            DataType::Float64 if self.kind == Kind::Double => {
                rows.gather(array.as_primitive::<Float64Type>().values(), f64::to_bits)
            }
            DataType::Float16 => self.reals(array.as_primitive::<Float16Type>().values(), rows, faults),
            DataType::Float32 => self.reals(array.as_primitive::<Float32Type>().values(), rows, faults),
            DataType::Float64 => self.reals(array.as_primitive::<Float64Type>().values(), rows, faults),
            DataType::Boolean => {
                let bits = array.as_boolean().values();
                rows.iter().map(|row| bits.value(row).into()).collect()
            }
            _ => {
                let (texts, names) = (Texts::new(array), self.names.as_ref().expect("only enums are read from text"));
                checked(rows, faults, |row| names.number_of(texts.piece(row).bytes()))
            }
        }
    }

    /// The wire bits of each of `rows`.
    pub fn load(&self, array: &ArrayRef, rows: Rows, faults: &mut Faults) -> Vec<u64> {
        let mut values = self.read(array, rows, faults);
        if matches!(self.kind, Kind::Sint32 | Kind::Sint64) {
            values.iter_mut().for_each(|value| *value = zigzag(*value as i64));
        }
        if let Some(Names { enum_type, is_closed: true, .. }) = &self.names {
            for (slot, number) in values.iter().map(|&value| value as i32).enumerate() {
                if enum_type.name_of(number).is_none() {
                    let name = enum_type.full_name();
                    faults.push(Fault::new(slot, format!("{number} is no value of the closed enum {name}")));
                }
            }
        }
        values
    }

    /// The values of an integer field. It is empty for a float or double.
    fn range(&self) -> RangeInclusive<i128> {
        match self.kind {
            Kind::Int32 | Kind::Sint32 | Kind::Sfixed32 | Kind::Enum => i32::MIN.into()..=i32::MAX.into(),
            Kind::Int64 | Kind::Sint64 | Kind::Sfixed64 => i64::MIN.into()..=i64::MAX.into(),
            Kind::Uint32 | Kind::Fixed32 => 0..=u32::MAX.into(),
            Kind::Uint64 | Kind::Fixed64 => 0..=u64::MAX.into(),
            Kind::Bool => 0..=1,
            _ => RangeInclusive::new(1, 0),
        }
    }

    fn integers<T: ArrowNativeTypeOp + Into<i128>>(&self, values: &[T], rows: Rows, faults: &mut Faults) -> Vec<u64> {
        let range = self.range();
        let fits = |value: T| range.contains(&value.into());
        if (fits(T::MIN_TOTAL_ORDER) && fits(T::MAX_TOTAL_ORDER)) || rows.iter().all(|row| fits(values[row])) {
            return rows.gather(values, |value| value.into() as u64);
        }
        checked(rows, faults, |row| self.integer(values[row].into()))
    }

    fn integer(&self, value: i128) -> Result<u64, String> {
        match self.kind {
            Kind::Float if value as f32 as i128 == value => Ok((value as f32).to_bits().into()),
            Kind::Double if value as f64 as i128 == value => Ok((value as f64).to_bits()),
            Kind::Float | Kind::Double => Err(format!("a {} can't hold {value} exactly", self.kind)),
            _ if self.range().contains(&value) => Ok(value as u64),
            _ => Err(self.out_of_range(value)),
        }
    }

    fn reals<T: Copy + Into<f64>>(&self, values: &[T], rows: Rows, faults: &mut Faults) -> Vec<u64> {
        checked(rows, faults, |row| self.real(values[row].into()))
    }

    fn real(&self, value: f64) -> Result<u64, String> {
        match self.kind {
            Kind::Double => Ok(value.to_bits()),
            Kind::Float if value.is_finite() == (value as f32).is_finite() => Ok((value as f32).to_bits().into()),
            _ if value.fract() != 0.0 => Err(format!("{value:?} is not a whole number, as {} needs", self.kind)),
            _ if self.range().contains(&(value as i128)) => Ok(value as i128 as u64),
            _ => Err(self.out_of_range(format_args!("{value:?}"))),
        }
    }

    fn out_of_range(&self, value: impl std::fmt::Display) -> String {
        format!("{value} is out of range for {}", self.kind)
    }

    /// Writes a singular field on the line of each row that has it.
    pub fn write(&self, present: &Present, omit_zero: bool, sheet: &mut Sheet) -> Faults {
        let mut faults = Faults::new();
        if present.rows().len() > 0 {
            let values = self.load(present.array, present.rows(), &mut faults);
            sheet.add_numbers(self.tag, &Spelt::new(values, self.kind.wire_type()), omit_zero, present.slots());
        }
        relocate(faults, present.slots())
    }

    /// Stores `values` without tags from `at` on, and returns where they end.
    pub fn pack(&self, values: &[u64], out: &mut Vec<u8>, at: usize) -> usize {
        out.resize(out.len().max(at + values.len() * MAX_VARINT + SLACK), 0);
        let (out, wire_type) = (&mut out[..], self.kind.wire_type());
        let cpu = Accelerated::detect().filter(|_| wire_type == WireType::Varint);
        let (count, len) = cpu.map_or((0, 0), |cpu| cpu.write_varints(values, &mut out[at..]));
        if count == values.len() {
            return at + len;
        }
        with_words!(&Spelt::new(values[count..].to_vec(), wire_type), |words| {
            let mut at = at + len;
            for word in words {
                at += word.store(window(out, at));
            }
            at
        })
    }

    /// Adds a run for each of `values`, with its tag.
    pub fn push(&self, values: Vec<u64>, out: &mut Runs) {
        let (tag, bound) = (self.tag, values.len() * self.bound());
        with_words!(&Spelt::new(values, self.kind.wire_type()), |words| {
            out.push_each(bound, words, |out, at, word| tag.store_with(out, at, word));
        });
    }
}

impl Value for Numbers {
    fn append(&mut self, array: &ArrayRef, rows: Rows, out: &mut Runs, _: &mut Workspace) -> Result<Faults, Error> {
        let mut faults = Faults::new();
        self.push(self.load(array, rows, &mut faults), out);
        Ok(faults)
    }
}

/// Converts each row, and puts zero in the place of one that can't be.
fn checked(rows: Rows, faults: &mut Faults, convert: impl Fn(usize) -> Result<u64, String>) -> Vec<u64> {
    let value = |(slot, row)| {
        convert(row).unwrap_or_else(|cause| {
            faults.push(Fault::new(slot, cause));
            0
        })
    };
    rows.iter().enumerate().map(value).collect()
}

impl Names {
    /// A value that has no name is written as its digits.
    #[inline]
    fn number_of(&self, name: &[u8]) -> Result<u64, String> {
        let order = |known: &[u8]| known.len().cmp(&name.len()).then_with(|| known.cmp(name));
        let number = match self.sorted.binary_search_by(|entry| order(&entry.0)) {
            Ok(found) => Some(self.sorted[found].1),
            Err(_) => str::from_utf8(name).ok().and_then(|digits| digits.parse().ok()),
        };
        let unknown = || format!("{} is no value of {}", quoted(name), self.enum_type.full_name());
        number.map(|number| i64::from(number) as u64).ok_or_else(unknown)
    }
}
