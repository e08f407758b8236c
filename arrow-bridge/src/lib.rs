//! Protobuf wire bytes straight to Apache Arrow columns, and back.
//!
//! ```
//! use zeroparser::{Frames, Schema};
//! use zeroparser_arrow::DecoderBuilder;
//!
//! let source = "syntax = 'proto3'; message Item { string sku = 1; uint32 quantity = 2; }";
//! let item = Schema::from_sources([("shop.proto", source)])?.message("Item")?;
//! let mut decoder = DecoderBuilder::new(&item).build()?;
//!
//! let records = Frames::from_records([&b"\x0a\x03tea\x10\x02"[..], b"\x0a\x09cut", b"\x0a\x03jam"])?;
//! for item in decoder.decode(&records) {
//!     match item {
//!         Ok(full) => println!("{} rows", full.num_rows()),
//!         Err(reject) => assert_eq!((reject.record(), reject.error().field_path()), (1, "sku")),
//!     }
//! }
//! assert_eq!(decoder.flush()[0].num_rows(), 2);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | Records in | Use |
//! |---|---|
//! | A file or a stream | [`Decoder::read`] |
//! | Memory | [`Decoder::decode`] |
//! | An Arrow binary column | [`Decoder::decode_column`] |
//! | Ones, each with its verdict at once | [`Decoder::push`], which is several times slower |
//!
//! [`EncoderBuilder`] goes the other way.
//!
//! The feature `presets`, which is on by default, adds `Preset`: tables of OpenTelemetry data.

mod decode;
mod encode;
mod names;
mod options;
mod proto_text;
mod unity;

pub use decode::{Counts, Decoder, DecoderBuilder, Reader};
pub use encode::{BadRow, Encoder, EncoderBuilder, MatchBy};
#[cfg(feature = "presets")]
pub use options::Preset;
pub use options::{
    Cast, Defaults, Enums, InvalidUtf8, MappingOption, MappingOptions, MetaColumn, OptionKind, RecursiveAs, Strings,
    TimeUnit, Unknown, Unsigned, WellKnown,
};
pub use proto_text::schema_to_proto;
pub use unity::UnityTable;
pub use {arrow_array, arrow_schema, zeroparser};

/// What only the command line needs. It can change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::decode::{Packer, data_bytes, exact_decimal, longest};
}

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
struct Readme;
