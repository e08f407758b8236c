//! Checking strings for UTF-8.

use super::Span;

const SHORT: usize = 32;

/// From index `SHORT - n`, the top bits of `n` bytes and then zeros.
static TOP_BITS: [u8; 2 * SHORT] = {
    let mut bits = [0; 2 * SHORT];
    let mut i = 0;
    while i < SHORT {
        bits[i] = 0x80;
        i += 1;
    }
    bits
};

/// Whether `span` of `data` is UTF-8. Short ASCII is tested at a fixed width, with no loop.
#[inline(always)]
pub fn is_utf8(data: &[u8], span: Span) -> bool {
    if let Some(skip) = SHORT.checked_sub(span.len())
        && let Some(bytes) = data[span.start()..].first_chunk::<SHORT>()
    {
        let words = bytes.as_chunks::<8>().0.iter().zip(TOP_BITS[skip..][..SHORT].as_chunks::<8>().0);
        if words.fold(0, |any, (word, mask)| any | u64::from_ne_bytes(*word) & u64::from_ne_bytes(*mask)) == 0 {
            return true;
        }
    }
    let bytes = &data[span.range()];
    let word = |at: usize| bytes[at..].first_chunk().map_or(0, |word| u64::from_ne_bytes(*word));
    match bytes.len() {
        // A small record has no room for the fixed width.
        len @ 8..=16 if (word(0) | word(len - 8)) & 0x8080_8080_8080_8080 == 0 => true,
        _ => is_ascii(bytes) || is_any_utf8(bytes),
    }
}

/// Whether `bytes` are ASCII, and at least `SHORT` long. It stops at the first block that is not.
#[inline(always)]
fn is_ascii(bytes: &[u8]) -> bool {
    let is_ascii = |block: &[u8; SHORT]| block.iter().fold(0, |any, byte| any | byte) < 0x80;
    bytes.last_chunk().is_some_and(is_ascii) && bytes.as_chunks().0.iter().all(is_ascii)
}

#[inline(never)]
fn is_any_utf8(bytes: &[u8]) -> bool {
    bytes.len() < SHORT && bytes.is_ascii() || simdutf8::basic::from_utf8(bytes).is_ok()
}

/// The position in `data` of the first byte of `span` that is not UTF-8.
#[inline]
pub fn find_invalid_utf8(data: &[u8], span: Span) -> Option<usize> {
    if is_utf8(data, span) {
        return None;
    }
    str::from_utf8(&data[span.range()]).err().map(|error| span.start() + error.valid_up_to())
}
