//! Follows imports, and gives each file one name however it was reached.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use super::disk::{self, Folders};
use super::google_file;
use super::source::{Source, plain_name};
use crate::schema::{SchemaError, SchemaErrorKind, imports};

/// The given sources and all that they import, each after its imports. Google's own files may be absent.
///
/// A compiler takes a name for a file. So where two files are imported by one name, or one file by
/// two, the imports are rewritten.
pub(super) fn gather(sources: Vec<Source>, folders: Option<&Folders>) -> Result<Vec<Source>, SchemaError> {
    let by_name = sources.iter().map(|source| source.name.clone()).zip(0..).collect();
    let by_path =
        sources.iter().zip(0..).filter_map(|(source, position)| Some((source.path.clone()?, position))).collect();
    let mut search = Search { given: sources.len(), sources, folders, by_name, by_path };
    let mut targets: Vec<Vec<_>> = Vec::new();
    while let Some(source) = search.sources.get(targets.len()) {
        let found = (0..source.imports.len()).map(|index| search.find(targets.len(), index));
        targets.push(found.collect::<Result<_, _>>()?);
    }

    let mut sources = search.sources;
    let names = choose_names(&sources, &targets);
    for ((source, targets), name) in sources.iter_mut().zip(&targets).zip(&names) {
        source.name.clone_from(name);
        source.rename_imports(targets.iter().map(|target| target.map(|position| names[position].as_str())));
    }
    let graph: Vec<_> = sources.iter().map(|source| (source.name.as_str(), &source.imports[..])).collect();
    let order = imports::order(&graph)?;
    let mut sources: Vec<_> = sources.into_iter().map(Some).collect();
    Ok(order.into_iter().filter_map(|position| sources[position].take()).collect())
}

struct Search<'a> {
    sources: Vec<Source>,
    /// How many of `sources` the user named.
    given: usize,
    folders: Option<&'a Folders>,
    by_name: HashMap<String, usize>,
    by_path: HashMap<PathBuf, usize>,
}

impl Search<'_> {
    /// The position of the source that an import means, or `None` if the compiler supplies the file.
    fn find(&mut self, importer: usize, index: usize) -> Result<Option<usize>, SchemaError> {
        let source = &self.sources[importer];
        let name = &source.imports[index];
        let fail = |kind, cause: &str| {
            Err(SchemaError::new(
                kind,
                format!("{}: import {name:?} {cause}", source.place(source.import_offsets[index])),
            ))
        };
        if name.is_empty() || plain_name(name) != *name {
            return fail(SchemaErrorKind::Invalid, "must be a relative path with / and without . or ..");
        }
        if let Some(path) = self.folders.and_then(|folders| folders.find(name, source)) {
            return self.load(path).map(Some);
        }
        if let (None, Some(&position)) = (self.folders, self.by_name.get(name)) {
            return Ok(Some(position));
        }
        // protoc has more of Google's files than the built-in compiler, such as each language's features.
        if name.starts_with("google/protobuf/") && (source.uses_editions || google_file(name).is_some()) {
            return Ok(None);
        }
        match (self.closest(name, importer), self.folders) {
            (Some(position), _) => Ok(Some(position)),
            (None, None) => fail(SchemaErrorKind::NotFound, "was not found; give that file too"),
            _ => fail(
                SchemaErrorKind::NotFound,
                "was not found; add the folder that it starts from as an import path (-I)",
            ),
        }
    }

    fn load(&mut self, path: PathBuf) -> Result<usize, SchemaError> {
        let position = *self.by_path.entry(disk::canonical(&path)?).or_insert(self.sources.len());
        if position == self.sources.len() {
            self.sources.push(disk::read_source(&path)?);
        }
        Ok(position)
    }

    /// The one given file whose path shares the longest ending with `import`: files are often copied out of their tree.
    fn closest(&self, import: &str, importer: usize) -> Option<usize> {
        let shared = |source: &Source| {
            source.label.rsplit(['/', '\\']).zip(import.rsplit('/')).take_while(|(a, b)| a == b).count()
        };
        let others = self.sources[..self.given].iter().enumerate().filter(|&(position, _)| position != importer);
        let mut scores: Vec<_> = others.map(|(position, source)| (shared(source), position)).collect();
        scores.sort_unstable();
        match scores[..] {
            [.., (second, _), (best, _)] if second == best => None,
            [.., (1.., position)] => Some(position),
            _ => None,
        }
    }
}

/// A distinct name for each source: the first that it is imported by if that is free, else one made from its own.
fn choose_names(sources: &[Source], targets: &[Vec<Option<usize>>]) -> Vec<String> {
    let mut names = vec![String::new(); sources.len()];
    let mut taken = HashSet::new();
    for (import, target) in sources.iter().zip(targets).flat_map(|(source, targets)| source.imports.iter().zip(targets))
    {
        if let Some(position) = *target
            && names[position].is_empty()
            && taken.insert(import.clone())
        {
            names[position].clone_from(import);
        }
    }
    for (position, name) in names.iter_mut().enumerate().filter(|(_, name)| name.is_empty()) {
        name.clone_from(&sources[position].name);
        while name.is_empty() || !taken.insert(name.clone()) {
            *name = plain_name(&format!("{position}/{name}"));
        }
    }
    names
}
