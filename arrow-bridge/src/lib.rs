//! Protobuf wire bytes straight to Apache Arrow columns, and back.
