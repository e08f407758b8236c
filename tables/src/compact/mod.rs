//! Small Parquet files into one.

mod compare;
mod entries;
mod footer;
mod layout;
mod merged;
mod rewrite;
mod schema;
mod source;

use std::collections::BTreeSet;
use std::fmt;
use std::io::Write;
use std::sync::Arc;

use parquet::file::metadata::FileMetaData;
use parquet::schema::types::SchemaDescPtr;

use self::compare::Difference;
use self::entries::Changes;
use self::layout::Feed;
use self::merged::MergedFile;
use self::rewrite::{Member, Stretch};
use self::schema::{Merger, Node};
pub use self::source::ParquetFile;
use crate::error::{Error, ErrorKind, Result};
use crate::write::parquet::compression;
use crate::write::{Codec, FileSummary};

const CREATED_BY: &str = concat!("zeroparser version ", env!("CARGO_PKG_VERSION"));

/// The merging of Parquet files into one, with their rows in the order given.
///
/// Making one checks that the files go together, and [`write`](Self::write) does the work.
///
/// ```no_run
/// use std::fs::File;
///
/// use zeroparser_tables::{Compaction, ParquetFile, ReadOptions};
///
/// let mut files = Vec::new();
/// for name in ["monday.parquet", "tuesday.parquet"] {
///     files.push(ParquetFile::open(name, File::open(name)?, ReadOptions::new())?);
/// }
/// let (_, summary) = Compaction::copy(&files)?.write(File::create("week.parquet")?)?;
/// println!("{} rows", summary.rows());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use]
pub struct Compaction<'a> {
    files: &'a [ParquetFile],
    /// What the footer will say of the whole file.
    merged: FileMetaData,
    /// If pages are written again: the number of each file's schema, and each schema's feeds.
    feeds: Option<(Vec<usize>, Vec<Vec<Feed>>)>,
    warnings: Vec<String>,
    codec: Codec,
    threads: usize,
    row_group_rows: u64,
}

impl<'a> Compaction<'a> {
    /// Copies the row groups of files that have one schema, with their statistics, page indexes and bloom filters.
    pub fn copy(files: &'a [ParquetFile]) -> Result<Self, Error> {
        Self::plan(files, false)
    }

    /// Joins small row groups into full ones, and encodes their pages again.
    ///
    /// The files' schemas may have gained, lost or renamed fields at any depth. A column is null in the rows of a file
    /// that lacks it. One that kept its field number or id has the name that the last file gives it.
    pub fn rewrite(files: &'a [ParquetFile]) -> Result<Self, Error> {
        Self::plan(files, true)
    }

    /// Sets how rewritten pages are compressed. The default is zstd.
    pub fn with_codec(self, codec: Codec) -> Self {
        Self { codec, ..self }
    }

    /// Sets how many columns are rewritten at once. The default is 1, which starts no thread.
    pub fn with_threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// Sets up to how many rows rewriting joins row groups: 1,048,576 by default. None is split.
    pub fn with_row_group_rows(self, rows: usize) -> Self {
        Self { row_group_rows: (rows as u64).min(i64::MAX as u64), ..self }
    }

    /// What the merged file says otherwise than some input did, in sentences for a person.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// How many row groups the merged file has.
    pub fn row_groups(&self) -> usize {
        self.stretches()
            .map_or_else(|| self.files.iter().map(ParquetFile::row_groups).sum(), |stretches| stretches.len())
    }

    /// Writes the merged file, flushes `sink` and gives it back. After an error, discard what it has.
    pub fn write<W: Write>(&self, sink: W) -> Result<(W, FileSummary), Error> {
        self.write_with_progress(sink, |_| {})
    }

    /// Like [`write`](Self::write). After each row group, `advance` is told how many more bytes of input are done.
    pub fn write_with_progress<W: Write>(
        &self,
        sink: W,
        mut advance: impl FnMut(u64),
    ) -> Result<(W, FileSummary), Error> {
        let mut merged = MergedFile::new(sink, self.merged.clone())?;
        match self.stretches() {
            Some(stretches) => stretches.iter().try_for_each(|stretch| {
                let written =
                    stretch.write(self.merged.schema_descr(), compression(self.codec), self.threads, &mut merged);
                written.map(|()| advance(stretch.stored_bytes()))
            })?,
            None => self.files.iter().try_for_each(|file| copy(file, &mut merged, &mut advance))?,
        }
        merged.finish()
    }

    fn stretches(&self) -> Option<Vec<Stretch<'_>>> {
        let (numbers, feeds) = self.feeds.as_ref()?;
        let members = self.files.iter().zip(numbers).flat_map(|(file, &number)| {
            file.footer.row_groups().map(move |group| Member { file, group, feeds: &feeds[number] })
        });
        Some(rewrite::stretches(members, self.row_group_rows))
    }

    fn plan(files: &'a [ParquetFile], is_rewritten: bool) -> Result<Self> {
        let first = files.first().ok_or_else(|| Error::new(ErrorKind::Mismatch, "there are no files to merge"))?;
        let tree = |file: &ParquetFile, number| Node::root(file.schema.fields(), file.footer.columns(), number);
        let (mut root, mut merger) = (tree(first, 0), Merger { may_evolve: is_rewritten, ..Merger::default() });
        // Files that follow one of the same spelling share its number.
        let (mut numbers, mut number) = (vec![0], 0);
        for (before, file) in files.iter().zip(&files[1..]) {
            if !file.is_spelt_like(before) {
                if let Some(why) = before.untyped.as_ref().or(file.untyped.as_ref()) {
                    return Err(Error::new(ErrorKind::Unsupported, why));
                }
                number += 1;
                merger.merge(&mut root, tree(file, number), "").map_err(|found| mismatch(found, file, first))?;
            }
            numbers.push(number);
        }

        let schema = spell(files, &root, merger.has_evolved)?;
        let feeds = |number| match merger.has_evolved {
            true => root.feeds(number),
            false => (0..schema.num_columns()).map(|column| Feed::unchanged(column, &schema)).collect(),
        };
        let feeds = is_rewritten.then(|| (numbers, (0..=number).map(feeds).collect()));
        let mut warnings = describe(&merger);
        let entries =
            entries::merge(files, &root, Changes { has_evolved: merger.has_evolved, is_rewritten }, &mut warnings)?;

        // Readers work around a writer's known bugs by its name, so copied pages keep it.
        let footers = || files.iter().map(|file| file.footer.metadata.file_metadata());
        let writer = first.footer.metadata.file_metadata().created_by();
        let writer = writer.filter(|_| !is_rewritten && footers().all(|footer| footer.created_by() == writer));
        let (version, writer) = (footers().map(FileMetaData::version).fold(1, i32::max), writer.unwrap_or(CREATED_BY));
        let entries = (!entries.is_empty()).then_some(entries);
        let merged = FileMetaData::new(version, 0, Some(writer.to_owned()), entries, schema, None);
        Ok(Self { files, merged, feeds, warnings, codec: Codec::Zstd, threads: 1, row_group_rows: 1 << 20 })
    }
}

/// The first file's schema, unless the files' columns have different paths.
fn spell(files: &[ParquetFile], root: &Node, has_evolved: bool) -> Result<SchemaDescPtr> {
    let first = files[0].footer.metadata.file_metadata().schema_descr_ptr();
    let has_same_paths =
        |file: &ParquetFile| file.footer.columns().iter().zip(first.columns()).all(|(a, b)| a.path() == b.path());
    if root.is_regular() && (has_evolved || !files.iter().all(has_same_paths)) {
        Ok(Arc::new(root.to_schema(first.name())?))
    } else if has_evolved {
        let why =
            "files with an optional map key, or a group of an unknown logical type, merge only if they have one schema";
        Err(Error::new(ErrorKind::Unsupported, why))
    } else {
        Ok(first)
    }
}

fn mismatch(found: Difference, file: &ParquetFile, first: &ParquetFile) -> Error {
    let Difference { column, first: expected, other } = found;
    let (name, first) = (&file.name, &first.name);
    let why = format!("{name} has another schema: column {column:?} is {other} there, but {expected} in {first}");
    Error::new(ErrorKind::Mismatch, why)
}

fn describe(merger: &Merger) -> Vec<String> {
    let partial: BTreeSet<_> = merger.partial.iter().map(|column| format!("{column:?}")).collect();
    let partial = (!partial.is_empty())
        .then(|| format!("null in the rows of inputs that lack them: {}", Vec::from_iter(partial).join(", ")));
    let renamed = merger.renamed.iter().map(|(column, name)| {
        format!("column {column:?} is merged with {name:?}, which has its field number or id, under that name")
    });
    partial.into_iter().chain(renamed).collect()
}

fn copy(file: &ParquetFile, merged: &mut MergedFile<impl Write>, advance: &mut impl FnMut(u64)) -> Result<()> {
    let details = file.details()?;
    for group in file.footer.row_groups() {
        let metadata = file.footer.metadata.row_group(group);
        for column in 0..metadata.num_columns() {
            merged.append(file.in_chunk(group, column, || file.chunk(&details, group, column))?)?;
        }
        merged.end_row_group(metadata.num_rows(), metadata.sorting_columns().cloned())?;
        advance(metadata.compressed_size() as u64);
    }
    Ok(())
}

impl fmt::Debug for Compaction<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Compaction").field("files", &self.files).finish_non_exhaustive()
    }
}
