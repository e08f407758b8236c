//! Parquet, a row group at a time, in batches that are sized by what their rows decode to.

mod footer;
pub(crate) mod hints;
mod runs;
mod scan;
pub(crate) mod schema;
mod thrift;
pub(crate) mod times;
pub(crate) mod weight;

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions, RecordBatchReader, make_array};
use arrow_schema::{DataType, FieldRef, Fields, Schema, SchemaRef};
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, RowGroups};
use parquet::arrow::{FieldLevels, ProjectionMask, parquet_to_arrow_field_levels};
use parquet::column::page::{PageIterator, PageReader};
use parquet::errors::ParquetError;
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};

pub(crate) use self::footer::{Footer, MAGIC};
use self::weight::{Weight, batch_rows};
use crate::error::Result;

pub(super) struct ParquetReader {
    file: Footer,
    levels: FieldLevels,
    schema: SchemaRef,
    groups: std::vec::IntoIter<usize>,
    /// The row group that is being read, its reader, and its rows so far.
    current: Option<(usize, ParquetRecordBatchReader, u64)>,
}

impl ParquetReader {
    pub fn new(file: Footer) -> Result<Self> {
        file.check_calendar()?;
        file.check_intervals()?;
        let (wanted, descriptor) = (file.reading_schema()?, file.metadata.file_metadata().schema_descr());
        let levels = parquet_to_arrow_field_levels(descriptor, ProjectionMask::all(), Some(wanted.fields()))?;
        // The crate has the last word on types, except that it won't read a time of day as a duration.
        let given = ParquetRecordBatchReader::try_new_with_row_groups(&levels, &Group(&file, None), 1, None)?.schema();
        let choose = |(given, wanted): (&FieldRef, &FieldRef)| match wanted.data_type() {
            DataType::Duration(_) => wanted.clone(),
            _ => given.clone(),
        };
        let fields: Fields = given.fields().iter().zip(wanted.fields()).map(choose).collect();
        let schema = Arc::new(Schema::new_with_metadata(fields, wanted.metadata));
        let groups = file.row_groups().collect::<Vec<_>>().into_iter();
        Ok(Self { file, levels, schema, groups, current: None })
    }

    pub fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    pub fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        loop {
            if let Some((group, reader, read)) = &mut self.current {
                let within = |error: crate::Error| error.within(format_args!("row group {group}"));
                let batch = reader.next().transpose().map_err(|error| within(error.into()))?;
                *read += batch.as_ref().map_or(0, RecordBatch::num_rows) as u64;
                match batch {
                    Some(batch) if *read <= self.file.rows(*group) => return self.relabel(&batch).map(Some),
                    _ => self.file.check_rows(*group, *read).map_err(within)?,
                }
            }
            self.current = None;
            let Some(group) = self.groups.next() else { return Ok(None) };
            self.current = Some((group, self.open(group)?, 0));
        }
    }

    fn open(&self, group: usize) -> Result<ParquetRecordBatchReader> {
        let file = &self.file;
        let weigh = |column| Weight::of(file, group, column).map_err(|error| error.within(file.place(group, column)));
        let rows = batch_rows(file, &mut (0..file.columns().len()).map(weigh).collect::<Result<Vec<_>>>()?)?;
        Ok(ParquetRecordBatchReader::try_new_with_row_groups(&self.levels, &Group(file, Some(group)), rows, None)?)
    }

    fn relabel(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        let column = |(column, field): (&ArrayRef, &FieldRef)| match field.data_type() {
            to @ DataType::Duration(_) => {
                Ok(make_array(column.to_data().into_builder().data_type(to.clone()).build()?))
            }
            _ => Ok(column.clone()),
        };
        let columns = batch.columns().iter().zip(self.schema.fields()).map(column).collect::<Result<_>>()?;
        let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
        Ok(RecordBatch::try_new_with_options(self.schema(), columns, &options)?)
    }
}

/// One row group, or none. The crate's own way to a row group trusts the footer's total of rows.
struct Group<'a>(&'a Footer, Option<usize>);

impl RowGroups for Group<'_> {
    fn num_rows(&self) -> usize {
        self.1.map_or(0, |group| self.0.rows(group) as usize)
    }

    fn column_chunks(&self, column: usize) -> Result<Box<dyn PageIterator>, ParquetError> {
        let pages = self.1.map(|group| self.0.pages(group, column)).transpose();
        let pages = pages.map_err(|error| ParquetError::External(error.into()))?;
        Ok(Box::new(Chunks(pages.map(|pages| Box::new(pages) as _))))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        Box::new(self.1.into_iter().map(|group| self.0.metadata.row_group(group)))
    }

    fn metadata(&self) -> &ParquetMetaData {
        &self.0.metadata
    }
}

struct Chunks(Option<Box<dyn PageReader>>);

impl Iterator for Chunks {
    type Item = Result<Box<dyn PageReader>, ParquetError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.take().map(Ok)
    }
}

impl PageIterator for Chunks {}
