//! A file that is read at any position, whatever holds it.

use std::io::{self, Read};
use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;
use parquet::errors::Result;
use parquet::file::reader::{ChunkReader, Length};

/// Any [`ChunkReader`], behind one type that threads share.
#[derive(Clone)]
pub(crate) struct Source {
    read: Arc<dyn Fn(u64, usize) -> Result<Bytes> + Send + Sync>,
    len: u64,
}

impl Source {
    pub fn new(reader: impl ChunkReader + 'static) -> Self {
        // A `File` seeks and then reads, so two threads must not do it at once.
        let (len, reader) = (reader.len(), Mutex::new(reader));
        let read = move |start, length| reader.lock().unwrap_or_else(PoisonError::into_inner).get_bytes(start, length);
        Self { len, read: Arc::new(read) }
    }

    /// The bytes from `start` on.
    pub fn cursor(&self, start: u64) -> Cursor {
        Cursor { source: self.clone(), position: start }
    }
}

impl Length for Source {
    fn len(&self) -> u64 {
        self.len
    }
}

impl ChunkReader for Source {
    type T = io::BufReader<Cursor>;

    /// Page headers are read this way, and most are short.
    fn get_read(&self, start: u64) -> Result<Self::T> {
        Ok(io::BufReader::with_capacity(1024, self.cursor(start)))
    }

    /// A damaged footer may ask for any length, which is checked before memory is taken.
    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        if start.checked_add(length as u64).is_none_or(|end| end > self.len) {
            return Err(parquet::errors::ParquetError::EOF("a part of the file lies past its end".into()));
        }
        (self.read)(start, length)
    }
}

/// Reads a [`Source`] in order.
pub(crate) struct Cursor {
    source: Source,
    position: u64,
}

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.source.len.saturating_sub(self.position).min(buffer.len() as u64) as usize;
        if length > 0 {
            let bytes = self.source.get_bytes(self.position, length).map_err(io::Error::other)?;
            buffer[..length].copy_from_slice(&bytes);
        }
        self.position += length as u64;
        Ok(length)
    }
}
