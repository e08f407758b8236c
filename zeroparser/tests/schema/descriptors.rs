//! Descriptors as other tools hand them over, sound or broken.

use prost::Message;
use prost_types::field_descriptor_proto::{Label, Type};
use prost_types::{DescriptorProto, FieldDescriptorProto, FileDescriptorProto, FileDescriptorSet};
use zeroparser::SchemaErrorKind::{Invalid, Limit, NotFound};
use zeroparser::internal::WellKnownType;
use zeroparser::{JsonParser, JsonPrinter, Kind, Schema};
use zeroparser_corpus::{CLOSED, EDGE_SCHEMAS, EDITION, Generator, LEGACY, OPEN};

use crate::{assert_refused, compile, field, outline};

fn set_of(text: &str) -> FileDescriptorSet {
    FileDescriptorSet::decode(&compile(text).to_descriptor_set()[..]).unwrap()
}

#[test]
fn proto2_and_proto3_have_their_own_rules() {
    let [open, closed, legacy] =
        [OPEN, CLOSED, LEGACY].map(|files| Schema::from_descriptor_set(files.descriptor_set).unwrap());
    assert!(!field(&open, "Open.i32").has_presence() && field(&closed, "Closed.answer").has_presence());
    assert!(field(&open, "Open.text").checks_utf8() && !field(&closed, "Closed.text").checks_utf8());
    assert!(!field(&open, "Open.color").is_closed_enum() && field(&closed, "Closed.level").is_closed_enum());
    assert!(field(&open, "Open.i32s").is_packed() && !field(&closed, "Closed.levels").is_packed());
    assert!(field(&closed, "Closed.packed").is_packed() && field(&closed, "Closed.id").is_required());
    assert!(field(&open, "Open.maybe").has_presence() && field(&open, "Open.maybe").oneof().is_none());
    assert_eq!(field(&open, "Open.one_int").oneof(), Some("choice"));
    assert_eq!(field(&open, "Open.color").enum_type().unwrap().name_of(1), Some("RED"));
    assert!(legacy.message("Bag").unwrap().is_message_set());
    let numbers: Vec<_> = closed.message("Closed").unwrap().fields().map(|field| field.number()).collect();
    assert_eq!(numbers, [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 100, 101, 102]);
}

#[test]
fn features_are_inherited_and_overridden() {
    let schema = Schema::from_descriptor_set(EDITION.descriptor_set).unwrap();
    let field = |name| field(&schema, &format!("Edition.{name}"));
    assert!(field("explicit").has_presence() && !field("implicit").has_presence() && field("id").is_required());
    assert!(field("shut").is_closed_enum() && !field("ajar").is_closed_enum());
    assert!(field("checked").checks_utf8() && !field("unchecked").checks_utf8() && !field("expanded").is_packed());
    assert_eq!([field("delimited").kind(), field("delimiteds").kind()], [Kind::Group; 2]);
    assert_eq!(outline(&Schema::from_descriptor_set(&schema.to_descriptor_set()).unwrap()), outline(&schema));
}

#[test]
fn editions_that_lost_their_features_are_refused() {
    let set = FileDescriptorSet::decode(EDITION.descriptor_set).unwrap();
    assert_refused(Schema::from_file_descriptor_set(&set), Invalid, "from its bytes");
}

#[test]
fn a_set_may_lack_googles_files_and_unused_imports_only() {
    let mut set = FileDescriptorSet::decode(OPEN.descriptor_set).unwrap();
    set.file.retain(|file| file.package() == "edge");
    set.file[0].dependency.push("options.proto".into());
    let schema = Schema::from_file_descriptor_set(&set).unwrap();
    assert_eq!(field(&schema, "Open.at").message_type().unwrap().well_known(), Some(WellKnownType::Timestamp));

    set.file[0].message_type[0].field[2].type_name = Some(".other.Part".into());
    assert_refused(
        Schema::from_file_descriptor_set(&set),
        NotFound,
        "\"options.proto\", so build it with protoc --include_imports",
    );
}

#[test]
fn a_bare_descriptor_loads() {
    let typed = |name: &str, number, type_name: &str| FieldDescriptorProto {
        name: Some(name.into()),
        number: Some(number),
        type_name: Some(type_name.into()),
        ..Default::default()
    };
    let id =
        FieldDescriptorProto { r#type: Some(Type::Int64.into()), proto3_optional: Some(true), ..typed("id", 1, "") };
    for (item, full_name) in [("Item", "Row"), ("Row.Item", "Row"), (".Row.Item", "Row"), (".a.b.Row.Item", "a.b.Row")]
    {
        let row = DescriptorProto {
            name: Some("Row".into()),
            field: vec![id.clone(), typed("item", 2, item), typed("at", 3, ".google.protobuf.Timestamp")],
            nested_type: vec![DescriptorProto { name: Some("Item".into()), ..Default::default() }],
            ..Default::default()
        };
        let schema = Schema::from_descriptor(&row).unwrap();
        assert_eq!(schema.sole_message().unwrap().full_name(), full_name);
        assert!(field(&schema, "Row.id").has_presence());
        assert_eq!(field(&schema, "Row.item").message_type().unwrap().name(), "Item");
    }
}

#[test]
fn broken_definitions_are_refused_by_name() {
    type Break = fn(&mut DescriptorProto);
    let sound =
        set_of("message M { map<int32, M> m = 1; oneof o { int32 a = 2; } optional E e = 3; enum E { X = 0; } }");
    let breaks: [(Break, &str); 17] = [
        (|m| m.field[1].number = Some(1), "M.m and M.a both have number 1"),
        (|m| m.field[1].number = Some(0), "M.a: number 0"),
        (|m| m.field[1].number = Some(1 << 29), "M.a: number 536870912"),
        (|m| m.field[1].name = Some("m".into()), "M.m: the name is used twice"),
        (|m| m.field[1].name = Some("\x1b[2J".into()), "\"\\u{1b}[2J\" is not a valid name"),
        (|m| m.field[1].oneof_index = Some(-1), "its oneof doesn't exist"),
        (|m| m.field[1].set_label(Label::Repeated), "a oneof member can't be repeated"),
        (|m| m.field[1].r#type = Some(19), "no valid type"),
        (|m| m.field[1].default_value = Some("2147483648".into()), "its default"),
        (|m| m.field[2].set_type(Type::Message), "not the kind of type"),
        (|m| m.field[0].set_label(Label::Optional), "only a map"),
        (|m| m.nested_type[0].field.truncate(1), "a map entry"),
        (|m| m.nested_type[0].field[0].set_type(Type::Float), "a map entry"),
        (|m| m.nested_type[0].field[1].set_label(Label::Repeated), "a map entry"),
        (|m| m.enum_type[0].value.clear(), "at least one value"),
        (|m| m.enum_type[0].name = Some("MEntry".into()), "already defined"),
        (|m| m.options.get_or_insert_default().message_set_wire_format = Some(true), "a MessageSet"),
    ];
    for (damage, words) in breaks {
        let mut set = sound.clone();
        damage(&mut set.file[0].message_type[0]);
        assert_refused(Schema::from_file_descriptor_set(&set), Invalid, words);
    }
}

#[test]
fn limits_stop_deep_nesting_and_long_names() {
    let named = |name: &str| DescriptorProto { name: Some(name.into()), ..Default::default() };
    let deep = (0..1000).fold(named("M"), |inner, _| DescriptorProto { nested_type: vec![inner], ..named("M") });
    assert_refused(Schema::from_descriptor(&deep), Limit, "nest deeper");
    let file = FileDescriptorProto { message_type: vec![named(&"M".repeat(5000))], ..Default::default() };
    assert_refused(Schema::from_file_descriptor_set(&FileDescriptorSet { file: vec![file] }), Limit, "1024 bytes");

    let wrap = |body: Vec<u8>, number| {
        let mut field = Vec::new();
        prost::encoding::bytes::encode(number, &body, &mut field);
        field
    };
    let set = std::iter::repeat_n(3, 1000).chain([4, 1]).fold(Vec::new(), wrap);
    assert_refused(Schema::from_descriptor_set(&set), Invalid, "recursion limit");
}

#[test]
fn a_namesake_of_a_well_known_type_is_a_plain_message() {
    let schema = compile(
        "syntax = 'proto3'; package google.protobuf;
         message Timestamp { string seconds = 1; int32 nanos = 2; }
         message Duration { int64 seconds = 1; int32 nanos = 2; }
         message Struct { map<string, Value> fields = 1; }
         message Value { int32 other = 1; }",
    );
    let known: Vec<_> = schema.messages().map(|message| message.well_known()).collect();
    assert_eq!(known, [None, Some(WellKnownType::Duration), None, None]);
}

#[test]
fn a_damaged_set_is_refused_or_safe_to_use() {
    let mut random = fastrand::Rng::with_seed(1);
    let (mut refused, mut printed) = (0, 0);
    for files in EDGE_SCHEMAS {
        let records = Generator::new(files.descriptor_set, files.message, 1).records(8, 0.0);
        for _ in 0..400 {
            let mut bytes = files.descriptor_set.to_vec();
            // Small values are the numbers, labels, types and indexes.
            let small: Vec<_> = (0..bytes.len()).filter(|&at| bytes[at] < 19).collect();
            bytes[small[random.usize(..small.len())]] = random.u8(..19);
            let Ok(message) = Schema::from_descriptor_set(&bytes).and_then(|schema| schema.message(files.message))
            else {
                refused += 1;
                continue;
            };
            let mut printer = JsonPrinter::new(&message);
            for record in &records {
                let mut json = Vec::new();
                if printer.print(record, &mut json).is_ok() {
                    printed += usize::from(JsonParser::new(&message).parse(&json, &mut Vec::new()).is_ok());
                }
            }
        }
    }
    assert!(refused > 100 && printed > 100, "{refused} refused, {printed} printed");
}
