//! A server to test, and short ways to talk to it.

use std::sync::mpsc;
use std::thread::{self, JoinHandle};

use reqwest::Method;
use reqwest::blocking::{RequestBuilder, Response};
use tempfile::TempDir;
use tokio::sync::oneshot;
use ulpwatch_protocol::api::{
    Accept, AcceptRequest, JudgedRun, Origin, Paging, ProjectName, Run, RunId,
};
use ulpwatch_protocol::client::Client;
use ulpwatch_protocol::{Report, Verdict};
use ulpwatch_server::{Config, Database, Server};

pub const TOKEN: &str = "test-token";
pub const RUNS: &str = "/api/v1/projects/demo/runs";

pub struct App {
    pub url: String,
    pub link: String,
    pub client: Client,
    pub project: ProjectName,
    pub data: TempDir,
    http: reqwest::blocking::Client,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl App {
    pub fn start() -> Self {
        let data = TempDir::new().unwrap();
        let config = Config {
            listen: "127.0.0.1:0".to_owned(),
            database: Database::Own(data.path().to_owned()),
            admin_token: Some(TOKEN.to_owned()),
        };
        let ((stop, stopped), (tell, told)) = (oneshot::channel(), mpsc::channel());
        let serve = async move || {
            let server = Server::start(config).await.unwrap_or_else(|error| panic!("{error}"));
            tell.send((server.url.clone(), server.sign_in_link.clone())).unwrap();
            server.run(async { stopped.await.unwrap_or(()) }).await;
        };
        let thread = thread::spawn(|| tokio::runtime::Runtime::new().unwrap().block_on(serve()));
        let (url, link) = told.recv().unwrap();
        let http = reqwest::blocking::Client::builder().no_proxy().timeout(None);
        Self {
            client: Client::new(&url, TOKEN).unwrap(),
            project: "demo".parse().unwrap(),
            http: http.redirect(reqwest::redirect::Policy::none()).build().unwrap(),
            running: Some((stop, thread)),
            url,
            link,
            data,
        }
    }

    pub fn anonymous(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.url))
    }

    pub fn get(&self, path: &str) -> Response {
        self.anonymous(Method::GET, path).bearer_auth(TOKEN).send().unwrap()
    }

    pub fn post(&self, path: &str) -> RequestBuilder {
        self.anonymous(Method::POST, path).bearer_auth(TOKEN)
    }

    pub fn page(&self, path: &str) -> String {
        self.get(path).error_for_status().unwrap().text().unwrap()
    }

    pub fn upload(&self, origin: Origin, report: &Report) -> JudgedRun {
        self.client.upload(&self.project, &origin, report).unwrap()
    }

    pub fn verdict(&self, origin: Origin, report: &Report) -> Verdict {
        self.upload(origin, report).run.verdict
    }

    pub fn run(&self, id: RunId) -> JudgedRun {
        self.get(&format!("/api/v1/projects/{}/runs/{id}", self.project)).json().unwrap()
    }

    /// The latest first.
    pub fn runs(&self) -> Vec<Run> {
        self.client.runs(&self.project, &Paging { cursor: None, limit: Some(500) }).unwrap().runs
    }

    pub fn accept(&self, request: AcceptRequest) -> Vec<Accept> {
        let request = AcceptRequest { reason: "known".to_owned(), ..request };
        self.client.accept(&self.project, &request).unwrap()
    }

    pub fn accept_run(&self, run: &JudgedRun) -> Vec<Accept> {
        self.accept(AcceptRequest { run: Some(run.run.id), ..AcceptRequest::default() })
    }

    /// Runs one statement behind the server's back, and gives its first number if it has any.
    pub fn sql(&self, statement: &'static str) -> Option<i64> {
        let socket = self.data.path().join("database/cluster");
        let options = sqlx::postgres::PgConnectOptions::new().socket(socket).port(5432);
        let options = options.username("ulpwatch").database("postgres");
        tokio::runtime::Runtime::new().unwrap().block_on(async {
            let mut db = sqlx::ConnectOptions::connect(&options).await.unwrap();
            sqlx::query_scalar(statement).fetch_optional(&mut db).await.unwrap()
        })
    }
}

impl Drop for App {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            thread.join().ok();
        }
    }
}

/// The tracked branch, `day` days into 2020.
pub fn day(day: i64) -> Origin {
    let time = jiff::Timestamp::from_second(1_577_836_800 + day * 86_400).ok();
    Origin { time, ..Origin::default() }
}

pub fn on(branch: &str, origin: Origin) -> Origin {
    Origin { branch: Some(branch.to_owned()), ..origin }
}
