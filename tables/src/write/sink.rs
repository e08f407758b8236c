//! The caller's sink, with a count of its bytes.

use std::io::{self, Write};

pub struct Sink<W> {
    inner: W,
    written: u64,
    /// What has been written since [`hold`](Self::hold).
    held: Option<Vec<u8>>,
}

impl<W: Write> Sink<W> {
    pub fn new(inner: W) -> Self {
        Self { inner, written: 0, held: None }
    }

    pub fn written(&self) -> u64 {
        self.written
    }

    /// Keeps later writes from the sink, so that they can be corrected.
    pub fn hold(&mut self) {
        self.held = Some(Vec::new());
    }

    /// Ends [`hold`](Self::hold), and gives the bytes that were kept.
    pub fn release(&mut self) -> Vec<u8> {
        self.held.take().unwrap_or_default()
    }

    pub fn into_inner(self) -> W {
        self.inner
    }
}

impl<W: Write> Write for Sink<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if let Some(held) = &mut self.held {
            return held.write(bytes);
        }
        let count = self.inner.write(bytes)?;
        self.written += count as u64;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}
