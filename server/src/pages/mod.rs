//! The pages, rendered here and free of scripts.

mod case;
mod layout;
mod parts;
mod projects;
mod run;
mod session;

use axum::Router;
use axum::http::HeaderValue;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use axum::middleware::{from_fn_with_state, map_response};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use maud::html;
use ulpwatch_protocol::api::{ProjectName, Run};

use crate::error::Error;
use crate::store::{SeriesId, Store};
use layout::Page;

const POLICY: &str = "default-src 'none'; style-src 'self'; img-src data:; form-action 'self'; \
                      base-uri 'none'; frame-ancestors 'none'";

pub fn router(store: &Store) -> Router<Store> {
    Router::new()
        .route("/", get(projects::all))
        .route("/projects/{project}", get(projects::one))
        .route("/projects/{project}/runs/{run}", get(run::show))
        .route("/projects/{project}/runs/{run}/report.json", get(crate::api::runs::report))
        .route("/projects/{project}/runs/{run}/series/{series}", get(case::show))
        .route("/sign-out", post(session::sign_out))
        .fallback(async || PageError(Error::NotFound("such page".to_owned())))
        .layer(from_fn_with_state(store.clone(), session::require))
        // Only what comes after this line is open to all.
        .route("/sign-in", get(session::form).post(session::with_token))
        .route("/sign-in/{link}", get(session::with_link))
        .route("/style.css", get(style))
        .layer(map_response(protect))
}

pub fn project_path(project: &ProjectName) -> String {
    format!("/projects/{project}")
}

pub fn run_path(run: &Run) -> String {
    format!("{}/runs/{}", project_path(&run.project), run.id)
}

fn case_path(run: &Run, series: SeriesId) -> String {
    format!("{}/series/{}", run_path(run), series.0)
}

async fn style() -> impl IntoResponse {
    let sheet = [ulpwatch_render::STYLE, include_str!("../../web/server.css")].concat();
    ([(CONTENT_TYPE, "text/css; charset=utf-8")], sheet)
}

async fn protect(mut response: Response) -> Response {
    let headers = [
        (CONTENT_SECURITY_POLICY, POLICY),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (REFERRER_POLICY, "no-referrer"),
        (CACHE_CONTROL, "no-store"),
    ];
    response.headers_mut().extend(headers.map(|(name, it)| (name, HeaderValue::from_static(it))));
    response
}

/// An error, answered as a page.
struct PageError(Error);

type PageResult<T = Page> = Result<T, PageError>;

impl From<Error> for PageError {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl IntoResponse for PageError {
    fn into_response(self) -> Response {
        let (status, problem) = (self.0.status(), self.0.into_problem());
        let body = html! {
            h1 { (problem.title) }
            p { "This page cannot be shown: " (problem.detail) "." }
            p { a href="/" { "All projects" } }
        };
        (status, Page::new(&problem.title, body)).into_response()
    }
}
