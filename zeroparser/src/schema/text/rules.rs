//! The rules for fields and enum values that the linker doesn't hold descriptors to, or can't place in the text.

use std::collections::HashSet;

use prost_types::{DescriptorProto, EnumDescriptorProto, EnumOptions, UninterpretedOption};

use super::adapt::RESERVED_PREFIX;

/// The numbers of `descriptor.proto`'s fields, of which the path of a place in the text is made.
pub(super) mod path {
    pub const PACKAGE: i32 = 2;
    pub const MESSAGES: i32 = 4;
    pub const ENUMS: i32 = 5;
    pub const SERVICES: i32 = 6;
    pub const EXTENSIONS: i32 = 7;
    /// A message's fields, an enum's values or a service's methods.
    pub const MEMBERS: i32 = 2;
    pub const NESTED_MESSAGES: i32 = 3;
    pub const NESTED_ENUMS: i32 = 4;
    pub const NESTED_EXTENSIONS: i32 = 6;
    pub const EXTENDEE: i32 = 2;
    pub const TYPE_NAME: i32 = 6;
}

/// What is wrong with a definition, and the path to it in its file's descriptor.
pub(super) struct Fault {
    pub path: Vec<i32>,
    pub cause: String,
    /// A type that was not found.
    pub undefined: Option<String>,
    pub is_limit: bool,
}

impl Fault {
    #[cold]
    pub fn new(cause: String) -> Self {
        Self { path: Vec::new(), cause, undefined: None, is_limit: false }
    }

    /// Puts steps before the path.
    pub fn within(self, steps: &[i32]) -> Self {
        Self { path: [steps, &self.path].concat(), ..self }
    }
}

/// A set of numbers.
pub(super) struct Ranges(Vec<(i32, i32)>);

impl Ranges {
    /// From the first and the last number of each range.
    pub fn new(ranges: impl Iterator<Item = (i32, i32)>) -> Self {
        let mut ranges: Vec<_> = ranges.collect();
        ranges.sort_unstable();
        // Where ranges overlap, the later one reaches as far as any before it.
        (1..ranges.len()).for_each(|at| ranges[at].1 = ranges[at].1.max(ranges[at - 1].1));
        Self(ranges)
    }

    pub fn contains(&self, number: i32) -> bool {
        self.0[..self.0.partition_point(|range| range.0 <= number)].last().is_some_and(|range| number <= range.1)
    }
}

/// The value of a boolean option, if it is set.
pub(super) fn flag(options: &[UninterpretedOption], name: &str) -> Result<Option<bool>, Fault> {
    let is_named = |option: &&UninterpretedOption| matches!(&option.name[..], [part] if !part.is_extension && part.name_part == name);
    let value = options.iter().find(is_named).map(|option| option.identifier_value().parse());
    value.transpose().map_err(|_| Fault::new(format!("the option {name} must be true or false")))
}

/// The numbers that protobuf keeps for itself.
pub(super) fn is_internal(number: i32) -> bool {
    (19_000..20_000).contains(&number)
}

/// Checks the names and numbers of a message's fields.
pub(super) fn check_fields(message: &mut DescriptorProto, full_name: &str) -> Result<(), Fault> {
    restore_reserved(&mut message.reserved_name);
    let reserved = Ranges::new(message.reserved_range.iter().map(|range| (range.start(), range.end() - 1)));
    let extensions = Ranges::new(message.extension_range.iter().map(|range| (range.start(), range.end() - 1)));
    let members = message.field.iter().map(|field| (field.name(), field.number()));
    check_members(full_name, members, &message.reserved_name, false, |number| {
        reserved.contains(number) || extensions.contains(number) || is_internal(number)
    })
}

/// Checks an enum's values, and keeps only the option that says what they may be.
pub(super) fn check_enum(definition: &mut EnumDescriptorProto, scope: &str, is_proto3: bool) -> Result<(), Fault> {
    restore_reserved(&mut definition.reserved_name);
    let full_name = format!("{scope}.{}", definition.name());
    let allow_alias = flag(&definition.options.take().unwrap_or_default().uninterpreted_option, "allow_alias")?;
    definition.options = allow_alias.map(|_| EnumOptions { allow_alias, ..EnumOptions::default() });
    definition.value.iter_mut().for_each(|value| value.options = None);
    if is_proto3 && definition.value.first().is_some_and(|first| first.number() != 0) {
        return Err(Fault::new(format!("{}: in proto3 an enum's first value must be 0", &full_name[1..])));
    }
    let reserved = Ranges::new(definition.reserved_range.iter().map(|range| (range.start(), range.end())));
    let members = definition.value.iter().map(|value| (value.name(), value.number()));
    check_members(&full_name, members, &definition.reserved_name, allow_alias == Some(true), |number| {
        reserved.contains(number)
    })
}

fn restore_reserved(names: &mut Vec<String>) {
    names.iter_mut().for_each(|name| *name = name.strip_prefix(RESERVED_PREFIX).unwrap_or(name).to_owned());
    names.retain(|name| !name.is_empty());
}

/// `owner` is a full name with its leading dot.
fn check_members<'a>(
    owner: &str,
    members: impl Iterator<Item = (&'a str, i32)>,
    reserved_names: &[String],
    allows_aliases: bool,
    is_reserved: impl Fn(i32) -> bool,
) -> Result<(), Fault> {
    let reserved_names: HashSet<_> = reserved_names.iter().map(String::as_str).collect();
    let (mut names, mut numbers) = (HashSet::new(), HashSet::new());
    for ((name, number), index) in members.zip(0..) {
        let cause = match () {
            () if !names.insert(name) => "the name is used twice".into(),
            () if reserved_names.contains(name) => "the name is reserved".into(),
            () if !numbers.insert(number) && !allows_aliases => format!("the number {number} is used twice"),
            () if is_reserved(number) => format!("the number {number} is reserved"),
            () => continue,
        };
        return Err(Fault::new(format!("{}.{name}: {cause}", &owner[1..])).within(&[path::MEMBERS, index]));
    }
    Ok(())
}
