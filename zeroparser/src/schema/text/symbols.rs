//! The packages and types that some files declare, and protoc's rules for finding one by name.

use std::collections::BTreeMap;

use prost_types::{DescriptorProto, EnumDescriptorProto, FileDescriptorProto};

use super::rules::{Fault, Ranges, flag, path};
use crate::schema::link::MAX_NAME_BYTES;

/// The position of the scope that holds all others.
const ROOT: usize = 0;

pub(super) enum Meaning {
    Package,
    Message { extension_ranges: Ranges, is_message_set: bool },
    Enum,
}

pub(super) struct Symbol {
    /// With a leading dot.
    pub full_name: String,
    pub meaning: Meaning,
    /// The first file that declares it.
    pub file: usize,
    parent: usize,
    members: BTreeMap<String, usize>,
    /// For a package: the last file that was found to see it.
    seen_by: Option<usize>,
}

struct File {
    name: String,
    package: usize,
    /// Each import's name, and whether it is public.
    imports: Vec<(String, bool)>,
    seen_by: Option<usize>,
}

pub(super) struct Symbols {
    symbols: Vec<Symbol>,
    files: Vec<File>,
    by_name: BTreeMap<String, usize>,
    /// The file whose names are being looked up.
    viewer: usize,
}

impl std::ops::Index<usize> for Symbols {
    type Output = Symbol;

    fn index(&self, position: usize) -> &Symbol {
        &self.symbols[position]
    }
}

impl Symbols {
    pub fn new() -> Self {
        let (full_name, members) = (String::new(), BTreeMap::new());
        let root = Symbol { full_name, meaning: Meaning::Package, file: 0, parent: ROOT, members, seen_by: None };
        Self { symbols: vec![root], files: Vec::new(), by_name: BTreeMap::new(), viewer: 0 }
    }

    /// Adds the next file's package and types.
    pub fn declare(&mut self, file: &FileDescriptorProto) -> Result<(), Fault> {
        let mut imports: Vec<_> = file.dependency.iter().map(|name| (name.clone(), false)).collect();
        file.public_dependency.iter().for_each(|&index| imports[index as usize].1 = true);
        self.by_name.insert(file.name().into(), self.files.len());
        self.files.push(File { name: file.name().into(), package: ROOT, imports, seen_by: None });
        let mut package = ROOT;
        for part in file.package.iter().flat_map(|package| package.split('.')) {
            package = self.add(package, part, Meaning::Package).map_err(|fault| fault.within(&[path::PACKAGE]))?;
        }
        self.files.last_mut().into_iter().for_each(|file| file.package = package);
        self.declare_types(package, (path::MESSAGES, &file.message_type), (path::ENUMS, &file.enum_type))
    }

    /// The parser bounds the recursion. Each list comes with its step in a path.
    fn declare_types(
        &mut self,
        scope: usize,
        messages: (i32, &[DescriptorProto]),
        enums: (i32, &[EnumDescriptorProto]),
    ) -> Result<(), Fault> {
        for (message, index) in messages.1.iter().zip(0..) {
            let extension_ranges =
                Ranges::new(message.extension_range.iter().map(|range| (range.start(), range.end() - 1)));
            let options = message.options.as_ref().map_or(&[][..], |options| &options.uninterpreted_option);
            let is_message_set = matches!(flag(options, "message_set_wire_format"), Ok(Some(true)));
            self.add(scope, message.name(), Meaning::Message { extension_ranges, is_message_set })
                .and_then(|inner| {
                    self.declare_types(
                        inner,
                        (path::NESTED_MESSAGES, &message.nested_type),
                        (path::NESTED_ENUMS, &message.enum_type),
                    )
                })
                .map_err(|fault| fault.within(&[messages.0, index]))?;
        }
        for (definition, index) in enums.1.iter().zip(0..) {
            self.add(scope, definition.name(), Meaning::Enum).map_err(|fault| fault.within(&[enums.0, index]))?;
        }
        Ok(())
    }

    fn add(&mut self, parent: usize, name: &str, meaning: Meaning) -> Result<usize, Fault> {
        let full_name = format!("{}.{name}", self[parent].full_name);
        match (self[parent].members.get(name), &meaning) {
            (Some(&earlier), Meaning::Package) if matches!(self[earlier].meaning, Meaning::Package) => Ok(earlier),
            (Some(&earlier), _) => {
                let file = self.files[self[earlier].file].name.escape_debug();
                Err(Fault::new(format!("{}: it is already defined in {file}", &full_name[1..])))
            }
            _ if full_name.len() > MAX_NAME_BYTES + 1 => Err(Fault {
                is_limit: true,
                ..Fault::new(format!("a full name is longer than the limit of {MAX_NAME_BYTES} bytes"))
            }),
            _ => {
                let (position, file) = (self.symbols.len(), self.files.len() - 1);
                self.symbols[parent].members.insert(name.into(), position);
                self.symbols.push(Symbol { full_name, meaning, file, parent, members: BTreeMap::new(), seen_by: None });
                Ok(position)
            }
        }
    }

    pub fn has_file(&self, name: &str) -> bool {
        self.by_name.contains_key(name)
    }

    pub fn file_name(&self, file: usize) -> &str {
        &self.files[file].name
    }

    /// Turns to a file, which sees itself, its imports, and what those import in public. Gives its
    /// package, and each import among these that is absent, as a file and an index.
    pub fn view_from(&mut self, viewer: usize) -> (usize, Vec<(usize, usize)>) {
        self.viewer = viewer;
        let (mut pending, mut absent) = (vec![viewer], Vec::new());
        while let Some(file) = pending.pop() {
            if self.files[file].seen_by.replace(viewer) == Some(viewer) {
                continue;
            }
            let mut package = self.files[file].package;
            while self.symbols[package].seen_by.replace(viewer) != Some(viewer) {
                package = self[package].parent;
            }
            for (index, (name, is_public)) in self.files[file].imports.iter().enumerate() {
                match (file == viewer || *is_public).then(|| self.by_name.get(name)) {
                    Some(Some(&import)) => pending.push(import),
                    Some(None) => absent.push((file, index)),
                    None => {}
                }
            }
        }
        (self.files[viewer].package, absent)
    }

    /// The symbol that `scope` itself declares under this name.
    pub fn member(&self, scope: usize, name: &str) -> Option<usize> {
        self[scope].members.get(name).copied()
    }

    /// The type that a name means in `scope`. With `sees_all`, the type may be in a file that is not imported.
    ///
    /// The innermost scope that has the name's first part decides.
    pub fn find(&self, scope: usize, name: &str, sees_all: bool) -> Option<usize> {
        let is_seen = |&found: &usize| match self[found].meaning {
            _ if sees_all => true,
            Meaning::Package => self[found].seen_by == Some(self.viewer),
            _ => self.files[self[found].file].seen_by == Some(self.viewer),
        };
        let is_type = |&found: &usize| !matches!(self[found].meaning, Meaning::Package);
        let (scope, name) = name.strip_prefix('.').map_or((scope, name), |name| (ROOT, name));
        let mut parts = name.split('.');
        let first = parts.next()?;
        let start = std::iter::successors(Some(scope), |&inner| (inner != ROOT).then(|| self[inner].parent))
            .filter_map(|outer| self.member(outer, first).filter(is_seen))
            .find(|found| first.len() < name.len() || is_type(found))?;
        parts.try_fold(start, |outer, part| self.member(outer, part)).filter(is_seen).filter(is_type)
    }
}
