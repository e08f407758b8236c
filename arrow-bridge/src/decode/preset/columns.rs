//! The columns of each preset.

use zeroparser::{Field, Kind};

use super::any_value::AnyText;
use super::derived::{SERVICE_NAME, first_time, number};
use crate::decode::batch::Derive;
use crate::decode::plan::Override;
use crate::{Cast, TimeUnit};
use Source::{Around, Either, Row};

pub(super) struct Layout {
    pub message: &'static str,
    pub rows: &'static str,
    /// Whether the last field but one of `rows` stands for every member of its oneof.
    pub forks: bool,
    pub columns: &'static [&'static [(&'static str, Source)]],
}

/// Where a column comes from.
#[derive(Clone, Copy)]
pub(super) enum Source {
    /// A path in the row.
    Row(&'static str),
    /// A path, or the name of a oneof, in the message around the row at this depth.
    Around(usize, &'static str),
    /// Two fields of the row. The column has the type of the first.
    Either([&'static str; 2], Derive),
}

const RESOURCE: usize = 1;
const SCOPE: usize = 2;
const METRIC: usize = 3;
const DATA: usize = 4;

const SERVICE: (&str, Source) = ("service_name", Around(RESOURCE, SERVICE_NAME));

const CONTEXT: &[(&str, Source)] = &[
    ("resource_attributes", Around(RESOURCE, "resource.attributes")),
    ("resource_dropped_attributes_count", Around(RESOURCE, "resource.dropped_attributes_count")),
    ("resource_entity_refs", Around(RESOURCE, "resource.entity_refs")),
    ("resource_schema_url", Around(RESOURCE, "schema_url")),
    ("scope_name", Around(SCOPE, "scope.name")),
    ("scope_version", Around(SCOPE, "scope.version")),
    ("scope_attributes", Around(SCOPE, "scope.attributes")),
    ("scope_dropped_attributes_count", Around(SCOPE, "scope.dropped_attributes_count")),
    ("scope_schema_url", Around(SCOPE, "schema_url")),
];

/// A field of the row, under its own name.
const fn own(name: &'static str) -> (&'static str, Source) {
    (name, Row(name))
}

pub(super) static TRACES: Layout = Layout {
    message: "TracesData",
    rows: "resource_spans.scope_spans.spans",
    forks: false,
    columns: &[
        &[
            ("time", Row("start_time_unix_nano")),
            ("end_time", Row("end_time_unix_nano")),
            SERVICE,
            own("name"),
            own("kind"),
            ("status_code", Row("status.code")),
            ("status_message", Row("status.message")),
            own("trace_id"),
            own("span_id"),
            own("parent_span_id"),
            own("trace_state"),
            own("flags"),
            own("attributes"),
            own("dropped_attributes_count"),
            own("events"),
            own("dropped_events_count"),
            own("links"),
            own("dropped_links_count"),
        ],
        CONTEXT,
    ],
};

pub(super) static LOGS: Layout = Layout {
    message: "LogsData",
    rows: "resource_logs.scope_logs.log_records",
    forks: false,
    columns: &[
        &[
            ("time", Either(["time_unix_nano", "observed_time_unix_nano"], first_time)),
            ("observed_time", Row("observed_time_unix_nano")),
            SERVICE,
            own("severity_number"),
            own("severity_text"),
            own("event_name"),
            own("body"),
            own("trace_id"),
            own("span_id"),
            own("flags"),
            own("attributes"),
            own("dropped_attributes_count"),
        ],
        CONTEXT,
    ],
};

pub(super) static METRICS: Layout = Layout {
    message: "MetricsData",
    // `Sum` has every field that the other kinds have.
    rows: "resource_metrics.scope_metrics.metrics.sum.data_points",
    forks: true,
    columns: &[
        &[
            ("time", Row("time_unix_nano")),
            ("start_time", Row("start_time_unix_nano")),
            SERVICE,
            ("name", Around(METRIC, "name")),
            ("type", Around(METRIC, "data")),
            ("unit", Around(METRIC, "unit")),
            ("description", Around(METRIC, "description")),
            own("attributes"),
            ("value", Either(["as_double", "as_int"], number)),
            own("as_double"),
            own("as_int"),
            own("count"),
            own("sum"),
            own("min"),
            own("max"),
            own("bucket_counts"),
            own("explicit_bounds"),
            own("scale"),
            own("zero_count"),
            own("zero_threshold"),
            ("positive_offset", Row("positive.offset")),
            ("positive_bucket_counts", Row("positive.bucket_counts")),
            ("negative_offset", Row("negative.offset")),
            ("negative_bucket_counts", Row("negative.bucket_counts")),
            own("quantile_values"),
            own("exemplars"),
            own("flags"),
            ("aggregation_temporality", Around(DATA, "aggregation_temporality")),
            ("is_monotonic", Around(DATA, "is_monotonic")),
            ("metadata", Around(METRIC, "metadata")),
        ],
        CONTEXT,
    ],
};

/// How a field of OTLP is held, wherever it stands.
pub(super) fn rule(field: &Field) -> Override {
    let message = field.message_type();
    let cast = |cast| Override { cast: Some(cast), unset_is_null: true, ..Override::default() };
    let nullable = |is_nullable| Override { is_nullable: Some(is_nullable), ..Override::default() };
    match (field.name(), message.as_ref().map(|message| message.name())) {
        (name, _) if let Some(short) = name.strip_suffix("_unix_nano") => {
            Override { name: Some(short.into()), ..cast(Cast::Timestamp(TimeUnit::Nanosecond)) }
        }
        _ if field.kind() == Kind::Bytes => cast(Cast::Hex),
        (_, Some("KeyValue")) => cast(Cast::Map),
        (name, Some("AnyValue")) => Override { text: Some(AnyText::store), ..nullable(name == "body") },
        // An absent one means the same as an empty one.
        ("resource" | "scope" | "status", _) => nullable(false),
        // Only some kinds of data point have these.
        ("count" | "sum" | "scale" | "zero_count" | "zero_threshold", _) => nullable(true),
        _ => Override::default(),
    }
}
