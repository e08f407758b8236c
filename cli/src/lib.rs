//! The `zeroparser` command: files, threads, output formats and messages around the libraries.

mod advice;
mod captures;
mod commands;
mod drift;
mod exit;
mod flags;
mod inputs;
mod interrupt;
mod output;
mod pipeline;
mod rejects;
mod report;
mod table;
mod target;
mod terminal;
mod threads;

use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;

/// It keeps the pages of freed batches, where the system's allocator hands them back and faults them in again.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Convert, inspect and write protobuf captures, with a schema given at run time
#[derive(Parser)]
#[command(name = "zeroparser", version, max_term_width = 120)]
#[command(after_help = "Examples:
  zeroparser schema -s shop.proto
  zeroparser convert orders.pb -s shop.proto -m Order -o orders.parquet

Exit status: 0 done; 1 stopped by bad data or failed I/O; 2 a wrong call or schema.")]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,

    /// Show no progress, notes or summary
    #[arg(short, long, global = true)]
    quiet: bool,
}

fn main() -> ExitCode {
    run(Cli::parse()).unwrap_or_else(|error| exit::explain(&error))
}

fn run(cli: Cli) -> Result<ExitCode> {
    interrupt::install()?;
    // The main thread's stack is not ours to size.
    let command = threads::builder().spawn(move || cli.command.run(cli.quiet)).context("can't start a thread")?;
    command.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
