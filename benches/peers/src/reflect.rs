//! prost-reflect's dynamic messages.

use std::hint::black_box;

use anyhow::{Context, Result};
use arrow_array::BinaryArray;
use prost_reflect::{DescriptorPool, DynamicMessage, MessageDescriptor};

use crate::Lap;

pub(crate) fn descriptor(descriptor_set: &[u8], message: &str) -> Result<MessageDescriptor> {
    // It panics on editions, which a user's schema may have.
    let pool = std::panic::catch_unwind(|| DescriptorPool::decode(descriptor_set)).ok();
    pool.context("prost-reflect can't load the schema")??.get_message_by_name(message).context("no such message")
}

/// Decodes and counts the records.
pub fn decode(descriptor_set: &[u8], message: &str, records: &BinaryArray) -> Result<Lap> {
    let (descriptor, records) = (descriptor(descriptor_set, message)?, records.clone());
    Ok(Box::new(move || {
        records.iter().flatten().try_fold(0, |count, record| {
            black_box(&DynamicMessage::decode(descriptor.clone(), record)?);
            Ok(count + 1)
        })
    }))
}
