//! The life of a worker process: one device and one compiler, and case after case.

use std::io::{self, BufRead, BufReader, Write};
use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::thread::{self, Scope, ScopedJoinHandle};

use super::TICK;
use super::protocol::{Reply, Request, Settings, Task, line, worker_end};
use crate::audit::Auditor;
use crate::emitter::Compiler;
use crate::harness::{Harness, compile_ahead};
use crate::runner::attempt::{Attempt, Loaded, load};
use crate::runner::drafts::{self, Exchange};
use crate::runner::fingerprint::Surroundings;
use crate::runner::printed::CASE_MARK;
use crate::runner::result::CaseResult;
use crate::runner::{Case, lines};

/// Parsers, glslang and drivers' compilers all recurse, and Windows starts a process with 1 MiB.
const STACK_BYTES: usize = 64 << 20;

/// Serves the runner that started this process, until it says to finish.
pub(crate) fn serve() -> io::Result<()> {
    let (input, output) = worker_end()?;
    let (sender, requests) = mpsc::channel();
    thread::spawn(move || {
        let lines = BufReader::new(input).lines().map_while(Result::ok).filter(|line| !line.is_empty());
        for request in lines.map_while(|line| serde_json::from_str(&line).ok()) {
            let _ = sender.send(request);
        }
        die();
    });
    thread::scope(|scope| spawn(scope, move || work(requests, output))?.join().unwrap_or_else(|_| die()))
}

/// A panic ends the process: it has printed its message, and the driver may be in no state to shut down.
fn spawn<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    work: impl FnOnce() -> T + Send + 'scope,
) -> io::Result<ScopedJoinHandle<'scope, T>> {
    let guarded = || panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| std::process::abort());
    thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, guarded)
}

/// Ends the process once the runner is gone. A plain exit would wait for a hung driver's threads.
fn die() -> ! {
    #[cfg(unix)]
    let _ = nix::sys::signal::raise(nix::sys::signal::SIGKILL);
    std::process::abort()
}

/// What the threads of a worker share.
struct Server<W> {
    settings: Settings,
    compiler: Arc<Compiler>,
    /// `None` once the runner has said to finish.
    requests: Mutex<Option<Receiver<Request>>>,
    output: Mutex<W>,
    /// Known once the device is open.
    surroundings: OnceLock<Option<Surroundings>>,
}

fn work(requests: Receiver<Request>, output: impl Write + Send) -> io::Result<()> {
    let Ok(Request::Start { settings, overlap, threads, cpu_threads }) = requests.recv() else { return Ok(()) };
    let compiler = &Arc::new(settings.config.compiler());
    let server = &Server {
        settings,
        compiler: Arc::clone(compiler),
        requests: Mutex::new(Some(requests)),
        output: Mutex::new(output),
        surroundings: OnceLock::new(),
    };
    let first = if overlap { server.next() } else { None };
    thread::scope(|scope| {
        let (_working, finished) = mpsc::channel();
        thread::Builder::new().spawn_scoped(scope, move || server.watch_memory(&finished))?;
        let prepare = |task: Task| spawn(scope, move || (prepare(&task.case, &server.settings, compiler), task));
        let early = first.map(prepare).transpose()?;
        let mut harness = match start(&server.settings, compiler) {
            Ok(harness) => harness,
            Err(error) => return server.reply(&Reply::CannotStart(error)),
        };
        harness.keeps_pictures = server.settings.keeps_pictures;
        server.surroundings.get_or_init(|| surroundings(&server.settings, &harness));
        let threads = if harness.device().is_cpu() { cpu_threads } else { threads };
        server.reply(&Reply::Ready(harness.device().clone(), threads))?;
        for mut harness in (1..threads).map(|_| harness.for_another_thread()) {
            spawn(scope, move || server.serve(&mut harness).unwrap_or_else(|_| die()))?;
        }
        if let Some((loaded, task)) = early.map(|thread| thread.join().unwrap_or_else(|_| die())) {
            server.run(&mut harness, task, Some(loaded))?;
        }
        server.serve(&mut harness)
    })
}

impl<W: Write> Server<W> {
    fn next(&self) -> Option<Task> {
        let mut requests = self.requests.lock().unwrap_or_else(PoisonError::into_inner);
        loop {
            match requests.as_ref()?.recv() {
                Ok(Request::Run(task)) => return Some(*task),
                Ok(Request::WarmUp) => self.compiler.warm_up(450),
                Ok(Request::Start { .. } | Request::Finish) | Err(_) => break,
            }
        }
        *requests = None;
        None
    }

    fn reply(&self, reply: &Reply) -> io::Result<()> {
        let line = line(reply)?;
        let mut output = self.output.lock().unwrap_or_else(PoisonError::into_inner);
        output.write_all(&line).and_then(|()| output.flush())
    }

    /// A few lines of GLSL can make a driver's compiler take a gigabyte a second.
    fn watch_memory(&self, finished: &Receiver<()>) {
        while finished.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
            if memory_stats::memory_stats().is_some_and(|used| used.physical_mem as u64 >> 20 > self.settings.memory) {
                return self.reply(&Reply::TooLarge).unwrap_or_else(|_| die());
            }
        }
    }

    fn serve(&self, harness: &mut Harness) -> io::Result<()> {
        while let Some(task) = self.next() {
            let _ = io::stderr().write_all(&[CASE_MARK]);
            self.run(harness, task, None)?;
        }
        Ok(())
    }

    fn attempt(&self, harness: &mut Harness, task: &Task, early: Option<Loaded>) -> Attempt {
        let Settings { flags, out, audit, .. } = &self.settings;
        let case = &task.case;
        let loaded = || early.unwrap_or_else(|| load(case, flags));
        let on_progress = || self.reply(&Reply::Progress).unwrap_or_else(|_| die());
        if let Some(audit) = audit.as_ref().filter(|audit| !audit.follows_run) {
            return audit.run(&mut Auditor::trusting(harness).telling(&on_progress), case, flags, loaded);
        }
        if self.settings.drafts {
            return drafts::attempt(Exchange(out), harness, case, flags, &on_progress);
        }
        let mut loaded = loaded();
        if let Some(work) = self.settings.lines {
            return lines::attempt(work, harness, case, loaded);
        }
        loaded.surroundings = self.surroundings.get().copied().flatten();
        let out = task.save.then_some(out.as_path());
        if let Some(attempt) =
            task.last_pass.as_ref().and_then(|last_pass| loaded.pass_over(harness, case, last_pass, out))
        {
            return attempt;
        }
        let attempt = loaded.run(harness, case, out);
        match audit {
            Some(audit) => audit.add_to(attempt, &mut Auditor::trusting(harness).telling(&on_progress), case, loaded),
            None => attempt,
        }
    }

    fn run(&self, harness: &mut Harness, task: Task, early: Option<Loaded>) -> io::Result<()> {
        let attempt = self.attempt(harness, &task, early);
        let Task { index, case, .. } = task;
        let ending = attempt.ending;
        match self.reply(&Reply::Done(index, Box::new(attempt))) {
            Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                let result = CaseResult::failed(&case.name, [super::not_utf8(&case)]);
                self.reply(&Reply::Done(index, Box::new(Attempt { result, ending })))?;
            }
            sent => sent?,
        }
        if ending.is_fatal() {
            die();
        }
        Ok(())
    }
}

fn start(settings: &Settings, compiler: &Arc<Compiler>) -> Result<Harness, String> {
    let mut harness =
        Harness::with_compiler(&settings.config, Arc::clone(compiler)).map_err(|error| error.to_string())?;
    if settings.audit.is_some() {
        Auditor::new(&mut harness).map_err(|error| error.to_string())?;
    }
    Ok(harness)
}

/// `None` without a cache, where no pass is recorded.
fn surroundings(settings: &Settings, harness: &Harness) -> Option<Surroundings> {
    settings.config.cache.as_ref()?;
    Surroundings::find(&Settings { out: PathBuf::new(), ..settings.clone() }, harness.device())
}

/// Reads a case, and compiles its first program: on a miss, that starts glslang.
fn prepare(case: &Case, settings: &Settings, compiler: &Compiler) -> Loaded {
    let loaded = load(case, &settings.flags);
    if let Ok(scene) = &loaded.scene {
        compile_ahead(compiler, scene);
    }
    loaded
}
