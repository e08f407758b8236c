//! One module for each subcommand.

mod compact;
mod completions;
mod convert;
mod encode;
mod identify;
mod print;
mod schema;
mod validate;

use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;

#[derive(Subcommand)]
pub enum Command {
    Convert(Box<convert::Convert>),
    Encode(Box<encode::Encode>),
    Print(Box<print::Print>),
    Validate(Box<validate::Validate>),
    Identify(Box<identify::Identify>),
    Schema(Box<schema::Describe>),
    Compact(compact::Compact),
    Completions(completions::Completions),
}

impl Command {
    pub fn run(self, is_quiet: bool) -> Result<ExitCode> {
        match self {
            Self::Convert(command) => command.run(is_quiet)?,
            Self::Encode(command) => command.run(is_quiet)?,
            Self::Print(command) => command.run(is_quiet)?,
            Self::Validate(command) => return command.run(is_quiet),
            Self::Identify(command) => command.run(is_quiet)?,
            Self::Schema(command) => command.run(is_quiet)?,
            Self::Compact(command) => command.run(is_quiet)?,
            Self::Completions(command) => command.run()?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
