//! The words, strings and marks of text format.

use crate::json::excerpt;
use crate::schema::unescape;
use crate::{Error, ErrorKind};

/// A position in the text. It always rests at the start of a token, or at the end.
#[derive(Clone, Copy)]
pub(super) struct Tokens<'t> {
    text: &'t [u8],
    pub at: usize,
}

/// A name or a number, and any minus sign before it.
#[derive(Clone, Copy)]
pub(super) struct Signed<'t> {
    pub is_negative: bool,
    pub word: &'t str,
}

impl<'t> Tokens<'t> {
    pub fn new(text: &'t [u8]) -> Self {
        let mut tokens = Self { text, at: 0 };
        tokens.advance(if text.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 });
        tokens
    }

    fn rest(&self) -> &'t [u8] {
        &self.text[self.at..]
    }

    pub fn peek(&self) -> Option<u8> {
        self.rest().first().copied()
    }

    /// Passes `length` bytes, and then white space and comments.
    fn advance(&mut self, length: usize) {
        self.at += length;
        loop {
            self.at += match self.peek() {
                Some(b' ' | b'\t'..=b'\r') => 1,
                Some(b'#') => self.rest().iter().take_while(|byte| !matches!(byte, b'\n' | b'\r')).count(),
                _ => return,
            };
        }
    }

    /// Passes `mark` if it is next.
    pub fn eat(&mut self, mark: u8) -> bool {
        let is_next = self.peek() == Some(mark);
        if is_next {
            self.advance(1);
        }
        is_next
    }

    pub fn expect(&mut self, mark: u8) -> Result<(), Error> {
        if self.eat(mark) { Ok(()) } else { Err(self.expected(&format!("\"{}\"", char::from(mark)))) }
    }

    /// Passes the start of a message, and gives the mark that ends it.
    pub fn open(&mut self) -> Option<u8> {
        [(b'{', b'}'), (b'<', b'>')].into_iter().find(|marks| self.eat(marks.0)).map(|marks| marks.1)
    }

    /// Passes the end of a message if it is next. The outermost message, which has no `end`, ends with the text.
    pub fn closes(&mut self, end: Option<u8>) -> Result<bool, Error> {
        match (end, self.peek()) {
            (None, next) => Ok(next.is_none()),
            (Some(end), None | Some(b'}' | b'>')) => self.expect(end).map(|()| true),
            _ => Ok(false),
        }
    }

    /// Passes the comma or semicolon that may follow a field.
    pub fn end_field(&mut self) {
        _ = self.eat(b',') || self.eat(b';');
    }

    /// Whether a list has another element. `is_first` says that only its opening bracket has been passed.
    pub fn has_element(&mut self, is_first: bool) -> Result<bool, Error> {
        match self.eat(b']') {
            true => Ok(false),
            false if is_first || self.eat(b',') => Ok(true),
            false => Err(self.expected("\",\" or \"]\"")),
        }
    }

    /// The name or number that is next, which is empty if there is none.
    fn next_word(&self) -> &'t str {
        let rest = self.rest();
        let is_number = matches!(rest, [b'0'..=b'9' | b'.', ..]);
        let belongs = |at: usize| match rest[at] {
            b'.' => is_number,
            b'+' | b'-' => is_number && matches!(rest[at - 1], b'e' | b'E'),
            byte => byte.is_ascii_alphanumeric() || byte == b'_',
        };
        let length = (0..rest.len()).take_while(|&at| belongs(at)).count();
        str::from_utf8(&rest[..length]).unwrap_or_default()
    }

    pub fn word(&mut self) -> Option<&'t str> {
        let word = self.next_word();
        self.advance(word.len());
        (!word.is_empty()).then_some(word)
    }

    pub fn signed(&mut self) -> Option<Signed<'t>> {
        Some(Signed { is_negative: self.eat(b'-'), word: self.word()? })
    }

    /// An extension's name or a type URL, with its brackets and without white space.
    pub fn bracketed(&mut self) -> Result<String, Error> {
        self.expect(b'[')?;
        let mut name = String::from("[");
        while let Some(byte) =
            self.peek().filter(|byte| byte.is_ascii_alphanumeric() || b"_./-~!$&()*+,;=%".contains(byte))
        {
            name.push(byte.into());
            self.advance(1);
        }
        self.expect(b']').map(|()| name + "]")
    }

    pub fn is_at_string(&self) -> bool {
        matches!(self.peek(), Some(b'"' | b'\''))
    }

    /// Appends the bytes of one string, or of several in a row.
    pub fn string(&mut self, out: &mut Vec<u8>) -> Result<(), Error> {
        if !self.is_at_string() {
            return Err(self.expected("a string in quotes"));
        }
        while let [quote @ (b'"' | b'\''), rest @ ..] = self.rest() {
            let mut is_escaped = false;
            let ends = |byte: &u8| {
                let ends = *byte == b'\n' || byte == quote && !is_escaped;
                is_escaped = *byte == b'\\' && !is_escaped;
                ends
            };
            let length = rest.iter().position(ends).filter(|&end| rest[end] == *quote);
            let content = &rest[..length.ok_or_else(|| self.error("the string doesn't end on its line"))?];
            if let Err(error) = simdutf8::compat::from_utf8(content) {
                return Err(self.error("the text is not UTF-8").at(self.at + 1 + error.valid_up_to()));
            }
            unescape(content, out).ok_or_else(|| self.error("the string has an escape that is not valid"))?;
            self.advance(content.len() + 2);
        }
        Ok(())
    }

    #[cold]
    pub fn error(&self, cause: impl Into<String>) -> Error {
        Error::new(ErrorKind::Text, cause).at(self.at)
    }

    #[cold]
    pub fn expected(&self, wanted: &str) -> Error {
        let mut ahead = *self;
        let found = match (self.peek(), ahead.signed()) {
            (None, _) => "the end of the text".to_owned(),
            (Some(b'"' | b'\''), _) => "a string".to_owned(),
            (_, Some(Signed { is_negative, word })) => excerpt(&[if is_negative { "-" } else { "" }, word].concat()),
            _ => excerpt(&String::from_utf8_lossy(self.rest()).chars().take(1).collect::<String>()),
        };
        self.error(format!("expected {wanted}, found {found}"))
    }
}
