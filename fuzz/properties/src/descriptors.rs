//! Properties of loading a schema.

use arbitrary::{Result, Unstructured};
use zeroparser::{JsonParser, JsonPrinter, Parser, Schema};
use zeroparser_corpus::SCHEMAS;

use crate::describe::describe;
use crate::records::{damage, noise, record};
use crate::tables::Decoded;
use crate::{options, schemas};

pub fn loading(input: &mut Unstructured) -> Result<()> {
    let source = input.int_in_range(0..=7)?;
    let mut bytes = match source {
        0 => input.choose(&SCHEMAS)?.source.into(),
        1 => noise(input, 1000)?,
        2 => input.choose(&SCHEMAS)?.descriptor_set.into(),
        _ => schemas::descriptor_set(input)?,
    };
    if source == 0 || input.ratio(1, 4)? {
        damage(input, &mut bytes)?;
    } else if !bytes.is_empty() {
        // A changed byte often keeps the lengths right, and so reaches the linker.
        for _ in 0..input.int_in_range(1..=3)? {
            let at = bytes.len() - 1 - input.choose_index(bytes.len().min(2000))?;
            bytes[at] = if input.arbitrary()? { input.arbitrary()? } else { bytes[at] ^ input.int_in_range(1..=3)? };
        }
    }
    let loaded = match source {
        0 => Schema::from_sources([("made.proto", &bytes)]),
        _ => Schema::from_descriptor_set(&bytes),
    };
    let Ok(schema) = loaded else { return Ok(()) };

    let names = |schema: &Schema| schema.messages().map(|message| message.full_name().to_owned()).collect::<Vec<_>>();
    let saved = Schema::from_descriptor_set(&schema.to_descriptor_set()).expect("a saved schema loads");
    assert_eq!(names(&saved), names(&schema));

    let messages: Vec<_> = schema.messages().collect();
    for message in messages.iter().rev().take(4) {
        let (record, mut text) = (record(input, message)?, Vec::new());
        Parser::new(message).parse(&record).map(describe).ok();
        if JsonPrinter::new(message).print(&record, &mut text).is_ok() {
            JsonParser::new(message).parse(&text, &mut Vec::new()).ok();
        }
        Decoded::new(&options::any(input, message)?.0, &[record]);
    }
    Ok(())
}
