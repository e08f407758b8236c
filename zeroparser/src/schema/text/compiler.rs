//! The built-in compiler for proto2 and proto3. protox parses each file, and names are resolved here,
//! in linear time and with room for imports that are absent.

use prost_types::FileDescriptorProto;

use super::resolve::Resolver;
use super::rules::Fault;
use super::symbols::Symbols;
use super::{Source, adapt, compiler_error};
use crate::schema::{SchemaError, SchemaErrorKind};

/// A descriptor for each source, in their order.
pub(super) fn compile(sources: &[Source]) -> Result<Vec<FileDescriptorProto>, SchemaError> {
    let (mut symbols, mut files) = (Symbols::new(), Vec::new());
    for source in sources {
        let file = FileDescriptorProto { source_code_info: None, ..parse(source)? };
        symbols.declare(&file).map_err(|fault| placed(source, &fault))?;
        files.push(file);
    }
    for (position, file) in files.iter_mut().enumerate() {
        let (package, absent) = symbols.view_from(position);
        let resolver =
            Resolver { symbols: &symbols, is_proto3: file.syntax() == "proto3", lacks_import: !absent.is_empty() };
        resolver.file(file, package).map_err(|fault| {
            let error = placed(&sources[position], &fault);
            let absent = absent.iter().map(|&(file, index)| (&sources[file], index));
            match fault.undefined.and_then(|name| likeliest(absent, &name)) {
                Some((importer, index)) => importer.import_not_found(index, &error),
                None => error,
            }
        })?;
    }
    Ok(files)
}

fn parse(source: &Source) -> Result<FileDescriptorProto, SchemaError> {
    protox_parse::parse(&source.name, &adapt::for_parser(source)?).map_err(|error| {
        // Only the `Debug` form has the line and column, and not for every fault.
        let report = match error.span() {
            Some(_) => format!("{error:?}"),
            None if error.to_string().ends_with("end of file") => {
                format!("{}: {error}", source.place(source.text.trim_end().len()))
            }
            None => format!("{}: {error}", source.name),
        };
        compiler_error(std::slice::from_ref(source), &report)
    })
}

/// Of the absent imports, the first whose path has the most words of a type's name.
#[cold]
fn likeliest<'a>(
    absent: impl DoubleEndedIterator<Item = (&'a Source, usize)>,
    name: &str,
) -> Option<(&'a Source, usize)> {
    let name = name.to_lowercase();
    let likeness = |import: &str| {
        let import = import.replace('_', "").to_lowercase();
        import.trim_end_matches(".proto").split('/').filter(|&word| name.split('.').any(|part| part == word)).count()
    };
    absent.rev().max_by_key(|(source, index)| source.imports.get(*index).map(|import| likeness(import)))
}

/// The error for a fault, at the nearest definition that has a place in the text. Places take much
/// memory and are seldom needed, so the file is parsed again for them.
#[cold]
fn placed(source: &Source, fault: &Fault) -> SchemaError {
    let locations = parse(source).ok().and_then(|file| file.source_code_info).unwrap_or_default().location;
    let enclosing = locations.iter().filter(|location| fault.path.starts_with(&location.path));
    let place = match enclosing.max_by_key(|location| location.path.len()).map(|location| &location.span[..]) {
        Some([line, column, ..]) => format!(":{}:{}", line + 1, column + 1),
        _ => String::new(),
    };
    let kind = if fault.is_limit { SchemaErrorKind::Limit } else { SchemaErrorKind::Invalid };
    SchemaError::new(kind, format!("{}{place}: {}", source.label.escape_debug(), fault.cause))
}
