//! The schema as a whole: loading it and finding its messages.

use std::fmt;
use std::sync::Arc;

use prost_types::{DescriptorProto, FileDescriptorSet};

use super::load::Files;
use super::tables::Tables;
use super::{MessageType, SchemaError, SchemaErrorKind, image};

/// A set of linked message definitions. It is cheap to clone and never changes.
///
/// With the `proto` feature, Google's well-known and common types are supplied wherever they are imported.
///
/// ```
/// use zeroparser::Schema;
///
/// let text = "syntax = 'proto3'; package shop; message Order { uint64 id = 1; }";
/// let schema = Schema::from_sources([("shop.proto", text)])?;
/// assert_eq!(schema.message("Order")?.field("id")?.number(), 1);
/// # Ok::<(), zeroparser::SchemaError>(())
/// ```
#[derive(Clone)]
pub struct Schema {
    pub(super) tables: Arc<Tables>,
}

impl Schema {
    fn link(add: impl FnOnce(&mut Files) -> Result<(), SchemaError>) -> Result<Self, SchemaError> {
        let mut files = Files::default();
        add(&mut files)?;
        Ok(Self { tables: Arc::new(files.link()?) })
    }

    /// Loads an encoded `FileDescriptorSet`, as `protoc --include_imports -o FILE` and `buf build` write.
    /// It may be in gzip or zstd.
    ///
    /// Files may come in any order. An import may be absent as long as none of its types is used.
    pub fn from_descriptor_set(bytes: &[u8]) -> Result<Self, SchemaError> {
        Self::link(|files| files.add_set(&image::unpacked(bytes)?))
    }

    /// Loads proto2 and proto3 descriptors.
    ///
    /// `prost-types` can't hold editions: pass those to [`from_descriptor_set`](Self::from_descriptor_set).
    pub fn from_file_descriptor_set(set: &FileDescriptorSet) -> Result<Self, SchemaError> {
        Self::link(|files| set.file.iter().try_for_each(|file| files.add(file)))
    }

    /// Loads a message that has no file, under proto2 rules. It is the [`sole_message`](Self::sole_message).
    ///
    /// It may use itself, the types nested in it and the well-known types, by relative or full names.
    pub fn from_descriptor(message: &DescriptorProto) -> Result<Self, SchemaError> {
        Self::link(|files| files.add_bare(message))
    }

    /// Compiles `.proto` text, given as pairs of file name and content.
    ///
    /// An import finds the source of that name or, failing that, the one whose name ends most like it.
    /// Editions need the `protoc` feature, and `protoc` itself on the `PATH` or named by `PROTOC`.
    #[cfg(feature = "proto")]
    pub fn from_sources(
        sources: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<[u8]>)>,
    ) -> Result<Self, SchemaError> {
        use super::text;
        let sources =
            sources.into_iter().map(|(name, bytes)| text::Source::new(name.as_ref(), bytes.as_ref())).collect();
        Self::link(|files| text::compile(sources, None, files))
    }

    /// Loads `.proto` files, folders of them at any depth, and descriptor sets, which may also be in JSON or text format.
    ///
    /// An import is looked for in `import_paths`, in the given folders, beside the importing file and
    /// in each folder above it, in the working directory, and last among the given files.
    #[cfg(feature = "proto")]
    pub fn from_paths<P: AsRef<std::path::Path>>(
        paths: impl IntoIterator<Item = P>,
        import_paths: impl IntoIterator<Item = P>,
    ) -> Result<Self, SchemaError> {
        let paths = paths.into_iter().map(|path| path.as_ref().to_owned()).collect();
        let import_paths = import_paths.into_iter().map(|path| path.as_ref().to_owned()).collect();
        Self::link(|files| super::text::load_paths(paths, import_paths, files))
    }

    /// Google's well-known types, for an `Any` that holds one which its schema doesn't import.
    #[cfg(feature = "proto")]
    pub(crate) fn well_known() -> Option<&'static Self> {
        static SCHEMA: std::sync::OnceLock<Option<Schema>> = std::sync::OnceLock::new();
        let names = ["any", "duration", "empty", "field_mask", "struct", "timestamp", "wrappers"];
        let load = || {
            Self::built_in(&names.map(|stem| format!("google/protobuf/{stem}.proto")).each_ref().map(String::as_str))
        };
        SCHEMA.get_or_init(|| load().ok()).as_ref()
    }

    /// The built-in files of these names.
    #[cfg(feature = "proto")]
    pub(super) fn built_in(names: &[&str]) -> Result<Self, SchemaError> {
        Self::link(|files| super::text::built_in_files(names)?.iter().try_for_each(|file| files.add(file)))
    }

    /// The message with exactly this full name.
    pub(crate) fn find(&self, full_name: &str) -> Option<MessageType> {
        Some(self.handle(*self.tables.message_ids.get(full_name)?))
    }

    fn handle(&self, id: u32) -> MessageType {
        MessageType { tables: self.tables.clone(), id }
    }

    fn name(&self, id: u32) -> &str {
        &self.tables.messages[id as usize].full_name
    }

    /// The messages in declaration order, without map entries and the types of built-in imports.
    pub fn messages(&self) -> impl ExactSizeIterator<Item = MessageType> + '_ {
        self.tables.listed.iter().map(|&id| self.handle(id))
    }

    /// The message with this full name, or the only one whose name ends with it, such as `Order`.
    pub fn message(&self, name: &str) -> Result<MessageType, SchemaError> {
        if let Some(message) = self.find(name.strip_prefix('.').unwrap_or(name)) {
            return Ok(message);
        }
        let suffix = format!(".{name}");
        let is_named = |id: &u32| self.name(*id).ends_with(&suffix);
        let mut found: Vec<_> = self.tables.listed.iter().copied().filter(is_named).collect();
        if found.is_empty() {
            found.extend((0..self.tables.messages.len() as u32).filter(is_named));
        }
        if found.is_empty() && self.tables.listed.is_empty() {
            return Err(SchemaError::new(SchemaErrorKind::NotFound, "the schema has no messages"));
        } else if found.is_empty() {
            let known = self.tables.listed.iter().map(|&id| self.name(id));
            return Err(SchemaError::not_found(&format!("the schema has no message {name:?}"), name, known));
        }
        self.only(&found, &format!("{name:?} can mean several messages"))
    }

    /// The only top-level message of the files that no other file imports.
    pub fn sole_message(&self) -> Result<MessageType, SchemaError> {
        let main: Vec<_> = self.tables.main_files.iter().flat_map(|file| &file.1).copied().collect();
        match if main.is_empty() { &self.tables.listed[..] } else { &main } {
            [] => Err(SchemaError::new(SchemaErrorKind::NotFound, "the schema has no messages")),
            ids => self.only(ids, "the schema has several messages"),
        }
    }

    /// The message that Confluent's message indexes name, in the only file that no other imports.
    ///
    /// The first index counts the file's top-level messages, and each further one those nested in the last.
    /// Serializers differ in whether they count the entry messages of maps. Indexes that name one message
    /// with those and another without are ambiguous.
    pub fn message_at(&self, indexes: &[u32]) -> Result<MessageType, SchemaError> {
        let (Some(file), [(name, _)]) = (self.main_file(), &self.tables.main_files[..]) else {
            let names = self.tables.main_files.iter().map(|file| file.0.as_str());
            let cause = format!("message indexes need one schema file, but there are several: {}", list(names));
            return Err(SchemaError::new(SchemaErrorKind::Ambiguous, cause));
        };
        let ids: Vec<u32> = file.messages_at(indexes).iter().map(|message| message.id).collect();
        if ids.is_empty() {
            let cause = format!("{} has no message at indexes {indexes:?}", name.escape_debug());
            return Err(SchemaError::new(SchemaErrorKind::NotFound, cause));
        }
        self.only(
            &ids,
            &format!("the indexes {indexes:?} name one message if map entries are counted, and another if not"),
        )
    }

    /// The only file that no other imports.
    pub(crate) fn main_file(&self) -> Option<super::IndexedFile> {
        super::IndexedFile::main(&self.tables)
    }

    /// The schema as an encoded `FileDescriptorSet`, with each file after its imports.
    ///
    /// Options that don't affect decoding may be left out of files that were compiled from text.
    pub fn to_descriptor_set(&self) -> Vec<u8> {
        self.tables.descriptor_set.clone()
    }

    fn only(&self, ids: &[u32], problem: &str) -> Result<MessageType, SchemaError> {
        if let [id] = ids {
            return Ok(self.handle(*id));
        }
        let names = list(ids.iter().map(|&id| self.name(id)));
        Err(SchemaError::new(SchemaErrorKind::Ambiguous, format!("{problem}: {names}")))
    }
}

fn list<'a>(names: impl ExactSizeIterator<Item = &'a str>) -> String {
    const SHOWN: usize = 10;
    let hidden = names.len().saturating_sub(SHOWN);
    let shown = names.take(SHOWN).map(|name| name.escape_debug().to_string()).collect::<Vec<_>>().join(", ");
    if hidden == 0 { shown } else { format!("{shown} and {hidden} more") }
}

impl MessageType {
    /// The schema that defines this message.
    pub fn schema(&self) -> Schema {
        Schema { tables: self.tables.clone() }
    }
}

/// Schemas are equal when they are clones of one another.
impl PartialEq for Schema {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.tables, &other.tables)
    }
}

impl Eq for Schema {}

impl fmt::Debug for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Schema").field(&self.messages().collect::<Vec<_>>()).finish()
    }
}
