//! A message type at one place in the schema, spread into columns.
//!
//! A table decodes a chunk of its messages in two steps. First it sorts their fields into lanes,
//! one for each column, knowing only wire types: by [`sweep`] where that pays, and by [`scan`] for
//! whatever is left. Then each column takes its lane in one loop. A nested message is only a span
//! in its lane, so its own table gets a whole chunk of them in turn.

mod ask;
mod demand;
mod lane;
mod required;
mod rounds;
mod routes;
mod scan;
mod step;
mod sweep;
mod unknown;

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, StructArray};
use arrow_buffer::NullBuffer;
use arrow_schema::{FieldRef, Fields};
use zeroparser::MessageType;
use zeroparser::internal::Span;
use zeroparser::internal::wire::{Cpu, Portable};

pub(crate) use required::Required;
pub(crate) use rounds::Rounds;
pub(crate) use routes::{Feed, tags_of};
pub(crate) use unknown::refusal;

use super::block::{Block, CHUNK, Chunk, Notes, Width};
use super::column::Column;
use super::sieve::Demand;
use super::store::{Nested, Store, Zeros};
use crate::{Unknown, names};
use lane::Lanes;
use required::place_faults;
use routes::Routes;
use sweep::Sweep;

pub(crate) struct Table {
    /// The path of the field that holds this message, from the row.
    path: String,
    /// Levels of nesting allowed inside this message.
    levels: usize,
    unknown: Unknown,
    fields: Fields,
    pub columns: Vec<Column>,
    /// The fields that a target schema can't do without.
    pub required: Vec<Required>,
    /// The types of message that it takes. All tables but that of OTLP's data points have one.
    variants: Vec<Variant>,
}

struct Variant {
    message: MessageType,
    feeds: Vec<Feed>,
    /// The nullable columns whose fields have no presence in this type, and so are zero when absent.
    implied: Vec<u32>,
    /// Built when the first message arrives.
    reader: Option<Box<Reader>>,
}

struct Reader {
    routes: Routes,
    lanes: Lanes,
    sweep: Sweep,
    /// Where each message of the chunk has been read up to.
    cursors: [u32; CHUNK],
}

/// A column of a table, with its Arrow field and what fills it.
pub(crate) struct Member {
    pub field: arrow_schema::Field,
    pub feed: Feed,
    pub column: Column,
}

impl Table {
    /// Fields of `message` that feed no member are skipped by length.
    pub fn new(message: &MessageType, path: &str, levels: usize, unknown: Unknown, members: Vec<Member>) -> Self {
        let (fields, (feeds, columns)): (Vec<_>, _) =
            members.into_iter().map(|member| (member.field, (member.feed, member.column))).unzip();
        let variants = vec![Variant { message: message.clone(), feeds, implied: Vec::new(), reader: None }];
        Self { path: path.to_owned(), levels, unknown, fields: fields.into(), columns, required: Vec::new(), variants }
    }

    /// Makes it take messages of all these `types`, whose fields of one name share a column.
    pub fn with_variants(mut self, types: &[MessageType]) -> Self {
        let variant = |message: &MessageType| {
            let feed = |column: &FieldRef| message.field(names::original(column)).map_or(Feed::Nothing, Feed::Field);
            let feeds: Vec<_> = self.fields.iter().map(feed).collect();
            let is_implied = |&index: &usize| {
                self.columns[index].validity.is_some()
                    && matches!(&feeds[index], Feed::Field(field) if !field.has_presence())
            };
            let implied = (0..feeds.len()).filter(is_implied).map(|index| index as u32).collect();
            Variant { message: message.clone(), feeds, implied, reader: None }
        };
        self.variants = types.iter().map(variant).collect();
        self
    }

    pub fn fields(&self) -> &Fields {
        &self.fields
    }

    pub fn append(&mut self, cpu: impl Cpu, chunk: Chunk, block: &mut Block) {
        self.append_variant(0, cpu, chunk, block);
    }

    /// Adds messages that are each in one piece, and of the type that `variants` gives for it.
    pub fn append_mixed(&mut self, chunk: Chunk, variants: &[u8], block: &mut Block) {
        let mut done = 0;
        for alike in variants.chunk_by(u8::eq) {
            let (variant, chunk) =
                (alike[0].into(), Chunk::of(chunk.first + done, &chunk.cells[done..][..alike.len()]));
            match block.accelerated {
                Some(cpu) => self.append_variant(variant, cpu, chunk, block),
                None => self.append_variant(variant, Portable, chunk, block),
            }
            done += alike.len();
        }
    }

    fn append_variant(&mut self, variant: usize, cpu: impl Cpu, chunk: Chunk, block: &mut Block) {
        let Variant { message, feeds, implied, reader } = &mut self.variants[variant];
        let Reader { routes, lanes, sweep, cursors } = &mut **reader.get_or_insert_with(|| {
            let routes = Routes::new(message, &self.path, self.levels, feeds);
            let lanes = Lanes::new(routes.lane_count());
            Box::new(Reader { routes, lanes, sweep: Sweep::default(), cursors: [0; CHUNK] })
        });
        let (rows, unknown) = (chunk.cells.len(), block.notes.unknown.len());
        let cursors = &mut cursors[..rows];
        for (cursor, &span) in cursors.iter_mut().zip(chunk.cells) {
            *cursor = Span(span).start() as u32;
        }
        let is_swept = block.may_sweep && sweep.run(cpu, routes, lanes, block, chunk.cells, cursors);
        let is_finished = is_swept && sweep.review(chunk.cells, cursors) && chunk.pieces.is_empty();
        block.notes.swept_chunks += u64::from(is_swept);
        if !is_finished {
            scan::finish_chunk(cpu, routes, lanes, chunk, cursors, block);
        }
        for &lane in &*implied {
            lanes.touch(lane).present[..rows].fill(1);
        }
        for required in &self.required {
            required.check(chunk, &lanes.touch(required.column).present[..rows], block);
        }
        for (index, lane) in lanes.take_touched() {
            if is_swept && !is_finished {
                // Position in the buffer is the order of rows, and of fields within each.
                lane.runs.sort();
            }
            if let Some(column) = self.columns.get_mut(index) {
                let faults = block.notes.faults.len();
                column.append(cpu, lane.chunk(chunk.first, rows), block);
                if block.notes.faults.len() > faults {
                    place_faults(faults, &feeds[index], chunk, block);
                }
                if !block.notes.truncated_rows.is_empty() {
                    let Notes { truncated, truncated_rows, .. } = block.notes;
                    truncated.extend(truncated_rows.drain(..).map(|row| Span(chunk.cells[row - chunk.first]).start()));
                }
            }
            lane.clear(rows);
        }
        if block.notes.unknown.len() > unknown {
            let column = self.columns.last_mut().filter(|_| matches!(feeds.last(), Some(Feed::Unknown)));
            unknown::drain(unknown, routes, self.unknown, column, block);
        }
    }

    /// Drops every row from `rows` on.
    pub fn truncate(&mut self, rows: usize) {
        self.remove(std::slice::from_ref(&(rows..usize::MAX)));
    }

    pub fn finish_struct(&mut self, rows: usize, nulls: Option<NullBuffer>, zeros: &mut Zeros) -> StructArray {
        let arrays = self.columns.iter_mut().map(|column| column.finish(rows, zeros)).collect();
        StructArray::try_new_with_length(self.fields.clone(), arrays, nulls, rows).expect("columns match their fields")
    }
}

impl Nested for Table {
    fn width(&self) -> Width {
        self.columns.iter().fold(Width::default(), |width, column| width.and(column.width()))
    }

    fn demand(&self, widest_item: &mut usize) -> Demand {
        self.sieve(widest_item).map_or(Demand::Doubt, Demand::Message)
    }

    fn append_chunk(&mut self, chunk: Chunk, block: &mut Block) {
        match block.accelerated {
            Some(cpu) => self.append(cpu, chunk, block),
            None => self.append(Portable, chunk, block),
        }
    }

    fn remove(&mut self, ranges: &[Range<usize>]) {
        if self.variants.iter().any(|variant| variant.reader.is_some()) {
            self.columns.iter_mut().for_each(|column| column.remove(ranges));
        }
    }

    fn finish(&mut self, rows: usize, nulls: Option<NullBuffer>, zeros: &mut Zeros) -> ArrayRef {
        Arc::new(self.finish_struct(rows, nulls, zeros))
    }

    fn child(&self, index: usize) -> Option<&Store> {
        self.columns.get(index).map(|column| &column.store)
    }
}
