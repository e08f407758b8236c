//! Where a table goes: a file, a folder of parts or the terminal.

mod flags;
mod preview;
mod sink;
pub mod stored;

pub use self::flags::{Codec, OutputFlags};
use self::preview::Preview;
use self::sink::TableSink;
