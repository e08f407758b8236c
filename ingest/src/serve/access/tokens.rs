//! Signed tokens, which any server with the same key accepts.

use std::fs;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation, get_current_timestamp};
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use zeroparser_cli::exit::wrong_call;

use super::Pass;
use super::clients::new_secret;

pub const TOKEN_SECONDS: u64 = 3600;
const SHORTEST_KEY: usize = 32;

pub struct Tokens {
    signing: EncodingKey,
    checking: DecodingKey,
    rules: Validation,
}

#[derive(Deserialize, Serialize)]
struct Claims {
    sub: String,
    exp: u64,
    mark: String,
}

impl Tokens {
    /// White space around the key is no part of it.
    pub fn with_key_in(path: &Path) -> Result<Self> {
        let key = fs::read(path).with_context(|| format!("can't read the token key {}", path.display()))?;
        let key = key.trim_ascii();
        if key.len() < SHORTEST_KEY {
            return Err(wrong_call(format!("the token key {} has fewer than {SHORTEST_KEY} bytes", path.display())));
        }
        let (signing, checking) = (EncodingKey::from_secret(key)?, DecodingKey::from_secret(key)?);
        Ok(Self { signing, checking, rules: Validation::new(Algorithm::HS256) })
    }

    /// Uses the key in the log's folder, which only its owner can read. The first run makes it.
    pub fn with_own_key(folder: &Path) -> Result<Self> {
        let path = folder.join("token-key");
        if !path.exists() {
            let make = || {
                let mut draft = NamedTempFile::new_in(folder)?;
                draft.write_all(new_secret().as_bytes())?;
                draft.as_file().sync_all()?;
                anyhow::Ok(draft.persist(&path)?)
            };
            make().with_context(|| format!("can't write the token key {}", path.display()))?;
        }
        Self::with_key_in(&path)
    }

    pub fn issue(&self, pass: Pass) -> String {
        self.sign(pass, get_current_timestamp() + TOKEN_SECONDS)
    }

    pub(super) fn sign(&self, Pass { client, mark }: Pass, expiry: u64) -> String {
        let claims = Claims { sub: client, exp: expiry, mark };
        jsonwebtoken::encode(&Header::new(Algorithm::HS256), &claims, &self.signing).expect("the key is for HMAC")
    }

    pub fn read(&self, token: &str) -> Result<Pass, &'static str> {
        match jsonwebtoken::decode::<Claims>(token, &self.checking, &self.rules) {
            Ok(token) => Ok(Pass { client: token.claims.sub, mark: token.claims.mark }),
            Err(error) if matches!(error.kind(), ErrorKind::ExpiredSignature) => Err("the token has expired"),
            Err(_) => Err("the token is not valid"),
        }
    }
}
