//! Benchmarks of zeroparser beside its peers.
//!
//! A [`Group`] is one question, such as how fast wire bytes become Arrow columns. It turns a
//! [`Workload`] into a [`Race`], whose contenders run in one process on the same bytes.

mod chart;
mod generate;
mod groups;
mod growth;
mod ours;
mod parquet_files;
#[cfg(feature = "peers")]
mod peers;
mod race;
mod record;
mod table;
mod workload;

pub use chart::chart;
pub use generate::SHAPES;
pub use groups::{Group, Settings};
pub use growth::GROWTH_SHAPES;
pub use race::{Contender, Outcome, Race};
pub use table::table;
pub use workload::Workload;

#[cfg(feature = "mimalloc")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
