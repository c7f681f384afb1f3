//! A runner's process: a pipe that never blocks past a deadline, its stderr, and its sure end.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{BorrowedFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStderr, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

/// How often a blocked call looks at the clock, and at whether the runner still lives. Its death
/// does not close the pipe if it has children.
const POLL: Duration = Duration::from_millis(50);
/// How long a runner gets to finish dying, and its stderr to drain.
const GRACE: Duration = Duration::from_millis(500);
/// The end of stderr that is kept: a Python traceback fits.
const STDERR_BYTES: usize = 4096;

/// The process group of every live runner.
static GROUPS: Mutex<Vec<Pid>> = Mutex::new(Vec::new());

pub struct Process {
    child: Child,
    pipe: UnixStream,
    stderr: Arc<Mutex<VecDeque<u8>>>,
    /// Disconnects when stderr reaches its end.
    drained: mpsc::Receiver<()>,
    status: Option<ExitStatus>,
    pub deadline: Instant,
}

/// Ends every runner and its children, for a program that is about to exit on a signal. No runner
/// starts or is reaped afterwards.
pub fn kill_all() {
    let groups = lock(&GROUPS);
    for &group in groups.iter() {
        let _ = kill_process_group(group, Signal::KILL);
    }
    std::mem::forget(groups);
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Process {
    /// Starts `command` in a process group of its own, with the descriptor `inherit` left open. On
    /// Linux it dies with the calling thread, even if that is killed.
    pub fn spawn(mut command: Command, inherit: Option<RawFd>) -> io::Result<Self> {
        let (pipe, theirs) = UnixStream::pair()?;
        pipe.set_read_timeout(Some(POLL))?;
        pipe.set_write_timeout(Some(POLL))?;
        command.stdin(OwnedFd::from(theirs.try_clone()?)).stdout(OwnedFd::from(theirs));
        command.stderr(Stdio::piped()).process_group(0);
        let prepare = move || {
            #[cfg(target_os = "linux")]
            rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
            if let Some(fd) = inherit {
                // SAFETY: the caller holds the descriptor open across this call.
                let fd = unsafe { BorrowedFd::borrow_raw(fd) };
                rustix::io::fcntl_setfd(fd, rustix::io::FdFlags::empty())?;
            }
            Ok(())
        };
        // SAFETY: `prepare` makes two system calls, and neither allocates nor locks.
        unsafe { command.pre_exec(prepare) };

        let mut groups = lock(&GROUPS);
        let mut child = command.spawn()?;
        groups.push(Pid::from_child(&child));
        let (stderr, (done, drained)) = (Arc::default(), mpsc::channel());
        let (source, tail) = (child.stderr.take(), Arc::clone(&stderr));
        std::thread::spawn(move || {
            source.into_iter().for_each(|source| keep_tail(source, &tail));
            drop(done);
        });
        Ok(Self { child, pipe, stderr, drained, status: None, deadline: Instant::now() })
    }

    /// Forgets what earlier cases wrote to stderr.
    pub fn clear_stderr(&self) {
        lock(&self.stderr).clear();
    }

    /// Ends the process, and gives how it ended and the end of its stderr. One that is `dying` gets
    /// a moment to do so, so that its own status is seen.
    pub fn end(&mut self, dying: bool) -> (Option<ExitStatus>, String) {
        let patience = Instant::now() + GRACE;
        while dying && !self.has_exited() && Instant::now() < patience {
            std::thread::sleep(Duration::from_millis(1));
        }
        self.kill();
        let _ = self.drained.recv_timeout(GRACE);
        (self.status, String::from_utf8_lossy(lock(&self.stderr).make_contiguous()).into_owned())
    }

    /// It is not reaped here, so its id stays ours until its group has been killed.
    fn has_exited(&self) -> bool {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        !matches!(waitid(WaitId::Pid(Pid::from_child(&self.child)), options), Ok(None))
    }

    fn kill(&mut self) {
        let (group, mut groups) = (Pid::from_child(&self.child), lock(&GROUPS));
        if let Some(at) = groups.iter().position(|&live| live == group && self.status.is_none()) {
            let _ = kill_process_group(groups.swap_remove(at), Signal::KILL);
            drop(groups);
            // In case it left its group.
            let _ = self.child.kill();
            self.status = self.child.wait().ok();
        }
    }

    fn patiently(
        &mut self,
        mut io: impl FnMut(&UnixStream) -> io::Result<usize>,
    ) -> io::Result<usize> {
        loop {
            if Instant::now() >= self.deadline {
                return Err(ErrorKind::TimedOut.into());
            }
            match io(&self.pipe) {
                Err(error) if error.kind() != ErrorKind::WouldBlock => return Err(error),
                Err(_) if self.has_exited() => return Err(ErrorKind::UnexpectedEof.into()),
                Err(_) => {}
                done => return done,
            }
        }
    }
}

fn keep_tail(mut source: ChildStderr, tail: &Mutex<VecDeque<u8>>) {
    let mut buffer = [0; STDERR_BYTES];
    while let Ok(len @ 1..) = source.read(&mut buffer) {
        let mut tail = lock(tail);
        tail.extend(&buffer[..len]);
        let excess = tail.len().saturating_sub(STDERR_BYTES);
        tail.drain(..excess);
    }
}

impl Read for Process {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.patiently(|mut pipe| pipe.read(buffer))
    }
}

impl Write for Process {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.patiently(|mut pipe| pipe.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}
