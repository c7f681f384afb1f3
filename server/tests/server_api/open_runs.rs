//! Runs that arrive case by case.

use ulpwatch_protocol::Verdict::{Fail, Incomplete, Pass};
use ulpwatch_protocol::api::RunState;
use ulpwatch_protocol::{Report, Timing};

use crate::app::{App, RUNS, day};
use crate::reports::{BROKEN, HEALTHY, case, report, tanh};

const REFRESH: &str = r#"http-equiv="refresh""#;

#[test]
fn an_open_run_shows_its_cases_and_counts_only_once_it_is_finished() {
    let app = App::start();
    let run = app.client.open(&app.project, &day(1), &report([])).unwrap();
    let timings = vec![Timing { case: 0, results: 4, seconds: 1.0 }];
    for name in ["Abs", "Tanh", "Tanh"] {
        let part = Report { timings: timings.clone(), ..report([case(name, HEALTHY)]) };
        assert_eq!(app.client.add_cases(&run, &part).unwrap().verdict, Incomplete);
    }
    let page = app.page("/projects/demo/runs/1");
    assert!(page.contains(REFRESH) && page.contains(">Tanh<") && !page.contains("badge pass"));
    let coarse = app.upload(day(2), &tanh([100.0; 4])).run;
    assert_eq!(coarse.verdict, Pass);

    let finished = app.client.finish(&run).unwrap().run;
    assert_eq!((finished.issued_verdict, finished.case_count), (Some(Pass), 2));
    assert_eq!(app.client.finish(&run).unwrap().run, finished);
    assert_eq!(app.run(coarse.id).run.verdict, Fail);
    assert!(!app.page("/projects/demo/runs/1").contains(REFRESH));
    assert!(app.client.add_cases(&run, &report([case("Exp", HEALTHY)])).is_err());

    let whole: Report = app.get(&format!("{RUNS}/1/report")).json().unwrap();
    assert_eq!(Vec::from_iter(whole.timings.iter().map(|timing| timing.case)), [0, 1]);
    assert_eq!(app.upload(day(1), &whole).run.id, run.id);
}

#[test]
fn a_run_is_judged_again_when_it_finishes() {
    let app = App::start();
    let run = app.client.open(&app.project, &day(2), &tanh([100.0; 4])).unwrap();
    assert!(app.client.add_cases(&run, &tanh(BROKEN)).is_err(), "it has another Tanh");
    app.upload(day(1), &tanh(HEALTHY));
    assert_eq!(app.client.finish(&run).unwrap().run.issued_verdict, Some(Fail));
}

#[test]
fn a_run_that_is_given_up_or_falls_silent_says_so() {
    let app = App::start();
    let [given_up, silent] =
        [1, 2].map(|n| app.client.open(&app.project, &day(n), &tanh(HEALTHY)).unwrap());
    app.client.abandon(&given_up).unwrap();
    app.sql("UPDATE runs SET heard_at = now() - interval '1 hour'");
    for run in app.runs() {
        assert_eq!((run.state, run.verdict), (RunState::Abandoned, Incomplete));
        let page = app.page(&format!("/projects/demo/runs/{}", run.id));
        assert!(page.contains("was abandoned") && !page.contains(REFRESH));
    }
    assert!(app.client.finish(&given_up).is_err());
    assert_eq!(app.client.add_cases(&silent, &report([])).unwrap().state, RunState::Measuring);
}
