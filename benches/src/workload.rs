//! Records in memory with their schema.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use arrow_array::BinaryArray;
use bytes::Bytes;
use fastrand::Rng;
use zeroparser::{CaptureError, CaptureOptions, Frames, Framing, MessageType, Schema};

use crate::generate::{SHAPES, shape};
use crate::record::{Record, shuffle};

/// Records of one message type. zeroparser and its peers read them from the same buffer.
#[derive(Clone)]
pub struct Workload {
    pub(crate) name: String,
    pub(crate) schema: Schema,
    pub(crate) message: MessageType,
    pub(crate) frames: Frames,
    pub(crate) records: BinaryArray,
    /// The `.proto` text of a generated workload.
    pub(crate) source: Option<&'static str>,
}

impl Workload {
    pub(crate) fn new(
        name: &str,
        schema: &Schema,
        message: MessageType,
        records: impl IntoIterator<Item = Vec<u8>>,
    ) -> Result<Self> {
        let (mut buffer, mut ends) = (Vec::new(), Vec::new());
        for record in records {
            buffer.extend(record);
            ensure!(i32::try_from(buffer.len()).is_ok(), "{name} is over 2 GiB, the most that a binary array holds");
            ends.push(buffer.len());
        }
        ensure!(!buffer.is_empty(), "{name} has no bytes to decode");
        let buffer = Bytes::from(buffer);
        let starts = || [0].iter().chain(&ends).copied();
        let frames = Frames::from_ranges(buffer.clone(), starts().zip(&ends).map(|(start, &end)| start..end))?;
        let offsets = arrow_buffer::OffsetBuffer::new(starts().map(|start| start as i32).collect());
        let records = BinaryArray::try_new(offsets, buffer.into(), None)?;
        Ok(Self { name: name.into(), schema: schema.clone(), message, frames, records, source: None })
    }

    /// At least `bytes` bytes of one of the [`SHAPES`]. The same seed gives the same records.
    pub fn generate(name: &str, bytes: usize, seed: u64) -> Result<Self> {
        let (source, fill) = shape(name).with_context(|| format!("{name} is not one of {}", SHAPES.join(", ")))?;
        let schema = Schema::from_sources([(format!("{name}.proto"), source)])?;
        let message = schema.message(&format!("bench.{}{}", name[..1].to_uppercase(), &name[1..]))?;
        let (fill, mut rng, mut written) = (fill(&message), Rng::with_seed(seed), 0);
        let records = std::iter::from_fn(|| {
            (written < bytes).then(|| {
                let mut record = Record::default();
                fill(&mut record, &mut rng);
                written += record.0.len();
                record.0
            })
        });
        Ok(Self { source: Some(source), ..Self::new(name, &schema, message, records)? })
    }

    /// The records of captures, decompressed and without their framing. It is named after the message.
    pub fn read(captures: &[PathBuf], schema: &Schema, message: MessageType, framing: Framing) -> Result<Self> {
        let mut records = Vec::new();
        for path in captures {
            let source = path.display().to_string();
            let options = CaptureOptions::new().with_framing(framing).with_message(&message).with_file_name(&source);
            for frames in options.open(File::open(path).context(source.clone())?).context(source.clone())? {
                match frames {
                    Ok(frames) => records.extend(frames.iter().map(|frame| frame.message().to_vec())),
                    Err(CaptureError::Record(reject)) => bail!(reject),
                    Err(error) => bail!("{source}: {error}"),
                }
            }
        }
        Self::new(message.name(), schema, message.clone(), records)
    }

    /// Writes `NAME.pb` with varint framing, the descriptor set `NAME.binpb`, and a generated workload's `NAME.proto`.
    pub fn write(&self, folder: &Path) -> Result<()> {
        let mut capture = Vec::new();
        for record in self.iter() {
            prost::encode_length_delimiter(record.len(), &mut capture)?;
            capture.extend_from_slice(record);
        }
        let write = |extension, contents: &[u8]| {
            let path = folder.join(&self.name).with_extension(extension);
            fs::create_dir_all(folder).and_then(|()| fs::write(&path, contents)).context(path.display().to_string())
        };
        write("pb", &capture)?;
        write("binpb", &self.schema.to_descriptor_set())?;
        self.source.map_or(Ok(()), |source| write("proto", source.as_bytes()))
    }

    /// The name in tables and file names.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn count(&self) -> u64 {
        self.frames.len() as u64
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        self.records.values()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &[u8]> {
        self.records.iter().flatten()
    }

    fn with_records(&self, records: Vec<Vec<u8>>) -> Result<Self> {
        Self::new(&self.name, &self.schema, self.message.clone(), records)
    }

    /// A copy whose fields are in another order in each message.
    pub(crate) fn shuffled(&self) -> Result<Self> {
        let mut rng = Rng::with_seed(0);
        self.with_records(self.iter().map(|record| shuffle(&self.message, record, &mut rng)).collect::<Result<_>>()?)
    }

    /// A copy with 1% of bad records, and how many good ones remain. Each bad one ends in half a tag,
    /// so that all its fields must be taken back.
    pub(crate) fn damaged(&self) -> Result<(Self, u64)> {
        let mut records: Vec<_> = self.iter().map(<[u8]>::to_vec).collect();
        let bad = records.len() / 100;
        Rng::with_seed(0).choose_multiple(&mut records, bad).into_iter().for_each(|record| record.push(0x80));
        Ok((self.with_records(records)?, self.count() - bad as u64))
    }

    /// The rows in a batch to try: for 32 KiB, 256 KiB, 2 MiB and 16 MiB of records, which are the
    /// sizes of three caches and beyond them.
    pub(crate) fn batch_sizes(&self) -> [usize; 4] {
        let record_bytes = self.bytes().len().div_ceil(self.frames.len()).max(1);
        [32 << 10, 256 << 10, 2 << 20, 16 << 20].map(|bytes: usize| bytes.div_ceil(record_bytes))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use clap::ValueEnum;
    use zeroparser::Parser;

    use super::*;
    use crate::ours::checksum;
    use crate::{Group, Settings};

    const BYTES: usize = 200_000;

    #[test]
    fn a_seed_fixes_the_records_and_all_differ() -> Result<()> {
        for shape in SHAPES {
            let workload = Workload::generate(shape, BYTES, 1)?;
            assert!(workload.bytes().len() >= BYTES);
            assert_eq!(workload.iter().collect::<HashSet<_>>().len(), workload.frames.len(), "{shape}");
            assert_eq!(workload.bytes(), Workload::generate(shape, BYTES, 1)?.bytes());
            assert_ne!(workload.bytes(), Workload::generate(shape, BYTES, 2)?.bytes());
        }
        Ok(())
    }

    #[test]
    fn shuffling_moves_the_fields_and_keeps_the_values() -> Result<()> {
        let workload = Workload::generate("order", BYTES, 1)?;
        let (shuffled, mut parser) = (workload.shuffled()?, Parser::new(&workload.message));
        assert!(workload.iter().zip(shuffled.iter()).all(|(before, after)| before != after));
        assert_eq!(checksum(&mut parser, &workload)?, checksum(&mut parser, &shuffled)?);
        Ok(())
    }

    #[test]
    fn every_contender_gives_the_expected_count_or_checksum() -> Result<()> {
        for shape in SHAPES {
            let workload = Workload::generate(shape, BYTES, 1)?;
            for group in Group::value_variants() {
                if let Some(race) = group.race(&workload, Settings::default())? {
                    assert_eq!(race.run(1)?.notes, [""; 0]);
                }
            }
        }
        Ok(())
    }
}
