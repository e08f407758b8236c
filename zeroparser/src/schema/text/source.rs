//! One `.proto` file, and what must be known of it before a compiler is chosen.

use std::path::PathBuf;

use super::adapt::{Rewritten, span};
use crate::schema::{SchemaError, SchemaErrorKind};

pub(in crate::schema) struct Source {
    /// The name for the compiler: the one it is imported by, if it is.
    pub name: String,
    /// The name for the user.
    pub label: String,
    /// The canonical path of a file on disk.
    pub path: Option<PathBuf>,
    pub text: String,
    pub imports: Vec<String>,
    /// The offset in `text` of each import's name.
    pub import_offsets: Vec<usize>,
    pub uses_editions: bool,
    pub is_built_in: bool,
}

impl Source {
    pub fn new(label: &str, bytes: &[u8]) -> Self {
        // Lossy, because comments in Latin-1 exist and protoc accepts them.
        let text = String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').replace("\r\n", "\n");
        // With lines that end in CR alone, the first comment would take the rest of the file.
        let text = if text.contains('\n') { text } else { text.replace('\r', "\n") };
        let text = join_import_strings(text);
        let (mut imports, mut import_offsets) = (Vec::new(), Vec::new());
        let mut previous = ["", ""];
        for (offset, token) in tokens(&text) {
            if let ([_, "import"] | ["import", "public" | "weak" | "option"], Some(name)) = (previous, unquote(token)) {
                imports.push(name.to_owned());
                import_offsets.push(offset);
            }
            previous = [previous[1], token];
        }
        let uses_editions = tokens(&text).next().is_some_and(|(_, token)| token == "edition");
        let name = plain_name(label);
        Self {
            name,
            label: label.to_owned(),
            path: None,
            text,
            imports,
            import_offsets,
            uses_editions,
            is_built_in: false,
        }
    }

    /// Replaces the name in each import statement for which there is a new one. No line moves.
    pub fn rename_imports<'a>(&mut self, names: impl Iterator<Item = Option<&'a str>>) {
        let (mut text, mut copied) = (String::with_capacity(self.text.len()), 0);
        for ((import, offset), name) in self.imports.iter_mut().zip(&mut self.import_offsets).zip(names) {
            text += &self.text[copied..=*offset];
            (copied, *offset) = (*offset + 1 + import.len(), text.len() - 1);
            if let Some(name) = name {
                name.clone_into(import);
            }
            text += import;
        }
        self.text = text + &self.text[copied..];
    }

    /// The error for an absent import that is needed, with the fault that shows it.
    #[cold]
    pub fn import_not_found(&self, index: usize, fault: &SchemaError) -> SchemaError {
        let (Some(name), Some(&offset)) = (self.imports.get(index), self.import_offsets.get(index)) else {
            return fault.clone();
        };
        let remedy = match self.path {
            Some(_) => "add the folder that it starts from as an import path (-I)",
            None => "give that file too",
        };
        let message = format!("{}: import {name:?} was not found; {remedy}\n{fault}", self.place(offset));
        SchemaError::new(SchemaErrorKind::NotFound, message)
    }

    /// `file:line:column` of an offset in the text.
    pub fn place(&self, offset: usize) -> String {
        let lines = self.text[..offset].split('\n');
        let column = lines.clone().next_back().unwrap_or_default().chars().count() + 1;
        format!("{}:{}:{column}", self.label.escape_debug(), lines.count())
    }
}

/// The name of a file's package, which is empty if there is none.
pub(super) fn package_of(text: &str) -> String {
    let words = tokens(text).map(|token| token.1).take_while(|&token| token != "{");
    words.skip_while(|&token| token != "package").skip(1).take_while(|&token| token != ";").collect()
}

/// Strings in a row are one string, so `import "a/" "b.proto"` is `import "a/b.proto"`. No line moves.
fn join_import_strings(text: String) -> String {
    let tokens: Vec<_> = tokens(&text).collect();
    let (mut joined, mut before) = (Rewritten::new(&text), "");
    for run in tokens.chunk_by(|a, b| unquote(a.1).and(unquote(b.1)).is_some()) {
        if run.len() > 1 && matches!(before, "import" | "public" | "weak") {
            joined.replace(
                span(run),
                &format!("\"{}\"", run.iter().filter_map(|part| unquote(part.1)).collect::<String>()),
            );
        }
        before = run[0].1;
    }
    joined.finish()
}

/// A path as a relative name with forward slashes, which can't lead out of a folder or out of quotes.
pub(super) fn plain_name(path: &str) -> String {
    let parts = path.split(['/', '\\', ':']).filter(|part| !matches!(*part, "" | "." | ".."));
    parts.collect::<Vec<_>>().join("/").replace(|letter: char| letter.is_control() || matches!(letter, '"' | '\''), "_")
}

pub(super) fn unquote(token: &str) -> Option<&str> {
    ['"', '\''].into_iter().find_map(|quote| token.strip_prefix(quote)?.strip_suffix(quote))
}

/// Words, quoted strings and single marks, with their offsets. Faults are left to the compiler.
pub(super) fn tokens(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let is_word = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    let mut rest = text;
    std::iter::from_fn(move || {
        loop {
            rest = rest.trim_start();
            rest = match (rest.strip_prefix("//"), rest.strip_prefix("/*")) {
                (Some(comment), _) => comment.split_once('\n')?.1,
                (_, Some(comment)) => comment.split_once("*/")?.1,
                _ => break,
            };
        }
        let length = match rest.chars().next()? {
            quote @ ('"' | '\'') => {
                let mut is_escaped = false;
                let ends = |letter| {
                    let ends = letter == '\n' || (letter == quote && !is_escaped);
                    is_escaped = letter == '\\' && !is_escaped;
                    ends
                };
                rest[1..].find(ends)? + 2
            }
            first if is_word(first) => rest.find(|letter| !is_word(letter)).unwrap_or(rest.len()),
            first => first.len_utf8(),
        };
        let token = (text.len() - rest.len(), &rest[..length]);
        rest = &rest[length..];
        Some(token)
    })
}
