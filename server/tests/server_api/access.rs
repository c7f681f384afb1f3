//! Who gets in.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use reqwest::Method;
use reqwest::blocking::Response;
use serde_json::Value;

use crate::app::{App, RUNS, TOKEN, day};
use crate::reports::{HEALTHY, tanh};

const PAGES: [&str; 5] = [
    "/",
    "/projects/demo",
    "/projects/demo/runs/1",
    "/projects/demo/runs/1/report.json",
    "/projects/demo/runs/1/series/1",
];

fn header(response: &Response, name: &str) -> String {
    response.headers()[name].to_str().unwrap().to_owned()
}

#[test]
fn every_route_but_health_needs_a_token() {
    let app = App::start();
    app.upload(day(1), &tanh(HEALTHY));
    let document = app.anonymous(Method::GET, "/api/v1/openapi.json").send().unwrap();
    let document: Value = document.json().unwrap();
    let mut routes = Vec::from(PAGES.map(|page| (Method::GET, page.to_owned())));
    for (path, methods) in document["paths"].as_object().unwrap() {
        let path = path.replace("{project}", "demo").replace("{run}", "1");
        let methods = methods.as_object().unwrap().keys();
        routes.extend(methods.map(|name| (name.to_uppercase().parse().unwrap(), path.clone())));
    }
    assert!(routes.contains(&(Method::POST, RUNS.to_owned())));
    for (method, path) in routes {
        let request = || app.anonymous(method.clone(), &path);
        let status = [request(), request().bearer_auth("wrong"), request().bearer_auth(TOKEN)]
            .map(|request| request.send().unwrap().status().as_u16());
        let refusal = if path == "/healthz" { 200 } else { 401 };
        assert_eq!(status[..2], [refusal; 2], "{method} {path}");
        assert!([200, 400, 409].contains(&status[2]), "{method} {path}: {status:?}");
    }
    assert!(app.page("/metrics").contains("ulpwatch_request_seconds_count"));
}

#[test]
fn a_stranger_is_refused_before_sending_a_body() {
    let app = App::start();
    let mut stream = TcpStream::connect(app.url.trim_start_matches("http://")).unwrap();
    write!(stream, "POST {RUNS} HTTP/1.1\r\nhost: x\r\ncontent-length: 1000000\r\n\r\n").unwrap();
    let status = BufReader::new(stream).lines().next().unwrap().unwrap();
    assert_eq!(status, "HTTP/1.1 401 Unauthorized");
}

#[test]
fn a_link_signs_in_once_and_its_session_opens_pages_alone() {
    let app = App::start();
    let follow = || app.anonymous(Method::GET, &app.link[app.url.len()..]).send().unwrap();
    let cookie = header(&follow(), "set-cookie");
    assert!(cookie.contains("HttpOnly") && cookie.contains("SameSite=Lax"), "{cookie}");
    assert_eq!(follow().status(), 401);

    let session = cookie.split(';').next().unwrap();
    let send = |method, path| app.anonymous(method, path).header("cookie", session).send().unwrap();
    let home = send(Method::GET, "/");
    assert!(header(&home, "content-security-policy").starts_with("default-src 'none'"));
    assert!(home.text().unwrap().contains("ulpwatch upload"), "an empty page says what to type");
    assert_eq!(send(Method::POST, RUNS).status(), 401);
    send(Method::POST, "/sign-out");
    assert_eq!(send(Method::GET, "/").status(), 401);
}

#[test]
fn the_form_takes_a_token_and_leads_only_to_our_own_pages() {
    let app = App::start();
    let form = |token, next| {
        app.anonymous(Method::POST, "/sign-in").form(&[("token", token), ("next", next)])
    };
    let lands = |next| header(&form(TOKEN, next).send().unwrap(), "location");
    assert_eq!([lands("/projects/demo"), lands("//elsewhere.invalid")], ["/projects/demo", "/"]);
    for refused in [form("wrong", "/"), form(TOKEN, "/").header("sec-fetch-site", "cross-site")] {
        assert_eq!(refused.send().unwrap().status(), 401);
    }
}

#[test]
fn a_token_with_a_lesser_role_is_not_taken_for_an_admin() {
    let app = App::start();
    app.sql("UPDATE tokens SET role = 'read'");
    assert_eq!(app.get("/api/v1/projects").status(), 401);
}
