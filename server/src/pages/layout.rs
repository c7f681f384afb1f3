//! The frame around every page.

use axum::response::{IntoResponse, Response};
use maud::{DOCTYPE, Markup, html};

const REFRESH_SECONDS: u32 = 2;

pub struct Page {
    title: String,
    body: Markup,
    /// The pages above this one, as label and path.
    trail: Vec<(String, String)>,
    /// Whether it reloads itself, since what it shows is about to change.
    live: bool,
    signed_in: bool,
}

impl Page {
    pub fn new(title: &str, body: Markup) -> Self {
        Self { title: title.to_owned(), body, trail: Vec::new(), live: false, signed_in: true }
    }

    pub fn under(self, trail: impl Into<Vec<(String, String)>>) -> Self {
        Self { trail: trail.into(), ..self }
    }

    pub fn live(self, live: bool) -> Self {
        Self { live, ..self }
    }

    pub fn signed_out(self) -> Self {
        Self { signed_in: false, ..self }
    }
}

impl IntoResponse for Page {
    fn into_response(self) -> Response {
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    @if self.live { meta http-equiv="refresh" content=(REFRESH_SECONDS); }
                    title { (self.title) " · ulpwatch" }
                    link rel="icon" href="data:,";
                    link rel="stylesheet" href="/style.css";
                }
                body {
                    header.top { div {
                        nav aria-label="Breadcrumbs" {
                            a href="/" { "ulpwatch" }
                            @for (label, path) in &self.trail {
                                span aria-hidden="true" { "/" }
                                a href=(path) { (label) }
                            }
                        }
                        @if self.signed_in {
                            form method="post" action="/sign-out" { button { "Sign out" } }
                        }
                    } }
                    main { (self.body) }
                }
            }
        };
        page.into_response()
    }
}
