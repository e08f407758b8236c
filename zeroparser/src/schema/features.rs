//! Editions' features, of which proto2 and proto3 are two fixed choices.

use super::descriptor::{FeatureSet, FileProto};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Presence {
    Explicit,
    Implicit,
    Required,
}

/// The features in force in one scope.
#[derive(Clone, Copy)]
pub(super) struct Features {
    pub presence: Presence,
    pub closed_enums: bool,
    pub packed: bool,
    pub checks_utf8: bool,
    pub delimited: bool,
}

const EDITION_2023: i32 = 1000;
const EDITION_2024: i32 = 1001;

impl Features {
    const EDITIONS: Self =
        Self { presence: Presence::Explicit, closed_enums: false, packed: true, checks_utf8: true, delimited: false };
    const PROTO2: Self = Self { closed_enums: true, packed: false, checks_utf8: false, ..Self::EDITIONS };
    const PROTO3: Self = Self { presence: Presence::Implicit, ..Self::EDITIONS };

    pub fn of_file(file: &FileProto) -> Result<Self, String> {
        match (file.syntax.as_str(), file.edition) {
            ("" | "proto2", _) => Ok(Self::PROTO2),
            ("proto3", _) => Ok(Self::PROTO3),
            ("editions", EDITION_2023 | EDITION_2024) => Self::EDITIONS.with(&file.options.features),
            ("editions", 0) => Err("it uses editions but names none; prost-types drops the edition and its \
                 features, so load the descriptor set from its bytes"
                .into()),
            ("editions", other) => Err(format!("edition number {other} is not supported; 2023 and 2024 are")),
            (other, _) => Err(format!("unknown syntax {other:?}")),
        }
    }

    /// The features of an inner scope that sets `set`.
    pub fn with(self, set: &FeatureSet) -> Result<Self, String> {
        let presences = [(1, Presence::Explicit), (2, Presence::Implicit), (3, Presence::Required)];
        Ok(Self {
            presence: choose("field_presence", set.field_presence, self.presence, &presences)?,
            closed_enums: choose("enum_type", set.enum_type, self.closed_enums, &[(1, false), (2, true)])?,
            packed: choose(
                "repeated_field_encoding",
                set.repeated_field_encoding,
                self.packed,
                &[(1, true), (2, false)],
            )?,
            checks_utf8: choose("utf8_validation", set.utf8_validation, self.checks_utf8, &[(2, true), (3, false)])?,
            delimited: choose("message_encoding", set.message_encoding, self.delimited, &[(1, false), (2, true)])?,
        })
    }
}

fn choose<T: Copy>(feature: &str, number: i32, inherited: T, meanings: &[(i32, T)]) -> Result<T, String> {
    match meanings.iter().find(|meaning| meaning.0 == number) {
        Some(meaning) => Ok(meaning.1),
        None if number == 0 => Ok(inherited),
        None => Err(format!("feature {feature} has the unknown value {number}")),
    }
}
