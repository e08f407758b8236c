//! Schemas, captures and edge cases that the tests, examples and fuzzers share.
//!
//! Every expected result was written by Google's protobuf runtime. This crate depends on no other
//! crate of the workspace, so it can judge them all.

mod cases;
mod descriptor;
mod files;
mod generator;
#[cfg(test)]
mod tests;
pub mod wire;

pub use cases::{Case, cases, difference};
pub use files::{
    CLOSED, Capture, DAMAGED_ORDERS, EDGE_SCHEMAS, EDITION, FEED, FLEET, KAFKA_ORDERS, LEGACY, OPEN, ORDERS, SCHEMAS,
    SHOP, SchemaFiles, TRACE, TRACES, path,
};
pub use generator::Generator;
