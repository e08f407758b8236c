//! The corpus's records against the JSON that Google's runtime gives them.

use zeroparser::ErrorKind;
use zeroparser_corpus::{FEED, Generator, SCHEMAS, cases, difference};

use crate::{message_of, parse, print};

#[test]
fn edge_cases_print_as_google_prints_them() {
    for case in cases() {
        let printed = print(&message_of(case.schema), &case.record);
        match (&case.json, printed) {
            (Some(expected), Ok(text)) => {
                assert_eq!(difference(expected, &serde_json::from_str(&text).unwrap()), None, "{}", case.name);
            }
            (None, Err(error)) => assert_eq!(error.kind() == ErrorKind::Unrepresentable, case.valid, "{}", case.name),
            (expected, printed) => panic!("{}: expected {expected:?}, got {printed:?}", case.name),
        }
    }
}

#[test]
fn googles_json_of_the_edge_cases_reads_back() {
    for case in cases() {
        let (Some(json), message) = (&case.json, message_of(case.schema)) else { continue };
        match parse(&message, &json.to_string()) {
            Ok(wire) => {
                let printed = serde_json::from_str(&print(&message, &wire).unwrap()).unwrap();
                assert_eq!((difference(json, &printed), case.missing.len()), (None, 0), "{}", case.name);
            }
            Err(error) => assert!(
                error.kind() == ErrorKind::MissingRequired && !case.missing.is_empty(),
                "{}: {error}",
                case.name
            ),
        }
    }
}

#[test]
fn a_feed_with_extensions_prints_as_google_prints_it() {
    let printed = print(&message_of(FEED.schema), FEED.bytes).unwrap();
    assert_eq!(difference(&FEED.json()[0], &serde_json::from_str(&printed).unwrap()), None);
}

#[test]
fn whatever_prints_reads_back_to_the_same_text() {
    for files in SCHEMAS {
        let (message, mut read_back) = (message_of(files), 0);
        for record in Generator::new(files.descriptor_set, files.message, 1).records(300, 0.2) {
            let Ok(json) = print(&message, &record) else { continue };
            assert!(!json.contains(char::is_control), "{json:?}");
            match parse(&message, &json) {
                Ok(wire) => {
                    assert_eq!(print(&message, &wire).unwrap(), json);
                    read_back += 1;
                }
                Err(error) => assert_eq!(error.kind(), ErrorKind::MissingRequired, "{json}: {error}"),
            }
        }
        assert!(read_back > 10, "{}: {read_back}", files.message);
    }
}
