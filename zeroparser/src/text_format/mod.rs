//! Protobuf's text format, as `.txtpb` files and `protoc --decode` have it.

mod names;
mod parse;
mod print;
mod scalars;
mod tokens;
mod untyped;

pub(crate) use names::TextNames;
pub use parse::TextParser;
pub use print::TextPrinter;
