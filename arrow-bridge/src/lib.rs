//! Protobuf wire bytes straight to Apache Arrow columns, and back.

mod decode;
mod encode;
mod names;
mod options;
mod proto_text;
mod unity;

pub use decode::{Counts, Decoder, DecoderBuilder, Reader};
pub use encode::{BadRow, Encoder, EncoderBuilder, MatchBy};
pub use options::{
    Defaults, Enums, InvalidUtf8, MetaColumn, RecursiveAs, Strings, TimeUnit, Unknown, Unsigned, WellKnown,
};
pub use proto_text::schema_to_proto;
pub use unity::UnityTable;
pub use {arrow_array, arrow_schema, zeroparser};

/// What only the command line needs. It can change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::decode::{Packer, data_bytes, longest};
}
