//! Options that the libraries' messages name, as Python writes them.

/// `text` with each option as a keyword argument, such as `framing="varint"`.
pub(crate) fn reworded(text: &str) -> String {
    // Flags stand side by side, and arguments need a comma.
    zeroparser::reword_options(&text.replace("` `with_", "`, `with_"), keyword).into_owned()
}

fn keyword(name: &str, value: Option<&str>) -> String {
    match (name, value) {
        ("confluent_header", _) => keyword("confluent_id", value),
        ("confluent" | "ignore_extra_columns" | "lossless" | "flatten", None) | (_, Some("true")) => {
            format!("{name}=True")
        }
        ("message_indexes", Some(indexes)) => format!("{name}=[{indexes}]"),
        ("cast" | "rename", Some(pair)) => match pair.split_once('=') {
            Some((path, value)) => format!("{name}={{\"{path}\": \"{value}\"}}"),
            None => format!("{name}[\"{pair}\"]"),
        },
        (_, Some("false")) => format!("{name}=False"),
        (_, Some(number)) if number.parse::<u64>().is_ok() => format!("{name}={number}"),
        (_, Some(word)) => format!("{name}=\"{word}\""),
        (_, None) => name.to_owned(),
    }
}
