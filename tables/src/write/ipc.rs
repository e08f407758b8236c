//! The Arrow IPC stream and file.

use std::collections::HashMap;
use std::env;
use std::fs::File;
use std::io::{BufWriter, Seek, Write};

use arrow_array::cast::AsArray;
use arrow_array::types::ByteViewType;
use arrow_array::{Array, GenericByteViewArray, RecordBatch, UInt64Array};
use arrow_data::ArrayData;
use arrow_ipc::CompressionType;
use arrow_ipc::writer::{FileWriter, IpcWriteOptions, StreamWriter};
use arrow_schema::{DataType, SchemaRef};
use arrow_select::take::take;

use super::dictionaries::Dictionaries;
use super::{Codec, Format, Sink, WriteOptions};
use crate::error::{Error, Result};
use crate::{ReadOptions, TableReader, nested, threads};

pub enum IpcWriter<W: Write> {
    Stream(StreamWriter<Sink<W>>),
    File(FileWriter<Sink<W>>, Option<Box<Waiting>>),
}

/// An IPC file can't replace a dictionary, and Polars can't read one that is extended. The last
/// batch may still bring an unlisted enum value, so batches wait on disk until all values are known.
pub struct Waiting {
    batches: StreamWriter<BufWriter<File>>,
    dictionaries: Dictionaries,
}

impl<W: Write> IpcWriter<W> {
    pub fn new(sink: Sink<W>, schema: &SchemaRef, options: &WriteOptions) -> Result<Self> {
        let write_options = IpcWriteOptions::default().try_with_compression(match options.codec() {
            Codec::Zstd => Some(CompressionType::ZSTD),
            Codec::Lz4 => Some(CompressionType::LZ4_FRAME),
            _ => None,
        })?;
        if options.format == Format::Arrows {
            return Ok(Self::Stream(StreamWriter::try_new_with_options(sink, schema, write_options)?));
        }
        let file = FileWriter::try_new_with_options(sink, schema, write_options)?;
        let is_dictionary = |data_type: &DataType| matches!(data_type, DataType::Dictionary(..));
        if !schema.fields().iter().any(|field| nested::holds(field.data_type(), is_dictionary)) {
            return Ok(Self::File(file, None));
        }
        let folder = options.scratch_folder.clone().unwrap_or_else(env::temp_dir);
        let scratch = tempfile::tempfile_in(&folder)
            .map_err(|error| Error::from(error).within(format!("can't make a scratch file in {}", folder.display())))?;
        let batches = StreamWriter::try_new_buffered(scratch, schema).map_err(in_scratch)?;
        Ok(Self::File(file, Some(Box::new(Waiting { batches, dictionaries: Dictionaries::default() }))))
    }

    pub fn write(&mut self, batch: RecordBatch) -> Result<()> {
        let batch = with_own_strings(batch)?;
        match self {
            Self::Stream(stream) => Ok(stream.write(&batch)?),
            Self::File(file, None) => Ok(file.write(&batch)?),
            Self::File(_, Some(waiting)) => {
                waiting.dictionaries.learn(&batch)?;
                waiting.batches.write(&batch).map_err(in_scratch)
            }
        }
    }

    pub fn size(&mut self) -> Result<u64> {
        match self {
            Self::Stream(stream) => Ok(stream.get_ref().written()),
            Self::File(file, None) => Ok(file.get_ref().written()),
            Self::File(_, Some(waiting)) => waiting.batches.get_mut().stream_position().map_err(in_scratch),
        }
    }

    pub fn flush(&mut self) -> Result<()> {
        match self {
            Self::Stream(stream) => Ok(stream.flush()?),
            Self::File(..) => Ok(()),
        }
    }

    pub fn finish(self) -> Result<Sink<W>> {
        let (mut file, waiting) = match self {
            Self::Stream(stream) => return Ok(stream.into_inner()?),
            Self::File(file, waiting) => (file, waiting),
        };
        if let Some(Waiting { batches, mut dictionaries }) = waiting.map(|waiting| *waiting) {
            let mut scratch = batches.into_inner().map_err(in_scratch)?;
            scratch.rewind().map_err(in_scratch)?;
            let unlimited = ReadOptions::new().with_max_depth(threads::DEEPEST).with_max_batch_memory(usize::MAX);
            for batch in TableReader::stream(scratch.get_ref(), unlimited).map_err(in_scratch)? {
                file.write(&dictionaries.unify(&batch.map_err(in_scratch)?)?)?;
            }
        }
        Ok(file.into_inner()?)
    }
}

fn in_scratch(error: impl Into<Error>) -> Error {
    error.into().within("can't use the scratch file")
}

/// View columns point into the input, and IPC would send all of that along with each of them.
fn with_own_strings(batch: RecordBatch) -> Result<RecordBatch> {
    nested::replace(batch, |data_type| matches!(data_type, DataType::Utf8View | DataType::BinaryView), &mut |array| {
        match array.as_string_view_opt() {
            Some(strings) => compacted(strings),
            None => compacted(array.as_binary_view()),
        }
    })
}

/// A copy of only the bytes that `views` point to. It is never larger than the buffers that they point into.
fn compacted<T: ByteViewType>(views: &GenericByteViewArray<T>) -> Result<ArrayData> {
    if views.total_buffer_bytes_used() <= views.data_buffers().iter().map(|buffer| buffer.len()).sum() {
        return Ok(views.gc().into_data());
    }
    // Views repeat, as those of a kept value do, so each distinct one is copied once.
    let (mut places, mut distinct) = (HashMap::new(), Vec::new());
    let place_of = |(row, &view): (usize, &u128)| {
        views.is_valid(row).then(|| {
            *places.entry(view).or_insert_with(|| {
                distinct.push(row as u64);
                distinct.len() as u64 - 1
            })
        })
    };
    let places: UInt64Array = views.views().iter().enumerate().map(place_of).collect();
    let distinct = take(views, &UInt64Array::from(distinct), None)?;
    Ok(take(&distinct.as_byte_view::<T>().gc(), &places, None)?.into_data())
}
