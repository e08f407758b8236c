//! The Arrow IPC stream and file.

use std::fs::File;
use std::io::{BufWriter, Seek};

use anyhow::{Context, Result};
use arrow_array::cast::AsArray;
use arrow_array::{Array, RecordBatch};
use arrow_ipc::CompressionType;
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::{FileWriter, IpcWriteOptions, StreamWriter};
use arrow_schema::{DataType, SchemaRef};

use super::dictionaries::Dictionaries;
use super::{Codec, Format, TableOptions, TableWriter, nested};
use crate::output::Output;

const SCRATCH_FAILED: &str = "can't use the scratch file beside the output";

pub fn open(output: Output, schema: &SchemaRef, options: &TableOptions) -> Result<Box<dyn super::FileWriter>> {
    let write_options = IpcWriteOptions::default().try_with_compression(match options.codec {
        Some(Codec::Zstd) => Some(CompressionType::ZSTD),
        Some(Codec::Lz4) => Some(CompressionType::LZ4_FRAME),
        _ => None,
    })?;
    if options.format == Format::Arrows {
        return Ok(Box::new(StreamWriter::try_new_with_options(output, schema, write_options)?));
    }
    let file = FileWriter::try_new_with_options(output, schema, write_options)?;
    let is_dictionary = |data_type: &DataType| matches!(data_type, DataType::Dictionary(..));
    if !schema.fields().iter().any(|field| nested::holds(field.data_type(), is_dictionary)) {
        return Ok(Box::new(file));
    }
    let waiting = StreamWriter::try_new_buffered(file.get_ref().scratch_file()?, schema)?;
    Ok(Box::new(FileWithDictionaries { file, waiting, dictionaries: Dictionaries::default() }))
}

impl super::FileWriter for StreamWriter<Output> {
    fn size(&mut self) -> Result<u64> {
        Ok(self.get_ref().written())
    }
}

impl TableWriter for StreamWriter<Output> {
    fn write(&mut self, batch: RecordBatch) -> Result<()> {
        Ok(StreamWriter::write(self, &with_own_strings(batch)?)?)
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.into_inner()?.commit()
    }
}

impl super::FileWriter for FileWriter<Output> {
    fn size(&mut self) -> Result<u64> {
        Ok(self.get_ref().written())
    }
}

impl TableWriter for FileWriter<Output> {
    fn write(&mut self, batch: RecordBatch) -> Result<()> {
        Ok(FileWriter::write(self, &with_own_strings(batch)?)?)
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.into_inner()?.commit()
    }
}

/// View columns point into the input, and IPC would send all of that along with each of them.
fn with_own_strings(batch: RecordBatch) -> Result<RecordBatch> {
    nested::replace(batch, |data_type| matches!(data_type, DataType::Utf8View | DataType::BinaryView), &mut |array| {
        Ok(match array.as_string_view_opt() {
            Some(strings) => strings.gc().into_data(),
            None => array.as_binary_view().gc().into_data(),
        })
    })
}

/// An IPC file can't replace a dictionary, and Polars can't read one that is extended. The last
/// batch may still bring an unlisted enum value, so batches wait on disk until all values are known.
struct FileWithDictionaries {
    file: FileWriter<Output>,
    waiting: StreamWriter<BufWriter<File>>,
    dictionaries: Dictionaries,
}

impl super::FileWriter for FileWithDictionaries {
    fn size(&mut self) -> Result<u64> {
        self.waiting.get_mut().stream_position().context(SCRATCH_FAILED)
    }
}

impl TableWriter for FileWithDictionaries {
    fn write(&mut self, batch: RecordBatch) -> Result<()> {
        self.dictionaries.learn(&batch)?;
        self.waiting.write(&with_own_strings(batch)?).context(SCRATCH_FAILED)
    }

    fn finish(self: Box<Self>) -> Result<()> {
        let Self { mut file, waiting, mut dictionaries } = *self;
        let mut scratch = waiting.into_inner().context(SCRATCH_FAILED)?;
        scratch.rewind().context(SCRATCH_FAILED)?;
        for batch in StreamReader::try_new_buffered(scratch.get_ref(), None)? {
            file.write(&dictionaries.unify(&batch.context(SCRATCH_FAILED)?)?)?;
        }
        file.into_inner()?.commit()
    }
}
