//! prost's generated code, which builds structs and no columns.

use std::hint::black_box;

use arrow_array::BinaryArray;
use prost::Message;

use crate::Lap;

mod bench {
    include!(concat!(env!("OUT_DIR"), "/bench.rs"));
}

/// Where each record is decoded to.
#[derive(Clone, Copy)]
pub enum Destination {
    /// A new struct, as `Message::decode` makes.
    Fresh,
    /// One struct that is cleared each time, which keeps some of its allocations.
    Reused,
}

/// Decodes and counts the records. Only the six workloads have generated code.
pub fn decode(workload: &str, records: &BinaryArray, destination: Destination) -> Option<Lap> {
    let run = match workload {
        "reading" => run::<bench::Reading>,
        "wide" => run::<bench::Wide>,
        "survey" => run::<bench::Survey>,
        "order" => run::<bench::Order>,
        "series" => run::<bench::Series>,
        "log" => run::<bench::Log>,
        _ => return None,
    };
    let records = records.clone();
    Some(Box::new(move || run(&records, destination)))
}

fn run<M: Message + Default>(records: &BinaryArray, destination: Destination) -> anyhow::Result<u64> {
    let mut reused = M::default();
    let mut count = 0;
    for record in records.iter().flatten() {
        match destination {
            Destination::Fresh => {
                black_box(&M::decode(record)?);
            }
            Destination::Reused => {
                reused.clear();
                reused.merge(record)?;
                black_box(&reused);
            }
        }
        count += 1;
    }
    Ok(count)
}
