//! Accepts findings, and lists what was accepted.

use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::{Extension, Json};
use ulpwatch_protocol::api::{Accept, AcceptRequest};

use super::{Problems, ProjectPath};
use crate::error::{Error, Result};
use crate::store::{AcceptScope, Caller, Store};

/// Accept failing findings.
///
/// Their present values become the ceiling. A selection that matches nothing is an error.
#[utoipa::path(
    post,
    path = "/api/v1/projects/{project}/accepts",
    params(ProjectPath),
    request_body = AcceptRequest,
    responses((status = OK, description = "What was accepted", body = Vec<Accept>), Problems),
)]
pub async fn accept(
    State(store): State<Store>,
    Path(ProjectPath { project }): Path<ProjectPath>,
    Extension(caller): Extension<Caller>,
    body: Bytes,
) -> Result<Json<Vec<Accept>>> {
    // Not the `Json` extractor, which refuses the content type that plain curl sends.
    let Json(request) = Json::from_bytes(&body).map_err(|why| Error::Invalid(why.body_text()))?;
    let _turn = store.writer_turn().await;
    store.accept(&project, &request, &caller).await.map(Json)
}

/// List a project's accepts.
#[utoipa::path(
    get,
    path = "/api/v1/projects/{project}/accepts",
    params(ProjectPath),
    responses((status = OK, description = "The oldest first", body = Vec<Accept>), Problems),
)]
pub async fn accepts(
    State(store): State<Store>,
    Path(ProjectPath { project }): Path<ProjectPath>,
) -> Result<Json<Vec<Accept>>> {
    store.accepts(&project, AcceptScope::default()).await.map(Json)
}
