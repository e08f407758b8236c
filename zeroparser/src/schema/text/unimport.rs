//! Takes absent imports out of text for protoc, which would refuse it even if only options use them.

use std::collections::HashSet;

use super::adapt::{Rewritten, Token, count_until, span};
use super::source::{tokens, unquote};

/// The text without the imports that are `absent`, and without any custom option. No line moves.
pub(super) fn without_imports(text: &str, absent: &HashSet<&str>) -> String {
    let tokens: Vec<_> = tokens(text).collect();
    let (mut text, mut rest) = (Rewritten::new(text), &tokens[..]);
    let is_absent = |name: &str| unquote(name).is_some_and(|name| absent.contains(name));
    while !rest.is_empty() {
        let (length, is_dropped) = match *rest {
            [(_, "import"), (_, name), (_, ";"), ..] => (3, is_absent(name)),
            [(_, "import"), _, (_, name), (_, ";"), ..] => (4, is_absent(name)),
            [(_, "option"), (_, "("), ..] => {
                let length = option_length(rest);
                if rest.get(length).is_some_and(|end| end.1 == ";") { (length + 1, true) } else { (length, false) }
            }
            [(_, "["), ..] => (drop_from_list(rest, &mut text), false),
            _ => (1, false),
        };
        if is_dropped {
            text.replace(span(&rest[..length]), "");
        }
        rest = &rest[length..];
    }
    text.finish()
}

/// The tokens of an option's name and value.
fn option_length(tokens: &[Token]) -> usize {
    let value = count_until(tokens, &["=", ";", ",", "]"]) + 1;
    let length = match tokens.get(value..) {
        Some([(_, "{"), rest @ ..]) => count_until(rest, &["}"]) + 2,
        Some(rest) => rest.iter().take_while(|token| !matches!(token.1, ";" | "," | "]" | "{" | "}" | "=")).count(),
        None => 0,
    };
    tokens.len().min(value + length)
}

/// Drops the custom options from the list in brackets that `tokens` start with, and gives its length.
fn drop_from_list(tokens: &[Token], text: &mut Rewritten) -> usize {
    let (mut at, mut has_kept) = (0, false);
    // Each option comes after a mark: the opening bracket or a comma.
    while tokens.get(at).is_some_and(|mark| at == 0 || mark.1 == ",") {
        let end = at + 1 + option_length(&tokens[at + 1..]);
        if tokens.get(at + 1).is_some_and(|first| first.1 == "(") {
            text.replace(span(&tokens[at..end]), "");
        } else if !std::mem::replace(&mut has_kept, true) {
            text.replace(span(&tokens[at..=at]), "[");
        }
        at = end;
    }
    if !has_kept && tokens.get(at).is_some_and(|last| last.1 == "]") {
        text.replace(span(&tokens[at..=at]), "");
    }
    at
}
