//! Legal records on which a careless decoder takes quadratic time.

use anyhow::Result;
use zeroparser::Schema;

use crate::record::Record;
use crate::workload::Workload;

/// The names of the records that grow: a map's keys, a message's pieces, a oneof's switches.
pub const GROWTH_SHAPES: [&str; 3] = ["map", "split", "oneof"];

const PIECES: u32 = 100_000;

fn write_piece(name: &str, record: &mut Record, index: u32) {
    // An odd multiplier keeps the keys distinct and takes away their order.
    let key = index.wrapping_mul(0x9e37_79b1);
    let text = format!("{key:08x}");
    let part = |part: &mut Record| {
        part.bytes(1, &text);
        part.packed(2, [key.into()].into_iter());
        part.message(3, |entry| entry.varint(1, key.into()));
    };
    match (name, index % 3) {
        ("map", _) => record.message(1, |entry| {
            entry.bytes(1, &text);
            entry.varint(2, key.into());
        }),
        ("split", _) => record.message(2, part),
        (_, 0) => record.message(3, part),
        (_, 1) => record.message(4, part),
        _ => record.bytes(5, &text),
    }
}

/// The same 100,000 pieces, divided among `records` records.
pub(crate) fn workload(name: &str, records: u32) -> Result<Workload> {
    let schema = Schema::from_sources([("growth.proto", include_str!("../schemas/growth.proto"))])?;
    let each = PIECES / records;
    let records = (0..records).map(|position| {
        let mut record = Record::default();
        (position * each..(position + 1) * each).for_each(|index| write_piece(name, &mut record, index));
        record.0
    });
    Workload::new(name, &schema, schema.message("bench.Growth")?, records)
}
