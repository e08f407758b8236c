//! What a long run tells its operators: events on standard error, and metrics for Prometheus.

use std::io;
use std::sync::LazyLock;

use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use parking_lot::RwLock;
use prometheus_client::encoding::text;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;
use zeroparser_cli::terminal;

use crate::store::secrets;

static REGISTRY: LazyLock<RwLock<Registry>> = LazyLock::new(|| RwLock::new(Registry::with_prefix("zeroparser")));

/// One metric for each set of labels, which are pairs of a name and a value.
pub type Labelled<M> = Family<Vec<(&'static str, String)>, M>;

/// Writes this program's `tracing` events from now on, each on a line. A quiet run has only warnings and errors.
pub fn start_events(is_quiet: bool) {
    let ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), if is_quiet { Level::WARN } else { Level::INFO });
    let lines = tracing_subscriber::fmt::layer().with_ansi(false).with_target(false).with_writer(|| EventLine);
    // It fails only if they are already being written.
    let _ = tracing_subscriber::registry().with(lines).with(ours).try_init();
}

/// Takes an event in one write. The event may quote a client's text, or a store's credentials.
struct EventLine;

impl io::Write for EventLine {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        terminal::say(&terminal::safe(&secrets::hide(String::from_utf8_lossy(event).trim_end())));
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Adds a metric to the [`page`] as `zeroparser_NAME`, with `_total` after a counter's. Call it once for each name.
pub fn register<M: Metric + Clone>(name: &str, help: &str, metric: M) -> M {
    REGISTRY.write().register(name, help, metric.clone());
    metric
}

/// A histogram of times from half a millisecond to a minute.
pub fn seconds() -> Histogram {
    Histogram::new(exponential_buckets(0.0005, 2.0, 18))
}

/// The answer to `GET /metrics`.
pub fn page() -> Response {
    let mut page = String::new();
    text::encode(&mut page, &REGISTRY.read()).expect("a string takes any text");
    ([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], page).into_response()
}
