//! How schema registries number the messages of a `.proto` file.

use std::sync::{Arc, OnceLock};

use prost::Message;
use prost_types::FileDescriptorSet;

use super::tables::Tables;
use crate::MessageType;

/// The messages of one file, found by their indexes.
#[derive(Clone, Debug)]
pub(crate) struct IndexedFile {
    tables: Arc<Tables>,
    top_level: Vec<u32>,
    by_name: OnceLock<Vec<u32>>,
}

impl IndexedFile {
    /// The only file that no other imports.
    pub fn main(tables: &Arc<Tables>) -> Option<Self> {
        let [(_, top_level)] = &tables.main_files[..] else { return None };
        Some(Self::new(tables, top_level.clone()))
    }

    /// The file that declares `message`.
    pub fn of(message: &MessageType) -> Option<Self> {
        let tables = &message.tables;
        let holding = |top_level| Some(Self::new(tables, top_level)).filter(|file| file.indexes_of(message).is_some());
        tables.main_files.iter().find_map(|(_, top_level)| holding(top_level.clone())).or_else(|| {
            FileDescriptorSet::decode(&tables.descriptor_set[..]).ok()?.file.iter().find_map(|file| {
                let name = |name: &str| format!("{}.{name}", file.package()).trim_start_matches('.').to_owned();
                let ids =
                    file.message_type.iter().map(|message| tables.message_ids.get(&name(message.name())).copied());
                holding(ids.collect::<Option<_>>()?)
            })
        })
    }

    fn new(tables: &Arc<Tables>, top_level: Vec<u32>) -> Self {
        Self { tables: tables.clone(), top_level, by_name: OnceLock::new() }
    }

    fn handle(&self, id: u32) -> MessageType {
        MessageType { tables: self.tables.clone(), id }
    }

    /// The message's position in the file and then in each message around it, counting map entries.
    pub fn indexes_of(&self, message: &MessageType) -> Option<Vec<u32>> {
        let (mut ids, mut indexes) = (&self.top_level, Vec::new());
        loop {
            let is_on_the_way = |&id: &u32| {
                let rest = message.full_name().strip_prefix(&self.tables.messages[id as usize].full_name);
                rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
            };
            let index = ids.iter().position(is_on_the_way)?;
            indexes.push(index as u32);
            if ids[index] == message.id {
                return Some(indexes);
            }
            ids = &self.tables.messages[ids[index] as usize].nested;
        }
    }

    /// What Confluent's indexes can name: no message, one or two.
    ///
    /// Serializers that walk the descriptor count the entry message of each map, and those that walk
    /// the schema's text don't.
    pub fn messages_at(&self, indexes: &[u32]) -> Vec<MessageType> {
        let is_entry = |id: u32| self.tables.messages[id as usize].is_map_entry;
        let find = |counts_entries: bool| {
            let (mut ids, mut found) = (&self.top_level, None);
            for &index in if indexes.is_empty() { &[0] } else { indexes } {
                let id = ids.iter().copied().filter(|&id| counts_entries || !is_entry(id)).nth(index as usize)?;
                (ids, found) = (&self.tables.messages[id as usize].nested, Some(id));
            }
            found.filter(|&id| !is_entry(id))
        };
        let (counted, uncounted) = (find(true), find(false));
        counted.into_iter().chain(uncounted.filter(|_| uncounted != counted)).map(|id| self.handle(id)).collect()
    }

    /// What AWS Glue's index names. It counts all the file's messages, at any depth, sorted by full name.
    pub fn message_by_rank(&self, index: u32) -> Option<MessageType> {
        let by_name = self.by_name.get_or_init(|| {
            let (mut ids, mut done) = (self.top_level.clone(), 0);
            while let Some(&id) = ids.get(done) {
                ids.extend(&self.tables.messages[id as usize].nested);
                done += 1;
            }
            ids.sort_by_key(|&id| &self.tables.messages[id as usize].full_name);
            ids
        });
        by_name.get(index as usize).map(|&id| self.handle(id))
    }
}
