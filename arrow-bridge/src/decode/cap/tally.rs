//! The size of the IPC message that some rows would make, without making it.
//!
//! A message is its metadata, which grows with the numbers of arrays and buffers, then each buffer
//! padded to 64 bytes, as Arrow's Rust writer does. Writers that pad to 8 make smaller ones.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, OffsetSizeTrait, RecordBatch};
use arrow_schema::DataType;

const ALIGNMENT: usize = 64;
/// The length prefix, and the flatbuffer's tables and vector headers with every optional part.
const HEADER_BYTES: usize = 152;
/// The metadata's entry for an array, and that for a buffer.
const ENTRY_BYTES: usize = 16;
/// A codec adds a buffer's length. What it can't shrink is stored as it is.
const CODEC_BYTES: usize = 8;
/// A message that holds a dictionary, beside its values.
const DICTIONARY_BYTES: usize = 512;
/// A view holds a value up to this long by itself.
const INLINE_BYTES: usize = 12;

/// What an array's buffers hold, beside its validity.
#[derive(Clone, Copy, Default)]
enum Layout {
    /// A struct or a fixed-size list.
    #[default]
    Parent,
    Bits,
    Fixed(usize),
    /// Offsets of this width.
    List(usize),
    /// Offsets of this width, and bytes.
    Bytes(usize),
    Views,
    /// Keys of this width. The bytes travel in a message of their own.
    Dictionary(usize),
}

#[derive(Clone, Copy, Default)]
struct Node {
    layout: Layout,
    len: usize,
    has_nulls: bool,
    bytes: usize,
}

impl Node {
    fn buffers(&self) -> impl Iterator<Item = usize> {
        let (first, second) = match self.layout {
            Layout::Parent => (None, None),
            Layout::Bits => (Some(self.len.div_ceil(8)), None),
            Layout::Fixed(width) | Layout::Dictionary(width) => (Some(self.len * width), None),
            Layout::List(width) => (Some((self.len + 1) * width), None),
            Layout::Bytes(width) => (Some((self.len + 1) * width), Some(self.bytes)),
            Layout::Views => (Some(self.len * 16), Some(self.bytes)),
        };
        [Some(if self.has_nulls { self.len.div_ceil(8) } else { 0 }), first, second].into_iter().flatten()
    }
}

/// The arrays of some rows, in the order of a walk. Tallies of one schema add up exactly.
#[derive(Clone, Default)]
pub(super) struct Tally {
    nodes: Vec<Node>,
    pub rows: usize,
}

impl Tally {
    /// These rows and `rows` of `batch`.
    pub fn with(&self, batch: &RecordBatch, rows: Range<usize>) -> Self {
        let mut sum = Self { nodes: self.nodes.clone(), rows: self.rows + rows.len() };
        let mut next = 0;
        batch.columns().iter().for_each(|column| sum.add(column, rows.clone(), &mut next));
        sum
    }

    /// The size of the largest message: the batch's, or that of one of its dictionaries. It is
    /// unbounded if offsets would overflow.
    pub fn message_bytes(&self) -> usize {
        let (mut header, mut body, mut dictionary) = (HEADER_BYTES, 0, 0);
        for node in &self.nodes {
            if node.len.max(node.bytes) > i32::MAX as usize {
                return usize::MAX;
            }
            header += ENTRY_BYTES;
            for length in node.buffers() {
                header += ENTRY_BYTES;
                body += if length == 0 { 0 } else { (length + CODEC_BYTES).next_multiple_of(ALIGNMENT) };
            }
            match node.layout {
                Layout::Views => header += size_of::<i64>(),
                Layout::Dictionary(_) => dictionary = dictionary.max(node.bytes + DICTIONARY_BYTES),
                _ => {}
            }
        }
        (header.next_multiple_of(ALIGNMENT) + body).max(dictionary)
    }

    /// The bytes in the buffers, without metadata and padding.
    pub fn data_bytes(&self) -> usize {
        self.nodes.iter().flat_map(Node::buffers).sum()
    }

    /// The most by which more rows can grow the message, beyond the Arrow memory that they take.
    pub fn slack(&self) -> usize {
        let validity = self.nodes.iter().filter(|node| !node.has_nulls).map(|node| node.len.div_ceil(8));
        validity.sum::<usize>() + self.nodes.iter().flat_map(Node::buffers).count() * (ALIGNMENT + CODEC_BYTES)
    }

    fn add(&mut self, array: &dyn Array, rows: Range<usize>, next: &mut usize) {
        fn items<O: OffsetSizeTrait>(offsets: &[O], rows: &Range<usize>) -> Range<usize> {
            offsets[rows.start].as_usize()..offsets[rows.end].as_usize()
        }
        let index = *next;
        *next += 1;
        if index == self.nodes.len() {
            self.nodes.push(Node::default());
        }
        let mut child = |array: &dyn Array, rows, layout| {
            self.add(array, rows, next);
            (layout, 0)
        };
        let (layout, bytes) = match array.data_type() {
            DataType::Struct(_) => {
                array.as_struct().columns().iter().for_each(|column| _ = child(column, rows.clone(), Layout::Parent));
                (Layout::Parent, 0)
            }
            DataType::List(_) => {
                let list = array.as_list::<i32>();
                child(list.values(), items(list.offsets(), &rows), Layout::List(4))
            }
            DataType::LargeList(_) => {
                let list = array.as_list::<i64>();
                child(list.values(), items(list.offsets(), &rows), Layout::List(8))
            }
            DataType::Map(..) => {
                child(array.as_map().entries(), items(array.as_map().offsets(), &rows), Layout::List(4))
            }
            &DataType::FixedSizeList(_, size) => child(
                array.as_fixed_size_list().values(),
                rows.start * size as usize..rows.end * size as usize,
                Layout::Parent,
            ),
            DataType::Utf8 => (Layout::Bytes(4), items(array.as_string::<i32>().offsets(), &rows).len()),
            DataType::Binary => (Layout::Bytes(4), items(array.as_binary::<i32>().offsets(), &rows).len()),
            DataType::LargeUtf8 => (Layout::Bytes(8), items(array.as_string::<i64>().offsets(), &rows).len()),
            DataType::LargeBinary => (Layout::Bytes(8), items(array.as_binary::<i64>().offsets(), &rows).len()),
            DataType::Utf8View => (Layout::Views, viewed_bytes(&array.as_string_view().views()[rows.clone()])),
            DataType::BinaryView => (Layout::Views, viewed_bytes(&array.as_binary_view().views()[rows.clone()])),
            DataType::Dictionary(keys, _) => (
                Layout::Dictionary(keys.primitive_width().unwrap_or(8)),
                used_values_bytes(&array.slice(rows.start, rows.len())),
            ),
            &DataType::FixedSizeBinary(size) => (Layout::Fixed(size as usize), 0),
            DataType::Boolean => (Layout::Bits, 0),
            other => (other.primitive_width().map_or(Layout::Parent, Layout::Fixed), 0),
        };
        let node = &mut self.nodes[index];
        let nulls = array.nulls().filter(|nulls| nulls.null_count() > 0);
        node.has_nulls =
            node.has_nulls || nulls.is_some_and(|nulls| nulls.slice(rows.start, rows.len()).null_count() > 0);
        node.layout = layout;
        node.len += rows.len();
        node.bytes += bytes;
    }
}

fn viewed_bytes(views: &[u128]) -> usize {
    views.iter().map(|&view| view as u32 as usize).filter(|&length| length > INLINE_BYTES).sum()
}

/// The bytes of the distinct text values that a dictionary's keys point to, with a view for each.
fn used_values_bytes(array: &dyn Array) -> usize {
    let dictionary = array.as_any_dictionary();
    let values = dictionary.values();
    if values.is_empty() {
        return 0;
    }
    let length = |key| match values.data_type() {
        DataType::Utf8 => values.as_string::<i32>().value(key).len(),
        DataType::LargeUtf8 => values.as_string::<i64>().value(key).len(),
        _ => values.as_string_view().value(key).len(),
    };
    let mut is_seen = vec![false; values.len()];
    let keys = dictionary.normalized_keys().into_iter().filter(|&key| !std::mem::replace(&mut is_seen[key], true));
    keys.map(|key| length(key) + 16).sum()
}
