//! `-v`: each probe, what it read and how long it took.

use tracing::{Level, Subscriber};
use tracing_subscriber::{Layer, filter::filter_fn, fmt::MakeWriter, registry::LookupSpan};

/// Whether nodevet itself made a span or an event. Libraries' events may quote what they received.
pub fn is_ours(metadata: &tracing::Metadata<'_>) -> bool {
    metadata.target().starts_with(env!("CARGO_CRATE_NAME"))
}

/// Writes a line for each of our debug events, with the probe that it belongs to.
pub fn layer<S, W>(writer: W) -> impl Layer<S>
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    W: for<'a> MakeWriter<'a> + 'static,
{
    let lines = tracing_subscriber::fmt::layer().with_writer(writer);
    let plain = lines.without_time().with_level(false).with_target(false);
    plain.with_filter(filter_fn(|metadata| is_ours(metadata) && *metadata.level() == Level::DEBUG))
}
