//! A message as text that is equal exactly when messages are.

use zeroparser::{Message, Value};

/// Every field of `message`, unknown ones too, with floats as their bits and maps sorted.
pub fn describe(message: Message) -> String {
    let known = message.fields().map(|(field, value)| format!("{}: {}", field.number(), describe_value(value)));
    let unknown = message.unknown_fields().map(|field| format!("{field:?}"));
    format!("{{{}}}", known.chain(unknown).collect::<Vec<_>>().join(", "))
}

pub(crate) fn describe_value(value: Value) -> String {
    match value {
        Value::F32(real) => format!("{:#x}", real.to_bits()),
        Value::F64(real) => format!("{:#x}", real.to_bits()),
        Value::Message(message) => describe(message),
        Value::List(list) => format!("[{}]", list.iter().map(describe_value).collect::<Vec<_>>().join(", ")),
        Value::Map(map) => {
            let entry = |(key, value)| format!("{} => {}", describe_value(key), describe_value(value));
            let mut entries: Vec<_> = map.iter().map(entry).collect();
            entries.sort();
            format!("[{}]", entries.join(", "))
        }
        Value::String(text) => {
            assert!(str::from_utf8(text.as_bytes()).is_ok(), "a checked string is not UTF-8");
            format!("{text:?}")
        }
        other => format!("{other:?}"),
    }
}
