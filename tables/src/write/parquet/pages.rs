//! Encodes a leaf's pieces as compressed pages.

use std::ops::Range;

use bytes::Bytes;
use parquet::basic::{Encoding, Type};
use parquet::column::page::{CompressedPage, Page};
use parquet::schema::types::ColumnDescriptor;

use super::bits::{Sequence, width_of, write_hybrid};
use super::bounds::Bounds;
use super::choose::Choice;
use super::compress::Compressor;
use super::dictionary::Dictionary;
use super::encodings::{write_delta_lengths, write_deltas, write_plain};
use super::shred::Piece;
use super::values::Word;
use crate::error::{Error, ErrorKind, Result};
use crate::write::Codec;

/// A page ends with the piece that takes its plain values and levels past this size.
pub const PAGE_BYTES: usize = 512 << 10;

/// Consecutive pages of one column chunk.
#[derive(Default)]
pub struct Pages {
    pub pages: Vec<CompressedPage>,
    pub nulls: u64,
    pub bounds: Bounds,
}

impl Pages {
    pub fn append(&mut self, more: Self) {
        self.pages.extend(more.pages);
        self.nulls += more.nulls;
        self.bounds.include(more.bounds);
    }
}

/// The pieces of each page.
pub fn page_ranges(pieces: &[Piece]) -> Vec<Range<usize>> {
    let (mut ranges, mut start, mut size) = (Vec::new(), 0, 0);
    for (index, piece) in pieces.iter().enumerate() {
        size += piece.values.size() + piece.definitions.len() / 4;
        if size >= PAGE_BYTES || index + 1 == pieces.len() {
            ranges.push(start..index + 1);
            (start, size) = (index + 1, 0);
        }
    }
    ranges
}

/// One thread's buffer and compressor.
#[derive(Default)]
pub struct PageEncoder {
    body: Vec<u8>,
    compressor: Compressor,
}

impl PageEncoder {
    /// Encodes `pieces`, which must be the whole chunk if the choice is a dictionary.
    pub fn encode(
        &mut self,
        pieces: &[Piece],
        choice: Choice,
        column: &ColumnDescriptor,
        codec: Codec,
    ) -> Result<Pages> {
        let mut done = Pages::default();
        let dictionary = choice.tries_dictionary.then(|| Dictionary::build(pieces)).flatten();
        if let Some(Dictionary { entries, .. }) = &dictionary {
            done.bounds = Bounds::of(entries, column);
            self.body.clear();
            write_plain([entries].into_iter(), column.physical_type(), &mut self.body);
            let (buf, num_values) = (self.compress(codec, column)?, entries.len() as u32);
            let page = Page::DictionaryPage { buf, num_values, encoding: Encoding::PLAIN, is_sorted: false };
            done.pages.push(CompressedPage::new(page, self.body.len()));
        }
        for range in page_ranges(pieces) {
            let pieces = &pieces[range.clone()];
            self.body.clear();
            self.write_levels(pieces.iter().map(|piece| &piece.repetitions), column.max_rep_level());
            self.write_levels(pieces.iter().map(|piece| &piece.definitions), column.max_def_level());
            let encoding = if let Some(Dictionary { entries, indices }) = &dictionary {
                let width = width_of(entries.len() as u64 - 1).max(1);
                self.body.push(width as u8);
                write_hybrid(indices[range].iter(), width, &mut self.body);
                Encoding::RLE_DICTIONARY
            } else {
                pieces.iter().for_each(|piece| done.bounds.include(Bounds::of(&piece.values, column)));
                self.write_values(pieces, choice.otherwise, column.physical_type())
            };
            let count: usize = pieces.iter().map(|piece| piece.definitions.len()).sum();
            done.nulls += (count - pieces.iter().map(|piece| piece.values.len()).sum::<usize>()) as u64;
            let page = Page::DataPage {
                buf: self.compress(codec, column)?,
                num_values: count as u32,
                encoding,
                def_level_encoding: Encoding::RLE,
                rep_level_encoding: Encoding::RLE,
                statistics: None,
            };
            done.pages.push(CompressedPage::new(page, self.body.len()));
        }
        Ok(done)
    }

    fn write_levels<'a>(&mut self, levels: impl Iterator<Item = &'a Sequence<u8>>, highest: i16) {
        if highest == 0 {
            return;
        }
        let start = self.body.len();
        self.body.extend([0; 4]);
        write_hybrid(levels, width_of(highest as u64), &mut self.body);
        let length = (self.body.len() - start - 4) as u32;
        self.body[start..start + 4].copy_from_slice(&length.to_le_bytes());
    }

    /// Appends the values, and gives the encoding that they took.
    fn write_values(&mut self, pieces: &[Piece], encoding: Encoding, physical: Type) -> Encoding {
        fn words<W: Word>(pieces: &[Piece]) -> Vec<W> {
            pieces.iter().map(|piece| W::of(&piece.values)).collect::<Vec<_>>().concat()
        }
        let values = pieces.iter().map(|piece| &piece.values);
        match (encoding, physical) {
            // Not every reader takes a delta header with no values after it.
            _ if values.clone().all(|values| values.len() == 0) => return Encoding::PLAIN,
            (Encoding::DELTA_BINARY_PACKED, Type::INT32) => write_deltas(&words::<i32>(pieces), &mut self.body),
            (Encoding::DELTA_BINARY_PACKED, _) => write_deltas(&words::<i64>(pieces), &mut self.body),
            (Encoding::DELTA_LENGTH_BYTE_ARRAY, _) => write_delta_lengths(values, &mut self.body),
            _ => write_plain(values, physical, &mut self.body),
        }
        encoding
    }

    fn compress(&mut self, codec: Codec, column: &ColumnDescriptor) -> Result<Bytes> {
        let mut compressed = self.compressor.compress(codec, &self.body)?;
        if self.body.len().max(compressed.len()) > i32::MAX as usize {
            let problem = format!("a row of column {} is over the 2 GiB that a Parquet page holds", column.path());
            return Err(Error::new(ErrorKind::Limit, problem));
        }
        compressed.shrink_to_fit();
        Ok(compressed.into())
    }
}
