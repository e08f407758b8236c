//! Who is calling, and whether they may use a table.

mod clients;
#[cfg(test)]
mod tests;
mod tokens;

use std::collections::HashMap;
use std::net::IpAddr;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use axum::http::HeaderMap;
use axum::http::header::AUTHORIZATION;
use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::Mutex;
use tokio::sync::watch;
use tracing::{error, info, warn};

use self::clients::{Client, mark_of};
pub use self::clients::{Clients, new_secret};
pub use self::tokens::{TOKEN_SECONDS, Tokens};
use super::name::TableName;
use super::refusal::{Reason, Refusal};

const REREAD_INTERVAL: Duration = Duration::from_millis(250);

/// How often one address may fail in a [`FAILURE_PERIOD`] and still be told why.
const FAILURES: u32 = 20;
const FAILURE_PERIOD: Duration = Duration::from_secs(60);
const TRACKED_ADDRESSES: usize = 10_000;

pub struct Access {
    /// Without one, any credentials are taken.
    file: Option<PathBuf>,
    clients: watch::Sender<Clients>,
    pub tokens: Tokens,
    failures: Mutex<(Instant, HashMap<IpAddr, u32>)>,
}

/// A client, and the mark of the secret that it has shown. It is good while the clients file has both.
#[derive(Clone, Default)]
pub struct Pass {
    client: String,
    mark: String,
}

impl Pass {
    pub fn new(client: &str, secret: &str) -> Self {
        Self { client: client.into(), mark: mark_of(secret) }
    }

    /// The credentials of a `Basic` header, if there is one.
    pub fn basic(headers: &HeaderMap) -> Option<Self> {
        let pair = String::from_utf8(BASE64_STANDARD.decode(authorization(headers, "basic")?).ok()?).ok()?;
        pair.split_once(':').map(|(client, secret)| Self::new(client, secret))
    }

    fn holder<'a>(&self, clients: &'a Clients) -> Option<&'a Client> {
        clients.get(&self.client).filter(|client| client.mark() == self.mark)
    }

    fn allows(&self, clients: &Clients, table: &TableName) -> Result<(), Refusal> {
        let Self { client, .. } = self;
        match self.holder(clients) {
            Some(holder) if holder.tables.iter().any(|pattern| pattern.matches(table)) => Ok(()),
            Some(_) => Err(Reason::Denied.because(format_args!("the client {client:?} may not use {table}"))),
            None => {
                Err(Reason::Unauthenticated
                    .because(format_args!("the client {client:?} was removed, or has a new secret")))
            }
        }
    }
}

fn authorization<'a>(headers: &'a HeaderMap, scheme: &str) -> Option<&'a str> {
    let (given, credentials) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    given.eq_ignore_ascii_case(scheme).then(|| credentials.trim())
}

impl Access {
    pub fn new(file: Option<PathBuf>, tokens: Tokens) -> Result<Self> {
        let clients = watch::Sender::new(file.as_deref().map(Clients::read).transpose()?.unwrap_or_default());
        Ok(Self { file, clients, tokens, failures: Mutex::new((Instant::now(), HashMap::new())) })
    }

    /// The caller that the `authorization` header shows.
    pub fn identify(&self, headers: &HeaderMap, peer: IpAddr) -> Result<Pass, Refusal> {
        let pass = match authorization(headers, "bearer") {
            Some(_) if self.file.is_none() => Ok(Pass::default()),
            Some(token) => self.tokens.read(token),
            None => Pass::basic(headers).ok_or("an authorization header is needed, with a token or Basic credentials"),
        };
        self.admit(pass, peer)
    }

    /// Checks credentials, or counts the failure to give any.
    ///
    /// Good ones always pass, since a proxy gives many clients one address.
    pub fn admit(&self, pass: Result<Pass, &str>, peer: IpAddr) -> Result<Pass, Refusal> {
        let is_good = |pass: &Pass| self.file.is_none() || pass.holder(&self.clients.borrow()).is_some();
        let why = match pass {
            Ok(pass) if is_good(&pass) => return Ok(pass),
            Ok(pass) if self.failures_of(peer, 0) < FAILURES && self.has_just_added(&pass) => return Ok(pass),
            Ok(_) => "the client's id or secret is wrong",
            Err(why) => why,
        };
        if self.failures_of(peer, 1) > FAILURES {
            return Err(Reason::TooManyLogins.because("too many failed logins from this address"));
        }
        warn!("a login from {peer} failed: {why}");
        Err(Reason::Unauthenticated.because(why))
    }

    /// A client may call sooner after it was added than the file is read again.
    fn has_just_added(&self, pass: &Pass) -> bool {
        let latest = self.file.as_deref().and_then(|file| Clients::read(file).ok());
        latest.filter(|latest| pass.holder(latest).is_some()).map(|latest| self.adopt(latest)).is_some()
    }

    fn failures_of(&self, peer: IpAddr, more: u32) -> u32 {
        let (since, counts) = &mut *self.failures.lock();
        if since.elapsed() > FAILURE_PERIOD {
            (*since, *counts) = (Instant::now(), HashMap::new());
        }
        if counts.len() >= TRACKED_ADDRESSES && !counts.contains_key(&peer) {
            return u32::MAX;
        }
        let count = counts.entry(peer).or_default();
        *count = count.saturating_add(more);
        *count
    }

    pub fn allow(&self, pass: &Pass, table: &TableName) -> Result<(), Refusal> {
        if self.file.is_none() { Ok(()) } else { pass.allows(&self.clients.borrow(), table) }
    }

    /// Waits until the client may no longer use the table.
    pub async fn revocation(&self, pass: &Pass, table: &TableName) -> Refusal {
        let mut changes = self.clients.subscribe();
        loop {
            if let Err(refusal) = self.allow(pass, table) {
                return refusal;
            }
            changes.changed().await.expect("the sender is ours");
        }
    }

    /// Follows the clients file for ever.
    ///
    /// A change counts once it has been read twice, since an editor empties a file before it writes it. A file that
    /// can't be used changes nothing.
    pub async fn follow(&self) {
        let Some(file) = &self.file else { return std::future::pending().await };
        let mut before = Ok(None);
        loop {
            tokio::time::sleep(REREAD_INTERVAL).await;
            before = match (Clients::read(file), before) {
                (Ok(latest), Ok(Some(before))) if latest == before => {
                    self.adopt(latest);
                    Ok(None)
                }
                (Ok(latest), _) => Ok(Some(latest).filter(|latest| *latest != *self.clients.borrow())),
                (Err(failure), Ok(_)) => {
                    error!("the clients stay as they were: {failure:#}");
                    Err(())
                }
                (Err(_), Err(())) => Err(()),
            };
        }
    }

    fn adopt(&self, clients: Clients) {
        self.clients.send_replace(clients);
        info!("the clients file has changed");
    }
}
