//! Which input file is which of those that the table knows, and what is left to land of each.
//!
//! | The path | The file's start | It is |
//! |---|---|---|
//! | Known | As landed from there | The same file |
//! | Any | As landed from a path that no longer has it | That file, renamed |
//! | Known, and its file was renamed | Any other | New |
//! | Known | Any other | An error: the file was replaced |
//! | Not known | Any other | New, even if it is a copy |

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use zeroparser_cli::exit::with_hint;

use super::content::{Content, Fingerprint, hash};
use super::listing::Listed;
use super::manifest::{FileId, Position, Positions};

/// A file that may have records to land.
pub struct Work {
    pub id: FileId,
    pub file: Listed,
    /// Its position, unless it is new.
    pub from: Option<Position>,
    /// What the file started with when it was recognised.
    pub fingerprint: Fingerprint,
    /// Bad records before this one are already in the rejects table.
    pub rejected_until: u64,
}

#[derive(Default)]
pub struct Plan {
    pub work: Vec<Work>,
    /// The positions whose paths have changed. They are committed together, so that no two have one path.
    pub moves: Positions,
    /// What another writer's commit must not touch.
    pub marks: Vec<u64>,
}

pub struct Planner<'a> {
    pub landed: BTreeMap<FileId, &'a Position>,
    /// The positions in the rejects table. It commits first, so it can know a file that the other doesn't.
    pub rejected: BTreeMap<FileId, &'a Position>,
    /// The stamps of files that this run has read to their ends.
    pub read_through: &'a HashMap<PathBuf, u64>,
    pub accepts_replaced: bool,
    pub filter: &'a str,
}

/// The known files that are not at their paths, by their fingerprints' head, length and tail.
type Missing = HashMap<u64, BTreeMap<u64, HashMap<u64, Vec<FileId>>>>;

impl Planner<'_> {
    pub fn plan(&self, listed: Vec<Listed>) -> Result<Plan> {
        let mut known = self.rejected.clone();
        known.extend(&self.landed);
        let only_rejected = self.rejected.iter().filter(|(id, _)| !self.landed.contains_key(id));
        let by_path: HashMap<_, _> =
            only_rejected.chain(&self.landed).map(|(id, position)| (&*position.path, *id)).collect();

        // First the files that are where they were, since only the others can have been renamed.
        let (mut plan, mut found, mut strangers) = (Plan::default(), HashSet::new(), Vec::new());
        let mut work = BTreeMap::new();
        for (index, file) in listed.into_iter().enumerate() {
            let id = by_path.get(&*file.key()).copied();
            // With another filter the file is opened, and refused.
            let stamp = id.and_then(|id| self.landed.get(&id).filter(|position| position.filter == self.filter)?.stamp);
            if stamp == Some(file.stamp) || self.read_through.get(&file.canonical) == Some(&file.stamp) {
                found.extend(id);
            } else if let Some(id) = id
                && let Some(content) = open(&file)?
                && known[&id].is_in(&content).with_context(|| cant_read(&file))?
            {
                found.insert(id);
                work.insert(index, self.work(id, file, known[&id].fingerprint, &content, &mut plan));
            } else {
                strangers.push((index, file, id));
            }
        }

        let mut missing = Missing::new();
        for (id, position) in known.iter().filter(|(id, _)| !strangers.is_empty() && !found.contains(*id)) {
            let Fingerprint { length, head, tail } = position.fingerprint;
            missing.entry(head).or_default().entry(length).or_default().entry(tail).or_default().push(*id);
        }
        let mut displaced = Vec::new();
        for (index, file, before) in strangers {
            let Some(content) = open(&file)? else { continue };
            let fingerprint = content.fingerprint(content.known_length()).with_context(|| cant_read(&file))?;
            let Some(fingerprint) = fingerprint else { continue };
            let renamed = take_renamed(&content, &mut missing, &known).with_context(|| cant_read(&file))?;
            // Writers that meet a new file at once give it the same id.
            let mut ids = (0_u64..).map(|count| hash(format!("{count} {}", file.key()).as_bytes()));
            let id = renamed
                .or_else(|| ids.find(|id| !known.contains_key(id) && !found.contains(id)))
                .expect("the ids have no end");
            found.insert(id);
            displaced.extend(before.map(|before| (before, file.name.clone(), renamed.is_some())));
            work.insert(index, self.work(id, file, fingerprint, &content, &mut plan));
        }

        for (id, name, is_by_rotation) in displaced {
            if let Some(&position) = self.landed.get(&id).filter(|_| !found.contains(&id)) {
                // Rotation ends with its oldest file being overwritten by the next.
                if !is_by_rotation && !self.accepts_replaced {
                    return Err(replaced(&name));
                }
                plan.marks.push(id);
                plan.moves.insert(id, Position { path: String::new(), ..position.clone() });
            }
        }
        Ok(Plan { work: work.into_values().collect(), ..plan })
    }

    fn work(&self, id: FileId, file: Listed, fingerprint: Fingerprint, content: &Content, plan: &mut Plan) -> Work {
        let path = file.key();
        plan.marks.extend([id, hash(path.as_bytes())]);
        let from = self.landed.get(&id).map(|&position| Position { path, ..position.clone() });
        match &from {
            Some(from) if from.path != self.landed[&id].path => drop(plan.moves.insert(id, from.clone())),
            Some(_) => {}
            // Another writer may know it by an earlier name.
            None => plan.marks.extend(content.heads()),
        }
        let rejected_until = self.rejected.get(&id).map_or(0, |position| position.records);
        Work { id, file, from, fingerprint, rejected_until }
    }
}

fn replaced(name: &str) -> anyhow::Error {
    with_hint(
        format!("{name} was replaced: it no longer starts with what was landed from it, and no other input does"),
        "name the rotated file too, or add --accept-replaced to land this one from its start",
    )
}

fn cant_read(file: &Listed) -> String {
    format!("can't read {}", file.name)
}

fn open(file: &Listed) -> Result<Option<Content>> {
    Content::open(&file.canonical).with_context(|| cant_read(file))
}

/// The missing file that `content` starts with. Of several, it is the longest.
fn take_renamed(
    content: &Content,
    missing: &mut Missing,
    known: &BTreeMap<FileId, &Position>,
) -> io::Result<Option<FileId>> {
    for head in content.heads() {
        for (length, tails) in missing.get_mut(&head).into_iter().flatten().rev() {
            let Some(ids) = content.fingerprint(*length)?.and_then(|ours| tails.get_mut(&ours.tail)) else { continue };
            while let Some(&id) = ids.last()
                && known[&id].is_in(content)?
            {
                ids.pop();
                // The first may still be where it was, outside this run's inputs.
                let first = Content::open(Path::new(&known[&id].path))?;
                if !first.map_or(Ok(false), |first| known[&id].is_in(&first))? {
                    return Ok(Some(id));
                }
            }
        }
    }
    Ok(None)
}
