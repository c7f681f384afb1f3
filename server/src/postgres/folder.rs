//! The data folder: its locks, its owner, and how Postgres is let into it.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, fchown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{self, Signal};

use super::{POLL, PostgresError};

/// Postgres will not run as root, so root runs it as the user `nobody`.
const NOBODY: u32 = 65534;
/// A server that was just told to stop needs a moment to let go of its folder.
const HANDOVER: Duration = Duration::from_secs(2);
/// How much of the log an error quotes.
const LOG_LINES: usize = 8;

/// A data folder that this process has to itself.
pub(super) struct Folder {
    path: PathBuf,
    _lock: File,
    /// The one folder within that Postgres owns.
    home: File,
    log: File,
    /// The user and group to become, when we are root.
    owner: Option<(u32, u32)>,
}

impl Folder {
    pub fn claim(path: &Path) -> Result<Self, PostgresError> {
        let failed = |source| PostgresError::Folder { path: path.to_owned(), source };
        let path = std::path::absolute(path).map_err(failed)?;
        let home = path.join("database");
        DirBuilder::new().recursive(true).mode(0o700).create(&home).map_err(failed)?;
        let lock = File::create(path.join("ulpwatch.lock")).map_err(failed)?;
        let deadline = Instant::now() + HANDOVER;
        while let Err(error) = lock.try_lock() {
            match error {
                TryLockError::WouldBlock if Instant::now() < deadline => thread::sleep(POLL),
                TryLockError::WouldBlock => return Err(PostgresError::InUse(path)),
                TryLockError::Error(error) => return Err(failed(error)),
            }
        }
        let (home, owner) = open_home(&home).map_err(failed)?;
        if owner.is_some_and(|(user, _)| user == 0) {
            return Err(PostgresError::OwnedByRoot(path.join("database")));
        }
        let log = File::create(path.join("postgres.log")).map_err(failed)?;
        Ok(Self { path, _lock: lock, home, log, owner })
    }

    /// A path to `name` in Postgres' folder that holds for us and for the programs that we start.
    ///
    /// On Linux it goes through our open descriptor. So it is short enough for a socket, and
    /// `nobody` gets in though a folder above is closed to it, with no permission changed.
    pub fn inner(&self, name: &str) -> PathBuf {
        if cfg!(target_os = "linux") {
            format!("/proc/self/fd/{}/{name}", self.home.as_raw_fd()).into()
        } else {
            self.path.join("database").join(name)
        }
    }

    /// A command that runs as the folder's owner, and gets SIGINT when the calling thread ends.
    pub fn command(&self, program: &Path) -> io::Result<Command> {
        let mut command = Command::new(program);
        command.env_clear().current_dir("/").stdin(Stdio::null());
        command.envs(std::env::vars_os().filter(|(name, _)| name == "LD_LIBRARY_PATH"));
        command.stdout(self.log.try_clone()?).stderr(self.log.try_clone()?);
        // Out of reach of Ctrl-C, so that requests under way can still finish.
        command.process_group(0);
        if let Some((user, group)) = self.owner {
            command.uid(user).gid(group);
        }
        let (home, parent) = (self.home.as_raw_fd(), process::getpid());
        let prepare = move || {
            // SAFETY: the child has a copy of every descriptor that `self` holds open.
            fcntl_setfd(unsafe { BorrowedFd::borrow_raw(home) }, FdFlags::empty())?;
            #[cfg(target_os = "linux")]
            process::set_parent_process_death_signal(Some(Signal::INT))?;
            let is_orphan = process::getppid() != Some(parent);
            if is_orphan { Err(io::ErrorKind::Interrupted.into()) } else { Ok(()) }
        };
        // SAFETY: `prepare` makes system calls and nothing else: it takes no lock and no memory.
        unsafe { command.pre_exec(prepare) };
        Ok(command)
    }

    /// The error for a program that gave up, in its own last words.
    pub fn failure(&self, program: &'static str) -> PostgresError {
        let log = self.path.join("postgres.log");
        let text = String::from_utf8_lossy(&fs::read(&log).unwrap_or_default()).into_owned();
        let lines: Vec<_> = text.lines().filter(|line| !line.is_empty()).collect();
        let tail = lines[lines.len().saturating_sub(LOG_LINES)..].join("\n");
        PostgresError::Failed { program, log, tail }
    }
}

fn open_home(path: &Path) -> io::Result<(File, Option<(u32, u32)>)> {
    let home = File::open(path)?;
    // Postgres inherits this lock. After a server was killed, it is held until the last of that
    // server's database processes has shut down.
    home.lock()?;
    if !process::geteuid().is_root() {
        return Ok((home, None));
    }
    let is_ours = !path.is_symlink() && fs::read_dir(path)?.next().is_none();
    if is_ours && home.metadata()?.uid() == 0 {
        fchown(&home, Some(NOBODY), Some(NOBODY))?;
    }
    let metadata = home.metadata()?;
    Ok((home, Some((metadata.uid(), metadata.gid()))))
}
