//! `zeroparser-ingest client`.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use zeroparser_cli::report::Report;

use crate::serve::access::{Clients, new_secret};
use crate::serve::name::Pattern;

/// Add a client of the server, and print its new secret
#[derive(Args)]
#[command(after_help = "Examples:
  zeroparser-ingest client clients.toml checkout --tables 'main.shop.*'

A client that is in the file already gets a new secret, and its old one stops working.")]
pub struct Client {
    /// The clients file, which is made if it is missing
    file: PathBuf,

    /// The client's id: letters, digits, and any of _ - . @
    #[arg(value_parser = id)]
    id: String,

    /// The tables that it may write; each of a name's three parts may end in *
    #[arg(long, value_name = "PATTERN", required = true, num_args = 1.., value_delimiter = ',')]
    #[arg(value_parser = |text: &str| Pattern::try_from(text.trim().to_owned()))]
    tables: Vec<Pattern>,
}

impl Client {
    pub fn run(self, report: &Report) -> Result<()> {
        let secret = new_secret();
        if Clients::add_to(&self.file, &self.id, &secret, &self.tables)? {
            report.note(&format!("{} has a new secret, and its old one no longer works", self.id));
        }
        writeln!(io::stdout(), "{secret}").context("can't print the secret")
    }
}

/// It has to pass unchanged through a `Basic` header.
fn id(text: &str) -> Result<String, &'static str> {
    let is_plain = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.@".contains(&byte));
    is_plain.then(|| text.to_owned()).ok_or("expected letters, digits, and any of _ - . @")
}
