//! What operators watch: health, metrics and the log of requests.

use std::sync::LazyLock;
use std::time::Instant;

use axum::extract::{MatchedPath, Request, State};
use axum::middleware::Next;
use axum::response::Response;
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusRecorder};

use super::Problems;
use crate::error::Result;
use crate::store::Store;

const SECONDS_BUCKETS: [f64; 7] = [0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0];

static RECORDER: LazyLock<PrometheusRecorder> = LazyLock::new(|| {
    let builder = PrometheusBuilder::new().set_buckets(&SECONDS_BUCKETS);
    builder.expect("there are buckets").build_recorder()
});

/// Whether the server can reach its database.
#[utoipa::path(
    get,
    path = "/healthz",
    security(()),
    responses((status = OK, description = "It can", body = str), Problems),
)]
pub async fn health(State(store): State<Store>) -> Result<&'static str> {
    store.ping().await.map(|()| "ok\n")
}

/// Metrics, in Prometheus' text format.
#[utoipa::path(
    get,
    path = "/metrics",
    responses((status = OK, description = "Requests by route and status", body = str), Problems),
)]
pub async fn metrics() -> String {
    RECORDER.handle().render()
}

/// Counts and logs a request by its route, never by its URL: a sign-in link is a secret.
pub async fn observe(request: Request, next: Next) -> Response {
    let route = request.extensions().get().map_or("other", MatchedPath::as_str).to_owned();
    let (method, start) = (request.method().clone(), Instant::now());
    let response = next.run(request).await;
    let (status, seconds) = (response.status().as_u16(), start.elapsed().as_secs_f64());
    tracing::info!(%method, route, status, seconds);
    let labels = [("route", route), ("status", status.to_string())];
    metrics::with_local_recorder(&*RECORDER, || {
        metrics::histogram!("ulpwatch_request_seconds", &labels).record(seconds);
    });
    // Samples pile up until they are drained, and there may be no scraper to do it.
    RECORDER.handle().run_upkeep();
    response
}
