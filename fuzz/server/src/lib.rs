//! What must hold for any bytes that `zeroparser-ingest serve` parses.
//!
//! The server has no Rust API, so its parsers are included by path. That also leaves out Delta, Kafka and HTTP.
// `cargo test NAME` builds every library's tests, whatever its manifest says.
#![cfg(not(test))]

mod log;
mod requests;
mod rows;

#[path = "../../../ingest/src/serve"]
#[allow(dead_code, unused_imports, reason = "the rest of the server uses more of them")]
mod serve {
    pub mod budget;
    pub mod log;
    pub mod name;
    #[path = "log/simulated.rs"]
    pub mod simulated;

    pub mod decode {
        pub mod arrow;
        pub mod descriptor;
        pub mod json;
        pub mod tally;
    }

    pub mod routes {
        pub mod framing;
        pub mod request;
    }

    use self::log::disk;
}

use std::fs;
use std::path::Path;

/// A parser, and what must hold for it.
pub struct Property {
    /// The name of its fuzz target.
    pub name: &'static str,
    /// Panics if the property fails for this input. Gives whether the parser took it.
    pub check: fn(&[u8]) -> bool,
    /// Inputs that the parser takes.
    pub samples: fn() -> Vec<Vec<u8>>,
}

pub use self::log::LOG;
pub use self::requests::{GRPC, REQUESTS};
pub use self::rows::{ARROW, DESCRIPTOR, JSON};

impl Property {
    /// Puts the samples where `cargo fuzz` looks for the inputs to start from.
    pub fn save_samples(&self) {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../corpus").join(self.name);
        fs::create_dir_all(&folder).unwrap();
        for (number, sample) in (self.samples)().into_iter().enumerate() {
            fs::write(folder.join(format!("sample-{number}")), sample).unwrap();
        }
    }
}

/// Parts of an input, each after its length in two bytes.
fn parts(mut input: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let (&length, rest) = input.split_first_chunk()?;
        let part;
        (part, input) = rest.split_at(rest.len().min(u16::from_le_bytes(length).into()));
        Some(part)
    })
}

fn joined(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Vec<u8> {
    let with_length = |part: &[u8]| [&u16::try_from(part.len()).unwrap().to_le_bytes(), part].concat();
    parts.into_iter().flat_map(|part| with_length(part.as_ref())).collect()
}
