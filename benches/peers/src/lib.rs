//! The other decoders that the benchmarks run.
//!
//! This crate doesn't depend on zeroparser, so tuning zeroparser never recompiles prost's generated code.

pub mod databricks;
pub mod generated;
pub mod ptars;
pub mod reflect;

/// One pass over all the records. It returns a count or a checksum, which the caller compares.
pub type Lap = Box<dyn FnMut() -> anyhow::Result<u64>>;
