//! ptars-core, which also goes between the wire and Arrow with no message in between.

use std::hint::black_box;

use anyhow::{Result, ensure};
use arrow_array::{Array, BinaryArray};
use ptars_core::{EnumRepr, PtarsConfig, TimeUnit, binary_array_to_record_batch_direct, record_batch_to_array};

use crate::Lap;
use crate::reflect::descriptor;

/// The mapping that zeroparser is timed with.
fn config() -> PtarsConfig {
    PtarsConfig::new()
        .with_enum_repr(EnumRepr::Int32)
        .with_timestamp_unit(TimeUnit::Microsecond)
        .with_duration_unit(TimeUnit::Microsecond)
}

fn split(records: &BinaryArray, rows: usize) -> Vec<BinaryArray> {
    (0..records.len()).step_by(rows).map(|start| records.slice(start, rows.min(records.len() - start))).collect()
}

/// Decodes the records in batches of `rows`, and counts the rows.
pub fn decode(descriptor_set: &[u8], message: &str, records: &BinaryArray, rows: usize) -> Result<Lap> {
    let (descriptor, config, parts) = (descriptor(descriptor_set, message)?, config(), split(records, rows));
    Ok(Box::new(move || {
        parts.iter().try_fold(0, |count, part| {
            let batch = binary_array_to_record_batch_direct(part, &descriptor, &config)?;
            Ok(count + black_box(batch).num_rows() as u64)
        })
    }))
}

/// Encodes ptars' own batches of `rows` of the records, and counts the records written.
pub fn encode(descriptor_set: &[u8], message: &str, records: &BinaryArray, rows: usize) -> Result<Lap> {
    let (descriptor, config) = (descriptor(descriptor_set, message)?, config());
    let batches = split(records, rows)
        .iter()
        .map(|part| binary_array_to_record_batch_direct(part, &descriptor, &config))
        .collect::<Result<Vec<_>, _>>()?;
    let input_bytes = records.values().len();
    Ok(Box::new(move || {
        let (mut count, mut bytes) = (0, 0);
        for batch in &batches {
            let encoded = BinaryArray::from(record_batch_to_array(batch, &descriptor));
            count += encoded.len() as u64;
            bytes += black_box(encoded).values().len();
        }
        // It leaves out, with no error, a column whose type it doesn't expect.
        ensure!(bytes * 10 >= input_bytes * 9, "it wrote {bytes} bytes of {input_bytes}");
        Ok(count)
    }))
}
