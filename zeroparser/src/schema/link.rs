//! Compiles descriptors into tables, and checks every invariant that the tables promise.

use std::collections::{HashMap, HashSet};

use super::descriptor::{EnumProto, FieldProto, FileProto, MessageProto};
use super::features::{Features, Presence};
use super::tables::{EnumDef, FieldDef, MessageDef, Tables};
use super::{Kind, SchemaError, SchemaErrorKind, defaults, well_known};

pub(super) const MAX_FIELD_NUMBER: i32 = (1 << 29) - 1;
/// Every definition repeats the name of its scope, so this keeps memory linear in the input.
pub(super) const MAX_NAME_BYTES: usize = 1024;
const LABEL_REQUIRED: i32 = 2;
const LABEL_REPEATED: i32 = 3;

/// Indexed by `FieldDescriptorProto.Type` less one.
const KINDS: [Kind; 18] = {
    use Kind::*;
    [
        Double, Float, Int64, Uint64, Int32, Fixed64, Fixed32, Bool, String, Group, Message, Bytes, Uint32, Enum,
        Sfixed32, Sfixed64, Sint32, Sint64,
    ]
};

/// Links `files`, and returns the tables with each file's top-level messages.
pub(super) fn link(files: &[FileProto]) -> Result<(Tables, Vec<Vec<u32>>), SchemaError> {
    let mut linker = Linker { files, tables: Tables::default(), symbols: HashMap::new(), scopes: Vec::new() };
    let top_level = files.iter().map(|file| linker.declare_file(file)).collect::<Result<_, _>>()?;
    let scopes = std::mem::take(&mut linker.scopes);
    for scope in &scopes {
        linker.define_fields(scope)?;
    }
    for scope in &scopes {
        linker.define_extensions(scope)?;
    }
    for scope in &scopes {
        if let Some((id, _)) = scope.message {
            finish(&mut linker.tables.messages[id as usize])
                .map_err(|cause| invalid(scope.file, &scope.name, &cause))?;
        }
    }
    well_known::mark(&mut linker.tables);
    Ok((linker.tables, top_level))
}

#[derive(Clone, Copy)]
enum Symbol {
    Message(u32),
    Enum { id: u32, is_closed: bool },
}

/// A file or a message: something that declares fields or extensions.
struct Scope<'a> {
    file: &'a FileProto,
    name: String,
    features: Features,
    message: Option<(u32, &'a MessageProto)>,
}

struct Linker<'a> {
    files: &'a [FileProto],
    tables: Tables,
    symbols: HashMap<String, (Symbol, &'a FileProto)>,
    scopes: Vec<Scope<'a>>,
}

impl<'a> Linker<'a> {
    fn declare_file(&mut self, file: &'a FileProto) -> Result<Vec<u32>, SchemaError> {
        let features = Features::of_file(file).map_err(|cause| invalid(file, "", &cause))?;
        let name = if file.package.is_empty() { String::new() } else { qualify(file, "", &file.package)? };
        self.declare_types(Scope { file, name, features, message: None }, &file.messages, &file.enums)
    }

    /// The recursion is bounded by prost's limit on the nesting of the descriptor.
    fn declare_types(
        &mut self,
        scope: Scope<'a>,
        messages: &'a [MessageProto],
        enums: &[EnumProto],
    ) -> Result<Vec<u32>, SchemaError> {
        let file = scope.file;
        let mut ids = Vec::new();
        for proto in messages {
            let name = qualify(file, &scope.name, &proto.name)?;
            let features =
                scope.features.with(&proto.options.features).map_err(|cause| invalid(file, &name, &cause))?;
            let id = self.tables.messages.len() as u32;
            self.declare(file, &name, Symbol::Message(id))?;
            self.tables.message_ids.insert(name.clone(), id);
            self.tables.messages.push(MessageDef {
                full_name: name.clone(),
                is_map_entry: proto.options.map_entry,
                is_message_set: proto.options.message_set_wire_format,
                reserved_names: proto.reserved_names.iter().map(|name| String::from_utf8_lossy(name).into()).collect(),
                ..MessageDef::default()
            });
            let inner = Scope { file, name, features, message: Some((id, proto)) };
            self.tables.messages[id as usize].nested = self.declare_types(inner, &proto.messages, &proto.enums)?;
            ids.push(id);
        }
        for proto in enums {
            self.declare_enum(&scope, proto)?;
        }
        self.scopes.push(scope);
        Ok(ids)
    }

    fn declare_enum(&mut self, scope: &Scope<'a>, proto: &EnumProto) -> Result<(), SchemaError> {
        let full_name = qualify(scope.file, &scope.name, &proto.name)?;
        let fail = |cause: &str| invalid(scope.file, &full_name, cause);
        let is_closed = scope.features.with(&proto.options.features).map_err(|cause| fail(&cause))?.closed_enums;
        if proto.values.is_empty() {
            return Err(fail("an enum needs at least one value"));
        }
        let mut names = HashSet::new();
        for value in &proto.values {
            qualify(scope.file, &full_name, &value.name)?;
            if !names.insert(&value.name) {
                return Err(fail(&format!("two values are named {}", value.name)));
            }
        }
        self.declare(scope.file, &full_name, Symbol::Enum { id: self.tables.enums.len() as u32, is_closed })?;
        let values = proto.values.iter().map(|value| (value.name.clone(), value.number)).collect();
        let mut by_number: Vec<_> = proto.values.iter().map(|value| value.number).zip(0..).collect();
        by_number.sort_unstable();
        by_number.dedup_by_key(|entry| entry.0);
        let mut by_name: Vec<_> = (0..proto.values.len() as u32).collect();
        by_name.sort_unstable_by_key(|&position| &proto.values[position as usize].name);
        self.tables.enums.push(EnumDef { full_name, values, by_number, by_name });
        Ok(())
    }

    fn declare(&mut self, file: &'a FileProto, name: &str, symbol: Symbol) -> Result<(), SchemaError> {
        match self.symbols.insert(name.to_owned(), (symbol, file)) {
            Some((_, other)) => {
                Err(invalid(file, name, &format!("it is already defined in {}", other.name.escape_debug())))
            }
            None => Ok(()),
        }
    }

    /// Finds a type by its absolute name, or by a relative one from the innermost scope outwards.
    fn resolve(&self, scope: &Scope, user: &str, name: &str) -> Result<Symbol, SchemaError> {
        let found = match name.strip_prefix('.') {
            _ if name.len() > MAX_NAME_BYTES + 1 => None,
            Some(absolute) => self.symbols.get(absolute),
            None => std::iter::successors(Some(scope.name.as_str()), |outer| Some(outer.rsplit_once('.')?.0))
                .find_map(|outer| self.symbols.get(&format!("{outer}.{name}")))
                .or_else(|| self.symbols.get(name)),
        };
        found.map(|entry| entry.0).ok_or_else(|| {
            let present: HashSet<_> = self.files.iter().map(|file| &file.name).collect();
            let imports = scope.file.imports.iter().chain(self.files.iter().flat_map(|file| &file.imports));
            let mut cause = format!("type {} is not defined", name.trim_start_matches('.').escape_debug());
            if let Some(missing) = imports.into_iter().find(|import| !present.contains(import)) {
                cause += &format!(
                    "; the descriptor set lacks the import {missing:?}, so build it with protoc --include_imports"
                );
            }
            SchemaError::new(SchemaErrorKind::NotFound, invalid(scope.file, user, &cause).to_string())
        })
    }

    fn define_fields(&mut self, scope: &Scope) -> Result<(), SchemaError> {
        let Some((id, message)) = scope.message else { return Ok(()) };
        let mut names = HashSet::new();
        let mut oneofs = Vec::new();
        let mut real_oneofs = vec![None; message.oneofs.len()];
        let mut fields = Vec::new();
        for proto in &message.fields {
            let fail = |cause: &str| invalid(scope.file, &format!("{}.{}", scope.name, proto.name), cause);
            let mut features = scope.features;
            let mut oneof = None;
            if let Some(index) = proto.oneof_index.filter(|_| !proto.proto3_optional) {
                let declared = message.oneofs.get(index as usize).ok_or_else(|| fail("its oneof doesn't exist"))?;
                features = features.with(&declared.options.features).map_err(|cause| fail(&cause))?;
                if real_oneofs[index as usize].is_none() {
                    qualify(scope.file, &scope.name, &declared.name)?;
                    if !names.insert(&declared.name) {
                        return Err(fail("the name of its oneof is used twice"));
                    }
                    real_oneofs[index as usize] = Some(oneofs.len() as u32);
                    oneofs.push(declared.name.clone());
                }
                oneof = real_oneofs[index as usize];
            }
            let mut field = self.field(scope, features, proto, id)?;
            if !names.insert(&proto.name) {
                return Err(fail("the name is used twice"));
            }
            if oneof.is_some() && (field.is_repeated || field.is_required) {
                return Err(fail("a oneof member can't be repeated or required"));
            }
            field.oneof = oneof;
            field.has_presence |= oneof.is_some();
            fields.push(field);
        }
        separate_json_names(&mut fields);
        let def = &mut self.tables.messages[id as usize];
        (def.fields, def.oneofs) = (fields, oneofs);
        Ok(())
    }

    fn define_extensions(&mut self, scope: &Scope) -> Result<(), SchemaError> {
        for proto in scope.message.map_or(&scope.file.extensions, |(_, message)| &message.extensions) {
            let name = qualify(scope.file, &scope.name, &proto.name)?;
            let Symbol::Message(id) = self.resolve(scope, &name, &proto.extendee)? else {
                return Err(invalid(scope.file, &name, "it extends an enum"));
            };
            // A MessageSet allows numbers that no tag can hold. Their items stay unknown fields.
            if self.tables.messages[id as usize].is_message_set && proto.number > MAX_FIELD_NUMBER {
                continue;
            }
            let mut field = self.field(scope, scope.features, proto, id)?;
            if field.is_map || field.is_required {
                return Err(invalid(scope.file, &name, "an extension can't be a map or required"));
            }
            field.is_extension = true;
            field.json_name = format!("[{name}]");
            field.has_presence = !field.is_repeated;
            self.tables.messages[id as usize].fields.push(field);
        }
        Ok(())
    }

    /// A field of the message `owner`, short of what follows from being a oneof member or an extension.
    fn field(
        &self,
        scope: &Scope,
        features: Features,
        proto: &FieldProto,
        owner: u32,
    ) -> Result<FieldDef, SchemaError> {
        let full_name = qualify(scope.file, &scope.name, &proto.name)?;
        let fail = |cause: &str| invalid(scope.file, &full_name, cause);
        let features = features.with(&proto.options.features).map_err(|cause| fail(&cause))?;
        let owner = &self.tables.messages[owner as usize];
        if proto.name.contains('.') {
            return Err(fail("a field's name can't have a dot"));
        }
        if !(1..=MAX_FIELD_NUMBER).contains(&proto.number) {
            return Err(fail(&format!("number {} is not between 1 and {MAX_FIELD_NUMBER}", proto.number)));
        }
        if !(0..=LABEL_REPEATED).contains(&proto.label) {
            return Err(fail(&format!("unknown label {}", proto.label)));
        }
        let is_repeated = proto.label == LABEL_REPEATED;
        let declared = KINDS.get((proto.kind as usize).wrapping_sub(1)).copied();
        let symbol = match declared {
            None if proto.kind != 0 || proto.type_name.is_empty() => return Err(fail("it has no valid type")),
            None | Some(Kind::Message | Kind::Group | Kind::Enum) => {
                Some(self.resolve(scope, &full_name, &proto.type_name)?)
            }
            Some(_) => None,
        };
        let is_map = matches!(symbol, Some(Symbol::Message(id)) if self.tables.messages[id as usize].is_map_entry);
        let is_delimited = features.delimited && !is_map && !owner.is_map_entry && !owner.is_message_set;
        let (kind, type_id) = match (declared, symbol) {
            (Some(kind), None) => (kind, 0),
            (None | Some(Kind::Enum), Some(Symbol::Enum { id, .. })) => (Kind::Enum, id),
            (None | Some(Kind::Message), Some(Symbol::Message(id))) if !is_delimited => (Kind::Message, id),
            (None | Some(Kind::Message | Kind::Group), Some(Symbol::Message(id))) => (Kind::Group, id),
            _ => return Err(fail(&format!("{} is not the kind of type that it declares", proto.type_name))),
        };
        if is_map && (!is_repeated || kind == Kind::Group) {
            return Err(fail("only a map can have a map entry as its type"));
        }
        let (default_bits, default_bytes) = self
            .default_value(
                kind,
                type_id,
                proto.default_value.as_deref().filter(|_| !is_repeated && !owner.is_map_entry),
            )
            .ok_or_else(|| fail("its default is not a value of its type"))?;
        Ok(FieldDef {
            name: proto.name.clone(),
            json_name: proto.json_name.clone().unwrap_or_else(|| camel_case(&proto.name)),
            full_name,
            number: proto.number as u32,
            kind,
            type_id,
            oneof: None,
            is_repeated,
            is_map,
            is_packed: is_repeated && kind.is_packable() && proto.options.packed.unwrap_or(features.packed),
            is_required: proto.label == LABEL_REQUIRED || (!is_repeated && features.presence == Presence::Required),
            is_extension: false,
            is_message_set_item: owner.is_message_set,
            has_presence: !is_repeated
                && (kind.is_message()
                    || proto.proto3_optional
                    || proto.label == LABEL_REQUIRED
                    || features.presence != Presence::Implicit),
            checks_utf8: kind == Kind::String && features.checks_utf8,
            is_closed_enum: matches!(symbol, Some(Symbol::Enum { is_closed: true, .. })),
            default_bits,
            default_bytes,
        })
    }

    fn default_value(&self, kind: Kind, type_id: u32, text: Option<&[u8]>) -> Option<(u64, Vec<u8>)> {
        let bits = match (kind, text) {
            (Kind::Enum, None) => self.tables.enums[type_id as usize].values[0].1 as u64,
            (Kind::Enum, Some(text)) => {
                self.tables.enums[type_id as usize].number_of(str::from_utf8(text).ok()?)? as u64
            }
            (_, None) => 0,
            (Kind::String, Some(text)) => return Some((0, text.to_vec())),
            (Kind::Bytes, Some(text)) => {
                let mut bytes = Vec::new();
                return defaults::unescape(text, &mut bytes).map(|()| (0, bytes));
            }
            (_, Some(text)) => defaults::bits(kind, str::from_utf8(text).ok()?)?,
        };
        Some((bits, Vec::new()))
    }
}

/// proto2 lets `foo_bar` and `fooBar` share a JSON name. Such fields go by their declared names instead.
fn separate_json_names(fields: &mut [FieldDef]) {
    let mut seen = HashSet::new();
    let shared: HashSet<_> =
        fields.iter().map(|field| &field.json_name).filter(|&name| !seen.insert(name)).cloned().collect();
    for field in fields.iter_mut().filter(|field| shared.contains(&field.json_name)) {
        field.json_name.clone_from(&field.name);
    }
}

/// Sorts a message's fields, which arrive in declaration order, and checks them as a whole.
fn finish(message: &mut MessageDef) -> Result<(), String> {
    let own: Vec<_> = message.fields.iter().filter(|field| !field.is_extension).map(|field| field.number).collect();
    message.fields.sort_by_key(|field| field.number);
    // Unrelated libraries give their custom options the same numbers, which protoc allows.
    if message.full_name.starts_with("google.protobuf.") && message.full_name.ends_with("Options") {
        message.fields.dedup_by(|later, earlier| later.is_extension && later.number == earlier.number);
    }
    let fields = &message.fields;
    if let Some([a, b]) = fields.windows(2).find(|pair| pair[0].number == pair[1].number) {
        return Err(format!("{} and {} both have number {}", a.full_name, b.full_name, a.number));
    }
    let mut names = HashSet::new();
    if let Some(field) = fields.iter().find(|field| !names.insert(&field.full_name)) {
        return Err(format!("{} is defined twice", field.full_name));
    }
    let ranks = own.iter().map(|&number| fields.partition_point(|field| field.number < number));
    let extensions = (0..fields.len()).filter(|&rank| fields[rank].is_extension);
    message.declared = ranks.chain(extensions).map(|rank| rank as u32).collect();

    let is_single = |field: &FieldDef| !field.is_repeated && !field.is_required && field.oneof.is_none();
    if message.is_map_entry {
        let is_key =
            |kind| !matches!(kind, Kind::Double | Kind::Float | Kind::Bytes | Kind::Enum | Kind::Message | Kind::Group);
        let fits = matches!(&fields[..], [key, value] if is_key(key.kind) && value.kind != Kind::Group);
        if !fits || own != [1, 2] || !fields.iter().all(is_single) {
            return Err("a map entry has just an integer, bool or string key, number 1, and a value, number 2".into());
        }
    }
    if message.is_message_set
        && !fields.iter().all(|field| field.is_extension && field.kind == Kind::Message && is_single(field))
    {
        return Err("a MessageSet can only have extensions that are optional messages".into());
    }
    Ok(())
}

/// Joins a name to its scope. Names needn't be identifiers, since descriptors made from tables have others.
fn qualify(file: &FileProto, scope: &str, name: &str) -> Result<String, SchemaError> {
    if scope.len() + name.len() >= MAX_NAME_BYTES {
        let cause = format!("a full name is longer than the limit of {MAX_NAME_BYTES} bytes");
        return Err(SchemaError::new(SchemaErrorKind::Limit, invalid(file, scope, &cause).to_string()));
    }
    if name.split('.').any(str::is_empty) || name.contains(char::is_control) {
        return Err(invalid(file, scope, &format!("{name:?} is not a valid name")));
    }
    Ok(if scope.is_empty() { name.to_owned() } else { format!("{scope}.{name}") })
}

/// The JSON name that protoc gives a field.
pub(crate) fn camel_case(name: &str) -> String {
    let mut words = name.split('_');
    let mut camel = words.next().unwrap_or_default().to_owned();
    for word in words {
        let mut letters = word.chars();
        camel.extend(letters.next().map(|first| first.to_ascii_uppercase()));
        camel.push_str(letters.as_str());
    }
    camel
}

#[cold]
fn invalid(file: &FileProto, name: &str, cause: &str) -> SchemaError {
    let places = [&file.name, name].into_iter().filter(|place| !place.is_empty());
    let place: String = places.map(|place| format!("{}: ", place.escape_debug())).collect();
    SchemaError::new(SchemaErrorKind::Invalid, place + cause)
}
