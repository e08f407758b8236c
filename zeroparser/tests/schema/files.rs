//! Files and folders on disk.

use std::fs;

use tempfile::TempDir;
use zeroparser::SchemaErrorKind::{Invalid, NotFound};
use zeroparser::{Schema, SchemaError};
use zeroparser_corpus::{FLEET, SHOP};

use crate::{assert_refused, field, outline};

const ORDER: &str = "package acme; import 'acme/base/money.proto'; message Order { optional Money total = 1; }";
const MONEY: &str = "package acme; message Money { optional int64 cents = 1; }";

fn tree(files: &[(&str, &str)]) -> TempDir {
    let root = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = root.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    root
}

fn load(root: &TempDir, paths: &[&str], import_paths: &[&str]) -> Result<Schema, SchemaError> {
    let under = |name: &&str| root.path().join(name);
    Schema::from_paths(paths.iter().map(under), import_paths.iter().map(under))
}

#[test]
fn a_tree_loads_however_it_is_named() {
    let (order, money) = ("protos/acme/shop/order.proto", "protos/acme/base/money.proto");
    let root = tree(&[(order, ORDER), (money, MONEY), ("protos/notes.txt", "?"), ("protos/._order.proto", "\0")]);
    let ways: [(&[&str], &[&str]); 8] = [
        (&[order], &[]),
        (&[order], &["protos"]),
        (&[money, order, order], &[]),
        (&["protos/acme/base/../shop/order.proto", money], &["protos/acme"]),
        (&["protos"], &[]),
        (&[""], &[]),
        (&["protos/acme/shop"], &[]),
        (&["protos/acme", order], &[]),
    ];
    for (paths, import_paths) in ways {
        let schema = load(&root, paths, import_paths).unwrap();
        assert_eq!(schema.messages().len(), 2, "{paths:?}");
        assert_eq!(schema.sole_message().unwrap().full_name(), "acme.Order", "{paths:?}");
    }
}

#[test]
fn import_paths_come_before_neighbours() {
    let other = "package acme; message Money { optional int64 cents = 7; }";
    let root =
        tree(&[("order.proto", ORDER), ("acme/base/money.proto", MONEY), ("vendor/acme/base/money.proto", other)]);
    assert_eq!(field(&load(&root, &["order.proto"], &[]).unwrap(), "Money.cents").number(), 1);
    assert_eq!(field(&load(&root, &["order.proto"], &["vendor"]).unwrap(), "Money.cents").number(), 7);
}

#[test]
fn files_copied_out_of_their_tree_find_each_other() {
    let root = tree(&[("flat/order.proto", ORDER), ("flat/money.proto", MONEY)]);
    assert_eq!(load(&root, &["flat"], &[]).unwrap().messages().len(), 2);
    assert_refused(
        load(&root, &["flat/order.proto"], &[]),
        NotFound,
        "order.proto:1:22: import \"acme/base/money.proto\"",
    );
}

#[test]
fn files_of_one_name_in_different_folders_stay_apart() {
    let root = tree(&[
        ("a/main.proto", "import 'types.proto'; message MainA { optional A a = 1; }"),
        ("a/types.proto", "message A {}"),
        ("b/main.proto", "import 'types.proto'; message MainB { optional B b = 1; }"),
        ("b/types.proto", "message B {}"),
    ]);
    assert_eq!(load(&root, &["a/types.proto", "b/types.proto"], &[]).unwrap().messages().len(), 2);
    assert_eq!(load(&root, &[""], &[]).unwrap().messages().len(), 4);
}

#[test]
fn a_file_may_be_imported_by_two_names() {
    let root = tree(&[
        ("acme/shop/order.proto", ORDER),
        ("acme/base/money.proto", MONEY),
        ("acme/base/price.proto", "package acme; import 'money.proto'; message Price { optional Money net = 1; }"),
    ]);
    assert_eq!(load(&root, &[""], &[]).unwrap().messages().len(), 3);
}

#[test]
fn sets_and_text_combine() {
    let schema = Schema::from_paths([SHOP.descriptor_set_path(), FLEET.proto_path(), SHOP.descriptor_set_path()], []);
    let apart = [SHOP, FLEET].map(|files| outline(&Schema::from_descriptor_set(files.descriptor_set).unwrap()));
    assert_eq!(outline(&schema.unwrap()), apart.concat());
}

#[test]
fn wrong_paths_are_named() {
    let root =
        tree(&[("empty/readme", ""), ("capture.pb", "\x08\x01\x12"), ("bad.PROTO", "message {"), ("m.proto", MONEY)]);
    assert_refused(load(&root, &["absent.proto"], &[]), NotFound, "absent.proto");
    assert_refused(load(&root, &["m.proto"], &["absent"]), NotFound, "absent");
    assert_refused(load(&root, &["empty"], &[]), NotFound, "has no .proto files");
    assert_refused(load(&root, &["capture.pb"], &[]), Invalid, "capture.pb: not a descriptor set");
    assert_refused(
        load(&root, &["bad.PROTO"], &[]),
        Invalid,
        &format!("{}:1:9", root.path().join("bad.PROTO").display()),
    );
}

#[cfg(unix)]
#[test]
fn a_link_to_an_enclosing_folder_is_followed_once() {
    let root = tree(&[("a/m.proto", MONEY)]);
    std::os::unix::fs::symlink(root.path(), root.path().join("a/loop")).unwrap();
    assert_eq!(load(&root, &[""], &[]).unwrap().messages().len(), 1);
}
