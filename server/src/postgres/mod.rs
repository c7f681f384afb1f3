//! A private Postgres cluster, run from the installed programs for as long as the server lives.
//!
//! It listens only on a Unix socket in its own 0700 folder, which is all its access control.

mod binaries;
mod folder;

use std::path::{Path, PathBuf};
use std::process::Child;
use std::sync::mpsc;
use std::thread::{self, JoinHandle};
use std::time::Duration;
use std::{fs, io};

use rustix::process::{Pid, Signal, kill_process};
use sqlx::postgres::{PgConnectOptions, PgSslMode};

use folder::Folder;

const USER: &str = "ulpwatch";
/// It only names the socket.
const PORT: u16 = 5432;
const CLUSTER: &str = "cluster";
const POLL: Duration = Duration::from_millis(10);

#[derive(Debug, thiserror::Error)]
pub enum PostgresError {
    #[error(
        "no Postgres {} or later is installed; install one (Debian and Ubuntu: `apt install \
         postgresql`), put its `initdb` on PATH (for root: where the user `nobody` can run it), or \
         set DATABASE_URL",
        binaries::OLDEST
    )]
    NotInstalled,
    #[error(
        "the data was written by Postgres {0}, which is not installed; install that release \
         (Debian and Ubuntu: `apt install postgresql-{0}`), or choose another folder with --data"
    )]
    ReleaseMissing(u32),
    #[error("another ulpwatch server is using {0}; stop it, or choose another folder with --data")]
    InUse(PathBuf),
    #[error("{0} belongs to root, and Postgres will not run as root; `chown -R 65534:65534` it")]
    OwnedByRoot(PathBuf),
    #[error("cannot keep data in {path}: {source}; choose another folder with --data")]
    Folder { path: PathBuf, source: io::Error },
    #[error("cannot set up Postgres with the programs in {bin}: {source}")]
    Start { bin: PathBuf, source: io::Error },
    #[error("`{program}` failed; mend the cause, or set DATABASE_URL. The end of {log}:\n{tail}")]
    Failed { program: &'static str, log: PathBuf, tail: String },
}

/// Shuts the cluster down when dropped, or when this process dies.
pub(crate) struct Postgres {
    socket_folder: PathBuf,
    keeper: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
}

impl Postgres {
    /// Blocks until the cluster under `data` takes connections. Creates it the first time.
    pub fn start(data: &Path) -> Result<Self, PostgresError> {
        let folder = Folder::claim(data)?;
        let socket_folder = folder.inner(CLUSTER);
        let (report, started) = mpsc::channel();
        let (stop, stopped) = mpsc::channel();
        // The parent-death signal follows the thread that forked, so that thread has to stay.
        let keeper = thread::spawn(move || match launch(&folder) {
            Ok(mut postgres) => {
                report.send(Ok(())).ok();
                stopped.recv().ok();
                kill_process(Pid::from_child(&postgres), Signal::INT).ok();
                postgres.wait().ok();
            }
            Err(error) => drop(report.send(Err(error))),
        });
        let postgres = Self { socket_folder, keeper: Some((stop, keeper)) };
        started.recv().expect("the keeper reports before it ends").map(|()| postgres)
    }

    pub fn options(&self) -> PgConnectOptions {
        PgConnectOptions::new_without_pgpass()
            .socket(&self.socket_folder)
            .port(PORT)
            .username(USER)
            .database("postgres")
            .ssl_mode(PgSslMode::Disable)
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        if let Some((stop, keeper)) = self.keeper.take() {
            drop(stop);
            keeper.join().ok();
        }
    }
}

fn launch(folder: &Folder) -> Result<Child, PostgresError> {
    let cluster = folder.inner(CLUSTER);
    let release = fs::read_to_string(cluster.join("PG_VERSION")).ok();
    let bin = binaries::find(folder, release.and_then(|text| text.trim().parse().ok()))?;
    let failed = |source| PostgresError::Start { bin: bin.clone(), source };
    if !cluster.exists() && !create(folder, &bin).map_err(failed)? {
        return Err(folder.failure("initdb"));
    }
    let mut command = folder.command(&bin.join("postgres")).map_err(failed)?;
    command.arg("-D").arg(&cluster).arg("-k").arg(&cluster).args(["-p", &PORT.to_string()]);
    command.args(["-c", "listen_addresses=", "-c", "unix_socket_permissions=0700"]);
    let mut postgres = command.spawn().map_err(failed)?;
    while !is_ready(&cluster, &postgres) {
        if postgres.try_wait().map_err(failed)?.is_some() {
            return Err(folder.failure("postgres"));
        }
        thread::sleep(POLL);
    }
    Ok(postgres)
}

/// Builds the cluster aside and moves it into place, so that an interrupted start leaves none.
fn create(folder: &Folder, bin: &Path) -> io::Result<bool> {
    let draft = folder.inner("draft");
    if draft.exists() {
        fs::remove_dir_all(&draft)?;
    }
    let mut initdb = folder.command(&bin.join("initdb"))?;
    initdb.args(["--auth=trust", "--encoding=UTF8", "--no-locale", "--username", USER]);
    let made = initdb.arg(&draft).status()?.success();
    if made {
        fs::rename(draft, folder.inner(CLUSTER))?;
    }
    Ok(made)
}

/// As `pg_ctl` tells: the lock file begins with the process id and ends with its state.
fn is_ready(cluster: &Path, postgres: &Child) -> bool {
    let lock = fs::read_to_string(cluster.join("postmaster.pid")).unwrap_or_default();
    lock.lines().next() == Some(&postgres.id().to_string()) && lock.trim_end().ends_with("ready")
}
