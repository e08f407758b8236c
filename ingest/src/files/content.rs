//! An input file's bytes, and the fingerprints by which it is recognised under any name.

use std::fs::{File, Metadata};
use std::hash::Hasher;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use flate2::read::MultiGzDecoder;
use serde::{Deserialize, Serialize};
use twox_hash::XxHash64;

/// How much of a file's start, and of what comes just before its position, a fingerprint covers.
const WINDOW_BYTES: u64 = 64 << 10;

/// It is stored, and so can never change.
pub fn hash(bytes: &[u8]) -> u64 {
    XxHash64::oneshot(0, bytes)
}

/// A number that changes when a file is written or replaced.
pub fn stamp(metadata: &Metadata) -> u64 {
    let modified = metadata.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    let mut hasher = XxHash64::with_seed(metadata.len());
    hasher.write(&modified.unwrap_or_default().as_nanos().to_le_bytes());
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        [metadata.ino() as i64, metadata.ctime(), metadata.ctime_nsec()]
            .iter()
            .for_each(|part| hasher.write(&part.to_le_bytes()));
    }
    hasher.finish()
}

/// Stands for the first `length` bytes of a file, after decompression.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
pub struct Fingerprint {
    pub length: u64,
    /// The hash of as many of the first bytes as the largest power of two within both `length` and the window. So a
    /// file has only a few heads to be looked up by.
    pub head: u64,
    /// The hash of the window that ends at `length`.
    pub tail: u64,
}

/// A file as it was when it was opened. A gzip or zstd file stands for what it holds, so a rotated file is still known
/// once it has been compressed.
pub struct Content {
    file: Arc<File>,
    pub size: u64,
    pub stamp: u64,
    /// The time since it was last written.
    pub age: Duration,
    is_compressed: bool,
    head: Vec<u8>,
}

impl Content {
    /// Opens the file, unless it has gone.
    pub fn open(path: &Path) -> io::Result<Option<Self>> {
        let file = match File::open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            file => Arc::new(file?),
        };
        let metadata = file.metadata()?;
        let (size, age) = (metadata.len(), metadata.modified()?.elapsed().unwrap_or_default());
        let mut content = Self { file, size, stamp: stamp(&metadata), age, is_compressed: false, head: Vec::new() };
        content.bytes(0..size.min(WINDOW_BYTES)).read_to_end(&mut content.head)?;
        let mut plain = Vec::new();
        if let Some(stream) = content.decompressed()? {
            // A stream that is cut off or damaged has the head that it gives. Reading its records reports the rest.
            let _ = stream.take(WINDOW_BYTES).read_to_end(&mut plain);
        }
        if !plain.is_empty() {
            (content.head, content.is_compressed) = (plain, true);
        }
        Ok(Some(content))
    }

    /// A part of the file as it is on the disk.
    pub fn bytes(&self, range: Range<u64>) -> Part {
        Part { file: self.file.clone(), range }
    }

    fn decompressed(&self) -> io::Result<Option<Box<dyn Read>>> {
        let mut magic = Vec::new();
        self.bytes(0..4).read_to_end(&mut magic)?;
        Ok(match magic[..] {
            [0x1f, 0x8b, 8, _] => Some(Box::new(MultiGzDecoder::new(self.bytes(0..self.size)))),
            [0x28, 0xb5, 0x2f, 0xfd] | [0x50..=0x5f, 0x2a, 0x4d, 0x18] => {
                Some(Box::new(zstd::Decoder::new(self.bytes(0..self.size))?))
            }
            _ => None,
        })
    }

    pub fn is_compressed(&self) -> bool {
        self.is_compressed
    }

    /// The `head` of every fingerprint that this file could have, longest first.
    pub fn heads(&self) -> impl Iterator<Item = u64> + '_ {
        (0..self.head.len().checked_ilog2().map_or(0, |last| last + 1))
            .rev()
            .map(|power| hash(&self.head[..1 << power]))
    }

    /// The most that can be fingerprinted without decompressing the file again.
    pub fn known_length(&self) -> u64 {
        if self.is_compressed { self.head.len() as u64 } else { self.size }
    }

    /// That of the first `length` bytes, unless there are fewer, or none.
    pub fn fingerprint(&self, length: u64) -> io::Result<Option<Fingerprint>> {
        let (range, mut window) = (length.saturating_sub(WINDOW_BYTES)..length, Vec::new());
        let size = (range.end - range.start) as usize;
        if length <= self.head.len() as u64 {
            window.extend_from_slice(&self.head[..size]);
        } else if let Some(mut stream) = self.decompressed()?.filter(|_| self.is_compressed) {
            let skipped = io::copy(&mut stream.by_ref().take(range.start), &mut io::sink());
            let _ = skipped.and_then(|_| stream.take(size as u64).read_to_end(&mut window));
        } else if length <= self.size {
            self.bytes(range).read_to_end(&mut window)?;
        }
        let head = size.checked_ilog2().and_then(|power| self.head.get(..1 << power)).filter(|_| window.len() == size);
        Ok(head.map(|head| Fingerprint { length, head: hash(head), tail: hash(&window) }))
    }

    pub fn starts_with(&self, fingerprint: &Fingerprint) -> io::Result<bool> {
        Ok(self.fingerprint(fingerprint.length)?.as_ref() == Some(fingerprint))
    }

    /// Where the file's last whole line ends, if anything but blanks follows it.
    pub fn unended_line(&self) -> io::Result<Option<u64>> {
        let (mut end, mut has_text) = (self.size, false);
        while end > 0 {
            let (start, mut window) = (end.saturating_sub(WINDOW_BYTES), Vec::new());
            self.bytes(start..end).read_to_end(&mut window)?;
            let rest = window.iter().rposition(|byte| matches!(byte, b'\n' | b'\r')).map(|index| index + 1);
            has_text |= !window[rest.unwrap_or(0)..].trim_ascii().is_empty();
            if let Some(rest) = rest {
                return Ok(has_text.then_some(start + rest as u64));
            }
            end = start;
        }
        Ok(has_text.then_some(0))
    }
}

/// Reads a range of a file. Several may take turns on one thread.
pub struct Part {
    file: Arc<File>,
    range: Range<u64>,
}

impl Read for Part {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut file = &*self.file;
        file.seek(SeekFrom::Start(self.range.start))?;
        let count = file.take(self.range.end.saturating_sub(self.range.start)).read(buffer)?;
        self.range.start += count as u64;
        Ok(count)
    }
}
