use zeroparser::Parser;
use zeroparser::internal::write_message;
use zeroparser_corpus::{SCHEMAS, cases, difference};

use crate::fields::fields;
use crate::{message_type, random_records};

fn rewritten(parser: &mut Parser, record: &[u8]) -> Option<Vec<u8>> {
    let mut out = Vec::new();
    write_message(parser.parse(record).ok()?, &mut out);
    Some(out)
}

#[test]
fn a_rewritten_edge_case_has_googles_fields_in_no_more_bytes() {
    for case in cases() {
        let (Some(expected), Some(canonical)) = (&case.fields, &case.canonical) else { continue };
        let mut parser = Parser::new(&message_type(case.schema));
        let record = rewritten(&mut parser, &case.record).unwrap();
        assert_eq!(difference(expected, &fields(parser.parse(&record).unwrap())), None, "{case}");
        assert!(record.len() <= canonical.len(), "{case}");
    }
}

#[test]
fn rewriting_changes_no_field() {
    for files in SCHEMAS {
        let mut parser = Parser::new(&message_type(files));
        for record in random_records(files) {
            let Some(again) = rewritten(&mut parser, &record) else { continue };
            let before = fields(parser.parse(&record).unwrap());
            assert_eq!(difference(&before, &fields(parser.parse(&again).unwrap())), None, "{record:02x?}");
        }
    }
}
