//! Signing in and out, and the check that stands before every other page.

use axum::Form;
use axum::extract::{Path, Request, State};
use axum::http::header::AUTHORIZATION;
use axum::http::uri::PathAndQuery;
use axum::http::{HeaderMap, Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use axum_extra::extract::cookie::{Cookie, CookieJar, SameSite};
use maud::html;
use serde::Deserialize;

use super::{Page, PageResult};
use crate::error::{Error, Result};
use crate::request::{self, BaseUrl};
use crate::store::{Caller, Pass, Store};

const COOKIE: &str = "ulpwatch_session";

#[derive(Deserialize)]
pub struct SignIn {
    token: String,
    /// The page that was asked for.
    #[serde(default)]
    next: String,
}

pub async fn require(
    State(store): State<Store>,
    request: Request,
    next: Next,
) -> PageResult<Response> {
    let wanted = request.uri().path_and_query().filter(|_| request.method() == Method::GET);
    match caller(&store, request.headers()).await {
        Ok(_) => Ok(next.run(request).await),
        Err(error) => refuse(error, wanted.map_or("/", PathAndQuery::as_str), None),
    }
}

pub async fn form() -> Page {
    page("/", None)
}

pub async fn with_token(
    State(store): State<Store>,
    base: BaseUrl,
    headers: HeaderMap,
    Form(SignIn { token, next }): Form<SignIn>,
) -> PageResult<Response> {
    if headers.get("sec-fetch-site").is_some_and(|site| site != "same-origin") {
        return refuse(Error::Unauthorized, "/", Some("Sign in from this page, not from another."));
    }
    match store.bearer(token.trim()).await {
        Ok(caller) => begin(&store, &base, &caller, &next).await,
        Err(error) => refuse(error, &next, Some("That is not a token of this server.")),
    }
}

pub async fn with_link(
    State(store): State<Store>,
    Path(link): Path<String>,
    base: BaseUrl,
    headers: HeaderMap,
) -> PageResult<Response> {
    match store.redeem(Pass::Link, &link).await {
        Ok(caller) => begin(&store, &base, &caller, "/").await,
        Err(_) if caller(&store, &headers).await.is_ok() => Ok(Redirect::to("/").into_response()),
        Err(error) => refuse(error, "/", Some("That link has been used, or has expired.")),
    }
}

pub async fn sign_out(State(store): State<Store>, jar: CookieJar) -> PageResult<Response> {
    if let Some(cookie) = jar.get(COOKIE) {
        store.end_pass(cookie.value()).await?;
    }
    Ok((jar.remove(Cookie::build(COOKIE).path("/")), Redirect::to("/sign-in")).into_response())
}

async fn caller(store: &Store, headers: &HeaderMap) -> Result<Caller> {
    match CookieJar::from_headers(headers).get(COOKIE) {
        Some(cookie) if !headers.contains_key(AUTHORIZATION) => {
            store.redeem(Pass::Session, cookie.value()).await
        }
        _ => request::bearer(store, headers).await,
    }
}

async fn begin(store: &Store, base: &BaseUrl, caller: &Caller, next: &str) -> PageResult<Response> {
    // Lax, so that a link to a run from a CI log opens it signed in.
    let cookie = Cookie::build((COOKIE, store.issue_pass(Pass::Session, caller).await?))
        .path("/")
        .http_only(true)
        .same_site(SameSite::Lax)
        .secure(base.is_https())
        .permanent();
    // Anything but a page of ours would make this a redirect to wherever a link's author likes.
    let is_ours = next.starts_with("/projects/") && next.chars().all(|c| c.is_ascii_graphic());
    let next = Redirect::to(if is_ours { next } else { "/" });
    Ok((CookieJar::new().add(cookie), next).into_response())
}

fn refuse(error: Error, next: &str, complaint: Option<&str>) -> PageResult<Response> {
    match error {
        Error::Unauthorized => {
            Ok((StatusCode::UNAUTHORIZED, page(next, complaint)).into_response())
        }
        other => Err(other.into()),
    }
}

fn page(next: &str, complaint: Option<&str>) -> Page {
    let body = html! {
        div.sign-in {
            h1 { "Sign in" }
            @if let Some(complaint) = complaint { p.notice role="alert" { (complaint) } }
            form method="post" action="/sign-in" {
                input type="hidden" name="next" value=(next);
                label for="token" { "Token" }
                input #token type="password" name="token" required autofocus;
                button { "Sign in" }
            }
            p.muted {
                "The admin token is " code { "ULPWATCH_ADMIN_TOKEN" } ", or the one that the "
                "server printed when it first started. Every start also prints a link that signs "
                "you in once."
            }
        }
    };
    Page::new("Sign in", body).signed_out()
}
