//! The schemas and captures.

use std::path::{Path, PathBuf};

use serde_json::Value;

/// The absolute path of a file of the corpus, such as `captures/orders.pb`.
pub fn path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

/// A `.proto` file and the descriptor set that `protoc` made of it.
#[derive(Clone, Copy, Debug)]
pub struct SchemaFiles {
    /// The full name of the message that a record holds.
    pub message: &'static str,
    /// The text of the `.proto` file. It imports only well-known types.
    pub source: &'static str,
    /// The descriptor set, imports included.
    pub descriptor_set: &'static [u8],
    stem: &'static str,
}

impl SchemaFiles {
    /// The path of the `.proto` file.
    pub fn proto_path(&self) -> PathBuf {
        path(self.stem).with_extension("proto")
    }

    /// The path of the descriptor set.
    pub fn descriptor_set_path(&self) -> PathBuf {
        path(self.stem).with_extension("binpb")
    }
}

macro_rules! schema {
    ($stem:literal, $message:literal) => {
        SchemaFiles {
            message: $message,
            source: include_str!(concat!("../", $stem, ".proto")),
            descriptor_set: include_bytes!(concat!("../", $stem, ".binpb")),
            stem: $stem,
        }
    };
}

/// Orders of a web shop, in proto3.
pub const SHOP: SchemaFiles = schema!("schemas/shop", "shop.Order");
/// A vehicle feed in proto2, with required fields, defaults and extensions.
pub const FLEET: SchemaFiles = schema!("schemas/fleet", "fleet.Feed");
/// Batches of spans at `processes.spans`, with recursive attribute values.
pub const TRACE: SchemaFiles = schema!("schemas/trace", "trace.Batch");
/// Every proto3 construct, and the well-known types.
pub const OPEN: SchemaFiles = schema!("edge/open", "edge.Open");
/// Every proto2 construct.
pub const CLOSED: SchemaFiles = schema!("edge/closed", "edge.Closed");
/// The features of edition 2023.
pub const EDITION: SchemaFiles = schema!("edge/edition", "edge.Edition");
/// MessageSet, and required fields in every place that can hold a message.
pub const LEGACY: SchemaFiles = schema!("edge/legacy", "edge.Legacy");

/// The schemas of the edge cases.
pub const EDGE_SCHEMAS: [SchemaFiles; 4] = [OPEN, CLOSED, EDITION, LEGACY];
/// Every schema.
pub const SCHEMAS: [SchemaFiles; 7] = [SHOP, FLEET, TRACE, OPEN, CLOSED, EDITION, LEGACY];

/// A file of records.
#[derive(Clone, Copy, Debug)]
pub struct Capture {
    /// The schema of its records.
    pub schema: SchemaFiles,
    /// Its framing, as the command line spells it.
    pub framing: &'static str,
    /// The file's bytes.
    pub bytes: &'static [u8],
    /// How many records it holds, bad ones included and tombstones not.
    pub records: usize,
    name: &'static str,
    json_lines: &'static str,
}

impl Capture {
    /// The path of the file.
    pub fn path(&self) -> PathBuf {
        path("captures").join(self.name)
    }

    /// Google's ProtoJSON of each record, before any damage.
    pub fn json(&self) -> Vec<Value> {
        let lines = self.json_lines.lines().take(self.records);
        lines.map(|line| serde_json::from_str(line).expect("the corpus holds JSON")).collect()
    }
}

macro_rules! capture {
    ($name:literal, $json:literal, $schema:expr, $framing:literal, $records:literal) => {
        Capture {
            schema: $schema,
            framing: $framing,
            bytes: include_bytes!(concat!("../captures/", $name)),
            records: $records,
            name: $name,
            json_lines: include_str!(concat!("../captures/", $json)),
        }
    };
}

/// Valid orders, with ids from 1001.
pub const ORDERS: Capture = capture!("orders.pb", "orders.jsonl", SHOP, "varint", 200);
/// Record 3 has invalid UTF-8 in `customer.id`, 5 has the unknown field 15, and 7 is cut short.
pub const DAMAGED_ORDERS: Capture = capture!("orders-damaged.pb", "orders.jsonl", SHOP, "varint", 20);
/// Orders behind Confluent headers with schema id 7, and a tombstone after the tenth.
pub const KAFKA_ORDERS: Capture = capture!("orders.kafka", "orders.jsonl", SHOP, "u32be", 20);
/// One feed of 25 vehicles.
pub const FEED: Capture = capture!("fleet.pb", "fleet.jsonl", FLEET, "single", 1);
/// Batches of spans, in a gzip file.
pub const TRACES: Capture = capture!("traces.pb.gz", "traces.jsonl", TRACE, "u32be", 12);
