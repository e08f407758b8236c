//! The files that need not be given: those that come with protoc, and those that other tools take as built in.
//!
//! They hold names, numbers and types only.

use std::collections::HashSet;

use super::source::{Source, package_of};

macro_rules! files {
    ($($folder:literal: $($stem:literal)+;)+) => {
        &[$($((
            concat!($folder, "/", $stem, ".proto"),
            include_str!(concat!("built_in/", $folder, "/", $stem, ".proto")),
        )),+),+]
    };
}

const FILES: &[(&str, &str)] = files! {
    "google/protobuf": "any" "api" "compiler/plugin" "descriptor" "duration" "empty" "field_mask" "source_context"
        "struct" "timestamp" "type" "wrappers";
    "google/type": "calendar_period" "color" "date" "datetime" "dayofweek" "decimal" "expr" "fraction" "interval"
        "latlng" "localized_text" "money" "month" "phone_number" "postal_address" "quaternion" "timeofday";
    "google/rpc": "code" "error_details" "http" "status";
    "google/api": "distribution" "http" "httpbody" "label" "launch_stage" "metric" "monitored_resource";
    "confluent": "meta" "type/decimal" "types/decimal";
};

fn text(name: &str) -> Option<&'static str> {
    Some(FILES.iter().find(|file| file.0 == name)?.1)
}

/// The package of the built-in file that is imported by this name.
pub(super) fn package(name: &str) -> Option<String> {
    text(name).map(package_of)
}

/// The built-in file that is imported by this name.
pub(super) fn source(name: &str) -> Option<Source> {
    Some(Source { is_built_in: true, ..Source::new(name, text(name)?.as_bytes()) })
}

pub(in crate::schema) fn comes_with_protoc(name: &str) -> bool {
    name.starts_with("google/protobuf/")
}

/// Adds the built-in files that `sources` import and lack, of those that are `wanted`.
pub(super) fn supply(sources: &mut Vec<Source>, wanted: impl Fn(&str) -> bool) {
    let mut names: HashSet<_> = sources.iter().map(|source| source.name.clone()).collect();
    let mut next = 0;
    while let Some(importer) = sources.get(next) {
        let lacking = importer.imports.iter().filter(|&name| wanted(name) && names.insert(name.clone()));
        let found: Vec<_> = lacking.filter_map(|name| source(name)).collect();
        sources.extend(found);
        next += 1;
    }
}
