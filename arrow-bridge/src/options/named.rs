//! Options that are set by name, from the words that a user gave.

use std::fmt::Display;
use std::str::FromStr;

use zeroparser::{MessageType, SchemaError, SchemaErrorKind};

use super::table::OPTIONS;
use crate::DecoderBuilder;

/// The options of a [`DecoderBuilder`] as a value, set by name from text.
///
/// It suits a program that takes them from flags, a configuration file or another language. A name is
/// that of the builder's method, without `with_`. The order in which options are set doesn't matter.
///
/// ```
/// # use zeroparser_arrow::MappingOptions;
/// let text = "syntax = 'proto3'; message Item { string sku = 1; uint32 quantity = 2; }";
/// let item = zeroparser::Schema::from_sources([("shop.proto", text)])?.sole_message()?;
///
/// let mut options = MappingOptions::new();
/// options.set("select", ["quantity"])?;
/// options.set("unsigned", ["widen"])?;
/// let schema = options.builder(&item)?.build()?.schema();
/// assert_eq!(schema.field(0).data_type().to_string(), "Int64");
///
/// let error = options.set("unsigned", ["wider"]).unwrap_err();
/// assert_eq!(error.to_string(), "`with_unsigned`: \"wider\" is not one of keep, widen");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MappingOptions {
    /// Each option's place in the table and its value, in the table's order.
    given: Vec<(usize, Value)>,
}

impl MappingOptions {
    /// The default mapping.
    pub fn new() -> Self {
        Self::default()
    }

    /// Every option that can be set.
    pub fn all() -> &'static [MappingOption] {
        OPTIONS
    }

    /// Sets an option, in place of any earlier value. Its [`OptionKind`] says which words it takes.
    pub fn set(&mut self, name: &str, words: impl IntoIterator<Item = impl Into<String>>) -> Result<(), SchemaError> {
        self.set_words(name, words.into_iter().map(Into::into).collect())
    }

    fn set_words(&mut self, name: &str, words: Vec<String>) -> Result<(), SchemaError> {
        let Some(place) = OPTIONS.iter().position(|option| option.name == name) else {
            let names = OPTIONS.iter().map(MappingOption::name);
            return Err(SchemaError::not_found(&format!("the mapping has no option {name:?}"), name, names));
        };
        let value = OPTIONS[place].kind.check(words).map_err(|cause| OPTIONS[place].wrong(&cause))?;
        self.given.retain(|(other, _)| *other != place);
        self.given.insert(self.given.partition_point(|(other, _)| *other < place), (place, value));
        Ok(())
    }

    /// The words of an option, if it is set.
    pub fn get(&self, name: &str) -> Option<&[String]> {
        self.given.iter().find(|(place, _)| OPTIONS[*place].name == name).map(|(_, value)| value.0.as_slice())
    }

    /// The preset, if one is set. Its [`message`](crate::Preset::message) takes the place of a schema.
    #[cfg(feature = "presets")]
    pub fn preset(&self) -> Option<crate::Preset> {
        self.get("preset")?.first()?.parse().ok()
    }

    /// A builder for records of `message`, with these options.
    pub fn builder(&self, message: &MessageType) -> Result<DecoderBuilder, SchemaError> {
        self.given.iter().try_fold(DecoderBuilder::new(message), |builder, (place, value)| {
            (OPTIONS[*place].apply)(builder, value).map_err(|cause| OPTIONS[*place].wrong(&cause))
        })
    }
}

/// One of the [`MappingOptions`], with what a program needs to offer it to its users.
#[derive(Debug)]
pub struct MappingOption {
    pub(super) name: &'static str,
    pub(super) kind: OptionKind,
    pub(super) placeholder: &'static str,
    pub(super) heading: &'static str,
    pub(super) help: &'static str,
    pub(super) apply: fn(DecoderBuilder, &Value) -> Result<DecoderBuilder, String>,
}

impl MappingOption {
    /// The name of the builder's method without `with_`, such as `time_unit`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Which words it takes.
    pub fn kind(&self) -> OptionKind {
        self.kind
    }

    /// What stands for its value in a usage line, such as `PATH`. It is empty for a switch.
    pub fn placeholder(&self) -> &'static str {
        self.placeholder
    }

    /// The heading that it is listed under.
    pub fn heading(&self) -> &'static str {
        self.heading
    }

    /// One line that says what it does.
    pub fn help(&self) -> &'static str {
        self.help
    }

    fn wrong(&self, cause: &str) -> SchemaError {
        SchemaError::new(SchemaErrorKind::Mismatch, format!("`with_{}`: {cause}", self.name))
    }
}

/// The words that a [`MappingOption`] takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OptionKind {
    /// `true` or `false`.
    Switch,
    /// One whole number, from this one up.
    Number(u64),
    /// One path of fields.
    Path,
    /// Any number of paths.
    Paths,
    /// One of these words, in either case.
    Choice(&'static [&'static str]),
    /// Any number of these words.
    Choices(&'static [&'static str]),
    /// Any number of words of the form `PATH=VALUE`.
    Pairs,
}

impl OptionKind {
    fn check(self, words: Vec<String>) -> Result<Value, String> {
        if words.len() != 1 && !matches!(self, Self::Paths | Self::Choices(_) | Self::Pairs) {
            return Err(format!("expected one value, and got {}", words.len()));
        }
        words.iter().map(|word| self.check_word(word.trim())).collect::<Result<_, _>>().map(Value)
    }

    /// The word in its usual spelling.
    fn check_word(self, word: &str) -> Result<String, String> {
        let among = |names: &[&str]| {
            let name = names.iter().find(|name| name.eq_ignore_ascii_case(word));
            name.map(|&name| name.to_owned()).ok_or_else(|| format!("{word:?} is not one of {}", names.join(", ")))
        };
        match self {
            Self::Switch => among(&["true", "false"]),
            Self::Choice(names) | Self::Choices(names) => among(names),
            Self::Number(least) => match word.parse::<u64>() {
                // A number past what a 32-bit machine holds is as good as no limit.
                Ok(number) if number >= least => Ok(usize::try_from(number).unwrap_or(usize::MAX).to_string()),
                _ => Err(format!("expected a whole number from {least} up")),
            },
            Self::Pairs if !word.contains('=') => Err(format!("{word:?} has no = between a path and its value")),
            Self::Path | Self::Paths | Self::Pairs => Ok(word.to_owned()),
        }
    }
}

/// The words of one option, which suit its kind.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Value(Vec<String>);

impl Value {
    pub(super) fn one<T: FromStr<Err: Display>>(&self) -> Result<T, String> {
        parse(&self.0[0])
    }

    pub(super) fn many<T: FromStr<Err: Display>>(&self) -> Result<Vec<T>, String> {
        self.0.iter().map(|word| parse(word)).collect()
    }

    /// Each path with its value.
    pub(super) fn pairs<T: FromStr<Err: Display>>(&self) -> Result<Vec<(&str, T)>, String> {
        let pairs = self.0.iter().filter_map(|word| word.split_once('='));
        pairs.map(|(path, value)| Ok((path.trim_end(), parse(value.trim_start())?))).collect()
    }
}

fn parse<T: FromStr<Err: Display>>(word: &str) -> Result<T, String> {
    word.parse().map_err(|error: T::Err| error.to_string())
}
