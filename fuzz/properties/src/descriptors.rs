//! Properties of loading a schema.

use arbitrary::{Result, Unstructured};
use zeroparser::{JsonParser, JsonPrinter, Parser, Schema, TextParser, TextPrinter};

use crate::decoded::Decoded;
use crate::describe::describe;
use crate::pool::Pool;
use crate::records::{damage, record};
use crate::{Met, options, schemas};

pub fn descriptors(input: &mut Unstructured, met: &mut Met) -> Result<()> {
    thread_local!(static SETS: Pool<Vec<u8>> = const { Pool::new(|input| schemas::descriptor_set(input).map(Some)) });
    let property = |set: &mut Vec<u8>, input: &mut Unstructured| {
        let mut bytes = set.clone();
        if input.ratio(1, 4)? {
            damage(input, &mut bytes)?;
        } else {
            // A changed byte often keeps the lengths right, and so reaches the linker.
            for _ in 0..*input.choose(&[1, 1, 1, 3])? {
                let at = input.choose_index(bytes.len())?;
                bytes[at] =
                    if input.arbitrary()? { input.arbitrary()? } else { bytes[at] ^ input.int_in_range(1..=3)? };
            }
        }
        works(Schema::from_descriptor_set(&bytes).ok(), input, met)
    };
    SETS.with(|pool| pool.with(input, property))
}

const TYPES: [&str; 10] = ["int32", "string", "bytes", "double", "M", ".p.M", "E", "N", "M.N", "map"];
const OPTIONS: [&str; 8] = [
    "",
    "",
    "",
    "[packed = true]",
    "[default = -inf]",
    "[default = '\\x41' \"b\", json_name = 'j']",
    "[default = A]",
    "[(a.b).c = { d: [1, -x] e { f: '}' } }]",
];
const STATEMENTS: [&str; 10] = [
    "message N { optional N n = 1; }",
    "enum E { option allow_alias = true; A = 0; B = 0; reserved 5 to max; }",
    "reserved 'r', '_r'; reserved 50, 600000000;",
    "extensions 100 to 199, 300 [verification = UNVERIFIED];",
    "extend M { repeated int32 x = 100; }",
    "oneof o { int32 a = 60; M b = 61; }",
    "map<string, M> m = 62;",
    "optional group G = 63 { optional G g = 1; }",
    "option (a) = 99999999999999999999;",
    "/* a */ // b\n;",
];
const HEADS: [&str; 5] = [
    "",
    "syntax = 'proto3';",
    "import 'absent' '.proto';",
    "import public 'google/type/date.proto';",
    "service S { rpc R(M) returns (stream M) { option (a) = {}; } }",
];

pub fn proto(input: &mut Unstructured, met: &mut Met) -> Result<()> {
    let mut text = format!("{} package p; enum E {{ A = 0; }} message M {{", input.choose(&HEADS)?);
    for number in 1..=input.int_in_range(0..=5)? {
        if input.arbitrary()? {
            text += input.choose(&STATEMENTS)?;
        } else {
            let (label, kind) = (input.choose(&["optional", "repeated"])?, input.choose(&TYPES)?);
            text += &format!("{label} {kind} f{number} = {number} {};", input.choose(&OPTIONS)?);
        }
    }
    let mut text = (text + "}").into_bytes();
    if input.arbitrary()? {
        damage(input, &mut text)?;
    }
    works(Schema::from_sources([("made.proto", &text)]).ok(), input, met)
}

/// A schema that loaded saves, loads again and can be used.
fn works(loaded: Option<Schema>, input: &mut Unstructured, met: &mut Met) -> Result<()> {
    met.count(loaded.is_some());
    let Some(schema) = loaded else { return Ok(()) };
    let messages: Vec<_> = schema.messages().collect();
    let message = input.choose(&messages)?;
    let (mut text, mut wire) = (Vec::new(), Vec::new());
    // Each use costs about as much as loading, so an input tries one.
    match input.int_in_range(0..=4)? {
        0 => {
            let saved = Schema::from_descriptor_set(&schema.to_descriptor_set()).expect("a saved schema loads");
            let names = |message: &zeroparser::MessageType| {
                message.fields().map(|field| format!("{field:?}")).collect::<Vec<_>>()
            };
            assert_eq!(names(&saved.message(message.full_name()).expect("it has the message")), names(message));
        }
        1 => _ = Parser::new(message).parse(&record(input, message)?).map(describe),
        2 if JsonPrinter::new(message).print(&record(input, message)?, &mut text).is_ok() => {
            JsonParser::new(message).parse(&text, &mut wire).ok();
        }
        3 if TextPrinter::new(message).print(&record(input, message)?, &mut text).is_ok() => {
            TextParser::new(message).parse(&text, &mut wire).ok();
        }
        4 if let Ok(mut decoder) = options::any(input, message)?.0.build() => {
            Decoded::new(&mut decoder, &[record(input, message)?]);
        }
        _ => {}
    }
    Ok(())
}
