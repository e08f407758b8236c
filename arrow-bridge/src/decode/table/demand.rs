//! The sieve that stands for a table.

use std::collections::HashMap;

use zeroparser::internal::wire::WireType;

use super::{Feed, Table, tags_of};
use crate::Unknown;
use crate::decode::list::MapRules;
use crate::decode::sieve::{Demand, Sieve, Test, Tests};

impl Table {
    /// The sieve, unless every message is in doubt. `widest_item` is raised to the width of each list's items.
    pub fn sieve(&self, widest_item: &mut usize) -> Option<Sieve> {
        let [variant] = &self.variants[..] else { return None };
        if !self.required.is_empty() || variant.message.is_message_set() {
            return None;
        }
        let mut columns = HashMap::new();
        for (index, feed) in (0_u32..).zip(&variant.feeds) {
            match feed {
                Feed::Field(field) => _ = columns.insert(field.number(), index),
                _ if matches!(self.columns[index as usize].demand(widest_item), Demand::Nothing) => {}
                _ => return None,
            }
        }
        let passes_unknown = self.unknown != Unknown::Error;
        let (mut tests, mut inner, mut is_partial) = (Vec::new(), Vec::new(), false);
        for field in variant.message.fields() {
            let may_be_unlisted = field.is_closed_enum() || MapRules::closed_enum(&field).is_some();
            let is_doubtful = may_be_unlisted && !passes_unknown;
            let Some(&index) = columns.get(&field.number()) else {
                // Even without a column, an enum in a oneof is looked at, since only a listed value sets it.
                let test = if is_doubtful && field.oneof().is_some() { Test::Doubt } else { Test::Pass };
                tests.extend(tags_of(&field).map(|tag| (tag, test)));
                is_partial = true;
                continue;
            };
            let test = match self.columns[index as usize].demand(widest_item) {
                _ if is_doubtful => Test::Doubt,
                Demand::Nothing if !field.checks_utf8() => Test::Pass,
                Demand::Nothing | Demand::Text => Test::Text,
                // A member of a oneof is checked whole when another takes its place.
                Demand::Message(sieve) if self.levels > 0 && !(sieve.is_partial && field.oneof().is_some()) => {
                    is_partial |= sieve.is_partial;
                    inner.push(sieve);
                    Test::Message(inner.len() - 1)
                }
                Demand::Message(_) | Demand::Doubt => Test::Doubt,
            };
            let single = field.kind().wire_type();
            tests.extend(tags_of(&field).map(|tag| match test {
                Test::Pass if single != WireType::Length && tag & 7 == WireType::Length as u32 => {
                    (tag, Test::Packed(single))
                }
                _ => (tag, test),
            }));
        }
        Some(Sieve { tests: Tests::new(tests), inner, passes_unknown, is_partial })
    }
}
