//! The little of a descriptor set that the generator needs. `prost-types` would drop `features`.

use std::collections::HashMap;

use prost::Message;

/// `FeatureSet.MessageEncoding.DELIMITED`
const DELIMITED: i32 = 2;

#[derive(Message)]
struct FileSet {
    #[prost(message, repeated, tag = "1")]
    files: Vec<File>,
}

#[derive(Message)]
struct File {
    #[prost(string, tag = "2")]
    package: String,
    #[prost(message, repeated, tag = "4")]
    messages: Vec<Definition>,
    #[prost(message, repeated, tag = "7")]
    extensions: Vec<Field>,
}

#[derive(Message)]
struct Definition {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(message, repeated, tag = "2")]
    fields: Vec<Field>,
    #[prost(message, repeated, tag = "3")]
    nested: Vec<Definition>,
    #[prost(message, repeated, tag = "6")]
    extensions: Vec<Field>,
    #[prost(message, tag = "7")]
    options: Option<MessageOptions>,
}

#[derive(Message)]
struct MessageOptions {
    #[prost(bool, tag = "1")]
    message_set: bool,
    #[prost(bool, tag = "7")]
    map_entry: bool,
}

#[derive(Message)]
pub struct Field {
    #[prost(string, tag = "2")]
    extendee: String,
    #[prost(uint32, tag = "3")]
    pub number: u32,
    #[prost(int32, tag = "4")]
    label: i32,
    /// A value of `FieldDescriptorProto.Type`.
    #[prost(int32, tag = "5")]
    pub kind: i32,
    #[prost(string, tag = "6")]
    pub type_name: String,
    #[prost(message, tag = "8")]
    options: Option<FieldOptions>,
}

#[derive(Message)]
struct FieldOptions {
    #[prost(message, tag = "21")]
    features: Option<Features>,
}

#[derive(Message)]
struct Features {
    #[prost(int32, tag = "5")]
    message_encoding: i32,
}

impl Field {
    pub fn is_repeated(&self) -> bool {
        self.label == 3
    }

    /// Whether the field itself asks for group encoding. A file's default is not followed.
    pub fn is_delimited(&self) -> bool {
        let features = self.options.as_ref().and_then(|options| options.features.as_ref());
        features.is_some_and(|features| features.message_encoding == DELIMITED)
    }
}

/// A message's fields and extensions.
#[derive(Debug, Default)]
pub struct Shape {
    pub fields: Vec<Field>,
    pub is_map_entry: bool,
    pub is_message_set: bool,
}

/// Shapes by full name, with a leading dot.
pub type Shapes = HashMap<String, Shape>;

pub fn shapes(descriptor_set: &[u8]) -> Shapes {
    let mut shapes = Shapes::new();
    for file in FileSet::decode(descriptor_set).expect("a descriptor set").files {
        let scope = if file.package.is_empty() { String::new() } else { format!(".{}", file.package) };
        add_scope(&mut shapes, &scope, file.messages, file.extensions);
    }
    shapes
}

fn add_scope(shapes: &mut Shapes, scope: &str, messages: Vec<Definition>, extensions: Vec<Field>) {
    for extension in extensions {
        shapes.entry(extension.extendee.clone()).or_default().fields.push(extension);
    }
    for message in messages {
        let name = format!("{scope}.{}", message.name);
        let options = message.options.unwrap_or_default();
        let shape = shapes.entry(name.clone()).or_default();
        shape.fields.extend(message.fields);
        (shape.is_map_entry, shape.is_message_set) = (options.map_entry, options.message_set);
        add_scope(shapes, &name, message.nested, message.extensions);
    }
}
