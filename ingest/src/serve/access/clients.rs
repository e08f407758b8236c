//! The clients file: who may write, and to which tables.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{self, Path};

use anyhow::{Context, Result, ensure};
use aws_lc_rs::digest::{SHA256, digest};
use serde::Deserialize;
use tempfile::NamedTempFile;
use toml_edit::{Array, DocumentMut, Item, Table, value};

use crate::serve::name::Pattern;

const FORMAT: i64 = 1;

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Clients {
    format: Option<i64>,
    #[serde(default)]
    clients: BTreeMap<String, Client>,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Client {
    secret_sha256: String,
    pub tables: Vec<Pattern>,
}

fn hash(text: &str) -> String {
    hex::encode(digest(&SHA256, text.as_bytes()))
}

/// 256 random bits. No one can guess them, so a fast hash keeps them safe.
pub fn new_secret() -> String {
    let mut bytes = [0; 32];
    aws_lc_rs::rand::fill(&mut bytes).expect("the system gives random bytes");
    hex::encode(bytes)
}

/// What a token says of the secret that it was issued for. It tells nothing of the secret or its hash.
pub fn mark_of(secret: &str) -> String {
    hash(&hash(secret))
}

impl Client {
    pub fn mark(&self) -> String {
        hash(&self.secret_sha256.to_ascii_lowercase())
    }
}

impl Clients {
    pub fn read(path: &Path) -> Result<Self> {
        let read = || Self::parse(&fs::read_to_string(path)?);
        read().with_context(|| format!("can't use the clients file {}", path.display()))
    }

    fn parse(text: &str) -> Result<Self> {
        let file: Self = toml_edit::de::from_str(text)?;
        let format = file.format.unwrap_or(FORMAT);
        ensure!(format == FORMAT, "it is in format {format}, and this release reads format {FORMAT}");
        for (id, Client { secret_sha256, .. }) in &file.clients {
            let is_hash = hex::decode(secret_sha256).is_ok_and(|bytes| bytes.len() == SHA256.output_len());
            ensure!(is_hash, "the secret_sha256 of {id:?} is not 64 hex digits");
        }
        Ok(file)
    }

    pub fn get(&self, id: &str) -> Option<&Client> {
        self.clients.get(id)
    }

    /// Gives the client `id` this secret and these tables, in a file that is made if it is missing. All else in the
    /// file stays as it is. Gives whether it had that client before.
    pub fn add_to(path: &Path, id: &str, secret: &str, tables: &[Pattern]) -> Result<bool> {
        let add = || {
            let path = path.canonicalize().or_else(|_| path::absolute(path))?;
            let folder = path.parent().context("it is not a file")?;
            // The file is replaced, so the lock that orders two commands is on its folder.
            let locked =
                cfg!(unix).then(|| File::open(folder).and_then(|file| file.lock().map(|()| file))).transpose()?;
            let text = match fs::read_to_string(&path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => format!("format = {FORMAT}\n"),
                text => text?,
            };
            let was_there = Self::parse(&text)?.get(id).is_some();

            let mut document: DocumentMut = text.parse()?;
            let mut clients = Table::new();
            clients.set_implicit(true);
            let client = document["clients"].or_insert(Item::Table(clients))[id].or_insert(toml_edit::table());
            client["secret_sha256"] = value(hash(secret));
            client["tables"] = value(Array::from_iter(tables.iter().map(Pattern::as_str)));

            let mut draft = NamedTempFile::new_in(folder)?;
            draft.write_all(document.to_string().as_bytes())?;
            if let Ok(before) = fs::metadata(&path) {
                draft.as_file().set_permissions(before.permissions())?;
            }
            draft.as_file().sync_all()?;
            draft.persist(&path)?;
            locked.iter().try_for_each(File::sync_all)?;
            anyhow::Ok(was_there)
        };
        add().with_context(|| format!("can't add to the clients file {}", path.display()))
    }
}
