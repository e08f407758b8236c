use std::fs;
use std::net::{IpAddr, Ipv4Addr};

use axum::http::HeaderMap;
use jsonwebtoken::get_current_timestamp;
use tempfile::TempDir;

use super::{Access, Clients, FAILURES, Pass, Tokens};
use crate::serve::name::{Pattern, TableName};
use crate::serve::refusal::Reason;

const PEER: IpAddr = IpAddr::V4(Ipv4Addr::LOCALHOST);

fn pattern(text: &str) -> Pattern {
    text.to_owned().try_into().unwrap()
}

/// With the client `app`, whose secret is `secret`.
fn access() -> (TempDir, Access) {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("clients.toml");
    Clients::add_to(&file, "app", "secret", &[pattern("main.shop.*")]).unwrap();
    let access = Access::new(Some(file), Tokens::with_own_key(folder.path()).unwrap()).unwrap();
    (folder, access)
}

fn verdict(access: &Access, authorization: &str) -> Result<(), (Reason, String)> {
    let headers = HeaderMap::from_iter([(axum::http::header::AUTHORIZATION, authorization.parse().unwrap())]);
    access.identify(&headers, PEER).map(drop).map_err(|refusal| (refusal.reason, refusal.message))
}

#[test]
fn a_token_needs_our_key_the_current_secret_and_time_left() {
    let ((_folder, access), (_other_folder, other)) = (access(), access());
    let bearer = |token: String| verdict(&access, &format!("Bearer {token}")).map_err(|(_, why)| why);
    let pass = || Pass::new("app", "secret");
    assert_eq!(bearer(access.tokens.issue(pass())), Ok(()));
    assert_eq!(bearer(other.tokens.issue(pass())).unwrap_err(), "the token is not valid");
    assert_eq!(bearer(access.tokens.sign(pass(), get_current_timestamp() - 120)).unwrap_err(), "the token has expired");
    assert_eq!(
        bearer(access.tokens.issue(Pass::new("app", "older"))).unwrap_err(),
        "the client's id or secret is wrong"
    );
    // Its header is {"alg":"none"}.
    let unsigned = format!("eyJhbGciOiJub25lIn0.{}.", access.tokens.issue(pass()).split('.').nth(1).unwrap());
    assert_eq!(bearer(unsigned).unwrap_err(), "the token is not valid");
}

#[test]
fn failed_logins_are_limited_and_lock_no_one_out() {
    let (_folder, access) = access();
    // app:wrong and app:secret.
    let (wrong, right) = ("Basic YXBwOndyb25n", "basic YXBwOnNlY3JldA==");
    for _ in 0..FAILURES {
        assert_eq!(verdict(&access, wrong).unwrap_err().0, Reason::Unauthenticated);
    }
    assert_eq!(verdict(&access, wrong).unwrap_err().0, Reason::TooManyLogins);
    assert_eq!(verdict(&access, right), Ok(()));
}

#[test]
fn a_pattern_matches_part_by_part() {
    let matches = |text, table: &str| pattern(text).matches(&table.parse().unwrap());
    assert!(
        matches("main.shop.*", "main.shop.orders") && matches("*.*.*", "a.b.c") && matches("a.b.log_*", "a.b.log_1")
    );
    assert!(!matches("main.shop.*", "main.shops.orders") && !matches("a.b.c", "a.b.cd") && !matches("a.b.c", "A.b.c"));
    for text in ["*", "main.*", "a.*b.c", "a..c", "a.b.c.d", "a.b.**"] {
        assert!(Pattern::try_from(text.to_owned()).is_err(), "{text}");
    }
    for text in ["a.b", "a.b.", "a.b.c.d", "a.b./c", "a.b.c d", "a.b.*", "a.b.é", ".."] {
        assert!(text.parse::<TableName>().is_err(), "{text}");
    }
}

#[test]
fn adding_a_client_keeps_the_rest_of_the_file() {
    let (folder, _) = access();
    let file = folder.path().join("clients.toml");
    fs::write(&file, format!("\u{feff}# ours\n\n{}", fs::read_to_string(&file).unwrap()).replace('\n', "\r\n"))
        .unwrap();
    assert!(!Clients::add_to(&file, "b.2", "other", &[pattern("a.b.c")]).unwrap());
    assert!(Clients::add_to(&file, "app", "newer", &[pattern("x.y.z")]).unwrap());
    let clients = Clients::read(&file).unwrap();
    assert!(fs::read_to_string(&file).unwrap().contains("# ours"));
    assert!(Pass::new("app", "secret").holder(&clients).is_none());
    assert_eq!(Pass::new("app", "newer").holder(&clients).unwrap().tables, [pattern("x.y.z")]);
    assert!(Pass::new("b.2", "other").holder(&clients).is_some());
}

#[test]
fn the_stored_clients_file_of_format_1_is_read() {
    let clients = Clients::read(&zeroparser_corpus::path("stored/1/clients.toml")).unwrap();
    let client = Pass::new("checkout", "sample").holder(&clients).unwrap();
    assert_eq!(client.tables, [pattern("main.shop.*"), pattern("main.otel.spans")]);
}
