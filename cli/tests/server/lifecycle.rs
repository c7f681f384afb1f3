//! Starting, stopping and restarting the server and its own Postgres.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;
use tempfile::TempDir;
use ulpwatch_protocol::client::Client;

use crate::served::{Served, TOKEN, expect, ulpwatch, workspace};

fn lets_in(server: &Served, token: &str) -> bool {
    Client::new(&server.url, token).unwrap().projects().is_ok()
}

#[test]
fn no_signal_leaves_postgres_behind_or_loses_data() {
    let folder = workspace();
    let database = folder.path().join(".local/share/ulpwatch/database");
    for (run, signal) in (1..).zip([Signal::INT, Signal::KILL, Signal::TERM]) {
        let mut server = Served::usual(folder.path());
        let upload = format!("upload good.json --commit {run}");
        let printed = expect(0, &mut server.client(folder.path(), &upload));
        assert!(printed.contains(&format!("Stored as run {run} ")), "{printed}");
        assert!(database.join("cluster/postmaster.pid").exists());

        assert_eq!(server.stop(signal).success(), signal != Signal::KILL);
        // Every Postgres process holds this lock, so it is free once the last has gone.
        let lock = File::open(&database).unwrap();
        if signal == Signal::KILL {
            lock.lock().unwrap()
        } else {
            lock.try_lock().unwrap()
        }
        assert!(!database.join("cluster/postmaster.pid").exists());
    }
}

#[test]
fn data_may_lie_deep_in_a_private_folder_and_has_one_server_at_a_time() {
    let folder = TempDir::new().unwrap();
    fs::set_permissions(&folder, Permissions::from_mode(0o700)).unwrap();
    let serve = || {
        let mut command = ulpwatch(folder.path(), "serve --data");
        command.arg("a long, odd 'name'/".repeat(12));
        command
    };
    let server = Served::start(&mut serve());
    let refusal = expect(2, serve().args(["--listen", "127.0.0.1:0"]));
    assert!(refusal.contains("another ulpwatch server is using"), "{refusal}");
    assert!(lets_in(&server, server.shown_token.as_ref().unwrap()));
    assert_eq!(folder.path().metadata().unwrap().permissions().mode() & 0o777, 0o700);
}

#[test]
fn a_made_token_is_shown_once_and_holds_until_it_is_replaced() {
    let folder = TempDir::new().unwrap();
    let plain = || Served::start(&mut ulpwatch(folder.path(), "serve"));
    let made = plain().shown_token.take().unwrap();
    let again = plain();
    assert!(again.shown_token.is_none() && lets_in(&again, &made));
    drop(again);
    let replaced = Served::usual(folder.path());
    assert!(lets_in(&replaced, TOKEN) && !lets_in(&replaced, &made));
}

#[test]
fn two_servers_share_one_database_by_its_url() {
    let folder = workspace();
    let owner = Served::usual(folder.path());
    let socket = folder.path().join(".local/share/ulpwatch/database/cluster");
    let url = format!("postgres:///postgres?user=ulpwatch&host={}", socket.display());
    let guest = Served::start(ulpwatch(folder.path(), "serve").env("DATABASE_URL", url));
    for server in [&guest, &owner] {
        let printed = expect(0, &mut server.client(folder.path(), "upload good.json"));
        assert!(printed.contains("Stored as run 1 "), "{printed}");
    }
}

#[test]
fn a_start_that_cannot_work_names_the_fix() {
    let folder = TempDir::new().unwrap();
    let serve = |rest: &str| ulpwatch(folder.path(), &format!("serve --listen {rest}"));
    fs::write(folder.path().join("file"), "").unwrap();
    assert!(expect(2, &mut serve("nonsense")).contains("--listen"));
    assert!(expect(2, &mut serve("127.0.0.1:0 --data file")).contains("--data"));
    assert!(expect(2, serve("127.0.0.1:0").env("DATABASE_URL", "?")).contains("DATABASE_URL"));

    drop(Served::usual(folder.path()));
    let release = folder.path().join(".local/share/ulpwatch/database/cluster/PG_VERSION");
    fs::write(release, "99\n").unwrap();
    assert!(expect(2, &mut serve("127.0.0.1:0")).contains("apt install postgresql-99"));
}
