//! Runs zeroparser and its peers in one process, and prints tables of their speeds and ratios.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::builder::PossibleValuesParser;
use clap::{Parser, ValueEnum, value_parser};
use zeroparser::{Framing, Schema};
use zeroparser_benches::{GROWTH_SHAPES, Group, Outcome, Race, SHAPES, Settings, Workload, chart, table};

/// Times zeroparser on one thread, beside its peers if built with `--features peers`.
///
/// Contenders take turns, and each one's best round counts. A ratio is a column's time over the first column's.
#[derive(Parser)]
struct Arguments {
    /// Captures to time, as one workload, instead of the generated ones
    #[arg(requires = "schema", conflicts_with = "workload")]
    captures: Vec<PathBuf>,
    /// The captures' .proto file, folder or descriptor set
    #[arg(short, long, requires = "captures")]
    schema: Vec<PathBuf>,
    /// A folder in which to look for imports
    #[arg(short = 'I', long, requires = "schema")]
    import_path: Vec<PathBuf>,
    /// The captures' message, if more than one can be meant
    #[arg(short, long, requires = "schema")]
    message: Option<String>,
    /// The captures' framing
    #[arg(long, default_value = "auto")]
    framing: Framing,
    /// Only these groups
    #[arg(short, long, value_delimiter = ',', ignore_case = true)]
    group: Vec<Group>,
    /// Only these workloads
    #[arg(short, long, value_delimiter = ',', value_parser = PossibleValuesParser::new([&SHAPES[..], &GROWTH_SHAPES].concat()))]
    workload: Vec<String>,
    /// Only each table's first column, for profiling
    #[arg(long)]
    alone: bool,
    /// Turns for each contender
    #[arg(short, long, default_value_t = 7, value_parser = value_parser!(u32).range(1..))]
    rounds: u32,
    /// The size of each generated workload
    #[arg(long, default_value_t = 16, value_parser = value_parser!(u32).range(1..=2000))]
    megabytes: u32,
    /// The seed of the generated workloads
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Rows in one of zeroparser's batches, instead of its default or the best of four sizes
    #[arg(long)]
    batch_rows: Option<usize>,
    /// Also draw the results to this SVG file
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    /// Write the workloads and their schemas to this folder, and time nothing
    #[arg(long, value_name = "FOLDER", conflicts_with = "chart")]
    write: Option<PathBuf>,
}

impl Arguments {
    /// Those of `shapes` that were asked for.
    fn chosen(&self, shapes: &'static [&str]) -> impl Iterator<Item = &'static str> {
        let is_named = |shape: &&str| self.workload.is_empty() || self.workload.iter().any(|name| name == shape);
        shapes.iter().copied().filter(is_named).filter(|_| self.captures.is_empty())
    }

    /// The workloads, made one at a time.
    fn workloads(&self) -> impl Iterator<Item = Result<Workload>> {
        let generate = |shape| Workload::generate(shape, self.megabytes as usize * 1_000_000, self.seed);
        (!self.captures.is_empty()).then(|| self.read_captures()).into_iter().chain(self.chosen(&SHAPES).map(generate))
    }

    fn read_captures(&self) -> Result<Workload> {
        let schema = Schema::from_paths(&self.schema, &self.import_path)?;
        let message = self.message.as_ref().map_or_else(|| schema.sole_message(), |name| schema.message(name))?;
        Workload::read(&self.captures, &schema, message, self.framing)
    }

    fn run(&self, mut race: Race) -> Result<Outcome> {
        if self.alone {
            race.contenders.truncate(1);
        }
        race.run(self.rounds)
    }
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    if let Some(folder) = &arguments.write {
        return arguments.workloads().try_for_each(|workload| workload?.write(folder));
    }
    let settings = Settings { batch_rows: arguments.batch_rows };
    let groups = if arguments.group.is_empty() { Group::value_variants() } else { &arguments.group };
    let mut results: Vec<_> = groups.iter().map(|&group| (group, Vec::new())).collect();
    for workload in arguments.workloads() {
        let workload = workload?;
        eprintln!("timing {}", workload.name());
        for (group, outcomes) in &mut results {
            if let Some(race) = group.race(&workload, settings)? {
                outcomes.push(arguments.run(race)?);
            }
        }
    }
    if let Some((_, outcomes)) = results.iter_mut().find(|(group, _)| *group == Group::Linear) {
        for shape in arguments.chosen(&GROWTH_SHAPES) {
            for race in Group::linear_races(shape, settings)? {
                outcomes.push(arguments.run(race)?);
            }
        }
    }
    ensure!(results.iter().any(|(_, outcomes)| !outcomes.is_empty()), "none of these groups runs on these workloads");
    results.iter().for_each(|(group, outcomes)| print!("{}", table(*group, outcomes)));
    if let Some(path) = &arguments.chart {
        fs::write(path, chart(&results)).with_context(|| path.display().to_string())?;
    }
    Ok(())
}
