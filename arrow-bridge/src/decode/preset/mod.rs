//! Tables of OpenTelemetry's traces, logs and metrics, which need no schema.
//!
//! A preset is an ordinary decoder with its rows, kept fields and casts chosen beforehand. Only an
//! attribute's value has a store of its own.

mod any_value;
mod columns;
mod derived;
mod plan;

use std::sync::LazyLock;

use zeroparser::{MessageType, Schema};

use super::builder::DecoderBuilder;
use crate::Preset;
use columns::{LOGS, Layout, METRICS, TRACES};

static OTLP: LazyLock<Schema> = LazyLock::new(|| {
    Schema::from_sources([
        ("common.proto", include_str!("otlp/common.proto")),
        ("resource.proto", include_str!("otlp/resource.proto")),
        ("trace.proto", include_str!("otlp/trace.proto")),
        ("logs.proto", include_str!("otlp/logs.proto")),
        ("metrics.proto", include_str!("otlp/metrics.proto")),
    ])
    .expect("the built-in schema compiles")
});

impl Preset {
    /// The type of its records: `TracesData`, `LogsData` or `MetricsData`. The body of an OTLP export
    /// request has the same fields.
    pub fn message(self) -> MessageType {
        OTLP.message(self.layout().message).expect("the built-in schema has each preset's message")
    }

    /// A builder of its table.
    ///
    /// [`with_select`](DecoderBuilder::with_select) and [`with_rename`](DecoderBuilder::with_rename) take
    /// the names of the table's columns. `build` refuses the options that would choose other rows or
    /// columns: rows, keep, casts, a target schema, filled defaults and kept unknown fields.
    ///
    /// ```
    /// # use zeroparser_arrow::Preset;
    /// let mut decoder = Preset::OtlpTraces.builder().with_select(["name", "service_name"]).build()?;
    /// decoder.push(b"\x0a\x09\x12\x07\x12\x05\x2a\x03pay")?;
    /// assert_eq!(decoder.flush()[0].num_rows(), 1);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn builder(self) -> DecoderBuilder {
        self.apply(DecoderBuilder::new(&self.message()))
    }

    pub(crate) fn apply(self, builder: DecoderBuilder) -> DecoderBuilder {
        builder.with_plan(self, |preset, settings| plan::plan(preset.layout(), &preset.message(), settings))
    }

    fn layout(self) -> &'static Layout {
        match self {
            Self::OtlpTraces => &TRACES,
            Self::OtlpLogs => &LOGS,
            Self::OtlpMetrics => &METRICS,
        }
    }
}
