//! The tables that a release wrote, under `corpus/stored`. They are never written again.

use std::fs;

use zeroparser_corpus::wire::{delimited, records};
use zeroparser_corpus::{DAMAGED_ORDERS, ORDERS, SHOP, path};

use crate::support::Yard;

/// The sample was landed from the first six damaged orders, and from three files of two orders each, one of them in
/// gzip. Those files are gone, so the ones here are taken for them by their fingerprints.
#[test]
fn a_run_goes_on_from_the_stored_positions() {
    let (yard, sample) = (Yard::new(), path("stored/1/delta"));
    for file in yard.files(sample.to_str().unwrap(), "") {
        yard.write(file.strip_prefix(&sample).unwrap().to_str().unwrap(), fs::read(&file).unwrap());
    }
    let ids = || yard.column("orders", "id");
    assert_eq!(ids(), Vec::from_iter([1001, 1002, 1003, 1005, 1006].into_iter().chain(1101..=1106)));

    yard.write("shop.proto", SHOP.source.replace("total_cents", "total"));
    yard.write("in/a", DAMAGED_ORDERS.bytes);
    for (name, orders) in [("in/b", 100..102), ("in/c", 102..104), ("in/d", 104..107)] {
        yard.write(name, delimited(&records(ORDERS.bytes)[orders]));
    }
    yard.run("files in -s shop.proto --table orders --rejects rejects");
    yard.run("optimize orders");
    yard.run("vacuum orders --retain 0s --force");
    assert_eq!(ids(), Vec::from_iter((1001..=1020).filter(|id| ![1004, 1008].contains(id)).chain(1101..=1107)));
    assert_eq!(yard.column("rejects", "record"), [3, 7]);
    assert!(yard.rows("orders").iter().all(|row| row["total_cents"].is_i64() && row["placed_at_date"].is_string()));
}
