//! Arrow batches to and from Parquet, IPC, CSV and JSON lines, and protobuf decoding on many threads.

mod error;
mod threads;

pub use error::{Error, ErrorKind};

/// What the project's commands share with this crate. It may change in any release.
#[doc(hidden)]
pub mod internal {
    /// Threads with room for deep nesting.
    pub mod threads {
        pub use crate::threads::{DEEPEST, available, builder, map_in_order};
    }
}
