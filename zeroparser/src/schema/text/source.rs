//! One `.proto` file, and what must be known of it before a compiler is chosen.

use std::path::PathBuf;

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
}

impl Source {
    pub fn new(label: &str, bytes: &[u8]) -> Self {
        // Lossy, because comments in Latin-1 exist and protoc accepts them.
        let text = String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').replace("\r\n", "\n");
        // With lines that end in CR alone, the first comment would take the rest of the file.
        let text = if text.contains('\n') { text } else { text.replace('\r', "\n") };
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
        Self { name, label: label.to_owned(), path: None, text, imports, import_offsets, uses_editions }
    }

    /// Replaces the name in each import statement for which there is a new one. No line moves.
    pub fn rename_imports<'a>(&mut self, names: impl DoubleEndedIterator<Item = Option<&'a str>> + ExactSizeIterator) {
        for ((import, offset), name) in self.imports.iter_mut().zip(&self.import_offsets).zip(names).rev() {
            if let Some(name) = name.filter(|name| name != import) {
                self.text.replace_range(offset + 1..offset + 1 + import.len(), name);
                *import = name.to_owned();
            }
        }
    }

    /// `file:line:column` of an offset in the text.
    pub fn place(&self, offset: usize) -> String {
        let lines = self.text[..offset].split('\n');
        let column = lines.clone().next_back().unwrap_or_default().chars().count() + 1;
        format!("{}:{}:{column}", self.label.escape_debug(), lines.count())
    }
}

/// A path as a relative name with forward slashes, which can't lead out of a folder or out of quotes.
pub(super) fn plain_name(path: &str) -> String {
    let parts = path.split(['/', '\\', ':']).filter(|part| !matches!(*part, "" | "." | ".."));
    parts.collect::<Vec<_>>().join("/").replace(|letter: char| letter.is_control() || matches!(letter, '"' | '\''), "_")
}

fn unquote(token: &str) -> Option<&str> {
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
