//! Compiles `.proto` text.

mod builtin;
mod disk;
mod gather;
#[cfg(feature = "protoc")]
mod protoc;
mod source;

pub(super) use builtin::google_file;
pub(super) use disk::load_paths;
pub(super) use source::Source;

use super::load::Files;
use super::{SchemaError, SchemaErrorKind};

/// Adds `given` and all that they import to `files`. Imports are looked for on disk only if there are `folders`.
pub(super) fn compile(
    given: Vec<Source>,
    folders: Option<&disk::Folders>,
    files: &mut Files,
) -> Result<(), SchemaError> {
    if given.is_empty() {
        return Err(SchemaError::new(SchemaErrorKind::NotFound, "no .proto file was given"));
    }
    let sources = gather::gather(given, folders)?;
    match sources.iter().find(|source| source.uses_editions) {
        None => builtin::compile(&sources)?.iter().try_for_each(|file| files.add(file)),
        #[cfg(feature = "protoc")]
        Some(source) => files.add_set(&protoc::compile(&sources, source)?),
        #[cfg(not(feature = "protoc"))]
        Some(source) => Err(needs_protoc(source, "this build can't run it")),
    }
}

#[cold]
fn needs_protoc(source: &Source, obstacle: &str) -> SchemaError {
    let label = source.label.escape_debug();
    let message = format!(
        "{label} uses editions, which only protoc compiles, and {obstacle}; \
         give a descriptor set instead, made with: protoc --include_imports -o schema.binpb {label}"
    );
    SchemaError::new(SchemaErrorKind::Io, message)
}

/// Turns a compiler's `name:line:column: cause` into an error that names the file as the user does.
#[cold]
fn compiler_error(sources: &[Source], report: &str) -> SchemaError {
    let relabel = |line: &str| {
        let relabelled = sources.iter().find_map(|source| {
            Some(format!("{}:{}", source.label, line.strip_prefix(&source.name)?.strip_prefix(':')?))
        });
        relabelled.as_deref().unwrap_or(line).replace(char::is_control, "\u{fffd}")
    };
    SchemaError::new(SchemaErrorKind::Invalid, report.lines().map(relabel).collect::<Vec<_>>().join("\n"))
}
