//! The same races under criterion, which gives confidence intervals and compares with a saved run.
//!
//! A benchmark's name is `GROUP/WORKLOAD/CONTENDER`.

use std::time::Duration;

use anyhow::Result;
use clap::ValueEnum;
use criterion::{Criterion, SamplingMode, Throughput};
use zeroparser_benches::{GROWTH_SHAPES, Group, Race, SHAPES, Settings, Workload};

const WORKLOAD_BYTES: usize = 16_000_000;
const SEED: u64 = 1;

fn measure(criterion: &mut Criterion, group: Group, race: Race) {
    let mut benchmarks = criterion.benchmark_group(format!("{}/{}", group.name(), race.label));
    benchmarks.sampling_mode(SamplingMode::Flat).throughput(Throughput::BytesDecimal(race.bytes as u64));
    for mut contender in race.contenders {
        benchmarks.bench_function(contender.name(), |bencher| {
            let mut pass = || Duration::from_secs_f64(contender.time().expect("every contender reads the workloads"));
            bencher.iter_custom(|passes| (0..passes).map(|_| pass()).sum());
        });
    }
    benchmarks.finish();
}

fn main() -> Result<()> {
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(500))
        .measurement_time(Duration::from_secs(2))
        .configure_from_args();
    for shape in SHAPES {
        let workload = Workload::generate(shape, WORKLOAD_BYTES, SEED)?;
        for &group in Group::value_variants() {
            if let Some(race) = group.race(&workload, Settings::default())? {
                measure(&mut criterion, group, race);
            }
        }
    }
    for shape in GROWTH_SHAPES {
        for race in Group::linear_races(shape, Settings::default())? {
            measure(&mut criterion, Group::Linear, race);
        }
    }
    criterion.final_summary();
    Ok(())
}
