//! What other programs put around a capture: compressed blocks, dumps, literals and trailers.

use arbitrary::{Result, Unstructured};
use zeroparser_corpus::wire::varint;

/// Few enough bytes for one literal of Snappy or LZ4 with its length in the tag.
const BLOCK: usize = 14;

/// `capture` in one of the wrappings.
pub fn wrapped(input: &mut Unstructured, capture: &[u8]) -> Result<Vec<u8>> {
    Ok(match input.int_in_range(0..=3)? {
        0 => blocks(input, capture)?,
        1 => dump(input, capture)?.into(),
        2 => literal(input, capture)?.into(),
        _ => [capture, &trailer(input)?].concat(),
    })
}

fn sized(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_be_bytes(), bytes].concat()
}

/// The layouts of snappy-java, TensorFlow, Hadoop and lz4-java. The last has false checksums.
fn blocks(input: &mut Unstructured, capture: &[u8]) -> Result<Vec<u8>> {
    let snappy = |part: &[u8]| [&varint(part.len() as u64)[..], &[(part.len() as u8 - 1) << 2], part].concat();
    let lz4 = |part: &[u8]| [&[(part.len() as u8) << 4], part].concat();
    let layout = input.int_in_range(0..=4)?;
    let block = |part: &[u8]| match (layout, part.len() as u32) {
        (0 | 1, _) => sized(&snappy(part)),
        (2, size) => [size.to_be_bytes().into(), sized(&snappy(part))].concat(),
        (3, size) => [size.to_be_bytes().into(), sized(&lz4(part))].concat(),
        (_, size) => [b"LZ4Block\x20", [size + 1, size, 0].map(u32::to_le_bytes).as_flattened(), &lz4(part)].concat(),
    };
    let head: &[u8] = if layout == 0 { b"\x82SNAPPY\0\0\0\0\x01\0\0\0\x01" } else { b"" };
    Ok(head.iter().copied().chain(capture.chunks(BLOCK).flat_map(block)).collect())
}

fn joined(bytes: &[u8], between: &str, spell: impl Fn(u8) -> String) -> String {
    bytes.iter().map(|&byte| spell(byte)).collect::<Vec<_>>().join(between)
}

fn hex(bytes: &[u8], between: &str) -> String {
    joined(bytes, between, |byte| format!("{byte:02x}"))
}

/// As `xxd`, `hexdump -C` and `od -t x1` write, or as `xxd -p` wraps. A repeated line may be a `*`.
fn dump(input: &mut Unstructured, capture: &[u8]) -> Result<String> {
    let (tool, mut text, mut previous) = (input.int_in_range(0..=3)?, String::new(), &[][..]);
    for (bytes, offset) in capture.chunks(if tool == 3 { 30 } else { 16 }).zip((0..).step_by(16)) {
        let shown = || joined(bytes, "", |byte| if byte.is_ascii_graphic() { char::from(byte) } else { '.' }.into());
        text += &match tool {
            0 => {
                let words: Vec<_> = bytes.chunks(2).map(|word| hex(word, "")).collect();
                format!("{offset:08x}: {:39}  {}\n", words.join(" "), shown())
            }
            1 | 2 if bytes == previous => if text.ends_with("*\n") { "" } else { "*\n" }.into(),
            1 => format!("{offset:08x}  {:48}  |{}|\n", hex(bytes, " "), shown()),
            2 => format!("{offset:07o} {}\n", hex(bytes, " ")),
            _ => hex(bytes, "") + "\n",
        };
        previous = bytes;
    }
    Ok(match tool {
        1 => format!("{text}{:08x}\n", capture.len()),
        2 => format!("{text}{:07o}\n", capture.len()),
        _ => text,
    })
}

/// As Python, Go, Java and Node print bytes.
fn literal(input: &mut Unstructured, capture: &[u8]) -> Result<String> {
    Ok(match input.int_in_range(0..=3)? {
        0 => format!("b'{}'\n", capture.escape_ascii()),
        1 => format!("[]byte{{{}}}\n", joined(capture, ", ", |byte| format!("{byte:#x}"))),
        2 => format!("[{}]\n", joined(capture, ", ", |byte| (byte as i8).to_string())),
        _ => format!("<Buffer {}>\n", hex(capture, " ")),
    })
}

/// The frame that ends a gRPC-Web body or a Connect stream.
fn trailer(input: &mut Unstructured) -> Result<Vec<u8>> {
    let trailers: [(u8, &[u8]); 3] = [
        (0x80, b"grpc-status: 5\r\ngrpc-message: no%20such%e9\r\n"),
        (0x02, br#"{"error": {"code": "not_found", "message": "no such"}}"#),
        (0x02, b"{}"),
    ];
    input.choose(&trailers).map(|(flag, text)| [vec![*flag], sized(text)].concat())
}
