//! How much memory the rows of a column chunk take once they are decoded.
//!
//! The stored size doesn't tell: a few bytes of runs, dictionary indexes or shared prefixes can stand for gigabytes. Page
//! headers give a rough bound, which is enough for most chunks. The others are weighed row by row from their levels.

use parquet::basic::{Encoding, Type};
use parquet::column::page::{Page, PageReader};
use parquet::file::reader::ChunkReader;
use parquet::schema::types::ColumnDescriptor;

use super::Footer;
use super::runs::{deltas, hybrid};
use super::thrift::{I32, STRUCT, Thrift, malformed};
use crate::error::Result;
use crate::read::damaged;

/// Batches have 1, 2, 4 and so on up to 8,192 rows.
const SIZES: usize = 14;

/// The numbers of a page type and of encodings in a page's header.
const DICTIONARY_PAGE: u64 = 2;
const PLAIN_DICTIONARY: u64 = 2;
const DELTA_BYTE_ARRAY: u64 = 7;
const RLE_DICTIONARY: u64 = 8;

/// What a page's header says of it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Header {
    is_dictionary: bool,
    /// Its size when decompressed.
    bytes: u64,
    /// Nulls and empty lists count too.
    values: u64,
    encoding: u64,
}

/// The headers of a chunk's pages. It is an error if they don't hold as many values as the footer says.
pub(crate) fn headers(chunk: &impl ChunkReader, range: std::ops::Range<u64>, values: i64) -> Result<Vec<Header>> {
    let (mut headers, mut position) = (Vec::new(), range.start);
    while position < range.end {
        let (mut thrift, mut header, mut stored) = (Thrift::new(chunk.get_read(position)?), Header::default(), 0);
        let (mut page_type, mut described) = (None, None);
        thrift.fields(|thrift, id, kind| match (id, kind) {
            (1, I32) => thrift.count().map(|number| page_type = Some(number)),
            (2, I32) => thrift.count().map(|bytes| header.bytes = bytes),
            (3, I32) => thrift.count().map(|bytes| stored = bytes),
            // Each type of page is described in a field of its own, and these are in the order of the types.
            (5..=8, STRUCT) => {
                described = Some(id as u64 - 5);
                thrift.fields(|thrift, part, kind| match (id, part, kind) {
                    (_, 1, I32) => thrift.count().map(|values| header.values = values),
                    (5, 2, I32) | (8, 4, I32) => thrift.count().map(|encoding| header.encoding = encoding),
                    _ => thrift.skip(kind),
                })
            }
            (4, I32) | (9.., _) => thrift.skip(kind),
            _ => Err(malformed()),
        })?;
        position += thrift.position + stored;
        if page_type.is_none() || page_type != described || position > range.end {
            return Err(malformed());
        }
        headers.push(Header {
            is_dictionary: page_type == Some(DICTIONARY_PAGE),
            bytes: header.bytes.max(stored),
            ..header
        });
    }
    let held: u64 = headers.iter().filter(|page| !page.is_dictionary).map(|page| page.values).sum();
    if held != values as u64 {
        return Err(damaged(format!("its pages hold {held} values, and the footer says {values}")));
    }
    Ok(headers)
}

/// The heaviest batch of each size, for batches that start at a multiple of their size.
#[derive(Clone, Copy, Default)]
struct Batches {
    rows: u64,
    current: [u64; SIZES],
    heaviest: [u64; SIZES],
}

impl Batches {
    /// Adds `count` rows of `each` bytes. The first takes `extra` more.
    fn add(&mut self, count: u64, each: u64, extra: u64) {
        for (size, (current, heaviest)) in self.current.iter_mut().zip(&mut self.heaviest).enumerate() {
            let room = (1 << size) - self.rows % (1 << size);
            *current = current.saturating_add(extra).saturating_add(count.min(room).saturating_mul(each));
            *heaviest = (*heaviest).max(*current);
            if let Some(rest) = count.checked_sub(room) {
                *heaviest = (*heaviest).max(rest.min(1 << size).saturating_mul(each));
                *current = (rest % (1 << size)).saturating_mul(each);
            }
        }
        self.rows += count;
    }
}

/// A bound on the memory that reading one column chunk takes.
pub(crate) struct Weight {
    pub group: usize,
    pub column: usize,
    /// The dictionary, which is held throughout.
    held: u64,
    /// For each size of batch.
    batches: [u64; SIZES],
    is_rough: bool,
    /// At most how many bytes the dictionary's indexes stand for.
    pub repeated_bytes: u64,
}

/// What each value takes besides the bytes of a string: its slot, its levels, and the offsets of the lists around it.
fn slot_bytes(column: &ColumnDescriptor) -> u64 {
    let slot = match column.physical_type() {
        Type::BOOLEAN => 1,
        Type::INT32 | Type::FLOAT => 4,
        Type::INT64 | Type::DOUBLE | Type::BYTE_ARRAY => 8,
        Type::INT96 => 12,
        Type::FIXED_LEN_BYTE_ARRAY => column.type_length().max(1) as u64,
    };
    slot + 2 * u64::from(column.max_def_level() > 0) + 2 * u64::from(column.max_rep_level() > 0)
}

/// The length of each string in a dictionary page.
fn lengths(mut bytes: &[u8]) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let (length, rest) = bytes.split_first_chunk()?;
        let length = u32::from_le_bytes(*length);
        bytes = rest.get(length as usize..)?;
        Some(length)
    })
}

impl Weight {
    /// From the page headers and the dictionary.
    pub fn of(file: &Footer, group: usize, column: usize) -> Result<Self> {
        let (descriptor, (range, metadata)) = (&file.columns()[column], file.locate(group, column)?);
        let headers = headers(&file.source, range, metadata.num_values())?;
        let dictionaries = || headers.iter().filter(|page| page.is_dictionary);
        let slot = slot_bytes(descriptor);
        let held = dictionaries().map(|page| page.bytes.max(page.values * slot)).fold(0, u64::saturating_add);
        file.options.afford("a page", headers.iter().map(|page| page.bytes).fold(held, u64::max))?;
        if dictionaries().count() > usize::from(headers[0].is_dictionary) {
            return Err(damaged("a dictionary page is not the first of its chunk"));
        }

        let is_text = descriptor.physical_type() == Type::BYTE_ARRAY;
        let dictionary = if is_text && held > 0 { file.pages(group, column)?.get_next_page()? } else { None };
        let longest = dictionary.and_then(|page| lengths(page.buffer()).max()).map_or(0, u64::from);
        let (mut batches, mut total, mut repeated_bytes) = (Batches::default(), 0_u64, 0_u64);
        let mut is_rough = descriptor.max_rep_level() > 0;
        for page in headers.iter().filter(|page| !page.is_dictionary) {
            let copied = match page.encoding {
                PLAIN_DICTIONARY | RLE_DICTIONARY => longest,
                DELTA_BYTE_ARRAY if is_text => page.bytes,
                _ => 0,
            };
            is_rough |= copied > 0;
            batches.add(page.values, slot + copied, page.bytes);
            total = total.saturating_add(page.values * (slot + copied) + page.bytes);
            if page.encoding != DELTA_BYTE_ARRAY {
                repeated_bytes = repeated_bytes.saturating_add(page.values * copied);
            }
        }
        // All the values of a list's chunk may be in one row.
        let batches = if descriptor.max_rep_level() > 0 { [total; SIZES] } else { batches.heaviest };
        Ok(Self { group, column, held, batches, is_rough, repeated_bytes })
    }

    /// Weighs each row. Levels in the deprecated bit-packed encoding are not read, and leave the rough bound.
    fn refine(&mut self, file: &Footer) -> Result<()> {
        let column = &file.columns()[self.column];
        let (slot, is_text) = (slot_bytes(column), column.physical_type() == Type::BYTE_ARRAY);
        let (mut batches, mut row, mut dictionary) = (Batches::default(), None, Vec::new());
        for page in file.pages(self.group, self.column)? {
            let page = page?;
            if page.is_dictionary_page() {
                dictionary.extend(is_text.then(|| lengths(page.buffer())).into_iter().flatten());
                continue;
            }
            let Some([repetitions, definitions, values]) = sections(&page, column) else { return Ok(()) };
            let width = |level: i16| i16::BITS - level.leading_zeros();
            let mut repetitions = hybrid(repetitions, width(column.max_rep_level()));
            let mut definitions = hybrid(definitions, width(column.max_def_level()));
            // The bytes of each value that are not in the page itself.
            let mut copied: Box<dyn Iterator<Item = u64>> = match (page.encoding(), values) {
                (Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY, [width, indexes @ ..]) if is_text => {
                    let length = |index| dictionary.get(index as usize).map_or(0, |&length| u64::from(length));
                    Box::new(hybrid(indexes, (*width).into()).map(length))
                }
                (Encoding::DELTA_BYTE_ARRAY, _) if is_text => Box::new(deltas(values).into_iter().flatten()),
                _ => Box::new(std::iter::empty()),
            };
            let mut extra = page.buffer().len() as u64;
            for _ in 0..page.num_values() {
                if repetitions.next().unwrap_or(0) == 0 {
                    row.take().into_iter().for_each(|bytes| batches.add(1, bytes, 0));
                }
                let is_present = definitions.next().is_none_or(|level| level == column.max_def_level() as u64);
                let bytes = row.get_or_insert(0);
                *bytes += slot + std::mem::take(&mut extra) + if is_present { copied.next().unwrap_or(0) } else { 0 };
                file.options.afford("a row", *bytes)?;
            }
        }
        batches.add(1, row.unwrap_or(0), 0);
        self.batches = batches.heaviest;
        Ok(())
    }
}

/// A data page's repetition levels, definition levels and values.
fn sections<'a>(page: &'a Page, column: &ColumnDescriptor) -> Option<[&'a [u8]; 3]> {
    let mut rest = &page.buffer()[..];
    let [repetitions, definitions] = match *page {
        Page::DataPage { rep_level_encoding, def_level_encoding, .. } => {
            [(column.max_rep_level(), rep_level_encoding), (column.max_def_level(), def_level_encoding)].map(|levels| {
                let length = match levels {
                    (0, _) => 0,
                    (_, Encoding::RLE) => u32::from_le_bytes(rest.split_off(..4)?.try_into().ok()?),
                    _ => return None,
                };
                rest.split_off(..length as usize)
            })
        }
        Page::DataPageV2 { rep_levels_byte_len, def_levels_byte_len, .. } => {
            [rep_levels_byte_len, def_levels_byte_len].map(|length| rest.split_off(..length as usize))
        }
        Page::DictionaryPage { .. } => return None,
    };
    Some([repetitions?, definitions?, rest])
}

/// How many rows of these chunks of one row group are read at once.
pub(crate) fn batch_rows(file: &Footer, weights: &mut [Weight]) -> Result<usize> {
    let options = &file.options;
    let sum = |weights: &[Weight], size: usize| weights.iter().map(|w| w.batches[size]).fold(0, u64::saturating_add);
    // Weighing rows reads their pages twice. It is spared where even all the lists at once would fit.
    let is_list = |weight: &Weight| file.columns()[weight.column].max_rep_level() > 0;
    let lists =
        weights.iter().filter(|weight| is_list(weight)).map(|weight| weight.batches[0]).fold(0, u64::saturating_add);
    if lists <= options.peak_bytes() {
        for weight in weights.iter_mut().filter(|weight| is_list(weight)) {
            let (total, rows) = (weight.batches[0], file.rows(weight.group));
            weight.batches = std::array::from_fn(|size| ((total << size) / rows).min(total));
            weight.is_rough = false;
        }
    }
    if sum(weights, SIZES - 1) > options.batch_bytes() {
        let share = options.batch_bytes() / 2 / weights.len() as u64;
        for weight in weights.iter_mut().filter(|weight| weight.is_rough && weight.batches[SIZES - 1] > share) {
            weight.refine(file).map_err(|error| error.within(file.place(weight.group, weight.column)))?;
        }
    }
    let (held, one_row) = (weights.iter().map(|weight| weight.held).fold(0, u64::saturating_add), sum(weights, 0));
    options.afford("a row with its pages", held.saturating_add(one_row))?;
    // Where one row with its pages is already large, batches of one row would be slow and hardly smaller.
    let room = options.batch_bytes().saturating_add(one_row).min(options.most_bytes() - held);
    Ok(1 << (0..SIZES).rfind(|&size| sum(weights, size) <= room).unwrap_or(0))
}
