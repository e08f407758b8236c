//! The parts of `descriptor.proto` that decide how records decode.
//!
//! `prost-types` drops `edition` and `features`, so descriptors are read into these structs.

use prost::Message;

#[derive(Message)]
pub(super) struct FileSet {
    /// Each file stays encoded, so that it can be handed back with nothing lost.
    #[prost(bytes = "vec", repeated, tag = "1")]
    pub files: Vec<Vec<u8>>,
}

#[derive(Message, PartialEq)]
pub(super) struct FileProto {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(string, tag = "2")]
    pub package: String,
    #[prost(string, repeated, tag = "3")]
    pub imports: Vec<String>,
    #[prost(message, repeated, tag = "4")]
    pub messages: Vec<MessageProto>,
    #[prost(message, repeated, tag = "5")]
    pub enums: Vec<EnumProto>,
    #[prost(message, repeated, tag = "7")]
    pub extensions: Vec<FieldProto>,
    #[prost(message, required, tag = "8")]
    pub options: FileOptions,
    #[prost(string, tag = "12")]
    pub syntax: String,
    #[prost(int32, tag = "14")]
    pub edition: i32,
}

#[derive(Message, PartialEq)]
pub(super) struct MessageProto {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(message, repeated, tag = "2")]
    pub fields: Vec<FieldProto>,
    #[prost(message, repeated, tag = "3")]
    pub messages: Vec<MessageProto>,
    #[prost(message, repeated, tag = "4")]
    pub enums: Vec<EnumProto>,
    #[prost(message, repeated, tag = "6")]
    pub extensions: Vec<FieldProto>,
    #[prost(message, required, tag = "7")]
    pub options: MessageOptions,
    #[prost(message, repeated, tag = "8")]
    pub oneofs: Vec<OneofProto>,
    #[prost(bytes = "vec", repeated, tag = "10")]
    pub reserved_names: Vec<Vec<u8>>,
}

#[derive(Message, PartialEq)]
pub(super) struct FieldProto {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(string, tag = "2")]
    pub extendee: String,
    #[prost(int32, tag = "3")]
    pub number: i32,
    #[prost(int32, tag = "4")]
    pub label: i32,
    #[prost(int32, tag = "5")]
    pub kind: i32,
    #[prost(string, tag = "6")]
    pub type_name: String,
    /// Bytes, because the default of a proto2 string needn't be UTF-8.
    #[prost(bytes = "vec", optional, tag = "7")]
    pub default_value: Option<Vec<u8>>,
    #[prost(message, required, tag = "8")]
    pub options: FieldOptions,
    #[prost(int32, optional, tag = "9")]
    pub oneof_index: Option<i32>,
    #[prost(string, optional, tag = "10")]
    pub json_name: Option<String>,
    #[prost(bool, tag = "17")]
    pub proto3_optional: bool,
}

#[derive(Message, PartialEq)]
pub(super) struct OneofProto {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(message, required, tag = "2")]
    pub options: OneofOptions,
}

#[derive(Message, PartialEq)]
pub(super) struct EnumProto {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(message, repeated, tag = "2")]
    pub values: Vec<EnumValueProto>,
    #[prost(message, required, tag = "3")]
    pub options: EnumOptions,
}

#[derive(Message, PartialEq)]
pub(super) struct EnumValueProto {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(int32, tag = "2")]
    pub number: i32,
}

#[derive(Message, PartialEq)]
pub(super) struct FileOptions {
    #[prost(message, required, tag = "50")]
    pub features: FeatureSet,
}

#[derive(Message, PartialEq)]
pub(super) struct MessageOptions {
    #[prost(bool, tag = "1")]
    pub message_set_wire_format: bool,
    #[prost(bool, tag = "7")]
    pub map_entry: bool,
    #[prost(message, required, tag = "12")]
    pub features: FeatureSet,
}

#[derive(Message, PartialEq)]
pub(super) struct FieldOptions {
    #[prost(bool, optional, tag = "2")]
    pub packed: Option<bool>,
    #[prost(message, required, tag = "21")]
    pub features: FeatureSet,
}

#[derive(Message, PartialEq)]
pub(super) struct OneofOptions {
    #[prost(message, required, tag = "1")]
    pub features: FeatureSet,
}

#[derive(Message, PartialEq)]
pub(super) struct EnumOptions {
    #[prost(message, required, tag = "7")]
    pub features: FeatureSet,
}

/// Zero stands for a feature that is inherited.
#[derive(Message, PartialEq)]
pub(super) struct FeatureSet {
    #[prost(int32, tag = "1")]
    pub field_presence: i32,
    #[prost(int32, tag = "2")]
    pub enum_type: i32,
    #[prost(int32, tag = "3")]
    pub repeated_field_encoding: i32,
    #[prost(int32, tag = "4")]
    pub utf8_validation: i32,
    #[prost(int32, tag = "5")]
    pub message_encoding: i32,
}
