//! Threads with room for deep nesting, and work shared between them.

use std::num::NonZero;
use std::{io, thread};

use crossbeam_channel::bounded;

use crate::error::{Error, Result};

/// Checking a record and walking a nested column both recurse once per level. This holds
/// [`DEEPEST`] levels; only the pages that are touched take memory.
const STACK_BYTES: usize = 32 << 20;

/// The most levels that the libraries go down, and so the most that `--max-depth` may ask for.
pub const DEEPEST: usize = 500;

/// The builder of every thread that may touch a record or a batch.
pub fn builder() -> thread::Builder {
    thread::Builder::new().stack_size(STACK_BYTES)
}

/// The error for a thread that the system refused.
pub(crate) fn not_started(error: io::Error) -> Error {
    Error::from(error).within("can't start a thread")
}

/// How many threads the machine runs at once.
pub fn available() -> usize {
    thread::available_parallelism().map_or(1, NonZero::get)
}

/// Runs `work` on each item, and hands the results to `consume` on this thread in the items' order.
///
/// Each thread keeps one `State` for all its items. With one thread, none is started.
pub fn map_in_order<Item: Send, State: Default, Done: Send, E: From<Error> + Send>(
    threads: usize,
    items: Vec<Item>,
    work: impl Fn(&mut State, Item) -> Result<Done, E> + Sync,
    mut consume: impl FnMut(Done) -> Result<(), E>,
) -> Result<(), E> {
    let threads = threads.min(items.len());
    if threads <= 1 {
        let mut state = State::default();
        return items.into_iter().try_for_each(|item| consume(work(&mut state, item)?));
    }
    let count = items.len();
    let (queue, queued) = bounded(count);
    for numbered in items.into_iter().enumerate() {
        queue.send(numbered).expect("the receiver is alive");
    }
    drop(queue);
    thread::scope(|scope| {
        let (finish, finished) = bounded(count);
        for _ in 0..threads {
            let (queued, finish, work) = (&queued, finish.clone(), &work);
            let run = move || {
                let mut state = State::default();
                let _ = queued.iter().try_for_each(|(index, item)| finish.send((index, work(&mut state, item))));
            };
            builder().spawn_scoped(scope, run).map_err(not_started)?;
        }
        drop(finish);
        let mut early: Vec<_> = (0..count).map(|_| None).collect();
        let mut next = 0;
        for (index, done) in finished {
            early[index] = Some(done);
            while let Some(done) = early.get_mut(next).and_then(Option::take) {
                consume(done?)?;
                next += 1;
            }
        }
        Ok(())
    })
}
