//! Benchmarks of zeroparser beside its peers.
