//! Schemas: loading them, and the tables that they compile to.

mod api;
mod defaults;
mod descriptor;
mod error;
mod features;
mod handles;
mod image;
mod imports;
mod indexes;
mod kind;
mod link;
mod load;
pub(crate) mod tables;
#[cfg(feature = "proto")]
mod text;
mod well_known;

pub use api::Schema;
pub(crate) use defaults::unescape;
pub use error::{SchemaError, SchemaErrorKind};
pub use handles::{EnumType, Field, MessageType};
pub(crate) use indexes::IndexedFile;
pub use kind::Kind;
pub(crate) use link::camel_case;
