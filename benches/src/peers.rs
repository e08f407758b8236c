//! The peers as contenders, each with the settings that may suit it.

use anyhow::{Context, Result};
use arrow_array::BinaryArray;
use zeroparser_peers::generated::{self, Destination};
use zeroparser_peers::{databricks, ptars, reflect};

use crate::groups::{DATABRICKS, Group, PROST, PTARS};
use crate::race::{Contender, Lap, Setup};
use crate::workload::Workload;

/// The peers of `group`, whose passes must return `expected`.
pub(crate) fn contenders(group: Group, workload: &Workload, expected: u64) -> Vec<Contender> {
    let peer = |name, settings: Vec<Setup>| Contender::new(name, expected, settings).peer();
    match group {
        Group::Arrow => {
            let mut peers = vec![peer(PTARS, batched(workload, ptars::decode))];
            if workload.source.is_some() {
                peers.push(peer(PROST, vec![generated(workload, Destination::Fresh)]));
                peers.push(peer("prost, struct reused", vec![generated(workload, Destination::Reused)]));
            }
            peers.push(peer("prost-reflect", vec![dynamic(workload, reflect::decode)]));
            peers
        }
        Group::Borrowed => vec![peer(DATABRICKS, vec![dynamic(workload, databricks::read)])],
        Group::Shuffled => vec![peer(PTARS, batched(workload, ptars::decode))],
        Group::Encode => vec![peer(PTARS, batched(workload, ptars::encode))],
        _ => Vec::new(),
    }
}

fn dynamic(workload: &Workload, peer: impl FnOnce(&[u8], &str, &BinaryArray) -> Result<Lap> + 'static) -> Setup {
    let workload = workload.clone();
    Box::new(move || peer(&workload.schema.to_descriptor_set(), workload.message.full_name(), &workload.records))
}

fn batched(workload: &Workload, peer: fn(&[u8], &str, &BinaryArray, usize) -> Result<Lap>) -> Vec<Setup> {
    let with_rows = |rows| dynamic(workload, move |set, message, records| peer(set, message, records, rows));
    workload.batch_sizes().map(with_rows).into()
}

fn generated(workload: &Workload, destination: Destination) -> Setup {
    let run = generated::decode(&workload.name, &workload.records, destination);
    Box::new(|| run.context("it has no generated code for this message"))
}
