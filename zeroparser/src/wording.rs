//! Options named in messages, put in a front end's own words.

use std::borrow::Cow;

/// Rewrites each option that an error or a warning names.
///
/// Messages name an option as its builder method in backticks, sometimes with a value. `word` gets the
/// name after `with_` and that value, and gives what the program's own users would type.
///
/// ```
/// let as_flag = |name: &str, value: Option<&str>| format!("--{name}={}", value.unwrap_or("N"));
/// let text = zeroparser::reword_options("try `with_framing(varint)` or `with_topic`", as_flag);
/// assert_eq!(text, "try --framing=varint or --topic=N");
/// ```
pub fn reword_options(text: &str, word: impl Fn(&str, Option<&str>) -> String) -> Cow<'_, str> {
    const START: &str = "`with_";
    let Some((before, rest)) = text.split_once(START) else { return Cow::Borrowed(text) };
    let mut reworded = before.to_owned();
    for part in rest.split(START) {
        match option(part) {
            Some((name, value, after)) => reworded.extend([&word(name, value), after]),
            None => reworded.extend([START, part]),
        }
    }
    Cow::Owned(reworded)
}

/// The name and the value that `text` begins with, and what follows their closing backtick.
fn option(text: &str) -> Option<(&str, Option<&str>, &str)> {
    let (call, after) = text.split_once('`')?;
    let (name, value) = match call.split_once('(') {
        Some((name, rest)) => (name, Some(rest.strip_suffix(')')?)),
        None => (call, None),
    };
    let is_name = !name.is_empty() && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
    is_name.then_some((name, value, after))
}
