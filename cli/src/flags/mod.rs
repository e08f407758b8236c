//! Groups of flags that several commands share.

mod capture;
mod mapping;
mod schema;
pub mod values;

pub use capture::CaptureFlags;
pub use mapping::MappingFlags;
pub use schema::{SchemaFlags, sole_message};

/// Calls a builder method only for a flag that was given, so the library's defaults stay the only ones.
pub fn given<B, T>(builder: B, value: Option<T>, with: impl FnOnce(B, T) -> B) -> B {
    match value {
        Some(value) => with(builder, value),
        None => builder,
    }
}
