//! The one error type of a request, and its answer as `application/problem+json`.

use axum::Json;
use axum::http::StatusCode;
use axum::http::header::{CONTENT_TYPE, WWW_AUTHENTICATE};
use axum::response::{IntoResponse, Response};
use ulpwatch_protocol::ReportError;
use ulpwatch_protocol::api::Problem;

pub(crate) const PROBLEM_JSON: &str = "application/problem+json";

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "the token is missing or is not one of this server's; set ULPWATCH_TOKEN, or send \
         `Authorization: Bearer TOKEN`"
    )]
    Unauthorized,
    #[error("there is no {0}")]
    NotFound(String),
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    Conflict(String),
    #[error("the report cannot be stored: {0}")]
    Report(#[from] ReportError),
    /// Turned away by the router or an extractor, before any handler.
    #[error("{1}")]
    Rejected(StatusCode, String),
    #[error("the database failed: {0}")]
    Database(#[from] sqlx::Error),
    #[error("stored data cannot be read: {0}")]
    Stored(#[from] std::io::Error),
    #[error("a task failed: {0}")]
    Task(#[from] tokio::task::JoinError),
}

impl Error {
    pub(crate) fn status(&self) -> StatusCode {
        match self {
            Self::Unauthorized => StatusCode::UNAUTHORIZED,
            Self::NotFound(_) => StatusCode::NOT_FOUND,
            Self::Report(ReportError::TooLarge) => StatusCode::PAYLOAD_TOO_LARGE,
            Self::Invalid(_) | Self::Report(_) => StatusCode::BAD_REQUEST,
            Self::Conflict(_) => StatusCode::CONFLICT,
            Self::Rejected(status, _) => *status,
            Self::Database(sqlx::Error::Io(_) | sqlx::Error::PoolTimedOut) => {
                StatusCode::SERVICE_UNAVAILABLE
            }
            Self::Database(_) | Self::Stored(_) | Self::Task(_) => {
                StatusCode::INTERNAL_SERVER_ERROR
            }
        }
    }

    /// What the client is told. The server's own faults go to its log instead.
    pub(crate) fn into_problem(self) -> Problem {
        let status = self.status();
        let detail = if status.is_server_error() {
            tracing::error!("{self}");
            "the server or its database failed; the server's log has the cause".to_owned()
        } else {
            self.to_string()
        };
        let title = status.canonical_reason().unwrap_or_default().to_owned();
        Problem { title, status: status.as_u16(), detail }
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let challenge =
            matches!(self, Self::Unauthorized).then_some([(WWW_AUTHENTICATE, "Bearer")]);
        let status = self.status();
        (status, challenge, [(CONTENT_TYPE, PROBLEM_JSON)], Json(self.into_problem()))
            .into_response()
    }
}

/// Runs work that would stall other requests on the blocking pool.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await?
}
