//! JSON's own syntax, left to serde_json.
//!
//! Values stay as text until the schema says what they are. That keeps every digit of a number,
//! lets an `Any` name its type last, and leaves the limit on nesting to the caller. The price is
//! that a value is scanned once for each level that encloses it.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::{offset_in, text};
use crate::{Error, ErrorKind};

/// One well-formed JSON value in a document.
#[derive(Clone, Copy)]
pub(super) struct Json<'j> {
    pub text: &'j str,
    /// Where `text` starts in the document.
    pub offset: usize,
}

/// A key, which is a string, and its value.
pub(super) type Member<'j> = (Json<'j>, Json<'j>);

impl<'j> Json<'j> {
    pub fn of_document(bytes: &'j [u8]) -> Result<Self, Error> {
        let text = simdutf8::compat::from_utf8(bytes)
            .map_err(|error| Error::new(ErrorKind::Json, "the text is not UTF-8").at(error.valid_up_to()))?;
        let text = text.trim_start_matches('\u{feff}');
        let document = Self { text, offset: offset_in(bytes, text.as_bytes()) };
        Ok(document.part(serde_json::from_str(text).map_err(|error| document.syntax_error(&error))?))
    }

    fn part(self, value: &'j RawValue) -> Self {
        Self { text: value.get(), offset: self.offset + offset_in(self.text.as_bytes(), value.get().as_bytes()) }
    }

    pub fn first_byte(self) -> u8 {
        self.text.as_bytes()[0]
    }

    pub fn is_null(self) -> bool {
        self.text == "null"
    }

    pub fn members(self) -> Result<Vec<Member<'j>>, Error> {
        if self.first_byte() != b'{' {
            return Err(self.expected("an object"));
        }
        serde_json::Deserializer::from_str(self.text).deserialize_map(self).map_err(|error| self.syntax_error(&error))
    }

    pub fn elements(self) -> Result<impl Iterator<Item = Self>, Error> {
        if self.first_byte() != b'[' {
            return Err(self.expected("an array"));
        }
        let elements: Vec<_> = serde_json::from_str(self.text).map_err(|error| self.syntax_error(&error))?;
        Ok(elements.into_iter().map(move |element| self.part(element)))
    }

    pub fn string(self) -> Result<Cow<'j, str>, Error> {
        match self.first_byte() {
            b'"' if !self.text.contains('\\') => Ok(Cow::Borrowed(&self.text[1..self.text.len() - 1])),
            b'"' => serde_json::from_str(self.text).map(Cow::Owned).map_err(|error| self.syntax_error(&error)),
            _ => Err(self.expected("a string")),
        }
    }

    /// The content of a string, or the text of any other value.
    pub fn unquoted(self) -> Result<Cow<'j, str>, Error> {
        if self.first_byte() == b'"' { self.string() } else { Ok(Cow::Borrowed(self.text)) }
    }

    #[cold]
    pub fn error(self, cause: impl Into<String>) -> Error {
        Error::new(ErrorKind::Json, cause).at(self.offset)
    }

    #[cold]
    pub fn expected(self, wanted: &str) -> Error {
        let found = match self.first_byte() {
            b'{' => "an object".to_owned(),
            b'[' => "an array".to_owned(),
            b'"' => text::excerpt(&self.text[1..self.text.len() - 1]),
            _ => text::excerpt(self.text).replace('"', ""),
        };
        self.error(format!("expected {wanted}, found {found}"))
    }

    #[cold]
    fn syntax_error(self, error: &serde_json::Error) -> Error {
        let earlier_lines: usize =
            self.text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
        let message = error.to_string();
        let cause = message.rsplit_once(" at line ").map_or(&*message, |parts| parts.0);
        let at = earlier_lines + error.column().saturating_sub(1);
        let found = self.text.get(at..).filter(|_| cause.starts_with("expected") || cause.starts_with("key"));
        let found = found
            .and_then(|rest| rest.split_ascii_whitespace().next())
            .map(|word| format!(", found {}", text::excerpt(&word.chars().take(20).collect::<String>())));
        Error::new(ErrorKind::Json, format!("not JSON: {cause}{}", found.unwrap_or_default())).at(self.offset + at)
    }
}

/// Lists an object's members in order, repeated keys included.
impl<'j> Visitor<'j> for Json<'j> {
    type Value = Vec<Member<'j>>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'j>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut members = Vec::new();
        while let Some((key, value)) = map.next_entry()? {
            members.push((self.part(key), self.part(value)));
        }
        Ok(members)
    }
}
