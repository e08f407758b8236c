//! Columns of numbers, bools and enum values.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::types::{Float32Type, Float64Type, Int32Type, Int64Type, UInt32Type, UInt64Type};
use arrow_array::{ArrayRef, ArrowPrimitiveType, BooleanArray, PrimitiveArray};
use arrow_buffer::{Buffer, NullBuffer};
use arrow_schema::DataType;
use zeroparser::Kind;
use zeroparser::internal::wire::{self, Cpu};

use super::buffers::{Values, Zeros, pack_bits, remove_ranges};
use crate::decode::block::Chunk;

pub(crate) struct Numbers {
    pub kind: Kind,
    values: Bits,
}

/// Bit patterns. Only the width matters until the array is made.
enum Bits {
    Bools(Vec<u8>),
    Narrow(Values<u32>),
    Wide(Values<u64>),
}

impl Numbers {
    pub fn new(kind: Kind) -> Self {
        let values = match Self::data_type(kind).primitive_width() {
            Some(4) => Bits::Narrow(Values::default()),
            Some(_) => Bits::Wide(Values::default()),
            None => Bits::Bools(Vec::new()),
        };
        Self { kind, values }
    }

    /// The type of the same width and sign.
    pub fn data_type(kind: Kind) -> DataType {
        match kind {
            Kind::Bool => DataType::Boolean,
            Kind::Float => DataType::Float32,
            Kind::Double => DataType::Float64,
            Kind::Uint32 | Kind::Fixed32 => DataType::UInt32,
            Kind::Uint64 | Kind::Fixed64 => DataType::UInt64,
            Kind::Int64 | Kind::Sint64 | Kind::Sfixed64 => DataType::Int64,
            _ => DataType::Int32,
        }
    }

    pub fn width(&self) -> usize {
        match self.values {
            Bits::Bools(_) => 1,
            Bits::Narrow(_) => 4,
            Bits::Wide(_) => 8,
        }
    }

    #[inline]
    pub fn len(&self) -> usize {
        match &self.values {
            Bits::Bools(values) => values.len(),
            Bits::Narrow(values) => values.len(),
            Bits::Wide(values) => values.len(),
        }
    }

    #[inline]
    pub fn bits(&self, row: usize) -> u64 {
        match &self.values {
            Bits::Bools(values) => values.get(row).map_or(0, |&value| value.into()),
            Bits::Narrow(values) => values.get(row).map_or(0, |&value| value.into()),
            Bits::Wide(values) => values.get(row).map_or(0, |&value| value),
        }
    }

    pub fn append(&mut self, cpu: impl Cpu, chunk: &Chunk) {
        match &mut self.values {
            Bits::Bools(values) => values.resize(chunk.first, 0),
            Bits::Narrow(values) => values.resize(chunk.first, 0),
            Bits::Wide(values) => values.resize(chunk.first, 0),
        }
        cpu.enter(
            #[inline(always)]
            || {
                self.extend(chunk.cells);
                match &self.values {
                    Bits::Bools(_) => {}
                    Bits::Narrow(values) => values.fetch_room(cpu, chunk.cells.len()),
                    Bits::Wide(values) => values.fetch_room(cpu, chunk.cells.len()),
                }
            },
        );
    }

    /// Appends values as the wire has them.
    #[inline(always)]
    pub fn extend(&mut self, cells: &[impl Copy + Into<u64>]) {
        let bits = cells.iter().map(|&cell| cell.into());
        match (&mut self.values, self.kind) {
            (Bits::Bools(values), _) => values.extend(bits.map(|bits| u8::from(bits != 0))),
            (Bits::Narrow(values), Kind::Sint32) => values.extend(bits.map(|bits| wire::unzigzag32(bits) as u32)),
            (Bits::Narrow(values), _) => values.extend(bits.map(|bits| bits as u32)),
            (Bits::Wide(values), Kind::Sint64) => values.extend(bits.map(|bits| wire::unzigzag64(bits) as u64)),
            (Bits::Wide(values), _) => values.extend(bits),
        }
    }

    /// Appends a packed run of fixed-width values. Returns false if it ends inside one.
    #[inline]
    pub fn extend_fixed(&mut self, run: &[u8]) -> bool {
        match &mut self.values {
            Bits::Narrow(values) => values.extend(run.as_chunks().0.iter().map(|&value| u32::from_le_bytes(value))),
            Bits::Wide(values) => values.extend(run.as_chunks().0.iter().map(|&value| u64::from_le_bytes(value))),
            Bits::Bools(_) => return false,
        }
        run.len() & (self.width() - 1) == 0
    }

    pub fn remove(&mut self, ranges: &[Range<usize>]) {
        match &mut self.values {
            Bits::Bools(values) => remove_ranges(values, ranges),
            Bits::Narrow(values) => remove_ranges(values, ranges),
            Bits::Wide(values) => remove_ranges(values, ranges),
        }
    }

    pub fn finish(&mut self, rows: usize, nulls: Option<NullBuffer>, zeros: &mut Zeros) -> ArrayRef {
        fn array<T: ArrowPrimitiveType>(values: Buffer, nulls: Option<NullBuffer>) -> ArrayRef {
            Arc::new(PrimitiveArray::<T>::new(values.into(), nulls))
        }
        let values = match &mut self.values {
            Bits::Bools(values) => return Arc::new(BooleanArray::new(pack_bits(values, rows, zeros), nulls)),
            Bits::Narrow(values) => values.finish(rows, zeros).into_inner(),
            Bits::Wide(values) => values.finish(rows, zeros).into_inner(),
        };
        match Self::data_type(self.kind) {
            DataType::Float32 => array::<Float32Type>(values, nulls),
            DataType::Float64 => array::<Float64Type>(values, nulls),
            DataType::UInt32 => array::<UInt32Type>(values, nulls),
            DataType::UInt64 => array::<UInt64Type>(values, nulls),
            DataType::Int64 => array::<Int64Type>(values, nulls),
            _ => array::<Int32Type>(values, nulls),
        }
    }
}
