//! JSON's syntax, a token at a time. Escapes, and values that are kept as text, are left to `serde_json`.

use std::array;
use std::borrow::Cow;

use serde::de::IgnoredAny;
use serde_json::Value;
use zeroparser::internal::wire::{Accelerated, Cpu};

const SHOWN_CHARACTERS: usize = 60;

/// A long string is searched this many bytes at a time.
const STRIDE: usize = 64;
const ONES: u64 = u64::MAX / 255;
const POWERS_OF_TEN: [u64; 9] = [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];

/// Why a record is bad, and the innermost field that it is in.
pub(super) struct Fault {
    pub field: Option<String>,
    pub cause: String,
}

pub(super) type Read<T> = Result<T, Box<Fault>>;

impl Fault {
    #[cold]
    pub fn new(cause: impl ToString) -> Box<Self> {
        Box::new(Self { field: None, cause: cause.to_string() })
    }

    #[cold]
    pub fn within(mut self: Box<Self>, field: &str) -> Box<Self> {
        self.field.get_or_insert_with(|| field.into());
        self
    }
}

/// The start of `json`, for a message.
pub(super) fn excerpt(json: &str) -> String {
    let more = if json.chars().nth(SHOWN_CHARACTERS).is_some() { "..." } else { "" };
    format!("{json:.SHOWN_CHARACTERS$}{more}")
}

/// A key that is expected, as most writers spell it.
pub(super) struct Key {
    text: String,
    /// Its first bytes, and which of them it has.
    head: u128,
    mask: u128,
}

impl Key {
    pub fn new(name: &str) -> Self {
        let text = format!("{}:", Value::from(name));
        let number =
            |of: fn(&u8) -> u8| u128::from_le_bytes(array::from_fn(|at| text.as_bytes().get(at).map_or(0, of)));
        Self { head: number(|&byte| byte), mask: number(|_| u8::MAX), text }
    }
}

/// A place in a text. Each method first passes over white space.
pub(super) struct Cursor<'j> {
    text: &'j str,
    at: usize,
}

impl<'j> Cursor<'j> {
    pub fn new(text: &'j str) -> Self {
        Self { text, at: 0 }
    }

    /// How many bytes have been read.
    pub fn position(&self) -> usize {
        self.at
    }

    /// What was read after `position`.
    pub fn since(&self, position: usize) -> &'j str {
        self.text[position..self.at].trim_ascii_start()
    }

    #[inline]
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.text.as_bytes().get(self.at)? {
                b' ' | b'\t' | b'\n' | b'\r' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    /// Takes `token`, if that is next.
    #[inline]
    pub fn takes<const N: usize>(&mut self, token: &[u8; N]) -> bool {
        let is_next = self.peek() == Some(token[0]) && self.text.as_bytes()[self.at..].first_chunk() == Some(token);
        if is_next {
            self.at += N;
        }
        is_next
    }

    /// Takes `key` and its colon, if they are next and are spelled alike.
    #[inline]
    pub fn takes_key(&mut self, key: &Key) -> bool {
        self.peek();
        let rest = &self.text.as_bytes()[self.at..];
        let is_next = match rest.first_chunk() {
            Some(head) if key.text.len() <= head.len() => u128::from_le_bytes(*head) & key.mask == key.head,
            _ => rest.starts_with(key.text.as_bytes()),
        };
        if is_next {
            self.at += key.text.len();
        }
        is_next
    }

    /// Any key, and its colon.
    pub fn key(&mut self) -> Read<Cow<'j, str>> {
        let key = self.string()?;
        self.expect(b":", "a colon").map(|()| key)
    }

    #[inline]
    fn expect(&mut self, token: &[u8; 1], wanted: &str) -> Read<()> {
        if self.takes(token) { Ok(()) } else { Err(self.unexpected(wanted)) }
    }

    pub fn end(&mut self) -> Read<()> {
        self.peek().map_or(Ok(()), |_| Err(self.unexpected("nothing more")))
    }

    #[cold]
    fn unexpected(&self, wanted: &str) -> Box<Fault> {
        match &self.text[self.at..] {
            "" => Fault::new(format_args!("expected {wanted}, and the text ends")),
            rest => Fault::new(format_args!("expected {wanted} at byte {}, found {:?}", self.at, excerpt(rest))),
        }
    }

    /// Calls `member` at the key of each member of an object.
    #[inline]
    pub fn object(&mut self, member: impl FnMut(&mut Self) -> Read<()>) -> Read<()> {
        self.expect(b"{", "an object")?;
        self.until(b"}", "a comma or the end of the object", member)
    }

    /// Calls `element` at each element of an array.
    #[inline]
    pub fn array(&mut self, element: impl FnMut(&mut Self) -> Read<()>) -> Read<()> {
        self.expect(b"[", "an array")?;
        self.until(b"]", "a comma or the end of the array", element)
    }

    #[inline]
    fn until(&mut self, close: &[u8; 1], wanted: &str, mut item: impl FnMut(&mut Self) -> Read<()>) -> Read<()> {
        if self.takes(close) {
            return Ok(());
        }
        loop {
            item(self)?;
            if !self.takes(b",") {
                return self.expect(close, wanted);
            }
        }
    }

    #[inline]
    pub fn string(&mut self) -> Read<Cow<'j, str>> {
        self.expect(b"\"", "a string")?;
        let (start, bytes) = (self.at, self.text.as_bytes());
        let end = start + plain_length(&bytes[start..]);
        if bytes.get(end) != Some(&b'"') {
            self.at -= 1;
            return self.parse().map(Cow::Owned);
        }
        self.at = end + 1;
        Ok(Cow::Borrowed(&self.text[start..end]))
    }

    /// Takes the next value if it is a number of digits alone, which fits an `i64`.
    #[inline]
    pub fn natural(&mut self) -> Option<i64> {
        const MOST_DIGITS: usize = 19;
        self.peek();
        let bytes: &[u8; 3 * 8] = self.text.as_bytes()[self.at..].first_chunk()?;
        let (mut number, mut length) = (0_u64, 0);
        for word in bytes.as_chunks().0 {
            let (value, count) = leading_digits(u64::from_le_bytes(*word));
            (number, length) = (number.wrapping_mul(POWERS_OF_TEN[count]).wrapping_add(value), length + count);
            if count < 8 {
                break;
            }
        }
        let is_plain = (1..=MOST_DIGITS).contains(&length)
            && !matches!(bytes[length], b'.' | b'e' | b'E')
            && (bytes[0] != b'0' || length == 1);
        i64::try_from(number).ok().filter(|_| is_plain).inspect(|_| self.at += length)
    }

    /// The text of any value.
    #[inline]
    pub fn raw(&mut self) -> Read<&'j str> {
        self.peek();
        let start = self.at;
        match number_length(&self.text.as_bytes()[start..]) {
            Some(length) => self.at += length,
            None if self.takes(b"true") || self.takes(b"false") => {}
            None => _ = self.parse::<IgnoredAny>()?,
        }
        Ok(&self.text[start..self.at])
    }

    /// The next value, by `serde_json`.
    #[inline(never)]
    fn parse<T: serde::Deserialize<'j>>(&mut self) -> Read<T> {
        let mut values = serde_json::Deserializer::from_str(&self.text[self.at..]).into_iter();
        let value = values.next().ok_or_else(|| self.unexpected("a value"))?.map_err(|error| {
            let message = error.to_string();
            let cause = message.rsplit_once(" at line ").map_or(&*message, |parts| parts.0);
            Fault::new(format_args!("the value at byte {} is not JSON: {cause}", self.at))
        })?;
        self.at += values.byte_offset();
        Ok(value)
    }
}

/// How many bytes come before a quote, a backslash or a control character.
#[inline]
fn plain_length(bytes: &[u8]) -> usize {
    let mut at = 0;
    while let Some(word) = bytes[at..].first_chunk() {
        // The lowest byte that is flagged is right. A borrow can only flag those above it.
        let below = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word;
        let word = u64::from_le_bytes(*word);
        let equal = |byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
        let flags = (below(word, b' ') | equal(b'"') | equal(b'\\')) & ONES << 7;
        if flags != 0 {
            return at + flags.trailing_zeros() as usize / 8;
        }
        at += 8;
        if at == STRIDE / 2
            && let Some(cpu) = Accelerated::detect()
        {
            at += cpu.enter(
                #[inline(always)]
                || plain_strides(cpu, &bytes[at..]),
            );
        }
    }
    at + bytes[at..].iter().take_while(|&&byte| !is_special(byte)).count()
}

/// Like [`plain_length`], but it doesn't look past the last whole stride.
#[inline(always)]
fn plain_strides(cpu: impl Cpu, bytes: &[u8]) -> usize {
    let mut at = 0;
    for stride in bytes.as_chunks::<STRIDE>().0 {
        let mut flags = [0; STRIDE];
        flags.iter_mut().zip(stride).for_each(|(flag, &byte)| *flag = u8::from(is_special(byte)).wrapping_neg());
        let flags = cpu.top_bits(&flags);
        if flags != 0 {
            return at + flags.trailing_zeros() as usize;
        }
        at += STRIDE;
    }
    at
}

#[inline]
fn is_special(byte: u8) -> bool {
    (byte < b' ') | (byte == b'"') | (byte == b'\\')
}

/// The value of the digits that the bytes of `word` start with, and their count.
#[inline]
fn leading_digits(word: u64) -> (u64, usize) {
    let digits = word ^ (ONES * u64::from(b'0'));
    // As above, a carry can only flag bytes after one that is no digit.
    let count = ((digits.wrapping_add(ONES * (0x80 - 10)) | digits) & ONES << 7).trailing_zeros() / 8;
    let digits = digits.unbounded_shl(64 - 8 * count);
    let pairs = (digits * 10 + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    ((fours & 0xffff) * 10_000 + (fours >> 32), count as usize)
}

/// The length of the number that `bytes` start with, if they do.
#[inline]
fn number_length(bytes: &[u8]) -> Option<usize> {
    let after_digits = |at: usize| {
        let count = bytes[at..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        (count > 0).then_some(at + count)
    };
    let mut at = usize::from(*bytes.first()? == b'-');
    at = if bytes.get(at) == Some(&b'0') { at + 1 } else { after_digits(at)? };
    if bytes.get(at) == Some(&b'.') {
        at = after_digits(at + 1)?;
    }
    if let Some(b'e' | b'E') = bytes.get(at) {
        at = after_digits(at + 1 + usize::from(matches!(bytes.get(at + 1), Some(b'+' | b'-'))))?;
    }
    Some(at)
}
