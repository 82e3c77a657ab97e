//! The life of a worker process: one device and one compiler, and case after case.

use std::io::{self, BufRead, BufReader, Write};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::thread;

use super::protocol::{CASE_MARK, Reply, Request, Settings, line, worker_end};
use crate::audit::Auditor;
use crate::emitter::Compiler;
use crate::harness::Harness;
use crate::runner::Case;
use crate::runner::attempt::{Attempt, Ending, Loaded, load};
use crate::runner::result::{CaseResult, Status};

/// Parsers, glslang and drivers' compilers all recurse, and Windows starts a process with 1 MiB.
const STACK_BYTES: usize = 64 << 20;

/// Serves the runner that started this process, until it says to finish.
pub(crate) fn serve() -> io::Result<()> {
    let (input, mut output) = worker_end()?;
    let (sender, requests) = mpsc::channel();
    thread::spawn(move || {
        for request in BufReader::new(input).lines().map_while(|line| serde_json::from_str(&line.ok()?).ok()) {
            let _ = sender.send(request);
        }
        die();
    });
    let work = thread::Builder::new().stack_size(STACK_BYTES).spawn(move || work(&requests, &mut output))?;
    // A panic has printed its message, and the driver may be in no state to shut down.
    work.join().unwrap_or_else(|_| std::process::abort())
}

/// Ends the process once the runner is gone. A plain exit would wait for a hung driver's threads.
fn die() -> ! {
    #[cfg(unix)]
    let _ = nix::sys::signal::raise(nix::sys::signal::SIGKILL);
    std::process::abort()
}

fn work(requests: &Receiver<Request>, output: &mut impl Write) -> io::Result<()> {
    let Ok(Request::Start { settings, overlap }) = requests.recv() else { return Ok(()) };
    let Settings { config, flags, out, audit, keeps_pictures } = &settings;
    let compiler = Arc::new(config.compiler());
    let mut jobs = std::iter::from_fn(|| {
        loop {
            match requests.recv().ok()? {
                Request::Run { case, save } => return Some((case, save)),
                Request::WarmUp => compiler.warm_up(450),
                Request::Start { .. } | Request::Finish => return None,
            }
        }
    });
    let mut reply = |reply: &Reply| output.write_all(&line(reply)?).and_then(|()| output.flush());

    let first = if overlap { jobs.next() } else { None };
    let (harness, mut early) = thread::scope(|scope| -> io::Result<_> {
        let (settings, compiler) = (&settings, &compiler);
        let spawn = |case| {
            thread::Builder::new()
                .stack_size(STACK_BYTES)
                .spawn_scoped(scope, move || prepare(case, settings, compiler))
        };
        let early = first.as_ref().map(|(case, _)| spawn(case)).transpose()?;
        let harness = start(settings, compiler);
        reply(&match &harness {
            Ok(harness) => Reply::Ready(harness.device().clone()),
            Err(error) => Reply::CannotStart(error.clone()),
        })?;
        Ok((harness, early.map(|thread| thread.join().unwrap_or_else(|_| std::process::abort()))))
    })?;
    let Ok(mut harness) = harness else { return Ok(()) };
    harness.keeps_pictures = *keeps_pictures;

    for (case, save) in first.into_iter().chain(jobs) {
        if early.is_none() {
            let _ = io::stderr().write_all(&[CASE_MARK]);
        }
        let early = early.take();
        let loaded = || early.unwrap_or_else(|| load(&case, flags));
        let attempt = match audit {
            Some(audit) => audit.run(&mut Auditor::trusting(&mut harness), &case, flags, loaded),
            None => loaded().run(&mut harness, &case, save.then_some(out)),
        };
        let ending = attempt.ending;
        match reply(&Reply::Done(Box::new(attempt))) {
            Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                let result = CaseResult::because(&case.name, Status::Fail, super::not_utf8(&case));
                reply(&Reply::Done(Box::new(Attempt { result, ending })))?;
            }
            sent => sent?,
        }
        if matches!(ending, Ending::DeviceLost | Ending::Aborted) {
            die();
        }
    }
    Ok(())
}

fn start(settings: &Settings, compiler: &Arc<Compiler>) -> Result<Harness, String> {
    let mut harness =
        Harness::with_compiler(&settings.config, Arc::clone(compiler)).map_err(|error| error.to_string())?;
    if settings.audit.is_some() {
        Auditor::new(&mut harness).map_err(|error| error.to_string())?;
    }
    Ok(harness)
}

/// Reads a case, and compiles its first program: on a miss, that starts glslang.
fn prepare(case: &Case, settings: &Settings, compiler: &Compiler) -> Loaded {
    let loaded = load(case, &settings.flags);
    if let Some(program) = loaded.scene.as_ref().ok().and_then(|scene| scene.programs.first()) {
        // The harness compiles it again, and reports any error.
        let _ = compiler.compile(&program.source, &program.options);
    }
    loaded
}
