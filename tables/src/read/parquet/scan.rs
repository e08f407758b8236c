//! A column chunk as Parquet's physical values and levels.

use parquet::basic::Type;
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::{
    BoolType, ByteArrayType, DataType, DoubleType, FixedLenByteArrayType, FloatType, Int32Type, Int64Type, Int96Type,
};

use super::Footer;
use super::weight::{Weight, batch_rows};
use crate::error::Result;
use crate::read::damaged;

/// Takes definition and repetition levels, and may change them.
type VisitLevels<'a> = &'a mut dyn FnMut(&mut Vec<i16>, &mut Vec<i16>) -> Result<()>;

impl Footer {
    /// Hands a chunk's values to `visit` in batches, with their definition and repetition levels.
    pub fn scan<T: DataType>(
        &self,
        weight: Weight,
        mut visit: impl FnMut(&[T::T], &mut Vec<i16>, &mut Vec<i16>) -> Result<()>,
    ) -> Result<()> {
        let (group, column) = (weight.group, weight.column);
        let at_once = batch_rows(self, &mut [weight])?;
        let mut reader =
            ColumnReaderImpl::<T>::new(self.columns()[column].clone(), Box::new(self.pages(group, column)?));
        let (mut values, mut definitions, mut repetitions, mut read) = (Vec::new(), Vec::new(), Vec::new(), 0);
        loop {
            let (rows, _, levels) =
                reader.read_records(at_once, Some(&mut definitions), Some(&mut repetitions), &mut values)?;
            read += rows as u64;
            if rows == 0 || read > self.rows(group) {
                return self.check_rows(group, read);
            }
            // Levels that can only be zero are not stored.
            definitions.resize(levels, 0);
            repetitions.resize(levels, 0);
            visit(&values, &mut definitions, &mut repetitions)?;
            values.clear();
            definitions.clear();
            repetitions.clear();
        }
    }

    /// Fails unless a row group's pages gave as many rows as the footer says.
    pub fn check_rows(&self, group: usize, read: u64) -> Result<()> {
        let rows = self.rows(group);
        if read == rows {
            Ok(())
        } else {
            Err(damaged(format!("its pages don't hold the {rows} rows that the footer says")))
        }
    }

    /// Like [`scan`](Self::scan), for the levels alone of a column of any type.
    pub fn scan_levels(&self, weight: Weight, visit: VisitLevels) -> Result<()> {
        fn scan<T: DataType>(file: &Footer, weight: Weight, visit: VisitLevels) -> Result<()> {
            file.scan::<T>(weight, |_, definitions, repetitions| visit(definitions, repetitions))
        }
        let scan = match self.columns()[weight.column].physical_type() {
            Type::BOOLEAN => scan::<BoolType>,
            Type::INT32 => scan::<Int32Type>,
            Type::INT64 => scan::<Int64Type>,
            Type::INT96 => scan::<Int96Type>,
            Type::FLOAT => scan::<FloatType>,
            Type::DOUBLE => scan::<DoubleType>,
            Type::BYTE_ARRAY => scan::<ByteArrayType>,
            Type::FIXED_LEN_BYTE_ARRAY => scan::<FixedLenByteArrayType>,
        };
        scan(self, weight, visit)
    }
}
