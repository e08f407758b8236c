//! Single-pass, zero-copy protobuf decoding with a schema known only at run time.
