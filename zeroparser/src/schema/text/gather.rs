//! Follows imports, and gives each file one name however it was reached.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use super::built_in::{self, comes_with_protoc};
use super::disk::{self, Folders};
use super::source::{Source, package_of, plain_name};
use crate::schema::{SchemaError, SchemaErrorKind, imports};

/// The given sources and all that they import, each after its imports. An import that is not found is left out.
///
/// A compiler takes a name for a file. So where two files are imported by one name, or one file by
/// two, the imports are rewritten.
pub(super) fn gather(sources: Vec<Source>, folders: Option<&Folders>) -> Result<Vec<Source>, SchemaError> {
    let by_name = sources.iter().map(|source| source.name.clone()).zip(0..).collect();
    let by_path =
        sources.iter().zip(0..).filter_map(|(source, position)| Some((source.path.clone()?, position))).collect();
    let mut by_ending: HashMap<_, Vec<_>> = HashMap::new();
    for (position, source) in sources.iter().enumerate() {
        for ending in endings(&source.label.replace('\\', "/")) {
            by_ending.entry(ending.to_owned()).or_default().push(position);
        }
    }
    let mut search = Search { by_ending, sources, folders, by_name, by_path };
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
    /// The sources that the user named, under each ending of their paths.
    by_ending: HashMap<String, Vec<usize>>,
    folders: Option<&'a Folders>,
    by_name: HashMap<String, usize>,
    by_path: HashMap<PathBuf, usize>,
}

impl Search<'_> {
    /// The position of the source that an import means, or `None` if the file is built in or absent.
    fn find(&mut self, importer: usize, index: usize) -> Result<Option<usize>, SchemaError> {
        let source = &self.sources[importer];
        let name = &source.imports[index];
        if name.is_empty() || plain_name(name) != *name {
            let place = source.place(source.import_offsets[index]);
            let message = format!("{place}: import {name:?} must be a relative path with / and without . or ..");
            return Err(SchemaError::new(SchemaErrorKind::Invalid, message));
        }
        if let Some(path) = self.folders.and_then(|folders| folders.find(name, source)) {
            return self.load(path).map(Some);
        }
        if let (None, Some(&position)) = (self.folders, self.by_name.get(name)) {
            return Ok(Some(position));
        }
        // protoc has more of Google's files than the built-in compiler, such as each language's features.
        let built_in = built_in::package(name);
        if comes_with_protoc(name) && (source.uses_editions || built_in.is_some()) {
            return Ok(None);
        }
        // A user's own `status.proto` is no copy of Google's, unless it has the same package.
        let is_copy = |&found: &usize| built_in.is_none_or(|package| package == package_of(&self.sources[found].text));
        Ok(self.closest(name, importer).filter(is_copy))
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
        let others = |ending| self.by_ending.get(ending).into_iter().flatten().filter(move |&&found| found != importer);
        let mut longest = endings(import).map(others).find(|found| found.clone().next().is_some())?;
        longest.next().filter(|_| longest.next().is_none()).copied()
    }
}

/// A path, and what follows each of its slashes.
fn endings(path: &str) -> impl Iterator<Item = &str> {
    // No file system has a longer path, and this bounds the work for an import that does.
    const LONGEST: usize = 4096;
    std::iter::successors(Some(path), |path| Some(path.split_once('/')?.1)).filter(|ending| ending.len() <= LONGEST)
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
