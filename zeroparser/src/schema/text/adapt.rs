//! Rewrites `.proto` text before the parser sees it. No line moves.
//!
//! protox's parser refuses some text that protoc accepts, and takes quadratic memory for some other.
//! None of that bears on decoding, so it is blanked or respelled here.

use std::ops::Range;

use super::source::{Source, tokens, unquote};
use crate::schema::link::{MAX_FIELD_NUMBER, MAX_NAME_BYTES};
use crate::schema::{SchemaError, SchemaErrorKind};

/// Stands for `map` as the start of a type's name, where the parser would expect a map.
pub(super) const MAP_IN_A_NAME: &str = "_map_in_a_name_";
/// Goes before each reserved name, which the parser wants to start with a letter.
pub(super) const RESERVED_PREFIX: &str = "r";
/// Stands for a number that no tag can hold, as a MessageSet's extension may have. No field may use it.
pub(super) const NUMBER_PAST_TAGS: i32 = 19_000;

pub(super) type Token<'a> = (usize, &'a str);

/// A copy of the text that is being made, with changes from its start to its end.
pub(super) struct Rewritten<'a> {
    text: &'a str,
    copied: usize,
    out: String,
}

impl<'a> Rewritten<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, copied: 0, out: String::new() }
    }

    /// Puts `new` in place of a range, with spaces and line ends for the rest of its bytes.
    pub fn replace(&mut self, range: Range<usize>, new: &str) {
        self.out.extend([&self.text[self.copied..range.start], new]);
        let blanks = self.text[range.clone()].bytes().enumerate();
        let blanks = blanks.filter(|&(at, byte)| at >= new.len() || byte == b'\n');
        self.out.extend(blanks.map(|(_, byte)| if byte == b'\n' { '\n' } else { ' ' }));
        self.copied = range.end;
    }

    pub fn finish(self) -> String {
        self.out + &self.text[self.copied..]
    }
}

pub(super) fn span(tokens: &[Token]) -> Range<usize> {
    tokens[0].0..tokens[tokens.len() - 1].0 + tokens[tokens.len() - 1].1.len()
}

/// How many tokens there are up to the first of `ends` outside brackets, or all of them.
pub(super) fn count_until(tokens: &[Token], ends: &[&str]) -> usize {
    let mut depth = 0_usize;
    let is_inside = |&&(_, token): &&Token| {
        let is_end = depth == 0 && ends.contains(&token);
        depth = match token {
            "{" | "[" => depth + 1,
            "}" | "]" => depth.saturating_sub(1),
            _ => depth,
        };
        !is_end
    };
    tokens.iter().take_while(is_inside).count()
}

fn is_past_tags(token: &str) -> bool {
    let number = match token.strip_prefix("0x").or(token.strip_prefix("0X")) {
        Some(digits) => i32::from_str_radix(digits, 16),
        None => i32::from_str_radix(token, if token.starts_with('0') { 8 } else { 10 }),
    };
    number.is_ok_and(|number| number > MAX_FIELD_NUMBER)
}

/// The text as protox's parser takes it.
pub(super) fn for_parser(source: &Source) -> Result<String, SchemaError> {
    let tokens: Vec<_> = tokens(&source.text).collect();
    check_names(source, &tokens)?;
    let word = |at: usize| tokens.get(at).map_or("", |token| token.1);
    let mut text = Rewritten::new(&source.text);
    // The first word of each open block, and where the statement starts.
    let (mut blocks, mut start, mut at) = (Vec::new(), 0, 0);
    while let Some(&(_, token)) = tokens.get(at) {
        let before = |steps: usize| word(at.wrapping_sub(steps));
        let (keyword, block) = (word(start), blocks.last().copied().unwrap_or(""));
        let is_value = before(1) == "=";
        let is_kept_value = matches!(before(2), "default" | "json_name") && matches!(before(3), "[" | ",");
        let is_range = matches!(keyword, "reserved" | "extensions") && block != "enum";
        let (mut length, mut new) = (1, None);
        match token {
            "{" if is_value => (length, new) = (count_until(&tokens[at + 1..], &["}"]) + 2, Some("0".into())),
            "[" if keyword == "extensions" => {
                (length, new) = (count_until(&tokens[at + 1..], &["]"]) + 2, Some("".into()))
            }
            "{" | "}" | ";" => {
                blocks.extend((token == "{").then_some(keyword));
                blocks.pop_if(|_| token == "}");
                start = at + 1;
            }
            "-" if is_value && !is_kept_value && word(at + 1).starts_with(char::is_alphabetic) => new = Some("".into()),
            "map" if !matches!(word(at + 1), "<" | "=") && !matches!(block, "" | "service" | "rpc") => {
                let is_type = at == start || at == start + 1 && matches!(keyword, "optional" | "required" | "repeated");
                new = is_type.then(|| MAP_IN_A_NAME.into());
            }
            _ if is_past_tags(token) && is_range => {
                let is_alone = before(1) != "to" && word(at + 1) != "to";
                new = Some(if is_alone { NUMBER_PAST_TAGS } else { MAX_FIELD_NUMBER }.to_string());
            }
            _ if is_past_tags(token) && block == "extend" && is_value && !is_kept_value => {
                new = Some(NUMBER_PAST_TAGS.to_string());
            }
            // An integer too large for 64 bits is a float.
            _ if matches!(before(1), "=" | "-") && is_huge_integer(token) && word(at + 1) != "." => {
                new = Some(format!("{token}."));
            }
            _ => match unquote(token) {
                Some(name) if keyword == "reserved" && unquote(before(1)).is_none() => {
                    let is_name = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
                    new = Some(format!("'{RESERVED_PREFIX}{}'", if is_name { name } else { "" }));
                }
                Some(_) if is_value && !is_kept_value && keyword != "syntax" => new = Some("''".into()),
                Some(_) if token.contains("\\u") => new = Some(join_surrogates(token)),
                _ => {}
            },
        }
        // A bracket that never closes is left for the parser to report.
        let Some(changed) = tokens.get(at..at + length) else { break };
        if let Some(new) = new {
            text.replace(span(changed), &new);
        }
        at += length;
    }
    Ok(text.finish())
}

/// A string with each pair of surrogates, such as `\ud83d\ude00`, as its character.
fn join_surrogates(mut string: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let pair = |text: &str| char::decode_utf16([unit(text)?, unit(text.get(6..)?)?]).next()?.ok();
    let mut joined = String::new();
    while let Some(first) = string.chars().next() {
        let mut length = if string.starts_with("\\\\") { 2 } else { first.len_utf8() };
        match pair(string).filter(|letter| letter.len_utf16() == 2) {
            Some(letter) => {
                joined.push(letter);
                length = 12;
            }
            None => joined += &string[..length],
        }
        string = &string[length..];
    }
    joined
}

fn is_huge_integer(token: &str) -> bool {
    token.bytes().all(|byte| byte.is_ascii_digit()) && token.parse::<u64>().is_err()
}

/// Each definition repeats the name of its scope, and each extension the name of what it extends.
fn check_names(source: &Source, tokens: &[Token]) -> Result<(), SchemaError> {
    let is_name = |token: &Token| {
        token.1 == "." || token.1.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
    };
    let names = tokens.chunk_by(|a, b| is_name(a) && is_name(b) && (a.1 == "." || b.1 == "."));
    let is_long = |name: &[Token]| name.iter().map(|part| part.1.len()).sum::<usize>() > MAX_NAME_BYTES;
    match names.into_iter().find(|name| is_name(&name[0]) && is_long(name)) {
        Some(name) => Err(SchemaError::new(
            SchemaErrorKind::Limit,
            format!("{}: a name is longer than the limit of {MAX_NAME_BYTES} bytes", source.place(name[0].0)),
        )),
        None => Ok(()),
    }
}
