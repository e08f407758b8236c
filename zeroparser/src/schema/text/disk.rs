//! Finds schema files on disk.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::source::{Source, plain_name};
use crate::schema::load::Files;
use crate::schema::{SchemaError, SchemaErrorKind, image};

/// The import paths, then the folders that were given as schemas.
pub(in crate::schema) struct Folders(Vec<PathBuf>);

impl Folders {
    pub(super) fn find(&self, import: &str, importer: &Source) -> Option<PathBuf> {
        let above = importer.path.iter().flat_map(|path| path.ancestors().skip(1));
        let folders = self.0.iter().map(PathBuf::as_path).chain(above).chain([Path::new("")]);
        // A file may import its namesake in another tree, so it is its own import only as a last resort.
        let found = folders.map(|folder| folder.join(import)).filter(|path| path.is_file());
        let mut itself = None;
        for path in found {
            if path.canonicalize().ok() != importer.path {
                return Some(path);
            }
            itself = Some(path);
        }
        itself
    }
}

pub(in crate::schema) fn load_paths(
    paths: Vec<PathBuf>,
    import_paths: Vec<PathBuf>,
    files: &mut Files,
) -> Result<(), SchemaError> {
    let mut folders = import_paths;
    for folder in &folders {
        fs::read_dir(folder).map_err(|error| unreadable(folder, error))?;
    }
    let mut seen = HashSet::new();
    let mut sources = Vec::new();
    let mut has_sets = false;
    for path in paths {
        if path.is_dir() {
            let found = protos_under(&path)?;
            if found.is_empty() {
                return Err(SchemaError::new(
                    SchemaErrorKind::NotFound,
                    format!("{}: the folder has no .proto files", path.display()),
                ));
            }
            for file in found {
                sources.push(read_source(&file)?);
            }
            folders.push(path);
            continue;
        }
        let bytes = fs::read(&path).map_err(|error| unreadable(&path, error))?;
        let in_file = |error: SchemaError| {
            SchemaError::new(error.kind(), format!("{}: {error}", path.display())).caused_by(error)
        };
        let bytes = image::unpacked(&bytes).map_err(in_file)?;
        // A binary set can begin like JSON: with a line feed and a brace, if its first file has 123 bytes.
        let set = match image::from_text(&bytes).filter(|set| set.is_ok() || is_text(&bytes)) {
            Some(set) => set.map_err(in_file)?.into(),
            None if is_proto(&path) || is_text(&bytes) => {
                sources.push(source_of(&path, &bytes));
                continue;
            }
            None => bytes,
        };
        files.add_set(&set).map_err(in_file)?;
        has_sets = true;
    }
    if has_sets && sources.is_empty() {
        return Ok(());
    }
    sources.retain(|source| source.path.clone().is_none_or(|path| seen.insert(path)));
    let roots = folders.iter().map(|folder| canonical(folder)).collect::<Result<Vec<_>, _>>()?;
    for source in &mut sources {
        let path = source.path.as_deref().unwrap_or(Path::new(&source.label));
        let relative = roots.iter().find_map(|root| path.strip_prefix(root).ok());
        source.name =
            plain_name(&relative.map(Path::as_os_str).or(path.file_name()).unwrap_or_default().to_string_lossy());
    }
    super::compile(sources, Some(&Folders(folders)), files)
}

pub(super) fn read_source(path: &Path) -> Result<Source, SchemaError> {
    Ok(source_of(path, &fs::read(path).map_err(|error| unreadable(path, error))?))
}

/// A pipe has no canonical path, and so no folder to import from.
fn source_of(path: &Path, bytes: &[u8]) -> Source {
    Source { path: path.canonicalize().ok(), ..Source::new(&path.to_string_lossy(), bytes) }
}

pub(super) fn canonical(path: &Path) -> Result<PathBuf, SchemaError> {
    path.canonicalize().map_err(|error| unreadable(path, error))
}

fn is_proto(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("proto"))
}

/// A descriptor set with any definition in it has control bytes, as tags and short lengths.
fn is_text(bytes: &[u8]) -> bool {
    !bytes.is_empty() && bytes.iter().all(|byte| !byte.is_ascii_control() || byte.is_ascii_whitespace())
}

/// The `.proto` files at any depth, sorted, without hidden ones. Links are followed once.
fn protos_under(root: &Path) -> Result<Vec<PathBuf>, SchemaError> {
    let mut seen = HashSet::new();
    let mut found = Vec::new();
    let mut pending = vec![root.to_owned()];
    while let Some(folder) = pending.pop() {
        if !seen.insert(canonical(&folder)?) {
            continue;
        }
        for entry in fs::read_dir(&folder).map_err(|error| unreadable(&folder, error))? {
            let entry = entry.map_err(|error| unreadable(&folder, error))?;
            match entry.path() {
                _ if entry.file_name().as_encoded_bytes().starts_with(b".") => {}
                path if path.is_dir() => pending.push(path),
                path if is_proto(&path) => found.push(path),
                _ => {}
            }
        }
    }
    found.sort();
    Ok(found)
}

#[cold]
fn unreadable(path: &Path, error: io::Error) -> SchemaError {
    let kind = if error.kind() == io::ErrorKind::NotFound { SchemaErrorKind::NotFound } else { SchemaErrorKind::Io };
    SchemaError::new(kind, format!("{}: {error}", path.display())).caused_by(error)
}
