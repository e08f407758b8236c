//! Schemas: loading them, and the tables that they compile to.

mod error;
mod handles;
mod kind;
pub(crate) mod tables;

pub use error::{SchemaError, SchemaErrorKind};
pub use handles::{EnumType, Field, MessageType};
pub use kind::Kind;
