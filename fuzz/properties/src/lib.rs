//! What must hold for any schema and any bytes.
//!
//! Each public function turns its input into a schema, records and options, and panics if a property
//! fails. A fuzzer feeds it what it has learnt, and `cargo test` feeds it seeded noise.

mod captures;
mod decoded;
mod describe;
mod descriptors;
mod messages;
mod options;
#[cfg(feature = "pages")]
mod pages;
mod pool;
mod records;
mod schemas;
mod shaped;
mod tables;
mod texts;
mod wrappings;

use arbitrary::Unstructured;

pub use describe::describe;

/// What a property has met. One that meets nothing valid holds, and shows nothing.
#[derive(Clone, Copy, Debug, Default)]
pub struct Met {
    /// Records, texts or schemas that were accepted.
    pub valid: usize,
    /// Those that were refused.
    pub invalid: usize,
    /// Chunks of rows that the decoder took by its fast path.
    pub sweeps: u64,
}

impl Met {
    fn count(&mut self, is_valid: bool) {
        *if is_valid { &mut self.valid } else { &mut self.invalid } += 1;
    }
}

macro_rules! properties {
    ($($(#[$attribute:meta])* $name:ident = $property:path;)*) => {$(
        $(#[$attribute])*
        pub fn $name(data: &[u8], met: &mut Met) {
            // An input that runs out before it makes a case shows nothing.
            $property(&mut Unstructured::new(data), met).ok();
        }
    )*};
}

properties! {
    /// The parser, the checker and the validator agree, and a parsed message can be read in full.
    parser = messages::parser;
    /// Printed ProtoJSON reads back, and whatever is read is a valid record.
    json = messages::json;
    /// Printed text format reads back, and whatever is read is a valid record.
    text_format = texts::text_format;
    /// A file of messages splits into those messages, and any text splits alike however it arrives.
    documents = texts::documents;
    /// Every batch passes Arrow's full validation, and a bad record leaves no trace.
    decoder = tables::decoder;
    /// Encoding a lossless table gives equal messages, and encoding any other gives an equal table.
    round_trip = tables::round_trip;
    /// The fast paths of the parser and the decoder give what the plain ones do.
    fast_paths = tables::fast_paths;
    /// Batches have exactly a target's schema, and a record that doesn't fit it leaves no trace.
    target_schema = shaped::target_schema;
    /// A cap on batches holds, and costs only the rows that are past it by themselves.
    caps = shaped::caps;
    /// A capture gives back what was written, and any bytes split alike however they arrive.
    framing = captures::framing;
    /// The same for captures in other programs' blocks, dumps and literals, and for finding frames after damage.
    wrappings = captures::wrappings;
    /// Damaged descriptors are refused, or give a schema that works.
    descriptors = descriptors::descriptors;
    /// Any `.proto` text is refused, or gives a schema that works.
    proto = descriptors::proto;
    /// Parquet files of any columns read back, and their indexes, filters and statistics tell the truth.
    #[cfg(feature = "pages")]
    pages = pages::pages;
}
