//! `zeroparser completions`.

use std::io::Write;

use anyhow::Result;
use clap::{Args, CommandFactory};
use clap_complete::Shell;

use crate::Cli;
use crate::output::Output;

/// Print a shell's completion script
#[derive(Args)]
#[command(after_help = "Examples:
  source <(zeroparser completions bash)
  zeroparser completions fish > ~/.config/fish/completions/zeroparser.fish")]
pub struct Completions {
    shell: Shell,
}

impl Completions {
    pub fn run(self) -> Result<()> {
        // The generator panics on a failed write, so it writes to memory.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "zeroparser", &mut script);
        let mut output = Output::stdout()?;
        output.write_all(&script)?;
        output.commit()
    }
}
