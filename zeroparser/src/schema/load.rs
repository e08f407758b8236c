//! Gathers file descriptors from any source into one linked schema.

use std::collections::{HashMap, HashSet};

use prost::Message;
use prost_types::{DescriptorProto, FileDescriptorProto};

use super::descriptor::{FileProto, FileSet};
use super::tables::Tables;
use super::{SchemaError, SchemaErrorKind, imports, link};

/// protoc stops at 31, and prost decodes no more than 100 levels of descriptor.
const MAX_NESTING: usize = 90;

/// The files of a schema, not yet linked.
#[derive(Default)]
pub(super) struct Files {
    protos: Vec<FileProto>,
    encoded: Vec<Vec<u8>>,
    positions: HashMap<String, usize>,
    /// The names of the files that were supplied, and not given.
    built_in: HashSet<String>,
}

impl Files {
    pub fn add_set(&mut self, bytes: &[u8]) -> Result<(), SchemaError> {
        let set = FileSet::decode(bytes).map_err(not_a_set)?;
        if set.files.is_empty() {
            return Err(not_a_set("it holds no files"));
        }
        set.files.into_iter().try_for_each(|file| self.add_encoded(file))
    }

    pub fn add(&mut self, file: &FileDescriptorProto) -> Result<(), SchemaError> {
        descendants(&file.message_type)?;
        self.add_encoded(file.encode_to_vec())
    }

    /// Adds a message that has no file, under proto2 rules.
    pub fn add_bare(&mut self, message: &DescriptorProto) -> Result<(), SchemaError> {
        let messages = descendants(std::slice::from_ref(message))?;
        let types = || messages.iter().flat_map(|message| &message.field).map(|field| field.type_name());
        let mut dependency: Vec<_> = types().filter_map(google_file_of).collect();
        dependency.sort_unstable();
        dependency.dedup();
        // A message that was taken out of its file still names its nested types by that file's package.
        let infix = format!(".{}.", message.name());
        let package = types()
            .filter(|name| google_file_of(name).is_none())
            .find_map(|name| Some(format!("{name}.").split_once(&infix)?.0.trim_start_matches('.').to_owned()));
        self.add(&FileDescriptorProto {
            name: Some(format!("{}.proto", message.name())),
            package,
            dependency,
            message_type: vec![message.clone()],
            ..FileDescriptorProto::default()
        })
    }

    fn add_encoded(&mut self, encoded: Vec<u8>) -> Result<(), SchemaError> {
        let proto = FileProto::decode(&encoded[..]).map_err(not_a_set)?;
        // Sets that were built apart share their imports, Google's perhaps in different releases.
        let earlier = self.positions.get(&proto.name).map(|&position| &self.protos[position]);
        if !earlier.is_some_and(|earlier| *earlier == proto || self.is_built_in(&proto)) {
            self.positions.insert(proto.name.clone(), self.protos.len());
            self.protos.push(proto);
            self.encoded.push(encoded);
        }
        Ok(())
    }

    #[cfg(feature = "proto")]
    pub fn mark_built_in(&mut self, name: &str) {
        self.built_in.insert(name.to_owned());
    }

    /// Adds the built-in files that are imported and absent, of those that are `wanted`.
    #[cfg(feature = "proto")]
    fn supply_imports(&mut self, wanted: fn(&str) -> bool) -> Result<(), SchemaError> {
        let imports = self.protos.iter().flat_map(|file| &file.imports).map(String::as_str);
        let absent: Vec<_> = imports.filter(|&name| wanted(name) && !self.positions.contains_key(name)).collect();
        for file in super::text::built_in_files(&absent)? {
            if !self.positions.contains_key(file.name()) {
                self.mark_built_in(file.name());
                self.add(&file)?;
            }
        }
        Ok(())
    }

    fn is_built_in(&self, file: &FileProto) -> bool {
        is_google(file) || self.built_in.contains(&file.name)
    }

    pub fn link(mut self) -> Result<Tables, SchemaError> {
        #[cfg(feature = "proto")]
        self.supply_imports(super::text::comes_with_protoc)?;
        let linked = link::link(&self.protos);
        // A set may have its own copy of a common type under another name, so these are a last resort.
        #[cfg(feature = "proto")]
        let linked = match linked {
            Err(error) if error.kind() == SchemaErrorKind::NotFound => {
                self.supply_imports(|_| true).and_then(|()| link::link(&self.protos))
            }
            linked => linked,
        };
        let graph: Vec<_> = self.protos.iter().map(|file| (file.name.as_str(), &file.imports[..])).collect();
        let order = imports::order(&graph)?;
        let (mut tables, top_level) = linked?;

        let imported: HashSet<_> = self.protos.iter().flat_map(|file| &file.imports).collect();
        let has_own_files = self.protos.iter().any(|file| !self.is_built_in(file));
        for (file, messages) in self.protos.iter().zip(top_level) {
            if has_own_files && self.is_built_in(file) {
                continue;
            }
            let mut pending: Vec<_> = messages.iter().rev().copied().collect();
            while let Some(id) = pending.pop() {
                let message = &tables.messages[id as usize];
                tables.listed.extend((!message.is_map_entry).then_some(id));
                pending.extend(message.nested.iter().rev());
            }
            if !imported.contains(&file.name) {
                tables.main_files.push((file.name.clone(), messages));
            }
        }
        let files = order.into_iter().map(|position| std::mem::take(&mut self.encoded[position])).collect();
        tables.descriptor_set = FileSet { files }.encode_to_vec();
        Ok(tables)
    }
}

/// Whether the file comes with protoc. Those that hold each language's features are in the package `pb`.
fn is_google(file: &FileProto) -> bool {
    file.name.starts_with("google/protobuf/")
        && matches!(&*file.package, "google.protobuf" | "google.protobuf.compiler" | "pb")
}

/// The file that defines a well-known type.
fn google_file_of(type_name: &str) -> Option<String> {
    let stem = match type_name.trim_start_matches('.').strip_prefix("google.protobuf.")? {
        "Any" => "any",
        "Duration" => "duration",
        "Empty" => "empty",
        "FieldMask" => "field_mask",
        "Timestamp" => "timestamp",
        "Struct" | "Value" | "ListValue" | "NullValue" => "struct",
        name if name.ends_with("Value") => "wrappers",
        _ => return None,
    };
    Some(format!("google/protobuf/{stem}.proto"))
}

/// `messages` and all nested in them. The limit protects prost, which clones and encodes by recursion.
fn descendants(messages: &[DescriptorProto]) -> Result<Vec<&DescriptorProto>, SchemaError> {
    let mut all = Vec::new();
    let mut level: Vec<_> = messages.iter().collect();
    for _ in 0..MAX_NESTING {
        all.extend(&level);
        level = level.iter().flat_map(|message| &message.nested_type).collect();
    }
    if !level.is_empty() {
        let cause = format!("message definitions nest deeper than the limit of {MAX_NESTING}");
        return Err(SchemaError::new(SchemaErrorKind::Limit, cause));
    }
    Ok(all)
}

#[cold]
fn not_a_set(cause: impl std::fmt::Display) -> SchemaError {
    // prost puts the whole path of descriptor fields before the cause.
    let cause = cause.to_string();
    // Its parts have no spaces, and the cause may have a colon of its own.
    let parts = cause.split(": ").skip(1).skip_while(|part| !part.contains(' '));
    let cause = parts.collect::<Vec<_>>().join(": ");
    SchemaError::new(SchemaErrorKind::Invalid, format!("not a descriptor set (FileDescriptorSet): {cause}"))
}
