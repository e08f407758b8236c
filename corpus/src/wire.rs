//! Small writers for records in tests. They share no code with the decoders that they test.

/// The bytes of hex digits. Spaces are ignored.
pub fn hex(text: &str) -> Vec<u8> {
    let digits: Vec<u32> =
        text.chars().filter(|c| !c.is_whitespace()).map(|c| c.to_digit(16).expect("a hex digit")).collect();
    assert!(digits.len().is_multiple_of(2), "{text} has an odd number of digits");
    digits.chunks(2).map(|pair| (pair[0] << 4 | pair[1]) as u8).collect()
}

/// Lower-case hex digits.
pub fn to_hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The shortest varint of `value`.
pub fn varint(mut value: u64) -> Vec<u8> {
    let mut out = Vec::new();
    while value > 0x7f {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
    out
}

/// A varint field.
pub fn number_field(number: u32, value: u64) -> Vec<u8> {
    [varint(u64::from(number) << 3), varint(value)].concat()
}

/// A length-prefixed field.
pub fn bytes_field(number: u32, body: impl AsRef<[u8]>) -> Vec<u8> {
    [varint(u64::from(number) << 3 | 2), delimited([body])].concat()
}

/// A capture in `varint` framing.
pub fn delimited(records: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Vec<u8> {
    let frame = |record: &[u8]| [&varint(record.len() as u64), record].concat();
    records.into_iter().flat_map(|record| frame(record.as_ref())).collect()
}

/// The records of a well-formed capture in `varint` framing.
pub fn records(mut capture: &[u8]) -> Vec<&[u8]> {
    let mut found = Vec::new();
    while !capture.is_empty() {
        let length = prost::decode_length_delimiter(&mut capture).expect("a length");
        found.push(capture.split_off(..length).expect("a whole record"));
    }
    found
}
