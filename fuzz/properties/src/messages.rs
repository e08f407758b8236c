//! Properties of the parser and of ProtoJSON.

use arbitrary::{Result, Unstructured};
use zeroparser::{ErrorKind, JsonParser, JsonPrinter, Parser, Validator};

use crate::describe::{describe, describe_value};
use crate::records::{damage, noise, record, records};
use crate::texts::changes;
use crate::{Met, schemas};

pub fn parser(input: &mut Unstructured, met: &mut Met) -> Result<()> {
    let message = schemas::pooled(input)?;
    let depth = *input.choose(&[100, 100, 3, 1, 0])?;
    let new_parser = || Parser::new(&message).with_max_depth(depth);
    let (mut parser, mut valid) = (new_parser(), Vec::new());
    let mut validator = Validator::new(&message).with_max_depth(depth);
    for record in records(input, &message)? {
        let verdict = parser.check(&record);
        met.count(verdict.is_ok());
        let faults = validator.validate(&record).err().unwrap_or_default();
        assert_eq!(verdict.is_ok(), faults.iter().all(|fault| fault.kind() == ErrorKind::MissingRequired));
        match parser.parse(&record) {
            Ok(parsed) => {
                verdict.expect("the checker accepts what the parser does");
                for (field, value) in parsed.fields() {
                    assert_eq!(parsed.get(&field.to_field()).map(describe_value), Some(describe_value(value)));
                }
                let fresh = describe(new_parser().parse(&record).expect("a new parser accepts it too"));
                assert_eq!(describe(parsed), fresh, "an earlier record shows in this one");
                valid.extend(record);
            }
            Err(error) => {
                verdict.expect_err("the checker refuses what the parser does");
                assert!(error.offset().is_some_and(|offset| offset <= record.len()), "misplaced: {error}");
            }
        }
    }
    describe(parser.parse(&valid).expect("valid records join into a valid record"));
    Ok(())
}

pub fn json(input: &mut Unstructured, met: &mut Met) -> Result<()> {
    let message = schemas::pooled(input)?;
    let (parser, mut printer) = (Parser::new(&message), JsonPrinter::new(&message));
    let reader = JsonParser::new(&message).with_ignore_unknown(input.arbitrary()?);
    let (mut changes, record) = (changes(input)?, record(input, &message)?);
    let mut text = Vec::new();
    let printed = printer.print(&record, &mut text);
    met.count(printed.is_ok());
    match printed {
        Ok(()) => {
            parser.check(&record).expect("only a valid record is printed");
            let shown = String::from_utf8(text.clone()).expect("JSON is UTF-8");
            let value: serde_json::Value = serde_json::from_str(&shown).expect("the output is JSON");
            let (mut wire, mut again) = (Vec::new(), Vec::new());
            match reader.parse(&text, &mut wire) {
                Ok(()) => {
                    printer.print(&wire, &mut again).expect("what was read prints");
                    assert_eq!(serde_json::from_slice::<serde_json::Value>(&again).ok(), Some(value));
                }
                Err(error) => assert_eq!(error.kind(), ErrorKind::MissingRequired, "{error} in {shown}"),
            }
        }
        Err(_) => {
            assert!(text.is_empty(), "a failed record left text behind");
            text = noise(input, 300)?;
        }
    }

    damage(&mut changes, &mut text)?;
    let mut wire = Vec::new();
    match reader.parse(&text, &mut wire) {
        Ok(()) => parser.check(&wire).expect("whatever is read is a valid record"),
        Err(_) => assert!(wire.is_empty(), "failed text left bytes behind"),
    }
    Ok(())
}
