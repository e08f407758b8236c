//! Schemas, captures and edge cases that the tests, examples and fuzzers share.
