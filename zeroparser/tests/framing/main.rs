//! Reading and writing captures.

#![cfg(all(feature = "proto", feature = "gzip", feature = "zstd", feature = "snappy", feature = "mcap"))]

mod compression;
mod confluent;
mod detection;
mod frames;
mod limits;
mod lines;
mod live;
mod mcap_files;
mod properties;
mod ranking;
mod support;
mod writer;
