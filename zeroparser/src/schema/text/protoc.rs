//! Compiles editions text with the user's `protoc`, since no Rust compiler reads it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use super::unimport::without_imports;
use super::{Source, comes_with_protoc, compiler_error, needs_protoc};
use crate::schema::{SchemaError, SchemaErrorKind};

/// Returns a descriptor set. `culprit` is a source that uses editions.
///
/// protoc works on copies, so that it sees the same files under the same names as the built-in compiler would.
pub(super) fn compile(sources: &[Source], culprit: &Source) -> Result<Vec<u8>, SchemaError> {
    let scratch_error = |error: io::Error| {
        SchemaError::new(SchemaErrorKind::Io, format!("temporary files for protoc: {error}")).caused_by(error)
    };
    let scratch = tempfile::tempdir().map_err(scratch_error)?;
    let (root, output) = (scratch.path().join("sources"), scratch.path().join("set.binpb"));
    let names: HashSet<_> = sources.iter().map(|source| source.name.as_str()).collect();
    let imports = sources.iter().flat_map(|source| &source.imports).map(String::as_str);
    let absent: HashSet<_> = imports.filter(|name| !names.contains(name) && !comes_with_protoc(name)).collect();
    let paths = copy(sources, &absent, &root).map_err(scratch_error)?;

    let program =
        PathBuf::from(env::var_os("PROTOC").filter(|name| !name.is_empty()).unwrap_or_else(|| "protoc".into()));
    let mut command = Command::new(&program);
    command.arg("--include_imports").arg("-I").arg(&root).arg("-o").arg(&output).args(paths);
    let run = command.output().map_err(|error| {
        needs_protoc(
            culprit,
            &format!("{} can't be run: {error}; install it or set PROTOC to its path", program.display()),
        )
    })?;
    if !run.status.success() {
        let prefix = format!("{}{}", root.display(), std::path::MAIN_SEPARATOR);
        let report = String::from_utf8_lossy(&run.stderr).replace(&prefix, "");
        let error = compiler_error(sources, &format!("{report}{} failed with {}", program.display(), run.status));
        let lacking = sources.iter().filter(|_| report.contains("not defined")).find_map(|source| {
            Some(source.import_not_found(source.imports.iter().position(|name| absent.contains(&**name))?, &error))
        });
        return Err(lacking.unwrap_or(error));
    }
    fs::read(output).map_err(scratch_error)
}

fn copy(sources: &[Source], absent: &HashSet<&str>, root: &Path) -> io::Result<Vec<PathBuf>> {
    let write = |source: &Source| {
        let path = root.join(&source.name);
        fs::create_dir_all(path.parent().unwrap_or(root))?;
        fs::write(&path, if absent.is_empty() { source.text.clone() } else { without_imports(&source.text, absent) })?;
        Ok(path)
    };
    sources.iter().map(write).collect()
}
