//! Compiles `.proto` text.

mod adapt;
mod built_in;
mod compiler;
mod disk;
mod gather;
#[cfg(feature = "protoc")]
mod protoc;
mod resolve;
mod rules;
mod source;
mod symbols;
#[cfg(feature = "protoc")]
mod unimport;

pub(super) use built_in::comes_with_protoc;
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
    let mut sources = gather::gather(given, folders)?;
    let with_editions = sources.iter().position(|source| source.uses_editions);
    built_in::supply(&mut sources, |name| with_editions.is_none() || !comes_with_protoc(name));
    sources.iter().filter(|source| source.is_built_in).for_each(|source| files.mark_built_in(&source.name));
    match with_editions.map(|position| &sources[position]) {
        None => compiler::compile(&sources)?.iter().try_for_each(|file| files.add(file)),
        #[cfg(feature = "protoc")]
        Some(source) => files.add_set(&protoc::compile(&sources, source)?),
        #[cfg(not(feature = "protoc"))]
        Some(source) => Err(needs_protoc(source, "this build can't run it")),
    }
}

/// Those of `names` that are built in, with their imports.
pub(super) fn built_in_files(names: &[&str]) -> Result<Vec<prost_types::FileDescriptorProto>, SchemaError> {
    let names: std::collections::BTreeSet<_> = names.iter().collect();
    let mut sources = names.into_iter().filter_map(|name| built_in::source(name)).collect();
    built_in::supply(&mut sources, |_| true);
    compiler::compile(&sources)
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
