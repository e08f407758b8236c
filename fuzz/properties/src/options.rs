//! Choices of the decoder's options.

use std::str::FromStr;

use arbitrary::{Result, Unstructured};
use zeroparser::MessageType;
use zeroparser_arrow::{
    DecoderBuilder, Defaults, Enums, InvalidUtf8, RecursiveAs, Strings, TimeUnit, Unknown, Unsigned, WellKnown,
};

/// Messages that hold each other can expand to very many columns, which would only slow the search.
const MAX_COLUMNS: usize = 400;

fn word<T: FromStr<Err: std::fmt::Debug>>(input: &mut Unstructured, names: &[&str]) -> Result<T> {
    Ok(input.choose(names)?.parse().expect("every listed name parses"))
}

/// `--lossless`, and options that change how values are stored but keep them all.
pub fn lossless(input: &mut Unstructured, message: &MessageType) -> Result<DecoderBuilder> {
    Ok(DecoderBuilder::new(message)
        .with_lossless()
        .with_max_columns(MAX_COLUMNS)
        .with_batch_rows(*input.choose(&[8192, 1, 3, 64])?)
        .with_strings(word(input, Strings::NAMES)?)
        .with_unsigned(word(input, Unsigned::NAMES)?)
        .with_enums(word(input, Enums::NAMES)?)
        .with_oneof_case(input.ratio(1, 3)?)
        .with_flatten(input.ratio(1, 4)?)
        .with_recursion(*input.choose(&[0, 0, 0, 1, 2])?))
}

/// Any mapping of whole records.
pub fn mapping(input: &mut Unstructured, message: &MessageType) -> Result<DecoderBuilder> {
    Ok(lossless(input, message)?
        .with_well_known(word(input, WellKnown::NAMES)?)
        .with_time_unit(word(input, TimeUnit::NAMES)?)
        .with_recursive_as(word(input, RecursiveAs::NAMES)?)
        .with_unknown(word(input, Unknown::NAMES)?)
        .with_invalid_utf8(word(input, InvalidUtf8::NAMES)?))
}

/// Any mapping, perhaps of only some rows and columns, and whether it takes whole records.
pub fn any(input: &mut Unstructured, message: &MessageType) -> Result<(DecoderBuilder, bool)> {
    let mut builder = mapping(input, message)?.with_defaults(word(input, Defaults::NAMES)?);
    let (mut row, mut is_whole) = (message.clone(), true);
    if input.ratio(1, 4)?
        && let (rows, Some(element)) = path(input, message)?
    {
        (builder, row, is_whole) = (builder.with_rows(&rows), element, false);
        if input.arbitrary()? {
            builder = builder.with_keep([path(input, message)?.0]);
        }
    }
    if input.ratio(1, 4)? {
        (builder, is_whole) = (builder.with_select([path(input, &row)?.0, path(input, &row)?.0]), false);
    }
    Ok((builder, is_whole))
}

/// A path of fields from `message`, and the message that it ends at, if any.
fn path(input: &mut Unstructured, message: &MessageType) -> Result<(String, Option<MessageType>)> {
    let (mut names, mut end) = (Vec::new(), Some(message.clone()));
    for _ in 0..input.int_in_range(1..=3)? {
        let fields: Vec<_> = end.iter().flat_map(MessageType::fields).collect();
        let Ok(field) = input.choose(&fields) else { break };
        names.push(field.name().to_owned());
        end = field.message_type();
    }
    Ok((names.join("."), end))
}
