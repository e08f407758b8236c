//! Keeps credentials out of messages. A server's refusal can quote the key or token that it was sent.

use std::env;

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use url::Url;

/// A shorter value would match ordinary words.
const SHORTEST: usize = 6;

/// `text` without the credentials that the environment gives to stores.
pub fn hide(text: &str) -> String {
    let variables = env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    hide_those_of(text, variables)
}

fn hide_those_of(text: &str, variables: impl Iterator<Item = (String, String)>) -> String {
    let mut secrets = Vec::new();
    for (name, value) in variables {
        if !["AWS_", "AZURE_", "GOOGLE_"].iter().any(|cloud| name.starts_with(cloud)) {
            continue;
        }
        secrets.extend(Url::parse(&value).ok().and_then(|url| url.password().map(str::to_owned)));
        if ["KEY", "SECRET", "TOKEN", "PASSWORD"].iter().any(|word| name.contains(word)) {
            // An Azure shared access signature is a query, which is taken apart and joined again.
            secrets.extend(value.split('&').filter_map(|pair| pair.strip_prefix("sig=")).map(str::to_owned));
            secrets.push(value);
        }
    }
    let spellings = secrets.iter().flat_map(|secret| {
        let decoded = percent_decode_str(secret).decode_utf8_lossy().into_owned();
        [secret.clone(), utf8_percent_encode(&decoded, NON_ALPHANUMERIC).to_string(), decoded]
    });
    let mut spellings: Vec<_> = spellings.filter(|spelling| spelling.len() >= SHORTEST).collect();
    spellings.sort_by_key(|spelling| usize::MAX - spelling.len());
    spellings.iter().fold(text.to_owned(), |text, spelling| text.replace(spelling, "(hidden)"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn hides_each_spelling_of_a_credential_and_nothing_else() {
        let variables = [
            ("AWS_ACCESS_KEY_ID", "AKIAEXAMPLE"),
            ("AWS_SESSION_TOKEN", "abc/def+ghi"),
            ("AWS_ENDPOINT_URL", "http://me:hunter22@localhost"),
            ("AZURE_STORAGE_SAS_KEY", "sv=1&sig=c2ln%2Bbg%3D"),
            ("AWS_REGION", "us-east-1"),
        ];
        let text = "AKIAEXAMPLE abc%2Fdef%2Bghi me:hunter22@localhost sig=c2ln+bg= us-east-1";
        assert_eq!(
            super::hide_those_of(text, variables.into_iter().map(|(name, value)| (name.into(), value.into()))),
            "(hidden) (hidden) me:(hidden)@localhost sig=(hidden) us-east-1"
        );
    }
}
