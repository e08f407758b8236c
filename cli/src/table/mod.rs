//! Where a table goes: a file, a folder of parts or the terminal.

mod flags;
mod preview;
mod sink;
mod stored;

pub use self::flags::{Codec, OutputFlags};
use self::preview::Preview;
use self::sink::TableSink;
pub use self::stored::{Container, guarded};

/// The name of `codec` in a Parquet footer.
pub fn compression(codec: Codec) -> parquet::basic::Compression {
    zeroparser_tables::internal::compression(codec.into())
}
