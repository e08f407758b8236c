//! Follows imports, and gives each file one name however it was reached.

use std::collections::{HashMap, HashSet};

use super::disk::{self, Folders};
use super::google_file;
use super::source::{Source, plain_name};
use crate::schema::{SchemaError, SchemaErrorKind, imports};

/// The given sources and all that they import, each after its imports. Google's own files may be absent.
pub(super) fn gather(mut sources: Vec<Source>, folders: Option<&Folders>) -> Result<Vec<Source>, SchemaError> {
    let given = sources.len();
    let given_names: HashMap<_, _> = sources.iter().map(|source| source.name.clone()).zip(0..).collect();
    let mut by_path: HashMap<_, _> =
        sources.iter().zip(0..).filter_map(|(source, position)| Some((source.path.clone()?, position))).collect();
    let mut by_import: HashMap<String, usize> = HashMap::new();
    let mut import_names: HashMap<usize, String> = HashMap::new();

    let mut importer = 0;
    while importer < sources.len() {
        for (index, name) in sources[importer].imports.clone().into_iter().enumerate() {
            let fail = |sources: &[Source], kind, cause: &str| {
                let place = sources[importer].place(sources[importer].import_offsets[index]);
                SchemaError::new(kind, format!("{place}: import {name:?} {cause}"))
            };
            if name.is_empty() || plain_name(&name) != name {
                return Err(fail(
                    &sources,
                    SchemaErrorKind::Invalid,
                    "must be a relative path with / and without . or ..",
                ));
            }
            if by_import.contains_key(&name) {
                continue;
            }
            let found = match folders.map(|folders| folders.find(&name, &sources[importer])) {
                None => given_names.get(&name).copied(),
                Some(None) => None,
                Some(Some(path)) => Some(match by_path.get(&disk::canonical(&path)?) {
                    Some(&position) => position,
                    None => {
                        by_path.insert(disk::canonical(&path)?, sources.len());
                        sources.push(disk::read_source(&path)?);
                        sources.len() - 1
                    }
                }),
            };
            // protoc has newer files of Google's than the built-in compiler, such as the features of each language.
            let is_supplied = || {
                google_file(&name).is_some()
                    || (sources[importer].uses_editions && name.starts_with("google/protobuf/"))
            };
            let position = match found {
                Some(position) => position,
                None if is_supplied() => continue,
                None => closest(&sources[..given], &name, importer).ok_or_else(|| {
                    let hint = if folders.is_some() {
                        "add the folder that it starts from as an import path (-I)"
                    } else {
                        "give that file too"
                    };
                    fail(&sources, SchemaErrorKind::NotFound, &format!("was not found; {hint}"))
                })?,
            };
            if let Some(other) = import_names.insert(position, name.clone()) {
                let cause = format!("is the file that is also imported as {other:?}; a file can have only one name");
                return Err(fail(&sources, SchemaErrorKind::Invalid, &cause));
            }
            by_import.insert(name, position);
        }
        importer += 1;
    }

    let mut taken: HashSet<_> = sources.iter().flat_map(|source| source.imports.clone()).collect();
    for (position, source) in sources.iter_mut().enumerate() {
        if let Some(name) = import_names.remove(&position) {
            source.name = name;
        } else if google_file(&source.name).is_none() {
            while source.name.is_empty() || !taken.insert(source.name.clone()) {
                source.name = plain_name(&format!("{position}/{}", source.name));
            }
        }
    }
    let graph: Vec<_> = sources.iter().map(|source| (source.name.as_str(), &source.imports[..])).collect();
    let order = imports::order(&graph)?;
    let mut sources: Vec<_> = sources.into_iter().map(Some).collect();
    Ok(order.into_iter().filter_map(|position| sources[position].take()).collect())
}

/// The one given file whose path shares the longest ending with `import`: files are often copied out of their tree.
fn closest(given: &[Source], import: &str, importer: usize) -> Option<usize> {
    let shared =
        |source: &Source| source.label.rsplit(['/', '\\']).zip(import.rsplit('/')).take_while(|(a, b)| a == b).count();
    let others = given.iter().enumerate().filter(|&(position, _)| position != importer);
    let mut scores: Vec<_> = others.map(|(position, source)| (shared(source), position)).collect();
    scores.sort_unstable();
    match scores[..] {
        [.., (second, _), (best, _)] if second == best => None,
        [.., (1.., position)] => Some(position),
        _ => None,
    }
}
