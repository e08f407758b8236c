//! Makes a parsed file into the descriptor that protoc would: types get their full names, and the
//! options that bear on decoding are read. All other options are dropped.

use std::collections::HashSet;

use prost_types::field_descriptor_proto::{Label, Type};
use prost_types::{
    DescriptorProto, EnumDescriptorProto, FieldDescriptorProto, FieldOptions, FileDescriptorProto, MessageOptions,
    ServiceDescriptorProto,
};

use super::adapt::{MAP_IN_A_NAME, NUMBER_PAST_TAGS};
use super::rules::{self, Fault, flag, path};
use super::symbols::{Meaning, Symbols};
use crate::schema::camel_case;

pub(super) struct Resolver<'a> {
    pub symbols: &'a Symbols,
    pub is_proto3: bool,
    /// An import is absent. What may need it and has no part in any record is dropped.
    pub lacks_import: bool,
}

/// Visits the definitions of one list, whose step in a path is `step`, and keeps those for which `visit` is true.
fn each<T>(list: &mut Vec<T>, step: i32, mut visit: impl FnMut(&mut T) -> Result<bool, Fault>) -> Result<(), Fault> {
    for (mut item, index) in std::mem::take(list).into_iter().zip(0..) {
        if visit(&mut item).map_err(|fault| fault.within(&[step, index]))? {
            list.push(item);
        }
    }
    Ok(())
}

impl Resolver<'_> {
    pub fn file(&self, file: &mut FileDescriptorProto, package: usize) -> Result<(), Fault> {
        file.options = None;
        self.drop_absent_imports(file);
        each(&mut file.message_type, path::MESSAGES, |message| self.message(message, package))?;
        each(&mut file.enum_type, path::ENUMS, |definition| self.enumeration(definition, package))?;
        each(&mut file.extension, path::EXTENSIONS, |field| self.extension(field, package))?;
        each(&mut file.service, path::SERVICES, |service| self.unless_absent(self.service(service, package)))
    }

    fn drop_absent_imports(&self, file: &mut FileDescriptorProto) {
        let is_present = |name: &String| self.symbols.has_file(name);
        let present: Vec<_> =
            file.dependency.iter().zip(0..).filter(|(name, _)| is_present(name)).map(|(_, at)| at).collect();
        for indexes in [&mut file.public_dependency, &mut file.weak_dependency] {
            *indexes = indexes.iter().filter_map(|index| Some(present.binary_search(index).ok()? as i32)).collect();
        }
        file.dependency.retain(is_present);
    }

    /// Whether to keep a definition that no record needs.
    fn unless_absent<T>(&self, resolved: Result<T, Fault>) -> Result<bool, Fault> {
        match resolved {
            Err(fault) if self.lacks_import && fault.undefined.is_some() => Ok(false),
            other => other.map(|_| true),
        }
    }

    fn message(&self, message: &mut DescriptorProto, outer: usize) -> Result<bool, Fault> {
        let scope = self.symbols.member(outer, message.name()).unwrap_or(outer);
        rules::check_fields(message, &self.symbols[scope].full_name)?;
        if let Some(options) = &mut message.options {
            let map_entry = options.map_entry.or(flag(&options.uninterpreted_option, "map_entry")?);
            let message_set_wire_format = flag(&options.uninterpreted_option, "message_set_wire_format")?;
            *options = MessageOptions { map_entry, message_set_wire_format, ..MessageOptions::default() };
        }
        message.oneof_decl.iter_mut().for_each(|oneof| oneof.options = None);
        name_synthetic_oneofs(message);
        each(&mut message.field, path::MEMBERS, |field| self.field(field, scope).map(|()| true))?;
        each(&mut message.extension, path::NESTED_EXTENSIONS, |field| self.extension(field, scope))?;
        each(&mut message.enum_type, path::NESTED_ENUMS, |definition| self.enumeration(definition, scope))?;
        each(&mut message.nested_type, path::NESTED_MESSAGES, |nested| self.message(nested, scope)).map(|()| true)
    }

    fn enumeration(&self, definition: &mut EnumDescriptorProto, scope: usize) -> Result<bool, Fault> {
        rules::check_enum(definition, &self.symbols[scope].full_name, self.is_proto3).map(|()| true)
    }

    /// Gives a type its full name.
    fn find(&self, name: &mut String, scope: usize) -> Result<&Meaning, Fault> {
        let written = name.strip_prefix(MAP_IN_A_NAME).map_or_else(|| name.clone(), |rest| format!("map{rest}"));
        let Some(found) = self.symbols.find(scope, &written, false) else {
            let elsewhere = self.symbols.find(scope, &written, true).map(|found| self.symbols[found].file);
            let cause = match elsewhere.map(|file| self.symbols.file_name(file)) {
                Some(file) => format!("type {written} is in {file:?}, which this file doesn't import"),
                None => format!("type {written} is not defined"),
            };
            return Err(Fault { undefined: Some(written), ..Fault::new(cause) });
        };
        name.clone_from(&self.symbols[found].full_name);
        Ok(&self.symbols[found].meaning)
    }

    fn field(&self, field: &mut FieldDescriptorProto, scope: usize) -> Result<(), Fault> {
        if let Some(name) = &mut field.type_name {
            let meaning = self.find(name, scope).map_err(|fault| fault.within(&[path::TYPE_NAME]))?;
            field
                .r#type
                .get_or_insert(if matches!(meaning, Meaning::Enum) { Type::Enum } else { Type::Message }.into());
        }
        field.json_name = field.json_name.take().or_else(|| Some(camel_case(field.name())));
        let packed = flag(&field.options.take().unwrap_or_default().uninterpreted_option, "packed")?;
        field.options = packed.map(|_| FieldOptions { packed, ..FieldOptions::default() });
        let is_number = !matches!(field.r#type(), Type::String | Type::Bytes | Type::Message | Type::Group);
        if packed == Some(true) && !(is_number && field.label() == Label::Repeated) {
            return Err(Fault::new(format!("{}: only a repeated number, bool or enum can be packed", field.name())));
        }
        Ok(())
    }

    fn extension(&self, field: &mut FieldDescriptorProto, scope: usize) -> Result<bool, Fault> {
        let extendee = self.find(field.extendee.get_or_insert_default(), scope);
        let meaning = match extendee.map_err(|fault| fault.within(&[path::EXTENDEE])) {
            Ok(meaning) => meaning,
            fault => return self.unless_absent(fault),
        };
        match meaning {
            // Its items stay unknown fields.
            Meaning::Message { is_message_set: true, .. } if field.number() == NUMBER_PAST_TAGS => return Ok(false),
            Meaning::Message { extension_ranges, .. }
                if extension_ranges.contains(field.number()) && !rules::is_internal(field.number()) => {}
            _ => {
                let (name, extendee) = (field.name(), &field.extendee()[1..]);
                return Err(Fault::new(format!("{name}: its number is not one that {extendee} leaves to extensions")));
            }
        }
        let is_option = field.extendee().starts_with(".google.protobuf.");
        let resolved = self.field(field, scope);
        if is_option { self.unless_absent(resolved) } else { resolved.map(|()| true) }
    }

    fn service(&self, service: &mut ServiceDescriptorProto, scope: usize) -> Result<(), Fault> {
        service.options = None;
        each(&mut service.method, path::MEMBERS, |method| {
            method.options = None;
            self.find(method.input_type.get_or_insert_default(), scope)?;
            self.find(method.output_type.get_or_insert_default(), scope).map(|_| true)
        })
    }
}

/// The oneof of a proto3 `optional` field `a` is `_a`, with an `X` before it for as long as that name is taken.
fn name_synthetic_oneofs(message: &mut DescriptorProto) {
    let synthetic = message.field.iter().filter(|field| field.proto3_optional()).count();
    let first = message.oneof_decl.len() - synthetic;
    let (real, synthetic) = message.oneof_decl.split_at_mut(first);
    let fields = message.field.iter().map(|field| field.name().to_owned());
    let mut taken: HashSet<_> = fields.chain(real.iter().map(|oneof| oneof.name().to_owned())).collect();
    for name in synthetic.iter_mut().flat_map(|oneof| &mut oneof.name) {
        while !taken.insert(name.clone()) {
            name.insert(0, 'X');
        }
    }
}
