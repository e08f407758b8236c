//! OAuth's client credentials grant.

use std::collections::HashMap;

use axum::body::Body;
use axum::http::header::CACHE_CONTROL;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use serde_json::json;
use tokio::time::timeout;
use url::form_urlencoded;

use super::call::{peer_of, read_whole};
use super::json_response;
use super::messages::too_slow;
use crate::serve::access::{Pass, TOKEN_SECONDS};
use crate::serve::refusal::{Refusal, invalid};

/// Anyone can send one.
const LARGEST_FORM: usize = 16 << 10;

/// The SDKs give their credentials in a `Basic` header, and Vector in the form.
pub async fn issue(request: &Parts, body: &mut Body) -> Result<Response, Refusal> {
    let peer = peer_of(request);
    let form =
        timeout(peer.server.limits.read_timeout, read_whole(body, LARGEST_FORM)).await.map_err(|_| too_slow())?;
    let form = form.map_err(|_| invalid(format_args!("the form is cut off, or larger than {LARGEST_FORM} bytes")))?;
    let form: HashMap<_, _> = form_urlencoded::parse(&form).collect();
    if form.get("grant_type").is_none_or(|grant| grant != "client_credentials") {
        return Err(invalid("grant_type must be client_credentials"));
    }
    let in_form = || Some(Pass::new(form.get("client_id")?, form.get("client_secret")?));
    let pass = Pass::basic(&request.headers).or_else(in_form).ok_or("a client's id and secret are needed");
    let access = &peer.server.access;
    let token = access.tokens.issue(access.admit(pass, peer.address)?);
    let answer = json!({ "access_token": token, "token_type": "Bearer", "expires_in": TOKEN_SECONDS });
    Ok(([(CACHE_CONTROL, "no-store")], json_response(&answer)).into_response())
}
