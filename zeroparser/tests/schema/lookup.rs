//! Finding a message.

use zeroparser::Schema;
use zeroparser::SchemaErrorKind::{Ambiguous, NotFound};

use crate::{assert_refused, compile};

const TEXT: &str = "syntax = 'proto3'; package shop; import 'google/protobuf/struct.proto';
    message Order { map<string, string> tags = 1; message Item {} message Note {} }
    message Refund { message Item {} }
    message Value {}";

#[test]
fn names_may_be_full_or_short() {
    let schema = compile(TEXT);
    let full = |name| schema.message(name).unwrap().full_name().to_owned();
    assert_eq!(["shop.Order", ".shop.Order", "Order"].map(full), ["shop.Order"; 3]);
    assert_eq!(
        ["Refund.Item", "Value", "Struct"].map(full),
        ["shop.Refund.Item", "shop.Value", "google.protobuf.Struct"]
    );
    assert_refused(schema.message("Item"), Ambiguous, "shop.Order.Item, shop.Refund.Item");
    assert_refused(schema.message("ordre"), NotFound, "did you mean shop.Order?");
    assert_eq!(schema.message("Order").unwrap().schema(), schema);
}

#[test]
fn the_list_leaves_out_map_entries_and_googles_types() {
    let names: Vec<_> = compile(TEXT).messages().map(|message| message.name().to_owned()).collect();
    assert_eq!(names, ["Order", "Item", "Note", "Refund", "Item", "Value"]);
}

#[test]
fn the_sole_message_is_never_a_guess() {
    assert_eq!(compile("message A { message B {} }").sole_message().unwrap().name(), "A");
    assert_refused(compile(TEXT).sole_message(), Ambiguous, "shop.Order, shop.Refund, shop.Value");
    assert_refused(compile("enum E { A = 0; }").sole_message(), NotFound, "no messages");
    assert_refused(compile("").message("Order"), NotFound, "no messages");
}

#[test]
fn confluent_indexes_walk_the_main_file() {
    let schema = compile(TEXT);
    let at = |indexes: &[u32]| schema.message_at(indexes).map(|message| message.full_name().to_owned());
    assert_eq!(at(&[0]).unwrap(), "shop.Order");
    assert_eq!(at(&[0, 0]).unwrap(), "shop.Order.Item");
    assert_refused(at(&[0, 1]), Ambiguous, "shop.Order.Item, shop.Order.Note");
    assert_eq!(at(&[0, 2]).unwrap(), "shop.Order.Note");
    assert_eq!(at(&[1, 0]).unwrap(), "shop.Refund.Item");
    assert_refused(at(&[2, 0]), NotFound, "[2, 0]");
    let two = Schema::from_sources([("a.proto", "message A {}"), ("b.proto", "message B {}")]).unwrap();
    assert_refused(two.message_at(&[0]), Ambiguous, "a.proto, b.proto");
}
