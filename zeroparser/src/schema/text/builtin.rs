//! Compiles proto2 and proto3 text with protox.

use std::collections::{HashMap, HashSet};

use prost_types::{
    DescriptorProto, EnumDescriptorProto, FieldDescriptorProto, FileDescriptorProto, UninterpretedOption,
};
use protox::file::{File, FileResolver, GoogleFileResolver};

use super::source::tokens;
use super::{Source, compiler_error};
use crate::schema::SchemaError;

/// One of the files that come with protoc, such as `google/protobuf/timestamp.proto`.
pub(in crate::schema) fn google_file(name: &str) -> Option<FileDescriptorProto> {
    // The resolver is slow to make the first time, and most schemas never need it.
    name.strip_prefix("google/protobuf/")?;
    let file = GoogleFileResolver::new().open_file(name).ok()?;
    Some(FileDescriptorProto { source_code_info: None, ..file.into() })
}

struct Parsed(HashMap<String, FileDescriptorProto>);

impl FileResolver for Parsed {
    fn open_file(&self, name: &str) -> Result<File, protox::Error> {
        let file = self.0.get(name).cloned().or_else(|| google_file(name));
        file.map(File::from).ok_or_else(|| protox::Error::file_not_found(name))
    }
}

/// `sources` must follow their imports, so that protox never recurses down a chain of them.
pub(super) fn compile(sources: &[Source]) -> Result<Vec<FileDescriptorProto>, SchemaError> {
    // Only the `Debug` form has the line and column.
    let fail = |error: protox::Error| compiler_error(sources, &format!("{error:?}"));
    let mut parsed = HashMap::new();
    for source in sources {
        // protox gives no place for a file that ends too early.
        let fail_to_parse = |error: protox::Error| match error.to_string() {
            cause if cause.ends_with("end of file") => {
                compiler_error(&[], &format!("{}: {cause}", source.place(source.text.trim_end().len())))
            }
            _ => fail(error),
        };
        let mut file = File::from_source(&source.name, &spell_out_ranges(&source.text)).map_err(fail_to_parse)?.into();
        strip_file(&mut file);
        file.message_type.iter_mut().for_each(mark_alike_names);
        parsed.insert(source.name.clone(), file);
    }
    let mut compiler = protox::Compiler::with_file_resolver(Parsed(parsed));
    compiler.include_imports(true).open_files(sources.iter().map(|source| &source.name)).map_err(fail)?;
    let mut files = compiler.file_descriptor_set().file;
    files.iter_mut().flat_map(|file| &mut file.message_type).for_each(unmark_names);
    Ok(files)
}

/// protox can't parse options after a lone extension number, which Google's own `descriptor.proto`
/// has. This turns `extensions 5 [` into `extensions 5 to 5 [`.
fn spell_out_ranges(text: &str) -> String {
    let mut spelled = String::with_capacity(text.len());
    let (mut copied, mut previous, mut in_extensions) = (0, ["", ""], false);
    for (offset, token) in tokens(text) {
        if let (true, ["extensions" | ",", number], "[") = (in_extensions, previous, token) {
            spelled.extend([&text[copied..offset], " to ", number, " "]);
            copied = offset;
        }
        let starts = previous[1] == "extensions" && token.starts_with(|first: char| first.is_ascii_digit());
        in_extensions = starts || (in_extensions && !matches!(token, ";" | "["));
        previous = [previous[1], token];
    }
    spelled + &text[copied..]
}

/// protox refuses fields that differ only in case and underscores, such as `username` and
/// `user_name`. protoc accepts them, so they are told apart by a suffix while protox looks.
fn mark_alike_names(message: &mut DescriptorProto) {
    let mut seen = HashSet::new();
    for field in &mut message.field {
        if !seen.insert(field.name().replace('_', "").to_lowercase()) {
            field.name = Some(format!("{}#{}", field.name(), field.number()));
        }
    }
    message.nested_type.iter_mut().for_each(mark_alike_names);
}

fn unmark_names(message: &mut DescriptorProto) {
    for field in message.field.iter_mut().filter(|field| field.name().contains('#')) {
        let suffix = format!("#{}", field.number());
        for name in [&mut field.name, &mut field.json_name].into_iter().flatten() {
            name.truncate(name.strip_suffix(&suffix).unwrap_or(name).len());
        }
    }
    message.nested_type.iter_mut().for_each(unmark_names);
}

/// Drops the options that don't bear on decoding. protox reads an option's value by unbounded
/// recursion, and refuses the options that are newer than its copy of `descriptor.proto`.
fn strip_file(file: &mut FileDescriptorProto) {
    file.options = None;
    for service in &mut file.service {
        service.options = None;
        service.method.iter_mut().for_each(|method| method.options = None);
    }
    file.message_type.iter_mut().for_each(strip_message);
    file.enum_type.iter_mut().for_each(strip_enum);
    file.extension.iter_mut().for_each(strip_field);
}

fn strip_message(message: &mut DescriptorProto) {
    if let Some(options) = &mut message.options {
        keep_only(&mut options.uninterpreted_option, &["message_set_wire_format", "map_entry"]);
    }
    message.oneof_decl.iter_mut().for_each(|oneof| oneof.options = None);
    message.extension_range.iter_mut().for_each(|range| range.options = None);
    message.field.iter_mut().chain(&mut message.extension).for_each(strip_field);
    message.nested_type.iter_mut().for_each(strip_message);
    message.enum_type.iter_mut().for_each(strip_enum);
}

fn strip_enum(definition: &mut EnumDescriptorProto) {
    if let Some(options) = &mut definition.options {
        keep_only(&mut options.uninterpreted_option, &["allow_alias"]);
    }
    definition.value.iter_mut().for_each(|value| value.options = None);
}

fn strip_field(field: &mut FieldDescriptorProto) {
    if let Some(options) = &mut field.options {
        keep_only(&mut options.uninterpreted_option, &["packed"]);
    }
}

fn keep_only(options: &mut Vec<UninterpretedOption>, names: &[&str]) {
    options.retain(|option| {
        option.aggregate_value.is_none()
            && matches!(&option.name[..], [part] if !part.is_extension && names.contains(&part.name_part.as_str()))
    });
}
