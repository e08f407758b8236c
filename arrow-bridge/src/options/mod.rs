//! The options of the mapping from protobuf to Arrow.

mod cast;
mod choices;
mod named;
mod table;

pub use cast::Cast;
pub(crate) use choices::nanos_in;
pub use choices::{
    Defaults, Enums, InvalidUtf8, MetaColumn, Preset, RecursiveAs, Strings, TimeUnit, Unknown, Unsigned, WellKnown,
};
pub use named::{MappingOption, MappingOptions, OptionKind};
