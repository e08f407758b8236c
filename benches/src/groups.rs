//! The questions that the benchmark asks, and their targets.

use anyhow::Result;
use clap::ValueEnum;
use zeroparser::Parser;
use zeroparser::internal::wire::Accelerated;
use zeroparser_arrow::{DecoderBuilder, Enums, Preset, Strings};

use crate::race::{Contender, Race, Setup};
use crate::workload::Workload;
use crate::{growth, ours, parquet_files};

pub(crate) const OURS: &str = "zeroparser";
pub(crate) const DEFAULT_BATCHES: &str = "zeroparser, default batches";
pub(crate) const PTARS: &str = "ptars-core";
pub(crate) const PROST: &str = "prost";
pub(crate) const DATABRICKS: &str = "Databricks";
const ARROW_WRITER: &str = "ArrowWriter";
pub(crate) const MEMCPY: &str = "memcpy";

/// One table of results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Group {
    /// Wire to Arrow, with enums as numbers
    Arrow,
    /// Wire to Arrow, with each instruction set that this processor has
    Cpu,
    /// Borrowed message, every field read
    Borrowed,
    /// Wire to Arrow, with each message's fields shuffled
    Shuffled,
    /// The cost of pushing records one at a time
    Push,
    /// Arrow to wire
    Encode,
    /// Arrow to zstd Parquet, with enums as names
    Parquet,
    /// The cost of enum names
    Names,
    /// The cost of 1% bad records
    Bad,
    /// The gain from selecting 3 of 100 fields
    Select,
    /// The gain from string views
    View,
    /// The cost of the preset otlp-traces over plain rows, on a capture of TracesData
    Preset,
    /// The cost of 100,000 pieces in one record instead of ten: 1x is linear time, 10x quadratic
    Linear,
}

/// What a user may change about zeroparser's side.
#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    /// Rows in a batch, if not the best of four sizes or the library's default.
    pub batch_rows: Option<usize>,
}

impl Settings {
    fn builder(self, workload: &Workload) -> DecoderBuilder {
        let builder = DecoderBuilder::new(&workload.message).with_enums(Enums::Number);
        match self.batch_rows {
            Some(rows) => builder.with_batch_rows(rows),
            None => builder,
        }
    }
}

impl Group {
    /// Its word on the command line.
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    pub(crate) fn title(self) -> String {
        self.to_possible_value().and_then(|value| Some(value.get_help()?.to_string())).unwrap_or_default()
    }

    /// The goal for a contender's time over the first one's.
    pub(crate) fn target(self, contender: &str) -> Option<&'static str> {
        Some(match (self, contender) {
            (Self::Arrow, PTARS) => "≥ 3x, mean 7x",
            (Self::Arrow, PROST) => "≥ 2x, mean 4x",
            (Self::Borrowed, DATABRICKS) => "≥ 2x, mean 3.5x",
            (Self::Encode | Self::Shuffled, PTARS) => "≥ 2x, mean 4x",
            (Self::Parquet, ARROW_WRITER) => "> 1x",
            (Self::Names | Self::Bad, _) => "≤ 1.2x",
            (Self::Preset, _) => "≤ 2x",
            (Self::Push, _) => "≤ 3x",
            (Self::Select, _) => "≥ 1.5x",
            _ => return None,
        })
    }

    /// This group's race on `workload`, if it has one.
    pub fn race(self, workload: &Workload, settings: Settings) -> Result<Option<Race>> {
        let workload = &if self == Self::Shuffled { workload.shuffled()? } else { workload.clone() };
        let expected = match self {
            Self::Borrowed => ours::checksum(&mut Parser::new(&workload.message), workload)?,
            _ => workload.count(),
        };
        let builder = || settings.builder(workload);
        let decode = |name, builder| Contender::new(name, expected, [ours::decode(workload, builder)]);
        let tuned = |pass: fn(&Workload, DecoderBuilder) -> Setup| {
            let sizes = settings.batch_rows.map_or_else(|| workload.batch_sizes().into(), |rows| vec![rows]);
            Contender::new(
                OURS,
                expected,
                sizes.into_iter().map(|rows| pass(workload, builder().with_batch_rows(rows))),
            )
        };
        // A capture's message may have any name, so only a generated workload is passed over by name.
        let suits = |name| workload.source.is_none() || workload.name == name;
        let mut contenders = match self {
            Self::Arrow => vec![tuned(ours::decode), decode(DEFAULT_BATCHES, builder())],
            Self::Cpu => {
                let sets = Accelerated::all().map(|(name, cpu)| (name, Some(cpu))).chain([("portable", None)]);
                sets.map(|(name, cpu)| decode(name, builder().with_cpu(cpu))).collect()
            }
            Self::Shuffled => vec![tuned(ours::decode)],
            Self::Push => {
                vec![decode("decode", builder()), Contender::new("push", expected, [ours::push(workload, builder())])]
            }
            Self::Borrowed => vec![Contender::new(OURS, expected, [ours::read(workload)])],
            Self::Encode => vec![tuned(ours::encode)],
            Self::Parquet => {
                let pass = |write| [parquet_files::pass(workload, builder().with_enums(Enums::Name), write)];
                vec![
                    Contender::new(OURS, expected, pass(parquet_files::ours)),
                    Contender::new(ARROW_WRITER, expected, pass(parquet_files::arrow_writer)),
                ]
            }
            Self::Names if suits("order") => {
                vec![decode("numbers", builder()), decode("names", builder().with_enums(Enums::Name))]
            }
            Self::Bad if workload.count() >= 100 => {
                let (damaged, good) = workload.damaged()?;
                vec![decode("all good", builder()), Contender::new("1% bad", good, [ours::decode(&damaged, builder())])]
            }
            Self::Select if workload.source.is_some() && suits("wide") => {
                vec![decode("3 fields", builder().with_select(["f1", "f50", "f100"])), decode("all fields", builder())]
            }
            Self::View if suits("log") => {
                vec![decode("views", builder().with_strings(Strings::View)), decode("copies", builder())]
            }
            Self::Preset if workload.message.full_name() == Preset::OtlpTraces.message().full_name() => {
                let plain = DecoderBuilder::new(&workload.message).with_rows("resource_spans.scope_spans.spans");
                let spans = ours::decode(workload, plain.clone())()?()?;
                let contender = |(name, builder)| Contender::new(name, spans, [ours::decode(workload, builder)]);
                [("plain rows", plain), ("preset", Preset::OtlpTraces.builder())].map(contender).into()
            }
            _ => return Ok(None),
        };
        #[cfg(feature = "peers")]
        contenders.extend(crate::peers::contenders(self, workload, expected));
        if self == Self::Arrow {
            contenders.push(Contender::new(MEMCPY, expected, [ours::copy(workload)]));
        }
        Ok(Some(Race { label: workload.name.clone(), bytes: workload.bytes().len(), contenders }))
    }

    /// The races of [`Group::Linear`] on one of the [`GROWTH_SHAPES`](crate::GROWTH_SHAPES).
    pub fn linear_races(shape: &str, settings: Settings) -> Result<[Race; 2]> {
        let (mut arrow, mut borrowed, mut bytes) = (Vec::new(), Vec::new(), 0);
        for (name, records) in [("ten records", 10), ("one record", 1)] {
            let workload = &growth::workload(shape, records)?;
            let checksum = ours::checksum(&mut Parser::new(&workload.message), workload)?;
            arrow.push(Contender::new(name, workload.count(), [ours::decode(workload, settings.builder(workload))]));
            borrowed.push(Contender::new(name, checksum, [ours::read(workload)]));
            bytes = workload.bytes().len();
        }
        let race = |(api, contenders)| Race { label: format!("{shape}, {api}"), bytes, contenders };
        Ok([("Arrow", arrow), ("borrowed", borrowed)].map(race))
    }
}
