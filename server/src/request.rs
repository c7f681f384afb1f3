//! What the API and the pages both read from a request: who sent it, and to which address.

use std::convert::Infallible;

use axum::extract::FromRequestParts;
use axum::http::HeaderMap;
use axum::http::header::HOST;
use axum::http::request::Parts;
use axum_extra::headers::authorization::Bearer;
use axum_extra::headers::{Authorization, HeaderMapExt};
use ulpwatch_protocol::api::Run;

use crate::error::{Error, Result};
use crate::pages;
use crate::store::{Caller, Store};

pub async fn bearer(store: &Store, headers: &HeaderMap) -> Result<Caller> {
    let header: Authorization<Bearer> = headers.typed_get().ok_or(Error::Unauthorized)?;
    store.bearer(header.token()).await
}

/// This server's address as the client knows it, such as `https://ulpwatch.example.com`.
pub struct BaseUrl(pub String);

impl BaseUrl {
    pub fn is_https(&self) -> bool {
        self.0.starts_with("https:")
    }

    /// The run, with the address of its page.
    pub fn link(&self, run: Run) -> Run {
        Run { url: format!("{}{}", self.0, pages::run_path(&run)), ..run }
    }
}

impl<S: Sync> FromRequestParts<S> for BaseUrl {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        let header = |name| parts.headers.get(name).and_then(|value| value.to_str().ok());
        let scheme = if header("x-forwarded-proto") == Some("https") { "https" } else { "http" };
        Ok(Self(format!("{scheme}://{}", header(HOST.as_str()).unwrap_or("localhost"))))
    }
}
