//! Reading and writing captures.

#![cfg(all(feature = "proto", feature = "gzip", feature = "zstd", feature = "snappy", feature = "mcap"))]
#![cfg(all(feature = "lz4", feature = "bzip2"))]

mod compression;
mod confluent;
mod containers;
mod damage;
mod detection;
mod doubts;
mod frames;
mod guesses;
mod limits;
mod lines;
mod live;
mod mcap_files;
mod properties;
mod ranking;
mod spelt;
mod support;
mod writer;
