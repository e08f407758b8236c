//! What must hold for any schema and any bytes.
//!
//! Each public function turns its input into a schema, records and options, and panics if a property
//! fails. A fuzzer feeds it what it has learnt, and `cargo test` feeds it seeded noise.

mod captures;
mod describe;
mod descriptors;
mod messages;
mod options;
mod pages;
mod records;
mod schemas;
mod tables;

use arbitrary::{Result, Unstructured};

pub use describe::describe;

/// An input that runs out before it makes a case shows nothing.
fn run(data: &[u8], property: fn(&mut Unstructured) -> Result<()>) {
    property(&mut Unstructured::new(data)).ok();
}

/// The parser and the checker agree, and a parsed message can be read in full.
pub fn parser(data: &[u8]) {
    run(data, messages::parser);
}

/// Every batch passes Arrow's full validation, and a bad record leaves no trace.
pub fn decoder(data: &[u8]) {
    run(data, tables::decoder);
}

/// Encoding a lossless table gives equal messages, and encoding any other gives an equal table.
pub fn round_trip(data: &[u8]) {
    run(data, tables::round_trip);
}

/// A capture gives back what was written, and any bytes split alike however they arrive.
pub fn framing(data: &[u8]) {
    run(data, captures::framing);
}

/// Damaged descriptors and text are refused, or give a schema that works.
pub fn descriptors(data: &[u8]) {
    run(data, descriptors::loading);
}

/// Printed ProtoJSON reads back, and whatever is read is a valid record.
pub fn json(data: &[u8]) {
    run(data, messages::json);
}

/// The fast paths of the parser and the decoder give what the plain ones do.
pub fn fast_paths(data: &[u8]) {
    run(data, tables::fast_paths);
}

/// Parquet files of any columns read back, and their indexes, filters and statistics tell the truth.
pub fn pages(data: &[u8]) {
    run(data, pages::pages);
}
