//! Each call to the store fails in turn, and every record still ends up in a table once.

use std::sync::Arc;

use anyhow::Result;
use zeroparser_tables::Canceller;

use super::faults::{Fault, Script};
use super::world::{BAD, World, events, quiet};
use crate::delta::{Contents, Effort, optimize};

const PASSING: [Fault; 2] = [Fault::Unavailable, Fault::LostReply];
const LASTING: [Fault; 3] = [Fault::KilledBefore, Fault::KilledAfter, Fault::Full];

/// Runs `work` on a copy of `start` once for each of its calls, with that call failing in one of the ways of `faults`.
/// A write fails in all of them, since they differ only there. `check` gets the copy and what `work` gave.
fn fail_each_call(
    start: &World,
    faults: &[Fault],
    work: impl Fn(&World, &Arc<Script>) -> Result<()>,
    check: impl Fn(&World, Result<()>, &str),
) {
    let (clean, seed) = (Arc::default(), std::env::var("SEED").map_or(1, |seed| seed.parse().unwrap()));
    work(&start.fork(), &clean).unwrap();
    assert!(clean.count("put") + clean.count("delete") > 1);
    let mut chance = fastrand::Rng::with_seed(seed);
    for (number, call) in clean.calls().into_iter().enumerate() {
        let drawn = chance.usize(..faults.len());
        for &fault in if call.starts_with("put") { faults } else { &faults[drawn..=drawn] } {
            let world = start.fork();
            let outcome = work(&world, &Script::failing(number, fault));
            check(&world, outcome, &format!("{fault:?} at call {number}, {call}, with seed {seed}"));
        }
    }
}

/// A bad record is the second of `a` and the first of `b`.
fn two_files() -> World {
    let world = World::new();
    world.append("in/a", &[events(1..2), vec![BAD.to_vec()], events(2..4)].concat());
    world.append("in/b", &[vec![BAD.to_vec()], events(4..5)].concat());
    world
}

fn land(world: &World, script: &Arc<Script>) -> Result<()> {
    world.land_with("in", "--rejects bad --commit-rows 2", script).map(drop)
}

fn assert_all_once(world: &World, when: &str) {
    world.assert_ids(1..5, when);
    assert_eq!(world.column("bad", "record"), [0, 1], "{when}");
}

#[test]
fn a_first_run_outlasts_a_failure_that_passes() {
    fail_each_call(&two_files(), &PASSING, land, |world, outcome, when| {
        // A store that has never answered is not waited for.
        if outcome.is_err() {
            assert!(when.contains("_last_checkpoint") || when.contains("list _delta_log"), "{when}: {outcome:?}");
            land(world, &Arc::default()).unwrap();
        }
        assert_all_once(world, when);
    });
}

#[test]
fn a_second_run_finishes_one_that_was_killed_or_ran_out_of_space() {
    fail_each_call(&two_files(), &LASTING, land, |world, outcome, when| {
        if outcome.is_err() {
            // Other commits than the first run's would have been.
            world.land("in", "--rejects bad --commit-rows 3");
        }
        assert_all_once(world, when);
    });
}

#[test]
fn a_failure_during_a_checkpoint_or_the_logs_clean_up_loses_nothing() {
    let start = World::new();
    start.append("in/a", &events(1..2));
    start.land("in", "");
    start.set(&[("delta.checkpointInterval", "3"), ("delta.logRetentionDuration", "interval 0 seconds")]);
    start.append("in/a", &events(2..3));
    let land = |world: &World, script: &Arc<Script>| world.land_with("in", "", script).map(drop);
    fail_each_call(&start, &[Fault::LostReply, Fault::KilledAfter], land, |world, _, when| {
        world.land("in", "");
        world.assert_ids(1..3, when);
    });
}

#[test]
fn a_failure_during_optimize_or_vacuum_loses_nothing() {
    let start = World::new();
    start.append("in/a", &events(1..3));
    start.land("in", "--commit-rows 1");
    let tidy = |world: &World, script: &Arc<Script>| {
        let store = world.store_with("rows", script);
        optimize(&store, Effort::Full, &Canceller::new(), &quiet())?;
        World::vacuum_all(&store)
    };
    fail_each_call(
        &start,
        &[Fault::LostReply, Fault::KilledBefore, Fault::KilledAfter],
        tidy,
        |world, outcome, when| {
            world.assert_ids(1..3, when);
            assert_eq!(world.land("in", "").committed.commits, 0, "{when}");
            if outcome.is_ok() {
                let files = Contents::read(&world.store("rows")).unwrap().files;
                assert_eq!((files.len(), world.paths("part-").len()), (1, 1), "{when}");
            }
        },
    );
}
